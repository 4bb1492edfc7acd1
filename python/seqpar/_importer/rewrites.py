"""Ops without an emitter, in terms of those that have one."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch._decomp import get_decompositions

from seqpar._importer.scalars import widen
from seqpar._importer.table import EMITTERS

aten: Any = torch.ops.aten

# PyTorch has rewrites for these, but by default keeps them.
SIMPLE = "elu hardtanh leaky_relu"

MAX_HEAD_SIZE_ON_GPU = 256


def is_one(size: Any) -> bool:
    return isinstance(size, int) and size == 1


def fits_kernel(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    *_: Any,
    **_options: Any,
) -> bool:
    if {query.ndim, key.ndim, value.ndim} != {4} or query.dtype == torch.float64:
        return False
    # PyTorch broadcasts one head of any operand.
    of_query, of_key, of_value = (is_one(it.shape[1]) for it in (query, key, value))
    if of_key != of_value or (of_query and not of_key):
        return False
    is_of_keys = attn_mask is None or (
        attn_mask.dtype == torch.bool and all(map(is_one, attn_mask.shape[-3:-1]))
    )
    sizes = [it.shape[3] for it in (key, value) if isinstance(it.shape[3], int)]
    return is_of_keys or max(sizes, default=0) <= MAX_HEAD_SIZE_ON_GPU


def attend(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Any:
    """Holds all scores, for what the fused kernels cannot take."""
    if dropout_p or fits_kernel(query, key, value, attn_mask):
        return NotImplemented
    wide = widen(query.dtype)
    if enable_gqa:
        key, value = (
            it.repeat_interleave(query.shape[-3] // it.shape[-3], -3)
            for it in (key, value)
        )
    scale = query.shape[-1] ** -0.5 if scale is None else scale
    scores = query.to(wide) @ key.to(wide).transpose(-1, -2) * scale
    if is_causal:
        rows, columns = (
            torch.arange(it, device=query.device) for it in scores.shape[-2:]
        )
        scores = torch.where(columns <= rows[:, None], scores, -math.inf)
    if attn_mask is not None and attn_mask.dtype == torch.bool:
        scores = torch.where(attn_mask, scores, -math.inf)
    elif attn_mask is not None:
        scores = scores + attn_mask
    sees_nothing = scores.amax(-1, keepdim=True) == -math.inf
    weights = torch.where(sees_nothing, 0, scores.softmax(-1))
    return (weights @ value.to(wide)).to(query.dtype)


def find_variance_and_mean(
    x: Tensor,
    dim: Sequence[int] | None = None,
    *,
    correction: float | None = None,
    keepdim: bool = False,
) -> tuple[Tensor, Tensor]:
    dims, wide = list(dim or range(x.ndim)), x.to(widen(x.dtype))
    squares = (wide - wide.mean(dims, keepdim=True)).square().sum(dims, keepdim)
    count = math.prod(x.shape[it] for it in dims) - (
        1 if correction is None else correction
    )
    return (squares / count).to(x.dtype), x.mean(dims, keepdim)


def flip(x: Tensor, dims: Sequence[int]) -> Tensor:
    for dim in dims:
        x = x.index_select(dim, torch.arange(x.shape[dim] - 1, -1, -1, device=x.device))
    return x


def log_softmax(x: Tensor, dim: int, _: bool) -> Tensor:
    shifted = x.to(widen(x.dtype)) - x.amax(dim, keepdim=True)
    return (shifted - shifted.exp().sum(dim, keepdim=True).log()).to(x.dtype)


def add_product(
    bias: Tensor, x: Tensor, y: Tensor, *, beta: float = 1, alpha: float = 1
) -> Tensor:
    return x @ y * alpha + (bias * beta if beta else 0)


def normalize_groups(
    x: Tensor,
    groups: int,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
    *_: Any,
) -> Tensor:
    parts: Tensor = x.to(widen(x.dtype)).unflatten(1, (groups, -1))
    variance, mean = find_variance_and_mean(
        parts, range(2, parts.ndim), correction=0, keepdim=True
    )
    y, shape = (
        ((parts - mean) * (variance + eps).rsqrt()).flatten(1, 2),
        [-1] + [1] * (x.ndim - 2),
    )
    y = y if weight is None else y * weight.view(shape)
    return (y if bias is None else y + bias.view(shape)).to(x.dtype)


def find_norm(
    x: Tensor,
    order: float = 2,
    dim: Sequence[int] | None = None,
    keepdim: bool = False,
    *,
    dtype: torch.dtype | None = None,
) -> Any:
    if not 0 < order < math.inf:
        return NotImplemented
    powers = x.to(widen(dtype or x.dtype)).abs() ** order
    return (powers.sum(list(dim or []), keepdim) ** (1 / order)).to(dtype or x.dtype)


def get_rewrites() -> dict[Any, Callable[..., Any]]:
    defaults = torch.export.default_decompositions()
    table = {op: defaults[op] for op in defaults}
    table |= get_decompositions([getattr(aten, it).default for it in SIMPLE.split()])
    table |= {
        aten._log_softmax.default: log_softmax,
        aten.addmm.default: add_product,
        aten.group_norm.default: normalize_groups,
        aten.any.default: lambda x: (x != 0).sum() > 0,
        aten.any.dim: lambda x, dim, keepdim=False: (x != 0).sum(dim, keepdim) > 0,
        aten.any.dims: lambda x, dim=None, keepdim=False: (
            (x != 0).sum(dim, keepdim) > 0
        ),
        aten.flip.default: flip,
        aten.isinf.default: lambda x: x.abs() == math.inf,
        aten.isnan.default: lambda x: x != x,
        aten.linalg_vector_norm.default: find_norm,
        aten.sign.default: lambda x: (x > 0).to(x.dtype) - (x < 0).to(x.dtype),
        aten.var.correction: lambda *it, **options: find_variance_and_mean(
            *it, **options
        )[0],
        aten.var_mean.correction: find_variance_and_mean,
    }
    table = {op: it for op, it in table.items() if str(op) not in EMITTERS}
    return table | {aten.scaled_dot_product_attention.default: attend}
