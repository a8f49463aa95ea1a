"""Trains the page's built-in sample on Fashion-MNIST, and writes it with a sheet of labelled test images."""

import argparse
import gzip
import json
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import nn
from torch_export import export_onnx

LABELS = ["T-shirt/top", "Trouser", "Pullover", "Dress", "Coat", "Sandal", "Shirt", "Sneaker", "Bag", "Ankle boot"]
SIDE = 28
SHEET_ROWS, SHEET_COLUMNS = 15, 20
EPOCHS = 3
BATCH_SIZE = 64


def convolution(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs))


class Classifier(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(
            convolution(1, 16), nn.ReLU(), convolution(16, 32, 2), nn.ReLU(), convolution(32, 64, 2), nn.ReLU()
        )
        self.residual = nn.Sequential(convolution(64, 64), nn.ReLU(), convolution(64, 64))
        self.neck = nn.Sequential(nn.ReLU(), convolution(64, 96, 2), nn.ReLU())
        self.head = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(96, len(LABELS)))

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        features = self.stem(image)
        return self.head(self.neck(features + self.residual(features)))


def read_split(folder: Path, split: str) -> tuple[torch.Tensor, torch.Tensor]:
    """Images as [N, 1, 28, 28] bytes, and their classes."""

    def read(kind: str, header_bytes: int) -> torch.Tensor:
        data = gzip.decompress((folder / f"{split}-{kind}-ubyte.gz").read_bytes())
        return torch.tensor(np.frombuffer(data, np.uint8, offset=header_bytes))

    return read("images-idx3", 16).reshape(-1, 1, SIDE, SIDE), read("labels-idx1", 8).long()


def train(images: torch.Tensor, classes: torch.Tensor) -> Classifier:
    model = Classifier().to(memory_format=torch.channels_last)
    steps = len(images) // BATCH_SIZE
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, max_lr=5e-3, total_steps=EPOCHS * steps)
    for epoch in range(EPOCHS):
        for batch in torch.randperm(len(images)).split(BATCH_SIZE)[:steps]:
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(images[batch] / 255), classes[batch]).backward()
            optimizer.step()
            schedule.step()
        print(f"Epoch {epoch + 1} of {EPOCHS}", flush=True)
    return model.eval().to(memory_format=torch.contiguous_format)


def accuracy(model: Classifier, images: torch.Tensor, classes: torch.Tensor) -> float:
    with torch.no_grad():
        guesses = torch.cat([model(batch / 255).argmax(1) for batch in images.split(500)])
    return float((guesses == classes).float().mean())


def write_sheet(images: torch.Tensor, classes: torch.Tensor, folder: Path) -> None:
    """The first test images as tiles of one PNG, row by row, and a description of it."""
    count = SHEET_ROWS * SHEET_COLUMNS
    tiles = images[:count].reshape(SHEET_ROWS, SHEET_COLUMNS, SIDE, SIDE)
    sheet = tiles.permute(0, 2, 1, 3).reshape(SHEET_ROWS * SIDE, SHEET_COLUMNS * SIDE)
    Image.fromarray(sheet.numpy()).save(folder / "images.png", optimize=True)
    description = {
        "credit": "Fashion-MNIST, by Han Xiao, Kashif Rasul and Roland Vollgraf; © 2017 Zalando SE, MIT licence",
        "tile": SIDE,
        "columns": SHEET_COLUMNS,
        "rows": SHEET_ROWS,
        "labels": LABELS,
        "classes": classes[:count].tolist(),
    }
    (folder / "images.json").write_text(json.dumps(description, ensure_ascii=False) + "\n", encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("/usr/share/datasets/fashion-mnist"))
    parser.add_argument("--output", type=Path, default=Path(__file__).parents[2] / "web/app/public/sample")
    arguments = parser.parse_args()
    if not arguments.data.is_dir():
        parser.error("install Debian's dataset-fashion-mnist, or name a folder of its four .gz files with --data")

    torch.manual_seed(0)
    torch.set_num_threads(1)
    model = train(*read_split(arguments.data, "train"))
    images, classes = read_split(arguments.data, "t10k")
    print(f"Accuracy on {len(images)} test images: {accuracy(model, images, classes):.2%}")

    arguments.output.mkdir(parents=True, exist_ok=True)
    path = arguments.output / "model.onnx"
    export_onnx(model, images[:1] / 255, path, input_name="image", fold_batch_norms=False)
    write_sheet(images, classes, arguments.output)


if __name__ == "__main__":
    main()
