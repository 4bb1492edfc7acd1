"""Finds runs of blocks that differ only in their weights.

Such a run is written as a loop, so that a model's blocks are compiled once. The ops of
each member of a list of modules are reduced to a pattern, in which the block's number
is taken out of the names of its weights. A block continues a loop if it has the pattern
of the one before, and each of its inputs is either the same tensor or a result of that
block. Blocks that do not fit stay unrolled, which changes no result.
"""

import re
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

import torch
from torch.fx import Node
from torch.fx.node import map_arg

from seqpar._importer.graph import Graph

Users = dict[Node, set[Node | None]]
"""None stands for the caller."""


def get_submodule(node: Node) -> str:
    """The path of the innermost submodule that made `node`."""
    paths = [path for path, _ in node.meta.get("nn_module_stack", {}).values()]
    return str(paths[-1]).removeprefix("model").removeprefix(".") if paths else ""


def find_block(node: Node) -> tuple[str, int] | None:
    """The outermost list of modules around `node`, and its place in that."""
    for path, _ in node.meta.get("nn_module_stack", {}).values():
        if found := re.match(r"model\.((?:.*?\.)??)(\d+)(\.|$)", path):
            return found[1], int(found[2])
    return None


def describe(value: Any) -> Any:
    if isinstance(value, torch.Tensor):
        return value.dtype, str(value.shape)
    return (
        [describe(it) for it in value]
        if isinstance(value, list | tuple)
        else str(value)
    )


class Block:
    def __init__(
        self, graph: Graph, prefix: str, number: int, nodes: list[Node]
    ) -> None:
        self.prefix, self.number, self.nodes = prefix, number, nodes
        self.places = {node: place for place, node in enumerate(nodes)}
        self.inputs: list[Node] = []
        self.pattern = [
            (
                it.target,
                map_arg((it.args, it.kwargs), lambda arg: self.refer(graph, arg)),
                describe(it.meta["val"]),
            )
            for it in nodes
        ]

    def name_parameter(self, name: str) -> str:
        """Puts "{}" for the number of this block."""
        own = f"{self.prefix}{self.number}."
        return (
            f"{self.prefix}{{}}.{name.removeprefix(own)}"
            if name.startswith(own)
            else name
        )

    def refer(self, graph: Graph, node: Node) -> Any:
        value = node.meta["val"]
        if node in self.places:
            return "own", self.places[node]
        if node in graph.parameters:
            return self.name_parameter(graph.parameters[node]), describe(value)
        if node in graph.constants:
            return describe(value), graph.constants[node].tolist()
        if isinstance(value, torch.SymInt | torch.SymFloat):
            return str(value)
        if node not in self.inputs:
            self.inputs.append(node)
        return "input", self.inputs.index(node), describe(value)

    def find_escapes(self, users: Users) -> dict[int, set[Node | None]]:
        """The users outside this block of each of its nodes."""
        outside = [users[it].difference(self.places) for it in self.nodes]
        return {place: it for place, it in enumerate(outside) if it}


@dataclass
class Loop:
    blocks: list[Block]
    carried: dict[int, int] = field(default_factory=dict)
    """For each input that changes, the place of the node that gives its next value."""


def find_carried(before: Block, after: Block, users: Users) -> dict[int, int] | None:
    """Returns how `after` continues `before`, if it is the next trip of a loop."""
    if (after.prefix, after.number, after.pattern) != (
        before.prefix,
        before.number + 1,
        before.pattern,
    ):
        return None
    carried = {}
    for slot, (old, new) in enumerate(zip(before.inputs, after.inputs, strict=True)):
        if not isinstance(new.meta["val"], torch.Tensor):
            return None
        if new in before.places:
            carried[slot] = before.places[new]
        elif new is not old:
            return None
    # The loop hands on only what it carries, and only from its last trip.
    if any(it.difference(after.places) for it in before.find_escapes(users).values()):
        return None
    return (
        carried
        if carried and set(after.find_escapes(users)) <= set(carried.values())
        else None
    )


def find_loops(graph: Graph) -> list[Node | Loop]:
    """Returns the nodes in order, with each run of equal blocks as one loop."""
    own = set(graph.nodes)
    users: Users = {it: {*own.intersection(it.users)} for it in own}
    for result in own.intersection(graph.results.values()):
        users[result].add(None)
    runs: list[Node | Loop] = []
    for key, group in groupby(graph.nodes, find_block):
        if key is None:
            runs += group
            continue
        block = Block(graph, *key, list(group))
        last = runs[-1] if runs else None
        if isinstance(last, Loop):
            carried = find_carried(last.blocks[-1], block, users)
            if carried and (last.carried or carried) == carried:
                last.blocks.append(block)
                last.carried = carried
                continue
        runs.append(Loop([block]))

    steps: list[Node | Loop] = []
    for run in runs:
        steps += (
            run.blocks[0].nodes if isinstance(run, Loop) and not run.carried else [run]
        )
    return steps
