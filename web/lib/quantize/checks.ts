import { DATA_CHECKS } from '../data/samples.js';
import { fail, kindOf, quote } from '../errors.js';
import {
  aFlag,
  aFunction,
  anything,
  aString,
  type Check,
  checkOptions,
  isRecord,
  oneOf,
  strings,
  taskChecks,
} from '../options.js';
import { QUANTIZE_CHOICES } from './choices.js';
import type { Budget, LayerSettings, QuantizeOptions } from './types.js';

const aNumber: Check = ['a finite number', Number.isFinite];
const between = (low: number, high: number): Check => [
  `a number from ${low} to ${high}`,
  (value) => typeof value === 'number' && value >= low && value <= high,
];

const LAYER_CHECKS: Record<keyof LayerSettings, Check> = {
  precision: oneOf(...QUANTIZE_CHOICES.precision),
  observer: oneOf(...QUANTIZE_CHOICES.observer),
  percentile: between(50, 100),
  symmetric: aFlag,
  weightObserver: oneOf(...QUANTIZE_CHOICES.weightObserver),
  perChannel: aFlag,
  activationBits: ['7 or 8', (value) => value === 7 || value === 8],
};

const BUDGET_CHECKS: Record<keyof Budget, Check> = {
  decibels: aNumber,
  headDecibels: aNumber,
  agreement: between(0, 1),
  divergence: ['a number above 0', (value) => Number.isFinite(value) && (value as number) > 0],
  score: aNumber,
  metric: [
    'an object with a function `score` and a number `atLeast`',
    (value) => isRecord(value) && aFunction[1](value.score) && Number.isFinite(value.atLeast),
  ],
};

export const QUANTIZE_CHECKS: Record<keyof QuantizeOptions, Check> = {
  calibration: anything,
  mode: oneOf(...QUANTIZE_CHOICES.mode),
  fallback: aFlag,
  budget: ['an object, such as { decibels: 30 }', isRecord],
  modules: ['an object of settings by module path', isRecord],
  ranges: ["a Uint8Array, from an earlier report's ranges", (value) => kindOf(value) === 'Uint8Array'],
  equalize: aFlag,
  biasCorrection: aFlag,
  rounding: oneOf(...QUANTIZE_CHOICES.rounding),
  inputs: oneOf(...QUANTIZE_CHOICES.inputs),
  outputs: oneOf(...QUANTIZE_CHOICES.outputs),
  printAfter: strings,
  stopAfter: aString,
  ...LAYER_CHECKS,
  ...DATA_CHECKS,
  ...taskChecks,
};

export function checkQuantizeOptions(options: QuantizeOptions): void {
  checkOptions('quantize', options, QUANTIZE_CHECKS);
  checkOptions('the budget', options.budget ?? {}, BUDGET_CHECKS);
  for (const [path, settings] of Object.entries(options.modules ?? {})) {
    checkOptions(`the module ${quote(path)}`, settings, LAYER_CHECKS);
  }
  if (options.budget?.score !== undefined && options.budget.metric) {
    fail('invalid-argument', 'a budget takes either score or metric, and not both');
  }
  if (options.budget?.score !== undefined && options.calibration === undefined) {
    fail('invalid-argument', "a budget in the task's measure needs calibration samples");
  }
  if (options.stopAfter !== undefined && options.inputs === 'pixels') {
    fail('invalid-argument', 'stopAfter does not go with inputs: "pixels"; use printAfter to see the steps');
  }
}
