import { join } from 'node:path';
import { build, type Plugin } from 'esbuild';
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
    plugins: [keptApart],
  });
}
