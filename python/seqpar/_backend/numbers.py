"""The symbolic numbers of a graph, and where it learns each.

PyTorch gives each dynamic size as a formula in symbols. Cutting a graph into stages
would part a formula from the op that first had its symbols. So each symbol is traced to
a place where it can be read, such as a dimension of an input, and a stage computes the
formulas that it needs from those.
"""

from collections.abc import Callable, Iterator
from functools import cache
from types import CodeType
from typing import Any

import sympy
import torch
from torch.fx import Graph, Node
from torch.fx.experimental.symbolic_shapes import SYMPY_INTERP
from torch.utils._pytree import tree_leaves
from torch.utils._sympy.printers import PythonPrinter

from seqpar._backend.nodes import NUMBERS, aten, formula, get_value, is_number
from seqpar._errors import UnsupportedError
from seqpar._importer.sizes import SizeEmitter, get_size

SMALL = 1 << 31
# As long as all operands but one are constant.
LINEAR = ("Mul", "FloorDiv", "CleanDiv", "Mod", "PythonMod")


def list_formulas(node: Node) -> list[Any]:
    """The sizes of its results, or its own value, as far as they are not constant."""
    numbers = [
        get_size(number)
        for it in tree_leaves(get_value(node))
        for number in (it.shape if torch.is_tensor(it) else [it])
        if isinstance(number, NUMBERS)
    ]
    return [it for it in numbers if isinstance(it, sympy.Basic) and it.free_symbols]


@cache
def is_computable(size: Any) -> bool:
    try:
        SizeEmitter(str, dict.fromkeys(size.free_symbols, ""))(size)
    except UnsupportedError:
        return False
    return True


def list_readings(node: Node) -> Iterator[tuple[Any, tuple[Any, ...]]]:
    """Each number that `node` gives, with the op and the arguments that read it."""
    value = get_value(node)
    if isinstance(value, NUMBERS):
        yield value, ()
    elif torch.is_tensor(value) and value.layout == torch.strided:
        for dim in range(value.ndim):
            yield value.shape[dim], (aten.sym_size.int, dim)
            yield value.stride(dim), (aten.sym_stride.int, dim)
        yield value.storage_offset(), (aten.sym_storage_offset.default,)


class Symbols:
    def __init__(self, graph: Graph) -> None:
        self.readings: dict[Any, tuple[Node, tuple[Any, ...]]] = {}
        for node in graph.nodes:
            for number, reading in list_readings(node):
                symbol = get_size(number)
                if node.target is not formula and isinstance(symbol, sympy.Symbol):
                    self.readings.setdefault(symbol, (node, reading))

        tensors = [it for it in graph.nodes if not is_number(it)]
        sizes = {size for it in tensors for size in list_formulas(it)}
        self.of_sizes = {it for size in sizes for it in sympy.preorder_traversal(size)}

    def list_unknowns(self, number: Any) -> list[Any]:
        """What compiled code must be told in order to compute `number`.

        It computes what cannot overflow, so that it sees how lengths are related: sizes
        of tensors, and small multiples and sums of those. Python computes all else.
        """
        if isinstance(number, sympy.logic.boolalg.Boolean) and not number.is_Symbol:
            raise UnsupportedError("a truth value that follows from sizes")
        if not number.free_symbols:
            return []
        is_small = all(abs(it) < SMALL for it in number.atoms(sympy.Number))
        if not (number.is_integer and is_small):
            return [number]
        if number in self.of_sizes and is_computable(number):
            return sorted(number.free_symbols, key=str)
        variables = sum(not it.is_Integer for it in number.args)
        kind = type(number).__name__
        if kind in ("Add", "Min", "Max") or (kind in LINEAR and variables == 1):
            unknowns = [it for part in number.args for it in self.list_unknowns(part)]
            if self.of_sizes.issuperset(unknowns):
                return unknowns
        return [number]

    def find_sources(self, number: Any) -> list[Node]:
        symbols = sorted(getattr(number, "free_symbols", ()), key=str)
        if any(it not in self.readings for it in symbols):
            raise UnsupportedError(f"it does not say what the size {number} is")
        return [self.readings[it][0] for it in symbols]

    def list_values(
        self, number: Any, graph: Graph, copy: Callable[[Node], Node]
    ) -> dict[str, Node]:
        """Reads its symbols in `graph`, in which `copy` finds the nodes of this one."""
        values = {}
        for symbol in sorted(number.free_symbols, key=str):
            node, reading = self.readings[symbol]
            node = copy(node)
            if reading:
                node = graph.call_function(reading[0], (node, *reading[1:]))
            values[str(symbol)] = node
        return values


def print_formula(number: Any) -> str:
    return str(PythonPrinter().doprint(number))


@cache
def compile_formula(text: str) -> CodeType:
    return compile(text, "<formula>", "eval")


def evaluate(text: str, values: dict[str, Any]) -> Any:
    """As PyTorch does with the formulas in its guards."""
    return eval(compile_formula(text), SYMPY_INTERP, values)
