"""The shared ONNX models on photos and sound, with onnxruntime's outputs and the nodes that other optimizers leave."""

import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxsim
import onnxslim
from exports import compute_nodes
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image, ImageDraw
from suite import Array, Case, Tensors, open_session, run, run_case, write_suite

SHARED = Path(sys.argv[2])
PHOTOS = sorted((SHARED / "photos").glob("*.jpg"))[7::97]

# A feed is (byte - offset) / divisor.
PIXELS = {
    "squeezenet_fp32": (115, 1),
    "squeezenet_fp16": (115, 1),
    "shufflenet_v2_qoperator_int8": (115, 58),
    "vittrack": (115, 58),
    "ppocr_v4_det": (115, 58),
    "yolox_nano": (0, 1),
    "yunet_n_dynamic": (0, 1),
    "mnist_cntk": (0, 1),
    "super_resolution_espcn": (0, 255),
    "vww_mobilenet_float": (0, 255),
    "vww_mobilenet_qdq": (0, 255),
}
DYNAMIC_SHAPES = {
    "yunet_n_dynamic": [(1, 3, 160, 160), (2, 3, 96, 224), (1, 3, 320, 128)],
    "ppocr_v4_det": [(1, 3, 160, 160), (2, 3, 64, 96), (1, 3, 96, 256)],
    "ppocr_v2_cls": [(1, 3, 48, 192), (3, 3, 48, 100), (2, 3, 64, 256)],
    "super_resolution_espcn": [(1, 1, 224, 224), (2, 1, 224, 224), (3, 1, 224, 224)],
}


def photos(name: str, shape: Sequence[int], dtype: str, first: int) -> Array:
    batch, channels, height, width = shape
    offset, divisor = PIXELS.get(name, (127, 128))
    images = [Image.open(path).convert("RGB").resize((width, height)) for path in PHOTOS[first : first + batch]]
    if name.startswith("ppocr"):
        for image in images:
            pen = ImageDraw.Draw(image)
            pen.rectangle((0, 8, width, 40), fill="white")
            pen.text((4, 12), "Platform 9 to the left", fill="black", font_size=20)
    return ((np.stack(images).astype(float).transpose(0, 3, 1, 2)[:, :channels] - offset) / divisor).astype(dtype)


def peers(path: Path) -> dict[str, int]:
    return {
        "source": compute_nodes(onnx.load(path)),
        "onnxsim": compute_nodes(onnxsim.simplify(onnx.load(path))[0]),
        "onnxslim": compute_nodes(onnxslim.slim(onnx.load(path))),
    }


def vision_feeds(name: str, inputs: Any) -> list[Tensors]:
    return [
        {port["name"]: photos(name, shape or port["shape"], port["dtype"], 3 * index) for port in inputs}
        for index, shape in enumerate(DYNAMIC_SHAPES.get(name, [(), ()]))
    ]


def is_float32(name: str) -> bool:
    return not any(mark in name for mark in ("fp16", "int8", "qdq"))


def vowels(samples: int, rate: int) -> Array:
    """Bursts of a gliding, voiced sound in faint noise."""
    time = np.arange(samples) / rate
    pitch = 130 + 30 * np.sin(2 * np.pi * 1.3 * time)
    phase = 2 * np.pi * np.cumsum(pitch) / rate
    formants = (600 + 250 * np.sin(2 * np.pi * 3 * time), 1400 + 400 * np.cos(2 * np.pi * 2 * time), 2600)
    voice = sum(np.sin(k * phase) / (1 + ((k * pitch - each) / 90) ** 2) for k in range(1, 25) for each in formants)
    envelope = np.maximum(np.sin(2 * np.pi * 1.5 * time), 0)
    return (0.1 * voice * envelope + np.random.default_rng(0).normal(0, 0.003, samples)).astype(np.float32)


def voice_feeds() -> list[Tensors]:
    def start(batch: int, length: int, rate: int) -> Tensors:
        sound = vowels(2000 + batch * length, rate)[2000:].reshape(batch, length)
        return {"input": sound, "state": np.zeros((2, batch, 128), np.float32), "sr": np.array(rate)}

    return [start(1, 576, 16000), start(3, 576, 16000), start(2, 288, 8000)]


def shared_models() -> Iterator[tuple[Path, list[Tensors]]]:
    """The ONNX files of models/, with feeds."""
    for entry in json.loads((SHARED / "models/models.json").read_text()):
        path = SHARED / "models" / entry["file"]
        if path.suffix == ".onnx":
            yield path, voice_feeds() if path.stem == "silero_vad" else vision_feeds(path.stem, entry["inputs"])


def stream(path: Path, first: Tensors, port: str, frames: Array, feedback: dict[str, str]) -> Case:
    """Feeds the frames in turn to `port`, and to each input in `feedback` what that output last gave."""
    session = open_session(path)
    runs: list[tuple[Tensors, Tensors]] = []
    for frame in frames:
        state = {name: runs[-1][1][output] for name, output in feedback.items() if runs}
        inputs = {**first, port: frame, **state}
        runs.append((inputs, run(session, inputs)))
    return Case(f"{path.stem} as a stream", path, runs, {"decibels": 60, "feedback": feedback})


def frames_of(length: int, step: int) -> Array:
    """[60, 1, length], at 16 kHz."""
    return sliding_window_view(vowels(59 * step + length, 16000), length)[::step, None].copy()


def sound_cases() -> Iterator[Case]:
    yield stream(SHARED / "models/silero_vad.onnx", voice_feeds()[0], "input", frames_of(576, 512), {"state": "stateN"})

    folder = SHARED / "cases/models"
    frames, rest = frames_of(512, 128)[:, None], np.zeros((1, 2, 128, 2), np.float32)
    spectra = np.abs(np.fft.rfft(frames)).astype(np.float32)
    yield stream(folder / "dtln_1.onnx", {"input_3": rest}, "input_2", spectra, {"input_3": "tf_op_layer_stack_2"})
    yield stream(folder / "dtln_2.onnx", {"input_5": rest}, "input_4", frames, {"input_5": "tf_op_layer_stack_5"})

    clips = [(vowels(12474, 16000)[None], [12474]), (vowels(16000, 16000).reshape(2, -1), [8000, 5000])]
    feeds: list[Tensors] = [{"waveforms": sound, "waveforms_lens": np.array(lengths)} for sound, lengths in clips]
    yield run_case("asr_nemo128", folder / "asr_nemo128.onnx", feeds, decibels=60)

    band = {"fmin": np.array(50, np.float32), "fmax": np.array(2000, np.float32)}
    feeds = [{"audio": vowels(samples, 16000)[None], **band} for samples in (8388, 20000)]
    pitch = run_case("swift_f0", folder / "swift_f0.onnx", feeds, decibels=60)
    # netfold gives as float32 what this model gives as double.
    pitch.runs = [(inputs, {**outputs, "pitch": outputs["pitch"].astype(np.float32)}) for inputs, outputs in pitch.runs]
    yield pitch


def cases() -> Iterator[Case]:
    for path, feeds in shared_models():
        yield run_case(path.stem, path, feeds, decibels=60 if is_float32(path.stem) else 20, nodes=peers(path))
    yield from sound_cases()


if __name__ == "__main__":
    write_suite(cases())
