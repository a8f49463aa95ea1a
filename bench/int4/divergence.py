"""The text of the int4 benchmark, and the divergence of each model from onnxruntime's run of the float one."""

import argparse
import json
from pathlib import Path
from pydoc_data.topics import topics
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Logits: TypeAlias = NDArray[np.floating]

CALIBRATION_TOKENS = 8000
WINDOWS = 4
WINDOW_TOKENS = 512
SHORTEST_PARAGRAPH = 200
# The builder leaves this size of the cache symbolic.
HEAD_SIZE = 64


def write_texts(model: Path, out: Path) -> None:
    """The prose of Python's language reference, which comes with Python. No paragraph is used twice."""
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(model / "tokenizer.json"))
    paragraphs = (each for name in sorted(topics) for each in topics[name].split("\n\n"))
    prose = (" ".join(each.split()) for each in paragraphs if len(each) > SHORTEST_PARAGRAPH and each[0].isalpha())
    ids = tokenizer.encode("\n".join(dict.fromkeys(prose))).ids
    (out / "calibration.txt").write_text(tokenizer.decode(ids[:CALIBRATION_TOKENS]), encoding="utf-8")
    starts = np.linspace(CALIBRATION_TOKENS + WINDOW_TOKENS, len(ids) - WINDOW_TOKENS, WINDOWS, dtype=int)
    (out / "held-out.json").write_text(json.dumps([ids[start : start + WINDOW_TOKENS] for start in starts]))


def run(model: Path, windows: NDArray[np.int64]) -> Logits:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(str(model), options)
    pasts = [port for port in session.get_inputs() if port.name.startswith("past")]
    empty = {port.name: np.zeros((1, port.shape[1], 0, HEAD_SIZE), np.float32) for port in pasts}
    feeds = ({"input_ids": ids[None], "attention_mask": np.ones_like(ids)[None], **empty} for ids in windows)
    return np.concatenate([session.run(["logits"], each)[0][0] for each in feeds])


def log_softmax(row: Logits) -> Logits:
    shifted = row.astype(np.float64) - row.max()
    return shifted - np.log(np.exp(shifted).sum())


def score(exact: Logits, logits: Logits) -> dict[str, float]:
    pairs = zip(map(log_softmax, exact), map(log_softmax, logits), strict=True)
    return {
        "divergence": float(np.mean([np.exp(p) @ (p - q) for p, q in pairs])),
        "agreement": float(np.mean(exact.argmax(-1) == logits.argmax(-1))),
    }


def write_scores(model: Path, out: Path, others: list[Path]) -> None:
    """Each of the others is an ONNX model, or a file of the float32 logits that another engine gave."""
    windows = np.array(json.loads((out / "held-out.json").read_text()), np.int64)
    exact = run(model / "model.onnx", windows)

    def logits_of(path: Path) -> Logits:
        return run(path, windows) if path.suffix == ".onnx" else np.fromfile(path, np.float32).reshape(exact.shape)

    (out / "scores.json").write_text(json.dumps([score(exact, logits_of(path)) for path in others]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=["texts", "scores"])
    parser.add_argument("model", type=Path, help="the float model's folder")
    parser.add_argument("out", type=Path, help="the folder for the texts")
    parser.add_argument("others", nargs="*", type=Path)
    args = parser.parse_args()
    if args.command == "texts":
        write_texts(args.model, args.out)
    else:
        write_scores(args.model, args.out, args.others)


if __name__ == "__main__":
    main()
