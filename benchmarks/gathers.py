"""Measures what hoisting alone gives, on the block loop of examples/, on two ranks."""

import argparse
import statistics
import tempfile
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file
from support import ROOT, compile_module, format_noisy, format_table, get_ratio, run

# Without hoisting, with it alone, and with packing too.
OPTIONS = [["--no-hoist"], ["--no-pack"], []]
TRANSPORTS = {"Shared memory": "self,vader", "TCP on loopback": "self,tcp"}
REPEATS_BY_ROWS = {19: 101, 2047: 1}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=7)
    turns = parser.parse_args().turns
    table = [
        ["Transport", "Rows", "No hoisting", "Hoisting alone", "Hoisting and packing"]
    ]
    with tempfile.TemporaryDirectory() as name:
        folder, module = Path(name), ROOT / "examples" / "block-loop.mlir"
        artifacts = [
            compile_module(folder, module, "--mesh=ulysses=2", *it) for it in OPTIONS
        ]
        for rows, repeat in REPEATS_BY_ROWS.items():
            x = np.random.default_rng(0).standard_normal((1, rows, 6, 8), np.float32)
            save_file({"x": x, "layers": np.array(50)}, folder / "input")
            for transport, choice in TRANSPORTS.items():
                files, variables = (
                    [f"--input={folder / 'input'}"],
                    {"OMPI_MCA_btl": choice},
                )
                times = [
                    [run(it, files, repeat, variables)["seconds"] for it in artifacts]
                    for _ in range(turns)
                ]
                plain, *others = zip(*times, strict=True)
                speedups = (f"{get_ratio(plain, it):.1f} x" for it in others)
                table.append(
                    [
                        transport,
                        f"{rows:,}",
                        f"{format_noisy(1000 * statistics.median(plain))} ms",
                        *speedups,
                    ]
                )
    print(format_table(table))


if __name__ == "__main__":
    main()
