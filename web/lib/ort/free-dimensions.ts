// onnxruntime fixes dynamic sizes by their names, where netfold pins whole inputs.
import type { InferenceSession } from '../libraries/onnxruntime-common.js';
import type { Port } from '../types/index.js';

export type Overrides = InferenceSession.SessionOptions['freeDimensionOverrides'];

export function overridden(ports: readonly Port[], overrides: Overrides): Port[] {
  const sizes = new Map<unknown, number>(Object.entries(overrides ?? {}));
  return ports.map((port) => ({ ...port, dims: port.dims.map((dim) => sizes.get(dim) ?? dim) }));
}

/** The shapes of the inputs that the overrides leave with no dynamic size. */
export function pinnedShapes(inputs: readonly Port[], overrides: Overrides): Record<string, readonly number[]> {
  const dynamic = inputs.filter(({ dims }) => dims.some((dim) => typeof dim === 'string'));
  const pinned = overridden(dynamic, overrides).flatMap(({ name, dims }) =>
    dims.every((dim) => typeof dim === 'number') ? [[name, dims] as const] : [],
  );
  return Object.fromEntries(pinned);
}
