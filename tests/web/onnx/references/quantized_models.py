"""The shared float models after onnxruntime's quantize_static, in both forms. Further arguments name some.

The expected outputs are onnxruntime's with its optimizer off. Each case has a twin with it on, which shows how much of
a difference is mere rounding.
"""

import itertools
import logging
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from models import is_float32, shared_models
from onnxruntime.quantization import QuantFormat, QuantType, quantize_static
from suite import Case, Samples, Tensors, run, session_of, write_suite

# Neither multiplies uint8 by int8, which saturates on some processors.
OPTIONS = {
    "int8": {},
    "uint8": {"activation_type": QuantType.QUInt8, "weight_type": QuantType.QUInt8},
}
# On x86 it would otherwise leave some int8 layers in float and turn others to uint8. This is its default on Arm.
KEEP_INT8 = "session.qdqisint8allowed"


def quantized_cases(source: Path, feeds: list[Tensors], form: QuantFormat, kind: str) -> Iterator[Case]:
    name = f"{source.stem}-{form.name}-{kind}"
    try:
        with tempfile.TemporaryDirectory() as folder:
            # The tool writes files beside its source.
            path = Path(folder, source.name)
            path.write_bytes(source.read_bytes())
            quantize_static(path, path, Samples(feeds), form, **OPTIONS[kind])
            model = path.read_bytes()
        sessions = [session_of(model, setting) for setting in (None, KEEP_INT8)]
        plain, optimized = ([(each, run(session, each)) for each in feeds] for session in sessions)
    except Exception as error:
        yield Case(name, source, [], {"error": str(error)[:200]})
        return
    yield Case(name, model, plain)
    yield Case(f"{name} optimized", source, [({}, outputs) for _, outputs in optimized])


def cases(names: list[str]) -> Iterator[Case]:
    for path, feeds in shared_models():
        if is_float32(path.stem) and path.stem in (names or [path.stem]):
            for form, kind in itertools.product(QuantFormat, OPTIONS):
                yield from quantized_cases(path, feeds, form, kind)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    write_suite(cases(sys.argv[3:]))
