"""One small model for each kind of fault that random graphs found, with onnxruntime's outputs."""

import sys
from collections.abc import Iterator
from pathlib import Path

sys.path.append(str(Path(__file__).parents[2] / "onnx/references"))

import numpy as np
from lowerings_model import case, floats, integers, ints
from suite import Case, Tensors, write_suite


def scalar(value: float, dtype: str = "float32") -> np.ndarray:
    return np.array(value, dtype)


def attention() -> Iterator[Case]:
    feeds: list[Tensors] = [{"q": floats(1, queries, 8), "k": floats(1, 4, 8)} for queries in (1, 2, 4, 6)]
    yield case(
        "last-query-sees-all", "y = com.microsoft.MultiHeadAttention<num_heads=2, unidirectional=1>(q, k, k)", feeds
    )
    masks = [(2, [2, 3]), (2, [3, 4, 1, 2]), (1, [4, 2]), (2, [2, 3, 0, 2, 4, 0, 4, 8])]
    feeds = [{"x": floats(batch, 4, 8), "mask": np.array(mask, np.int32)} for batch, mask in masks]
    weights = {"w": floats(8, 24) / 3, "b": floats(24)}
    yield case("masks-of-ranges", "y = com.microsoft.Attention<num_heads=2>(x, w, b, mask)", feeds, weights)
    feeds = [{"x": floats(2, 3, width), "b": floats(3 * width)} for width in (4, 8)]
    yield case("heads-of-a-dynamic-size", "y = com.microsoft.MultiHeadAttention<num_heads=2>(x, x, x, b)", feeds)


def corners() -> Iterator[Case]:
    yield case("slope-widens-its-input", "y = PRelu(x, slope)", {"x": floats(2, 1, 6)}, {"slope": floats(3, 1, 8, 1)})
    body = 'y = Resize<coordinate_transformation_mode="half_pixel_symmetric", nearest_mode="floor">(x, , , sizes)'
    yield case("symmetric-resize-on-a-tie", body, {"x": floats(1, 1, 5, 2)}, {"sizes": ints(1, 1, 17, 2)})


def products() -> Iterator[Case]:
    feeds: list[Tensors] = [{"a": floats(2, j, k), "b": floats(3, 1, 4)} for j, k in ((1, 3), (3, 1), (3, 5))]
    yield case("einsum-broadcasts-at-run-time", 'y = Einsum<equation="ijk,jkl->il">(a, b)', feeds)
    body = "y = com.microsoft.FusedMatMul<transBatchA=1, transBatchB=1, transB=1>(a, b)"
    yield case("rows-before-batch", body, {"a": floats(5, 2, 3, 4), "b": floats(6, 2, 3, 4)})
    body = 'y = com.microsoft.FusedGemm<activation="Selu", activation_alpha=1.5, activation_gamma=0.5>(x, w)'
    yield case("gemm-with-selu", body, {"x": floats(3, 4)}, {"w": floats(4, 5)})
    body = """q, s, z = DynamicQuantizeLinear(x) m = MatMulInteger(q, w, z) c = Cast<to=1>(m)
        t = Mul(s, ws) y = Mul(c, t)"""
    stack = {"w": integers("uint8", 0, 255, 2, 8, 5), "ws": abs(floats(2, 1, 5))}
    yield case("rescale-of-a-batch", body, {"x": floats(2, 3, 8)}, stack, decibels=30)


def quantized() -> Iterator[Case]:
    codes = {"w": integers("uint8", 0, 255, 4, 2, 2, 2), "s": scalar(1 / 64), "z": scalar(120, "uint8")}
    image = {"x": integers("uint8", 0, 255, 1, 2, 3, 4)}
    yield case("uint8-convolution-settles", "y = QLinearConv(x, s, z, w, s, z, s, z)", image, codes)
    body = "y = com.microsoft.MatMulNBits<K=16, N=2, bits=4, block_size=16, weight_prepacked=0>(x, w, s)"
    packed = {"w": integers("uint8", 0, 255, 2, 1, 8), "s": np.array([0, -0.1], np.float32)}
    yield case("four-bits-after-the-graph-optimizer", body, {"x": floats(3, 16)}, packed)
    body = """p = com.microsoft.QLinearAveragePool<kernel_shape=[2,3], strides=[2,2], pads=[1,0,1,0], ceil_mode=1,
        count_include_pad=1>(x, s, z, s, z) y = DequantizeLinear(p, s, z)"""
    yield case("quantized-pool-counts-past-its-pads", body, image, codes, decibels=30)


def nothing() -> Iterator[Case]:
    for name, depth, columns in (("inputs", 0, 2), ("outputs", 16, 0)):
        body = f"y = com.microsoft.MatMulNBits<K={depth}, N={columns}, bits=4, block_size=16>(x, w, s)"
        packed = {"w": integers("uint8", 0, 255, columns, depth // 16, 8), "s": floats(0)}
        yield case(f"four-bits-without-{name}", body, {"x": floats(3, depth)}, packed)
    yield case("argmax-without-rows", "y = ArgMax<axis=1>(x)", {"x": floats(0, 0)})
    yield case("norm-without-channels", "y = InstanceNormalization(x, s, s)", {"x": floats(1, 0, 3)}, {"s": floats(0)})
    yield case("hardmax-of-empty-rows", "y = Hardmax(x)", [{"x": floats(2, 0)}, {"x": floats(2, 3)}])
    signals: list[Tensors] = [{"x": floats(0, 2, 3)}, {"x": floats(2, 2, 5)}]
    yield case("conv1d-of-an-empty-batch", "y = Conv(x, w)", signals, {"w": floats(4, 2, 1)})


def resizing() -> Iterator[Case]:
    for mode in ("linear", "cubic"):
        body = f"""a = Transpose<perm=[0,3,1,2]>(x) b = Conv(a, w) c = Transpose<perm=[0,2,3,1]>(b) d = Relu(c)
            e = Resize<mode="{mode}">(d, , s) y = Relu(e)"""
        constants = {"w": floats(8, 3, 1, 1), "s": np.array([1, 1, 0.75, 0.75], np.float32)}
        yield case(f"{mode}-resize-of-channels", body, {"x": floats(2, 3, 8, 3)}, constants)


def pools() -> Iterator[Case]:
    images: list[Tensors] = [{"x": floats(1, 2, 7, 6)}, {"x": floats(2, 2, 4, 9)}]
    body = 'p, y = MaxPool<kernel_shape=[3,2], strides=[2,2], auto_pad="SAME_LOWER", storage_order=1>(x)'
    yield case("indices-of-dynamic-sizes", body, images)
    window = "<kernel_shape=[2,2], strides=[2,2]>"
    yield case("unpool-to-odd-sizes", f"p, i = MaxPool{window}(x) s = Shape(x) y = MaxUnpool{window}(p, i, s)", images)


def elements() -> Iterator[Case]:
    yield case("prelu-of-integers", "y = PRelu(x, s)", {"x": ints(-3, 0, 4)}, {"s": ints(6)}, opset=17)
    classes = {"d": scalar(4), "v": floats(2)}
    yield case("one-hot-from-the-end", "y = OneHot(x, d, v)", {"x": ints(-1, 2, -4)}, classes, opset=9)


if __name__ == "__main__":
    write_suite(
        each
        for family in (attention, corners, products, quantized, nothing, resizing, pools, elements)
        for each in family()
    )
