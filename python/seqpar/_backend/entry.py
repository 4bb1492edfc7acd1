"""torch.compile(backend="seqpar")."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from functools import partial
from inspect import getclosurevars, isfunction
from typing import Any, NoReturn
from weakref import WeakValueDictionary

import torch
import torch.distributed as dist
from torch.fx import GraphModule

from seqpar._backend.breaks import list_enclosing_skips
from seqpar._backend.calls import Call
from seqpar._backend.graphs import CompiledGraph
from seqpar._backend.meetings import finish_call
from seqpar._backend.remarks import Remark
from seqpar._backend.session import NO_GRADIENTS, Options, Session
from seqpar._device import CPU, Device
from seqpar._errors import Error
from seqpar._pytorch import unwrap_backend

SESSIONS: WeakValueDictionary[str, Session] = WeakValueDictionary()
"""Dynamo shares its graphs among all models that are compiled with equal options."""


def read_options(given: Mapping[str, Any]) -> Options:
    known = [it.name for it in fields(Options)]
    if unknown := given.keys() - known:
        raise Error(f"seqpar has no option '{min(unknown)}'; it has {', '.join(known)}")
    return Options(**given)


def make_key(options: Options) -> str:
    return f"{options} {id(options.group or dist.group.WORLD)}"


def find_session(options: Options) -> Session:
    if not (session := SESSIONS.get(make_key(options))):
        session = SESSIONS[make_key(options)] = Session(options, "torch.compile")
        degrees = ", ".join(f"{name}={size}" for name, size in session.mesh.items())
        session.user.label = f"torch.compile with {degrees}"
    return session


def find_session_of(model: object) -> Session | None:
    """Of a module or a function that has been compiled for this back end."""
    function = getattr(model, "_compiled_call_impl", None) or model
    closure = getclosurevars(function).nonlocals if isfunction(function) else {}
    context = getattr(model, "dynamo_ctx", closure.get("self"))
    callback: Any = getattr(context, "callback", None)
    wrapper = unwrap_backend(callback)
    if getattr(wrapper, "compiler_fn", None) is not compile_graph:
        return None
    return find_session(read_options(wrapper.kwargs.get("options", {})))


def guess_device(session: Session, values: Sequence[Any]) -> Device:
    gpus = (it.device for it in values if torch.is_tensor(it) and it.is_cuda)
    return session.choose_device(next(gpus, CPU.place))


class Entry:
    def __init__(self, graph: CompiledGraph, options: Options) -> None:
        self.graph, self.options = graph, options
        self.session: Session | None = None
        self.remarks: list[Remark] = []
        if not graph.attends:
            return
        # Whether another attention follows a break is not known here.
        self.remarks = [*graph.own_break, *list_enclosing_skips()]
        if options.sequence and not graph.sequence:
            text = f"the sequence {dict(options.sequence)} fits no input of this graph"
            self.remarks.append(Remark(graph.place, text, is_of_pytorch=False))

    def __call__(self, *values: Any) -> Any:
        def name_arguments() -> dict[str, Any]:
            pairs = zip(graph.inputs, values, strict=True)
            return {
                it.name: a for it, a in pairs if it.is_tensor and not it.is_of_module
            }

        def run() -> Any:
            if graph.needs_gradients and graph.attends and torch.is_grad_enabled():
                raise Error(NO_GRADIENTS)
            call.remarks.add(*self.remarks)
            results = graph.run(session, call, values)
            finish_call(session, call)
            return results

        graph = self.graph
        # A graph may outlive its process group.
        session = self.session = find_session(self.options)
        # Its users have no way to compile it again after a failure.
        session.user.forget_failure()
        call = Call("", name_arguments, partial(guess_device, session, values))
        return session.run_call(call, run)


def refuse(error: Error, *_: Any) -> NoReturn:
    raise Error(str(error))


def compile_graph(
    module: GraphModule,
    examples: Sequence[Any],
    options: Mapping[str, Any] | None = None,
    mode: str | None = None,
) -> Callable[..., Any]:
    """`options` are the keywords of `seqpar.compile`."""
    try:
        if mode:
            raise Error(f"seqpar has no mode, so it cannot take '{mode}'")
        chosen = read_options(options or {})
        graph = CompiledGraph(module, examples, chosen.sequence or {}, {})
    except Error as error:
        # Dynamo would wrap it in an exception of its own.
        return partial(refuse, error)
    if not graph.attends and not chosen.strict:
        return module.forward
    return partial(Entry(graph, chosen))
