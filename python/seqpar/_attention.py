"""Parallel attention as a plain call, for models that keep their own kernels."""

import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Literal

import torch

from seqpar import _native
from seqpar._errors import Error
from seqpar._transport import Transport, choose_degrees, wait_for_torch


class Plan:
    """Every rank's rows, for as long as the `with` block of `Mesh.plan` lasts."""

    def __init__(self, mesh: "Mesh", shards: _native.Shards) -> None:
        self._mesh = mesh
        self._shards: _native.Shards | None = shards
        self.rows: tuple[int, ...] = tuple(shards.queries)
        self.offset: int = sum(self.rows[: mesh._transport.rank])
        """The global position of this rank's first row."""

    def parallel_attention(
        self,
        query: torch.Tensor,
        key: torch.Tensor,
        value: torch.Tensor,
        *,
        layout: Literal["bshd", "sbhd", "bhsd"] = "bshd",
        causal: bool = False,
        documents: torch.Tensor | None = None,
        key_mask: torch.Tensor | None = None,
        scale: float | None = None,
    ) -> torch.Tensor:
        """Returns this rank's rows of attention over all ranks' rows."""
        if self._shards is None:
            raise Error("the plan has ended with its 'with' block")
        operands = (query, key, value)
        if torch.is_grad_enabled() and any(it.requires_grad for it in operands):
            raise Error("seqpar has no backward pass; call this under torch.no_grad()")
        if layout not in ("bshd", "sbhd", "bhsd"):
            raise Error(f"the layout is '{layout}', not bshd, sbhd or bhsd")
        floats = (torch.float32, torch.bfloat16, torch.float16)
        if any(
            it.ndim != 4 or it.dtype != query.dtype or it.dtype not in floats
            for it in operands
        ):
            raise Error(
                "the operands need four dimensions, and one of f32, bf16 and f16"
            )
        if documents is not None and (documents.ndim, documents.dtype) != (
            1,
            torch.int32,
        ):
            raise Error("the offsets of the documents must be a vector of int32")
        if key_mask is not None and (key_mask.ndim, key_mask.dtype) != (2, torch.bool):
            raise Error("the key mask must be [batch, keys] of bool")

        output = query.new_empty((*query.shape[:3], value.shape[3]))
        order = [layout.index(it) for it in "bshd"]
        views = [it.detach().permute(order) for it in (*operands, output)]
        scale = max(query.shape[3], 1) ** -0.5 if scale is None else scale
        # No compiler has seen what is exchanged.
        shared = [(it.shape[0], *it.shape[2:], it.dtype) for it in views]
        shared.append((scale, causal, documents is None, key_mask is None))
        self._mesh._transport.signature = zlib.crc32(repr(shared).encode())
        wait_for_torch(query.device)
        self._mesh._calls.attend(
            self._shards, views, scale, causal, documents, key_mask
        )
        return output


class Mesh:
    """The ranks of a process group, as a ring of Ulysses groups.

    All of them make it together, once. The arguments are as for `seqpar.compile`.
    """

    def __init__(
        self,
        *,
        ring: int = 1,
        ulysses: int | None = None,
        group: Any = None,
        device: torch.device | str = "cpu",
        timeout: float = 600,
    ) -> None:
        self._transport = Transport(group, timeout)
        ring, ulysses = choose_degrees(ring, ulysses, self._transport.size)
        device, gpu = torch.device(device), None
        if device.type == "cuda":
            gpu = torch.cuda.current_device() if device.index is None else device.index
        elif device.type != "cpu":
            raise Error(f"the device '{device}' is not supported")
        self._calls = _native.PlainCalls(
            _native.Rank(self._transport, gpu, torch.get_num_threads())
        )
        self._calls.load(ring, ulysses)

    @contextmanager
    def plan(
        self,
        rows: int,
        key_rows: int | None = None,
        agree: Mapping[str, int] | None = None,
    ) -> Iterator[Plan]:
        """Gathers this rank's `rows` of queries, and of keys if those differ.

        That is one collective, which also compares each value of `agree`. If one
        differs, all ranks raise the same error and can go on.
        """
        key_rows = rows if key_rows is None else key_rows
        plan = Plan(self, self._calls.plan(rows, key_rows, dict(agree or {})))
        try:
            yield plan
        finally:
            plan._shards = None
