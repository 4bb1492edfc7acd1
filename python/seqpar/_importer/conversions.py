"""Lets a graph read weights that are stored in other dtypes than it computes in."""

from collections.abc import Mapping

import torch
from torch.fx import Node

from seqpar._importer.graph import Graph


def convert_parameters(graph: Graph, stored: Mapping[str, torch.dtype]) -> None:
    traced = {}
    for parameter, name in graph.parameters.items():
        value = parameter.meta["val"]
        if value.dtype != stored[name]:
            traced[parameter] = value
            parameter.meta["val"] = value.to(stored[name])

    def convert(parameter: Node, user: Node) -> Node:
        value = traced[parameter]
        with user.graph.inserting_before(user):
            converted = user.graph.call_function(
                torch.ops.aten.to.dtype, (parameter, value.dtype)
            )
        # As a part of its user's block, or the blocks would not become a loop.
        converted.meta = {**user.meta, "val": value}
        user.replace_input_with(parameter, converted)
        return converted

    nodes = []
    for node in graph.nodes:
        nodes += [convert(it, node) for it in node.all_input_nodes if it in traced]
        nodes.append(node)
    graph.nodes = nodes
