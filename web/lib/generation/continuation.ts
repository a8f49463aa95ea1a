// The loop that all generating shares: one token after another, until the model ends or a limit is reached.
import type { Pacer } from '../pacer.js';
import type { Finish, Progress } from '../types/index.js';
import type { Decoder } from './decoder.js';
import type { Sampler } from './sampling.js';

export interface Continuation {
  /** With the end token, if it came. */
  readonly tokens: number[];
  readonly finish: Finish;
}

/** `onToken` hears of each token but the end, with the logits that it was chosen from. */
export async function continueFrom(
  prompt: readonly number[],
  { decoder, sampler, pacer }: { decoder: Decoder; sampler: Sampler; pacer: Pacer<Progress> },
  onToken: (token: number, logits: Float32Array) => void,
): Promise<Continuation> {
  const { maxTokens = Infinity, endTokens = [] } = sampler.settings;
  const history = [...prompt];
  const ended = (finish: Finish): Continuation => ({ tokens: history.slice(prompt.length), finish });
  for (let made = 0; made < maxTokens; made++) {
    if (history.length >= decoder.context) return ended('context');
    const logits = await decoder.logitsAfter(history, pacer);
    const token = sampler.choose(logits, history, made);
    history.push(token);
    if (endTokens.includes(token)) return ended('end');
    onToken(token, logits);
  }
  return ended('max-tokens');
}
