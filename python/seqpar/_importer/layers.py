"""Composite ops in terms of products and attention that keep the rows a dimension."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from torch import Tensor
from torch.nn import functional

KEY_PADDING = 1


def contract_as_product(
    otherwise: Callable[..., Tensor],
    equation: str,
    tensors: Sequence[Tensor],
    **options: Any,
) -> Tensor:
    """PyTorch's own einsum folds all dimensions into three."""
    found = re.fullmatch(r"(\w+),(\w+)->(\w+)", equation.replace(" ", ""))
    if found and all(len(set(it)) == len(it) for it in found.groups()):
        left, right, out = found.groups()
        batch = [it for it in out if it in left and it in right]
        rows = [it for it in left if it in out and it not in right]
        columns = [it for it in right if it in out and it not in left]
        depth = [it for it in left if it in right and it not in out]
        if (
            len(rows) == len(columns) == len(depth) == 1
            and len(left) == len(right) == len(out) == len(batch) + 2
        ):
            x = permute(tensors[0], left, batch + rows + depth)
            y = permute(tensors[1], right, batch + depth + columns)
            # An einsum also broadcasts the dimension that it sums over.
            if x.shape[-1] == y.shape[-2]:
                return permute(x @ y, batch + rows + columns, out)
    return otherwise(equation, tensors, **options)


def permute(x: Tensor, letters: Sequence[str], wanted: Sequence[str]) -> Tensor:
    order = [letters.index(it) for it in wanted]
    return x if order == sorted(order) else x.permute(order)


def encode(
    x: Tensor,
    width: int,
    heads: int,
    in_weight: Tensor,
    in_bias: Tensor,
    out_weight: Tensor,
    out_bias: Tensor,
    uses_gelu: bool,
    is_norm_first: bool,
    epsilon: float,
    *rest: Any,
) -> Any:
    """The fast path of nn.TransformerEncoderLayer. It takes any mask for truths."""
    first_norm, second_norm, up, down = (rest[it : it + 2] for it in range(0, 8, 2))
    mask, mask_type = (*rest[8:], None, None)[:2]
    if x.is_nested:
        return NotImplemented
    if mask is not None:
        mask = (mask[:, None, None] if mask_type == KEY_PADDING else mask) == 0

    def attend(y: Tensor) -> Tensor:
        parts = functional.linear(y, in_weight, in_bias).chunk(3, -1)
        q, k, v = (it.unflatten(-1, (heads, -1)).transpose(1, 2) for it in parts)
        y = functional.scaled_dot_product_attention(q, k, v, mask)
        return functional.linear(y.transpose(1, 2).flatten(2), out_weight, out_bias)

    def feed(y: Tensor) -> Tensor:
        y = functional.linear(y, *up)
        return functional.linear(functional.gelu(y) if uses_gelu else y.relu(), *down)

    for step, (weight, bias) in [(attend, first_norm), (feed, second_norm)]:
        if is_norm_first:
            x = x + step(functional.layer_norm(x, [width], weight, bias, epsilon))
        else:
            x = functional.layer_norm(x + step(x), [width], weight, bias, epsilon)
    return x
