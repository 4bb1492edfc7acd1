"""Compares seqpar-estimate with what forwards of MiniMax-H3 take on this machine."""

import argparse
import json
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import workloads
from support import TOOLS, compile_module, format_noisy, format_table, measure_peak

MESHES = {"ulysses=1": 1, "ulysses=2": 2, "ring=2": 2, "tp=2": 2}


def estimate(folder: Path, mesh: str) -> dict[str, Any]:
    command: list[str | Path] = [TOOLS / "seqpar-estimate", folder / "model.mlir"]
    command += [f"--ranks={MESHES[mesh]}", f"--mesh={mesh}", "--json"]
    command += [f"--hardware={folder / 'here.json'}", f"--input={folder / 'input'}"]
    return dict(json.loads(subprocess.check_output(command))["meshes"][0])


def compare(folder: Path, mesh: str, artifact: Path, repeat: int) -> list[float]:
    """Returns the seconds and the MB, each as estimated and as measured."""
    report = folder / "report.json"
    words = [*workloads.get_files(folder), f"--repeat={repeat}", f"--report={report}"]
    peak = measure_peak(artifact, words) * 2**20
    seconds = json.loads(report.read_text())["calls"][0]["seconds"]
    guess = estimate(folder, mesh)
    return [guess["seconds"], seconds, guess["memory_bytes"] / 1e6, peak / 1e6]


def describe(turns: list[list[float]]) -> list[str]:
    time = statistics.median(it[0] / it[1] for it in turns)
    memory = statistics.median(it[2] / it[3] for it in turns)
    seconds, peak = (statistics.median(it[i] for it in turns) for i in (1, 3))
    return [
        f"{format_noisy(seconds)} s",
        f"{time:.1f}",
        f"{peak:.0f} MB",
        f"{memory:.2f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workload", choices=workloads.WORKLOADS, default="wide")
    parser.add_argument("--rows", type=int, nargs="+", default=[255, 1023, 4095])
    parser.add_argument("--turns", type=int, default=3)
    options = parser.parse_args()
    workload = workloads.WORKLOADS[options.workload]
    results: dict[tuple[int, str], list[list[float]]] = {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        workloads.prepare(workload, folder)
        module = folder / "model.mlir"
        artifacts = {
            it: compile_module(folder, module, f"--mesh={it}") for it in MESHES
        }
        for _ in range(options.turns):
            measure = [TOOLS / "seqpar-estimate", "--measure", "-o"]
            subprocess.run([*map(str, measure), folder / "here.json"], check=True)
            for rows in options.rows:
                workloads.write_input(folder, rows)
                for mesh, artifact in artifacts.items():
                    turn = compare(folder, mesh, artifact, max(3, 2000 // rows))
                    results.setdefault((rows, mesh), []).append(turn)
    table = [["Rows", "Mesh", "Time", "Estimate", "Peak of a rank", "Estimate"]]
    for (rows, mesh), turns in results.items():
        label = f"`{mesh}`" if MESHES[mesh] > 1 else "One rank"
        table.append([f"{rows:,}", label, *describe(turns)])
    print(format_table(table))


if __name__ == "__main__":
    main()
