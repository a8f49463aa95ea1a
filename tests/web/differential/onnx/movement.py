"""Recipes for operators that rearrange, cut, index and count."""

import numpy as np
from draft import Draft, Size, Value, require
from elementwise import ANY, NUMBERS
from onnx import helper, numpy_helper


def with_size(x: Value, axis: int, size: Size) -> list[Size]:
    sizes = x.sizes
    sizes[axis] = size
    return sizes


def indices(g: Draft, sizes: list[Size], count: int, dtype: str = "") -> Value:
    return g.tensor(sizes, dtype or g.choice(["int64", "int64", "int32"]), (-count * (g.opset >= 11), count - 1))


def transpose(g: Draft) -> None:
    x = g.pick(1, kinds=ANY)
    g.op("Transpose", x, perm=g.maybe(g.sample(range(x.rank), x.rank), 0.9))


def reshape(g: Draft) -> None:
    x = g.pick(kinds=ANY)
    kept = g.randint(0, x.rank)
    leading = [size if isinstance(size, int) and g.chance(0.6) else 0 for size in x.sizes[:kept]]
    rest = [-1, *g.choices([1, 1, 2, 3, x.least(-1) if x.rank else 1], k=g.randint(0, 2))]
    g.shuffle(rest)
    allowzero = g.maybe(1, 0.1)
    require(not allowzero or 0 not in leading + rest)
    g.op("Reshape", x, shape=leading + rest, allowzero=allowzero)


def reshape_by_sizes(g: Draft) -> None:
    """As exporters spell a view under dynamic sizes."""
    x = g.pick(2, kinds=ANY)
    shape = g.op("Shape", x)
    sizes = [g.op("Gather", shape, g.constant([axis])) for axis in g.sample(range(x.rank), x.rank)]
    if g.chance(0.5):
        sizes[:2] = [g.op("Mul", *sizes[:2])]
    if g.chance(0.4):
        sizes[g.randrange(len(sizes))] = g.constant([-1])
    target, allowzero = g.op("Concat", *sizes, axis=0), g.flag()
    # ONNX forbids this, although onnxruntime takes it.
    require(not allowzero or not any(0 in each and -1 in each for each in target.arrays))
    y = g.op("Reshape", x, target, allowzero=allowzero)
    # Optimizing takes a computed 0 for a size, where ONNX would copy another. docs/passes.md says so.
    for sizes, result in zip(target.arrays, y.arrays, strict=True):
        require(all(actual == 0 for size, actual in zip(sizes, result.shape, strict=True) if size == 0))


def change_rank(g: Draft) -> None:
    x = g.pick(kinds=ANY)
    ones = [g.signed(axis, x.rank) for axis, size in enumerate(x.sizes) if size == 1]
    if ones and g.chance(0.6):
        g.op("Squeeze", x, axes=g.maybe(g.sample(ones, g.randint(1, len(ones))), 0.85))
    elif g.chance(0.6):
        rank = x.rank + g.randint(1, 2)
        g.op("Unsqueeze", x, axes=[g.signed(axis, rank) for axis in g.sample(range(rank), rank - x.rank)])
    else:
        g.op("Flatten", x, axis=g.maybe(g.randint(-x.rank, x.rank), 0.8))


def concat(g: Draft) -> None:
    x = g.pick(1, kinds=ANY)
    axis = g.axis(x)
    twins = [each for each in g.results if each.sizes == x.sizes and each.dtype == x.dtype]
    others = [
        g.choice(twins) if g.chance(0.5) else g.tensor(with_size(x, axis, g.size()), x.dtype, fed=0.5)
        for _ in range(g.choice([0, 1, 1, 1, 2, 3]))
    ]
    g.op("Concat", *g.sample([x, *others], len(others) + 1), axis=axis)


def split(g: Draft) -> None:
    x = g.pick(1, kinds=ANY)
    axis, parts = g.axis(x), g.randint(1, 3)
    if g.chance(0.5):
        pieces = g.many("Split", parts, x, axis=axis, num_outputs=parts)
    else:
        cuts = sorted(g.ints(0, x.fixed(axis), parts - 1))
        pieces = g.many("Split", parts, x, axis=axis, split=np.diff([0, *cuts, x.fixed(axis)]).tolist())
    if g.chance(0.3):
        g.op("Concat", *g.sample(pieces, parts), axis=axis)


def cut(g: Draft) -> None:
    x = g.pick(1, kinds=ANY)
    for _ in range(g.choice([1, 1, 2])):
        axes = g.axes(x.rank)[:2]
        steps = g.choices([1, 1, 1, 2, 3, -1, -2] if g.opset >= 10 else [1], k=len(axes))
        firsts = [g.choice([0, 0, 1, 2, -2, -3, -99, -(2**63)]) for _ in axes]
        lasts = [g.choice([-1, -1, 1, 2, 3, 5, 99, 2**63 - 2]) for _ in axes]
        starts, ends = zip(
            *(pair[:: np.sign(step)] for *pair, step in zip(firsts, lasts, steps, strict=True)), strict=True
        )
        x = g.op("Slice", x, starts=starts, ends=ends, axes=g.maybe(axes, 0.9), steps=g.maybe(steps, 0.8))
        require(g.empty_share or min(each.size for each in x.arrays))


def pad(g: Draft) -> None:
    x = g.pick(1, kinds=NUMBERS)
    mode = g.choice([None, "constant", "reflect", "edge", "wrap" if g.opset >= 19 else None])
    axes = g.maybe(g.axes(x.rank), 0.3) if g.opset >= 18 else None
    amounts = [0, 0, 0, 1, 2, 3] + [-1] * (mode in (None, "constant"))
    pads = g.choices(amounts, k=2 * len(axes or x.sizes))
    fill = g.choice([None, 0, 1, 3])
    value, constant = (None, None) if fill is None else (float(fill), np.dtype(x.dtype).type(fill))
    g.op("Pad", x, pads=pads, mode=mode, value=value, constant_value=constant, axes=axes)


def repeat(g: Draft) -> None:
    x = g.pick(kinds=ANY)
    if g.chance(0.4):
        g.op("Tile", x, repeats=g.choices([1, 1, 1, 2, 3] + [0] * bool(g.empty_share), k=x.rank))
    elif g.chance(0.5):
        g.op("Expand", g.partner(x), g.op("Shape", x))
    else:
        sizes = [g.width() if size == 1 else 1 for size in [1, *x.sizes]]
        g.op("Expand", x, shape=sizes[g.randint(0, x.rank) :])


def blocks(g: Draft) -> None:
    x = g.pick(4, 4, kinds=ANY)
    g.op(g.choice(["DepthToSpace", "SpaceToDepth"]), x, blocksize=g.choice([1, 2, 2, 3]), mode=g.maybe("CRD"))


def gather(g: Draft) -> None:
    x = g.pick(1, kinds=ANY)
    axis = g.axis(x)
    if g.chance(0.7):
        g.op("Gather", x, indices(g, [g.size() for _ in range(g.choice([0, 1, 1, 2]))], x.least(axis)), axis=axis)
    else:
        sizes: list[Size] = [size if g.chance(0.8) else 1 for size in with_size(x, axis, g.size())]
        g.op("GatherElements", x, indices(g, sizes, x.least(axis)), axis=axis)


def embedding(g: Draft) -> None:
    rows = g.width()
    g.op("Gather", g.tensor([rows, g.width()], fed=0), g.tensor([g.size(), g.size()], "int64", (0, rows - 1), fed=1))


def gather_nd(g: Draft) -> None:
    x = g.pick(1, kinds=ANY)
    batch = g.randrange(x.rank) if g.opset >= 12 else 0
    depth = g.randint(1, x.rank - batch)
    count = min(x.least(axis) for axis in range(batch, batch + depth))
    sizes = [*x.sizes[:batch], *[g.size()] * g.randint(0, 1), depth]
    g.op("GatherND", x, indices(g, sizes, count, "int64"), batch_dims=batch)


def scatter(g: Draft) -> None:
    """Without a reduction, the order of writes to one place is left open, so there is only one."""
    x = g.pick(1, kinds=NUMBERS)
    reduction = g.choice([None, "add", "mul", "max", "min"][: 1 if g.opset < 16 else 3 if g.opset < 18 else 5])
    writes = g.size() if reduction else 1
    if g.chance(0.5):
        axis = g.axis(x)
        sizes = with_size(x, axis, writes)
        kind = "ScatterElements" if g.opset >= 11 else "Scatter"
        g.op(kind, x, indices(g, sizes, x.least(axis)), g.tensor(sizes, x.dtype), axis=axis, reduction=reduction)
    else:
        depth = g.randint(1, x.rank)
        places = indices(g, [writes, depth], min(x.least(axis) for axis in range(depth)), "int64")
        g.op("ScatterND", x, places, g.tensor([writes, *x.sizes[depth:]], x.dtype), reduction=reduction)


def rank_elements(g: Draft) -> None:
    x = g.pick(1, kinds=NUMBERS)
    axis = g.axis(x)
    kind = g.choice(["ArgMax", "ArgMin", "Hardmax", "TopK"])
    if kind == "TopK":
        k = g.randint(0 if g.empty_share else 1, max(x.least(axis), 1))
        g.many(kind, 2, x, k=[k] if g.opset >= 10 else k, axis=axis, largest=g.flag())
    else:
        g.op(kind, x, axis=g.maybe(axis, 0.8), keepdims=g.flag(), select_last_index=g.flag())


def select(g: Draft) -> None:
    """Results whose sizes depend on the data."""
    x = g.pick(1, kinds=ANY)
    axis = g.axis(x)
    kind = g.choice(["NonZero", "Compress", "Unique"])
    if kind == "Unique":
        g.many(kind, g.randint(1, 4), x, axis=g.maybe(axis, 0.3), sorted=g.flag())
    else:
        condition, along = g.tensor([x.sizes[axis]], "bool") if kind == "Compress" else None, g.maybe(axis, 0.8)
        # A condition may not be longer than the data.
        require(not condition or along is not None or all(each.size for each in x.arrays))
        g.op(kind, x, condition, axis=along)


def suppress(g: Draft) -> None:
    batch, count = g.size(), g.size()
    boxes, scores = g.tensor([batch, count, 4], span=(0, 2), fed=1), g.tensor([batch, g.randint(1, 3), count], fed=1)
    limits = {"max_output_boxes_per_class": [g.randint(0, 5)], "iou_threshold": [g.random()]}
    g.op("NonMaxSuppression", boxes, scores, **limits, score_threshold=g.maybe([0.1]), center_point_box=g.flag())


def one_hot(g: Draft) -> None:
    x = g.pick(0, 3, kinds="i")
    values = g.tensor([2], g.choice(["float32", "int64", "int32"]))
    g.op("OneHot", x, g.constant(g.width(), g.choice(["int64", "float32"])), values, axis=g.randint(-1, x.rank))


def along_axes(g: Draft) -> None:
    x = g.pick(2, kinds=ANY)
    kind = g.choice(["Trilu", "CumSum", "CumSum", "ReverseSequence", "CenterCropPad"])
    if kind == "Trilu":
        g.op(kind, x, k=g.maybe(g.randint(-3, 3)), upper=g.flag())
    elif kind == "CumSum":
        g.op(kind, x, axis=g.axis(x), exclusive=g.flag(), reverse=g.flag())
    elif kind == "ReverseSequence":
        time = g.randint(0, 1)
        lengths = g.tensor([x.sizes[1 - time]], "int64", (1, x.least(time)))
        g.op(kind, x, lengths, time_axis=time, batch_axis=1 - time)
    else:
        axes = g.axes(x.rank)
        g.op(kind, x, shape=g.ints(1, 6, len(axes)), axes=axes)


def from_sizes(g: Draft) -> None:
    x = g.pick(1, kinds=ANY)
    kind = g.choice(["Size", "EyeLike", "Shape", "ConstantOfShape", "Range", "Range"])
    if kind in ("Size", "EyeLike", "Shape"):
        g.op(kind, x, k=g.randint(-2, 2), start=g.maybe(g.randint(-5, 3)), end=g.maybe(g.randint(-3, 6)))
    elif kind == "ConstantOfShape":
        value = numpy_helper.from_array(np.array([g.randint(0, 2)], x.dtype))
        g.op(g.choice(["Add", "Mul"]), x, g.op(kind, g.op("Shape", x), value=value))
    else:
        size = g.op("Gather", g.op("Shape", x), g.constant(g.axis(x)))
        for _ in range(g.randint(0, 3)):
            pair = [size, g.constant(g.choice([1, 2, 3, 5, -2, -3]))]
            step = g.choice(["Add", "Sub", "Mul", "Div", "Mod", "Min", "Max"])
            size = g.op(step, *(pair if step in ("Div", "Mod") else g.sample(pair, 2)))
        g.op(kind, *g.sample([g.constant(g.randint(-1, 2)), size], 2), g.constant(g.choice([1, 1, 2, -1, -3])))


def sequence(g: Draft) -> None:
    x = g.pick(1, kinds=ANY)
    require(g.opset >= 11)
    items = f"items{len(g.values)}"
    operands = [x.name] + [g.constant(g.randint(1, 3)).name] * g.randint(0, 1)
    parts = helper.make_node("SplitToSequence", operands, [items], items, axis=g.axis(x), keepdims=g.flag())
    # With a size for the parts, ONNX ignores keepdims and onnxruntime does not.
    require(len(operands) == 1 or all(each.i for each in parts.attribute if each.name == "keepdims"))
    if g.chance(0.5):
        g.add(parts, helper.make_node("SequenceAt", [items, g.constant(g.randint(-2, 1)).name], []))
    else:
        g.add(parts, helper.make_node("ConcatFromSequence", [items], [], axis=g.axis(x), new_axis=g.flag()))


COMMON = [transpose, transpose, reshape, reshape_by_sizes, change_rank, concat, concat, split, cut, pad, gather, blocks]
RECIPES = [*COMMON, change_rank, cut, repeat, embedding, gather_nd, scatter, rank_elements, select, suppress, one_hot]
RECIPES += [along_axes, from_sizes, sequence]
