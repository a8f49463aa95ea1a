/** What went wrong. The spellings never change, though a later release may add some. */
export type ErrorCode =
  /** The file is no model that netfold reads. The message says what it is. */
  | 'unknown-format'
  /** The model is damaged or inconsistent. */
  | 'invalid-model'
  | 'unsupported-operator'
  /** The model needs a type or an attribute value that netfold lacks. */
  | 'unsupported-feature'
  /** A later netfold wrote the file. */
  | 'newer-format'
  /** The model's external data was not given, or the shapes that a TorchScript file lacks. */
  | 'missing-data'
  /** An option or a rule is wrong. */
  | 'invalid-argument'
  /** A feed or a sample is wrong. */
  | 'invalid-input'
  | 'limit-exceeded'
  | 'out-of-memory'
  /** A pass changed the model's answer. */
  | 'verification-failed'
  /** A file could not be read, written or downloaded. */
  | 'io'
  /** The model or session was used after `dispose`. */
  | 'disposed'
  /** The `signal` was aborted. */
  | 'cancelled'
  /** This browser or engine lacks something that is needed, or refused it. */
  | 'unsupported-environment'
  /** A bug in netfold. */
  | 'internal';

/** Every failure of the package is one of these. */
export class NetfoldError extends Error {
  override readonly name = 'NetfoldError';
  readonly code: ErrorCode;
  /** The source model's name for the node at fault, where there is one. */
  readonly node?: string;
  /** The inputs whose shapes `load` needs, if that is why it failed. */
  readonly inputs?: readonly string[];

  constructor(
    code: ErrorCode,
    message: string,
    options: { node?: string; inputs?: readonly string[]; cause?: unknown } = {},
  ) {
    super(message, 'cause' in options ? { cause: options.cause } : undefined);
    this.code = code;
    if (options.node) this.node = options.node;
    if (options.inputs) this.inputs = options.inputs;
  }
}

export function fail(code: ErrorCode, message: string, cause?: unknown): never {
  throw new NetfoldError(code, message, cause === undefined ? {} : { cause });
}

export function messageOf(error: unknown): string {
  const message = (error as { message?: unknown } | null)?.message;
  return typeof message === 'string' ? message : String(error);
}

/** In double quotes, with control characters escaped: safe to show whatever a file held. */
export function quote(text: string): string {
  return JSON.stringify(text).replace(/[\x7f-\x9f]/g, (c) => `\\u00${c.charCodeAt(0).toString(16)}`);
}

/** "Float32Array", "string" or "null": what to call a value that is not what was asked for. */
export function kindOf(value: unknown): string {
  const tag = Object.prototype.toString.call(value).slice('[object '.length, -1);
  return typeof value === 'object' && value !== null ? tag : tag.toLowerCase();
}

export function throwIfCancelled(signal: AbortSignal | undefined): void {
  if (signal?.aborted) fail('cancelled', 'the work was cancelled', signal.reason);
}

/** Throws a `NetfoldError` again, and an engine's failure to allocate as one. Returns for anything else. */
export function rethrowKnown(error: unknown): void {
  if (error instanceof NetfoldError) throw error;
  if (!/allocation failed|out of memory|not allocate/i.test(messageOf(error))) return;
  fail('out-of-memory', 'out of memory; dispose of models and sessions that are no longer needed', error);
}
