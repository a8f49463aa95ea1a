import { preprocessingEntries } from '../data/preprocessing.js';
import { DATA_CHECKS, openSamples } from '../data/samples.js';
import { fail, kindOf } from '../errors.js';
import { LABELS_KEY } from '../info.js';
import { derive, stateOf, withOptimized } from '../model-state.js';
import { Pacer } from '../pacer.js';
import { encodeSample, withCarriedState } from '../state/carry.js';
import { decodeTensor } from '../tensor.js';
import type { DataOptions, Model, Sample, SampleSet, Tensors } from '../types/index.js';
import type { EncodedTensor, ScoreRequest } from '../wasm/native.js';
import { checkQuantizeOptions } from './checks.js';
import { foldedEntries, normalizationOf, picturePreprocessing } from './pixels.js';
import type { Metric, QuantizeOptions, QuantizeProgress } from './types.js';

/** The type leaves out the options that C++ does not read. It must know every other one. */
function toNative(options: Omit<QuantizeOptions, keyof DataOptions | 'calibration' | 'onProgress'>) {
  return { ...options, budget: { ...options.budget, metric: options.budget?.metric?.atLeast } };
}

async function score(metric: Metric, model: Model, { tag, expected, actual }: ScoreRequest): Promise<number> {
  const named = (tensors: EncodedTensor[]): Tensors =>
    Object.fromEntries(model.outputs.map(({ name }, i) => [name, decodeTensor(tensors[i]!)]));
  const { name, label } = JSON.parse(tag) as Omit<Sample, 'feeds'>;
  const result: unknown = await metric({ expected: named(expected), actual: named(actual), name, label });
  if (typeof result === 'number') return result;
  return fail('invalid-argument', `the budget's metric must give a number, not ${kindOf(result)}`);
}

/** What the samples have taught about the model's data, to be saved with it. */
function entriesOf(model: Model, samples: SampleSet | undefined): [key: string, value: string][] {
  const { preprocessing, otherPreprocessing = [], labels } = samples ?? {};
  const entries = preprocessingEntries(model, preprocessing ? [preprocessing, ...otherPreprocessing] : []);
  return labels ? [...entries, [LABELS_KEY, JSON.stringify(labels)]] : entries;
}

async function quantizeOptimized(model: Model, options: QuantizeOptions, tune: boolean): Promise<Model> {
  const { calibration, preprocessing } = options;
  const dataOptions = Object.fromEntries(Object.entries(options).filter(([name]) => name in DATA_CHECKS));
  const pacer = new Pacer<QuantizeProgress>(options);
  const samples =
    calibration === undefined ? undefined : await pacer.wait(openSamples(model, calibration, dataOptions));
  const folded =
    options.inputs === 'pixels' ? picturePreprocessing(model, samples?.preprocessing ?? preprocessing) : undefined;

  const { engine, handle } = stateOf(model);
  const native = { ...toNative(options), normalization: folded && normalizationOf(model, folded), tune };
  const quantizer = engine.call((module) => module.startQuantizing(handle, native));
  try {
    let done = 0;
    for await (const sample of withCarriedState(model, samples ? pacer.follow(samples) : [])) {
      const tag = JSON.stringify({ name: sample.name, label: sample.label });
      const encoded = encodeSample(model, sample);
      engine.call((module) => module.addCalibrationSample(quantizer, encoded, tag));
      // One item, such as a recording, may give many samples.
      const total = samples?.count !== undefined && samples.count > done ? samples.count : undefined;
      await pacer.report({ step: 'calibrate', done: ++done, total });
    }
    for (let step; (step = engine.call((module) => module.stepQuantizer(quantizer)));) {
      const { toScore, ...progress } = step;
      if (toScore) {
        const scored = await pacer.wait(score(options.budget!.metric!.score, model, toScore));
        engine.call((module) => module.scoreSample(quantizer, scored));
      }
      await pacer.report(progress);
    }

    const result = engine.call((module) => module.finishQuantizing(quantizer));
    try {
      const entries = [...entriesOf(model, samples), ...(folded ? foldedEntries(folded) : [])];
      const described = engine.call((module) => module.withMetadata(result.handle, entries));
      const quantization = { mode: options.mode ?? 'static', ...result.report, skipped: [...(samples?.skipped ?? [])] };
      return derive(model, described, { ...model.report, quantization, tuning: undefined }, engine);
    } finally {
      engine.release(result.handle);
    }
  } finally {
    engine.release(quantizer);
  }
}

/** `Model.quantize`. With `tune`, layers that measure faster in float stay there. */
export async function quantize(model: Model, options: QuantizeOptions = {}, { tune = false } = {}): Promise<Model> {
  stateOf(model);
  checkQuantizeOptions(options);
  return withOptimized(model, options, (optimized) => quantizeOptimized(optimized, options, tune));
}
