"""Writes a whole module for a model."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import sympy
import torch
from torch.fx import Node

from seqpar._errors import Error
from seqpar._importer.blocks import Loop, find_loops
from seqpar._importer.builder import quote
from seqpar._importer.export import export, name_arguments
from seqpar._importer.functions import FunctionWriter, get_scalar_type
from seqpar._importer.graph import Graph
from seqpar._importer.sequence import check_sequence, find_sequence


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


def choose_sequence(graph: Graph, given: Mapping[str, int] | None) -> Mapping[str, int]:
    sequence = find_sequence(graph) if given is None else given
    if given is None and not sequence:
        warnings.warn(
            "no argument is known to give the rows of an attention, so every "
            "rank computes all of the model; name one with 'sequence'",
            stacklevel=1,
        )
    check_sequence(sequence, {a: it.meta["val"] for a, it in graph.arguments.items()})
    return sequence


def write_module(graph: Graph, given: Mapping[str, int] | None) -> str:
    sequence = choose_sequence(graph, given)
    if not graph.results:
        raise Error("the model returns no tensor")
    entry = FunctionWriter(graph)
    arguments = []
    for name, node in graph.arguments.items():
        tensor = entry.add_argument(node)
        mark = (
            f", seqpar.sequence = {sequence[name] % node.meta['val'].ndim}"
            if name in sequence
            else ""
        )
        attributes = f"seqpar.name = {quote(name)}, seqpar.replicated{mark}"
        arguments.append(f"\n      {tensor.name}: {tensor.type} {{{attributes}}}")
    for i, number in enumerate(graph.scalars):
        name = entry.builder.make_name()
        entry.symbols[number] = entry.builder.size.values[number] = name
        attributes = f'seqpar.name = "number{i}", seqpar.replicated'
        arguments.append(f"\n      {name}: {get_scalar_type(number)} {{{attributes}}}")
    write_size_checks(entry)
    steps: list[Node | Loop] = find_loops(graph)
    for step in steps:
        if isinstance(step, Loop):
            entry.write_loop(step)
        else:
            entry.write_node(step)
    tensors = [entry.look_up(it) for it in graph.results.values()]
    tensors = entry.write_return(
        [
            it.permute(graph.orders.get(name, range(it.rank)))
            for name, it in zip(graph.results, tensors, strict=True)
        ]
    )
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

    The contents of the example tensors do not matter. Each dimension stays
    dynamic, unless the model fixes it or it is 0 or 1 in the example. Weights are
    named as in `model.state_dict()`.

    `sequence` maps names of arguments to the dimension to shard. By default it is
    that of the longest attention.
    """
    arguments = name_arguments(model, args, kwargs or {})
    return write_module(export(model, arguments, {}), sequence)
