"""Traces a model into a graph of the ops that have emitters."""

import operator
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from inspect import signature
from typing import Any

import torch
from torch._guards import detect_fake_mode
from torch.export import Dim, ExportedProgram
from torch.fx import Node
from torch.fx.node import map_arg

from seqpar._errors import Error
from seqpar._importer.graph import Graph, find_environment
from seqpar._importer.guards import get_conditions, ignore_incidental_guards
from seqpar._importer.rewrites import fits_kernel, get_rewrites
from seqpar._importer.spellings import is_fused_attention
from seqpar._importer.table import EMITTERS
from seqpar._importer.trees import flatten, unflatten

# These say what the graph's shapes already do.
IGNORED = (
    "aten._assert_tensor_metadata",
    "aten.sym_constrain_range",
    "aten._assert_scalar",
)


def name_arguments(
    model: torch.nn.Module, args: Sequence[Any], kwargs: Mapping[str, Any]
) -> dict[str, Any]:
    return dict(signature(model.forward).bind(*args, **kwargs).arguments)


class Flat(torch.nn.Module):
    """Takes and returns only tensors."""

    def __init__(
        self, model: torch.nn.Module, rest: Any, note: Callable[[Any], None]
    ) -> None:
        super().__init__()
        self.model = model
        self.rebuild = partial(unflatten, rest=rest)
        # Behind a function, since export restores the attributes that a forward sets.
        self.note = note

    def forward(self, *tensors: torch.Tensor) -> tuple[torch.Tensor, ...]:
        if (mode := detect_fake_mode(tensors)) and mode.shape_env:
            ignore_incidental_guards(mode.shape_env)
        call = signature(self.model.forward).bind_partial()
        call.arguments.update(self.rebuild(tensors))
        results, _ = flatten(self.model(*call.args, **call.kwargs))
        self.note(list(results))
        return tuple(results.values())


def computes_tensors(node: Node) -> bool:
    if node.op != "call_function" or str(node.target).startswith(IGNORED):
        return False
    is_size = isinstance(
        node.meta.get("val"), torch.SymInt | torch.SymFloat | torch.SymBool
    )
    return not is_size or str(node.target) in (
        "aten.item.default",
        "aten._local_scalar_dense.default",
    )


def is_supported(node: Node) -> bool:
    if is_fused_attention(node):
        call: Any = map_arg((node.args, node.kwargs), lambda it: it.meta["val"])
        return fits_kernel(*call[0], **call[1])
    return node.target is operator.getitem or str(node.target) in EMITTERS


def skip_conversions(nodes: Sequence[Node]) -> None:
    """Blocks would seem to hand on a tensor that each converts to its own dtype."""
    for node in nodes:
        if str(node.target).startswith(
            ("aten.to.", "aten.type_as.", "aten.alias.", "aten.contiguous.")
        ):
            source = node.all_input_nodes[0]
            if source.meta["val"].dtype == node.meta["val"].dtype:
                node.replace_all_uses_with(source)
                node.graph.erase_node(node)


def skip_dropout(program: ExportedProgram) -> None:
    """In eager mode it returns its operand, but PyTorch decomposes it into a copy."""
    module = program.graph_module
    for node in module.graph.find_nodes(
        op="call_function", target=torch.ops.aten.dropout.default
    ):
        source, share, is_training = node.args
        if not (share and is_training):
            program.graph_signature.replace_all_uses(node.name, source.name)
            node.replace_all_uses_with(source)
            module.graph.erase_node(node)
    module.recompile()


def export(
    model: torch.nn.Module,
    arguments: Mapping[str, Any],
    buffers: Mapping[str, torch.Tensor],
) -> Graph:
    """`buffers` has the values of those that are on the meta device."""
    tensors, rest = flatten(dict(arguments))
    notes: list[Any] = []
    flat = Flat(model, rest, notes.append)
    # New tensors, or two arguments that share memory would become one.
    examples = tuple(torch.empty_like(it) for it in tensors.values())
    dynamic = [
        [Dim.AUTO if size > 1 else Dim.STATIC for size in it.shape] for it in examples
    ]
    try:
        with torch.no_grad():
            program = torch.export.export(
                flat, examples, dynamic_shapes=(tuple(dynamic),), strict=False
            )
            # This also removes the ops that work in place, and takes as long again.
            if not all(
                is_supported(it) for it in program.graph.nodes if computes_tensors(it)
            ):
                skip_dropout(program)
                program = program.run_decompositions(get_rewrites())
    except Error:
        raise
    except Exception as error:
        raise Error(f"torch.export cannot trace the model: {error}") from error

    changed = [
        it.target
        for it in program.graph_signature.output_specs
        if it.kind.name != "USER_OUTPUT"
    ]
    if changed:
        raise Error(
            f"the model changes '{changed[0]}' in place, which seqpar would not"
        )
    names = [f"result{it}" if it[:1] in "0123456789" else it for it in notes[-1]]
    skip_conversions(list(program.graph.nodes))
    nodes = list(program.graph.nodes)
    graph = Graph(
        [it for it in nodes if computes_tensors(it)],
        {},
        dict(zip(names, nodes[-1].args[0], strict=True)),
        {},
        {},
        [],
        find_environment(nodes),
    )
    argument_names = iter(tensors)
    for node, port in zip(nodes, program.graph_signature.input_specs, strict=False):
        name = (port.target or "").removeprefix("model.")
        if port.kind.name == "USER_INPUT":
            graph.arguments[next(argument_names)] = node
        elif port.kind.name == "PARAMETER" or port.persistent:
            graph.parameters[node] = name
        else:
            graph.constants[node] = buffers.get(name, program.constants[port.target])
    graph.conditions = get_conditions(graph.environment)
    return graph
