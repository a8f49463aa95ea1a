// llama.cpp in WebAssembly, the peer of the language benchmark. Nothing else needs it, so it is no dependency.
import { join } from 'node:path';
import { ensureNpmPackages } from './npm.js';

/** Later releases lack llama.cpp's SIMD kernels, and are several times slower. */
export const WLLAMA_VERSION = '2.3.1';

/** The folder of its module and its .wasm files. */
export async function ensureWllama(): Promise<string> {
  return join(await ensureNpmPackages('wllama', [`@wllama/wllama@${WLLAMA_VERSION}`]), '@wllama', 'wllama', 'esm');
}
