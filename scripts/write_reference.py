"""Writes the reference of the public ops and passes: write_reference.py [FOLDER].

The pages go to docs/ by default. A test fails while those there are stale.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
LLVM_TOOLS = Path(os.environ.get("SEQPAR_LLVM_TOOLS", "/usr/lib/llvm-22/bin"))
NOTICE = "<!-- Written by scripts/write_reference.py from the .td files. -->\n\n"


def generate(action: str, file: str) -> str:
    paths = [f"-I{it}/include" for it in (ROOT, LLVM_TOOLS.parent)]
    source = ROOT / "include" / "seqpar" / file
    text = subprocess.check_output(
        [LLVM_TOOLS / "mlir-tblgen", action, *paths, source], text=True
    )
    return re.sub(r"<!--.*-->\n|\[TOC\]\n", "", text)


def describe_passes() -> str:
    text = "".join(
        generate("-gen-pass-doc", f"{it}/Passes.td")
        for it in ("Transforms", "Conversion")
    )
    return (
        "# Passes\n\n"
        "[`--seqpar-pipeline`](tools.md#seqpar-opt) runs these and internal ones.\n"
    ) + "".join(
        it.replace("### `-", "\n## `--").replace("#### ", "### ")
        for it in re.split(r"(?m)^(?=### )", text)
        if "_Internal: " not in it
    )


def main() -> None:
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT / "docs"
    for name, text in [
        ("ops.md", generate("-gen-dialect-doc", "Dialect/SeqparOps.td")),
        ("passes.md", describe_passes()),
    ]:
        tidied = re.sub(r"\n{3,}", "\n\n", re.sub(r" +\n", "\n", text)).strip()
        (folder / name).write_text(f"{NOTICE}{tidied}\n")


if __name__ == "__main__":
    main()
