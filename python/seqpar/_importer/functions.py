"""Writes the nodes of a graph into MLIR functions."""

from collections.abc import Sequence
from typing import Any

import torch
from torch.fx import Node

from seqpar._errors import Error, UnsupportedError
from seqpar._importer.blocks import Block, Loop, get_submodule
from seqpar._importer.builder import Builder, Spec, Tensor, quote
from seqpar._importer.graph import Graph
from seqpar._importer.operations import emit
from seqpar._importer.sizes import get_size


def list_names(tensors: Sequence[Tensor]) -> str:
    return ", ".join(it.name for it in tensors)


def list_types(tensors: Sequence[Tensor]) -> str:
    return ", ".join(it.type for it in tensors)


def get_scalar_type(number: Any) -> str:
    return "index" if number.is_integer else "f64"


class FunctionWriter:
    """The entry, or with a `block` the function of a loop, whose trip is %number."""

    def __init__(self, graph: Graph, block: Block | None = None) -> None:
        self.graph = graph
        self.block = block
        self.builder = Builder(graph.environment)
        self.values: dict[Node, Any] = {}
        self.symbols: dict[Any, str] = {}
        self.callees: list[str] = []

    def add_argument(self, node: Node) -> Tensor:
        tensor = Tensor.dense(self.builder.make_name(), Spec.of(node.meta["val"]))
        self.values[node] = tensor
        return tensor

    def look_up(self, node: Node) -> Any:
        if node in self.values:
            return self.values[node]
        value = node.meta["val"]
        if not isinstance(value, torch.Tensor):
            return get_size(value)
        spec = Spec.of(value)
        if node in self.graph.parameters:
            name = self.graph.parameters[node]
            name = self.block.name_parameter(name) if self.block else name
            text = f"seqpar.parameter {quote(name)}{'[%number]' * ('{}' in name)}"
        elif is_uniform(constant := self.graph.constants[node]):
            self.values[node] = self.builder.fill(spec, constant.flatten()[0].item())
            return self.values[node]
        else:
            text = f"arith.constant dense<{write_elements(constant)}>"
        self.values[node] = self.builder.make(f"{text} : {spec.type}", spec)
        return self.values[node]

    def write_node(self, node: Node) -> None:
        place = get_submodule(node)
        self.builder.location = self.graph.locations.get(node) or (
            self.block.name_parameter(f"{place}.")[:-1] if self.block else place
        )
        self.builder.is_over_sequence = node in self.graph.over_sequence
        try:
            self.values[node] = emit(self.builder, node, self.look_up)
        except UnsupportedError as error:
            user = f"the submodule '{place}'" if place else "the model's own forward"
            detail = f", with {error}" if str(error) else ""
            raise UnsupportedError(
                f"{user} uses {node.target}{detail}, which seqpar does not support"
            ) from None

    def write_return(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        results = [self.builder.arrange(it) for it in tensors]
        self.builder.write(
            f"return {list_names(results)} : {list_types(results)}", False
        )
        return results

    def write_callee(self, name: str, loop: Loop) -> None:
        block = loop.blocks[0]
        callee = FunctionWriter(self.graph, block)
        symbols = {it: f"%size{i}" for i, it in enumerate(self.symbols)}
        callee.builder.start_sizes(symbols)
        arguments = [
            f"{it.name}: {it.type}" for it in map(callee.add_argument, block.inputs)
        ]
        arguments.append("%number: index")
        arguments += [f"{it}: {get_scalar_type(key)}" for key, it in symbols.items()]
        for node in block.nodes:
            callee.write_node(node)
        results = callee.write_return(
            [callee.look_up(block.nodes[it]) for it in loop.carried.values()]
        )
        header = f"  func.func private {name}({', '.join(arguments)})"
        header += f" -> ({list_types(results)}) {{"
        self.callees += [header, *callee.builder.lines, "  }", ""]

    def write_loop(self, loop: Loop) -> None:
        b, first, last = self.builder, loop.blocks[0], loop.blocks[-1]
        name = f"@{quote(f'{first.prefix}{first.number}-{last.number}')}"
        self.write_callee(name, loop)
        b.location = self.graph.locations.get(first.nodes[0], first.prefix.rstrip("."))
        operands = [b.arrange(self.look_up(it)) for it in first.inputs]
        initial = [operands[it] for it in loop.carried]
        for slot in loop.carried:
            operands[slot] = Tensor.dense(b.make_name(), operands[slot].stored)
        bounds = f"{b.size(first.number)} to {b.size(last.number + 1)} step {b.size(1)}"
        pairs = ", ".join(
            f"{operands[slot].name} = {it.name}"
            for slot, it in zip(loop.carried, initial, strict=True)
        )
        types, number = list_types(initial), b.make_name()
        results, nexts = (
            [Tensor.dense(b.make_name(), it.stored) for it in initial] for _ in range(2)
        )
        b.write(
            f"{list_names(results)} = scf.for {number} = {bounds} "
            f"iter_args({pairs}) -> ({types}) {{",
            False,
        )
        sizes = [number, *self.symbols.values()]
        given = ", ".join([list_names(operands), *sizes])
        kinds = ", ".join(
            [list_types(operands), "index", *map(get_scalar_type, self.symbols)]
        )
        b.write(
            f"  {list_names(nexts)} = func.call {name}({given}) "
            f": ({kinds}) -> ({types})"
        )
        b.write(f"  scf.yield {list_names(nexts)} : {types}", False)
        b.write("}")
        for place, result in zip(loop.carried.values(), results, strict=True):
            self.values[last.nodes[place]] = result


def get_bytes(tensor: torch.Tensor) -> torch.Tensor:
    """A row for each element. The copy also applies a lazy conjugation."""
    dense = tensor.detach().cpu().clone(memory_format=torch.contiguous_format)
    return dense.view(-1, 1).view(torch.uint8)


def is_uniform(tensor: torch.Tensor) -> bool:
    """Whether MLIR would store it as a splat, which the compiler limits in size."""
    if tensor.is_meta or tensor.numel() < 2:
        return False
    raw = get_bytes(tensor)
    return bool((raw == raw[0]).all())


def write_elements(tensor: torch.Tensor) -> str:
    if tensor.is_meta:
        raise Error(
            "a constant of the model is on the meta device, and so has no value"
        )
    if tensor.numel() == 0:
        return ""
    if tensor.dtype == torch.bool:
        return str(tensor.tolist()).lower()
    return f'"0x{bytes(get_bytes(tensor).flatten().tolist()).hex()}"'
