// npm packages that only slow suites and benchmarks need, and that so stay out of package.json.
import { join } from 'node:path';
import { cacheEntry, ensure } from '../lib/cache.js';
import { capture } from '../lib/process.js';

/** A node_modules folder in the cache that holds these packages. */
export async function ensureNpmPackages(name: string, specs: readonly string[]): Promise<string> {
  const prefix = cacheEntry(name, specs);
  await ensure(prefix, `Installing ${specs.join(', ')}`, async () => {
    await capture('npm', ['install', '--prefix', prefix, '--ignore-scripts', '--no-audit', '--no-fund', ...specs]);
  });
  return join(prefix, 'node_modules');
}
