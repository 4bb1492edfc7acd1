"""Ops that write at the indices that tensors hold. The last duplicate wins.

Each op is brought into one form, a `tensor.scatter`: a table with the coordinates of
each update, and a source with the updates in its leading dimensions. Several tensors of
indices are broadcast together, and one elementwise map makes the table from them. A
single boolean mask becomes a `where` instead, since the number of elements that it
selects depends on the data. MLIR requires `unique` on a scatter, but the indices need
not be so: ExpandToLinalg.cpp expands it in a way that defines the result.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch

from seqpar._errors import UnsupportedError
from seqpar._importer.builder import Builder, Spec, Tensor, broadcast
from seqpar._importer.elementwise import where
from seqpar._importer.lookups import as_vector, find_indexed, wrap
from seqpar._importer.scalars import Scalar
from seqpar._importer.shapes import reshape, take
from seqpar._importer.sizes import Size
from seqpar._importer.table import emits


def write_at(
    b: Builder, x: Tensor, dims: Sequence[int], places: Tensor, source: Tensor
) -> Tensor:
    """`places` is [*updates, dims], and `source` [*updates, the other dimensions]."""
    if 0 in source.shape:
        return x
    x, source = b.arrange(x), b.arrange(source)
    others = [size for dim, size in enumerate(x.shape) if dim not in dims]
    source = b.cast(source, [*places.shape[:-1], *others])
    return b.make(
        f"tensor.scatter {source.name} into {x.name}[{places.name}] "
        f"scatter_dims({list(dims)}) "
        f"unique : ({source.type}, {x.type}, {places.type}) -> {x.type}",
        x.stored,
    )


def list_places(
    b: Builder,
    updates: Sequence[Size],
    indices: Sequence[Tensor],
    count: int,
    locate: Callable[..., Sequence[Scalar]],
) -> Tensor:
    """`locate` takes an element of each of `indices`, and gives `count` coordinates."""

    def choose(*found: Scalar) -> Scalar:
        chosen, *others = (it.to(torch.int64) for it in locate(*found))
        for number, other in enumerate(others, 1):
            chosen = b.index(len(updates)).compare("eq", number).choose(other, chosen)
        return chosen

    inputs = [broadcast(it, updates) for it in indices]
    return b.map(Spec((*updates, count), torch.int64), inputs, choose)


@emits("index_copy")
def index_copy(
    b: Builder, out: Spec, x: Tensor, dim: int, indices: Tensor, source: Tensor
) -> Tensor:
    x, source = as_vector(b, x), as_vector(b, source)
    if source.rank != x.rank:
        raise UnsupportedError("a source with fewer dimensions")
    dim %= x.rank
    source = source.permute([dim, *(it for it in range(x.rank) if it != dim)])
    places = reshape(b, Spec((source.shape[0], 1), indices.dtype), indices)
    return reshape(b, out, write_at(b, x, [dim], places, source))


def drop_leading_ones(b: Builder, values: Tensor, rank: int) -> Tensor:
    extra = max(values.rank - rank, 0)
    if any(it != 1 for it in values.shape[:extra]):
        raise UnsupportedError("other values for each element that a mask selects")
    return reshape(b, Spec(values.shape[extra:], values.dtype), values)


def put_masked(
    b: Builder, out: Spec, x: Tensor, dim: int, mask: Tensor, values: Tensor
) -> Tensor:
    after = x.rank - dim - mask.rank
    mask = reshape(b, Spec(mask.shape + (1,) * after, mask.dtype), mask)
    return where(b, out, mask, drop_leading_ones(b, values, after), x)


@emits("index_put _unsafe_index_put")
def index_put(
    b: Builder,
    out: Spec,
    x: Tensor,
    indices: Sequence[Tensor | None],
    values: Tensor,
    accumulates: bool,
) -> Tensor:
    given = [it for it in indices if it]
    if accumulates or not given:
        raise UnsupportedError("accumulation, or no index")
    if len(given) == 1 and given[0].dtype == torch.bool:
        return put_masked(b, out, x, indices.index(given[0]), given[0], values)
    dims, first = find_indexed(indices)
    rank = max(it.rank for it in given)
    shapes = [(1,) * (rank - it.rank) + it.shape for it in given]
    updates = [
        next((it for it in sizes if it != 1), 1) for sizes in zip(*shapes, strict=True)
    ]
    others = [size for dim, size in enumerate(x.shape) if dim not in dims]
    spec = Spec((*others[:first], *updates, *others[first:]), x.dtype)
    if 0 in spec.shape:
        return x
    source = b.expand(drop_leading_ones(b, values, spec.rank), spec).permute(
        [*range(first, first + rank), *range(first), *range(first + rank, spec.rank)]
    )

    def locate(*found: Scalar) -> list[Scalar]:
        return [wrap(b, it, x.shape[dim]) for it, dim in zip(found, dims, strict=True)]

    return write_at(
        b, x, dims, list_places(b, updates, given, len(dims), locate), source
    )


@emits("scatter.src scatter.value")
def scatter(
    b: Builder, out: Spec, x: Tensor, dim: int, indices: Tensor, source: Any
) -> Tensor:
    if 0 in indices.shape:
        return x
    x, indices = as_vector(b, x), as_vector(b, indices)
    if isinstance(source, Tensor):
        source = as_vector(b, source)
        for other, size in enumerate(indices.shape):
            source = take(b, source, other, 0, size)
    else:
        source = b.fill(Spec(indices.shape, x.dtype), source)

    def locate(found: Scalar) -> list[Scalar]:
        return [found if it == dim % x.rank else b.index(it) for it in range(x.rank)]

    places = list_places(b, indices.shape, [indices], x.rank, locate)
    return reshape(b, out, write_at(b, x, range(x.rank), places, source))
