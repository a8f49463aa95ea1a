// clang-tidy, made cheap: library headers are precompiled, and a pass is remembered by the content of what was read.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { cacheEntry, ensure, sha256 } from '../lib/cache.js';
import { buildTargets, cmakeDir, cmakeVariable } from '../lib/cmake.js';
import { root } from '../lib/paths.js';
import { attempt, capture } from '../lib/process.js';
import { clangTool } from '../setup/clang-tools.js';
import type { Check } from './check.js';
import { includesOf } from './includes.js';

const INCLUDE_ROOTS = [join(root, 'src'), join(root, 'tests'), join(cmakeDir, 'generated')];
const STANDARD_HEADERS = readFileSync(join(root, 'cmake', 'dependencies', 'standard.hpp'), 'utf8');
const PRECOMPILED = { src: STANDARD_HEADERS, tests: `${STANDARD_HEADERS}#include <gmock/gmock.h>\n` };

/** A folder with src.pch and tests.pch for these flags. */
async function ensurePrecompiled(flags: string[]): Promise<string> {
  const clang = await clangTool('clang++');
  const folder = cacheEntry('tidy', [clang, flags, PRECOMPILED]);
  return ensure(folder, 'Precompiling headers for clang-tidy', async () => {
    mkdirSync(join(folder, 'passed'), { recursive: true });
    for (const [name, headers] of Object.entries(PRECOMPILED)) {
      const path = join(folder, name);
      writeFileSync(`${path}.hpp`, headers);
      await capture(clang, [...flags, '-fpch-instantiate-templates', `${path}.hpp`, '-o', `${path}.pch`]);
    }
  });
}

/** A hash of the configuration, a source file and all of our headers that it reaches. */
function fingerprint(file: string): string {
  const reached = new Set([join(root, '.clang-tidy'), join(root, file)]);
  for (const path of reached) {
    for (const include of includesOf(path).filter(({ system }) => !system)) {
      const header = INCLUDE_ROOTS.map((folder) => join(folder, include.path)).find(existsSync);
      if (header) reached.add(header);
    }
  }
  return sha256(...[...reached].map((path) => readFileSync(path)));
}

/** Prints each finding once, though every file that includes a header repeats the header's. */
function report(output: string, seen: Set<string>): void {
  const findings = output.replace(/^(\d+ (warning|error).* generated\.|Error while processing .*)\n/gm, '');
  for (const finding of findings.split(/^(?=\S+:\d+:\d+: (?:error|warning))/m)) {
    if (!seen.has(finding)) process.stderr.write(finding.replaceAll(`${root}/`, ''));
    seen.add(finding);
  }
}

async function run(files: string[]): Promise<boolean> {
  await buildTargets(['schema-headers']);
  const libraries = join(cmakeVariable('NETFOLD_DEPENDENCIES'), 'include');
  const flags = [...cmakeVariable('NETFOLD_WASM_FLAGS').split(' '), '-std=c++20', '-w', '-isystem', libraries];
  const folder = await ensurePrecompiled(flags);
  const tidy = await clangTool('clang-tidy');

  const queue = [...files];
  const findings = new Set<string>();
  let passed = true;
  const work = async (): Promise<void> => {
    for (let file = queue.shift(); file; file = queue.shift()) {
      const stamp = join(folder, 'passed', fingerprint(file));
      if (existsSync(stamp)) continue;
      const precompiled = ['-include-pch', join(folder, file.startsWith('tests/') ? 'tests.pch' : 'src.pch')];
      const includes = INCLUDE_ROOTS.map((path) => `${path.startsWith(cmakeDir) ? '-isystem' : '-I'}${path}`);
      const { ok, output } = await attempt(tidy, ['--quiet', file, '--', ...flags, ...precompiled, ...includes]);
      if (ok) writeFileSync(stamp, '');
      else report(output, findings);
      passed &&= ok;
    }
  };
  await Promise.all(Array.from({ length: availableParallelism() }, work));
  return passed;
}

export const tidy: Check = { name: 'clang-tidy', extensions: ['.cc'], run };
