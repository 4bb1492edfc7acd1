"""Catches the calls of PyTorch's own functions that mix rows."""

from collections.abc import Callable, Sequence
from math import prod
from typing import Any

import torch
from torch.nn.functional import (
    multi_head_attention_forward,
    scaled_dot_product_attention,
)
from torch.overrides import TorchFunctionMode

from seqpar._errors import Error
from seqpar._ops.exchange import stack_ranks
from seqpar._parallel.attention import Call, attend, swap_heads
from seqpar._parallel.forward import RUNNING
from seqpar._pytorch import enter_multi_head_attention


def run_pytorch(call: Call) -> torch.Tensor:
    query, key, value = swap_heads(*call[:3])
    return scaled_dot_product_attention(
        *(query, key, value, call.mask, call.dropout, call.is_causal),
        scale=call.scale,
        enable_gqa=query.shape[1] != key.shape[1],
    ).transpose(1, 2)


def attend_as_pytorch(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attn_mask: torch.Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> torch.Tensor:
    if not query.ndim == key.ndim == value.ndim or query.ndim not in (3, 4):
        raise Error("the operands of an attention must all have 3 or 4 dimensions")
    if attn_mask is not None:
        attn_mask = attn_mask[(None,) * (4 - attn_mask.ndim)]
    batch = (None,) * (4 - query.ndim)
    operands = swap_heads(query[batch], key[batch], value[batch])
    call = Call(*operands, attn_mask, is_causal, scale, dropout_p)
    output = attend(call, run_pytorch).transpose(1, 2)
    return output[0] if batch else output


RESHAPES = (torch.Tensor.reshape, torch.Tensor.view, torch.reshape)


def resolve_shape(given: Sequence[int], shape: Sequence[int]) -> list[int]:
    """Without rows, PyTorch cannot tell what -1 stands for."""
    has, known = (prod([it for it in side if it > 0]) for side in (given, shape))
    return [has // known if it == -1 and 0 in shape else it for it in shape]


def unflatten(self: torch.Tensor, dim: int, sizes: Sequence[int]) -> torch.Tensor:
    """Within a mode, Dynamo cannot trace the method itself."""
    if self.numel() == 0:
        sizes = resolve_shape([self.shape[dim]], sizes)
    return torch.unflatten(self, dim, sizes)


class ParallelAttention(TorchFunctionMode):
    """For direct calls of `scaled_dot_product_attention`, and ranks without rows."""

    def __init__(self, on_call: Callable[[], None] | None = None) -> None:
        super().__init__()
        self.on_call = on_call

    def __torch_function__(
        self, func: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if func is multi_head_attention_forward:
            with self:
                return enter_multi_head_attention(types, args, kwargs or {})
        if func is torch.Tensor.unflatten:
            func = unflatten
        elif func in RESHAPES and len(args) > 1 and args[0].numel() == 0:
            shape = args[1] if isinstance(args[1], Sequence) else args[1:]
            if -1 in shape:
                args = args[0], resolve_shape(args[0].shape, shape)
        if func is not scaled_dot_product_attention or RUNNING.forward is None:
            return func(*args, **kwargs or {})
        if self.on_call:
            self.on_call()
        return attend_as_pytorch(*args, **kwargs or {})


class WholeMeans(TorchFunctionMode):
    """Has `x.mean()` be that of all ranks' elements, by which step caches decide.

    For a tensor that is not split, that is the same number.
    """

    def __torch_function__(
        self, func: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        is_mean = func is torch.Tensor.mean or func is torch.mean
        if not is_mean or len(args) != 1 or kwargs or RUNNING.forward is None:
            return func(*args, **kwargs or {})
        [tensor], forward = args, RUNNING.forward
        with forward.paused():
            total = tensor.sum(dtype=torch.float64)
            own = torch.stack([total, torch.full_like(total, tensor.numel())])
            total, count = stack_ranks(forward.link, own, "all_reduce").sum(0)
            return (total / count).to(tensor.dtype)
