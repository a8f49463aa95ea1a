"""ONNX's small backend cases whose inputs and outputs are tensors of netfold's types."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper
from suite import TYPES, Array, Case, Tensors, write_suite

DATA = Path(onnx.__file__).parent / "backend/test/data"
KINDS = ["node", "pytorch-converted", "pytorch-operator", "simple"]
# What these expect is one draw of NumPy's, from a state that the model does not hold.
UNREPEATABLE = {"test_bernoulli_seed", "test_bernoulli_seed_expanded"}


def has_our_type(port: Any) -> bool:
    return port.type.HasField("tensor_type") and (
        helper.tensor_dtype_to_np_dtype(port.type.tensor_type.elem_type).name in TYPES
    )


def read_tensors(folder: Path, kind: str, ports: Any) -> Tensors:
    return {
        port.name: numpy_helper.to_array(onnx.load_tensor(folder / f"{kind}_{index}.pb"))
        for index, port in enumerate(ports)
    }


def exact_inverse_dft(x: Array) -> Array:
    """The stored answer has float32's rounding errors where it should be zero, and they exceed the tolerance."""
    y = np.fft.ifft(x.astype(np.float64) @ [1, 1j], axis=1)
    return np.stack([y.real, y.imag], axis=-1).astype(np.float32)


def cases() -> Iterator[Case]:
    for folder in (folder for kind in KINDS for folder in sorted((DATA / kind).iterdir())):
        graph = onnx.load(folder / "model.onnx").graph
        if folder.name not in UNREPEATABLE and all(has_our_type(port) for port in [*graph.input, *graph.output]):
            weights = {tensor.name for tensor in graph.initializer}
            inputs = [port for port in graph.input if port.name not in weights]
            runs = [
                (read_tensors(data, "input", inputs), read_tensors(data, "output", graph.output))
                for data in sorted(folder.glob("test_data_set_*"))
            ]
            if folder.name == "test_dft_inverse_opset19":
                runs = [(feeds, {"y": exact_inverse_dft(feeds["x"])}) for feeds, _ in runs]
            name = f"{folder.parent.name}-{folder.name.removeprefix('test_')}"
            draws = "training_dropout" in name and "zero_ratio" not in name
            yield Case(name, folder / "model.onnx", runs, {"draws": draws})


if __name__ == "__main__":
    write_suite(cases())
