"""Cases of operators and attributes that few models have."""

import itertools
from collections.abc import Iterator

import numpy as np
from lowerings_model import case, floats, integers, ints
from suite import Case, Tensors

IMAGES: list[Tensors] = [{"x": floats(1, 4, 7, 6)}, {"x": floats(2, 4, 5, 9)}]
STEPS: list[Tensors] = [{"x": floats(5, 2, 8)}, {"x": floats(3, 1, 8)}]


def recurrent() -> Iterator[Case]:
    both = 'direction="bidirectional"'
    for index, (kind, directions, attributes) in enumerate(
        [
            ("RNN", 1, 'activations=["LeakyRelu"], activation_alpha=[0.3], clip=1.5'),
            ("RNN", 2, f'{both}, activations=["Relu","Softsign"]'),
            ("GRU", 1, 'activations=["HardSigmoid","Elu"], activation_alpha=[0.3,0.7], activation_beta=[0.4]'),
            ("GRU", 2, f"{both}, clip=0.8"),
            ("GRU", 1, 'linear_before_reset=1, clip=0.8, activations=["Sigmoid","Softplus"]'),
            ("LSTM", 2, f"{both}, clip=0.5"),
            ("LSTM", 1, "input_forget=1"),
            ("LSTM", 1, 'activations=["HardSigmoid","Relu","LeakyRelu"]'),
            ("LSTM", 2, f'{both}, activations=["Sigmoid","Tanh","Tanh","HardSigmoid","Softsign","Relu"]'),
            (
                "LSTM",
                1,
                'activations=["Sigmoid","ScaledTanh","Affine"], activation_alpha=[1.5,0.5], activation_beta=[0.7,0.1]',
            ),
            ("LSTM", 1, 'activations=["Sigmoid","ThresholdedRelu","Tanh"], activation_alpha=[0.2]'),
        ]
    ):
        rows = 3 * {"RNN": 1, "GRU": 3, "LSTM": 4}[kind]
        weights = {"w": floats(directions, rows, 8) / 2, "r": floats(directions, rows, 3) / 2}
        weights["b"] = floats(directions, 2 * rows)
        yield case(f"{kind}-{index}", f"y = {kind}<hidden_size=3, {attributes}>(x, w, r, b)", STEPS, weights)
    weights = {"w": floats(1, 12, 8), "r": floats(1, 12, 3), "p": floats(1, 9)}
    yield case("LSTM-peepholes-clip", "y = LSTM<hidden_size=3, clip=0.7>(x, w, r, , , , , p)", STEPS, weights)

    for dtype, shape in itertools.product(("int8", "uint8"), ((1,), (2,), (1, 16), (2, 16))):
        middle = 0 if dtype == "int8" else 128
        weights = {
            "w": integers(dtype, middle - 60, middle + 60, shape[0], 8, 16),
            "r": integers(dtype, middle - 60, middle + 60, shape[0], 4, 16),
            "s": (abs(floats(*shape)) + 0.5) / 200,
            "z": np.full(shape, middle, dtype),
        }
        attributes = f"hidden_size=4, {both}" if shape[0] == 2 else "hidden_size=4"
        body = f"y = com.microsoft.DynamicQuantizeLSTM<{attributes}>(x, w, r, , , , , , s, z, s, z)"
        # onnxruntime rounds the inputs and states to 8 bits.
        yield case(f"LSTM-{dtype}-{'x'.join(map(str, shape))}", body, STEPS, weights, decibels=35, ops=["LSTM"])


def ordered(boxes: np.ndarray) -> np.ndarray:
    """onnxruntime fails on a box that ends before it starts."""
    return np.sort(boxes.reshape(-1, 2, 2), axis=1).reshape(-1, 4)


def patches() -> Iterator[Case]:
    boxes: list[Tensors] = [
        {
            **image,
            "boxes": ordered(floats(count, 4) * 4 + np.array([2, 2, 12, 10], np.float32)),
            "of": integers("int64", 0, last, count),
        }
        for image, count, last in zip(IMAGES, (9, 5), (0, 1), strict=True)
    ]
    for opset, mode, samples in itertools.product((10, 16), ("avg", "max"), (0, 2)):
        attributes = f'mode="{mode}", sampling_ratio={samples}, output_height=2, output_width=3, spatial_scale=0.5'
        yield case(
            f"roi-align-{opset}-{mode}-{samples}", f"y = RoiAlign<{attributes}>(x, boxes, of)", boxes, opset=opset
        )

    # The offsets and the mask come from convolutions of the same geometry, as in a real layer.
    window = "strides=[2,1], pads=[1,0,2,1], dilations=[1,2]"
    weights = {"wo": floats(24, 4, 3, 2) / 3, "wm": floats(12, 4, 3, 2), "w": floats(6, 2, 3, 2), "b": floats(6)}
    body = f"""o = Conv<{window}>(x, wo) m = Conv<{window}>(x, wm)
        y = DeformConv<{window}, group=2, offset_group=2>(x, w, o, b, m)"""
    yield case("deform-conv", body, IMAGES, weights)
    yield case("deform-conv-fixed", body, IMAGES[1], weights)

    frames: list[Tensors] = [{"x": floats(1, 16, 5), "n": ints(1, 20)}, {"x": floats(2, 16, 3), "n": ints(1, 14)}]
    yield case("col2im", "y = Col2Im<strides=[1,3]>(x, n, block)", frames, {"block": ints(1, 8)})


def unique() -> Iterator[Case]:
    for dtype, attributes in itertools.product(
        ("int64", "float32"), ("sorted=0", "sorted=1, axis=1", "sorted=0, axis=0")
    ):
        feeds: list[Tensors] = [{"x": integers(dtype, -1, 0, *shape)} for shape in ((9, 2), (9, 2), (2, 7))]
        body = f"""u, a, b, c = Unique<{attributes}>(x)
            flat = Reshape(u, all) whole = Cast<to=7>(flat) y = Concat<axis=0>(whole, a, b, c)"""
        yield case(f"unique-{dtype}-{attributes.replace(', ', '-')}", body, feeds, {"all": ints(-1)})
    body = "u = Unique(x) narrow = Cast<to=6>(u) y = Neg(narrow)"
    yield case("unique-int8", body, {"x": integers("int8", -5, 5, 20)})


def spectra() -> Iterator[Case]:
    spectrum: list[Tensors] = [{"x": floats(1, 9, 3, 2)}, {"x": floats(2, 9, 1, 2)}]
    for half, length in itertools.product((0, 1), (None, 12, 17, 20)):
        body = f"y = DFT<inverse=1, onesided={half}, axis=1>(x{', n' if length else ''})"
        made = case(f"inverse-dft-{half}-{length}", body, spectrum, {"n": np.array(length or 0)}, opset=17)
        if half:
            # onnxruntime strays from ONNX's reference, which is this, where the length does not fit the spectrum.
            signals = [np.fft.irfft(feeds["x"] @ [1, 1j], length, axis=1) for feeds in spectrum]
            made.runs = [(x, {"y": y[..., None].astype(np.float32)}) for x, y in zip(spectrum, signals, strict=True)]
        yield made


def resizing() -> Iterator[Case]:
    # onnxruntime's antialiasing takes int8 for uint8.
    for dtype, antialias in (("uint8", 0), ("int8", 0), ("int32", 0), ("uint8", 1)):
        pixels: list[Tensors] = [
            {"x": integers(dtype, 0 if dtype == "uint8" else -128, 127, 1, 2, 8, n)} for n in (6, 9)
        ]
        body = f'y = Resize<mode="linear", antialias={antialias}>(x, , s)'
        # Sums of quarters are exact, so those must be cut short alike. The others may differ by a step.
        scales = np.array([1, 1, 0.5, 0.7] if antialias else [1, 1, 2, 2], np.float32)
        yield case(f"resize-{dtype}-{antialias}", body, pixels, {"s": scales}, decibels=40 if antialias else 80)
    scaled: list[Tensors] = [
        {**image, "s": np.array([1, 1, *scales], np.float32)}
        for image, scales in zip(IMAGES * 2, ((0.6, 0.7), (1.5, 2), (0.6, 1.5), (2.5, 0.4)), strict=True)
    ]
    yield case("resize-10-at-run-time", "y = Resize(x, s)", scaled, opset=10)


def doubles() -> Iterator[Case]:
    constants = {"k": np.array(0.1), "w": floats(8, 8).astype("float64"), "omega": 0.1 ** np.arange(4.0)}
    for name, body in {
        "affine": "m = Mul(d, k) r = Add(m, k)",
        "layer": "m = MatMul(d, w) r = Tanh(m)",
        "expectation": "s = Softmax(d) m = MatMul(s, w) r = Exp(m)",
        "product": "m = Mul(d, d) r = Sub(m, d)",
        "threshold": "above = Greater(d, k) r = Where(above, d, k)",
    }.items():
        yield case(f"double-{name}", f"d = Cast<to=11>(x) {body} y = Cast<to=1>(r)", STEPS, constants)
    body = """s = Shape(x) n = Gather(s, zero) places = Range(zero, n, one) d = Cast<to=11>(places) p = Add(d, k)
        angles = Einsum<equation="i,j->ij">(p, omega) r = Sin(angles) y = Cast<to=1>(r)"""
    yield case("double-positions", body, STEPS, {**constants, "zero": np.array(0), "one": np.array(1)})


def classical() -> Iterator[Case]:
    gaps = np.array([[0, np.nan, 2], [0, 0, 0], [-1, -2, -3], [2, 1, np.nan]], np.float32)
    rows: list[Tensors] = [{"x": floats(5, 3)}, {"x": np.nan_to_num(gaps)}]
    counts: list[Tensors] = [{"x": integers("int64", 0, 4, n, 3)} for n in (5, 2)]
    three = "coefficients=[1.0,-2.0,0.5,0.0,1.0,1.5,-1.0,0.3,0.2], intercepts=[0.0,0.1,-0.1]"
    one = "coefficients=[1.0,-2.0,0.5], intercepts=[0.2]"
    nodes: list[tuple[str, str, list[Tensors]]] = [
        ("y, p", f"LinearClassifier<{three}, classlabels_ints=[7,3,5]>(x)", rows),
        ("y, p", f"LinearClassifier<{one}, classlabels_ints=[-1,1]>(x)", rows),
        ("c, y", f"LinearClassifier<{one}, classlabels_ints=[0,1]>(x)", counts),
        *(
            ("c, y", f'LinearClassifier<{three}, classlabels_ints=[0,1,2], post_transform="{transform}">(x)', rows)
            for transform in ("NONE", "LOGISTIC", "SOFTMAX", "SOFTMAX_ZERO")
        ),
        ("y", f"LinearRegressor<{one}>(x)", rows),
        ("y", f"LinearRegressor<{three}, targets=3>(x)", [{"x": floats(3)}]),
        ("y", "Scaler<offset=[1.0,2.0,3.0], scale=[0.5,2.0,-1.0]>(x)", counts),
        *(("y", f'Normalizer<norm="{norm}">(x)', rows) for norm in ("MAX", "L1", "L2")),
        ("y", "Binarizer<threshold=0.5>(x)", rows),
        ("y", "Imputer<imputed_value_floats=[4.0,5.0,6.0], replaced_value_float=nan>(x)", [{"x": gaps}]),
        ("y", "Imputer<imputed_value_int64s=[9], replaced_value_int64=2>(x)", counts),
        ("y", "ArrayFeatureExtractor(x, picks)", rows),
        ("y", "ArrayFeatureExtractor(x, picks)", [{"x": floats(3)}]),
        ("y", "FeatureVectorizer<inputdimensions=[2,4]>(x, x)", counts),
        ("y", "LabelEncoder<keys_int64s=[3,1], values_floats=[0.5,7.0], default_float=-2.0>(x)", counts),
        ("y", "LabelEncoder<keys_floats=[nan,2.0], values_int64s=[5,6]>(x)", [{"x": gaps}]),
        ("y", "OneHotEncoder<cats_int64s=[3,0,1]>(x)", counts),
        ("y", "OneHotEncoder<cats_int64s=[4,3,2,1,0], zeros=0>(x)", counts),
    ]
    for index, (outputs, call, feeds) in enumerate(nodes):
        name = call.replace("(", "<").partition("<")[0]
        yield case(f"{name}-{index}", f"{outputs} = ai.onnx.ml.{call}", feeds, {"picks": ints(2, 0).reshape(2, 1)})


def grouped_attention() -> Iterator[Case]:
    def step(length: int, past: int, total: int, lasts: list[int]) -> Tensors:
        batch = len(lasts)
        news = {"q": floats(batch, length, 64), "k": floats(batch, length, 32), "v": floats(batch, length, 32)}
        cache = {name: floats(batch, 2, past, 16) for name in ("pk", "pv")}
        return {**news, **cache, "lasts": np.array(lasts, np.int32), "total": np.array(total, np.int32)}

    # A prompt, one token, samples of two lengths, several tokens, and a cache with room to spare.
    steps = [step(5, 0, 5, [4, 4]), step(1, 5, 6, [5]), step(1, 4, 5, [4, 2]), step(3, 4, 7, [6]), step(1, 9, 4, [3])]
    angles = np.outer(np.arange(12), 0.5 ** np.arange(8)).astype(np.float32)
    constants = {"cos": np.cos(angles), "sin": np.sin(angles), "all": ints(-1)}
    for name, attributes, inputs in [
        ("plain", "", "q, k, v, pk, pv, lasts, total"),
        ("packed", ", do_rotary=1, scale=0.1", "qkv, , , pk, pv, lasts, total, cos, sin"),
        (
            "window",
            ", do_rotary=1, rotary_interleaved=1, local_window_size=2",
            "q, k, v, pk, pv, lasts, total, cos, sin",
        ),
        ("softcap", ", softcap=1.5", "q, k, v, pk, pv, lasts, total"),
    ]:
        body = f"""qkv = Concat<axis=2>(q, k, v)
            o, nk, nv = com.microsoft.GroupQueryAttention<num_heads=4, kv_num_heads=2{attributes}>({inputs})
            a = Reshape(o, all) b = Reshape(nk, all) c = Reshape(nv, all) y = Concat<axis=0>(a, b, c)"""
        yield case(f"grouped-attention-{name}", body, steps, constants)


def cases() -> Iterator[Case]:
    return itertools.chain(
        recurrent(), patches(), unique(), spectra(), resizing(), doubles(), classical(), grouped_attention()
    )
