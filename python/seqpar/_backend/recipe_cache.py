"""Keeps recipes on disk, by the graph that Dynamo gave, so a restart need not trace."""

import pickle
from functools import cache
from pathlib import Path
from typing import Any

import torch
from torch.fx import GraphModule, Node
from torch.fx._graph_pickler import GraphPickler, Options
from torch.fx.experimental.symbolic_shapes import guard_bool, optimization_hint

from seqpar._backend.cache import Cache, make_key
from seqpar._backend.inputs import Input
from seqpar._backend.nodes import find_fake_mode
from seqpar._backend.recipe import Recipe, write_recipe
from seqpar._backend.remarks import Place
from seqpar._backend.tracing import get_settings, get_storage

# The name of any other function says nothing of what it does now.
KNOWN_ROOTS = ("torch.", "_operator.", "operator.", "math.", "builtins.")


@cache
def digest_sources() -> str:
    files = sorted(Path(__file__).parents[1].rglob("*.py"))
    return make_key(torch.__version__, *(it.read_bytes() for it in files))


def is_known(node: Node) -> bool:
    if node.op == "call_method":
        method = getattr(torch.Tensor, str(node.target), None)
        return getattr(method, "__module__", "torch").partition(".")[0] == "torch"
    if node.op != "call_function":
        return node.op in ("placeholder", "output")
    name = Node._pretty_print_target(node.target)
    is_foreign = name.startswith("torch.ops.") and not name.startswith(
        "torch.ops.aten."
    )
    return name.startswith(KNOWN_ROOTS) and not is_foreign


def describe(it: Input) -> Any:
    value = it.value
    if not it.is_tensor:
        return it.name, it.is_float, it.twin, str(it.number)
    layout = [*value.shape, *value.stride(), value.storage_offset()]
    kind = value.dtype, value.device, value.is_conj(), value.is_neg()
    return it.name, it.is_weight, kind, str(layout)


def make_graph_key(
    source: GraphModule, inputs: list[Input], environment: Any, sequence: Any
) -> str:
    nodes = source.graph.nodes
    storages: dict[int | None, int] = {}
    return make_key(
        digest_sources(),
        get_settings(),
        sequence,
        source.code,
        [describe(it) for it in inputs],
        [
            storages.setdefault(
                get_storage(it.meta.get("example_value")), len(storages)
            )
            for it in nodes
        ],
        [Place.of(it).line for it in nodes],
        [
            [path for path, _ in it.meta.get("nn_module_stack", {}).values()]
            for it in nodes
        ],
        [str(it.expr) for it in environment.guards],
        sorted(map(str, environment.var_to_range.items())),
    )


def find_recipe(
    source: GraphModule, inputs: list[Input], sequence: dict[int, int]
) -> Recipe:
    """Adds the guards that tracing would, also where the recipe comes from disk."""
    tensors = [it.value for it in inputs if torch.is_tensor(it.value)]
    is_plain = all(type(it) is torch._subclasses.FakeTensor for it in tensors)
    if not is_plain or not all(map(is_known, source.graph.nodes)):
        return write_recipe(source, inputs, sequence)
    mode = find_fake_mode(tensors)
    environment, disk = mode.shape_env, Cache()
    key = make_graph_key(source, inputs, environment, sequence)
    # Dynamo passes each symbol as an input of its own.
    numbers = [it.value for it in inputs if isinstance(it.value, torch.SymInt)]
    if stored := disk.read(key):
        guards, pickled = pickle.loads(stored)
        hints = [optimization_hint(it) for it in numbers]
        if not guards or environment.evaluate_guards_expression(guards, hints):
            if guards:
                guard_bool(environment.evaluate_guards_expression(guards, numbers))
            recipe: Recipe = GraphPickler.loads(pickled, mode)  # type: ignore[assignment]
            if recipe.module:
                recipe.module = GraphModule(recipe.module, recipe.module.graph)
            return recipe

    symbols = {it.node._expr for it in numbers}
    known = len(environment.guards)
    recipe = write_recipe(source, inputs, sequence)
    added = environment.guards[known:]
    is_nested = recipe.module and any(recipe.module.children())
    if not is_nested and all(it.expr.free_symbols <= symbols for it in added):
        guards = added and environment.produce_guards_expression(numbers, guards=added)
        pickled = GraphPickler.dumps(recipe, Options(ops_filter=None))
        disk.write(key, pickle.dumps((guards, pickled)))
    return recipe
