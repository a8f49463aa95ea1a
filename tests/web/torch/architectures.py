"""Architectures with seeded random weights. `tiny` cuts them down, and the other sets have whole models."""

import sys
from collections.abc import Callable
from typing import Any

import torch
from saving import Suite, randomized
from torch import nn
from torchvision import models

BOTH = "exported traced"
SCRIPTED = "exported traced scripted"
suite = Suite()


def add_with_onnx(name: str, model: Any, runs: list[dict[str, Any]], forms: str, dynamic: Any = None) -> None:
    """The ONNX export is what the .pt2 is held against. With gradients, attention takes no path that ONNX lacks."""
    path = suite.folder / f"{name}.onnx" if sys.argv[2] != "further" else None
    axes = {key: {1: "length"} for key in runs[0]} if dynamic else None
    if path:
        with torch.enable_grad():
            example = tuple(runs[0].values())
            torch.onnx.export(model.eval(), example, path, dynamo=False, input_names=list(runs[0]), dynamic_axes=axes)
    suite.add(name, model, runs, forms, dynamic, onnx=path and path.name)


def add_image_model(name: str, model: Any, forms: str = BOTH, size: int = 64) -> None:
    x = torch.randn(1, 3, size, size)
    # The input has another name in some models.
    code = type(model).forward.__code__
    add_with_onnx(name, randomized(model, x), [{code.co_varnames[1]: x}], forms)


class Tagger(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embedding = nn.Embedding(50, 16)
        self.lstm = nn.LSTM(16, 24, 2, batch_first=True, bidirectional=True)
        self.head = nn.Linear(48, 5)

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        return self.head(self.lstm(self.embedding(tokens))[0])


class TextEncoder(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, input_ids: Any, attention_mask: Any) -> Any:
        return self.model(input_ids=input_ids, attention_mask=attention_mask)[0]


class SoundEncoder(TextEncoder):
    def forward(self, features: Any) -> Any:  # type: ignore[override]
        return self.model(features)[0]


def add_text_model(name: str, model: Any, forms: str = BOTH) -> None:
    runs = [
        {
            "input_ids": torch.randint(5, 90, (2, n)),
            "attention_mask": (torch.arange(n) < torch.tensor([[n], [4]])).long(),
        }
        for n in (7, 19)
    ]
    length = {1: torch.export.Dim("length", max=64)}
    add_with_onnx(name, TextEncoder(randomized(model)), runs, forms, (length, length))


def tiny() -> None:
    import transformers

    resnet = models.ResNet(models.resnet.Bottleneck, [1, 1, 1, 1], 10, width_per_group=4)
    add_image_model("resnet", resnet, f"{SCRIPTED} frozen", 32)
    blocks = [[1, 8, 1, 1], [3, 8, 2, 2]]
    add_image_model("mobilenet_v2", models.MobileNetV2(10, 0.5, blocks), SCRIPTED, 32)
    block = models.mobilenetv3.InvertedResidualConfig
    v3 = models.MobileNetV3([block(16, 3, 16, 16, True, "RE", 2, 1, 1), block(16, 5, 32, 16, True, "HS", 1, 1, 1)], 32)
    add_image_model("mobilenet_v3", v3, f"{SCRIPTED} decomposed", 32)
    add_image_model("vit", models.VisionTransformer(32, 8, 1, 2, 16, 32), f"{SCRIPTED} decomposed", 32)
    add_image_model("swin", models.SwinTransformer([4, 4], 8, [2, 1], [2, 2], [3, 3]), SCRIPTED, 32)
    add_with_onnx("lstm", Tagger(), [{"tokens": torch.randint(50, (2, 9))}], f"{SCRIPTED} frozen")
    bert = transformers.BertConfig(
        vocab_size=99, hidden_size=16, num_hidden_layers=1, num_attention_heads=2, intermediate_size=32
    )
    add_text_model("bert", transformers.BertModel(bert))
    whisper = transformers.WhisperConfig(d_model=24, encoder_layers=1, encoder_ffn_dim=32, max_source_positions=10)
    encoder = transformers.models.whisper.modeling_whisper.WhisperEncoder(whisper)
    add_with_onnx("whisper", SoundEncoder(randomized(encoder)), [{"features": torch.randn(1, 80, 20)}], BOTH)


def of_torchvision() -> None:
    for name in ("resnet18", "mobilenet_v2", "mobilenet_v3_small"):
        add_image_model(name, models.get_model(name, num_classes=10), SCRIPTED)
    for name in ("squeezenet1_1", "shufflenet_v2_x0_5", "mnasnet0_5", "efficientnet_b0", "regnet_y_400mf"):
        add_image_model(name, models.get_model(name, num_classes=10))
    add_image_model("swin_t", models.swin_t(num_classes=10))
    add_image_model("vit_b_32", models.VisionTransformer(64, 32, 2, 12, 768, 3072, num_classes=10))
    add_image_model("lraspp", models.segmentation.lraspp_mobilenet_v3_large(weights_backbone=None))


def add_timm(families: dict[str, dict[str, Any]], forms: str = BOTH) -> None:
    import timm

    for name, settings in families.items():
        model = timm.create_model(name, num_classes=10, **settings)
        add_image_model(name, model, forms, settings.get("img_size", 64))


def of_timm() -> None:
    add_timm(
        {
            "resnet10t": {},
            "tf_mobilenetv3_small_minimal_100": {},
            "convnext_atto": {},
            "ghostnet_050": {},
            "test_nfnet": {},
            "mobilevit_xxs": {},
            "edgenext_xx_small": {},
            "deit_tiny_distilled_patch16_224": {"img_size": 64},
            "pvt_v2_b0": {},
            "efficientvit_b0": {},
        }
    )


def of_transformers() -> None:
    import transformers

    add_text_model("minilm", transformers.AutoModel.from_pretrained("sentence-transformers/all-MiniLM-L6-v2"))
    encoder = transformers.WhisperModel.from_pretrained("openai/whisper-tiny").encoder
    add_with_onnx("whisper_tiny", SoundEncoder(encoder), [{"features": torch.randn(1, 80, 3000)}], BOTH)


def further() -> None:
    """Families that had no part in writing the mappings."""
    add_timm(
        {
            "xcit_nano_12_p16_224": {"img_size": 64, "depth": 2},
            "cait_xxs24_224": {"img_size": 64, "depth": 2},
            "coat_lite_tiny": {"img_size": 64, "serial_depths": [1, 1, 1, 1]},
            "eva02_tiny_patch14_224": {"img_size": 56, "depth": 2},
            "swinv2_tiny_window8_256": {"img_size": 64, "depths": (2, 2), "num_heads": (3, 6)},
            "fastvit_t8": {},
            "skresnet18": {},
            "lambda_resnet26t": {},
        }
    )
    import transformers

    sizes = {"vocab_size": 99, "hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 4, "use_cache": False}
    llama = transformers.LlamaConfig(**sizes, intermediate_size=64, num_key_value_heads=2)
    add_text_model("llama", transformers.LlamaModel(llama))
    t5 = transformers.T5Config(vocab_size=99, d_model=32, d_kv=8, d_ff=64, num_layers=1, num_heads=4)
    add_text_model("t5", transformers.T5EncoderModel(t5))


SETS: dict[str, Callable[[], None]] = {
    "tiny": tiny,
    "torchvision": of_torchvision,
    "timm": of_timm,
    "transformers": of_transformers,
    "further": further,
}
SETS[sys.argv[2]]()
