// Which of a model's state a session keeps inside.
import type { Feeds, ModelInfo, Session, SessionOptions, StatePair } from '../types/index.js';

/** A key of the options that only the package uses. It is registered, since "netfold/runtime" is bundled apart. */
export const KEEPS = Symbol.for('netfold.keeps');
export const LOADS_ALL = Symbol.for('netfold.loads-all');
export const ADVISES = Symbol.for('netfold.advises');
/** Keys of a session's methods, likewise. */
export const OPEN = Symbol.for('netfold.open');
export const HOLD = Symbol.for('netfold.hold');

export interface OwnSession extends Session {
  /** A stateful session of another method, with the same weights and threads. It must be disposed of before this one. */
  [OPEN](method: string, context: number): OwnSession;
  /** Copies these feeds in once, for all later runs, which then leave them out. */
  [HOLD](feeds: Feeds): void;
}

export interface OwnSessionOptions extends SessionOptions {
  /** Chooses the pairs in place of `stateful`, once the ports are known. */
  readonly [KEEPS]?: (model: ModelInfo) => readonly StatePair[];
  /** Packs the weights of the file's other methods too, so that they can be opened. */
  readonly [LOADS_ALL]?: boolean;
  /** Gives options in place of these, from the file's metadata, before its weights are packed. */
  readonly [ADVISES]?: (entryOf: (key: string) => string | undefined) => Pick<SessionOptions, 'context' | 'logits'>;
}

type Ports = Pick<ModelInfo, 'inputs' | 'outputs'>;

/** The ports that are left when these pairs are inside. */
export function portsWithout(model: Ports, pairs: readonly StatePair[]): Ports {
  return {
    inputs: model.inputs.filter(({ name }) => !pairs.some(({ input }) => input === name)),
    outputs: model.outputs.filter(({ name }) => !pairs.some(({ output }) => output === name)),
  };
}
