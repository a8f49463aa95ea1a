import { resolvePreprocessing } from './data/preprocessing.js';
import { fail, kindOf, throwIfCancelled } from './errors.js';
import { deepFreeze, Described, LABELS_KEY, PREPROCESSING_KEY } from './info.js';
import {
  anything,
  aString,
  type Check,
  checkOptions,
  isSize,
  oneOf,
  shapesByName,
  strings,
  taskChecks,
} from './options.js';
import { disposeKey } from './platform.js';
import { quantize } from './quantize/quantize.js';
import type { QuantizationReport, QuantizeOptions } from './quantize/types.js';
import { createSession } from './runtime.js';
import { encodeFeeds } from './tensor.js';
import { tune } from './tune/tune.js';
import type { TuneOptions } from './tune/types.js';
import type {
  Description,
  Model,
  OptimizeOptions,
  Report,
  SaveOptions,
  Session,
  SessionOptions,
  Summary,
  TextOptions,
} from './types/index.js';
import type { Engine } from './wasm/engine.js';
import type { ModelHandle, OptimizerModule } from './wasm/optimizer.js';
import { Owned } from './wasm/owned.js';

export interface ModelState {
  readonly engine: Engine<OptimizerModule>;
  readonly handle: ModelHandle;
}

const OPTIMIZE_CHECKS: Record<keyof OptimizeOptions, Check> = {
  skip: strings,
  keep: strings,
  shapes: shapesByName,
  rules: strings,
  verify: ['true, false or an array of feeds', (value) => typeof value === 'boolean' || Array.isArray(value)],
  printBefore: strings,
  printAfter: strings,
  ...taskChecks,
};

const states = new WeakMap<Model, Owned<ModelState>>();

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
  return new LoadedModel({ engine, handle }, parent.format, report);
}

/** Gives `work` the model itself if it has been optimized, and else an optimized copy. */
export async function withOptimized(
  model: Model,
  { signal, onProgress }: Pick<QuantizeOptions, 'signal' | 'onProgress'>,
  work: (optimized: Model) => Promise<Model>,
): Promise<Model> {
  throwIfCancelled(signal);
  if (model.passes.length > 0 || model.report.passes.length > 0) return work(model);
  const optimized = await model.optimize({
    signal,
    onProgress: (progress) => onProgress?.({ ...progress, step: 'prepare' }),
  });
  try {
    return await work(optimized);
  } finally {
    optimized.dispose();
  }
}

export class LoadedModel extends Described implements Model {
  readonly format: Model['format'];
  readonly passes: readonly string[];
  readonly report: Report;
  readonly quantization: QuantizationReport | undefined;

  constructor(state: ModelState, format: Model['format'], report: Report) {
    const info = state.engine.call((module) => module.infoOf(state.handle));
    super(info);
    this.format = format;
    this.passes = Object.freeze(info.passes);
    this.report = deepFreeze(report);
    this.quantization = report.quantization;
    states.set(this, new Owned('model', state, free));
  }

  async optimize(options: OptimizeOptions = {}): Promise<Model> {
    const { engine, handle } = stateOf(this);
    checkOptions('optimize', options, OPTIMIZE_CHECKS);
    const { skip, keep, rules, printBefore, printAfter, shapes = {}, verify = false } = options;
    const verifyInputs = typeof verify === 'boolean' ? [] : verify.map((feeds) => encodeFeeds(this.inputs, feeds));
    const native = { skip, keep, rules, printBefore, printAfter, shapes: Object.entries(shapes), verifyInputs };
    const optimized = engine.callWithProgress(options, (module, progress) =>
      module.optimize(handle, { ...native, verify: verify !== false }, progress),
    );
    const passes = [...this.report.passes, ...optimized.report.passes];
    return derive(this, optimized.handle, { ...optimized.report, passes }, engine);
  }

  quantize(options?: QuantizeOptions): Promise<Model> {
    return quantize(this, options);
  }

  tune(options?: TuneOptions): Promise<Model> {
    return tune(this, options);
  }

  describe(description: Description): Model {
    const { engine, handle } = stateOf(this);
    checkOptions('describe', description, { preprocessing: anything, labels: strings });
    const { preprocessing, labels } = description;
    const entries: [string, string][] = [];
    if (preprocessing) entries.push([PREPROCESSING_KEY, JSON.stringify(resolvePreprocessing(this, preprocessing))]);
    if (labels) entries.push([LABELS_KEY, JSON.stringify(labels)]);
    const described = engine.call((module) => module.withMetadata(handle, entries));
    return derive(this, described, this.report);
  }

  async save(options: SaveOptions = {}): Promise<Uint8Array<ArrayBuffer>> {
    const { engine, handle } = stateOf(this);
    checkOptions('save', options, { format: oneOf('nfm', 'onnx'), method: aString });
    return engine.call((module) =>
      options.format === 'onnx' ? module.saveOnnx(handle, options.method ?? '') : module.saveNfm(handle),
    );
  }

  async createSession(options?: SessionOptions): Promise<Session> {
    return createSession(await this.save(), options);
  }

  summary(method = ''): Summary {
    const { engine, handle } = stateOf(this);
    if (typeof method !== 'string') fail('invalid-argument', `a method's name must be a string, not ${kindOf(method)}`);
    return engine.call((module) => module.summaryOf(handle, method));
  }

  toText(options: TextOptions = {}): string {
    const { engine, handle } = stateOf(this);
    const aLimit: Check = ['a whole number or Infinity', (value) => isSize(value) || value === Infinity];
    checkOptions('toText', options, { maxElements: aLimit });
    return engine.call((module) => module.toText(handle, Math.min(options.maxElements ?? 16, 2 ** 32 - 1)));
  }

  dispose(): void {
    states.get(this)?.dispose();
  }

  [disposeKey](): void {
    this.dispose();
  }
}
