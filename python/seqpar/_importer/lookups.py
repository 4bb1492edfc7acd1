"""Ops that read at the indices that tensors hold."""

from collections.abc import Sequence
from typing import Any

import torch

from seqpar._errors import UnsupportedError
from seqpar._importer.builder import Builder, Spec, Tensor, broadcast
from seqpar._importer.scalars import Scalar
from seqpar._importer.shapes import reshape
from seqpar._importer.sizes import Size
from seqpar._importer.table import emits


def as_vector(b: Builder, x: Tensor) -> Tensor:
    """Where indices are used, a tensor without dimensions counts as having one."""
    return x if x.rank else reshape(b, Spec((1,), x.dtype), x)


def wrap(b: Builder, place: Scalar, length: Size) -> Scalar:
    place = place.to(torch.int64)
    return place.compare("lt", 0).choose(place + b.scalar(length, torch.int64), place)


def find_indexed(indices: Sequence[Tensor | None]) -> tuple[list[int], int]:
    """Returns the dimensions that have indices, and where a lookup puts theirs."""
    if any(it and it.dtype == torch.bool for it in indices):
        raise UnsupportedError("a mask that selects elements")
    dims = [dim for dim, it in enumerate(indices) if it]
    return dims, dims[0] if dims[-1] - dims[0] + 1 == len(dims) else 0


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
        places = [
            wrap(b, it, x.shape[dim + i]) if wraps else it for i, it in enumerate(found)
        ]
        before, after = range(dim), range(end, out.rank)
        return b.extract(x, [*map(b.index, before), *places, *map(b.index, after)])

    return b.map(out, inputs, read)


@emits("index_select")
def index_select(b: Builder, out: Spec, x: Tensor, dim: int, indices: Tensor) -> Tensor:
    x = as_vector(b, x)
    found = Spec(out.shape or (1,), out.dtype)
    return reshape(b, out, look_up(b, found, x, dim % x.rank, [indices]))


@emits("embedding")
def embed(b: Builder, out: Spec, table: Tensor, indices: Tensor, *_: Any) -> Tensor:
    return look_up(b, out, table, 0, [indices])


@emits("index.Tensor _unsafe_index.Tensor")
def index(b: Builder, out: Spec, x: Tensor, indices: Sequence[Tensor | None]) -> Tensor:
    dims, first = find_indexed(indices)
    others = [it for it in range(x.rank) if it not in dims]
    x = x.permute([*others[:first], *dims, *others[first:]])
    return look_up(b, out, x, first, [it for it in indices if it], wraps=True)


@emits("gather")
def gather(
    b: Builder, out: Spec, x: Tensor, dim: int, indices: Tensor, _: bool
) -> Tensor:
    x = as_vector(b, x)

    def read(found: Scalar) -> Scalar:
        places = [found if it == dim % x.rank else b.index(it) for it in range(x.rank)]
        return b.extract(x, places)

    return b.map(out, [broadcast(indices, out.shape)], read)
