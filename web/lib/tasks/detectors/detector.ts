// What each format of boxes provides, and the parts that they share.
import { isOne, type UsualPreprocessing } from '../../data/guess.js';
import { presets } from '../../data/presets.js';
import { fail, quote } from '../../errors.js';
import type { Box, ClassScore, DetectTask, Dim, ModelInfo, Port, PresetName, Size } from '../../types/index.js';
import { classScore, type Values } from '../outputs.js';
import { inputGridOf } from '../view.js';

export interface Reading {
  readonly task: DetectTask;
  readonly input: Size;
  /** A box that scores less need not be decoded. */
  readonly threshold: number;
  readonly labels?: readonly string[];
}

export interface Detector extends Pick<DetectTask, 'threshold' | 'iou'> {
  /** Its outputs, in words for an error. */
  readonly needs: string;
  /** The outputs that it would read, in its own order, if their shapes allow that at all. */
  readonly outputsOf: (outputs: readonly Port[]) => Port[] | undefined;
  /** Whether those outputs are in this format. A string says why that is only a guess. */
  readonly recognize: (ports: readonly Port[], model: ModelInfo) => boolean | string;
  /** The task's `classes`, where not all columns are. */
  readonly classesOf?: (ports: readonly Port[], model: ModelInfo) => number | undefined;
  readonly preprocessing: (ports: readonly Port[]) => UsualPreprocessing;
  /** The boxes in the input's pixels, before suppression. */
  readonly read: (outputs: readonly Values[], reading: Reading) => Box[];
}

export function usual(preset: PresetName, changes: UsualPreprocessing = {}): UsualPreprocessing {
  return { ...(presets[preset].settings as UsualPreprocessing), ...changes };
}

/** The ports, if all were found. */
export function allOf(...ports: (Port | undefined)[]): Port[] | undefined {
  return ports.every((port) => port !== undefined) ? ports : undefined;
}

/** [batch, rows, columns]. */
export const isTable = ({ dims }: Port): boolean => dims.length === 3 && isOne(dims[0]!);
export const rowsOf = ({ dims }: Pick<Port, 'dims'>): Dim => dims[1]!;
/** NaN where the size is dynamic. */
export const columnsOf = ({ dims }: Pick<Port, 'dims'>): number => Number(dims.at(-1));

/** The size of the model's picture, where it is fixed. */
export function fixedSizeOf(model: ModelInfo): Size | undefined {
  const { width, height } = inputGridOf(model) ?? {};
  return typeof width === 'number' && typeof height === 'number' ? { width, height } : undefined;
}

/** One feature map: each of its cells is `stride` pixels wide, and has so many anchors. */
export type Level = readonly [stride: number, anchors: number];

export const levels = (anchors: number, ...strides: number[]): Level[] => strides.map((stride) => [stride, anchors]);

function gridAt({ width, height }: Size, stride: number): Size {
  return { width: Math.ceil(width / stride), height: Math.ceil(height / stride) };
}

/** The first of the pyramids that has this many anchors at this size. */
export function findPyramid(pyramids: readonly Level[][], input: Size, rows: Dim): Level[] | undefined {
  const countOf = ([stride, anchors]: Level): number =>
    gridAt(input, stride).width * gridAt(input, stride).height * anchors;
  return pyramids.find((pyramid) => pyramid.reduce((sum, level) => sum + countOf(level), 0) === rows);
}

export function requirePyramid(pyramids: readonly Level[][], { input, task }: Reading, rows: Dim): Level[] {
  const size = `${input.width} by ${input.height} pixels`;
  const message = `the format ${quote(task.format)} has no ${rows} anchors at ${size}; give the task a function in decode`;
  return findPyramid(pyramids, input, rows) ?? fail('invalid-argument', message);
}

/** Where a row's anchor stands. */
export interface Cell {
  readonly level: number;
  readonly stride: number;
  readonly grid: Size;
  readonly x: number;
  readonly y: number;
  /** Which of the cell's anchors it is. */
  readonly anchor: number;
}

export function cellOf(row: number, pyramid: readonly Level[], input: Size): Cell {
  let rest = row;
  for (const [level, [stride, anchors]] of pyramid.entries()) {
    const grid = gridAt(input, stride);
    const cell = Math.floor(rest / anchors);
    if (cell < grid.width * grid.height) {
      return { level, stride, grid, x: cell % grid.width, y: Math.floor(cell / grid.width), anchor: rest % anchors };
    }
    rest -= grid.width * grid.height * anchors;
  }
  return fail('internal', `the row ${row} has no anchor`);
}

export type Rectangle = Omit<Box, keyof ClassScore>;
export type Four = [number, number, number, number];

export function fourAt(data: Float32Array, start: number, step = 1): Four {
  return [data[start]!, data[start + step]!, data[start + 2 * step]!, data[start + 3 * step]!];
}

export function fromCentre(x: number, y: number, width: number, height: number): Rectangle {
  return { x: x - width / 2, y: y - height / 2, width, height };
}

export function fromCorners(left: number, top: number, right: number, bottom: number): Rectangle {
  return { x: left, y: top, width: right - left, height: bottom - top };
}

/** From shares of the input to its pixels. */
export function scaled<Shape extends Rectangle>(box: Shape, { width, height }: Size): Shape {
  return { ...box, x: box.x * width, y: box.y * height, width: box.width * width, height: box.height * height };
}

/** Exports of one model give pixels or shares. Boxes whose centres all lie in the first two pixels are in shares. */
export function inPixels(boxes: Box[], input: Size): Box[] {
  const areShares = boxes.every(({ x, y, width, height }) => x + width / 2 < 2 && y + height / 2 < 2);
  return areShares ? boxes.map((box) => scaled(box, input)) : boxes;
}

/** Which of `count` scores is the highest. */
export function bestOf(data: Float32Array, start: number, count: number, step = 1): number {
  let best = 0;
  for (let i = 1; i < count; i++) if (data[start + i * step]! > data[start + best * step]!) best = i;
  return best;
}

/** The boxes of the rows that score enough. */
export function collect(
  rows: Dim,
  { threshold, labels }: Reading,
  classOf: (row: number) => readonly [index: number, score: number],
  rectangleOf: (row: number) => Rectangle,
): Box[] {
  const boxes: Box[] = [];
  for (let row = 0; row < Number(rows); row++) {
    const [index, score] = classOf(row);
    if (score >= threshold && score > 0)
      boxes.push({ ...rectangleOf(row), ...classScore(index, score, labels?.[index]) });
  }
  return boxes;
}

/** For scores whose column 0 is the background, which a list of labels may leave out. */
export function withBackground(reading: Reading, columns: number): Reading {
  return reading.labels?.length === columns - 1 ? { ...reading, labels: ['background', ...reading.labels] } : reading;
}

/** An anchor-free box: its centre within the cell, and the logarithms of its sides, all in strides. */
export function fromCell([dx, dy, logWidth, logHeight]: Four, { x, y, stride }: Cell): Rectangle {
  return fromCentre((x + dx) * stride, (y + dy) * stride, Math.exp(logWidth) * stride, Math.exp(logHeight) * stride);
}
