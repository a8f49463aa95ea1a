"""Cases of models in float."""

import itertools
from collections.abc import Iterator

import numpy as np
from lowerings_model import case, floats, integers, ints
from suite import Case, Tensors

IMAGES: list[Tensors] = [{"x": floats(1, 4, 7, 6)}, {"x": floats(2, 4, 5, 9)}]
TOKENS: list[Tensors] = [{"x": floats(1, 5, 8)}, {"x": floats(3, 2, 8)}]


def old_opsets() -> Iterator[Case]:
    scales = {"s": np.array([1, 1, 2, 1.5], np.float32)}
    for name, opset, body in [
        ("softmax-11", 11, "y = Softmax(x)"),
        ("log-softmax-11", 11, "y = LogSoftmax<axis=2>(x)"),
        ("hardmax-11", 11, "y = Hardmax<axis=2>(x)"),
        ("clip-7", 7, "y = Clip<min=-0.5>(x)"),
        ("pad-7", 7, "y = Pad<pads=[0,1,2,0,0,0,-1,3], value=2.5>(x)"),
        ("slice-9", 9, "y = Slice<starts=[0,1], ends=[9,-1]>(x)"),
        ("split-11", 11, "a, y = Split<axis=1, split=[1,3]>(x)"),
        ("squeeze-11", 11, "a = Unsqueeze<axes=[0,-1]>(x) y = Squeeze<axes=[0]>(a)"),
        ("reduce-11", 11, "y = ReduceLogSumExp<axes=[1,-1], keepdims=0>(x)"),
        ("top-k-9", 9, "v, y = TopK<k=2, axis=1>(x)"),
        ("upsample-7", 7, 'y = Upsample<scales=[1.0,1.0,2.0,3.0], mode="linear">(x)'),
        ("upsample-9", 9, "y = Upsample(x, s)"),
        ("resize-10", 10, 'y = Resize<mode="linear">(x, s)'),
        ("shrinking-resize-10", 10, "h = Constant<value=float[4]{1,1,0.6,0.6}>() y = Resize(x, h)"),
        ("resize-11", 11, 'e = Constant<value=float[0]{}>() y = Resize<mode="cubic">(x, e, s)'),
    ]:
        yield case(name, body, IMAGES, scales, opset=opset)
    affine = {"s": floats(2), "b": floats(2)}
    yield case("group-norm-18", "y = GroupNormalization<num_groups=2>(x, s, b)", IMAGES, affine, opset=18)
    statistics = {name: abs(floats(4, 7, 6)) for name in "sbmv"}
    yield case("batch-norm-7", "y = BatchNormalization<spatial=0>(x, s, b, m, v)", IMAGES[0], statistics, opset=7)


def layers() -> Iterator[Case]:
    for name, attributes in {
        "grouped": "group=2, strides=[2,3], pads=[1,0,0,1], output_padding=[1,0]",
        "same-upper": 'strides=[2,2], auto_pad="SAME_UPPER"',
        "same-lower": 'strides=[2,1], dilations=[1,3], auto_pad="SAME_LOWER"',
    }.items():
        yield case(f"deconv-{name}", f"y = ConvTranspose<{attributes}>(x, w)", IMAGES, {"w": floats(4, 3, 3, 2)})
    body = "y = ConvTranspose<strides=[2,2], output_shape=[14,11]>(x, w)"
    yield case("deconv-output-shape", body, IMAGES[0], {"w": floats(4, 3, 3, 2)})

    rounds_up = "kernel_shape=[2,3], strides=[2,3], pads=[1,0,1,1], ceil_mode=1"
    for name, pool in {
        "max": f"MaxPool<{rounds_up}, dilations=[2,1]>",
        "average": f"AveragePool<{rounds_up}>",
        "average-of-pads": f"AveragePool<{rounds_up}, count_include_pad=1>",
    }.items():
        yield case(f"pool-rounds-up-{name}", f"y = {pool}(x)", IMAGES, opset=22)

    for index, (transposes, bias) in enumerate(itertools.product([0, 1], [(), (5,), (1, 5), (4, 1), (4, 5)])):
        body = f"y = Gemm<alpha=0.5, beta=2.0, transA={transposes}, transB={transposes}>(x, w, b)"
        yield case(
            f"gemm-{index}",
            body,
            {"x": floats(4, 4)},
            {"w": floats(5, 4) if transposes else floats(4, 5), "b": floats(*bias)},
            ops=["Linear"],
        )

    pool = "kernel_shape=[3,2], strides=[2,2], pads=[1,1,1,0]"
    batch = {"x": floats(2, 3, 7, 6)}
    yield case("pool-indices", f"v, y = MaxPool<{pool}, dilations=[2,1]>(x)", batch, decibels=200)
    yield case("pool-indices-by-column", f"v, y = MaxPool<{pool}, storage_order=1>(x)", batch, decibels=200)
    window = "kernel_shape=[2,2], strides=[2,2]"
    yield case("unpool", f"v, i = MaxPool<{window}>(x) y = MaxUnpool<{window}>(v, i)", {"x": floats(2, 3, 6, 4)})
    yield case("lp-pools", "a = LpPool<kernel_shape=[2,2], p=3>(x) y = GlobalLpPool(a)", IMAGES)
    for policy in ("not_larger", "not_smaller"):
        body = f'y = Resize<mode="linear", axes=[2,3], keep_aspect_ratio_policy="{policy}">(x, , , s)'
        yield case(f"resize-{policy}", body, {"x": floats(1, 2, 4, 6)}, {"s": ints(8, 18)})
    for mode, size, resized in (("round_prefer_floor", 30, 39), ("round_prefer_ceil", 10, 7)):
        body = f'y = Resize<nearest_mode="{mode}">(x, , , s)'
        yield case(f"resize-ties-{mode}", body, {"x": floats(size)}, {"s": ints(resized)})
    yield case("resize-axes", "y = Resize<axes=[3,2]>(x, , , s)", IMAGES, {"s": ints(4, 11)})
    yield case("pad-axes", 'y = Pad<mode="reflect">(x, p, , a)', IMAGES, {"p": ints(1, 2, 3, 0), "a": ints(-1, 2)})

    for kind, gates in (("RNN", 1), ("GRU", 3), ("LSTM", 4)):
        weights = {"w": floats(2, 3 * gates, 8), "r": floats(2, 3 * gates, 3)}
        yield case(kind, f'y = {kind}<hidden_size=3, direction="bidirectional">(x, w, r)', TOKENS, weights)


def signals() -> Iterator[Case]:
    sound: list[Tensors] = [{"x": floats(1, 200, 1)}, {"x": floats(2, 333, 1)}]
    sizes = {"step": np.array(10), "length": np.array(32)}
    yield case("stft", "w = HannWindow(length) y = STFT(x, step, w, length)", sound, sizes, ops=["Conv"])
    yield case("dft-padded", "y = DFT<onesided=1>(x, length)", {"x": floats(2, 20, 1)}, sizes, opset=17)
    spectrum = {"x": floats(2, 40, 3, 2)}
    yield case("dft-cut", "y = DFT(x, length, axis)", spectrum, {**sizes, "axis": np.array(1)})


def einsums() -> Iterator[Case]:
    equations = ["bhqd,bhkd->bhqk", "bqhd,hdk->bqk", "bqd,dk", "bq,k->kqb", "...qd,...d->...q", "bqd->db", "bdd->b"]
    for index, equation in enumerate([*equations, "bq,qk,kd->bd", "bqd,bqd->b", "d,d", "bhq,hkd->kbdq", "bq,kd->q"]):
        terms = equation.split("->")[0].replace("...", "bh").split(",")
        feeds: list[Tensors] = [
            {f"x{i}": floats(*(sizes[label] for label in term)) for i, term in enumerate(terms)}
            for sizes in ({"b": 2, "h": 3, "q": 4, "k": 5, "d": 6}, {"b": 1, "h": 3, "q": 7, "k": 2, "d": 6})
        ]
        yield case(f"einsum-{index}", f'y = Einsum<equation="{equation}">({", ".join(feeds[0])})', feeds)


def structure() -> Iterator[Case]:
    numbers = {"zero": np.array(0, np.float32), "three": np.array(3), "one": np.array(1), "w": floats(4, 4, 1, 1)}
    branches = """
        total = ReduceSum<keepdims=0>(x)
        positive = Greater(total, zero)
        y = If(positive) <then_branch = a () => (float[?,?,?,?] p) { p = Conv(x, w) },
                          else_branch = b () => (float[?,?,?,?] q) { q = Mul(x, total) }>"""
    yield case("if", branches, [{"x": abs(floats(1, 4, 2, 2))}, {"x": -abs(floats(2, 4, 3, 2))}], numbers)
    growing = """
        y = Loop(three, , x) <body = b (int64 i, bool go, float[?,?,?,?] v) => (bool again, float[?,?,?,?] next) {
            again = Identity(go)
            mixed = Conv(v, w)
            lower = Trilu(mixed)
            next = Concat<axis=2>(v, lower)
        }>"""
    yield case("loop-growing", growing, IMAGES[0], numbers)
    stacking = """
        start = Constant<value=bool{1}>()
        last, y = Loop(, start, x) <body = b (int64 i, bool go, v) => (bool again, next, out) {
            again = Less(i, three)
            next = Add(v, x)
            out = Sin(next)
        }>"""
    yield case("loop-stacking", stacking, TOKENS, numbers)
    scan = """
        last, y = Scan(h, x) <num_scan_inputs=1, scan_input_axes=[1], scan_input_directions=[1], scan_output_axes=[-1],
                              scan_output_directions=[1], body = b (sum, row) => (next, out) {
            next = Add(sum, row)
            out = Tanh(next)
        }>"""
    yield case("scan", scan, [{"x": floats(3, 2, 8)}, {"x": floats(3, 5, 8)}], {"h": floats(3, 8)})
    sequences = """
        parts = SplitToSequence<axis=1, keepdims=0>(x)
        second = SequenceAt(parts, one)
        fewer = SequenceErase(parts)
        more = SequenceInsert(fewer, second, three)
        y = ConcatFromSequence<axis=-1, new_axis=1>(more)"""
    yield case("sequences", sequences, IMAGES, numbers)
    functions = """
        <domain: "local", opset_import: ["": 21, "local": 1]>
        Twice <slope> (a) => (c) { b = local.Once<alpha: float = @slope>(a) n = Neg(b) c = local.Once<alpha=0.5>(n) }
        <domain: "local", opset_import: ["": 21]>
        Once <alpha> (a) => (b) { b = LeakyRelu<alpha: float = @alpha>(a) }"""
    yield case("functions", "y = local.Twice<slope=0.25>(x)", TOKENS, functions=functions)


def other_types() -> Iterator[Case]:
    resize = "s = Shape(x) d = Cast<to=11>(s) {} sizes = Cast<to=7>(r) y = Resize(x, , , sizes)"
    factors = {"k": np.array([1, 1, 0.7, 1.3]), "n": np.array([1.0, 1, 3, 2])}
    yield case("double-constants", resize.format("r = Mul(d, k)"), {"x": floats(1, 2, 10, 30)}, factors)
    yield case("double-sizes", resize.format("q = Div(d, n) c = Ceil(q) r = Mul(c, n)"), IMAGES, factors)
    yield case("int16-constant", "f = Cast<to=1>(k) y = Mul(x, f)", TOKENS, {"k": integers("int16", -30000, 30000, 8)})
    rounding = "h = Cast<to=10>(x) f = Cast<to=1>(h) y = Sub(x, f)"
    yield case("float16-rounding", rounding, TOKENS)
    halves = {"w": floats(8, 8).astype("float16"), "b": floats(8).astype("float16")}
    yield case("float16", "a = Gemm(x, w, b) y = Relu(a)", {"x": floats(2, 8).astype("float16")}, halves, decibels=55)


def contrib() -> Iterator[Case]:
    lists = {name: floats(8) for name in ("g", "b", "c")}
    projection = {"w": floats(8, 24) / 3, "wb": floats(24)}
    masked: list[Tensors] = [
        {"x": floats(2, 4, 8), "mask": np.array([[1, 1, 1, 0], [1, 0, 0, 0]], np.int32)},
        {"x": floats(1, 3, 8), "mask": np.array([[1, 1, 0]], np.int32)},
    ]
    counted = [{**each, "mask": each["mask"].sum(1, dtype=np.int32)} for each in masked]
    for name, body, feeds in [
        ("gelu", "Gelu(x)", TOKENS),
        ("bias-gelu", "BiasGelu(x, b)", TOKENS),
        ("fast-gelu", "FastGelu(x, b)", TOKENS),
        ("quick-gelu", "QuickGelu(x)", TOKENS),
        ("skip-layer-norm", "SkipLayerNormalization(x, x, g, b, c)", TOKENS),
        ("skip-rms-norm", "SkipSimplifiedLayerNormalization<epsilon=0.1>(x, x, g, c)", TOKENS),
        ("fused-matmul", "FusedMatMul<alpha=0.5, transB=1>(x, x)", TOKENS),
        ("attention", "Attention<num_heads=2>(x, w, wb, mask)", masked),
        ("attention-counts", "Attention<num_heads=4, unidirectional=1>(x, w, wb, mask)", counted),
        ("multi-head-attention", "MultiHeadAttention<num_heads=2>(x, x, x, wb, mask)", masked),
    ]:
        yield case(f"contrib-{name}", f"y = com.microsoft.{body}", feeds, lists | projection)
    body = 'y = com.microsoft.FusedConv<activation="Clip", activation_params=[-1.0,2.0], pads=[1,1,1,1]>(x, w, b, x)'
    yield case("contrib-fused-conv", body, IMAGES, {"w": floats(4, 4, 3, 3), "b": floats(4)})
    body = 'y = com.microsoft.FusedGemm<activation="LeakyRelu", activation_alpha=0.2>(x, w, wb)'
    yield case("contrib-fused-gemm", body, {"x": floats(3, 8)}, projection)
    tables = {"words": floats(20, 8), "positions": floats(9, 8), "segments": floats(2, 8)}
    ids = {"ids": integers("int32", 0, 19, 2, 5), "kinds": integers("int32", 0, 1, 2, 5)}
    body = "y, counts = com.microsoft.EmbedLayerNormalization(ids, kinds, words, positions, segments, g, b)"
    yield case("contrib-embedding", body, ids, lists | tables)


def cases() -> Iterator[Case]:
    return itertools.chain(old_opsets(), layers(), signals(), einsums(), structure(), other_types(), contrib())
