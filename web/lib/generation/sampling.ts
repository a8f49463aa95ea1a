// Chooses the next token from a decoder's logits, by the rules and in the order that Transformers does.
import { fail } from '../errors.js';
import type { GenerationSettings } from './settings.js';

/** From 0 to 1. The state is hashed, so that neighbouring seeds give unrelated numbers from the first on. */
function randomFrom(seed: number): () => number {
  let state = (seed % 2 ** 32) ^ Math.floor(seed / 2 ** 32);
  return () => {
    state = (state + 0x9e3779b9) | 0;
    let bits = Math.imul(state ^ (state >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
  };
}

export function likeliest(logits: Float32Array): number {
  let best = 0;
  for (let token = 1; token < logits.length; token++) if (logits[token]! > logits[best]!) best = token;
  return best;
}

export function logProbability(logits: Float32Array, token: number): number {
  const largest = logits[likeliest(logits)]!;
  let total = 0;
  for (const logit of logits) total += Math.exp(logit - largest);
  return logits[token]! - largest - Math.log(total);
}

/** The tokens that would complete a run of `length` which the history already has. */
function repeating(history: readonly number[], length: number): number[] {
  const start = history.slice(history.length - length + 1);
  return history.filter(
    (_, end) => end >= length - 1 && start.every((each, i) => each === history[end - length + 1 + i]),
  );
}

export class Sampler {
  readonly #random: () => number;

  constructor(
    readonly settings: GenerationSettings,
    seed?: number,
  ) {
    this.#random = seed === undefined ? Math.random : randomFrom(seed);
  }

  /** The last `made` tokens of the history were chosen, and the others given. It changes the logits. */
  choose(logits: Float32Array, history: readonly number[], made: number): number {
    const { forcedToken, temperature = 0 } = this.settings;
    if (forcedToken !== undefined && history.length === 1) return forcedToken;
    this.#applyRules(logits, history, made);
    const best = likeliest(logits);
    if (!Number.isFinite(logits[best])) fail('invalid-model', "the model's logits are not finite numbers");
    return temperature === 0 ? best : this.#draw(logits, logits[best]!, temperature);
  }

  #applyRules(logits: Float32Array, history: readonly number[], made: number): void {
    const { repetitionPenalty: penalty = 1, uniqueRun, minTokens = 0 } = this.settings;
    const { suppressed = [], suppressedFirst = [], endTokens = [] } = this.settings;
    for (const token of penalty === 1 ? [] : new Set(history))
      logits[token]! *= logits[token]! < 0 ? penalty : 1 / penalty;
    const banned = [
      suppressed,
      made === 0 ? suppressedFirst : [],
      made < minTokens ? endTokens : [],
      uniqueRun ? repeating(history, uniqueRun) : [],
    ];
    for (const token of banned.flat()) logits[token] = -Infinity;
  }

  #draw(logits: Float32Array, largest: number, temperature: number): number {
    const { topK = Infinity, topP = 1 } = this.settings;
    const least = topK < logits.length ? logits.slice().sort().at(-topK)! : -Infinity;
    const weights = logits.map((logit) => (logit >= least ? Math.exp((logit - largest) / temperature) : 0));
    // All tokens below this together weigh less than what topP leaves out, so they need not be sorted.
    const negligible = (1 - topP) / logits.length;
    const candidates = [...weights.keys()].filter((token) => weights[token]! > negligible);
    if (topP < 1) candidates.sort((a, b) => weights[b]! - weights[a]!);

    const wanted = topP * weights.reduce((sum, weight) => sum + weight);
    let [kept, total] = [0, 0];
    while (kept < candidates.length && total < wanted) total += weights[candidates[kept++]!]!;
    let left = this.#random() * total;
    return candidates.slice(0, kept).find((token) => (left -= weights[token]!) < 0) ?? likeliest(logits);
  }
}
