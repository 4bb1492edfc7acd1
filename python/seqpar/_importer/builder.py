"""Writes the ops of one MLIR function, as text.

Each value has its shape as SymPy expressions, from which its type and the code for its
dynamic sizes follow. Most ops are one `linalg.generic`: an emitter says where each
operand is read, and gives a Python function for the body. That is called once, on
scalars whose arithmetic writes further ops.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

import sympy
import torch
from torch.fx.experimental.symbolic_shapes import ShapeEnv

from seqpar._errors import UnsupportedError
from seqpar._importer.scalars import REAL_FUNCTIONS, Scalar, get_type
from seqpar._importer.sizes import Size, SizeEmitter, get_size, is_known, is_static


@dataclass(frozen=True)
class Spec:
    shape: tuple[Size, ...]
    dtype: torch.dtype

    @staticmethod
    def of(tensor: torch.Tensor) -> "Spec":
        """A complex tensor is held as `view_as_real` gives it."""
        shape = tuple(get_size(it) for it in tensor.shape)
        if tensor.is_complex():
            return Spec((*shape, 2), tensor.dtype.to_real())
        return Spec(shape, tensor.dtype)

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def type(self) -> str:
        sizes = "".join(f"{it}x" if is_static(it) else "?x" for it in self.shape)
        return f"tensor<{sizes}{get_type(self.dtype)}>"


@dataclass(frozen=True)
class Tensor:
    """A value, whose dimension i is dimension `order[i]` of what PyTorch sees.

    So a permutation costs nothing until an op needs the dimensions in order.
    """

    name: str
    stored: Spec
    order: tuple[int, ...]

    @staticmethod
    def dense(name: str, spec: Spec) -> "Tensor":
        return Tensor(name, spec, tuple(range(spec.rank)))

    @property
    def rank(self) -> int:
        return self.stored.rank

    @property
    def dtype(self) -> torch.dtype:
        return self.stored.dtype

    @property
    def shape(self) -> tuple[Size, ...]:
        return tuple(self.stored.shape[self.order.index(it)] for it in range(self.rank))

    @property
    def type(self) -> str:
        return self.stored.type

    def permute(self, dims: Sequence[int]) -> "Tensor":
        dims = [it % self.rank for it in dims]
        return Tensor(
            self.name, self.stored, tuple(dims.index(it) for it in self.order)
        )


Access = tuple[Tensor, Sequence[str]]
"""A tensor, with an affine expression of the loops for each dimension."""


def name_loops(number: int) -> list[str]:
    return [f"d{it}" for it in range(number)]


def read(tensor: Tensor) -> Access:
    return tensor, name_loops(tensor.rank)


def broadcast(tensor: Tensor, shape: Sequence[Size]) -> Access:
    """Reads `tensor` from the first loops, which run over `shape`."""
    skipped = len(shape) - tensor.rank
    return tensor, [
        "0" if size == 1 and shape[skipped + dim] != 1 else f"d{skipped + dim}"
        for dim, size in enumerate(tensor.shape)
    ]


def quote(text: str) -> str:
    escaped = (
        chr(it) if 32 <= it < 127 and it not in b'"\\' else f"\\{it:02X}"
        for it in text.encode()
    )
    return f'"{"".join(escaped)}"'


class Builder:
    def __init__(self, environment: ShapeEnv) -> None:
        self.environment = environment
        self.lines: list[str] = []
        self.numbers = count()
        self.depth = 2
        self.location = ""
        self.is_over_sequence = False
        self.reshaped: dict[str, Tensor] = {}
        """The source of each value that a reshape gave."""
        self.start_sizes({})

    def start_sizes(self, symbols: dict[Any, str]) -> None:
        self.size = SizeEmitter(self.emit, symbols)

    def knows(self, condition: Any) -> bool:
        return is_known(self.environment, condition)

    def knows_equal(self, first: Size, second: Size) -> bool:
        return first == second or self.knows(sympy.Eq(first, second))

    def make_name(self) -> str:
        return f"%{next(self.numbers)}"

    def write(self, line: str, is_located: bool = True) -> None:
        location = f" loc({quote(self.location)})" * bool(is_located and self.location)
        self.lines.append("  " * self.depth + line + location)

    @contextmanager
    def nest(self) -> Iterator[None]:
        """What a region computes is not visible after it."""
        sizes = dict(self.size.values)
        self.depth += 1
        try:
            yield
        finally:
            self.depth -= 1
            self.size.values = sizes

    def emit(self, operation: str) -> str:
        name = self.make_name()
        self.write(f"{name} = {operation}")
        return name

    def make(self, operation: str, spec: Spec) -> Tensor:
        return Tensor.dense(self.emit(operation), spec)

    def list_sizes(self, sizes: Sequence[Size]) -> str:
        return ", ".join(str(it) if is_static(it) else self.size(it) for it in sizes)

    def scalar(self, value: Any, dtype: torch.dtype) -> Scalar:
        """Takes a Python number, or one that follows from sizes."""
        if isinstance(value, sympy.Float):
            value = float(value)
        if isinstance(value, int | float):
            return Scalar.constant(self.emit, value, dtype)
        if not isinstance(value, sympy.Expr):
            return Scalar(self.emit, self.size.test(value), torch.bool).to(dtype)
        if value.is_integer:
            return Scalar.from_index(self.emit, self.size(value)).to(dtype)
        if value in self.size.values:
            return Scalar(self.emit, self.size(value), torch.float64).to(dtype)
        if value.is_Number:
            return self.scalar(float(value), dtype)
        kind = type(value).__name__
        if kind not in REAL_FUNCTIONS:
            raise UnsupportedError(f"the number {value}")
        return REAL_FUNCTIONS[kind](
            *(self.scalar(it, torch.float64) for it in value.args)
        ).to(dtype)

    def index(self, loop: int) -> Scalar:
        return Scalar.from_index(self.emit, self.emit(f"linalg.index {loop} : index"))

    def empty(self, spec: Spec) -> Tensor:
        sizes = self.list_sizes([it for it in spec.shape if not is_static(it)])
        return self.make(f"tensor.empty({sizes}) : {spec.type}", spec)

    def fill(self, spec: Spec, value: Any) -> Tensor:
        if isinstance(value, complex):
            real, imag = (
                self.scalar(it, spec.dtype) for it in (value.real, value.imag)
            )
            return self.map(
                spec,
                [],
                lambda: self.index(spec.rank - 1).compare("eq", 0).choose(real, imag),
            )
        element = self.scalar(value, spec.dtype)
        empty = self.empty(spec).name
        operands = f"ins({element.name} : {element.type}) outs({empty} : {spec.type})"
        return self.make(f"linalg.fill {operands} -> {spec.type}", spec)

    def generic(
        self,
        inputs: Sequence[Access],
        output: Access,
        loops: int,
        body: Callable[..., Scalar],
        mark: str = "",
    ) -> Tensor:
        """`body` takes an element of each input and of the output."""
        operands = [*inputs, output]
        dims = ", ".join(name_loops(loops))
        maps = ", ".join(
            f"affine_map<({dims}) -> ({', '.join(indices[it] for it in tensor.order)})>"
            for tensor, indices in operands
        )
        kinds = ", ".join(
            '"parallel"' if it in output[1] else '"reduction"'
            for it in name_loops(loops)
        )
        names, types = (
            ", ".join(getattr(it, field) for it, _ in inputs)
            for field in ("name", "type")
        )
        initial, name = output[0], self.make_name()
        self.write(
            f"{name} = linalg.generic {{indexing_maps = [{maps}], "
            f"iterator_types = [{kinds}]}}",
            False,
        )
        given = f"ins({names} : {types}) " * bool(inputs)
        marks = mark and f"attrs = {{{mark}}} "
        self.write(f"    {given}outs({initial.name} : {initial.type}) {marks}{{", False)

        elements = [Scalar(self.emit, self.make_name(), it.dtype) for it, _ in operands]
        self.write(
            f"^bb0({', '.join(f'{it.name}: {it.type}' for it in elements)}):", False
        )
        with self.nest():
            result = body(*elements).to(initial.dtype)
            self.write(f"linalg.yield {result.name} : {result.type}", False)
        self.write(f"}} -> {initial.type}")
        return Tensor(name, initial.stored, initial.order)

    def map(
        self, spec: Spec, inputs: Sequence[Access], body: Callable[..., Scalar]
    ) -> Tensor:
        """Computes each element of a new tensor from one of each input."""
        output = (self.empty(spec), name_loops(spec.rank))
        return self.generic(inputs, output, spec.rank, lambda *it: body(*it[:-1]))

    def loop(
        self, trips: str, initial: Tensor, body: Callable[[str, Tensor], Tensor]
    ) -> Tensor:
        """`body` takes the number of the trip and the tensor, and gives the next."""
        bounds = f"{self.size(0)} to {trips} step {self.size(1)}"
        name, trip, carried = (self.make_name() for _ in range(3))
        self.write(
            f"{name} = scf.for {trip} = {bounds} "
            f"iter_args({carried} = {initial.name}) -> ({initial.type}) {{",
            False,
        )
        with self.nest():
            result = body(trip, replace(initial, name=carried))
            self.write(f"scf.yield {result.name} : {result.type}", False)
        self.write("}")
        return replace(initial, name=name)

    def cast(self, tensor: Tensor, shape: Sequence[Size]) -> Tensor:
        """Gives `tensor` other expressions for the same sizes."""
        stored = Spec(tuple(shape[it] for it in tensor.order), tensor.dtype)
        name = tensor.name
        if stored.type != tensor.type:
            name = self.emit(f"tensor.cast {name} : {tensor.type} to {stored.type}")
        return Tensor(name, stored, tensor.order)

    def convert(self, tensor: Tensor, dtype: torch.dtype) -> Tensor:
        if tensor.dtype == dtype:
            return tensor
        stored = Tensor.dense(tensor.name, tensor.stored)
        spec = Spec(stored.shape, dtype)
        converted = self.map(spec, [broadcast(stored, spec.shape)], lambda it: it)
        return Tensor(converted.name, spec, tensor.order)

    def expand(self, tensor: Tensor, spec: Spec) -> Tensor:
        """Returns `tensor` broadcast and converted, with its dimensions in order."""
        if tensor == Tensor.dense(tensor.name, spec):
            return tensor
        return self.map(spec, [broadcast(tensor, spec.shape)], lambda it: it)

    def arrange(self, tensor: Tensor) -> Tensor:
        return self.expand(tensor, Spec(tensor.shape, tensor.dtype))

    def extract(self, tensor: Tensor, indices: Sequence[Scalar]) -> Scalar:
        place = ", ".join(indices[it].to_index() for it in tensor.order)
        name = self.emit(f"tensor.extract {tensor.name}[{place}] : {tensor.type}")
        return Scalar(self.emit, name, tensor.dtype)

    def require(self, condition: Any, message: str) -> None:
        self.write(f"cf.assert {self.size.test(condition)}, {quote(message)}")
