"""Ops that compute each element on its own."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import sympy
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
    rounds_numbers: bool = True,
    test: Tensor | None = None,
) -> Tensor:
    """Broadcasts tensors and numbers, and gives them to `body` in one dtype.

    They are rounded to that dtype and then widened. In sums, products and quotients,
    PyTorch does not round numbers and tensors without dimensions. A `test` comes
    last, as a truth value.
    """
    common = dtype or out.dtype
    wide = widen(common)
    of_numbers = common if rounds_numbers else wide

    def convert(*elements: Scalar) -> Scalar:
        given = iter(elements)
        rounded = [
            next(given).to(common if it.rank else of_numbers)
            if isinstance(it, Tensor)
            else b.scalar(it, of_numbers)
            for it in operands
        ]
        truths = [it.to(torch.bool) for it in given]
        return body(*(it.to(wide) for it in rounded), *truths)

    tensors = [it for it in (*operands, test) if isinstance(it, Tensor)]
    return b.map(out, [broadcast(it, out.shape) for it in tensors], convert)


def sigmoid(x: Scalar) -> Scalar:
    return x.like(1) / ((x * -1).apply("math.exp") + 1)


def find_remainder_to_zero(x: Scalar, y: Scalar) -> Scalar:
    return x.apply("arith.remf" if x.dtype.is_floating_point else "arith.remsi", y)


def is_past_floor(rest: Scalar, divisor: Scalar) -> Scalar:
    """Whether the quotient that leaves `rest` was rounded up."""
    return rest.compare("ne", 0) & (rest.compare("lt", 0) ^ divisor.compare("lt", 0))


def find_remainder(x: Scalar, y: Scalar) -> Scalar:
    if not x.dtype.is_floating_point:
        return x - x / y * y
    rest = find_remainder_to_zero(x, y)
    return is_past_floor(rest, y).choose(rest + y, rest)


def divide_down(x: Scalar, y: Scalar) -> Scalar:
    if not x.dtype.is_floating_point:
        return x / y
    # The floor of x / y is too large where that rounds up to a whole number.
    rest = find_remainder_to_zero(x, y)
    whole = ((x - rest) / y).apply("math.roundeven") - is_past_floor(rest, y)
    return y.compare("eq", 0).choose(x / y, whole.apply("math.copysign", x / y))


def divide_to_zero(x: Scalar, y: Scalar) -> Scalar:
    if x.dtype.is_floating_point:
        return (x / y).apply("math.trunc")
    return x.apply("arith.divsi", y)


def shift(operation: str, x: Scalar, count: Scalar) -> Scalar:
    """A count that is out of range shifts all bits out."""
    last = 8 * x.dtype.itemsize - 1
    fits = count.compare("ge", 0) & count.compare("le", last)
    shifted = x.apply(operation, fits.choose(count, last))
    return shifted.apply(operation, fits ^ True)


def scale(x: Scalar, alpha: Scalar | None = None) -> Scalar:
    return x * alpha if alpha else x


# PyTorch gives these their numbers unrounded.
ARITHMETIC: dict[str, Callable[..., Scalar]] = {
    "add.Tensor add.Scalar": lambda x, y, *alpha: x + scale(y, *alpha),
    "sub.Tensor sub.Scalar": lambda x, y, *alpha: x - scale(y, *alpha),
    "rsub.Scalar": lambda x, y, *alpha: y - scale(x, *alpha),
    "mul.Tensor mul.Scalar": lambda x, y: x * y,
    "div.Tensor div.Scalar": lambda x, y: x / y,
    "floor_divide": divide_down,
}
FUNCTIONS: dict[str, Callable[..., Scalar]] = {
    "neg _neg_view": lambda x: x * -1,
    "abs": lambda x: x.apply("math.absf" if x.dtype.is_floating_point else "math.absi"),
    "reciprocal": lambda x: x.like(1) / x,
    "square": lambda x: x * x,
    "sigmoid": sigmoid,
    "silu": lambda x: x * sigmoid(x),
    "relu": lambda x: x.combine("max", 0),
    "atan2": lambda x, y: x.apply("math.atan2", y),
    "copysign.Tensor copysign.Scalar": lambda x, y: x.apply("math.copysign", y),
    "fmod.Scalar fmod.Tensor": find_remainder_to_zero,
    "remainder.Scalar remainder.Tensor remainder.Scalar_Tensor": find_remainder,
    "maximum clamp_min": lambda x, y: x.combine("max", y),
    "minimum clamp_max": lambda x, y: x.combine("min", y),
    "logical_not": lambda x: x.compare("eq", 0),
    "bitwise_not": lambda x: x ^ -1,
}
for name in ("and", "or", "xor"):
    FUNCTIONS[
        f"logical_{name} __{name}__.Tensor __{name}__.Scalar bitwise_{name}.Tensor "
        f"bitwise_{name}.Scalar bitwise_{name}.Scalar_Tensor"
    ] = getattr(Scalar, f"__{name}__")
for side, name in [("left", "shli"), ("right", "shrsi")]:
    FUNCTIONS[
        f"__{side[0]}shift__.Tensor __{side[0]}shift__.Scalar "
        f"bitwise_{side}_shift.Tensor bitwise_{side}_shift.Tensor_Scalar "
        f"bitwise_{side}_shift.Scalar_Tensor"
    ] = partial(shift, f"arith.{name}")
for name in (
    *("exp", "exp2", "expm1", "log", "log1p", "log2", "log10", "sqrt", "rsqrt", "erf"),
    *("sin", "cos", "tan", "asin", "acos", "atan"),
    *("sinh", "cosh", "tanh", "asinh", "acosh", "atanh"),
):
    FUNCTIONS[name] = partial(Scalar.apply, operation=f"math.{name}")


def emit_function(
    body: Callable[..., Scalar],
    rounds_numbers: bool,
    b: Builder,
    out: Spec,
    *operands: Any,
) -> Tensor:
    # Only sums have a third, alpha. A factor of 1 would hide the shift of a softmax.
    given = operands[:2] if operands[2:] == (1,) else operands
    return compute(b, out, given, body, rounds_numbers=rounds_numbers)


def emit_comparison(relation: str, b: Builder, out: Spec, *operands: Any) -> Tensor:
    def stand_in(operand: Any) -> Any:
        if isinstance(operand, Tensor):
            return torch.empty([1] * operand.rank, dtype=operand.dtype, device="meta")
        if isinstance(operand, sympy.Expr):
            return 1 if operand.is_integer else 1.0
        return operand if isinstance(operand, int | float) else True

    dtype = torch.result_type(*(stand_in(it) for it in operands))
    return compute(b, out, operands, lambda x, y: x.compare(relation, y), dtype)


for names, function in (ARITHMETIC | FUNCTIONS).items():
    emits(names)(partial(emit_function, function, names in FUNCTIONS))
for name in ("eq", "ne", "lt", "le", "gt", "ge"):
    emits(f"{name}.Tensor {name}.Scalar")(partial(emit_comparison, name))


def emit_rounding(operation: str, b: Builder, out: Spec, x: Tensor) -> Tensor:
    if not out.dtype.is_floating_point:
        return x
    return compute(b, out, [x], lambda it: it.apply(f"math.{operation}"))


for name in ("floor", "ceil", "trunc", "round"):
    emits(name)(partial(emit_rounding, name.replace("round", "roundeven")))


@emits("div.Tensor_mode div.Scalar_mode")
def divide(b: Builder, out: Spec, x: Any, y: Any, mode: str | None) -> Tensor:
    body = {None: Scalar.__truediv__, "floor": divide_down, "trunc": divide_to_zero}
    return compute(b, out, [x, y], body[mode], rounds_numbers=False)


def raise_integer(x: Scalar, exponent: Scalar) -> Scalar:
    # PyTorch gives 0 for a negative power of 0, as it does for one of 2.
    divides_by_zero = x.compare("eq", 0) & exponent.compare("lt", 0)
    return divides_by_zero.choose(x.like(2), x).apply("math.ipowi", exponent)


@emits("pow.Tensor_Scalar pow.Scalar pow.Tensor_Tensor")
def power(b: Builder, out: Spec, base: Any, exponent: Any) -> Tensor:
    if out.dtype == torch.bool:
        raise UnsupportedError("a power of truth values")
    if exponent == 2:
        return compute(b, out, [base], lambda x: x * x)
    if not out.dtype.is_floating_point:
        return compute(b, out, [base, exponent], raise_integer)
    return compute(b, out, [base, exponent], lambda x, y: x.apply("math.powf", y))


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
def where(b: Builder, out: Spec, test: Tensor, *operands: Any) -> Tensor:
    return compute(b, out, operands, lambda x, y, it: it.choose(x, y), test=test)


@emits("masked_fill.Scalar masked_fill.Tensor")
def masked_fill(b: Builder, out: Spec, x: Tensor, mask: Tensor, value: Any) -> Tensor:
    return where(b, out, mask, value, x)


CONVERSIONS = "to.dtype to.dtype_layout to.device to.other _to_copy type_as"
COPIES = "clone contiguous alias detach lift_fresh lift_fresh_copy"


@emits(f"{CONVERSIONS} {COPIES} _conj conj_physical _conj_physical")
def convert(b: Builder, out: Spec, x: Tensor, *_: Any) -> Tensor:
    return b.convert(x, out.dtype)


@emits("copy")
def copy(b: Builder, out: Spec, _: Tensor, source: Any, *_options: Any) -> Tensor:
    if not isinstance(source, Tensor):
        return b.fill(out, source)
    return b.expand(source, out)


@emits("dropout")
def dropout(
    b: Builder, out: Spec, x: Tensor, share: float, is_training: bool
) -> Tensor:
    if is_training and share:
        raise UnsupportedError("dropout in training mode; call eval() on the model")
    return x
