import type { QuantizeOptions } from '../quantize/types.js';
import type { Feeds } from '../types/tensor.js';

/** With any option of `quantize`, such as `calibration`, the model is quantized too, as far as that measures faster. */
export interface TuneOptions extends QuantizeOptions {
  /** What kernels are timed on. By default, noise. */
  timeOn?: Feeds;
  /** The sizes of that noise for dynamic inputs, by input name. They stay dynamic. */
  shapes?: Readonly<Record<string, readonly number[]>>;
}

/** A layer for which another kernel measured faster than the default one. */
export interface KernelChange {
  readonly name: string;
  readonly op: string;
  readonly sources: readonly string[];
  /** Kernels, as a profile names them. */
  readonly from: string;
  readonly to: string;
  /** The new time over the old. */
  readonly timeRatio: number;
}

export interface TuningReport {
  /** What the device offered. One that offers other instructions ignores these choices. */
  readonly instructions: 'simd' | 'relaxed' | 'relaxed-dot';
  readonly kernels: readonly KernelChange[];
  /** A run on one thread with the default kernels, and with the chosen ones. */
  readonly millisecondsBefore: number;
  readonly millisecondsAfter: number;
}
