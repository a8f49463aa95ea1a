// Prints the library's verdict.
import type { Grade, Precision, Verdict } from 'netfold';
import { plural, showBytes, showMilliseconds } from './format.js';

const TITLES: Record<Grade, string> = { good: 'good to use', check: 'check it first', bad: 'not fit to use' };

const PRECISIONS: Record<Precision, string> = {
  int8: 'in int8',
  dynamic: 'in int8 on inputs quantized as they come',
  int4: 'on integers with int4 weights',
  'int8-weights': 'in float with int8 weights',
  'int4-weights': 'in float with int4 weights',
  float16: 'in float with float16 weights',
  float: 'in float with float32 weights',
};

export function describeLayers({ layers }: Verdict): string {
  const counts = Object.entries(PRECISIONS).flatMap(([precision, words]) => {
    const count = layers[precision as Precision];
    return count ? [{ count, words }] : [];
  });
  const total = counts.reduce((sum, { count }) => sum + count, 0);
  const parts = counts.map(
    ({ count, words }, i) => `${count} ${i > 0 ? '' : count > 1 ? 'compute ' : 'computes '}${words}`,
  );
  return total === 0
    ? 'It has no layers with weights.'
    : `Of ${plural(total, 'layer')} with weights, ${parts.join(', ')}.`;
}

export function describeVerdict({ grade, summary, reasons, answers = [], size, memory, speed }: Verdict): string[] {
  const costs = [
    size && `file ${showBytes(size.before)} to ${showBytes(size.after)}`,
    memory && `session ${showBytes(memory.before)} to ${showBytes(memory.after)}`,
    speed && `a run ${showMilliseconds(speed.before)} to ${showMilliseconds(speed.after)}`,
  ].filter((part) => part !== undefined);
  return [
    `Verdict: ${TITLES[grade]}. ${summary}`,
    ...reasons.map(({ message }) => `  - ${message}`),
    ...answers.flatMap(({ prompt, before, after }) => [
      `Prompt: ${JSON.stringify(prompt)}`,
      `  original: ${JSON.stringify(before)}`,
      `  new:      ${JSON.stringify(after)}`,
    ]),
    ...(costs.length > 0 ? [`Before and after: ${costs.join('; ')}.`] : []),
  ];
}
