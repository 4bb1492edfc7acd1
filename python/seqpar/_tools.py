"""The commands that stand for the native tools inside this package."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path

from seqpar._libraries import list_libraries

TOOLS = Path(__file__).parent / "bin"


def find_in_nvidia_packages(*patterns: str) -> list[Path]:
    spec = find_spec("nvidia")
    folders = (spec and spec.submodule_search_locations) or []
    return [found for it in patterns for top in folders for found in Path(top).glob(it)]


def make_environment() -> dict[str, str]:
    """Ours, with what leads a native program to NVIDIA's packages from PyPI.

    Only Python knows where those are. They need not be beside ours, as after
    `pip install --user`, or on RHEL, which has both lib and lib64.
    """
    variables = dict(os.environ)
    # Images that only run programs often name a toolkit that has no compiler.
    chosen = variables.get("CUDA_HOME") or variables.get("CUDA_PATH")
    if not (chosen and os.path.exists(f"{chosen}/bin/ptxas")) and (
        assemblers := find_in_nvidia_packages("cu13/bin/ptxas")
    ):
        variables["CUDA_HOME"] = str(assemblers[0].parents[1])
    if libraries := find_in_nvidia_packages("cu13/lib", "cudnn/lib", "nccl/lib"):
        folders = [variables.get("LD_LIBRARY_PATH"), *libraries]
        variables["LD_LIBRARY_PATH"] = os.pathsep.join(str(it) for it in folders if it)
    return variables


def start(name: str) -> None:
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
    if any(
        name.startswith("libmpi") and not path
        for name, path in list_libraries(runner).items()
    ):
        sys.exit("seqpar-run: error: Open MPI is missing; pip install 'seqpar[mpi]'")
    start("seqpar-run")
