"""Measures how the wide MiniMax-H3 grows in time and memory with ten times the rows.

Exits with 1 if time grows faster than the arithmetic, or memory than the rows.
"""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

from support import format_noisy, format_table, get_ratio, measure_peak, run
from workloads import WIDE, get_files, prepare, write_input

ROWS = (1023, 10230)
# For noise, and for caches that hold the activations of only the fewer rows.
ALLOWANCE = 1.05


def count_operations(rows: int) -> int:
    """Of one block's products and attention."""
    config = WIDE.config
    inner = config["num_attention_heads"] * config["attention_head_dim"]
    weights = config["hidden_size"] * (4 * inner + 3 * config["ffn_dim"])
    return 2 * rows * weights + 4 * rows**2 * inner


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=3)
    turns = parser.parse_args().turns
    times: dict[int, list[float]] = {it: [] for it in ROWS}
    peaks = {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        artifact, files = prepare(WIDE, folder), get_files(folder)
        for rows in ROWS * turns:
            write_input(folder, rows)
            times[rows].append(
                run(artifact, files, 5 if rows == ROWS[0] else 1)["seconds"]
            )
        # With next to no rows, that is the weights and the libraries.
        for rows in (19, *ROWS):
            write_input(folder, rows)
            peaks[rows] = measure_peak(artifact, [*files, "--threads=1"])

    operations = [count_operations(it) * WIDE.config["num_layers"] / 1e9 for it in ROWS]
    memory = [peaks[it] - peaks[19] for it in ROWS]
    seconds = [statistics.median(times[it]) for it in ROWS]
    growths = [
        operations[1] / operations[0],
        get_ratio(times[ROWS[1]], times[ROWS[0]]),
        memory[1] / memory[0],
    ]
    labels = [
        "GFLOP",
        "Seconds",
        f"Peak MiB of a rank, above the {peaks[19]:.0f} of 19 rows",
    ]
    pairs = [
        [f"{it:,.0f}" for it in operations],
        [format_noisy(it) for it in seconds],
        [f"{it:,.0f}" for it in memory],
    ]
    table = [["", *(f"{it:,} rows" for it in ROWS), "Growth"]]
    for label, pair, growth in zip(labels, pairs, growths, strict=True):
        table.append([label, *pair, format_noisy(growth)])
    print(format_table(table))
    return (
        0
        if growths[1] <= ALLOWANCE * growths[0] and growths[2] <= ALLOWANCE * 10
        else 1
    )


if __name__ == "__main__":
    sys.exit(main())
