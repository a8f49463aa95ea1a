// DETR and its successors, which give a box for each query and need no suppression.
import type { ModelInfo, Port } from '../../types/index.js';
import { sigmoid, softmax } from '../outputs.js';
import {
  allOf,
  bestOf,
  collect,
  columnsOf,
  type Detector,
  fourAt,
  fromCentre,
  isTable,
  type Rectangle,
  rowsOf,
  scaled,
  usual,
} from './detector.js';
import { findBoxesAndScores } from './ssd.js';

/** COCO has 80 classes, whose numbers run up to 90. */
const [COCO_CLASSES, COCO_NUMBERS] = [80, 91];
const MOST_QUERIES = 1000;

function findQueries(outputs: readonly Port[]): Port[] | undefined {
  const named = (pattern: RegExp): Port | undefined => outputs.find((port) => isTable(port) && pattern.test(port.name));
  return allOf(named(/^pred_boxes$/), named(/^(pred_)?logits$/)) ?? findBoxesAndScores(outputs);
}

/** Whether the last column stands for no object, where the number of classes tells. */
function hasNoObjectColumn(logits: Port, { labels }: ModelInfo): boolean | undefined {
  const columns = columnsOf(logits);
  if (labels?.length === columns - 1 || labels?.length === columns) return labels.length < columns;
  if (columns === COCO_NUMBERS + 1) return true;
  return columns === COCO_NUMBERS || columns === COCO_CLASSES ? false : undefined;
}

function recognizer(usesSoftmax: boolean, other: string): Detector['recognize'] {
  return ([boxes, logits], model) => {
    const isNamed = /^(pred_boxes|dets)$/.test(boxes!.name) || /^(pred_)?logits$/.test(logits!.name);
    const queries = Number(rowsOf(boxes!));
    const known = hasNoObjectColumn(logits!, model);
    const isLikely = known !== undefined && queries % 100 === 0 && queries <= MOST_QUERIES;
    if (!isNamed && !isLikely) return false;
    // The models that use a sigmoid have 300 queries or more.
    if ((known ?? !(queries >= 300)) !== usesSoftmax) return false;
    if (!isNamed) return 'only their shapes say so';
    return known !== undefined || `without labels they cannot be told from those of "${other}"`;
  };
}

const centreOf = (data: Float32Array, start: number): Rectangle => fromCentre(...fourAt(data, start));

/** A softmax over the classes and a last column for no object: DETR, YOLOS and Table Transformer. */
export const detr: Detector = {
  threshold: 0.5,
  iou: 1,
  needs: 'boxes of [1, queries, 4] and logits of [1, queries, classes]',
  outputsOf: findQueries,
  recognize: recognizer(true, 'deformable-detr'),
  preprocessing: () => usual('imagenet', { side: 800 }),

  read([boxes, logits], reading) {
    const columns = columnsOf(logits!);
    const classOf = (row: number): [number, number] => {
      const probabilities = softmax(logits!.data.subarray(row * columns, (row + 1) * columns));
      const index = bestOf(probabilities, 0, columns - 1);
      return [index, probabilities[index]!];
    };
    return collect(rowsOf(boxes!), reading, classOf, (row) => scaled(centreOf(boxes!.data, row * 4), reading.input));
  },
};

/** A sigmoid for each class, so that a query may give several: Deformable and Conditional DETR, RT-DETR, RF-DETR. */
export const deformableDetr: Detector = {
  ...detr,
  recognize: recognizer(false, 'detr'),
  // RT-DETR and D-FINE number COCO's classes without gaps, and do not normalize.
  preprocessing: ([, logits]) =>
    columnsOf(logits!) === COCO_CLASSES ? usual('unit', { side: 640 }) : usual('imagenet', { side: 800 }),

  read([boxes, logits], reading) {
    const columns = columnsOf(logits!);
    const classOf = (pair: number): [number, number] => [pair % columns, sigmoid(logits!.data[pair]!)];
    return collect(Number(rowsOf(boxes!)) * columns, reading, classOf, (pair) => {
      return scaled(centreOf(boxes!.data, Math.floor(pair / columns) * 4), reading.input);
    });
  },
};

/** Ultralytics' RT-DETR, which gives one table: a box and a probability for each class, or a score and a class. */
export const rtDetr: Detector = {
  ...detr,
  threshold: 0.25,
  needs: 'an output of [1, queries, 4 + classes]',
  outputsOf: (outputs) => allOf(outputs.find((port) => isTable(port) && columnsOf(port) > 4)),
  preprocessing: () => usual('unit', { side: 640 }),

  recognize([table], { outputs, metadata, labels }) {
    if (outputs.length > 1) return false;
    if (/rt-?detr/i.test(metadata.description ?? '')) return true;
    return (
      rowsOf(table!) === 300 && columnsOf(table!) === 4 + (labels?.length ?? COCO_CLASSES) && 'only their shape says so'
    );
  },

  read([table], reading) {
    const [{ data }, columns] = [table!, columnsOf(table!)];
    const holdsClass = columns === 6 && data.every((value, i) => i % 6 !== 5 || Number.isInteger(value));
    const classOf = (row: number): [number, number] => {
      if (holdsClass) return [data[row * 6 + 5]!, data[row * 6 + 4]!];
      const index = bestOf(data, row * columns + 4, columns - 4);
      return [index, data[row * columns + 4 + index]!];
    };
    return collect(rowsOf(table!), reading, classOf, (row) => scaled(centreOf(data, row * columns), reading.input));
  },
};
