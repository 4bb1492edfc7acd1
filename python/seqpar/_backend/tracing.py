"""Turns one of Dynamo's graphs into ATen ops that change no tensor in place.

The graph is run again on fake tensors, and the ATen ops beneath it are recorded. If it
changes a tensor, it is recorded under functionalization, and the new contents of an
input become one more result. The trace also notes which results share memory, since a
compiled part will not keep that.
"""

import re
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cache
from typing import Any

import torch
from torch._dispatch.python import enable_python_dispatcher
from torch._guards import TracingContext, tracing
from torch._subclasses.functional_tensor import FunctionalTensor, FunctionalTensorMode
from torch.export.exported_program import (
    _override_composite_implicit_decomp,
    _split_decomp_table_to_cia_and_python_decomp,
)
from torch.fx import GraphModule, Interpreter, Node
from torch.fx.experimental.proxy_tensor import make_fx
from torch.fx.experimental.symbolic_shapes import statically_known_true, sym_eq
from torch.fx.traceback import preserve_node_meta

from seqpar._backend.inputs import Input
from seqpar._backend.nodes import aten, find_fake_mode
from seqpar._backend.remarks import Place, name_within_model
from seqpar._errors import UnsupportedError
from seqpar._importer.rewrites import get_rewrites


@dataclass
class Changes:
    inputs: list[int]
    views: dict[int, int]
    """For some results, the changed input of which they are a view."""


@dataclass
class View:
    base: int
    layout: tuple[Sequence[Any], Sequence[Any], Sequence[Any]] | None
    """The sizes, the strides and the shift of the offset, unless it is the base."""


@dataclass
class Trace:
    module: GraphModule
    """It returns the graph's results, and then the new contents of `changed`."""
    changed: list[int]
    """The inputs that the graph changes in place."""
    returned: dict[int, View]
    """The results that are views of those."""
    shared: set[int]
    """The results that share memory with an input, or with another result."""


def may_attend(module: GraphModule) -> bool:
    calls = "\n".join(
        str(node.target).lower()
        for part in module.modules()
        if isinstance(part, GraphModule)
        for node in part.graph.nodes
        if node.op.startswith("call")
    )

    def count(pattern: str) -> int:
        return len(re.findall(pattern, calls))

    has_own_softmax = count(r"\bexp2?_?\b") and count(r"\b(sum|logsumexp)\b")
    return bool(
        count("attention|softmax|transformer")
        or (has_own_softmax and count(r"\b(matmul|einsum|mm|bmm|baddbmm)\b") > 1)
    )


def get_storage(value: Any) -> int | None:
    is_plain = torch.is_tensor(value) and value.layout == torch.strided
    return value.untyped_storage()._cdata if is_plain else None


def drop_out(x: torch.Tensor, share: float, is_training: bool) -> torch.Tensor:
    """PyTorch's own rewrite copies `x`, where the op returns it."""
    if not is_training or not share:
        return x
    return x * 0 if share == 1 else aten.native_dropout(x, share, True)[0]


@cache
def get_tables() -> Any:
    """The composite ops to keep or to rewrite, and the rewrites of all others."""
    rewrites = {
        op: it
        for op, it in get_rewrites().items()
        # Another formula would draw other numbers from the same seed.
        if torch.Tag.nondeterministic_seeded not in op.tags or op._can_decompose()
    }
    composite, others = _split_decomp_table_to_cia_and_python_decomp(rewrites)
    # Their schemas hide that they may return their operand.
    composite[aten.type_as.default] = lambda x, other: x.to(other.device, other.dtype)
    composite[aten.dropout.default] = drop_out
    return composite, others


class Replay(Interpreter):
    def call_method(self, target: Any, args: Any, kwargs: Any) -> Any:
        if target == "item" and isinstance(args[0], float):
            return args[0]
        return super().call_method(target, args, kwargs)


def functionalize(run: Callable[..., Any], changes: Changes) -> Callable[..., Any]:
    def wrap(value: Any) -> Any:
        is_tensor = torch.is_tensor(value)
        return FunctionalTensor.to_functional(value) if is_tensor else value

    def unwrap(value: Any) -> Any:
        is_tensor = isinstance(value, FunctionalTensor)
        return value.from_functional() if is_tensor else value

    def run_functional(*values: Any) -> list[Any]:
        with FunctionalTensorMode():
            wrapped = [wrap(it) for it in values]
            outputs = run(*wrapped)
            results = [unwrap(it) for it in outputs]
            latest = [unwrap(it) for it in wrapped]
        changes.inputs = [i for i, it in enumerate(latest) if it is not values[i]]
        # Unlike those of the examples, these inputs share no memory.
        bases = {get_storage(wrapped[it]): it for it in changes.inputs}
        for i, storage in enumerate(map(get_storage, outputs)):
            if storage in bases:
                changes.views[i] = bases[storage]
        return results + [latest[it] for it in changes.inputs]

    return run_functional


def get_settings() -> list[Any]:
    """The global state that decides what a graph's ops do."""
    return [
        torch.is_grad_enabled(),
        torch.is_inference_mode_enabled(),
        torch.get_default_dtype(),
        *(
            (torch.is_autocast_enabled(it), torch.get_autocast_dtype(it))
            for it in ("cpu", "cuda")
        ),
    ]


def record(run: Callable[..., Any], values: list[Any]) -> GraphModule:
    mode = find_fake_mode(values)
    composite, others = get_tables()
    with (
        tracing(TracingContext(mode)),
        mode,
        _override_composite_implicit_decomp(composite),
        enable_python_dispatcher(),
        preserve_node_meta(),
        torch._dynamo.utils._disable_saved_tensors_hooks_during_tracing(),
        torch.inference_mode(False)
        if torch.is_inference_mode_enabled()
        else nullcontext(),
        torch.no_grad(),
    ):
        before = get_settings()
        module: GraphModule = make_fx(run, others)(*values)
        if get_settings() != before:
            raise UnsupportedError("it leaves gradients or autocast switched")
    return module


def changes_tensors(node: Node) -> bool:
    schema = getattr(node.target, "_schema", None)
    return bool(schema and schema.is_mutable)


def require_plain(inputs: list[Input]) -> None:
    for it in inputs:
        if isinstance(it.value, torch._subclasses.FakeTensor):
            if it.value.layout != torch.strided or it.value.is_nested:
                raise UnsupportedError(f"'{it.name}' is not a dense tensor")
        elif torch.is_tensor(it.value):
            raise UnsupportedError(
                f"'{it.name}' is a {type(it.value).__name__}, "
                "which seqpar.parallelize takes"
            )


def has_same_elements(a: torch.Tensor, b: torch.Tensor) -> bool:
    layouts = [(*it.shape, *it.stride(), it.storage_offset()) for it in (a, b)]
    return a.dtype == b.dtype and statically_known_true(sym_eq(*layouts))


def describe_view(result: Any, inputs: list[Any], base: int) -> View:
    whole = inputs[base]
    if has_same_elements(result, whole):
        return View(base, None)
    if (result.dtype, result.is_conj()) != (whole.dtype, whole.is_conj()):
        raise UnsupportedError("it changes a tensor, and returns it in another dtype")
    shift = result.storage_offset() - whole.storage_offset()
    return View(base, (result.shape, result.stride(), [shift]))


def describe_trace(source: GraphModule, module: GraphModule, changes: Changes) -> Trace:
    """Dynamo's fake tensors share memory where the real ones will."""

    def get_value(node: Any) -> Any:
        return node.meta.get("example_value") if isinstance(node, Node) else None

    inputs = [get_value(it) for it in source.graph.find_nodes(op="placeholder")]
    results = [get_value(it) for it in source.graph.output_node().args[0]]  # type: ignore[union-attr]
    storages = [get_storage(it) for it in [*results, *inputs]]
    return Trace(
        module,
        changes.inputs,
        {i: describe_view(results[i], inputs, it) for i, it in changes.views.items()},
        {
            i
            for i, it in enumerate(storages[: len(results)])
            if it and storages.count(it) > 1
        },
    )


def require_same_memory(source: GraphModule) -> None:
    """Dynamo has set_ for an assignment to a tensor's `data`."""
    for node in source.graph.nodes:
        if getattr(node.target, "__name__", node.target) in (
            "set_",
            "set_.source_Tensor",
        ):
            raise UnsupportedError(
                f"a tensor gets other memory at {Place.of(node).line}"
            )


def trace_graph(source: GraphModule, inputs: list[Input]) -> Trace:
    """Adds guards for what the trace assumes of the sizes."""
    require_plain(inputs)
    require_same_memory(source)
    values = [it.value for it in inputs]
    origins = [i if it.twin is None else it.twin for i, it in enumerate(inputs)]

    def run(*given: Any) -> Any:
        return Replay(source).run(*(given[it] for it in origins))

    examples = [it.meta.get("example_value") for it in source.graph.nodes]
    module, changes = None, Changes([], {})
    # Most graphs change nothing, and are traced faster without functionalization.
    if not any(torch.is_tensor(it) and it._version for it in examples):
        module = record(run, values)
    if module is None or any(map(changes_tensors, module.graph.nodes)):
        module = record(functionalize(run, changes), values)

    for node in module.graph.nodes:
        stack = node.meta.get("nn_module_stack") or {}
        node.meta["nn_module_stack"] = {
            key: (f"model.{name_within_model(path)}".rstrip("."), kind)
            for key, (path, kind) in stack.items()
        }
    return describe_trace(source, module, changes)
