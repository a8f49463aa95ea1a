"""How to draw each operator, with operands and options that a converter could have written."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from builder import BOOL, FLOAT, INT, Graph, Tensor, Type, options
from draft import Draft, Unfit, Value

QUANTIZED = ("qint8", "quint8")
REALS = ("float32", "float32", *QUANTIZED)
INTEGERS = ("int32", "int64", "int8", "uint8")
NUMBERS = (*REALS, *REALS, *INTEGERS)
ANY = (*NUMBERS, "bool")
INDICES = ("int32", "int64")
# LiteRT's arithmetic takes bytes without a scale to have a scale of zero.
SCALED = (*REALS, *REALS, *INDICES)

Draw = Callable[[Draft, Value], Value]


@dataclass
class Operator:
    draw: Draw
    families: tuple[str, ...]
    ranks: range
    is_steep: bool
    """Whether it can magnify an error in its operand, which therefore must have none."""

    def takes(self, x: Value) -> bool:
        return (
            x.family in self.families and x.rank in self.ranks and x.data.size > 0 and not (self.is_steep and x.error)
        )


OPERATORS: list[Operator] = []


def operator(
    families: tuple[str, ...], least: int = 0, most: int = 5, *, steep: bool = False, weight: int = 1
) -> Callable[[Draw], None]:
    return lambda draw: OPERATORS.extend([Operator(draw, families, range(least, most + 1), steep)] * weight)


def activation(g: Draft) -> dict[str, int]:
    return {"fusedActivationFunction": g.one_of(0, 0, 1, 2, 3)}


def broadcastable(g: Draft, x: Value) -> list[int]:
    if g.chance(0.4):
        return x.shape
    shape = [g.pick(1, 3) if size == 1 else g.one_of(size, size, 1) for size in x.shape]
    return [2, *shape] if x.rank < 4 and g.chance(0.1) else shape[g.pick(0, x.rank) :]


def shuffled(g: Draft, *values: Value) -> list[Value]:
    return [values[i] for i in g.random.permutation(len(values))]


def fixed_type(x: Value, scale: float, unsigned_zero: int) -> Type:
    """For the operators whose quantized result has one scale in all models."""
    return FLOAT if x.kind.scale is None else Type(x.kind.dtype, scale, unsigned_zero + np.iinfo(x.kind.dtype).min)


@operator(SCALED, weight=4)
def gentle_function(g: Draft, x: Value) -> Value:
    name = g.one_of("ABS", "NEG", "RELU", "RELU6", "RELU_N1_TO_1", "RELU_0_TO_1", "SIN", "COS", "ELU", "LEAKY_RELU")
    table = options("LeakyRelu", alpha=g.random.uniform(0, 1)) if name == "LEAKY_RELU" else None
    if name == "NEG" and x.kind.scale and x.error:
        raise Unfit  # It negates the stored bytes, and the lowest wraps around.
    return g.apply(name, x, out=g.like(x), table=table, steps=1)


@operator(REALS, weight=2)
def squashing(g: Draft, x: Value) -> Value:
    if g.chance():
        return g.apply("LOGISTIC", x, out=fixed_type(x, 1 / 256, 0), steps=1)
    return g.apply("TANH", x, out=fixed_type(x, 1 / 128, 128), steps=1)


@operator(REALS, weight=2)
def gate(g: Draft, x: Value) -> Value:
    if g.chance():
        return g.apply("HARD_SWISH", x, out=g.like(x), steps=1, error=x.error / 2)
    table = options("Gelu", approximate=g.chance())
    return g.apply("GELU", x, out=g.like(x), table=table, steps=1, error=x.error / 2)


@operator((*REALS, "int32"), steep=True, weight=3)
def steep_function(g: Draft, x: Value) -> Value:
    name = g.one_of("EXP", "SQUARE", "SQRT", "RSQRT", "LOG")
    if name in ("SQRT", "RSQRT", "LOG"):
        least = g.fixed(np.asarray(min(x.kind.zero_point + 5, 127) if x.kind.scale else 0.1, x.kind.dtype), x.kind)
        x = g.apply("MAXIMUM", x, least, out=x.kind)
        if x.reals.min() <= 0:
            raise Unfit
    return g.apply(name, x, out=g.like(x), steps=1)


@operator(("float32", "int32"), steep=True, weight=2)
def rounding(g: Draft, x: Value) -> Value:
    return g.apply(g.one_of("CEIL", "FLOOR", "ROUND", "SIGN"), x, out=x.kind)


@operator(SCALED, weight=5)
def arithmetic(g: Draft, x: Value) -> Value:
    name = g.one_of("Add", "Sub", "Mul")
    y = g.operand(broadcastable(g, x), g.like(x))
    error = x.error * y.peak if name == "Mul" else 0
    table = options(name, **activation(g))
    return g.apply(name.upper(), *shuffled(g, x, y), out=g.like(x, 2), table=table, steps=1, error=error)


@operator(NUMBERS, steep=True, weight=3)
def division(g: Draft, x: Value) -> Value:
    name = g.one_of("DIV", "FLOOR_DIV", "FLOOR_MOD")
    if name == "DIV" and x.family not in SCALED:
        raise Unfit
    kind = g.like(x)
    divisors = g.numbers(broadcastable(g, x), kind.dtype)
    # A byte by -1 can overflow, and LiteRT's DIV does where a quantized quotient is far under one step.
    distances = np.abs(divisors.astype("float32") - kind.zero_point)
    is_unfit = (distances == 0) | (divisors == -1) | ((distances > 30) & (kind.scale is not None))
    divisors = np.where(is_unfit, kind.zero_point ^ 2, divisors)
    table = options("Div", **activation(g)) if name == "DIV" else None
    return g.apply(name, x, g.operand([], kind, divisors), out=g.like(x), table=table, steps=1)


@operator((*REALS, "int32"), steep=True, weight=2)
def powers(g: Draft, x: Value) -> Value:
    shape = broadcastable(g, x)
    if x.kind.scale is None and x.peak < 1000 and g.chance():
        return g.apply("POW", x, g.operand(shape, x.kind, g.random.integers(0, 4, shape)), out=x.kind, steps=1)
    return g.apply("SQUARED_DIFFERENCE", x, g.operand(shape, g.like(x)), out=g.like(x, 4), steps=1)


@operator(NUMBERS, weight=2)
def extreme(g: Draft, x: Value) -> Value:
    return g.apply(g.one_of("MAXIMUM", "MINIMUM"), *shuffled(g, x, g.operand(broadcastable(g, x), x.kind)), out=x.kind)


@operator(REALS, 1, 4)
def prelu(g: Draft, x: Value) -> Value:
    slopes = g.operand([g.one_of(size, 1) for size in x.shape[g.pick(0, x.rank - 1) :]], g.like(x, 0.2))
    return g.apply("PRELU", x, slopes, out=g.like(x), steps=1, error=x.error * slopes.peak)


@operator(("float32", "int32"))
def add_all(g: Draft, x: Value) -> Value:
    return g.apply("ADD_N", x, *(g.operand(x.shape, x.kind) for _ in range(g.pick(1, 3))), out=x.kind, steps=1)


@operator(ANY, 0, 4, steep=True, weight=2)
def comparison(g: Draft, x: Value) -> Value:
    name = g.one_of("EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL")
    return g.apply(name, *shuffled(g, x, g.operand(broadcastable(g, x), x.kind)), out=BOOL)


@operator(("bool",), 0, 4)
def logic(g: Draft, x: Value) -> Value:
    if g.chance(0.3):
        return g.apply("LOGICAL_NOT", x, out=BOOL)
    return g.apply(g.one_of("LOGICAL_AND", "LOGICAL_OR"), x, g.operand(broadcastable(g, x), BOOL), out=BOOL)


@operator(("int32", "int8", "uint8"), 0, 4)
def bits(g: Draft, x: Value) -> Value:
    shape = broadcastable(g, x)
    if g.chance():
        return g.apply("BITWISE_XOR", x, g.operand(shape, x.kind), out=x.kind)
    return g.apply("RIGHT_SHIFT", x, g.operand(shape, x.kind, g.random.integers(0, 8, shape)), out=x.kind)


@operator(ANY, weight=2)
def select(g: Draft, x: Value) -> Value:
    if x.data.size == 1:
        raise Unfit  # LiteRT would keep the result's declared shape, which is not known yet.
    if g.chance():
        condition = g.operand(g.one_of(x.shape, x.shape[:1], []), BOOL)
        return g.apply("SELECT", condition, *shuffled(g, x, g.operand(x.shape, x.kind)), out=x.kind)
    other = g.operand(broadcastable(g, x), x.kind)
    return g.apply("SELECT_V2", g.operand(broadcastable(g, x), BOOL), *shuffled(g, x, other), out=x.kind)


@operator(ANY, steep=True, weight=2)
def cast(g: Draft, x: Value) -> Value:
    if x.family == "float32" and g.chance():
        # A power of two leaves the product exact.
        x = g.apply("MUL", x, g.fixed(np.asarray(128, "float32"), FLOAT), out=FLOAT, table=options("Mul"))
    return g.apply("CAST", x, out=Type(g.one_of("float32", "bool", *INTEGERS)))


@operator(REALS, weight=3)
def conversion(g: Draft, x: Value) -> Value:
    if x.kind.scale is not None and g.chance():
        return g.apply("DEQUANTIZE", x, out=FLOAT, steps=1)
    return g.apply("QUANTIZE", x, out=g.kind(g.one_of(*QUANTIZED)), steps=1)


def four_bit_weights(g: Draft, shape: list[int], kind: Type) -> Value:
    codes = g.random.integers(-7, 8, shape).astype("int8")
    pairs = codes.reshape(-1, 2)
    tensor = g.constant(pairs[:, 0] & 15 | pairs[:, 1] << 4, kind)
    g.table_of(tensor).type, g.table_of(tensor).shape = schema.TensorType.INT4, shape
    return Value(tensor.index, kind, codes)


def layer(g: Draft, name: str, x: Value, shape: list[int], axis: int, table: Any, *before: Any) -> Value:
    """An operator with weights of that shape, whose output channels lie along `axis`, and perhaps a bias."""
    outputs = shape[axis]
    depth = math.prod(shape) // outputs
    scale = 0.02 / math.sqrt(depth)
    scales = [float(np.float32(scale * g.random.uniform(0.5, 1))) for _ in range(g.one_of(1, outputs))]
    form = x.family if x.kind.scale else g.one_of("float32", "float32", "float16", "hybrid", "dequantized")
    if form in ("float32", "float16"):
        data = (g.numbers(shape, "float32") / math.sqrt(depth)).astype(form)
        weights = g.fed(data, FLOAT, False) if form == "float32" and g.chance(0.2) else g.fixed(data, Type(form))
    elif form == "quint8":
        weights = g.fixed(g.numbers(shape, "uint8"), Type("uint8", scales[0], g.pick(100, 156)))
    else:
        weights = g.fixed(np.maximum(g.numbers(shape, "int8"), -127), Type("int8", scales, axis=axis))
        if form != "dequantized" and shape[-1] % 2 == 0 and g.chance(0.2):
            weights = four_bit_weights(g, shape, Type("int8", [16 * each for each in scales], axis=axis))
    gain = float(np.abs(np.moveaxis(weights.reals, axis, 0)).reshape(outputs, -1).sum(1).max())
    source = g.op("DEQUANTIZE", weights, out=Type(shape=shape)) if form in ("float16", "dequantized") else weights

    bias = None
    if x.kind.scale is not None:
        sums = Type("int32", [x.step * each for each in np.atleast_1d(weights.kind.scale or 1)])
        bias = g.constant(g.random.integers(-3000, 3000, outputs).astype("int32"), sums)
    elif name in ("CONV_2D", "DEPTHWISE_CONV_2D") or g.chance(0.8):
        bias = g.operand([outputs], FLOAT) if g.chance(0.2) else g.weights(outputs)
    # For a hybrid layer, LiteRT rounds the input to 8 bits.
    error = gain * (x.error + (x.peak / 200 if form == "hybrid" else 0))
    inputs = [*before, source, x] if before else [x, source]
    return g.apply(name, *inputs, *([bias] if bias else []), out=g.like(x, 2), table=table, steps=1, error=error)


def window(g: Draft, sizes: list[int], may_dilate: bool) -> tuple[list[int], dict[str, int]]:
    """A kernel that fits, and the options that go with it."""
    padding = g.pick(0, 1)
    settings = {"padding": padding, **activation(g)}
    kernel = []
    for letter, size in zip("DHW"[-len(sizes) :], sizes, strict=True):
        dilation = g.one_of(1, 1, 2, 3) if may_dilate else 1
        kernel.append(g.pick(1, min(4, (size - 1) // dilation + 1) if padding == schema.Padding.VALID else 5))
        settings[f"stride{letter}"] = g.one_of(1, 1, 2, 3)
        if may_dilate:
            settings[f"dilation{letter}Factor"] = dilation
    return kernel, settings


@operator(REALS, 4, 4, weight=5)
def convolution(g: Draft, x: Value) -> Value:
    kernel, settings = window(g, x.shape[1:3], True)
    groups = g.one_of(1, 1, *(count for count in (2, 3) if x.shape[3] % count == 0))
    shape = [groups * g.pick(1, 5), *kernel, x.shape[3] // groups]
    return layer(g, "CONV_2D", x, shape, 0, options("Conv2D", **settings))


@operator(REALS, 4, 4, weight=4)
def depthwise_convolution(g: Draft, x: Value) -> Value:
    kernel, settings = window(g, x.shape[1:3], True)
    multiplier = g.one_of(1, 1, 2, 3)
    table = options("DepthwiseConv2D", depthMultiplier=multiplier, **settings)
    return layer(g, "DEPTHWISE_CONV_2D", x, [1, *kernel, x.shape[3] * multiplier], 3, table)


@operator(("float32",), 5, 5)
def volume_convolution(g: Draft, x: Value) -> Value:
    kernel, settings = window(g, x.shape[1:4], True)
    outputs = g.pick(1, 4)
    weights = g.fixed(g.numbers([*kernel, x.shape[4], outputs], "float32"), FLOAT)
    error = x.error * np.abs(weights.data).sum()
    table = options("Conv3D", **settings)
    return g.apply("CONV_3D", x, weights, g.weights(outputs), out=FLOAT, table=table, steps=1, error=error)


@operator(REALS, 4, 4, weight=4)
def transposed_convolution(g: Draft, x: Value) -> Value:
    kernel, strides, padding = g.picks(2, 1, 5), g.picks(2, 1, 4), g.pick(0, 1)
    # Each of these sizes is one that a convolution would turn into the input's.
    sizes = [
        (size - 1) * stride + (taps if padding == schema.Padding.VALID else 1) + g.pick(0, stride - 1)
        for size, taps, stride in zip(x.shape[1:3], kernel, strides, strict=True)
    ]
    outputs = g.pick(1, 4)
    table = options("TransposeConv", padding=padding, strideH=strides[0], strideW=strides[1], **activation(g))
    return layer(g, "TRANSPOSE_CONV", x, [outputs, *kernel, x.shape[3]], 0, table, [x.shape[0], *sizes, outputs])


@operator(REALS, 1, weight=4)
def dense(g: Draft, x: Value) -> Value:
    keeps = g.chance()
    depth = math.prod(x.shape[-1 if keeps else g.one_of(-1, -2) :])
    table = options("FullyConnected", keepNumDims=keeps, asymmetricQuantizeInputs=g.chance(), **activation(g))
    return layer(g, "FULLY_CONNECTED", x, [g.pick(1, 9), depth], 0, table)


@operator(("float32", "float32", "qint8", "qint8", "int8"), 2, weight=3)
def matrix_product(g: Draft, x: Value) -> Value:
    turns_x, turns_y = g.chance(), g.chance()
    depth = x.shape[-2 if turns_x else -1]
    batches = [g.pick(1, 2) if size == 1 else g.one_of(size, 1) for size in x.shape[g.pick(0, x.rank - 2) : -2]]
    shape = batches + [depth, g.pick(1, 5)][:: -1 if turns_y else 1]
    is_hybrid = x.family == "float32" and x.rank <= 3 and g.chance()
    y = g.fixed(g.noise(*shape, dtype="int8"), Type("int8", 0.01)) if is_hybrid else g.operand(shape, g.like(x))
    gives_sums = x.family == "int8" or (x.family == "qint8" and not x.error and g.chance(0.2))
    error = depth * y.peak * (x.error + (x.peak / 200 if is_hybrid else 0))
    table = options("BatchMatMul", adjX=turns_x, adjY=turns_y)
    return g.apply("BATCH_MATMUL", x, y, out=INT if gives_sums else g.like(x, 6), table=table, steps=1, error=error)


@operator(REALS, 4, 4, weight=4)
def pool(g: Draft, x: Value) -> Value:
    kernel, settings = window(g, x.shape[1:3], False)
    table = options("Pool2D", filterHeight=kernel[0], filterWidth=kernel[1], **settings)
    name = g.one_of("MAX_POOL_2D", "MAX_POOL_2D", "AVERAGE_POOL_2D", "AVERAGE_POOL_2D", "L2_POOL_2D")
    return g.apply(name, x, out=x.kind, table=table, steps=1)


@operator((*REALS, "uint8"), 4, 4, weight=4)
def resize(g: Draft, x: Value) -> Value:
    lengths = [size * g.pick(1, 3) for size in x.shape[1:3]] if g.chance() else g.picks(2, 1, 12)
    if x.family == "qint8" and max(lengths) > 12:
        raise Unfit  # LiteRT steps through an int8 image in 1024ths of a pixel, and drifts along a longer axis.
    sizes = g.setting(lengths)
    corners, centers = g.one_of((False, False), (True, False), (False, True))
    if g.chance():
        table = options("ResizeBilinear", alignCorners=corners, halfPixelCenters=centers)
        return g.apply("RESIZE_BILINEAR", x, sizes, out=x.kind, table=table, steps=1, error=x.family == "uint8")
    table = options("ResizeNearestNeighbor", alignCorners=corners, halfPixelCenters=centers)
    return g.apply("RESIZE_NEAREST_NEIGHBOR", x, sizes, out=x.kind, table=table)


@operator(REALS, 1, 4, steep=True, weight=3)
def normalization(g: Draft, x: Value) -> Value:
    name = g.one_of("SOFTMAX", "SOFTMAX", "LOG_SOFTMAX", "L2_NORMALIZATION")
    if name == "SOFTMAX":
        table = options("Softmax", beta=g.one_of(1, 1, 0.5, 2.5))
        return g.apply(name, x, out=fixed_type(x, 1 / 256, 0), table=table, steps=1)
    if name == "LOG_SOFTMAX":
        return g.apply(name, x, out=fixed_type(x, 1 / 16, 255), steps=1)
    return g.apply(name, x, out=fixed_type(x, 1 / 128, 128), table=options("L2Norm"), steps=1)


@operator(("float32",), 4, 4, steep=True)
def local_normalization(g: Draft, x: Value) -> Value:
    beta = g.one_of(0.5, 0.75, 1)
    table = options("LocalResponseNormalization", radius=g.pick(0, 4), bias=1.5, alpha=0.3, beta=beta)
    return g.apply("LOCAL_RESPONSE_NORMALIZATION", x, out=FLOAT, table=table, steps=1)


@operator(ANY, 1, weight=6)
def reduction(g: Draft, x: Value) -> Value:
    axes = [g.axis(x.rank) for _ in range(g.pick(1, 3))]
    count = math.prod(x.shape[axis] for axis in {axis % x.rank for axis in axes})
    table = options("Reducer", keepDims=g.chance())
    if x.family == "bool":
        return g.apply(g.one_of("REDUCE_ANY", "REDUCE_ALL"), x, axes, out=BOOL, table=table)
    name = g.one_of("MEAN", "MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD")
    if name in ("REDUCE_MAX", "REDUCE_MIN"):
        return g.apply(name, x, axes, out=x.kind, table=table)
    if x.family not in SCALED or (name == "REDUCE_PROD" and (x.error or count > 6 or x.peak**count >= 2**31)):
        raise Unfit
    if name == "REDUCE_PROD" and x.kind.scale:
        raise Unfit  # LiteRT rounds each partial product, and scales a lone factor wrongly.
    gain = count if name == "SUM" else 1
    return g.apply(name, x, axes, out=g.like(x, math.sqrt(gain)), table=table, steps=1, error=x.error * (gain - 1))


@operator(("float32", *INDICES), 1)
def cumulative_sum(g: Draft, x: Value) -> Value:
    table = options("Cumsum", exclusive=g.chance(), reverse=g.chance())
    return g.apply(
        "CUMSUM", x, g.setting(g.axis(x.rank)), out=x.kind, table=table, steps=1, error=x.error * max(x.shape)
    )


@operator(ANY, 1, steep=True, weight=3)
def ranking(g: Draft, x: Value) -> Value:
    name, dtype = g.one_of("ArgMax", "ArgMin", "TopK", "Where"), g.one_of(*INDICES)
    if name == "TopK":
        return g.apply("TOPK_V2", x, g.setting(g.pick(1, x.shape[-1])), out=[x.kind, INT])
    if name == "Where":
        return g.apply("WHERE", x, out=Type("int64"))
    table = options(name, outputType=getattr(schema.TensorType, dtype.upper()))
    return g.apply(f"ARG_{name[3:].upper()}", x, g.axis(x.rank), out=Type(dtype), table=table)


@operator(ANY, weight=3)
def reshaping(g: Draft, x: Value) -> Value:
    name = g.one_of("RESHAPE", "RESHAPE", "SQUEEZE", "EXPAND_DIMS")
    if name == "SQUEEZE":
        axes = [axis - g.one_of(0, x.rank) for axis, size in enumerate(x.shape) if size == 1 and g.chance()]
        return g.apply(name, x, out=x.kind, table=options("Squeeze", squeezeDims=axes))
    if name == "EXPAND_DIMS":
        return g.apply(name, x, g.axis(x.rank + 1), out=x.kind)
    shape = [1] * g.pick(1, 4)
    for size in x.shape:
        shape[g.pick(0, len(shape) - 1)] *= size
    if g.chance():
        shape[g.pick(0, len(shape) - 1)] = -1
    if g.chance(0.2):
        return g.apply(name, x, out=x.kind, table=options("Reshape", newShape=shape))
    return g.apply(name, x, g.setting(shape), out=x.kind)


@operator(ANY, 1, weight=3)
def transpose(g: Draft, x: Value) -> Value:
    return g.apply(
        "TRANSPOSE", x, [int(axis) - g.one_of(0, 0, x.rank) for axis in g.random.permutation(x.rank)], out=x.kind
    )


@operator(ANY, 1, 4, weight=3)
def joining(g: Draft, x: Value) -> Value:
    if g.chance(0.3):
        parts = shuffled(g, x, *(g.operand(x.shape, x.kind) for _ in range(g.pick(0, 2))))
        return g.apply(
            "PACK", *parts, out=x.kind, table=options("Pack", valuesCount=len(parts), axis=g.axis(x.rank + 1))
        )
    axis = g.axis(x.rank)
    # Only uint8 parts may have scales of their own.
    rescales = x.family == "quint8" and g.chance()
    parts = [x]
    for _ in range(g.pick(0, 2)):
        shape = x.shape
        shape[axis] = g.pick(1, 3)
        parts.append(g.operand(shape, g.like(x) if rescales else x.kind))
    table = options("Concatenation", axis=axis)
    return g.apply(
        "CONCATENATION", *shuffled(g, *parts), out=g.like(x) if rescales else x.kind, table=table, steps=rescales
    )


@operator(ANY, 1, 4, weight=3)
def parting(g: Draft, x: Value) -> Value:
    axis = g.axis(x.rank)
    size = x.shape[axis]
    name = g.one_of("UNPACK", "SPLIT", "SPLIT_V")
    if name == "UNPACK":
        return g.apply(name, x, out=[x.kind] * size, table=options("Unpack", num=size, axis=axis))
    if name == "SPLIT":
        count = g.one_of(*(count for count in range(1, size + 1) if size % count == 0))
        return g.apply(name, axis, x, out=[x.kind] * count, table=options("Split", numSplits=count))
    sizes = np.diff([0, *sorted(g.picks(g.pick(0, 2), 0, size)), size])
    if g.chance():
        sizes[g.pick(0, len(sizes) - 1)] = -1
    table = options("SplitV", numSplits=len(sizes))
    return g.apply(name, x, g.setting(sizes, INDICES), axis, out=[x.kind] * len(sizes), table=table)


@operator(ANY, 1, weight=2)
def repeating(g: Draft, x: Value) -> Value:
    if g.chance():
        return g.apply("TILE", x, g.setting([g.one_of(1, 1, 2, 3) for _ in x.shape], INDICES), out=x.kind)
    shape = g.picks(g.pick(0, 1), 1, 3) + [g.pick(1, 3) if size == 1 else size for size in x.shape]
    return g.apply("BROADCAST_TO", x, g.setting(shape, INDICES), out=x.kind)


@operator(ANY, 1, weight=2)
def from_sizes(g: Draft, x: Value) -> Value:
    name = g.one_of("RANK", "ZEROS_LIKE", "FILL", "BROADCAST_ARGS")
    if name in ("RANK", "ZEROS_LIKE"):
        return g.apply(name, x, out=INT if name == "RANK" else x.kind)
    if x.error:
        raise Unfit
    kind = Type(g.one_of(*INDICES))
    shape = g.apply(
        "SHAPE", x, out=kind, table=options("Shape", outType=getattr(schema.TensorType, kind.dtype.upper()))
    )
    if name == "FILL":
        return g.apply(name, shape, g.operand([], x.kind), out=x.kind)
    return g.apply(name, shape, g.setting(broadcastable(g, x), [kind.dtype]), out=kind)


@operator(("float32", *INDICES), 0, 0, steep=True)
def counting(g: Draft, x: Value) -> Value:
    step = g.one_of(-1, 1) * (g.one_of(0.1, 0.01, 0.3, 1 / 3, 2) if x.family == "float32" else g.pick(1, 4))
    limit = x.data + step * g.one_of(g.pick(1, 100), g.random.uniform(1, 20))
    return g.apply("RANGE", x, g.operand([], x.kind, limit), g.operand([], x.kind, step), out=x.kind, steps=1)


@operator(NUMBERS, 4, 4, weight=2)
def depth_and_space(g: Draft, x: Value) -> Value:
    if g.chance():
        block = max(size for size in (1, 2, 3) if x.shape[3] % size**2 == 0)
        return g.apply("DEPTH_TO_SPACE", x, out=x.kind, table=options("DepthToSpace", blockSize=block))
    return g.apply("SPACE_TO_DEPTH", x, out=x.kind, table=options("SpaceToDepth", blockSize=math.gcd(*x.shape[1:3])))


@operator(NUMBERS, 3, 4, weight=2)
def batch_and_space(g: Draft, x: Value) -> Value:
    sizes = x.shape[1:-1]
    if g.chance():
        blocks, starts = g.picks(len(sizes), 1, 3), g.picks(len(sizes), 0, 2)
        pads = [[start, -(size + start) % block] for size, block, start in zip(sizes, blocks, starts, strict=True)]
        return g.apply("SPACE_TO_BATCH_ND", x, blocks, g.setting(pads), out=x.kind)
    blocks = []
    for _ in sizes:
        blocks.append(g.one_of(*(size for size in (1, 2, 3) if x.shape[0] // math.prod(blocks) % size == 0)))
    crops = [g.picks(2, 0, (size * block - 1) // 2) for size, block in zip(sizes, blocks, strict=True)]
    return g.apply("BATCH_TO_SPACE_ND", x, blocks, g.setting(crops), out=x.kind)


@operator(ANY, 1, weight=2)
def box(g: Draft, x: Value) -> Value:
    starts = [g.pick(0, size - 1) for size in x.shape]
    sizes = [g.pick(1, size - start) for size, start in zip(x.shape, starts, strict=True)]
    dtypes = [g.one_of(*INDICES)]
    if g.chance(0.3):
        starts = [start + g.one_of(0, 0, -9, 9) for start in starts]
        return g.apply("DYNAMIC_UPDATE_SLICE", x, g.operand(sizes, x.kind), g.setting(starts, dtypes), out=x.kind)
    sizes = [g.one_of(size, size, -1) for size in sizes]
    return g.apply("SLICE", x, g.setting(starts, dtypes), g.setting(sizes, dtypes), out=x.kind)


@operator(ANY, 1, 4, weight=5)
def strided_slice(g: Draft, x: Value) -> Value:
    masks = dict.fromkeys(("beginMask", "endMask", "shrinkAxisMask", "newAxisMask", "ellipsisMask"), 0)
    entries: list[tuple[int, int, int]] = []
    # LiteRT sizes a slice by its offsets alone, so those go forwards and stay inside.
    is_offset = g.chance(0.2)

    def add(begin: int, end: int, stride: int, *names: str) -> None:
        for name in names:
            masks[name] |= 1 << len(entries)
        entries.append((begin, end, stride))

    sizes = x.shape
    while sizes and (is_offset or not entries or g.chance(0.9)):
        if is_offset:
            size = sizes.pop(0)
            first = g.pick(0, size - 1)
            add(first - g.one_of(0, size), g.pick(1, size - first), g.pick(1, 2))
        elif not masks["newAxisMask"] and g.chance(0.1):
            add(0, 0, 1, "newAxisMask")
        elif not masks["ellipsisMask"] and g.chance(0.1):
            add(0, 0, 1, "ellipsisMask")
            sizes = sizes[g.pick(1, len(sizes)) :]
        elif g.chance(0.2):
            index = g.axis(sizes.pop(0))
            add(index, index + 1, 1, "shrinkAxisMask")
        else:
            size, stride = sizes.pop(0), g.one_of(1, 1, 1, 2, 3, -1, -1, -2)
            first, last = sorted(g.picks(2, 0, size - 1))[:: 1 if stride > 0 else -1]
            begin, end = first - g.one_of(0, size), last + (1 if stride > 0 else -1)
            if g.chance(0.15):
                begin, end = g.pick(-size - 2, size + 2), g.one_of(g.pick(-size - 2, size + 2), 2**31 - 1)
            add(begin, end, stride, *(name for name in ("beginMask", "endMask") if g.chance(0.3)))
    if masks["ellipsisMask"] and sizes:
        raise Unfit
    begins, ends, strides = zip(*entries, strict=True)
    table = options("StridedSlice", offset=is_offset, **masks)
    return g.apply("STRIDED_SLICE", x, g.setting(begins), g.setting(ends), list(strides), out=x.kind, table=table)


@operator(ANY, 1)
def reverse(g: Draft, x: Value) -> Value:
    first = g.pick(0, x.rank - 1)
    return g.apply("REVERSE_V2", x, list(range(first, g.pick(first + 1, x.rank))), out=x.kind)


@operator(ANY, 1, 4, weight=4)
def padding(g: Draft, x: Value) -> Value:
    name = g.one_of("PAD", "PADV2", "MIRROR_PAD")
    if name == "MIRROR_PAD":
        mode = g.pick(0, 1)
        pads = g.setting([g.picks(2, 0, min(size - 1 + mode, 3)) for size in x.shape], INDICES)
        return g.apply(name, x, pads, out=x.kind, table=options("MirrorPad", mode=mode))
    pads = g.setting([g.picks(2, 0, g.one_of(0, 2)) for _ in x.shape], INDICES)
    return g.apply(name, x, pads, *([g.operand(g.one_of([], [1]), x.kind)] if name == "PADV2" else []), out=x.kind)


@operator(ANY, 1, 4, weight=3)
def gather(g: Draft, x: Value) -> Value:
    if g.chance(0.3):
        bounds = x.shape[: g.pick(1, x.rank)]
        rows = g.random.integers(0, bounds, [*g.sizes(g.pick(0, 2)), len(bounds)])
        return g.apply("GATHER_ND", x, g.operand([], Type(g.one_of(*INDICES)), rows), out=x.kind)
    axis = g.pick(0, x.rank - 1)
    batch = g.one_of(0, g.pick(0, axis))
    picks = g.random.integers(0, x.shape[axis], x.shape[:batch] + g.sizes(g.pick(0, 2)))
    table = options("Gather", axis=axis - g.one_of(0, x.rank), batchDims=batch)
    return g.apply("GATHER", x, g.operand([], Type(g.one_of(*INDICES)), picks), out=x.kind, table=table)


@operator(("int32",), 1, 1)
def embedding(g: Draft, x: Value) -> Value:
    rows = g.pick(1, 6)
    x = g.apply("FLOOR_MOD", x, rows, out=INT)
    dtype = g.one_of("float32", "int8", "uint8")
    scales = None if dtype == "float32" else [0.01 * (1 + row) for row in range(g.one_of(1, rows))]
    table = g.fixed(g.numbers([rows, *g.sizes(g.pick(1, 2))], dtype), Type(dtype, scales))
    return g.apply("EMBEDDING_LOOKUP", x, table, out=FLOAT, steps=1)


@operator(INDICES, 0, 3)
def one_hot(g: Draft, x: Value) -> Value:
    kind = Type(g.one_of("float32", "bool", *INTEGERS))
    table = options("OneHot", axis=g.pick(-1, x.rank))
    return g.apply(
        "ONE_HOT", x, g.setting(g.pick(1, 6)), g.operand([], kind), g.operand([], kind), out=kind, table=table
    )


@operator(("float32", "float32", "bool", *INTEGERS), 1, 4, steep=True, weight=3)
def scatter(g: Draft, x: Value) -> Value:
    leading = x.shape[: g.pick(1, x.rank)]
    if g.chance(0.4):
        bounds = g.sizes(g.pick(1, 2))
        rows = g.operand([], INT, g.random.integers(0, bounds, [*leading, len(bounds)]))
        return g.apply("SCATTER_ND", rows, x, g.setting(bounds + x.shape[len(leading) :]), out=x.kind, steps=1)
    count = g.pick(1, 3)
    name = "UNSORTED_SEGMENT_" + g.one_of("SUM", "PROD", "MAX", "MIN")
    segments = g.operand([], INT, g.random.integers(-1, count, leading))
    return g.apply(name, x, segments, g.setting(count), out=x.kind, steps=1)


@operator(SCALED, 1, 4, weight=6)
def residual(g: Draft, x: Value) -> Value:
    """It joins `x` to an earlier value, or to itself."""
    y = g.one_of(*(y for y in g.values.values() if y.shape == x.shape and y.family == x.family))
    if y.kind == x.kind and g.chance():
        return g.apply("CONCATENATION", x, y, out=x.kind, table=options("Concatenation", axis=g.axis(x.rank)))
    name = g.one_of("Add", "Add", "Sub", "Mul")
    error = x.error * y.peak + y.error * (x.peak + x.error) if name == "Mul" else 0
    return g.apply(name.upper(), x, y, out=g.like(x, 2), table=options(name, **activation(g)), steps=1, error=error)


def subgraph(g: Draft, *operands: Value) -> tuple[Graph, list[Tensor]]:
    inner = Graph(g.model)
    return inner, [inner.feed(x.data, x.kind, tuple(range(x.rank))) for x in operands]


def rearrange(g: Draft, inner: Graph, x: Tensor, like: Value) -> Tensor:
    """One of a few operators, of which some change the shape."""
    name = g.one_of("REVERSE_V2", "CONCATENATION", "TRANSPOSE", "MAXIMUM")
    if name == "CONCATENATION":
        return inner.op(name, x, x, out=like.kind, table=options("Concatenation", axis=g.axis(like.rank)))
    if name == "MAXIMUM":
        return inner.op(name, x, inner.constant(g.numbers([], like.kind.dtype), like.kind), out=like.kind)
    return inner.op(name, x, [0] if name == "REVERSE_V2" else list(range(like.rank))[::-1], out=like.kind)


@operator(SCALED, 1, 3, weight=3)
def control_flow(g: Draft, x: Value) -> Value:
    # A copy of the type, so that the result keeps the scale that the subgraphs give it.
    kind = replace(x.kind)
    if g.chance():
        branches = [subgraph(g, x), subgraph(g, x)]
        for inner, (parameter,) in branches:
            rearrange(g, inner, parameter, x)
        table = options("If", thenSubgraphIndex=branches[0][0].index, elseSubgraphIndex=branches[1][0].index)
        return g.apply("IF", g.operand([1], BOOL), x, out=kind, table=table)
    count = g.operand([], INT, g.pick(0, 3))
    condition, (left, _) = subgraph(g, count, x)
    condition.op("GREATER", left, 0, out=BOOL)
    body, (left, value) = subgraph(g, count, x)
    body.give(body.op("SUB", left, 1, out=INT, table=options("Sub")), rearrange(g, body, value, x))
    table = options("While", condSubgraphIndex=condition.index, bodySubgraphIndex=body.index)
    return g.apply("WHILE", count, x, out=[Type("int32"), kind], table=table)


@operator(("float32",), 1, 1, steep=True)
def suppression(g: Draft, scores: Value) -> Value:
    # Boxes on a grid have overlaps that are equal to the threshold.
    corners = g.random.integers(0, 4, (scores.shape[0], 2))
    boxes = g.operand([], FLOAT, np.hstack([corners, corners + g.random.integers(1, 4, corners.shape)]))
    if len(set(scores.data)) < scores.data.size:
        raise Unfit  # LiteRT's heap puts equal scores in no set order.
    settings = [g.setting(g.pick(1, 6)), g.one_of(0.25, 0.5, 0.9), g.one_of(-9.0, 0.0)]
    if g.chance():
        return g.apply("NON_MAX_SUPPRESSION_V4", boxes, scores, *settings, out=[INT, INT])
    return g.apply("NON_MAX_SUPPRESSION_V5", boxes, scores, *settings, 0.0, out=[INT, FLOAT, INT])
