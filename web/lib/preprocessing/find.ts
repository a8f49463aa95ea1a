// Finds how a model wants its pictures, by trying the usual ways on the user's own.
import { guessPreprocessing } from '../data/preprocessing.js';
import { DATA_CHECKS, samplesOf } from '../data/samples.js';
import { fail } from '../errors.js';
import { stateOf, withOptimized } from '../model-state.js';
import { checkOptions, taskChecks } from '../options.js';
import { Pacer } from '../pacer.js';
import type { Data, Model } from '../types/index.js';
import { reportOn } from './report.js';
import { search, type Setting } from './search.js';
import type { FindPreprocessingOptions, PreprocessingReport, RankedPreprocessing } from './types.js';

/** Checks the samples' preprocessing. With `mayChange`, a guess gives way to one that is clearly better. */
export async function settlePreprocessing(
  setting: Setting,
  { mayChange }: { mayChange: boolean },
): Promise<PreprocessingReport | undefined> {
  const found = await search(setting, { ranksAll: false });
  const report = found && reportOn(found, mayChange);
  if (report?.origin === 'found') setting.samples.feeder.preprocessing = report.preprocessing;
  return report;
}

async function withSetting<Result>(
  caller: string,
  [loaded, data, options]: [Model, Data, FindPreprocessingOptions],
  work: (setting: Setting) => Promise<Result>,
): Promise<Result> {
  stateOf(loaded);
  checkOptions(caller, options, { ...DATA_CHECKS, ...taskChecks });
  const { onProgress, ...dataOptions } = options;
  const pacer = new Pacer({ onProgress, signal: options.signal });
  return withOptimized(loaded, options, async (model) => {
    const samples = await pacer.wait(samplesOf(model, data, dataOptions));
    try {
      return await work({ model, loaded, samples, pacer });
    } finally {
      // A set that the caller opened is the caller's to go on with.
      if (samples !== data) samples.close();
    }
  });
}

/** Runs the usual ways of preparing a picture on these pictures, and ranks them, best first. */
export function findPreprocessing(
  model: Model,
  pictures: Data,
  options: FindPreprocessingOptions = {},
): Promise<RankedPreprocessing[]> {
  return withSetting('findPreprocessing', [model, pictures, options], async (setting) => {
    const found = await search(setting, { count: options.limit, ranksAll: true });
    if (found) return [...found.ranked];
    const takesPictures = guessPreprocessing(model, options.preprocessing)?.kind === 'image';
    if (!takesPictures) fail('invalid-argument', 'findPreprocessing is for models that take pictures');
    return fail('invalid-input', 'findPreprocessing needs pictures, and none of the samples is one that can be read');
  });
}

/** What `quantize` would use for these samples, and why. Undefined if they hold no pictures. */
export function choosePreprocessing(
  model: Model,
  samples: Data,
  options: FindPreprocessingOptions = {},
): Promise<PreprocessingReport | undefined> {
  return withSetting('choosePreprocessing', [model, samples, options], (setting) =>
    settlePreprocessing(setting, { mayChange: true }),
  );
}
