import type { NodeSummary, Summary } from './types/index.js';

/**
 * An ONNX model as its file has it. Importing puts a Transpose on either side of each spatial operator, under that
 * operator's name. Counting those as the user's would flatter the folding that takes them out again.
 */
export function asExported(summary: Summary): Summary {
  const named = new Set(summary.nodes.filter(({ op }) => op !== 'Transpose').flatMap(({ sources }) => sources));
  const isAdded = ({ op, sources }: NodeSummary): boolean =>
    op === 'Transpose' && sources.some((name) => named.has(name));
  const producers = new Map(summary.nodes.flatMap((node) => node.results.map((value) => [value, node])));

  // Each channels-last value gives way to the one on the far side of its Transpose.
  const outer = new Map<number, number>();
  for (const { operands, results, sources } of summary.nodes.filter(isAdded)) {
    const [operand = -1, result = -1] = [operands[0], results[0]];
    const producer = producers.get(operand);
    if (producer && !isAdded(producer) && producer.sources[0] === sources[0]) outer.set(operand, result);
    else outer.set(result, operand);
  }
  const outermost = (value: number): number => outer.get(value) ?? value;

  const kept = summary.nodes.filter((node) => !isAdded(node));
  const ids = new Map(kept.map(({ id }, index) => [id, index]));
  const nodes = kept.map((node, id) => ({
    ...node,
    id,
    ...(node.parent !== undefined && { parent: ids.get(node.parent) }),
    operands: node.operands.map(outermost),
    results: node.results.map(outermost),
    regions: node.regions.map((region) => ({ ...region, nodes: region.nodes.flatMap((old) => ids.get(old) ?? []) })),
  }));
  const operators: Record<string, number> = {};
  for (const { op } of nodes) operators[op] = (operators[op] ?? 0) + 1;
  const outputs = summary.outputs.map((port) => ({ ...port, value: outermost(port.value) }));
  return { ...summary, nodes, outputs, totals: { ...summary.totals, nodes: nodes.length, operators } };
}
