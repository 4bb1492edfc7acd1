"""Makes calls that block, such as those of Gloo, without blocking the caller."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")

# The longest that a caller goes without checking.
TURN_SECONDS = 0.05


class Waiter:
    """Has a thread for them, which unlike an executor's lets the process end."""

    def __init__(self) -> None:
        self.jobs: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None]
        self.jobs = SimpleQueue()
        self.thread = threading.Thread(target=self.work, name="seqpar", daemon=True)
        self.thread.start()

    def work(self) -> None:
        while job := self.jobs.get():
            function, future = job
            try:
                future.set_result(function())
            except Exception as error:
                future.set_exception(error)
            del job, function, future

    def submit(self, function: Callable[[], T]) -> Future[T]:
        """Calls are made in the order in which they are submitted."""
        future: Future[T] = Future()
        self.jobs.put((function, future))
        return future

    def call(
        self,
        function: Callable[[], T],
        timeout: float,
        check: Callable[[], None] = lambda: None,
    ) -> T:
        """Raises TimeoutError after `timeout`, and whatever `check` does before."""
        future, deadline = self.submit(function), time.monotonic() + timeout
        while not future.done():
            if (left := deadline - time.monotonic()) <= 0:
                raise TimeoutError
            with suppress(TimeoutError):
                future.exception(min(left, TURN_SECONDS))
                break
            check()
        return future.result()

    def stop(self, timeout: float) -> bool:
        """Returns whether all calls have ended."""
        self.jobs.put(None)
        if self.thread is not threading.current_thread():
            self.thread.join(timeout)
        return not self.thread.is_alive()
