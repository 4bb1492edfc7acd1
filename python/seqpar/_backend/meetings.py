"""Has all ranks run one part, or learn why they cannot.

Once a part is loaded, a rank just calls it, and the part's first plan is the meeting.
That carries a digest of the rank's report. Only if the digests differ, or the part is
new, do the ranks exchange whole reports. All judge those by the same rules, so all load
and run the part, take the same way around it, or raise the same error.
"""

from collections.abc import Sequence
from enum import Enum, auto
from typing import Any

import torch

from seqpar import _native
from seqpar._backend.binding import Operands, WeightBinder
from seqpar._backend.calls import Call
from seqpar._backend.parts import Part
from seqpar._backend.reports import (
    Report,
    compare_arguments,
    describe_contents,
    describe_operands,
    digest_bytes,
    find_difference,
)
from seqpar._backend.session import Session
from seqpar._device import CPU, Device
from seqpar._errors import Error
from seqpar._instances import Generation
from seqpar._users import gather, require_same


class Verdict(Enum):
    """All ranks that hear of a verdict reach the same."""

    AGREED = auto()
    AGAIN = auto()
    """Other ranks were still in the call before."""
    OTHER_PROGRAMS = auto()
    ALONE = auto()
    """Some rank has run all of the call in PyTorch."""


class Meeting:
    """As it stands, for a rank that has come to the end of a call without any part."""

    def __init__(self, session: Session, call: Call, device: Device) -> None:
        self.session, self.call, self.device = session, call, device
        self.user, self.timeout = session.user, session.user.timeout
        self.weights: Sequence[torch.Tensor] = ()
        is_alone = self.user.ranks.size == 1
        self.report = Report(call.meetings, "" if is_alone else call.description)

    def agree_on_label(self, instance: _native.Instance) -> None:
        if self.user.agree_on_label(instance, self.session.model_name):
            return
        # Either a rank has made a model that it does not use, or these are twins.
        if len(set(gather(instance, digest_bytes(self.weights), self.timeout))) > 1:
            raise Error(f"the ranks called different models: {self.user.label}")

    def compare_arguments(self, instance: _native.Instance) -> None:
        checks = self.session.options.check_inputs
        compare_arguments(instance, self.call.list_tensors(), checks, self.timeout)

    def judge(self, instance: _native.Instance, reports: list[Report]) -> Verdict:
        if any(it.turn != self.report.turn for it in reports):
            if not self.report.turn:
                return Verdict.AGAIN
            ahead = next(
                i for i, it in enumerate(reports) if it.turn != self.report.turn
            )
            raise Error(f"rank {ahead} has left this call before its end")
        require_same([it.call for it in reports])
        programs = {it.program for it in reports}
        if len(programs) > 1:
            self.compare_arguments(instance)
            return Verdict.ALONE if "" in programs else Verdict.OTHER_PROGRAMS
        if not self.user.label:
            self.agree_on_label(instance)
        if difference := find_difference(reports):
            # An argument is a better name than what has been computed from it.
            self.compare_arguments(instance)
            raise difference
        return Verdict.AGREED

    def settle(self, instance: _native.Instance) -> Verdict:
        label = self.user.label
        try:
            return self.judge(instance, self.report.exchange(instance, self.timeout))
        except Exception:
            # A new label may have paired this model with another one.
            self.user.label = label
            raise

    def attend(self, generation: Generation, instance: _native.Instance) -> Any:
        is_settled = bool(self.user.label)
        try:
            instance.compare(self.session.name, self.report.make_note(), self.timeout)
        except Error:
            if not instance.did_programs_differ:
                raise
            is_settled = False
        verdict = Verdict.AGREED if is_settled else self.settle(instance)
        self.call.collectives["lengths"] += 1
        return verdict

    def hold(self) -> Any:
        call = self.call

        def run(generation: Generation, instance: _native.Instance) -> Any:
            if not call.plan and self.user.ranks.size > 1:
                call.plan = generation, generation.board.step.calls
            return self.attend(generation, instance)

        call.meetings += 1
        self.session.device = self.device
        while True:
            plan = call.plan[1] if call.plan else 0
            if (outcome := self.user.meet(self.device, run, plan)) is not Verdict.AGAIN:
                return outcome
            call.plan = None


class PartMeeting(Meeting):
    """`hold` returns the part's results, or a verdict."""

    def __init__(
        self,
        session: Session,
        call: Call,
        part: Part,
        binder: WeightBinder,
        place: torch.device,
        given: Sequence[Sequence[Any]],
    ) -> None:
        super().__init__(session, call, session.choose_device(place))
        tensors, numbers, self.weights = given
        self.part, self.program = part, session.find_program(part, self.device)
        self.home = None
        """Where the tensors are, if the device that runs the part is another."""
        if place.type == "cpu" and session.chosen not in (None, CPU):
            self.home, place = place, self.device.place
            self.views = session.uploads.view(part, self.weights)
        else:
            self.bound, self.packed = binder.bind(self.device, place, self.weights)
        self.operands = Operands(self.device, place, tensors, numbers)
        self.note = ""
        if self.user.ranks.size == 1:
            return
        self.report.program = self.program.native.fingerprint
        self.report.operands = describe_operands(part.arguments, tensors, numbers)
        if session.options.check_inputs:
            named = list(zip(part.arguments, tensors, strict=True))
            self.report.contents = describe_contents(named)
            self.report.weights = session.tokens.get_digest(self.weights)
        self.note = self.report.make_note()

    def judge(self, instance: _native.Instance, reports: list[Report]) -> Verdict:
        verdict = super().judge(instance, reports)
        if verdict is Verdict.AGREED and len({it.weights for it in reports}) > 1:
            named = list(zip(self.part.weights.values(), self.weights, strict=True))
            self.session.tokens.compare(instance, named, self.timeout)
        return verdict

    def run(
        self, instance: _native.Instance, context: _native.Context, note: str
    ) -> list[torch.Tensor]:
        uploads = self.session.uploads
        bound = uploads.bind(instance, self.views) if self.home else self.bound
        try:
            results = context.call(self.operands.views, bound, note)
        except Error as error:
            raise Error(self.part.explain(str(error))) from None
        self.call.collectives.update(context.collectives)
        tensors = [self.device.adopt(it) for it in results]
        return [it.to(self.home) for it in tensors] if self.home else tensors

    def attend(self, generation: Generation, instance: _native.Instance) -> Any:
        context = generation.find(self.program, self.device)
        try:
            if context:
                return self.run(instance, context, self.note)
            instance.compare(self.session.name, "", self.timeout)
        except Error:
            if not instance.did_programs_differ:
                raise
        if (verdict := self.settle(instance)) is not Verdict.AGREED:
            return verdict
        if not all(gather(instance, bool(context), self.timeout)):
            native = self.program.native
            context = _native.Context(instance, native, self.session.name, self.timeout)
            generation.loaded[self.program] = (self.device, context)
        return self.run(instance, context, "")


def finish_call(session: Session, call: Call) -> None:
    """Ranks that have taken another branch may be waiting for this one."""
    call.read_log()
    if session.options.strict:
        call.require_no_causes()
    if not call.meetings and session.user.ranks.size > 1:
        Meeting(session, call, call.find_device()).hold()
