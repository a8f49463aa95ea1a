// Which of a model's state a session keeps inside.
import type { ModelInfo, SessionOptions, StatePair } from '../types/index.js';

/** A key of the options that only the package uses. It is registered, since "netfold/runtime" is bundled apart. */
export const KEEPS = Symbol.for('netfold.keeps');

export interface OwnSessionOptions extends SessionOptions {
  /** Chooses the pairs in place of `stateful`, once the ports are known. */
  readonly [KEEPS]?: (model: ModelInfo) => readonly StatePair[];
}

type Ports = Pick<ModelInfo, 'inputs' | 'outputs'>;

/** The ports that are left when these pairs are inside. */
export function portsWithout(model: Ports, pairs: readonly StatePair[]): Ports {
  return {
    inputs: model.inputs.filter(({ name }) => !pairs.some(({ input }) => input === name)),
    outputs: model.outputs.filter(({ name }) => !pairs.some(({ output }) => output === name)),
  };
}
