"""Builds the GPU kernels of a module for the host, for the doubles to run.

It takes them from just before they are assembled, and replaces only the NVVM
intrinsics and libdevice.
"""

import os
import re
import subprocess
from pathlib import Path

LLVM_TOOLS = Path(os.environ.get("SEQPAR_LLVM_TOOLS", "/usr/lib/llvm-22/bin"))
KERNEL = "{ptr, ptr, ptr, i64, ptr}"
BYTES = {"i1": 1, "i8": 1, "i16": 2, "half": 2, "bfloat": 2, "i32": 4, "float": 4}


def run(*command, text=None):
    result = subprocess.run(command, input=text, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result


def extract_kernels(tools, module, options):
    """Returns LLVM IR for NVPTX, or nothing if the module has no kernels."""
    dump = run(
        Path(tools) / "seqpar-opt",
        module,
        f"--seqpar-pipeline=device=cuda {' '.join(options)}",
        "--mlir-print-ir-before=seqpar-assemble-kernels",
        "-o=/dev/null",
    ).stderr
    body = re.search(
        r"^  gpu.module @\S+ \{$(.*?)^  \}$", dump, re.DOTALL | re.MULTILINE
    )
    if not body:
        return ""
    text = re.sub(r"gpu\.(known_block_size = array<.*?>|kernel), ", "", body[1])
    flags = ["--mlir-to-llvmir", "--allow-unregistered-dialect"]
    return run(LLVM_TOOLS / "mlir-translate", *flags, text=text).stdout


def write_entry(name, parameters):
    """Returns a `simt::Kernel`, and what it points to."""
    types = [it.split()[0] for it in parameters.split(", ") if it]
    loads = "".join(
        f"  %slot{i} = getelementptr ptr, ptr %all, i64 {i}\n"
        f"  %address{i} = load ptr, ptr %slot{i}\n"
        f"  %value{i} = load {it}, ptr %address{i}\n"
        for i, it in enumerate(types)
    )
    values = ", ".join(f"{it} %value{i}" for i, it in enumerate(types))
    sizes = [f"i64 {BYTES.get(it, 8)}" for it in types] + ["i64 0"]
    return (
        f"{KERNEL} {{ptr @{name}.name, ptr @{name}.run, "
        f"ptr @{name}.sizes, i64 1024, ptr null}}",
        f"""
@{name}.name = private constant [{len(name) + 1} x i8] c"{name}\\00"
@{name}.sizes = private constant [{len(sizes)} x i64] [{", ".join(sizes)}]
define private void @{name}.run(ptr %all) {{
{loads}  call void @{name}({values})
  ret void
}}""",
    )


def retarget(code):
    entries = [
        write_entry(*it) for it in re.findall(r"ptx_kernel void @(\w+)\((.*?)\)", code)
    ]
    code = re.sub(r"^target .*|ptx_kernel ", "", code, flags=re.MULTILINE)
    code = re.sub(r"@(llvm\.nvvm\.|__nv_(?=rsqrt|is|finite))", "@simt.", code)
    code = code.replace("@__nv_", "@")
    table = ", ".join(entry for entry, _ in entries)
    return f"""{code}{"".join(definitions for _, definitions in entries)}
@kernels = constant [{len(entries)} x {KERNEL}] [{table}]
@numKernels = constant i64 {len(entries)}
"""


def build_host_kernels(tools, module, library, options):
    link_host_kernels(tools, extract_kernels(tools, module, options), library)


def link_host_kernels(tools, nvptx_code, library):
    code = retarget(nvptx_code)
    compiled = f"{library}.o"
    flags = ["-O1", "--relocation-model=pic", "--filetype=obj"]
    run(LLVM_TOOLS / "llc", *flags, "-o", compiled, text=code)
    shim = Path(tools).parent / "test/cuda/doubles/libSeqparDoubles.so"
    run(LLVM_TOOLS / "ld.lld", "-shared", "-o", library, compiled, shim)
