"""Measures the time and the memory of importing and compiling MiniMax-H3."""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

from support import (
    ROOT,
    TOOLS,
    Words,
    format_noisy,
    format_table,
    measure_resident,
    write_real_h3,
)


def list_commands(folder: Path) -> dict[str, Words]:
    compiler: Words = [TOOLS / "seqpar-compile", "-o", folder / "artifact.so"]
    real: Words = [*compiler, folder / "h3.mlir", "--mesh=ring=2,ulysses=8"]
    example = ROOT / "examples" / "minimax-h3" / "forward.mlir"
    return {
        "`seqpar-import --dtype bf16` on the real MiniMax-H3": write_real_h3(folder),
        "`seqpar-compile --mesh ring=2,ulysses=8` on that, for the CPU": real,
        "The same, for CUDA": [*real, "--device=cuda"],
        "`seqpar-compile --mesh ulysses=2` on the example's `forward.mlir`": [
            *compiler,
            example,
            "--mesh=ulysses=2",
        ],
    }


def measure(command: Words) -> tuple[float, float]:
    start = time.perf_counter()
    peak = measure_resident(command)
    return time.perf_counter() - start, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        commands = list_commands(Path(folder))
        turns = [
            [measure(it) for it in commands.values()] for _ in range(options.turns)
        ]
    table = [["Command", "Seconds", "MiB"]]
    for label, *runs in zip(commands, *turns, strict=True):
        seconds, peak = map(statistics.median, zip(*runs, strict=True))
        table.append([label, format_noisy(seconds), f"{peak:.0f}"])
    print(format_table(table))


if __name__ == "__main__":
    main()
