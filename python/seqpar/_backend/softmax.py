"""Finds attention that a model spells out, as softmax(q @ k * scale + bias) @ v.

From the second product, a walk goes back through the softmax to the first product. On
the way may stand only steps that fold into the scale and the bias, and whose results
nothing else uses.
"""

import math
from typing import Any

import torch
from torch.fx import GraphModule, Node
from torch.fx.experimental.symbolic_shapes import (
    guard_scalar,
    statically_known_true,
    sym_eq,
)

from seqpar._backend.nodes import Inserter, aten, get_value
from seqpar._importer.rewrites import fits_kernel

PRODUCTS = (aten.matmul.default, aten.bmm.default)
SOFTMAXES = (aten.softmax.int, aten._softmax.default)
COPIES = (aten.clone.default, aten.alias.default, aten._to_copy.default)
VIEWS = (aten.view.default, aten._unsafe_view.default, aten.expand.default)
FACTORS = (aten.mul.Tensor, aten.mul.Scalar)
DIVISORS = (aten.div.Tensor, aten.div.Scalar)
TERMS = (aten.add.Tensor, aten.sub.Tensor)
MASKS = (aten.masked_fill.Scalar, aten.where.self, aten.where.ScalarOther)

# Adding such a number leaves no trace of a score, and so is the same as writing it.
ABSORBING = -1e30
# Writing this hides a key as well, as long as no other number competes with it.
HIDING = -1e4
# Steps between a softmax and a product, in what is still called an attention.
FARTHEST = 10


def is_tensor(operand: Any) -> bool:
    return torch.is_tensor(get_value(operand))


def is_private(node: Node) -> bool:
    return len(node.users) == 1


def are_equal(first: Any, second: Any) -> bool:
    return len(first) == len(second) and statically_known_true(
        sym_eq(tuple(first), tuple(second))
    )


def has_hint(number: Any) -> bool:
    return isinstance(number, int | float) or number.node.has_hint()


def read_number(operand: Any) -> float | None:
    """Of a constant, also where it has been made a tensor."""
    if not isinstance(operand, Node):
        return float(operand) if isinstance(operand, int | float) else None
    value = get_value(operand)
    if not torch.is_tensor(value):
        # The kernels take a constant scale, so a symbolic one gets a guard.
        return float(guard_scalar(value)) if has_hint(value) else None
    number = None
    if operand.target is aten.scalar_tensor.default:
        number = read_number(operand.args[0])
    elif operand.target is aten.full.default and not value.ndim:
        number = read_number(operand.args[1])
    elif operand.op == "get_attr" and not value.ndim:
        return getattr(operand.graph.owning_module, str(operand.target)).item()  # type: ignore[no-any-return]
    elif operand.target in (*COPIES, aten.lift_fresh_copy.default):
        number = read_number(operand.args[0])
    return None if number is None else torch.tensor(number).to(value.dtype).item()


def keeps_scores(node: Node) -> bool:
    """Whether it at most converts them, or regroups the batch and the heads."""
    if node.target not in (*COPIES, *VIEWS):
        return False
    before, after = get_value(node.args[0]), get_value(node)
    return (
        after.is_floating_point()
        and after.device == before.device
        and are_equal(after.shape[-2:], before.shape[-2:])
        and are_equal([after.numel()], [before.numel()])
    )


def list_earlier(node: Node) -> list[Any]:
    """The operands that might be the scores before this step."""
    args = node.args
    if keeps_scores(node):
        return [args[0]]
    if node.target in (*FACTORS, *DIVISORS):
        pairs = [args, args[::-1]] if node.target in FACTORS else [args]
        return [it for it, factor in pairs if (read_number(factor) or 0) > 0]
    if node.target in TERMS and not node.kwargs:
        return list(args if node.target is aten.add.Tensor else args[:1])
    if node.target is aten.masked_fill.Scalar:
        pairs = [(args[0], args[2])]
    else:
        pairs = [args[1:], args[:0:-1]] if node.target in MASKS else []
    return [it for it, filling in pairs if (read_number(filling) or 0) <= HIDING]


def find_steps(node: Any) -> list[Node] | None:
    """From the first product to `node`."""
    if not is_tensor(node) or not is_private(node):
        return None
    if node.target in PRODUCTS:
        return [node] if min(get_value(it).ndim for it in node.args) > 2 else None
    for operand in list_earlier(node):
        is_whole = keeps_scores(node) or (
            is_tensor(operand)
            and are_equal(get_value(operand).shape, get_value(node).shape)
        )
        if is_whole and (steps := find_steps(operand)):
            return [*steps, node]
    return None


def find_softmax(node: Any) -> Node | None:
    while is_private(node) and keeps_scores(node):
        node = node.args[0]
    if node.target not in SOFTMAXES or not is_private(node):
        return None
    return node if node.args[1] in (-1, get_value(node).ndim - 1) else None


class Scores:
    """The product of queries and keys, times `scale`, plus `bias`."""

    def __init__(self, add: Inserter, first: Node, shape: list[Any]) -> None:
        self.add, self.shape, self.last = add, shape, first
        self.scale = 1.0
        self.bias: Node | None = None
        self.hidden_keys: list[Node] = []
        """Padding, whose scores the model overwrites even if they are NaN."""
        self.terms = 0
        self.is_exact = True

    def regroup(self, tensor: Node, like: Node, last: list[Any] | None = None) -> Node:
        """Takes the batch and the heads from those of `like` to those of `shape`."""
        sizes = self.add.get_shape(like)[:-2]
        if are_equal(*([get_value(it) for it in a] for a in (sizes, self.shape))):
            return tensor
        last = last or ([1, 1, *self.add.get_shape(tensor)])[-2:]
        whole = self.add(aten.expand.default, tensor, [*sizes, *last])
        return self.add(aten.reshape.default, whole, [*self.shape, *last])

    def take_mask(self, step: Node, dtype: torch.dtype) -> Node:
        if step.target is aten.masked_fill.Scalar:
            test, is_hidden, filling = step.args[1], True, step.args[2]
        else:
            test, is_hidden = step.args[0], step.args[2] is self.last
            filling = step.args[1 if is_hidden else 2]
        number = read_number(filling)
        assert number
        assert isinstance(test, Node)
        if number > ABSORBING:
            self.is_exact, number = False, torch.finfo(torch.float32).min
            dtype = torch.promote_types(dtype, torch.float32)
        test = self.regroup(test, step)
        if math.isfinite(number) and get_value(test).shape[-2:-1] in ((), (1,)):
            hidden = test if is_hidden else self.add(aten.logical_not.default, test)
            self.hidden_keys.append(hidden)
        filled, zero = (
            self.add(
                aten.full.default, [], it, dtype=dtype, device=get_value(test).device
            )
            for it in (number, 0)
        )
        pair = [filled, self.bias or zero]
        return self.add(aten.where.self, test, *(pair if is_hidden else pair[::-1]))

    def take(self, step: Node) -> None:
        dtype = get_value(step).dtype
        if step.target in (*FACTORS, *DIVISORS):
            number = read_number(step.args[step.args[0] is self.last])
            assert number
            # A number that stands in for a mask's may then hide more, or less.
            self.terms += not self.is_exact
            factor = number if step.target in FACTORS else 1 / number
            self.scale *= factor
            self.bias = self.bias and self.add(aten.mul.Tensor, self.bias, factor)
        elif step.target in MASKS:
            self.bias = self.take_mask(step, dtype)
            self.terms += 1
        elif step.target in TERMS:
            term: Any = step.args[step.args[0] is self.last]
            # A softmax is the same after a shift of all its operands.
            if is_tensor(term):
                term = self.regroup(self.add.convert(term, dtype), step)
                if step.target is aten.sub.Tensor:
                    term = self.add(aten.neg.default, term)
                self.bias = (
                    self.add(aten.add.Tensor, self.bias, term) if self.bias else term
                )
            self.terms += 1
        self.last = step


def fuse(product: Node, steps: list[Node]) -> Node | None:
    add, first = Inserter(product), steps[0]
    # The form with a dimension for the heads, if the scores have it at any step.
    model = max(reversed(steps), key=lambda it: get_value(it).ndim)
    result = get_value(product)
    if get_value(model).ndim > 4 or not are_equal(
        result.shape[:-1], get_value(product.args[0]).shape[:-1]
    ):
        return None
    scores = Scores(add, first, add.get_shape(model)[:-2])
    for step in steps[1:]:
        scores.take(step)
    if not scores.is_exact and scores.terms > 1:
        return None

    dtype = torch.promote_types(get_value(first).dtype, result.dtype)

    def prepare(tensor: Any, like: Node) -> Node:
        tensor = scores.regroup(add.convert(tensor, dtype), like)
        whole = [*scores.shape, *add.get_shape(tensor)[-2:]]
        return widen(add(aten.expand.default, tensor, whole))

    def widen(tensor: Node) -> Node:
        is_narrow = len(scores.shape) == 1 and get_value(tensor).ndim == 3
        return add(aten.unsqueeze.default, tensor, 0) if is_narrow else tensor

    operands = [
        prepare(first.args[0], first),
        prepare(add(aten.transpose.int, first.args[1], -2, -1), first),
        prepare(product.args[1], product),
    ]
    for hidden in scores.hidden_keys:
        while get_value(hidden).ndim < 2:
            hidden = add(aten.unsqueeze.default, hidden, 0)
        hidden = widen(add(aten.transpose.int, hidden, -2, -1))
        operands[1] = add(aten.masked_fill.Scalar, operands[1], hidden, 0)
    if scores.bias:
        is_kept = get_value(scores.bias).dtype == dtype
        bias = add.convert(scores.bias, dtype if is_kept else torch.float32)
        while get_value(bias).ndim < 2:
            bias = add(aten.unsqueeze.default, bias, 0)
        operands.append(widen(bias))
    if not fits_kernel(*map(get_value, operands)) or not math.isfinite(scores.scale):
        return None
    fused = add(
        aten.scaled_dot_product_attention.default, *operands, scale=scores.scale
    )
    # Models go on to put the rows before the heads, by a copy that the graph keeps.
    fused = add(aten.clone.default, fused, memory_format=torch.contiguous_format)
    fused = add(aten.view.default, fused, [*add.get_shape(product)[:-1], -1])
    return add.convert(fused, result.dtype)


def follows_from(node: Any, targets: tuple[Any, ...], steps: int) -> Node | None:
    if not is_tensor(node) or get_value(node).ndim < 3 or not steps:
        return None
    if node.target in targets:
        return node  # type: ignore[no-any-return]
    found = (follows_from(it, targets, steps - 1) for it in node.all_input_nodes)
    return next(filter(None, found), None)


def fuse_attentions(module: GraphModule) -> list[Node]:
    """Returns the softmax of each attention that stays as the model spells it."""
    left = []
    for node in list(module.graph.nodes):
        if node.target not in PRODUCTS or get_value(node.args[1]).ndim < 3:
            continue
        softmax = find_softmax(node.args[0])
        steps = softmax and find_steps(softmax.args[0])
        if steps and (fused := fuse(node, steps)):
            node.replace_all_uses_with(fused)
            continue
        softmax = follows_from(node.args[0], SOFTMAXES, FARTHEST)
        if softmax and follows_from(softmax, PRODUCTS, FARTHEST):
            left.append(softmax)
    return left
