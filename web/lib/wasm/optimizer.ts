// The optimizer module. src/bindings/optimizer/exports.h lists its functions.
import { bestSimd, type Build, instantiate } from './build.js';
import { sharedEngine } from './engine.js';
import type { OptimizerModule } from './native.js';

const BUILDS = {
  simd: {
    wasm: () => new URL('../../wasm/optimizer-simd.wasm', import.meta.url),
    glue: () => import('../../wasm/optimizer-simd.js'),
  },
  relaxed: {
    wasm: () => new URL('../../wasm/optimizer-relaxed.wasm', import.meta.url),
    glue: () => import('../../wasm/optimizer-relaxed.js'),
  },
} satisfies Record<string, Build>;

/** The instance in which all models live. */
export const optimizerEngine = sharedEngine(() => instantiate<OptimizerModule>(BUILDS[bestSimd()]));
