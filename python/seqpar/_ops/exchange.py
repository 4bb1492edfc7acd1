"""Moves rows and heads between ranks, with gradients.

Each rank has a box of a [batch, rows, heads, channels] tensor, and wants another.
It gets the sum of what all ranks have of that box. So one exchange serves Ulysses,
gathers and reductions, and its gradient is the exchange in the other direction.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations
from typing import Any, NamedTuple

import torch

from seqpar._device import View
from seqpar._link import Link, find_link

ROWS = "rows"
"""The rank's own rows, of all heads."""
HEADS = "heads"
"""The rows of its Ulysses group, of its own heads."""
RING = "ring"
"""All rows, of its own heads."""
WHOLE = "whole"


class Box(NamedTuple):
    row: int
    rows: int
    head: int
    heads: int

    def overlap(self, other: "Box") -> "Box | None":
        row, head = max(self.row, other.row), max(self.head, other.head)
        rows = min(self.row + self.rows, other.row + other.rows) - row
        heads = min(self.head + self.heads, other.head + other.heads) - head
        return Box(row, rows, head, heads) if rows > 0 and heads > 0 else None

    def within(self, outer: "Box") -> "Box":
        return Box(self.row - outer.row, self.rows, self.head - outer.head, self.heads)


class Move(NamedTuple):
    """What an exchange does with one tensor."""

    rows: tuple[int, ...]
    """Of each rank."""
    heads: int
    source: str
    target: str


def split_length(length: int, parts: int) -> list[int]:
    return [(length + parts - 1 - it) // parts for it in range(parts)]


def find_box(place: str, move: Move, query_heads: int, ulysses: int, rank: int) -> Box:
    """A tensor with fewer heads than the query has those that the rank's read."""
    member = rank % ulysses
    first, last = (0, len(move.rows))
    if place in (ROWS, HEADS):
        first = rank if place == ROWS else rank - member
        last = first + (1 if place == ROWS else ulysses)
    head, heads = 0, move.heads
    if place in (HEADS, RING):
        shares = split_length(query_heads, ulysses)
        start, group = sum(shares[:member]), query_heads // max(move.heads, 1)
        head, heads = 0, 0
        if shares[member]:
            head = start // group
            heads = (start + shares[member] - 1) // group + 1 - head
    return Box(sum(move.rows[:first]), sum(move.rows[first:last]), head, heads)


class Route(NamedTuple):
    """One tensor's part in an exchange, on one rank."""

    result: Box
    sends: list[Box | None]
    receives: list[Box | None]
    adds: bool


@lru_cache(maxsize=256)
def find_route(move: Move, query_heads: int, ulysses: int, rank: int) -> Route:
    have, want = (
        [find_box(it, move, query_heads, ulysses, i) for i in range(len(move.rows))]
        for it in (move.source, move.target)
    )
    sends = [it.overlap(have[rank]) for it in want]
    receives = [it.overlap(want[rank]) for it in have]
    return Route(
        want[rank],
        [it and it.within(have[rank]) for it in sends],
        [it and it.within(want[rank]) for it in receives],
        any(a and b and a.overlap(b) for a, b in combinations(receives, 2)),
    )


def cut(view: View, box: Box, item_size: int) -> View:
    address, dtype, sizes, strides = view
    address += (box.row * strides[1] + box.head * strides[2]) * item_size
    return address, dtype, (sizes[0], box.rows, box.heads, sizes[3]), strides


def allocate(like: torch.Tensor, box: Box) -> torch.Tensor:
    return like.new_empty((like.shape[0], box.rows, box.heads, like.shape[3]))


def add_up(result: torch.Tensor, parts: list[tuple[Box, torch.Tensor]]) -> None:
    """In the order of the ranks, so that all which add the same get the same bits."""
    wide = torch.promote_types(result.dtype, torch.float32)
    total = torch.zeros_like(result, dtype=wide)
    for box, part in parts:
        total.narrow(1, box.row, box.rows).narrow(2, box.head, box.heads).add_(part)
    result.copy_(total)


def run_exchange(
    link: Link, tensors: Sequence[torch.Tensor], moves: Sequence[Move], kind: str
) -> list[torch.Tensor]:
    """The tensors have one dtype. `kind` is the name under which it is counted."""
    sends: list[list[View]] = [[] for _ in range(link.size)]
    receives: list[list[View]] = [[] for _ in range(link.size)]
    results, sums = [], []
    query_heads, view = max(it.heads for it in moves), link.device.view
    with link.user.refusing("attention"):
        for tensor, move in zip(tensors, moves, strict=True):
            route = find_route(move, query_heads, link.ulysses, link.rank)
            results.append(result := allocate(tensor, route.result))
            source, target, size = view(tensor), view(result), tensor.itemsize
            parts: list[tuple[Box, torch.Tensor]] = []
            for peer in range(link.size):
                if box := route.sends[peer]:
                    sends[peer].append(cut(source, box, size))
                if (box := route.receives[peer]) and route.adds:
                    parts.append((box, allocate(tensor, box)))
                    receives[peer].append(view(parts[-1][1]))
                elif box:
                    receives[peer].append(cut(target, box, size))
            if route.adds:
                sums.append((result, parts))
    shapes = ", ".join(
        f"[{it.shape[0]}, {'+'.join(map(str, move.rows))}, {move.heads}, {it.shape[3]}]"
        for it, move in zip(tensors, moves, strict=True)
    )
    what = f"an exchange to {moves[0].target} of {tensors[0].dtype} {shapes}"
    link.take_step(what, lambda calls: calls.exchange(sends, receives))
    link.collectives[kind] += 1
    for result, parts in sums:
        add_up(result, parts)
    return results


def list_moves(
    rows: Sequence[int], heads: Sequence[int], source: str, target: str
) -> list[Move]:
    size = len(rows) // len(heads)
    return [
        Move(tuple(rows[i * size : (i + 1) * size]), it, source, target)
        for i, it in enumerate(heads)
    ]


@torch.library.custom_op("seqpar::exchange", mutates_args=())
def exchange(
    tensors: Sequence[torch.Tensor],
    mesh: int,
    rows: Sequence[int],
    heads: Sequence[int],
    source: str,
    target: str,
    kind: str,
) -> list[torch.Tensor]:
    """For each tensor in turn, `rows` has those of each rank, and `heads` all."""
    moves = list_moves(rows, heads, source, target)
    return run_exchange(find_link(mesh), tensors, moves, kind)


@exchange.register_fake
def shape_exchange(
    tensors: Sequence[torch.Tensor],
    mesh: int,
    rows: Sequence[int],
    heads: Sequence[int],
    source: str,
    target: str,
    kind: str,
) -> list[torch.Tensor]:
    link, moves = find_link(int(mesh)), list_moves(rows, heads, source, target)
    return [
        allocate(it, find_box(target, move, max(heads), link.ulysses, link.rank))
        for it, move in zip(tensors, moves, strict=True)
    ]


def remember_exchange(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
    ctx.arguments = inputs[1:]


def reverse_exchange(ctx: Any, gradients: list[torch.Tensor]) -> tuple[Any, ...]:
    mesh, rows, heads, source, target, kind = ctx.arguments
    results = exchange(gradients, mesh, rows, heads, target, source, kind)
    return results, *[None] * 6


exchange.register_autograd(reverse_exchange, setup_context=remember_exchange)


def gather(
    link: Link,
    tensors: Sequence[torch.Tensor],
    dim: int,
    rows: Sequence[int],
    kind: str = "all_gather",
) -> list[torch.Tensor]:
    """Joins all ranks' `rows` along `dim`, which is not negative, in one exchange."""
    flat = [
        it.reshape(
            it.shape[:dim].numel(), it.shape[dim], 1, it.shape[dim + 1 :].numel()
        )
        for it in tensors
    ]
    count = len(tensors)
    wholes = exchange(
        flat, link.number, [*rows] * count, [1] * count, ROWS, WHOLE, kind
    )
    return [
        whole.view(*it.shape[:dim], sum(rows), *it.shape[dim + 1 :])
        for it, whole in zip(tensors, wholes, strict=True)
    ]


def stack_ranks(link: Link, value: torch.Tensor, kind: str) -> torch.Tensor:
    """Returns the `value` of each rank, along a new first dimension."""
    return gather(link, [value[None]], 0, [1] * link.size, kind)[0]
