import type { PreprocessingReport } from '../preprocessing/types.js';
import type { Progress } from '../types/common.js';
import type { Data, DataOptions, SkippedSample } from '../types/data.js';
import type { Tensors } from '../types/tensor.js';
import type { Verdict } from '../verdict/types.js';
import type * as native from '../wasm/native.js';

/**
 * - `static`: int8 weights and activations, with ranges from calibration data.
 * - `dynamic`: int8 weights, and linear layers that quantize their input as it comes. Suits transformers.
 * - `int4`: 4-bit weights in blocks, which linear layers multiply on integers. With samples, rounding is compensated and
 *   sensitive layers get 8 bits. Suits language models.
 * - `int8-weights`, `int4-weights`, `float16`: smaller weights, float arithmetic.
 *
 * Only `static` needs data. Without it, the others are judged on generated inputs.
 */
export type QuantizeMode = native.Mode;

/** How a tensor's range is chosen from the values seen in calibration. */
export type ObserverKind = native.ObserverKind;

/** How a layer computes and stores its weights. All but `int8`, `dynamic` and `int4` compute in float. */
export type Precision = native.Precision;

/** Settings that hold for the whole model, and that a module can override. */
export interface LayerSettings {
  /** Pins the precision, whatever the mode and the budget say. `float` leaves the layer as it is. */
  precision?: Precision;
  /** For activations. The default, `auto`, takes the best observer for each tensor. */
  observer?: ObserverKind | 'auto';
  /** The share of values, in percent, that the `percentile` observer keeps in range. Default 99.99. */
  percentile?: number;
  /** Whether activation ranges are centred on zero. Default false. Weights always are. */
  symmetric?: boolean;
  /** For weights. Default `min-max`, but `mse` for int4. */
  weightObserver?: 'min-max' | 'mse';
  /** Whether weights have a scale for each output channel. Default true. */
  perChannel?: boolean;
  /**
   * With 7, the input of a layer that multiplies int8 weights is rounded more coarsely, so that it can take the
   * fastest kernel. The file is ordinary int8 either way. Left out, the budget decides for each layer.
   */
  activationBits?: 7 | 8;
}

/** The least that the quantized model must keep of the float one. Every limit given must hold. */
export interface Budget {
  /** In the task's own measure, as a verdict's `value` is: such as 0.95 of the boxes, or a PSNR of 40. */
  score?: number;
  /** The signal-to-noise ratio of the worst output. */
  decibels?: number;
  /**
   * The same for what the last layers give, before any Softmax, box decoding or selection, which hide noise or mix
   * unlike quantities. Each such tensor counts alike, and its mean is no signal.
   */
  headDecibels?: number;
  /** The share, from 0 to 1, of top classes (or of a mask's pixels, or of next tokens) that match the float model's. */
  agreement?: number;
  /** For a language model: the most that the verdict's `divergence` may be. */
  divergence?: number;
  /** The user's own measure: the mean of `score` over the samples must be at least `atLeast`. */
  metric?: { score: Metric; atLeast: number };
}

/** Scores one sample; higher is better. */
export type Metric = (sample: {
  /** The float model's outputs. */
  expected: Tensors;
  /** The quantized model's. */
  actual: Tensors;
  name?: string;
  /** The index of its true class. */
  label?: number;
}) => number | Promise<number>;

export type QuantizeStage = 'prepare' | 'calibrate' | 'correct' | 'rank' | 'search' | 'tune' | 'finish';

/** While calibrating, `done` counts samples. The search's `total` is an estimate, and may fall. */
export interface QuantizeProgress extends Progress {
  readonly step: QuantizeStage;
  /** Set while `prepare` checks the preprocessing, and while `finish` measures the verdict. */
  readonly part?: 'preprocessing' | 'verdict';
}

export interface QuantizeOptions extends LayerSettings, DataOptions {
  /** Default `static`. `auto` chooses one for this model, and the report's `choice` says why. */
  mode?: QuantizeMode | 'auto';
  /** Feeds, or media that becomes feeds. Read once, in order, so it may be a stream. About 100 samples are enough. */
  calibration?: Data;
  /** An earlier report's `ranges`, for the same float model. Samples given beside it only rank and judge. */
  ranges?: Uint8Array;
  /**
   * Settings by module path, such as `layer4` or `layer4/1/conv2`, or by a source node's name. They are inherited by
   * all that lies below, and the longest path wins. `/` and `.` both separate. A path that matches nothing is an error.
   */
  modules?: Record<string, LayerSettings>;
  /** Default true: the fewest layers go back to float to meet the budget. With false, every layer that can is int8. */
  fallback?: boolean;
  /**
   * The default is 20 `decibels` and 20 `headDecibels` (26 in static mode, and 15 of each for int4), as far as the file
   * stays nearly as small as the mode promises. Rather than ruin the model, it lets the file grow. For a language
   * model it is a `divergence` of 0.1.
   */
  budget?: Budget;
  /** Cross-layer equalization evens out the ranges of a tensor's channels. Default true. */
  equalize?: boolean;
  /** Cancels the mean error that rounded weights add to each channel. Default true. */
  biasCorrection?: boolean;
  /**
   * `compensated` rounds each weight so as to cancel the error of those before it: slower, and closer. It needs samples,
   * and is the default in the mode `static`, and in `int4` if there are any.
   */
  rounding?: 'nearest' | 'compensated';
  /**
   * Makes the model take integers. `int8` takes each float input quantized. `pixels` takes an image's bytes, as uint8,
   * with the normalization of its preprocessing folded in. Default `float`.
   */
  inputs?: 'float' | 'int8' | 'pixels';
  /** `int8` gives outputs as the last layer stores them. Default `float`. */
  outputs?: 'float' | 'int8';
  /** Steps whose resulting IR is put in the report's `printed`, or `all`. The report's `steps` names them. */
  printAfter?: readonly string[];
  /** Ends after this step and gives the model as it then stands. */
  stopAfter?: string;
  onProgress?: (progress: QuantizeProgress) => void;
}

/** The values that a tensor took in calibration, and the part of them that int8 covers. */
export interface ActivationReport {
  observer: ObserverKind;
  /** The chosen range. Values outside it saturate. */
  range: [min: number, max: number];
  scale: number;
  zeroPoint: number;
  /** `counts` divides the observed range, from `min` to `max`, into equal bins. */
  histogram: { min: number; max: number; counts: number[] };
}

export interface LayerReport {
  /** A key of `modules` that selects this layer. */
  name: string;
  op: string;
  /** The source model's nodes that it came from. */
  sources: string[];
  precision: Precision;
  /** Whether it multiplies its weights on integers or, if it has none, reads and gives int8. */
  int8: boolean;
  /** Why it does not, if it could. `no-gain`: it would cost more in conversions or in accuracy than it saves. */
  reason?: 'settings' | 'budget' | 'lint' | 'no-gain';
  /** The number of weights. */
  weights: number;
  /** 7 if its input is rounded more coarsely for speed, and else 8. Absent unless it multiplies weights on integers. */
  activationBits?: number;
  /** The estimated share, from 0 to 1, of the noise that this layer causes before any falls back. Needs `fallback`. */
  sensitivity?: number;
  /** The same in the model that was returned: 0 for a float layer. Present if the layers were ranked. */
  errorShare?: number;
  /** The `headDecibels` that the model keeps when this layer alone is quantized. Absent for a language model. */
  decibels?: number;
  /** Of its result. */
  activation?: ActivationReport;
}

/** The verdict finds `uniform-samples`, and the quantizer the others. */
export type LintCheck = native.LintCheck | 'uniform-samples';

export interface LintFinding {
  check: LintCheck;
  message: string;
  /** Empty if it is about the whole model or the data. */
  sources: string[];
  /** Whether the quantizer put it right. */
  mended: boolean;
}

/** How the quantized model did against the float one. */
export interface BudgetReport {
  /** Never if the samples are too few to show it, or if the verdict is bad. */
  met: boolean;
  /** Whether the outputs keep under 10 dB, or a divergence is over 1, unless a budget of your own speaks of them. */
  ruined: boolean;
  /** All of this as a sentence. */
  message: string;
  /** The limits that applied. */
  target: {
    decibels?: number;
    headDecibels?: number;
    agreement?: number;
    divergence?: number;
    metric?: number;
    score?: number;
  };
  /** What was measured. `agreement` is absent unless an output holds classes or a language model's logits. */
  measured: {
    decibels: number;
    headDecibels: number;
    agreement?: number;
    divergence?: number;
    metric?: number;
    score?: number;
  };
  /** How many samples it was measured on. */
  samples: number;
  /** Whether those took no part in calibration. With few samples, all are needed for it. */
  heldOut: boolean;
  /** Whether they were noise that netfold generated, for want of samples. */
  generated: boolean;
}

export interface QuantizationReport {
  mode: QuantizeMode;
  /** Why `auto` chose that mode. */
  choice?: string;
  /** Whether the model can stand in for the float one. */
  verdict: Verdict;
  /** How the pictures were prepared, and how sure that is. Absent if no sample was a picture. */
  preprocessing?: PreprocessingReport;
  /** How many samples were read, held-out ones included. */
  samples: number;
  /** Those that could not be read, or held a NaN. */
  skipped: SkippedSample[];
  /** In the order in which they run. Operators that only move data are no layers. */
  layers: LayerReport[];
  lint: LintFinding[];
  /** Absent if the model could not be measured, and then `lint` has `not-measured` with the reason. */
  budget?: BudgetReport;
  /** The steps that ran, in order. */
  steps: string[];
  printed: { step: string; text: string }[];
  /** The calibration, to save and pass as `ranges` later. Only in static mode. */
  ranges?: Uint8Array;
}
