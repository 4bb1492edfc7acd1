"""Times checking and hoisting on 2,000 and on 20,000 unrolled blocks, in turns.

The passes run on a small stack. Exits with 1 if ten times the blocks take more than
15 times as long.
"""

import re
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from support import TOOLS, format_noisy, get_ratio

PASSES = ("CheckCollectivesPass", "HoistLengthsPass")
SIZES = (2_000, 20_000)
TURNS = 5
STACK_BYTES = 1 << 20

# Each block takes %h{i} to %h{next}.
BLOCKS = {
    "calls": "%h{next} = call @block(%h{i}) : (!t) -> !t",
    "inline": """
        %n{i} = tensor.dim %h{i}, %c0 : !t
        %rows{i} = seqpar.gather_lengths %n{i} over <u>
        %a{i} = seqpar.all_to_all %h{i} over <u>
            split 1 by %heads concat 0 by %rows{i} : !t -> !t
        %b{i} = seqpar.all_to_all %a{i} over <u>
            split 0 by %rows{i} concat 1 by %heads : !t -> !t
        %h{next} = arith.addf %h{i}, %b{i} : !t""",
}


def write_function(name: str, block: str, count: int) -> str:
    body = "\n".join(block.format(i=i, next=i + 1) for i in range(count))
    return f"""func.func {name}(%h0: !t) -> !t {{
        %c0 = arith.constant 0 : index
        %c6 = arith.constant 6 : index
        %heads = seqpar.split_lengths %c6 over <u>
        {body}
        return %h{count} : !t
    }}"""


def write_module(block: str, count: int) -> str:
    return f"""!t = tensor<?x?xf32>
    module attributes {{seqpar.mesh = #seqpar.mesh<u = ?>}} {{
        {write_function("private @block", BLOCKS["inline"], 1)}
        {write_function("@forward", block, count)}
    }}"""


def time_passes(module: Path) -> float:
    report = subprocess.run(
        [
            TOOLS / "seqpar-opt",
            module,
            "--seqpar-check-collectives",
            "--seqpar-hoist-lengths",
            "--mlir-timing",
            "--mlir-disable-threading",
            "-o=/dev/null",
        ],
        check=True,
        stderr=subprocess.PIPE,
        text=True,
    ).stderr
    return sum(float(re.findall(rf"([\d.]+) \(.*{it}", report)[0]) for it in PASSES)


def main() -> int:
    resource.setrlimit(resource.RLIMIT_STACK, (STACK_BYTES, STACK_BYTES))
    ratios = []
    with tempfile.TemporaryDirectory() as folder:
        modules = [Path(folder) / f"{count}.mlir" for count in SIZES]
        for name, block in BLOCKS.items():
            for module, count in zip(modules, SIZES, strict=True):
                module.write_text(write_module(block, count))
            turns = [[time_passes(it) for it in modules] for _ in range(TURNS)]
            small, large = zip(*turns, strict=True)
            ratios.append(get_ratio(large, small))
            times = (
                f"{format_noisy(statistics.median(it))} s," for it in (small, large)
            )
            print(f"{name:>6}:", *times, "ratio", format_noisy(ratios[-1]))
    return 0 if max(ratios) <= 15 else 1


if __name__ == "__main__":
    sys.exit(main())
