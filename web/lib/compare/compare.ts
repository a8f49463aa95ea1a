import { guessPreprocessing } from '../data/preprocessing.js';
import { DATA_CHECKS, samplesOf } from '../data/samples.js';
import { fail, throwIfCancelled } from '../errors.js';
import { stateOf } from '../model-state.js';
import { aFlag, type Check, checkOptions, isSize, taskChecks } from '../options.js';
import { Pacer } from '../pacer.js';
import { settlePreprocessing } from '../preprocessing/find.js';
import type { Setting } from '../preprocessing/search.js';
import type { PreprocessingReport } from '../preprocessing/types.js';
import { foldedPreprocessingOf } from '../quantize/pixels.js';
import { encodeSample, withCarriedState } from '../state/carry.js';
import type { Data, Model, ModelInfo } from '../types/index.js';
import { answersOf } from '../verdict/answers.js';
import { type Findings, reasonsFor } from '../verdict/reasons.js';
import { type Both, openBoth } from '../verdict/side-by-side.js';
import { Tally } from '../verdict/tally.js';
import { haveSamePrecisions, verdictOn } from '../verdict/verdict.js';
import { convertFeeds } from './feeds.js';
import type { CompareOptions, Comparison, SampleComparison } from './types.js';

/** Folding and fusing alone leave the outputs closer than this. */
const UNCHANGED_DECIBELS = 80;

const CHECKS: Record<keyof CompareOptions, Check> = {
  layers: aFlag,
  mostChanged: ['a whole number', isSize],
  ...DATA_CHECKS,
  ...taskChecks,
};

/** Calibration saves the preprocessing and the labels in the quantized model alone, but they hold for both. */
function describedLike(a: Model, b: Model): ModelInfo & Pick<Model, 'task'> {
  const { inputs, outputs, state, methods, metadata } = a;
  const preprocessing = a.preprocessing ?? foldedPreprocessingOf(b) ?? b.preprocessing;
  const otherPreprocessing = a.otherPreprocessing ?? b.otherPreprocessing;
  const isUnsure = a.task.doubt !== undefined || a.task.kind === 'tensors';
  const task = isUnsure && b.outputs.length === outputs.length ? b.task : a.task;
  const labels = a.labels ?? b.labels;
  return { inputs, outputs, state, methods, metadata, preprocessing, otherPreprocessing, labels, task };
}

/** What quantizing found out about the preprocessing still holds, if that is the one in use. */
async function checkPreprocessing(
  a: Model,
  b: Model,
  setting: Pick<Setting, 'samples' | 'pacer'>,
): Promise<PreprocessingReport | undefined> {
  const { info, options } = setting.samples.feeder;
  const known = b.quantization?.preprocessing;
  const used = guessPreprocessing(info, [options.preprocessing].flat()[0]);
  if (known && known.certainty !== 'none' && JSON.stringify(known.preprocessing) === JSON.stringify(used)) return known;
  const found = await settlePreprocessing({ ...setting, model: a, loaded: a }, { mayChange: false });
  // Saving a guess in the model has not made it any surer.
  return found?.ranked[0]?.evidence === 'none' && !options.preprocessing ? (known ?? found) : found;
}

function worstFirst(x: SampleComparison, y: SampleComparison): number {
  const changed = ({ topClass }: SampleComparison): number => Number(topClass?.a !== topClass?.b);
  return changed(y) - changed(x) || x.score - y.score || x.decibels - y.decibels || x.index - y.index;
}

/** Runs two models on the same samples, and measures how far the second strays from the first. */
export async function compare(a: Model, b: Model, data: Data, options: CompareOptions = {}): Promise<Comparison> {
  const { engine } = stateOf(a);
  if (stateOf(b).engine !== engine) fail('invalid-argument', 'one of the models was lost in a crash; load both again');
  checkOptions('compare', options, CHECKS);
  const { layers = true, mostChanged: listed = 12, onProgress, ...dataOptions } = options;
  throwIfCancelled(options.signal);
  const pacer = new Pacer({ onProgress, signal: options.signal });
  const described = describedLike(a, b);
  const samples = await pacer.wait(samplesOf(described, data, dataOptions));

  const handles = [stateOf(a).handle, stateOf(b).handle] as const;
  const comparison = engine.call((module) => module.startComparing(...handles, layers));
  let both: Both | undefined;
  try {
    const preprocessing = await checkPreprocessing(a, b, { samples, pacer: new Pacer({ signal: options.signal }) });
    const tally = new Tally(described.task);
    let mostChanged: SampleComparison[] = [];
    const right = { a: 0, b: 0, of: 0 };
    for await (const sample of withCarriedState(a, pacer.follow(samples))) {
      const { feeds, name, label, time, text } = sample;
      const encoded = [encodeSample(a, sample), encodeSample(b, sample, convertFeeds(feeds, a, b))] as const;
      const result = engine.call((module) => module.compareSample(comparison, ...encoded));
      both ??= await openBoth(a, b, {
        ...described,
        preprocessing: samples.preprocessing ?? described.preprocessing,
      });
      const index = tally.samples;
      const { value: score } = tally.add(sample, await both.run(sample));
      const changed = {
        index,
        name,
        label,
        ...(time !== undefined && { time }),
        ...(text !== undefined && { text }),
        score,
        ...result,
      };
      mostChanged = [...mostChanged, changed].sort(worstFirst).slice(0, listed);
      if (label !== undefined && result.topClass) {
        right.a += Number(result.topClass.a === label);
        right.b += Number(result.topClass.b === label);
        right.of++;
      }
      const total = samples.count !== undefined && samples.count > index ? samples.count : undefined;
      await pacer.report({ step: 'compare', done: index + 1, total });
    }

    const totals = engine.call((module) => module.finishComparing(comparison));
    const findings: Findings = {
      ...{ original: a, labels: samples.labels, tally, samples, preprocessing },
      isUnchanged: haveSamePrecisions(a, b) && totals.decibels > UNCHANGED_DECIBELS,
      isGenerated: tally.generated === tally.samples,
    };
    const costs = await both!.costs();
    both!.dispose();
    const answers = findings.isGenerated
      ? undefined
      : await answersOf([a, b], described, tally.prompts, options.signal);
    const verdict = verdictOn(b, findings, { reasons: reasonsFor(findings), costs, answers });
    return {
      ...totals,
      ...(verdict.measure === 'next-token' && { agreement: verdict.value }),
      verdict,
      samples: tally.samples,
      skipped: [...samples.skipped],
      ...(right.of > 0 && { accuracy: { a: right.a / right.of, b: right.b / right.of, samples: right.of } }),
      outputs: a.outputs.map(({ name }, i) => ({ name, ...totals.outputs[i]! })),
      mostChanged,
    };
  } finally {
    samples.close();
    both?.dispose();
    engine.release(comparison);
  }
}
