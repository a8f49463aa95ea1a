"""Recipes for the fused operators of transformers: ONNX's own, and onnxruntime's."""

from draft import RUNS, Draft, Size, Value, require, size_in


def tokens(g: Draft) -> Value:
    x = g.pick(3, 3)
    require(x.least(0) and x.least(1) and x.fixed(2))
    return x


def filled_size(g: Draft) -> Size:
    size = g.size()
    require(min(size) if isinstance(size, tuple) else size)
    return size


def padding_mask(g: Draft, batch: Size, queries: Size, keys: Size) -> Value | None:
    """Flags hide no more than the odd keys, since a row without keys is all rounding."""
    if g.chance(0.4):
        return None
    if g.chance(0.4):
        ends = g.tensor([batch], "int32", (2, min(keys) if isinstance(keys, tuple) else keys), fed=1)
        return g.op("Concat", ends, g.tensor([batch], "int32", (0, 1)), axis=0) if g.chance(0.3) else ends
    mask = g.tensor(g.choice([[batch, keys], [batch, queries, keys]]), "int32", (0, 1), fed=1)
    for array in mask.arrays:
        array[..., ::2] = 1
    return mask


def attention(g: Draft) -> None:
    require(g.opset >= 23)
    batch, queries, keys, past = (filled_size(g) for _ in range(4))
    shared, size, value_size = g.ints(1, 3, 3)
    heads, is_packed = shared * g.randint(1, 2), g.chance(0.4)
    q, k, v = (
        g.tensor([batch, length, count * width] if is_packed else [batch, count, length, width], fed=1)
        for count, length, width in ((heads, queries, size), (shared, keys, size), (shared, keys, value_size))
    )
    settings = {"is_causal": g.flag(), "scale": g.real(0.2, 1), "softcap": g.maybe(1.5, 0.2)}
    if is_packed:
        settings |= {"q_num_heads": heads, "kv_num_heads": shared}
    if g.chance(0.3):
        # onnxruntime lets a single query see all of several new keys.
        require(
            not settings["is_causal"]
            or all(size_in(queries, run) > 1 or size_in(keys, run) == 1 for run in range(RUNS))
        )
        cache = [g.tensor([batch, shared, past, width], fed=1) for width in (size, value_size)]
        g.many("Attention", 3, q, k, v, None, *cache, **settings)
    else:
        sizes = [g.choice([batch, 1]), g.choice([heads, 1]), queries, keys][g.randint(0, 2) :]
        g.op("Attention", q, k, v, g.maybe(g.tensor(sizes, g.choice(["float32", "bool"]))), **settings)


def rotary(g: Draft) -> None:
    x = g.pick(4, 4)
    half = g.randint(1, max(x.fixed(3) // 2, 1))
    places = g.maybe(g.tensor([x.sizes[0], x.sizes[2]], "int64", (0, 19)))
    tables = (g.tensor([20, half] if places else [x.sizes[0], x.sizes[2], half], x.dtype) for _ in range(2))
    g.op("RotaryEmbedding", x, *tables, places, interleaved=g.flag(), rotary_embedding_dim=2 * half)


def contrib_attention(g: Draft) -> None:
    x = tokens(g)
    batch, queries, _ = x.sizes
    hidden, projects = x.fixed(2), g.chance(0.5)
    heads = g.choice([count for count in (1, 2, 3, 4) if hidden % count == 0])
    keys = queries if projects or g.chance(0.4) else filled_size(g)
    mask, bias = padding_mask(g, batch, queries, keys), g.weights([3 * hidden], 4)
    extra = g.maybe(g.tensor([g.choice([batch, 1]), heads, queries, keys]), 0.3)
    settings = {"num_heads": heads, "unidirectional": g.flag(), "scale": g.real(0.2, 0.6)}
    if projects:
        g.op("com.microsoft.Attention", x, g.weights([hidden, 3 * hidden], hidden), bias, mask, None, extra, **settings)
    else:
        k, v = (g.tensor([batch, keys, hidden], fed=1) for _ in range(2))
        g.op("com.microsoft.MultiHeadAttention", x, k, v, g.maybe(bias), mask, extra, **settings)


def embed(g: Draft) -> None:
    sizes, hidden, has_segments = [filled_size(g), filled_size(g)], g.randint(3, 9), g.chance(0.5)
    ids, segment_ids = (g.tensor(sizes, "int32", (0, last), fed=1) for last in (9, 1))
    words, positions, segments = (g.tensor([rows, hidden], fed=0) for rows in (10, 20, 2))
    operands = [ids, g.maybe(segment_ids, has_segments), words, positions, g.maybe(segments, has_segments)]
    operands += [g.tensor([hidden]), g.tensor([hidden]), g.maybe(g.tensor(sizes, "int32", (0, 1), fed=1))]
    g.many("com.microsoft.EmbedLayerNormalization", 2, *operands, epsilon=g.real(1e-3, 0.1))


def fused_rows(g: Draft) -> None:
    x = tokens(g)
    rows = [g.tensor([x.fixed(2)], x.dtype) for _ in range(3)]
    kind = g.choice(["SkipLayerNormalization", "SkipSimplifiedLayerNormalization", "BiasGelu", "FastGelu", "QuickGelu"])
    if kind.startswith("Skip"):
        skip = g.tensor(x.sizes[g.choice([0, 0, 1]) :], x.dtype, fed=0.8)
        count = g.randint(1, 2 if "Simplified" in kind else 3)
        g.op(f"com.microsoft.{kind}", x, skip, *rows[:count], epsilon=g.real(1e-3, 0.1))
    else:
        g.op(f"com.microsoft.{kind}", x, None if kind == "QuickGelu" else rows[0])


def fused_product(g: Draft) -> None:
    x = g.pick(2, 4)
    flags = {name: int(g.chance(0.3)) for name in ("transA", "transB", "transBatchA", "transBatchB")}
    left = [*x.sizes[1:-1], x.sizes[0], x.sizes[-1]] if flags["transBatchA"] else x.sizes
    matrix = [left[-1 - flags["transA"]], g.size()][:: -1 if flags["transB"] else 1]
    sizes = [matrix[0], *left[:-2], matrix[1]] if flags["transBatchB"] else [*left[:-2], *matrix]
    g.op("com.microsoft.FusedMatMul", x, g.tensor(sizes, x.dtype, fed=0.5), alpha=g.real(-1, 1), **flags)


RECIPES = [attention, rotary, contrib_attention, embed, fused_rows, fused_product]
