// Whether a search by embeddings finds the same things with the new model.
import { sum } from './statistics.js';

const NEIGHBOURS = 5;

function dot(a: Float32Array, b: Float32Array): number {
  let total = 0;
  for (let i = 0; i < a.length; i++) total += a[i]! * b[i]!;
  return total;
}

function nearest(vectors: readonly Float32Array[], of: number): number[] {
  const similarities = vectors.map((vector) => dot(vector, vectors[of]!));
  const others = [...vectors.keys()].filter((index) => index !== of);
  return others.sort((a, b) => similarities[b]! - similarities[a]!).slice(0, NEIGHBOURS);
}

/** The share of each sample's five nearest neighbours that stay so. Undefined if there are too few to choose from. */
export function keptNeighbours(expected: readonly Float32Array[], actual: readonly Float32Array[]): number | undefined {
  if (expected.length < 4 * NEIGHBOURS) return undefined;
  const kept = expected.map((_, index) => {
    const wanted = nearest(expected, index);
    return nearest(actual, index).filter((other) => wanted.includes(other)).length;
  });
  return sum(kept) / (NEIGHBOURS * expected.length);
}
