"""A parallelized model: the beginning and the end of each forward.

The model's code is not changed. A hook before its forward holds the one plan, in which
the ranks compare their arguments, and makes the state that the hooks of the submodules
read. A hook after it waits for the device, and closes the plan. The first forward with
each kind of arguments is tracked op by op, and later ones reuse its records. A backward
pass gets its forward's state back, for what checkpointing runs again.
"""

import sys
import threading
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain, count
from typing import Any, NoReturn

import torch
from torch.utils._pytree import tree_map_only

from seqpar import _native
from seqpar._device import find_device
from seqpar._errors import Error, describe_error
from seqpar._link import Link, is_in_backward
from seqpar._ops.exchange import WHOLE, exchange
from seqpar._parallel.agreement import Agreement, Arguments, Weights
from seqpar._parallel.forward import RUNNING, Forward, Records
from seqpar._parallel.library import Library
from seqpar._parallel.modes import ParallelAttention, WholeMeans
from seqpar._parallel.sites import NO_COPY, Sites
from seqpar._parallel.tracker import list_tensors

# Kinds of arguments whose records are kept.
MOST_KINDS = 64
COLLECTIVES = ("lengths", "all_to_all", "all_gather", "all_reduce", "shift")
# One for all models, since the compiler's stance is the process's.
EAGER_BACKWARD = ExitStack()


class ShareGradient(torch.autograd.Function):
    """Gives a whole argument one device's gradient, of which each rank has a part."""

    @staticmethod
    def forward(ctx: Any, tensor: torch.Tensor, link: Link) -> torch.Tensor:
        ctx.link = link
        # The model may write to its argument, which a view from here would forbid.
        return tensor.clone()

    @staticmethod
    def backward(ctx: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, None]:
        link = ctx.link
        flat = gradient.to(link.device.place).reshape(1, 1, 1, -1) / link.size
        rows = [1, *[0] * (link.size - 1)]
        [total] = exchange([flat], link.number, rows, [1], WHOLE, WHOLE, "all_reduce")
        return total.view_as(gradient).to(gradient.device), None


@dataclass
class Call:
    """A forward that has begun."""

    scope: ExitStack
    block: int = 0
    kind: object = None
    forward: Forward | None = None


class ParallelModel:
    def __init__(
        self,
        model: torch.nn.Module,
        link: Link,
        attention: Callable[..., torch.Tensor] | str | None,
        checks_inputs: bool,
    ) -> None:
        self.link, self.attention = link, attention
        self.checks_inputs, self.weights = checks_inputs, Weights(model)
        self.sites = Sites(model)
        self.undo = ExitStack()
        """Takes off the hooks that outlast a change of submodules."""
        self.undo.callback(self.sites.undo.close)
        self.attach_parts: Callable[[], Library] = Library
        self.children: list[tuple[Any, tuple[Any, ...]]] | None = None
        """Each module's dict of submodules, and those when they were hooked."""
        self.library = Library()
        self.names: list[str] = []
        self.records: dict[object, Records] = {}
        """By the kind of arguments."""
        self.complete_kinds: set[object] = set()
        self.turn = threading.RLock()
        self.calls: dict[int, list[Call]] = defaultdict(list)
        """By thread. Checkpointing may run a forward within a backward pass."""
        self.backward_scope = ExitStack()
        self.collectives: dict[str, int] = {}
        self.remarks: dict[str, None] = {}

    def __reduce__(self) -> NoReturn:
        raise Error(NO_COPY)

    @contextmanager
    def attaching(
        self, root: torch.nn.Module, names: list[str], parts: Callable[[], Library]
    ) -> Iterator[Callable[..., None]]:
        """A call of `root` is a forward. Yields a way to add hooks that run within it.

        `parts` hooks the submodules.
        """
        self.names, self.attach_parts = names, parts
        hook = partial(self.sites.hook, root, undo=self.undo)
        hook(before=torch.compiler.disable(self.begin))
        yield hook
        hook(before=torch.compiler.disable(self.allow_empty_pieces))
        hook(after=torch.compiler.disable(self.end), always=True)
        self.follow_submodules()

    def follow_submodules(self) -> bool:
        """LoRA, for one, replaces them at any time. Returns whether any is new."""
        if self.children is not None and all(
            tuple(now.values()) == before for now, before in self.children
        ):
            return False
        self.children = None
        self.sites.undo.close()
        self.library = self.attach_parts()
        self.children = [
            (it._modules, tuple(it._modules.values()))
            for it in self.sites.model.modules()
            if it._modules
        ]
        return True

    def remark_whole(self, reason: str) -> None:
        text = f"every rank computes all of the model, since {reason}"
        if text not in self.remarks and self.link.rank == 0 and self.link.size > 1:
            self.remarks[text] = None
            warnings.warn(f"seqpar: {text}", stacklevel=1)
        self.remarks[text] = None

    def make_plan(self, named: dict[str, Any]) -> tuple[Arguments, int]:
        """Returns the key of the block too."""
        link, device = self.link, self.link.device
        try:
            if self.follow_submodules() | self.library.prepare():
                self.records.clear()
                self.complete_kinds.clear()
            arguments = Arguments(named)
            device = find_device(arguments.find_device())
            checks = self.checks_inputs and link.size > 1
            has_weights = checks and self.library.has_weights_in_memory()
            agreement = Agreement(
                arguments,
                f"ring is {link.ring}\ncheck_inputs is {checks}\n"
                f"attention is on our engines: {isinstance(self.attention, str)}\n"
                f"training is {self.sites.model.training}\n"
                f"gradients are enabled: {torch.is_grad_enabled()}",
                checks,
                self.weights if has_weights else None,
            )
        except Exception as error:
            link.refuse(device, error)

        def meet(instance: _native.Instance, calls: _native.PlainCalls) -> int:
            of_ranks = calls.meet(link.user.label or "", agreement.words)
            agreement.judge(of_ranks, instance, link.user.timeout)
            return link.open_block()

        block = link.meet(device, meet)
        link.collectives.clear()
        link.collectives["lengths"] = 1
        return arguments, block

    def enter_forward(self, call: Call) -> None:
        forward = call.forward = Forward(self.link, self.attention, self.remarks)
        forward.records = self.records.get(call.kind, {})
        self.sites.expects_backward = torch.is_grad_enabled()

        @call.scope.callback
        def track_again_if_needed() -> None:
            if forward.lacks_records:
                self.complete_kinds.discard(call.kind)

        call.scope.enter_context(self.sites.running(forward))
        call.scope.enter_context(RUNNING.scope(forward, self.sites.root))
        if self.library.has_step_cache():
            call.scope.enter_context(WholeMeans())
        if self.library.needs_tracking and call.kind not in self.complete_kinds:
            call.scope.enter_context(self.sites.tracking(forward))
        elif self.sites.calls_pytorch:
            call.scope.enter_context(ParallelAttention())

    def abandon(self) -> None:
        """Ends what an interruption has left open, since no hook hears of one."""
        interruption = KeyboardInterrupt()
        while calls := self.calls[threading.get_ident()]:
            calls.pop().scope.__exit__(KeyboardInterrupt, interruption, None)
        with self.turn:
            self.backward_scope.close()

    def begin(
        self, module: torch.nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> tuple[Any, Any] | None:
        if not is_in_backward():
            self.abandon()
        call, link = Call(ExitStack()), self.link
        self.calls[threading.get_ident()].append(call)
        call.scope.enter_context(self.turn)
        names = chain(self.names, (f"argument {it}" for it in count(len(self.names))))
        named = dict(zip(names, args, strict=False)) | kwargs
        arguments, call.block = self.make_plan(named)
        call.kind = (
            arguments.kind,
            None if self.library.has_own_plan else arguments.integers,
            module.training,
            torch.is_grad_enabled(),
        )
        self.sites.expects_backward = False
        call.scope.push(
            lambda _, error, __: link.close_block(
                call.block, error and describe_error(error)
            )
        )
        if obstacle := self.library.find_obstacle(named):
            self.remark_whole(obstacle)
            return None
        self.enter_forward(call)
        if not torch.is_grad_enabled() or not arguments.need_gradients():
            return None
        share: Any = ShareGradient.apply
        return tree_map_only(  # type: ignore[no-any-return]
            torch.Tensor,
            lambda it: share(it, link) if it.requires_grad else it,
            (args, kwargs),
        )

    def allow_empty_pieces(self, *_: Any) -> None:
        """For those of the model's own arguments. The sites see to later ones."""
        call = self.calls[threading.get_ident()][-1]
        if call.forward and call.forward.has_empty_piece:
            call.scope.enter_context(ParallelAttention())

    def finish_forward(self, call: Call, forward: Forward, output: Any) -> Any:
        output = self.library.finish(forward, output)
        if forward.tracker:
            if forward.tracker.list_marks(output):
                raise Error(
                    "a result of the model is still split; its plan lacks a gather"
                )
            if len(self.records) >= MOST_KINDS:
                self.records.clear()
                self.complete_kinds.clear()
            self.records[call.kind] = forward.records
            self.complete_kinds.add(call.kind)
        if not forward.streams and self.library.needs_tracking:
            self.remark_whole("its plan has split nothing")
        for tensor in list_tensors(output) if torch.is_grad_enabled() else ():
            # A view loses its hooks if it is written to.
            for it in (tensor, tensor._base):
                if it is not None and it.grad_fn:
                    it.register_hook(partial(self.begin_backward, forward))
        return output

    def end(self, module: torch.nn.Module, args: Any, output: Any) -> Any:
        if not (calls := self.calls[threading.get_ident()]):
            return None
        call = calls.pop()
        if output is None and sys.exception():
            call.scope.__exit__(*sys.exc_info())
            return None
        with call.scope:
            if call.forward:
                output = self.finish_forward(call, call.forward, output)
            self.link.finish_block(call.block)
            self.collectives = {it: self.link.collectives[it] for it in COLLECTIVES}
        return output

    def begin_backward(self, forward: Forward, _: torch.Tensor) -> None:
        """Checkpointing runs parts of `forward` again, and they need its lengths."""
        if self.sites.forward is forward:
            return
        self.backward_scope.close()
        self.backward_scope.enter_context(self.sites.running(forward))
        EAGER_BACKWARD.close()
        self.backward_scope.callback(EAGER_BACKWARD.close)
        if forward.was_tracked:
            # Compiled blocks would save other tensors than they did then.
            EAGER_BACKWARD.enter_context(torch.compiler.set_stance("force_eager"))
        torch.autograd.Variable._execution_engine.queue_callback(
            self.backward_scope.close
        )

    def release(self) -> None:
        """All ranks call this together."""
        self.abandon()
        self.undo.close()
        self.link.user.release(self.link.device, self.link.name, [self.link])
