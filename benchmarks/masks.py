"""Measures what masks save in time, and how a rank's memory grows with the rows.

Exits with 1 if causal attention takes over 0.6 of the time of full attention, or
if memory grows faster than linearly.
"""

import argparse
import statistics
import sys
import tempfile
from itertools import pairwise
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file
from support import compile_module, measure_peak, run

MODULE = """
!t = tensor<1x?x?x128xf32>
module attributes {seqpar.mesh = #seqpar.mesh<ring = ?, ulysses = ?>} {
  func.func @forward(%q: !t {seqpar.name = "q"}, %k: !t {seqpar.name = "k"},
                     %v: !t {seqpar.name = "v"}, %d: tensor<?xi32> {seqpar.name = "d"},
                     %m: tensor<1x?xi1> {seqpar.name = "m"}) -> !t {
    %o = seqpar.parallel_attention bshd %q, %k, %v ulysses <ulysses> ring <ring>
        MASK : !t, !t, !t -> !t
    return %o : !t
  }
}
"""
MASKS = {
    "no mask": "",
    "causal": "causal",
    "four equal documents": "documents(%d : tensor<?xi32>)",
    "half of the keys, at random": "key_mask(%m : tensor<1x?xi1>)",
}
MESHES = {"ring=1": 1, "ring=4": 4, "ulysses=4": 4, "ring=2,ulysses=2": 4}
ROWS = [4096, 10240, 20480, 40960]


class Bench:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.files = [f"--input={folder / 'input'}"]

    def compile(self, mask: str, mesh: str) -> Path:
        return compile_module(
            self.folder, MODULE.replace("MASK", mask), f"--mesh={mesh}"
        )

    def write_input(self, rows: int, heads: int) -> None:
        """Every rank reads these rows as its own."""
        rng = np.random.default_rng(0)
        shape = (1, rows, heads, 128)
        operands = {name: rng.standard_normal(shape, np.float32) for name in "qkv"}
        documents = np.linspace(0, rows, 5).astype(np.int32)
        save_file(
            {**operands, "d": documents, "m": rng.random((1, rows)) < 0.5},
            self.folder / "input",
        )


def compare_masks(bench: Bench, turns: int) -> bool:
    bench.write_input(rows=4096, heads=1)
    artifacts = {name: bench.compile(mask, "ring=1") for name, mask in MASKS.items()}
    times = [
        {name: run(it, bench.files, 3)["seconds"] for name, it in artifacts.items()}
        for _ in range(turns)
    ]
    print(f"Time against no mask: 4,096 rows, one rank and thread, {turns} turns")
    medians = {}
    for name in list(MASKS)[1:]:
        ratios = [turn[name] / turn["no mask"] for turn in times]
        medians[name] = statistics.median(ratios)
        print(
            f"{name:>28}: {medians[name]:.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
        )
    return bool(medians["causal"] <= 0.6)


def compare_memory(bench: Bench) -> bool:
    print(f"Peak MiB of a rank at {ROWS} rows, and KiB for each further row")
    is_linear = True
    for mesh, ranks in MESHES.items():
        artifact = bench.compile("causal", mesh)
        peaks = []
        for rows in ROWS:
            bench.write_input(rows // ranks, heads=4)
            peaks.append(measure_peak(artifact, bench.files))
        slopes = [
            1024 * (after - before) / (more - fewer)
            for (fewer, before), (more, after) in pairwise(
                zip(ROWS, peaks, strict=True)
            )
        ]
        print(
            f"{mesh:>28}:",
            *(f"{it:5.0f}" for it in peaks),
            " |",
            *(f"{it:5.2f}" for it in slopes),
        )
        # With a quadratic part, the last slope would be four times the first.
        is_linear &= slopes[-1] < 1.25 * slopes[0]
    return is_linear


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=21)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder))
        results = [compare_masks(bench, options.turns), compare_memory(bench)]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
