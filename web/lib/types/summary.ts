import type { Precision } from '../wasm/native.js';
import type { Dim, Port, Quantization, TensorType } from './tensor.js';

/** An input, a constant or a node's result. Its id is its index in `Summary.values`. */
export interface ValueSummary {
  readonly kind: 'input' | 'constant' | 'result';
  /** What the source model called it. Perhaps empty, and not unique. */
  readonly name: string;
  readonly type: TensorType | 'int4';
  readonly dims: readonly Dim[];
  readonly unknownRank?: true;
  readonly quantization?: Quantization;
  /** Of a constant: its stored size. */
  readonly bytes?: number;
  /** Of a constant of up to 8 elements: the numbers that they stand for. */
  readonly elements?: readonly number[];
}

export type AttributeValue = number | string | readonly number[];

/** The body of a Loop or a branch of an If. Its inputs are values of its own. */
export interface RegionSummary {
  readonly inputs: readonly number[];
  readonly outputs: readonly number[];
  /** The ids of the nodes directly in it. */
  readonly nodes: readonly number[];
}

export interface NodeSummary {
  /** Its index in `Summary.nodes`. */
  readonly id: number;
  readonly op: string;
  /** The names of the source model's nodes that it came from: several after a fusion. */
  readonly sources: readonly string[];
  /** Those that differ from their defaults. A fused clamp shows as `min` and `max`. */
  readonly attributes: Readonly<Record<string, AttributeValue>>;
  /** Indices in `Summary.values`. */
  readonly operands: readonly number[];
  readonly results: readonly number[];
  /** The size of its constant operands. */
  readonly weightBytes: number;
  /** In one run, with dynamic sizes counted as 1. */
  readonly multiplyAdds: number;
  /** Whether its weights are constant, so that a session packs them once. */
  readonly prepacked: boolean;
  /** Of a layer with weights: how a session computes it, and how those are stored. */
  readonly precision?: Precision;
  readonly regions: readonly RegionSummary[];
  /** The id of the node in whose region it stands. */
  readonly parent?: number;
}

export interface Totals {
  readonly nodes: number;
  /** How many nodes there are of each operator. */
  readonly operators: Readonly<Record<string, number>>;
  /** How many layers with weights have each precision. Only `int8` and `dynamic` compute on integers. */
  readonly layers: Readonly<Partial<Record<Precision, number>>>;
  /** The elements and the bytes of all constants, a shared one counted once. */
  readonly parameters: number;
  readonly weightBytes: number;
  readonly multiplyAdds: number;
  /** False where dynamic sizes or control flow make `multiplyAdds` an estimate. */
  readonly multiplyAddsExact: boolean;
}

/** One method of a model, as plain data that `postMessage` can copy. */
export interface Summary {
  readonly method: string;
  /** `value` is an index in `values`. */
  readonly inputs: readonly (Port & { readonly value: number })[];
  readonly outputs: readonly (Port & { readonly value: number })[];
  /** In the order in which they run, each followed by those in its regions. Constants are not nodes. */
  readonly nodes: readonly NodeSummary[];
  readonly values: readonly ValueSummary[];
  readonly totals: Totals;
}
