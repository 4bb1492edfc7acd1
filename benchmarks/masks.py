"""Measures what masks save in time, and how a rank's memory grows with the rows.

Exits with 1 if a mask takes more than its share of the time of full attention, or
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
                     %m: tensor<1x?xi1> {seqpar.name = "m"},
                     %s: tensor<1x1x?x?xi1> {seqpar.name = "s"}) -> !t {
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
    "a window of 1/8": "window(512, 511)",
    "a quarter of the blocks": "block_mask(%s : tensor<1x1x?x?xi1>, 64)",
}
LIMITS = {"causal": 0.6, "a window of 1/8": 0.2, "a quarter of the blocks": 0.33}
# One device's attention, with a window that it builds as rows x rows.
BUILT_MASK = """
!t = tensor<1x?x?x128xf32>
!m = tensor<1x1x?x?xi1>
func.func @forward(%q: !t {seqpar.name = "q", seqpar.sequence = 1}) -> !t {
  %c1 = arith.constant 1 : index
  %reach = arith.constant 256 : index
  %n = tensor.dim %q, %c1 : !t
  %empty = tensor.empty(%n, %n) : !m
  %mask = linalg.generic {
      indexing_maps = [affine_map<(b, h, i, j) -> (b, h, i, j)>],
      iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
      outs(%empty : !m) {
  ^bb0(%old: i1):
    %i = linalg.index 2 : index
    %j = linalg.index 3 : index
    %distance = arith.subi %i, %j : index
    %past = arith.cmpi sle, %j, %i : index
    %near = arith.cmpi slt, %distance, %reach : index
    %seen = arith.andi %past, %near : i1
    linalg.yield %seen : i1
  } -> !m
  %o = seqpar.attention bshd %q, %q, %q bias(%mask : !m) : !t, !t, !t -> !t
  return %o : !t
}
"""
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
        blocks = np.tile(np.arange(rows // 64) % 4 == 0, (1, 1, rows // 64, 1))
        masks = {
            "d": documents,
            "m": rng.random((1, rows)) < 0.5,
            "s": rng.permuted(blocks, axis=3),
        }
        save_file(operands | masks, self.folder / "input")


def compare_masks(bench: Bench, turns: int) -> bool:
    bench.write_input(rows=8192, heads=1)
    artifacts = {name: bench.compile(mask, "ring=1") for name, mask in MASKS.items()}
    times = [
        {name: run(it, bench.files, 3)["seconds"] for name, it in artifacts.items()}
        for _ in range(turns)
    ]
    print(f"Time against no mask: 8,192 rows, one rank and thread, {turns} turns")
    medians = {}
    for name in list(MASKS)[1:]:
        ratios = [turn[name] / turn["no mask"] for turn in times]
        medians[name] = statistics.median(ratios)
        print(
            f"{name:>28}: {medians[name]:.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
        )
    return all(medians[name] <= it for name, it in LIMITS.items())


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
            *(f"{it:4.1f}" for it in slopes),
        )
        # With a quadratic part, the last slope would be four times the first.
        is_linear &= slopes[-1] < 1.25 * slopes[0]
    return is_linear


def compare_built_mask(bench: Bench) -> bool:
    artifact = compile_module(bench.folder, BUILT_MASK, "--mesh=ring=2,ulysses=1")
    peaks = []
    for rows in (8192, 81920):
        query = np.ones((1, rows, 1, 128), np.float32)
        save_file({"q": query}, bench.folder / "input")
        peaks.append(measure_peak(artifact, bench.files))
    print(f"Peak MiB with a recognised mask: {peaks[0]:.0f} at 8,192 rows,", end=" ")
    print(f"{peaks[1]:.0f} at 81,920")
    return peaks[1] <= 10 * peaks[0]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=21)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder))
        results = [
            compare_masks(bench, options.turns),
            compare_memory(bench),
            compare_built_mask(bench),
        ]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
