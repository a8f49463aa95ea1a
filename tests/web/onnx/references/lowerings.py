"""What ONNX's backend cases leave out, as small models with onnxruntime's outputs.

That is: old opsets, constant weights, dynamic sizes, subgraphs, functions, doubles and onnxruntime's own operators.
"""

import itertools

import lowerings_float
import lowerings_old
import lowerings_quantized
import lowerings_rare
from suite import write_suite

if __name__ == "__main__":
    write_suite(
        itertools.chain(
            lowerings_float.cases(), lowerings_quantized.cases(), lowerings_old.cases(), lowerings_rare.cases()
        )
    )
