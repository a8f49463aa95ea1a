"""Saves modules in each of PyTorch's forms, with their outputs, as ../onnx/suite.ts reads them."""

import copy
import json
import re
import sys
import warnings
import zipfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import nn

warnings.simplefilter("ignore")
torch.set_num_threads(1)
torch.set_grad_enabled(False)
torch.manual_seed(0)

Feeds = Mapping[str, Any]


class Function(nn.Module):
    def __init__(self, function: Callable[..., Any], **parts: Any) -> None:
        super().__init__()
        self.function = function
        for name, part in parts.items():
            self.register_buffer(name, part) if isinstance(part, torch.Tensor) else self.add_module(name, part)

    def forward(self, x: Any) -> Any:
        return self.function(self, x)


def randomized(module: Any, *example: Any) -> Any:
    """With no parameter left at zero or one, and with the statistics of inputs like the example."""
    for parameter in module.parameters():
        if parameter.min() == parameter.max():
            parameter.add_(0.1 * torch.randn_like(parameter))
    module.eval()
    norms = [each for each in module.modules() if isinstance(each, nn.modules.batchnorm._BatchNorm)]
    if norms and example:
        for norm in norms:
            norm.train().momentum = 1.0
        module(*(torch.randn(4, *each.shape[1:]) for each in example))
    for norm in norms:
        if norm.track_running_stats:
            norm.running_mean.add_(0.1 * torch.randn_like(norm.running_mean))
            norm.running_var.add_(0.2 + 0.2 * torch.rand_like(norm.running_var))
    return module.eval()


def named(nest: Any, name: str = "") -> dict[str, Any]:
    """The tensors in what a module returns, by the names that docs/pytorch.md gives them."""
    if hasattr(nest, "_asdict"):
        nest = nest._asdict()
    if isinstance(nest, Mapping):
        parts = [named(item, f"{name}_{key}" if name else key) for key, item in nest.items()]
    elif isinstance(nest, (list, tuple)):
        parts = [named(item, name if len(nest) == 1 else f"{name or 'output'}_{i}") for i, item in enumerate(nest)]
    else:
        return (
            {}
            if nest is None
            else {name or "output": nest.clone() if isinstance(nest, torch.Tensor) else torch.tensor(nest)}
        )
    return {key: tensor for part in parts for key, tensor in part.items()}


def operators_in(path: Path) -> list[str]:
    with zipfile.ZipFile(path) as archive:
        text = "".join(archive.read(name).decode() for name in archive.namelist() if name.endswith((".py", ".json")))
    found = re.findall(r'"target": "(?:torch\.)?(?:ops\.(\w+)|\w+)?\.?\b(\w+)[."]', text)
    found += re.findall(r"\b(?:ops\.(\w+)|torch)\.(\w+)\(", text)
    found += [("", name.title()) for name in re.findall(r"\b(int|float|bool)\(", text)]
    found += [("", name) for name in re.findall(r"\b(str|len)\(", text)] + [("", "__getitem__")] * (")[" in text)
    return sorted({name if space in ("", "aten") else f"{space}::{name}" for space, name in found})


def save(module: Any, form: str, example: tuple[Any, ...], path: Path, dynamic: Any) -> None:
    if form in ("exported", "decomposed"):
        program = torch.export.export(module, example, dynamic_shapes=dynamic)
        torch.export.save(program.run_decompositions() if form == "decomposed" else program, path)
    elif form == "traced":
        torch.jit.trace(module, example, strict=False, check_trace=False).save(path)
    elif form == "mobile":
        from torch.utils.mobile_optimizer import optimize_for_mobile

        optimize_for_mobile(torch.jit.trace(module, example))._save_for_lite_interpreter(str(path))
    else:
        scripted = torch.jit.script(module)
        (torch.jit.freeze(scripted) if form == "frozen" else scripted).save(path)


class Suite:
    def __init__(self) -> None:
        self.folder = Path(sys.argv[1])
        self.cases: list[dict[str, Any]] = []
        self.tensors = bytearray()

    def place(self, tensor: Any) -> dict[str, Any]:
        array = (tensor.float() if tensor.dtype in (torch.bfloat16, torch.float64) else tensor).detach().numpy()
        start = len(self.tensors)
        self.tensors += array.tobytes()
        return {"type": array.dtype.name, "dims": array.shape, "start": start, "end": len(self.tensors)}

    def add(self, name: str, module: Any, runs: Sequence[Feeds], forms: str, dynamic: Any = None, **facts: Any) -> None:
        """The runs follow each other on one copy of the module, which so keeps its state. The first is the example."""

        def fresh(feeds: Feeds) -> tuple[Any, ...]:
            return tuple(tensor.clone() for tensor in feeds.values())

        eager = copy.deepcopy(module.eval())
        results = []
        for feeds in runs:
            sides = {"inputs": feeds, "outputs": named(eager(*fresh(feeds)))}
            results.append({side: {key: self.place(x) for key, x in each.items()} for side, each in sides.items()})
        shapes = {
            key: [size if all(run[key].shape[i] == size for run in runs) else f"n{i}" for i, size in enumerate(x.shape)]
            for key, x in runs[0].items()
        }
        for form in forms.split():
            path = self.folder / f"{name}.{form}.{'pt2' if form in ('exported', 'decomposed') else 'pt'}"
            save(copy.deepcopy(module), form, fresh(runs[0]), path, dynamic)
            needs_shapes = form in ("scripted", "frozen", "mobile") or (form == "traced" and dynamic is not None)
            case = {"name": f"{name}, {form}", "model": path.name, "runs": results, "operators": operators_in(path)}
            self.cases.append({**case, "options": {"shapes": shapes} if needs_shapes else {}, **facts})
        self.write()

    def write(self) -> None:
        (self.folder / "cases.json").write_text(json.dumps(self.cases))
        (self.folder / "tensors.bin").write_bytes(self.tensors)
