"""Convolutions and pooling.

The input is padded first, so that every window lies inside it, and is then read at
`place * stride + offset * dilation`. A pooling folds over the offsets. A convolution
copies its windows out as rows and is then a matrix product, unless it has groups of one
channel each, which leave a product nothing to reuse.
"""

from collections.abc import Sequence
from functools import partial, reduce
from typing import Any

import torch
from torch.utils._sympy.functions import FloorDiv

from seqpar._errors import UnsupportedError
from seqpar._importer.builder import Builder, Spec, Tensor, name_loops, read
from seqpar._importer.dense import contract
from seqpar._importer.reductions import get_neutral
from seqpar._importer.scalars import Scalar, widen
from seqpar._importer.shapes import pad, reshape
from seqpar._importer.sizes import Size, get_size, is_static
from seqpar._importer.table import emits


def spread(values: Sequence[Size] | Size, space: int) -> list[Size]:
    """One value stands for all dimensions."""
    given = list(values) if isinstance(values, Sequence) else [values]
    return (given * space)[:space]


class Windows:
    """Slide over the last `space` dimensions of a tensor."""

    def __init__(self, space: int, strides: Any, padding: Any, dilations: Any) -> None:
        self.strides, self.padding, self.dilations = (
            spread(it, space) for it in (strides, padding, dilations)
        )
        if not all(map(is_static, self.strides + self.dilations)):
            raise UnsupportedError("a stride or a dilation that is not fixed")

    def pad(
        self, b: Builder, x: Tensor, value: float, rounds_up: bool = False
    ) -> Tensor:
        amounts = []
        for amount, stride in zip(self.padding[::-1], self.strides[::-1], strict=True):
            amounts += [amount, amount + (stride - 1) * rounds_up]
        return pad(b, x.stored, x, amounts, value)

    def locate(self, places: Sequence[str], offsets: Sequence[str]) -> list[str]:
        """Takes the loops over the windows, and those within one."""
        terms = zip(places, self.strides, offsets, self.dilations, strict=True)
        return ["{} * {} + {} * {}".format(*it) for it in terms]


def convolve_groups(
    b: Builder,
    out: Spec,
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    windows: Windows,
    groups: Size,
) -> Tensor:
    """Gives the channels last, and those of several groups as two dimensions."""
    space, grouping = x.rank - 2, [groups] * (groups != 1)
    columns = (*grouping, get_size(FloorDiv(weight.shape[0], groups)))
    x = reshape(
        b, Spec((x.shape[0], *grouping, weight.shape[1], *x.shape[2:]), x.dtype), x
    )
    weight = reshape(b, Spec((*columns, *weight.shape[1:]), weight.dtype), weight)
    bias = bias and reshape(b, Spec(columns, bias.dtype), bias)
    product = Spec((out.shape[0], *out.shape[2:], *columns), out.dtype)

    def locate(rows: Sequence[str], depth: Sequence[str]) -> list[str]:
        places, group = rows[1 : 1 + space], rows[1 + space :]
        return [rows[0], *group, depth[0], *windows.locate(places, depth[1:])]

    loops = name_loops(product.rank + 1 + space)
    rows, (column, *depth) = loops[: product.rank - 1], loops[product.rank - 1 :]
    if grouping and weight.shape[2] == 1:
        lhs = (x, locate(rows, depth))
    else:
        # With the windows copied out, it is a product for the device's library.
        spec = Spec((*product.shape[:-1], *weight.shape[-1 - space :]), x.dtype)
        within = name_loops(spec.rank)[len(rows) :]
        lhs = (b.map(spec, [(x, locate(rows, within))], lambda it: it), rows + depth)
    rhs = (weight, [*rows[1 + space :], column, *depth])
    return contract(b, product, lhs, rhs, len(depth), bias)


@emits("conv1d conv2d conv3d")
def convolve(
    b: Builder,
    out: Spec,
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    strides: Sequence[Size],
    padding: Sequence[Size],
    dilations: Sequence[Size],
    groups: Size,
) -> Tensor:
    if 0 in x.shape or not is_static(groups):
        raise UnsupportedError("an empty input, or groups that are not fixed")
    batch = (1,) * (weight.rank - x.rank)
    batched = Spec(batch + out.shape, out.dtype)
    windows = Windows(weight.rank - 2, strides, padding, dilations)
    x = windows.pad(b, reshape(b, Spec(batch + x.shape, x.dtype), x), 0)
    result = convolve_groups(b, batched, x, weight, bias, windows, groups)
    joined = Spec((batched.shape[0], *batched.shape[2:], batched.shape[1]), out.dtype)
    result = reshape(b, joined, result).permute([0, -1, *range(1, weight.rank - 1)])
    return reshape(b, out, result)


@emits("convolution")
def convolve_any(b: Builder, out: Spec, *operands: Any) -> Tensor:
    x, weight, bias, strides, padding, dilations, is_transposed, _, groups = operands
    if is_transposed:
        raise UnsupportedError("a transposed convolution")
    return convolve(b, out, x, weight, bias, strides, padding, dilations, groups)


def fold_windows(
    b: Builder,
    out: Spec,
    x: Tensor,
    kind: str,
    kernel: Sequence[Size],
    windows: Windows,
    rounds_up: bool,
) -> Tensor:
    wide, kept = Spec(out.shape, widen(out.dtype)), out.rank - len(kernel)
    neutral = get_neutral(kind, out.dtype)
    loops = name_loops(out.rank + len(kernel))
    places, offsets = loops[kept : out.rank], loops[out.rank :]
    padded = windows.pad(b, x, neutral, rounds_up)
    # It only gives the inner loops their bounds.
    window = b.fill(Spec(tuple(kernel), torch.bool), True)
    return b.generic(
        [(padded, loops[:kept] + windows.locate(places, offsets)), (window, offsets)],
        read(b.fill(wide, neutral)),
        len(loops),
        lambda element, _, total: total.combine(kind, element),
    )


def pool_largest(
    space: int,
    b: Builder,
    out: Spec,
    x: Tensor,
    kernel: Sequence[Size],
    strides: Sequence[Size],
    padding: Sequence[Size],
    dilations: Sequence[Size],
    rounds_up: bool,
) -> Tensor:
    windows = Windows(space, strides or kernel, padding, dilations)
    largest = fold_windows(b, out, x, "max", spread(kernel, space), windows, rounds_up)
    return b.convert(largest, out.dtype)


def pool_average(
    space: int,
    b: Builder,
    out: Spec,
    x: Tensor,
    kernel: Sequence[Size],
    strides: Sequence[Size],
    padding: Sequence[Size],
    rounds_up: bool,
    counts_padding: bool,
    divisor: int | None = None,
) -> Tensor:
    if not out.dtype.is_floating_point:
        raise UnsupportedError("an average of integers")
    windows = Windows(space, strides or kernel, padding, 1)
    kernel = spread(kernel, space)

    def count(dim: int) -> Scalar:
        margin, size, length = (
            b.scalar(it[dim], torch.int64) for it in (windows.padding, kernel, x.shape)
        )
        start: Scalar = b.index(out.rank + dim) * windows.strides[dim] - margin
        if counts_padding:
            return (start + size).combine("min", length + margin) - start
        return (start + size).combine("min", length) - start.combine("max", 0)

    def divide(total: Scalar) -> Scalar:
        return total / (divisor or reduce(Scalar.__mul__, map(count, range(-space, 0))))

    sums = fold_windows(b, out, x, "add", kernel, windows, rounds_up)
    return b.map(out, [read(sums)], divide)


for space in (1, 2, 3):
    emits(f"max_pool{space}d")(partial(pool_largest, space))
    emits(f"avg_pool{space}d")(partial(pool_average, space))
