"""The hooks that tell an attention or a gather in which module it is.

A *site* is a module that attends or whose results are gathered. It keeps records of how
their operands are split. An attention is a plain function call, so hooks push its
module's site onto a stack of the thread's, where the call finds it. To find those
modules, a tracked forward (see tracker.py) hooks every module for its duration, and the
innermost one at each call of PyTorch's attention gets lasting hooks. The records depend
on the kind of arguments, so each forward first installs its own in the sites, as does a
backward pass in which checkpointing may run a part of it again.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, NoReturn

import torch
from torch.utils.hooks import RemovableHandle

from seqpar._errors import Error
from seqpar._link import is_in_backward
from seqpar._parallel.forward import (
    RUNNING,
    Forward,
    Place,
    Records,
    Site,
    name_tensors,
)
from seqpar._parallel.modes import ParallelAttention
from seqpar._parallel.tracker import Tracker

NO_COPY = (
    "a parallelized model cannot be copied or pickled; save its state_dict, "
    "or call seqpar.release first"
)

SHARED = "belongs to another parallelized model too; call seqpar.release on that first"

SHARED_IDS = RemovableHandle.next_id
RemovableHandle.next_id += 2


@contextmanager
def taking_shared_ids() -> Iterator[None]:
    """For two hooks. Dynamo guards on their ids, and would compile each block anew."""
    following, RemovableHandle.next_id = RemovableHandle.next_id, SHARED_IDS
    try:
        yield
    finally:
        RemovableHandle.next_id = following


def name_module(name: str) -> str:
    return f"'{name}'" if name else "the model"


class Sites:
    def __init__(self, model: torch.nn.Module) -> None:
        self.model, self.root = model, Site(name_module(""))
        self.undo = ExitStack()
        """Restores the submodules."""
        self.known: set[Site] = set()
        self.expects_backward = False
        """Whether the last forward was split, and with gradients."""
        self.forward: Forward | None = None
        """The one that is running, or whose backward pass is."""
        self.installed: Records = {}
        self.calls_pytorch = False
        """Whether the model calls `scaled_dot_product_attention` itself."""

    def __reduce__(self) -> NoReturn:
        raise Error(NO_COPY)

    def hook(
        self,
        module: torch.nn.Module,
        before: Callable[..., Any] | None = None,
        after: Callable[..., Any] | None = None,
        always: bool = False,
        undo: ExitStack | None = None,
    ) -> None:
        """Unlike a wrapper of `forward`, these outlast those of other libraries."""
        undo = undo or self.undo
        if before:
            undo.enter_context(
                module.register_forward_pre_hook(before, with_kwargs=True)
            )
        if after:
            undo.enter_context(module.register_forward_hook(after, always_call=always))

    def has_site(self, module: torch.nn.Module, name: str) -> bool:
        site = vars(module).get("_seqpar_site")
        if site and site not in self.known:
            raise Error(f"{name_module(name)} {SHARED}")
        return site is not None

    def add(self, module: torch.nn.Module, name: str) -> Site:
        """For a module that attends."""
        if not self.has_site(module, name):
            site = vars(module)["_seqpar_site"] = Site(name_module(name))
            self.known.add(site)
            self.undo.callback(self.known.remove, site)
            self.undo.callback(vars(module).pop, "_seqpar_site")
            with taking_shared_ids():
                before, after = partial(self.enter, site), partial(self.leave, site)
                self.hook(module, before, after, always=True)
        return vars(module)["_seqpar_site"]  # type: ignore[no-any-return]

    def refuse_lost_backward(self) -> None:
        """Call this outside a forward."""
        if torch.compiler.is_compiling():
            return
        if self.expects_backward and is_in_backward():
            raise Error(
                "under checkpointing, the loss must depend on a tensor that the model "
                "returns, as it is or in a tuple, list, dict or dataclass"
            )

    def lacks_mode(self) -> bool:
        if self.forward is None:
            return False
        # A forward's modes have ended when checkpointing runs a part of it again.
        if self.calls_pytorch:
            return RUNNING.forward is None
        return self.forward.has_empty_piece and not self.forward.tracker

    def enter(self, site: Site, _: Any, args: Any, kwargs: Any) -> None:
        if self.forward is None:
            self.refuse_lost_backward()
        site.has_own_mode = self.lacks_mode()
        if site.has_own_mode:
            ParallelAttention().__enter__()  # type: ignore[no-untyped-call]
        RUNNING.enter(Place(self.forward, site, name_tensors(args, kwargs)))

    def leave(self, site: Site, *_: Any) -> None:
        # Another hook may have failed before `enter`.
        if torch.compiler.is_compiling() or RUNNING.places[-1].site is site:
            RUNNING.leave()
            if site.has_own_mode:
                ParallelAttention().__exit__(None, None, None)  # type: ignore[no-untyped-call]

    def install(self, forward: Forward | None) -> None:
        self.forward = forward
        if forward and forward.records is not self.installed:
            for site in self.installed.keys() | forward.records.keys():
                site.records = forward.records.get(site, {})
            self.installed = forward.records

    @contextmanager
    def running(self, forward: Forward) -> Iterator[None]:
        outer = self.forward
        self.install(forward)
        try:
            yield
        finally:
            self.install(outer)

    @contextmanager
    def tracking(self, forward: Forward) -> Iterator[None]:
        """Runs `forward` under a tracker, and finds the modules that attend."""
        tracker, thread = Tracker(), threading.get_ident()
        running: list[tuple[torch.nn.Module, str, Place]] = []

        has_entered_last = False

        def enter(name: str, module: torch.nn.Module, args: Any, kwargs: Any) -> None:
            nonlocal has_entered_last
            if threading.get_ident() == thread:
                has_entered_last = True
                place = Place(forward, None, name_tensors(args, kwargs))
                running.append((module, name, place))
                tracker.where.append(name_module(name))

        def leave(module: torch.nn.Module, args: Any, kwargs: Any, output: Any) -> None:
            nonlocal has_entered_last
            if running and running[-1][0] is module:
                running.pop()
                tracker.where.pop()
                # Only a module that has called no other.
                if has_entered_last and not tracker.is_paused:
                    tracker.pass_through((args, kwargs), output)
                has_entered_last = False

        def on_attention() -> None:
            self.calls_pytorch = True
            if running and not self.has_site(*running[-1][:2]):
                module, name, place = running[-1]
                place.site = self.add(module, name)
                RUNNING.enter(place)

        with ExitStack() as scope:
            for name, module in self.model.named_modules():
                if name and not isinstance(module, torch.jit.ScriptModule):
                    self.has_site(module, name)
                    before = module.register_forward_pre_hook(
                        partial(enter, name), with_kwargs=True
                    )
                    after = module.register_forward_hook(
                        leave, prepend=True, with_kwargs=True
                    )
                    scope.enter_context(before)
                    scope.enter_context(after)
            forward.tracker, forward.was_tracked = tracker, True
            scope.callback(setattr, forward, "tracker", None)
            scope.enter_context(torch.compiler.set_stance("force_eager"))
            scope.enter_context(ParallelAttention(on_attention))
            scope.enter_context(tracker)
            yield
