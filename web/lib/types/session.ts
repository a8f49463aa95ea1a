import type { Resource, TaskOptions } from './common.js';
import type { ModelInfo } from './data.js';
import type { Feeds, StateInfo, Tensors } from './tensor.js';

export interface SessionOptions extends TaskOptions {
  /** 1 by default. 'auto' is one for each core, up to 4. In a browser, more than one needs an isolated page. */
  readonly threads?: number | 'auto';
  /** The model's first by default. */
  readonly method?: string;
  /** Carries the model's state from run to run, so that its ports leave `inputs` and `outputs`. */
  readonly stateful?: boolean;
  /** The most positions that a language model's cache holds in a stateful session. 2048 by default. */
  readonly context?: number;
  /** With 'last', a language model computes its logits for the last position of each run alone. 'all' by default. */
  readonly logits?: 'all' | 'last';
  /** With 'memory', weights stay near their size in the file, even where a larger form is faster. 'speed' by default. */
  readonly prefer?: 'speed' | 'memory';
}

/** In positions, which are tokens. */
export interface ContextUse {
  readonly limit: number;
  /** How many the cache holds. */
  readonly length: number;
}

export interface ProfileOptions {
  /** How many runs are timed, after one that is not. 10 by default. */
  readonly runs?: number;
}

export interface StepProfile {
  readonly op: string;
  /** The kernel that was chosen, such as "xnnpack-conv-f32" or "reference". */
  readonly kernel: string;
  readonly sources: readonly string[];
  /** The mean of one run. */
  readonly milliseconds: number;
  /** By the operator's definition. */
  readonly multiplyAdds: number;
  /** Its multiply-adds a millisecond over the peak for its arithmetic. Winograd needs fewer, so it may exceed 1. */
  readonly shareOfPeak: number;
}

export interface Profile {
  readonly runs: number;
  /** The sum of the steps. */
  readonly milliseconds: number;
  /** The multiply-adds a millisecond that the session's threads could do at most, as measured just now. */
  readonly peak: { readonly float: number; readonly int8: number };
  /** In the order in which they run. */
  readonly steps: readonly StepProfile[];
}

/** In bytes. */
export interface MemoryUse {
  /** Packed weights, and the constants that were kept. */
  readonly weights: number;
  /** Values and temporaries, as large as the runs so far have needed. */
  readonly activations: number;
}

/** One method of a model, with its weights packed, ready to run. */
export interface Session extends ModelInfo, Resource {
  /** All that the file has, the default one first. */
  readonly methods: readonly string[];
  readonly state: readonly StateInfo[];
  /** The WebAssembly build that runs it, such as "relaxed-threads" or "simd". */
  readonly build: string;
  /** How many threads it uses. */
  readonly threads: number;
  /** Set where that is fewer than were asked for: why, and what to do. */
  readonly threadsLimitedBecause?: string;
  /** Set where a language model's cache is inside. */
  readonly context?: ContextUse;

  /** The outputs by name, which belong to the caller. Calls may overlap, and feeds may be reused at once. */
  run(feeds: Feeds): Promise<Tensors>;
  /** Makes the state that is inside start anew. */
  reset(): void;
  /** Times each step, and leaves the state as it was. */
  profile(feeds: Feeds, options?: ProfileOptions): Promise<Profile>;
  memory(): MemoryUse;
}
