"""Exports DETR into a folder, and prints as JSON the boxes that Transformers finds in a photo."""

import json
import sys
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import onnxruntime
import torch
from PIL import Image
from transformers import DetrForObjectDetection, DetrImageProcessor


def export(module: torch.nn.Module, inputs: dict[str, torch.Tensor], outputs: list[str], path: Path) -> list[Any]:
    """Gives onnxruntime's outputs for the inputs."""
    arguments = tuple(inputs.values())
    torch.onnx.export(
        module.eval(), arguments, path, dynamo=False, opset_version=17, input_names=list(inputs), output_names=outputs
    )
    return onnxruntime.InferenceSession(str(path)).run(None, {name: each.numpy() for name, each in inputs.items()})


def boxes_of(corners: Any, classes: Any, scores: Any, size: tuple[int, int]) -> list[dict[str, float]]:
    rows = zip(np.clip(corners, 0, size * 2).tolist(), classes.tolist(), scores.tolist(), strict=True)
    return [
        {"x": x, "y": y, "width": right - x, "height": bottom - y, "index": index, "score": score}
        for (x, y, right, bottom), index, score in rows
        if score >= 0.5 and right > x and bottom > y
    ]


def detr(folder: Path, photo: Image.Image) -> dict[str, Any]:
    name, path = "facebook/detr-resnet-50", folder / "detr.onnx"
    # At its own size the pixels are equal on both sides. The scores of unsure boxes move with a single level.
    processor = DetrImageProcessor.from_pretrained(name, size={"height": photo.height, "width": photo.width})
    processed = processor(photo, return_tensors="pt")
    inputs = {name: processed[name] for name in ("pixel_values", "pixel_mask")}
    outputs = export(DetrForObjectDetection.from_pretrained(name), inputs, ["logits", "pred_boxes"], path)
    logits, centred = map(torch.from_numpy, outputs[:2])
    result = SimpleNamespace(logits=logits, pred_boxes=centred)
    (found,) = processor.post_process_object_detection(result, target_sizes=[photo.size[::-1]])
    boxes = boxes_of(found["boxes"].numpy(), found["labels"], found["scores"], photo.size)
    return {"model": str(path), "task": {"kind": "detect", "format": "detr"}, "boxes": boxes}


def main(folder: Path, shared: Path) -> None:
    photo, picture = Image.open(next(shared.glob("photos/667_*"))), folder / "photo.png"
    photo.save(picture)
    print(json.dumps({"DETR": {**detr(folder, photo), "picture": str(picture)}}))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
