import type { DataOptions, SkippedSample, TaskOptions } from '../types/index.js';
import type { Verdict } from '../verdict/types.js';

export interface CompareOptions extends DataOptions, TaskOptions {
  /** Whether to measure each layer too, which makes both models slower. Default true. */
  layers?: boolean;
  /** How many of the samples that changed most are listed. Default 12. */
  mostChanged?: number;
}

/** How far the second model's values stray from the first's, over all samples. */
export interface Difference {
  /** The signal-to-noise ratio: Infinity if they are equal, 20 for an error a tenth of their size. */
  decibels: number;
  /** The largest absolute difference. */
  maxError: number;
  /** The mean cosine similarity of a sample's values. */
  cosine: number;
}

export interface OutputComparison extends Difference {
  name: string;
  /** For classes or a mask: the share, from 0 to 1, of positions at which both have the same top class. */
  agreement?: number;
  /** How many samples gave different shapes, as a list of detections can. Each counts as wholly wrong. */
  shapeMismatches: number;
}

/** The error at a layer's result, which includes that of the layers before it. */
export interface LayerComparison extends Difference {
  /** As in a quantization report. */
  name: string;
  /** The operator and source nodes in the second model. */
  op: string;
  sources: string[];
}

export interface SampleComparison {
  /** Its position among the samples. */
  index: number;
  name?: string;
  label?: number;
  /** Of a stream's frame: where it starts, in seconds. */
  time?: number;
  text?: string;
  /** How much of the first model's answer the second keeps, in the verdict's measure. */
  score: number;
  /** Of its worst output. */
  decibels: number;
  /** For a classifier: each model's top class. */
  topClass?: { a: number; b: number };
}

export interface Comparison {
  /** Whether the second model can stand in for the first. */
  verdict: Verdict;
  samples: number;
  /** Those that could not be read, or held a NaN. */
  skipped: SkippedSample[];
  /** Of the worst output. */
  decibels: number;
  /** The lowest of the outputs that have one. For a model that generates, that on the next token. */
  agreement?: number;
  /** For a classifier: each model's top-1 accuracy, from 0 to 1, on the samples whose label names a class. */
  accuracy?: { a: number; b: number; samples: number };
  outputs: OutputComparison[];
  /** The layers that both models have, in the order in which they run. */
  layers: LayerComparison[];
  /** Worst first: those whose top class changed, and then by `score` and by `decibels`. */
  mostChanged: SampleComparison[];
}
