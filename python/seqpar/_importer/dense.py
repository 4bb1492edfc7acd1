"""Matrix products."""

from seqpar._errors import UnsupportedError
from seqpar._importer.builder import (
    Access,
    Builder,
    Spec,
    Tensor,
    broadcast,
    name_loops,
)
from seqpar._importer.scalars import widen
from seqpar._importer.table import emits


def contract(
    b: Builder,
    out: Spec,
    lhs: Access,
    rhs: Access,
    depth: int,
    bias: Tensor | None = None,
) -> Tensor:
    """Sums over the `depth` loops after those of the result, which is rounded once."""
    wide = Spec(out.shape, widen(out.dtype))
    initial = b.expand(bias, wide) if bias else b.fill(wide, 0)
    sums = b.generic(
        [lhs, rhs],
        (initial, name_loops(out.rank)),
        out.rank + depth,
        lambda x, y, total: total + x.to(wide.dtype) * y,
        "seqpar.sequence" * b.is_over_sequence,
    )
    return b.convert(sums, out.dtype)


@emits("linear")
def linear(
    b: Builder, out: Spec, x: Tensor, weight: Tensor, bias: Tensor | None
) -> Tensor:
    if weight.rank != 2:
        raise UnsupportedError("a weight that is no matrix")
    *rows, column, depth = name_loops(out.rank + 1)
    return contract(b, out, (x, [*rows, depth]), (weight, [column, depth]), 1, bias)


@emits("matmul mm bmm")
def matmul(b: Builder, out: Spec, x: Tensor, y: Tensor) -> Tensor:
    *loops, depth = name_loops(out.rank + 1)
    column = [loops.pop()] if y.rank > 1 else []
    row = [loops.pop()] if x.rank > 1 else []

    def get_batch(tensor: Tensor) -> list[str]:
        batch = Tensor.dense("", Spec(tensor.shape[:-2], tensor.dtype))
        return list(broadcast(batch, out.shape[: len(loops)])[1])

    lhs, rhs = [*get_batch(x), *row, depth], [*get_batch(y), depth, *column]
    return contract(b, out, (x, lhs), (y, rhs), 1)


@emits("outer")
def outer(b: Builder, out: Spec, x: Tensor, y: Tensor) -> Tensor:
    return b.map(
        out,
        [(x, ["d0"]), (y, ["d1"])],
        lambda a, c: a.to(out.dtype).to(widen(out.dtype)) * c.to(out.dtype),
    )
