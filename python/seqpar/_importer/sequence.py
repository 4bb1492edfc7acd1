"""Finds the dimensions of a graph's arguments that are to be sharded."""

from collections.abc import Iterable, Mapping
from typing import Any

from seqpar._errors import Error
from seqpar._importer.graph import Graph
from seqpar._importer.sizes import Size, get_size, is_static
from seqpar._importer.spellings import Attention, find_attentions
from seqpar._pytorch import guess_size


def find_longest_rows(attentions: Iterable[Attention]) -> Size | None:
    """A dynamic length counts as longer than any static one."""
    rows = [it.rows for it in attentions]
    if not rows:
        return None
    return get_size(
        max(reversed(rows), key=lambda it: (not is_static(it), guess_size(it)))
    )


def mark_dims(graph: Graph, rows: Size) -> dict[str, int]:
    def is_part(size: Size) -> bool:
        if is_static(rows) or is_static(size):
            return bool(size == rows)
        return bool(size.free_symbols <= rows.free_symbols)

    return {
        name: dim
        for name, node in graph.arguments.items()
        for dim, size in enumerate(node.meta["val"].shape)
        if is_part(get_size(size))
    }


def find_convolved(graph: Graph) -> dict[str, int]:
    """Marks images and sounds, of which a convolution makes a fixed number of rows."""
    sources = set()
    for node in reversed(graph.nodes):
        if str(node.target).startswith("aten.conv"):
            sources.add(node.args[0])
        if node in sources:
            sources.update(node.all_input_nodes)
    return {
        name: node.meta["val"].ndim - 1
        for name, node in graph.arguments.items()
        if node in sources and node.meta["val"].ndim > 2
    }


def find_sequence(graph: Graph) -> dict[str, int]:
    """Marks the dimensions that the longest attention's rows follow from."""
    found = find_attentions(graph.nodes)
    # Of one that cannot be fused, the compiler will say why.
    rows = find_longest_rows([it for it in found if it.may_fuse] or found)
    if rows is None:
        return {}
    marks = mark_dims(graph, rows)
    return find_convolved(graph) | marks if is_static(rows) else marks


def check_sequence(sequence: Mapping[str, int], tensors: Mapping[str, Any]) -> None:
    if unknown := sequence.keys() - tensors.keys():
        raise Error(f"the sequence names '{min(unknown)}', which is no tensor argument")
    for name, dim in sequence.items():
        rank = tensors[name].ndim
        if not -rank <= dim < rank:
            raise Error(
                f"the sequence is dimension {dim} of '{name}', which has {rank}"
            )
