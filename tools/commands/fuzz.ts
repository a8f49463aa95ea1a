// npm run fuzz -- [--minutes N] [READER...], on what is in dist/. docs/building.md says what it needs.
import { existsSync, mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { buildTargets, cmakeDir, cmakeVariable } from '../lib/cmake.js';
import { ninja } from '../lib/ninja.js';
import { buildDir, root, which } from '../lib/paths.js';
import { capture, npmProgram, progress, succeeds, ToolError } from '../lib/process.js';
import { condaPrefix } from '../setup/conda.js';

const READERS = ['onnx', 'tflite', 'torch', 'nfm', 'text', 'npy'];
const fuzzDir = join(buildDir, 'fuzz');
// A file may ask for any amount of memory. Refusing it early keeps the runs short.
const ASAN_OPTIONS = 'allocator_may_return_null=1:max_allocation_size_mb=32:quarantine_size_mb=32';

async function buildFuzzer(): Promise<string> {
  const compiler = which('clang++-19', 'clang++');
  if (!compiler) throw new ToolError('Install Clang 19 or later with libFuzzer, and the 32-bit C++ library.');
  const toolchain = await buildTargets(['schema-headers']);
  const folder = join(fuzzDir, 'native');
  const variables = {
    CMAKE_MAKE_PROGRAM: toolchain.ninja,
    CMAKE_CXX_COMPILER: compiler,
    CMAKE_CXX_SCAN_FOR_MODULES: 'OFF',
    GENERATED: join(cmakeDir, 'generated'),
    DEPENDENCIES: cmakeVariable('NETFOLD_DEPENDENCIES'),
  };
  const definitions = Object.entries(variables).map(([name, value]) => `-D${name}=${value}`);
  await capture(toolchain.cmake, ['-GNinja', '-S', join(root, 'tools', 'fuzz'), '-B', folder, ...definitions]);
  await ninja(toolchain, folder, ['fuzzer']);
  return join(folder, 'fuzzer');
}

/** Jazzer.js's addon needs a later C library than Debian 12 has, so Node is started on conda-forge's. */
async function runJazzer(args: string[]): Promise<boolean> {
  const prefix = await condaPrefix('glibc', ['sysroot_linux-64=2.39', 'libstdcxx']);
  const glibc = join(prefix, 'x86_64-conda-linux-gnu', 'sysroot', 'lib64');
  const libraries = ['--library-path', `${glibc}:${join(prefix, 'lib')}`];
  return succeeds(join(glibc, 'ld-linux-x86-64.so.2'), [...libraries, process.execPath, npmProgram('jazzer'), ...args]);
}

/** Tells whether nothing failed. */
async function fuzz(reader: string, minutes: number): Promise<boolean> {
  const failures = join(fuzzDir, 'failures', reader);
  mkdirSync(failures, { recursive: true });
  const corpora = [join(fuzzDir, 'corpus', reader), join(root, 'tests', 'fuzz', 'found', reader)].filter(existsSync);
  const length = `-max_len=${reader === 'torch' ? '24000' : '8000'}`;
  const flags = [`-max_total_time=${String(minutes * 60)}`, length, `-artifact_prefix=${failures}/`];
  if (reader === 'npy') {
    const target = join(root, 'tools', 'fuzz', 'npy.mjs');
    return runJazzer([target, ...corpora, '--includes=dist/lib/data', '--', ...flags]);
  }
  const goOn = ['-fork=1', '-ignore_crashes=1', '-timeout=10', '-malloc_limit_mb=4095', '-print_funcs=0'];
  await succeeds(await buildFuzzer(), [...corpora, ...flags, ...goOn], {
    env: { NETFOLD_READER: reader, ASAN_OPTIONS },
  });
  return readdirSync(failures).length === 0;
}

export async function main(args: string[]): Promise<void> {
  const options = { minutes: { type: 'string', default: '15' } } as const;
  const { values, positionals } = parseArgs({ args, options, allowPositionals: true });
  if (!/^[1-9]\d*$/.test(values.minutes) || positionals.some((name) => !READERS.includes(name))) {
    throw new ToolError(`Give a whole number of --minutes, and any of ${READERS.join(', ')}.`);
  }
  if (!existsSync(join(fuzzDir, 'corpus', 'npy'))) {
    progress('Writing the seeds');
    await (await import('../fuzz/seeds.js')).writeSeeds(join(fuzzDir, 'corpus'));
  }
  let passed = true;
  for (const reader of positionals.length > 0 ? positionals : READERS) {
    progress(`Fuzzing ${reader}`);
    passed = (await fuzz(reader, Number(values.minutes))) && passed;
  }
  if (!passed) throw new ToolError('Some inputs failed: see build/fuzz/failures.');
}
