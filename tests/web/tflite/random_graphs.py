"""Prints, as JSON, short chains of random operators with LiteRT's outputs.

The arguments are a seed, the number of the first graph and the count. A seed and a number always give the same graph.
"""

import json
import math
import sys
from collections.abc import Iterator
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from contextlib import suppress
from itertools import count
from typing import Any

from draft import Draft, Unfit, Value
from random_operators import OPERATORS
from references import describe, text_of


def tolerance(value: Value) -> float:
    """In stored units."""
    return float(value.error) if value.kind.dtype == "float32" else math.ceil(value.error / value.step - 1e-3)


def case_of(g: Draft) -> dict[str, Any]:
    outputs = {g.table_of(g.values[index]).name: g.values[index] for index in g.table.outputs}
    return {
        "model": text_of(g.file),
        "operators": list(g.operators),
        "tolerances": {name: tolerance(value) for name, value in outputs.items()},
        "runs": [{"inputs": describe(g.feeds), "outputs": describe({name: y.data for name, y in outputs.items()})}],
    }


def chain(g: Draft) -> dict[str, Any] | None:
    """It ends before the first operator that LiteRT does not run."""
    case = None
    operator = g.one_of(*OPERATORS)
    kind = g.kind(g.one_of(*operator.families))
    x = g.fed(g.numbers(g.sizes(g.one_of(*operator.ranks)), kind.dtype), kind)
    with suppress(Unfit):
        for _ in range(g.pick(1, 4)):
            x = operator.draw(g, x)
            case = case_of(g)
            operator = g.one_of(*([each for each in OPERATORS if each.takes(x)] or [operator]))
            if not operator.takes(x):
                break
    return case


def attempt(*seed: int) -> dict[str, Any] | None:
    return chain(Draft(seed))


def graphs(seed: int, numbers: range) -> Iterator[dict[str, Any]]:
    """LiteRT aborts on some operands that it does not take, so it runs in a process of its own."""
    worker = ProcessPoolExecutor(1)
    for number in numbers:
        case, attempts = None, count()
        while case is None:
            try:
                case = worker.submit(attempt, seed, number, next(attempts)).result()
            except BrokenProcessPool:
                worker = ProcessPoolExecutor(1)
        yield {"name": f"{seed}-{number}", **case}
    worker.shutdown()


if __name__ == "__main__":
    seed, first, total = map(int, sys.argv[1:])
    json.dump(list(graphs(seed, range(first, first + total))), sys.stdout)
