// How long a decoder's sequences may be, and the session that suits it.
import { parseEntry, TASK_KEY } from '../info.js';
import { isRecord, isSize } from '../options.js';
import { DEFAULT_CONTEXT } from '../state/context.js';
import type { PredictorOptions, SessionOptions } from '../types/index.js';
import { GENERATION_KEY } from './settings.js';

/** What the user asks for, but no more than the model was made for. `entry` holds its settings for generating. */
export function contextOf(entry: string | undefined, wanted = DEFAULT_CONTEXT): number {
  const settings = parseEntry(entry);
  return Math.min(wanted, (isRecord(settings) && isSize(settings.context) && settings.context) || Infinity);
}

/** The task is settled only once the session is open, so this goes by the saved one, unless another is given. */
export function sessionOptionsFor(
  entryOf: (key: string) => string | undefined,
  { task, context }: PredictorOptions,
): Pick<SessionOptions, 'context' | 'logits'> {
  const saved = task === undefined || task === 'generate' ? parseEntry(entryOf(TASK_KEY)) : undefined;
  const needsLastAlone = isRecord(saved) && saved.kind === 'generate' && saved.cached === true;
  return { context: contextOf(entryOf(GENERATION_KEY), context), logits: needsLastAlone ? 'last' : 'all' };
}
