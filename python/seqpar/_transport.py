"""Carries the runtime's messages on the host, apart from the caller's own.

The messages go over a Gloo group of our own, so they cannot be mixed up with the
caller's collectives. Gloo's waits cannot be interrupted, so another thread makes them,
while this one watches the deadline and the board. A message's tag is a digest of its
size and of the steps so far, so ranks that are out of step do not take each other's
messages.
"""

import json
import time
import zlib
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from datetime import timedelta
from itertools import chain, count
from typing import Any, TypeVar

import torch
import torch.distributed as dist
from torch._C._distributed_c10d import PrefixStore
from torch.utils.dlpack import from_dlpack

from seqpar._board import PATIENCE_SECONDS, Board, clone_store
from seqpar._errors import Error
from seqpar._waiter import Waiter

T = TypeVar("T")

Messages = Sequence[tuple[int, Any]]
"""Each has a rank in the group, and bytes that offer DLPack."""

UNUSED_TAG = 1 << 30


class Transport:
    """Gathers over the store, which is enough to set NCCL up, until `use_gloo`."""

    def __init__(self, store: Any, board: Board, on_abort: Callable[[str], None]):
        self.store, self.board, self.on_abort = store, board, on_abort
        self.rank, self.size = board.rank, board.size
        self.waiter = Waiter() if self.size > 1 else None
        self.gloo: Any = None
        self.gathers = count()
        self.postings: list[Future[None]] = []
        self.pending: list[tuple[int, Any]] = []
        self.awaited = "the other ranks"

    def check(self) -> None:
        if self.board.failure is not None:
            raise Error(self.board.failure)

    def wait(self, function: Callable[[], T], timeout: float) -> T:
        assert self.waiter
        try:
            return self.waiter.call(function, timeout, self.check)
        except TimeoutError:
            raise Error(
                f"timed out after {timeout:g} s while waiting for {self.awaited}"
            ) from None
        except Error:
            raise
        except RuntimeError as error:
            # A rank that gives up says why before it closes its connections.
            self.board.refresh()
            raise Error(
                self.board.failure or f"while waiting for {self.awaited}: {error}"
            ) from None

    def use_gloo(self, timeout: float) -> None:
        """All ranks call this together."""
        if self.size == 1 or self.gloo:
            return
        # Nothing interrupts Gloo while it waits for the others to come.
        self.gather([], range(self.size), timeout)
        # A rank may have come, and given up since.
        self.board.refresh()
        self.check()
        self.awaited = "Gloo to connect (GLOO_SOCKET_IFNAME names its interface)"
        self.gloo = self.wait(
            lambda: dist.ProcessGroupGloo(
                PrefixStore("gloo", clone_store(self.store)),
                self.rank,
                self.size,
                timedelta(seconds=timeout),
            ),
            timeout,
        )

    def post(self, sends: Messages, receives: Messages, kind: bytes) -> None:
        # Gloo ends the process on a message that is too long. With these tags, only
        # messages of one size meet, from ranks that have taken the same steps.
        digest, gloo = zlib.crc32(kind, self.board.step.digest), self.gloo

        def post_all() -> None:
            for post, messages in [(gloo.recv, receives), (gloo.send, sends)]:
                for peer, tensor in messages:
                    tag = zlib.crc32(tensor.nbytes.to_bytes(8), digest) % UNUSED_TAG
                    self.awaited = f"rank {peer}"
                    if tensor.numel():
                        self.pending.append((peer, post([tensor], peer, tag)))

        # A thread that has been computing is often preempted while it holds the lock
        # of a connection, and Gloo's own thread then spins on that for a time slice.
        assert self.waiter
        self.postings.append(self.waiter.submit(post_all))

    def start(self, sends: Messages, receives: Messages) -> None:
        sends, receives = (
            [(peer, from_dlpack(it)) for peer, it in side] for side in (sends, receives)
        )
        self.post(sends, receives, b"transfer")

    def finish(self, timeout: float) -> None:
        def wait_for_all() -> None:
            for posting in self.postings:
                posting.result()
            for peer, work in self.pending:
                self.awaited = f"rank {peer}"
                work.wait(timedelta(seconds=timeout + PATIENCE_SECONDS))

        if self.postings:
            self.wait(wait_for_all, timeout)
        # After a failure they stay, since Gloo may still write their buffers.
        self.postings, self.pending = [], []

    def gather_by_store(self, words: Sequence[int], ranks: Sequence[int]) -> list[int]:
        stem, gathered = f"gather{next(self.gathers)}/", []
        self.awaited = "the store of the process group"
        self.store.set(f"{stem}{self.rank}", json.dumps(words))
        for peer in ranks:
            self.awaited = f"rank {peer}"
            while (theirs := self.board.read(f"{stem}{peer}")) is None:
                if self.board.is_over.is_set():
                    raise Error("this rank has given up")
                time.sleep(0.01)
            gathered += theirs
        return gathered

    def gather(
        self, words: Sequence[int], ranks: Sequence[int], timeout: float
    ) -> list[int]:
        """Returns the words of all `ranks`, who each pass equally many."""
        if not self.gloo:
            return self.wait(lambda: self.gather_by_store(words, ranks), timeout)
        own = torch.tensor(words, dtype=torch.int64, device="cpu")
        parts = {it: own if it == self.rank else torch.empty_like(own) for it in ranks}
        receives = [it for it in parts.items() if it[0] != self.rank]
        self.post([(it, own) for it, _ in receives], receives, b"gather")
        self.finish(timeout)
        return list(chain.from_iterable(it.tolist() for it in parts.values()))

    def abort(self, reason: bytes) -> bool:
        self.on_abort(reason.decode(errors="backslashreplace"))
        return self.close()

    def close(self) -> bool:
        """Returns whether no buffer can be written any more."""
        # A time-out is the only way to have Gloo close its connections, and so end
        # the waits on both sides.
        for peer in range(self.size if self.gloo else 0):
            with suppress(RuntimeError):
                if peer != self.rank:
                    work = self.gloo.recv(
                        [torch.empty(1, device="cpu")], peer, UNUSED_TAG
                    )
                    work.wait(timedelta(milliseconds=1))
        return not self.waiter or self.waiter.stop(PATIENCE_SECONDS)

    def end(self) -> None:
        """Frees threads and connections now, and not when the collector runs."""
        if self.waiter:
            self.waiter.stop(0)
        self.gloo = None
        self.on_abort = self.board.on_failure = lambda _: None
