// What a model holds in the optimizer, for the functions that make new models from it.
import { fail, kindOf, throwIfCancelled } from './errors.js';
import type { Model, Progress, Report } from './types/index.js';
import type { Engine, ModelHandle } from './wasm/engine.js';
import type { OptimizerModule } from './wasm/native.js';
import { Owned } from './wasm/owned.js';

export interface ModelState {
  readonly engine: Engine<OptimizerModule>;
  readonly handle: ModelHandle;
  /** From `load`: the files that it read, and what it could not use of them. By default, the parent's. */
  readonly origin?: Pick<Model, 'files' | 'warnings'>;
}

type ModelClass = new (state: ModelState, format: Model['format'], report: Report, parent: Model) => Model;

const states = new WeakMap<Model, Owned<ModelState>>();

export function holdState(model: Model, state: ModelState): void {
  states.set(model, new Owned('model', state, free));
}

export function releaseState(model: Model): void {
  states.get(model)?.dispose();
}

function free({ engine, handle }: ModelState): void {
  engine.release(handle);
}

/** Fails if the model was disposed of, as may happen during any `await`. */
export function stateOf(model: Model): ModelState {
  const owned = states.get(model);
  if (!owned) fail('invalid-argument', `expected a model from load(), not ${kindOf(model)}`);
  return owned.state;
}

/** The model of a handle that was made from the parent's. It takes the handle over. */
export function derive(parent: Model, handle: ModelHandle, report: Report, engine = stateOf(parent).engine): Model {
  return new (parent.constructor as ModelClass)({ engine, handle }, parent.format, report, parent);
}

/** The same model with another report. It outlives the first. */
export function withReport(model: Model, report: Report): Model {
  const { engine, handle } = stateOf(model);
  return derive(
    model,
    engine.call((module) => module.withMetadata(handle, [])),
    report,
  );
}

/** Gives `work` the model itself if it has been optimized, and else an optimized copy. */
export async function withOptimized<Result>(
  model: Model,
  { signal, onProgress }: { signal?: AbortSignal; onProgress?: (progress: Progress & { step: 'prepare' }) => void },
  work: (optimized: Model) => Promise<Result>,
): Promise<Result> {
  throwIfCancelled(signal);
  const isOptimized = model.passes.length > 0 || model.report.passes.length > 0;
  if (isOptimized && model.state.length === 0) return work(model);
  // An earlier release's file does not declare its state, but a model that is made from it does.
  const optimized = isOptimized
    ? model.describe({})
    : await model.optimize({
        signal,
        onProgress: (progress) => onProgress?.({ ...progress, step: 'prepare' }),
      });
  try {
    return await work(optimized);
  } finally {
    optimized.dispose();
  }
}
