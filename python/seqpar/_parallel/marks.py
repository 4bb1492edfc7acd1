"""What is known of a tensor's rows, and how joining and slicing change that.

An op does not say which of its dimensions has the rows. So the exact order of a
tensor's streams is a guess, which counts only where it explains the number of rows.
"""

from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple

import torch

from seqpar._errors import Error
from seqpar._parallel.streams import MIXED, PICKED, Origin, list_streams


class Mark(NamedTuple):
    origin: Origin = ()
    guess: Origin = ()
    """The streams of the rows in turn. One may come twice."""


def choose_narrowest(marks: Iterable[Mark]) -> Mark:
    """Operands that are combined row by row all have the same rows."""
    return min(
        (it for it in marks if it.origin),
        key=lambda it: (it.origin[0] < 0, len(it.origin), not it.guess),
    )


def unite(origins: Iterable[Origin]) -> Origin:
    return tuple(dict.fromkeys(it for origin in origins for it in list_streams(origin)))


def is_last_of_many(dim: int, ndim: int) -> bool:
    """Such a dimension mostly has the channels."""
    return ndim > 2 and dim % ndim == ndim - 1


class Pieces:
    """This rank's pieces of the streams."""

    def __init__(self) -> None:
        self.lengths: dict[int, int] = {}
        self.own_rows: dict[int, int] = {}
        self.has_empty_piece = False
        """On any rank. That rank would guess otherwise than the rest."""

    def explains(self, origin: Origin, rows: int) -> bool:
        own = [self.own_rows.get(it, 0) for it in origin]
        return bool(own) and all(own) and sum(own) == rows

    def find_order(self, mark: Mark, rows: int) -> Origin:
        orders = (mark.guess, mark.origin)
        return next((it for it in orders if self.explains(it, rows)), ())

    def resolve(self, mark: Mark, rows: int) -> Origin:
        """For an attention or a gather, which knows the dimension of the rows."""
        order = self.find_order(mark, rows)
        if mark.origin and mark.origin[0] < 0:
            return mark.origin
        if not self.has_empty_piece:
            return order or (mark.guess if len(mark.guess) == 1 else mark.origin)
        remaining = iter(mark.origin)
        if not all(it in remaining for it in order):
            raise Error(
                "split rows are repeated or joined in a new order, which needs at "
                "least as many rows as ranks in each tensor that is split"
            )
        return mark.origin

    def pick(self, mark: Mark) -> Mark:
        order = mark.origin if self.has_empty_piece else mark.guess or mark.origin
        return Mark((PICKED, *list_streams(order)))

    def join(self, marks: Sequence[Mark], sizes: Sequence[int], is_last: bool) -> Mark:
        """Takes the size of each part in the joined dimension."""
        origins, narrowest = [it.origin for it in marks], choose_narrowest(marks)
        if any(PICKED in it for it in origins):
            streams = [it for origin in origins for it in list_streams(origin)]
            return narrowest if is_last else Mark((PICKED, *streams))
        if any(not it or MIXED in it for it in origins):
            return Mark((MIXED, *unite(origins)))
        orders = [self.find_order(*it) for it in zip(marks, sizes, strict=True)]
        guess = sum(orders, ()) if all(orders) else ()
        if is_last:
            lengths = {self.lengths[it[0]] for it in origins if len(it) == 1}
            origin = unite(origins) if len(lengths) > 1 else narrowest.origin
            return Mark(origin, narrowest.guess or guess)
        first = () if self.has_empty_piece else guess
        return Mark(unite([first, *origins]), guess or narrowest.guess)

    def guess_slice(
        self, mark: Mark, whole: torch.Tensor, view: torch.Tensor
    ) -> Origin:
        """Returns nothing unless `view` has some entire pieces of `whole`."""
        if view.stride() != whole.stride():
            return ()
        dims = [it for it in range(view.ndim) if view.shape[it] != whole.shape[it]]
        if len(dims) != 1 or is_last_of_many(dims[0], view.ndim):
            return ()
        [dim] = dims
        order = self.find_order(mark, whole.shape[dim])
        edges = [0, *accumulate(self.own_rows[it] for it in order)]
        offset = view.storage_offset() - whole.storage_offset()
        start = int(offset) // max(whole.stride(dim), 1)
        if start not in edges or start + view.shape[dim] not in edges:
            return ()
        return order[edges.index(start) : edges.index(start + view.shape[dim])]
