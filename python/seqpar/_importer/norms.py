"""Softmax and norms."""

from collections.abc import Sequence
from typing import Any

import torch

from seqpar._importer.builder import Builder, Spec, Tensor, broadcast, read
from seqpar._importer.reductions import Reduction
from seqpar._importer.scalars import Scalar, widen
from seqpar._importer.sizes import Size
from seqpar._importer.table import emits


@emits("softmax.int _softmax")
def softmax(b: Builder, out: Spec, x: Tensor, dim: int, _: Any) -> Tensor:
    x = b.convert(x, out.dtype)
    wide, rows = widen(out.dtype), Reduction(b, x, [dim])
    largest = rows.fold([read(x)], wide, lambda it: it, "max")
    weights = b.map(
        Spec(out.shape, wide),
        [read(x), largest],
        lambda a, top: (a.to(wide) - top).apply("math.exp"),
    )
    total = rows.fold([read(weights)], wide, lambda it: it)
    return b.map(out, [read(weights), total], lambda a, c: a / c)


def normalize(
    b: Builder,
    out: Spec,
    x: Tensor,
    dims: int,
    weight: Tensor | None,
    bias: Tensor | None,
    epsilon: float,
    is_centred: bool,
) -> Tensor:
    wide, rows = widen(out.dtype), Reduction(b, x, range(-dims, 0))
    inputs = [read(x)]
    if is_centred:
        inputs.append(rows.average(inputs, wide, lambda it: it))

    def deviate(element: Scalar, *centre: Scalar) -> Scalar:
        return element.to(wide) - centre[0] if centre else element.to(wide)

    def square(*elements: Scalar) -> Scalar:
        deviation = deviate(*elements)
        return deviation * deviation

    factor = rows.average(
        inputs, wide, square, lambda it: (it + epsilon).apply("math.rsqrt")
    )
    affine = [(kind, it) for kind, it in [("mul", weight), ("add", bias)] if it]

    def scale(*elements: Scalar) -> Scalar:
        result = deviate(*elements[: len(inputs)]) * elements[len(inputs)]
        for (kind, _), element in zip(affine, elements[len(inputs) + 1 :], strict=True):
            result = result.combine(kind, element)
        return result

    return b.map(
        out, [*inputs, factor, *(broadcast(it, out.shape) for _, it in affine)], scale
    )


@emits("layer_norm")
def layer_norm(
    b: Builder,
    out: Spec,
    x: Tensor,
    shape: Sequence[Size],
    weight: Tensor | None,
    bias: Tensor | None,
    epsilon: float,
    _: bool,
) -> Tensor:
    return normalize(b, out, x, len(shape), weight, bias, epsilon, is_centred=True)


@emits("rms_norm")
def rms_norm(
    b: Builder,
    out: Spec,
    x: Tensor,
    shape: Sequence[Size],
    weight: Tensor | None,
    epsilon: float | None,
) -> Tensor:
    epsilon = torch.finfo(widen(x.dtype)).eps if epsilon is None else epsilon
    return normalize(b, out, x, len(shape), weight, None, epsilon, is_centred=False)
