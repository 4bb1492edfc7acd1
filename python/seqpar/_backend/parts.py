"""Writes the module of one compiled stage."""

import re
from dataclasses import dataclass
from typing import Any

import torch
from torch.fx import GraphModule, Node
from torch.fx.experimental.symbolic_shapes import (
    ShapeEnv,
    guard_or_true,
)

from seqpar._backend.inputs import Input
from seqpar._backend.nodes import get_value
from seqpar._backend.numbers import Symbols, list_formulas
from seqpar._backend.remarks import Place, name_op
from seqpar._importer.blocks import Loop, find_loops
from seqpar._importer.graph import Graph
from seqpar._importer.module import write_module
from seqpar._importer.sequence import find_longest_rows, mark_dims
from seqpar._importer.sizes import get_size, is_static
from seqpar._importer.spellings import Attention
from seqpar._pytorch import guess_size

LOCATION = re.compile(r'(?:loc\()?"?\bop(\d+)\b"?\)?')
OF_MODULE = re.compile(r" at <stdin>:\d+:\d+|<stdin>:\d+:\d+: ")


@dataclass(frozen=True, eq=False)
class Part:
    text: str
    """It names no file and few submodules, so that equal stages share a program."""
    arguments: list[str]
    """What messages call the tensors."""
    weights: dict[str, str]
    """From their names in the module to those in messages."""
    ops: list[tuple[str, Place]]
    """What the module's locations stand for."""
    place: Place
    """Of its first attention."""
    has_sequence: bool

    def explain(self, message: str) -> str:
        def describe(found: re.Match[str]) -> str:
            name, place = self.ops[int(found[1])]
            return f"{name} ({place})"

        return LOCATION.sub(describe, OF_MODULE.sub("", message))


def find_order(tensor: torch.Tensor) -> list[int]:
    """The dimensions as they lie in memory, on which later views rely."""
    strides = [guess_size(it) for it in tensor.stride()]
    moved = [
        dim
        for dim, size in enumerate(tensor.shape)
        if strides[dim] and get_size(size) != 1
    ]
    ordered = iter(sorted(moved, key=lambda it: -strides[it]))
    return [next(ordered) if it in moved else it for it in range(tensor.ndim)]


def choose_attentions(attentions: list[Attention], longest: Any) -> set[Node]:
    """One with less than half the rows, as in a refiner of text, is left whole."""
    lengths = {it.last: it.rows for it in attentions}
    most = next(size for size in lengths.values() if get_size(size) == longest)
    chosen = set()
    for node, size in lengths.items():
        is_short = 2 * guess_size(size) < guess_size(most)
        # The guard has Dynamo trace again once this one has become the longer.
        if get_size(size) != 1 and not (is_short and guard_or_true(size <= most)):
            chosen.add(node)
    return chosen


class PartWriter:
    def __init__(
        self,
        module: GraphModule,
        inputs: dict[Node, Input],
        environment: ShapeEnv,
        symbols: Symbols,
        nodes: list[Node],
        results: list[Node],
        attentions: list[Attention],
    ) -> None:
        self.module, self.inputs, self.attentions = module, inputs, attentions
        named = {f"result{i}": it for i, it in enumerate(results)}
        self.graph = Graph(nodes, {}, named, {}, {}, [], environment)
        self.graph.locations = {it: f"op{i}" for i, it in enumerate(nodes)}
        for name, it in named.items():
            order = find_order(get_value(it))
            pairs = [len(order)] * get_value(it).is_complex()
            self.graph.orders[name] = order + pairs
        own = set(nodes)
        operands = dict.fromkeys(a for it in nodes for a in it.all_input_nodes)
        for node in operands:
            if node not in own and torch.is_tensor(get_value(node)):
                self.add_tensor(node)
        self.add_scalars([*operands, *nodes], symbols)

    def add_tensor(self, node: Node) -> None:
        graph = self.graph
        if node.op == "get_attr":
            graph.constants[node] = getattr(self.module, str(node.target))
        elif node in self.inputs and self.inputs[node].is_weight:
            graph.parameters[node] = self.inputs[node].name
        else:
            graph.arguments[f"tensor{len(graph.arguments)}"] = node

    def add_scalars(self, nodes: list[Node], symbols: Symbols) -> None:
        formulas = dict.fromkeys(a for it in nodes for a in list_formulas(it))
        unknowns = dict.fromkeys(
            a for it in formulas for a in symbols.list_unknowns(it)
        )
        sizes = {a for it in self.graph.arguments.values() for a in list_formulas(it)}
        self.graph.scalars = [
            it for it in unknowns if not (it.is_Symbol and it in sizes)
        ]

    def name_parameters(self) -> None:
        """Only a loop needs their own names, and two may have been given the same."""
        graph = self.graph
        is_anonymous = not any(isinstance(it, Loop) for it in find_loops(graph))
        taken: set[str] = set()
        for i, (node, name) in enumerate(graph.parameters.items()):
            if is_anonymous or not name or name in taken:
                graph.parameters[node] = f"#{i}"
            taken.add(name)

    def mark_sequence(self, given: dict[Node, int]) -> dict[str, int]:
        graph, marks = self.graph, dict[str, int]()
        for node, dim in given.items():
            size = get_size(get_value(node).shape[dim])
            marks |= {} if is_static(size) else mark_dims(graph, size)
        marks |= {a: given[it] for a, it in graph.arguments.items() if it in given}
        if marks:
            return marks
        rows = find_longest_rows(self.attentions)
        graph.over_sequence = choose_attentions(self.attentions, rows)
        return {} if is_static(rows) else mark_dims(graph, rows)

    def name_tensor(self, node: Node) -> str:
        if node in self.inputs:
            return f"'{self.inputs[node].name}'"
        return f"the result of {name_op(node)} ({Place.of(node)})"

    def write(self, sequence: dict[Node, int]) -> Part:
        graph = self.graph
        self.name_parameters()
        marks = self.mark_sequence(sequence)
        return Part(
            write_module(graph, marks),
            [self.name_tensor(it) for it in graph.arguments.values()],
            {name: self.name_tensor(it) for it, name in graph.parameters.items()},
            [(name_op(it), Place.of(it)) for it in graph.nodes],
            Place.of(self.attentions[0].last),
            bool(marks or graph.over_sequence),
        )
