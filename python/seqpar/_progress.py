"""A line on a terminal for long steps."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager


def draw(text: str) -> None:
    """The cursor goes back to the start, where other output overwrites the line."""
    print(f"\r\033[K{text}\r", end="", file=sys.stderr, flush=True)


def has_terminal() -> bool:
    is_first = os.environ.get("LOCAL_RANK", "0") == "0"
    is_terminal = sys.stderr is not None and sys.stderr.isatty()
    return is_first and is_terminal and os.environ.get("TERM") != "dumb"


class Progress:
    """Shows the innermost step and the time so far, once a second has passed."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.steps: list[str] = []
        self.is_over = threading.Event()
        self.thread: threading.Thread | None = None

    def redraw(self) -> None:
        start, has_drawn = time.monotonic(), False
        while not self.is_over.wait(1):
            for step in self.steps[-1:]:
                draw(f"{self.name}: {step} ({time.monotonic() - start:.0f} s)")
                has_drawn = True
        if has_drawn:
            draw("")

    def begin(self, step: str) -> None:
        self.steps.append(step)
        if not self.thread and has_terminal():
            self.is_over.clear()
            self.thread = threading.Thread(target=self.redraw, daemon=True)
            self.thread.start()

    def end(self) -> None:
        del self.steps[-1:]
        if not self.steps and (thread := self.thread):
            self.is_over.set()
            thread.join()
            self.thread = None

    @contextmanager
    def showing(self, step: str) -> Iterator[None]:
        self.begin(step)
        try:
            yield
        finally:
            self.end()


PROGRESS = Progress("seqpar")
