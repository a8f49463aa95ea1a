"""Fetches MiniLM's folder from the hub, and writes sentences with the vectors that sentence-transformers gives."""

import json
import re
import sys
from pathlib import Path
from pydoc_data.topics import topics

from huggingface_hub import snapshot_download
from sentence_transformers import SentenceTransformer

TEXTS = [
    "The cat sat on the mat.",
    "How do I bake sourdough bread?",
    "Stocks fell sharply on Tuesday after the central bank raised rates.",
    "hello",
    "Das Wetter ist heute schön.",
    "北京是中国的首都。",
    "Order #48213 shipped on 2024-03-05 for $19.99 🙂",
    "terrible service, never again",
    "def f(x): return x**2",
    "Naïve café-owners don't RSVP—ever.",
]

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    snapshot_download(
        "Xenova/all-MiniLM-L6-v2", allow_patterns=["*.json", "onnx/model.onnx"], local_dir=folder / "model"
    )
    # Python's own manual, so that calibration has seen nothing like the texts above.
    manual = " ".join(" ".join(topics.values()).split())
    sentences = sorted(set(re.findall(r"(?<=\. )[A-Z][a-z ,]{25,200}\.", manual)))
    (folder / "sentences.txt").write_text("\n".join(sentences[:: len(sentences) // 100][:100]))
    vectors = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu").encode(TEXTS).tolist()
    (folder / "expected.json").write_text(json.dumps({"texts": TEXTS, "vectors": vectors}))
