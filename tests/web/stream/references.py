"""Streams of 30 seconds, and what onnxruntime and LiteRT give for them with the state carried.

With a folder of shared material it writes those of the trained models, and without one small TFLite models that have
variables. Arrays go to OUT/NAME.npy.
"""

import sys
from pathlib import Path

import numpy as np
import onnxruntime
from ai_edge_litert.interpreter import Interpreter, OpResolverType

sys.path.insert(0, str(Path(__file__).parent.parent / "tflite"))
from builder import Graph, Type, options  # noqa: E402

RATE = 16_000
SECONDS = 30
VOWELS = [(730, 1090, 2440), (270, 2290, 3010), (530, 1840, 2480), (570, 840, 2410), (300, 870, 2240)]


def speech():
    """Phrases of gliding vowels, with pauses of faint hiss between them."""
    random = np.random.default_rng(0)
    times = np.arange(RATE * SECONDS) / RATE
    knots = np.arange(0, SECONDS + 0.2, 0.2)
    formants = np.array([VOWELS[i] for i in random.integers(len(VOWELS), size=len(knots))])
    pitch = np.interp(times, knots, random.uniform(100, 150, len(knots)))
    phase = 2 * np.pi * np.cumsum(pitch) / RATE
    tracks = [np.interp(times, knots, track) for track in formants.T]
    voice = sum(
        np.sin(k * phase) * sum(1 / (1 + ((k * pitch - track) / 70) ** 2) for track in tracks) / k**0.5
        for k in range(1, 28)
    )
    loudness = np.abs(np.sin(np.pi * times / 0.2)) ** 0.7 * (times % 3 < 2)
    return (0.25 * voice * loudness + random.normal(0, 0.003, len(times))).astype("float32")


def windows(sound, length, hop):
    padded = np.concatenate([np.zeros(length - hop, "float32"), sound, np.zeros(-len(sound) % hop, "float32")])
    return np.lib.stride_tricks.sliding_window_view(padded, length)[::hop]


def through_onnxruntime(path, frames, state_shape, **fixed):
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, settings)
    data, carried = session.get_inputs()[:2]
    state, answers = np.zeros(state_shape, "float32"), []
    for frame in frames:
        shaped = frame.reshape([1] * (len(data.shape) - 1) + [-1])
        answer, state = session.run(None, {data.name: shaped, carried.name: state, **fixed})
        answers.append(answer)
    return np.array(answers)


def through_litert(model, frames, tensor=None):
    """The first output of each run, or the tensor of that name, as real numbers."""
    interpreter = Interpreter(
        model_content=model,
        experimental_op_resolver_type=OpResolverType.BUILTIN_REF,
        experimental_preserve_all_tensors=True,
    )
    interpreter.allocate_tensors()
    named = [each for each in interpreter.get_tensor_details() if each["name"] == tensor]
    given = (named or interpreter.get_output_details())[0]
    scale, zero_point = given["quantization"]
    answers = []
    for frame in frames:
        interpreter.set_tensor(interpreter.get_input_details()[0]["index"], frame)
        interpreter.invoke()
        answers.append((interpreter.get_tensor(given["index"]).astype("float32") - zero_point) * (scale or 1))
    return np.array(answers, "float32")


def trained(shared):
    sound = speech()
    blocks = windows(sound, 512, 128)
    spectra = np.abs(np.fft.rfft(blocks)).astype("float32")
    bands = np.log1p(300 * np.abs(np.fft.rfft(windows(sound, 480, 160)))[:, :240].reshape(-1, 40, 6).mean(axis=2))
    features = np.clip(bands * 24 - 128, -128, 127).astype("int8").reshape(-1, 1, 3, 40)
    wake_word = (shared / "cases/models/microwakeword_okay_nabu.tflite").read_bytes()
    return {
        "sound": sound,
        "spectra": spectra,
        "features": features,
        "silero_vad": through_onnxruntime(
            shared / "models/silero_vad.onnx", windows(sound, 576, 512), (2, 1, 128), sr=np.array(RATE)
        ),
        "dtln_1": through_onnxruntime(shared / "cases/models/dtln_1.onnx", spectra, (1, 2, 128, 2)),
        "dtln_2": through_onnxruntime(shared / "cases/models/dtln_2.onnx", blocks, (1, 2, 128, 2)),
        "wake_word": through_litert(wake_word, features),
        "wake_word_logit": through_litert(wake_word, features, sys.argv[3]),
    }


def handle(g, name):
    return g.op("VAR_HANDLE", out=Type("resource"), table=options("VarHandle", sharedName=name))


def recurrence(g):
    """y = tanh(x W + gain h), where h starts from a computed 0.5 and the gain is a variable that never changes."""
    start = Graph(g.model)
    start.many("ASSIGN_VARIABLE", [handle(start, "h"), start.op("FILL", [1, 32], 0.5)], [])
    start.many("ASSIGN_VARIABLE", [handle(start, "gain"), [0.9]], [])
    g.many("CALL_ONCE", [], [], options("CallOnce", initSubgraphIndex=start.index))
    h, row = handle(g, "h"), Type(shape=[1, 32])
    gain = g.op("READ_VARIABLE", handle(g, "gain"), out=Type(shape=[1]))
    kept = g.op("MUL", g.op("READ_VARIABLE", h, out=row), gain, table=options("Mul"))
    weights = g.noise(32, 32) / 8
    heard = g.op("FULLY_CONNECTED", g.input(1, 32), weights, None, table=options("FullyConnected"))
    g.many("ASSIGN_VARIABLE", [h, g.op("TANH", g.op("ADD", heard, kept, table=options("Add")))], [])
    g.give(g.op("FULLY_CONNECTED", g.op("READ_VARIABLE", h, out=row), weights, None, table=options("FullyConnected")))


def assigned_in_a_branch(g):
    branch = Graph(g.model)
    x = branch.input(2)
    branch.many("ASSIGN_VARIABLE", [handle(branch, "h"), x], [])
    branch.give(x)
    table = options("If", thenSubgraphIndex=branch.index, elseSubgraphIndex=branch.index)
    g.op("IF", g.feed([True]), g.input(2), table=table)


def small(out):
    for build in (recurrence, assigned_in_a_branch):
        g = Graph()
        build(g)
        (out / f"{build.__name__}.tflite").write_bytes(g.model.serialize())
    frames = g.noise(200, 1, 32)
    return {"frames": frames, "recurrence": through_litert((out / "recurrence.tflite").read_bytes(), frames)}


out = Path(sys.argv[1])
for name, array in (trained(Path(sys.argv[2])) if len(sys.argv) > 2 else small(out)).items():
    np.save(out / f"{name}.npy", array)
