"""Small modules for what is not one operator: aliasing, state, sizes, control flow, storage and Python's own types."""

import math
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from saving import Function, Suite, randomized
from torch import Tensor, nn
from torch.ao import quantization
from torch.export import Dim

ALL = "exported decomposed traced"
suite = Suite()
ONE = [{"x": torch.randn(4, 6)}]
THREE = [{"x": torch.randn(4, 6) + shift} for shift in (1, -1, 0.5)]
GROWING = [{"x": torch.randn(rows, 6)} for rows in (4, 7, 3)]
ROWS = ({0: Dim.AUTO},)


def writes(_: Any, x: Tensor) -> Any:
    y = x * 2
    row, columns, flat = y[1], y.t()[::2], y.view(-1)
    before = row.clone()
    y[:, 1:3] += 1
    columns.mul_(3)
    flat[-2] = 7
    y.chunk(2, 1)[1].relu_()
    y.reshape(2, 12)[0, :4].zero_()
    y.diagonal().neg_()
    y[y > 4] = 0.5
    y.t().contiguous().add_(100)
    z = y.clone().unsqueeze_(0)
    z.transpose_(1, 2)[0, 0] = -1
    return y, row, columns, flat, before, z


def writes_at_any_size(_: Any, x: Tensor) -> Any:
    y = torch.zeros(x.shape[0] + 1, 6)
    y[1:] = x
    y[-1, ::2] = x[0, :3]
    return y


def remembers(self: Any, x: Tensor) -> Any:
    y = x + self.total
    self.total.add_(x.sum(0))
    self.window[1:] = self.window[:-1].clone()
    self.window[0] = x[0, 0]
    return y, self.window * 1


def sizes(_: Any, x: Tensor) -> Any:
    rows = x.shape[0]
    image = F.interpolate(x[None, None], scale_factor=2.0)
    return {
        "halves": x.reshape(rows * 2, -1)[: rows // 2 + 1],
        "counted": torch.arange(rows) % 3 + x.new_ones(rows) / rows,
        "pooled": F.max_pool2d(image, 3, 2, ceil_mode=True).flatten(1),
        "padded": F.pad(x, (0, 0, 0, (4 - rows % 4) % 4)),
    }


def conditional(self: Any, x: Tensor) -> Any:
    return torch.cond(x.sum() > 0, lambda y: self.layer(y), lambda y: y.cos(), (x,))


def repeated(_: Any, x: Tensor) -> Any:
    from torch._higher_order_ops import while_loop

    return while_loop(lambda y: y.abs().sum() < 100, lambda y: (y * 2,), (x,))


def under_settings(_: Any, x: Tensor) -> Any:
    with torch.enable_grad(), torch.autocast("cpu", enabled=False):
        return x.sin() * torch.sym_float(x.shape[0])


def reads_storage(self: Any, x: Tensor) -> Any:
    return x @ self.turned, x * self.part, x + self.spread, x * self.brain.float(), x * self.half_.float()


suite.add("writes", Function(writes), ONE, ALL)
suite.add("writes_at_any_size", Function(writes_at_any_size), GROWING, ALL, ROWS)
suite.add("buffers", Function(remembers, total=torch.randn(6), window=torch.zeros(3)), THREE, "exported decomposed")
suite.add("sizes", Function(sizes), GROWING, ALL, ROWS)
suite.add("cond", Function(conditional, layer=nn.Linear(6, 6)), THREE, "exported decomposed")
suite.add("while_loop", Function(repeated), THREE, "exported")
suite.add("settings", Function(under_settings), GROWING, "exported", ROWS)
shared = torch.randn(6, 6)
stored = {"turned": shared.t(), "part": shared[1:5], "spread": shared[0, 2:3].expand(6)}
narrow = {"brain": torch.randn(6).bfloat16(), "half_": torch.randn(6).half()}
suite.add("storage", Function(reads_storage, **stored, **narrow), ONE, "exported traced")
suite.add("float16", nn.Linear(6, 3).half(), [{"input": torch.randn(4, 6).half()}], "exported", decibels=55)


class Pair(NamedTuple):
    total: Tensor
    kept: Tensor


class Branching(nn.Module):
    def forward(self, x: Tensor, scale: float = 2.0, mask: Tensor | None = None) -> Pair:
        assert x.size(0) > 1, "too few rows"
        y = x * scale
        if mask is not None:
            y = y * mask
        if bool(x.sum() > 0):
            y[0] += 1
            z = y.sum(0)
        elif x.size(0) > 5:
            z = y[2]
        else:
            z = -y[1]
        return Pair(z, y)


class Looping(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.cell = nn.Linear(6, 6)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor, int]:
        h = torch.zeros(6)
        total = torch.zeros(6)
        seen = torch.zeros(0, 6)
        for t in range(x.size(0)):
            h = torch.tanh(self.cell(h) + x[t])
            total += h
            seen = torch.cat([seen, h[None]])
        count = 0
        while count < 50:
            h = h * 2
            count += 1
            if float(h.abs().max()) > 40:
                break
        return h, total, seen, count


class Remembering(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.history = torch.zeros(1, 6)
        self.register_buffer("calls", torch.zeros(1))

    def forward(self, x: Tensor) -> Tensor:
        self.calls += 1
        self.history = torch.cat([self.history, x[:1]])
        return self.history * self.calls


class Numbers(nn.Module):
    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        n = len(x)
        r = n / 3
        whole = [n + 2, 1 - n, n * 3, -n // 3, -n % 3, min(n, 5), max(n, 5), abs(2 - n), n & 6, n | 8, n ^ 5]
        whole += [math.floor(r), math.ceil(r), int(r), x.dim(), x.numel(), sum([n, 1]), max([2, n, 5]), min([n, 5])]
        for i in range(x.size(1), 0, -2):
            whole.append(i)
        facts = [n == 4, n != 4, n < 4, n <= 4, n > 4, n >= 4, not n > 3, x.is_floating_point(), x.is_cuda, x.is_cpu]
        facts += [x.is_quantized, x.dtype == torch.float32, x.device.type == "cpu", x.layout == torch.strided]
        whole += [int(fact) for fact in facts] + [int(any(facts)), int(all(facts))]
        reals = [r**2, math.sqrt(r), math.exp(r), math.log(r), round(r), float(n), float(x[0, 0].item())]
        return torch.tensor(whole), torch.tensor(reals)


class Containers(nn.Module):
    def forward(self, x: Tensor) -> dict[str, Tensor]:
        rows = list(x.unbind()).copy()
        rows.extend(rows[::-2])
        rows.insert(1, rows.pop())
        rows.reverse()
        rows[0] = rows[-1] * 2
        pairs = [(key, rows[len(key)]) for key in ["first"]]
        table = dict(pairs)
        table["row" + str(len(rows))] = torch.stack(rows + [x[0]] * 2)
        other = table.get("absent")
        if other is None and "first" in table and list(x.shape) == [4, 6]:
            table["{}_{}".format("n", len(table))] = x[2]  # noqa: UP032 - TorchScript's f-strings take no literals
        for key, value in table.items():
            if key != "first" and table.get(key) is not None:
                table["first"] = table["first"] + value.sum()
        table[list(table.keys())[0]] = list(table.values())[0] * 2
        return table


class FastPaths(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.heads = nn.MultiheadAttention(6, 2, batch_first=True)
        self.layer = nn.TransformerEncoderLayer(6, 2, 8, batch_first=True, norm_first=True, activation="gelu")

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor | None, Tensor]:
        x = x.view(2, 2, 6)
        y, weights = self.heads(x, x, x)
        return y, weights, self.layer(x)


suite.add("branches", Branching(), THREE + [{"x": torch.randn(7, 6) - 1}], "scripted frozen")
suite.add("loops", Looping(), GROWING, "scripted")
suite.add("unrolled", Looping(), THREE, "scripted")
suite.add("attributes", Remembering(), THREE, "scripted")
suite.add("numbers", Numbers(), ONE, "scripted")
suite.add("numbers_at_any_size", Numbers(), GROWING, "scripted")
suite.add("containers", Containers(), ONE, "scripted")
suite.add("fast_paths", randomized(FastPaths()), ONE, "scripted")
suite.add(
    "truncated", Function(lambda _, x: x[: math.trunc(x.shape[0] / 2)]), [GROWING[0], GROWING[1]], "exported", ROWS
)


class Quantizable(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.enter, self.leave = quantization.QuantStub(), quantization.DeQuantStub()
        self.stem = nn.Sequential(nn.Conv2d(3, 8, 3, 2, 1), nn.BatchNorm2d(8), nn.ReLU())
        self.block = nn.Sequential(nn.Conv2d(8, 8, 3, padding=1, groups=8), nn.Hardswish(), nn.BatchNorm2d(8))
        self.gate = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Hardsigmoid())
        self.sum, self.product, self.join = (torch.ao.nn.quantized.FloatFunctional() for _ in range(3))
        # QNNPACK's own ReLU6 is wrong on a channels-last tensor, so it comes after the Flatten.
        self.tail = nn.Sequential(nn.MaxPool2d(2), nn.Flatten(), nn.ReLU6(), nn.Linear(256, 32))

    def forward(self, x: Tensor) -> Tensor:
        x = self.stem(self.enter(x))
        y = self.sum.add_relu(x, self.block(x))
        return self.leave(self.tail(self.join.cat([x, self.product.mul(y, self.gate(y))], 1)))


# The other engines' sums saturate on some processors.
torch.backends.quantized.engine = "qnnpack"
image = torch.randn(2, 3, 16, 16)
model = quantization.fuse_modules(randomized(Quantizable(), image), ["stem.0", "stem.1", "stem.2"])
model.qconfig = quantization.QConfig(quantization.MinMaxObserver, quantization.default_per_channel_weight_observer)
model.tail.qconfig = quantization.QConfig(quantization.MinMaxObserver, quantization.default_weight_observer)
observed = quantization.prepare(model)
observed(image)
suite.add("quantized", quantization.convert(observed), [{"x": image}], "traced scripted frozen", decibels=30)
dynamic = quantization.quantize_dynamic(nn.Sequential(nn.Linear(6, 16)))
suite.add("dynamically_quantized", dynamic, [{"input": torch.randn(4, 6)}], "traced", decibels=30)
