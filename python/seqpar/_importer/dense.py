"""Products, reductions, norms and attention."""

import math
import struct
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch

from seqpar._errors import UnsupportedError
from seqpar._importer.builder import (
    Access,
    Builder,
    Spec,
    Tensor,
    broadcast,
    name_loops,
)
from seqpar._importer.elementwise import compute
from seqpar._importer.scalars import Scalar, widen
from seqpar._importer.shapes import pad, reshape
from seqpar._importer.sizes import Size
from seqpar._importer.table import emits


def contract(
    b: Builder,
    out: Spec,
    lhs: Access,
    rhs: Access,
    depth: int,
    bias: Tensor | None = None,
) -> Tensor:
    """Sums over the `depth` loops after those of the result, which is rounded once."""
    wide = Spec(out.shape, widen(out.dtype))
    initial = b.expand(bias, wide) if bias else b.fill(wide, 0)
    sums = b.generic(
        [lhs, rhs],
        (initial, name_loops(out.rank)),
        out.rank + depth,
        lambda x, y, total: total + x.to(wide.dtype) * y,
    )
    return b.convert(sums, out.dtype)


@emits("linear")
def linear(
    b: Builder, out: Spec, x: Tensor, weight: Tensor, bias: Tensor | None
) -> Tensor:
    if weight.rank != 2:
        raise UnsupportedError("a weight that is no matrix")
    *rows, column, depth = name_loops(out.rank + 1)
    return contract(b, out, (x, [*rows, depth]), (weight, [column, depth]), 1, bias)


@emits("matmul mm bmm")
def matmul(b: Builder, out: Spec, x: Tensor, y: Tensor) -> Tensor:
    *loops, depth = name_loops(out.rank + 1)
    column = [loops.pop()] if y.rank > 1 else []
    row = [loops.pop()] if x.rank > 1 else []

    def get_batch(tensor: Tensor) -> list[str]:
        batch = Tensor.dense("", Spec(tensor.shape[:-2], tensor.dtype))
        return list(broadcast(batch, out.shape[: len(loops)])[1])

    lhs, rhs = [*get_batch(x), *row, depth], [*get_batch(y), depth, *column]
    return contract(b, out, (x, lhs), (y, rhs), 1)


@emits("outer")
def outer(b: Builder, out: Spec, x: Tensor, y: Tensor) -> Tensor:
    return b.map(
        out, [(x, ["d0"]), (y, ["d1"])], lambda a, c: a.to(widen(out.dtype)) * c
    )


@emits("conv1d conv2d conv3d")
def convolve(
    b: Builder,
    out: Spec,
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    strides: list[int],
    padding: list[int],
    dilations: list[int],
    groups: int,
) -> Tensor:
    """Copies out the windows, and multiplies them as a linear layer would."""
    if groups != 1 or x.rank != weight.rank:
        raise UnsupportedError("a convolution with groups, or without a batch")
    space = x.rank - 2
    strides, padding, dilations = (
        (it * space)[:space] for it in (strides, padding, dilations)
    )
    x = pad(b, out, x, [it for amount in padding[::-1] for it in (amount, amount)], 0)
    places = (out.shape[0], *out.shape[2:])
    windows = Spec((*places, *weight.shape[1:]), x.dtype)
    reads = [
        f"d{1 + i} * {strides[i]} + d{2 + space + i} * {dilations[i]}"
        for i in range(space)
    ]
    copied = b.map(windows, [(x, ["d0", f"d{1 + space}", *reads])], lambda it: it)

    loops = name_loops(windows.rank + 1)
    rows, (column, *depth) = loops[: 1 + space], loops[1 + space :]
    product = Spec((*places, out.shape[1]), out.dtype)
    result = contract(
        b,
        product,
        (copied, [*rows, *depth]),
        (weight, [column, *depth]),
        len(depth),
        bias,
    )
    return result.permute([0, -1, *range(1, 1 + space)])


class Reduction:
    """Folds some dimensions of a tensor, and spreads the result over them again."""

    def __init__(self, b: Builder, x: Tensor, dims: Sequence[int] | None) -> None:
        folded = [it % max(x.rank, 1) for it in dims] if dims else range(x.rank)
        kept = [it for it in range(x.rank) if it not in folded]
        self.b = b
        self.rank = x.rank
        self.shape = tuple(x.shape[it] for it in kept)
        self.loops = [f"d{it}" for it in kept]
        self.count = math.prod(x.shape[it] for it in range(x.rank) if it in folded)

    def fold(
        self,
        inputs: Sequence[Access],
        dtype: torch.dtype,
        term: Callable[..., Scalar],
        kind: str = "add",
        neutral: float = 0,
    ) -> Access:
        initial = self.b.fill(Spec(self.shape, dtype), neutral)

        def body(*elements: Scalar) -> Scalar:
            *given, total = (it.to(dtype) for it in elements)
            return total.combine(kind, term(*given))

        return self.b.generic(
            inputs, (initial, self.loops), self.rank, body
        ), self.loops

    def average(
        self,
        inputs: Sequence[Access],
        dtype: torch.dtype,
        term: Callable[..., Scalar],
        finish: Callable[[Scalar], Scalar] = lambda it: it,
    ) -> Access:
        total, _ = self.fold(inputs, dtype, term)
        mean = compute(
            self.b,
            total.stored,
            [total, self.count],
            lambda x, count: finish(x / count),
        )
        return mean, self.loops


def read(x: Tensor) -> Access:
    return x, name_loops(x.rank)


@emits("sum.dim_IntList")
def add_up(
    b: Builder, out: Spec, x: Tensor, dims: Sequence[int] | None, *_: Any
) -> Tensor:
    total, _loops = Reduction(b, x, dims).fold(
        [read(x)], widen(out.dtype), lambda it: it
    )
    return reshape(b, out, b.convert(total, out.dtype))


@emits("mean.dim")
def mean(
    b: Builder, out: Spec, x: Tensor, dims: Sequence[int] | None, *_: Any
) -> Tensor:
    result, _loops = Reduction(b, x, dims).average(
        [read(x)], widen(out.dtype), lambda it: it
    )
    return reshape(b, out, b.convert(result, out.dtype))


@emits("mean")
def mean_of_all(b: Builder, out: Spec, x: Tensor, _: Any) -> Tensor:
    return mean(b, out, x, None)


def find_extreme(
    kind: str, b: Builder, out: Spec, x: Tensor, dims: Sequence[int], _: bool
) -> Tensor:
    if not out.dtype.is_floating_point:
        raise UnsupportedError(f"the {kind} of integers")
    neutral = -math.inf if kind == "max" else math.inf
    extreme, _loops = Reduction(b, x, dims).fold(
        [read(x)], out.dtype, lambda it: it, kind, neutral
    )
    return reshape(b, out, extreme)


emits("amax")(partial(find_extreme, "max"))
emits("amin")(partial(find_extreme, "min"))


@emits("softmax.int _softmax")
def softmax(b: Builder, out: Spec, x: Tensor, dim: int, _: Any) -> Tensor:
    wide, rows = widen(out.dtype), Reduction(b, x, [dim])
    largest = rows.fold([read(x)], wide, lambda it: it, "max", -math.inf)
    weights = b.map(
        Spec(out.shape, wide),
        [read(x), largest],
        lambda a, top: (a.to(wide) - top).apply("math.exp"),
    )
    total = rows.fold([read(weights)], wide, lambda it: it)
    return b.map(out, [read(weights), total], lambda a, c: a / c)


def normalize(
    b: Builder,
    out: Spec,
    x: Tensor,
    dims: int,
    weight: Tensor | None,
    bias: Tensor | None,
    epsilon: float,
    is_centred: bool,
) -> Tensor:
    wide, rows = widen(out.dtype), Reduction(b, x, range(-dims, 0))
    inputs = [read(x)]
    if is_centred:
        inputs.append(rows.average(inputs, wide, lambda it: it))

    def deviate(element: Scalar, *centre: Scalar) -> Scalar:
        return element.to(wide) - centre[0] if centre else element.to(wide)

    def square(*elements: Scalar) -> Scalar:
        deviation = deviate(*elements)
        return deviation * deviation

    factor = rows.average(
        inputs, wide, square, lambda it: (it + epsilon).apply("math.rsqrt")
    )
    affine = [(kind, it) for kind, it in [("mul", weight), ("add", bias)] if it]

    def scale(*elements: Scalar) -> Scalar:
        result = deviate(*elements[: len(inputs)]) * elements[len(inputs)]
        for (kind, _), element in zip(affine, elements[len(inputs) + 1 :], strict=True):
            result = result.combine(kind, element)
        return result

    return b.map(
        out, [*inputs, factor, *(broadcast(it, out.shape) for _, it in affine)], scale
    )


@emits("layer_norm")
def layer_norm(
    b: Builder,
    out: Spec,
    x: Tensor,
    shape: Sequence[Size],
    weight: Tensor | None,
    bias: Tensor | None,
    epsilon: float,
    _: bool,
) -> Tensor:
    return normalize(b, out, x, len(shape), weight, bias, epsilon, is_centred=True)


@emits("rms_norm")
def rms_norm(
    b: Builder,
    out: Spec,
    x: Tensor,
    shape: Sequence[Size],
    weight: Tensor | None,
    epsilon: float | None,
) -> Tensor:
    epsilon = torch.finfo(widen(x.dtype)).eps if epsilon is None else epsilon
    return normalize(b, out, x, len(shape), weight, None, epsilon, is_centred=False)


def write_mask(b: Builder, mask: Tensor, batch: Size, keys: Size) -> str:
    shape = (1,) * (4 - mask.rank) + mask.shape
    if mask.dtype == torch.bool and shape[1:3] == (1, 1):
        rows = reshape(b, Spec((shape[0], shape[3]), torch.bool), mask)
        visible = b.expand(rows, Spec((batch, keys), torch.bool))
        return f"key_mask({visible.name} : {visible.type}) "
    mask = reshape(b, Spec(shape, mask.dtype), mask)
    bias = b.expand(mask, Spec((*shape[:3], keys), mask.dtype))
    return f"bias({bias.name} : {bias.type}) "


@emits("scaled_dot_product_attention")
def attend(
    b: Builder,
    out: Spec,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    dropout: float,
    is_causal: bool,
    scale: float | None,
    _: bool,
) -> Tensor:
    if dropout:
        raise UnsupportedError("dropout in attention; call eval() on the model")
    options = "causal " * is_causal
    if mask:
        options += write_mask(b, mask, out.shape[0], key.shape[2])
    attributes = ["seqpar.sequence"] * b.is_over_sequence
    if scale is not None:
        attributes.append(f"scale = 0x{struct.pack('>f', scale).hex()} : f32")
    options += f"{{{', '.join(attributes)}}} " * bool(attributes)

    # Most models have the rows before the heads, and permute only for this op.
    order = (0, 2, 1, 3)
    operands = [it.permute(order) for it in (query, key, value)]
    operands = [
        b.expand(it, Spec((out.shape[0], *it.shape[1:]), it.dtype)) for it in operands
    ]
    names, types = (
        ", ".join(getattr(it, field) for it in operands) for field in ("name", "type")
    )
    result = Spec(tuple(out.shape[it] for it in order), out.dtype)
    text = f"seqpar.attention bshd {names} {options}: {types} -> {result.type}"
    return b.make(text, result).permute(order)
