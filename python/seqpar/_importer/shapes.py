"""Ops that move, cut and join elements."""

from collections.abc import Sequence
from itertools import accumulate
from math import prod
from typing import Any

import sympy
import torch

from seqpar._errors import UnsupportedError
from seqpar._importer.builder import (
    Builder,
    Spec,
    Tensor,
    broadcast,
    name_loops,
)
from seqpar._importer.scalars import Scalar
from seqpar._importer.sizes import Size, get_size, sample
from seqpar._importer.table import emits


def group_dims(
    source: Sequence[Size], target: Sequence[Size]
) -> list[tuple[list[int], list[int]]]:
    """Returns the shortest runs of dimensions of both shapes that have equal sizes."""
    shapes = [[sample(it) for it in source], [sample(it) for it in target]]
    ends = [list(accumulate(it, lambda a, b: a * b)) for it in shapes]
    if ends[0][-1] != ends[1][-1] or ends[0][-1] == 0:
        return [(list(range(len(source))), list(range(len(target))))]
    # A one joins the run before it, or else the first.
    cuts = sorted(set(ends[0]) & set(ends[1]) - {1}) or [1]
    return [
        (
            [dim for dim, end in enumerate(ends[0]) if low < end <= high],
            [dim for dim, end in enumerate(ends[1]) if low < end <= high],
        )
        for low, high in zip([0, *cuts], cuts, strict=False)
    ]


@emits("view reshape _unsafe_view unflatten.int flatten.using_ints view_as reshape_as")
@emits("unsqueeze squeeze squeeze.dim squeeze.dims")
def reshape(b: Builder, out: Spec, x: Tensor, *_: Any) -> Tensor:
    """Joins and splits as few dimensions as it can, so that rows stay rows."""
    if x.shape == out.shape:
        return x
    if 0 in out.shape:
        return b.empty(out)
    x = b.arrange(x)
    runs = group_dims(x.shape, out.shape) if x.rank and out.rank else []
    if len(runs) != x.rank:
        joined = Spec(
            tuple(prod(x.shape[it] for it in run) for run, _ in runs), x.dtype
        )
        groups = [run for run, _ in runs]
        x = b.make(
            f"tensor.collapse_shape {x.name} {groups} : {x.type} into {joined.type}",
            joined,
        )
    if len(runs) == out.rank:
        return Tensor.dense(x.name, out)
    groups = [run for _, run in runs]
    shape = f"output_shape [{b.list_sizes(out.shape)}]"
    return b.make(
        f"tensor.expand_shape {x.name} {groups} {shape} : {x.type} into {out.type}", out
    )


@emits("permute")
def permute(b: Builder, out: Spec, x: Tensor, dims: Sequence[int]) -> Tensor:
    return x.permute(dims)


@emits("transpose.int t")
def transpose(
    b: Builder, out: Spec, x: Tensor, first: int = 0, second: int = -1
) -> Tensor:
    dims = list(range(x.rank))
    if dims:
        dims[first], dims[second] = dims[second], dims[first]
    return x.permute(dims)


@emits("expand expand_as broadcast_to")
def expand(b: Builder, out: Spec, x: Tensor, *_: Any) -> Tensor:
    return x if x.shape == out.shape else b.expand(x, out)


def resize(tensor: Tensor, dim: int, size: Size) -> Spec:
    shape = list(tensor.shape)
    shape[dim] = size
    return Spec(tuple(shape), tensor.dtype)


def describe_slice(b: Builder, part: Spec, dim: int, offset: Size, step: Size) -> str:
    offsets, steps = [0] * part.rank, [1] * part.rank
    offsets[dim], steps[dim] = get_size(offset), step
    return " ".join(f"[{b.list_sizes(it)}]" for it in (offsets, part.shape, steps))


def take(
    b: Builder, x: Tensor, dim: int, offset: Size, size: Size, step: Size = 1
) -> Tensor:
    if (offset, size) == (0, x.shape[dim]):
        return x
    stored = x.order.index(dim % x.rank)
    part = resize(Tensor.dense(x.name, x.stored), stored, size)
    place = describe_slice(b, part, stored, offset if size != 0 else 0, step)
    name = b.emit(f"tensor.extract_slice {x.name}{place} : {x.type} to {part.type}")
    return Tensor(name, part, x.order)


def count_from_front(index: Size, length: Size) -> Size:
    """A negative index counts from the back. The sign of a difference is not known."""
    index = sympy.sympify(index)
    if index.is_nonnegative or index.is_negative:
        return get_size(index + length if index.is_negative else index)
    return index - sympy.Max(sympy.Min(index, 0), -1) * length


def find_start(start: Size | None, length: Size) -> Size:
    if start is None or sympy.sympify(start).is_nonnegative:
        return start or 0
    return get_size(sympy.Max(count_from_front(start, length), 0))


@emits("slice.Tensor")
def slice_along(
    b: Builder, out: Spec, x: Tensor, dim: int, start: Size, _: Size, step: Size
) -> Tensor:
    return take(b, x, dim, find_start(start, x.shape[dim]), out.shape[dim], step)


@emits("select.int")
def select(b: Builder, out: Spec, x: Tensor, dim: int, index: Size) -> Tensor:
    offset = count_from_front(index, x.shape[dim])
    return reshape(b, out, take(b, x, dim, offset, 1))


@emits("split_with_sizes split.Tensor split.sizes chunk")
def split(
    b: Builder, outs: Sequence[Spec], x: Tensor, _: Any, dim: int
) -> list[Tensor]:
    sizes = [it.shape[dim] for it in outs]
    return [
        take(b, x, dim, *it) for it in zip(accumulate([0, *sizes]), sizes, strict=False)
    ]


@emits("unbind.int")
def unbind(b: Builder, outs: Sequence[Spec], x: Tensor, dim: int) -> list[Tensor]:
    return [select(b, out, x, dim, index) for index, out in enumerate(outs)]


@emits("slice_scatter")
def put_slice(
    b: Builder,
    out: Spec,
    x: Tensor,
    part: Tensor,
    dim: int,
    start: Size,
    _: Size,
    step: Size,
) -> Tensor:
    x, part = b.arrange(x), b.expand(part, Spec(part.shape, out.dtype))
    place = describe_slice(b, part.stored, dim, find_start(start, x.shape[dim]), step)
    return b.make(
        f"tensor.insert_slice {part.name} into {x.name}{place} "
        f": {part.type} into {x.type}",
        out,
    )


@emits("select_scatter")
def put_one(
    b: Builder, out: Spec, x: Tensor, part: Tensor, dim: int, index: Size
) -> Tensor:
    part = reshape(b, resize(x, dim, 1), b.convert(part, x.dtype))
    return put_slice(b, out, x, part, dim, index, None, 1)


@emits("cat concat concatenate")
def join(b: Builder, out: Spec, parts: Sequence[Tensor], dim: int) -> Tensor:
    # PyTorch ignores empty vectors, whatever the rank.
    parts = [
        b.expand(it, Spec(it.shape, out.dtype)) for it in parts if it.rank == out.rank
    ]
    parts = [it for it in parts if it.shape[dim] != 0] or parts
    if len(parts) == 1:
        return parts[0]
    names, types = (
        ", ".join(getattr(it, field) for it in parts) for field in ("name", "type")
    )
    return b.make(
        f"tensor.concat dim({dim % out.rank}) {names} : ({types}) -> {out.type}", out
    )


@emits("stack")
def stack(b: Builder, out: Spec, parts: Sequence[Tensor], dim: int) -> Tensor:
    one = resize(Tensor.dense("", out), dim, 1)
    return join(
        b, out, [reshape(b, one, b.convert(it, out.dtype)) for it in parts], dim
    )


@emits("constant_pad_nd")
def pad(
    b: Builder, out: Spec, x: Tensor, amounts: Sequence[Size], value: Any
) -> Tensor:
    for amount in map(sympy.sympify, amounts):
        if amount.is_negative:
            raise UnsupportedError("negative padding")
        if not amount.is_nonnegative:
            b.require(amount >= 0, "negative padding is not supported")
    for back, (low, high) in enumerate(zip(amounts[::2], amounts[1::2], strict=True)):
        dim = x.rank - 1 - back
        if (low, high) != (0, 0):
            padded = resize(x, dim, x.shape[dim] + low + high)
            x = put_slice(b, padded, b.fill(padded, value), x, dim, low, None, 1)
    return x


@emits("repeat_interleave.self_int")
def repeat_each(
    b: Builder, out: Spec, x: Tensor, times: Size, dim: int | None, _: Any
) -> Tensor:
    if dim is None:
        x, dim = reshape(b, Spec((prod(x.shape),), x.dtype), x), 0
    dim %= x.rank
    repeated = Spec((*x.shape[: dim + 1], times, *x.shape[dim + 1 :]), x.dtype)
    loops = name_loops(repeated.rank)
    del loops[dim + 1]
    return reshape(b, out, b.map(repeated, [(x, loops)], lambda it: it))


@emits("repeat")
def repeat(b: Builder, out: Spec, x: Tensor, times: Sequence[Size]) -> Tensor:
    added = out.rank - x.rank
    pairs = zip(times, [1] * added + list(x.shape), strict=True)
    repeated = Spec(tuple(size for pair in pairs for size in pair), x.dtype)
    loops = name_loops(repeated.rank)[2 * added + 1 :: 2]
    return reshape(b, out, b.map(repeated, [(x, loops)], lambda it: it))


def look_up(
    b: Builder,
    out: Spec,
    x: Tensor,
    dim: int,
    indices: Sequence[Tensor],
    wraps: bool = False,
) -> Tensor:
    """Reads `x` at `indices`, which are for the dimensions from `dim` on."""
    end = dim + out.rank - (x.rank - len(indices))
    inputs = [broadcast(it, out.shape[:end]) for it in indices]

    def read(*found: Scalar) -> Scalar:
        places = [it.to(torch.int64) for it in found]
        for i, place in enumerate(places if wraps else []):
            wrapped = place + b.scalar(x.shape[dim + i], torch.int64)
            places[i] = place.compare("lt", 0).choose(wrapped, place)
        before, after = range(dim), range(end, out.rank)
        return b.extract(x, [*map(b.index, before), *places, *map(b.index, after)])

    return b.map(out, inputs, read)


@emits("index_select")
def index_select(b: Builder, out: Spec, x: Tensor, dim: int, indices: Tensor) -> Tensor:
    return look_up(b, out, x, dim % x.rank, [indices])


@emits("embedding")
def embed(b: Builder, out: Spec, table: Tensor, indices: Tensor, *_: Any) -> Tensor:
    return look_up(b, out, table, 0, [indices])


@emits("index.Tensor")
def index(b: Builder, out: Spec, x: Tensor, indices: Sequence[Tensor | None]) -> Tensor:
    dims = [dim for dim, it in enumerate(indices) if it]
    if dims[-1] - dims[0] + 1 != len(dims):
        raise UnsupportedError("indices that are not next to each other")
    return look_up(b, out, x, dims[0], [it for it in indices if it], wraps=True)


@emits("gather")
def gather(
    b: Builder, out: Spec, x: Tensor, dim: int, indices: Tensor, _: bool
) -> Tensor:
    def read(found: Scalar) -> Scalar:
        places = [found if it == dim % x.rank else b.index(it) for it in range(x.rank)]
        return b.extract(x, places)

    return b.map(out, [broadcast(indices, out.shape)], read)


@emits("index_copy")
def index_copy(
    b: Builder, out: Spec, x: Tensor, dim: int, indices: Tensor, source: Tensor
) -> Tensor:
    dim %= x.rank
    x = b.arrange(x)
    source = b.arrange(
        source.permute([dim, *(it for it in range(x.rank) if it != dim)])
    )
    indices = reshape(b, Spec((source.shape[0], 1), indices.dtype), indices)
    return b.make(
        f"tensor.scatter {source.name} into {x.name}[{indices.name}] "
        f"scatter_dims([{dim}]) "
        f"unique : ({source.type}, {x.type}, {indices.type}) -> {x.type}",
        out,
    )
