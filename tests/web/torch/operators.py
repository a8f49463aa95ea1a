"""Seeded cases for the mappings on tensors. Each group is one model, in which each case is a module."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import torch
import torch.nn.functional as F
import torchvision
from saving import Suite, named, randomized
from torch import nn

aten = torch.ops.aten
INF = float("inf")
FEEDS = {
    "x": torch.randn(2, 4, 6, 8),
    "y": torch.randn(2, 4, 6, 8),
    "m": torch.randn(5, 8),
    "i": torch.randint(-9, 9, (5, 8)),
    "k": torch.tensor([3, 0, 1]),
    "b": torch.rand(5, 8) > 0.5,
}
Cases = dict[str, Callable[[Any], Any] | tuple[Any, Callable[[Any, Any], Any]]]


def each(names: str, run: Callable[[Any, Any], Any]) -> Cases:
    def case(name: str) -> Callable[[Any], Any]:
        return lambda t: run(getattr(aten, name), t)

    return {name.strip("_"): case(name) for name in names.split()}


UNARY: Cases = {
    **each(
        "abs neg sign ceil floor round trunc frac square reciprocal exp exp2 expm1 erf erfc sin cos tan atan sinh cosh "
        "tanh asinh relu relu6 leaky_relu elu selu gelu sigmoid hardsigmoid log_sigmoid silu hardswish mish softplus "
        "hardshrink softshrink glu hardtanh",
        lambda op, t: op(t.m * 3),
    ),
    **each("sqrt rsqrt log log2 log10 log1p acosh", lambda op, t: op(t.m.abs() + 1)),
    **each("asin acos atanh logit", lambda op, t: op(t.m.sigmoid())),
    **each("isnan isinf isfinite nan_to_num", lambda op, t: op(t.i.relu() / t.b * t.m.sign())),
    "of_integers": lambda t: (t.i.abs(), t.i.relu(), t.i.sin(), t.i.floor(), t.i.clamp(-2, 3), t.i.clamp(max=0.5)),
    "nots": lambda t: (~t.b, ~t.i, t.i.logical_not()),
    "clamps": lambda t: (t.m.clamp(-0.5), t.m.clamp(t.m[0], t.m[1]), t.m.clamp_min(0.1), t.m.clamp_max(0.2)),
    "settings": lambda t: (F.gelu(t.m, approximate="tanh"), F.softplus(t.m, 2, 1), F.celu(t.m, 2), t.m.logit(0.1)),
    "threshold": lambda t: F.threshold(t.m, 0.3, -2),
    "prelu": (nn.PReLU(4), lambda f, t: f(t.x)),
    "dropout": lambda t: F.dropout(t.m, 0.5, False),
}

BINARY: Cases = {
    **each(
        "add sub rsub mul div floor_divide remainder fmod atan2 logaddexp maximum minimum max min eq ne lt le gt ge "
        "logical_and logical_or logical_xor _add_relu",
        lambda op, t: op(t.m, t.m[0] if op is not aten._add_relu else t.m.flip(0)),
    ),
    **each("bitwise_and bitwise_or bitwise_xor", lambda op, t: (op(t.i, t.i[0]), op(t.b, t.b[0]))),
    "in_place_bits": lambda t: (t.b.clone().__iand__(t.b[0]), t.b.clone().__ior__(t.b[0])),
    "shifts": lambda t: (t.i << 2, t.i >> 1),
    "alpha": lambda t: (torch.add(t.m, t.i, alpha=2), torch.sub(t.m, 1, alpha=3), 2 - t.m),
    "integers": lambda t: (t.i // 4, t.i % -4, t.i / 4, t.i.fmod(4), t.i.div(4, rounding_mode="trunc"), t.i**2),
    "promotion": lambda t: (t.b + 1, t.b + t.b[0], t.b * t.m, t.i.int() + t.i[0, 0], t.i * 0.5, t.i.int() + t.i),
    "pow": lambda t: (t.m**3, 2**t.m, t.m.abs() ** t.m),
    "where": lambda t: (torch.where(t.b, t.m, t.i), torch.where(t.b, 1.0, t.m), t.m.masked_fill(t.b, -INF)),
    "three": lambda t: (t.x.lerp(t.y, 0.3), t.x.addcmul(t.y, t.y, value=2), t.x.addcdiv(t.x, t.y.exp())),
    "sets": lambda t: (torch.isin(t.i, t.k), torch.bucketize(t.m, torch.tensor([-1.0, 0, 1]))),
}

VIEWS: Cases = {
    "reshapes": lambda t: (t.x.view(8, -1), t.x.mT.reshape(-1, 3), t.x.flatten(1, 2), t.x.unflatten(3, (2, -1))),
    "like": lambda t: (t.x.flatten().view_as(t.y), t.x.mT.reshape_as(t.y), t.m[0].expand_as(t.y)),
    "ones": lambda t: (t.x[:1, :, :1].squeeze(), t.x[:1].squeeze((0, 1)), t.x.unsqueeze(-2), t.x.detach()),
    "orders": lambda t: (t.x.permute(3, 0, -2, 1), t.x.transpose(1, -1).contiguous(), t.m.t(), t.x.movedim(0, 2)),
    "expand": lambda t: (t.m[:, :1].expand(2, -1, 3), *torch.broadcast_tensors(t.m[:, :1], t.k)),
    "slices": lambda t: (t.x[:, 1:, -4:-1, ::3], t.x.narrow(2, -3, 2), t.x[1, :, -2], t.x[:, 3:1]),
    "splits": lambda t: (*t.x.split(3, 3), *t.x.split([1, 3], 1), *t.x.chunk(4, 2), *t.x.unbind()),
    "tensor_split": lambda t: (*t.m.tensor_split(3), *t.m.tensor_split([2, 5], 1)),
    "strided": lambda t: (
        t.x.unfold(2, 3, 2),
        t.x.diagonal(1, 1, 3),
        t.m.diagonal(-2),
        t.m.as_strided((3, 3), (2, 5), 1),
    ),
    "casts": lambda t: (t.m.to(torch.int32), t.m.type_as(t.i), t.i.to("cpu", torch.float32), t.m.half().float()),
    "joins": lambda t: (torch.cat([t.m, t.i], -1), torch.stack([t.x, t.y], 2), torch.vstack([t.m, t.m[0]])),
    "repeats": lambda t: (t.m.repeat(2, 1, 2), t.m.tile(2), t.x.repeat_interleave(2, 1), t.k.repeat_interleave(3)),
    "turns": lambda t: (t.x.flip(1, 3), t.x.roll((1, -3), (2, 3)), t.m.roll(7)),
    "pads": lambda t: [F.pad(t.x, (1, 2, 3, 0), mode) for mode in ("constant", "reflect", "replicate", "circular")],
    "crop": lambda t: aten.constant_pad_nd(t.x, (-1, 2, 0, -2), 1.5),
    **each("reflection_pad2d replication_pad2d", lambda op, t: op(t.x, (1, 2, 0, 1))),
    **each("pixel_shuffle pixel_unshuffle channel_shuffle", lambda op, t: op(t.x, 2)),
    "grids": lambda t: (*torch.meshgrid(t.m[0], t.m[:, 0], indexing="xy"), t.x.tril(1), t.b.triu(-1)),
    "diff": lambda t: torch.diff(t.i, 2, prepend=t.i[:, :1]),
    "slice_scatter": lambda t: (t.x.slice_scatter(t.y[:, :2], 1, 1, 3), t.x.slice_scatter(t.y[:, :2], 1, step=2)),
    "select_scatter": lambda t: (t.m.select_scatter(t.m[0], 0, -1), t.m.diagonal_scatter(t.m[:, 0])),
    "copy": lambda t: t.x.clone().copy_(t.i[0]),
}

INDEXING: Cases = {
    "filled": lambda t: (torch.zeros(2, 3), torch.ones(2, dtype=torch.bool), torch.full((2,), 7), torch.eye(2, 3)),
    "alike": lambda t: (torch.zeros_like(t.i), torch.ones_like(t.m), torch.full_like(t.m, 2, dtype=torch.int32)),
    "new": lambda t: (t.m.new_zeros(3), t.i.new_ones(2, 2), t.m.new_full((2,), 4), torch.scalar_tensor(3)),
    "empty": lambda t: torch.empty_strided((2, 3), (1, 2)).fill_(2),
    "ranges": lambda t: (torch.arange(5), torch.arange(7, 1, -2), torch.arange(0, 1, 0.1), torch.linspace(-1, 2, 7)),
    "noise": lambda t: (torch.rand(9) < 1, torch.rand_like(t.m) >= 0, torch.randn(9) < 9, torch.randn_like(t.m) < 9),
    "one_hot": lambda t: F.one_hot(t.k, 5),
    "embedding": lambda t: F.embedding(t.k, t.m),
    "index": lambda t: (t.x[:, t.k], t.x[:, t.k, t.k[:, None] - 2], t.x[t.k % 2, :, t.k], t.m[t.b]),
    "gathers": lambda t: (t.x.index_select(2, t.k), t.m.gather(1, t.i[:3] % 8), t.m.take_along_dim(t.k[None], 1)),
    "masks": lambda t: (t.m.masked_select(t.b[0]), t.m.masked_scatter(t.b, t.x), t.b.nonzero(), *torch.where(t.b)),
    "index_put": lambda t: (t.m.index_put((t.b,), t.m[0, 0]), t.m.index_put((t.k // 2, t.k // 3), t.m[0, :3], True)),
    "put_inside": lambda t: aten.index_put(t.x, [None, t.k, t.k], t.y[:, :3, 0]),
    "put_along": lambda t: (t.m.index_add(1, t.k, t.m[:, :3], alpha=2), t.m.index_fill(0, t.k, 5)),
    "scatter": lambda t: (
        t.m.scatter(1, t.k[None], t.m),
        t.m.scatter(0, t.k[None], 9),
        t.m.scatter_add(0, t.i % 5, t.m),
    ),
    "scatter_reduce": lambda t: t.m.scatter_reduce(1, t.i % 8, -t.m, "amax", include_self=False),
}

REDUCTIONS: Cases = {
    **each("sum mean amax amin var std var_mean std_mean logsumexp", lambda op, t: op(t.x, [1, -1], keepdim=True)),
    **each("prod max min argmax argmin cumsum softmax log_softmax _safe_softmax", lambda op, t: op(t.x, 1)),
    **each("any all", lambda op, t: (op(t.b), op(t.b[:2], 0))),
    "whole": lambda t: (t.b.sum(), t.x.mean(), t.x.max(), t.i.min(), t.x.argmax(), t.x.var(False), t.x.std()),
    "corrected": lambda t: (t.x.var(1, False), t.x.var(2, correction=2)),
    "norms": lambda t: [t.x.norm(p, 1) for p in (0, 1, 2, 3, INF)],
    "other_norms": lambda t: (torch.linalg.norm(t.x, dim=(2, 3)), aten.frobenius_norm(t.x, [1]), F.normalize(t.x)),
    "distances": lambda t: (F.cosine_similarity(t.x, t.y), torch.cdist(t.m, t.y[0, 0])),
    "ranks": lambda t: (*t.x.topk(2), *t.x.topk(1, 1, False), *t.x.sort(2, True), t.m.argsort()),
    "products": lambda t: (
        t.x @ t.m.T,
        t.m.mv(t.m[0]),
        t.m[0].dot(t.m[1]),
        t.m[0].outer(t.m[1]),
        t.x[0].bmm(t.y[0].mT),
    ),
    "addmm": lambda t: torch.addmm(t.m[:, 0], t.m, t.m.T, beta=2, alpha=0.5),
    "einsum": lambda t: (torch.einsum("bchw,kw->bkc", t.x, t.m), torch.tensordot(t.x, t.y, ([1, 3], [1, 3]))),
    "linear": (nn.Linear(8, 3), lambda f, t: (f(t.x), F.linear(t.x, t.m))),
    "bilinear": (nn.Bilinear(8, 8, 3), lambda f, t: f(t.x, t.y)),
    "attention": lambda t: (
        F.scaled_dot_product_attention(t.x, t.y, t.y, is_causal=True),
        F.scaled_dot_product_attention(t.x, t.y, t.x, t.y[0, 0, :, :6] > 1, scale=0.3),
        F.scaled_dot_product_attention(t.x, t.y[:, :2], t.y[:, 2:], t.y[0, 0, :, :6], enable_gqa=True),
        aten._scaled_dot_product_flash_attention_for_cpu(t.x, t.y, t.x)[0],
    ),
}


def resizes(mode: str, **more: Any) -> Callable[[Any], Any]:
    targets: list[dict[str, Any]] = [{"size": (14, 5)}, {"scale_factor": 2}, {"scale_factor": (1.7, 0.6)}]
    return lambda t: [F.interpolate(t.x, mode=mode, **target, **more) for target in targets]


def boxes_in(t: Any) -> Any:
    corners = t.m[:, :2].abs()
    return torch.cat([corners, corners + 3], 1)


IMAGES: Cases = {
    "conv1d": (nn.Conv1d(6, 4, 4, padding="same", dilation=3), lambda f, t: f(t.x[0])),
    "conv2d": (nn.Conv2d(4, 6, (3, 2), (2, 1), (1, 0), (1, 2), 2), lambda f, t: (f(t.x), f(t.x[0]))),
    "conv3d": (nn.Conv3d(2, 3, 2, bias=False), lambda f, t: f(t.x[None])),
    "transposed": (nn.ConvTranspose2d(4, 6, 3, 2, 1, 1, 2), lambda f, t: f(t.x)),
    "patches": lambda t: (F.unfold(t.x, (2, 3), (2, 1), 1, 2), F.fold(t.x.view(2, 32, 6), (4, 6), 2, stride=2)),
    "max_pools": lambda t: (F.max_pool2d(t.x, 3, 2, 1, ceil_mode=True), F.max_pool1d(t.x[0], 2), F.max_pool3d(t.x, 2)),
    "unpool": lambda t: aten.max_unpool2d(*F.max_pool2d(t.x, 2, return_indices=True), [6, 8]),
    "average_pools": lambda t: (F.avg_pool2d(t.x, 3, 2, 1, True), F.avg_pool2d(t.x, 3, 1, 1, False, False)),
    "divisor": lambda t: F.avg_pool2d(t.x, 2, divisor_override=3),
    "adaptive_average": lambda t: [F.adaptive_avg_pool2d(t.x, size) for size in (1, (3, 2), (4, 11))],
    "adaptive_max": lambda t: [F.adaptive_max_pool2d(t.x, size) for size in (1, (3, 2), (4, 5))],
    **{mode.replace("-", "_"): resizes(mode) for mode in ("nearest", "nearest-exact", "bilinear", "bicubic")},
    "corners": resizes("bilinear", align_corners=True),
    "antialiased": lambda t: [
        F.interpolate(t.x, (4, 3), mode=mode, antialias=True) for mode in ("bilinear", "bicubic")
    ],
    "other_ranks": lambda t: (F.interpolate(t.x[0], 5, mode="linear"), F.interpolate(t.x[None], 5, mode="trilinear")),
    "warp": lambda t: F.grid_sample(t.x, F.affine_grid(t.y[:, 0, :2, :3], [2, 4, 3, 5], False), "bilinear", "border"),
    "batch_norm": (nn.BatchNorm2d(4), lambda f, t: (f(t.x), F.batch_norm(t.x, None, None, training=True))),
    "instance_norm": (nn.InstanceNorm2d(4, affine=True), lambda f, t: f(t.x)),
    "group_norm": (nn.GroupNorm(2, 4), lambda f, t: f(t.x)),
    "layer_norm": (nn.LayerNorm((6, 8)), lambda f, t: (f(t.x), F.layer_norm(t.x, (8,)))),
    "rms_norm": (nn.RMSNorm(8), lambda f, t: f(t.x)),
    "weight_norm": lambda t: torch._weight_norm(t.m, t.m[:, :1], 0),
    "local_response": lambda t: F.local_response_norm(t.x, 2),
}

OTHERS: Cases = {
    "lstm": (nn.LSTM(8, 3, 2, batch_first=True, bidirectional=True), lambda f, t: f(t.x[0])),
    "gru": (nn.GRU(8, 3), lambda f, t: f(t.x[0], t.y[0, :1, :, :3])),
    "rnn": (nn.RNN(8, 3, bias=False, nonlinearity="relu"), lambda f, t: f(t.x[0])),
    "lstm_cell": (nn.LSTMCell(8, 3), lambda f, t: f(t.m)),
    "gru_cell": (nn.GRUCell(8, 8), lambda f, t: f(t.m, t.m)),
    "heads": (
        nn.MultiheadAttention(8, 2, batch_first=True),
        lambda f, t: f(*[t.x[0]] * 3, key_padding_mask=torch.arange(6) > t.k[[0, 1, 2, 0], None]),
    ),
    "encoder": (nn.TransformerEncoderLayer(8, 2, 16, batch_first=True), lambda f, t: f(t.x[0])),
    "nms": lambda t: torch.ops.torchvision.nms(boxes_in(t), t.m[:, 5], 0.5),
    "roi_align": lambda t: torchvision.ops.roi_align(t.x, F.pad(boxes_in(t), (1, 0), value=1), (2, 3), aligned=True),
    "fake_quantize": lambda t: (
        torch.fake_quantize_per_tensor_affine(t.m, 0.1, 3, 0, 15),
        torch.fake_quantize_per_channel_affine(t.m, t.m[0].abs(), t.i[0].int(), 1, -128, 127),
    ),
}


class Case(nn.Module):
    def __init__(self, case: Any) -> None:
        super().__init__()
        self.layer, self.run = case if isinstance(case, tuple) else (None, lambda _, t: case(t))

    def forward(self, *tensors: Any) -> Any:
        return named(self.run(self.layer, SimpleNamespace(**dict(zip(FEEDS, tensors, strict=True)))), "y")


class Group(nn.Module):
    def __init__(self, cases: Cases) -> None:
        super().__init__()
        self.cases = nn.ModuleDict({f"{name}_case": Case(case) for name, case in cases.items()})

    def forward(self, x: Any, y: Any, m: Any, i: Any, k: Any, b: Any) -> Any:
        return {f"{name}_{key}": z for name, case in self.cases.items() for key, z in case(x, y, m, i, k, b).items()}


suite = Suite()
for title, cases, forms in [
    ("unary", UNARY, "exported traced"),
    ("binary", BINARY, "exported traced"),
    ("views", VIEWS, "exported decomposed traced"),
    ("indexing", INDEXING, "exported traced"),
    ("reductions", REDUCTIONS, "exported decomposed traced"),
    ("images", IMAGES, "exported decomposed traced"),
    ("others", OTHERS, "exported traced"),
]:
    suite.add(title, randomized(Group(cases)), [FEEDS], forms)
