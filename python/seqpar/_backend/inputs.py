"""The inputs of one of Dynamo's graphs."""

import re
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch.fx import GraphModule, Node
from torch.fx.experimental.symbolic_shapes import guard_int

from seqpar._backend.remarks import name_argument, name_within_model
from seqpar._importer.sizes import get_size, is_static
from seqpar._pytorch import guess_size


@dataclass(frozen=True)
class Input:
    name: str
    value: Any
    """A fake tensor, or a number."""
    is_of_module: bool
    is_float: bool
    """Dynamo passes a float that may change as a tensor."""
    twin: int | None = None
    """An earlier input that is known to be equal."""

    @property
    def is_tensor(self) -> bool:
        return isinstance(self.value, torch.Tensor) and not self.is_float

    @property
    def is_weight(self) -> bool:
        return (
            self.is_of_module
            and self.is_tensor
            and all(map(is_static, self.value.shape))
        )

    @property
    def number(self) -> Any:
        return self.value.item_memo if self.is_float else self.value


def read_input(node: Node) -> Input:
    source, value = node._dynamo_source, node.meta["example_value"]  # type: ignore[attr-defined]
    memo = getattr(value, "item_memo", None)
    is_float = isinstance(memo, torch.SymFloat) and memo.node.has_hint()
    name = source.name
    is_of_module = source.guard_source.is_unspecialized_nn_module()
    name = name_within_model(name) if is_of_module else name_argument(name)
    is_of_module |= isinstance(value, torch.nn.Parameter)
    return Input(name, value, is_of_module, is_float)


def list_symbols_of_shapes(module: GraphModule) -> set[Any]:
    values = [it.meta.get("example_value") for it in module.graph.nodes]
    sizes = {
        get_size(size) for it in values if torch.is_tensor(it) for size in it.shape
    }
    return {it for size in sizes if not is_static(size) for it in size.free_symbols}


def read_inputs(module: GraphModule) -> list[Input]:
    """Adds guards that fix some of the numbers which Dynamo took from attributes.

    A number of heads is symbolic if another model of the class had a different one,
    and each block has its own symbol for a number that all of them share. Either would
    keep the blocks from becoming a loop.
    """
    inputs = [read_input(it) for it in module.graph.find_nodes(op="placeholder")]
    numbers = [
        (i, it)
        for i, it in enumerate(inputs)
        if it.is_of_module
        and isinstance(it.number, torch.SymInt | torch.SymFloat)
        and not re.search(r"\b(size|stride|storage_offset)(\.\d+)?$", it.name)
    ]
    of_shapes = list_symbols_of_shapes(module) if numbers else set()
    firsts: dict[tuple[str, Any, bool], int] = {}
    for i, it in numbers:
        if get_size(it.number) in of_shapes:
            guard_int(it.number)
            continue
        hint = it.number.node.hint if it.is_float else guess_size(it.number)
        first = firsts.setdefault(
            (re.sub(r"\b\d+\b", "", it.name), hint, it.is_float), i
        )
        if first != i and it.number == inputs[first].number:
            inputs[i] = replace(it, twin=first)
    return inputs


def fix_sizes(inputs: list[Input], values: list[Any]) -> list[Input]:
    """The inputs of a graph that takes only the sizes and numbers of `values`."""
    environment = torch.fx.experimental.symbolic_shapes.ShapeEnv()
    mode = torch._subclasses.FakeTensorMode(shape_env=environment, static_shapes=True)

    def fix(it: Input, value: Any) -> Any:
        if not it.is_tensor:
            return value.item() if it.is_float else value
        with mode:
            return torch.empty_strided(
                value.shape, value.stride(), dtype=value.dtype, device=value.device
            )

    return [
        replace(
            it,
            value=fix(it, value),
            is_float=False,
            twin=None,
            is_of_module=it.is_weight,
        )
        for it, value in zip(inputs, values, strict=True)
    ]
