"""Models without expected outputs, as they draw random numbers or come out of netfold in another form."""

from collections.abc import Iterator

import numpy as np
import onnx
from onnx import numpy_helper
from suite import Case, write_suite

HEADER = '<ir_version: 10, opset_import: ["": 21, "ai.onnx.ml": 3, "local": 1]>'
SCORES = "coefficients=[1.0,0.0,0.0,1.0,-1.0,-1.0], intercepts=[0.0,0.0,0.0]"
NAMES = 'classlabels_strings=["cat", "d\\"og", "émeu"]'

MODELS = {
    "distributions": """
        g (float[1,3] x) => (float[N] normal, float[N] uniform, float[N] coins, int64[1,N] classes, float[N] dropped)
        <float half = {0.25}, bool yes = {1}, int64[1] n = {20000}> {
            normal = RandomNormal<shape=[20000], mean=3.0, scale=2.0>()
            uniform = RandomUniformLike<low=-1.0, high=5.0>(normal)
            chances = Expand(half, n)
            coins = Bernoulli(chances)
            classes = Multinomial<sample_size=20000, dtype=7>(x)
            dropped = Dropout(chances, half, yes)
        }""",
    "twins": """
        g (bool go) => (float[8] a, float[8] b, float[8] seeded, float[8] again, float[8] nothing, float[3,8] trips,
                        float[8] branch, float[8] first, float[8] second)
        <int64 three = {3}> {
            a = RandomNormal<shape=[8]>()
            b = RandomNormal<shape=[8]>()
            seeded = RandomUniform<shape=[8], seed=7.0>()
            again = RandomUniform<shape=[8], seed=7.0>()
            nothing = Sub(a, a)
            trips = Loop(three, ) <body = trip (int64 i, bool on) => (bool next, float[8] drawn) {
                next = Identity(on)
                drawn = RandomUniform<shape=[8]>()
            }>
            branch = If(go) <then_branch = yes () => (float[8] t) { t = RandomNormal<shape=[8]>() },
                             else_branch = no () => (float[8] e) { e = RandomUniform<shape=[8]>() }>
            first = local.Noise(a)
            second = local.Noise(a)
        }
        <domain: "local", opset_import: ["": 21]> Noise (like) => (out) { out = RandomNormalLike(like) }""",
    "noisy": """
        g (float[N,4,6,6] x) => (float[N,4,6,6] y) {
            unread = RandomNormalLike(x)
            h = Conv<pads=[1,1,1,1]>(x, w)
            noise = RandomNormalLike(h)
            seeded = RandomUniformLike<seed=3.0>(h)
            top = ReduceMax<keepdims=0>(x)
            loud = Cast<to=9>(top)
            more = If(loud) <then_branch = yes () => (float[N,4,6,6] t) { t = RandomNormalLike(h) },
                             else_branch = no () => (float[N,4,6,6] e) { e = Neg(h) }>
            shaken = Sum(h, noise, seeded, more)
            r = Relu(shaken)
            y = Conv<pads=[1,1,1,1]>(r, w)
        }""",
    "zip-map": f"""
        g (float[N,2] x) => (string[N] label, seq(map(string, float)) chances) {{
            name, p = ai.onnx.ml.LinearClassifier<{SCORES}, {NAMES}, post_transform="SOFTMAX">(x)
            label = Identity(name)
            chances = ai.onnx.ml.ZipMap<{NAMES}>(p)
        }}""",
    "named-classes": """
        g (float[N,2] x) => (string[N] label) <string[2] classes = {"no", "yes"}, int64[1] all = {-1}> {
            best = ArgMax<axis=1>(x)
            names = ai.onnx.ml.ArrayFeatureExtractor(classes, best)
            label = Reshape(names, all)
        }""",
    "named-numbers": """
        g (int64[N] x) => (float[N] y) <string[2] numbers = {"5", "7"}> { s = Gather(numbers, x) y = Cast<to=1>(s) }""",
    "double-output": "g (float[N,2] x) => (double[N,2] y) { d = Cast<to=11>(x) y = Sin(d) }",
}

LOSSES = {
    "square-root": ("float", "m = Mul(d, d) r = Sqrt(m)"),
    "norm": ("float", "r = ReduceL2(d)"),
    "power": ("float", "m = Pow(d, two) s = ReduceMean(m) r = Div(d, s)"),
    "log-of-exp": ("float", "e = Exp(d) s = Add(e, two) r = Log(s)"),
    "exp-of-ratio": ("float", "q = Div(d, d) e = Exp(q) r = Log(e)"),
    "tiny-floor": ("float", "m = Max(d, tiny) r = Log(m)"),
    "tiny-factor": ("float", "r = Mul(d, tiny)"),
    "timestamps": ("int64", "r = Sub(d, two)"),
    "halves": ("int64", "n = Neg(x) e = Cast<to=11>(n) h = Div(e, two) r = Floor(h)"),
    "packed-bytes": ("uint8", "a = Mul(d, d) b = Mul(a, a) r = Add(b, d)"),
    "truncation": ("float", "h = Div(d, two) i = Cast<to=7>(h) r = Cast<to=11>(i)"),
}


def cases() -> Iterator[Case]:
    texts = dict(MODELS)
    for name, (dtype, body) in LOSSES.items():
        texts[name] = f"""g ({dtype}[2] x) => (float[N] y) <double two = {{2}}, double tiny = {{1e-60}}> {{
            d = Cast<to=11>(x) {body} y = Cast<to=1>(r) }}"""
    for name, text in texts.items():
        model = onnx.parser.parse_model(f"{HEADER} {text}")
        if name == "noisy":
            weights = np.random.default_rng(0).standard_normal((4, 4, 3, 3), np.float32) / 6
            model.graph.initializer.append(numpy_helper.from_array(weights, "w"))
        yield Case(name, model.SerializeToString(), [])


if __name__ == "__main__":
    write_suite(cases())
