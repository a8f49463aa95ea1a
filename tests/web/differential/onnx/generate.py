"""Writes a suite of random graphs with onnxruntime's outputs. After the folder come the first seed and the count."""

import contextlib
import io
import itertools
import logging
import sys
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

sys.path.append(str(Path(__file__).parents[2] / "onnx/references"))

import numpy as np
import onnx
from draft import Draft, Rejected, Value, magnitude, require
from forms import FORMS, Form
from isolation import Crashed, Worker
from suite import TYPES, Case, open_session, run, write_suite

NEWEST_OPSET = 24
# Shakes are few, and so may fall short of the worst rounding.
MARGIN = 3


def draw(g: Draft, form: Form) -> None:
    g.opset = g.randint(g.choice([form.oldest_opset, form.oldest_opset, 13, 13, 22]), NEWEST_OPSET)
    g.noise = form.noise
    if form.name in ("plain", "optimized"):
        g.types = ["float32"] * 12 + ["int64", "int64", "int32", "int32", "uint8", "int8", "bool", "float16"]
    g.empty_share = 0.15 if g.chance(0.1) else 0
    steps = g.choice([1, 2, 2, 3, 4, 5])
    for _ in range(40):
        with g.attempt():
            g.choice(form.recipes)(g)
            steps -= 1
        if steps == 0:
            break


def tolerance(g: Draft, output: Value, run: int) -> float:
    """Shakes may cancel, so it is never under one of them."""
    array = output.arrays[run]
    return MARGIN * max(output.spread(run), g.noise * magnitude(array)) if array.dtype.kind == "f" else 0


def make_case(name: str, g: Draft, form: Form) -> Case:
    draw(g, form)
    model, feeds, outputs = g.finish(shares_names=not form.rewrites)
    try:
        onnx.checker.check_model(model, full_check=True)
        kinds = sorted(node.op_type for node in model.graph.node)
        if form.rewrites:
            with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
                path = Path(folder, "model.onnx")
                onnx.save(model, path)
                for rewrite in form.rewrites:
                    rewrite(g, path, feeds)
                model = onnx.load(path)
            require(form.name == "float16" or kinds != sorted(node.op_type for node in model.graph.node))
        types = {
            each.name: onnx.helper.tensor_dtype_to_np_dtype(each.type.tensor_type.elem_type)
            for each in model.graph.input
        }
        feeds = [{name: array.astype(types[name]) for name, array in each.items() if name in types} for each in feeds]
        session = open_session(model.SerializeToString())
        results = [run(session, each) for each in feeds]
    except Exception as error:
        raise Rejected from error

    tolerances = []
    for index, result in enumerate(results):
        require(all(array.dtype.name in TYPES and np.isfinite(array).all() for array in result.values()))
        tolerances.append({each.name: tolerance(g, each, index) for each in outputs})
        for each in outputs:
            # Where a tool has changed the answer, what was learned of the rounding no longer holds.
            before, after = each.arrays[index].astype(float), result[each.name]
            require(before.shape == after.shape)
            allowed = 0 if not form.rewrites or after.dtype.kind != "f" else 0.25 * magnitude(before)
            require(np.abs(before - after).max(initial=0) <= max(allowed, tolerances[-1][each.name]))
    facts = {"form": form.name, "tolerances": tolerances}
    return Case(name, model.SerializeToString(), list(zip(feeds, results, strict=True)), facts)


def case_of(seed: int, crashes: int) -> Case:
    form = Draft(str(seed)).choices(FORMS, [each.share for each in FORMS])[0]
    for attempt in itertools.count():
        with contextlib.suppress(Rejected):
            return make_case(f"{seed}-{form.name}", Draft(f"{seed} {crashes} {attempt}"), form)
    raise AssertionError


def cases(first: int, count: int) -> Iterator[Case]:
    with Worker() as worker:
        for seed in range(first, first + count):
            for crashes in itertools.count():
                with contextlib.suppress(Crashed):
                    yield worker.call(case_of, seed, crashes)
                    break


if __name__ == "__main__":
    logging.disable(logging.CRITICAL)
    warnings.simplefilter("ignore")
    write_suite(cases(int(sys.argv[2]), int(sys.argv[3])))
