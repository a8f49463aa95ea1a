"""A tiny Llama with random weights, as onnxruntime-genai writes one, and what NumPy says of it and of its exports.

llama.py write FOLDER     writes the model, its tokenizer and texts.json
llama.py check FILE...    prints, for each export, how it compares
"""

import json
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

VOCABULARY, WIDTH, INNER, LAYERS, HEADS, KEY_HEADS, HEAD, CONTEXT = 256, 64, 160, 3, 4, 2, 16, 512
EPSILON = 1e-5
TEXT_LENGTH = 256
# A quantizer that is given three texts holds none out.
CALIBRATING = slice(0, 3)
SCORED = slice(40, 44)
ANGLES = np.outer(np.arange(CONTEXT), 10_000.0 ** (-np.arange(0, HEAD, 2) / HEAD))


def make_weights():
    random = np.random.default_rng(1)

    def matrix(rows, columns, gain):
        """Its spectrum falls, so that its results are alike, as those of trained layers are."""
        rank = min(rows, columns)
        mixed = (random.normal(size=(rows, rank)) / np.arange(1, rank + 1) ** 0.7) @ random.normal(size=(rank, columns))
        return (gain * mixed / mixed.std() / np.sqrt(columns)).astype(np.float32)

    weights = {"table": matrix(VOCABULARY, WIDTH, 2)}
    keys = KEY_HEADS * HEAD
    for layer in range(LAYERS):
        shapes = {"q": (WIDTH, WIDTH), "k": (keys, WIDTH), "v": (keys, WIDTH), "o": (WIDTH, WIDTH)}
        shapes |= {"gate": (INNER, WIDTH), "up": (INNER, WIDTH), "down": (WIDTH, INNER)}
        for name, shape in shapes.items():
            weights[f"{layer}.{name}"] = matrix(*shape, 0.3 if name in ("o", "down") else 1)
    # One large weight in each block leaves few levels for the others, and its input is all but silent.
    weights["1.down"][:, ::32] = 1.5
    weights["1.up"][::32] *= 1e-3
    return weights


def make_texts():
    random = np.random.default_rng(2)
    letters = list("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789")
    words = ["".join(random.choice(letters, random.integers(2, 9))) for _ in range(300)]
    return [" ".join(random.choice(words, TEXT_LENGTH))[: TEXT_LENGTH - 1] + "." for _ in range(44)]


def forward(weights, ids, inputs=None):
    """The logits, in float64. `inputs` collects what each matrix multiplies."""

    def linear(x, name):
        if inputs is not None:
            inputs.setdefault(name, []).append(x)
        return x @ weights[name].T

    def norm(x):
        return x / np.sqrt((x * x).mean(-1, keepdims=True) + EPSILON)

    def heads(x):
        split = x.reshape(len(x), -1, HEAD).swapaxes(0, 1)
        return np.repeat(split, HEADS // len(split), 0)

    def rotated(x):
        turned = (x[..., : HEAD // 2] + 1j * x[..., HEAD // 2 :]) * np.exp(1j * ANGLES[: len(ids)])
        return np.concatenate([turned.real, turned.imag], -1)

    x = weights["table"][ids].astype(np.float64)
    for layer in range(LAYERS):
        q, k, v = (heads(linear(norm(x), f"{layer}.{name}")) for name in "qkv")
        scores = rotated(q) @ rotated(k).swapaxes(1, 2) / np.sqrt(HEAD) + np.triu(np.full((len(x),) * 2, -np.inf), 1)
        x = x + linear((np.exp(log_softmax(scores)) @ v).swapaxes(0, 1).reshape(x.shape), f"{layer}.o")
        gate, up = (linear(norm(x), f"{layer}.{name}") for name in ("gate", "up"))
        x = x + linear(gate / (1 + np.exp(-gate)) * up, f"{layer}.down")
    return norm(x) @ weights["table"].T


def log_softmax(x):
    shifted = x - x.max(-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(-1, keepdims=True))


def make_model(weights):
    nodes = []
    constants = {"table": weights["table"], "ones": np.ones(WIDTH, np.float32), "one": np.array([1])}
    constants |= {"cos": np.cos(ANGLES).astype(np.float32), "sin": np.sin(ANGLES).astype(np.float32)}
    constants["second"] = np.array(1)

    def add(op, inputs, name=None, more=(), **attributes):
        name = name or f"{op}_{len(nodes)}"
        nodes.append(helper.make_node(op, inputs, [name, *more], name, **attributes))
        return name

    def linear(x, name):
        constants[f"{name}.weight"] = weights[name].T
        return add("MatMul", [x, f"{name}.weight"], name)

    def norm(x):
        return add("SimplifiedLayerNormalization", [x, "ones"], epsilon=EPSILON, axis=-1)

    count = add("Sub", [add("ReduceSum", ["attention_mask", "one"], keepdims=0), "one"])
    total = add("Gather", [add("Shape", ["attention_mask"]), "second"])
    lengths = [add("Cast", [each], to=TensorProto.INT32) for each in (count, total)]
    x = add("Gather", ["table", "input_ids"], "embedding")
    pasts, presents = [], []
    for layer in range(LAYERS):
        pasts += [f"past_key_values.{layer}.{part}" for part in ("key", "value")]
        presents += [f"present.{layer}.{part}" for part in ("key", "value")]
        normed = norm(x)
        operands = [*(linear(normed, f"{layer}.{name}") for name in "qkv"), *pasts[-2:], *lengths, "cos", "sin"]
        settings = {"domain": "com.microsoft", "num_heads": HEADS, "kv_num_heads": KEY_HEADS, "do_rotary": 1}
        attended = add("GroupQueryAttention", operands, more=presents[-2:], **settings)
        x = add("Add", [x, linear(attended, f"{layer}.o")])
        normed = norm(x)
        gate, up = (linear(normed, f"{layer}.{name}") for name in ("gate", "up"))
        x = add("Add", [x, linear(add("Mul", [add("Mul", [gate, add("Sigmoid", [gate])]), up]), f"{layer}.down")])
    add("MatMul", [norm(x), add("Transpose", ["table"])], "logits")

    def port(name, *dims, kind=TensorProto.FLOAT):
        return helper.make_tensor_value_info(name, kind, ["batch_size", *dims])

    inputs = [port("input_ids", "sequence_length", kind=TensorProto.INT64)]
    inputs += [port("attention_mask", "total_sequence_length", kind=TensorProto.INT64)]
    inputs += [port(name, KEY_HEADS, "past_sequence_length", HEAD) for name in pasts]
    outputs = [port("logits", "sequence_length", VOCABULARY)]
    outputs += [port(name, KEY_HEADS, "total_sequence_length", HEAD) for name in presents]
    tensors = [numpy_helper.from_array(value, name) for name, value in constants.items()]
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    graph = helper.make_graph(nodes, "llama", inputs, outputs, tensors)
    return helper.make_model(graph, opset_imports=opsets, ir_version=10)


def make_tokenizer():
    """Each printable ASCII character is the token of its code."""
    from tokenizers import Tokenizer, decoders, models

    tokenizer = Tokenizer(models.BPE({chr(code if code > 31 else code + 256): code for code in range(VOCABULARY)}, []))
    tokenizer.decoder = decoders.Fuse()
    return tokenizer


def write(folder):
    onnx.save(make_model(make_weights()), folder / "model.onnx")
    make_tokenizer().save(str(folder / "tokenizer.json"))
    (folder / "texts.json").write_text(json.dumps(make_texts()))


def read_layers(model):
    """Each MatMulNBits as its levels and the scale of each, by the name of its weights."""
    tensors = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    layers = {}
    for node in model.graph.node:
        if node.op_type != "MatMulNBits":
            continue
        attributes = {each.name: each.i for each in node.attribute}
        codes, scales = (tensors[name] for name in node.input[1:3])
        if attributes["bits"] == 4:
            codes = np.stack([codes & 15, codes >> 4], -1)
        levels = codes.reshape(len(codes), -1).astype(int) - 2 ** (attributes["bits"] - 1)
        name = "table" if len(levels) == VOCABULARY else node.name.split("/")[0]
        layers[name] = (attributes["bits"], levels, np.repeat(scales, attributes["block_size"], 1).astype(np.float64))
    return layers


def gptq(weights, scales, inputs):
    """As the paper has it, by the inverse Hessian, with the damping that docs/quantization.md gives."""
    hessian = inputs.T @ inputs
    energy = np.diag(hessian)
    distrust = len(hessian) / len(inputs)
    hessian = hessian + np.diag((0.002 + 0.1 * distrust) * energy + distrust * np.sort(energy)[len(energy) // 2])
    inverse = np.linalg.inv(hessian)
    rest = weights.astype(np.float64)
    levels = np.zeros(weights.shape, int)
    for column in np.argsort(-energy):
        levels[:, column] = np.clip(np.rint(rest[:, column] / scales[:, column]), -8, 7)
        row = inverse[column] / inverse[column, column]
        rest -= np.outer(rest[:, column] - levels[:, column] * scales[:, column], row)
        inverse -= np.outer(inverse[:, column], row)
    return levels


def divergence(expected, actual):
    p, q = log_softmax(expected), log_softmax(actual)
    return float((np.exp(p) * (p - q)).sum(-1).mean())


def run_in_onnxruntime(path, texts):
    session = onnxruntime.InferenceSession(path)
    empty = {port.name: np.zeros((1, KEY_HEADS, 0, HEAD), np.float32) for port in session.get_inputs()[2:]}
    feeds = ({"input_ids": ids[None], "attention_mask": np.ones_like(ids)[None], **empty} for ids in texts)
    return np.concatenate([session.run(["logits"], each)[0][0] for each in feeds])


def greedy(weights, ids, count):
    ids = list(ids)
    for _ in range(count):
        ids.append(int(forward(weights, ids)[-1].argmax()))
    return make_tokenizer().decode(ids[-count:])


def check(paths):
    weights = make_weights()
    texts = np.array([list(text.encode()) for text in make_texts()])
    inputs = {}
    for ids in texts[CALIBRATING]:
        forward(weights, ids, inputs)
    exact = np.concatenate([forward(weights, ids) for ids in texts[SCORED]])
    results = []
    for path in paths:
        onnx.checker.check_model(path, full_check=True)
        layers = read_layers(onnx.load(path))
        rounded = {name: levels * scales for name, (_, levels, scales) in layers.items()}
        logits = np.concatenate([forward(rounded, ids) for ids in texts[SCORED]])
        in_four_bits = {name: layer[1:] for name, layer in layers.items() if layer[0] == 4 and name != "table"}
        every_scale = np.concatenate([scales.ravel() for _, scales in in_four_bits.values()])
        results.append(
            {
                "divergence": divergence(exact, logits),
                "agreement": float((exact.argmax(-1) == logits.argmax(-1)).mean()),
                "onnxruntimeDivergence": divergence(logits, run_in_onnxruntime(path, texts[SCORED])),
                "likeGptq": {
                    name: float((levels == gptq(weights[name], scales, np.concatenate(inputs[name]))).mean())
                    for name, (levels, scales) in in_four_bits.items()
                },
                "negativeScales": float((every_scale < 0).mean()),
                "scalesAreFloat16": bool((every_scale.astype(np.float16) == every_scale).all()),
            }
        )
    return {"exports": results, "greedy": greedy(weights, texts[SCORED][0][:32], 24)}


if __name__ == "__main__":
    if sys.argv[1] == "write":
        write(Path(sys.argv[2]))
    else:
        print(json.dumps(check(sys.argv[2:])))
