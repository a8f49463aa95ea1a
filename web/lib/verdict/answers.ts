// Lets an original and a new language model each answer the same prompts, for the user to read side by side.
import { toFloat32 } from '../data/numbers.js';
import { NetfoldError } from '../errors.js';
import { createPredictor } from '../predictor.js';
import { continuesText } from '../tasks/methods.js';
import { Detokenizer } from '../text/detokenizer.js';
import { takesText, tokenPortsOf } from '../text/ports.js';
import { tokenizationOf } from '../text/tokenize.js';
import type { Model, ModelInfo, Sample, Tensors } from '../types/index.js';
import type { AnswerPair } from './types.js';

const ANSWER_TOKENS = 24;
/** A longer sample is a stretch of running text, whose start makes the prompt. */
const WHOLE_PROMPT_TOKENS = 96;
const PROMPT_TOKENS = 32;

type Described = ModelInfo & Pick<Model, 'task'>;

interface Prompt {
  readonly ids: readonly number[];
  readonly feeds: Tensors;
}

function promptOf(described: Described, { feeds }: Sample): Prompt {
  const { ids: port, mask } = tokenPortsOf(described)!;
  const tensor = feeds[port.name]!;
  const kept = mask && feeds[mask.name] && toFloat32(feeds[mask.name]!).subarray(-tensor.data.length);
  const all = Array.from(toFloat32(tensor).subarray(0, tensor.dims.at(-1))).filter((_, i) => kept?.[i] !== 0);
  if (!continuesText(described.task)) return { ids: all, feeds };
  const ids = all.length > WHOLE_PROMPT_TOKENS ? all.slice(0, PROMPT_TOKENS) : all;
  return { ids, feeds: { [port.name]: { type: 'int32', dims: [1, ids.length], data: Int32Array.from(ids) } } };
}

/** One model is loaded at a time. */
async function answer(
  model: Model,
  { task }: Described,
  prompts: readonly Prompt[],
  signal?: AbortSignal,
): Promise<number[][]> {
  const predictor = await createPredictor(await model.save(), { task });
  try {
    const answers: number[][] = [];
    for (const { feeds } of prompts) {
      answers.push((await predictor.predict(feeds, { temperature: 0, maxTokens: ANSWER_TOKENS, signal })).tokens);
    }
    return answers;
  } finally {
    predictor.dispose();
  }
}

/** `samples` are those of models that generate. Undefined unless they take text, and both can answer. */
export async function answersOf(
  [a, b]: readonly [Model, Model],
  described: Described,
  samples: readonly Sample[],
  signal?: AbortSignal,
): Promise<AnswerPair[] | undefined> {
  if (samples.length === 0 || !takesText(described) || !tokenPortsOf(described)) return undefined;
  const prompts = samples.map((sample) => promptOf(described, sample));
  const { tokenizer } = await tokenizationOf(described);
  const textOf = (tokens: readonly number[], before?: readonly number[]): string => {
    const writer = new Detokenizer(tokenizer, undefined, before);
    for (const token of tokens) writer.add(token);
    return writer.finish();
  };
  try {
    const [before, after] = [await answer(a, described, prompts, signal), await answer(b, described, prompts, signal)];
    return prompts.map(({ ids }, i) => {
      const shown = continuesText(described.task) ? ids : [];
      return { prompt: textOf(ids), before: textOf(before[i]!, shown), after: textOf(after[i]!, shown) };
    });
  } catch (error) {
    // The figures stand without examples, and tell of logits that are no numbers.
    if (error instanceof NetfoldError && ['invalid-model', 'limit-exceeded', 'out-of-memory'].includes(error.code))
      return undefined;
    throw error;
  }
}
