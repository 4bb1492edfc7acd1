"""Says what works on this machine, and for what does not, why and what would help.

Nothing here knows where a tool or a library looks for things. Each check runs the
real one in another process, and passes on its answer or its error.
"""

import json
import os
import platform
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryDirectory

from seqpar._doctor import probes
from seqpar._errors import Error
from seqpar._libraries import list_libraries
from seqpar._tools import TOOLS, make_environment

# The tanh has the compiler write a kernel, and that kernel call libdevice.
MODULE = """
!x = tensor<1x?x2x8xf32>
func.func @forward(%x: !x {seqpar.name = "x", seqpar.sequence = 1}) -> !x {
  %y = math.tanh %x : !x
  %z = seqpar.attention bshd %y, %y, %y : !x, !x, !x -> !x
  return %z : !x
}
"""
INPUT = {"x": {"dtype": "F32", "shape": [1, 6, 2, 8], "data_offsets": [0, 384]}}

CUDA_LIBRARIES = ("libcudart", "libcublasLt", "libcudnn", "libnccl")
REINSTALL = "install seqpar's wheel again, or build it on this machine"
MARGIN = " " * 20


def run(timeout: float, *command: str | Path, folder: str | None = None) -> str:
    """Returns what `command` prints, or raises Error with its complaint."""
    with subprocess.Popen(
        [str(it) for it in command],
        cwd=folder,
        env=make_environment(),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        errors="replace",
    ) as process:
        try:
            printed, complaint = process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            # Only this signal lets seqpar-run end the ranks that it has started.
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(5)
            process.kill()
            raise Error(f"no answer after {timeout:g} s") from None
    if (code := process.returncode) < 0:
        raise Error(f"{complaint}crashed: {signal.strsignal(-code)}")
    if code:
        raise Error(complaint.strip() or f"ended with code {code}")
    return printed.strip()


def ask(probe: Callable[[], str], timeout: float) -> str:
    return run(timeout, sys.executable, "-m", probes.__name__, probe.__name__)


def check_compiler(device: str, timeout: float) -> str:
    compiler = TOOLS / "seqpar-compile"
    with TemporaryDirectory() as folder:
        Path(folder, "check.mlir").write_text(MODULE)
        flags = [f"--device={device}", "--mesh=ulysses=2", "-o", "check.so"]
        run(timeout, compiler, "check.mlir", *flags, folder=folder)
    return f"works ({run(timeout, compiler, '--version').splitlines()[0]})"


def check_launcher(timeout: float) -> str:
    command = [sys.executable, "-c", "from seqpar._tools import *; start_run()"]
    with TemporaryDirectory() as folder:
        module, tensors = Path(folder, "check.mlir"), Path(folder, "in.safetensors")
        module.write_text(MODULE)
        header = json.dumps(INPUT).encode()
        tensors.write_bytes(len(header).to_bytes(8, "little") + header + bytes(384))
        run(timeout, *command, module, "--mesh=ulysses=2", f"--input={tensors}")
    return "runs a module on 2 ranks"


def check_cuda_back_end(timeout: float) -> str:
    # The loader's error names only the first library that is missing.
    places = []
    with suppress(OSError):
        libraries = list_libraries(probes.CUDA_BACK_END, make_environment())
        places = [
            f"{name}: {path or 'not found'}"
            for name, path in libraries.items()
            if not path or name.partition(".")[0] in CUDA_LIBRARIES
        ]
    try:
        return "\n".join([ask(probes.probe_cuda_libraries, timeout), *places])
    except Error as error:
        raise Error("\n".join([str(error), *places])) from None


def check_packages(*names: str) -> str:
    try:
        return ", ".join(f"{it} {metadata.version(it)}" for it in names)
    except metadata.PackageNotFoundError as error:
        raise Error(f"{error.name} is not installed") from None


@dataclass(frozen=True)
class Part:
    name: str
    check: Callable[[float], str]
    use: str
    remedy: str
    needs: str | None = None
    """The part without which its check could only repeat that error."""
    is_essential: bool = False


def list_parts() -> list[Part]:
    return [
        Part(
            "Runtime",
            partial(ask, probes.probe_runtime),
            "every call from Python",
            REINSTALL,
            is_essential=True,
        ),
        Part(
            "Compiler for CPU",
            partial(check_compiler, "cpu"),
            "seqpar.compile, seqpar-compile and seqpar-run",
            REINSTALL,
            is_essential=True,
        ),
        Part(
            "PyTorch",
            partial(ask, probes.probe_pytorch),
            "seqpar.compile, seqpar.parallelize, seqpar.Mesh and seqpar-import",
            "pip install 'seqpar[torch]'",
        ),
        Part(
            "Model folders",
            lambda _: check_packages("diffusers", "accelerate"),
            "seqpar-import",
            "pip install 'seqpar[diffusers]'",
        ),
        Part(
            "seqpar-run",
            check_launcher,
            "running a module without Python",
            "pip install 'seqpar[mpi]'"
            if (TOOLS / "seqpar-run").exists()
            else "install seqpar's wheel, or build it where there is an MPI",
            needs="Compiler for CPU",
        ),
        Part(
            "Compiler for CUDA",
            partial(check_compiler, "cuda"),
            "seqpar.compile on a GPU, and --device cuda",
            "pip install 'seqpar[cuda]', or set CUDA_HOME to a toolkit of CUDA 13",
            needs="Compiler for CPU",
        ),
        Part(
            "CUDA back end",
            check_cuda_back_end,
            "running anything on a GPU",
            "install a PyTorch that is built for CUDA 13, which brings these libraries"
            if probes.CUDA_BACK_END.exists()
            else "install seqpar's wheel, or build it where there is CUDA 13",
        ),
        Part(
            "GPUs",
            partial(ask, probes.probe_gpus),
            "running anything on a GPU",
            "use NVIDIA's driver 580 or later, and a GPU of sm_80 or later",
            needs="CUDA back end",
        ),
    ]


def describe_cpu() -> str:
    name = platform.machine()
    with suppress(OSError), open("/proc/cpuinfo") as lines:
        models = (it.partition(":")[2] for it in lines if it.startswith("model name"))
        name = next(models, name).strip()
    return f"{name}, {len(os.sched_getaffinity(0))} cores"


def show(name: str, text: str) -> None:
    print(name.ljust(len(MARGIN)) + text.replace("\n", f"\n{MARGIN}"), flush=True)


def print_report(timeout: float) -> int:
    """Returns the exit status: 1 if a part fails that every installation has."""
    version = "of an unknown version"
    with suppress(metadata.PackageNotFoundError):
        version = metadata.version("seqpar")
    show("seqpar", f"{version}, in {probes.PACKAGE}")
    show("Python", f"{platform.python_version()}, on {platform.platform()}")
    show("CPU", describe_cpu())
    missing: dict[str, Part] = {}
    for part in list_parts():
        if part.needs in missing:
            show(part.name, f"not checked, since '{part.needs}' is missing")
            continue
        try:
            show(part.name, part.check(timeout))
        except (Error, OSError) as error:
            missing[part.name] = part
            advice = f"needed for: {part.use}\nto get it: {part.remedy}"
            show(part.name, f"MISSING: {error}\n{advice}")
    print(f"\nMissing: {', '.join(missing) or 'nothing'}.")
    print("To check an attention across ranks: torchrun --nproc-per-node 2 -m seqpar")
    return int(any(it.is_essential for it in missing.values()))
