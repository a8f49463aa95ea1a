"""Preprocessing and decoding as each model's own repository does them, in NumPy and Pillow.

A decoder takes the outputs and the input's size. It gives corners in the input's pixels, and a score for each class.
"""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from PIL import Image
from scipy.ndimage import map_coordinates

Array = Any
Size = tuple[int, int]
Decoded = tuple[Array, Array]


@dataclass
class Placed:
    """A picture in a model's input, in which its point p is at `offset + p * scale`."""

    pixels: Array
    scale: Array
    offset: Array


def place(picture: Image.Image, size: Size, resize: str, fill: int = 0, kept: float = 1) -> Placed:
    ratios = np.array(size) / picture.size
    if resize == "stretch":
        resized, offset = np.array(size), np.zeros(2)
    elif resize == "crop":
        resized = np.floor(np.array(picture.size) * ratios.max() / kept + 1e-6)
        offset = -np.round((resized - size) / 2)
    else:
        resized = np.round(np.array(picture.size) * ratios.min())
        offset = np.zeros(2) if resize == "pad" else (size - resized) // 2
    canvas = Image.new("RGB", size, (fill, fill, fill))
    scaled = picture.resize((int(resized[0]), int(resized[1])), Image.Resampling.BILINEAR)
    canvas.paste(scaled, (int(offset[0]), int(offset[1])))
    return Placed(np.asarray(canvas, np.float32), resized / picture.size, offset)


def sigmoid(x: Array) -> Array:
    return 1 / (1 + np.exp(-np.clip(x, -80, 80)))


def softmax(x: Array) -> Array:
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def corners(centred: Array) -> Array:
    return np.concatenate([centred[:, :2] - centred[:, 2:] / 2, centred[:, :2] + centred[:, 2:] / 2], 1)


def only_best(scores: Array) -> Array:
    return np.where(np.arange(scores.shape[1]) == scores.argmax(1)[:, None], scores, 0)


def one_hot(classes: Array, scores: Array) -> Array:
    return np.eye(int(classes.max()) + 1)[classes.astype(int)] * scores[:, None]


def no_background(scores: Array) -> Array:
    return only_best(np.concatenate([np.zeros_like(scores[:, :1]), scores[:, 1:]], 1))


def suppress(boxes: Array, scores: Array, limit: float) -> list[int]:
    areas = (boxes[:, 2:] - boxes[:, :2]).prod(1)
    order, kept = np.argsort(-scores, kind="stable"), []
    while order.size:
        first, order = order[0], order[1:]
        kept.append(int(first))
        sides = np.minimum(boxes[first, 2:], boxes[order, 2:]) - np.maximum(boxes[first, :2], boxes[order, :2])
        shared = sides.clip(0).prod(1)
        order = order[shared <= limit * (areas[first] + areas[order] - shared) + 1e-9]
    return kept


def finish(decoded: Decoded, placed: Placed, picture: Size, threshold: float, iou: float) -> list[dict[str, float]]:
    boxes, scores = decoded
    in_picture = ((boxes - np.tile(placed.offset, 2)) / np.tile(placed.scale, 2)).clip(0, np.tile(picture, 2))
    found = []
    for index in range(scores.shape[1]):
        rows = np.flatnonzero(scores[:, index] >= threshold)
        for row in rows[suppress(boxes[rows], scores[rows, index], iou)]:
            x, y, right, bottom = in_picture[row].tolist()
            box = {"x": x, "y": y, "width": right - x, "height": bottom - y}
            if right > x and bottom > y:
                found.append({**box, "index": index, "score": float(scores[row, index])})
    return found


def grid(size: Size, strides: tuple[int, ...] = (8, 16, 32)) -> tuple[Array, Array]:
    cells = [(x, y, s) for s in strides for y in range(size[1] // s) for x in range(size[0] // s)]
    return np.array(cells)[:, :2], np.array(cells)[:, 2:]


def yolov5(outputs: list[Array], size: Size) -> Decoded:
    rows = outputs[0][0]
    return corners(rows[:, :4]), only_best(rows[:, 4:5] * rows[:, 5:])


def yolox(outputs: list[Array], size: Size) -> Decoded:
    rows, (cells, strides) = outputs[0][0], grid(size)
    decoded = np.concatenate([(rows[:, :2] + cells) * strides, np.exp(rows[:, 2:4]) * strides, rows[:, 4:]], 1)
    return yolov5([decoded[None]], size)


def yolov8(outputs: list[Array], size: Size) -> Decoded:
    rows = outputs[0][0].T
    classes = rows.shape[1] - 4 - (outputs[1].shape[1] if len(outputs) > 1 else 0)
    return corners(rows[:, :4]), only_best(rows[:, 4 : 4 + classes])


def yolov8_in_shares(outputs: list[Array], size: Size) -> Decoded:
    boxes, scores = yolov8([outputs[0].transpose(0, 2, 1)], size)
    return boxes * np.tile(size, 2), scores


def yolov10(outputs: list[Array], size: Size) -> Decoded:
    rows = outputs[0][0]
    return rows[:, :4], one_hot(rows[:, 5], rows[:, 4])


def yolov7(outputs: list[Array], size: Size) -> Decoded:
    rows = outputs[0]
    return rows[:, 1:5], one_hot(rows[:, 5], rows[:, 6])


def tensorflow(outputs: list[Array], size: Size) -> Decoded:
    boxes, classes, scores = (output[0, : int(outputs[3][0])] for output in outputs[:3])
    return boxes[:, [1, 0, 3, 2]] * np.tile(size, 2), one_hot(classes, scores)


def torchvision(outputs: list[Array], size: Size) -> Decoded:
    boxes, classes, scores = outputs
    return boxes, one_hot(classes, scores)


def from_priors(offsets: Array, priors: Array, size: Size) -> Array:
    centres = priors[:, :2] + offsets[:, :2] * 0.1 * priors[:, 2:]
    return corners(np.concatenate([centres, priors[:, 2:] * np.exp(offsets[:, 2:] * 0.2)], 1)) * np.tile(size, 2)


def tensorflow_raw(outputs: list[Array], size: Size) -> Decoded:
    """With the anchors of the Object Detection API's create_ssd_anchors, for 300 pixels."""
    scales = [*np.linspace(0.2, 0.95, 6), 1.0]
    priors = []
    for layer, cells in enumerate((19, 10, 5, 3, 2, 1)):
        shapes = [(scales[layer], ratio) for ratio in (1, 2, 0.5, 3, 1 / 3)]
        shapes.append((np.sqrt(scales[layer] * scales[layer + 1]), 1))
        if layer == 0:
            shapes = [(0.1, 1), (scales[0], 2), (scales[0], 0.5)]
        for y, x, (scale, ratio) in product(range(cells), range(cells), shapes):
            priors.append([(x + 0.5) / cells, (y + 0.5) / cells, scale * ratio**0.5, scale / ratio**0.5])
    return from_priors(outputs[0][0][:, [1, 0, 3, 2]], np.array(priors), size), no_background(sigmoid(outputs[1][0]))


def ultraface(outputs: list[Array], size: Size) -> Decoded:
    return outputs[1][0] * np.tile(size, 2), no_background(outputs[0][0])


def ultraface_raw(outputs: list[Array], size: Size) -> Decoded:
    width, height = size
    priors = [
        [(x + 0.5) * stride / width, (y + 0.5) * stride / height, side / width, side / height]
        for stride, sides in ((8, (10, 16, 24)), (16, (32, 48)), (32, (64, 96)), (64, (128, 192, 256)))
        for y, x, side in product(range(-(-height // stride)), range(-(-width // stride)), sides)
    ]
    return from_priors(outputs[1][0], np.clip(priors, 0, 1), size), no_background(outputs[0][0])


def blazeface(outputs: list[Array], size: Size) -> Decoded:
    anchors = [
        [(x + 0.5) / cells, (y + 0.5) / cells]
        for cells, count in ((16, 2), (8, 6))
        for y, x, _ in product(range(cells), range(cells), range(count))
    ]
    rows = outputs[0][0]
    return corners(np.concatenate([rows[:, :2] + np.array(anchors) * size, rows[:, 2:4]], 1)), sigmoid(outputs[1][0])


def yunet(outputs: list[Array], size: Size) -> Decoded:
    classes, objects, offsets = (np.concatenate(outputs[first : first + 3], 1)[0] for first in (0, 3, 6))
    cells, strides = grid(size)
    centred = np.concatenate([(cells + offsets[:, :2]) * strides, np.exp(offsets[:, 2:]) * strides], 1)
    return corners(centred), np.sqrt(classes * objects)


def detr(outputs: list[Array], size: Size) -> Decoded:
    return corners(outputs[1][0]) * np.tile(size, 2), only_best(softmax(outputs[0][0])[:, :-1])


def deformable_detr(outputs: list[Array], size: Size) -> Decoded:
    return corners(outputs[1][0]) * np.tile(size, 2), sigmoid(outputs[0][0])


def rt_detr(outputs: list[Array], size: Size) -> Decoded:
    rows = outputs[0][0]
    return corners(rows[:, :4]) * np.tile(size, 2), only_best(rows[:, 4:])


def resized_scores(scores: Array, placed: Placed, picture: Size) -> Array:
    """Scores of [channels, height, width], over the picture alone and at its size."""

    def axis(i: int) -> Array:
        in_input = placed.offset[i] + (np.arange(picture[i]) + 0.5) * placed.scale[i]
        return in_input * scores.shape[2 - i] / placed.pixels.shape[1 - i] - 0.5

    points = np.meshgrid(axis(1), axis(0), indexing="ij")
    return np.stack([map_coordinates(plane, points, order=1, mode="nearest") for plane in scores])
