"""The forms that onnxruntime's own tools give a graph, each with options drawn at random."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import elementwise
import fused
import idioms
import integers
import layers
import movement
import numpy as np
import onnx
import onnxruntime
import subgraphs
from draft import FLOAT32_NOISE, Draft
from onnx import helper, numpy_helper
from onnxruntime import quantization
from onnxruntime.capi._pybind_state import quantize_matmul_4bits
from onnxruntime.quantization import QuantFormat, QuantType
from onnxruntime.transformers.float16 import convert_float_to_float16
from onnxruntime.transformers.onnx_model import OnnxModel
from suite import Samples, Tensors

Rewrite = Callable[[Draft, Path, list[Tensors]], None]
"""Changes the file in place."""


def graph_optimizer(g: Draft, path: Path, feeds: list[Tensors]) -> None:
    levels = onnxruntime.GraphOptimizationLevel
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = levels.ORT_ENABLE_EXTENDED if g.chance(0.8) else levels.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(path)
    # Either setting keeps it from writing products of uint8 and int8, which saturate.
    is_unsigned = any(each.data_type == each.UINT8 for each in onnx.load(path).graph.initializer)
    options.add_session_config_entry("session.x64quantprecision" if is_unsigned else "session.qdqisint8allowed", "1")
    onnxruntime.InferenceSession(path.read_bytes(), options)


def static(form: Any) -> Rewrite:
    def rewrite(g: Draft, path: Path, feeds: list[Tensors]) -> None:
        signed, unsigned = QuantType.QInt8, QuantType.QUInt8
        activations, weights = g.choice([(signed, signed), (signed, signed), (unsigned, signed), (unsigned, unsigned)])
        switches = ["ActivationSymmetric", "ForceQuantizeNoInputCheck", "MatMulConstBOnly", "AddQDQPairToWeight"]
        switches += ["DedicatedQDQPair", "QDQKeepRemovableActivations", "UseQDQContribOps", "EnableSubgraph"]
        extra = {name: True for name in switches if g.chance(0.15)}
        extra |= {name: False for name in ("WeightSymmetric", "QuantizeBias") if g.chance(0.15)}
        if form == QuantFormat.QDQ and g.opset >= 21 and g.chance(0.15):
            weights = g.choice([QuantType.QInt4, QuantType.QUInt4])
        # Even the setting for exact products leaves QLinearMatMul to saturate, unless the weights have seven bits.
        saturates = form == QuantFormat.QOperator and activations == unsigned
        quantization.quantize_static(
            path,
            path,
            Samples(feeds),
            form,
            per_channel=g.chance(0.5),
            reduce_range=weights == signed and (g.chance(0.2) or saturates),
            activation_type=activations,
            weight_type=weights,
            nodes_to_exclude=[node.name for node in g.nodes if g.chance(0.05)],
            extra_options=extra,
        )

    return rewrite


def dynamic(g: Draft, path: Path, feeds: list[Tensors]) -> None:
    weights = g.choice([QuantType.QInt8, QuantType.QUInt8])
    extra = {"MatMulConstBOnly": g.chance(0.7), "EnableSubgraph": g.chance(0.5)}
    # Seven bits keep onnxruntime's signed products from saturating.
    narrow = weights == QuantType.QInt8
    quantization.quantize_dynamic(path, path, None, g.chance(0.5), narrow, weight_type=weights, extra_options=extra)


def four_bits(g: Draft, path: Path, feeds: list[Tensors]) -> None:
    """With the kernels of MatMulNBitsQuantizer, which itself needs a package that the references lack."""
    model = onnx.load(path)
    matrices = {each.name: numpy_helper.to_array(each) for each in model.graph.initializer if len(each.dims) == 2}
    block, is_symmetric = g.choice([16, 32, 128]), g.chance(0.5)
    for node in model.graph.node:
        if node.op_type != "MatMul" or node.input[1] not in matrices:
            continue
        matrix = matrices[node.input[1]]
        depth, columns = matrix.shape
        blocks = -(-depth // block)
        packed, zeros = np.zeros((columns, blocks, block // 2), "uint8"), np.zeros((columns, -(-blocks // 2)), "uint8")
        scales = np.zeros((columns, blocks), matrix.dtype)
        quantize_matmul_4bits(packed, matrix, scales, zeros, block, columns, depth, is_symmetric)
        parts = [packed, scales] if is_symmetric else [packed, scales, zeros]
        tensors = [numpy_helper.from_array(part, f"{node.name}_{at}") for at, part in enumerate(parts)]
        model.graph.initializer.extend(tensors)
        inputs = [node.input[0], *(each.name for each in tensors)]
        settings = {"K": depth, "N": columns, "bits": 4, "block_size": block}
        node.CopyFrom(
            helper.make_node("MatMulNBits", inputs, node.output, node.name, domain="com.microsoft", **settings)
        )
    onnx.save(model, path)


def float16(g: Draft, path: Path, feeds: list[Tensors]) -> None:
    converted = OnnxModel(convert_float_to_float16(onnx.load(path), keep_io_types=g.chance(0.5)))
    converted.topological_sort()
    onnx.save(converted.model, path)


NETWORKS = [*layers.COMMON, *idioms.RECIPES, *movement.COMMON, *[elementwise.activation, elementwise.arithmetic] * 3]
NETWORKS += [elementwise.where, movement.embedding, movement.repeat, layers.recurrent, subgraphs.branch]
PRODUCTS = [*NETWORKS, *[idioms.dense_block, layers.product, movement.embedding] * 6]
PRODUCTS += [fused.contrib_attention, fused.embed] * 3
FLOATS = [*elementwise.RECIPES, *movement.RECIPES, *layers.RECIPES, *idioms.RECIPES, *subgraphs.RECIPES]
EVERYTHING = [
    *FLOATS,
    *[elementwise.unary] * 4,
    *[fused.attention, fused.rotary, fused.contrib_attention] * 2,
    *fused.RECIPES,
    *integers.RECIPES,
]
INT8_NOISE = 1 / 255


@dataclass
class Form:
    name: str
    share: int
    recipes: Sequence[Callable[[Draft], None]]
    rewrites: Sequence[Rewrite] = ()
    noise: float = FLOAT32_NOISE
    oldest_opset: int = 7


FORMS = [
    Form("plain", 50, EVERYTHING),
    Form("optimized", 12, [*EVERYTHING, *idioms.RECIPES * 8], [graph_optimizer]),
    Form("float16", 8, [*FLOATS, *NETWORKS], [float16], 1e-3),
    Form("qdq", 10, NETWORKS, [static(QuantFormat.QDQ)], INT8_NOISE, 11),
    Form("qdq-optimized", 3, NETWORKS, [static(QuantFormat.QDQ), graph_optimizer], INT8_NOISE, 13),
    Form("qoperator", 8, NETWORKS, [static(QuantFormat.QOperator)], INT8_NOISE, 11),
    Form("dynamic", 4, PRODUCTS, [dynamic], INT8_NOISE, 11),
    Form("dynamic-optimized", 2, PRODUCTS, [dynamic, graph_optimizer], INT8_NOISE, 11),
    Form("four-bits", 3, PRODUCTS, [four_bits], 1e-4),
]
