"""All that is needed to run one of Dynamo's graphs, on any mesh.

The graph is traced to ATen ops and cut into stages. Each compiled stage becomes a part,
which is the text of a one-device module. What is left becomes an outer graph, which
runs PyTorch's ops and calls the parts between them. A part gives new, dense tensors, so
the outer graph also restores what the model relies on: views, the order of dimensions
in memory, and changes to its inputs.
"""

import operator
from dataclasses import dataclass, field
from itertools import filterfalse
from typing import Any

import torch
from torch.fx import Graph, GraphModule, Node
from torch.fx.experimental.symbolic_shapes import guard_int
from torch.fx.node import map_arg

from seqpar._backend.inputs import Input
from seqpar._backend.nodes import (
    Inserter,
    aten,
    detach_numbers,
    drop_unused,
    formula,
    get_value,
    is_number,
)
from seqpar._backend.numbers import Symbols, print_formula
from seqpar._backend.parts import Part, PartWriter
from seqpar._backend.remarks import NOT_FUSED, Place, Remark, name_op
from seqpar._backend.stages import Planner, is_compiled, is_part_of_result
from seqpar._backend.tracing import Trace, View, get_storage, may_attend, trace_graph
from seqpar._errors import UnsupportedError
from seqpar._importer.graph import find_environment
from seqpar._importer.sizes import get_size
from seqpar._importer.spellings import Attention, find_attentions, is_fused_attention


@dataclass
class Recipe:
    module: GraphModule | None = None
    """Takes functions for parts and formulas, and the inputs. None without parts."""
    parts: list[Part] = field(default_factory=list)
    device: torch.device | None = None
    changed: list[int] = field(default_factory=list)
    """The inputs that are changed in place."""
    has_shared_results: bool = False
    remarks: list[Remark] = field(default_factory=list)
    """What leaves an attention whole, or gathers rows between two."""
    causes: list[Remark] = field(default_factory=list)
    """What else runs in PyTorch."""


def find_viewed(node: Node) -> Node | None:
    """The operand whose memory is that of the result."""
    values = get_value(node)
    own = get_storage(
        values[0] if isinstance(values, list | tuple) and values else values
    )
    if is_part_of_result(node):
        source = node.all_input_nodes[0]
        return source if find_viewed(source) else None
    operands = node.all_input_nodes if own else []
    return next((it for it in operands if get_storage(get_value(it)) == own), None)


def find_base(node: Node) -> Node:
    while viewed := find_viewed(node):
        node = viewed
    return node


def pin_views(trace: Trace) -> set[Node]:
    """Returns copies of the views that PyTorch must make, from the tensor beneath.

    Those are the results that share memory, and what is read by its strides.
    """
    graph, copies = trace.module.graph, dict[Node, Node]()

    def pin(node: Node) -> Node:
        if node not in copies and (viewed := find_viewed(node)):
            base = pin(viewed)
            with graph.inserting_after(node):
                copies[node] = graph.node_copy(
                    node, lambda it: base if it is viewed else it
                )
        return copies.get(node, node)

    for node in list(graph.nodes):
        if str(node.target).startswith("aten.as_strided"):
            node.args = map_arg(node.args, pin)
    output = graph.output_node()
    results: list[Any] = list(output.args[0])  # type: ignore[arg-type]
    results = [None if i in trace.returned else it for i, it in enumerate(results)]
    bases = [find_base(it) if isinstance(it, Node) else None for it in results]
    fresh = set()
    for i, (node, base) in enumerate(zip(results, bases, strict=True)):
        if not base or is_number(node):
            continue
        if i in trace.shared:
            results[i] = pin(node)
        elif base.op != "call_function" or bases.count(base) > 1:
            # A rewrite has returned a view where the op itself makes a tensor.
            fresh.add(clone := Inserter(output)(aten.clone.default, node))
            results[i] = clone
    output.args = (results,)
    return {*copies.values(), *fresh}


def hides_attention(node: Node) -> bool:
    """As flex_attention does, or a branch of torch.cond."""
    if not isinstance(node.target, torch._ops.HigherOrderOperator):
        return False
    attributes = [it.target for it in node.all_input_nodes if it.op == "get_attr"]
    bodies = [getattr(node.graph.owning_module, str(it)) for it in attributes]
    return "attention" in name_op(node) or any(
        isinstance(it, GraphModule) and may_attend(it) for it in bodies
    )


class RecipeWriter:
    def __init__(
        self,
        trace: Trace,
        inputs: list[Input],
        sequence: dict[int, int],
        attentions: list[Attention],
    ) -> None:
        self.trace, self.nodes = trace, trace.module.graph.nodes
        self.attentions = attentions
        pinned = pin_views(trace)
        self.placeholders = trace.module.graph.find_nodes(op="placeholder")
        self.inputs = dict(zip(self.placeholders, inputs, strict=True))
        self.sequence = {self.placeholders[i]: dim for i, dim in sequence.items()}
        self.environment = find_environment(self.placeholders)
        self.symbols = Symbols(trace.module.graph)
        device = get_value(attentions[0].last).device
        if device.type not in ("cpu", "cuda"):
            raise UnsupportedError(f"it is on the device '{device}'")
        planner = Planner(
            trace.module, self.symbols, self.environment, device, pinned, attentions
        )
        self.stages = planner.plan()
        self.recipe = Recipe(
            None, [], device, trace.changed, has_shared_results=bool(trace.shared)
        )
        self.outer = Graph()
        self.run_part = self.outer.placeholder("run_part")
        self.evaluate = self.outer.placeholder("evaluate")
        self.copies: dict[Any, Any] = {
            it: self.outer.placeholder(f"input{i}")
            for i, it in enumerate(self.placeholders)
        }

    def compute(self, number: Any) -> Any:
        number = get_size(number)
        if isinstance(number, int | float):
            return number
        if number not in self.copies:
            values = self.symbols.list_values(number, self.outer, self.copy)
            self.copies[number] = values.get(str(number)) or self.outer.call_function(
                operator.call, (self.evaluate, print_formula(number), values)
            )
        return self.copies[number]

    def copy(self, node: Node) -> Any:
        """Returns the node of the outer graph, and makes it if it is in no stage."""
        if node.target is formula:
            return self.compute(get_value(node))
        if node not in self.copies:
            for it in self.list_unstaged([node]):
                self.add_op(it)
        return self.copies[node]

    def add_op(self, node: Node) -> None:
        if node not in self.copies:
            made = self.copies[node] = self.outer.node_copy(node, self.copy)
            made.meta = {}
            # A compiled stage gives dense results, also for a broadcast.
            if made.target in (aten.view.default, aten._unsafe_view.default):
                made.target = aten.reshape.default

    def list_unstaged(self, nodes: list[Node]) -> list[Node]:
        """`nodes`, and all in no stage that they need, in the graph's order."""
        found, waiting = set(nodes), list(nodes)
        while waiting:
            for it in waiting.pop().all_input_nodes:
                is_op = it.op == "call_function" and it.target is not formula
                if is_op and it not in self.stages.of_nodes and it not in found:
                    found.add(it)
                    waiting.append(it)
        return sorted(found)

    def add_part(self, members: list[Node]) -> None:
        own = set(members)
        results = [it for it in members if not own.issuperset(it.users)]
        writer = PartWriter(
            self.trace.module,
            self.inputs,
            self.environment,
            self.symbols,
            self.list_unstaged(members),
            results,
            [it for it in self.attentions if it.last in own],
        )
        part = writer.write(self.sequence)
        graph, call = writer.graph, self.outer.call_function
        given = (
            [self.copy(it) for it in graph.arguments.values()],
            [self.compute(it) for it in graph.scalars],
            [self.copy(it) for it in graph.parameters],
        )
        tensors = call(operator.call, (self.run_part, len(self.recipe.parts), *given))
        self.recipe.parts.append(part)
        for i, (name, node) in enumerate(graph.results.items()):
            order, tensor = graph.orders[name], call(operator.getitem, (tensors, i))
            if order != sorted(order):
                back = [order.index(it) for it in range(len(order))]
                tensor = call(aten.permute.default, (tensor, back))
            if get_value(node).is_complex():
                tensor = call(aten.view_as_complex.default, (tensor,))
            self.copies[node] = tensor

    def add_view(self, base: Node, view: View) -> Node:
        if not view.layout:
            return base
        call = self.outer.call_function
        sizes, strides, (shift,) = ([*map(self.compute, it)] for it in view.layout)
        offset = call(operator.add, (call(aten.storage_offset.default, (base,)), shift))
        return call(aten.as_strided.default, (base, sizes, strides, offset))

    def add_results(self) -> None:
        output = self.trace.module.graph.output_node()
        results: Any = list(map_arg(output.args[0], self.copy))  # type: ignore[arg-type]
        count = len(results) - len(self.trace.changed)
        inputs = [self.copies[it] for it in self.placeholders]
        for i, contents in zip(self.trace.changed, results[count:], strict=True):
            self.outer.call_function(aten.copy_.default, (inputs[i], contents))
        for i, view in self.trace.returned.items():
            results[i] = self.add_view(inputs[view.base], view)
        self.outer.output(tuple(results[:count]))

    def explain_obstacles(self) -> None:
        before_attention = {it.last for it in self.attentions}
        for node in reversed(self.nodes):
            if node in before_attention:
                before_attention.update(node.all_input_nodes)
        for node, detail in self.stages.obstacles.items():
            # Those are checks of sizes, and floats that Dynamo passes as tensors.
            is_known = is_number(node) and not node.meta.get("unbacked_bindings")
            if get_value(node) is None or is_known or hides_attention(node):
                continue
            op = name_op(node) + (f", with {detail}," if detail else "")
            text, place = f"seqpar lacks {op} and leaves it to PyTorch", Place.of(node)
            if is_fused_attention(node):
                self.recipe.remarks.append(Remark(place, f"{text}, on every rank"))
            elif self.stages.of_nodes[node] and node in before_attention:
                text = f"the rows are gathered between attentions, since {text}"
                self.recipe.remarks.append(Remark(place, text))
            else:
                self.recipe.causes.append(Remark(place, text))

    def is_in_one_part(self, attention: Attention) -> bool:
        """The compiler then fuses it, or says why not."""
        stage = self.stages.of_nodes.get(attention.last, 0)
        return is_compiled(stage) and all(
            self.stages.of_nodes.get(it) == stage for it in attention.steps
        )

    def write(self) -> Recipe:
        self.explain_obstacles()
        if self.stages.count == 1:
            return self.recipe
        members: list[list[Node]] = [[] for _ in range(self.stages.count)]
        for node in self.nodes:
            if node in self.stages.of_nodes:
                members[self.stages.of_nodes[node]].append(node)
        for stage, nodes in enumerate(members):
            if is_compiled(stage):
                self.add_part(nodes)
            else:
                for node in nodes:
                    self.add_op(node)
        self.add_results()
        self.recipe.module = GraphModule(self.trace.module, self.outer)
        return self.recipe


def fix_head_sizes(attentions: list[Attention]) -> None:
    """For a GPU, the compiler fuses only heads that it knows to fit the kernels."""
    for attention in attentions:
        for size in attention.head_sizes:
            if get_value(attention.last).is_cuda:
                guard_int(size)


def write_recipe(
    source: GraphModule, inputs: list[Input], sequence: dict[int, int]
) -> Recipe:
    """`sequence` has a dimension for some of the inputs."""
    trace = trace_graph(source, inputs)
    detach_numbers(trace.module)
    drop_unused(trace.module)
    recipe, left = Recipe(), find_attentions(trace.module.graph.nodes)
    if attentions := [it for it in left if it.may_fuse]:
        fix_head_sizes(attentions)
        writer = RecipeWriter(trace, inputs, sequence, attentions)
        recipe, left = writer.write(), [*filterfalse(writer.is_in_one_part, left)]
    recipe.remarks += [
        Remark(
            Place.of(it.softmax),
            f"{NOT_FUSED}; it can be if it is not in f64, only scales, masks and adds "
            "to them, and does not return its weights, as with need_weights=False",
            is_of_pytorch=not recipe.parts,
        )
        for it in left
        if it.softmax
    ]
    recipe.remarks += [
        Remark(
            Place.of(it), f"attention in {name_op(it)} runs in PyTorch, on every rank"
        )
        for it in filter(hides_attention, trace.module.graph.nodes)
    ]
    return recipe
