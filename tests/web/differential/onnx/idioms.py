"""Recipes for runs of nodes that exporters write, and that optimizers look for."""

import numpy as np
from draft import Draft, Value, require
from elementwise import activate, number
from layers import batch_normalize, convolve, gemm_of, image, multiply


def per_channel(g: Draft, x: Value, axis: int) -> Value:
    return g.tensor([x.fixed(axis)] + [1] * (x.rank - 1 - axis % x.rank), x.dtype, fed=0.03)


def finish_layer(g: Draft, x: Value, axis: int) -> None:
    for _ in range(g.randint(0, 2)):
        if g.chance(0.4) and x.rank > 1:
            x = batch_normalize(g, x)
        else:
            x = g.op(g.choice(["Add", "Add", "Mul", "Sub"]), x, g.choice([per_channel(g, x, axis), g.partner(x)]))
    if g.chance(0.7):
        activate(g, x)


def convolution_block(g: Draft) -> None:
    x = image(g)
    if g.chance(0.15):
        x = batch_normalize(g, x)
    if g.chance(0.2):
        x = g.op("Pad", x, pads=[amount for _ in range(2) for amount in (0, 0, *g.ints(0, 2, x.rank - 2))])
    finish_layer(g, convolve(g, x, g.choice(["Conv"] * 5 + ["ConvTranspose"])), 1)


def dense_block(g: Draft) -> None:
    x = g.pick(1, 4)
    finish_layer(g, gemm_of(g, x) if x.rank == 2 and g.chance(0.6) else multiply(g, x), -1)


def channels_last(g: Draft) -> None:
    y = convolve(g, g.op("Transpose", g.pick(4, 4), perm=[0, 3, 1, 2]))
    finish_layer(g, g.op("Transpose", y, perm=[0, 2, 3, 1]), -1)


def residual(g: Draft) -> None:
    """An inverted residual block, with or without squeeze and excitation."""
    x = g.pick(4, 4)
    wide = g.width()
    y = activate(g, g.op("Conv", x, g.weights([wide, x.fixed(1), 1, 1], x.fixed(1), x.dtype)))
    y = activate(g, g.op("Conv", y, g.weights([wide, 1, 3, 3], 9, x.dtype), group=wide, pads=[1] * 4))
    if g.chance(0.4):
        require(x.least(2) and x.least(3))
        y = g.op("Mul", y, g.op("Sigmoid", g.op("GlobalAveragePool", y)))
    g.op("Add", x, g.op("Conv", y, g.weights([x.fixed(1), wide, 1, 1], wide, x.dtype)))


def shuffle(g: Draft) -> None:
    x = g.pick(4, 4)
    channels, height, width = (x.fixed(axis) for axis in (1, 2, 3))
    y = g.op("Transpose", g.op("Reshape", x, shape=[0, 2, channels // 2, height, width]), perm=[0, 2, 1, 3, 4])
    g.op("Reshape", y, shape=[0, -1, height, width])


def spelled_activation(g: Draft) -> None:
    """Some have a constant that is off, so that they only look like one."""
    x = g.pick()

    def step(kind: str, y: Value, value: float) -> Value:
        return g.op(kind, y, number(g, y, value * g.choice([1] * 11 + [1.1])))

    form = g.choice(["erf", "tanh", "sigmoid", "hard"])
    if form == "erf":
        gate = step("Add", g.op("Erf", step("Div", x, 2**0.5)), 1)
    elif form == "tanh":
        inner = g.op("Add", x, step("Mul", g.op("Pow", x, number(g, x, 3)), 0.044715))
        gate = step("Add", g.op("Tanh", step("Mul", inner, (2 / np.pi) ** 0.5)), 1)
    elif form == "sigmoid":
        gate = g.op("Sigmoid", step("Mul", x, 1.702) if g.chance(0.5) else x)
    else:
        bound = np.dtype(x.dtype).type
        gate = step("Div", g.op("Clip", step("Add", x, 3), min=bound(0), max=bound(6)), 6)
    y = g.op("Mul", *g.sample([x, gate], 2))
    if form in ("erf", "tanh"):
        step("Mul", y, 0.5)


def spelled_norm(g: Draft) -> None:
    x = g.pick(2, 4)
    if g.chance(0.4):
        x = g.op("Add", x, g.tensor(x.sizes, x.dtype, fed=1))
    axes = g.choice([[g.signed(x.rank - 1, x.rank)]] * 3 + [g.axes(x.rank)])
    centered = g.op("Sub", x, g.op("ReduceMean", x, axes=axes)) if g.chance(0.7) else x
    squares = g.op("Pow", centered, number(g, x, 2)) if g.chance(0.7) else g.op("Mul", centered, centered)
    variance = g.op("Add", g.op("ReduceMean", squares, axes=axes), number(g, x, g.choice([1e-5, 0.01, 0.5])))
    y = g.op("Div", centered, g.op("Sqrt", variance))
    for kind in ["Mul", "Add"][: g.choice([0, 1, 2, 2])]:
        y = g.op(kind, y, per_channel(g, y, -1) if g.chance(0.8) else g.partner(y))


def spelled_attention(g: Draft) -> None:
    q = g.pick(2, 4)
    leading, length = [size if g.chance(0.9) else 1 for size in q.sizes[:-2]], g.size()
    k, v = (g.tensor([*leading, length, size], q.dtype, (-1, 1), fed=0.9) for size in (q.sizes[-1], g.width()))
    scores = g.op("MatMul", q, g.op("Transpose", k, perm=[*range(k.rank - 2), k.rank - 1, k.rank - 2]))
    if g.chance(0.8):
        scores = g.op(g.choice(["Mul", "Div"]), scores, number(g, scores, g.choice([0.5, 2])))
    if g.chance(0.3):
        scores = g.op("Add", scores, g.partner(scores))
    elif g.chance(0.4):
        scores = g.op("Where", g.tensor([length], "bool"), scores, number(g, scores, -np.inf))
    g.op("MatMul", g.op("Softmax", scores, axis=scores.rank - 1), v)


RECIPES = [convolution_block, convolution_block, dense_block, dense_block, channels_last, residual, shuffle]
RECIPES += [spelled_activation, spelled_norm, spelled_attention]
