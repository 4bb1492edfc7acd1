"""Adds ops to a graph that has been traced."""

from collections.abc import Iterable
from typing import Any, NoReturn

import torch
from torch._dispatch.python import enable_python_dispatcher
from torch._subclasses import FakeTensor
from torch.fx import GraphModule, Node
from torch.fx.node import map_arg

aten: Any = torch.ops.aten

PLACE = ("stack_trace", "nn_module_stack")
NUMBERS = (torch.SymInt, torch.SymFloat, torch.SymBool, int, float)


def get_value(node: Any) -> Any:
    """The fake tensor or the symbolic number of a node. Anything else is its own."""
    return node.meta.get("val") if isinstance(node, Node) else node


def find_fake_mode(values: Iterable[Any]) -> Any:
    """That of the tensors, which is not the one that Dynamo hands to a back end."""
    return next(it.fake_mode for it in values if isinstance(it, FakeTensor))


def formula() -> NoReturn:
    """The target of a node that stands for its symbolic value."""
    raise AssertionError("a formula is printed, not called")


def is_number(node: Node) -> bool:
    return isinstance(get_value(node), NUMBERS)


def is_foreign(node: Node) -> bool:
    """An op from outside ATen may have effects that its schema does not show."""
    return getattr(node.target, "namespace", "aten") not in ("aten", "prims")


def reads_number(node: Node) -> bool:
    return node.target in (aten._local_scalar_dense.default, aten.item.default)


def detach_numbers(module: GraphModule) -> None:
    """So that no tensor has to be computed, or gathered, for the sake of its size."""
    for node in module.graph.nodes:
        is_derived = not reads_number(node) and not node.meta.get("unbacked_bindings")
        if node.op == "call_function" and is_number(node) and is_derived:
            node.target, node.args, node.kwargs = formula, (), {}


def drop_unused(module: GraphModule) -> None:
    def is_needed(node: Node) -> bool:
        return (
            is_foreign(node)
            or reads_number(node)
            or node.is_impure()
            or bool(node.meta.get("unbacked_bindings"))
        )

    module.graph.eliminate_dead_code(is_needed)


class Inserter:
    """Its ops stand before `anchor`, and at its place in the model."""

    def __init__(self, anchor: Node) -> None:
        self.anchor = anchor
        self.mode = find_fake_mode(map(get_value, anchor.graph.nodes))

    def __call__(self, op: Any, *args: Any, **kwargs: Any) -> Node:
        graph = self.anchor.graph
        with graph.inserting_before(self.anchor):
            node = graph.call_function(op, args, kwargs)
        values, options = map_arg((args, kwargs), get_value)
        with self.mode, enable_python_dispatcher(), torch._C._DisableAutocast():
            node.meta = {it: self.anchor.meta.get(it) for it in PLACE}
            node.meta["val"] = op(*values, **options)
        return node
