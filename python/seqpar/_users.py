"""Has compiled models and meshes take turns on the instances of their group.

A generation is a group's connections and runtime instances, with a part of the store of
its own. All users of a group share it, and each collective step is taken under one
lock. An error that all ranks have raised together leaves them in step. After any other,
messages may be under way, so the generation is retired, and the next call makes a new
one.
"""

import json
import os
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count, zip_longest
from typing import Any, NoReturn, TypeVar

import torch.distributed as dist
from torch._C._distributed_c10d import PrefixStore

from seqpar import _native
from seqpar._board import Kind, Notice, clone_store
from seqpar._device import Device
from seqpar._errors import Error, describe_error
from seqpar._instances import Generation
from seqpar._waiter import Waiter

T = TypeVar("T")

DEFAULT_TIMEOUT = 600
ENGINES = ("auto", "seqpar", "cudnn", "hopper")


class Ranks:
    """All that seqpar keeps for one process group."""

    def __init__(self, store: Any, rank: int, size: int) -> None:
        self.store, self.rank, self.size = store, rank, size
        self.turn = threading.RLock()
        self.generation: Generation | None = None
        self.user_numbers = count(1)
        self.failures: dict[str, str] = {}
        """By the labels of the users in whose calls they happened."""

    def make_store(self) -> Any:
        """Returns a part of the store that no earlier generation has used."""
        # The store outlives restarted workers, and a group that is made again.
        stem = f"seqpar{os.environ.get('TORCHELASTIC_RESTART_COUNT', '')}"
        store = clone_store(self.store)
        return PrefixStore(f"{stem}/{store.add(f'{stem}/{self.rank}', 1)}", store)

    def get_generation(self, timeout: float) -> Generation:
        if self.generation:
            return self.generation
        store = None
        if self.size > 1:
            waiter = Waiter()
            try:
                store = waiter.call(self.make_store, timeout)
            except (RuntimeError, TimeoutError) as error:
                raise Error(
                    f"cannot reach the group's store: {describe_error(error)}"
                ) from None
            finally:
                waiter.stop(0)
        self.generation = Generation(store, self.rank, self.size)
        return self.generation

    def retire(self, generation: Generation, reason: str) -> None:
        self.generation = None
        generation.fail(reason)
        if (notice := generation.board.notice) and notice.label:
            self.failures.setdefault(notice.label, reason)

    def free_pools(self) -> None:
        """The collector calls this, on any thread and at any time."""
        if self.turn.acquire(blocking=False):
            try:
                if self.generation and not self.generation.board.is_busy:
                    for instance in list(self.generation.instances.values()):
                        instance.free_pool()
            finally:
                self.turn.release()

    def end(self) -> None:
        if self.generation and not self.generation.board.is_busy:
            self.generation.end()
            self.generation = None


ALONE = Ranks(None, 0, 1)
BY_GROUP: weakref.WeakKeyDictionary[Any, Ranks] = weakref.WeakKeyDictionary()
REGISTRY_LOCK = threading.Lock()


def find_ranks(group: Any) -> Ranks:
    if group is None:
        return ALONE
    if (rank := dist.get_rank(group)) < 0:
        raise Error("this process is not in the group")
    with REGISTRY_LOCK:
        if group not in BY_GROUP:
            ranks = Ranks(group.get_group_store(), rank, dist.get_world_size(group))
            BY_GROUP[group] = ranks
            weakref.finalize(group, ranks.end)
        return BY_GROUP[group]


def choose_degrees(ring: int, ulysses: int | None, ranks: int) -> tuple[int, int]:
    if ulysses is None:
        ulysses = max(ranks // max(ring, 1), 1)
    if min(ring, ulysses) < 1 or ring * ulysses != ranks:
        raise Error(
            f"ring {ring} x Ulysses {ulysses} must be the number of ranks, {ranks}"
        )
    return ring, ulysses


def gather(instance: _native.Instance, own: Any, timeout: float) -> list[Any]:
    """Returns what each rank has passed, by way of JSON."""
    return [json.loads(it) for it in instance.gather_texts(json.dumps(own), timeout)]


def require_same(descriptions: list[str]) -> None:
    for lines in zip_longest(*(it.splitlines() for it in descriptions)):
        if len(set(lines)) > 1:
            holders = (
                f"{it or 'it is missing'} on rank {rank}"
                for rank, it in enumerate(lines)
            )
            raise Error(f"the ranks disagree on an argument: {'; '.join(holders)}")


def name_call(device: Device) -> str:
    return f"a call on {device.place.type}"


class User:
    """A compiled model or a mesh. Without torch.distributed, it has one rank.

    A failure that leaves the ranks out of step ends the user in whose call it
    happened. The others go on in a new generation.
    """

    def __init__(self, group: Any, timeout: float, attention: str) -> None:
        self.group = dist.group.WORLD if group is None else group
        self.ranks = find_ranks(self.group)
        self.number = next(self.ranks.user_numbers)
        self.label: str | None = None
        """Its name on all ranks."""
        self.failure: str | None = None
        self.timeout: float = DEFAULT_TIMEOUT
        with self.refusing("first call"):
            if not 0.001 <= timeout <= 1e6:
                raise Error(
                    "the timeout must be from 0.001 to a million seconds, "
                    f"not {timeout}"
                )
            if attention not in ENGINES:
                raise Error(
                    f"the attention engine is {attention!r}, "
                    f"not one of {', '.join(ENGINES)}"
                )
        self.timeout, self.attention = timeout, attention
        if generation := self.ranks.generation:
            generation.board.withdraw_refusal()
        weakref.finalize(self, self.ranks.free_pools).atexit = False

    @contextmanager
    def refusing(self, kind: Kind) -> Iterator[None]:
        """An exception is passed on to ranks that go on to a step of `kind`."""
        try:
            yield
        except BaseException as error:
            with self.ranks.turn, suppress(Error):
                board = self.ranks.get_generation(self.timeout).board
                if not self.failure and not board.is_busy:
                    board.refuse(kind, describe_error(error))
            raise

    def agree_on_label(self, instance: _native.Instance, name: str) -> bool:
        """Returns whether all ranks have made this user in the same place."""
        numbers = instance.gather_texts(str(self.number), self.timeout)
        is_same = len(set(numbers)) == 1
        self.label = f"{name} {self.number if is_same else '/'.join(numbers)}"
        assert self.ranks.generation
        self.ranks.generation.caller = (self.number, self.label)
        return is_same

    def get_failure(self) -> str | None:
        return self.failure or self.ranks.failures.get(self.label or "")

    def forget_failure(self) -> None:
        self.failure = None
        self.ranks.failures.pop(self.label or "", None)

    def is_named_in(self, notice: Notice) -> bool:
        if notice.label and self.label:
            return notice.label == self.label
        return notice.user == self.number

    def require_usable(self) -> None:
        if reason := self.get_failure():
            raise Error(
                f"an earlier call failed beyond recovery: {reason}\n"
                "Compile or parallelize the model again, or make a new mesh"
            )

    def take_step(
        self,
        generation: Generation,
        what: str,
        kind: Kind,
        body: Callable[[], T],
        plan: int = 0,
    ) -> T:
        """The caller holds the turn.

        Where `body` raises Error and has not given up, all ranks have raised it.
        """
        board = generation.board
        if board.is_busy:
            raise Error("seqpar was called from within one of its own calls")
        generation.caller = (self.number, self.label)
        try:
            board.is_busy = True
            board.advance(what, kind, plan)
            return body()
        except BaseException as error:
            is_interrupt = not isinstance(error, Exception)
            is_shared = isinstance(error, Error) or error is generation.shared_error
            generation.shared_error = None
            if not is_shared or generation.failure is not None:
                reason = describe_error(error)
                self.ranks.retire(generation, reason)
                if not is_interrupt or self.ranks.size > 1:
                    self.failure = reason
            raise
        finally:
            board.is_busy = False

    def abandon_call(self, device: Device, interrupt: BaseException) -> NoReturn:
        """For a call that the others may have begun. The caller holds the turn."""

        def fail() -> NoReturn:
            raise interrupt

        generation = self.ranks.get_generation(self.timeout)
        self.take_step(generation, name_call(device), "call", fail)

    def meet(
        self,
        device: Device,
        body: Callable[[Generation, _native.Instance], T],
        plan: int = 0,
    ) -> T:
        """Takes a step in which `body` first meets the other ranks."""

        def run() -> T:
            return body(
                generation, generation.open(device, self.timeout, self.attention)
            )

        with self.ranks.turn:
            while True:
                self.require_usable()
                generation = self.ranks.get_generation(self.timeout)
                kind: Kind = "call" if self.label else "first call"
                try:
                    return self.take_step(
                        generation, name_call(device), kind, run, plan
                    )
                except Error:
                    notice, step = generation.board.notice, generation.board.step
                    if (
                        generation.failure is None
                        or not notice
                        or notice.calls > step.calls
                        or self.is_named_in(notice)
                    ):
                        raise
                    # Another user had failed, and this rank had not heard of it.
                    self.failure = None

    def release(self, device: Device, name: str, keys: Iterable[object]) -> None:
        """All ranks call this together, and free what `keys` have loaded."""

        def free() -> None:
            assert now
            instance = now.open(device, self.timeout)
            instance.meet("released", name, None, self.timeout)
            for key in keys:
                now.loaded.pop(key, None)
            now.close_if_unused(device, self.timeout)

        with self.ranks.turn:
            now = self.ranks.generation
            try:
                if now and device in now.instances and not self.get_failure():
                    self.take_step(now, name_call(device), "call", free)
            except Error:
                # A rank that had failed before has nothing left to free.
                if not (now and now.board.notice):
                    raise
                self.failure = None
