"""Prints, as JSON, models with a picture and the answer that decoding onnxruntime's or LiteRT's outputs gives.

Given a folder to write in, the models are tiny ones in each layout. Given the shared folder too, they are trained ones.
"""

import base64
import json
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import decoding
import numpy as np
import onnx
import onnxruntime
from ai_edge_litert.interpreter import Interpreter
from decoding import Array, Decoded, Placed, Size
from flatbuffers import flexbuffers
from onnx import helper, numpy_helper
from PIL import Image, ImageOps

sys.path.append(str(Path(__file__).parents[1] / "tflite"))
from builder import Graph, Type, options  # noqa: E402

Case = dict[str, Any]
Decoder = Callable[[list[Array], Size], Decoded]
random = np.random.default_rng(0)
onnxruntime.set_default_logger_severity(3)


@dataclass
class Feeding:
    size: Size
    resize: str = "stretch"
    mean: Any = 0
    std: Any = 255
    fill: int = 0
    kept: float = 1
    bgr: bool = False
    #: What netfold is told. With nothing, it must guess all of the above.
    choice: dict[str, Any] = field(default_factory=dict)


IMAGENET: dict[str, Any] = {"mean": (123.675, 116.28, 103.53), "std": (58.395, 57.12, 57.375)}
INCEPTION: dict[str, Any] = {"mean": 127.5, "std": 127.5}


def run(model: Path, values: Array) -> list[Array]:
    """Takes a picture of [height, width, channels], and gives real numbers."""
    if model.suffix == ".onnx":
        session = onnxruntime.InferenceSession(str(model))
        port = session.get_inputs()[0]
        batch = values[None] if port.shape[-1] == 3 else values.transpose(2, 0, 1)[None]
        return session.run(None, {port.name: batch.astype(np.float32)})
    interpreter = Interpreter(str(model))
    interpreter.allocate_tensors()
    port = interpreter.get_input_details()[0]
    interpreter.set_tensor(port["index"], values[None].astype(port["dtype"]))
    interpreter.invoke()
    outputs = [
        (interpreter.get_tensor(each["index"]), *each["quantization"]) for each in interpreter.get_output_details()
    ]
    return [(stored.astype(np.float32) - zero) * (scale or 1) for stored, scale, zero in outputs]


def show(model: Path, path: Path, feeding: Feeding) -> tuple[Case, list[Array], Placed, Size]:
    picture = ImageOps.exif_transpose(Image.open(path)).convert("RGB")
    placed = decoding.place(picture, feeding.size, feeding.resize, feeding.fill, feeding.kept)
    pixels = placed.pixels[..., ::-1] if feeding.bgr else placed.pixels
    case = {"model": str(model), "picture": str(path), "preprocessing": feeding.choice or None}
    return case, run(model, (pixels - np.array(feeding.mean)) / np.array(feeding.std)), placed, picture.size


def detect(model: Path, path: Path, feeding: Feeding, name: str, decode: Decoder, limits: tuple[float, float]) -> Case:
    case, outputs, placed, size = show(model, path, feeding)
    boxes = decoding.finish(decode(outputs, feeding.size), placed, size, *limits)
    return {**case, "task": {"kind": "detect", "format": name}, "boxes": boxes}


def classify(model: Path, path: Path, feeding: Feeding, gives_logits: bool) -> Case:
    case, (scores,), _, _ = show(model, path, feeding)
    probabilities = decoding.softmax(scores.ravel()) if gives_logits else scores.ravel()
    return {**case, "task": {"kind": "classify"}, "probabilities": probabilities.tolist()}


def encoded(array: Array) -> dict[str, Any]:
    data = base64.b64encode(array.astype(np.uint8).tobytes()).decode()
    return {"width": array.shape[1], "height": array.shape[0], "data": data}


def segment(model: Path, path: Path, feeding: Feeding) -> Case:
    case, (scores,), placed, size = show(model, path, feeding)
    planes = scores[0] if model.suffix == ".onnx" else scores[0].transpose(2, 0, 1)
    resized = decoding.resized_scores(planes, placed, size)
    mask = resized.argmax(0) if len(resized) > 1 else resized[0] > 0.5
    return {**case, "task": {"kind": "segment"}, "mask": encoded(mask)}


def upscale(model: Path, path: Path) -> Case:
    """As the ONNX Model Zoo's notebook does: the model gives the luma, and the picture the chroma."""
    picture = Image.open(path).convert("RGB")
    luma = np.asarray(picture.resize((224, 224), Image.Resampling.BILINEAR).convert("L"), np.float32)
    large = (run(model, luma[..., None] / 255)[0][0, 0] * 255).round().clip(0, 255).astype(np.uint8)
    _, blue, red = picture.resize(large.shape, Image.Resampling.BILINEAR).convert("YCbCr").split()
    pixels = np.asarray(Image.merge("YCbCr", [Image.fromarray(large), blue, red]).convert("RGBA"))
    return {"model": str(model), "picture": str(path), "task": {"kind": "image"}, "pixels": encoded(pixels)}


def write_model(
    path: Path, shape: list[int], outputs: dict[str, Array], metadata: dict[str, str] | None = None
) -> Path:
    """Each real output is its array, scaled a little by the input's mean, so that wrong preprocessing shows."""
    nodes = [
        helper.make_node("ReduceMean", ["images"], ["mean"], keepdims=0),
        helper.make_node("Mul", ["mean", "small"], ["change"]),
        helper.make_node("Add", ["change", "one"], ["factor"]),
    ]
    weights = {"small": np.float32(-0.05), "one": np.float32(1)}
    ports = []
    for name, array in outputs.items():
        stored = weights[f"{name}.base"] = array if array.dtype == np.int64 else array.astype(np.float32)
        holds_counts = (stored == stored.round()).all(tuple(range(stored.ndim - 1))).any()
        inputs = [f"{name}.base"] if holds_counts else [f"{name}.base", "factor"]
        nodes.append(helper.make_node("Identity" if holds_counts else "Mul", inputs, [name]))
        ports.append(helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(stored.dtype), stored.shape))
    images = helper.make_tensor_value_info("images", onnx.TensorProto.FLOAT, shape)
    constants = [numpy_helper.from_array(np.asarray(array), name) for name, array in weights.items()]
    graph = helper.make_graph(nodes, path.stem, [images], ports, constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    helper.set_model_props(model, metadata or {})
    onnx.save(model, path)
    return path


def write_tflite_ssd(path: Path, order: tuple[int, ...]) -> Path:
    graph = Graph()
    mean = graph.op("MEAN", graph.input(1, 64, 96, 3), [0, 1, 2, 3], table=options("Reducer"))
    offsets = graph.op("MUL", random.normal(size=(1, 60, 4)).astype("float32"), mean, table=options("Mul"))
    scales = {"y_scale": 10.0, "x_scale": 10.0, "h_scale": 5.0, "w_scale": 5.0}
    limits = {
        "max_detections": 20,
        "max_classes_per_detection": 1,
        "nms_score_threshold": 0.6,
        "nms_iou_threshold": 0.5,
    }
    inputs = [offsets, rare(1, 60, 4).astype("float32"), centred(60, (1, 1)).astype("float32")]
    settings = flexbuffers.Dumps({**scales, **limits, "num_classes": 3})
    results = [Type(shape=[1, 20, 4]), Type(shape=[1, 20]), Type(shape=[1, 20]), Type(shape=[1])]
    outputs = graph.many("TFLite_Detection_PostProcess", inputs, results, settings)
    graph.give(*(outputs[i] for i in order))
    path.write_bytes(graph.model.serialize())
    return path


def centred(count: int, size: Size) -> Array:
    return np.concatenate([random.uniform(0, 1, (count, 2)), random.uniform(0.1, 0.5, (count, 2))], 1) * np.tile(
        size, 2
    )


def rare(*shape: int) -> Array:
    """Scores of which about 40 are high."""
    return np.where(random.uniform(size=shape) < 40 / np.prod(shape), 0.9, 0.1) * random.uniform(0.2, 1, shape)


def logits(scores: Array) -> Array:
    return np.log(scores / (1 - scores))


def tiny(folder: Path) -> Iterator[tuple[str, Case]]:
    wide, turned = folder / "wide.png", folder / "turned.png"
    noise = Image.fromarray(random.integers(0, 256, (4, 9, 3), np.uint8)).resize((203, 87), Image.Resampling.BICUBIC)
    noise.save(wide)
    exif = Image.Exif()
    exif[274] = 6
    noise.save(turned, exif=exif)

    size = (96, 64)
    yolo = Feeding(size, "letterbox", fill=114)
    cells = len(decoding.grid(size)[0])

    def table(*columns: Array) -> Array:
        return np.column_stack(columns)[None]

    def boxes(count: int, scale: Size = size) -> Array:
        return decoding.corners(centred(count, scale))

    def classes(count: int) -> Array:
        return random.integers(1, 5, count).astype(np.int64)

    def objects(count: int) -> Array:
        return random.uniform(0.5, 1, count)

    v8 = {"output0": table(centred(cells, size), rare(cells, 80)).transpose(0, 2, 1)}
    masks = table(centred(cells, size), rare(cells, 80), random.normal(size=(cells, 32))).transpose(0, 2, 1)
    finished = {
        "detection_boxes": boxes(30, (1, 1))[None, :, [1, 0, 3, 2]],
        "detection_classes": classes(30)[None].astype(np.float32),
        "detection_scores": objects(30)[None],
        "num_detections": np.array([12.0]),
        "raw_detection_boxes": boxes(50, (1, 1))[None],
        "detection_anchor_indices": classes(30)[None].astype(np.float32),
    }
    faces = rare(4420)
    queries = np.column_stack([logits(rare(100, 91)) * 4, np.full(100, 1.5)])[None]
    # The title, the format, the decoder, its threshold and IoU, the preprocessing, and the outputs.
    layouts: list[tuple[str, str, Decoder, tuple[float, float], Feeding, dict[str, Array]]] = [
        ("YOLOv5", "yolov5", decoding.yolov5, (0.25, 0.45), yolo,
         {"output0": table(centred(3 * cells, size), objects(3 * cells), rare(3 * cells, 3))}),
        ("YOLOv8", "yolov8", decoding.yolov8, (0.25, 0.45), yolo, v8),
        ("YOLOv8 with masks", "yolov8", decoding.yolov8, (0.25, 0.45), yolo,
         {"output0": masks, "output1": random.normal(size=(1, 32, 16, 24))}),
        ("YOLOv8 turned, in shares", "yolov8", decoding.yolov8_in_shares, (0.25, 0.45), yolo,
         {"output0": table(centred(cells, (1, 1)), rare(cells, 80))}),
        ("YOLOv10", "yolov10", decoding.yolov10, (0.25, 1), yolo,
         {"output0": table(boxes(300), rare(300), classes(300))}),
        ("YOLOX decoded inside", "yolox", decoding.yolov5, (0.3, 0.45),
         Feeding(size, "pad", fill=114, choice={"preset": "unit"}),
         {"output": table(centred(cells, size), objects(cells), rare(cells, 80))}),
        ("TensorFlow's SSD", "ssd", decoding.tensorflow, (0.5, 1), Feeding(size, **INCEPTION), finished),
        ("torchvision's SSD", "corners", decoding.torchvision, (0.5, 1), Feeding(size),
         {"boxes": boxes(30), "labels": classes(30), "scores": objects(30)}),
        ("SSD without post-processing", "ssd-anchors", decoding.tensorflow_raw, (0.5, 0.6),
         Feeding((300, 300), **INCEPTION),
         {"box_encodings": random.normal(size=(1, 1917, 4)), "class_predictions": logits(rare(1, 1917, 4))}),
        ("UltraFace without post-processing", "ultraface", decoding.ultraface_raw, (0.7, 0.3),
         Feeding((320, 240), mean=127, std=128),
         {"scores": table(1 - faces, faces), "boxes": random.normal(size=(1, 4420, 4))}),
        ("DETR", "detr", decoding.detr, (0.5, 1), Feeding(size, **IMAGENET),
         {"logits": queries, "pred_boxes": centred(100, (1, 1))[None]}),
        ("Deformable DETR", "deformable-detr", decoding.deformable_detr, (0.5, 1), Feeding(size, **IMAGENET),
         {"logits": logits(rare(1, 300, 91)), "pred_boxes": centred(300, (1, 1))[None]}),
        ("RT-DETR", "rt-detr", decoding.rt_detr, (0.25, 1), Feeding(size),
         {"output0": table(centred(300, (1, 1)), rare(300, 80))}),
    ]  # fmt: skip
    for i, (title, name, decode, limits, feeding, outputs) in enumerate(layouts):
        model = write_model(folder / f"{i}.onnx", [1, 3, *reversed(feeding.size)], outputs)
        yield title, detect(model, turned if i % 2 else wide, feeding, name, decode, limits)

    model = write_model(
        folder / "v7.onnx", [1, 3, 64, 96], {"output": table(np.zeros(9), boxes(9), classes(9), objects(9))[0]}
    )
    yield (
        "YOLOv7",
        {
            **detect(model, wide, yolo, "yolov7", decoding.yolov7, (0.25, 1)),
            "given": {"kind": "detect", "format": "yolov7"},
        },
    )

    model = write_model(folder / "v8.onnx", [1, 3, 64, 96], v8)
    for resize in ("stretch", "pad", "crop"):
        feeding = Feeding(size, resize, fill=114, choice={"resize": resize, "cropFraction": 1})
        yield f"YOLOv8 through {resize}", detect(model, turned, feeding, "yolov8", decoding.yolov8, (0.25, 0.45))

    for title, order in (("TensorFlow 1", (0, 1, 2, 3)), ("TensorFlow 2", (2, 0, 3, 1))):
        model = write_tflite_ssd(folder / f"{order[0]}.tflite", order)

        def decode_ordered(outputs: list[Array], size: Size, order: tuple[int, ...] = order) -> Decoded:
            return decoding.tensorflow([outputs[order.index(i)] for i in range(4)], size)

        yield (
            f"TFLite's SSD from {title}",
            detect(model, wide, Feeding(size, **INCEPTION), "ssd", decode_ordered, (0.5, 1)),
        )

    model = write_model(folder / "mask.onnx", [1, 3, 64, 96], {"mask": random.normal(size=(1, 5, 16, 24))})
    for resize in ("stretch", "letterbox"):
        yield (
            f"a coarse mask through {resize}",
            segment(model, turned, Feeding(size, resize, **IMAGENET, choice={"resize": resize})),
        )
    model = write_model(folder / "logits.onnx", [1, 3, 64, 96], {"y": random.normal(size=(1, 10)) * 3})
    yield "logits", classify(model, wide, Feeding(size, "crop", **IMAGENET), gives_logits=True)


def trained(folder: Path, shared: Path) -> Iterator[tuple[str, Case]]:
    wide, turned = folder / "wide.png", folder / "turned.png"
    Image.open(next(shared.glob("photos/667_*"))).save(wide)
    exif = Image.Exif()
    exif[274] = 6
    Image.open(next(shared.glob("photos/982_*"))).transpose(Image.Transpose.ROTATE_90).save(turned, exif=exif)

    def model(name: str) -> Path:
        return shared / "models" / name

    feeding = Feeding((416, 416), "pad", std=1, fill=114, bgr=True)
    yield "YOLOX", detect(model("yolox_nano.onnx"), turned, feeding, "yolox", decoding.yolox, (0.3, 0.45))
    feeding = Feeding((320, 240), mean=127, std=128)
    yield (
        "UltraFace",
        detect(model("ultraface_rfb320.onnx"), turned, feeding, "ultraface", decoding.ultraface, (0.7, 0.3)),
    )
    feeding = Feeding((320, 320), "pad", std=1, bgr=True)
    yield "YuNet", detect(model("yunet_n_dynamic.onnx"), wide, feeding, "yunet", decoding.yunet, (0.6, 0.3))
    feeding = Feeding((128, 128), "letterbox", **INCEPTION)
    yield "BlazeFace", detect(model("mp_face_short.tflite"), wide, feeding, "blazeface", decoding.blazeface, (0.5, 0.3))
    feeding = Feeding((513, 513), **INCEPTION, choice={"preset": "inception"})
    yield "DeepLab", segment(model("deeplabv3_mnv2_dm05.onnx"), wide, feeding)
    feeding = Feeding((256, 256), "letterbox", choice={"preset": "unit", "resize": "letterbox"})
    yield "MediaPipe's selfie mask", segment(model("mp_selfie.tflite"), wide, feeding)
    yield "ESPCN", upscale(model("super_resolution_espcn.onnx"), wide)
    feeding = Feeding((224, 224), "crop", (104, 117, 123), 1, kept=0.875, bgr=True, choice={"preset": "caffe"})
    yield "SqueezeNet", classify(model("squeezenet_fp32.onnx"), wide, feeding, gives_logits=False)


if __name__ == "__main__":
    folders = [Path(argument) for argument in sys.argv[1:]]
    print(json.dumps(dict(trained(*folders) if len(folders) > 1 else tiny(*folders))))
