"""Times the CPU attention kernel in turns with PyTorch's and the FMA peak.

Each has one thread. Exits with 1 if the outputs differ.
"""

import argparse
import statistics
import sys
import tempfile
import time
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from support import compile_module, format_table, get_ratio, measure_fma_peak, run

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


def compare(folder: Path, name: str, size: int, rows: int, turns: int) -> list[str]:
    dtype, tolerance = DTYPES[name]
    # Heads before rows is the layout that PyTorch is fastest on.
    q, k, v = (torch.randn(1, 1, rows, size, dtype=dtype) for _ in range(3))
    save_file({"q": q, "k": k, "v": v}, folder / "input")
    artifact = compile_module(folder, MODULE.replace("DTYPE", name))
    files = [f"--input={folder / 'input'}", f"--output={folder / 'output'}"]
    gigaflops = 4 * rows**2 * size / 1e9
    ours, theirs, peaks = [], [], []
    for _ in range(turns):
        peaks.append(measure_fma_peak())
        ours.append(gigaflops / run(artifact, files, RUNS_PER_TURN)["seconds"])
        theirs.append(gigaflops / time_pytorch(q, k, v))
    expected = torch.nn.functional.scaled_dot_product_attention(q, k, v)
    difference = (load_file(folder / "output")["o"] - expected).abs().max()
    if not difference < tolerance:
        sys.exit(f"the outputs differ by {difference:.1e}")
    rates = (f"{max(it):.0f}" for it in (ours, theirs, peaks))
    return [
        f"{name}, {size}",
        *rates,
        f"{get_ratio(ours, theirs):.2f}",
        f"{max(ours) / max(peaks):.0%}",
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
        ]
    ]
    with tempfile.TemporaryDirectory() as folder:
        for name, size in [("f32", 128), ("f32", 64), ("bf16", 128)]:
            table.append(compare(Path(folder), name, size, options.rows, options.turns))
    print(format_table(table))


if __name__ == "__main__":
    main()
