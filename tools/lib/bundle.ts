import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build, type Plugin, transform } from 'esbuild';
import { noticeOf } from './notice.js';
import { distDir, root } from './paths.js';

/** The errors, so that all entries throw one class, and what is imported only on demand. */
const keptApart: Plugin = {
  name: 'kept-apart',
  setup(bundler) {
    bundler.onResolve({ filter: /\/errors\.js$/ }, () => ({ path: './errors.js', external: true }));
    bundler.onResolve({ filter: /\.js$/ }, ({ path, kind }) =>
      kind === 'dynamic-import' ? { path, external: true } : null,
    );
  },
};

/** Makes one file of "netfold/runtime". A page without a bundler would find its modules in four round trips. */
export async function bundleRuntime(): Promise<void> {
  await build({
    entryPoints: [join(root, 'web', 'lib', 'runtime.ts')],
    outfile: join(distDir, 'lib', 'runtime.js'),
    absWorkingDir: root,
    bundle: true,
    format: 'esm',
    target: 'es2022',
    minify: true,
    plugins: [keptApart],
  });
}

// Where `Worker` is a variable, webpack copies a threaded module's script for its workers. It would otherwise bundle it
// under its workers' name, which two builds cannot share.
const THREADS_PRELUDE = 'var Worker = globalThis.Worker;';

/** Copies a module's script. Emscripten itself shortens the names in it only with Closure Compiler. */
export async function copyScript(from: string, to: string, { minify }: { minify: boolean }): Promise<void> {
  const banner = from.endsWith('-threads.js') ? THREADS_PRELUDE : '';
  writeFileSync(to, (await transform(readFileSync(from), { minify, banner, target: 'es2022' })).code);
}

/** Puts each library that browsers need inside the file that exports it, since a plain module script finds no packages. */
export async function bundleLibraries(): Promise<void> {
  const outdir = join(distDir, 'lib', 'libraries');
  const { metafile } = await build({
    entryPoints: ['web/lib/libraries/*.ts'],
    outdir,
    absWorkingDir: root,
    bundle: true,
    format: 'esm',
    target: 'es2022',
    minify: true,
    metafile: true,
  });
  const packages = Object.keys(metafile.inputs).flatMap(
    (path) => /.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? [],
  );
  const notices = [...new Set(packages)].map((folder) => noticeOf(join(root, folder)));
  writeFileSync(join(outdir, 'THIRD-PARTY-LICENSES.txt'), notices.join('\n\n'));
}
