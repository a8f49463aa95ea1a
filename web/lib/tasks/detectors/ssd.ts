// SSD: finished boxes with their classes and scores, or offsets from anchors.
import { fail } from '../../errors.js';
import { countOf } from '../../tensor.js';
import type { Box, Port } from '../../types/index.js';
import { mayBeProbabilities, sigmoid, type Values } from '../outputs.js';
import {
  allOf,
  bestOf,
  cellOf,
  collect,
  columnsOf,
  type Detector,
  findPyramid,
  fixedSizeOf,
  type Four,
  fourAt,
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
  scaled,
  usual,
  withBackground,
} from './detector.js';

const TENSORFLOW_OUTPUTS = ['detection_boxes', 'detection_classes', 'detection_scores', 'num_detections'];
const TENSORFLOW_NAME = /^detection_|^TFLite_Detection_PostProcess|^StatefulPartitionedCall/;

/** Boxes, classes and scores, and their count if there is one. */
function findFinished(outputs: readonly Port[]): Port[] | undefined {
  // An export from TensorFlow makes them in loops, which may hide their shapes.
  const named = TENSORFLOW_OUTPUTS.flatMap(
    (name) => outputs.find((port) => port.name.replace(/:0$/, '') === name) ?? [],
  );
  if (named.length === TENSORFLOW_OUTPUTS.length) return named;
  const ports = outputs.filter(({ name }) => !/raw_|multiclass|anchor/i.test(name));
  const boxes = ports.find(({ dims }) => (dims.length === 2 || dims.length === 3) && dims.at(-1) === 4);
  if (!boxes) return undefined;
  const lists = ports.filter((port) => port !== boxes && port.dims.length === boxes.dims.length - 1);
  const count = ports.find((port) => port.dims.length <= 1 && !lists.includes(port));
  if (lists.length !== 2) return undefined;
  const scores = lists.find(({ name }) => /score|conf/i.test(name));
  const classes =
    lists.find(({ name, type }) => /class|label/i.test(name) || /^int(32|64)/.test(type)) ??
    lists.find((port) => port !== scores);
  return allOf(
    boxes,
    classes,
    lists.find((port) => port !== classes),
    ...(count ? [count] : []),
  );
}

function readFinished(outputs: readonly Values[], reading: Reading, shapeOf: (four: Four) => Rectangle): Box[] {
  const [boxes, first, second, count] = outputs as [Values, Values, Values, Values?];
  // TFLite's outputs have no telling names, and come in either order. Only classes are whole, or above 1.
  const areClasses = ({ data }: Values): boolean => data.every(Number.isInteger) || !mayBeProbabilities(data);
  const [classes, scores] = !areClasses(first) && areClasses(second) ? [second, first] : [first, second];
  const rows = Math.min(boxes.dims.at(-2)!, count?.data[0] ?? Infinity);
  const classOf = (row: number): [number, number] => [Math.round(classes.data[row]!), scores.data[row]!];
  return inPixels(
    collect(rows, reading, classOf, (row) => shapeOf(fourAt(boxes.data, row * 4))),
    reading.input,
  );
}

/** TFLite's operator gives four float outputs, whatever they were named. */
function isTensorFlows(ports: readonly Port[]): boolean {
  const areFloats = ports.length === 4 && ports.every(({ type }) => type === 'float32');
  return areFloats || ports.some(({ name }) => TENSORFLOW_NAME.test(name));
}

/** TensorFlow's post-processing, in TFLite or exported to ONNX. */
export const ssd: Detector = {
  threshold: 0.5,
  iou: 1,
  needs: 'boxes of [1, n, 4] as top, left, bottom and right, with classes and scores of [1, n]',
  outputsOf: findFinished,
  recognize: isTensorFlows,
  preprocessing: () => usual('inception', { side: 300 }),
  read: (outputs, reading) =>
    readFinished(outputs, reading, ([top, left, bottom, right]) => fromCorners(left, top, right, bottom)),
};

/** The same with x first, as torchvision's detectors and the ONNX Model Zoo's SSD give them. */
export const corners: Detector = {
  ...ssd,
  needs: 'boxes of [n, 4] or [1, n, 4] as left, top, right and bottom, with a class and a score for each',
  recognize: (ports) =>
    !isTensorFlows(ports) && ((ports.length === 3 && ports[1]!.type === 'int64') || 'y may come before x, as in "ssd"'),
  // torchvision's models, which give no batch, normalize by themselves.
  preprocessing: ([boxes]) => usual(boxes!.dims.length === 2 ? 'unit' : 'imagenet', { side: 640 }),
  read: (outputs, reading) => readFinished(outputs, reading, (four) => fromCorners(...four)),
};

/** The default anchors of TensorFlow's Object Detection API. */
const PYRAMID: Level[] = [[16, 3], ...levels(6, 32, 64, 128, 256, 512)];
const [LEAST_SCALE, GREATEST_SCALE] = [0.2, 0.95];
const ASPECTS = [1, 2, 1 / 2, 3, 1 / 3];

function defaultAnchor(row: number, { input }: Reading): Four {
  const { level, grid, x, y, anchor } = cellOf(row, PYRAMID, input);
  const scaleAt = (at: number): number =>
    at === PYRAMID.length ? 1 : LEAST_SCALE + ((GREATEST_SCALE - LEAST_SCALE) * at) / (PYRAMID.length - 1);
  const isBetweenLevels = anchor === ASPECTS.length;
  const plainScale = level === 0 && anchor === 0 ? 0.1 : scaleAt(level);
  const scale = isBetweenLevels ? Math.sqrt(scaleAt(level) * scaleAt(level + 1)) : plainScale;
  const stretch = Math.sqrt(ASPECTS[anchor] ?? 1);
  const side = scale * Math.min(input.width, input.height);
  return [
    (x + 0.5) / grid.width,
    (y + 0.5) / grid.height,
    (side * stretch) / input.width,
    side / stretch / input.height,
  ];
}

/** SSD's box coding, with the variances 0.1 and 0.2. */
export function fromOffsets([dx, dy, dw, dh]: Four, [x, y, width, height]: readonly number[]): Rectangle {
  return fromCentre(
    x! + 0.1 * dx * width!,
    y! + 0.1 * dy * height!,
    width! * Math.exp(0.2 * dw),
    height! * Math.exp(0.2 * dh),
  );
}

/** Four numbers for each anchor, and a table of scores with as many rows. */
export function findBoxesAndScores(outputs: readonly Port[]): Port[] | undefined {
  const fours = outputs.filter(({ dims }) => dims.length >= 3 && dims.at(-1) === 4);
  const boxes = fours.find(({ name }) => /box|loc/i.test(name)) ?? fours[0];
  const hasSameRows = (port: Port): boolean => typeof rowsOf(port) === 'string' || rowsOf(port) === rowsOf(boxes!);
  return allOf(boxes, boxes && outputs.find((port) => port !== boxes && isTable(port) && hasSameRows(port)));
}

/** The best class of a row whose column 0 is the background, unless it is the only one. */
export function foregroundOf(
  scores: Values,
  toProbability = (score: number) => score,
): (row: number) => [number, number] {
  const columns = columnsOf(scores);
  const first = Math.min(1, columns - 1);
  return (row) => {
    const index = first + bestOf(scores.data, row * columns + first, columns - first);
    return [index, toProbability(scores.data[row * columns + index]!)];
  };
}

/** TensorFlow's SSD without its post-processing. The anchors are the task's, the model's third output, or the default. */
export const ssdAnchors: Detector = {
  threshold: 0.5,
  iou: 0.6,
  needs: 'offsets of [1, anchors, 4] and scores of [1, anchors, 1 + classes]',
  preprocessing: ssd.preprocessing,

  outputsOf(outputs) {
    const ports = findBoxesAndScores(outputs);
    const anchors = outputs.filter(({ dims }) => dims.length === 2 && dims[0] === ports?.[0]!.dims[1] && dims[1] === 4);
    return ports && [...ports, ...anchors.slice(0, 1)];
  },

  recognize([offsets, , anchors], model) {
    if (anchors) return true;
    const size = fixedSizeOf(model);
    if (!size || !findPyramid([PYRAMID], size, rowsOf(offsets!))) return false;
    return "the anchors are not in the model, and TensorFlow's default ones were assumed";
  },

  read([offsets, scores, stored], reading) {
    const rows = countOf(offsets!.dims.slice(1, -1));
    const { anchors } = reading.task;
    if (anchors && anchors.length !== rows) {
      fail('invalid-argument', `the task has ${anchors.length} anchors, but the model gives ${rows} boxes`);
    }
    if (!anchors && !stored) requirePyramid([PYRAMID], reading, rows);
    const xFirst = ([y, x, height, width]: Four): Four => [x, y, width, height];
    const anchorOf = (row: number): readonly number[] =>
      anchors?.[row] ?? (stored ? xFirst(fourAt(stored.data, row * 4)) : defaultAnchor(row, reading));
    const classOf = foregroundOf(scores!, mayBeProbabilities(scores!.data) ? undefined : sigmoid);
    return collect(rows, withBackground(reading, columnsOf(scores!)), classOf, (row) => {
      return scaled(fromOffsets(xFirst(fourAt(offsets!.data, row * 4)), anchorOf(row)), reading.input);
    });
  },
};
