"""Questions to native libraries, which may crash or hang as they load.

The report asks each in a process of its own. A probe returns what it found, or raises.
"""

import ctypes
import sys
from importlib import import_module
from pathlib import Path

from seqpar._errors import Error, describe_error

PACKAGE = Path(__file__).parents[1]
CUDA_BACK_END = PACKAGE / "lib" / "libSeqparRuntimeCuda.so"

OLDEST_GPU = 80
COMPUTE_CAPABILITY_ATTRIBUTES = (75, 76)
"""The major and the minor number, in cudaDeviceAttr."""


def load_cuda_back_end() -> ctypes.CDLL:
    """The result also has the functions of the libraries that the back end found."""
    if not CUDA_BACK_END.exists():
        raise Error("seqpar was built without CUDA")
    try:
        return ctypes.CDLL(str(CUDA_BACK_END))
    except OSError as error:
        raise Error(str(error)) from None


def probe_runtime() -> str:
    import_module("seqpar._native")
    return "loads"


def probe_pytorch() -> str:
    import torch

    # These refuse an old version, and import all that seqpar needs of a newer one.
    for module in ("_pytorch", "_backend.tracer", "_importer.module"):
        import_module(f"seqpar.{module}")
    kind = f"CUDA {torch.version.cuda}" if torch.version.cuda else "the CPU"
    if torch.version.cuda and not torch.version.cuda.startswith("13."):
        kind += "; on a GPU, seqpar needs a build for CUDA 13"
    gpus = range(torch.cuda.device_count() if torch.cuda.is_available() else 0)
    return "\n".join(
        [
            f"{torch.__version__}, built for {kind}",
            *(f"sees GPU {it}: {torch.cuda.get_device_name(it)}" for it in gpus),
        ]
    )


def probe_cuda_libraries() -> str:
    cuda, number = load_cuda_back_end(), ctypes.c_int()

    def spell(version: int) -> str:
        return f"{version // 10000}.{version // 100 % 100}.{version % 100}"

    versions = [
        f"cuBLASLt {spell(cuda.cublasLtGetVersion())}",
        f"cuDNN {spell(cuda.cudnnGetVersion())}",
    ]
    if hasattr(cuda, "ncclGetVersion") and not cuda.ncclGetVersion(
        ctypes.byref(number)
    ):
        versions.append(f"NCCL {spell(number.value)}")
    return f"loads, with {', '.join(versions)}"


def probe_gpus() -> str:
    cuda = load_cuda_back_end()
    cuda.cudaGetErrorString.restype = ctypes.c_char_p

    def check(code: int) -> None:
        if code:
            raise Error(cuda.cudaGetErrorString(code).decode())

    def ask(function: str, *args: int) -> int:
        number = ctypes.c_int()
        check(getattr(cuda, function)(ctypes.byref(number), *args))
        return number.value

    if not (version := ask("cudaDriverGetVersion")):
        raise Error("there is no NVIDIA driver")
    lines = [f"the driver is for CUDA {version // 1000}.{version % 1000 // 10}"]
    try:
        for gpu in range(ask("cudaGetDeviceCount")):
            # cudaDeviceProp is smaller than this, and starts with the name.
            properties = ctypes.create_string_buffer(1 << 14)
            check(cuda.cudaGetDeviceProperties(properties, gpu))
            major, minor = (
                ask("cudaDeviceGetAttribute", it, gpu)
                for it in COMPUTE_CAPABILITY_ATTRIBUTES
            )
            name = f"GPU {gpu}: {properties.value.decode()}, sm_{major}{minor}"
            is_old = 10 * major + minor < OLDEST_GPU
            lines.append(f"{name}, which is too old" if is_old else name)
        if all(it.endswith("too old") for it in lines[1:]):
            raise Error("no GPU can be used")
    except Error as error:
        raise Error("\n".join([str(error), *lines])) from None
    return "\n".join(lines)


if __name__ == "__main__":
    try:
        print(globals()[sys.argv[1]]())
    except Exception as failure:
        sys.exit(describe_error(failure))
