// The runtime module: what src/bindings/runtime exports.
import type { NativeInfo } from '../info.js';
import type { EncodedFeeds, EncodedTensor } from '../tensor.js';
import type { MemoryUse, Profile, StepProfile } from '../types/index.js';
import { bestSimd, type Build, instantiate } from './build.js';
import { type Handle, type Outcome, sharedEngine } from './engine.js';

export interface SessionHandle extends Handle {
  info(): Outcome<NativeInfo>;
  memory(): Outcome<MemoryUse>;
  run(feeds: EncodedFeeds): Outcome<EncodedTensor[]>;
  profile(feeds: EncodedFeeds, runs: number): Outcome<Omit<StepProfile, 'shareOfPeak'>[]>;
}

/** A file on its way in. */
export interface ReceiverHandle extends Handle {
  take(piece: Uint8Array): Outcome<undefined>;
  createSession(method: string, threads: number): Outcome<SessionHandle>;
}

export interface RuntimeModule {
  readonly HEAPU8: Uint8Array;
  createReceiver(mostBytes: number): Outcome<ReceiverHandle>;
  /** Of one thread. */
  measurePeak(): Outcome<Profile['peak']>;
}

const BUILDS = {
  simd: {
    wasm: () => new URL('../../wasm/runtime-simd.wasm', import.meta.url),
    glue: () => import('../../wasm/runtime-simd.js'),
  },
  relaxed: {
    wasm: () => new URL('../../wasm/runtime-relaxed.wasm', import.meta.url),
    glue: () => import('../../wasm/runtime-relaxed.js'),
  },
} satisfies Record<string, Build>;

/** The instance that all sessions on one thread share. */
export const runtimeEngine = sharedEngine(() => instantiate<RuntimeModule>(BUILDS[bestSimd()]));
