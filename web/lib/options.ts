import { fail, kindOf, quote } from './errors.js';

/** What an option must be, in words, and the test of that. */
export type Check = readonly [expected: string, test: (value: unknown) => boolean];

export function isRecord(value: unknown): value is Record<string, unknown> {
  return kindOf(value) === 'Object';
}

export function isSize(value: unknown): value is number {
  return Number.isSafeInteger(value) && (value as number) >= 0;
}

export function isListOf<T>(value: unknown, test: (item: unknown) => item is T): value is T[] {
  return Array.isArray(value) && Array.from(value).every(test);
}

export function isString(value: unknown): value is string {
  return typeof value === 'string';
}

export const anything: Check = ['anything', () => true];
export const aString: Check = ['a string', isString];
export const aFlag: Check = ['true or false', (value) => typeof value === 'boolean'];
export const aFunction: Check = ['a function', (value) => typeof value === 'function'];
export const aCount: Check = ['a whole number above 0', (value) => isSize(value) && value > 0];
export const strings: Check = ['an array of strings', (value) => isListOf(value, isString)];
export const aSignal: Check = ['an AbortSignal', (value) => typeof (value as AbortSignal).aborted === 'boolean'];
export const shapesByName: Check = [
  'an object of shapes, such as { x: [1, 3, 224, 224] }',
  (value) => isRecord(value) && Object.values(value).every((shape) => isListOf(shape, isSize)),
];
export const taskChecks = { onProgress: aFunction, signal: aSignal };

export function oneOf(...choices: readonly string[]): Check {
  return [`one of ${choices.map(quote).join(', ')}`, (value) => choices.includes(value as string)];
}

/** Refuses unknown options too: a misspelled one would otherwise change the result in silence. */
export function checkOptions(owner: string, options: unknown, checks: Readonly<Record<string, Check>>): void {
  if (!isRecord(options)) fail('invalid-argument', `the options of ${owner} must be an object, not ${kindOf(options)}`);
  for (const [name, value] of Object.entries(options)) {
    const check = Object.hasOwn(checks, name) ? checks[name] : undefined;
    if (!check) {
      fail('invalid-argument', `${owner} has no option ${quote(name)}; it has ${Object.keys(checks).join(', ')}`);
    }
    const [expected, test] = check;
    if (value !== undefined && (value === null || !test(value))) {
      fail('invalid-argument', `the option ${name} of ${owner} must be ${expected}`);
    }
  }
}
