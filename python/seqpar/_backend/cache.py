"""A cache on disk, which may fail in any way without changing a result.

An entry is one file: a digest of its name and contents, and then the contents. It is
written under another name and then renamed, so readers need no lock.
"""

import fcntl
import hashlib
import os
import re
import stat
import tempfile
import time
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from seqpar._errors import Error

DEFAULT_MEGABYTES = 1024
PATIENCE_SECONDS = 300
OWN_FILE = re.compile(r"[0-9a-f]{64}(\.\w+\.partial|\.lock)?")


def make_key(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode(errors="backslashreplace")).hexdigest()


def seal(key: str, contents: bytes) -> bytes:
    return hashlib.sha256(key.encode() + contents).digest()


def is_private(status: os.stat_result) -> bool:
    shared = stat.S_IWGRP | stat.S_IWOTH
    return status.st_uid == os.geteuid() and not status.st_mode & shared


def lock(descriptor: int) -> None:
    """The holder may have been stopped, so the wait has an end."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        with suppress(BlockingIOError):
            return fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        time.sleep(0.05)


def read_limit() -> int:
    text = os.environ.get("SEQPAR_CACHE_MB") or str(DEFAULT_MEGABYTES)
    if not text.isdecimal():
        raise Error(f"SEQPAR_CACHE_MB must be a whole number, not {text!r}")
    return int(text) << 20


def find_folder() -> Path:
    if given := os.environ.get("SEQPAR_CACHE_DIR"):
        return Path(os.path.expanduser(given))
    return Path(
        os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "seqpar"
    )


class Cache:
    def __init__(self) -> None:
        self.folder, self.limit = find_folder(), read_limit()
        self.is_usable = self.limit > 0
        with self.tolerating():
            if self.is_usable:
                self.folder.mkdir(0o700, parents=True, exist_ok=True)
                if not is_private(self.folder.stat()):
                    raise OSError(
                        0,
                        "others may write to it (chmod go-w), and it holds native code",
                    )

    @contextmanager
    def tolerating(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.is_usable = False
            warnings.warn(
                f"seqpar cannot use '{self.folder}' as its cache: {error.strerror}; "
                "set SEQPAR_CACHE_DIR to another folder",
                stacklevel=1,
            )

    def read(self, key: str) -> bytes | None:
        if not self.is_usable:
            return None
        with suppress(OSError), (self.folder / key).open("rb") as file:
            digest, contents = file.read(32), file.read()
            if is_private(os.fstat(file.fileno())) and digest == seal(key, contents):
                with suppress(OSError):
                    os.utime(file.fileno())
                return contents
        return None

    def write(self, key: str, contents: bytes) -> None:
        if not self.is_usable or len(contents) > self.limit:
            return
        with self.tolerating(), ExitStack() as cleanup:
            descriptor, partial = tempfile.mkstemp(".partial", f"{key}.", self.folder)
            cleanup.callback(Path(partial).unlink, missing_ok=True)
            with open(descriptor, "wb") as file:
                file.write(seal(key, contents) + contents)
            # Another rank may have trimmed it away.
            with suppress(FileNotFoundError):
                os.replace(partial, self.folder / key)
            self.trim()

    def trim(self) -> None:
        """Keeps the entries that were used last."""
        entries = []
        for path in self.folder.iterdir():
            with suppress(FileNotFoundError):
                if OWN_FILE.fullmatch(path.name):
                    entries.append((path.lstat(), path))
        total = 0
        for status, path in sorted(entries, key=lambda it: -it[0].st_mtime_ns):
            total += status.st_size
            if total > self.limit:
                path.unlink(missing_ok=True)

    @contextmanager
    def making(self, key: str) -> Iterator[None]:
        """Has the ranks of a machine wait for the one that makes an entry."""
        path = self.folder / f"{key}.lock"
        with ExitStack() as cleanup:
            # Without a lock, each of them makes it.
            with suppress(OSError):
                if self.is_usable:
                    descriptor = os.open(path, os.O_CREAT | os.O_WRONLY, 0o600)
                    cleanup.callback(os.close, descriptor)
                    lock(descriptor)
                    cleanup.callback(path.unlink, missing_ok=True)
            yield
