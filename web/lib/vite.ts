// "netfold/vite": importing a model optimizes it at build time, and gives the URL of its .nfm.
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { copyFile, mkdir, readdir, readFile, rename, stat, writeFile } from 'node:fs/promises';
import { dirname, join, parse, resolve } from 'node:path';
import { isStray } from './data/files.js';
import { load } from './load.js';
import { listPath } from './node/system.js';
import { aFlag, type Check, checkOptions, isRecord } from './options.js';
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

export interface PluginOptions {
  /** Puts "netfold/ort" in the place of onnxruntime-web, and has a build swap each public .onnx file for its .nfm. */
  readonly ort?: boolean;
}

interface ViteConfig {
  root: string;
  cacheDir: string;
  publicDir?: string;
}

interface PluginContext {
  addWatchFile(path: string): void;
  warn(message: string): void;
}

/** The part of Vite's `Plugin` that is used, so that these types do not depend on Vite's. */
export interface VitePlugin {
  readonly name: string;
  readonly enforce: 'pre';
  config(): { assetsInclude: string[]; resolve?: { alias: { find: RegExp; replacement: string }[] } };
  configResolved(config: ViteConfig): void;
  load(this: PluginContext, id: string): Promise<string | undefined>;
  writeBundle(this: PluginContext, output: { dir?: string }): Promise<void>;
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

/** The path of the model's .nfm, which is made unless the cache has it, and the files that it was made from. */
async function converted(
  path: string,
  settings: ModelSettings,
  { root, cacheDir }: ViteConfig,
  context: PluginContext,
): Promise<{ file: string; sources: Model['files'] }> {
  checkOptions('the netfold plugin', settings, { optimize: anObject, quantize: anObject });
  const { options, paths } = resolvePaths(settings, root);
  const model = await load(path);
  try {
    const file = join(cacheDir, 'netfold', await cacheKey(model, settings, paths), `${parse(path).name}.nfm`);
    if (!existsSync(file)) {
      const temporary = `${file}.${crypto.randomUUID()}`;
      await mkdir(dirname(file), { recursive: true });
      await writeFile(temporary, await convert(model, settings.optimize, options, context));
      await rename(temporary, file);
    }
    return { file, sources: model.files };
  } finally {
    model.dispose();
  }
}

/** Takes settings for all models, or a function that gives them for a model's path. */
export default function netfold(
  settings: ModelSettings | ((path: string) => ModelSettings | undefined) = {},
  pluginOptions: PluginOptions = {},
): VitePlugin {
  checkOptions('the netfold plugin', pluginOptions, { ort: aFlag });
  const { ort = false } = pluginOptions;
  const settingsFor = (path: string): ModelSettings =>
    (typeof settings === 'function' ? settings(path) : settings) ?? {};
  let config: ViteConfig = { root: '.', cacheDir: '.' };
  return {
    name: 'netfold',
    enforce: 'pre',
    config: () => ({
      assetsInclude: ['**/*.nfm', '**/*.onnx', '**/*.tflite', '**/*.pt2'],
      ...(ort && { resolve: { alias: [{ find: /^onnxruntime-web(\/.*)?$/, replacement: 'netfold/ort' }] } }),
    }),
    configResolved: (resolved) => void (config = resolved),

    // An import with a query, such as "model.onnx?url", is left to Vite.
    async load(id) {
      if (!/^[^\0?]*\.(onnx|tflite|pt2)$/i.test(id)) return undefined;
      this.addWatchFile(id);
      const { file, sources } = await converted(id, settingsFor(id), config, this);
      for (const { path } of sources.slice(1)) if (path !== undefined) this.addWatchFile(path);
      return `export { default } from ${JSON.stringify(`${file.replaceAll('\\', '/')}?url&no-inline`)};`;
    },

    // "netfold/ort" tells a file by its content, so a public model can keep the name that the site's code knows.
    async writeBundle({ dir }) {
      const { publicDir } = config;
      if (!ort || dir === undefined || !publicDir || !existsSync(publicDir)) return;
      for (const name of await readdir(publicDir, { recursive: true })) {
        const [source, copy] = [join(publicDir, name), join(dir, name)];
        if (!/\.onnx$/i.test(name) || !existsSync(copy)) continue;
        await copyFile((await converted(source, settingsFor(source), config, this)).file, copy);
      }
    },
  };
}
