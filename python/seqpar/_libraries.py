"""The shared libraries that a native file needs, as the dynamic loader finds them."""

import re
import subprocess
from collections.abc import Mapping
from pathlib import Path

_LINE = re.compile(r"^\s*(\S+) => (?:not found|(.+) \(0x[0-9a-f]+\))$", re.MULTILINE)


def list_libraries(
    file: Path | str, environment: Mapping[str, str] | None = None
) -> dict[str, Path | None]:
    """Where each library that `file` needs, itself or through another, is found.

    The keys are names such as `libc.so.6`. A library that is not found has None.
    Raises OSError if there is no `ldd`, or if it cannot read the file.
    """
    ldd = subprocess.run(
        ["ldd", Path(file).absolute()],
        env=environment,
        capture_output=True,
        text=True,
        errors="surrogateescape",
    )
    if ldd.returncode != 0:
        raise OSError(f"ldd cannot read {file}: {(ldd.stderr or ldd.stdout).strip()}")
    return {
        name: Path(path).resolve() if path else None
        for name, path in _LINE.findall(ldd.stdout)
    }
