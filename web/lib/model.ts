import { asExported } from './as-exported.js';
import { DESCRIPTION_CHECKS, entriesOf } from './description.js';
import { fail, kindOf } from './errors.js';
import { deepFreeze, Described, TASK_KEY } from './info.js';
import { derive, holdState, type ModelState, releaseState, stateOf } from './model-state.js';
import {
  aFlag,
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
import { settleTask } from './tasks/settle.js';
import { SavedFile } from './saved-file.js';
import { encodeFeeds } from './tensor.js';
import { addTotals } from './totals.js';
import { tune } from './tune/tune.js';
import type { TuneOptions } from './tune/types.js';
import type {
  Description,
  Model,
  OptimizeOptions,
  PassReport,
  Report,
  SaveOptions,
  Session,
  SessionOptions,
  StateInfo,
  Summary,
  SummaryOptions,
  Task,
  TextOptions,
  Totals,
} from './types/index.js';
import type { ModelInfo } from './wasm/native.js';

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

/** A model's first report opens with its warnings, as the remarks of a pass named "import". */
function passesSoFar({ report, warnings }: Model, next: Report): readonly PassReport[] {
  if (report.passes.length > 0 || warnings.length === 0) return report.passes;
  const nodes = next.passes[0]?.nodesBefore ?? 0;
  const remarks = warnings.map((message) => ({ kind: 'warning', rule: 'import', message, sources: [] }) as const);
  return [{ pass: 'import', skipped: false, nodesBefore: nodes, nodesAfter: nodes, remarks }];
}

/** Frees the model if it fails, since nothing owns it yet. */
function infoOf({ engine, handle }: ModelState): ModelInfo {
  try {
    return engine.call((module) => module.infoOf(handle));
  } catch (error) {
    engine.release(handle);
    throw error;
  }
}

/** Declares the pairs that are stated or recognized, unless the optimizer's model has them. It takes the handle over. */
function withStateDeclared(state: ModelState, info: ModelInfo, settled: readonly StateInfo[]): ModelState {
  const [declared, wanted] = [info.state, settled].map((pairs) =>
    pairs.filter(({ hidden }) => !hidden).map(({ input, output }): [string, string] => [input, output]),
  );
  if (JSON.stringify(declared) === JSON.stringify(wanted)) return state;
  const { engine, handle } = state;
  try {
    return { engine, handle: engine.call((module) => module.withState(handle, wanted!)) };
  } finally {
    engine.release(handle);
  }
}

export class LoadedModel extends Described implements Model {
  readonly format: Model['format'];
  readonly files: Model['files'];
  readonly passes: readonly string[];
  readonly warnings: readonly string[];
  readonly report: Report;
  readonly quantization: QuantizationReport | undefined;
  readonly task: Task;
  /** The task's entry, where it is in `metadata` but not yet in the optimizer's model. */
  readonly #unsaved: [key: string, value: string][];

  /** `described` is the task that was just given, with the function that its entry cannot hold. */
  constructor(state: ModelState, format: Model['format'], report: Report, parent?: Model, described?: Task) {
    const info = infoOf(state);
    const summarize = (): Summary => state.engine.call((module) => module.summaryOf(state.handle, ''));
    const task = described ?? settleTask(new Described(info), summarize, parent);
    // A .nfm that is only opened and saved again keeps its bytes.
    const isUntouched = format === 'nfm' && !parent;
    const isComplete = TASK_KEY in info.metadata || isUntouched;
    const unsaved: [string, string][] = isComplete ? [] : [[TASK_KEY, JSON.stringify(task)]];
    super({ ...info, metadata: { ...info.metadata, ...Object.fromEntries(unsaved) } });
    this.task = deepFreeze(task);
    this.#unsaved = unsaved;
    this.format = format;
    this.passes = Object.freeze(info.passes);
    const origin = state.origin ?? parent;
    this.files = deepFreeze(origin?.files ?? []);
    this.warnings = Object.freeze([...new Set([...info.warnings, ...(origin?.warnings ?? [])])]);
    this.report = deepFreeze(report);
    this.quantization = report.quantization;
    holdState(this, isUntouched ? state : withStateDeclared(state, info, this.state));
  }

  async optimize(options: OptimizeOptions = {}): Promise<Model> {
    const { engine, handle } = stateOf(this);
    checkOptions('optimize', options, OPTIMIZE_CHECKS);
    const { verify = false, signal, ...settings } = options;
    const verifyInputs = typeof verify === 'boolean' ? [] : verify.map((feeds) => encodeFeeds(this.inputs, feeds));
    const { handle: optimized, ...report } = engine.callWithProgress(options, (module, onProgress) =>
      module.optimize(handle, { ...settings, verify: verify !== false, verifyInputs, onProgress }),
    );
    return derive(this, optimized, { ...report, passes: [...passesSoFar(this, report), ...report.passes] }, engine);
  }

  quantize(options?: QuantizeOptions): Promise<Model> {
    return quantize(this, options);
  }

  tune(options?: TuneOptions): Promise<Model> {
    return tune(this, options);
  }

  describe(description: Description): Model {
    const { engine, handle } = stateOf(this);
    checkOptions('describe', description, DESCRIPTION_CHECKS);
    const { entries, task } = entriesOf(this, description);
    const described = engine.call((module) => module.withMetadata(handle, entries));
    return new LoadedModel({ engine, handle: described }, this.format, this.report, this, task);
  }

  #open(options: SaveOptions): SavedFile {
    const { engine, handle } = stateOf(this);
    checkOptions('save', options, { format: oneOf('nfm', 'onnx'), method: aString });
    const { format = 'nfm', method = '' } = options;
    const complete = engine.call((module) => module.withMetadata(handle, format === 'nfm' ? this.#unsaved : []));
    try {
      return new SavedFile(
        engine,
        engine.call((module) => module.save(complete, format, method)),
      );
    } finally {
      engine.release(complete);
    }
  }

  async save(options: SaveOptions = {}): Promise<Uint8Array<ArrayBuffer>> {
    return this.#open(options).bytes();
  }

  async saveAsStream(options: SaveOptions = {}): Promise<ReadableStream<Uint8Array<ArrayBuffer>>> {
    return this.#open(options).stream();
  }

  async createSession(options?: SessionOptions): Promise<Session> {
    return createSession(this.#open({}).source(), options);
  }

  summary(method = '', options: SummaryOptions = {}): Summary {
    const { engine, handle } = stateOf(this);
    if (typeof method !== 'string') fail('invalid-argument', `a method's name must be a string, not ${kindOf(method)}`);
    checkOptions('summary', options, { asExported: aFlag });
    const summary = engine.call((module) => module.summaryOf(handle, method));
    const isAsImported = this.format === 'onnx' && this.passes.length === 0;
    return options.asExported && isAsImported ? asExported(summary) : summary;
  }

  totals(options?: SummaryOptions): Totals {
    return this.methods.map((method) => this.summary(method, options).totals).reduce(addTotals);
  }

  toText(options: TextOptions = {}): string {
    const { engine, handle } = stateOf(this);
    const aLimit: Check = ['a whole number or Infinity', (value) => isSize(value) || value === Infinity];
    checkOptions('toText', options, { maxElements: aLimit });
    return engine.call((module) => module.textOf(handle, Math.min(options.maxElements ?? 16, 2 ** 32 - 1)));
  }

  dispose(): void {
    releaseState(this);
  }

  [disposeKey](): void {
    this.dispose();
  }
}
