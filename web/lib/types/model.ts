import type { QuantizationReport, QuantizeOptions } from '../quantize/types.js';
import type { TuneOptions } from '../tune/types.js';
import type { Resource, Source, TaskOptions } from './common.js';
import type { ModelInfo, NamedFile, PreprocessingChoice } from './data.js';
import type { Report } from './report.js';
import type { Session, SessionOptions } from './session.js';
import type { Summary, Totals } from './summary.js';
import type { Task, TaskChoice } from './task.js';
import type { StateInfo, Feeds } from './tensor.js';

type FileOrPlace = Source | NamedFile | FileSystemHandle | FileSystemEntry;

/** A model's file, its folder, or a list of the model and the files that come with it. */
export type ModelSource = Source | FileSystemHandle | FileSystemEntry | Iterable<FileOrPlace>;

/** A file that `load` has read. */
export interface ModelFile {
  /** Its name, or its path within the folder that was given. Empty for bytes. */
  readonly name: string;
  /** The model itself or its decoder, external data, or a file that describes it, such as tokenizer.json. */
  readonly role: 'model' | 'data' | 'config';
  /** Absent if it was downloaded. */
  readonly bytes?: number;
  /** Where it is, if it was read from a path. */
  readonly path?: string;
}

export interface LoadOptions extends TaskOptions {
  /**
   * An ONNX model's external data: by the location that the model gives it, or as files that are matched by name.
   * What is not given is looked for beside the model, if that came from a path or a URL.
   */
  readonly externalData?: Readonly<Record<string, Source>> | Iterable<File>;
  /**
   * The shapes of a TorchScript model's inputs, by name. A string names a size that may change from run to run.
   * A traced file has those of its example, and other formats state their own.
   */
  readonly shapes?: Readonly<Record<string, readonly (number | string)[]>>;
}

export interface OptimizeOptions extends TaskOptions {
  /** Passes to leave out. `listPasses` names them. */
  readonly skip?: readonly string[];
  /** Values that stay, as further outputs; initializers that stay, as optional inputs; and methods. */
  readonly keep?: readonly string[];
  /** Sizes for dynamic inputs, by input name. */
  readonly shapes?: Readonly<Record<string, readonly number[]>>;
  /** Rewrite rules of your own, in the IR's text form. */
  readonly rules?: readonly string[];
  /** Runs the model before and after, on generated inputs or on these. A mismatch names the first pass at fault. */
  readonly verify?: boolean | readonly Feeds[];
  /** The passes around which the IR is put in `report.printed`, or ['all']. */
  readonly printBefore?: readonly string[];
  readonly printAfter?: readonly string[];
}

export interface SaveOptions {
  /** 'nfm' by default. */
  readonly format?: 'nfm' | 'onnx';
  /** For 'onnx', which holds one method: which, if the model has several. */
  readonly method?: string;
}

export interface SummaryOptions {
  /** For an ONNX model that no pass has changed: leaves out the transposes that importing added, as its file does. */
  readonly asExported?: boolean;
}

export interface TextOptions {
  /** Larger constants print as "...". 16 by default. */
  readonly maxElements?: number;
}

/** What a model says about its data. It is saved in the file. What is left out stays as it is. */
export interface Description {
  readonly preprocessing?: PreprocessingChoice;
  /** The names of the classes, in order. */
  readonly labels?: readonly string[];
  /** What the model does, and how its outputs are decoded. It must fit them. */
  readonly task?: TaskChoice;
}

/** Immutable: a method that changes it returns a new model, which outlives this one. */
export interface Model extends ModelInfo, Resource {
  /** What it was loaded from. */
  readonly format: 'onnx' | 'tflite' | 'pt2' | 'torchscript' | 'nfm';
  /** The files that it was loaded from, the model's own first. */
  readonly files: readonly ModelFile[];
  /** The first is the default, whose `inputs` and `outputs` the model lists. */
  readonly methods: readonly string[];
  readonly state: readonly StateInfo[];
  /** What it does: as described or saved, or else as recognized. */
  readonly task: Task;
  /** The passes that have changed it, also before it was saved. */
  readonly passes: readonly string[];
  /** Where it departs from the file that it was loaded from, in sentences for the user. A saved file keeps none. */
  readonly warnings: readonly string[];
  /** What each pass did or declined to do, and why. */
  readonly report: Report;
  /** Short for `report.quantization`. */
  readonly quantization?: QuantizationReport;

  optimize(options?: OptimizeOptions): Promise<Model>;
  /** Optimizes it first, unless that was done. With `calibration` alone, makes it int8 as far as accuracy allows. */
  quantize(options?: QuantizeOptions): Promise<Model>;
  /** Times the candidates for each layer on this device, and keeps the fastest. Optimizes it first, as `quantize` does. */
  tune(options?: TuneOptions): Promise<Model>;
  /** A copy that carries this preprocessing, these labels and this task. */
  describe(description: Description): Model;
  save(options?: SaveOptions): Promise<Uint8Array<ArrayBuffer>>;
  /** The same bytes in pieces, for a file that is too large to hold twice. The stream outlives the model. */
  saveAsStream(options?: SaveOptions): Promise<ReadableStream<Uint8Array<ArrayBuffer>>>;
  /** As `createSession(await model.save(), options)`. The session outlives the model. */
  createSession(options?: SessionOptions): Promise<Session>;
  summary(method?: string, options?: SummaryOptions): Summary;
  /** The totals of all methods' summaries, added up. */
  totals(options?: SummaryOptions): Totals;
  /** The IR in its text form. */
  toText(options?: TextOptions): string;
}
