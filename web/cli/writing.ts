// The answers of `run` that are text, which is printed as it is written.
import type { Command } from 'commander';
import type { Media, Prediction, Predictor, PredictOptions, Task, TextInput } from 'netfold';
import { refuseUsage } from './exit.js';
import { count, number, share, wholeNumber } from './parsers.js';
import { printPiece, warn } from './terminal.js';

export interface WritingFlags extends Pick<PredictOptions, 'maxTokens' | 'temperature' | 'topP' | 'seed' | 'language'> {
  chat?: boolean;
  system?: string;
  context?: number;
}

const FLAGS_BY_TASK = {
  generate: ['chat', 'system', 'maxTokens', 'temperature', 'topP', 'seed', 'context'],
  transcribe: ['language'],
} as const;

export function addWritingFlags(command: Command): Command {
  return command
    .optionsGroup('Generating and transcribing:')
    .option('--chat', "give each text as a user's message, through the model's chat template")
    .option('--system <text>', 'the system message of that chat')
    .option('--max-tokens <n>', 'the most new tokens', count)
    .option('--temperature <value>', '0 always takes the likeliest token', number)
    .option('--top-p <share>', 'draw only from the likeliest tokens that together have this probability', share)
    .option('--seed <n>', 'the same seed gives the same draws', wholeNumber)
    .option('--context <n>', 'the most tokens of a prompt and its answer (default: 2048)', count)
    .option('--language <code>', 'the language that is spoken (default: the model tells)');
}

export function refuseIdleFlags(task: Task, flags: WritingFlags): void {
  for (const [kind, names] of Object.entries(FLAGS_BY_TASK)) {
    const idle = kind === task.kind ? undefined : names.find((name) => flags[name] !== undefined);
    const flag = idle?.replace(/[A-Z]/, (letter) => `-${letter.toLowerCase()}`);
    if (flag) refuseUsage(`--${flag} is for the task "${kind}", and this model's is "${task.kind}"`);
  }
}

function asChat({ text }: TextInput, system: string | undefined): Media {
  const opening = system === undefined ? [] : [{ role: 'system', content: system }];
  return { messages: [...opening, { role: 'user', content: text }] };
}

/** With `isShown`, it prints the text as it comes. */
export async function write(
  predictor: Predictor,
  media: Media,
  flags: WritingFlags,
  isShown: boolean,
): Promise<Prediction> {
  const { chat, system, maxTokens, temperature, topP, seed, language } = flags;
  const options = predictor.task.kind === 'generate' ? { maxTokens, temperature, topP, seed } : { language };
  const input = (chat ?? system !== undefined) ? asChat(media as TextInput, system) : media;
  const answer = await predictor.predict(input, { ...options, onText: isShown ? printPiece : undefined });
  if (!isShown) return answer;
  printPiece('\n');
  if (answer.finish === 'context') warn("The text stops here because the model's context is full; see --context.");
  if (answer.finish === 'max-tokens' && maxTokens === undefined) warn('The text was cut short; see --max-tokens.');
  return answer;
}
