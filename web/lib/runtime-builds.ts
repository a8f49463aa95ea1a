// Where the runtime's builds lie. This file is beside runtime.ts so that its paths hold in that entry's bundle too.
import type { Build } from './wasm/build.js';

export const SERIAL_BUILDS = {
  simd: {
    wasm: () => new URL('../wasm/runtime-simd.wasm', import.meta.url),
    glue: () => import('../wasm/runtime-simd.js'),
  },
  relaxed: {
    wasm: () => new URL('../wasm/runtime-relaxed.wasm', import.meta.url),
    glue: () => import('../wasm/runtime-relaxed.js'),
  },
} satisfies Record<string, Build>;

export const THREADED_BUILDS = {
  simd: {
    wasm: () => new URL('../wasm/runtime-simd-threads.wasm', import.meta.url),
    glue: () => import('../wasm/runtime-simd-threads.js'),
  },
  relaxed: {
    wasm: () => new URL('../wasm/runtime-relaxed-threads.wasm', import.meta.url),
    glue: () => import('../wasm/runtime-relaxed-threads.js'),
  },
} satisfies Record<string, Build>;
