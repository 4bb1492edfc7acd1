"""Writes one node of a graph, by its emitter."""

import operator
from collections.abc import Callable
from typing import Any

import torch
from torch.fx import Node
from torch.fx.node import map_arg
from torch.utils._pytree import tree_leaves

from seqpar._errors import UnsupportedError
from seqpar._importer import (  # noqa: F401 (they fill the table)
    attention,
    dense,
    elementwise,
    fills,
    lookups,
    norms,
    reductions,
    shapes,
    windows,
    writes,
)
from seqpar._importer.builder import Builder, Spec
from seqpar._importer.pairs import Pairs
from seqpar._importer.scalars import get_type
from seqpar._importer.table import EMITTERS, FROM_COMPLEX, TO_COMPLEX


def is_complex(value: Any) -> bool:
    if isinstance(value, Node):
        value = value.meta["val"]
    return value.is_complex() if torch.is_tensor(value) else isinstance(value, complex)


def check_tensors(node: Node) -> None:
    if node.meta.get("unbacked_bindings"):
        raise UnsupportedError("a size that depends on data")
    for value in tree_leaves([it.meta["val"] for it in [node, *node.all_input_nodes]]):
        if isinstance(value, torch.Tensor):
            if value.layout != torch.strided or value.is_nested:
                raise UnsupportedError("a tensor that is not dense")
            get_type(Spec.of(value).dtype)


def emit(b: Builder, node: Node, look_up: Callable[[Node], Any]) -> Any:
    """Raises UnsupportedError unless the result will be PyTorch's."""
    if node.target is operator.getitem:
        return operator.getitem(*map_arg(node.args, look_up))
    name = str(node.target)
    if name not in EMITTERS:
        raise UnsupportedError
    check_tensors(node)
    value = node.meta["val"]
    is_single = isinstance(value, torch.Tensor)
    outs = [Spec.of(it) for it in ([value] if is_single else value)]
    table = EMITTERS
    if any(map(is_complex, tree_leaves(value))):
        table = TO_COMPLEX
    elif any(map(is_complex, tree_leaves([node.args, dict(node.kwargs)]))):
        table = FROM_COMPLEX
    if name not in table:
        raise UnsupportedError("complex numbers")

    if all(0 in it.shape for it in outs):
        results = [b.empty(it) for it in outs]
    else:

        def get_operand(operand: Node) -> Any:
            return Pairs(look_up(operand)) if is_complex(operand) else look_up(operand)

        args, kwargs = map_arg((node.args, node.kwargs), get_operand)
        schema: Any = node.target
        rest = [
            kwargs.get(it.name, it.default_value)
            for it in schema._schema.arguments[len(args) :]
        ]
        made = table[name](b, outs[0] if is_single else outs, *args, *rest)
        results = [
            b.cast(it, out.shape)
            for it, out in zip([made] if is_single else made, outs, strict=True)
        ]
    return results[0] if is_single else results
