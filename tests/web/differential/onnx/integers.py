"""Recipes for quantized operators, with parameters that no tool would choose.

Scales are powers of two, so that the arithmetic is exact and the integers must be equal, ties included.
"""

from collections.abc import Sequence

import ml_dtypes
import numpy as np
from draft import Draft, Size, Value, require
from layers import window
from onnx import helper, numpy_helper

SPANS = {"uint8": (0, 255), "int8": (-128, 127)}


def scales(g: Draft, sizes: Sequence[int], exponent: int, signed: bool = False) -> Value:
    powers = 2.0 ** g.numbers.integers(exponent - 1, exponent + 2, sizes)
    array = np.asarray(powers * g.numbers.choice([1, -1 if signed else 1], sizes), np.float32)
    return g.fed([array, array]) if g.chance(0.08) else g.constant(array)


def codes(g: Draft, sizes: Sequence[Size], dtype: str, fed: float = 0.05) -> Value:
    return g.tensor(sizes, dtype, SPANS[dtype], fed)


def weight_codes(g: Draft, sizes: Sequence[Size], dtype: str) -> Value:
    """Signed ones have seven bits, with which onnxruntime's products do not saturate."""
    return g.tensor(sizes, dtype, (-63, 63) if dtype == "int8" else SPANS[dtype], 0.1)


def fake_quantization(g: Draft) -> None:
    x = g.pick(1)
    require(x.dtype == "float32")
    if g.chance(0.3):
        x = g.tensor([x.least(axis) for axis in range(x.rank)], fed=0)
    axis, block, sizes = g.axis(x), None, []
    if g.opset >= 21 and g.chance(0.3):
        block, sizes = g.randint(2, 4), [x.fixed(each) for each in range(x.rank)]
        sizes[axis] = -(-sizes[axis] // block)
    elif g.opset >= 13 and g.chance(0.4):
        sizes = [x.fixed(axis)]
    parameters = scales(g, sizes, -5, g.chance(0.15)), g.maybe(codes(g, sizes, g.choice(list(SPANS))), 0.85)
    stored = g.op("QuantizeLinear", x, *parameters, axis=axis, block_size=block)
    g.op("DequantizeLinear", stored, *parameters, axis=axis, block_size=block)


def integer_product(g: Draft) -> None:
    left, right = g.choice([("uint8", "uint8"), ("uint8", "int8"), ("int8", "int8")])
    batch, depth, columns = g.ints(1, 3, g.randint(0, 2)), g.width(), g.width()
    is_batched = g.chance(0.4)
    a = codes(g, [*batch, g.size(), depth], left, fed=1)
    b = weight_codes(g, [*batch[: len(batch) * is_batched], depth, columns], right)
    sizes = g.choice([[], [1], [*batch, 1, columns] if is_batched else [columns]])
    zeros = codes(g, [], left), weight_codes(g, sizes, right)
    if g.chance(0.4):
        g.op("MatMulInteger", a, b, g.maybe(zeros[0], 0.8), g.maybe(zeros[1], 0.8))
    elif g.chance(0.4):
        bias = g.maybe(g.tensor([columns]))
        g.op("com.microsoft.MatMulIntegerToFloat", a, b, scales(g, [], -7), scales(g, sizes, -7), *zeros, bias)
    else:
        operands = a, scales(g, [], -6), zeros[0], b, scales(g, sizes, -6), zeros[1]
        g.op("QLinearMatMul", *operands, scales(g, [], -4), codes(g, [], left))


def integer_convolution(g: Draft) -> None:
    left, right = g.choice([("uint8", "uint8"), ("uint8", "int8"), ("int8", "int8")])
    groups, inputs, outputs = g.ints(1, 3, 3)
    x = codes(g, [g.size(), groups * inputs, *(g.size() for _ in range(g.randint(1, 2)))], left, fed=1)
    settings = window(g, x) | {"group": groups}
    weights = weight_codes(g, [groups * outputs, inputs, *settings["kernel_shape"]], right)
    zeros = codes(g, [], left), weight_codes(g, [], right)
    if g.chance(0.4):
        g.op("ConvInteger", x, weights, *zeros, **settings)
        return
    operands = x, scales(g, [], -6), zeros[0], weights, scales(g, g.choice([[], [groups * outputs]]), -6), zeros[1]
    bias = g.maybe(g.tensor([groups * outputs], "int32", (-3000, 3000)))
    g.op("QLinearConv", *operands, scales(g, [], -4), codes(g, [], left), bias, **settings)


def packed_product(g: Draft) -> None:
    depth, columns, bits, block = g.randint(1, 70), g.width(), g.choice([2, 4, 4, 4, 8]), g.choice([16, 32])
    blocks = -(-depth // block)
    x = g.tensor([*g.ints(1, 2, g.randint(0, 1)), g.size(), depth], fed=1)
    weights = codes(g, [columns, blocks, block * bits // 8], "uint8", fed=0)
    factors = g.tensor([columns, blocks], span=(g.choice([-1, 0]) / 2**bits, 1 / 2**bits), fed=0)
    # A block of zeros has a scale of zero.
    factors.arrays[0][0, 0] *= g.chance(0.7)
    zeros = g.maybe(codes(g, [columns, -(-blocks * bits // 8)], "uint8", fed=0))
    settings = {"K": depth, "N": columns, "bits": bits, "block_size": block}
    g.op("com.microsoft.MatMulNBits", x, weights, factors, zeros, None, g.maybe(g.tensor([columns])), **settings)


def packed_table(g: Draft) -> None:
    rows, columns, dtype = g.width(), g.randint(1, 40), g.choice([ml_dtypes.int4, ml_dtypes.uint4])
    blocks = [rows, -(-columns // 16)]
    table, zeros = (g.numbers.integers(0, 16, sizes).astype(dtype) for sizes in ([rows, columns], blocks))
    names = [f"{name}{len(g.values)}" for name in ("table", "zeros")]
    stored = [
        helper.make_node("Constant", [], [name], value=numpy_helper.from_array(array))
        for name, array in zip(names, (table, zeros), strict=True)
    ]
    places = g.tensor([g.size()], "int64", (-rows, rows - 1), fed=1)
    inputs = [names[0], places.name, scales(g, blocks, -3, signed=True).name, *names[1 : g.randint(1, 2)]]
    g.add(*stored, helper.make_node("GatherBlockQuantized", inputs, [], domain="com.microsoft", block_size=16))


RECIPES = [packed_table, fake_quantization, fake_quantization, integer_product, integer_convolution, packed_product]
