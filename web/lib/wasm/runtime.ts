// The runtime module. src/bindings/runtime/exports.h lists its functions.
import { SERIAL_BUILDS } from '../runtime-builds.js';
import { bestSimd, instantiate } from './build.js';
import { sharedEngine } from './engine.js';
import type { RuntimeModule } from './native.js';

/** The instance that all sessions on one thread share. */
export const runtimeEngine = sharedEngine(() => instantiate<RuntimeModule>(SERIAL_BUILDS[bestSimd()]));
