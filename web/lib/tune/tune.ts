import { generateFeeds } from '../data/generate.js';
import { derive, stateOf, withOptimized } from '../model-state.js';
import { type Check, checkOptions, isRecord, shapesByName, taskChecks } from '../options.js';
import { Pacer } from '../pacer.js';
import { QUANTIZE_CHECKS } from '../quantize/checks.js';
import { quantize } from '../quantize/quantize.js';
import { encodeFeeds } from '../tensor.js';
import type { Model } from '../types/index.js';
import type { TuneOptions, TuningReport } from './types.js';

const CHECKS: Record<keyof TuneOptions, Check> = {
  timeOn: ['an object of tensors by input name', isRecord],
  shapes: shapesByName,
  ...QUANTIZE_CHECKS,
};

async function tuneKernels(model: Model, options: TuneOptions): Promise<Model> {
  const { engine, handle } = stateOf(model);
  const feeds = encodeFeeds(model.inputs, options.timeOn ?? generateFeeds(model, { shapes: options.shapes }));
  const pacer = new Pacer(options);
  const tuner = engine.call((module) => module.startTuning(handle, feeds));
  try {
    for (let step; (step = engine.call((module) => module.stepTuner(tuner)));) await pacer.report(step);
    const { handle: tuned, ...tuning } = engine.call((module) => module.finishTuning(tuner));
    return derive(model, tuned, { ...model.report, tuning: tuning as TuningReport }, engine);
  } finally {
    engine.release(tuner);
  }
}

/** `Model.tune`. */
export async function tune(model: Model, options: TuneOptions = {}): Promise<Model> {
  stateOf(model);
  checkOptions('tune', options, CHECKS);
  const { timeOn, shapes, ...others } = options;
  const quantizes = Object.entries<unknown>(others).some(
    ([name, value]) => value !== undefined && !(name in taskChecks),
  );
  if (!quantizes) return withOptimized(model, options, (optimized) => tuneKernels(optimized, options));

  const quantized = await quantize(model, others, { tune: true });
  try {
    return await tuneKernels(quantized, { ...others, timeOn, shapes });
  } finally {
    quantized.dispose();
  }
}
