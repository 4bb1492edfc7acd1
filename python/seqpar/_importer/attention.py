"""Attention as the fused op."""

import math
import struct
from collections.abc import Sequence

import torch

from seqpar._errors import UnsupportedError
from seqpar._importer.builder import Builder, Spec, Tensor
from seqpar._importer.shapes import reshape
from seqpar._importer.sizes import Size
from seqpar._importer.table import emits

DTYPES = (torch.float32, torch.bfloat16, torch.float16)


def join_batch(b: Builder, x: Tensor, batch: Sequence[Size]) -> Tensor:
    """Returns [batch or 1, heads, rows, columns], from any number of dimensions."""
    last = (1, 1, 1, *x.shape)[-3:]
    if all(it == 1 for it in x.shape[:-3]):
        return reshape(b, Spec((1, *last), x.dtype), x)
    if len(batch) > 1:
        x = b.expand(x, Spec((*batch, *last), x.dtype))
    return reshape(b, Spec((math.prod(batch), *last), x.dtype), x)


def write_mask(b: Builder, mask: Tensor, batch: Size, keys: Size) -> str:
    shape = mask.shape
    if mask.dtype == torch.bool and shape[1:3] == (1, 1):
        rows = reshape(b, Spec((shape[0], shape[3]), torch.bool), mask)
        visible = b.expand(rows, Spec((batch, keys), torch.bool))
        return f"key_mask({visible.name} : {visible.type}) "
    bias = b.expand(mask, Spec((*shape[:3], keys), mask.dtype))
    return f"bias({bias.name} : {bias.type}) "


@emits("scaled_dot_product_attention")
def attend(
    b: Builder,
    out: Spec,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    dropout: float,
    is_causal: bool,
    scale: float | None,
    _: bool,
) -> Tensor:
    if dropout:
        raise UnsupportedError("dropout in attention; call eval() on the model")
    if out.dtype not in DTYPES or (mask and mask.dtype not in (*DTYPES, torch.bool)):
        raise UnsupportedError(f"attention in {out.dtype}")
    if query.shape[-1] == 0 or not abs(scale or 0) <= torch.finfo(torch.float32).max:
        raise UnsupportedError("a scale that is not finite")
    if key.shape[-2] == 0:
        return b.fill(out, 0)
    batch, heads = out.shape[:-3], (1, *out.shape)[-3]
    query, key, value = (join_batch(b, it, batch) for it in (query, key, value))
    key_heads = value.shape[1] if key.shape[1] == 1 else key.shape[1]
    if value.shape[1] != 1 and not b.knows_equal(value.shape[1], key_heads):
        raise UnsupportedError("keys and values that differ in their heads")
    samples = math.prod(batch)
    options = "causal " * is_causal
    if mask:
        options += write_mask(b, join_batch(b, mask, batch), samples, key.shape[2])
    attributes = ["seqpar.sequence"] * b.is_over_sequence
    if scale is not None:
        attributes.append(f"scale = 0x{struct.pack('>f', scale).hex()} : f32")
    options += f"{{{', '.join(attributes)}}} " * bool(attributes)

    # Most models have the rows before the heads, and permute only for this op.
    order = (0, 2, 1, 3)
    operands = [
        b.expand(
            it.permute(order),
            Spec((samples, it.shape[2], count, it.shape[3]), it.dtype),
        )
        for it, count in [(query, heads), (key, key_heads), (value, key_heads)]
    ]
    names, types = (
        ", ".join(getattr(it, field) for it in operands) for field in ("name", "type")
    )
    result = Spec((samples, out.shape[-2], heads, out.shape[-1]), out.dtype)
    text = f"seqpar.attention bshd {names} {options}: {types} -> {result.type}"
    return reshape(b, out, b.make(text, result).permute(order))
