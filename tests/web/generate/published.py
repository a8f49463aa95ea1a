"""What Transformers and onnxruntime answer with the published models. The second argument is a request, as JSON."""

import json
import sys
import wave
from pathlib import Path

import numpy as np


def generate(repository, inputs, max_tokens):
    import torch
    import transformers

    has_encoder = transformers.AutoConfig.from_pretrained(repository).is_encoder_decoder
    kind = transformers.AutoModelForSeq2SeqLM if has_encoder else transformers.AutoModelForCausalLM
    model = kind.from_pretrained(repository, dtype=torch.float32)
    tokenizer = transformers.AutoTokenizer.from_pretrained(repository)
    answers = []
    for given in inputs:
        if "messages" in given:
            feeds = tokenizer.apply_chat_template(given["messages"], add_generation_prompt=True, return_tensors="pt")
        else:
            feeds = tokenizer(given["text"], return_tensors="pt")
        sequence = model.generate(**feeds, max_new_tokens=max_tokens, do_sample=False)[0]
        tokens = sequence[1 if has_encoder else feeds["input_ids"].shape[1] :].tolist()
        text = tokenizer.decode(tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False)
        answers.append({"tokens": tokens, "text": text})
    return answers


def transcribe(paths):
    import transformers

    model = transformers.WhisperForConditionalGeneration.from_pretrained("openai/whisper-tiny")
    processor = transformers.WhisperProcessor.from_pretrained("openai/whisper-tiny")
    texts = []
    for path in paths:
        with wave.open(path) as file:
            samples = np.frombuffer(file.readframes(file.getnframes()), "<i2") / 2**15
        features = processor(samples, sampling_rate=16_000, return_tensors="pt").input_features
        texts.append(processor.decode(model.generate(features, task="transcribe")[0], skip_special_tokens=True).strip())
    return texts


def speak(path, feeds, keep):
    import onnx
    import onnxruntime

    model = onnx.load(path)
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in keep)
    arrays = {name: np.array(each["data"], each["type"]).reshape(each["dims"]) for name, each in feeds.items()}
    outputs = onnxruntime.InferenceSession(model.SerializeToString()).run(None, arrays)
    return [{"dims": each.shape, "data": each.flatten().tolist()} for each in outputs]


if __name__ == "__main__":
    request = json.loads(sys.argv[2])
    answer = {"generate": generate, "transcribe": transcribe, "speak": speak}[request.pop("job")](**request)
    (Path(sys.argv[1]) / "answer.json").write_text(json.dumps(answer))
