"""Ops that fold dimensions, wholly or up to each place."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import sympy
import torch

from seqpar._importer.builder import Access, Builder, Spec, Tensor, read
from seqpar._importer.elementwise import compute
from seqpar._importer.scalars import Scalar, get_bounds, widen
from seqpar._importer.shapes import put, reshape, take
from seqpar._importer.table import emits

Dims = Sequence[int] | int | None


class Reduction:
    """Folds some dimensions of a tensor, and spreads the result over them again."""

    def __init__(self, b: Builder, x: Tensor, dims: Dims) -> None:
        dims = [dims] if isinstance(dims, int) else dims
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
    ) -> Access:
        """`term` takes an element of each input."""
        initial = self.b.fill(Spec(self.shape, dtype), get_neutral(kind, dtype))
        return self.b.generic(
            inputs,
            (initial, self.loops),
            self.rank,
            lambda *it: it[-1].combine(kind, term(*it[:-1])),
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


def get_neutral(kind: str, dtype: torch.dtype) -> float:
    lowest, highest = get_bounds(dtype)
    return {"add": 0, "mul": 1, "max": lowest, "min": highest}[kind]


def fold(kind: str, b: Builder, out: Spec, x: Tensor, dims: Dims, *_: Any) -> Tensor:
    total, _loops = Reduction(b, x, dims).fold(
        [read(x)], widen(out.dtype), lambda it: it.to(out.dtype), kind
    )
    return reshape(b, out, b.convert(total, out.dtype))


def fold_all(kind: str, b: Builder, out: Spec, x: Tensor, *_: Any) -> Tensor:
    return fold(kind, b, out, x, None)


def fold_truth(
    kind: str, b: Builder, out: Spec, x: Tensor, dims: Dims, _: bool
) -> Tensor:
    """Unlike in other reductions, an empty list means no dimension."""
    if isinstance(dims, Sequence) and not dims:
        return b.convert(x, out.dtype)
    return fold(kind, b, out, x, dims)


@emits("mean.dim")
def mean(b: Builder, out: Spec, x: Tensor, dims: Dims, *_: Any) -> Tensor:
    result, _loops = Reduction(b, x, dims).average(
        [read(x)], widen(out.dtype), lambda it: it
    )
    return reshape(b, out, b.convert(result, out.dtype))


@emits("mean")
def mean_of_all(b: Builder, out: Spec, x: Tensor, _: Any) -> Tensor:
    return mean(b, out, x, None)


def find_extreme(
    kind: str, b: Builder, outs: Sequence[Spec], x: Tensor, dim: int | None, _: bool
) -> list[Tensor]:
    """Also gives the first place that has it. A NaN beats all numbers."""
    if dim is None or not x.rank:
        x, dim = reshape(b, Spec((math.prod(x.shape),), x.dtype), x), 0
    rows, wide, loop = Reduction(b, x, dim), widen(x.dtype), dim % x.rank
    extreme = rows.fold([read(x)], wide, lambda it: it, kind)

    def offer_place(element: Scalar, best: Scalar) -> Scalar:
        is_best = best.compare("eq", element) | element.compare("ne", element)
        return is_best.choose(b.index(loop), get_neutral("min", torch.int64))

    places, _loops = rows.fold([read(x), extreme], torch.int64, offer_place, "min")
    values = b.convert(extreme[0], x.dtype)
    return [reshape(b, outs[0], values), reshape(b, outs[1], places)]


def find_place(kind: str, b: Builder, out: Spec, x: Tensor, *options: Any) -> Tensor:
    return find_extreme(kind, b, [Spec(out.shape, x.dtype), out], x, *options)[1]


def scan(kind: str, b: Builder, out: Spec, x: Tensor, dim: int, _: Any) -> Tensor:
    """Each trip doubles how many elements are folded into each place."""
    x = b.convert(x, out.dtype)
    if not x.rank:
        return x
    length = x.shape[dim]

    def double(trip: str, folded: Tensor) -> Tensor:
        reach = sympy.Dummy(integer=True, positive=True)
        b.size.values[reach] = b.emit(f"arith.shli {b.size(1)}, {trip} : index")
        parts = [take(b, folded, dim, it, length - reach) for it in (0, reach)]
        joined = compute(b, parts[0].stored, parts, lambda a, c: a.combine(kind, c))
        return put(b, folded, joined, dim, reach)

    last = (b.scalar(length, torch.int64) - 1).combine("max", 0)
    trips = last.like(64) - last.apply("math.ctlz")
    initial = b.expand(x, Spec(x.shape, widen(out.dtype)))
    return b.convert(b.loop(trips.to_index(), initial, double), out.dtype)


emits("sum.dim_IntList")(partial(fold, "add"))
emits("cumsum")(partial(scan, "add"))
emits("prod.dim_int")(partial(fold, "mul"))
emits("prod")(partial(fold_all, "mul"))
emits("cumprod")(partial(scan, "mul"))
for kind, truth in [("max", "any"), ("min", "all")]:
    emits(f"a{kind} {truth}.dim")(partial(fold, kind))
    emits(f"{kind} {truth}")(partial(fold_all, kind))
    emits(f"{truth}.dims")(partial(fold_truth, kind))
    emits(f"{kind}.dim")(partial(find_extreme, kind))
    emits(f"arg{kind}")(partial(find_place, kind))
