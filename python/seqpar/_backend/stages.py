"""Cuts a graph into stages, which PyTorch and compiled code take in turns.

Even stages are PyTorch's, and odd ones are compiled. Only attentions and the ops that
we lack open a new stage, each as early as it can, so there are as few as possible. An
op that follows from an attention stays in that one's stage, where its rows are sharded.
Any other joins the first compiled stage that needs it, and so do the steps of an
attention that is spelt out, which the compiler must see together.

Ops that make masks, positions and views of weights are in no stage: each stage that
needs them computes them again. So the compiler sees through them.
"""

import operator
from dataclasses import dataclass, field
from typing import Any

import torch
from torch.fx import GraphModule, Node
from torch.fx.experimental.symbolic_shapes import ShapeEnv
from torch.fx.node import map_arg

from seqpar._backend.nodes import formula, get_value, is_foreign, is_number
from seqpar._backend.numbers import Symbols, list_formulas
from seqpar._errors import UnsupportedError
from seqpar._importer.blocks import describe
from seqpar._importer.builder import Builder, Spec, Tensor
from seqpar._importer.operations import emit
from seqpar._importer.sizes import get_size
from seqpar._importer.spellings import Attention

COSTLY = ("linear", "matmul", "mm", "bmm", "conv", "embedding")


def is_compiled(stage: int) -> bool:
    return stage % 2 == 1


def is_part_of_result(node: Node) -> bool:
    return node.target is operator.getitem


def find_obstacle(node: Node, environment: ShapeEnv, symbols: Symbols) -> str | None:
    """Tries to write the op, with stand-ins for its operands."""

    def make_stand_in(operand: Node) -> Any:
        value = get_value(operand)
        if is_number(operand):
            return get_size(value)
        if not torch.is_tensor(value):
            raise UnsupportedError
        spec = Spec.of(value)
        assert spec.type
        return Tensor.dense("", spec)

    try:
        builder = Builder(environment)
        numbers = [a for it in (node, *node.all_input_nodes) for a in list_formulas(it)]
        builder.start_sizes(
            {it: "" for a in numbers for it in symbols.list_unknowns(a)}
        )
        if is_number(node) or get_value(node) is None:
            raise UnsupportedError
        emit(builder, node, make_stand_in)
    except UnsupportedError as error:
        return str(error)
    return None


def is_elsewhere(node: Node, device: torch.device) -> bool:
    """PyTorch lets a number on the CPU meet a GPU's tensors, and so we take that."""
    values = [get_value(it) for it in (node, *node.all_input_nodes)]
    return any(
        it.device != device and (it.ndim > 0 or it is values[0])
        for it in values
        if torch.is_tensor(it)
    )


def is_ordered(node: Node) -> bool:
    """Whether it draws random numbers, or might have another effect."""
    tags = getattr(node.target, "tags", ())
    return torch.Tag.nondeterministic_seeded in tags or is_foreign(node)


@dataclass
class Stages:
    of_nodes: dict[Node, int] = field(default_factory=dict)
    """Without the nodes that each stage has for itself."""
    obstacles: dict[Node, str] = field(default_factory=dict)
    """The ops that we lack, each with what more is known."""
    count: int = 1


class Planner:
    def __init__(
        self,
        module: GraphModule,
        symbols: Symbols,
        environment: ShapeEnv,
        device: torch.device,
        pinned: set[Node],
        attentions: list[Attention],
    ) -> None:
        """`pinned` are left to PyTorch although they could be compiled."""
        self.symbols, self.environment, self.device = symbols, environment, device
        self.nodes = [
            it
            for it in module.graph.nodes
            if it.op == "call_function" and it.target is not formula
        ]
        self.in_pytorch, self.stages = set(pinned), Stages()
        self.attentions = {it.last for it in attentions}
        self.steps = {step for it in attentions for step in it.steps}
        self.earliest: dict[Node, int] = {}
        self.verdicts: dict[str, str | None] = {}
        self.operands = {it: self.list_operands(it) for it in module.graph.nodes}

    def list_operands(self, node: Node) -> list[Node]:
        """With the ops from whose results it learns a size."""
        operands = [it for it in node.all_input_nodes if it.target is not formula]
        for it in (node, *node.all_input_nodes):
            for number in list_formulas(it) if it is node or is_number(it) else []:
                operands += self.symbols.find_sources(number)
        return [it for it in dict.fromkeys(operands) if it is not node]

    def judge(self, node: Node) -> None:
        if is_part_of_result(node):
            if node.args[0] in self.in_pytorch:
                self.in_pytorch.add(node)
            return
        if node in self.in_pytorch or is_elsewhere(node, self.device):
            self.in_pytorch.add(node)
            return
        operands = map_arg((node.args, node.kwargs), lambda it: describe(get_value(it)))
        call = f"{node.target}{operands}{describe(get_value(node))}"
        if call not in self.verdicts:
            self.verdicts[call] = find_obstacle(node, self.environment, self.symbols)
        if (obstacle := self.verdicts[call]) is not None:
            self.in_pytorch.add(node)
            self.stages.obstacles[node] = obstacle

    def go_forwards(self) -> None:
        last_ordered = 0
        for node in self.nodes:
            self.judge(node)
            known = [
                self.earliest[it] for it in self.operands[node] if it in self.earliest
            ]
            stage = max(known, default=0)
            if node in self.in_pytorch:
                stage += is_compiled(stage)
                if is_ordered(node):
                    stage = last_ordered = max(stage, last_ordered)
            elif node in self.attentions:
                stage += not is_compiled(stage)
            elif stage == 0 and self.is_cheap(node):
                continue
            self.earliest[node] = stage
            self.stages.count = max(self.stages.count, stage + is_compiled(stage) + 1)

    def is_cheap(self, node: Node) -> bool:
        name = str(node.target).removeprefix("aten.")
        return not name.startswith(COSTLY) and all(
            it in self.in_pytorch or it not in self.earliest
            for it in self.operands[node]
        )

    def go_backwards(self) -> None:
        needed: dict[Node, int] = {}
        for node in reversed(self.nodes):
            stage = needed.get(node, self.stages.count - 1)
            if node in self.earliest and not is_part_of_result(node):
                earliest = self.earliest[node]
                may_wait = node in self.steps or not is_compiled(earliest)
                is_free = may_wait and node not in self.in_pytorch
                stage = stage if is_free and is_compiled(stage) else earliest
                self.stages.of_nodes[node] = stage
            for it in self.operands[node]:
                needed[it] = min(needed.get(it, stage), stage)
        for node in filter(is_part_of_result, self.earliest):
            self.stages.of_nodes[node] = self.stages.of_nodes[node.all_input_nodes[0]]

    def plan(self) -> Stages:
        self.go_forwards()
        self.go_backwards()
        return self.stages
