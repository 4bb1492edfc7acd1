"""The runtime instances of one process group: one for each device."""

from typing import Any
from weakref import WeakKeyDictionary

import torch

from seqpar import _native
from seqpar._board import Board
from seqpar._device import Device
from seqpar._errors import Error
from seqpar._transport import Transport


class Generation:
    """They last until a failure leaves the ranks out of step, and then are replaced.

    Each generation has connections of its own, so no message of one meets the next.
    """

    def __init__(self, store: Any, rank: int, size: int) -> None:
        self.instances: dict[Device, _native.Instance] = {}
        self.loaded: WeakKeyDictionary[object, tuple[Device, Any]] = WeakKeyDictionary()
        """What each variant or mesh has in an instance."""
        self.board = Board(store, rank, size, self.interrupt)
        self.transport = Transport(store, self.board, self.give_up)
        self.caller: tuple[int, str | None] = (0, None)
        """As `user` and `label` in a notice."""
        self.failure: str | None = None
        self.shared_error: Exception | None = None
        """An exception of another type than Error, that all ranks are raising."""

    def open(
        self, device: Device, timeout: float, attention: str = "auto"
    ) -> _native.Instance:
        """All ranks call this together."""
        stream = device.get_stream()
        try:
            if device.gpu is None:
                self.transport.use_gloo(timeout)
            self.transport.check()
        except Error as error:
            self.give_up(str(error))
            raise
        if device not in self.instances:
            self.instances[device] = _native.Instance(
                self.transport, device.gpu, stream, device.allocate, timeout
            )
            # The news may have come before the instance was there to take it.
            if self.board.failure is not None:
                self.interrupt(self.board.failure)
        try:
            self.instances[device].configure(torch.get_num_threads(), stream, attention)
        except Error as error:
            # The GPUs of other ranks may have the engine.
            self.give_up(str(error))
            raise
        return self.instances[device]

    def find(self, key: object, device: Device) -> Any:
        """Returns what `key` has loaded on `device`, or None."""
        place, loaded = self.loaded.get(key, (None, None))
        return loaded if place == device else None

    def close_if_unused(self, device: Device, timeout: float) -> None:
        """All ranks call this together. The collector may have run on only some."""
        instance = self.instances[device]
        instance.free_pool()
        is_used = any(place == device for place, _ in self.loaded.values())
        if not any(instance.gather_texts("used" * is_used, timeout)):
            self.instances.pop(device).close(timeout)

    def interrupt(self, reason: str) -> None:
        for instance in list(self.instances.values()):
            instance.interrupt(reason)

    def give_up(self, reason: str) -> None:
        if self.failure is None:
            self.failure = reason
            self.board.give_up(reason, *self.caller)

    def fail(self, reason: str) -> None:
        self.give_up(reason)
        for instance in self.instances.values():
            instance.poison(reason)
        self.transport.close()
        self.end()

    def end(self) -> None:
        """Frees everything, without waiting for other ranks."""
        self.board.stop()
        self.loaded.clear()
        self.instances.clear()
        self.transport.end()
