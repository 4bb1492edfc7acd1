"""Parallel attention as a plain call, for models that keep their own kernels."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from operator import index
from typing import Any, Literal

import torch

from seqpar._device import find_device
from seqpar._errors import Error, describe_error
from seqpar._link import Link
from seqpar._ops import attention as attention_ops
from seqpar._ops import plan as plan_ops
from seqpar._ops.exchange import stack_ranks
from seqpar._users import User, choose_degrees

REDUCTIONS: dict[str, Callable[..., torch.Tensor]] = {
    "sum": torch.sum,
    "mean": torch.mean,
    "max": torch.amax,
    "min": torch.amin,
}
FLOATS = (torch.float32, torch.bfloat16, torch.float16)

Window = tuple[int | None, int | None]


def to_word(value: int) -> int:
    if not -(1 << 63) <= index(value) < 1 << 63:
        raise Error(f"{value} does not fit in 64 bits")
    return index(value)


def check_operands(
    operands: list[torch.Tensor],
    layout: str,
    documents: torch.Tensor | None,
    key_mask: torch.Tensor | None,
) -> None:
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


def check_storage(*tensors: torch.Tensor | None) -> None:
    """PyTorch would give such tensors to the op's shape function, or to nothing."""
    if any(it is not None and it.is_meta for it in tensors):
        raise Error("a tensor is on the meta device")


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def list_names(*names: str) -> str:
    return json.dumps(names)


class Plan:
    """Every rank's rows, for as long as the `with` block of `Mesh.plan` lasts."""

    def __init__(self, link: Link, table: torch.Tensor) -> None:
        self._link, self._table = link, table

    @property
    def rows(self) -> tuple[int, ...]:
        return tuple(plan_ops.read_table(self._table)[1])

    @property
    def offset(self) -> int:
        """The global position of this rank's first row."""
        return sum(self.rows[: self._link.rank])

    def _refusing(self) -> AbstractContextManager[None]:
        if torch.compiler.is_compiling():
            return nullcontext()
        self._link.require_open(int(self._table[0]))
        return self._link.user.refusing("attention")

    def all_reduce(
        self,
        value: torch.Tensor | float,
        op: Literal["sum", "mean", "max", "min"] = "sum",
    ) -> torch.Tensor:
        """Combines the `value` of all ranks, and gives each the same bits."""
        with self._refusing():
            if op not in REDUCTIONS:
                raise Error(f"the reduction is {op!r}, not sum, mean, max or min")
            if not isinstance(value, torch.Tensor):
                place = self._link.device.place
                value = torch.tensor(value, dtype=torch.float64, device=place)
            check_storage(value)
        values = stack_ranks(self._link, value, "all_reduce")
        if op == "mean" and not values.is_floating_point():
            values = values.double()
        return REDUCTIONS[op](values, 0)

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
        with self._refusing():
            operands = attention_ops.follow_autocast(query, key, value)
            check_operands(operands, layout, documents, key_mask)
            check_tables(bias, block_mask, block_size)
            check_storage(*operands, documents, key_mask, bias, block_mask)
            settings = (layout, None if scale is None else float(scale), bool(causal))
            masks = (documents, key_mask, *read_window(window), bias, block_mask)
            block_size = to_word(block_size or 0)
        output: torch.Tensor = attention_ops.attention(
            *operands, self._table, self._link.number, *settings, *masks, block_size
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
        user = User(group, timeout, attention)
        with user.refusing("first call"):
            degrees = choose_degrees(ring, ulysses, user.ranks.size)
            found = find_device(device)
        self._link = Link(user, *degrees, "mesh")
        self._link.meet(found, lambda *_: None)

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
        link, agree = self._link, agree or {}
        key_rows = rows if key_rows is None else key_rows
        if torch.compiler.is_compiling():
            names, values = list_names(*agree), list(agree.values())
            yield Plan(link, plan_ops.plan(link.number, rows, key_rows, names, values))
            return
        try:
            agreed = {str(name): to_word(it) for name, it in agree.items()}
            rows, key_rows = to_word(rows), to_word(key_rows)
        except Exception as error:
            link.refuse(link.device, error)
        table = plan_ops.run_plan(link, rows, key_rows, agreed, opens_block=True)
        block, failure = int(table[0]), None
        try:
            yield Plan(link, table)
            link.finish_block(block)
        except BaseException as error:
            failure = describe_error(error)
            raise
        finally:
            link.close_block(block, failure)
