"""A suite is a folder of models with their inputs and expected outputs, which ../suite.ts reads."""

import json
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime

onnxruntime.set_default_logger_severity(4)

# It warns of each RoiAlign that takes the maximum, whatever a session asks.
onnxruntime.set_default_logger_severity(3)

Array = np.ndarray[Any, Any]
Tensors = Mapping[str, Array]

TYPES = {"float32", "float16", "int8", "uint8", "int32", "int64", "bool"}
INTEGER_PRODUCTS = {"QLinearConv", "QLinearMatMul", "QGemm", "MatMulInteger"}


@dataclass
class Case:
    name: str
    model: Path | bytes
    runs: list[tuple[Tensors, Tensors]]
    """Inputs, and the outputs that they give."""
    facts: dict[str, object] = field(default_factory=dict)
    """Passed on to the test."""


class Samples:
    """Feeds, as onnxruntime's quantizer reads them."""

    def __init__(self, feeds: Iterable[Tensors]) -> None:
        self.rest = iter(feeds)

    def get_next(self) -> Tensors | None:
        return next(self.rest, None)


def session_of(model: Path | bytes, optimizer_setting: str | None = None) -> Any:
    """onnxruntime with its optimizer off, or else with that setting of it on."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    # It would share memory between tensors whose sizes have one name, which may differ.
    options.enable_mem_reuse = False
    if optimizer_setting:
        options.add_session_config_entry(optimizer_setting, "1")
    else:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model, options)


def open_session(model: Path | bytes) -> Any:
    """onnxruntime with its optimizer off, so that each node means just what its kernel does.

    Its products of uint8 and int8 saturate on x86 processors without VNNI. The setting that makes them exact works
    through the optimizer, so that is on for a model that has such products.
    """
    graph = (onnx.load(model) if isinstance(model, Path) else onnx.load_from_string(model)).graph
    ops = {node.op_type for node in graph.node}
    is_unsigned = "DynamicQuantizeLinear" in ops or any(t.data_type == t.UINT8 for t in graph.initializer)
    return session_of(model, "session.x64quantprecision" if is_unsigned and ops & INTEGER_PRODUCTS else None)


def run(session: Any, feeds: Tensors) -> dict[str, Array]:
    return dict(zip((output.name for output in session.get_outputs()), session.run(None, feeds), strict=True))


def run_case(name: str, model: Path | bytes, feeds: Iterable[Tensors], **facts: object) -> Case:
    session = open_session(model)
    return Case(name, model, [(each, run(session, each)) for each in feeds], facts)


def write_suite(cases: Iterable[Case]) -> None:
    """Writes into the folder that is the script's first argument."""
    folder = Path(sys.argv[1])
    with (folder / "tensors.bin").open("wb") as data:

        def store(tensors: Tensors) -> dict[str, object]:
            places: dict[str, object] = {}
            for name, array in tensors.items():
                start = data.tell()
                data.write(array.tobytes())
                places[name] = {"type": array.dtype.name, "dims": array.shape, "start": start, "end": data.tell()}
            return places

        entries = []
        for case in cases:
            file = str(case.model) if isinstance(case.model, Path) else f"{case.name}.onnx"
            if isinstance(case.model, bytes):
                (folder / file).write_bytes(case.model)
            runs = [{"inputs": store(inputs), "outputs": store(outputs)} for inputs, outputs in case.runs]
            entries.append({"name": case.name, "model": file, "runs": runs, **case.facts})
    (folder / "cases.json").write_text(json.dumps(entries))
