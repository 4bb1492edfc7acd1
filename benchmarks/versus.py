"""Times an imported MiniMax-H3 in turns with diffusers, on the same two cores.

Prints a table, and draws a plot. Exits with 1 if the outputs differ.
"""

import argparse
import os
import statistics
import sys
import tempfile
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import matplotlib
import torch
from matplotlib.figure import Figure
from peer import Peer
from safetensors.torch import load_file
from support import format_noisy, format_table, get_ratio, measure_peak, run
from workloads import WORKLOADS, Workload, get_files, prepare

CONTENDERS = [
    "seqpar",
    "diffusers",
    "diffusers without its length gathers",
    "diffusers in one process",
]


@dataclass
class Outcome:
    times: list[list[float]]
    """For each contender, those of each turn."""
    collectives: int
    peaks: tuple[float, float]
    difference: float

    def get_milliseconds(self) -> list[float]:
        return [1000 * statistics.median(it) for it in self.times]

    def get_speedups(self) -> list[float]:
        return [get_ratio(it, self.times[0]) for it in self.times[1:]]


def compare(workload: Workload, folder: Path, turns: int) -> Outcome:
    artifact, files = prepare(workload, folder), get_files(folder)
    report = run(artifact, [*files, f"--output={folder / 'output'}"], 1)
    ours = load_file(folder / "output")
    with (
        closing(Peer(folder, workload.dtype, 2)) as two,
        closing(Peer(folder, workload.dtype, 1)) as one,
    ):
        # Our processes are new in each turn, so short forwards are repeated more.
        repeat = max(workload.runs, int(0.5 / report["seconds"]))
        times = [
            [
                run(artifact, files, repeat)["seconds"],
                two.time(workload.runs),
                two.time(workload.runs, without_gathers=True),
                one.time(workload.runs),
            ]
            for _ in range(turns)
        ]
    differences = [
        (ours[name] - it).abs().max()
        for peer in (two, one)
        for name, it in peer.output.items()
    ]
    return Outcome(
        [list(it) for it in zip(*times, strict=True)],
        sum(report["collectives"].values()),
        (measure_peak(artifact, [*files, "--threads=1", "--repeat=3"]), two.peak),
        float(torch.stack(differences).max()),
    )


def tabulate(outcomes: dict[str, Outcome]) -> str:
    def describe(outcome: Outcome) -> list[str]:
        own, *others = (format_noisy(it) for it in outcome.get_milliseconds())
        speedups = (format_noisy(it) for it in outcome.get_speedups())
        return [
            f"{own} ms",
            *(f"{a} ms, **{b} x**" for a, b in zip(others, speedups, strict=True)),
            str(outcome.collectives),
            "{:.0f} and {:.0f}".format(*outcome.peaks),
            f"{outcome.difference:.0e}",
        ]

    labels = [
        *CONTENDERS,
        "Our collectives",
        "Peak MiB of a rank, ours and theirs",
        "Largest difference of the outputs",
    ]
    rows = zip(labels, *map(describe, outcomes.values()), strict=True)
    return format_table([["", *outcomes], *rows])


def draw(outcomes: dict[str, Outcome], path: Path) -> None:
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "seqpar"})
    figure = Figure(figsize=(3 + 2.4 * len(outcomes), 2.2), layout="constrained")
    panels = figure.subplots(1, len(outcomes), sharey=True, squeeze=False)[0]
    for panel, (title, outcome) in zip(panels, outcomes.items(), strict=True):
        times = outcome.get_milliseconds()
        bars = panel.barh(CONTENDERS, times, color=["tab:blue"] + ["silver"] * 3)
        panel.bar_label(bars, [format_noisy(it) for it in times], padding=3)
        panel.set(title=title, xlabel="ms for a forward", xlim=(0, 1.3 * max(times)))
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].invert_yaxis()
    figure.savefig(path, metadata={"Date": None})


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workload", choices=WORKLOADS, action="append")
    parser.add_argument("--turns", type=int, default=7)
    parser.add_argument(
        "--output",
        type=Path,
        default=Path("build"),
        help="the folder for versus.md and versus.svg",
    )
    options = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    outcomes, agree = {}, True
    for workload in (WORKLOADS[it] for it in options.workload or WORKLOADS):
        with tempfile.TemporaryDirectory() as folder:
            outcomes[workload.title] = outcome = compare(
                workload, Path(folder), options.turns
            )
        agree &= outcome.difference < (2e-5 if workload.dtype == torch.float32 else 0.1)
    print(table := tabulate(outcomes))
    (options.output / "versus.md").write_text(f"{table}\n")
    draw(outcomes, options.output / "versus.svg")
    return 0 if agree else 1


if __name__ == "__main__":
    sys.exit(main())
