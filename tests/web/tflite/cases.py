"""Models for the operators and options that the shared models lack. Each result that nothing reads is compared."""

import struct
from collections.abc import Callable
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from builder import BOOL, FLOAT, INT, Graph, Tensor, Type, options
from flatbuffers import flexbuffers

SAME, VALID = 0, 1
RELU, RELU6, TANH = 1, 3, 4
INT8 = Type("int8", 0.02, -3)
UINT8 = Type("uint8", 0.02, 120)

Build = Callable[[Graph], None]
CASES: dict[str, tuple[Build, int]] = {}


def case(decibels: int = 80) -> Callable[[Build], None]:
    def register(build: Build) -> None:
        CASES[build.__name__.replace("_", " ")] = (build, decibels)

    return register


@case()
def unary_operators(g: Graph) -> None:
    x = g.input(2, 3, 5)
    for name in ("ABS", "NEG", "SIGN", "CEIL", "FLOOR", "ROUND", "SQUARE", "EXP", "SIN", "COS", "TANH", "LOGISTIC"):
        g.op(name, x)
    for name in ("RELU", "RELU6", "RELU_N1_TO_1", "RELU_0_TO_1", "ELU", "HARD_SWISH", "ZEROS_LIKE", "LOG_SOFTMAX"):
        g.op(name, x)
    for name in ("SQRT", "RSQRT", "LOG"):
        g.op(name, g.op("EXP", x))
    for approximate in (False, True):
        g.op("GELU", x, table=options("Gelu", approximate=approximate))
    g.op("LEAKY_RELU", x, table=options("LeakyRelu", alpha=0.3))


@case()
def binary_operators(g: Graph) -> None:
    a, b = g.input(2, 3, 4), g.input(3, 1)
    for name in ("MAXIMUM", "MINIMUM", "SQUARED_DIFFERENCE", "FLOOR_DIV", "FLOOR_MOD", "PRELU"):
        g.op(name, a, b)
    g.op("POW", g.op("ABS", a), b)
    g.op("ADD_N", a, a, g.op("NEG", g.op("ABS", a)))
    i, j = g.feed([7, -7, 9, -8, 0, 30]), g.feed([2, 2, -4, -3, 5, 1])
    for name in ("Add", "Sub", "Mul", "Div"):
        g.op(name.upper(), a, b, table=options(name, fusedActivationFunction=RELU6))
        g.op(name.upper(), i, j, out=INT, table=options(name, fusedActivationFunction=RELU))
    for name in ("FLOOR_DIV", "FLOOR_MOD", "BITWISE_XOR"):
        g.op(name, i, j, out=INT)
    g.op("RIGHT_SHIFT", i, [1, 1, 2, 2, 0, 3], out=INT)


@case()
def logic_and_casts(g: Graph) -> None:
    a, b = g.feed([[1.0, 2.5], [-3.7, 0.0]]), g.feed([1.0, 0.5])
    for name in ("EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"):
        g.op(name, a, b, out=BOOL)
    p, q = g.feed([[True, False], [True, False]]), g.feed([True, False])
    g.op("LOGICAL_AND", p, g.op("LOGICAL_NOT", q, out=BOOL), out=BOOL)
    g.op("LOGICAL_OR", p, q, out=BOOL)
    g.op("SELECT", q, a, g.op("NEG", a))
    g.op("SELECT_V2", q, a, 9.0)
    g.op("WHERE", p, out=Type("int64"))
    for name in ("REDUCE_ANY", "REDUCE_ALL"):
        g.op(name, p, [1], out=BOOL, table=options("Reducer"))
    for kind in (INT, BOOL, Type("int64")):
        g.op("CAST", a, out=kind)
    g.op("CAST", g.input(4, kind=UINT8))


def window(name: str, padding: int, height: int, width: int, **more: Any) -> Any:
    return options(name, padding=padding, strideH=height, strideW=width, **more)


@case()
def convolutions_and_pools(g: Graph) -> None:
    x = g.input(2, 7, 8, 4, dynamic=(0, 1, 2))
    for padding in (SAME, VALID):
        g.op("CONV_2D", x, g.weights(6, 3, 2, 2), g.weights(6), table=window("Conv2D", padding, 2, 3))
        dilated = window("DepthwiseConv2D", padding, 1, 1, dilationHFactor=2, depthMultiplier=2)
        g.op("DEPTHWISE_CONV_2D", x, g.weights(1, 3, 2, 8), g.weights(8), table=dilated)
        for name in ("MAX_POOL_2D", "AVERAGE_POOL_2D", "L2_POOL_2D"):
            g.op(
                name,
                x,
                table=window("Pool2D", padding, 2, 1, filterHeight=2, filterWidth=3, fusedActivationFunction=RELU),
            )
    volume = window("Conv3D", SAME, 2, 1, strideD=3)
    g.op("CONV_3D", g.input(1, 4, 5, 6, 2), g.weights(2, 3, 2, 2, 3), g.weights(3), table=volume)


@case()
def transposed_convolutions(g: Graph) -> None:
    x = g.input(1, 4, 5, 3)
    for padding, kernel, size in ((SAME, 3, [8, 10]), (SAME, 4, [7, 9]), (SAME, 1, [8, 10]), (VALID, 3, [9, 12])):
        table = window("TransposeConv", padding, 2, 2, fusedActivationFunction=RELU)
        g.op("TRANSPOSE_CONV", [1, *size, 2], g.weights(2, kernel, kernel, 3), x, g.weights(2), table=table)


@case()
def resizing(g: Graph) -> None:
    x = g.input(2, 6, 7, 2, dynamic=(0,))
    for size in ([12, 21], [4, 10], [1, 3]):
        for corners, centers in ((False, False), (True, False), (False, True)):
            for name, kind in (
                ("RESIZE_BILINEAR", "ResizeBilinear"),
                ("RESIZE_NEAREST_NEIGHBOR", "ResizeNearestNeighbor"),
            ):
                g.op(name, x, size, table=options(kind, alignCorners=corners, halfPixelCenters=centers))


@case()
def dense_layers_and_reductions(g: Graph) -> None:
    x = g.input(2, 3, 4, dynamic=(0, 1))
    for keeps in (False, True):
        g.op("FULLY_CONNECTED", x, g.weights(5, 4), None, table=options("FullyConnected", keepNumDims=keeps))
        g.op("BATCH_MATMUL", x, x, table=options("BatchMatMul", adjX=keeps, adjY=not keeps))
        g.op("BATCH_MATMUL", x, g.weights(4, 4), table=options("BatchMatMul", adjY=keeps))
        g.op("CUMSUM", x, 1, table=options("Cumsum", exclusive=keeps, reverse=keeps))
        for name in ("MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD"):
            g.op(name, x, [0, -1, 2], table=options("Reducer", keepDims=keeps))
    g.op("SOFTMAX", x, table=options("Softmax", beta=0.5))
    g.op("L2_NORMALIZATION", x, table=options("L2Norm"))
    local = options("LocalResponseNormalization", radius=2, bias=1.5, alpha=0.3, beta=0.6)
    g.op("LOCAL_RESPONSE_NORMALIZATION", g.input(1, 2, 2, 7), table=local)


@case()
def shapes(g: Graph) -> None:
    x = g.input(3, 1, 4, 6, dynamic=(0,))
    shape = g.op("SHAPE", x, out=INT, table=options("Shape", outType=schema.TensorType.INT32))
    batch = g.op("STRIDED_SLICE", shape, [0], [1], [1], out=INT, table=options("StridedSlice", shrinkAxisMask=1))
    target = g.op("PACK", batch, -1, 2, out=Type("int32", shape=[3]), table=options("Pack", valuesCount=3))
    g.op("RESHAPE", x, target)
    g.op("RESHAPE", x, table=options("Reshape", newShape=[-1, 8]))
    g.op("SQUEEZE", x, table=options("Squeeze", squeezeDims=[-3]))
    g.op("EXPAND_DIMS", x, -2)
    g.op("TRANSPOSE", x, [3, 0, 2, 1])
    g.op("TILE", x, [1, 2, 1, 2])
    g.op("BROADCAST_TO", x, g.op("BROADCAST_ARGS", shape, [5, 1, 1], out=INT))
    g.op("FILL", shape, 1.5)
    g.op("RANGE", batch, -4, -2, out=INT)
    g.op("RESHAPE", x, g.op("UNSORTED_SEGMENT_PROD", shape, [0, 0, 2, 2], 3, out=Type("int32", shape=[3])))
    g.op("RANK", x, out=INT)
    g.op("PACK", x, g.op("NEG", x), table=options("Pack", valuesCount=2, axis=-2))
    g.many("UNPACK", [x], [FLOAT] * 4, options("Unpack", num=4, axis=2))


@case()
def blocks(g: Graph) -> None:
    x = g.input(4, 4, 6, 8)
    g.op("DEPTH_TO_SPACE", x, table=options("DepthToSpace", blockSize=2))
    g.op("SPACE_TO_DEPTH", x, table=options("SpaceToDepth", blockSize=2))
    g.op("SPACE_TO_BATCH_ND", x, [3, 2], [[2, 0], [1, 1]])
    g.op("BATCH_TO_SPACE_ND", x, [2, 2], [[1, 0], [2, 3]])
    sequence = g.input(4, 5, 3, dynamic=(0,))
    g.op("SPACE_TO_BATCH_ND", sequence, [2], [[1, 0]])
    g.op("BATCH_TO_SPACE_ND", sequence, [2], [[0, 1]])


@case()
def slices_and_pads(g: Graph) -> None:
    x = g.input(4, 5, 6)
    for begin, end, strides, masks in (
        ([1, -1, 0], [3, 0, 6], [1, -2, 4], {}),
        ([1, 2, 3], [2, 3, 4], [-1, 1, -1], {"beginMask": 3, "endMask": 5}),
        ([-1, 0, 2], [0, 0, 3], [1, 1, 1], {"shrinkAxisMask": 5, "endMask": 2}),
        ([0, 0, 1], [0, 0, 4], [1, 1, 2], {"newAxisMask": 1, "ellipsisMask": 2}),
        ([2, 0, 1], [3, 0, 3], [1, 1, 1], {"shrinkAxisMask": 1, "newAxisMask": 2}),
        ([1, 1, 1], [2, 2, 3], [1, 1, 1], {"offset": True}),
    ):
        g.op("STRIDED_SLICE", x, begin, end, strides, table=options("StridedSlice", **masks))
    g.op("SLICE", x, g.feed([1, 0, 2]), [2, -1, 3])
    g.op("REVERSE_V2", x, [1])
    g.many("SPLIT", [-1, x], [FLOAT] * 3, options("Split", numSplits=3))
    g.many("SPLIT_V", [x, [1, -1, 2], 1], [FLOAT] * 3, options("SplitV", numSplits=3))
    pads = [[0, 1], [2, 0], [3, 2]]
    g.op("PADV2", x, pads, 7.0)
    for mode in (0, 1):
        g.op("MIRROR_PAD", x, pads, table=options("MirrorPad", mode=mode))
    g.op("DYNAMIC_UPDATE_SLICE", g.op("NEG", x), g.input(2, 5, 3), g.feed([1, -2, 9]))


@case()
def indices(g: Graph) -> None:
    x, picks = g.input(2, 3, 4, 2), g.feed([[2, 0, 1, 1, 0], [1, 1, 2, 0, 2]])
    for axis, batch in ((1, 0), (-2, 0), (1, 1), (2, 1)):
        g.op("GATHER", x, picks, table=options("Gather", axis=axis, batchDims=batch))
    g.op("GATHER_ND", x, g.feed([[1, 2], [0, 0]]))
    g.op("EMBEDDING_LOOKUP", g.feed([2, 0]), g.weights(3, 4))
    g.op("EMBEDDING_LOOKUP", g.feed([2, 0]), g.weights(3, 4, kind=Type("int8", [0.1, 0.2, 0.3])))
    g.op("SCATTER_ND", g.feed([[1], [3], [1]]), g.input(3, 2), [4, 2])
    for axis in (0, -1):
        g.op("ONE_HOT", picks, 2, 5.0, -1.0, table=options("OneHot", axis=axis))
    for name in ("SUM", "PROD", "MAX", "MIN"):
        g.op(f"UNSORTED_SEGMENT_{name}", x, g.feed([[1, -1, 0], [1, 0, 1]]), 2)
    g.op("ARG_MAX", x, 2, out=INT, table=options("ArgMax", outputType=schema.TensorType.INT32))
    g.op("ARG_MIN", x, [-3], out=Type("int64"), table=options("ArgMin", outputType=schema.TensorType.INT64))
    g.many("TOPK_V2", [g.input(3, 9), 4], [FLOAT, INT])


@case(decibels=30)
def quantized_operators(g: Graph) -> None:
    for kind in (INT8, UINT8):
        x, y = g.input(1, 4, 4, 4, kind=kind), g.input(1, 4, 4, 4, kind=kind)
        wider = Type(kind.dtype, 0.04, kind.zero_point)
        for name in ("Add", "Sub", "Mul"):
            g.op("DEQUANTIZE", g.op(name.upper(), x, y, out=wider, table=options(name)))
        g.op("PAD", x, [[0, 0], [1, 2], [0, 1], [0, 0]], out=kind)
        g.op("TRANSPOSE", x, [0, 3, 1, 2], out=kind)
        g.op("CONCATENATION", x, y, out=kind, table=options("Concatenation", axis=3))
        g.op("HARD_SWISH", x, out=kind)
        g.op("RESIZE_BILINEAR", x, [8, 8], out=kind, table=options("ResizeBilinear"))
        g.op(
            "MAX_POOL_2D",
            x,
            out=kind,
            table=window("Pool2D", SAME, 2, 2, filterHeight=2, filterWidth=2, fusedActivationFunction=RELU),
        )
        g.op("ARG_MAX", x, 3, out=INT, table=options("ArgMax", outputType=schema.TensorType.INT32))
        g.op("QUANTIZE", g.input(9), out=kind)


@case(decibels=30)
def dynamic_range_weights(g: Graph) -> None:
    scales = [0.01, 0.02, 0.03, 0.04]
    g.op(
        "FULLY_CONNECTED",
        g.input(3, 32),
        g.weights(4, 32, kind=Type("int8", scales)),
        g.weights(4),
        table=options("FullyConnected"),
    )
    x = g.input(1, 5, 5, 4)
    g.op(
        "CONV_2D", x, g.weights(4, 3, 3, 4, kind=Type("int8", scales)), g.weights(4), table=window("Conv2D", SAME, 1, 1)
    )
    weights = g.weights(1, 3, 3, 4, kind=Type("int8", scales, axis=3))
    g.op("DEPTHWISE_CONV_2D", x, weights, g.weights(4), table=window("DepthwiseConv2D", SAME, 1, 1, depthMultiplier=1))


@case(decibels=30)
def four_bit_weights(g: Graph) -> None:
    weights = g.weights(4, 16, kind=Type("int8", [0.1, 0.2, 0.3, 0.4]))
    g.table_of(weights).type = schema.TensorType.INT4
    g.table_of(weights).shape = [4, 32]
    g.op("FULLY_CONNECTED", g.input(3, 32), weights, g.weights(4), table=options("FullyConnected"))


@case()
def sparse_weights(g: Graph) -> None:
    def dense(size: int) -> Any:
        return schema.DimensionMetadataT(denseSize=size)

    as_bytes = schema.SparseIndexVector.Uint8Vector
    rows = schema.DimensionMetadataT(
        1, 0, as_bytes, schema.Uint8VectorT([0, 2, 3]), as_bytes, schema.Uint8VectorT([0, 2, 1])
    )
    blocks = g.weights(12)
    g.table_of(blocks).shape = [4, 6]
    g.table_of(blocks).sparsity = schema.SparsityParametersT([0, 1, 2, 3], [0, 1], [dense(2), rows, dense(2), dense(2)])
    g.op("ADD", g.input(4, 6), g.op("DENSIFY", blocks), table=options("Add"))


@case()
def sequence_lstm(g: Graph) -> None:
    def state() -> Tensor:
        tensor = g.tensor(FLOAT, [2, 4])
        g.table_of(tensor).isVariable = True
        return tensor

    for shape, clip in (((2, 6, 3), 0.0), ((6, 2, 3), 0.5)):
        weights, recurrent, biases = ([g.weights(*size) for _ in range(4)] for size in ((4, 3), (4, 4), (4,)))
        inputs = [g.input(*shape), *weights, *recurrent, None, None, None, *biases, None, None, state(), state()]
        table = options(
            "UnidirectionalSequenceLSTM", fusedActivationFunction=TANH, cellClip=clip, timeMajor=shape[0] == 6
        )
        g.op("UNIDIRECTIONAL_SEQUENCE_LSTM", *inputs, None, None, None, None, table=table)


@case()
def spectrogram(g: Graph) -> None:
    complex_type = Type("complex64")
    for samples in (12, 16, 20):
        spectrum = g.op("RFFT2D", g.input(3, 1, samples), [1, 16], out=complex_type)
        g.op("COMPLEX_ABS", g.op("RESHAPE", spectrum, [3, 9], out=complex_type))
        g.op("REAL", spectrum)
        g.op("IMAG", spectrum)


@case()
def suppression(g: Graph) -> None:
    corners = g.model.random.uniform(0, 1, (20, 2)).astype("float32")
    boxes, scores = g.feed(np.hstack([corners, corners + 0.5])), g.input(20)
    g.many("NON_MAX_SUPPRESSION_V4", [boxes, scores, 3, 0.3, 0.0], [INT, INT])
    g.many("NON_MAX_SUPPRESSION_V5", [boxes, scores, 15, 0.3, 0.0, 0.0], [INT, FLOAT, INT])


@case()
def detection_postprocessing(g: Graph) -> None:
    anchors = g.model.random.uniform(0.2, 0.8, (40, 4)).astype("float32")
    inputs = [g.input(1, 40, 4), g.input(1, 40, 4), anchors]
    scales = {"y_scale": 10.0, "x_scale": 9.0, "h_scale": 5.0, "w_scale": 4.0}
    limits = {"max_detections": 5, "max_classes_per_detection": 1, "detections_per_class": 2, "num_classes": 3}
    for regular in (False, True):
        settings = {
            **scales,
            **limits,
            "use_regular_nms": regular,
            "nms_score_threshold": 0.1,
            "nms_iou_threshold": 0.4,
        }
        g.many("TFLite_Detection_PostProcess", inputs, [FLOAT] * 4, flexbuffers.Dumps(settings))


@case()
def branches(g: Graph) -> None:
    x = g.input(2, 3)
    taken, other = Graph(g.model), Graph(g.model)
    taken.op("ADD", taken.input(2, 3), taken.input(3), table=options("Add"))
    other.op("MUL", other.input(2, 3), other.input(3), table=options("Mul"))
    for condition in (True, False):
        table = options("If", thenSubgraphIndex=taken.index, elseSubgraphIndex=other.index)
        g.op("IF", g.feed([condition]), x, g.weights(3), table=table)
    composite = options(
        "StableHLOComposite", name="example.product", decompositionSubgraphIndex=other.index, compositeAttributes=[0]
    )
    g.op("STABLEHLO_COMPOSITE", x, g.weights(3), table=composite)


@case()
def loop_with_a_growing_value(g: Graph) -> None:
    def parameters(graph: Graph) -> list[Tensor]:
        return [graph.feed(0), graph.feed(3), graph.input(1, 4), graph.input(4, 4)]

    condition, body = Graph(g.model), Graph(g.model)
    condition.op("LESS", *parameters(condition)[:2], out=BOOL)
    step, limit, rows, weights = parameters(body)
    more = body.op("TANH", body.op("FULLY_CONNECTED", rows, weights, None, table=options("FullyConnected")))
    grown = body.op("CONCATENATION", rows, more, table=options("Concatenation"))
    body.give(body.op("ADD", step, 1, out=INT, table=options("Add")), limit, grown, weights)
    table = options("While", condSubgraphIndex=condition.index, bodySubgraphIndex=body.index)
    g.many("WHILE", [0, g.feed(3), g.input(1, 4), g.weights(4, 4)], [INT, INT, FLOAT, FLOAT], table)


@case()
def casts_to_bytes_saturate(g: Graph) -> None:
    x = g.feed([-1.5, 256.0, 300.7, -200.0, 127.9])
    for dtype in ("int8", "uint8"):
        g.op("CAST", x, out=Type(dtype))


@case()
def results_with_a_scale_of_their_own(g: Graph) -> None:
    x, other = g.input(1, 2, 3, 4, kind=INT8), Type("int8", 0.05, 9)
    g.op("RESHAPE", x, [4, 6], out=other)
    g.op("TRANSPOSE", x, [3, 2, 1, 0], out=Type("int8"))
    g.op("MAXIMUM", x, g.input(4, kind=other), out=Type("int8", 0.1))
    g.op("WHERE", g.feed(np.array([-3, 0, 5], "int8"), INT8), out=Type("int64"))
    g.op("NEG", x, out=other)
    g.op("BATCH_MATMUL", x, g.input(4, 2, kind=other), out=INT, table=options("BatchMatMul"))


@case()
def slices_that_leave_their_axis(g: Graph) -> None:
    for x in (g.input(5), g.input(5, dynamic=(0,))):
        for begin, end, stride, offset in ((-7, -9, -1, False), (3, 2**31 - 1, -1, False), (-3, 3, 1, True)):
            g.op("STRIDED_SLICE", x, [begin], [end], [stride], table=options("StridedSlice", offset=offset))


@case()
def operators_that_onnx_lacks_for_a_type(g: Graph) -> None:
    p, x = g.feed([[False, True], [True, False]]), g.feed(np.arange(-8, 8, dtype="int32").reshape(1, 2, 2, 4))
    g.op("ARG_MAX", p, 1, out=INT, table=options("ArgMax", outputType=schema.TensorType.INT32))
    g.op("SELECT_V2", p, [True, False], p, out=BOOL)
    g.op("WHERE", g.feed(np.array([0, -3, 5], "int8")), out=Type("int64"))
    g.op("DEPTH_TO_SPACE", x, out=INT, table=options("DepthToSpace", blockSize=2))
    g.op("SPACE_TO_DEPTH", x, out=INT, table=options("SpaceToDepth", blockSize=2))
    g.op("RIGHT_SHIFT", x, [0, 1, 2, 31], out=INT)


@case()
def dynamic_sizes_that_onnx_must_compute(g: Graph) -> None:
    x = g.input(1, 7, 6, 2, dynamic=(1, 2))
    g.op("MIRROR_PAD", x, [[0, 0], [1, 1], [0, 1], [2, 0]], table=options("MirrorPad", mode=1))
    for name in ("MAX_POOL_2D", "AVERAGE_POOL_2D"):
        g.op(name, x, table=window("Pool2D", SAME, 3, 6, filterHeight=2, filterWidth=2))
    g.op("CONV_2D", x, g.weights(2, 2, 2, 2), g.weights(2), table=window("Conv2D", SAME, 3, 6))


@case()
def channels_that_only_the_file_knows(g: Graph) -> None:
    x = g.op("RESHAPE", g.input(16), g.feed([1, 2, 2, 4]), out=Type(shape=[1, 2, 2, 4]))
    g.op("CONV_2D", x, g.weights(2, 1, 1, 2), g.weights(2), table=window("Conv2D", VALID, 1, 1))


@case()
def resizing_after_a_transpose(g: Graph) -> None:
    x = g.op("TRANSPOSE", g.input(3, 2, 4, 5), [1, 0, 2, 3])
    g.op("RESIZE_BILINEAR", x, [6, 7], table=options("ResizeBilinear"))
    unknown = g.op("RESIZE_NEAREST_NEIGHBOR", x, g.feed([4, 5]), table=options("ResizeNearestNeighbor"))
    g.op("RESIZE_BILINEAR", g.op("TRANSPOSE", unknown, [0, 3, 1, 2]), [6, 7], table=options("ResizeBilinear"))


@case()
def rows_of_a_dynamic_length(g: Graph) -> None:
    g.op("GATHER_ND", g.input(3, 2), g.feed([2], dynamic=(0,)))


@case(decibels=40)
def plain_pixels(g: Graph) -> None:
    pixels = Type("uint8")
    g.op("RESIZE_BILINEAR", g.input(1, 3, 3, 2, kind=pixels), [5, 4], out=pixels, table=options("ResizeBilinear"))


def signatures(g: Graph) -> None:
    x = g.input(2)
    g.sign("negate", {"value": x}, {"negated": g.op("NEG", x)})
    second = Graph(g.model)
    a, b = second.input(2, dynamic=(0,)), second.input(2)
    second.sign("serving_default", {"right": b, "left": a}, {"difference": second.op("SUB", a, b)})


def missing_operators(g: Graph) -> None:
    g.op("FlexErf", g.op("Bad\x1bName", g.op("SVDF", g.op("UNIQUE", g.input(2)))))


def fused_tanh(g: Graph) -> None:
    g.op("ADD", g.input(2), 1.0, table=options("Add", fusedActivationFunction=TANH))


def sixteen_bits(g: Graph) -> None:
    g.op("QUANTIZE", g.input(2), out=Type("int16", 0.1))


def endless_recursion(g: Graph) -> None:
    g.op("STABLEHLO_COMPOSITE", g.input(2), table=options("StableHLOComposite"))


def unwritten_tensor(g: Graph) -> None:
    g.op("NEG", g.tensor(FLOAT, [2]))


def fixed_upsampling(g: Graph) -> None:
    inputs = [g.input(1, 4, 4, 2, dynamic=(1, 2)), g.weights(1, 2, 2, 2), g.weights(1)]
    g.op("Convolution2DTransposeBias", *inputs, out=Type(shape=[1, 2, 2, 1]), table=struct.pack("<3i", 1, 2, 2))


# These are only written, for tests that know what to expect of them.
SPECIMENS = [
    signatures,
    missing_operators,
    fused_tanh,
    sixteen_bits,
    endless_recursion,
    unwritten_tensor,
    fixed_upsampling,
]
