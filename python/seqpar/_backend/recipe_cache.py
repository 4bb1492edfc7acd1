"""Keeps recipes on disk, by the graph that Dynamo gave, so a restart need not trace.

The key has all that a trace depends on, down to this package's own source. A graph that
calls a function from outside PyTorch is not kept, since that may have changed. Tracing
also makes assumptions about sizes. They are stored with the recipe, which is only taken
if they hold now, and they are then added to Dynamo's guards again.
"""

import pickle
from functools import cache, partial
from itertools import filterfalse
from pathlib import Path
from typing import Any

import torch
from torch.fx import GraphModule, Node
from torch.fx._graph_pickler import GraphPickler, Options
from torch.fx.experimental.symbolic_shapes import guard_bool

from seqpar._backend.cache import Cache, make_key
from seqpar._backend.inputs import Input
from seqpar._backend.nodes import find_fake_mode
from seqpar._backend.recipe import Recipe, write_recipe
from seqpar._backend.remarks import Place
from seqpar._backend.tracing import get_settings, get_storage
from seqpar._pytorch import guess_size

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


class Guards:
    """Those on integers are no part of a key, since Dynamo's vary between processes."""

    def __init__(self, environment: Any, inputs: list[Input]) -> None:
        self.environment = environment
        # Dynamo passes each symbol as an input of its own.
        self.numbers = [it.value for it in inputs if isinstance(it.value, torch.SymInt)]
        self.symbols = {it.node._expr for it in self.numbers}

    def is_on_integers(self, guard: Any) -> bool:
        return bool(guard.expr.free_symbols <= self.symbols)

    def list_others(self) -> list[str]:
        others = filterfalse(self.is_on_integers, self.environment.guards)
        return sorted({str(it.expr) for it in others})

    def print_condition(self) -> str:
        own = list(filter(self.is_on_integers, self.environment.guards))
        text = self.environment.produce_guards_expression(self.numbers, guards=own)
        return text or "True"

    def adopt(self, condition: str) -> bool:
        """Adds guards for `condition`, if it holds."""
        evaluate = partial(self.environment.evaluate_guards_expression, condition)
        hints = [guess_size(it) for it in self.numbers]
        return bool(evaluate(hints)) and guard_bool(evaluate(self.numbers))


def make_graph_key(
    source: GraphModule, inputs: list[Input], guards: list[str], sequence: Any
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
        guards,
    )


def find_recipe(
    source: GraphModule, inputs: list[Input], sequence: dict[int, int]
) -> Recipe:
    """Adds the guards that tracing would, also where the recipe comes from disk."""
    tensors = [it.value for it in inputs if torch.is_tensor(it.value)]
    is_plain = all(type(it) is torch._subclasses.FakeTensor for it in tensors)
    if not is_plain or not all(map(is_known, source.graph.nodes)):
        return write_recipe(source, inputs, sequence)
    mode, disk = find_fake_mode(tensors), Cache()
    guards = Guards(mode.shape_env, inputs)
    key = make_graph_key(source, inputs, others := guards.list_others(), sequence)
    if stored := disk.read(key):
        condition, pickled = pickle.loads(stored)
        if guards.adopt(condition):
            recipe: Recipe = GraphPickler.loads(pickled, mode)  # type: ignore[assignment]
            if recipe.module:
                recipe.module = GraphModule(recipe.module, recipe.module.graph)
            return recipe

    recipe = write_recipe(source, inputs, sequence)
    is_nested = recipe.module and any(recipe.module.children())
    if not is_nested and guards.list_others() == others:
        pickled = GraphPickler.dumps(recipe, Options(ops_filter=None))
        disk.write(key, pickle.dumps((guards.print_condition(), pickled)))
    return recipe
