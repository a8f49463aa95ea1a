// Finds a model's outputs, and reads them as real numbers.
import { toFloat32 } from '../data/numbers.js';
import { fail, quote } from '../errors.js';
import { showDims } from '../tensor.js';
import type { ClassScore, ModelInfo, Port, Tensor } from '../types/index.js';
import type { Run } from './definition.js';

export type Values = Tensor<'float32'>;

function showOutputs({ outputs }: ModelInfo): string {
  return outputs.map((port) => `${quote(port.name)} ${port.type} ${showDims(port.dims)}`).join(', ');
}

export function outputNamed(model: ModelInfo, name: string): Port {
  const port = model.outputs.find((output) => output.name === name);
  return port ?? fail('invalid-argument', `the model has no output ${quote(name)}; it gives ${showOutputs(model)}`);
}

/** The output of that name, or all of them. */
export function outputsToTry(model: ModelInfo, name: string | undefined): readonly Port[] {
  return name === undefined ? model.outputs : [outputNamed(model, name)];
}

export function failToFit(model: ModelInfo, what: string, needs: string): never {
  return fail('invalid-argument', `${what} needs ${needs}, but the model gives ${showOutputs(model)}`);
}

/** It may share the output's data. */
export function valuesOf({ model, outputs }: Run, name: string): Values {
  const { quantization } = outputNamed(model, name);
  const tensor = outputs[name]!;
  if (tensor.type === 'float32') return tensor;
  return { type: 'float32', dims: tensor.dims, data: toFloat32(tensor, quantization) };
}

export const sigmoid = (logit: number): number => 1 / (1 + Math.exp(-logit));

export function softmax(logits: Float32Array): Float32Array {
  const largest = logits.reduce((a, b) => Math.max(a, b));
  const powers = logits.map((logit) => Math.exp(logit - largest));
  const sum = powers.reduce((a, b) => a + b);
  return powers.map((power) => power / sum);
}

/** Rounding may take a probability a little past its bounds. */
export function mayBeProbabilities(values: Float32Array): boolean {
  return values.every((value) => value >= -1e-3 && value <= 1.01);
}

export function classScore(index: number, score: number, label: string | undefined): ClassScore {
  return label === undefined ? { index, score } : { index, label, score };
}
