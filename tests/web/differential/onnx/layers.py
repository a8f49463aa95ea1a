"""Recipes for the layers of networks: products, windows, norms, sampling and recurrence."""

from typing import Any

import numpy as np
from draft import Draft, Size, Value, require
from elementwise import NUMBERS


def image(g: Draft) -> Value:
    return g.pick(4, 4) if g.chance(0.5) else g.pick(3, 5)


def window(g: Draft, x: Value) -> dict[str, Any]:
    """Windows fit within the padded input, since engines differ on those that do not."""
    axes = x.rank - 2
    kernel = [g.choice([1, 2, 3, 3, 5])] * axes if g.chance(0.6) else g.ints(1, 4, axes)
    dilations = g.ints(1, 3, axes) if g.chance(0.2) else None
    settings = {"kernel_shape": kernel, "dilations": dilations, "strides": g.maybe(g.ints(1, 3, axes))}
    if not dilations and g.chance(0.2):
        return settings | {"auto_pad": g.choice(["SAME_UPPER", "SAME_LOWER"])}
    pads = g.choice([[0] * 2 * axes, [size // 2 for size in kernel * 2], [g.randrange(size) for size in kernel * 2]])
    for axis, (size, dilation) in enumerate(zip(kernel, dilations or [1] * axes, strict=True)):
        require(x.least(axis + 2) + pads[axis] + pads[axes + axis] > (size - 1) * dilation)
    return settings | ({"pads": pads} if any(pads) else {"auto_pad": g.maybe("VALID", 0.2)})


def convolve(g: Draft, x: Value, kind: str = "Conv") -> Value:
    channels = x.fixed(1)
    require(channels > 0)
    groups = g.choice([1, 1, channels, g.choice([each for each in range(1, channels + 1) if channels % each == 0])])
    inputs, outputs = channels // groups, g.width() if groups == 1 else g.choice([1, 1, 2, 3])
    settings = window(g, x)
    kernel = settings["kernel_shape"] if g.chance(0.8) else settings.pop("kernel_shape")
    leading = [outputs * groups, inputs] if kind == "Conv" else [channels, outputs]
    weights = g.weights([*leading, *kernel], inputs * int(np.prod(kernel)), x.dtype)
    extra = g.maybe([g.randrange(stride) for stride in settings["strides"] or [1] * len(kernel)], 0.3)
    bias = g.maybe(g.weights([outputs * groups], 2, x.dtype), 0.7)
    return g.op(kind, x, weights, bias, group=groups, output_padding=extra, **settings)


def convolution(g: Draft) -> None:
    convolve(g, image(g), g.choice(["Conv", "Conv", "Conv", "ConvTranspose"]))


def pool(g: Draft) -> None:
    x = image(g)
    require(all(x.least(axis) for axis in range(1, x.rank)))
    kind = g.choice(["MaxPool", "MaxPool", "AveragePool", "AveragePool", "LpPool", "Global", "Global"])
    if kind == "Global":
        g.op(g.choice(["GlobalAveragePool", "GlobalAveragePool", "GlobalMaxPool", "GlobalLpPool"]), x)
        return
    count = 2 if kind == "MaxPool" and g.opset >= 8 and g.chance(0.15) else 1
    settings = window(g, x) | {"count_include_pad": g.flag(), "p": g.randint(1, 3), "storage_order": g.maybe(1, 0.1)}
    if settings.get("auto_pad") and settings["strides"]:
        # Where SAME padding comes to less than nothing, onnxruntime fails in some opsets and crops in others.
        require(
            all(stride <= size + 1 for stride, size in zip(settings["strides"], settings["kernel_shape"], strict=True))
        )
    g.many(kind, count, x, ceil_mode=None if settings.get("auto_pad") else g.maybe(1, 0.3), **settings)


def unpool(g: Draft) -> None:
    x = image(g)
    kernel = g.ints(1, 3, x.rank - 2)
    require(all(x.least(axis + 2) >= size for axis, size in enumerate(kernel)))
    pooled, places = g.many("MaxPool", 2, x, kernel_shape=kernel, strides=kernel)
    g.op("MaxUnpool", pooled, places, g.op("Shape", x) if g.chance(0.7) else None, kernel_shape=kernel, strides=kernel)


def multiply(g: Draft, x: Value) -> Value:
    """By a matrix, and most often a constant one."""
    return g.op("MatMul", x, g.weights([x.sizes[-1], g.choice([g.width(), 32])], x.least(-1), x.dtype))


def product(g: Draft) -> None:
    x = g.pick(1, kinds=NUMBERS)
    batch = [size if g.chance(0.6) else 1 for size in x.sizes[g.randint(0, 2) : -2]]
    if g.chance(0.5):
        multiply(g, x)
    elif g.chance(0.6):
        g.op("MatMul", x, g.weights(g.choice([[x.sizes[-1]], [*batch, x.sizes[-1], g.size()]]), x.least(-1), x.dtype))
    else:
        depth = x.sizes[-min(x.rank, 2)]
        g.op("MatMul", g.tensor(g.choice([[depth], [*batch, g.size(), depth]]), x.dtype, fed=0.5), x)


def gemm_of(g: Draft, x: Value) -> Value:
    flips_a, flips_b, columns = int(g.chance(0.2)), g.randint(0, 1), g.width()
    rows, depth = x.sizes[::-1] if flips_a else x.sizes
    weights = g.weights([columns, depth] if flips_b else [depth, columns], x.least(1 - flips_a), x.dtype)
    shapes: list[list[Size]] = [[columns], [columns], [columns], [], [1], [1, columns], [rows, 1], [rows, columns]]
    bias = g.maybe(g.weights(g.choice(shapes), 2, x.dtype), 0.8)
    alpha, beta = (g.choice([None, None, None, 0.5, -2.0, 0.0]) for _ in range(2))
    return g.op("Gemm", x, weights, bias, transA=flips_a, transB=flips_b, alpha=alpha or None, beta=beta)


def gemm(g: Draft) -> None:
    x = g.pick(2)
    gemm_of(g, x if x.rank == 2 else g.op("Flatten", x))


def einsum(g: Draft) -> None:
    x = g.pick(1, 4, kinds="fi")
    sizes = dict(zip("abcd", x.sizes, strict=False))
    terms, operands = ["".join(sizes)], [x]
    sizes |= {label: g.size() for label in "XY"}
    for _ in range(g.choice([0, 1, 1, 1, 2])):
        labels = g.choices(list(sizes), k=2) if g.chance(0.1) else g.sample(list(sizes), g.randint(1, 3))
        broadcasts = g.chance(0.2) and len(set(labels)) == len(labels)
        terms.append("".join(labels))
        operands.append(g.tensor([1 if broadcasts and g.chance(0.5) else sizes[each] for each in labels], x.dtype))
    used = sorted(set("".join(terms)))
    result = "".join(g.sample(used, g.randint(0, min(len(used), 4))))
    equation = ",".join(terms) + ("->" + result if g.chance(0.85) else "")
    if "a" in result and all(term.count("a") < 2 for term in terms) and g.chance(0.4):
        equation = equation.replace("a", "...")
    g.op("Einsum", *operands, equation=equation)


def batch_normalize(g: Draft, x: Value) -> Value:
    statistics = [g.tensor([x.fixed(1)], x.dtype, span, fed=0.02) for span in (None, None, None, (0.5, 2))]
    return g.op("BatchNormalization", x, *statistics, epsilon=g.real(1e-5, 0.1))


def channel_norm(g: Draft) -> None:
    x = g.pick(2)
    kind = g.choice(["Batch", "Batch", "InstanceNormalization", "GroupNormalization", "LRN"])
    if kind == "Batch":
        batch_normalize(g, x)
    elif kind == "LRN":
        g.op(kind, x, size=g.choice([1, 3, 5]), alpha=g.real(0.01, 1), beta=g.real(0.3, 1), bias=g.real(1, 2))
    else:
        scale, bias = (g.tensor([x.fixed(1)], x.dtype) for _ in range(2))
        g.op(kind, x, scale, bias, num_groups=g.choice([1, 2, 3, x.fixed(1)]), epsilon=g.real(1e-3, 0.1))


def axis_norm(g: Draft) -> None:
    x = g.pick(1)
    axis = -1 if g.chance(0.5) else g.axis(x)
    kind = g.choice(["LayerNormalization"] * 3 + ["RMSNormalization", "LpNormalization", "MeanVarianceNormalization"])
    if kind in ("LayerNormalization", "RMSNormalization"):
        scale, bias = (g.tensor(x.sizes[g.choice([axis, axis, -1]) :], x.dtype) for _ in range(2))
        count, offset = (g.choice([1, 1, 1, 3]), g.maybe(bias)) if kind == "LayerNormalization" else (1, None)
        g.many(kind, count, x, scale, offset, axis=axis, epsilon=g.real(1e-3, 0.1))
    else:
        g.op(kind, x, axis=axis, p=g.randint(1, 2), axes=g.sample(range(x.rank), g.randint(1, x.rank)))


def softmax(g: Draft) -> None:
    x = g.pick(1)
    g.op(g.choice(["Softmax", "Softmax", "LogSoftmax"]), x, axis=g.maybe(g.axis(x), 0.8))


def reduction(g: Draft) -> None:
    x = g.pick(kinds="fiub")
    kind = g.choice(
        ["Mean", "Mean", "Sum", "Sum", "Max", "Min", "Prod", "L1", "L2", "SumSquare", "LogSumExp", "LogSum"]
    )
    axes = g.maybe(g.axes(x.rank), 0.85) if x.rank else None
    g.op(f"Reduce{kind}", x, axes=axes, keepdims=g.flag(), noop_with_empty_axes=g.maybe(1, 0.15))


def resize(g: Draft) -> None:
    x = g.pick(4, 4, kinds=NUMBERS) if g.chance(0.7) else g.pick(2, 5)
    axes = list(range(2 if x.rank > 2 else 0, x.rank)) if g.chance(0.85) else list(range(1, x.rank - 1))
    factors = [1, 2, 2, 3, 1.5] + [0.5, 0.75] * (g.opset >= 10)
    scales = [float(g.choice(factors)) if axis in axes else 1.0 for axis in range(x.rank)]
    mode = g.choice([None, "nearest", "linear", "linear", "cubic" if g.opset >= 11 else None])
    # Interpolated integers are cut short, so the last bit of a weight can make a whole step, unless it is exact.
    rounds = not x.dtype.startswith("float") and mode in ("linear", "cubic")
    require(not rounds or (mode == "linear" and set(scales) <= {0.5, 1, 2}))
    if g.opset < 11:
        g.op("Resize" if g.opset == 10 else "Upsample", x, scales=scales, mode=mode)
        return
    empty = np.zeros(0, np.float32) if g.opset < 13 else None
    settings: dict[str, Any] = {"roi": empty, "scales": scales}
    if g.chance(0.4):
        sizes = [g.width() if axis in axes else x.fixed(axis) for axis in range(x.rank)]
        settings |= {"scales": empty, "sizes": sizes}
    if g.opset >= 18 and g.chance(0.3):
        name = "sizes" if "sizes" in settings else "scales"
        settings |= {name: [settings[name][axis] for axis in axes], "axes": axes}
    coordinates = [None, "asymmetric", "align_corners", "pytorch_half_pixel"] + ["half_pixel_symmetric"] * (
        g.opset >= 19
    )
    settings["coordinate_transformation_mode"] = g.choice(coordinates)
    settings["nearest_mode"] = g.choice([None, "floor", "ceil", "round_prefer_ceil"])
    if mode == "cubic":
        settings |= {"cubic_coeff_a": g.maybe(-0.5), "exclude_outside": g.flag()}
    antialias = g.maybe(1, 0.15) if mode in ("linear", "cubic") else None
    is_exact = "sizes" not in settings and settings["coordinate_transformation_mode"] in (None, "asymmetric")
    require(not rounds or (is_exact and not antialias))
    g.op("Resize", x, mode=mode, antialias=antialias, **settings)


def grid_sample(g: Draft) -> None:
    x = g.pick(4, 5)
    require(all(x.least(axis) for axis in range(2, x.rank)))
    axes = x.rank - 2
    if g.chance(0.2):
        size = [x.fixed(0), 1, *g.ints(2, 4, axes)]
        grid = g.op("AffineGrid", g.tensor([x.sizes[0], axes, axes + 1], x.dtype), size=size, align_corners=g.flag())
    else:
        grid = g.tensor([x.sizes[0], *g.ints(1, 4, axes), axes], x.dtype, (-1.4, 1.4), fed=0.7)
    prefix = "bi" if g.opset < 20 else ""
    mode = g.choice([None, "nearest", f"{prefix}linear", f"{prefix}cubic"])
    g.op(
        "GridSample", x, grid, mode=mode, padding_mode=g.choice([None, "border", "reflection"]), align_corners=g.flag()
    )


def regions(g: Draft) -> None:
    x = g.pick(4, 4)
    require(all(x.least(axis) for axis in range(4)))
    count = g.size()
    corners = g.op("Concat", *(g.tensor([count, 2], x.dtype, span) for span in ((-1, 3), (3, 8))), axis=1)
    settings = {"output_height": g.randint(1, 3), "output_width": g.randint(1, 3), "sampling_ratio": g.randint(0, 2)}
    g.op(
        "RoiAlign",
        x,
        corners,
        g.tensor([count], "int64", (0, x.least(0) - 1)),
        spatial_scale=g.real(0.3, 1.2),
        coordinate_transformation_mode=g.maybe("output_half_pixel"),
        **settings,
    )


def windows_apart(g: Draft) -> None:
    """DeformConv and Col2Im, which both have an operand with an entry for each window."""
    x = g.pick(4, 4)
    require(all(x.least(axis) for axis in range(4)))
    settings = window(g, x)
    require(not settings.pop("auto_pad", None))
    batch, _, rows, columns = g.op("MaxPool", x, **settings).sizes
    kernel, channels = settings["kernel_shape"], x.fixed(1)
    taps = kernel[0] * kernel[1]
    if g.chance(0.5):
        weights = g.weights([g.width(), channels, *kernel], channels * taps, x.dtype)
        offsets, mask = (g.tensor([batch, count * taps, rows, columns], x.dtype, fed=0.7) for count in (2, 1))
        g.op("DeformConv", x, weights, offsets, None, g.maybe(mask), **settings)
    else:
        require(isinstance(rows, int) and isinstance(columns, int))
        blocks = g.tensor([batch, channels * taps, rows * columns], x.dtype, fed=1)
        g.op("Col2Im", blocks, image_shape=[x.fixed(2), x.fixed(3)], block_shape=kernel, **settings)


def recurrent(g: Draft) -> None:
    x = g.pick(3, 3)
    # Without features, onnxruntime's answer differs from run to run.
    require(x.least(0) and x.least(1) and x.least(2))
    kind, gates = g.choice([("RNN", 1), ("GRU", 3), ("LSTM", 4), ("LSTM", 4)])
    direction = g.choice([None, "reverse", "bidirectional"])
    ways, hidden = 2 if direction == "bidirectional" else 1, g.randint(1, 9)
    operands = [
        g.weights([ways, gates * hidden, x.fixed(2)], x.fixed(2), x.dtype),
        g.weights([ways, gates * hidden, hidden], hidden, x.dtype),
        g.maybe(g.weights([ways, 2 * gates * hidden], 4, x.dtype), 0.7),
        g.maybe(g.tensor([x.sizes[1]], "int32", (1, x.least(0)), fed=0.7), 0.3),
        *(g.maybe(g.tensor([ways, x.sizes[1], hidden], x.dtype, fed=0.7)) for _ in range(2 if kind == "LSTM" else 1)),
        g.maybe(g.weights([ways, 3 * hidden], 4, x.dtype), 0.2 * (kind == "LSTM")),
    ]
    activations = g.choices(["Sigmoid", "Tanh", "Relu", "Softsign"], k=max(gates - 1, 1)) * ways
    settings = {"activations": g.maybe(activations, 0.15), "clip": g.maybe(0.7, 0.1), "linear_before_reset": g.flag()}
    g.many(kind, g.randint(1, 2 + (kind == "LSTM")), x, *operands, hidden_size=hidden, direction=direction, **settings)


def fourier(g: Draft) -> None:
    x = g.pick(2, 3)
    require(x.least(0) and x.least(1))
    signal = g.op("Unsqueeze", x, axes=[-1])
    if x.rank == 2 and g.chance(0.5):
        length = g.randint(1, x.least(1))
        taper = g.op(g.choice(["HannWindow", "HammingWindow", "BlackmanWindow"]), g.constant(length), periodic=g.flag())
        g.op("STFT", signal, g.constant(g.randint(1, 3)), taper, onesided=g.flag())
        return
    axis = g.randint(1, x.rank - 1)
    require(x.least(axis))
    spectrum = g.op("DFT", signal, dft_length=g.maybe(g.width(), 0.3), axis=axis, onesided=g.flag())
    if g.chance(0.4):
        g.op("DFT", spectrum, axis=axis, inverse=g.flag())


def loss(g: Draft) -> None:
    x = g.pick(2, 4)
    require(all(x.least(axis) for axis in range(x.rank)))
    labels = g.tensor([x.sizes[0], *x.sizes[2:]], "int64", (0, x.least(1) - 1), fed=0.7)
    weights = g.maybe(g.tensor([x.sizes[1]], x.dtype, (0.5, 2)))
    kind = g.choice(["NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss"])
    g.op(kind, x, labels, weights, reduction=g.choice([None, "sum", "none"]), ignore_index=g.maybe(0, 0.3))


COMMON = [convolution, convolution, convolution, pool, pool, product, product, gemm, channel_norm, axis_norm, softmax]
COMMON += [reduction, resize]
RECIPES = [*COMMON, reduction, resize, unpool, einsum, einsum, grid_sample, regions, windows_apart, recurrent, fourier]
RECIPES += [loss]
