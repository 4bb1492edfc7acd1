"""The commands that stand for the native tools inside this package."""

import os
import sys
from pathlib import Path

from seqpar._libraries import list_libraries

TOOLS = Path(__file__).parent / "bin"


def start(name: str) -> None:
    os.execv(TOOLS / name, [name, *sys.argv[1:]])


def start_compile() -> None:
    start("seqpar-compile")


def start_estimate() -> None:
    start("seqpar-estimate")


def start_opt() -> None:
    start("seqpar-opt")


def start_run() -> None:
    runner = TOOLS / "seqpar-run"
    if not runner.exists():
        sys.exit("seqpar-run: error: seqpar was built on a machine without Open MPI")
    if any(
        name.startswith("libmpi") and not path
        for name, path in list_libraries(runner).items()
    ):
        sys.exit("seqpar-run: error: Open MPI is missing; pip install 'seqpar[mpi]'")
    start("seqpar-run")
