"""Times seqpar.compile on one rank: its calls in turns with eager's, and a restart.

Exits with 1 if the outputs differ.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import seqpar
import torch
from safetensors.torch import load_file
from seqpar._backend.graphs import CompiledGraph
from seqpar._backend.session import Session
from support import format_noisy, format_table, get_ratio
from workloads import TINY, load_model, write_files

CALLS_IN_A_TURN = 10


def add_up_time(owner: type, name: str, seconds: list[float]) -> None:
    method: Callable[..., Any] = getattr(owner, name)

    def timed(*args: Any) -> Any:
        start = time.perf_counter()
        result = method(*args)
        seconds.append(time.perf_counter() - start)
        return result

    setattr(owner, name, timed)


@torch.no_grad()
def measure(folder: Path, turns: int) -> dict[str, float]:
    """In a new process, whose cache is in `folder`."""
    os.environ["SEQPAR_CACHE_DIR"] = str(folder / "cache")
    torch.set_num_threads(1)
    model, arguments = load_model(folder, TINY.dtype), load_file(folder / "input")
    seconds: list[float] = []
    add_up_time(CompiledGraph, "__init__", seconds)
    add_up_time(Session, "find_program", seconds)
    compiled, start = seqpar.compile(model), time.perf_counter()
    output = compiled(**arguments).sample
    first, own = time.perf_counter() - start, sum(seconds)

    def time_calls(module: torch.nn.Module) -> float:
        total = timeit.timeit(lambda: module(**arguments), number=CALLS_IN_A_TURN)
        return 1000 * total / CALLS_IN_A_TURN

    times = [(time_calls(compiled), time_calls(model)) for _ in range(turns)]
    ours, theirs = zip(*times, strict=True)
    return {
        "first": first,
        "own": own,
        "ours": statistics.median(ours),
        "theirs": statistics.median(theirs),
        "ratio": get_ratio(theirs, ours),
        "difference": float((output - model(**arguments).sample).abs().max()),
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=15)
    turns = parser.parse_args().turns
    with (
        tempfile.TemporaryDirectory() as name,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool,
    ):
        write_files(TINY, Path(name))
        cold, warm = pool.map(measure, [Path(name)] * 2, [turns] * 2)
    shown = [{key: format_noisy(it) for key, it in run.items()} for run in (cold, warm)]
    rows = [
        ["", "Empty cache", "After a restart"],
        ["First call", *(f"{it['first']} s" for it in shown)],
        ["Of that, ours", *(f"{it['own']} s" for it in shown)],
        ["A later call", *(f"{it['ours']} ms" for it in shown)],
        ["Eager PyTorch", *(f"{it['theirs']} ms, **{it['ratio']} x**" for it in shown)],
    ]
    print(format_table(rows))
    return 0 if max(cold["difference"], warm["difference"]) < 2e-5 else 1


if __name__ == "__main__":
    sys.exit(main())
