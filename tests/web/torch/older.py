"""What only an older PyTorch makes: the .pt2 of version 2.6, and files from optimize_for_mobile."""

import re
import zipfile

import torch
from saving import Suite, randomized
from torch import nn
from torchvision import models

suite = Suite()
layers = [nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.ReLU6(), nn.ConvTranspose2d(4, 4, 2, 2, groups=2), nn.Flatten()]
small = randomized(nn.Sequential(*layers, nn.Linear(576, 5), nn.Hardtanh()))
runs = [{"input": torch.randn(batch, 3, 8, 8)} for batch in (2, 3)]
suite.add("layers", small, runs, "exported traced mobile", ({0: torch.export.Dim("batch")},))


class Prepacking(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.kernel, self.matrix = nn.Buffer(torch.randn(4, 3, 3, 3)), nn.Buffer(torch.randn(2, 6))

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        ops = torch.ops.prepacked
        y = ops.conv2d_clamp_run(input, ops.conv2d_clamp_prepack(self.kernel, None, [1, 1], [0, 0], [1, 1], 1, 0, 2))
        return ops.linear_clamp_run(y, ops.linear_clamp_prepack(self.matrix))


suite.add("prepacking", Prepacking(), runs, "traced", ())

for name in ("resnet18", "mobilenet_v2", "mobilenet_v3_small", "squeezenet1_1"):
    x = torch.randn(1, 3, 64, 64)
    suite.add(name, randomized(models.get_model(name, num_classes=10), x), [{"x": x}], "traced mobile")
    # With these batch norms, optimize_for_mobile changes the answer. Its file is held to what PyTorch makes of that.
    mobile = suite.cases[-1]
    answer = torch.jit.load(suite.folder / mobile["model"])(x)
    mobile["runs"] = [{**mobile["runs"][0], "outputs": {"output": suite.place(answer)}}]
    with zipfile.ZipFile(suite.folder / mobile["model"]) as archive:
        code = "".join(archive.read(entry).decode() for entry in archive.namelist() if entry.endswith(".py"))
    patterns = {
        "batchNorms": r"torch\.batch_norm\(",
        "clamps": r"torch\.(relu|relu6|hardtanh|clamp)_?\(",
        "unpacked": r"torch\.(_convolution|conv2d|linear|addmm)\(",
        "packed": r"_clamp_run\(",
    }
    suite.cases[-2]["mobile"] = {kind: len(re.findall(pattern, code)) for kind, pattern in patterns.items()}
suite.write()
