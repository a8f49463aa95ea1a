"""Runs a folder of files on the feeds of a suite, as exports.py does. The last argument is the engine."""

import sys
import warnings
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).parents[2] / "onnx/references"))

import exports
import numpy as np
from isolation import Worker
from suite import Case, Tensors, write_suite


def run_reference(case: Any, path: Path, data: bytes) -> Case:
    # It is slow to import, and seldom needed.
    from onnx.reference import ReferenceEvaluator

    evaluator = ReferenceEvaluator(str(path))
    runs: list[tuple[Tensors, Tensors]] = []
    for each in case["runs"]:
        arrays = map(np.asarray, evaluator.run(None, exports.feeds_of(each, data)))
        runs.append(({}, dict(zip(evaluator.output_names, arrays, strict=True))))
    return Case(case["name"], path, runs)


ENGINE = {"onnxruntime": exports.run_export, "reference": run_reference}[sys.argv[4]]
DATA = Path(sys.argv[2], "tensors.bin").read_bytes()


def run_file(case: Any, path: Path) -> Case:
    try:
        return ENGINE(case, path, DATA)
    except Exception as error:
        # onnxruntime's own exceptions cannot be sent to another process.
        raise RuntimeError(str(error)) from None


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with Worker() as worker:
        write_suite(exports.cases(*map(Path, sys.argv[2:4]), lambda case, path, _: worker.call(run_file, case, path)))
