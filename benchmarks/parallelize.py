"""Times seqpar.parallelize in turns with diffusers' Ulysses, on the same two ranks.

Both run MiniMax-H3 on PyTorch's kernels. Exits with 1 if the outputs differ.
"""

import argparse
import os
import statistics
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import torch
from peer import Peer
from support import format_noisy, format_table, get_ratio
from workloads import WORKLOADS, Workload, write_files

LABELS = [
    "",
    "`seqpar.parallelize`",
    "diffusers",
    "Collectives, ours and theirs",
    "Largest difference of the outputs",
]


def compare(workload: Workload, folder: Path, turns: int) -> tuple[list[str], bool]:
    """Returns a column of the table, and whether the outputs agree."""
    write_files(workload, folder)
    with (
        closing(Peer(folder, workload.dtype, 2, uses_seqpar=True)) as ours,
        closing(Peer(folder, workload.dtype, 2)) as theirs,
    ):
        times = [
            [it.time(workload.runs) for it in (ours, theirs)] for _ in range(turns)
        ]
    own, other = (list(it) for it in zip(*times, strict=True))
    differences = [
        (ours.output[key] - it).abs().max() for key, it in theirs.output.items()
    ]
    difference = float(torch.stack(differences).max())
    shown = [format_noisy(1000 * statistics.median(it)) for it in (own, other)]
    return [
        workload.title,
        f"{shown[0]} ms",
        f"{shown[1]} ms, **{format_noisy(get_ratio(other, own))} x**",
        f"{ours.collectives} and {theirs.collectives}",
        f"{difference:.0e}",
    ], difference < (2e-5 if workload.dtype == torch.float32 else 0.1)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workload", choices=WORKLOADS, action="append")
    parser.add_argument("--turns", type=int, default=7)
    options = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    outcomes = []
    for name in options.workload or ("tiny", "wide"):
        with tempfile.TemporaryDirectory() as folder:
            outcomes.append(compare(WORKLOADS[name], Path(folder), options.turns))
    columns, agreements = zip(*outcomes, strict=True)
    print(format_table(list(zip(LABELS, *columns, strict=True))))
    return 0 if all(agreements) else 1


if __name__ == "__main__":
    sys.exit(main())
