"""Finds a graph's attentions: the fused op, and what looks like one that is spelt out.

Nothing is rewritten here. The compiler proves which products and softmax are an
attention, and fuses them. So a wrong guess costs speed, and never changes a result.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch.fx import Node

from seqpar._importer.rewrites import MAX_HEAD_SIZE_ON_GPU
from seqpar._importer.shapes import RESHAPES
from seqpar._importer.sizes import get_size
from seqpar._pytorch import guess_size

PRODUCTS = {"matmul", "mm", "bmm"}
LAYERS = (*PRODUCTS, "linear", "conv", "scaled_dot_product_attention")
SOFTMAXES = {"softmax", "_softmax"}
EXPONENTIALS = {"exp", "exp2"}
# What moves, scales, masks and normalizes scores, and guards a query without keys.
STEPS = {
    *SOFTMAXES,
    *EXPONENTIALS,
    *(it.partition(".")[0] for it in RESHAPES.split()),
    *("permute", "transpose", "t", "expand", "alias", "detach", "dropout", "getitem"),
    *("to", "_to_copy", "type_as", "clone", "contiguous", "copy"),
    *("add", "sub", "rsub", "mul", "div", "neg", "reciprocal", "log", "abs"),
    *("sum", "max", "amax", "maximum", "clamp", "clamp_min", "any", "all"),
    *("where", "masked_fill", "eq", "ne", "lt", "gt", "logical_not", "bitwise_not"),
    *("bitwise_and", "bitwise_or", "logical_and", "logical_or", "full_like"),
}
# Steps between a softmax and a product, in what is still called an attention.
FARTHEST = 16


@dataclass
class Attention:
    last: Node
    """The fused op, or the product with the values."""
    rows: Any
    softmax: Node | None = None
    steps: set[Node] = field(default_factory=set)
    """The product of queries and keys, and what follows from it beside `last`."""
    head_sizes: list[Any] = field(default_factory=list)
    may_fuse: bool = True


def get_name(node: Node) -> str:
    return getattr(node.target, "__name__", "").partition(".")[0]


def get_shape(node: Any) -> Any:
    return getattr(node.meta.get("val"), "shape", ())


def count_elements(node: Node) -> int:
    return int(guess_size(node.meta["val"].numel()))


def is_fused_attention(node: Node) -> bool:
    return str(node.target) == "aten.scaled_dot_product_attention.default"


def list_operands(node: Node) -> list[Node]:
    return node.all_input_nodes


def list_users(node: Node) -> list[Node]:
    """Without those that only read a size, or check one."""
    kinds = torch.Tensor, tuple, list
    return [
        it
        for it in node.users
        if it.op == "output" or isinstance(it.meta.get("val"), kinds)
    ]


def list_near(start: Node, list_next: Callable[[Node], list[Node]]) -> list[Node]:
    """The nearest come first. No path leads through a layer, or through a vector."""
    distances = {start: 0}
    for node in (found := [start]):
        is_passed = not get_name(node).startswith(LAYERS) and len(get_shape(node)) > 1
        if node is start or (is_passed and distances[node] < FARTHEST):
            new = [it for it in list_next(node) if it not in distances]
            distances |= dict.fromkeys(new, distances[node] + 1)
            found += new
    return found[1:]


def is_product(node: Node) -> bool:
    """A batch of rows times one matrix is a linear layer."""
    ranks = [len(get_shape(it)) for it in node.args if get_name(node) in PRODUCTS]
    return ranks == [2, 2] or min(ranks, default=0) > 2


def find_steps(first: Node, last: Node) -> set[Node] | None:
    """None if the scores have another use, or pass through an activation."""
    steps, waiting = {first}, [first]
    while waiting:
        for user in list_users(waiting.pop()):
            if user is last or user in steps:
                continue
            if get_name(user) not in STEPS:
                return None
            if user < last or last not in list_near(user, list_operands):
                steps.add(user)
                waiting.append(user)
            # Only the division by the sum, and its guard, may come after the product.
            elif get_name(user) not in ("div", "mul", "where", "masked_fill"):
                return None
    return steps


def find_keys(node: Node) -> tuple[Node, int] | None:
    """If `node` normalizes scores, gives them and the dimension of their keys."""
    if get_name(node) in SOFTMAXES:
        return node, node.args[1]  # type: ignore[return-value]
    if get_name(node) not in EXPONENTIALS:
        return None
    # The sum comes before the exponential where its logarithm is subtracted.
    for it in [*list_near(node, list_users), *list_near(node, list_operands)]:
        dims: Any = it.args[1] if get_name(it) == "sum" and len(it.args) > 1 else None
        if dims and count_elements(it.all_input_nodes[0]) == count_elements(node):
            return it.all_input_nodes[0], dims[-1]
    return None


def read_spelling(softmax: Node) -> Attention | None:
    if not (keys := find_keys(softmax)):
        return None
    before, after = list_near(softmax, list_operands), list_near(softmax, list_users)
    firsts, last = [*filter(is_product, before)], next(filter(is_product, after), None)
    if not firsts or not last:
        return None
    rows, head_size = get_shape(last)[-2:]
    if last.args[0] not in (softmax, *after):
        rows, head_size = head_size, rows
    # An einsum folds a group of heads into the rows of its product.
    sizes = get_shape(keys[0])
    if get_size(rows) not in map(get_size, sizes) and len(sizes) > 1:
        rows = sizes[keys[1] % len(sizes) - 1]

    attention = Attention(last, rows, softmax, {firsts[0], softmax}, may_fuse=False)
    for first in firsts:
        is_whole = count_elements(first) == count_elements(softmax)
        if is_whole and (steps := find_steps(first, last)):
            value = first.meta["val"]
            attention.steps = steps
            attention.head_sizes = [get_shape(first.args[0])[-1], head_size]
            largest = max(map(guess_size, attention.head_sizes))
            attention.may_fuse = value.dtype != torch.float64 and not (
                value.is_cuda and largest > MAX_HEAD_SIZE_ON_GPU
            )
            break
    return attention


def find_attentions(nodes: Iterable[Node]) -> list[Attention]:
    found: dict[Node, Attention] = {}
    for node in nodes:
        if is_fused_attention(node):
            found[node] = Attention(node, get_shape(node)[-2])
        elif attention := read_spelling(node):
            found[attention.last] = attention
    return list(found.values())
