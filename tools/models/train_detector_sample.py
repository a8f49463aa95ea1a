"""Trains the page's second sample, a small detector of drawn shapes, and writes it with a sheet of pictures."""

import argparse
import colorsys
import json
import random
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import torch
from PIL import Image, ImageDraw
from torch import nn
from torch_export import export_onnx
from torchvision.ops import batched_nms, box_convert, box_iou, generalized_box_iou_loss

LABELS = ["circle", "square", "triangle"]
WIDTH, HEIGHT = 128, 96
STRIDE = 8
SHEET_ROWS, SHEET_COLUMNS = 10, 10
TRAINING_PICTURES = 3000
STEPS = 800
BATCH_SIZE = 16
# Shapes are drawn larger and scaled down, which smooths their edges.
OVERSAMPLING = 3


@dataclass
class Scene:
    picture: Image.Image
    boxes: torch.Tensor  # Left, top, right and bottom of each shape.
    classes: list[int]


def random_color(saturation: tuple[float, float], value: tuple[float, float]) -> tuple[int, ...]:
    channels = colorsys.hsv_to_rgb(random.random(), random.uniform(*saturation), random.uniform(*value))
    return tuple(round(255 * channel) for channel in channels)


def draw_scene() -> Scene:
    corners = np.array([[random_color((0, 0.3), (0.75, 1)) for _ in range(2)] for _ in range(2)], np.uint8)
    picture = Image.fromarray(corners).resize((WIDTH * OVERSAMPLING, HEIGHT * OVERSAMPLING), Image.Resampling.BILINEAR)
    pen = ImageDraw.Draw(picture)
    boxes: list[list[int]] = []
    classes: list[int] = []
    for _ in range(random.randint(2, 6)):
        side = random.randint(18, 42)
        x, y = random.randint(0, WIDTH - side), random.randint(0, HEIGHT - side)
        if any(x < box[2] and box[0] < x + side and y < box[3] and box[1] < y + side for box in boxes):
            continue
        boxes.append([x, y, x + side, y + side])
        classes.append(random.randrange(len(LABELS)))
        left, top, right, bottom = (OVERSAMPLING * edge for edge in boxes[-1])
        color = random_color((0.4, 1), (0.3, 0.85))
        if LABELS[classes[-1]] == "circle":
            pen.ellipse((left, top, right, bottom), color)
        elif LABELS[classes[-1]] == "square":
            pen.rectangle((left, top, right, bottom), color)
        else:
            pen.polygon([(left, bottom), (right, bottom), (random.uniform(left, right), top)], color)
    return Scene(picture.reduce(OVERSAMPLING), torch.tensor(boxes, dtype=torch.float32), classes)


def convolution(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU())


def cell_centres() -> torch.Tensor:
    """The x and the y of each cell of the grid, as [2, cells]."""
    rows, columns = torch.meshgrid(torch.arange(HEIGHT // STRIDE), torch.arange(WIDTH // STRIDE), indexing="ij")
    return (torch.stack([columns, rows]).flatten(1) + 0.5) * STRIDE


class Detector(nn.Module):
    """Gives [1, 4 + classes, cells] as YOLOv8 does: each cell's box as centre and size, then its class scores."""

    def __init__(self) -> None:
        super().__init__()
        self.backbone = nn.Sequential(convolution(3, 16, 2), convolution(16, 24, 2), convolution(24, 48, 2))
        self.neck = nn.Sequential(convolution(48, 48), convolution(48, 48), convolution(48, 48))
        self.edges = nn.Conv2d(48, 4, 1)
        self.scores = nn.Conv2d(48, len(LABELS), 1)
        self.centres = cell_centres()
        with torch.no_grad():
            self.edges.get_parameter("bias").fill_(2)
            self.scores.get_parameter("bias").fill_(-4)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        features = self.neck(self.backbone(images))
        before, after = (self.edges(features).flatten(2) * STRIDE).chunk(2, 1)
        scores = self.scores(features).flatten(2).sigmoid()
        return torch.cat([self.centres + (after - before) / 2, before + after, scores], 1)


def pixels_of(scenes: list[Scene]) -> torch.Tensor:
    return torch.tensor(np.stack([np.asarray(scene.picture) for scene in scenes])).permute(0, 3, 1, 2) / 255


def decode(outputs: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Each cell's corners and scores."""
    cells = outputs.transpose(-1, -2)
    return box_convert(cells[..., :4], "cxcywh", "xyxy"), cells[..., 4:]


def targets_of(scene: Scene) -> torch.Tensor:
    """A cell near a shape's centre is to give that shape's corners, and a score of 1 for its class."""
    centres = cell_centres().T
    targets = torch.zeros(len(centres), 4 + len(LABELS))
    for box, index in zip(scene.boxes, scene.classes, strict=True):
        near = (centres - (box[:2] + box[2:]) / 2).abs().amax(1) <= STRIDE
        targets[near, :4] = box
        targets[near, 4 + index] = 1
    return targets


def train(scenes: list[Scene]) -> Detector:
    model = Detector().to(memory_format=torch.channels_last)
    targets = torch.stack([targets_of(scene) for scene in scenes])
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, max_lr=1e-2, total_steps=STEPS)
    for _ in range(STEPS):
        batch = random.sample(range(len(scenes)), BATCH_SIZE)
        boxes, scores = decode(model(pixels_of([scenes[i] for i in batch])))
        wanted_boxes, wanted_scores = targets[batch].split([4, len(LABELS)], -1)
        found = wanted_scores.amax(-1) > 0
        box_loss = generalized_box_iou_loss(boxes[found], wanted_boxes[found], reduction="sum")
        score_loss = nn.functional.binary_cross_entropy(scores, wanted_scores, reduction="sum")
        optimizer.zero_grad()
        ((2 * box_loss + score_loss) / found.sum()).backward()
        optimizer.step()
        schedule.step()
    return model.eval().to(memory_format=torch.contiguous_format)


def report(model: Detector, scenes: list[Scene]) -> None:
    matched = given = 0
    with torch.no_grad():
        outputs = model(pixels_of(scenes))
    for scene, boxes, class_scores in zip(scenes, *decode(outputs), strict=True):
        scores, classes = class_scores.max(1)
        kept = batched_nms(boxes, scores, classes, 0.45)
        kept = kept[scores[kept] > 0.25]
        same_class = torch.tensor(scene.classes)[:, None] == classes[kept]
        matched += int(((box_iou(scene.boxes, boxes[kept]) > 0.5) & same_class).any(1).sum())
        given += len(kept)
    print(f"Found {matched} of {sum(len(scene.classes) for scene in scenes)} new shapes, with {given} boxes")


def write_model(model: Detector, example: torch.Tensor, path: Path) -> None:
    export_onnx(model, example, path, input_name="images", output_name="output0", fold_batch_norms=False)
    exported = onnx.load(path)
    # With one grid where YOLOv8 has three, the output's shape does not tell the format.
    entries = {"netfold.task": {"kind": "detect", "format": "yolov8"}, "netfold.labels": LABELS}
    onnx.helper.set_model_props(exported, {key: json.dumps(value) for key, value in entries.items()})
    onnx.save(exported, path)


def write_sheet(scenes: list[Scene], folder: Path) -> None:
    """The pictures as tiles of one JPEG, row by row, and a description of it."""
    sheet = Image.new("RGB", (SHEET_COLUMNS * WIDTH, SHEET_ROWS * HEIGHT))
    for i, scene in enumerate(scenes):
        sheet.paste(scene.picture, (i % SHEET_COLUMNS * WIDTH, i // SHEET_COLUMNS * HEIGHT))
    sheet.save(folder / "images.jpg", quality=90, optimize=True)
    description = {"credit": "Shapes drawn at random by a script", "columns": SHEET_COLUMNS, "rows": SHEET_ROWS}
    (folder / "images.json").write_text(json.dumps(description) + "\n", encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=Path(__file__).parents[2] / "web/app/public/detector")
    arguments = parser.parse_args()

    random.seed(0)
    torch.manual_seed(0)
    torch.set_num_threads(1)
    model = train([draw_scene() for _ in range(TRAINING_PICTURES)])
    scenes = [draw_scene() for _ in range(SHEET_ROWS * SHEET_COLUMNS)]
    report(model, scenes)

    arguments.output.mkdir(parents=True, exist_ok=True)
    write_model(model, pixels_of(scenes[:1]), arguments.output / "model.onnx")
    write_sheet(scenes, arguments.output)


if __name__ == "__main__":
    main()
