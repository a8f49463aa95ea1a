// Small face detectors: UltraFace, MediaPipe's BlazeFace and YuNet.
import { sigmoid } from '../outputs.js';
import {
  allOf,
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
  isTable,
  type Level,
  levels,
  type Rectangle,
  requirePyramid,
  rowsOf,
  scaled,
  usual,
  withBackground,
} from './detector.js';
import { findBoxesAndScores, foregroundOf, fromOffsets } from './ssd.js';

/** The sides of UltraFace's anchors at each level, in pixels. */
const ULTRAFACE_SIDES = [
  [10, 16, 24],
  [32, 48],
  [64, 96],
  [128, 192, 256],
];
const ULTRAFACE = ULTRAFACE_SIDES.map((sides, level): Level => [8 << level, sides.length]);

/** Also the other models of pytorch-ssd, from which it comes. */
export const ultraface: Detector = {
  threshold: 0.7,
  iou: 0.3,
  needs: 'corners of [1, anchors, 4] and probabilities of [1, anchors, 1 + classes]',
  outputsOf: findBoxesAndScores,
  preprocessing: () => ({ color: 'rgb', mean: [127, 127, 127], std: [128, 128, 128] }),

  recognize([boxes, scores], model) {
    const size = fixedSizeOf(model);
    if (model.outputs.length !== 2 || columnsOf(scores!) < 2) return false;
    if (size && columnsOf(scores!) === 2 && findPyramid([ULTRAFACE], size, rowsOf(boxes!))) return true;
    return boxes!.name === 'boxes' && scores!.name === 'scores' && 'class 0 may not be the background';
  },

  read([boxes, scores], reading) {
    const [{ data }, rows, { input }] = [boxes!, rowsOf(boxes!), reading];
    // An export without post-processing gives offsets, whose third and fourth numbers are not beyond the first two.
    const areOffsets =
      findPyramid([ULTRAFACE], input, rows) !== undefined &&
      data.filter((value, i) => i % 4 >= 2 && value < data[i - 2]!).length > data.length / 20;
    const rectangleOf = (row: number): Rectangle => {
      if (!areOffsets) return fromCorners(...fourAt(data, row * 4));
      const { level, stride, x, y, anchor } = cellOf(row, ULTRAFACE, input);
      const side = ULTRAFACE_SIDES[level]![anchor]!;
      const inPixels = [(x + 0.5) * stride, (y + 0.5) * stride, side, side];
      const shares = inPixels.map((value, i) => Math.min(value / (i % 2 === 0 ? input.width : input.height), 1));
      return fromOffsets(fourAt(data, row * 4), shares);
    };
    const labelled = withBackground(reading, columnsOf(scores!));
    return collect(rows, labelled, foregroundOf(scores!), (row) => scaled(rectangleOf(row), input));
  },
};

/** MediaPipe's detectors: faces at short range and palms, faces from the back camera, at full range, and poses. */
const BLAZE: Level[][] = [
  [
    [8, 2],
    [16, 6],
  ],
  [
    [16, 2],
    [32, 6],
  ],
  [[4, 1]],
  [
    [8, 2],
    [16, 2],
    [32, 6],
  ],
];
/** A box and seven keypoints. */
const PALM_COLUMNS = 18;

export const blazeface: Detector = {
  threshold: 0.5,
  iou: 0.3,
  needs: 'offsets of [1, anchors, 4 + 2 * keypoints] and logits of [1, anchors, 1]',
  preprocessing: ([offsets]) =>
    usual(columnsOf(offsets!) === PALM_COLUMNS ? 'unit' : 'inception', { resize: 'letterbox' }),

  outputsOf(outputs) {
    const tables = outputs.filter(isTable);
    const offsets = tables.find((port) => columnsOf(port) >= 4);
    return allOf(offsets, offsets && tables.find((port) => columnsOf(port) === 1 && rowsOf(port) === rowsOf(offsets)));
  },

  recognize([offsets], model) {
    const size = fixedSizeOf(model);
    const hasKeypoints = columnsOf(offsets!) > 4 && columnsOf(offsets!) % 2 === 0;
    return model.outputs.length === 2 && hasKeypoints && !!size && !!findPyramid(BLAZE, size, rowsOf(offsets!));
  },

  read([offsets, logits], reading) {
    const [rows, { input }] = [rowsOf(offsets!), reading];
    const pyramid = requirePyramid(BLAZE, reading, rows);
    return collect(
      rows,
      reading,
      (row) => [0, sigmoid(logits!.data[row]!)],
      (row) => {
        const { grid, x, y } = cellOf(row, pyramid, input);
        const [dx, dy, width, height] = fourAt(offsets!.data, row * columnsOf(offsets!));
        return fromCentre(
          ((x + 0.5) * input.width) / grid.width + dx,
          ((y + 0.5) * input.height) / grid.height + dy,
          width,
          height,
        );
      },
    );
  },
};

const YUNET_STRIDES = [8, 16, 32];

export const yunet: Detector = {
  threshold: 0.6,
  iou: 0.3,
  needs: 'outputs named cls_8, obj_8 and bbox_8, and the same for 16 and 32',
  recognize: () => true,
  preprocessing: () => usual('yolox', { fill: 0, side: 320 }),

  outputsOf(outputs) {
    const names = YUNET_STRIDES.flatMap((stride) => [`cls_${stride}`, `obj_${stride}`, `bbox_${stride}`]);
    return allOf(...names.map((name) => outputs.find((port) => port.name === name && isTable(port))));
  },

  read: (outputs, reading) =>
    YUNET_STRIDES.flatMap((stride, level) => {
      const [classes, objects, offsets] = outputs.slice(level * 3);
      const pyramid = requirePyramid([levels(1, stride)], reading, rowsOf(offsets!));
      const classOf = (row: number): [number, number] => [0, Math.sqrt(classes!.data[row]! * objects!.data[row]!)];
      return collect(rowsOf(offsets!), reading, classOf, (row) =>
        fromCell(fourAt(offsets!.data, row * 4), cellOf(row, pyramid, reading.input)),
      );
    }),
};
