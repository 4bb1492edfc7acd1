"""Has all ranks run one variant of a model."""

import ctypes
import warnings
import zlib
from collections import deque
from contextlib import suppress
from functools import partial
from typing import Any, NoReturn

import torch

from seqpar import _native
from seqpar._device import CPU, Device, find_device
from seqpar._errors import Error, describe_error
from seqpar._instances import Generation
from seqpar._state import refuse_hooks
from seqpar._users import User, require_same
from seqpar._variant import Binding, Call, Options, Variant

MAX_VARIANTS = 8


def choose_error(own: Exception | None, verdict: Error) -> Exception:
    """A failure that all ranks have had keeps its type."""
    return own if own and str(verdict) == describe_error(own) else verdict


def digest_weights(weights: dict[str, torch.Tensor]) -> str:
    digest = 0
    for weight in weights.values():
        packed = weight.cpu().contiguous()
        contents = (ctypes.c_char * packed.nbytes).from_address(packed.data_ptr())
        digest = zlib.crc32(contents, digest) if packed.nbytes else digest
    return str(digest)


class Dispatcher:
    def __init__(self, model: torch.nn.Module, options: Options, user: User) -> None:
        self.model, self.options, self.user = model, options, user
        self.variants: deque[Variant] = deque(maxlen=MAX_VARIANTS)
        self.collectives: dict[str, int] = {}
        self.compilations = 0
        self.remarks: list[str] = []

    @property
    def name(self) -> str:
        return self.user.label or "a model that has not run yet"

    def guess_device(self) -> Device:
        """That of the other ranks, for a rank that has no valid call."""
        with suppress(Error, StopIteration):
            return find_device(next(self.model.parameters()).device)
        return self.variants[-1].device if self.variants else CPU

    def find_variant(self, call: Call) -> Variant | None:
        for stale in [it for it in self.variants if it.state != call.state]:
            self.variants.remove(stale)
        return next((it for it in self.variants if it.accepts(call)), None)

    def refuse(self, failure: Exception) -> NoReturn:
        reason, timeout = describe_error(failure), self.user.timeout
        try:
            self.user.meet(
                self.guess_device(), lambda _, it: it.meet("", "", reason, timeout)
            )
        except Error as verdict:
            failure = choose_error(failure, verdict)
        raise failure

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        # Tracing changes the model for a while, so even looking at it takes the turn.
        with self.user.ranks.turn:
            try:
                if torch.is_grad_enabled():
                    raise Error(
                        "seqpar has no backward pass; "
                        "call the model under torch.no_grad()"
                    )
                refuse_hooks(self.model)
                call = Call(self.model, args, kwargs)
                variant = self.find_variant(call)
                binding = variant.bind(call) if variant else None
            except Exception as error:
                self.refuse(error)
            except BaseException as interrupt:
                self.user.abandon_call(self.guess_device(), interrupt)
            known = len(self.remarks)
            run = partial(self.run, call=call, binding=binding)
            results = self.user.meet(call.device, run)
            news = self.remarks[known:]
        # Only now, since a warning may be raised as an error.
        if news and self.user.ranks.rank == 0 and self.user.ranks.size > 1:
            warnings.warn("\n".join(["seqpar-compile says:", *news]), stacklevel=1)
        return results

    def run(
        self,
        generation: Generation,
        instance: _native.Instance,
        call: Call,
        binding: Binding | None,
    ) -> Any:
        context = binding and generation.find(binding.variant, call.device)
        try:
            if binding and context:
                return self.run_bound(binding, context)
            instance.meet("called", self.name, None, self.user.timeout)
        except Error:
            if not instance.did_programs_differ:
                raise
        label = self.user.label
        try:
            binding = self.agree_on_variant(generation, instance, call, binding)
            context = _native.Context(
                instance, binding.variant.program, self.name, self.user.timeout
            )
        except Exception:
            # A new label may have paired this model with another one.
            self.user.label = label
            raise
        generation.loaded[binding.variant] = (call.device, context)
        return self.run_bound(binding, context)

    def run_bound(self, binding: Binding, context: _native.Context) -> Any:
        results = binding.run(context)
        self.collectives = context.collectives
        return results

    def agree_on_label(self, instance: _native.Instance, call: Call) -> None:
        if self.user.agree_on_label(instance, type(self.model).__name__):
            return
        # Either a rank has made a model that it does not use, or these are twins.
        digests = instance.gather_texts(digest_weights(call.weights), self.user.timeout)
        if len(set(digests)) > 1:
            raise Error(f"the ranks called different models: {self.user.label}")

    def agree_on_variant(
        self,
        generation: Generation,
        instance: _native.Instance,
        call: Call,
        binding: Binding | None,
    ) -> Binding:
        timeout = self.user.timeout
        require_same(instance.gather_texts(call.describe(), timeout))
        if not self.user.label:
            self.agree_on_label(instance, call)
        own = binding.variant.program.fingerprint if binding else ""
        if set(instance.gather_texts(own, timeout)) == {own} and binding:
            return binding

        failure, fresh = None, None
        try:
            fresh = Variant(call, self.options).bind(call)
        except Exception as error:
            failure = error
        try:
            instance.agree(describe_error(failure) if failure else None, timeout)
        except Error as verdict:
            failure = choose_error(failure, verdict)
        if failure:
            generation.shared_error = failure
            raise failure
        assert fresh
        if binding:
            self.variants.remove(binding.variant)
        self.variants.append(fresh.variant)
        self.compilations += 1
        self.remarks = list(dict.fromkeys([*self.remarks, *fresh.variant.remarks]))
        return fresh

    def release(self) -> None:
        with self.user.ranks.turn:
            self.user.release(self.guess_device(), self.name, self.variants)
            self.variants.clear()
