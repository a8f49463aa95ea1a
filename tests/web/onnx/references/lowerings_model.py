"""Makes a case from a few lines in ONNX's text form."""

from collections.abc import Sequence

import numpy as np
import onnx
from onnx import helper, numpy_helper
from suite import Array, Case, Tensors, open_session, run, run_case

generator = np.random.default_rng(0)


def floats(*shape: int) -> Array:
    return np.asarray(generator.standard_normal(shape), np.float32)


def integers(dtype: str, low: int, high: int, *shape: int) -> Array:
    return np.asarray(generator.integers(low, high + 1, shape), dtype)


def ints(*values: int) -> Array:
    return np.array(values, np.int64)


def build(body: str, feeds: Sequence[Tensors], constants: Tensors, opset: int, functions: str = "") -> bytes:
    """A size that differs between the feeds is dynamic. The output is `y`, declared as onnxruntime computes it."""
    header = f'<ir_version: 10, opset_import: ["": {opset}, "ai.onnx.ml": 4, "com.microsoft": 1, "local": 1]>'
    model = onnx.parser.parse_model(f"{header} g () => (y) {{ {body} }} {functions}")
    model.graph.initializer.extend(numpy_helper.from_array(array, name) for name, array in constants.items())
    for name, array in feeds[0].items():
        sizes = zip(*(each[name].shape for each in feeds), strict=True)
        dims = [seen[0] if len(set(seen)) == 1 else "size" + "_".join(map(str, seen)) for seen in sizes]
        model.graph.input.append(
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), dims)
        )
    y = run(open_session(model.SerializeToString()), feeds[0])["y"]
    declared = helper.make_tensor_value_info("y", helper.np_dtype_to_tensor_dtype(y.dtype), [None] * y.ndim)
    model.graph.output[0].CopyFrom(declared)
    return model.SerializeToString()


def case(
    name: str,
    body: str,
    feeds: Tensors | list[Tensors],
    constants: Tensors | None = None,
    *,
    opset: int = 21,
    functions: str = "",
    decibels: int = 80,
    ops: Sequence[str] = (),
) -> Case:
    runs = feeds if isinstance(feeds, list) else [feeds]
    return run_case(name, build(body, runs, constants or {}, opset, functions), runs, decibels=decibels, ops=ops)
