"""Times the CPU attention kernel in turns with PyTorch's, on one thread.

Needs PyTorch and safetensors. Exits with 1 if the outputs differ, or if seqpar is
the slower one.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file

MODULE = """
!t = tensor<?x?x?x?xf32>
func.func @forward(%q: !t {seqpar.name = "q"}, %k: !t {seqpar.name = "k"},
                   %v: !t {seqpar.name = "v"}) -> (!t {seqpar.name = "o"}) {
  %o = seqpar.attention bhsd %q, %k, %v : !t, !t, !t -> !t
  return %o : !t
}
"""
# Short turns keep both sides of a ratio in the same spell of a noisy machine.
RUNS_PER_TURN = 3


def time_seqpar(tools: Path, folder: Path) -> float:
    report = folder / "report.json"
    subprocess.run(
        [
            tools / "seqpar-run",
            folder / "attention.so",
            f"--input={folder / 'in.safetensors'}",
            f"--output={folder / 'out.safetensors'}",
            f"--report={report}",
            f"--repeat={RUNS_PER_TURN}",
            "--threads=1",
        ],
        check=True,
    )
    return float(json.loads(report.read_text())["calls"][0]["seconds"])


def time_pytorch(operands: dict[str, torch.Tensor]) -> tuple[float, torch.Tensor]:
    seconds = []
    for _ in range(RUNS_PER_TURN):
        start = time.perf_counter()
        output = torch.nn.functional.scaled_dot_product_attention(
            operands["q"], operands["k"], operands["v"]
        )
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds), output


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=4096)
    parser.add_argument("--heads", type=int, default=1)
    parser.add_argument("--head-size", type=int, default=128)
    parser.add_argument("--turns", type=int, default=41)
    parser.add_argument(
        "--tools", type=Path, default=Path(__file__).parents[1] / "build" / "bin"
    )
    return parser.parse_args()


def main() -> int:
    options = parse_arguments()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    # Heads before rows is the layout that PyTorch is fastest on.
    shape = (1, options.heads, options.rows, options.head_size)
    operands = {name: torch.randn(shape) for name in "qkv"}
    gigaflops = 4 * options.heads * options.rows**2 * options.head_size / 1e9

    ours, theirs = [], []
    with tempfile.TemporaryDirectory() as name, torch.inference_mode():
        folder = Path(name)
        module = folder / "attention.mlir"
        module.write_text(MODULE)
        save_file(operands, folder / "in.safetensors")
        subprocess.run(
            [options.tools / "seqpar-compile", module, "-o", folder / "attention.so"],
            check=True,
        )
        for _ in range(options.turns):
            ours.append(time_seqpar(options.tools, folder))
            seconds, expected = time_pytorch(operands)
            theirs.append(seconds)
        output = load_file(folder / "out.safetensors")["o"]
        difference = float((output - expected).abs().max())

    ratios = [peer / own for own, peer in zip(ours, theirs, strict=True)]
    ratio = statistics.median(ratios)
    print(f"f32, shape {shape}, one thread, {options.turns} turns")
    for label, times in (("seqpar", ours), (f"PyTorch {torch.__version__}", theirs)):
        median, best = gigaflops / statistics.median(times), gigaflops / min(times)
        print(f"{label:>16}: {median:6.1f} GFLOP/s, at best {best:6.1f}")
    print(f"speed ratio: {ratio:.2f} (from {min(ratios):.2f} to {max(ratios):.2f})")
    print(f"largest absolute difference: {difference:.1e}")
    return 0 if difference < 1e-5 and ratio >= 1 else 1


if __name__ == "__main__":
    sys.exit(main())
