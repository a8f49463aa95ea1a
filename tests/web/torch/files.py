"""Files that netfold must refuse, or that take an option. With a line of Python, it runs that on one of them."""

import json
import os
import pickle
import shutil
import sys
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from saving import Function
from torch import Tensor, nn

os.chdir(sys.argv[1])
X = torch.arange(8.0).view(2, 4)


def layers() -> Any:
    return nn.Sequential(nn.Linear(4, 4), nn.Sequential(nn.ReLU(), nn.Dropout(), nn.Linear(4, 2)))


class Methods(nn.Module):
    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        return self.encode(x) + y

    @torch.jit.export
    def encode(self, x: Tensor) -> Tensor:
        return x * 2

    @torch.jit.export
    def decode(self, code: Tensor) -> Tensor:
        return code / 2


def export(module: Any, name: str) -> None:
    torch.export.save(torch.export.export(module, (X,)), name)


def repack(source: str, name: str, change: Callable[[str, bytes], bytes], method: int = zipfile.ZIP_DEFLATED) -> None:
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(name, "w", method) as new:
        for entry in old.namelist():
            new.writestr(entry, change(entry, old.read(entry)))


def with_code(name: str, body: str) -> None:
    code = f"class Function(Module):\n  def forward(self: __torch__.saving.Function, x: Tensor) -> Tensor:\n{body}\n"
    repack("missing.pt", name, lambda entry, old: code.encode() if entry.endswith("/saving.py") else old)


class Command:
    def __reduce__(self) -> Any:
        return print, ("this ran",)


def unclear_write(_: Any, x: Tensor) -> Tensor:
    y = x * 2
    y[:, ::2].reshape(-1).zero_()
    return y


def write_files() -> None:
    model = layers().eval()
    Path("expected.json").write_text(json.dumps(model(X).flatten().tolist()))
    export(model, "layers.pt2")
    torch.jit.trace(model, X).save("layers.pt")
    torch.jit.trace(model, X)._save_for_lite_interpreter("layers.ptl")
    repack("layers.pt2", "rezipped.pt2", lambda _, old: old)
    torch.jit.script(Methods()).save("methods.pt")
    torch.save(model.state_dict(), "state.pt")
    torch.save(model.state_dict(), "legacy.pt", _use_new_zipfile_serialization=False)
    torch.save(model, "pickled.pt")
    safetensors.torch.save_model(model, "weights.safetensors")
    torch.jit.script(model.train()).save("training.pt")
    export(model.train(), "training.pt2")
    export(Function(unclear_write), "unclear.pt2")
    missing = Function(lambda _, x: x.lgamma().digamma())
    export(missing, "missing.pt2")
    torch.jit.trace(missing, X).save("missing.pt")
    command = pickle.dumps(Command(), 2)
    repack("layers.pt", "command.pt", lambda entry, old: command if entry.endswith("/data.pkl") else old)
    repack("layers.pt2", "short.pt2", lambda entry, old: old[:-4] if entry.endswith("weight_0") else old)
    repack("layers.pt", "bomb.pt", lambda entry, old: b" " * (129 << 20) if entry.endswith("/data.pkl") else old)
    with_code("endless.pt", "    while True:\n      pass")
    with_code("recursive.pt", "    return (self).forward(x, )")
    with_code("doubling.pt", "    a = [1]\n    for i in range(99):\n      a = torch.add(a, a)")

    # Small enough to start fuzzing from.
    Path("seeds").mkdir()
    for name in ("layers.pt2", "layers.pt", "methods.pt", "unclear.pt2", "doubling.pt"):
        repack(name, f"seeds/{name}", lambda entry, old: b"" if "debug" in entry or "sample" in entry else old, 0)


def follow(advice: dict[str, str]) -> None:
    """Runs each line beside its file, with a model that is yet to get its weights."""
    for source, line in advice.items():
        shutil.copy(source, f"model{Path(source).suffix}")
        exec(line, {"torch": torch, "model": layers(), "example_input": X})
        Path("model.pt2").rename(f"{Path(source).stem}.pt2")


follow(json.loads(sys.argv[2])) if len(sys.argv) > 2 else write_files()
