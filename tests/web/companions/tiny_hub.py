"""Writes tiny models in folders as the hub lays them out, with what Transformers and sentence-transformers answer."""

import json
import sys
import warnings
from pathlib import Path

import numpy as np
import tokenizers
import torch
import transformers
from PIL import Image
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Pooling, Transformer

TEXTS = [
    "The cat sat on the mat.",
    "A dog barks, and the café CLOSES early!",
    "unknown 猫 signs 🙂 and   spaces",
    "the birds sing " * 20,
]
PAIRS = [(TEXTS[0], TEXTS[1]), (TEXTS[3], "a cat"), ("a cat", TEXTS[3]), (TEXTS[3], TEXTS[3] + "on")]
WORDS = ["the", "a", "and", "cat", "dog", "bird", "sat", "on", "mat", "bark", "sing", "cafe", "close", "early", "sign"]
LETTERS = "abcdefghijklmnopqrstuvwxyz.,!"
VOCABULARY = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS, *LETTERS[1:], *(f"##{c}" for c in LETTERS)]
SIZES = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
BERT = {**SIZES, "vocab_size": len(VOCABULARY), "max_position_embeddings": 40, "initializer_range": 0.2}
TOKEN_INPUTS = ["input_ids", "attention_mask", "token_type_ids"]


class Named(torch.nn.Module):
    def __init__(self, model, inputs, outputs):
        super().__init__()
        self.model, self.inputs, self.outputs = model, inputs, outputs

    def forward(self, *tensors):
        result = self.model(**dict(zip(self.inputs, tensors, strict=True)))
        return tuple(result[name] for name in self.outputs)


def export(model, example, outputs, path, axes=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    torch.onnx.export(
        Named(model, list(example), outputs).eval(),
        tuple(example.values()),
        str(path),
        dynamo=False,
        opset_version=17,
        input_names=list(example),
        output_names=outputs,
        dynamic_axes=axes and dict.fromkeys(example, axes),
    )


def bert_tokenizer():
    return transformers.BertTokenizer(vocab={word: i for i, word in enumerate(VOCABULARY)}, model_max_length=32)


def padded(tokenizer):
    example = tokenizer(TEXTS[0], padding="max_length", max_length=24, return_tensors="pt")
    return {name: example[name] for name in TOKEN_INPUTS}


def write_embedder(folder):
    model = transformers.BertModel(transformers.BertConfig(**BERT, attn_implementation="eager"))
    tokenizer = bert_tokenizer()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    outputs = ["last_hidden_state", "pooler_output"]
    export(model, padded(tokenizer), outputs, folder / "onnx/model.onnx", {0: "batch", 1: "sequence"})
    export(model, padded(tokenizer), outputs, folder / "onnx/model_fixed.onnx")
    vectors = {}
    for mode in ["cls", "max", "lasttoken", "mean"]:
        modules = [Transformer(str(folder), max_seq_length=24), Pooling(32, mode)]
        embedder = SentenceTransformer(modules=modules, device="cpu")
        vectors[mode] = embedder.encode(TEXTS, normalize_embeddings=True).tolist()
    embedder.save(str(folder), create_model_card=False)
    return vectors


def write_classifier(folder, **settings):
    config = transformers.BertConfig(**BERT, **settings, attn_implementation="eager")
    model = transformers.BertForSequenceClassification(config).eval()
    tokenizer = bert_tokenizer()
    model.save_pretrained(folder)
    # Older models, as DistilBERT for SST-2, have these two and no tokenizer.json.
    (folder / "vocab.txt").write_text("\n".join(VOCABULARY) + "\n")
    (folder / "tokenizer_config.json").write_text('{"model_max_length": 32, "do_lower_case": true}')
    export(model, padded(tokenizer), ["logits"], folder / "model.onnx", {0: "batch", 1: "sequence"})
    inputs = [(text,) for text in TEXTS] + PAIRS
    return [model(**tokenizer(*each, truncation=True, return_tensors="pt")).logits[0].tolist() for each in inputs]


def write_roberta_tokenizer(folder):
    specials = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    trained = tokenizers.ByteLevelBPETokenizer()
    trained.train_from_iterator(TEXTS, vocab_size=300, min_frequency=1, special_tokens=specials, show_progress=False)
    model = json.loads(trained.to_str())["model"]
    merges = [tuple(pair) for pair in model["merges"]]
    tokenizer = transformers.RobertaTokenizer(vocab=model["vocab"], merges=merges)
    tokenizer.save_pretrained(folder)
    transformers.RobertaConfig(max_position_embeddings=23, type_vocab_size=1).save_pretrained(folder)
    options = {"truncation": True, "max_length": 21, "padding": "max_length", "return_token_type_ids": True}
    return [dict(tokenizer(*each, **options)) for each in [(text,) for text in TEXTS] + PAIRS]


def write_processors(folder, picture):
    square = {"height": 32, "width": 32}
    processors = {
        "vit": transformers.ViTImageProcessorPil(size={"height": 32, "width": 48}),
        "bit": transformers.BitImageProcessorPil(size={"shortest_edge": 40}, crop_size=square),
        "convnext": transformers.ConvNextImageProcessorPil(size={"shortest_edge": 32}, crop_pct=0.8),
        "mobilevit": transformers.MobileViTImageProcessorPil(size={"shortest_edge": 40}, crop_size=square),
    }
    for name, processor in processors.items():
        processor.save_pretrained(folder / name)
    pixels = {name: each(picture, return_tensors="pt")["pixel_values"] for name, each in processors.items()}

    config = transformers.Dinov2Config(**SIZES, image_size=32, patch_size=8, attn_implementation="eager")
    model = transformers.Dinov2Model(config).eval()
    model.save_pretrained(folder / "bit")
    export(model, {"pixel_values": pixels["bit"]}, ["last_hidden_state"], folder / "bit/onnx/model.onnx")
    vector = torch.nn.functional.normalize(model(pixels["bit"]).pooler_output)[0].tolist()
    return {name: {"dims": list(x.shape), "data": x.flatten().tolist()} for name, x in pixels.items()}, vector


def main(folder):
    torch.manual_seed(0)
    # Resized to 40 by 63, so that the crop would start at half a pixel.
    y, x = np.mgrid[0:80, 0:126]
    channels = [127 + 120 * np.sin(x / 4) * np.cos(y / 3), x * 2, np.where((x < 50) & (y < 30), 255, 0)]
    picture = Image.fromarray(np.stack(channels, -1).astype(np.uint8))
    picture.save(folder / "picture.png")
    pixels, picture_vector = write_processors(folder, picture)
    expected = {
        "texts": TEXTS,
        "pairs": PAIRS,
        "vectors": write_embedder(folder / "embedder"),
        "logits": write_classifier(folder / "classifier", id2label={0: "NEGATIVE", 1: "NEUTRAL", 2: "POSITIVE"}),
        "relevance": write_classifier(folder / "cross-encoder", num_labels=1),
        "tokens": write_roberta_tokenizer(folder / "roberta"),
        "pixels": pixels,
        "pictureVector": picture_vector,
    }
    (folder / "expected.json").write_text(json.dumps(expected))


if __name__ == "__main__":
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")
        transformers.logging.disable_progress_bar()
        main(Path(sys.argv[1]))
