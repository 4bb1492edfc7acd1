"""Counts the GPU kernels of one block of the real MiniMax-H3 in bf16, without a GPU.

Exits with 1 if one is not in the shape that a GPU is fast on.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from machine_code import read_blocks
from support import TOOLS, format_table, write_real_h3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ulysses", type=int, default=8)
    parser.add_argument(
        "--keep",
        type=Path,
        metavar="FOLDER",
        help="for the config, the module and the bytes of each kernel",
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        # All blocks are alike, so four do.
        subprocess.run(write_real_h3(folder, num_layers=4), check=True)
        block = read_blocks(TOOLS, folder / "h3.mlir", options.ulysses)[-1]
        sizes = {it.name: (it.kind, it.row_bytes) for it in block.kernels}
        (folder / "kernels.json").write_text(json.dumps(sizes))

    if faults := [f"{it.name} {x}" for it in block.kernels for x in it.find_faults()]:
        sys.exit("\n".join(faults))
    table = [
        ["Kernel", "KB for each row", "Instructions for each element", "Registers"]
    ]
    for it in block.kernels:
        counts = f"{it.count_instructions():.0f}", str(it.registers)
        table.append([it.kind, f"{it.row_bytes / 1e3:.1f}", *counts])
    moved = sum(it.row_bytes for it in block.kernels)
    table.append([f"All {len(block.kernels)}", f"{moved / 1e3:.1f}", "", ""])
    with_copies = (moved + block.copied_bytes) / 1e3
    table.append(["With the copies into the message", f"{with_copies:.1f}", "", ""])
    print(format_table(table))


if __name__ == "__main__":
    main()
