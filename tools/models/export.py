"""Exports real models for tests and benchmarks into the cache, unless they are there, and prints their paths.

NAME.ort-int8 is NAME as quantized by onnxruntime's own tool, for timing only.
"""

import argparse
import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

# The heavy packages are imported by the functions that need them, so that finding a cached model takes no time.

ORT_INT8 = ".ort-int8"


def export_timm(name: str, path: Path, *, fold_batch_norms: bool = True) -> None:
    import timm
    import torch
    from torch_export import export_onnx

    model = timm.create_model(name, pretrained=True)
    export_onnx(model, torch.zeros(1, 3, 224, 224), path, fold_batch_norms=fold_batch_norms)


def export_untrained(name: str, path: Path) -> None:
    """torchvision's architecture with seeded random weights: right for timing, meaningless for accuracy."""
    import torch
    import torchvision
    from torch_export import export_onnx

    torch.manual_seed(0)
    model = torchvision.models.get_model(name)
    images = torch.randn(8, 3, 224, 224)
    # With their initial statistics, the batch norms would let the activations die away.
    torch.optim.swa_utils.update_bn([images], model)
    export_onnx(model, images[:1], path)


def export_vit(path: Path) -> None:
    import torch
    from torch_export import export_onnx
    from transformers import ViTForImageClassification

    model = ViTForImageClassification.from_pretrained("google/vit-base-patch16-224", attn_implementation="eager")
    export_onnx(model, torch.zeros(1, 3, 224, 224), path, input_name="pixel_values")


def export_dinov2(path: Path) -> None:
    """Gives a picture's embedding, which is its class token after the last norm."""
    import torch
    from torch_export import export_onnx
    from transformers import Dinov2Model

    class Embedder(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.model = Dinov2Model.from_pretrained("facebook/dinov2-small", attn_implementation="eager")

        def forward(self, pixels: torch.Tensor) -> torch.Tensor:
            embedding: torch.Tensor = self.model(pixels).pooler_output
            return embedding

    export_onnx(Embedder(), torch.zeros(1, 3, 224, 224), path, input_name="pixel_values", output_name="embedding")


def export_whisper_encoder(path: Path) -> None:
    import torch
    from torch_export import export_onnx
    from transformers import WhisperModel

    encoder = WhisperModel.from_pretrained("openai/whisper-tiny", attn_implementation="eager").encoder
    export_onnx(encoder, torch.zeros(1, 80, 3000), path, input_name="input_features", output_name="last_hidden_state")


def download_onnx(repository: str, path: Path, *, file: str = "model.onnx") -> None:
    from huggingface_hub import hf_hub_download

    shutil.copyfile(hf_hub_download(repository, f"onnx/{file}"), path)


def quantize_with_onnxruntime(source: Path, path: Path) -> None:
    """onnxruntime's recommended recipe: QDQ, signed, per channel. It is calibrated on noise."""
    import numpy as np
    from onnxruntime import InferenceSession, quantization

    generator = np.random.default_rng(0)
    inputs = InferenceSession(source).get_inputs()
    feeds = ({each.name: generator.standard_normal(each.shape, np.float32) for each in inputs} for _ in range(4))

    class Noise(quantization.CalibrationDataReader):
        def get_next(self) -> object:
            return next(feeds, None)

    quantization.quant_pre_process(source, path, skip_symbolic_shape=True)
    quantization.quantize_static(path, path, Noise(), per_channel=True)


DEFAULT_MODELS: dict[str, Callable[[Path], None]] = {
    "resnet18": partial(export_timm, "resnet18.a1_in1k"),
    "resnet18-unfolded": partial(export_timm, "resnet18.a1_in1k", fold_batch_norms=False),
    "resnet50": partial(export_timm, "resnet50.a1_in1k"),
    "mobilenetv2-random": partial(export_untrained, "mobilenet_v2"),
    "mobilenetv3-large-random": partial(export_untrained, "mobilenet_v3_large"),
}
MODELS: dict[str, Callable[[Path], None]] = {
    **DEFAULT_MODELS,
    "minilm": partial(download_onnx, "Xenova/all-MiniLM-L6-v2"),
    "dinov2-small": export_dinov2,
    "vit-base": export_vit,
    "minilm-q8": partial(download_onnx, "Xenova/all-MiniLM-L6-v2", file="model_quantized.onnx"),
    "whisper-tiny-encoder": export_whisper_encoder,
}


def ensure(name: str, folder: Path) -> Path:
    path = folder / f"{name}.onnx"
    if path.exists():
        return path
    base = name.removesuffix(ORT_INT8)
    print(f"Exporting {name}", file=sys.stderr)
    # Renamed into place, so that another process never sees half a file.
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        draft = Path(scratch) / path.name
        if name == base:
            MODELS[name](draft)
        else:
            quantize_with_onnxruntime(ensure(base, folder), draft)
        draft.replace(path)
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(DEFAULT_MODELS), help=f"any of {', '.join(MODELS)}")
    names = parser.parse_args().names
    if unknown := [name for name in names if name.removesuffix(ORT_INT8) not in MODELS]:
        parser.error(f"no model is called {', '.join(unknown)}; choose from {', '.join(MODELS)}")
    folder = Path(os.environ.get("NETFOLD_CACHE") or Path.home() / ".cache/netfold") / "models"
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        print(ensure(name, folder))


if __name__ == "__main__":
    main()
