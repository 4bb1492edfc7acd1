"""A graph of ATen ops, from which a module is written."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import torch
from torch._guards import detect_fake_mode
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


def find_environment(nodes: Iterable[Node]) -> ShapeEnv:
    mode = detect_fake_mode([it.meta.get("val") for it in nodes])
    return mode.shape_env if mode and mode.shape_env else ShapeEnv()
