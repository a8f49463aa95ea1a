// The context of a language model whose cache of past keys and values is inside its session.
import { fail, quote } from '../errors.js';
import { ARRAYS, countOf } from '../tensor.js';
import type { ContextUse, Feeds, Port, StateInfo, Tensor, Tensors } from '../types/index.js';

export const DEFAULT_CONTEXT = 2048;

/** Where a run stands: it adds `count` positions to the `past` ones, in each of `batch` samples. */
interface Step {
  readonly batch: number;
  readonly past: number;
  readonly count: number;
}

function tensorOf({ type }: Port, dims: number[], at: (index: number) => number): Tensor {
  const data = new ARRAYS[type](countOf(dims));
  for (let i = 0; i < data.length; i++) data[i] = type === 'int64' ? BigInt(at(i)) : at(i);
  return { type, dims, data } as Tensor;
}

const isMask = ({ name }: Port): boolean => /^(decoder_)?attention_mask$/.test(name);

/** How to make an input that follows from the step alone, by the names and ranks that exporters give these. */
function makerOf(port: Port): ((step: Step) => Tensor) | undefined {
  const { name, type, dims } = port;
  if (type === 'float16' || port.quantization) return undefined;
  if (isMask(port) && dims.length === 2) return (step) => tensorOf(port, [step.batch, step.past + step.count], () => 1);
  if (name === 'position_ids' && dims.length === 2) {
    return ({ batch, past, count }) => tensorOf(port, [batch, count], (i) => past + (i % count));
  }
  if (name === 'cache_position' && dims.length === 1)
    return ({ past, count }) => tensorOf(port, [count], (i) => past + i);
  if (name === 'use_cache_branch' && dims.length === 1) return ({ past }) => tensorOf(port, [1], () => Math.sign(past));
  return undefined;
}

/** Whether the state is a past that starts empty, and may grow with each run. */
function isCache({ input, dims }: StateInfo): boolean {
  return dims.slice(1).some((size) => typeof size === 'string' && `${input}${size}`.includes('past'));
}

/** The inputs whose shapes grow from run to run: the caches among the state, and the mask that covers them. */
export function growingInputs(state: readonly StateInfo[], inputs: readonly Port[]): string[] {
  const caches = state.filter(isCache).map(({ input }) => input);
  return caches.length > 0 ? [...caches, ...inputs.filter(isMask).map(({ name }) => name)] : [];
}

/** Counts the positions in the cache, and makes the masks and positions that a caller leaves out. */
export class Context {
  #length = 0;
  #batch = 0;

  private constructor(
    readonly limit: number,
    readonly tokens: Port,
    readonly ports: readonly Port[],
  ) {}

  /** Undefined unless the state has a cache, and one of the session's inputs takes tokens. */
  static of(state: readonly StateInfo[], inputs: readonly Port[], limit: number): Context | undefined {
    const tokens = inputs.find(({ name, dims }) => /input_ids|inputs_embeds|^tokens$/.test(name) && dims.length >= 2);
    if (!tokens || !state.some(isCache)) return undefined;
    return new Context(
      limit,
      tokens,
      inputs.map((port) => (makerOf(port) ? { ...port, optional: true } : port)),
    );
  }

  get use(): ContextUse {
    return { limit: this.limit, length: this.#length };
  }

  /** The feeds, which have been checked, with those that were left out. Fails if the context has no room for them. */
  complete(feeds: Tensors): Tensors {
    const step = this.#stepOf(feeds);
    const { batch, past, count } = step;
    if (past + count > this.limit) {
      const advice = 'call reset(), or create the session with a larger `context`';
      fail(
        'limit-exceeded',
        `${count} more positions after ${past} do not fit the context of ${this.limit}; ${advice}`,
      );
    }
    if (past > 0 && batch !== this.#batch) {
      fail(
        'invalid-input',
        `the cache holds a batch of ${this.#batch}, not of ${batch}; call reset() to start another`,
      );
    }
    for (const { name } of this.ports.filter(isMask)) {
      const covered = feeds[name]?.dims.at(-1) ?? past + count;
      if (covered === past + count) continue;
      const needed = `${past + count} positions, the ${past} in the cache and the new ones`;
      fail('invalid-input', `input ${quote(name)} must cover ${needed}, not ${covered}; or leave it out`);
    }
    const made = this.ports.flatMap((port) => {
      const make = Object.hasOwn(feeds, port.name) ? undefined : makerOf(port);
      return make ? [[port.name, make(step)] as const] : [];
    });
    return { ...feeds, ...Object.fromEntries(made) };
  }

  /** Call it once a run on these feeds has succeeded. */
  advance(feeds: Feeds): void {
    const { batch, count } = this.#stepOf(feeds);
    this.#batch = batch;
    this.#length += count;
  }

  reset(): void {
    this.#length = 0;
  }

  #stepOf(feeds: Feeds): Step {
    const [batch = 0, count = 0] = feeds[this.tokens.name]?.dims ?? [];
    return { batch, past: this.#length, count };
  }
}
