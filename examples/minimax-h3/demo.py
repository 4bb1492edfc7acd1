"""Runs forward.mlir on two ranks, without and with hoisting: demo.py TOOLS_DIR."""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

EXAMPLE = Path(__file__).resolve().parent
ROWS = (18, 20, 19)


def run_forwards(tools: Path, *options: str) -> list[tuple[int, float]]:
    """Returns each forward's length collectives, and its distance from diffusers."""
    files = [
        f"--{option}={EXAMPLE}/tiny/calls/rows{rows}.{side}.safetensors"
        for rows in ROWS
        for option, side in (("input", "in"), ("expect", "out"))
    ]
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder) / "report.json"
        result = subprocess.run(
            [
                tools / "seqpar-run",
                EXAMPLE / "forward.mlir",
                "--mesh=ulysses=2",
                f"--weights={EXAMPLE / 'tiny'}",
                f"--report={report}",
                "--tolerance=2e-5",
                *files,
                *options,
            ],
            stdout=subprocess.PIPE,
            text=True,
        )
        if result.returncode != 0:
            sys.exit(1)
        calls = json.loads(report.read_text())["calls"]
    distances = re.findall(r"largest absolute difference: (\S+)", result.stdout)
    return [
        (call["collectives"]["lengths"], float(distance))
        for call, distance in zip(calls, distances, strict=True)
    ]


def main() -> None:
    tools = Path(sys.argv[1])
    print("\nMiniMax-H3 on 2 ranks: three forwards in the same processes\n", flush=True)
    plain = run_forwards(tools, "--no-hoist")
    hoisted = run_forwards(tools)
    print("      length collectives              largest distance")
    print("rows  without hoisting  with hoisting  from diffusers")
    for rows, before, after in zip(ROWS, plain, hoisted, strict=True):
        distance = max(before[1], after[1])
        print(f"{rows:4}  {before[0]:16}  {after[0]:13}  {distance:14.1e}")


if __name__ == "__main__":
    main()
