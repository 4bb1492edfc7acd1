"""What the benchmarks share: the tools, and ratios of turns."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
TOOLS = Path(os.environ.get("SEQPAR_TOOLS", ROOT / "build" / "bin"))
IMPORTER = Path(sys.executable).with_name("seqpar-import")

Words = Sequence[str | Path]


def write_real_h3(folder: Path, **changes: int) -> Words:
    """Returns the command that imports the real MiniMax-H3 as "h3.mlir" in `folder`."""
    # diffusers' defaults are the sizes of the real model.
    config = {"_class_name": "MiniMaxH3Transformer3DModel", **changes}
    (folder / "config.json").write_text(json.dumps(config))
    return [IMPORTER, folder, "--dtype=bf16", "-o", folder / "h3.mlir"]


def compile_module(folder: Path, module: Path | str, *options: str) -> Path:
    """Takes a file or its text, and returns the artifact."""
    own = Path(tempfile.mkdtemp(dir=folder))
    if isinstance(module, str):
        (own / "module.mlir").write_text(module)
        module = own / "module.mlir"
    subprocess.run(
        [TOOLS / "seqpar-compile", module, "-o", own / "artifact.so", *options],
        check=True,
    )
    return own / "artifact.so"


def run(
    artifact: Path,
    words: Words,
    repeat: int,
    variables: Mapping[str, str] | None = None,
) -> dict[str, Any]:
    """Returns the report's entry for a forward, with one thread on each rank."""
    report = artifact.with_name("report.json")
    options = [f"--repeat={repeat}", "--threads=1", f"--report={report}"]
    subprocess.run(
        [TOOLS / "seqpar-run", artifact, *words, *options],
        check=True,
        env={**os.environ, **(variables or {})},
    )
    return dict(json.loads(report.read_text())["calls"][0])


def measure_resident(command: Words) -> float:
    """The resident MiB of its largest process, mapped files included."""
    # A child starts with the peak of its parent, so a small one comes between.
    script = (
        "import resource, subprocess, sys; subprocess.check_call(sys.argv[1:]);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    return int(subprocess.check_output([sys.executable, "-c", script, *command])) / 1024


def measure_peak(artifact: Path, words: Words) -> float:
    return measure_resident([TOOLS / "seqpar-run", artifact, *words])


def measure_fma_peak() -> float:
    """The GFLOP/s of one core in f32, at this moment."""
    return float(subprocess.check_output([TOOLS / "fma-peak"]))


def get_ratio(tops: Sequence[float], bottoms: Sequence[float]) -> float:
    """Pairs of one turn share a spell of a noisy machine."""
    return statistics.median(a / b for a, b in zip(tops, bottoms, strict=True))


def format_noisy(value: float) -> str:
    """A time or a ratio of times, of which no more than two digits repeat."""
    return f"{Decimal(f'{value:.1e}'):,f}"


def format_table(rows: Sequence[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(it)} |" for it in rows]
    return "\n".join([lines[0], "|---" * len(rows[0]) + "|", *lines[1:]])
