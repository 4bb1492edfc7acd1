"""Which rows each rank has of a tensor, worked out without a message.

Every rank has the whole arguments, so it knows the length of each *stream*: a
tensor that the model's plan splits. A tensor further on has its rows from some of
the streams, one after the other. Its own length says from which.
"""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import torch

from seqpar._errors import Error
from seqpar._ops.exchange import split_length

Origin = tuple[int, ...]
"""The numbers of the streams that a tensor may have rows of. A whole one has none."""

# An origin may begin with one of these.
PICKED = -1
"""Perhaps only some of the rows, in numbers that only the ranks themselves know."""
MIXED = -2
"""Perhaps joined with rows that every rank has."""

UNKNOWN: Origin = (PICKED,)

# Each further one doubles the sums to try.
MOST_STREAMS = 6


def list_streams(origin: Origin) -> Origin:
    return origin[1:] if origin and origin[0] < 0 else origin


class Shards(NamedTuple):
    rows: list[int]
    """Of each rank."""
    streams: Sequence[int] = ()
    """The whole lengths of the streams, of which each rank has joined its pieces."""
    has_order: bool = True
    """Whether it is known where one device has each row."""

    def require_order(self, what: str) -> None:
        if not self.has_order:
            raise Error(
                f"{what} needs the order of the rows, which was lost when some were "
                "picked from tensors that are split apart and joined; pick them "
                "before the join"
            )

    @property
    def total(self) -> int:
        return sum(self.rows)

    def find_positions(self, device: torch.device) -> torch.Tensor:
        """Where one device has each row, for the rows of all ranks in turn."""
        whole, size = torch.arange(self.total, device=device), len(self.rows)
        if len(self.streams) < 2:
            return whole
        pieces = [
            it.split(split_length(length, size))
            for it, length in zip(whole.split(self.streams), self.streams, strict=True)
        ]
        return torch.cat([it[rank] for rank in range(size) for it in pieces])

    def take_own(self, whole: torch.Tensor, dim: int, rank: int) -> torch.Tensor:
        start, count = sum(self.rows[:rank]), self.rows[rank]
        if len(self.streams) < 2:
            return whole.narrow(dim, start, count)
        positions = self.find_positions(whole.device).narrow(0, start, count)
        return whole.index_select(dim, positions)


def join_streams(streams: Sequence[int], size: int) -> Shards:
    pieces = [split_length(it, size) for it in streams]
    return Shards([sum([it[rank] for it in pieces]) for rank in range(size)], streams)


def find_candidates(
    streams: Sequence[int], own_rows: int, rank: int, size: int
) -> list[Shards]:
    """Returns the joins of some `streams` that a tensor with `own_rows` may be.

    Those are all that any rank might take for each other, so that every rank comes
    to the same list.
    """
    if len(streams) > MOST_STREAMS:
        return []
    others: list[Shards] = []
    for count in range(len(streams), 0, -1):
        for chosen in combinations(streams, count):
            shards = join_streams(chosen, size)
            if all(it.rows != shards.rows for it in others):
                others.append(shards)
    found = [it for it in others if it.rows[rank] == own_rows]
    for known in found:
        found += [
            it
            for it in others
            if all(it is not other for other in found)
            and any(a == b for a, b in zip(it.rows, known.rows, strict=True))
        ]
    return sorted(found, key=lambda it: -it.total)
