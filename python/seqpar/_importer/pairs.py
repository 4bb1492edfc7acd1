"""Complex numbers, as pairs of reals in a last dimension.

The compiler has no complex type. An op that only moves elements uses the emitter for
real numbers, with its dimensions counted past the pair. An op that computes is one map
over the pairs, which works out both parts and picks one by the last index.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch

from seqpar._errors import UnsupportedError
from seqpar._importer import elementwise, fills, lookups, shapes, writes  # noqa: F401 (for `adapt`)
from seqpar._importer.builder import Access, Builder, Spec, Tensor, broadcast
from seqpar._importer.scalars import Scalar, widen
from seqpar._importer.sizes import Size
from seqpar._importer.table import (
    EMITTERS,
    FROM_COMPLEX,
    TO_COMPLEX,
    Emitter,
    emits,
    list_overloads,
)

emits_complex = partial(emits, table=TO_COMPLEX)


@dataclass(frozen=True)
class Pairs:
    """An operand that is complex to PyTorch."""

    reals: Tensor


@dataclass(frozen=True)
class Complex:
    real: Scalar
    imag: Scalar

    def __add__(self, other: "Complex") -> "Complex":
        return Complex(self.real + other.real, self.imag + other.imag)

    def __neg__(self) -> "Complex":
        return Complex(self.real * -1, self.imag * -1)

    def __mul__(self, other: "Complex") -> "Complex":
        return Complex(
            self.real * other.real - self.imag * other.imag,
            self.real * other.imag + self.imag * other.real,
        )


def compute(
    b: Builder, out: Spec, operands: Sequence[Any], body: Callable[..., Complex]
) -> Tensor:
    """Broadcasts tensors and numbers, complex or real, and gives them to `body`."""
    wide = widen(out.dtype)
    inputs: list[Access] = []
    for operand in operands:
        if isinstance(operand, Pairs):
            *loops, _ = broadcast(operand.reals, out.shape)[1]
            inputs += [(operand.reals, [*loops, part]) for part in "01"]
        elif isinstance(operand, Tensor):
            inputs.append(broadcast(operand, out.shape[:-1]))

    def choose_part(*elements: Scalar) -> Scalar:
        given = (it.to(wide) for it in elements)

        def take(operand: Any) -> Complex:
            if isinstance(operand, Pairs):
                return Complex(next(given), next(given))
            if isinstance(operand, complex):
                return Complex(
                    b.scalar(operand.real, wide), b.scalar(operand.imag, wide)
                )
            real = (
                next(given) if isinstance(operand, Tensor) else b.scalar(operand, wide)
            )
            return Complex(real, real.like(0))

        result = body(*map(take, operands))
        return b.index(out.rank - 1).compare("eq", 0).choose(result.real, result.imag)

    return b.map(out, inputs, choose_part)


def rotate(length: Scalar, angle: Scalar) -> Complex:
    return Complex(length * angle.apply("math.cos"), length * angle.apply("math.sin"))


def choose(test: Complex, x: Complex, y: Complex) -> Complex:
    is_first = test.real.to(torch.bool)
    return Complex(is_first.choose(x.real, y.real), is_first.choose(x.imag, y.imag))


def emit_function(
    body: Callable[..., Complex], b: Builder, out: Spec, *operands: Any
) -> Tensor:
    return compute(b, out, operands, body)


FUNCTIONS: dict[str, Callable[..., Complex]] = {
    "complex": lambda x, y: Complex(x.real, y.real),
    "polar": lambda length, angle: rotate(length.real, angle.real),
    "exp": lambda x: rotate(x.real.apply("math.exp"), x.imag),
    "_conj conj_physical _conj_physical": lambda x: Complex(x.real, x.imag * -1),
    "neg _neg_view": lambda x: -x,
    "square": lambda x: x * x,
    "mul.Tensor mul.Scalar": lambda x, y: x * y,
    "add.Tensor add.Scalar": lambda x, y, alpha: x + y * alpha,
    "sub.Tensor sub.Scalar": lambda x, y, alpha: x + y * -alpha,
    "rsub.Scalar": lambda x, y, alpha: y + x * -alpha,
    "where.self where.ScalarOther where.ScalarSelf where.Scalar": choose,
    "masked_fill.Scalar masked_fill.Tensor": lambda x, mask, y: choose(mask, y, x),
}
for names, function in FUNCTIONS.items():
    emits_complex(names)(partial(emit_function, function))


@emits_complex("div.Tensor div.Scalar")
def divide(b: Builder, out: Spec, x: Any, y: Any) -> Tensor:
    if isinstance(y, Pairs | complex):
        raise UnsupportedError("a complex divisor")
    return compute(
        b, out, [x, y], lambda a, c: Complex(a.real / c.real, a.imag / c.real)
    )


def as_pairs(b: Builder, x: Any, dtype: torch.dtype) -> Tensor:
    if isinstance(x, Pairs):
        return b.convert(x.reals, dtype)
    shape = x.shape if isinstance(x, Tensor) else ()
    return compute(b, Spec((*shape, 2), dtype), [x], lambda it: it)


@emits_complex("view_as_complex")
def view_as_complex(b: Builder, out: Spec, x: Tensor) -> Tensor:
    return x


@emits("view_as_real", FROM_COMPLEX)
def view_as_real(b: Builder, out: Spec, x: Pairs) -> Tensor:
    return x.reals


@emits_complex(f"{elementwise.CONVERSIONS} {elementwise.COPIES}")
def convert(b: Builder, out: Spec, x: Tensor | Pairs, *_: Any) -> Tensor:
    return as_pairs(b, x, out.dtype)


@emits(elementwise.CONVERSIONS, FROM_COMPLEX)
def convert_to_real(b: Builder, out: Spec, x: Tensor | Pairs, *_: Any) -> Tensor:
    if isinstance(x, Tensor) or out.dtype == torch.bool:
        raise UnsupportedError("the truth of complex numbers")
    real = shapes.select(b, Spec(out.shape, x.reals.dtype), x.reals, -1, 0)
    return b.convert(real, out.dtype)


@emits_complex("copy")
def copy(b: Builder, out: Spec, _: Pairs, source: Any, *_options: Any) -> Tensor:
    return b.expand(as_pairs(b, source, out.dtype), out)


def fill(pick: Callable[..., Any], b: Builder, out: Spec, *operands: Any) -> Tensor:
    return compute(b, out, [pick(*operands)], lambda it: it)


def count_without_pair(dim: int | None, rank: int) -> int:
    """Counting from the back, the pair would come first."""
    if dim is None or rank == 1:
        raise UnsupportedError("complex numbers, and no dimension")
    return dim - 1 if dim < 0 else dim


def move(
    emitter: Emitter, b: Builder, out: Any, *given: Any, dims: Sequence[int] = ()
) -> Any:
    """`dims` are the places of the operands that name a dimension."""
    operands: list[Any] = [it.reals if isinstance(it, Pairs) else it for it in given]
    for place in dims:
        operands[place] = count_without_pair(operands[place], operands[0].rank)
    return emitter(b, out, *operands)


def join(
    emitter: Emitter, b: Builder, out: Spec, parts: Sequence[Any], dim: int
) -> Any:
    reals = [as_pairs(b, it, out.dtype) for it in parts]
    return emitter(b, out, reals, count_without_pair(dim, out.rank))


def put(
    emitter: Emitter, b: Builder, out: Spec, x: Pairs, part: Any, *rest: Any
) -> Any:
    return move(emitter, b, out, x, as_pairs(b, part, out.dtype), *rest, dims=[2])


def use_indices(
    emitter: Emitter,
    b: Builder,
    out: Spec,
    x: Pairs,
    dim: int,
    indices: Tensor,
    *rest: Any,
) -> Any:
    """For ops that have an index for each element."""
    spec = Spec((*indices.shape, 2), indices.dtype)
    if spec.rank != x.reals.rank:
        raise UnsupportedError("complex numbers, and no dimension")
    twice = b.map(spec, [broadcast(indices, indices.shape)], lambda it: it)
    return move(emitter, b, out, x, dim, twice, *rest, dims=[1])


@emits_complex("permute")
def permute(b: Builder, out: Spec, x: Pairs, dims: Sequence[int]) -> Tensor:
    return x.reals.permute([*(count_without_pair(it, out.rank) for it in dims), -1])


@emits_complex("t")
def reverse_dims(b: Builder, out: Spec, x: Pairs) -> Tensor:
    return permute(b, out, x, range(out.rank - 1)[::-1])


@emits_complex("repeat")
def repeat(b: Builder, out: Spec, x: Pairs, times: Sequence[Size]) -> Tensor:
    return shapes.repeat(b, out, x.reals, [*times, 1])


@emits_complex("constant_pad_nd")
def pad(b: Builder, out: Spec, x: Pairs, amounts: Sequence[Size], value: Any) -> Tensor:
    if not isinstance(value, int | float | complex):
        raise UnsupportedError(f"complex padding with {value}")
    return shapes.pad(b, out, x.reals, [0, 0, *amounts], complex(value))


def adapt(names: str, adapter: Callable[..., Any], **options: Any) -> None:
    """Lets the emitters for real numbers move pairs."""
    for name in list_overloads(names):
        TO_COMPLEX[name] = partial(adapter, EMITTERS[name], **options)


adapt(f"{shapes.RESHAPES} expand expand_as broadcast_to", move)
adapt("embedding index.Tensor _unsafe_index.Tensor index_put _unsafe_index_put", move)
adapt("select.int slice.Tensor unbind.int index_select index_copy", move, dims=[1])
adapt("split_with_sizes split.Tensor split.sizes chunk", move, dims=[2])
adapt("repeat_interleave.self_int", move, dims=[2])
adapt("transpose.int", move, dims=[1, 2])
adapt("cat concat concatenate stack", join)
adapt("slice_scatter select_scatter", put)
adapt("gather scatter.src", use_indices)
for names, pick in fills.FILLS.items():
    emits_complex(names)(partial(fill, pick))
    emits(names, FROM_COMPLEX)(partial(fills.fill, pick))
# Some ops exist only for complex numbers.
for name, emitter in (TO_COMPLEX | FROM_COMPLEX).items():
    EMITTERS.setdefault(name, emitter)
