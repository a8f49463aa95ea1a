// `Model.quantize`: settles the preprocessing and the mode, quantizes, and judges the result.
import { DATA_CHECKS, samplesOf } from '../data/samples.js';
import { stateOf, withOptimized, withReport } from '../model-state.js';
import { Pacer } from '../pacer.js';
import { settlePreprocessing } from '../preprocessing/find.js';
import type { PreprocessingReport } from '../preprocessing/types.js';
import { type CarriedSample, withCarriedState } from '../state/carry.js';
import { continuesText } from '../tasks/methods.js';
import type { Model } from '../types/index.js';
import { type Choice, chooseMode, secondChoice } from './auto.js';
import { samplesNeededFor } from './budget.js';
import { checkQuantizeOptions } from './checks.js';
import { judge } from './judge.js';
import { type Job, runQuantizer } from './quantizer.js';
import { TestSet } from './test-set.js';
import type { QuantizationReport, QuantizeOptions, QuantizeProgress } from './types.js';

type Samples = AsyncIterable<CarriedSample> | Iterable<CarriedSample>;

interface Attempt {
  readonly model: Model;
  readonly tests: TestSet;
}

async function attempt(
  job: Job,
  { mode, reason }: Choice,
  given: Samples,
  preprocessing: PreprocessingReport | undefined,
  tests = new TestSet(samplesNeededFor(job.model.task, mode, job.options.budget)),
): Promise<Attempt> {
  const { model, samples, pacer } = job;
  let done = 0;
  async function* calibration(): AsyncGenerator<CarriedSample, void> {
    for await (const sample of given) {
      const free = tests.offer(sample);
      if (free) yield free;
      // One item, such as a recording, may give many samples.
      const total = samples?.count !== undefined && samples.count > done ? samples.count : undefined;
      await pacer.report({ step: 'calibrate', done: ++done, total });
    }
    yield* tests.givenBack();
  }

  const { model: bare, report } = await runQuantizer(job, mode, calibration());
  try {
    const quantization: QuantizationReport = {
      ...{ mode, ...report, samples: done, skipped: [...(samples?.skipped ?? [])] },
      ...(reason !== undefined && { choice: reason }),
      ...(preprocessing && { preprocessing }),
      ...(await judge(job, bare, report, { tests, preprocessing })),
    };
    return { model: withReport(bare, { ...model.report, quantization, tuning: undefined }), tests };
  } finally {
    bare.dispose();
  }
}

async function inBestMode(job: Job, preprocessing: PreprocessingReport | undefined): Promise<Model> {
  const { model, options, samples, pacer } = job;
  const { mode = 'static' } = options;
  const choice = mode === 'auto' ? chooseMode(model, options) : { mode };
  const first = await attempt(
    job,
    choice,
    withCarriedState(model, samples ? pacer.follow(samples) : []),
    preprocessing,
  );
  const second = mode === 'auto' ? secondChoice(choice, first.model.quantization!, options) : undefined;
  if (!second) return first.model;
  first.model.dispose();
  // The samples may be used up, but a mode without ranges needs no more than those that were kept.
  const kept = first.tests.samples().map(({ sample }) => sample);
  // A quarter of those would be too little text to judge on.
  const tests = continuesText(model.task) ? new TestSet(Infinity) : undefined;
  return (await attempt(job, second, kept, preprocessing, tests)).model;
}

/** With `tune`, layers that measure faster in float stay there. */
export async function quantize(loaded: Model, options: QuantizeOptions = {}, { tune = false } = {}): Promise<Model> {
  stateOf(loaded);
  checkQuantizeOptions(options);
  const { calibration } = options;
  const dataOptions = Object.fromEntries(Object.entries(options).filter(([name]) => name in DATA_CHECKS));
  const pacer = new Pacer<QuantizeProgress>(options);
  return withOptimized(loaded, options, async (model) => {
    if (calibration === undefined) return inBestMode({ model, options, pacer, tune }, undefined);
    const samples = await pacer.wait(samplesOf(model, calibration, dataOptions));
    try {
      const preparing = new Pacer({
        signal: options.signal,
        onProgress: (progress) => options.onProgress?.({ ...progress, step: 'prepare', part: 'preprocessing' }),
      });
      const preprocessing = await settlePreprocessing(
        { model, loaded, samples, pacer: preparing },
        { mayChange: true },
      );
      return await inBestMode({ model, options, samples, pacer, tune }, preprocessing);
    } finally {
      samples.close();
    }
  });
}
