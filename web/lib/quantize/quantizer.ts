// Drives the C++ quantizer: hands it samples, steps it, and scores its trials where the budget asks for that.
import { preprocessingEntries } from '../data/preprocessing.js';
import { fail, kindOf } from '../errors.js';
import { LABELS_KEY } from '../info.js';
import { derive, stateOf } from '../model-state.js';
import type { Pacer } from '../pacer.js';
import { type CarriedSample, encodeSample } from '../state/carry.js';
import { answerOf } from '../tasks/index.js';
import { hasDecoder } from '../tasks/methods.js';
import { decodeTensor } from '../tensor.js';
import { takesText } from '../text/ports.js';
import type { Answer, DataOptions, Model, Sample, SampleSet, Tensors } from '../types/index.js';
import { boundedScore } from '../verdict/tally.js';
import type { EncodedTensor, QuantizationReport, ScoreRequest } from '../wasm/native.js';
import { foldedEntries, normalizationOf, picturePreprocessing } from './pixels.js';
import type { QuantizeMode, QuantizeOptions, QuantizeProgress } from './types.js';

export interface Job {
  /** The optimized float model. */
  readonly model: Model;
  readonly options: QuantizeOptions;
  readonly samples?: SampleSet;
  readonly pacer: Pacer<QuantizeProgress>;
  /** Whether layers that measure faster in float stay there. */
  readonly tune: boolean;
}

/** A text's vector is often searched against those that the float model has made, so it should stay within 0.999. */
const TEXT_EMBEDDING_DECIBELS = 32;

/** Four bits cannot reach that, and generated tokens say little of real text. */
function aimOf({ model, samples }: Job, mode: QuantizeMode): number | undefined {
  const embedsText = model.task.kind === 'embed' && takesText(model);
  return embedsText && samples && mode !== 'int4-weights' ? TEXT_EMBEDDING_DECIBELS : undefined;
}

/** The type leaves out the options that C++ does not read. It must know every other one. */
function toNative(
  options: Omit<QuantizeOptions, keyof DataOptions | 'calibration' | 'onProgress'>,
  mode: QuantizeMode,
) {
  const { score, metric, ...limits } = options.budget ?? {};
  return { ...options, mode, budget: { ...limits, metric: score ?? metric?.atLeast } };
}

async function scoreTrial({ model, options, samples }: Job, request: ScoreRequest): Promise<number> {
  const named = (tensors: EncodedTensor[]): Tensors =>
    Object.fromEntries(model.outputs.map(({ name }, i) => [name, decodeTensor(tensors[i]!)]));
  const [expected, actual] = [named(request.expected), named(request.actual)];
  const { score: limit, metric } = options.budget!;
  if (limit !== undefined) {
    const feeds = Object.fromEntries(Object.entries(request.feeds).map(([name, each]) => [name, decodeTensor(each)]));
    const answer = (outputs: Tensors): Answer =>
      answerOf({ model, feeds, outputs, preprocessing: samples?.preprocessing });
    const { value, weight } = boundedScore(model.task, answer(expected), answer(actual));
    // The plain mean of these reaches the limit just when the weighted mean of the values does.
    return limit + weight * (value - limit);
  }
  const { name, label } = JSON.parse(request.tag) as Omit<Sample, 'feeds'>;
  const result: unknown = await metric!.score({ expected, actual, name, label });
  if (typeof result === 'number') return result;
  return fail('invalid-argument', `the budget's metric must give a number, not ${kindOf(result)}`);
}

/** What the samples have taught about the model's data, to be saved with it. */
function entriesOf({ model, samples }: Job): [key: string, value: string][] {
  const { preprocessing, otherPreprocessing = [], labels } = samples ?? {};
  const entries = preprocessingEntries(model, preprocessing ? [preprocessing, ...otherPreprocessing] : []);
  return labels ? [...entries, [LABELS_KEY, JSON.stringify(labels)]] : entries;
}

/** The model does not carry the report yet, since the verdict is still to be added. */
export async function runQuantizer(
  job: Job,
  mode: QuantizeMode,
  calibration: AsyncIterable<CarriedSample>,
): Promise<{ model: Model; report: QuantizationReport }> {
  const { model, options, samples, pacer, tune } = job;
  const folded =
    options.inputs === 'pixels'
      ? picturePreprocessing(model, samples?.preprocessing ?? options.preprocessing)
      : undefined;
  const { engine, handle } = stateOf(model);
  const native = {
    // A trial runs the first method alone, so the words of an encoder and a decoder are scored only in the verdict.
    ...toNative(
      hasDecoder(model.task) ? { ...options, budget: { ...options.budget, score: undefined } } : options,
      mode,
    ),
    logits: model.task.kind === 'generate' ? model.task.output : undefined,
    aimDecibels: aimOf(job, mode),
    normalization: folded && normalizationOf(model, folded),
    tune,
  };
  const quantizer = engine.call((module) => module.startQuantizing(handle, native));
  try {
    for await (const sample of calibration) {
      const tag = JSON.stringify({ name: sample.name, label: sample.label });
      const encoded = encodeSample(model, sample);
      engine.call((module) => module.addCalibrationSample(quantizer, encoded, tag));
    }
    for (let step; (step = engine.call((module) => module.stepQuantizer(quantizer)));) {
      const { toScore, ...progress } = step;
      if (toScore) {
        const scored = await pacer.wait(scoreTrial(job, toScore));
        engine.call((module) => module.scoreSample(quantizer, scored));
      }
      await pacer.report(progress);
    }

    const result = engine.call((module) => module.finishQuantizing(quantizer));
    try {
      const entries = [...entriesOf(job), ...(folded ? foldedEntries(folded) : [])];
      const described = engine.call((module) => module.withMetadata(result.handle, entries));
      return { model: derive(model, described, model.report, engine), report: result.report };
    } finally {
      engine.release(result.handle);
    }
  } finally {
    engine.release(quantizer);
  }
}
