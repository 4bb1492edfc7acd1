"""diffusers, in processes that stay between the turns of a benchmark."""

import multiprocessing
import os
import re
import statistics
import tempfile
import time
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any
from unittest.mock import patch

import seqpar
import torch
import torch.distributed as dist
from diffusers import ContextParallelConfig
from diffusers.hooks import context_parallel
from diffusers.models import attention_dispatch
from safetensors.torch import load_file, save_file
from workloads import load_model


class Lengths:
    """Stands in for the gathers of lengths, and can answer them from memory."""

    def __init__(self) -> None:
        self.answers: list[list[int]] = []
        self.remembers = False
        self.position = 0

    def __call__(self, size: int, group: Any) -> list[int]:
        self.position += 1
        if not self.remembers:
            # As diffusers does, which would look for a GPU on Gloo.
            sizes = [torch.empty(1, dtype=torch.int64) for _ in range(group.size())]
            dist.all_gather(sizes, torch.tensor([size]), group)
            self.answers[self.position - 1 :] = [[int(it) for it in sizes]]
        return self.answers[self.position - 1]

    def gather_rows(self, tensor: torch.Tensor, dim: int, group: Any) -> torch.Tensor:
        """Pads, since Gloo refuses the uneven pieces that diffusers gives it."""
        sizes, rows = self(tensor.shape[dim], group), tensor.movedim(dim, 0)
        padded = rows.new_zeros(max(sizes), *rows.shape[1:])
        padded[: len(rows)] = rows
        pieces = [torch.empty_like(padded) for _ in sizes]
        dist.all_gather(pieces, padded, group)
        return torch.cat(
            [it[:size] for it, size in zip(pieces, sizes, strict=True)]
        ).movedim(0, dim)


def serve(
    orders: Connection,
    folder: Path,
    dtype: torch.dtype,
    rank: int,
    ranks: int,
    store: str,
    uses_seqpar: bool,
) -> None:
    torch.set_num_threads(2 // ranks)
    torch.set_grad_enabled(False)
    model, arguments, lengths = (
        load_model(folder, dtype),
        load_file(folder / "input"),
        Lengths(),
    )
    if ranks > 1:
        os.environ["GLOO_SOCKET_IFNAME"] = "lo"
        dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=ranks)
    if uses_seqpar:
        seqpar.parallelize(model)
    elif ranks > 1:
        attention_dispatch.gather_size_by_comm = lengths
        context_parallel._all_gather_anything = lengths.gather_rows
        config = ContextParallelConfig(ulysses_degree=ranks, ulysses_anything=True)
        # It takes the rank modulo the number of GPUs.
        with patch("torch.accelerator.device_count", lambda: 1):
            model.enable_parallelism(config=config)

    def time_forward() -> tuple[float, Any]:
        lengths.position = 0
        start = time.perf_counter()
        output = model(**arguments)
        return time.perf_counter() - start, output

    output, collectives = time_forward()[1], 0
    if uses_seqpar:
        collectives = sum(seqpar.stats(model)["collectives"].values())
    elif ranks > 1:
        group = model._parallel_config.context_parallel_config._ulysses_mesh.get_group()
        before = group._get_sequence_number_for_group()
        time_forward()
        collectives = group._get_sequence_number_for_group() - before
    lengths.remembers = True
    if not all(map(torch.equal, output.values(), time_forward()[1].values())):
        raise RuntimeError("without its length gathers, diffusers gives another result")
    if rank == 0:
        save_file(
            {name: it.contiguous() for name, it in output.items()},
            f"{store}.output",
        )
    orders.send(collectives)
    while order := orders.recv():
        runs, lengths.remembers = order
        seconds = statistics.median(time_forward()[0] for _ in range(runs))
        status = Path("/proc/self/status").read_text()
        orders.send((seconds, int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024))


class Peer:
    """Two ranks of one thread with `ulysses_anything`, or one process of two."""

    def __init__(
        self, folder: Path, dtype: torch.dtype, ranks: int, uses_seqpar: bool = False
    ) -> None:
        """With `uses_seqpar`, `seqpar.parallelize` takes the place of Ulysses."""
        context = multiprocessing.get_context("spawn")
        store = f"{tempfile.mkdtemp(dir=folder)}/store"
        self.pipes, self.processes = [], []
        for rank in range(ranks):
            ours, theirs = context.Pipe()
            self.pipes.append(ours)
            self.processes.append(
                context.Process(
                    target=serve,
                    args=(theirs, folder, dtype, rank, ranks, store, uses_seqpar),
                    daemon=True,
                )
            )
            self.processes[-1].start()
            theirs.close()
        self.collectives: int = max(it.recv() for it in self.pipes)
        self.output = load_file(f"{store}.output")
        self.peak = 0.0
        """The resident MiB of the largest process so far."""

    def time(self, runs: int, without_gathers: bool = False) -> float:
        for it in self.pipes:
            it.send((runs, without_gathers))
        seconds, peaks = zip(*(it.recv() for it in self.pipes), strict=True)
        self.peak = max(peaks)
        return float(seconds[0])

    def close(self) -> None:
        for it in self.pipes:
            it.send(None)
        for process in self.processes:
            process.join()
