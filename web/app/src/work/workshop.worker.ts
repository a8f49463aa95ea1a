// Folds, quantizes, times and exports models. What a recipe means is decided in web/recipe, as for the command.
import {
  choosePreprocessing,
  compare,
  type Feeds,
  generateFeeds,
  listPasses,
  load,
  type Model,
  type ModelFile,
  type ModelInfo,
  type Progress,
  type Resource,
  type StepProfile,
  type Summary,
  type SummaryOptions,
  timeInTurns,
} from 'netfold';
import * as recipe from '../../../recipe/make.js';
import { newId } from '../id.js';
import { type Report, serve } from './rpc.js';
import type { Evidence, Folded, FoldOrder, GivenFile, Info, Order, Quantized, Race, Saved, Shapes } from './types.js';

const PROFILED_RUNS = 5;
const TIMING_MILLISECONDS = 500;

const STEPS: Readonly<Record<string, string>> = {
  preprocessing: 'Finding the preprocessing',
  prepare: 'Preparing the model',
  calibrate: 'Calibrating on your examples',
  correct: 'Correcting rounding errors',
  rank: 'Finding the sensitive layers',
  search: 'Choosing layers to keep in float',
  tune: 'Timing the layers on this device',
  finish: 'Building the small model',
  verdict: 'Judging the answers',
  compare: 'Finding the examples that changed most',
};

function progressTo(report: Report): (progress: Progress & { part?: string }) => void {
  return ({ step, part, done, total }) => report({ label: STEPS[part ?? step] ?? 'Working', done, total });
}

let current: { id: string; original: Model; folded: Model } | undefined;

async function modelsOf({ id, files, settings }: FoldOrder, report: Report): Promise<NonNullable<typeof current>> {
  if (current?.id === id) return current;
  current?.original.dispose();
  current?.folded.dispose();
  current = undefined;

  report({ label: 'Reading the model' });
  const original = await load(
    files.map(({ name, media }) => ({ name, media })),
    { shapes: settings.shape },
  );
  try {
    report({ label: 'Folding and verifying' });
    return (current = { id, original, folded: await recipe.fold(original, { settings }) });
  } catch (error) {
    original.dispose();
    throw error;
  }
}

/** Disposes what `open` gives once `use` is done with it. */
async function withResource<Opened extends Resource, Result>(
  open: Opened | Promise<Opened>,
  use: (opened: Opened) => Result | Promise<Result>,
): Promise<Result> {
  const opened = await open;
  try {
    return await use(opened);
  } finally {
    opened.dispose();
  }
}

function infoOf(model: Model): Info {
  const { inputs, outputs, state, methods, metadata, preprocessing, otherPreprocessing, labels, task } = model;
  return { inputs, outputs, state, methods, metadata, preprocessing, otherPreprocessing, labels, task };
}

/** The graph of the first method, with the totals of all. */
function summaryOf(model: Model, options?: SummaryOptions): Summary {
  const summary = model.summary('', options);
  return model.methods.length > 1 ? { ...summary, totals: model.totals(options) } : summary;
}

async function save(model: Model): Promise<Saved> {
  return { id: newId(), blob: new Blob([await model.save()]) };
}

/** External data goes by the name that the model gives it, which may have more or fewer folders than the file's. */
function givenAs({ name, bytes }: ModelFile, files: readonly GivenFile[]): GivenFile[] {
  const base = (path: string): string | undefined => path.split(/[\\/]/).at(-1);
  const exact = files.filter((file) => file.name === name);
  return exact.length > 0 ? exact : files.filter((file) => base(file.name) === base(name) && file.media.size === bytes);
}

/** A file that is posted back is another object, so those that were read are given by their positions. */
async function fold(order: FoldOrder, report: Report): Promise<Omit<Folded, 'files'> & { read: number[] }> {
  const { original, folded } = await modelsOf(order, report);
  const read = new Set(original.files.flatMap((file) => givenAs(file, order.files)));
  const weights = original.files.filter(({ role }) => role !== 'config');
  return {
    id: order.id,
    read: [...read].map((file) => order.files.indexOf(file)),
    info: await withResource(folded.describe({ task: order.settings.task }), infoOf),
    original: summaryOf(original, { asExported: true }),
    originalBytes: weights.reduce((sum, { bytes = 0 }) => sum + bytes, 0),
    summary: summaryOf(folded),
    warnings: folded.warnings,
    report: folded.report,
    passes: await listPasses(),
    saved: await save(folded),
  };
}

/** Inputs of the size that the model will meet: a real example, or failing that a blank one, or noise. */
async function typicalFeeds(info: ModelInfo, order: Order): Promise<Feeds> {
  const blanks = [
    { width: 1, height: 1, data: Uint8Array.of(100, 150, 200, 255) },
    { sampleRate: 16_000, samples: new Float32Array(16_000).fill(0.1) },
    { text: 'A sentence of about a dozen words, on which the model is timed.' },
  ];
  try {
    const calibrate = [...(order.calibrate ?? []), ...blanks];
    const settings = { ...order.settings, samples: undefined };
    for await (const { feeds } of await recipe.samplesOf(info, { settings, calibrate })) return feeds;
  } catch {
    // The model takes none of these.
  }
  return generateFeeds(info);
}

const shapesOf = (feeds: Feeds): Shapes =>
  Object.fromEntries(Object.entries(feeds).map(([name, { dims }]) => [name, [...dims]]));

/** A model that cannot be timed is still worth having. */
async function profileOf(model: Model, order: Order): Promise<{ steps: readonly StepProfile[]; shapes?: Shapes }> {
  return withResource(model.createSession(), async (session) => {
    const feeds = await typicalFeeds(model, order);
    return { steps: (await session.profile(feeds, { runs: PROFILED_RUNS })).steps, shapes: shapesOf(feeds) };
  }).catch(() => ({ steps: [] }));
}

async function quantize(order: Order, report: Report): Promise<Quantized> {
  const { folded } = await modelsOf(order, report);
  const onProgress = progressTo(report);
  return withResource(recipe.finish(folded, order, { onProgress }), async (small) => {
    const quantization = small.quantization!;
    const preprocessing = quantization.preprocessing?.preprocessing ?? small.preprocessing;
    const description = { task: small.task, preprocessing, labels: small.labels };
    return withResource(folded.describe(description), async (float) => {
      const options = { ...recipe.dataOptionsOf(order), preprocessing, layers: false, onProgress };
      const comparison = order.calibrate && (await compare(float, small, order.calibrate, options));
      report({ label: 'Timing each layer' });
      const [before, after] = [await profileOf(float, order), await profileOf(small, order)];
      return {
        saved: await save(small),
        info: infoOf(small),
        description,
        summary: summaryOf(small),
        report: { ...quantization, ranges: undefined },
        tuning: small.report.tuning,
        comparison,
        profiles: { before: before.steps, after: after.steps, shapes: after.shapes },
      };
    });
  });
}

/** Times the model before and after folding. */
async function time({ threads, ...order }: Order & { threads: number }, report: Report): Promise<Race> {
  const { original, folded } = await modelsOf(order, report);
  report({ label: 'Measuring speed on this device' });
  const feeds = await typicalFeeds(folded, order);
  return withResource(original.createSession({ threads }), (first) =>
    withResource(folded.createSession({ threads }), async (second) => {
      const runs = [() => first.run(feeds), () => second.run(feeds)] as const;
      const [{ min: before }, { min: after }] = await timeInTurns(runs, { milliseconds: TIMING_MILLISECONDS });
      const { threads, threadsLimitedBecause } = second;
      return { before, after, shapes: shapesOf(feeds), threads, threadsLimitedBecause };
    }),
  );
}

/** Fails if the preprocessing or the labels do not fit the model. */
async function check(order: Order, report: Report): Promise<void> {
  await recipe.samplesOf((await modelsOf(order, report)).folded, order);
}

async function findPreprocessing(order: Order, report: Report): Promise<Evidence | undefined> {
  const { folded } = await modelsOf({ ...order, settings: { ...order.settings, verify: false } }, report);
  return withResource(folded.describe({ task: order.settings.task }), (model) =>
    choosePreprocessing(model, order.calibrate ?? [], recipe.dataOptionsOf(order)),
  );
}

type Format = 'nfm' | 'onnx';

async function exportFolded({ order, format }: { order: Order; format: Format }, report: Report): Promise<Blob> {
  const { folded } = await modelsOf(order, report);
  return withResource(recipe.finish(folded, order), async (model) => new Blob([await model.save({ format })]));
}

async function exportOnnx(saved: Saved): Promise<Blob> {
  return withResource(load(saved.blob), async (model) => new Blob([await model.save({ format: 'onnx' })]));
}

const jobs = { fold, quantize, time, check, findPreprocessing, exportFolded, exportOnnx };
export type WorkshopJobs = typeof jobs;
serve(jobs);
