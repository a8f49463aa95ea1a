"""A random graph while it is drawn.

Each node is run in onnxruntime as it is added, on two sets of feeds. So a recipe knows the sizes of its operands, and
need not know what is valid: a node that onnxruntime refuses is dropped.

Each is also run on operands that were shaken by as much as engines may round differently. A node that makes much of
that, such as a Floor near a whole number, is dropped too. How far an output moves is its tolerance.
"""

import random
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import onnx
from onnx import helper, numpy_helper
from suite import TYPES, Array, Tensors, session_of

T = TypeVar("T")
Size = int | tuple[int, int]
"""A pair if it differs between the runs."""

RUNS = 2
SHAKES = 3
MAX_ELEMENTS = 6000
FLOAT32_NOISE = 1e-5
# These round nothing.
EXACT = set(
    """Abs Cast Ceil Clip Compress Concat DepthToSpace Expand Flatten Floor Gather GatherElements GatherND Identity Max
    MaxPool Min Neg Pad ReduceMax ReduceMin Relu Reshape Round Sign Slice SpaceToDepth Split Squeeze Tile TopK Transpose
    Trilu Unsqueeze Where""".split()  # noqa: SIM905
)


class Rejected(Exception):
    """The recipe does not suit this graph."""


def require(condition: object) -> None:
    if not condition:
        raise Rejected


def size_in(size: Size, run: int) -> int:
    return size if isinstance(size, int) else size[run]


def magnitude(array: Array) -> float:
    return float(np.abs(array[np.isfinite(array)]).max(initial=0.25))


@dataclass(eq=False)
class Value:
    name: str
    arrays: list[Array]
    """One for each run, and then the same again for each shake."""

    @property
    def dtype(self) -> str:
        return self.arrays[0].dtype.name

    @property
    def rank(self) -> int:
        return self.arrays[0].ndim

    @property
    def sizes(self) -> list[Size]:
        return [a if a == b else (a, b) for a, b in zip(self.arrays[0].shape, self.arrays[1].shape, strict=True)]

    def least(self, axis: int) -> int:
        return min(array.shape[axis] for array in self.arrays[:RUNS])

    def fixed(self, axis: int) -> int:
        require(isinstance(self.sizes[axis], int))
        return self.least(axis)

    def spread(self, run: int) -> float:
        """The most that a shake moves an element."""
        plain, *shaken = self.arrays[run::RUNS]
        require(all(each.shape == plain.shape for each in shaken))
        moves = np.abs(np.array(shaken, float) - plain)[np.array(shaken) != plain]
        return float(moves.max(initial=0))


def names_read(nodes: Sequence[Any]) -> Iterator[str]:
    for node in nodes:
        yield from node.input
        for attribute in node.attribute:
            yield from names_read(attribute.g.node)
            yield from (output.name for output in attribute.g.output)


def declare(name: str, dtype: str, dims: Sequence[int | str | None] | None) -> Any:
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), dims)


class Draft(random.Random):
    def __init__(self, seed: str) -> None:
        super().__init__(seed)
        self.numbers = np.random.default_rng(self.getrandbits(64))
        self.opset = 21
        self.noise = FLOAT32_NOISE
        """The share of a tensor's magnitude by which each node is shaken."""
        self.types = ["float32"]
        """What inputs are drawn from."""
        self.dynamic_share = self.choice([0, 0, 0.3, 0.6])
        self.empty_share = 0.0
        self.nodes: list[Any] = []
        self.values: dict[str, Value] = {}
        self.hidden: set[str] = set()
        """The names that belong to subgraphs."""
        self.inputs: list[Value] = []
        self.constants: list[Value] = []
        self.results: list[Value] = []
        """What later recipes pick their operands from."""

    def chance(self, share: float) -> bool:
        return self.random() < share

    def maybe(self, option: T, share: float = 0.5) -> T | None:
        return option if self.chance(share) else None

    def flag(self) -> int | None:
        return self.choice([None, 0, 1, 1])

    def real(self, low: float, high: float) -> float | None:
        return self.maybe(self.uniform(low, high), 0.7)

    def ints(self, low: int, high: int, count: int) -> list[int]:
        return [self.randint(low, high) for _ in range(count)]

    def signed(self, axis: int, rank: int) -> int:
        return axis - rank if self.opset >= 11 and self.chance(0.4) else axis

    def axis(self, x: Value) -> int:
        require(x.rank > 0)
        return self.signed(self.randrange(x.rank), x.rank)

    def axes(self, rank: int) -> list[int]:
        require(rank > 0)
        return [self.signed(axis, rank) for axis in self.sample(range(rank), self.randint(1, rank))]

    def width(self) -> int:
        return (
            self.randint(18, 70)
            if self.chance(0.03)
            else self.choice([1, 1, 2, 2, 3, 3, 4, 4, 5, 6, 7, 8, 8, 9, 12, 16, 17])
        )

    def size(self) -> Size:
        a, b = (0 if self.chance(self.empty_share) else self.width() for _ in range(RUNS))
        return (a, b) if a != b and self.chance(self.dynamic_share) else a

    def _define(self, arrays: list[Array], name: str = "") -> Value:
        value = Value(name or f"v{len(self.values)}", arrays)
        self.values[value.name] = value
        return value

    def _shaken(self, arrays: list[Array]) -> list[Array]:
        """The first two shakes are opposite, so that a tie falls both ways."""
        if arrays[0].dtype.kind != "f":
            return arrays
        noise = max(self.noise, 1e-3 if arrays[0].dtype == np.float16 else 0)
        arrays = list(arrays)
        for run, plain in enumerate(arrays[:RUNS]):
            one, other = np.copysign(noise * magnitude(plain), self.numbers.random((2, *plain.shape)) - 0.5)
            for at, shake in zip(range(RUNS + run, len(arrays), RUNS), (one, -one, other), strict=True):
                require(arrays[at].shape == plain.shape)
                arrays[at] = np.asarray(arrays[at] + shake, plain.dtype)
        return arrays

    def fed(self, runs: Sequence[Array]) -> Value:
        arrays = list(runs) * (1 + SHAKES)
        self.inputs.append(self._define(self._shaken(arrays) if self.noise > FLOAT32_NOISE else arrays))
        return self.inputs[-1]

    def constant(self, data: Any, dtype: str | None = None) -> Value:
        self.constants.append(self._define([np.asarray(data, dtype)] * RUNS * (1 + SHAKES)))
        return self.constants[-1]

    def stand_in(self, like: Value) -> Value:
        """For an input of a subgraph."""
        return self._define(like.arrays)

    def hide(self, names: Iterable[str]) -> None:
        self.hidden.update(names)

    def tensor(
        self, sizes: Sequence[Size], dtype: str = "float32", span: tuple[float, float] | None = None, fed: float = 0.15
    ) -> Value:
        """Random numbers: an input with the chance `fed` or if its sizes vary, and otherwise a constant."""

        def draw(run: int) -> Array:
            shape = [size_in(size, run) for size in sizes]
            require(min(shape, default=0) >= 0 and np.prod(shape) <= MAX_ELEMENTS)
            if dtype.startswith("float"):
                return np.asarray(self.numbers.uniform(*(span or (-2, 2)), shape), dtype)
            low, high = span or {"bool": (0, 1), "uint8": (0, 11)}.get(dtype, (-9, 9))
            require(low <= high)
            return np.asarray(self.numbers.integers(int(low), int(high) + 1, shape), dtype)

        if self.chance(fed) or not all(isinstance(size, int) for size in sizes):
            return self.fed([draw(run) for run in range(RUNS)])
        return self.constant(draw(0))

    def weights(self, sizes: Sequence[Size], terms: int, dtype: str = "float32") -> Value:
        reach = 1.5 / max(terms, 1) ** 0.5
        return self.tensor(sizes, dtype, (-reach, reach) if dtype.startswith("float") else None, fed=0.08)

    def partner(self, x: Value, dtype: str = "", span: tuple[float, float] | None = None) -> Value:
        """Something that broadcasts with `x`."""
        twins = [each for each in self.results if each.sizes == x.sizes and each.dtype == (dtype or x.dtype)]
        if twins and span is None and self.chance(0.3):
            return self.choice(twins)
        kept = self.choice([0, 0.3, 0.6, 1])
        sizes = [size if self.chance(kept) else 1 for size in x.sizes][self.choice([0, self.randint(0, x.rank)]) :]
        if self.chance(0.1):
            sizes = [self.size() if mine == 1 else 1 for mine in [1, *x.sizes][self.randint(0, 1) :]]
        return self.tensor(sizes, dtype or x.dtype, span)

    def pick(self, low: int = 0, high: int = 5, kinds: str = "f") -> Value:
        """A value with a rank in that range and one of NumPy's kinds of type; most often the latest."""
        fitting = [each for each in self.results if low <= each.rank <= high and each.arrays[0].dtype.kind in kinds]
        if fitting:
            return fitting[-1] if self.chance(0.75) else self.choice(fitting)
        require(not self.results or self.chance(0.3))
        types = [dtype for dtype in self.types if np.dtype(dtype).kind in kinds]
        require(types)
        rank = self.choice([rank for rank in (0, 1, 2, 2, 3, 3, 3, 4, 4, 4, 4, 5) if low <= rank <= high])
        self.results.append(self.tensor([self.size() for _ in range(rank)], self.choice(types), fed=1))
        return self.results[-1]

    def model_of(self, graph: Any) -> Any:
        opsets = [helper.make_opsetid("", self.opset), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)

    def _spell(self, kind: str, operands: Sequence[Value | None], settings: dict[str, Any]) -> Any:
        """Each setting is an attribute or an input, as the opset has it, and is left out if it is neither."""
        domain, _, op_type = kind.rpartition(".")
        names = [operand.name if operand else "" for operand in operands]
        attributes = {name: setting for name, setting in settings.items() if setting is not None}
        if not domain:
            require(onnx.defs.has(op_type, self.opset))
            schema = onnx.defs.get_schema(op_type, self.opset)
            for index, formal in enumerate(schema.inputs):
                if (setting := attributes.get(formal.name.lower())) is not None:
                    names += [""] * (index - len(names)) + [self._operand(setting).name]
            attributes = {name: setting for name, setting in attributes.items() if name in schema.attributes}
        while names and not names[-1]:
            names.pop()
        require(not any(isinstance(each, Value) or np.size(each) == 0 for each in attributes.values()))
        return helper.make_node(op_type, names, [], domain=domain, **attributes)

    def _operand(self, setting: Any) -> Value:
        if isinstance(setting, Value):
            return setting
        array = np.asarray(setting)
        if not isinstance(setting, np.ndarray | np.generic):
            array = array.astype("float32" if array.dtype.kind == "f" and array.size else "int64")
        return self.fed([array] * RUNS) if self.chance(0.06) else self.constant(array)

    def _evaluate(self, nodes: Sequence[Any]) -> list[list[Array]]:
        """The arrays of each of the last node's outputs."""
        operands = [self.values[name] for name in sorted(set(names_read(nodes)) - self.hidden) if name in self.values]
        inputs = [declare(each.name, each.dtype, None) for each in operands]
        outputs = [helper.make_empty_tensor_value_info(name) for name in nodes[-1].output]
        try:
            session = session_of(self.model_of(helper.make_graph(nodes, "node", inputs, outputs)).SerializeToString())
            feeds = ({each.name: each.arrays[at] for each in operands} for at in range(RUNS * (1 + SHAKES)))
            return [list(arrays) for arrays in zip(*(session.run(None, each) for each in feeds), strict=True)]
        except Exception as error:
            raise Rejected from error

    def add(self, *nodes: Any, count: int = 1) -> list[Value]:
        """Adds nodes of which the last has no outputs yet, and gives it that many."""
        last = nodes[-1]
        last.output.extend(f"v{len(self.values) + index}" for index in range(count))
        last.name = f"{last.op_type}_{last.output[0]}"
        is_exact = last.op_type in EXACT and self.noise == FLOAT32_NOISE
        results = []
        for name, arrays in zip(last.output, self._evaluate(nodes), strict=True):
            require(arrays[0].dtype.name in TYPES and arrays[0].ndim == arrays[1].ndim <= 6)
            is_float = arrays[0].dtype.kind == "f"
            value = self._define(arrays if is_exact and arrays[0].dtype != np.float16 else self._shaken(arrays), name)
            for run, array in enumerate(arrays[:RUNS]):
                require(array.size <= MAX_ELEMENTS and not np.isnan(array).any())
                share = 0.01 if array.dtype == np.float16 else 0.4 * self.noise**0.5
                require(value.spread(run) <= (share * magnitude(array) if is_float else 0))
                require(magnitude(array) < 1000 or not is_float)
            results.append(value)
        self.nodes.extend(nodes)
        self.results.extend(each for each in results if all(np.isfinite(a).all() for a in each.arrays[:RUNS]))
        return results

    def many(self, op: str, count: int, *operands: Value | None, **settings: Any) -> list[Value]:
        return self.add(self._spell(op, operands, settings), count=count)

    def op(self, op: str, *operands: Value | None, **settings: Any) -> Value:
        return self.many(op, 1, *operands, **settings)[0]

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """Takes back what a recipe added before it was rejected."""
        nodes, results = len(self.nodes), len(self.results)
        try:
            yield
        except Rejected:
            del self.nodes[nodes:], self.results[results:]

    def finish(self, shares_names: bool) -> tuple[Any, list[Tensors], list[Value]]:
        """The model, its feeds and its outputs. With `shares_names`, sizes that differ may have one name."""
        made = [each for each in self.results if each not in self.inputs]
        read = set(names_read(self.nodes))
        outputs = [each for each in made if each.name not in read or self.chance(0.08)]
        inputs = [each for each in self.inputs if each.name in read]
        require(inputs and outputs)

        naming = self.choice(["by size", "by size", "none", "shared" if shares_names else "none"])

        def dim(size: Size) -> int | str | None:
            if isinstance(size, int) and not self.chance(self.dynamic_share / 4):
                return size
            return {"by size": f"n{size_in(size, 0)}_{size_in(size, 1)}", "shared": "n"}.get(naming)

        graph = helper.make_graph(
            [],
            "random",
            [declare(each.name, each.dtype, [dim(size) for size in each.sizes]) for each in inputs],
            [declare(each.name, each.dtype, [None] * each.rank) for each in outputs],
        )
        for each in self.constants:
            tensor = numpy_helper.from_array(each.arrays[0], each.name)
            if each.name in read and self.opset >= 9 and self.chance(0.1):
                graph.node.append(helper.make_node("Constant", [], [each.name], f"Constant_{each.name}", value=tensor))
            elif each.name in read:
                graph.initializer.append(tensor)
        if self.chance(0.05):
            # As old exporters do.
            graph.input.extend(
                helper.make_tensor_value_info(each.name, each.data_type, each.dims) for each in graph.initializer
            )
        graph.node.extend(self.nodes)
        feeds: list[Tensors] = [{each.name: each.arrays[run] for each in inputs} for run in range(RUNS)]
        return self.model_of(graph), feeds, outputs
