"""Cases of opsets 1 to 6. onnxruntime lacks their kernels, so it runs each model as a later opset spells it."""

from collections.abc import Iterator

import numpy as np
import onnx
from lowerings_model import case, floats, ints
from suite import Case, Tensors

IMAGES: list[Tensors] = [{"x": floats(1, 4, 4, 4)}, {"x": floats(2, 4, 4, 4)}]
CONSTANTS = {
    "v": floats(4),
    "m": floats(4, 4),
    "one": floats(1, 1),
    "w": floats(1, 4, 4),
    "two": np.array(2, np.float32),
    "repeats": ints(1, 1, 2, 1),
    "rows": ints(0, -1),
    "parts": np.array([1, 3], np.float32),
}
COLUMN = "c = Unsqueeze<axes=[1,2]>(v)"


def respelled(name: str, opset: int, old: str, new: str) -> Case:
    made = case(f"{name}-{opset}", new, IMAGES, CONSTANTS, opset=7)
    assert isinstance(made.model, bytes)
    model = onnx.load_from_string(made.model)
    del model.graph.node[:]
    model.graph.node.extend(onnx.parser.parse_graph(f"g () => (y) {{ {old} }}").node)
    model.opset_import[0].version = opset
    if opset == 1:
        # The first files name no opset at all.
        del model.opset_import[:]
        model.ir_version = 2
    made.model = model.SerializeToString()
    return made


def experiments() -> Iterator[Case]:
    for index, call in enumerate(
        [
            "Affine<alpha=2.0, beta=0.5>",
            "Crop<border=[1,0,0,2]>",
            "Crop<border=[2,1,0,0], scale=[3,1]>",
            "ImageScaler<scale=0.5, bias=[1.0,2.0,3.0,4.0]>",
            "ParametricSoftplus<alpha=2.0, beta=0.5>",
            "Scale<scale=3.0>",
            "ScaledTanh<alpha=2.0, beta=0.5>",
        ]
    ):
        yield case(f"{call.partition('<')[0]}-{index}", f"y = {call}(x)", IMAGES, opset=7)


def cases() -> Iterator[Case]:
    yield from experiments()
    for op in ("Add", "Sub", "Mul", "Div", "Less"):
        yield respelled(op, 6, f"y = {op}<broadcast=1, axis=1>(x, v)", f"{COLUMN} y = {op}(x, c)")
    yield respelled("matrix", 6, "y = Add<broadcast=1, axis=1>(x, m)", "c = Unsqueeze<axes=[2]>(m) y = Add(x, c)")
    yield respelled("suffix", 6, "y = Mul<broadcast=1>(x, v)", "y = Mul(x, v)")
    yield respelled("single", 6, "y = Mul<broadcast=1, axis=3>(x, one)", "y = Mul(x, one)")
    yield respelled("prelu", 6, "y = PRelu(x, v)", f"{COLUMN} y = PRelu(x, c)")
    yield respelled("in-place", 1, "y = Relu<consumed_inputs=[0]>(x)", "y = Relu(x)")
    yield respelled("dropout", 3, "y, mask = Dropout<is_test=1, ratio=0.5>(x)", "y = Identity(x)")
    yield respelled("cast", 5, 'y = Cast<to="INT32">(x)', "y = Cast<to=6>(x)")
    yield respelled("concat", 3, "y = Concat(x, x)", "y = Concat<axis=1>(x, x)")
    yield respelled("lp-pool", 1, "y = LpPool<kernel_shape=[2,2], p=3.0>(x)", "y = LpPool<kernel_shape=[2,2], p=3>(x)")
    yield respelled("pad", 1, "y = Pad<paddings=[0,0,1,2,0,0,3,0]>(x)", "y = Pad<pads=[0,0,1,2,0,0,3,0]>(x)")
    yield respelled("reshape", 4, "y = Reshape<shape=[0,-1]>(x)", "y = Reshape(x, rows)")
    yield respelled("selu", 1, "y = Selu(x)", "y = Selu<alpha=1.6732, gamma=1.0507>(x)")
    yield respelled("split", 1, "a, y = Split<axis=1>(x, parts)", "a, y = Split<axis=1, split=[1,3]>(x)")
    yield respelled("tile", 1, "y = Tile(x, two, two)", "y = Tile(x, repeats)")
    yield respelled(
        "upsample",
        6,
        'y = Upsample<height_scale=2.0, width_scale=3.0, mode="bilinear">(x)',
        'y = Upsample<scales=[1.0,1.0,2.0,3.0], mode="linear">(x)',
    )
    steps = "s = ReduceMean<axes=[1], keepdims=0>(x)"
    yield respelled(
        "rnn",
        6,
        f"{steps} y = RNN<hidden_size=4, output_sequence=1>(s, w, w)",
        f"{steps} y = RNN<hidden_size=4>(s, w, w)",
    )
