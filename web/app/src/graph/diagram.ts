// A model's summary as boxes and arrows.
import type { NodeSummary, Summary } from 'netfold';
import * as format from '../format.js';

export interface Stage {
  readonly title: string;
  readonly summary: Summary;
}

export interface Box {
  readonly title: string;
  readonly subtitle: string;
  /** The names by which it is searched, and followed from one stage to the next. */
  readonly names: readonly string[];
  /** Absent for an input or an output. */
  readonly node?: NodeSummary;
  /** The value that it gives, or for an output takes. */
  readonly value?: number;
  readonly look: 'port' | 'plain' | 'fused' | 'integer';
}

export type Arrow = readonly [from: number, to: number];

/** Boxes stand in an order in which they can run, with each input just before its first use. */
export interface Diagram {
  readonly boxes: readonly Box[];
  readonly arrows: readonly Arrow[];
}

/** Passes put these beside an operator, and they carry the names of that one. */
export const ADDED = new Set(['Transpose', 'Reshape', 'Quantize', 'Dequantize']);

/** The operator that each of the source model's nodes was. */
export function sourceOperators(original: Summary): Map<string, string> {
  const operators = new Map<string, string>();
  for (const { op, sources } of original.nodes) {
    for (const source of sources)
      if (!operators.has(source) || ADDED.has(operators.get(source)!)) operators.set(source, op);
  }
  return operators;
}

function boxOf(node: NodeSummary, summary: Summary, operators: ReadonlyMap<string, string>): Box {
  const result = summary.values[node.results[0] ?? -1];
  const parts = node.sources.flatMap((source) => operators.get(source) ?? []);
  const integer = [...node.operands, ...node.results].some(
    (id) => summary.values[id]?.kind !== 'constant' && summary.values[id]?.quantization,
  );
  const fused = parts.length > 1 && !ADDED.has(node.op);
  return {
    title: node.op,
    subtitle: fused ? parts.join(' + ') : format.shape(result?.dims ?? []),
    names: node.sources,
    node,
    value: node.results[0],
    look: integer ? 'integer' : fused ? 'fused' : 'plain',
  };
}

export function diagramOf(summary: Summary, operators: ReadonlyMap<string, string>): Diagram {
  const boxes: Box[] = [];
  const producers = new Map<number, number>();
  const inputs = new Map(summary.inputs.map((port) => [port.value, port]));
  const portBox = ({ name, dims, value }: Summary['inputs'][number]): Box => ({
    title: name,
    subtitle: format.shape(dims),
    names: [name],
    value,
    look: 'port',
  });
  const uses: (readonly [value: number, user: number])[] = [];

  function add(box: Box, operands: readonly number[]): number {
    for (const value of operands) {
      if (inputs.has(value) && !producers.has(value)) producers.set(value, boxes.push(portBox(inputs.get(value)!)) - 1);
    }
    for (const value of new Set(operands)) uses.push([value, boxes.length]);
    return boxes.push(box) - 1;
  }

  for (const node of summary.nodes) {
    const index = add(boxOf(node, summary, operators), node.operands);
    for (const value of [...node.results, ...node.regions.flatMap((region) => region.inputs)])
      producers.set(value, index);
  }
  for (const port of summary.outputs) add(portBox(port), [port.value]);

  const arrows = uses.flatMap(([value, user]): Arrow[] =>
    producers.has(value) ? [[producers.get(value)!, user]] : [],
  );
  return { boxes, arrows };
}

/** What people call operators, where that is not the operator's name with spaces in it. */
const SPOKEN: Readonly<Record<string, string>> = {
  Add: 'addition',
  AveragePool: 'average pooling avgpool',
  BatchNormalization: 'batch normalisation',
  Clip: 'clamp relu6',
  Concat: 'concatenate concatenation',
  Conv: 'convolution',
  ConvTranspose: 'transposed convolution deconvolution',
  Div: 'divide division',
  LayerNormalization: 'layer normalisation',
  Linear: 'fully connected dense gemm',
  MatMul: 'matrix multiplication',
  MaxPool: 'max pooling',
  Mul: 'multiply multiplication',
  Resize: 'upsample interpolate',
  Silu: 'swish',
  Sub: 'subtract subtraction',
};

/** So that "batch norm", "batch_norm" and "BatchNorm" are one word. */
const squeezed = (text: string): string => text.toLowerCase().replace(/[\s_-]/g, '');

export function search({ boxes }: Diagram, query: string): number[] {
  const wanted = squeezed(query);
  if (wanted === '') return [];
  function matches({ title, subtitle, names }: Box): boolean {
    const operators = [title, ...subtitle.split(' + ')];
    const spoken = operators.flatMap((op) => (Object.hasOwn(SPOKEN, op) ? [SPOKEN[op]!] : []));
    return [title, subtitle, ...names, ...spoken].some((text) => squeezed(text).includes(wanted));
  }
  return boxes.flatMap((box, index) => (matches(box) ? [index] : []));
}
