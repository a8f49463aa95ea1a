// The runtime module: what src/bindings/runtime exports.
import type { NativeInfo } from '../info.js';
import { SERIAL_BUILDS } from '../runtime-builds.js';
import type { EncodedFeeds, EncodedTensor } from '../tensor.js';
import type { MemoryUse, Profile, StepProfile } from '../types/index.js';
import { bestSimd, instantiate } from './build.js';
import { type Handle, type Outcome, sharedEngine } from './engine.js';

export interface SessionHandle extends Handle {
  info(): Outcome<NativeInfo>;
  memory(): Outcome<MemoryUse>;
  run(feeds: EncodedFeeds): Outcome<EncodedTensor[]>;
  profile(feeds: EncodedFeeds, runs: number): Outcome<Omit<StepProfile, 'shareOfPeak'>[]>;
}

/** A file on its way in. */
export interface ReceiverHandle extends Handle {
  /** Tells whether the file is whole with this piece. */
  take(piece: Uint8Array): Outcome<boolean>;
  createSession(method: string, threads: number): Outcome<SessionHandle>;
}

export interface RuntimeModule {
  readonly HEAPU8: Uint8Array;
  createReceiver(mostBytes: number): Outcome<ReceiverHandle>;
  /** Of one thread. */
  measurePeak(): Outcome<Profile['peak']>;
}

/** The instance that all sessions on one thread share. */
export const runtimeEngine = sharedEngine(() => instantiate<RuntimeModule>(SERIAL_BUILDS[bestSimd()]));
