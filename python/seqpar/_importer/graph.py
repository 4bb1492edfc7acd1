"""A graph of ATen ops, from which a module is written."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch._subclasses import FakeTensor
from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import ShapeEnv


@dataclass
class Graph:
    nodes: list[Node]
    arguments: dict[str, Node]
    results: dict[str, Node]
    parameters: dict[Node, str]
    """By their names in the checkpoint."""
    constants: dict[Node, torch.Tensor]
    conditions: list[Any]
    """What the model needs of the sizes."""
    environment: ShapeEnv
    """What the trace knows of them."""
    scalars: list[Any] = field(default_factory=list)
    """Symbolic numbers, which the entry takes after its tensors."""
    over_sequence: set[Node] = field(default_factory=set)
    """Attentions that are sharded whatever the arguments' marks say."""
    orders: dict[str, list[int]] = field(default_factory=dict)
    """The permutations with which some results are returned."""
    locations: dict[Node, str] = field(default_factory=dict)
    """In place of the names of submodules."""


def find_environment(nodes: Iterable[Node]) -> ShapeEnv:
    values = (it.meta.get("val") for it in nodes)
    mode = next((it.fake_mode for it in values if isinstance(it, FakeTensor)), None)
    return mode.shape_env if mode and mode.shape_env else ShapeEnv()
