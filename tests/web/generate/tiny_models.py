"""Writes tiny language and speech models in folders as optimum lays them out, with what Transformers generates."""

import json
import sys
import warnings
import wave
from pathlib import Path

import numpy as np
import onnx
import tokenizers
import torch
import transformers
from onnx import helper
from transformers import DynamicCache, EncoderDecoderCache

PROMPTS = ["The cat sat on", "café 猫 🙂 and", "the birds sing " * 9]
MESSAGES = [{"role": "user", "content": "Who sat on the mat?"}]
TEMPLATE = (
    "{% for message in messages %}{{ bos_token + message['role'] + '\\n' + message['content'] | trim + eos_token }}"
    "{% endfor %}{% if add_generation_prompt %}{{ bos_token }}assistant\n{% endif %}"
)
WHISPER_TOKENS = ["endoftext", "startoftranscript", "en", "de", "fr", "translate", "transcribe", "nospeech"]
LAYERS, HEADS, HEAD_SIZE, NEW_TOKENS = 2, 2, 16, 12
WIDTH = HEADS * HEAD_SIZE


def byte_tokenizer(folder, specials, **settings):
    trained = tokenizers.ByteLevelBPETokenizer()
    trained.train_from_iterator(PROMPTS[:1], vocab_size=270, min_frequency=1, show_progress=False)
    trained.add_special_tokens(specials)
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=trained._tokenizer, **settings)
    tokenizer.save_pretrained(folder)
    return tokenizer


def cache_names(prefix, *sides):
    return [f"{prefix}.{i}.{side}{part}" for i in range(LAYERS) for side in sides for part in ["key", "value"]]


def filled(tensors):
    cache = DynamicCache()
    for layer in range(len(tensors) // 2):
        cache.update(tensors[2 * layer], tensors[2 * layer + 1], layer)
    return cache


def tensors_of(*caches):
    return [each for i in range(LAYERS) for cache in caches for each in (cache.layers[i].keys, cache.layers[i].values)]


def export(model, forward, example, outputs, path):
    class Exported(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.model = model

        def forward(self, *tensors):
            return forward(dict(zip(example, tensors, strict=True)))

    def axes_of(name):
        if name.startswith("past"):
            return {2: "encoder_sequence_length_out" if ".encoder." in name else "past_sequence_length"}
        return {1: "feature_size", 2: "frames"} if name == "input_features" else {1: f"{name}_length"}

    path.parent.mkdir(parents=True, exist_ok=True)
    axes = {name: {0: "batch_size", **axes_of(name)} for name in example}
    names = {"input_names": list(example), "output_names": outputs}
    torch.onnx.export(Exported().eval(), tuple(example.values()), str(path), dynamo=False, dynamic_axes=axes, **names)


def past_of(names, length=3):
    return {name: torch.zeros(2, HEADS, length, HEAD_SIZE) for name in names}


def ones(length):
    return torch.ones(2, length, dtype=torch.int64)


def continuations(model, tokenizer, inputs, **settings):
    answers = []
    for given in inputs:
        ids = torch.tensor([given])
        tokens = model.generate(ids, attention_mask=torch.ones_like(ids), max_new_tokens=NEW_TOKENS, **settings)[0]
        new = tokens[1 if model.config.is_encoder_decoder else len(given) :].tolist()
        answers.append({"tokens": new, "text": tokenizer.decode(new, skip_special_tokens=True)})
    return answers


def write_decoder(folder, build):
    tokenizer = byte_tokenizer(folder, ["<s>", "</s>"], bos_token="<s>", eos_token="</s>", chat_template=TEMPLATE)
    ids = {"bos_token_id": tokenizer.bos_token_id, "eos_token_id": tokenizer.eos_token_id}
    model = build(vocab_size=len(tokenizer), initializer_range=0.3, attn_implementation="eager", **ids).eval()
    model.save_pretrained(folder)
    past = cache_names("past_key_values", "")

    def forward(given):
        cache = filled([given.pop(name) for name in past])
        return model(**given, past_key_values=cache).logits, *tensors_of(cache)

    example = {"input_ids": ones(4), "attention_mask": ones(7), "position_ids": ones(4), **past_of(past)}
    export(model, forward, example, ["logits", *cache_names("present", "")], folder / "onnx/model.onnx")
    plain = {"input_ids": ones(4), "attention_mask": ones(4)}
    export(model, lambda given: model(**given, use_cache=False).logits, plain, ["logits"], folder / "no_cache.onnx")

    prompts = [tokenizer.encode(text) for text in PROMPTS]
    chat = tokenizer.apply_chat_template(MESSAGES, add_generation_prompt=True)["input_ids"]
    return {
        "prompts": prompts,
        "greedy": continuations(model, tokenizer, prompts),
        "chat": continuations(model, tokenizer, [chat])[0],
        "penalized": continuations(model, tokenizer, prompts, repetition_penalty=1.5, no_repeat_ngram_size=2),
        "logits": model(torch.tensor(prompts[:1])).logits[0, -1].tolist(),
    }


def write_parts(model, folder, encoder_example, length):
    """The encoder, the decoder for the first token, and the one that has a past."""
    encoder = model.get_encoder()
    export(
        encoder,
        lambda given: encoder(**given)[0],
        encoder_example,
        ["last_hidden_state"],
        folder / "encoder_model.onnx",
    )
    own, cross = (cache_names("past_key_values", side) for side in ["decoder.", "encoder."])

    def forward(given):
        caches = [filled([given[name] for name in names if name in given]) for names in [own, cross]]
        logits = model(
            decoder_input_ids=given["input_ids"],
            encoder_outputs=(given["encoder_hidden_states"],),
            attention_mask=given.get("encoder_attention_mask"),
            past_key_values=EncoderDecoderCache(*caches),
        ).logits
        return logits, *tensors_of(*(caches[:1] if own[0] in given else caches))

    first = {"input_ids": ones(1), "encoder_hidden_states": torch.zeros(2, length, WIDTH)}
    if "attention_mask" in encoder_example:
        first["encoder_attention_mask"] = ones(length)
    present = cache_names("present", "decoder.", "encoder.")
    export(model, forward, first, ["logits", *present], folder / "decoder_model.onnx")
    later = {**first, **past_of(own), **past_of(cross, length)}
    export(
        model, forward, later, ["logits", *cache_names("present", "decoder.")], folder / "decoder_with_past_model.onnx"
    )


def merge_decoders(folder):
    """One If, whose branch with a past gives empty tensors for what it does not compute."""
    paths = [folder / "decoder_model.onnx", folder / "decoder_with_past_model.onnx"]
    first, later = (onnx.load(path) for path in paths)
    inputs = {each.name: each for each in [*first.graph.input, *later.graph.input]}
    names = [each.name for each in first.graph.output]
    empty = helper.make_tensor("empty", onnx.TensorProto.FLOAT, [0, HEADS, 1, HEAD_SIZE], [])
    later.graph.node.extend(
        helper.make_node("Constant", [], [name], value=empty) for name in names if ".encoder." in name
    )
    outputs = [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in names]
    then_branch, else_branch = (
        helper.make_graph(each.graph.node, "branch", [], outputs, each.graph.initializer) for each in [later, first]
    )
    choice = helper.make_node("If", ["use_cache_branch"], names, then_branch=then_branch, else_branch=else_branch)
    flag = helper.make_tensor_value_info("use_cache_branch", onnx.TensorProto.BOOL, [1])
    graph = helper.make_graph([choice], "merged", [*inputs.values(), flag], outputs)
    onnx.save(helper.make_model(graph, opset_imports=first.opset_import), folder / "decoder_model_merged.onnx")
    for path in paths:
        path.unlink()


def write_t5(folder):
    tokenizer = byte_tokenizer(folder, ["<pad>", "</s>"], pad_token="<pad>", eos_token="</s>", model_max_length=200)
    config = transformers.T5Config(
        **{"vocab_size": len(tokenizer), "d_model": WIDTH, "d_kv": HEAD_SIZE, "d_ff": 64, "num_heads": HEADS},
        **{"num_layers": LAYERS, "feed_forward_proj": "gated-gelu", "initializer_factor": 3.0},
        **dict.fromkeys(["pad_token_id", "decoder_start_token_id"], tokenizer.pad_token_id),
        eos_token_id=tokenizer.eos_token_id,
        attn_implementation="eager",
    )
    model = transformers.T5ForConditionalGeneration(config).eval()
    model.save_pretrained(folder)
    write_parts(model, folder / "onnx", {"input_ids": ones(5), "attention_mask": ones(5)}, 5)
    return {"greedy": continuations(model, tokenizer, [tokenizer.encode(text) for text in PROMPTS])}


def write_sound(path, seconds, pitch):
    time = np.arange(int(seconds * 16_000)) / 16_000
    noise = np.random.default_rng(pitch).normal(0, 0.01, len(time))
    samples = ((0.4 * np.sin(2 * np.pi * pitch * time * (1 + time)) * np.sin(9 * time) + noise) * 2**15).astype("<i2")
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, 16_000, 0, "NONE", ""))
        file.writeframes(samples.tobytes())
    return samples / 2**15


def write_whisper(folder):
    """It hears two seconds at a time."""
    specials = [f"<|{name}|>" for name in [*WHISPER_TOKENS, "notimestamps"]]
    tokenizer = byte_tokenizer(folder, specials)
    end, start, *others = tokenizer.convert_tokens_to_ids(specials)
    ids = {"bos_token_id": end, "eos_token_id": end, "pad_token_id": end, "decoder_start_token_id": start}
    sizes = {"layers": LAYERS, "attention_heads": HEADS, "ffn_dim": 64}
    config = transformers.WhisperConfig(
        **{f"{side}_{name}": size for side in ["encoder", "decoder"] for name, size in sizes.items()},
        **{"vocab_size": len(tokenizer), "d_model": WIDTH, "max_source_positions": 100, "max_target_positions": 16},
        **ids,
        init_std=0.3,
        attn_implementation="eager",
    )
    model = transformers.WhisperForConditionalGeneration(config).eval()
    model.generation_config = transformers.GenerationConfig(
        **ids,
        **{"is_multilingual": True, "max_length": 16, "no_timestamps_token_id": others[-1]},
        lang_to_id=dict(zip(specials[2:5], others[:3], strict=True)),
        task_to_id={"translate": others[3], "transcribe": others[4]},
        suppress_tokens=[1, 2, start, *others],
        begin_suppress_tokens=[end],
    )
    model.save_pretrained(folder)
    extractor = transformers.WhisperFeatureExtractor(chunk_length=2)
    extractor.save_pretrained(folder)
    write_parts(model, folder / "onnx", {"input_features": torch.zeros(2, 80, 200)}, 100)
    merge_decoders(folder / "onnx")

    answers = {}
    for name, seconds, pitch in [("short.wav", 0.7, 300), ("full.wav", 2, 1100)]:
        samples = write_sound(folder.parent / name, seconds, pitch)
        features = extractor(samples, sampling_rate=16_000, return_tensors="pt").input_features
        texts = {
            language or "detected": tokenizer.decode(
                model.generate(features, language=language, task="transcribe")[0], skip_special_tokens=True
            ).lstrip()
            for language in [None, "de", "fr"]
        }
        language = tokenizer.decode(model.detect_language(features))[2:-2]
        answers[name] = {"features": features.flatten().tolist(), "language": language, "texts": texts}
    return answers


def build_llama(**settings):
    sizes = {"hidden_size": 2 * WIDTH, "intermediate_size": 64, "num_hidden_layers": LAYERS}
    heads = {"num_attention_heads": 2 * HEADS, "num_key_value_heads": HEADS}
    config = transformers.LlamaConfig(
        **sizes, **heads, max_position_embeddings=160, tie_word_embeddings=True, **settings
    )
    return transformers.LlamaForCausalLM(config)


def build_gpt2(**settings):
    config = transformers.GPT2Config(n_embd=WIDTH, n_layer=LAYERS, n_head=HEADS, n_positions=160, **settings)
    return transformers.GPT2LMHeadModel(config)


def main(folder):
    torch.manual_seed(0)
    expected = {
        "texts": PROMPTS,
        "messages": MESSAGES,
        "maxTokens": NEW_TOKENS,
        "llama": write_decoder(folder / "llama", build_llama),
        "gpt2": write_decoder(folder / "gpt2", build_gpt2),
        "t5": write_t5(folder / "t5"),
        "whisper": write_whisper(folder / "whisper"),
    }
    (folder / "expected.json").write_text(json.dumps(expected))


if __name__ == "__main__":
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")
        transformers.logging.disable_progress_bar()
        main(Path(sys.argv[1]))
