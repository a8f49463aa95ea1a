// "netfold/vite": importing a model optimizes it at build time, and gives the URL of its .nfm.
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, readFile, rename, stat, writeFile } from 'node:fs/promises';
import { dirname, join, parse, resolve } from 'node:path';
import { isStray } from './data/files.js';
import { load } from './load.js';
import { listPath } from './node/system.js';
import { type Check, checkOptions, isRecord } from './options.js';
import type { QuantizeOptions } from './quantize/types.js';
import type { Model, OptimizeOptions } from './types/index.js';

export interface ModelSettings {
  /** It verifies by default. */
  readonly optimize?: OptimizeOptions;
  /** Quantizes too. Paths are relative to Vite's root. */
  readonly quantize?: Omit<QuantizeOptions, 'calibration' | 'labels'> & {
    readonly calibration?: string | readonly string[];
    readonly labels?: string | readonly string[];
  };
}

interface PluginContext {
  addWatchFile(path: string): void;
  warn(message: string): void;
}

/** The part of Vite's `Plugin` that is used, so that these types do not depend on Vite's. */
export interface VitePlugin {
  readonly name: string;
  readonly enforce: 'pre';
  config(): { assetsInclude: string[] };
  configResolved(config: { root: string; cacheDir: string }): void;
  load(this: PluginContext, id: string): Promise<string | undefined>;
}

const anObject: Check = ['an object', isRecord];

function resolvePaths({ quantize }: ModelSettings, root: string): { options?: QuantizeOptions; paths: string[] } {
  if (!quantize) return { paths: [] };
  const calibration = quantize.calibration && [quantize.calibration].flat().map((path) => resolve(root, path));
  const labels = typeof quantize.labels === 'string' ? resolve(root, quantize.labels) : quantize.labels;
  const paths = [...(calibration || []), ...(typeof labels === 'string' ? [labels] : [])];
  return { options: { ...quantize, calibration, labels }, paths };
}

/** Of all that the result depends on. The model is hashed as it was loaded, which covers its external data. */
async function cacheKey(model: Model, settings: ModelSettings, paths: readonly string[]): Promise<string> {
  const spell = (_key: string, value: unknown): unknown =>
    ['function', 'bigint'].includes(typeof value) ? String(value) : value;
  const hash = createHash('sha256')
    .update(await readFile(new URL('../../package.json', import.meta.url)))
    .update(JSON.stringify(settings, spell))
    .update(await model.save());
  for (const path of paths) {
    for (const { name, media } of await listPath(path, isStray)) {
      const facts = await stat(media as string).catch(() => undefined);
      hash.update(JSON.stringify([name, facts?.size, facts?.mtimeMs]));
    }
  }
  return hash.digest('hex').slice(0, 20);
}

async function convert(
  model: Model,
  optimize: OptimizeOptions | undefined,
  quantize: QuantizeOptions | undefined,
  context: PluginContext,
): Promise<Uint8Array> {
  const optimized = await model.optimize({ verify: true, ...optimize });
  let result = optimized;
  try {
    if (quantize) {
      result = await optimized.quantize({
        onSkip: ({ name, reason }) => context.warn(`skipped ${name}: ${reason}`),
        ...quantize,
      });
    }
    const budget = result.report.quantization?.budget;
    if (budget && !budget.met) context.warn(budget.message);
    return await result.save();
  } finally {
    optimized.dispose();
    result.dispose();
  }
}

/** Takes settings for all models, or a function that gives them for a model's path. */
export default function netfold(
  settings: ModelSettings | ((path: string) => ModelSettings | undefined) = {},
): VitePlugin {
  let config = { root: '.', cacheDir: '.' };
  return {
    name: 'netfold',
    enforce: 'pre',
    config: () => ({ assetsInclude: ['**/*.nfm', '**/*.onnx', '**/*.tflite', '**/*.pt2'] }),
    configResolved: (resolved) => void (config = resolved),

    // An import with a query, such as "model.onnx?url", is left to Vite.
    async load(id) {
      if (!/^[^\0?]*\.(onnx|tflite|pt2)$/i.test(id)) return undefined;
      const chosen = (typeof settings === 'function' ? settings(id) : settings) ?? {};
      checkOptions('the netfold plugin', chosen, { optimize: anObject, quantize: anObject });
      const { options, paths } = resolvePaths(chosen, config.root);
      this.addWatchFile(id);
      const model = await load(id);
      try {
        for (const { path } of model.files.slice(1)) if (path !== undefined) this.addWatchFile(path);
        const file = join(config.cacheDir, 'netfold', await cacheKey(model, chosen, paths), `${parse(id).name}.nfm`);
        if (!existsSync(file)) {
          const temporary = `${file}.${crypto.randomUUID()}`;
          await mkdir(dirname(file), { recursive: true });
          await writeFile(temporary, await convert(model, chosen.optimize, options, this));
          await rename(temporary, file);
        }
        return `export { default } from ${JSON.stringify(`${file.replaceAll('\\', '/')}?url&no-inline`)};`;
      } finally {
        model.dispose();
      }
    },
  };
}
