"""Writes a whole module for a model."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import sympy
import torch
from torch.fx import Node

from seqpar._errors import Error
from seqpar._importer.blocks import Loop, find_loops
from seqpar._importer.builder import Spec, quote
from seqpar._importer.export import export, name_arguments
from seqpar._importer.functions import FunctionWriter
from seqpar._importer.graph import Graph
from seqpar._importer.sizes import get_size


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
    rows = [
        it.meta["val"].shape[-2]
        for it in reversed(graph.nodes)
        if "scaled_dot_product_attention" in str(it.target)
    ]
    if not rows:
        return {}
    dynamic = [it for it in rows if not isinstance(get_size(it), int)]
    if dynamic:
        parts = get_size(max(dynamic, key=lambda it: it.node.hint)).free_symbols
    else:
        parts = {max(map(get_size, rows))}
    sequence = {}
    for name, node in graph.arguments.items():
        shape = Spec.of(node.meta["val"]).shape
        if dims := [dim for dim, size in enumerate(shape) if size in parts]:
            sequence[name] = dims[-1]
    return sequence if dynamic else find_convolved(graph) | sequence


def write_size_checks(entry: FunctionWriter) -> None:
    """Reads the sizes from the arguments, and checks what the trace assumed."""
    b, places, others = entry.builder, {}, []
    for name, node in entry.graph.arguments.items():
        tensor = entry.values[node]
        for dim, size in enumerate(tensor.shape):
            if isinstance(size, int):
                continue
            place = sympy.Symbol(f"{name}.shape[{dim}]")
            b.size.values[place] = b.emit(
                f"tensor.dim {tensor.name}, {b.size(dim)} : {tensor.type}"
            )
            if size.is_Symbol and size not in places:
                places[size] = place
                entry.symbols[size] = b.size.values[size] = b.size.values[place]
            else:
                others.append(sympy.Eq(place, size, evaluate=False))
    for condition in [*others, *entry.graph.conditions]:
        with sympy.evaluate(False):
            sides = [str(it.xreplace(places)) for it in condition.args]
        relation = getattr(condition, "rel_op", type(condition).__name__.lower())
        b.require(condition, f"the model needs {f' {relation} '.join(sides)}")


def write_module(graph: Graph, given: Mapping[str, int] | None) -> str:
    sequence = find_sequence(graph) if given is None else given
    if given is None and not sequence:
        warnings.warn(
            "no argument is known to give the rows of a fused attention, so every "
            "rank computes all of the model; name one with 'sequence'",
            stacklevel=1,
        )
    if unknown := sequence.keys() - graph.arguments.keys():
        raise Error(f"the sequence names '{min(unknown)}', which is no tensor argument")
    for name, dim in sequence.items():
        rank = graph.arguments[name].meta["val"].ndim
        if not -rank <= dim < rank:
            raise Error(
                f"the sequence is dimension {dim} of '{name}', which has {rank}"
            )
    if not graph.results:
        raise Error("the model returns no tensor")
    entry = FunctionWriter(graph)
    arguments = []
    for name, node in graph.arguments.items():
        tensor = entry.add_argument(node)
        mark = (
            f", seqpar.sequence = {range(tensor.rank)[sequence[name]]}"
            if name in sequence
            else ""
        )
        attributes = f"seqpar.name = {quote(name)}, seqpar.replicated{mark}"
        arguments.append(f"\n      {tensor.name}: {tensor.type} {{{attributes}}}")
    write_size_checks(entry)
    steps: list[Node | Loop] = find_loops(graph)
    for step in steps:
        if isinstance(step, Loop):
            entry.write_loop(step)
        else:
            entry.write_node(step)
    tensors = entry.write_return(list(graph.results.values()))
    results = [
        f"{it.type} {{seqpar.name = {quote(name)}}}"
        for name, it in zip(graph.results, tensors, strict=True)
    ]
    return "\n".join(
        [
            "module attributes {seqpar.mesh = #seqpar.mesh<ring = ?, ulysses = ?>} {",
            *entry.callees,
            f"  func.func @forward({','.join(arguments)})",
            f"      -> ({', '.join(results)}) {{",
            *entry.builder.lines,
            "  }",
            "}\n",
        ]
    )


def import_model(
    model: torch.nn.Module,
    args: Sequence[Any] = (),
    kwargs: Mapping[str, Any] | None = None,
    *,
    sequence: Mapping[str, int] | None = None,
) -> str:
    """Returns a one-device MLIR module for `model(*args, **kwargs)`.

    Only the shapes and dtypes of the example tensors matter. Each dimension stays
    dynamic, unless the model fixes it or it is 0 or 1 in the example. Weights are
    named as in `model.state_dict()`.

    `sequence` maps names of arguments to the dimension to shard. By default it is
    that of the longest attention.
    """
    arguments = name_arguments(model, args, kwargs or {})
    return write_module(export(model, arguments, {}), sequence)
