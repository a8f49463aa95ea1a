// Settings in plain words.
import type { Measure } from 'netfold';
import { flagsOf } from '../../recipe/command-line.js';
import { writeSettings } from '../../recipe/file.js';
import { DATA_FLAGS } from '../../recipe/flags.js';
import type { Settings } from '../../recipe/settings.js';
import * as format from './format.js';
import { sayInFull } from './measures.js';
import { without } from './recipe.js';

type Words<Name extends keyof Settings> = Record<NonNullable<Settings[Name]> & string, string>;

export const METHODS: Words<'quantize'> = {
  auto: 'Automatic: what suits this model',
  static: 'int8 throughout: fastest, needs examples',
  dynamic: 'Dynamic int8: for transformers',
  int4: 'int4: for language models, best with examples',
  'int8-weights': 'int8 weights only: smaller, no faster',
  'int4-weights': 'int4 weights only: smallest',
  float16: 'float16 weights: half the size, safest',
};

export const OBSERVERS: Words<'observer'> = {
  auto: 'The best for each tensor',
  'min-max': 'Minimum and maximum',
  'moving-average': 'Moving average',
  percentile: 'Percentile',
  entropy: 'Entropy',
  mse: 'Least squared error',
};

export const ROUNDINGS: Words<'rounding'> & { usual: string } = {
  usual: 'What suits the method',
  nearest: 'To the nearest',
  compensated: 'Compensated: closer, takes longer',
};

const CONTROLLED = ['quantize', 'observer', 'rounding', 'fallback', 'tune', 'skip', 'shape', 'task'];

/** Each setting that has no control of its own, with the change that takes it away. */
export function sayFurtherSettings(settings: Settings, measure?: Measure): { text: string; undone: Settings }[] {
  const { float = [], minScore } = settings;
  const others = without(settings, [...CONTROLLED, ...Object.keys(DATA_FLAGS), 'float', 'minScore']);
  const budget = (score: number): string => `a budget of ${measure ? sayInFull(measure, score) : score}`;
  return [
    ...(minScore === undefined ? [] : [{ text: budget(minScore), undone: { minScore: undefined } }]),
    ...float.map((layer) => ({
      text: `${layer} kept in float`,
      undone: { float: float.filter((other) => other !== layer) },
    })),
    ...(Object.keys(writeSettings(others)) as (keyof Settings)[]).map((name) => ({
      text: flagsOf({ [name]: others[name] }).join(' '),
      undone: { [name]: undefined },
    })),
  ];
}

/** All that is not as it is by default, but for the method and the preprocessing. */
export function saySettings(settings: Settings, measure: Measure): string[] {
  const { observer, rounding, fallback, tune, skip = [], shape = {} } = settings;
  return [
    ...sayFurtherSettings(settings, measure).map(({ text }) => text),
    ...Object.entries(shape).map(([input, sizes]) => `${input} pinned to ${format.shape(sizes)}`),
    skip.length > 0 && `without ${format.list(skip)}`,
    observer !== undefined && `ranges by ${OBSERVERS[observer].toLowerCase()}`,
    rounding === 'compensated' && 'compensated rounding',
    rounding === 'nearest' && 'rounding to the nearest',
    fallback === false && 'no layer left in float for its sensitivity',
    tune === true && 'tuned',
  ].filter((text) => text !== false);
}
