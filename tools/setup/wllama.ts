// llama.cpp in WebAssembly, the peer of the language benchmark. Nothing else needs it, so it is no dependency.
import { join } from 'node:path';
import { cacheEntry, ensure } from '../lib/cache.js';
import { capture } from '../lib/process.js';

/** Later releases lack llama.cpp's SIMD kernels, and are several times slower. */
export const WLLAMA_VERSION = '2.3.1';

/** The folder of its module and its .wasm files. */
export async function ensureWllama(): Promise<string> {
  const spec = `@wllama/wllama@${WLLAMA_VERSION}`;
  const prefix = cacheEntry('wllama', spec);
  await ensure(prefix, `Installing ${spec}`, async () => {
    await capture('npm', ['install', '--prefix', prefix, '--ignore-scripts', '--no-audit', '--no-fund', spec]);
  });
  return join(prefix, 'node_modules', '@wllama', 'wllama', 'esm');
}
