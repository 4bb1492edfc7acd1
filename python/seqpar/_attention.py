"""Parallel attention as a plain call, for models that keep their own kernels."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from operator import index
from typing import Any, Literal, cast

import torch

from seqpar import _native
from seqpar._device import find_device
from seqpar._errors import Error, describe_error
from seqpar._instances import Generation
from seqpar._users import User, choose_degrees

FLOATS = (torch.float32, torch.bfloat16, torch.float16)

Window = tuple[int | None, int | None]


def to_word(value: int) -> int:
    if not -(1 << 63) <= index(value) < 1 << 63:
        raise Error(f"{value} does not fit in 64 bits")
    return index(value)


def check_operands(
    operands: tuple[torch.Tensor, ...],
    layout: str,
    documents: torch.Tensor | None,
    key_mask: torch.Tensor | None,
) -> None:
    if torch.is_grad_enabled() and any(it.requires_grad for it in operands):
        raise Error("seqpar has no backward pass; call this under torch.no_grad()")
    if layout not in ("bshd", "sbhd", "bhsd"):
        raise Error(f"the layout is '{layout}', not bshd, sbhd or bhsd")
    dtype = operands[0].dtype
    if dtype not in FLOATS or any((it.ndim, it.dtype) != (4, dtype) for it in operands):
        raise Error("the operands need four dimensions, and one of f32, bf16 and f16")
    if documents is not None and (documents.ndim, documents.dtype) != (1, torch.int32):
        raise Error("the offsets of the documents must be a vector of int32")
    if key_mask is not None and (key_mask.ndim, key_mask.dtype) != (2, torch.bool):
        raise Error("the key mask must be [batch, keys] of bool")


def check_tables(
    bias: torch.Tensor | None, block_mask: torch.Tensor | None, block_size: int | None
) -> None:
    if bias is not None and bias.dtype not in (torch.bool, *FLOATS):
        raise Error("the bias must be of bool, f32, bf16 or f16")
    if bias is not None and torch.is_grad_enabled() and bias.requires_grad:
        raise Error("seqpar has no backward pass; call this under torch.no_grad()")
    if block_mask is not None and block_mask.dtype != torch.bool:
        raise Error("the block mask must be of bool")
    if (block_mask is None) != (block_size is None):
        raise Error("a block mask and its block size must be given together")


def read_window(window: Window | None) -> tuple[int, int]:
    """Returns -1 for no bound."""
    bounds = (None, None) if window is None else window
    if (
        not isinstance(bounds, tuple | list)
        or len(bounds) != 2
        or any(it is not None and to_word(it) < 0 for it in bounds)
    ):
        raise Error(
            f"the window is {window}, not (before, after) with each 0 or more, or None"
        )
    before, after = (-1 if it is None else index(it) for it in bounds)
    return before, after


class Plan:
    """Every rank's rows, for as long as the `with` block of `Mesh.plan` lasts."""

    def __init__(
        self, mesh: "Mesh", generation: Generation, shards: _native.Plan
    ) -> None:
        self._mesh, self._generation, self._shards = mesh, generation, shards
        self._number = generation.board.step.calls
        self._has_ended = False
        self.rows: tuple[int, ...] = tuple(shards.rows)
        self.offset: int = sum(self.rows[: mesh._user.ranks.rank])
        """The global position of this rank's first row."""

    def _take_step(self, what: str, body: Callable[[_native.PlainCalls], None]) -> None:
        user, device, generation = (
            self._mesh._user,
            self._mesh._device,
            self._generation,
        )

        def run() -> None:
            generation.open(device, user.timeout, user.attention)
            body(generation.find(self._mesh, device))

        with user.ranks.turn:
            user.require_usable()
            if generation.failure is not None:
                raise Error(f"the plan has ended with a failure: {generation.failure}")
            what = f"{what} (plan {self._number})"
            user.take_step(generation, what, "attention", run, self._number)

    def _finish(self) -> None:
        board = self._generation.board
        self._take_step("the end of a plan", lambda it: it.finish(board.step.digest))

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
        window: Window | None = None,
        bias: torch.Tensor | None = None,
        block_mask: torch.Tensor | None = None,
        block_size: int | None = None,
        scale: float | None = None,
    ) -> torch.Tensor:
        """Returns this rank's rows of attention over all ranks' rows."""
        if self._has_ended:
            raise Error("the plan has ended with its 'with' block")
        user, device = self._mesh._user, self._mesh._device
        with user.refusing("attention"):
            operands = (query, key, value)
            check_operands(operands, layout, documents, key_mask)
            check_tables(bias, block_mask, block_size)
            output = query.new_empty((*query.shape[:3], value.shape[3]))
            order = [layout.index(it) for it in "bshd"]
            attention = _native.Attention(
                self._shards,
                user.ranks.rank,
                [device.view(it.permute(order)) for it in (*operands, output)],
                max(query.shape[3], 1) ** -0.5 if scale is None else scale,
                causal,
                None if documents is None else device.view(documents),
                None if key_mask is None else device.view(key_mask),
                *read_window(window),
                None if bias is None else device.view(bias),
                None if block_mask is None else device.view(block_mask),
                to_word(block_size or 0),
            )
        self._take_step(
            f"an attention in {attention.signature}",
            lambda calls: calls.attend(self._shards, attention),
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
        attention: str = "auto",
    ) -> None:
        self._user = user = User(group, timeout, attention)
        with user.refusing("first call"):
            self._degrees = choose_degrees(ring, ulysses, user.ranks.size)
            self._device = find_device(device)
        user.meet(self._device, self._load)

    def _load(
        self, generation: Generation, instance: _native.Instance
    ) -> _native.PlainCalls:
        if not (calls := generation.find(self, self._device)):
            calls = _native.PlainCalls(instance, *self._degrees, self._user.timeout)
            generation.loaded[self] = (self._device, calls)
            self._user.agree_on_label(instance, "mesh")
        return cast(_native.PlainCalls, calls)

    @contextmanager
    def plan(
        self,
        rows: int,
        key_rows: int | None = None,
        agree: Mapping[str, int] | None = None,
    ) -> Iterator[Plan]:
        """Gathers this rank's `rows` of queries, and of keys if those differ.

        That is one collective, which also compares each value of `agree`. If one
        differs, all ranks raise the same error and can go on. On a GPU, the end of
        the block waits for its attentions, and raises their errors.
        """

        def begin(generation: Generation, instance: _native.Instance) -> Plan:
            calls = self._load(generation, instance)
            if failure:
                instance.meet("", "", failure, self._user.timeout)
            return Plan(self, generation, calls.plan(queries, keys, agreed))

        failure = None
        try:
            queries = to_word(rows)
            keys = queries if key_rows is None else to_word(key_rows)
            agreed = {str(name): to_word(it) for name, it in (agree or {}).items()}
        except Exception as error:
            failure = describe_error(error)
        plan = self._user.meet(self._device, begin)
        board, is_on_gpu = plan._generation.board, self._device.gpu is not None
        board.gpu_plans += is_on_gpu
        try:
            yield plan
            if is_on_gpu and plan._generation.failure is None:
                plan._finish()
        except BaseException as error:
            failure = describe_error(error)
            raise
        finally:
            plan._has_ended = True
            with self._user.ranks.turn:
                board.gpu_plans -= is_on_gpu
                board.leave(plan._number, failure)
