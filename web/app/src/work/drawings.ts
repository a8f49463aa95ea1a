// Makes the package's answers small enough to post and ready to draw.
import type { ClassScore, Mask, Pixels, Prediction, Predictor, Size, Tensors } from 'netfold';
import { guessPreprocessing, toFloat32 } from 'netfold/data';
import { classColor, toImageData } from '../pixels.js';
import { columnsOf, joined, seriesOf } from './series.js';
import type { Drawing, Neighbour, Plot } from './types.js';

const LONGEST_SIDE = 1280;
const TOP_CLASSES = 5;
const NEIGHBOURS = 5;
const MOST_COLUMNS = 16;
const MASK_OPACITY = 150;

function shownSize({ width, height }: Size): Size {
  const scale = Math.min(1, LONGEST_SIDE / Math.max(width, height));
  return { width: Math.ceil(width * scale), height: Math.ceil(height * scale) };
}

export async function shrunk(pixels: Pixels): Promise<Pixels> {
  const { width, height } = shownSize(pixels);
  if (width === pixels.width && height === pixels.height) return pixels;
  const context = new OffscreenCanvas(width, height).getContext('2d')!;
  context.imageSmoothingQuality = 'high';
  context.drawImage(await createImageBitmap(toImageData(pixels)), 0, 0, width, height);
  return { width, height, data: context.getImageData(0, 0, width, height).data };
}

/** Class 0 is left clear, since it is nearly always the background. */
function maskOf(mask: Mask, labels: readonly string[] | undefined): { overlay: Pixels; classes: ClassScore[] } {
  const counts: number[] = [];
  for (const index of mask.data) counts[index] = (counts[index] ?? 0) + 1;
  const colors = counts.map((_, index) => [...classColor(index), index === 0 ? 0 : MASK_OPACITY]);
  const { width, height } = shownSize(mask);
  const data = new Uint8ClampedArray(width * height * 4);
  for (let y = 0; y < height; y++) {
    const row = Math.floor((y * mask.height) / height) * mask.width;
    for (let x = 0; x < width; x++) {
      data.set(colors[mask.data[row + Math.floor((x * mask.width) / width)]!]!, (y * width + x) * 4);
    }
  }
  const classes = counts.flatMap((count, index) => ({
    index,
    label: labels?.[index],
    score: count / mask.data.length,
  }));
  return { overlay: { width, height, data }, classes: classes.sort((a, b) => b.score - a.score) };
}

/** The vectors have a length of 1, so their product is their cosine. */
function nearest(vector: Float32Array, others: readonly (Float32Array | undefined)[]): Neighbour[] {
  const cosineWith = (other: Float32Array): number => vector.reduce((sum, value, i) => sum + value * other[i]!, 0);
  return others
    .flatMap((other, index) => (other ? { index, cosine: cosineWith(other) } : []))
    .sort((a, b) => b.cosine - a.cosine)
    .slice(0, NEIGHBOURS);
}

/** `runs` holds each model's outputs: of each frame of a stream, or of its one run. */
function plotsOf(predictors: readonly Predictor[], runs: readonly (readonly Tensors[])[], isStream: boolean): Plot[] {
  return Object.entries(runs[0]![0]!).map(([name, { dims, data }]) => {
    const values = predictors.map(({ outputs }, model) => {
      const { quantization } = outputs.find((port) => port.name === name) ?? {};
      return joined(runs[model]!.map((run) => toFloat32(run[name]!, quantization)));
    });
    const rowLength = isStream ? data.length : (dims.at(-1) ?? 1);
    const isTable = rowLength <= MOST_COLUMNS && values.every(({ length }) => length > rowLength);
    const each = values.map((all) => (isTable && rowLength > 1 ? columnsOf(all, rowLength) : [all]).map(seriesOf));
    return { name, dims, columns: each[0]!.map((_, column) => each.map((columns) => columns[column]!)) };
  });
}

export interface Answered {
  readonly predictors: readonly Predictor[];
  readonly answers: readonly Prediction[];
  /** For each model, the vectors among which the nearest are found. */
  readonly vectors: readonly (readonly (Float32Array | undefined)[])[];
}

export function drawingOf({ predictors, answers, vectors }: Answered): Drawing {
  const { task, labels } = predictors[0]!;
  const { kind } = task;
  switch (kind) {
    case 'classify':
      return { kind, each: answers.map(({ classes }) => classes.slice(0, TOP_CLASSES)) };
    case 'detect':
      return { kind, each: answers.map(({ boxes }) => boxes) };
    case 'segment':
      return { kind, each: answers.map(({ mask }) => maskOf(mask, labels)) };
    case 'image': {
      const preprocessing = guessPreprocessing(predictors[0]!);
      const isCropped = preprocessing?.kind === 'image' && preprocessing.resize === 'crop';
      return { kind, each: answers.map(({ pixels }) => pixels), isCropped };
    }
    case 'embed': {
      const each = answers.map(({ vector }, model) => nearest(vector, vectors[model]!));
      return { kind, each, length: answers[0]!.vector.length };
    }
    case 'stream': {
      const { frames } = answers[0]!;
      const runs = answers.map((answer) => answer.frames.map(({ outputs }) => outputs));
      return { kind, plots: plotsOf(predictors, runs, true), seconds: frames.at(-1)!.time + (frames[1]?.time ?? 0) };
    }
    case 'generate':
    case 'transcribe':
      return { kind, each: answers.map(({ text }) => text) };
    case 'tensors': {
      const runs = answers.map(({ outputs }) => [outputs]);
      return { kind, plots: plotsOf(predictors, runs, false) };
    }
  }
}
