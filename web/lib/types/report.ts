import type { QuantizationReport } from '../quantize/types.js';
import type { TuningReport } from '../tune/types.js';

export interface Remark {
  readonly kind: 'changed' | 'declined' | 'warning';
  /** The rule or check that speaks. */
  readonly rule: string;
  /** What changed, or why not. */
  readonly message: string;
  /** The source model's names for the nodes concerned. */
  readonly sources: readonly string[];
}

export interface PassReport {
  readonly pass: string;
  readonly skipped: boolean;
  readonly nodesBefore: number;
  readonly nodesAfter: number;
  readonly remarks: readonly Remark[];
}

/** The outcome of running a model before and after `optimize`. A mismatch is an error instead. */
export interface Verification {
  /** Set if the model could not be checked. */
  readonly notRunBecause?: string;
  /** Set with it: `inputs` if others, given as `verify`, may do better, and `memory` if there was too little. */
  readonly obstacle?: 'inputs' | 'memory';
  readonly samples: number;
  /** The lowest signal-to-noise ratio of any output: Infinity if all are equal. */
  readonly decibels: number;
}

export interface PrintedIr {
  readonly pass: string;
  readonly when: 'before' | 'after';
  readonly text: string;
}

/** What was done to a model since it was loaded, as plain data that `postMessage` can copy. */
export interface Report {
  /** In the order in which they ran. */
  readonly passes: readonly PassReport[];
  readonly verification?: Verification;
  /** What `printBefore` and `printAfter` asked for. */
  readonly printed?: readonly PrintedIr[];
  /** Set on a model that `quantize` returned. */
  readonly quantization?: QuantizationReport;
  /** Set on a model that `tune` returned. */
  readonly tuning?: TuningReport;
}

export interface PassInfo {
  /** What `skip` takes. */
  readonly name: string;
  readonly description: string;
  /** The passes that run before it. */
  readonly needs: readonly string[];
  /** Whether it repeats, with its like, until nothing changes. */
  readonly toFixedPoint: boolean;
}
