"""Tiny language models of one layer, as each exporter writes them, and their operators, with onnxruntime's outputs.

A decoder's runs are the steps of one text, each fed the present of the one before.
"""

import itertools
from collections.abc import Iterator

import numpy as np
import onnx
from lowerings_model import case, floats, integers, ints
from onnx import numpy_helper
from suite import Array, Case, Tensors, open_session, run, write_suite

WORDS, WIDTH, HEADS, SHARED, SIZE = 50, 64, 4, 2, 16
ANGLES = np.outer(np.arange(40), 0.5 ** np.arange(SIZE // 2)).astype(np.float32)
KEY, VALUE = '"past_key_values.0.key"', '"past_key_values.0.value"'
PRESENT = '"present.0.key"', '"present.0.value"'


def decoder(name: str, inputs: str, body: str, constants: Tensors, size: str = str(SIZE), **facts: object) -> Case:
    heads = f"float[batch, {SHARED}, past_length, {size}]"
    presents = ", ".join(f"float[batch, {SHARED}, total_length, {size}] {each}" for each in PRESENT)
    model = onnx.parser.parse_model(f"""<ir_version: 10, opset_import: ["": 21, "com.microsoft": 1]>
        g (int64[batch, length] input_ids, {inputs}, {heads} {KEY}, {heads} {VALUE})
        => (float[batch, length, {WORDS}] logits, {presents}) {{ {body} }}""")
    model.graph.initializer.extend(numpy_helper.from_array(array, key) for key, array in constants.items())
    session = open_session(model.SerializeToString())
    keys = values = floats(1, SHARED, 0, SIZE)
    runs: list[tuple[Tensors, Tensors]] = []
    for count in (11, 1, 1, 3, 1):
        past = keys.shape[2]
        offered: Tensors = {
            "input_ids": integers("int64", 0, WORDS - 1, 1, count),
            "attention_mask": np.ones((1, past + count), np.int64),
            "position_ids": np.arange(past, past + count)[None],
            "use_cache_branch": np.array([past > 0]),
            "past_key_values.0.key": keys,
            "past_key_values.0.value": values,
        }
        feeds = {each.name: offered[each.name] for each in session.get_inputs()}
        outputs = run(session, feeds)
        keys, values = outputs["present.0.key"], outputs["present.0.value"]
        runs.append((feeds, outputs))
    return Case(name, model.SerializeToString(), runs, {"isDecoder": True, "decibels": 80, **facts})


def blocks(name: str, rows: int) -> Tensors:
    return {name: integers("uint8", 0, 255, rows, WIDTH // 32, 16), f"{name}_scales": floats(rows, WIDTH // 32) / 32}


def built_by_genai() -> Iterator[Case]:
    def body(embed: str, product: str) -> str:
        return f"""sum = ReduceSum<keepdims=0>(attention_mask, one) last = Sub(sum, one) lasts = Cast<to=6>(last)
            shape = Shape(attention_mask) all = Gather(shape, second) total = Cast<to=6>(all)
            {embed}
            normed = SimplifiedLayerNormalization<axis=-1, epsilon=1e-5>(x, gain)
            qkv = {product.format(x="normed", w="w", n=2 * WIDTH)}
            a, {", ".join(PRESENT)} = com.microsoft.GroupQueryAttention
                <num_heads={HEADS}, kv_num_heads={SHARED}, do_rotary=1>(qkv, , , {KEY}, {VALUE}, lasts, total, cos, sin)
            h = com.microsoft.SkipSimplifiedLayerNormalization<epsilon=1e-5>(x, a, gain)
            logits = {product.format(x="h", w="head", n=WORDS)}"""

    common = {"one": ints(1), "second": ints(1)[0], "gain": floats(WIDTH), "cos": np.cos(ANGLES), "sin": np.sin(ANGLES)}
    mask = "int64[batch, total_length] attention_mask"
    ops = ["CachedAttention", "Rotary"]
    plain = {"w": floats(WIDTH, 2 * WIDTH) / 8, "head": floats(WIDTH, WORDS)}
    embed = "table = Transpose(head) x = Gather(table, input_ids)"
    yield decoder("genai", mask, body(embed, "MatMul({x}, {w})"), common | plain, "kv_cache_dim", ops=ops)

    packed = {**blocks("w", 2 * WIDTH), **blocks("head", WORDS), "rows": ints(WORDS, -1)}
    embed = """table = Reshape(head, rows)
        x = com.microsoft.GatherBlockQuantized<bits=4, block_size=32>(table, input_ids, head_scales)"""
    for level, decibels in ((0, 80), (4, 30)):
        attributes = f"K={WIDTH}, N={{n}}, bits=4, block_size=32, accuracy_level={level}"
        nodes = body(embed, f"com.microsoft.MatMulNBits<{attributes}>({{x}}, {{w}}, {{w}}_scales)")
        yield decoder(f"genai-int4-{level}", mask, nodes, common | packed, "kv_cache_dim", ops=ops, decibels=decibels)


def spelled_out(prefix: str, has_past: bool, outputs: tuple[str, ...]) -> str:
    """As PyTorch traces transformers' Llama. Each $ becomes the prefix, so that two branches share no name."""

    def heads(name: str) -> str:
        return f"""${name}1 = MatMul($x, w{name}) ${name}2 = Reshape(${name}1, split)
            ${name} = Transpose<perm=[0,2,1,3]>(${name}2)"""

    def rotated(x: str) -> str:
        return f"""${x}a = Mul(${x}, $c) ${x}b = Slice(${x}, zero, half, three) ${x}c = Slice(${x}, half, end, three)
            ${x}d = Neg(${x}c) ${x}e = Concat<axis=-1>(${x}d, ${x}b) ${x}f = Mul(${x}e, $s) ${x}r = Add(${x}a, ${x}f)"""

    def repeated(x: str, name: str) -> str:
        return f"""${name}b = Shape<end=1>({x}) ${name}t = Shape<start=2, end=3>({x}) ${name}u = Unsqueeze({x}, two)
            ${name}w = Concat<axis=0>(${name}b, two, two, ${name}t, size) ${name}e = Expand(${name}u, ${name}w)
            ${name}m = Concat<axis=0>(${name}b, four, ${name}t, size) ${name} = Reshape(${name}e, ${name}m)"""

    logits, keys, values = outputs
    appends = f"{keys} = Concat<axis=-2>({KEY}, $kr) {values} = Concat<axis=-2>({VALUE}, $v)"
    return f"""$x = Gather(table, input_ids)
        $c0 = Gather(cos, position_ids) $c = Unsqueeze($c0, one)
        $s0 = Gather(sin, position_ids) $s = Unsqueeze($s0, one)
        $ps = Shape({KEY}) $p = Gather($ps, third) $is = Shape(input_ids) $n = Gather($is, second) $t = Add($p, $n)
        $new = Range($p, $t, second) $column = Unsqueeze($new, one) $all = Range(first, $t, second)
        $causal = LessOrEqual($all, $column) $seen = Unsqueeze($causal, front)
        {heads("q")} {heads("k")} {heads("v")} {rotated("q")} {rotated("k")}
        {appends if has_past else f"{keys} = Identity($kr) {values} = Identity($v)"}
        {repeated(keys, "K")} {repeated(values, "V")}
        $cut = Slice($seen, zero, $Kt, three) $mask = Where($cut, nothing, hidden)
        $T = Transpose<perm=[0,1,3,2]>($K) $qs = Mul($qr, root) $ks = Mul($T, root) $scores = MatMul($qs, $ks)
        $masked = Add($scores, $mask) $weights = Softmax($masked) $a = MatMul($weights, $V)
        $back = Transpose<perm=[0,2,1,3]>($a) $h = Reshape($back, merge) {logits} = MatMul($h, head)""".replace(
        "$", prefix
    )


def exported_by_optimum() -> Iterator[Case]:
    table = floats(WORDS, WIDTH)
    lists = {"zero": 0, "one": 1, "two": 2, "three": 3, "four": 4, "half": SIZE // 2, "size": SIZE, "end": 2**63 - 1}
    constants: dict[str, Array] = {
        **{name: ints(value) for name, value in lists.items()},
        **{name: np.array(value, np.int64) for value, name in enumerate(["first", "second", "third"])},
        **{name: np.array(value, np.float32) for name, value in [("nothing", 0), ("hidden", -np.inf), ("root", 0.5)]},
        **{
            f"w{name}": floats(WIDTH, SIZE * count) / 8
            for name, count in zip("qkv", (HEADS, SHARED, SHARED), strict=True)
        },
        **{"split": ints(0, 0, -1, SIZE), "merge": ints(0, 0, WIDTH), "front": ints(0, 1)},
        **{"table": table, "head": table.T, "cos": np.tile(np.cos(ANGLES), 2), "sin": np.tile(np.sin(ANGLES), 2)},
    }
    positions = "int64[batch, length] position_ids"
    body = spelled_out("n_", True, ("logits", *PRESENT))
    yield decoder("optimum", positions, body, constants, ops=["CachedAttention", "Rotary"])

    def branch(prefix: str, has_past: bool) -> str:
        outputs = tuple(f"{prefix}out{index}" for index in range(3))
        declared = ", ".join(
            f"float[{','.join('?' * rank)}] {name}" for rank, name in zip((3, 4, 4), outputs, strict=True)
        )
        return f"{prefix} () => ({declared}) {{ {spelled_out(prefix, has_past, outputs)} }}"

    branches = f"then_branch = {branch('later_', True)}, else_branch = {branch('first_', False)}"
    body = f"logits, {', '.join(PRESENT)} = If<{branches}>(use_cache_branch)"
    yield decoder("merged", f"{positions}, bool[1] use_cache_branch", body, constants, isCopied=True)


def joined(*names: str) -> str:
    flat = " ".join(f"{name}_flat = Reshape({name}, all)" for name in names)
    return f"{flat} y = Concat<axis=0>({', '.join(f'{name}_flat' for name in names)})"


def operators() -> Iterator[Case]:
    constants = {
        "cos": np.cos(ANGLES),
        "sin": np.sin(ANGLES),
        "all": ints(-1),
        "w": floats(32, 96) / 4,
        "b": floats(96),
    }

    def step(count: int, past: int) -> Tensors:
        return {
            **{name: floats(1, count, 32) for name in "qkv"},
            **{name: floats(1, 2, past, 16) for name in ("pk", "pv")},
            "stacked": floats(2, 1, 2, past, 16),
            "bias": floats(1, 2, count, past + count),
            "mask": np.array([[1] * (past + count - 2) + [0, 1]], np.int32),
            "places": integers("int64", 0, 20, 1, count),
            "offset": ints(past),
            "lasts": np.array([past + count - 1], np.int32),
            "total": np.array(past + count, np.int32),
        }

    steps = [step(4, 0), step(1, 4), step(3, 5)]
    grouped = "GroupQueryAttention<num_heads=2, kv_num_heads=2, do_rotary=1>(q, k, v, pk, pv, lasts, total, cos, sin, "
    for name, outputs, call in [
        ("grouped-positions", "o, nk, nv", grouped + "places)"),
        ("grouped-bias", "o, nk, nv", grouped + ", bias)"),
        ("multi-head-past", "o, nk, nv", "MultiHeadAttention<num_heads=2>(q, k, v, b, , bias, pk, pv)"),
        (
            "multi-head-causal-past",
            "o, nk, nv",
            "MultiHeadAttention<num_heads=2, unidirectional=1>(q, k, v, , , , pk, pv)",
        ),
        ("projecting-past", "o, present", "Attention<num_heads=2, unidirectional=1>(q, w, b, mask, stacked)"),
        ("rotary-positions", "o", "RotaryEmbedding(q, places, cos, sin)"),
        ("rotary-offset", "o", "RotaryEmbedding<interleaved=1>(q, offset, cos, sin)"),
        ("rotary-part", "o", "RotaryEmbedding<num_heads=1, rotary_embedding_dim=16>(q, places, cos, sin)"),
    ]:
        yield case(name, f"{outputs} = com.microsoft.{call} {joined(*outputs.split(', '))}", steps, constants)
    body = "y = com.microsoft.MultiHeadAttention<num_heads=2>(q, pk, pv, b)"
    yield case("multi-head-cached-cross", body, steps[1:], constants)

    for bits in (4, 8):
        table = {
            "t": integers("uint8", 0, 255, 9, 48 * bits // 8),
            "s": floats(9, 3),
            "z": integers("uint8", 0, 255, 9, -(-3 * bits // 8)),
        }
        for name, inputs in (("", "t, ids, s"), ("-zero-points", "t, ids, s, z")):
            body = f"y = com.microsoft.GatherBlockQuantized<bits={bits}, block_size=16>({inputs})"
            yield case(f"table-of-{bits}-bits{name}", body, {"ids": ints(8, 0, -2)}, table)


if __name__ == "__main__":
    write_suite(itertools.chain(built_by_genai(), exported_by_optimum(), operators()))
