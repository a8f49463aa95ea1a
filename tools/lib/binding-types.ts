// The TypeScript types of what the WebAssembly modules export, which tools/bindings/declare.cc prints.
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buildTargets, cmakeDir } from './cmake.js';
import { root } from './paths.js';
import { capture } from './process.js';

const path = join(root, 'web', 'lib', 'wasm', 'native.ts');

export const hasBindingTypes = (): boolean => existsSync(path);

export async function writeBindingTypes(): Promise<void> {
  await buildTargets(['declare']);
  writeFileSync(path, await capture(process.execPath, [join(cmakeDir, 'declare.cjs')]));
}
