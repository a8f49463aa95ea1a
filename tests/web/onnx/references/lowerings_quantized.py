"""Cases of quantized models. Kernels may round a step differently, so most are held to 35 dB."""

import itertools
import logging
import tempfile
from collections.abc import Iterator
from pathlib import Path

import ml_dtypes
import numpy as np
from lowerings_model import build, case, floats, integers
from onnxruntime import quantization
from suite import Case, Samples, Tensors, run_case

NETWORK = """
    a = Conv<pads=[1,1,1,1]>(x, w1, b1)
    b = LeakyRelu(a)
    gate = GlobalAveragePool(b)
    open = Sigmoid(gate)
    c = Mul(b, open)
    d = Add(c, a)
    e = Concat<axis=1>(d, b)
    f = MaxPool<kernel_shape=[2,2], strides=[2,2]>(e)
    g = AveragePool<kernel_shape=[2,2], strides=[2,2]>(f)
    h = Flatten(g)
    i = Gemm<transB=1>(h, w2, b2)
    j = MatMul(i, w3)
    y = Softmax(j)"""


def by_onnxruntime() -> Iterator[Case]:
    """One network in each form that onnxruntime's quantizer writes."""
    logging.disable(logging.WARNING)
    feeds: list[Tensors] = [{"x": floats(batch, 3, 8, 8)} for batch in (4, 7)]
    weights = {"w1": floats(8, 3, 3, 3), "b1": floats(8), "w2": floats(16, 64), "b2": floats(16), "w3": floats(16, 10)}
    source = build(NETWORK, feeds, {name: array / 6 for name, array in weights.items()}, 17)

    with tempfile.TemporaryDirectory() as folder:
        original, result = Path(folder, "float.onnx"), Path(folder, "quantized.onnx")
        original.write_bytes(source)
        for form, kind in itertools.product(quantization.QuantFormat, ["QInt8", "QUInt8"]):
            both = quantization.QuantType[kind]
            quantization.quantize_static(
                original,
                result,
                Samples(feeds),
                form,
                per_channel=kind == "QInt8",
                activation_type=both,
                weight_type=both,
            )
            yield run_case(f"{form.name}-{kind}", result.read_bytes(), feeds, decibels=30, ops=["Conv", "Linear"])
        for per_channel, kinds in ((False, ["Conv", "MatMul"]), (True, ["MatMul"])):
            weight_type = quantization.QuantType.QInt8 if per_channel else quantization.QuantType.QUInt8
            quantization.quantize_dynamic(original, result, kinds, per_channel, weight_type=weight_type)
            yield run_case(f"dynamic-{'-'.join(kinds)}", result.read_bytes(), feeds, decibels=30, ops=["Linear"])


def weights_only() -> Iterator[Case]:
    rows = {"x": floats(3, 40)}
    product = "r = DequantizeLinear<{}>(w, s, z) y = MatMul(x, r)"
    for dtype, low, high in ((ml_dtypes.int4, -8, 7), (ml_dtypes.uint4, 0, 15), (np.int8, -128, 127)):
        blocks = {"w": integers("int8", low, high, 40, 5).astype(dtype), "s": abs(floats(3, 5))}
        blocks["z"] = integers("int8", low, high, 3, 5).astype(dtype)
        yield case(f"blocks-{np.dtype(dtype).name}", product.format("axis=0, block_size=16"), rows, blocks)
    wide = {"w": integers("int16", -30000, 30000, 40, 5), "s": abs(floats(5)), "z": integers("int16", -9, 9, 5)}
    yield case("int16-weights", product.format("axis=1"), rows, wide)
    dead = {
        "w": integers("int8", -127, 127, 40, 3),
        "s": np.array([0.1, 0, -0.2], np.float32),
        "z": np.zeros(3, "int8"),
    }
    yield case("scales-not-positive", product.format("axis=1"), rows, dead)
    trained = {"f": floats(40, 5), "s": np.full(5, 0.02, np.float32), "z": np.zeros(5, "int8")}
    yield case("trained-with-quantization", "w = QuantizeLinear(f, s, z)" + product.format("axis=1"), rows, trained)

    packed = {"w": integers("uint8", 0, 255, 5, 3, 8), "s": abs(floats(15)), "z": integers("uint8", 0, 255, 10)}
    for name, inputs in (("n-bits", "x, w, s"), ("n-bits-zero-points", "x, w, s, z")):
        yield case(name, f"y = com.microsoft.MatMulNBits<K=40, N=5, bits=4, block_size=16>({inputs})", rows, packed)


def by_hand() -> Iterator[Case]:
    rows = {"x": floats(3, 40)}
    matrix = {"w": integers("int8", -60, 60, 40, 5), "ws": abs(floats(5)), "wz": np.zeros(5, "int8"), "b": floats(5)}
    body = "y = com.microsoft.DynamicQuantizeMatMul(x, w, ws, wz, b)"
    yield case("dynamic-quantize-matmul", body, rows, matrix, decibels=35, ops=["Linear"])
    body = "q, s, z = DynamicQuantizeLinear(x) y = com.microsoft.MatMulIntegerToFloat(q, w, s, ws, z, wz, b)"
    yield case("matmul-integer-to-float", body, rows, matrix, decibels=35, ops=["Linear"])
    merged = """
        q, s, z = DynamicQuantizeLinear(x)
        y = If<then_branch = g1 () => (float[3,5] t) {
            sums = MatMulInteger(q, w, z, wz) real = Cast<to=1>(sums) scale = Mul(s, ws) t = Mul(real, scale)
        }, else_branch = g2 () => (float[3,5] e) { e = Mul(s, other) }>(first)"""
    turns: list[Tensors] = [rows | {"first": np.array(first)} for first in (True, False)]
    yield case("quantizer-outside-its-branch", merged, turns, matrix | {"other": floats(3, 5)}, decibels=35)
    body = """
        q, s, z = DynamicQuantizeLinear(x)
        sums = MatMulInteger(q, w, z, wz) real = Cast<to=1>(sums) half = Mul(real, s) y = Mul(half, ws)"""
    yield case("matmul-integer-rescaled-twice", body, rows, matrix, ops=["Linear"])
    biased = """
        q, s, z = DynamicQuantizeLinear(x)
        sums = ConvInteger(q, w, z, wz)
        scale = Mul(s, ws)
        steps = Div(b, scale)
        whole = Cast<to=6>(steps)
        total = Add(sums, whole)
        real = Cast<to=1>(total)
        y = Mul(real, scale)"""
    filters = {"w": integers("uint8", 0, 255, 4, 128, 5), "wz": np.array(128, np.uint8), "b": floats(4, 1)}
    filters |= {"ws": np.array(0.01, np.float32)}
    yield case("conv-integer-with-its-bias-before-the-rescale", biased, {"x": floats(1, 128, 9)}, filters)
    parameters = {"s": np.array(0.02, np.float32), "t": np.array(0.03, np.float32), "z": np.array(120, np.uint8)}
    where = """
        q = QuantizeLinear(x, s, z)
        r = com.microsoft.QLinearWhere(pick, q, s, z, other, t, z, t, z)
        y = DequantizeLinear(r, t, z)"""
    choices = {"pick": floats(3, 40) > 0, "other": integers("uint8", 0, 255, 3, 40)}
    yield case("qlinear-where", where, rows, parameters | choices, decibels=35)


def cases() -> Iterator[Case]:
    return itertools.chain(by_onnxruntime(), weights_only(), by_hand())
