"""Prints, as JSON, TFLite models with inputs and LiteRT's outputs for them.

Without arguments, the models are the hand-built ones. With a folder of photos and model files, they are those files.
"""

import base64
import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from builder import Array, Feeds, Graph
from cases import CASES, SPECIMENS
from PIL import Image


def text_of(data: bytes) -> str:
    return base64.b64encode(data).decode()


def describe(tensors: Feeds) -> dict[str, Any]:
    return {
        name: {"type": array.dtype.name, "dims": array.shape, "data": text_of(array.tobytes())}
        for name, array in tensors.items()
    }


def run(interpreter: Any, feeds: Feeds) -> dict[str, Any]:
    for port in interpreter.get_input_details():
        interpreter.resize_tensor_input(port["index"], feeds[port["name"]].shape)
    interpreter.allocate_tensors()
    for port in interpreter.get_input_details():
        interpreter.set_tensor(port["index"], feeds[port["name"]])
    interpreter.invoke()
    outputs = {port["name"]: interpreter.get_tensor(port["index"]) for port in interpreter.get_output_details()}
    return {"inputs": describe(feeds), "outputs": describe(outputs)}


def by_signature(interpreter: Any, result: dict[str, Any]) -> dict[str, Any]:
    """Where a model has a signature, netfold calls its inputs and outputs as that does."""
    if not interpreter.get_signature_list():
        return result
    runner = interpreter.get_signature_runner()
    ports = {"inputs": runner.get_input_details(), "outputs": runner.get_output_details()}
    return {kind: {name: result[kind][port["name"]] for name, port in ports[kind].items()} for kind in ports}


def hand_built() -> dict[str, Any]:
    cases = []
    for name, (build, decibels) in CASES.items():
        graph = Graph()
        build(graph)
        model = graph.model.serialize()
        resolver = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
        runs = [run(Interpreter(model_content=model, experimental_op_resolver_type=resolver), graph.feeds)]
        cases.append({"name": name, "model": text_of(model), "decibels": decibels, "runs": runs})
    specimens = {}
    for specimen in SPECIMENS:
        graph = Graph()
        specimen(graph)
        specimens[specimen.__name__] = text_of(graph.model.serialize())
    return {"cases": cases, "specimens": specimens}


def sample_for(port: dict[str, Any], batch: int, photos: list[Path]) -> Array:
    """Photos for an image, and otherwise noise. Dynamic sizes are all `batch`."""
    shape = [batch if size < 0 else size for size in port["shape_signature"]]
    dtype = np.dtype(port["dtype"])
    if len(shape) == 4 and shape[3] == 3:
        images = [Image.open(photo).convert("RGB").resize((shape[2], shape[1])) for photo in photos[: shape[0]]]
        unit = np.stack([np.asarray(image) / 255 for image in images])
    else:
        unit = np.random.default_rng(batch).uniform(0, 1, shape)
    return (unit * 255 + np.iinfo(dtype).min if dtype.itemsize == 1 else unit).astype(dtype)


def trained(photos: list[Path], path: str) -> dict[str, Any]:
    runs = []
    for number, batch in enumerate((1, 3, 2) * 2):
        interpreter = Interpreter(model_path=path)
        ports = interpreter.get_input_details()
        feeds = {port["name"]: sample_for(port, batch, photos[number * 100 :]) for port in ports}
        runs.append(by_signature(interpreter, run(interpreter, feeds)))
    is_float = all(tensor["dtype"] in (np.float32, np.int32) for tensor in interpreter.get_tensor_details())
    return {"name": Path(path).name, "decibels": 60 if is_float else 20, "runs": runs}


if __name__ == "__main__":
    if len(sys.argv) == 1:
        json.dump(hand_built(), sys.stdout)
    else:
        all_photos = sorted(Path(sys.argv[1]).glob("*.jpg"))
        json.dump([trained(all_photos, path) for path in sys.argv[2:]], sys.stdout)
