"""Times the CPU attention kernel in turns with PyTorch's and the FMA peak.

The dtypes take turns too. Each has one thread. Exits with 1 if the outputs differ.
"""

import argparse
import statistics
import sys
import tempfile
import time
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from support import (
    compile_module,
    format_noisy,
    format_table,
    get_ratio,
    measure_fma_peak,
    run,
)

MODULE = """
!t = tensor<?x?x?x?xDTYPE>
func.func @forward(%q: !t {seqpar.name = "q"}, %k: !t {seqpar.name = "k"},
                   %v: !t {seqpar.name = "v"}) -> (!t {seqpar.name = "o"}) {
  %o = seqpar.attention bhsd %q, %k, %v : !t, !t, !t -> !t
  return %o : !t
}
"""
DTYPES = {"f32": (torch.float32, 1e-5), "bf16": (torch.bfloat16, 2**-8)}
# Short turns keep both sides of a ratio in the same spell of a noisy machine.
RUNS_PER_TURN = 3


def time_pytorch(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> float:
    seconds = []
    for _ in range(RUNS_PER_TURN):
        start = time.perf_counter()
        torch.nn.functional.scaled_dot_product_attention(q, k, v)
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds)


class Case:
    """One dtype and head size, and its GFLOP/s in each turn."""

    def __init__(self, folder: Path, name: str, size: int, rows: int) -> None:
        dtype, self.tolerance = DTYPES[name]
        # Heads before rows is the layout that PyTorch is fastest on.
        self.operands = {it: torch.randn(1, 1, rows, size, dtype=dtype) for it in "qkv"}
        self.artifact = compile_module(folder, MODULE.replace("DTYPE", name))
        self.input = self.artifact.with_name("input")
        self.output = self.artifact.with_name("output")
        save_file(self.operands, self.input)
        self.gigaflops = 4 * rows**2 * size / 1e9
        self.ours: list[float] = []
        self.theirs: list[float] = []
        self.peaks: list[float] = []

    def take_turn(self) -> None:
        files = [f"--input={self.input}", f"--output={self.output}"]
        self.peaks.append(measure_fma_peak())
        seconds = run(self.artifact, files, RUNS_PER_TURN)["seconds"]
        self.ours.append(self.gigaflops / seconds)
        self.theirs.append(self.gigaflops / time_pytorch(**self.operands))

    def check(self) -> None:
        q, k, v = self.operands.values()
        expected = torch.nn.functional.scaled_dot_product_attention(q, k, v)
        difference = (load_file(self.output)["o"] - expected).abs().max()
        if not difference < self.tolerance:
            sys.exit(f"the outputs differ by {difference:.1e}")

    def describe(self, in_f32: "Case") -> list[str]:
        return [
            *(format_noisy(max(it)) for it in (self.ours, self.theirs, self.peaks)),
            format_noisy(get_ratio(self.ours, self.theirs)),
            f"{format_noisy(100 * max(self.ours) / max(self.peaks))}%",
            format_noisy(get_ratio(self.ours, in_f32.ours)),
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=4096)
    parser.add_argument("--turns", type=int, default=21)
    options = parser.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    table = [
        [
            "Dtype, head size",
            "seqpar",
            "PyTorch",
            "FMA peak",
            "Times PyTorch",
            "Of the peak",
            "Times our f32",
        ]
    ]
    with tempfile.TemporaryDirectory() as folder:
        for size in (128, 64):
            cases = {it: Case(Path(folder), it, size, options.rows) for it in DTYPES}
            for _ in range(options.turns):
                for case in cases.values():
                    case.take_turn()
            for name, case in cases.items():
                case.check()
                table.append([f"{name}, {size}", *case.describe(cases["f32"])])
    print(format_table(table))


if __name__ == "__main__":
    main()
