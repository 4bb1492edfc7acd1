"""Carries the runtime's messages over a process group of PyTorch."""

from collections.abc import Sequence
from datetime import timedelta
from itertools import chain
from typing import Any

import torch
import torch.distributed as dist
from torch.utils.dlpack import from_dlpack

from seqpar._errors import Error

Messages = Sequence[tuple[int, Any]]
"""Each has a rank in the group, and bytes that offer DLPack."""

# Gloo ends the process on a message that is too long. So each kind of message, and each
# size of a gather, has a tag of its own, and ranks that are out of step time out.
TRANSFER_TAG, HEADER_TAG, FIRST_GATHER_TAG = range(0x5E900000, 0x5E900003)


class Transport:
    """Without torch.distributed, this is one rank alone."""

    def __init__(self, group: Any, timeout: float) -> None:
        if not 0.001 <= timeout <= 1e6:
            raise Error(
                f"the timeout must be from 0.001 to a million seconds, not {timeout}"
            )
        self.rank, self.size = 0, 1
        self.timeout = timeout
        self.signature: int | None = None
        """If set, this and the size go ahead of each transfer, to be compared."""
        self.pending: list[tuple[int, Any]] = []
        if group is None and not dist.is_initialized():
            return
        self.group: Any = dist.group.WORLD if group is None else group
        self.rank, self.size = (
            dist.get_rank(self.group),
            dist.get_world_size(self.group),
        )
        if self.rank < 0:
            raise Error("this process is not in the group")
        # NCCL's groups take no host memory.
        if "gloo" not in dist.get_backend_config(self.group):
            ranks = dist.get_process_group_ranks(self.group)
            self.group = dist.new_group(
                ranks, backend="gloo", use_local_synchronization=True
            )

    def post(self, sends: Messages, receives: Messages, tag: int) -> None:
        for post, messages in [(self.group.recv, receives), (self.group.send, sends)]:
            for peer, tensor in messages:
                try:
                    if tensor.numel():
                        self.pending.append((peer, post([tensor], peer, tag)))
                except RuntimeError as error:
                    raise Error(f"cannot reach rank {peer}: {error}") from None

    def start(self, sends: Messages, receives: Messages) -> None:
        sends, receives = (
            [(peer, from_dlpack(it)) for peer, it in side] for side in (sends, receives)
        )
        if self.signature is not None:
            self.compare_headers(sends, receives)
        if self.size > 1:
            self.post(sends, receives, TRANSFER_TAG)

    def finish(self) -> None:
        # After a failure they stay, since Gloo may still write their buffers.
        for peer, work in self.pending:
            try:
                work.wait(timedelta(seconds=self.timeout))
            except RuntimeError as error:
                raise Error(f"while waiting for rank {peer}: {error}") from None
        self.pending = []

    def trade(self, sends: Messages, receives: Messages, tag: int) -> None:
        if sends or receives:
            self.post(sends, receives, tag)
            self.finish()

    def compare_headers(self, sends: Messages, receives: Messages) -> None:
        told = [(peer, torch.tensor([len(it), self.signature])) for peer, it in sends]
        heard = [(peer, torch.tensor([0, 0])) for peer, _ in receives]
        self.trade(told, heard, HEADER_TAG)
        for (peer, header), (_, data) in zip(heard, receives, strict=True):
            if header.tolist() != [len(data), self.signature]:
                raise Error(
                    f"rank {peer} passed another batch, dtype, scale, kind of mask, "
                    "or other heads"
                )

    def gather(
        self, words: Sequence[int], ranks: Sequence[int] | None = None
    ) -> list[int]:
        """Returns the words of all `ranks`, who each pass equally many."""
        own = torch.tensor(words, dtype=torch.int64, device="cpu")
        ranks = range(self.size) if ranks is None else ranks
        parts = {it: own if it == self.rank else torch.empty_like(own) for it in ranks}
        receives = [it for it in parts.items() if it[0] != self.rank]
        self.trade(
            [(it, own) for it, _ in receives], receives, FIRST_GATHER_TAG + len(words)
        )
        return list(chain.from_iterable(it.tolist() for it in parts.values()))

    def gather_texts(self, text: str) -> list[str]:
        own = list(text.encode(errors="replace"))
        sizes = self.gather([len(own)])
        longest = max(sizes)
        words = self.gather(own + [0] * (longest - len(own)))
        return [
            bytes(words[rank * longest :][:size]).decode()
            for rank, size in enumerate(sizes)
        ]

    def share_failure(self, failure: Exception | None) -> None:
        """Raises on all ranks if one has failed."""
        texts = self.gather_texts(str(failure or ""))
        if failure and len(set(texts)) == 1:
            raise failure
        if any(texts):
            raise Error(
                "\n".join(f"rank {rank}: {it}" for rank, it in enumerate(texts) if it)
            ) from failure


def choose_degrees(ring: int, ulysses: int | None, ranks: int) -> tuple[int, int]:
    if ulysses is None:
        ulysses = max(ranks // max(ring, 1), 1)
    if min(ring, ulysses) < 1 or ring * ulysses != ranks:
        raise Error(
            f"ring {ring} x Ulysses {ulysses} must be the number of ranks, {ranks}"
        )
    return ring, ulysses


def wait_for_torch(device: torch.device) -> None:
    """The runtime works on a stream of its own."""
    if device.type == "cuda":
        torch.cuda.current_stream(device).synchronize()
