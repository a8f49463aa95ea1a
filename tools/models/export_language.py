"""Exports language models as their users do, each into a folder whose name says which.

tools/setup/language-models.ts runs this in the environment of the exporter that is needed.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"


def download(repository: str) -> Path:
    from huggingface_hub import snapshot_download

    patterns = ["*.json", "*.txt", "*.model", "model.safetensors"]
    return Path(snapshot_download(repository, allow_patterns=patterns, ignore_patterns=["*/*"]))


def build_with_genai(precision: str, folder: Path) -> None:
    builder = [sys.executable, "-m", "onnxruntime_genai.models.builder", "-e", "cpu", "-p", precision]
    paths = ["-i", str(download(SMOLLM2)), "-o", str(folder), "-c", str(folder.parent / "cache")]
    subprocess.run([*builder, *paths, "--extra_options", "hf_token=false"], check=True)


def export_with_optimum(repository: str, task: str, folder: Path) -> None:
    from optimum.exporters.onnx import main_export

    main_export(str(download(repository)), folder, task=task, do_validation=False)


def write_gguf(source: Path, kind: str, path: Path) -> None:
    """A Llama as llama.cpp's tools quantize it: norms stay float, and a tied embedding gets 8 bits."""
    import gguf
    from safetensors.torch import load_file

    config = json.loads((source / "config.json").read_text())
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // heads["q_proj"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])

    tokenizer = json.loads((source / "tokenizer.json").read_text())
    vocabulary: dict[str, int] = tokenizer["model"]["vocab"]
    special = {token["content"] for token in tokenizer["added_tokens"]}
    tokens = sorted(vocabulary, key=vocabulary.__getitem__)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if each in special else gguf.TokenType.NORMAL for each in tokens])
    gguf.SpecialVocab(source, load_merges=True).add_to_gguf(writer)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in load_file(source / "model.safetensors").items():
        weights = tensor.float().numpy()
        if count := heads.get(name.split(".")[-2]):
            # llama.cpp rotates neighbours, where transformers rotates elements that are half a head apart.
            weights = weights.reshape(count, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
        stored = gguf.GGMLQuantizationType["F32" if weights.ndim == 1 else "Q8_0" if "embed" in name else kind]
        writer.add_tensor(names.get_name(name, (".weight",)), gguf.quantize(weights, stored), raw_dtype=stored)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def write_ggufs(folder: Path) -> None:
    for kind in ("Q4_0", "Q8_0"):
        write_gguf(download(SMOLLM2), kind, folder / f"{kind}.gguf")


MODELS: dict[str, Callable[[Path], None]] = {
    "smollm2-genai": partial(build_with_genai, "fp32"),
    "smollm2-genai-int4": partial(build_with_genai, "int4"),
    "smollm2-gguf": write_ggufs,
    "smollm2-optimum": partial(export_with_optimum, SMOLLM2, "text-generation-with-past"),
    "distilgpt2-optimum": partial(export_with_optimum, "distilbert/distilgpt2", "text-generation-with-past"),
    "flan-t5-small-optimum": partial(export_with_optimum, "google/flan-t5-small", "text2text-generation-with-past"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, help=f"each named one of {', '.join(MODELS)}")
    for folder in parser.parse_args().folders:
        if folder.name not in MODELS:
            parser.error(f"no model is called {folder.name}; choose from {', '.join(MODELS)}")
        folder.parent.mkdir(parents=True, exist_ok=True)
        # Renamed into place, so that another process never sees half a folder.
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            draft = Path(scratch) / folder.name
            draft.mkdir()
            MODELS[folder.name](draft)
            draft.replace(folder)


if __name__ == "__main__":
    main()
