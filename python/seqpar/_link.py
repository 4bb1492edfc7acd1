"""A mesh's use of the runtime instance, for callers who run the dense layers."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from typing import NoReturn, TypeVar, cast
from weakref import WeakValueDictionary

import torch

from seqpar import _native
from seqpar._device import CPU, Device
from seqpar._errors import Error, describe_error
from seqpar._instances import Generation
from seqpar._users import User

T = TypeVar("T")

LINKS: WeakValueDictionary[int, "Link"] = WeakValueDictionary()
"""An op's schema has no place for an object, so it takes a link's number."""
NUMBERS = count(1)


@dataclass(frozen=True)
class Block:
    """The steps from a plan to its end."""

    generation: Generation
    number: int
    """That of its plan on the board."""


def is_in_backward() -> bool:
    return bool(torch._C._current_graph_task_id() != -1)


def find_link(number: int) -> "Link":
    if (link := LINKS.get(number)) is None:
        raise Error("the mesh or the model of this op has been released")
    return link


class Link:
    def __init__(self, user: User, ring: int, ulysses: int, name: str) -> None:
        self.user, self.ring, self.ulysses, self.name = user, ring, ulysses, name
        self.rank, self.size = user.ranks.rank, user.ranks.size
        self.number = next(NUMBERS)
        LINKS[self.number] = self
        self.device = CPU
        self.blocks: dict[int, Block] = {}
        """Those that are open, by a key that is never 0 and never used again."""
        self.collectives: Counter[str] = Counter()

    def meet(
        self, device: Device, body: Callable[[_native.Instance, _native.PlainCalls], T]
    ) -> T:
        """Takes a step in which `body` first meets the other ranks."""

        def run(generation: Generation, instance: _native.Instance) -> T:
            if not (calls := generation.find(self, device)):
                timeout = self.user.timeout
                calls = _native.PlainCalls(instance, self.ring, self.ulysses, timeout)
                generation.loaded[self] = (device, calls)
                self.user.agree_on_label(instance, self.name)
            self.device = device
            return body(instance, cast(_native.PlainCalls, calls))

        return self.user.meet(device, run)

    def refuse(self, device: Device, failure: Exception) -> NoReturn:
        """In place of a meeting, has all ranks raise an error with `failure`."""
        reason, timeout = describe_error(failure), self.user.timeout
        self.meet(device, lambda it, _: it.meet("", "", reason, timeout))
        raise failure

    def require_open(self, key: int) -> None:
        # Checkpointing runs a forward again, after its block.
        if key and key not in self.blocks and not is_in_backward():
            raise Error("the plan has ended with its 'with' block")

    def open_block(self) -> int:
        """For the step of a meeting. Returns the block's key."""
        generation, key = self.user.ranks.generation, next(NUMBERS)
        assert generation
        self.blocks[key] = Block(generation, generation.board.step.calls)
        generation.board.gpu_plans += self.device.gpu is not None
        return key

    def finish_block(self, key: int) -> None:
        """On a GPU, waits for the work of the block, and raises its errors."""
        generation = self.blocks[key].generation
        if self.device.gpu is not None and generation.failure is None:
            board = generation.board
            self.take_step(
                "the end of a plan", lambda it: it.finish(board.step.digest), key
            )

    def close_block(self, key: int, failure: str | None) -> None:
        block = self.blocks.pop(key)
        with self.user.ranks.turn:
            block.generation.board.gpu_plans -= self.device.gpu is not None
            block.generation.board.leave(block.number, failure)

    def take_step(
        self, what: str, body: Callable[[_native.PlainCalls], T], key: int = 0
    ) -> T:
        """A `key` of 0 is the latest block. A backward pass may outlast its block."""
        user = self.user

        def run() -> T:
            assert generation
            generation.open(self.device, user.timeout, user.attention)
            return body(calls)

        with user.ranks.turn:
            user.require_usable()
            block = self.blocks.get(key or max(self.blocks, default=0))
            generation = block.generation if block else user.ranks.generation
            if generation and generation.failure is not None:
                raise Error(f"the plan has ended with a failure: {generation.failure}")
            if not generation or not (calls := generation.find(self, self.device)):
                raise Error("the plan has ended, since its mesh was released or failed")
            number = block.number if block else 0
            what += f" (plan {number})" if block else ""
            return user.take_step(generation, what, "attention", run, number)
