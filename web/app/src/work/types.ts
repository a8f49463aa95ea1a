// What passes between the page and its workers. The page keeps all of it, so a worker can be ended at any time.
import type {
  Comparison,
  ModelInfo,
  PassInfo,
  Pixels,
  Preprocessing,
  QuantizationReport,
  QuantizeOptions,
  Report,
  Sound,
  StepProfile,
  Summary,
} from 'netfold';
import type { NamedFile } from 'netfold/data';

export interface FoldSettings {
  readonly skip: readonly string[];
  readonly shapes: Readonly<Record<string, readonly number[]>>;
}

/** All that is needed to make the folded model again. */
export interface Recipe extends FoldSettings {
  readonly id: number;
  /** The model first, then its external data. */
  readonly files: readonly [File, ...File[]];
}

/** A saved model. Workers cache by `id`, since a Blob that is posted twice arrives as two objects. */
export interface Saved {
  readonly id: string;
  readonly blob: Blob;
}

export interface Folded {
  readonly recipe: Recipe;
  readonly info: ModelInfo;
  readonly original: Summary;
  readonly originalBytes: number;
  readonly summary: Summary;
  readonly warnings: readonly string[];
  readonly report: Report;
  readonly passes: readonly PassInfo[];
  readonly saved: Saved;
}

export interface Example {
  readonly name: string;
  readonly media: File | Pixels | Sound;
  readonly label?: number;
}

/** How an example becomes a model's inputs. */
export interface Feeding {
  readonly preprocessing?: Preprocessing;
  /** Files that name the classes, or each example's class. The package finds them among the examples by name. */
  readonly labelFiles: readonly NamedFile<File>[];
}

export interface QuantizeSettings extends Required<
  Pick<QuantizeOptions, 'mode' | 'fallback' | 'observer' | 'rounding'>
> {
  readonly budget?: { readonly agreement?: number; readonly decibels?: number };
  /** Whether kernels and precisions are chosen by timing them on this device. */
  readonly tune: boolean;
  /** The names of the layers that stay in float. */
  readonly floatLayers: readonly string[];
}

export interface Quantized {
  readonly saved: Saved;
  readonly info: ModelInfo;
  readonly summary: Summary;
  readonly report: QuantizationReport;
  /** Against the folded float model. Absent without examples. */
  readonly comparison?: Comparison;
}

export interface Timing {
  /** Of one run, in the fastest turn. */
  readonly milliseconds: number;
  readonly steps: readonly StepProfile[];
}

/** Two models that were timed in turns. */
export interface Race {
  readonly before: Timing;
  readonly after: Timing;
  readonly threads: number;
  readonly threadsLimitedBecause?: string;
}

/** The lowest and the highest value in each stretch of a long series. */
export interface Envelope {
  readonly low: readonly number[];
  readonly high: readonly number[];
  /** How many values a stretch holds. */
  readonly stride: number;
}

export type Preview = { kind: 'image'; pixels: Pixels } | { kind: 'wave'; envelope: Envelope };

export interface ClassScore {
  readonly index: number;
  readonly probability: number;
}

export interface Series {
  readonly envelope: Envelope;
  readonly first: readonly number[];
  readonly count: number;
  readonly min: number;
  readonly mean: number;
  readonly max: number;
}

export type Rendering =
  | { kind: 'classes'; top: ClassScore[] }
  | { kind: 'picture'; pixels: Pixels }
  /** `top` gives the share of the pixels that each class takes. */
  | { kind: 'mask'; pixels: Pixels; top: ClassScore[] }
  /** A table, such as a detector's boxes, has a series for each column. `notable` is the one to show first. */
  | { kind: 'numbers'; columns: Series[]; notable: number };

export interface TestedOutput {
  readonly name: string;
  readonly dims: readonly number[];
  /** One for each model. */
  readonly renderings: readonly Rendering[];
}

export interface Tested {
  readonly input?: Preview;
  readonly labels?: readonly string[];
  /** How many runs the example took: a sound is cut into windows. */
  readonly windows: number;
  readonly outputs: readonly TestedOutput[];
}
