"""Ops that make a tensor from numbers."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from seqpar._importer.builder import Builder, Spec, Tensor
from seqpar._importer.table import emits

# Each takes the operands of its ops, and gives their one value.
FILLS: dict[str, Callable[..., Any]] = {
    "zeros zeros_like new_zeros": lambda *_: 0,
    "empty.memory_format empty_like new_empty": lambda *_: 0,
    "empty_strided new_empty_strided": lambda *_: 0,
    "ones ones_like new_ones": lambda *_: 1,
    "full full_like fill.Scalar": lambda _, value, *_options: value,
    "scalar_tensor": lambda value, *_: value,
}


def fill(pick: Callable[..., Any], b: Builder, out: Spec, *operands: Any) -> Tensor:
    return b.fill(out, pick(*operands))


for names, pick in FILLS.items():
    emits(names)(partial(fill, pick))


@emits("arange.start_step")
def arange(
    b: Builder, out: Spec, start: Any, _: Any, step: Any, *_options: Any
) -> Tensor:
    wide = torch.float64 if out.dtype.is_floating_point else torch.int64
    return b.map(
        out,
        [],
        lambda: b.index(0).to(wide) * b.scalar(step, wide) + b.scalar(start, wide),
    )


@emits("arange.start")
def arange_from(b: Builder, out: Spec, start: Any, *_: Any) -> Tensor:
    return arange(b, out, start, None, 1)


@emits("arange")
def arange_to(b: Builder, out: Spec, *_: Any) -> Tensor:
    return arange(b, out, 0, None, 1)
