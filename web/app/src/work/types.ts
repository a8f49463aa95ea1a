// What passes between the page and its workers. The page keeps all of it, so a worker can be ended at any time.
import type {
  Box,
  ClassScore,
  Comparison,
  Description,
  ModelInfo,
  NamedFile,
  PassInfo,
  Pixels,
  PreprocessingReport,
  QuantizationReport,
  Report,
  Score,
  Size,
  StepProfile,
  Summary,
  Task,
  TextInput,
  TuningReport,
} from 'netfold';
import type { Settings } from '../../../recipe/settings.js';

export interface GivenFile extends NamedFile<File> {
  /** The same for files that came together. Absent if the file does not lie on the user's disk under this name. */
  readonly drop?: string;
  /** Set if its folder also holds a labels file. */
  readonly besideLabels?: true;
}

/** What a worker needs to fold a model. It keeps the last one, by `id`. */
export interface FoldOrder {
  readonly id: string;
  readonly files: readonly GivenFile[];
  readonly settings: Settings;
}

/** A whole recipe, with its examples named as the command would name them. */
export interface Order extends FoldOrder {
  readonly calibrate?: NamedFile<File>[];
  readonly labels?: File;
}

/** A saved model. Workers cache by `id`, since a Blob that is posted twice arrives as two objects. */
export interface Saved {
  readonly id: string;
  readonly blob: Blob;
}

export type Info = ModelInfo & { readonly task: Task };

/** The sizes of each input, by name. */
export type Shapes = Readonly<Record<string, readonly number[]>>;

/** The milliseconds of a run, before and after folding. */
export interface Race {
  readonly before: number;
  readonly after: number;
  readonly shapes: Shapes;
  readonly threads: number;
  readonly threadsLimitedBecause?: string;
}

/** A model that cannot be timed is still worth having. */
export type Speed = Race | { readonly failure: string };

export interface Folded {
  readonly id: string;
  /** Those that were read: the model first, then its data and configuration. */
  readonly files: readonly GivenFile[];
  readonly info: Info;
  readonly original: Summary;
  readonly originalBytes: number;
  readonly summary: Summary;
  readonly warnings: readonly string[];
  readonly report: Report;
  readonly passes: readonly PassInfo[];
  readonly saved: Saved;
  readonly speed?: Speed;
}

export type Evidence = PreprocessingReport;

export interface Quantized {
  readonly saved: Saved;
  readonly info: Info;
  /** What the float model must be told, to take the same examples and answer in the same terms. */
  readonly description: Description;
  readonly summary: Summary;
  readonly report: QuantizationReport;
  readonly tuning?: TuningReport;
  /** Against the folded float model, on all the examples. Absent without any. */
  readonly comparison?: Comparison;
  /** The steps of the float model and of this one, for inputs of these shapes. */
  readonly profiles: { before: readonly StepProfile[]; after: readonly StepProfile[]; shapes?: Shapes };
}

/** Something to run a model on. */
export interface Subject {
  readonly name: string;
  readonly media: File | Pixels | TextInput;
}

/** A model to run, and what it is told beyond what its file holds. */
export interface Contender {
  readonly name: string;
  readonly saved: Saved;
  readonly description?: Description;
  readonly labelsFile?: File;
}

/** The lowest and the highest value in each stretch of a long series. */
export interface Envelope {
  readonly low: readonly number[];
  readonly high: readonly number[];
  /** How many values a stretch holds. */
  readonly stride: number;
}

export interface Series {
  readonly envelope: Envelope;
  readonly first: readonly number[];
  readonly count: number;
  readonly min: number;
  readonly mean: number;
  readonly max: number;
}

/** `pixels` may be smaller than the picture, whose own size is given beside them. */
export type Photo = Size & { readonly kind: 'image'; readonly pixels: Pixels };
export type Recording = { readonly kind: 'audio'; readonly envelope: Envelope; readonly seconds: number };
export type Preview = Photo | Recording | { readonly kind: 'text'; readonly text: string };

/** One output, with a series for each model. A table or a stream has one for each of its few columns. */
export interface Plot {
  readonly name: string;
  readonly dims: readonly number[];
  readonly columns: readonly (readonly Series[])[];
}

export interface Neighbour {
  /** Its position among the subjects that were searched. */
  readonly index: number;
  readonly cosine: number;
}

/** A task's answers, ready to be drawn. `each` has an entry for each model. */
export type Drawing =
  | { readonly kind: 'classify'; readonly each: ClassScore[][] }
  | { readonly kind: 'detect'; readonly each: Box[][] }
  /** A class's `score` is its share of the picture. */
  | { readonly kind: 'segment'; readonly each: { overlay: Pixels; classes: ClassScore[] }[] }
  /** `isCropped` is set if the models saw only a part of the input. */
  | { readonly kind: 'image'; readonly each: Pixels[]; readonly isCropped: boolean }
  | { readonly kind: 'embed'; readonly each: Neighbour[][]; readonly length: number }
  | { readonly kind: 'stream'; readonly plots: Plot[]; readonly seconds: number }
  | { readonly kind: 'generate' | 'transcribe'; readonly each: string[] }
  | { readonly kind: 'tensors'; readonly plots: Plot[] };

export interface Tested {
  readonly input?: Preview;
  readonly drawing: Drawing;
  /** How close the second model's answer is to the first's. */
  readonly score?: Score;
}

/** What was run, with the answers. */
export interface Run extends Tested {
  readonly subject: Subject;
  readonly names: readonly string[];
  readonly among: readonly Subject[];
}
