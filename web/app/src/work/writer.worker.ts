// Has each model write its answer in turn, and tells of the text as it comes.
import type { Media, Predictor, PredictOptions } from 'netfold';
import { createPredictor } from 'netfold/predict';
import { type Report, serve } from './rpc.js';
import type { Contender } from './types.js';

export interface Assignment {
  readonly contenders: readonly Contender[];
  readonly input: Media;
  readonly options: Pick<PredictOptions, 'maxTokens' | 'temperature' | 'seed'>;
}

export interface Writing {
  readonly text: string;
  /** Absent while it is being written. */
  readonly seconds?: number;
  readonly tokens?: number;
}

const opened = new Map<string, Predictor>();

const keyOf = ({ saved, description }: Contender): string => JSON.stringify([saved.id, description]);

async function write({ contenders, input, options }: Assignment, report: Report): Promise<Writing[]> {
  for (const [key, predictor] of opened) {
    if (contenders.some((contender) => keyOf(contender) === key)) continue;
    predictor.dispose();
    opened.delete(key);
  }
  const writings: Writing[] = [];
  for (const contender of contenders) {
    const predictor =
      opened.get(keyOf(contender)) ?? (await createPredictor(contender.saved.blob, contender.description));
    opened.set(keyOf(contender), predictor);
    let soFar = '';
    const onText = (piece: string): void =>
      report({ label: contender.name, partial: [...writings, { text: (soFar += piece) }] });
    const start = performance.now();
    const answer: Partial<{ text: string; tokens: number[] }> = await predictor.predict(input, { ...options, onText });
    writings.push({ text: answer.text!, tokens: answer.tokens?.length, seconds: (performance.now() - start) / 1000 });
    report({ label: 'Opening the next model', partial: writings });
  }
  return writings;
}

const jobs = { write };
export type WriterJobs = typeof jobs;
serve(jobs);
