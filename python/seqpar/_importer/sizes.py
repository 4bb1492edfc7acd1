"""Sizes that follow from the shapes of the arguments, and conditions on them."""

from collections.abc import Callable
from functools import reduce
from typing import Any, TypeAlias

import sympy
import torch

from seqpar._errors import UnsupportedError

Size: TypeAlias = Any
"""An int, or a SymPy expression."""

OPERATIONS = {
    "Add": "addi",
    "Mul": "muli",
    "Min": "minsi",
    "Max": "maxsi",
    "FloorDiv": "floordivsi",
    "CleanDiv": "floordivsi",
}
PREDICATES = {"==": "eq", "!=": "ne", "<": "slt", "<=": "sle", ">": "sgt", ">=": "sge"}


def get_size(value: Any) -> Size:
    if isinstance(value, torch.SymInt | torch.SymFloat | torch.SymBool):
        value = value.node.expr
    return int(value) if isinstance(value, sympy.Integer) else value


def is_static(size: Size) -> bool:
    return isinstance(get_size(size), int)


def sample(size: Size) -> int:
    """A value at which sizes are equal only if they always are, and divide evenly."""
    if is_static(size):
        return int(size)
    values = {
        it: 5040 * sympy.nextprime(1009 * int.from_bytes(it.name.encode()))
        for it in size.free_symbols
    }
    return int(size.xreplace(values))


class SizeEmitter:
    """Computes each size once in a function, whose `symbols` have values."""

    def __init__(self, emit: Callable[[str], str], symbols: dict[Any, str]) -> None:
        self.emit = emit
        self.values: dict[Any, str] = dict(symbols)

    def __call__(self, size: Size) -> str:
        size = sympy.sympify(size)
        if size not in self.values:
            self.values[size] = self.compute(size)
        return str(self.values[size])

    def compute(self, size: Size) -> str:
        kind = type(size).__name__
        if size.is_Integer:
            return self.emit(f"arith.constant {size} : index")
        if kind in OPERATIONS:
            return self.fold(OPERATIONS[kind], [self(it) for it in size.args], "index")
        if (
            kind in ("Pow", "PowByNatural")
            and size.args[1].is_Integer
            and size.args[1] > 0
        ):
            return self.fold("muli", [self(size.args[0])] * size.args[1], "index")
        if kind in ("Mod", "PythonMod"):
            whole, part = (self(it) for it in size.args)
            times = self.fold("floordivsi", [whole, part], "index")
            taken = self.fold("muli", [times, part], "index")
            return self.fold("subi", [whole, taken], "index")
        raise UnsupportedError(f"the size {size}")

    def fold(self, operation: str, values: list[str], kind: str) -> str:
        return reduce(
            lambda a, b: self.emit(f"arith.{operation} {a}, {b} : {kind}"), values
        )

    def test(self, condition: Any) -> str:
        if isinstance(condition, sympy.And | sympy.Or):
            operation = "andi" if isinstance(condition, sympy.And) else "ori"
            return self.fold(operation, [self.test(it) for it in condition.args], "i1")
        if not condition.is_Relational:
            raise UnsupportedError(f"the condition {condition}")
        a, b = self(condition.lhs), self(condition.rhs)
        return self.emit(f"arith.cmpi {PREDICATES[condition.rel_op]}, {a}, {b} : index")
