// Plain outputs, for a model that has none of the other tasks.
import { toFloat32 } from '../data/numbers.js';
import type { Tensor } from '../types/index.js';
import type { TaskDefinition } from './definition.js';
import { valuesOf } from './outputs.js';

/** Signal to noise. Infinities and NaNs that both have alike, as masked logits are, count as neither. */
function decibelsBetween(expected: Tensor, actual: Tensor | undefined): number {
  if (actual?.data.length !== expected.data.length) return -Infinity;
  const [a, b] = [toFloat32(expected), toFloat32(actual)];
  let [signal, noise] = [0, 0];
  for (let i = 0; i < a.length; i++) {
    if (!Number.isFinite(a[i]) && Object.is(a[i], b[i])) continue;
    signal += a[i]! ** 2;
    noise += (a[i]! - b[i]!) ** 2;
  }
  if (!Number.isFinite(noise)) return -Infinity;
  return noise === 0 ? Infinity : 10 * Math.log10(signal / noise);
}

export const tensors: TaskDefinition<'tensors'> = {
  recognize: () => ({ kind: 'tensors' }),

  /** A quantized output is given as the real numbers that it stands for. */
  decode(run) {
    const entries = run.model.outputs.map(({ name, quantization }): [string, Tensor] => {
      return [name, quantization ? valuesOf(run, name) : run.outputs[name]!];
    });
    return { outputs: Object.fromEntries(entries) };
  },

  /** That of the worst output. */
  score(expected, actual) {
    const each = Object.entries(expected.outputs).map(([name, tensor]) =>
      decibelsBetween(tensor, actual.outputs[name]),
    );
    return { measure: 'decibels', value: Math.min(...each), weight: 1 };
  },
};
