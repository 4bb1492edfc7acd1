"""Runs the calls of one compiled model, so that an error on a rank reaches all.

A *meeting* is a collective in which the ranks compare what they are about to run. If a
call fails on a rank before its first meeting, the others would wait there until the
time-out. So that rank goes to the meeting anyway, with its error, and all raise. After
a meeting, the others may be in any collective. The rank then posts its failure on the
board (see _board.py), which reaches them through the process group's store. A call
holds the *turn*, a lock, throughout, so that two threads do not mix their collectives.
The session also keeps what outlives a call, such as programs and uploads.
"""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NoReturn, TypeVar

import torch

from seqpar._backend.cache import read_limit
from seqpar._backend.calls import Call
from seqpar._backend.parts import Part
from seqpar._backend.programs import Program
from seqpar._backend.remarks import Remarks
from seqpar._backend.reports import WeightTokens
from seqpar._backend.uploads import Uploads
from seqpar._device import CPU, Device, find_device
from seqpar._errors import Error, describe_error
from seqpar._users import User, choose_degrees

T = TypeVar("T")

NO_GRADIENTS = "seqpar has no backward pass; call the model under torch.no_grad()"


@dataclass(frozen=True)
class Options:
    ring: int = 1
    ulysses: int | None = None
    batch: int = 1
    tp: int = 1
    group: Any = None
    sequence: Mapping[str, int] | None = None
    timeout: float = 600
    attention: str = "auto"
    check_inputs: bool = True
    strict: bool = False
    device: torch.device | str | None = None


def choose_mesh(options: Options, ranks: int) -> dict[str, int]:
    batch, tp = options.batch, options.tp
    if not (type(batch) is type(tp) is int) or min(batch, tp) < 1:
        raise Error(f"batch and tp must be positive integers, not {batch!r} and {tp!r}")
    if ranks % (batch * tp):
        raise Error(f"batch {batch} x tp {tp} must divide the number of ranks, {ranks}")
    try:
        ring, ulysses = choose_degrees(
            options.ring, options.ulysses, ranks // (batch * tp)
        )
    except Error as error:
        others = f", that batch {batch} x tp {tp} leave" * (batch * tp > 1)
        raise Error(f"{error}{others}") from None
    used = {name: size for name, size in [("batch", batch), ("tp", tp)] if size > 1}
    return {"ring": ring, "ulysses": ulysses, **used}


def read_device(place: torch.device | str | None) -> Device | None:
    try:
        return None if place is None else find_device(place)
    except (AssertionError, RuntimeError, TypeError) as error:
        raise Error(f"cannot use the device {place!r}: {error}") from None


class Session:
    def __init__(self, options: Options, name: str) -> None:
        self.options, self.model_name = options, name
        self.user = User(options.group, options.timeout, options.attention)
        with self.user.refusing("first call"):
            read_limit()
            self.mesh = choose_mesh(options, self.user.ranks.size)
            self.chosen = read_device(options.device)
        self.programs: dict[tuple[str, str], Program] = {}
        self.uploads = Uploads()
        self.tokens = WeightTokens()
        self.call: Call | None = None
        """It belongs to the thread that has the turn."""
        self.device = self.chosen or CPU
        self.collectives: dict[str, int] = {}
        self.compilations = 0
        self.all_remarks = Remarks()

    @property
    def name(self) -> str:
        return self.user.label or "a model that has not run yet"

    @property
    def remarks(self) -> list[str]:
        return self.all_remarks.list_texts()

    def choose_device(self, place: torch.device) -> Device:
        """The one that runs compiled code, for tensors at `place`."""
        return (place.type == "cpu" and self.chosen) or find_device(place)

    def find_program(self, part: Part, device: Device) -> Program:
        key = part.text, device.place.type
        if key not in self.programs:
            self.programs[key] = Program.make(part, self.mesh, device.place.type)
            self.compilations += 1
        return self.programs[key]

    def share(self, call: Call, failure: BaseException) -> NoReturn:
        """For a failure before the call's first meeting, at which the others wait."""
        if not isinstance(failure, Exception):
            self.user.abandon_call(call.find_device(), failure)
        reason, timeout = describe_error(failure), self.user.timeout
        try:
            self.user.meet(
                call.find_device(), lambda _, it: it.meet("", "", reason, timeout)
            )
        except Error as verdict:
            # A failure that all ranks have had keeps its type.
            if str(verdict) != reason:
                raise verdict from failure
        raise failure

    def run_call(self, call: Call, body: Callable[[], T]) -> T:
        ranks, failure = self.user.ranks, None
        with ranks.turn:
            self.user.require_usable()
            self.call = call
            try:
                results = body()
                self.collectives = dict(call.collectives)
            except BaseException as error:
                failure = describe_error(error)
                if ranks.size > 1 and not call.meetings:
                    self.share(call, error)
                raise
            finally:
                self.call = None
                if call.plan and call.plan[0] is ranks.generation:
                    call.plan[0].board.leave(call.plan[1], failure)
                known = len(self.all_remarks.by_subject)
                self.all_remarks.add(*call.remarks.by_subject.values())
            news = len(self.all_remarks.by_subject) > known and self.remarks[known:]
        # Only now, since a warning may be raised as an error.
        if news and ranks.rank == 0 and (ranks.size > 1 or not call.attention_graphs):
            warnings.warn("\n".join(["seqpar says:", *news]), stacklevel=1)
        return results

    def release(self) -> None:
        with self.user.ranks.turn:
            self.uploads = Uploads()
            self.user.release(self.device, self.name, list(self.programs.values()))
            self.programs.clear()
