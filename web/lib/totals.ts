import type { Totals } from './types/index.js';

type Counts = Readonly<Record<string, number>>;

function addCounts(a: Counts, b: Counts): Counts {
  return Object.fromEntries(Object.keys({ ...a, ...b }).map((key) => [key, (a[key] ?? 0) + (b[key] ?? 0)]));
}

export function addTotals(a: Totals, b: Totals): Totals {
  return {
    nodes: a.nodes + b.nodes,
    operators: addCounts(a.operators, b.operators),
    layers: addCounts(a.layers, b.layers),
    parameters: a.parameters + b.parameters,
    weightBytes: a.weightBytes + b.weightBytes,
    multiplyAdds: a.multiplyAdds + b.multiplyAdds,
    multiplyAddsExact: a.multiplyAddsExact && b.multiplyAddsExact,
  };
}
