"""A pretrained ResNet-18, as a user would export it."""

import sys
from pathlib import Path

import timm
import torch

model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
torch.export.save(torch.export.export(model, (torch.zeros(1, 3, 224, 224),)), Path(sys.argv[1]) / "resnet18.pt2")
