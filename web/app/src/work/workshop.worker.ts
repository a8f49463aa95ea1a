// Folds, quantizes, times and exports models.
import {
  compare,
  type Comparison,
  createSession,
  listPasses,
  load,
  type Model,
  type ModelInfo,
  type QuantizeOptions,
  type Session,
} from 'netfold';
import { spread } from '../spread.js';
import { asExported } from './as-exported.js';
import { firstFeeds, samplesOf, typicalFeeds } from './feeding.js';
import { race } from './race.js';
import { type Report, serve } from './rpc.js';
import type { Example, Feeding, Folded, Quantized, QuantizeSettings, Race, Recipe, Saved } from './types.js';

/** Measuring every layer is slow, and a few examples show which of them stray. */
const LAYER_EXAMPLES = 8;

const STAGES = {
  prepare: 'Preparing the model',
  calibrate: 'Calibrating on your examples',
  correct: 'Correcting rounding errors',
  rank: 'Finding the sensitive layers',
  search: 'Choosing layers to keep in float',
  tune: 'Timing the layers on this device',
  finish: 'Building the small model',
};

interface Data {
  readonly examples: readonly Example[];
  readonly feeding: Feeding;
}

let current: { id: number; original: Model; folded: Model } | undefined;

async function modelsOf(recipe: Recipe, report: Report): Promise<{ original: Model; folded: Model }> {
  if (current?.id === recipe.id) return current;
  current?.original.dispose();
  current?.folded.dispose();
  current = undefined;

  const { id, files, skip, shapes } = recipe;
  report({ label: 'Reading the model' });
  const original = await load(files[0], { externalData: files.slice(1) });
  try {
    report({ label: 'Folding and verifying' });
    const folded = await original.optimize({ skip, shapes, verify: true });
    current = { id, original, folded };
    return current;
  } catch (error) {
    original.dispose();
    throw error;
  }
}

/** Disposes what `open` gives once `use` is done with it. */
async function withResource<Opened extends Model | Session, Result>(
  open: Opened | Promise<Opened>,
  use: (opened: Opened) => Promise<Result>,
): Promise<Result> {
  const opened = await open;
  return use(opened).finally(() => opened.dispose());
}

function infoOf({ inputs, outputs, metadata, preprocessing, labels }: ModelInfo): ModelInfo {
  return { inputs, outputs, metadata, preprocessing, labels };
}

async function save(model: Model): Promise<Saved> {
  return { id: `${Date.now()} ${Math.random()}`, blob: new Blob([await model.save()]) };
}

async function fold(recipe: Recipe, report: Report): Promise<Omit<Folded, 'recipe'>> {
  const { original, folded } = await modelsOf(recipe, report);
  return {
    info: infoOf(folded),
    original: original.format === 'onnx' ? asExported(original.summary()) : original.summary(),
    originalBytes: recipe.files.reduce((sum, file) => sum + file.size, 0),
    summary: folded.summary(),
    warnings: folded.warnings,
    report: folded.report,
    passes: await listPasses(),
    saved: await save(folded),
  };
}

function quantizeOptions({
  mode,
  rounding,
  floatLayers,
  budget,
  fallback,
  observer,
}: QuantizeSettings): QuantizeOptions {
  const modules = Object.fromEntries(floatLayers.map((name) => [name, { precision: 'float' } as const]));
  return { mode, rounding, modules, fallback, observer, budget: fallback ? budget : undefined };
}

/** Among several outputs, all but flat scores are states or a detector's grids, whose highest element means nothing. */
function withoutFalseClasses(comparison: Comparison, { outputs }: ModelInfo): Comparison {
  if (outputs.length === 1 || outputs.every(({ dims }) => dims.length <= 2)) return comparison;
  const plain = comparison.outputs.map((output) => ({ ...output, agreement: undefined }));
  const mostChanged = comparison.mostChanged.map((sample) => ({ ...sample, topClass: undefined }));
  return { ...comparison, agreement: undefined, outputs: plain, mostChanged };
}

async function measure(
  [float, small]: [Model, Model],
  examples: readonly Example[],
  feeding: Feeding,
  report: Report,
): Promise<Comparison> {
  const onProgress = (progress: { done: number; total?: number }): void =>
    report({ label: 'Comparing the answers', ...progress });
  const whole = await compare(float, small, await samplesOf(float, examples, feeding), { layers: false, onProgress });
  report({ label: 'Measuring each layer' });
  const variedFirst = [...new Set([...spread(examples, LAYER_EXAMPLES), ...examples])];
  const few = await firstFeeds(await samplesOf(float, variedFirst, feeding), LAYER_EXAMPLES);
  const { layers } = await compare(float, small, few);
  return { ...withoutFalseClasses(whole, float), layers };
}

async function quantize(
  { recipe, examples, feeding, settings }: Data & { recipe: Recipe; settings: QuantizeSettings },
  report: Report,
): Promise<Quantized> {
  const { folded } = await modelsOf(recipe, report);
  const samples = await samplesOf(folded, examples, feeding);
  const quantizing = withResource(
    folded.describe({ preprocessing: feeding.preprocessing, labels: samples.labels }),
    (described) =>
      described[settings.tune ? 'tune' : 'quantize']({
        ...quantizeOptions(settings),
        calibration: examples.length > 0 ? samples : undefined,
        onProgress: ({ step, done, total }) => report({ label: STAGES[step], done, total }),
      }),
  );
  return withResource(quantizing, async (small) => ({
    comparison: examples.length > 0 ? await measure([folded, small], examples, feeding, report) : undefined,
    saved: await save(small),
    info: infoOf(small),
    summary: small.summary(),
    report: small.quantization!,
  }));
}

/** Times `after` against `before`, which is a saved model or the one that a recipe starts from. */
async function time(
  { before, after, threads, examples, feeding }: Data & { before: Recipe | Saved; after: Saved; threads: number },
  report: Report,
): Promise<Race> {
  const original = 'files' in before ? (await modelsOf(before, report)).original : undefined;
  report({ label: 'Measuring speed on this device' });
  const opening = original?.createSession({ threads }) ?? createSession((before as Saved).blob, { threads });
  return withResource(opening, (first) =>
    withResource(createSession(after.blob, { threads }), async (second) =>
      race(first, second, await typicalFeeds(second, examples, feeding), report),
    ),
  );
}

/** The model as a file that carries the page's preprocessing and labels. */
async function exportAs({ saved, feeding, format }: { saved: Saved; feeding: Feeding; format: 'nfm' | 'onnx' }) {
  return withResource(load(saved.blob), async (model) => {
    const { labels } = await samplesOf(model, [], feeding);
    const described = model.describe({ preprocessing: feeding.preprocessing, labels });
    return withResource(described, async () => new Blob([await described.save({ format })]));
  });
}

const jobs = { fold, quantize, time, exportAs };
export type WorkshopJobs = typeof jobs;
serve(jobs);
