"""Writes an ONNX model of random weights: large_models.py PATH conv|matmul inline|external MEGABYTES"""

import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

path, kind, storage, megabytes = sys.argv[1:]
random = np.random.default_rng(0)
nodes, weights = [], []


def constant(name, values):
    weights.append(numpy_helper.from_array(values.astype(np.float32, copy=False), name))
    return name


def noise(name, shape, fan_in):
    return constant(name, (random.random(shape, np.float32) - 0.5) * np.float32((24 / fan_in) ** 0.5))


def conv_layer(i, x):
    """37.7 MB, all of which is transposed, and then takes in a batch norm."""
    norm = [constant(f"{part}{i}", random.uniform(0.5, 1.5, 1024)) for part in ("gamma", "beta", "mean", "variance")]
    nodes.append(helper.make_node("Conv", [x, noise(f"w{i}", (1024, 1024, 3, 3), 9216)], [f"c{i}"], pads=[1] * 4))
    nodes.append(helper.make_node("BatchNormalization", [f"c{i}", *norm], [f"n{i}"]))


def matmul_layer(i, x):
    """67.1 MB, all of which is transposed."""
    nodes.append(helper.make_node("MatMul", [x, noise(f"w{i}", (4096, 4096), 4096)], [f"m{i}"]))
    nodes.append(helper.make_node("Add", [f"m{i}", noise(f"b{i}", (4096,), 4096)], [f"n{i}"]))


layer, size, shape = (conv_layer, 37.7, [1, 1024, 8, 8]) if kind == "conv" else (matmul_layer, 67.1, [1, 4096])
count = round(int(megabytes) / size)
for i in range(count):
    layer(i, f"x{i}")
    nodes.append(helper.make_node("Relu", [f"n{i}"], [f"x{i + 1}"]))

ports = [[helper.make_tensor_value_info(f"x{i}", TensorProto.FLOAT, shape)] for i in (0, count)]
model = helper.make_model(helper.make_graph(nodes, kind, *ports, weights), opset_imports=[helper.make_opsetid("", 17)])
onnx.save(model, path, save_as_external_data=storage == "external", location=f"{Path(path).name}.data")
