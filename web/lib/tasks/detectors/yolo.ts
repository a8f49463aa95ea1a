// The YOLO families, which give one table with a row for each anchor or each box.
import type { Box, Dim, ModelInfo, Port, Size } from '../../types/index.js';
import type { Values } from '../outputs.js';
import {
  allOf,
  bestOf,
  cellOf,
  collect,
  columnsOf,
  type Detector,
  findPyramid,
  fixedSizeOf,
  fourAt,
  fromCell,
  fromCentre,
  fromCorners,
  inPixels,
  isTable,
  type Level,
  levels,
  type Reading,
  type Rectangle,
  requirePyramid,
  rowsOf,
  usual,
} from './detector.js';

const STRIDES = [
  [8, 16, 32],
  [8, 16, 32, 64],
  [16, 32],
  [4, 8, 16, 32],
];
const ANCHOR_FREE = STRIDES.map((strides) => levels(1, ...strides));
const ANCHORED = STRIDES.map((strides) => levels(3, ...strides));

const COCO_CLASSES = 80;
const MASK_COEFFICIENTS = 32;
/** A box, one score and 17 keypoints. */
const POSE_COLUMNS = 56;
/** How many boxes Ultralytics' exports keep, where they choose by themselves. */
const KEPT_ROWS = 300;

const common = { threshold: 0.25, iou: 0.45, preprocessing: () => usual('yolo', { side: 640 }) };

const firstTable = (outputs: readonly Port[], leastColumns: number): Port[] | undefined =>
  allOf(outputs.find((port) => isTable(port) && !(columnsOf(port) < leastColumns)));

/** A segmenting model's second output. */
function hasMasks({ outputs }: ModelInfo): boolean {
  return outputs.length === 2 && outputs.some(({ dims }) => dims.length === 4 && dims.includes(MASK_COEFFICIENTS));
}

/** Whether the table is all that the model gives, apart from masks and from YOLOv5's undecoded heads. */
function standsAlone(model: ModelInfo): boolean {
  return hasMasks(model) || model.outputs.filter(({ dims }) => dims.length !== 5).length === 1;
}

function hasRowsOf(pyramids: readonly Level[][], rows: Dim, model: ModelInfo): boolean {
  const size = fixedSizeOf(model);
  return standsAlone(model) && size !== undefined && findPyramid(pyramids, size, rows) !== undefined;
}

/** A table with a column for each known class, whose rows fit no usual pyramid and are too many for finished boxes. */
function hasOtherAnchors(classes: number, rows: Dim, model: ModelInfo): string | false {
  const fits = standsAlone(model) && classes === (model.labels?.length ?? COCO_CLASSES) && Number(rows) > KEPT_ROWS;
  return fits && !hasRowsOf(ANCHOR_FREE, rows, model) && `no usual model has ${rows} anchors at this size`;
}

/** How many of the columns after the box are classes, if not all. */
function classesAmong(columns: number, model: ModelInfo): number | undefined {
  if (hasMasks(model) && columns > MASK_COEFFICIENTS) return columns - MASK_COEFFICIENTS;
  const [, keypoints, values] = /(\d+), *(\d+)/.exec(model.metadata.kpt_shape ?? '') ?? [];
  const classes = columns - Number(keypoints) * Number(values);
  if (classes > 0) return classes;
  return model.metadata.task === 'pose' ? (model.labels?.length ?? 1) : undefined;
}

/** Rows of a box, how likely it is to hold an object, and a score for each class. */
function readWithObjectness(table: Values, reading: Reading, rectangleOf: (row: number) => Rectangle): Box[] {
  const [{ data }, columns] = [table, columnsOf(table)];
  const classes = Math.min(reading.task.classes ?? Infinity, columns - 5);
  const classOf = (row: number): [number, number] => {
    const index = bestOf(data, row * columns + 5, classes);
    return [index, data[row * columns + 4]! * data[row * columns + 5 + index]!];
  };
  return collect(rowsOf(table), reading, classOf, rectangleOf);
}

export const yolov5: Detector = {
  ...common,
  needs: 'an output of [1, anchors, 5 + classes]',
  outputsOf: (outputs) => firstTable(outputs, 6),
  classesOf: ([port], model) => classesAmong(columnsOf(port!) - 5, model),

  recognize([port], model) {
    if (hasRowsOf(ANCHORED, rowsOf(port!), model)) return true;
    if (fixedSizeOf(model)) return hasOtherAnchors(columnsOf(port!) - 5, rowsOf(port!), model);
    if (!standsAlone(model) || typeof rowsOf(port!) === 'number' || !(columnsOf(port!) >= 6)) return false;
    return model.labels?.length === columnsOf(port!) - 5 && 'stride' in model.metadata
      ? true
      : 'at a dynamic size those of "yolox" look the same';
  },

  read([table], reading) {
    const rectangleOf = (row: number): Rectangle => fromCentre(...fourAt(table!.data, row * columnsOf(table!)));
    return inPixels(readWithObjectness(table!, reading, rectangleOf), reading.input);
  },
};

export const yolox: Detector = {
  ...common,
  threshold: 0.3,
  needs: yolov5.needs,
  outputsOf: yolov5.outputsOf,
  preprocessing: () => usual('yolox', { side: 640 }),

  recognize([port], model) {
    const columns = columnsOf(port!);
    const classes = model.labels?.length ?? COCO_CLASSES;
    if (!hasRowsOf(ANCHOR_FREE, rowsOf(port!), model) || columns === classes + 4) return false;
    return columns === classes + 5 || 'the fifth column may be a class, as in "yolov8"';
  },

  read([table], reading) {
    const [{ data }, rows, columns] = [table!, Number(rowsOf(table!)), columnsOf(table!)];
    // Some exports decode the boxes themselves. Their centres then spread over the input, and are not offsets in a cell.
    let sum = 0;
    for (let row = 0; row < rows; row++) sum += data[row * columns]!;
    if (sum / rows > reading.input.width / 4) return yolov5.read([table!], reading);

    const pyramid = requirePyramid(ANCHOR_FREE, reading, rows);
    const rectangleOf = (row: number): Rectangle =>
      fromCell(fourAt(data, row * columns), cellOf(row, pyramid, reading.input));
    return readWithObjectness(table!, reading, rectangleOf);
  },
};

/** Ultralytics gives a column for each anchor, and some converters turn the table. */
function anchorsComeLast({ dims }: Pick<Port, 'dims'>, input: Size | undefined): boolean {
  const [, rows, columns] = dims;
  if (input && findPyramid(ANCHOR_FREE, input, columns!)) return true;
  if (input && findPyramid(ANCHOR_FREE, input, rows!)) return false;
  return typeof columns === 'string' || Number(rows) < columns!;
}

const fieldsOf = (port: Port, model: ModelInfo): number =>
  Number(port.dims[anchorsComeLast(port, fixedSizeOf(model)) ? 1 : 2]);

export const yolov8: Detector = {
  ...common,
  needs: 'an output of [1, 4 + classes, anchors]',
  outputsOf: (outputs) =>
    allOf(outputs.find((port) => isTable(port) && !port.dims.slice(1).some((n) => Number(n) < 5))),
  classesOf: ([port], model) => classesAmong(fieldsOf(port!, model) - 4, model),

  recognize([port], model) {
    const size = fixedSizeOf(model);
    const [fields, isUpright] = [fieldsOf(port!, model), anchorsComeLast(port!, size)];
    const anchors = port!.dims[isUpright ? 2 : 1]!;
    // An oriented box has an angle, which a box of ours cannot hold.
    if (model.metadata.task === 'obb' || !standsAlone(model)) return false;
    if (size && !hasRowsOf(ANCHOR_FREE, anchors, model))
      return isUpright && hasOtherAnchors(fields - 4, anchors, model);
    if (!size && (typeof anchors === 'number' || !isUpright)) return false;
    const classes = classesAmong(fields - 4, model) ?? fields - 4;
    if (classes === (model.labels?.length ?? COCO_CLASSES) || 'task' in model.metadata) return true;
    if (Number.isNaN(fields)) return false;
    if (fields === POSE_COLUMNS) return 'they may hold one class and its keypoints, which { classes: 1 } would say';
    return (size !== undefined && isUpright && !model.labels) || `nothing confirms that there are ${classes} classes`;
  },

  read([table], reading) {
    const { data, dims } = table!;
    const isUpright = anchorsComeLast(table!, reading.input);
    const [anchors, fields] = isUpright ? [dims[2]!, dims[1]!] : [dims[1]!, dims[2]!];
    const [anchorStep, step] = isUpright ? [1, anchors] : [fields, 1];
    const classes = Math.min(reading.task.classes ?? Infinity, fields - 4);
    const classOf = (row: number): [number, number] => {
      const index = bestOf(data, row * anchorStep + 4 * step, classes, step);
      return [index, data[row * anchorStep + (4 + index) * step]!];
    };
    const boxes = collect(anchors, reading, classOf, (row) => fromCentre(...fourAt(data, row * anchorStep, step)));
    return inPixels(boxes, reading.input);
  },
};

/** Finished boxes: those of YOLOv10 and YOLO26, and of any Ultralytics export that suppresses by itself. */
export const yolov10: Detector = {
  ...common,
  iou: 1,
  needs: 'an output of [1, boxes, 6], with two corners, a score and a class',
  outputsOf: yolov5.outputsOf,

  recognize([port], model) {
    const { task, description = '' } = model.metadata;
    if (!standsAlone(model) || task === 'obb' || /rt-?detr/i.test(description)) return false;
    const hasMore = task === 'pose' || (hasMasks(model) && columnsOf(port!) === 6 + MASK_COEFFICIENTS);
    if (columnsOf(port!) !== 6 && !hasMore) return false;
    return rowsOf(port!) === KEPT_ROWS || task !== undefined || 'their six columns may come in another order';
  },

  read([table], reading) {
    const [{ data }, columns] = [table!, columnsOf(table!)];
    const classOf = (row: number): [number, number] => [Math.round(data[row * columns + 5]!), data[row * columns + 4]!];
    const boxes = collect(rowsOf(table!), reading, classOf, (row) => fromCorners(...fourAt(data, row * columns)));
    return inPixels(boxes, reading.input);
  },
};

/** YOLOv7's export with suppression inside. */
export const yolov7: Detector = {
  ...common,
  iou: 1,
  needs: 'an output of [boxes, 7], with a picture, two corners, a class and a score',
  outputsOf: (outputs) => allOf(outputs.find(({ dims }) => dims.length === 2 && dims[1] === 7)),

  recognize([port], { inputs, outputs }) {
    // A classifier of seven classes has as many rows as its input.
    const isFound = typeof port!.dims[0] === 'string' && typeof inputs[0]!.dims[0] === 'number';
    return outputs.length === 1 && isFound && 'their seven columns may come in another order';
  },

  read([table], reading) {
    const { data, dims } = table!;
    const classOf = (row: number): [number, number] => [
      data[row * 7 + 5]!,
      data[row * 7] === 0 ? data[row * 7 + 6]! : 0,
    ];
    return collect(dims[0]!, reading, classOf, (row) => fromCorners(...fourAt(data, row * 7 + 1)));
  },
};
