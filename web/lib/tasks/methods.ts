// Models that write text: a decoder alone, or two methods of which the first is the encoder.
import { fail, quote } from '../errors.js';
import type { GenerateTask, ModelInfo, Task, TranscribeTask } from '../types/index.js';

export function decoderOf({ methods = [] }: ModelInfo): string | undefined {
  return methods[0] === 'encoder' && methods.includes('decoder') ? 'decoder' : undefined;
}

export function checkDecoder({ methods = [] }: ModelInfo, name: string): string {
  if (methods.indexOf(name) > 0) return name;
  return fail(
    'invalid-argument',
    `the task needs a method ${quote(name)} after the encoder; load the folder that has both`,
  );
}

export type WritingTask = GenerateTask | TranscribeTask;

export function writesText(task: Task): task is WritingTask {
  return task.kind === 'generate' || task.kind === 'transcribe';
}

/** Whether the first method's outputs are no answer yet. */
export function hasDecoder(task: Task): task is WritingTask & { readonly decoder: string } {
  return writesText(task) && task.decoder !== undefined;
}

/** Whether the model is a language model that goes on from a text. */
export function continuesText(task: Task): boolean {
  return task.kind === 'generate' && task.decoder === undefined;
}

export function needsDecoder(): never {
  return fail('invalid-argument', "an encoder's outputs are no answer without its decoder; use a predictor");
}
