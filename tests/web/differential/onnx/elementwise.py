"""Recipes for operators that work element by element."""

import numpy as np
from draft import Draft, Value
from onnx import helper

ANY = "fiub"
NUMBERS = "fiu"
SMOOTH = ["Abs", "Asinh", "Atan", "Cos", "Erf", "Exp", "Mish", "Neg", "Sin", "Softplus", "Softsign", "Sinh", "Cosh"]


def number(g: Draft, x: Value, value: float) -> Value:
    return g.constant(np.full([1] * g.choice([0, 0, 0, min(x.rank, 1), x.rank]), value).astype(x.dtype))


def activate(g: Draft, x: Value) -> Value:
    kind = g.choice(["Relu"] * 4 + ["Clip", "Clip", "Sigmoid", "Tanh", "LeakyRelu", "HardSigmoid", "HardSwish", ""])
    kind = kind or g.choice(["Elu", "Selu", "Celu", "Gelu", "ThresholdedRelu", "Softplus", "Softsign", "Swish"])
    if kind == "Clip":
        low, high = (g.maybe(np.dtype(x.dtype).type(g.choice(each)), 0.8) for each in ([0, 0, -1, 0.5], [6, 1, 0.25]))
        return g.op(kind, x, min=low, max=high)
    alpha = g.real(0.05, 2) if g.chance(0.9) else g.real(-1, 0)
    return g.op(kind, x, alpha=alpha, beta=g.real(0, 1), gamma=g.real(0.5, 2), approximate=g.maybe("tanh"))


def activation(g: Draft) -> None:
    activate(g, g.pick())


def unary(g: Draft) -> None:
    kind = g.choice(
        [*SMOOTH, "Ceil", "Floor", "Round", "Sign", "Tan", "Identity", "Dropout", "IsNaN", "IsInf", "Shrink"]
    )
    x = g.pick(kinds=NUMBERS if kind in ("Abs", "Neg", "Sign", "Identity", "Shrink") else "f")
    g.op(kind, x, lambd=g.real(0, 2), bias=g.real(0, 2), detect_negative=g.flag())


def partial(g: Draft) -> None:
    """Functions that take only some numbers."""
    x = g.pick()
    if g.chance(0.3):
        g.op(g.choice(["Asin", "Acos", "Atanh"]), g.op("Mul", g.op("Tanh", x), number(g, x, 0.9)))
    else:
        g.op(g.choice(["Log", "Sqrt", "Reciprocal", "Acosh"]), g.op("Add", g.op("Abs", x), number(g, x, 1.25)))


def arithmetic(g: Draft) -> None:
    x = g.pick(kinds=NUMBERS)
    for _ in range(g.choice([1, 1, 2, 3])):
        kind = g.choice(["Add", "Add", "Sub", "Mul", "Mul", "Div"])
        other = g.partner(x, span=(1, 3) if kind == "Div" else None)
        if g.chance(0.25):
            other = number(g, x, g.choice([1, -1, 2, 3] if kind == "Div" else [0, 1, -1, 2, 0.5]))
        swaps = g.chance(0.3) and (kind != "Div" or x.dtype.startswith("float"))
        x = g.op(kind, other, x) if swaps else g.op(kind, x, other)


def variadic(g: Draft) -> None:
    x = g.pick(kinds=NUMBERS)
    g.op(g.choice(["Min", "Max", "Sum", "Mean"]), x, *(g.partner(x) for _ in range(g.randint(0, 2))))


def power(g: Draft) -> None:
    x = g.pick(kinds=NUMBERS)
    exponents = [0, 1, 2, 2, 3, 0.5, -1, -0.5, 1.5] if x.dtype.startswith("float") else [0, 1, 2, 3]
    base = g.op("Abs", x) if g.chance(0.4) else x
    g.op("Pow", base, g.constant(g.choice(exponents), g.choice([x.dtype, x.dtype, "float32", "int64"])))


def modulo(g: Draft) -> None:
    x = g.pick(kinds=NUMBERS)
    span = (1, 5) if x.dtype == "uint8" else g.choice([(1, 5), (-5, -2)])
    g.op("Mod", x, g.partner(x, span=span), fmod=1 if x.dtype.startswith("float") else g.flag())


def bitwise(g: Draft) -> None:
    x = g.pick(kinds="iu")
    kind = g.choice(["BitwiseAnd", "BitwiseOr", "BitwiseXor", "BitwiseNot", "BitShift"])
    g.op(kind, x, None if kind == "BitwiseNot" else g.partner(x, span=(0, 7)), direction=g.choice(["LEFT", "RIGHT"]))


def bounded(g: Draft) -> None:
    x = g.pick(kinds=NUMBERS)
    if g.chance(0.5):
        g.op("PRelu", x, g.partner(x))
    else:
        g.op("Clip", x, min=g.maybe(g.tensor([], x.dtype)), max=g.maybe(g.tensor([], x.dtype)))


def comparison(g: Draft) -> None:
    x = g.pick(kinds=NUMBERS)
    mask = g.op(g.choice(["Equal", "Less", "Greater", "LessOrEqual", "GreaterOrEqual"]), x, g.partner(x))
    if g.chance(0.6):
        g.op("Where", mask, *g.sample([x, g.partner(x)], 2))


def logic(g: Draft) -> None:
    x = g.pick(kinds="b")
    kind = g.choice(["And", "Or", "Xor", "Not"])
    g.op(kind, x, None if kind == "Not" else g.partner(x))


def where(g: Draft) -> None:
    x = g.pick(kinds=ANY)
    g.op("Where", g.partner(x, "bool"), *g.sample([x, g.partner(x)], 2))


def cast(g: Draft) -> None:
    x = g.pick(kinds=ANY)
    for _ in range(g.randint(1, 2)):
        to = g.choice(["float32", "float32", "float16", "int32", "int64", "bool", "int8", "uint8"])
        # What becomes of a float that an integer type cannot hold is left open.
        if x.dtype.startswith("float") and to.endswith("int8"):
            x = g.op("Abs", g.op("Mul", g.op("Sin", x), number(g, x, 9)))
        if g.chance(0.15):
            x = g.op("CastLike", x, g.tensor([1], to))
        else:
            x = g.op("Cast", x, to=helper.np_dtype_to_tensor_dtype(np.dtype(to)))


RECIPES = [activation, activation, unary, unary, partial, arithmetic, arithmetic, arithmetic, variadic, power, modulo]
RECIPES += [bitwise, bounded, comparison, logic, where, cast, cast]
