"""Sizes that follow from the shapes of the arguments, and conditions on them."""

from collections.abc import Callable
from functools import reduce
from typing import Any, TypeAlias

import sympy
import torch
from torch.fx.experimental.symbolic_shapes import ShapeEnv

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


def is_known(environment: ShapeEnv, condition: Any) -> bool:
    """Whether it follows from what the trace has assumed. This adds no guard."""
    condition = sympy.sympify(condition)
    if condition.free_symbols:
        condition = environment._maybe_evaluate_static(condition)
    return condition is sympy.true


def get_size(value: Any) -> Size:
    if isinstance(value, torch.SymInt) and not value.node.expr.is_Atom:
        # Broadcasts and empty tensors are told by static sizes.
        for size in (0, 1):
            if is_known(value.node.shape_env, sympy.Eq(value.node.expr, size)):
                return size
    if isinstance(value, torch.SymInt | torch.SymFloat | torch.SymBool):
        value = value.node.expr
    return int(value) if isinstance(value, sympy.Integer) else value


def is_static(size: Size) -> bool:
    return isinstance(get_size(size), int)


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
        if condition in (sympy.true, sympy.false):
            return self.emit(f"arith.constant {str(condition).lower()}")
        if isinstance(condition, sympy.And | sympy.Or):
            operation = "andi" if isinstance(condition, sympy.And) else "ori"
            return self.fold(operation, [self.test(it) for it in condition.args], "i1")
        if not condition.is_Relational:
            raise UnsupportedError(f"the condition {condition}")
        a, b = self(condition.lhs), self(condition.rhs)
        return self.emit(f"arith.cmpi {PREDICATES[condition.rel_op]}, {a}, {b} : index")
