"""A random graph in the making. LiteRT runs it after each operator, which gives the shapes and data for the next."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from builder import Array, Graph, Tensor, Type, as_array

# Of the largest magnitude that an operator reads or gives: what float32 arithmetic in another order may change.
ROUNDING = 2e-5

T = TypeVar("T")


class Unfit(Exception):
    """LiteRT does not run the operator on these operands, or gives numbers that are not worth comparing."""


@dataclass
class Value(Tensor):
    kind: Type
    data: Array
    error: float = 0
    """How far from LiteRT's real numbers a right answer may be."""

    @property
    def shape(self) -> list[int]:
        return list(self.data.shape)

    @property
    def rank(self) -> int:
        return int(self.data.ndim)

    @property
    def step(self) -> float:
        """The real size of one stored unit."""
        return 1 if self.kind.scale is None else float(np.max(self.kind.scale))

    @property
    def reals(self) -> Array:
        return (self.data.astype("float64") - self.kind.zero_point) * self.step

    @property
    def peak(self) -> float:
        return float(np.abs(self.reals).max(initial=0))

    @property
    def family(self) -> str:
        """The element type, after a "q" if it is quantized."""
        return self.kind.dtype if self.kind.scale is None else f"q{self.kind.dtype}"


class Draft(Graph):
    def __init__(self, seed: Sequence[int]) -> None:
        super().__init__()
        self.random = self.model.random = np.random.default_rng(seed)
        self.values: dict[int, Value] = {}
        self.operators: list[str] = []
        self.file = b""

    def pick(self, low: int, high: int) -> int:
        return int(self.random.integers(low, high + 1))

    def picks(self, count: int, low: int, high: int) -> list[int]:
        return [self.pick(low, high) for _ in range(count)]

    def chance(self, probability: float = 0.5) -> bool:
        return bool(self.random.random() < probability)

    def one_of(self, *choices: T) -> T:
        return choices[self.pick(0, len(choices) - 1)]

    def axis(self, rank: int) -> int:
        return self.pick(-rank, rank - 1)

    def sizes(self, rank: int) -> list[int]:
        sizes = [self.one_of(1, 1, 2, 2, 3, 4, 5, 6, 9 if rank < 5 else 1) for _ in range(rank)]
        # So many channels fill the fast kernels' tiles.
        return [*sizes[:-1], self.one_of(8, 16, 19)] if 0 < rank < 5 and self.chance(0.15) else sizes

    def kind(self, family: str, scale: float = 0.02) -> Type:
        if not family.startswith("q"):
            return Type(family)
        low = int(np.iinfo(family[1:]).min)
        zero_point = low + self.one_of(0, 128, self.pick(0, 255), self.pick(100, 156))
        return Type(family[1:], float(np.float32(scale * self.random.uniform(0.6, 2))), zero_point)

    def like(self, x: Value, gain: float = 1) -> Type:
        """The type for a result that is about `gain` times as large as `x`."""
        return self.kind(x.family, x.step * gain)

    def numbers(self, shape: Sequence[int], dtype: str) -> Array:
        if dtype == "bool":
            return np.asarray(self.random.random(shape) < 0.5)
        if dtype in ("int8", "uint8"):
            return np.asarray(self.random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max + 1, shape), dtype)
        if dtype.startswith("int"):
            return np.asarray(self.random.integers(-9, 10, shape), dtype)
        normal = self.random.normal(size=shape)
        # Halves make ties.
        return np.asarray(np.round(normal * 4) / 2 if self.chance(0.25) else normal, dtype)

    def fed(self, data: Array, kind: Type, may_vary: bool = True) -> Value:
        dynamic = tuple(axis for axis in range(data.ndim) if self.chance()) if may_vary and self.chance(0.3) else ()
        tensor = self.feed(data, kind, dynamic)
        self.table_of(tensor).shape = list(data.shape)
        return self.values.setdefault(tensor.index, Value(tensor.index, kind, data))

    def fixed(self, data: Array, kind: Type) -> Value:
        return Value(self.constant(data, kind).index, kind, data)

    def operand(self, shape: Sequence[int], kind: Type, data: Array = None) -> Value:
        """An input or a constant."""
        data = self.numbers(shape, kind.dtype) if data is None else np.asarray(data, kind.dtype)
        return self.fed(data, kind) if self.chance() else self.fixed(data, kind)

    def setting(self, numbers: Any, dtypes: Sequence[str] = ("int32",)) -> Tensor:
        """Sizes, bounds or indices, which now and then are only known while the model runs."""
        data = np.asarray(numbers, self.one_of(*dtypes))
        return self.fed(data, Type(data.dtype.name), False) if self.chance(0.15) else self.constant(as_array(data))

    def apply(
        self, name: str, *inputs: Any, out: Type | list[Type], table: Any = None, steps: float = 0, error: float = 0
    ) -> Value:
        """Adds an operator and gives one of its results. It must not magnify its operands' errors but by `error`.

        `steps` is how often it may round: once for arithmetic, and never for what only moves or picks elements.
        """
        kinds = out if isinstance(out, list) else [out]
        operands = [x for x in inputs if isinstance(x, Value)]
        shared = next((x for x in operands if x.kind is kinds[0]), None)
        if shared and not any(x.error for x in operands) and self.chance(0.1):
            # Old converters did not always give a result the scale that it shares with its operand.
            other = self.like(shared)
            kinds = [other if kind is shared.kind else kind for kind in kinds]
        tensors = self.many(name, list(inputs), kinds, table)
        if self.chance(0.1):
            self.table.outputs += [x.index for x in operands[:1] if x.index in self.values]
        file = self.model.serialize()
        results = []
        for tensor, kind, data in zip(tensors, kinds, self.run(file, tensors), strict=True):
            result = Value(tensor.index, kind, data, error + sum(x.error for x in operands))
            if data.size > 3000 or not (result.peak < 1e4 or kind.dtype.startswith("int")):
                raise Unfit
            if kind.scale is not None and steps > 0:
                result = replace(result, error=result.error + steps * result.step)
            elif kind.dtype == "float32" and steps > 0:
                peak = max(1, result.peak, *(x.peak for x in operands))
                result = replace(result, error=result.error + steps * ROUNDING * peak)
            self.table_of(tensor).shape = result.shape
            results.append(result)
        self.values |= {result.index: result for result in results}
        self.operators.append(name)
        self.file = file
        return self.one_of(*results)

    def run(self, file: bytes, tensors: list[Tensor]) -> list[Array]:
        resolver = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
        try:
            interpreter = Interpreter(model_content=file, experimental_op_resolver_type=resolver, num_threads=1)
            interpreter.allocate_tensors()
            for index, data in zip(self.table.inputs, self.feeds.values(), strict=True):
                interpreter.set_tensor(index, data)
            interpreter.invoke()
            return [np.asarray(interpreter.get_tensor(tensor.index)) for tensor in tensors]
        except (RuntimeError, ValueError) as error:
            raise Unfit from error
