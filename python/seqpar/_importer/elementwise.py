"""Ops that compute each element on its own."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch

from seqpar._errors import UnsupportedError
from seqpar._importer.builder import (
    Builder,
    Spec,
    Tensor,
    broadcast,
)
from seqpar._importer.scalars import Scalar, widen
from seqpar._importer.table import emits


def compute(
    b: Builder,
    out: Spec,
    operands: Sequence[Any],
    body: Callable[..., Scalar],
    dtype: torch.dtype | None = None,
) -> Tensor:
    """Broadcasts tensors and numbers, and gives them to `body` in one dtype."""
    dtype = widen(dtype or out.dtype)

    def convert(*elements: Scalar) -> Scalar:
        given = iter(elements)
        return body(
            *(
                next(given).to(dtype) if isinstance(it, Tensor) else b.scalar(it, dtype)
                for it in operands
            )
        )

    inputs = [broadcast(it, out.shape) for it in operands if isinstance(it, Tensor)]
    return b.map(out, inputs, convert)


def sigmoid(x: Scalar) -> Scalar:
    return x.like(1) / ((x * -1).apply("math.exp") + 1)


FUNCTIONS: dict[str, Callable[..., Scalar]] = {
    "neg": lambda x: x * -1,
    "abs": lambda x: x.apply("math.absf" if x.dtype.is_floating_point else "math.absi"),
    "reciprocal": lambda x: x.like(1) / x,
    "square": lambda x: x * x,
    "sigmoid": sigmoid,
    "silu": lambda x: x * sigmoid(x),
    "relu": lambda x: x.combine("max", 0),
    "logical_not": lambda x: x.compare("eq", 0),
    "bitwise_not": lambda x: x.apply("arith.xori", -1),
    "mul.Tensor mul.Scalar logical_and": lambda x, y: x * y,
    "div.Tensor div.Scalar": lambda x, y: x / y,
    "fmod.Scalar fmod.Tensor": lambda x, y: x.apply(
        "arith.remf" if x.dtype.is_floating_point else "arith.remsi", y
    ),
    "logical_or": lambda x, y: x + y,
    "maximum clamp_min": lambda x, y: x.combine("max", y),
    "minimum clamp_max": lambda x, y: x.combine("min", y),
    "bitwise_and.Tensor __and__.Tensor": lambda x, y: x.apply("arith.andi", y),
    "bitwise_or.Tensor __or__.Tensor": lambda x, y: x.apply("arith.ori", y),
    "add.Tensor add.Scalar": lambda x, y, alpha: x + y * alpha,
    "sub.Tensor sub.Scalar": lambda x, y, alpha: x - y * alpha,
    "rsub.Scalar": lambda x, y, alpha: y - x * alpha,
}
for name in [
    "exp",
    "expm1",
    "log",
    "log1p",
    "log2",
    "sin",
    "cos",
    "tan",
    "atan",
    "tanh",
    "erf",
    "sqrt",
    "rsqrt",
]:
    FUNCTIONS[name] = partial(Scalar.apply, operation=f"math.{name}")


def emit_function(
    body: Callable[..., Scalar], b: Builder, out: Spec, *operands: Any
) -> Tensor:
    return compute(b, out, operands, body)


def emit_comparison(relation: str, b: Builder, out: Spec, *operands: Any) -> Tensor:
    def stand_in(operand: Any) -> Any:
        if isinstance(operand, Tensor):
            return torch.empty([1] * operand.rank, dtype=operand.dtype, device="meta")
        return operand if isinstance(operand, int | float) else 1

    dtype = torch.result_type(*(stand_in(it) for it in operands))
    return compute(
        b,
        out,
        operands,
        lambda x, y: x.to(dtype).to(widen(dtype)).compare(relation, y.to(dtype)),
        dtype,
    )


for names, function in FUNCTIONS.items():
    emits(names)(partial(emit_function, function))
for name in ("eq", "ne", "lt", "le", "gt", "ge"):
    emits(f"{name}.Tensor {name}.Scalar")(partial(emit_comparison, name))


def emit_rounding(operation: str, b: Builder, out: Spec, x: Tensor) -> Tensor:
    if not out.dtype.is_floating_point:
        return x
    return compute(b, out, [x], lambda it: it.apply(f"math.{operation}"))


for name in ("floor", "ceil", "trunc", "round"):
    emits(name)(partial(emit_rounding, name.replace("round", "roundeven")))


@emits("floor_divide div.Tensor_mode")
def divide(b: Builder, out: Spec, x: Any, y: Any, mode: str | None = "floor") -> Tensor:
    if mode and (mode != "floor" or out.dtype.is_floating_point):
        raise UnsupportedError(f"the rounding mode '{mode}' in {out.dtype}")
    return compute(b, out, [x, y], lambda a, c: a / c)


@emits("remainder.Scalar remainder.Tensor")
def remainder(b: Builder, out: Spec, x: Any, y: Any) -> Tensor:
    if out.dtype.is_floating_point:
        raise UnsupportedError("a remainder of floats")
    return compute(b, out, [x, y], lambda a, c: a - a / c * c)


@emits("pow.Tensor_Scalar pow.Scalar pow.Tensor_Tensor")
def power(b: Builder, out: Spec, base: Any, exponent: Any) -> Tensor:
    if exponent == 2:
        return compute(b, out, [base], lambda x: x * x)
    operation = "math.powf" if out.dtype.is_floating_point else "math.ipowi"
    return compute(b, out, [base, exponent], lambda x, y: x.apply(operation, y))


@emits("gelu")
def gelu(b: Builder, out: Spec, x: Tensor, approximate: str) -> Tensor:
    def body(it: Scalar) -> Scalar:
        if approximate == "tanh":
            inner = (it + it * it * it * 0.044715) * math.sqrt(2 / math.pi)
            return it * 0.5 * (inner.apply("math.tanh") + 1)
        return it * 0.5 * ((it * math.sqrt(0.5)).apply("math.erf") + 1)

    return compute(b, out, [x], body)


@emits("clamp clamp.Tensor")
def clamp(b: Builder, out: Spec, x: Tensor, low: Any, high: Any) -> Tensor:
    for kind, bound in [("max", low), ("min", high)]:
        if bound is not None:
            x = compute(
                b, out, [x, bound], partial(lambda k, a, c: a.combine(k, c), kind)
            )
    return x


@emits("where.self where.ScalarOther where.ScalarSelf where.Scalar")
def where(b: Builder, out: Spec, *operands: Any) -> Tensor:
    return compute(
        b, out, operands, lambda test, x, y: test.to(torch.bool).choose(x, y)
    )


@emits("masked_fill.Scalar")
def masked_fill(b: Builder, out: Spec, x: Tensor, mask: Tensor, value: Any) -> Tensor:
    return where(b, out, mask, value, x)


@emits("to.dtype to.dtype_layout to.device to.other _to_copy type_as")
@emits("clone contiguous alias detach lift_fresh_copy")
def convert(b: Builder, out: Spec, x: Tensor, *_: Any) -> Tensor:
    return b.convert(x, out.dtype)


@emits("copy")
def copy(b: Builder, out: Spec, _: Tensor, source: Tensor, *_options: Any) -> Tensor:
    return b.expand(source, out)


@emits("dropout")
def dropout(
    b: Builder, out: Spec, x: Tensor, share: float, is_training: bool
) -> Tensor:
    if is_training and share:
        raise UnsupportedError("dropout in training mode; call eval() on the model")
    return x


@emits("zeros zeros_like new_zeros empty.memory_format empty_like new_empty")
def zeros(b: Builder, out: Spec, *_: Any) -> Tensor:
    return b.fill(out, 0)


@emits("ones ones_like new_ones")
def ones(b: Builder, out: Spec, *_: Any) -> Tensor:
    return b.fill(out, 1)


@emits("full full_like fill.Scalar")
def full(b: Builder, out: Spec, _: Any, value: Any, *_options: Any) -> Tensor:
    return b.fill(out, value)


@emits("scalar_tensor")
def scalar_tensor(b: Builder, out: Spec, value: Any, *_: Any) -> Tensor:
    return b.fill(out, value)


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
