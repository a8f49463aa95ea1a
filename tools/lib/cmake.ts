import { cpSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ensureDependencies } from '../setup/dependencies.js';
import { ensureSmallSources, ensureSources } from '../setup/sources.js';
import { cmakeArguments, ensureToolchain, type Toolchain } from '../setup/toolchain.js';
import { exclusively } from './cache.js';
import { ninja } from './ninja.js';
import { buildDir, root } from './paths.js';
import { capture } from './process.js';

export const cmakeDir = join(buildDir, 'wasm');

/** Configures afresh when the tools have changed. Ninja itself notices changed CMake files and new sources. */
async function configure(toolchain: Toolchain, dependencies: string): Promise<void> {
  const variables = [`-DNETFOLD_DEPENDENCIES=${dependencies}`, `-DNETFOLD_FLATC=${toolchain.flatc}`];
  const args = ['-S', root, '-B', cmakeDir, ...cmakeArguments(toolchain), ...variables];
  const stamp = join(cmakeDir, 'arguments.txt');
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === args.join('\n')) return;
  rmSync(cmakeDir, { recursive: true, force: true });
  await capture(toolchain.cmake, args, { env: toolchain.env });
  writeFileSync(stamp, args.join('\n'));
}

async function copySmallSources(): Promise<void> {
  const sources = await ensureSmallSources();
  for (const folder of ['xxhash', 'zlib', 'zlib/contrib/minizip', 'yyjson/src']) {
    for (const name of readdirSync(join(sources, folder)).filter((file) => /\.[ch]$/.test(file))) {
      cpSync(join(sources, folder, name), join(cmakeDir, 'generated', name), { preserveTimestamps: true });
    }
  }
}

/** XNNPACK's description of the device is not in its public header. */
async function copyXnnpackHeaders(): Promise<void> {
  const headers = join(await ensureSources(), 'xnnpack', 'src', 'xnnpack');
  for (const name of ['common.h', 'hardware-config.h']) {
    cpSync(join(headers, name), join(cmakeDir, 'generated', 'xnnpack', name), { preserveTimestamps: true });
  }
}

/** Sets up whatever is missing, then builds these CMake targets. */
export async function buildTargets(targets: string[]): Promise<Toolchain> {
  const toolchain = await ensureToolchain();
  const dependencies = await ensureDependencies(toolchain);
  await exclusively(cmakeDir, async () => {
    await configure(toolchain, dependencies);
    await copySmallSources();
    await copyXnnpackHeaders();
    await ninja(toolchain, cmakeDir, targets);
  });
  return toolchain;
}

/** A cache variable of the configured build. */
export function cmakeVariable(name: string): string {
  const cache = readFileSync(join(cmakeDir, 'CMakeCache.txt'), 'utf8');
  return new RegExp(`^${name}:\\w+=(.*)$`, 'm').exec(cache)?.[1] ?? '';
}
