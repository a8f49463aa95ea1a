// The task of a model in the optimizer, where its graph and the model that it was made from are known too.
import { TASK_KEY } from '../info.js';
import type { Model, ModelInfo, Summary, Task } from '../types/index.js';
import type { Ending } from './definition.js';
import { taskOf } from './table.js';

/** The operators after which probabilities are still probabilities, and logits logits. */
const KEEPS_KIND =
  /^(Reshape|Flatten|Squeeze|Unsqueeze|Transpose|Identity|Cast|Quantize|Dequantize|Resize|ReduceMean)$/;
const ENDINGS = new Map<string, Ending>([
  ['Softmax', 'softmax'],
  ['LogSoftmax', 'log-softmax'],
  ['Sigmoid', 'sigmoid'],
  ...['Linear', 'MatMul', 'Conv', 'ConvTranspose'].map((op): [string, Ending] => [op, 'linear']),
]);

function endingOf({ nodes, values, outputs }: Summary, output: string): Ending | undefined {
  let value = outputs.find(({ name }) => name === output)?.value;
  for (const { op, operands, results, attributes } of [...nodes].reverse()) {
    if (value === undefined || !results.includes(value)) continue;
    const computed = operands.filter((operand) => values[operand]!.kind !== 'constant');
    const addsBias = op === 'Add' && computed.length === 1;
    // A fused clamp may be what makes probabilities of them.
    if ('max' in attributes) return undefined;
    if (!addsBias && !KEEPS_KIND.test(op)) return ENDINGS.get(op);
    value = computed[0];
  }
  return undefined;
}

const outputNames = ({ outputs }: ModelInfo): string => JSON.stringify(outputs.map(({ name }) => name));

/**
 * A model keeps its parent's task. Only an unsure one is recognized anew, since labels or pinned sizes may settle it,
 * and not where `keep` has added outputs, which would mislead.
 */
export function settleTask(info: ModelInfo, summarize: () => Summary, parent: Model | undefined): Task {
  const entry = info.metadata[TASK_KEY];
  if (parent && entry === undefined) {
    const isSure = parent.task.kind !== 'tensors' && parent.task.doubt === undefined;
    if (isSure || outputNames(parent) !== outputNames(info)) return parent.task;
  }
  if (parent && entry !== undefined && entry === parent.metadata[TASK_KEY]) return parent.task;
  let summary: Summary | undefined;
  return taskOf({ ...info, endingOf: (output) => endingOf((summary ??= summarize()), output) });
}
