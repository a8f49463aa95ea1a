// Answers and outputs, as lines for people.
import {
  type Box,
  type ClassScore,
  type Frame,
  type Mask,
  type Port,
  type Prediction,
  type Task,
  type Tensor,
  toFloat32,
} from 'netfold';
import { plural, showNumber, showPercent, showType, table } from './format.js';

export interface Listing {
  readonly labels: readonly string[] | undefined;
  /** How many classes are listed. */
  readonly top: number;
}

const LISTED_VALUES = 8;

function firstValues(values: Float32Array): string {
  const first = Array.from(values.subarray(0, LISTED_VALUES), showNumber).join(' ');
  return values.length <= LISTED_VALUES ? first : `${first} ...`;
}

function describeValues(values: Float32Array): string[] {
  if (values.length <= LISTED_VALUES) return [`  ${firstValues(values)}`];
  const min = values.reduce((a, b) => Math.min(a, b));
  const max = values.reduce((a, b) => Math.max(a, b));
  const mean = values.reduce((a, b) => a + b) / values.length;
  return [`  ${firstValues(values)}`, `  min ${showNumber(min)}, mean ${showNumber(mean)}, max ${showNumber(max)}`];
}

const labelHeading = (rows: readonly ClassScore[]): string => (rows.some(({ label }) => label) ? 'label' : '');

function describeClasses(classes: readonly ClassScore[]): string[] {
  const rows = classes.map(({ index, score, label = '' }) => [String(index), showNumber(score), label]);
  return table([['class', 'score', labelHeading(classes)], ...rows]);
}

/** Of one row of real numbers, the largest are listed. */
export function describeOutput(port: Port, tensor: Tensor, { labels, top }: Listing): string[] {
  const values = toFloat32(tensor, port.quantization);
  const title = `${port.name}: ${showType(tensor)}`;
  const isRow = values.length > 1 && tensor.dims.length > 1 && tensor.dims.includes(values.length);
  if (!isRow || tensor.type === 'int64' || tensor.type === 'bool') return [title, ...describeValues(values)];
  const best = [...values.keys()].sort((a, b) => values[b]! - values[a]!).slice(0, top);
  const names = labels?.length === values.length ? labels : undefined;
  return [title, ...describeClasses(best.map((index) => ({ index, score: values[index]!, label: names?.[index] })))];
}

function describeBoxes(boxes: readonly Box[], task: Task): string[] {
  if (boxes.length === 0) return [`  No box scores ${'threshold' in task ? task.threshold : 0} or more.`];
  const rows = boxes.map(({ index, score, x, y, width, height, label = '' }) => {
    return [String(index), showNumber(score), ...[x, y, width, height].map((value) => value.toFixed(1)), label];
  });
  return table([['class', 'score', 'x', 'y', 'width', 'height', labelHeading(boxes)], ...rows]);
}

function describeMask({ width, height, data }: Mask, { labels }: Listing): string[] {
  const counts = new Map<number, number>();
  for (const index of data) counts.set(index, (counts.get(index) ?? 0) + 1);
  // A model with a single score has a label for its foreground alone.
  const names = labels?.length === 1 ? ['', ...labels] : labels;
  const rows = [...counts]
    .sort((a, b) => b[1] - a[1])
    .map(([index, count]) => [String(index), showPercent(count / data.length), names?.[index] ?? '']);
  return [`  A mask of ${width}x${height} pixels`, ...table([['class', 'share', names ? 'label' : ''], ...rows])];
}

function describeFrames(frames: readonly Frame[]): string[] {
  const rows = frames.map(({ time, outputs }) => {
    return [time.toFixed(3), ...Object.values(outputs).map((tensor) => firstValues(toFloat32(tensor)))];
  });
  return table([['time', ...Object.keys(frames[0]?.outputs ?? {})], ...rows]);
}

export function describeAnswer(answer: Partial<Prediction>, task: Task, listing: Listing): string[] {
  const { classes, boxes, mask, pixels, vector, frames, outputs = {} } = answer;
  if (classes) return describeClasses(classes.slice(0, listing.top));
  if (boxes) return describeBoxes(boxes, task);
  if (mask) return describeMask(mask, listing);
  if (pixels) return [`  A picture of ${pixels.width}x${pixels.height} pixels, which -o picture.png saves`];
  if (vector) return [`  A vector of ${plural(vector.length, 'number')}`, `  ${firstValues(vector)}`];
  if (frames) return describeFrames(frames);
  return Object.entries(outputs).flatMap(([name, tensor]) => describeOutput({ name, ...tensor }, tensor, listing));
}

export function showTask(task: Task): string {
  return task.kind === 'detect' ? `detect (${task.format}, threshold ${task.threshold})` : task.kind;
}
