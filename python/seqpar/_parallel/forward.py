"""The state of one forward, and of the places where the ranks meet in it.

Dynamo traces this code into compiled blocks. So lengths are kept as the sizes of
tensors, which it makes symbolic, and nothing here says which block is running:
all blocks then share one graph.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import torch

from seqpar._link import Link
from seqpar._ops.exchange import gather, split_length, stack_ranks
from seqpar._parallel.streams import (
    UNKNOWN,
    Origin,
    Shards,
    find_candidates,
    join_streams,
)
from seqpar._parallel.tracker import Tracker

Record = tuple[Origin, ...]
"""The origins of the operands of one attention or gather."""


class Place:
    def __init__(self, forward: "Forward | None", site: "Site | None") -> None:
        self.forward, self.site = forward, site
        self.calls = 0
        """Those of the site so far, in this call of its module."""


class Running(threading.local):
    """The forward of this thread, and the innermost site in it."""

    def __init__(self) -> None:
        # Dynamo loses what compiled code assigns to a thread's own attribute.
        self.places = [Place(None, None)]

    @property
    def forward(self) -> "Forward | None":
        return self.places[-1].forward

    def enter(self, forward: "Forward | None", site: "Site | None") -> None:
        self.places.append(Place(forward, site))

    def leave(self) -> None:
        self.places.pop()

    @contextmanager
    def scope(self, forward: "Forward", site: "Site") -> Iterator[None]:
        """Also leaves the sites that an interruption has not."""
        depth = len(self.places)
        self.enter(forward, site)
        try:
            yield
        finally:
            del self.places[depth:]


RUNNING = Running()


class Site:
    """A module that attends, or whose results are gathered."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.records: tuple[Record, ...] = ()
        """For each of its attentions or gathers in turn."""
        self.has_own_mode = False


Records = dict[Site, tuple[Record, ...]]


class Forward:
    def __init__(
        self,
        link: Link,
        attention: Callable[..., torch.Tensor] | str | None,
        remarks: dict[str, None],
    ) -> None:
        self.link, self.attention, self.remarks = link, attention, remarks
        self.streams: dict[int, torch.Tensor] = {}
        """Without elements. The first size of each is the stream's length."""
        self.records: Records = {}
        self.tracker: Tracker | None = None
        self.was_tracked = False
        self.lacks_records = False
        self.has_empty_piece = False
        """On any rank."""

    def paused(self) -> AbstractContextManager[Any]:
        return self.tracker.paused() if self.tracker else nullcontext()

    def mark(self, tensor: torch.Tensor, origin: Origin) -> torch.Tensor:
        if self.tracker:
            self.tracker.mark(tensor, origin)
        return tensor

    def find_record(
        self, site: Site, call: int, *operands: torch.Tensor | None
    ) -> Record | None:
        """Returns None for a call that the tracked forward has not made."""
        if self.tracker:
            record = tuple(map(self.tracker.get_origin, operands))
            before = site.records
            site.records = (*before[:call], record, *before[call + 1 :])
            self.records[site] = site.records
        if call < len(site.records):
            return site.records[call]
        self.lacks_records = True
        return None

    def split(self, whole: torch.Tensor, dim: int, stream: int) -> torch.Tensor:
        link, length = self.link, whole.shape[dim]
        self.streams[stream] = torch.empty((length, 0), device="cpu")
        rows = split_length(length, link.size)
        if length < link.size:
            self.has_empty_piece = True
        with self.paused():
            piece = whole.narrow(dim, sum(rows[: link.rank]), rows[link.rank])
            piece = piece.clone(memory_format=torch.contiguous_format)
        return self.mark(piece, (stream,))

    def find_candidates(
        self, origin: Origin, rows: int, is_joined: bool
    ) -> list[Shards]:
        """If `is_joined`, the tensor is taken to have all streams of its origin."""
        if not all(it in self.streams for it in origin):
            return []
        link, streams = self.link, [self.streams[it].shape[0] for it in origin]
        joined = join_streams(streams, link.size)
        if (is_joined or len(streams) == 1) and joined.rows[link.rank] == rows:
            return [joined]
        return find_candidates(streams, rows, link.rank, link.size)

    def plan_again(self, site: Site, *rows: int) -> list[Shards]:
        self.remarks[
            f"{site.name}: a length is first known in mid-forward, "
            "which takes another plan"
        ] = None
        own = torch.tensor(rows, device=self.link.device.place)
        return [Shards(it) for it in stack_ranks(self.link, own, "lengths").T.tolist()]

    def gather(
        self, site: Site, call: int, piece: torch.Tensor, dim: int
    ) -> torch.Tensor:
        [origin] = self.find_record(site, call, piece) or [UNKNOWN]
        if not self.streams:
            return piece
        # The plan says that it is split, even if the tracker has lost sight of it.
        origin = origin or tuple(self.streams)
        dim, link = dim % piece.ndim, self.link
        with self.paused():
            found = self.find_candidates(origin, piece.shape[dim], is_joined=False)
            found = found or self.plan_again(site, piece.shape[dim])
            if len(found) == 1:
                [whole], [shards] = gather(link, [piece], dim, found[0].rows), found
            else:
                whole, shards = gather_any_of(link, piece, dim, found)
            if len(shards.streams) < 2:
                return whole
            return whole.index_select(
                dim, shards.find_positions(whole.device).argsort()
            )


def gather_any_of(
    link: Link, piece: torch.Tensor, dim: int, candidates: list[Shards]
) -> tuple[torch.Tensor, Shards]:
    """For streams so close in length that some rank cannot tell which it has.

    Each rank fills its piece up to the longest, and says which rows are real.
    """
    room = [max(it) for it in zip(*(it.rows for it in candidates), strict=True)]
    rows, missing = piece.shape[dim], room[link.rank] - piece.shape[dim]
    filler = piece.new_zeros((*piece.shape[:dim], missing, *piece.shape[dim + 1 :]))
    is_real = torch.arange(rows + missing, device=piece.device) < rows
    flags = is_real.to(piece.dtype).view(*[1] * dim, -1)
    whole, flags = gather(link, [torch.cat([piece, filler], dim), flags], dim, room)
    is_real = flags.detach().flatten().cpu() != 0
    lengths = [int(it.sum()) for it in is_real.split(room)]
    shards = next((it for it in candidates if it.rows == lengths), Shards(lengths))
    return whole.index_select(dim, is_real.nonzero()[:, 0].to(piece.device)), shards
