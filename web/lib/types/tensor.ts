/** The array that holds each type's elements. `float16` is held as bits, and `bool` as 0 or 1. */
export interface TensorArrays {
  float32: Float32Array;
  float16: Uint16Array;
  int8: Int8Array;
  uint8: Uint8Array;
  int32: Int32Array;
  int64: BigInt64Array;
  bool: Uint8Array;
}

export type TensorType = keyof TensorArrays;

/** Dense, row-major elements. Checking `type` narrows `data`. */
export type Tensor<Type extends TensorType = TensorType> = {
  [Each in Type]: { readonly type: Each; readonly dims: readonly number[]; readonly data: TensorArrays[Each] };
}[Type];

/** What a feed may be: a `Tensor`, or a tensor of onnxruntime-web. It is checked when it is used. */
export interface TensorLike {
  readonly type: string;
  readonly dims: readonly number[];
  readonly data: ArrayLike<unknown>;
}

/** A model's inputs, by name. */
export type Feeds = Readonly<Record<string, TensorLike>>;
export type Tensors = Record<string, Tensor>;

/** A size, or for a dynamic one its name ("batch"), an expression ("2*h") or "?". */
export type Dim = number | string;

/** real = (stored - zero point) * scale. */
export interface Quantization {
  /** One for the whole tensor, or one for each index or block along `axis`. */
  readonly scales: readonly number[];
  readonly zeroPoints: readonly number[];
  readonly axis?: number;
  readonly blockSize?: number;
}

/** An output, and the input that it feeds in the next run. */
export interface StatePair {
  readonly input: string;
  readonly output: string;
}

export interface StateInfo extends StatePair {
  /** Those of the input. Empty if it is hidden. */
  readonly dims: readonly Dim[];
  /** Set where the model's source hides it, as TFLite does its variables. It is then always inside a session. */
  readonly hidden?: true;
}

/** An input or an output. */
export interface Port {
  readonly name: string;
  readonly type: TensorType;
  /** Empty for a scalar, and where the rank is unknown. */
  readonly dims: readonly Dim[];
  /** Set where the model does not say how many dimensions there are. */
  readonly unknownRank?: true;
  /** Set where the stored integers stand for real numbers. */
  readonly quantization?: Quantization;
  /** Set on an input that has a default value. */
  readonly optional?: true;
}
