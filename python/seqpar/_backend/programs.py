"""Compiles a part's module, or finds its artifact in the cache, and loads it."""

import hashlib
import pickle
import re
import signal
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from seqpar import _native
from seqpar._backend.cache import Cache, make_key
from seqpar._backend.parts import LOCATION, Part
from seqpar._backend.remarks import NOT_FUSED, Place, Remark
from seqpar._errors import Error, UnsupportedError
from seqpar._progress import PROGRESS
from seqpar._tools import TOOLS, make_environment

COMPILER = TOOLS / "seqpar-compile"
# Any other signal came from outside.
CRASHES = (-signal.SIGABRT, -signal.SIGSEGV, -signal.SIGILL, -signal.SIGTRAP)
TOOLKIT_ERROR = re.compile(r"needs the CUDA toolkit|`(ptxas|fatbinary)`")
NOT_RAISED = "this attention is not raised"


@cache
def describe_toolchain() -> str:
    """An artifact is for the CPU that compiled it, and machines may share a cache."""
    digests = []
    # In the wheel, the compiler is a launcher of that library.
    for path in [COMPILER, *TOOLS.parent.glob("lib/libSeqparTools.so")]:
        with path.open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").hexdigest())
    cpu = re.search(r"(?m)^(flags|Features)\s*:.*", Path("/proc/cpuinfo").read_text())
    return f"{digests} {cpu and cpu[0]}"


def run_compiler(text: str, flags: list[str]) -> tuple[bytes, str]:
    """Returns the artifact, and the compiler's messages."""
    result = subprocess.run(
        [COMPILER, "-", "-o", "-", *flags],
        input=text.encode(),
        env=make_environment(),
        capture_output=True,
    )
    messages = result.stderr.decode(errors="replace")
    if result.returncode == 0:
        return result.stdout, messages
    # What is wrong with a module is wrong on every rank, unlike a full disk or a
    # missing toolkit.
    found = re.search(r"(?m)^(?!seqpar-compile: ).*\berror: .*", messages)
    if found and not TOOLKIT_ERROR.search(found[0]):
        raise UnsupportedError(f"the compiler refuses it: {found[0]}")
    if result.returncode in CRASHES:
        raise UnsupportedError("the compiler crashed on it")
    reason = messages.strip() or f"the compiler ended with code {result.returncode}"
    raise Error(f"cannot compile the model: {reason}")


def find_artifact(text: str, flags: list[str]) -> tuple[bytes, str]:
    disk, key = Cache(), make_key(describe_toolchain(), flags, text)
    if not (stored := disk.read(key)):
        with PROGRESS.showing("compiling"), disk.making(key):
            if not (stored := disk.read(key)):
                stored = pickle.dumps(run_compiler(text, flags))
                disk.write(key, stored)
    return pickle.loads(stored)  # type: ignore[no-any-return]


def describe_whole(part: Part, reason: str, is_split: bool) -> Remark:
    """`is_split` says whether `batch` or `tp` may have a share of it."""
    text = (
        f"every rank computes all {'rows ' * is_split}of this attention, since {reason}"
    )
    return Remark(part.place, text, is_of_pytorch=False)


@dataclass(frozen=True, eq=False)
class Program:
    native: _native.Program
    messages: str
    has_other_axes: bool

    @staticmethod
    def make(part: Part, mesh: Mapping[str, int], device: str) -> "Program":
        sizes = ",".join(f"{name}={size}" for name, size in mesh.items())
        flags = [f"--mesh={sizes}", f"--device={device}"]
        try:
            artifact, messages = find_artifact(part.text, flags)
        except UnsupportedError as error:
            raise UnsupportedError(part.explain(str(error))) from None
        return Program(
            _native.Program(artifact), messages, bool(mesh.keys() & {"batch", "tp"})
        )

    def list_remarks(self, part: Part) -> list[Remark]:
        """In the terms of the model."""
        remarks = []
        if not part.has_sequence:
            remarks.append(
                describe_whole(part, "its queries are one row", self.has_other_axes)
            )
        for chunk in re.split(r"(?m)^(?=.*\b(?:remark|warning): )", self.messages):
            if not (found := re.search(r"\b(?:remark|warning): (.*)", chunk)):
                continue
            text, place = re.sub(r"^loc\(.*\): ", "", found[1]), Place()
            if location := LOCATION.search(chunk):
                name, place = part.ops[int(location[1])]
                text = re.sub(r"'\w+\.\w+'", name, text, count=1)
                text = text.replace("inside the loop", "between attentions")
                text = text.replace(NOT_RAISED, NOT_FUSED)
                text += "; keep them a dimension of their own" * ("reshapes" in text)
            elif "has no attention over its sequence" in text:
                if NOT_RAISED in self.messages:
                    continue
                remarks.append(
                    describe_whole(
                        part, "its queries are not the sequence", self.has_other_axes
                    )
                )
                continue
            remarks.append(Remark(place, text, is_of_pytorch=False))
        return remarks
