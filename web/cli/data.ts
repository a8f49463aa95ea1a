// The flags that say how files become a model's feeds.
import type { Command } from 'commander';
import type { DataOptions, Preprocessing, SkippedSample } from 'netfold';
import { DATA_FLAGS } from '../recipe/flags.js';
import { type DataSettings, type Paths, preprocessingOf } from '../recipe/settings.js';
import { showNumber } from './format.js';
import { addFlags } from './parsers.js';
import { warn } from './terminal.js';

export type DataFlags = DataSettings & Pick<Paths, 'labels'>;

export function addDataFlags(command: Command): Command {
  return addFlags(command.optionsGroup('Data (by default as saved in the model, or else guessed):'), DATA_FLAGS);
}

export function warnOfSkipped({ name, reason }: SkippedSample): void {
  warn(`Skipped ${name}: ${reason}`);
}

export function dataOptionsOf(flags: DataFlags): DataOptions {
  return { preprocessing: preprocessingOf(flags), labels: flags.labels, onSkip: warnOfSkipped };
}

export function showPreprocessing(preprocessing: Preprocessing): string {
  if (preprocessing.kind === 'audio') {
    const { length, sampleRate, hop = length, melBands } = preprocessing;
    if (melBands) return `log-mel of ${melBands} bands, for up to ${length / sampleRate} s at ${sampleRate} Hz`;
    return `${length} samples at ${sampleRate} Hz${hop < length ? `, ${hop} of them new in each window` : ''}`;
  }
  const { width, height, resize, color, mean, std } = preprocessing;
  const show = (values: readonly number[]): string => values.map(showNumber).join(',');
  return `${resize} to ${width}x${height}, ${color}, mean ${show(mean)}, std ${show(std)}`;
}
