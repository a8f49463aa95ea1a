"""Checks exported models and runs them in onnxruntime, which gives a suite of the outputs that it computed.

The arguments after the new suite's folder are the original suite's, and the folder of exports, named as its cases.
"""

import json
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from suite import Array, Case, Tensors, open_session, run, write_suite

NOT_COMPUTE = {"Constant", "Transpose", "Reshape", "Squeeze", "Unsqueeze", "Flatten", "Identity"}
QUANTIZATION_MARKS = {"QuantizeLinear", "DequantizeLinear"}


def compute_nodes(model: Any) -> int:
    """The nodes, in subgraphs too, that do more than rearrange a tensor or state its quantization."""

    def count(graph: Any) -> int:
        inner = sum(count(each.g) for node in graph.node for each in node.attribute if each.HasField("g"))
        return inner + sum(node.op_type not in NOT_COMPUTE | QUANTIZATION_MARKS for node in graph.node)

    return count(model.graph)


def feeds_of(run: Any, data: bytes) -> dict[str, Array]:
    return {
        name: np.frombuffer(data[at["start"] : at["end"]], at["type"]).reshape(at["dims"])
        for name, at in run["inputs"].items()
    }


def run_export(case: Any, path: Path, data: bytes) -> Case:
    model = onnx.load(path)
    onnx.checker.check_model(model, full_check=True)
    session = open_session(path)
    runs: list[tuple[Tensors, Tensors]] = []
    for each in case["runs"]:
        feeds = feeds_of(each, data)
        if runs:
            feeds |= {name: runs[-1][1][output] for name, output in case.get("feedback", {}).items()}
        runs.append(({}, run(session, feeds)))
    return Case(case["name"], path, runs, {"computeNodes": compute_nodes(model)})


def cases(originals: Path, exports: Path, run_file: Callable[[Any, Path, bytes], Case] = run_export) -> Iterator[Case]:
    data = (originals / "tensors.bin").read_bytes()
    for case in json.loads((originals / "cases.json").read_text()):
        path = exports / f"{case['name']}.onnx"
        if not path.exists():
            continue
        try:
            yield run_file(case, path, data)
        except Exception as error:
            yield Case(case["name"], path, [], {"error": str(error)})


if __name__ == "__main__":
    write_suite(cases(Path(sys.argv[2]), Path(sys.argv[3])))
