"""Writes one node of a graph, by its emitter."""

import operator
from collections.abc import Callable
from typing import Any

import torch
from torch.fx import Node
from torch.fx.node import map_arg

from seqpar._errors import UnsupportedError
from seqpar._importer import dense, elementwise, shapes  # noqa: F401 (they fill the table)
from seqpar._importer.builder import Builder, Spec
from seqpar._importer.table import EMITTERS


def emit(b: Builder, node: Node, look_up: Callable[[Node], Any]) -> Any:
    """Raises UnsupportedError unless the result will be PyTorch's."""
    if node.target is not operator.getitem and str(node.target) not in EMITTERS:
        raise UnsupportedError
    args, kwargs = map_arg((node.args, node.kwargs), look_up)
    if node.target is operator.getitem:
        return operator.getitem(*args)
    schema: Any = node.target
    rest = [
        kwargs.get(it.name, it.default_value)
        for it in schema._schema.arguments[len(args) :]
    ]
    value = node.meta["val"]
    out = (
        Spec.of(value)
        if isinstance(value, torch.Tensor)
        else [Spec.of(it) for it in value]
    )
    return EMITTERS[str(node.target)](b, out, *args, *rest)
