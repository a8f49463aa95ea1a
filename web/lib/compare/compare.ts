import { DATA_CHECKS, openSamples } from '../data/samples.js';
import { fail, throwIfCancelled } from '../errors.js';
import { stateOf } from '../model-state.js';
import { aFlag, type Check, checkOptions, isSize, taskChecks } from '../options.js';
import { Pacer } from '../pacer.js';
import { foldedPreprocessingOf } from '../quantize/pixels.js';
import { encodeSample, withCarriedState } from '../state/carry.js';
import type { Data, Model, ModelInfo } from '../types/index.js';
import { convertFeeds } from './feeds.js';
import type { CompareOptions, Comparison, SampleComparison } from './types.js';

const CHECKS: Record<keyof CompareOptions, Check> = {
  layers: aFlag,
  mostChanged: ['a whole number', isSize],
  ...DATA_CHECKS,
  ...taskChecks,
};

/** Calibration saves the preprocessing and the labels in the quantized model alone, but they hold for both. */
function describedLike(a: Model, b: Model): ModelInfo {
  const { inputs, outputs, state, metadata } = a;
  const preprocessing = a.preprocessing ?? foldedPreprocessingOf(b) ?? b.preprocessing;
  const otherPreprocessing = a.otherPreprocessing ?? b.otherPreprocessing;
  return { inputs, outputs, state, metadata, preprocessing, otherPreprocessing, labels: a.labels ?? b.labels };
}

function worstFirst(x: SampleComparison, y: SampleComparison): number {
  const changed = ({ topClass }: SampleComparison): number => Number(topClass?.a !== topClass?.b);
  return changed(y) - changed(x) || x.decibels - y.decibels || x.index - y.index;
}

/** Runs two models on the same samples, and measures how far the second strays from the first. */
export async function compare(a: Model, b: Model, data: Data, options: CompareOptions = {}): Promise<Comparison> {
  const { engine } = stateOf(a);
  if (stateOf(b).engine !== engine) fail('invalid-argument', 'one of the models was lost in a crash; load both again');
  checkOptions('compare', options, CHECKS);
  const { layers = true, mostChanged: listed = 12, onProgress, ...dataOptions } = options;
  throwIfCancelled(options.signal);
  const pacer = new Pacer({ onProgress, signal: options.signal });
  const samples = await pacer.wait(openSamples(describedLike(a, b), data, dataOptions));

  const handles = [stateOf(a).handle, stateOf(b).handle] as const;
  const comparison = engine.call((module) => module.startComparing(...handles, layers));
  try {
    let count = 0;
    let mostChanged: SampleComparison[] = [];
    const right = { a: 0, b: 0, of: 0 };
    for await (const sample of withCarriedState(a, pacer.follow(samples))) {
      const { feeds, name, label } = sample;
      const encoded = [encodeSample(a, sample), encodeSample(b, sample, convertFeeds(feeds, a, b))] as const;
      const result = engine.call((module) => module.compareSample(comparison, ...encoded));
      mostChanged = [...mostChanged, { index: count++, name, label, ...result }].sort(worstFirst).slice(0, listed);
      if (label !== undefined && result.topClass) {
        right.a += Number(result.topClass.a === label);
        right.b += Number(result.topClass.b === label);
        right.of++;
      }
      const total = samples.count !== undefined && samples.count >= count ? samples.count : undefined;
      await pacer.report({ step: 'compare', done: count, total });
    }

    const totals = engine.call((module) => module.finishComparing(comparison));
    return {
      ...totals,
      samples: count,
      skipped: [...samples.skipped],
      ...(right.of > 0 && { accuracy: { a: right.a / right.of, b: right.b / right.of, samples: right.of } }),
      outputs: totals.outputs.map((output, i) => ({ name: a.outputs[i]!.name, ...output })),
      mostChanged,
    };
  } finally {
    engine.release(comparison);
  }
}
