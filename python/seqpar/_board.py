"""News between the ranks, through the store of their process group.

No call waits for the store unless something has gone wrong. The ranks number their
steps, such as a call or an attention, alike. A rank that stays in one for a while
posts which, so that ranks which can never meet find that out.
"""

import json
import threading
import zlib
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

from seqpar._waiter import Waiter

TICK_SECONDS = 0.2
# A rank may catch its refusal, and try again at once.
REFUSAL_TICKS = 5
# Few forwards are this far apart, so few cost a message.
IDLE_TICKS = 5
REMEMBERED_PLANS = 8
# For a store that may be out of reach.
PATIENCE_SECONDS = 2

Kind = Literal["first call", "call", "attention"]


@dataclass(frozen=True)
class Step:
    number: int = 0
    digest: int = 0
    """Of `what`, of this step and all before."""
    what: str = ""
    kind: Kind = "call"
    calls: int = 0
    """The steps so far that began with a meeting of all ranks."""
    plan: int = 0
    """For an attention, `calls` of the step that made its plan."""
    left: tuple[tuple[int, int, str], ...] = ()
    """The plans that the rank has left last: each with its last step, and why."""
    refused: Kind | None = None
    """The kind of a next step that the rank could not begin, for `reason`."""
    reason: str = ""


@dataclass(frozen=True)
class Notice:
    """A rank has given up."""

    rank: int
    reason: str
    calls: int
    user: int
    """The number of the model or mesh that was called, on that rank."""
    label: str | None
    """Its name, once the ranks have agreed on one."""


def explain(rank: int, own: Step, peer: int, theirs: Step) -> str:
    both = f"{theirs.what} on rank {peer}; {own.what} on rank {rank}"
    if own.what != theirs.what and not own.plan == theirs.plan != 0:
        return f"the ranks are out of step: {both}"
    return (
        f"rank {peer} passed another batch, dtype, scale, kind of mask, or other heads"
        + (" to an earlier attention" if own.what == theirs.what else f": {both}")
    )


def clone_store(store: Any) -> Any:
    """With a connection of its own, no wait of the caller's holds it up."""
    # Stores that are written in Python need not have `clone`.
    with suppress(RuntimeError):
        return store.clone()
    return store


class Board:
    def __init__(
        self, store: Any, rank: int, size: int, on_failure: Callable[[str], None]
    ) -> None:
        """`on_failure` is called on another thread. One rank needs no `store`."""
        self.store, self.rank, self.size = store, rank, size
        self.on_failure = on_failure
        self.steps = deque([Step()], maxlen=1 << 14)
        self.posted = self.seen = self.steps[-1]
        self.refusal_ticks = self.idle_ticks = 0
        self.is_busy = self.has_raised = False
        self.last_steps: dict[int, int] = {}
        """Of each open plan."""
        self.gpu_plans = 0
        """While there are any, a GPU may be waiting although the host is not."""
        self.notice: Notice | None = None
        self.failure: str | None = None
        self.is_over = threading.Event()
        self.thread = threading.Thread(target=self.watch, name="seqpar", daemon=True)
        if size > 1:
            self.thread.start()

    @property
    def step(self) -> Step:
        return self.steps[-1]

    def advance(self, what: str, kind: Kind, plan: int) -> None:
        # The others may have given up over it, and left messages behind.
        if self.has_raised:
            self.has_raised = False
            self.refresh()
        last = self.step
        digest = zlib.crc32(what.encode(), last.digest)
        calls = last.calls + (kind != "attention")
        step = Step(last.number + 1, digest, what, kind, calls, plan, last.left)
        self.steps.append(step)
        if plan:
            self.last_steps[plan] = step.number

    def announce(self) -> None:
        self.has_raised = True
        self.tell(lambda: self.post(self.step))

    def refuse(self, kind: Kind, reason: str) -> None:
        """Tells ranks that take a next step of `kind` not to wait for this one."""
        self.steps[-1] = replace(self.step, refused=kind, reason=reason)
        self.announce()

    def leave(self, plan: int, failure: str | None) -> None:
        """Tells ranks that take further steps in `plan` not to wait for this one."""
        self.last_steps.pop(plan, None)
        reason = f"failed: {failure}" if failure else "has left the plan before this"
        left = (*self.step.left, (plan, self.step.number, reason))
        self.steps[-1] = replace(self.step, left=left[-REMEMBERED_PLANS:])
        if failure and not self.is_over.is_set():
            self.announce()

    def withdraw_refusal(self) -> None:
        self.steps[-1] = replace(self.step, reason="")

    def give_up(self, reason: str, user: int, label: str | None) -> None:
        """Of all ranks' notices, the first stays."""
        if self.notice is None:
            notice = Notice(self.rank, reason, self.step.calls, user, label)
            text = json.dumps(asdict(notice))
            self.tell(lambda: self.store.compare_set("notice", "", text))
        self.stop()

    def stop(self) -> None:
        self.is_over.set()
        if self.thread.is_alive() and self.thread is not threading.current_thread():
            self.thread.join(PATIENCE_SECONDS)

    def tell(self, write: Callable[[], Any]) -> None:
        """The process may end right after this."""
        if self.size > 1:
            waiter = Waiter()
            with suppress(RuntimeError, TimeoutError):
                waiter.call(write, PATIENCE_SECONDS)
            waiter.stop(0)

    def refresh(self) -> None:
        self.tell(lambda: self.read_notice(is_urgent=True))

    def read(self, key: str) -> Any:
        return json.loads(self.store.get(key)) if self.store.check([key]) else None

    def post(self, step: Step) -> None:
        self.store.set(f"step{self.rank}", json.dumps(asdict(step)))
        self.posted = step

    def fail(self, reason: str) -> None:
        if self.failure is None and not self.is_over.is_set():
            self.failure = reason
            self.on_failure(reason)

    def read_notice(self, is_urgent: bool) -> None:
        if not (fields := self.read("notice")):
            return
        notice = Notice(**fields)
        # A rank that fails in a later call has sent all that this one needs.
        if is_urgent or notice.calls <= self.step.calls:
            self.notice = notice
            self.fail(f"rank {notice.rank} failed: {notice.reason}")

    def find_step(self, number: int) -> Step | None:
        index = number - self.steps[0].number
        step = self.steps[index] if 0 <= index < len(self.steps) else None
        return step if step and step.number == number else None

    def compare_steps(self) -> None:
        refusal = None
        for peer in range(self.size):
            if peer == self.rank or not (fields := self.read(f"step{peer}")):
                continue
            theirs = Step(**fields)
            own, after = (self.find_step(theirs.number + it) for it in (0, 1))
            for plan, last_step, reason in theirs.left:
                if self.last_steps.get(plan, 0) > last_step:
                    self.fail(f"rank {peer} {reason}")
            if own and own.digest != theirs.digest:
                # The failure is that of the mesh, which only the peer is calling.
                if own.plan or not theirs.plan:
                    self.fail(explain(self.rank, own, peer, theirs))
            elif (
                own
                and after
                and theirs.reason
                and after.kind == theirs.refused != own.refused
            ):
                refusal = f"rank {peer} failed: {theirs.reason}"
        self.refusal_ticks = self.refusal_ticks + 1 if refusal else 0
        if refusal and self.refusal_ticks > REFUSAL_TICKS:
            self.fail(refusal)

    def look(self) -> None:
        step, before = self.step, self.seen
        self.seen = step
        self.idle_ticks = self.idle_ticks + 1 if step is before else 0
        is_active = self.is_busy or self.gpu_plans > 0
        is_slow = is_active and step is before
        has_left = step.left != self.posted.left and self.idle_ticks >= IDLE_TICKS
        if step is not self.posted and (is_slow or has_left or self.posted.reason):
            self.post(step)
        if is_active:
            self.read_notice(is_urgent=self.gpu_plans > 0)
        if is_slow:
            self.compare_steps()

    def watch(self) -> None:
        # Without the store, deadlines are what is left.
        with suppress(RuntimeError):
            while not self.is_over.wait(TICK_SECONDS) and self.failure is None:
                self.look()
