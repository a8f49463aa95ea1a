// npm run build -- [--dev] [TARGET...], where a target is a wasm module, a C++ library, `ts` or `app`.
import { chmodSync, copyFileSync, existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { hasBindingTypes, writeBindingTypes } from '../lib/binding-types.js';
import { bundleLibraries, bundleRuntime, copyScript } from '../lib/bundle.js';
import { buildTargets, cmakeDir } from '../lib/cmake.js';
import { writeLicences } from '../lib/licences.js';
import { distDir, root } from '../lib/paths.js';
import { npmProgram, progress, run } from '../lib/process.js';

const MODULES = [
  'runtime-simd',
  'runtime-simd-threads',
  'runtime-relaxed',
  'runtime-relaxed-threads',
  'optimizer-simd',
  'optimizer-relaxed',
];
const WEB_TARGETS = ['ts', 'app'];

async function buildCpp(targets: string[], dev: boolean): Promise<void> {
  progress(`Building ${targets.join(', ')}`);
  const toolchain = await buildTargets(
    targets.map((target) => (dev && MODULES.includes(target) ? `${target}-dev` : target)),
  );
  mkdirSync(join(distDir, 'wasm'), { recursive: true });
  await writeLicences(toolchain, join(distDir, 'wasm', 'THIRD-PARTY-LICENSES.txt'));
  for (const name of targets.filter((target) => MODULES.includes(target))) {
    const [from, to] = [join(cmakeDir, dev ? 'dev' : 'release', name), join(distDir, 'wasm', name)];
    copyFileSync(`${from}.wasm`, `${to}.wasm`);
    await copyScript(`${from}.js`, `${to}.js`, { minify: !dev });
  }
}

/** A development build only strips the types, which takes a fraction of the time of checking them. */
async function buildTypeScript(dev: boolean): Promise<void> {
  progress('Compiling the package and the command');
  await run(npmProgram('tsc'), ['--project', 'web', ...(dev ? ['--noCheck'] : [])]);
  await Promise.all([bundleRuntime(), bundleLibraries()]);
  const command = join(distDir, 'cli', 'main.js');
  if (existsSync(command)) chmodSync(command, 0o755);
}

async function buildApp(): Promise<void> {
  progress('Bundling the page');
  await run(npmProgram('vite'), ['build', '--logLevel=warn'], { cwd: join(root, 'web', 'app') });
}

export async function main(args: string[]): Promise<void> {
  const { values, positionals } = parseArgs({ args, options: { dev: { type: 'boolean' } }, allowPositionals: true });
  const dev = values.dev ?? false;
  const targets = positionals.length > 0 ? positionals : [...MODULES, ...WEB_TARGETS];
  const cpp = targets.filter((target) => !WEB_TARGETS.includes(target));
  if (cpp.length > 0) await buildCpp(cpp, dev);
  const hasModules = targets.some((target) => MODULES.includes(target));
  if (!hasModules && !targets.some((target) => WEB_TARGETS.includes(target))) return;
  if (hasModules || !hasBindingTypes()) await writeBindingTypes();
  await buildTypeScript(dev);
  if (targets.includes('app')) await buildApp();
}
