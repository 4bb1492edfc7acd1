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

from seqpar._errors import Error
from seqpar._link import Link
from seqpar._ops.exchange import gather, split_length, stack_ranks
from seqpar._parallel.marks import Mark
from seqpar._parallel.streams import (
    MIXED,
    PICKED,
    UNKNOWN,
    Origin,
    Shards,
    find_candidates,
    join_streams,
    list_streams,
)
from seqpar._parallel.tracker import Tracker

Record = tuple[Origin, ...]
"""The origins of the operands of one attention or gather. Empty if they vary."""
Key = tuple[int | str, ...]
"""The number of an attention or gather within a call of its module, and the places
and names of that call's tensors."""

# A plan has fewer rules than this.
REPEAT = 1 << 16


def name_tensors(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Key:
    given: list[tuple[int | str, Any]] = [*enumerate(args), *kwargs.items()]
    return tuple([name for name, it in given if isinstance(it, torch.Tensor)])


def find_checkpoint() -> object:
    """Returns something that changes where a checkpointed function begins."""
    if torch.compiler.is_compiling():
        return None
    hooks = torch._C._autograd._top_saved_tensors_default_hooks(False)
    is_checkpoint = hooks and hooks[0].__module__ == "torch.utils.checkpoint"
    return hooks if is_checkpoint else None, torch._C._is_fwd_grad_enabled()


class Place:
    def __init__(
        self, forward: "Forward | None", site: "Site | None", tensors: Key = ()
    ) -> None:
        self.forward, self.site, self.tensors = forward, site, tensors
        self.calls = 0
        """Those of the site so far, in this call of its module."""
        has_backward = forward is not None and torch.is_grad_enabled()
        self.checkpoint = find_checkpoint() if has_backward else None


class Running(threading.local):
    """The forward of this thread, and the innermost site in it."""

    def __init__(self) -> None:
        # Dynamo loses what compiled code assigns to a thread's own attribute.
        self.places = [Place(None, None)]

    @property
    def forward(self) -> "Forward | None":
        return self.places[-1].forward

    def enter(self, place: Place) -> None:
        self.places.append(place)

    def leave(self) -> None:
        self.places.pop()

    @contextmanager
    def scope(self, forward: "Forward", site: "Site") -> Iterator[None]:
        """Also leaves the sites that an interruption has not."""
        depth = len(self.places)
        self.enter(Place(forward, site))
        try:
            yield
        finally:
            del self.places[depth:]


RUNNING = Running()


class Site:
    """A module that attends, or whose results are gathered."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.records: dict[Key, Record] = {}
        self.has_own_mode = False


Records = dict[Site, dict[Key, Record]]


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
        self.recorded: set[tuple[Site, Key]] = set()
        self.lacks_records = False
        self.has_empty_piece = False
        """On any rank."""

    def paused(self) -> AbstractContextManager[Any]:
        return self.tracker.paused() if self.tracker else nullcontext()

    def mark(self, tensor: torch.Tensor, origin: Origin) -> torch.Tensor:
        if self.tracker:
            self.tracker.mark(tensor, Mark(origin))
        return tensor

    def find_record(
        self, site: Site, key: Key, dim: int, *operands: torch.Tensor | None
    ) -> Record | None:
        """Returns None for a call that the tracked forward has not made."""
        if self.tracker:
            kept = record = tuple(self.tracker.find_origin(it, dim) for it in operands)
            if (site, key) in self.recorded and site.records[key] != record:
                kept, self.lacks_records = (), True
                self.remarks[
                    f"{site.name} gets rows that are split in different ways, "
                    "so every forward is followed op by op"
                ] = None
            self.recorded.add((site, key))
            self.records[site] = site.records = {**site.records, key: kept}
            return record
        if key not in site.records:
            self.lacks_records = True
            return None
        if not site.records[key]:
            raise Error(
                f"{site.name} gets rows that are split in different ways within one "
                "forward, and so cannot be checkpointed"
            )
        return site.records[key]

    def split(
        self, whole: torch.Tensor, dim: int, stream: int, is_shared: bool = False
    ) -> torch.Tensor:
        link, length = self.link, whole.shape[dim]
        # The tensors of a list, or of several calls, may differ in length.
        while stream in self.streams:
            # Compiled blocks would each need a graph for a number of their own.
            if is_shared and self.streams[stream].shape[0] == length:
                break
            stream += REPEAT
        self.streams[stream] = torch.empty((length, 0), device="cpu")
        rows = split_length(length, link.size)
        if length < link.size:
            self.has_empty_piece = True
        if self.tracker:
            pieces = self.tracker.pieces
            pieces.lengths[stream], pieces.own_rows[stream] = length, rows[link.rank]
            pieces.has_empty_piece = self.has_empty_piece
        with self.paused():
            piece = whole.narrow(dim, sum(rows[: link.rank]), rows[link.rank])
            piece = piece.clone(memory_format=torch.contiguous_format)
        return self.mark(piece, (stream,))

    def find_candidates(
        self, origin: Origin, rows: int, is_joined: bool
    ) -> list[Shards]:
        """If `is_joined`, the tensor is taken to have all streams of its origin."""
        numbers = list_streams(origin)
        if PICKED in origin or not all(it in self.streams for it in numbers):
            return []
        link, streams = self.link, [self.streams[it].shape[0] for it in numbers]
        joined = join_streams(streams, link.size)
        if (is_joined or len(streams) == 1) and joined.rows[link.rank] == rows:
            return [joined]
        return find_candidates(streams, rows, link.rank, link.size)

    def plan_again(self, site: Site, *operands: tuple[Origin, int]) -> list[Shards]:
        """Takes the origin and the rows of each."""
        self.remarks[
            f"{site.name}: a length is first known in mid-forward, "
            "which takes another plan"
        ] = None
        own = torch.tensor([it[1] for it in operands], device=self.link.device.place)
        planned = stack_ranks(self.link, own, "lengths").T.tolist()
        found = []
        for (origin, rows), of_ranks in zip(operands, planned, strict=True):
            streams = list_streams(origin)
            candidates = self.find_candidates(streams, rows, is_joined=False)
            unexplained = Shards(of_ranks, (), len(streams) < 2 and MIXED not in origin)
            found.append(
                next((it for it in candidates if it.rows == of_ranks), unexplained)
            )
        return found

    def list_distinct_streams(self) -> Origin:
        """Without further ones of the same rule and length."""
        return tuple(
            [
                number
                for number, it in self.streams.items()
                if number < REPEAT or it.shape != self.streams[number % REPEAT].shape
            ]
        )

    def gather(
        self, site: Site, call: int, piece: torch.Tensor, dim: int
    ) -> torch.Tensor:
        if not -piece.ndim <= dim < piece.ndim:
            raise Error(f"the plan gathers dimension {dim} of {list(piece.shape)}")
        [origin] = self.find_record(site, (call,), dim, piece) or [UNKNOWN]
        if not self.streams:
            return piece
        dim, link = dim % piece.ndim, self.link
        with self.paused():
            # The plan says that it is split, even if the tracker has lost sight of it.
            found = self.find_candidates(
                origin or self.list_distinct_streams(), piece.shape[dim], False
            )
            if not found and (not origin or MIXED in origin):
                raise Error(
                    f"the plan gathers {site.name}, whose result has rows that every "
                    "rank has; split those too"
                )
            found = found or self.plan_again(site, (origin, piece.shape[dim]))
            if len(found) == 1:
                found[0].require_order("a gather")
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
