"""Checks one attention across the ranks of torchrun, against PyTorch's.

Every rank draws the same whole sequence, and passes its own rows to a mesh. The shards
are uneven and the attention is causal, so a row that comes to the wrong place shows.
"""

import faulthandler
import os
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING

import seqpar
from seqpar._doctor.probes import load_cuda_back_end
from seqpar._errors import Error, describe_error

if TYPE_CHECKING:
    import torch

HEADS, HEAD_SIZE = 8, 64
GRACE_SECONDS = 60


def say(text: str, is_error: bool = False) -> None:
    """In one write, so that the lines of the ranks do not mix."""
    stream = sys.stderr if is_error else sys.stdout
    stream.write(f"{text}\n")
    stream.flush()


@contextmanager
def step(what: str, timeout: float) -> Iterator[None]:
    """A step that outlasts its own time-outs, as in a driver, ends the process."""
    faulthandler.dump_traceback_later(2 * timeout + GRACE_SECONDS, exit=True)
    try:
        yield
    except Exception as error:
        raise Error(f"cannot {what}: {describe_error(error)}") from None


def choose_device() -> tuple["torch.device", str]:
    """Also returns its description."""
    import torch

    if not torch.cuda.is_available():
        return torch.device("cpu"), "the CPU, since PyTorch sees no GPU"
    try:
        load_cuda_back_end()
    except Error as error:
        reason = f"the CUDA back end does not load: {error}"
        return torch.device("cpu"), f"the CPU and NOT its GPU, since {reason}"
    ranks, gpus = int(os.environ["LOCAL_WORLD_SIZE"]), torch.cuda.device_count()
    if ranks > gpus:
        raise Error(
            f"each of the {ranks} ranks on this machine needs a GPU of its own, and it "
            f"has {gpus}; an empty CUDA_VISIBLE_DEVICES checks the CPU instead"
        )
    gpu = int(os.environ["LOCAL_RANK"])
    torch.cuda.set_device(gpu)
    return torch.device("cuda", gpu), f"GPU {gpu}, {torch.cuda.get_device_name(gpu)}"


def compare_attention(device: "torch.device", timeout: float) -> str:
    """Returns the verdict. If any rank's rows are wrong, all ranks raise Error."""
    import torch
    import torch.distributed as dist

    rank, size = dist.get_rank(), dist.get_world_size()
    rows = [16 + 5 * (it % 4) for it in range(size)]
    own = slice(sum(rows[:rank]), sum(rows[: rank + 1]))
    is_gpu = device.type == "cuda"
    dtype, limit = (torch.bfloat16, 3e-2) if is_gpu else (torch.float32, 1e-4)
    generator = torch.Generator().manual_seed(0)
    operands = torch.randn(3, 1, HEADS, sum(rows), HEAD_SIZE, generator=generator)
    operands = operands.to(dtype)
    query, key, value = operands.float()
    expected = torch.nn.functional.scaled_dot_product_attention(
        query, key, value, is_causal=True
    )

    mesh = seqpar.Mesh(device=device, timeout=timeout)
    with mesh.plan(rows[rank]) as plan:
        shards = operands[..., own, :].to(device)
        found = plan.parallel_attention(*shards, layout="bhsd", causal=True)
        differences = found.float() - expected[..., own, :].to(device)
        largest = plan.all_reduce(differences.abs().max(), "max")
    distance = float(largest)
    if not distance <= limit:
        raise Error(f"it differs from PyTorch's by {distance:.1e}, above {limit:.0e}")
    way = "on GPUs over NCCL" if is_gpu else "on CPUs over Gloo"
    return (
        f"passed {way}: an attention over {sum(rows)} rows, with {min(rows)} to "
        f"{max(rows)} on each rank, differs from PyTorch's by at most {distance:.1e}"
    )


def check_ranks(timeout: float) -> int:
    """Returns the exit status."""
    rank = os.environ.get("RANK")
    name = f"rank {rank} on {socket.gethostname()}"
    try:
        with step("load seqpar", timeout):
            import torch.distributed as dist

            _ = seqpar.Mesh
        with step("choose a device", timeout):
            device, description = choose_device()
        say(f"{name} uses {description}")
        with step("reach the other ranks", timeout):
            backend = "nccl" if device.type == "cuda" else "gloo"
            dist.init_process_group(backend, timeout=timedelta(seconds=timeout))
        with step("confirm the attention", timeout):
            verdict = compare_attention(device, timeout)
        with step("close the process group", timeout):
            dist.destroy_process_group()
    except Error as error:
        advice = "'python -m seqpar' on that machine reports what it lacks"
        say(f"{name}: error: {error}\n{advice}", is_error=True)
        return 1
    if rank == "0":
        say(verdict)
    return 0
