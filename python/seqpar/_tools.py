"""The commands that stand for the native tools inside this package."""

import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

from seqpar._libraries import list_libraries

TOOLS = Path(__file__).parent / "bin"
TOOLKIT_FILES = ("bin/ptxas", "bin/fatbinary", "nvvm/libdevice/libdevice.10.bc")


def find_nvidia_folders(*names: str) -> list[str]:
    folders = (
        os.path.abspath(Path(top, "nvidia", it)) for top in sys.path for it in names
    )
    return list(filter(os.path.isdir, folders))


def can_compile(toolkit: str) -> bool:
    return all(os.path.exists(f"{toolkit}/{it}") for it in TOOLKIT_FILES)


def make_environment() -> dict[str, str]:
    """Ours, with what leads a native program to NVIDIA's packages from PyPI.

    Only Python knows where those are. They need not be beside ours, as after
    `pip install --user`, or on RHEL, which has both lib and lib64.
    """
    variables = dict(os.environ)
    # Images that only run programs often name a toolkit that has no compiler.
    chosen = variables.get("CUDA_HOME") or variables.get("CUDA_PATH")
    packaged = next(filter(can_compile, find_nvidia_folders("cu13")), None)
    if packaged and not (chosen and can_compile(chosen)):
        variables["CUDA_HOME"] = packaged
    if libraries := find_nvidia_folders("cu13/lib", "cudnn/lib", "nccl/lib"):
        folders = [variables.get("LD_LIBRARY_PATH"), *libraries]
        variables["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, folders))
    return variables


def start(name: str) -> None:
    # Python ignores these, and a tool would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execve(TOOLS / name, [name, *sys.argv[1:]], make_environment())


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
    # Without ldd, the loader's own error has to do.
    with suppress(OSError):
        libraries = list_libraries(runner).items()
        if any(name.startswith("libmpi") and not path for name, path in libraries):
            sys.exit(
                "seqpar-run: error: Open MPI is missing; pip install 'seqpar[mpi]'"
            )
    start("seqpar-run")
