// Carries out a recipe. The command and the page both make their models here, and so make the same ones.
import {
  type Data,
  type DataOptions,
  type Feeds,
  listPasses,
  type Model,
  type ModelInfo,
  openSamples,
  type SampleSet,
  type Source,
  type TaskOptions,
} from 'netfold';
import { preprocessingOf, quantizeOptionsOf, quantizes, type Settings } from './settings.js';

/** Settings, and the files that they name. */
export interface Recipe {
  readonly settings: Settings;
  readonly calibrate?: Data;
  readonly labels?: Source;
  readonly verifyOn?: Data;
  readonly rules?: readonly string[];
  readonly ranges?: Uint8Array;
}

export type Listeners = Pick<TaskOptions, 'onProgress'> & Pick<DataOptions, 'onSkip'>;

const MAX_VERIFIED_SAMPLES = 8;

function isQuantizing({ settings, calibrate, ranges }: Recipe): boolean {
  return quantizes({ quantize: settings.quantize, calibrate, ranges });
}

export function dataOptionsOf({ settings, labels }: Recipe): DataOptions {
  return { preprocessing: preprocessingOf(settings), labels, limit: settings.samples };
}

export function samplesOf(info: ModelInfo, recipe: Recipe, { onSkip }: Listeners = {}): Promise<SampleSet> {
  return openSamples(info, recipe.calibrate ?? [], { ...dataOptionsOf(recipe), onSkip });
}

async function feedsToVerifyOn(model: Model, recipe: Recipe, { onSkip }: Listeners): Promise<Feeds[]> {
  const options = { ...dataOptionsOf(recipe), limit: MAX_VERIFIED_SAMPLES, onSkip };
  const all: Feeds[] = [];
  for await (const { feeds } of await openSamples(model, recipe.verifyOn!, options)) all.push(feeds);
  return all;
}

/** `printAfter` names passes and, when quantizing, the quantizer's steps. */
async function splitPrintAfter(recipe: Recipe): Promise<{ passes?: string[]; steps?: string[] }> {
  const { printAfter } = recipe.settings;
  if (!isQuantizing(recipe) || !printAfter) return { passes: printAfter };
  const passes = new Set((await listPasses()).map((pass) => pass.name));
  return {
    passes: printAfter.filter((name) => name === 'all' || passes.has(name)),
    steps: printAfter.filter((name) => !passes.has(name)),
  };
}

/** The first half: runs the passes, and verifies. */
export async function fold(loaded: Model, recipe: Recipe, listeners: Listeners = {}): Promise<Model> {
  const { skip, keep, shape: shapes, printBefore, verify = true } = recipe.settings;
  return loaded.optimize({
    ...{ skip, keep, shapes, rules: recipe.rules, printBefore },
    printAfter: (await splitPrintAfter(recipe)).passes,
    verify: recipe.verifyOn ? await feedsToVerifyOn(loaded, recipe, listeners) : verify,
    onProgress: listeners.onProgress,
  });
}

/** The task comes first, since the guess of the preprocessing depends on it. */
async function describe(
  folded: Model,
  recipe: Recipe,
  listeners: Listeners,
): Promise<{ described: Model; samples: SampleSet }> {
  const tasked = folded.describe({ task: recipe.settings.task });
  try {
    const samples = await samplesOf(tasked, recipe, listeners);
    const description = { preprocessing: preprocessingOf(recipe.settings), labels: samples.labels };
    return { described: tasked.describe(description), samples };
  } finally {
    tasked.dispose();
  }
}

/** The second half: gives a folded model its task, preprocessing and labels, and quantizes and tunes it if asked. */
export async function finish(folded: Model, recipe: Recipe, listeners: Listeners = {}): Promise<Model> {
  const { settings, ranges } = recipe;
  const { onProgress } = listeners;
  const { described, samples } = await describe(folded, recipe, listeners);
  if (!isQuantizing(recipe) && !settings.tune) return described;
  try {
    if (!isQuantizing(recipe)) return await described.tune({ onProgress });
    const calibration = recipe.calibrate && samples;
    const printAfter = (await splitPrintAfter(recipe)).steps;
    const options = { ...quantizeOptionsOf(settings), calibration, ranges, printAfter, onProgress };
    return await (settings.tune ? described.tune(options) : described.quantize(options));
  } finally {
    described.dispose();
  }
}
