"""Ops without an emitter, in terms of those that have one."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch._decomp import get_decompositions
from torch.fx.experimental.symbolic_shapes import guard_or_false, statically_known_true

from seqpar._importer.layers import contract_as_product, encode
from seqpar._importer.scalars import widen
from seqpar._importer.table import EMITTERS

aten: Any = torch.ops.aten

# PyTorch has rewrites for these, but by default keeps them.
SIMPLE = [
    aten._native_batch_norm_legit.no_stats,
    aten._native_batch_norm_legit_no_training.default,
    aten.addmv.default,
    aten.elu.default,
    aten.hardtanh.default,
    aten.leaky_relu.default,
    aten.upsample_bicubic2d.default,
    aten.upsample_bilinear2d.vec,
    aten.upsample_nearest2d.vec,
    aten.upsample_trilinear3d.default,
]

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
    if query.dtype == torch.float64:
        return False
    # PyTorch broadcasts one head of any operand.
    of_key, of_value = ((1, *it.shape)[-3] for it in (key, value))
    if not (is_one(of_key) or is_one(of_value) or guard_or_false(of_key == of_value)):
        return False
    is_of_keys = attn_mask is None or (
        attn_mask.dtype == torch.bool and all(map(is_one, attn_mask.shape[-3:-1]))
    )
    sizes = [it.shape[-1] for it in (key, value) if isinstance(it.shape[-1], int)]
    takes_any_size = is_of_keys and not query.is_cuda
    return takes_any_size or max(sizes, default=0) <= MAX_HEAD_SIZE_ON_GPU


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
    sees_nothing = (scores == -math.inf).all(-1, keepdim=True)
    weights = torch.where(sees_nothing, 0, scores.softmax(-1))
    return (weights @ value.to(wide)).to(query.dtype)


def find_variance_and_mean(
    x: Tensor,
    dim: Sequence[int] | None = None,
    *,
    correction: float | None = None,
    keepdim: bool = False,
) -> Any:
    if x.is_complex():
        return NotImplemented
    dims, wide = list(dim or range(x.ndim)), x.to(widen(x.dtype))
    squares = (wide - wide.mean(dims, keepdim=True)).square().sum(dims, keepdim)
    count = math.prod(x.shape[it] for it in dims if x.ndim) - (
        1 if correction is None else correction
    )
    return (squares / torch.sym_max(count, 0)).to(x.dtype), x.mean(dims, keepdim)


def find_variance(x: Tensor, *dims: Any, **options: Any) -> Any:
    both = find_variance_and_mean(x, *dims, **options)
    return both if both is NotImplemented else both[0]


def flip(x: Tensor, dims: Sequence[int]) -> Tensor:
    if not dims or not x.ndim:
        return x.clone()
    for dim in dims:
        x = x.index_select(dim, torch.arange(x.shape[dim] - 1, -1, -1, device=x.device))
    return x


def log_softmax(x: Tensor, dim: int, widens: bool) -> Tensor:
    wide = x.to(widen(x.dtype))
    if not statically_known_true(x.numel() == 0):
        wide = wide - wide.amax(dim, keepdim=True)
    result = wide - wide.exp().sum(dim, keepdim=True).log()
    return result if widens else result.to(x.dtype)


def add_product(
    bias: Tensor, x: Tensor, y: Tensor, *, beta: float = 1, alpha: float = 1
) -> Tensor:
    product = x @ y * alpha
    return (product + bias * beta if beta else product).to(x.dtype)


def scatter_masked(x: Tensor, mask: Tensor, source: Tensor) -> Any:
    if statically_known_true(source.numel() == 0):
        return NotImplemented
    x, mask = torch.broadcast_tensors(x, mask)
    places = (mask.flatten().cumsum(0) - 1).clamp(min=0)
    return torch.where(mask, source.flatten()[places].view(x.shape), x)


def average_adaptively(x: Tensor, sizes: Sequence[int]) -> Any:
    if 0 in [it for it in sizes if isinstance(it, int)]:
        return NotImplemented
    y = x.to(widen(x.dtype))
    for dim, size in enumerate(sizes, -len(sizes)):
        length, y = x.shape[dim], y.movedim(dim, -1)
        if statically_known_true(length % size == 0):
            y = y.unflatten(-1, (size, length // size)).mean(-1)
        else:
            bounds = torch.arange(size, device=x.device)[:, None] * length
            starts, ends = bounds // size, (bounds + length + size - 1) // size
            places = starts + torch.arange(length // size + 2, device=x.device)
            windows = y[..., places.clamp(max=length - 1)]
            y = torch.where(places < ends, windows, 0).sum(-1) / (ends - starts)[:, 0]
        y = y.movedim(-1, dim)
    return y.to(x.dtype)


def make_identity(rows: int, columns: int | None = None, **options: Any) -> Tensor:
    """PyTorch's own rewrite counts in uint8."""
    ones = torch.ones(rows, rows if columns is None else columns, **options)
    return ones.tril().triu()


def find_sign(x: Tensor) -> Any:
    if x.dtype == torch.bool or x.is_complex():
        return NotImplemented
    return (x > 0).to(x.dtype) - (x < 0).to(x.dtype)


def find_infinities(x: Tensor) -> Any:
    return NotImplemented if x.is_complex() else (x == math.inf) | (x == -math.inf)


def normalize_groups(
    x: Tensor,
    groups: int,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
    *_: Any,
) -> Tensor:
    parts: Tensor = x.to(widen(x.dtype)).unflatten(1, (groups, x.shape[1] // groups))
    variance, mean = find_variance_and_mean(
        parts, range(2, parts.ndim), correction=0, keepdim=True
    )
    y: Tensor = ((parts - mean) * (variance + eps).rsqrt()).flatten(1, 2)
    shape = [x.shape[1]] + [1] * (x.ndim - 2)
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
    if not 0 < order < math.inf or x.is_complex():
        return NotImplemented
    powers = x.to(widen(dtype or x.dtype)).abs() ** order
    return (powers.sum(list(dim or []), keepdim) ** (1 / order)).to(dtype or x.dtype)


def get_rewrites() -> dict[Any, Callable[..., Any]]:
    defaults = torch.export.default_decompositions()
    table = {op: defaults[op] for op in defaults}
    table |= get_decompositions(SIMPLE)
    table |= {
        aten._log_softmax.default: log_softmax,
        aten.addmm.default: add_product,
        aten.group_norm.default: normalize_groups,
        aten._adaptive_avg_pool2d.default: average_adaptively,
        aten._adaptive_avg_pool3d.default: average_adaptively,
        aten._transformer_encoder_layer_fwd.default: encode,
        aten.einsum.default: partial(contract_as_product, table[aten.einsum.default]),
        aten.eye.default: make_identity,
        aten.eye.m: make_identity,
        aten.flip.default: flip,
        aten.isinf.default: find_infinities,
        aten.isnan.default: lambda x: x != x,
        aten.linalg_vector_norm.default: find_norm,
        aten.masked_scatter.default: scatter_masked,
        aten.sign.default: find_sign,
        aten.var.correction: find_variance,
        aten.var_mean.correction: find_variance_and_mean,
    }
    table = {op: it for op, it in table.items() if str(op) not in EMITTERS}
    return table | {aten.scaled_dot_product_attention.default: attend}
