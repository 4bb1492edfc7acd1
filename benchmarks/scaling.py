"""Estimates the real MiniMax-H3 on 1 to 512 GPUs, and beside SGLang's published times.

Nothing runs on a GPU, and no weights are needed.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from support import TOOLS, format_table, write_real_h3

GPUS = [2**it for it in range(10)]
ROWS = [37_710, 109_062]
# Of the rows; the others are video.
TEXT, AUDIO = 200, 414

PUBLISHED_ROWS = 37_760
PUBLISHED = [
    ({"ring": 1, "ulysses": 4, "tp": 1}, 1.46),
    ({"ring": 1, "ulysses": 2, "tp": 2}, 1.54),
    ({"ring": 1, "ulysses": 8, "tp": 1}, 0.749),
    ({"ring": 2, "ulysses": 8, "tp": 1}, 0.477),
]

Estimate = dict[str, Any]


def estimate(
    module: Path, hardware: str, rows: int, ranks: int, pinned: dict[str, int]
) -> Estimate:
    """Returns the best mesh for one sample."""
    video = rows - TEXT - AUDIO
    sizes = {
        "hidden_states": f"1x{video}x96",
        "audio_hidden_states": f"1x{AUDIO}x32",
        "encoder_hidden_states": f"1x{TEXT}x5120",
        "timestep": 2,
        "timestep_indices": rows,
        "token_tags": rows,
        "position_ids": f"{rows}x3",
        "video_indices": video,
        "audio_indices": AUDIO,
        "text_indices": TEXT,
    }
    words = [f"--ranks={ranks}", f"--hardware={hardware}", "--json"]
    words += [f"--size={name}={it}" for name, it in sizes.items()]
    words += [f"--mesh={axis}={it}" for axis, it in {"batch": 1, **pinned}.items()]
    text = subprocess.check_output([TOOLS / "seqpar-estimate", module, *words])
    return dict(json.loads(text)["meshes"][0])


def describe(mesh: dict[str, int]) -> str:
    used = ",".join(f"{axis}={it}" for axis, it in mesh.items() if it > 1)
    return f"`{used}`" if used else "One GPU"


def compare_with_published(module: Path) -> str:
    table = [["Mesh", "SGLang", "Estimate", "Difference"]]
    for mesh, seconds in PUBLISHED:
        ranks = mesh["ring"] * mesh["ulysses"] * mesh["tp"]
        ours = estimate(module, "h200", PUBLISHED_ROWS, ranks, mesh)["seconds"]
        times = [f"{it:.3g} s" for it in (seconds, ours)]
        table.append([describe(mesh), *times, f"{ours / seconds - 1:+.0%}"])
    return format_table(table)


def tabulate(best: list[Estimate]) -> str:
    parts = ["seconds", "attention", "products", "kernels", "exchanges"]
    table = [["GPUs", "Mesh", "ms", *map(str.title, parts[1:]), "GB"]]
    for gpus, it in zip(GPUS, best, strict=True):
        times = [f"{1000 * it[part]:,.0f}" for part in parts]
        memory = f"{it['memory_bytes'] / 1e9:.0f}"
        table.append([str(gpus), describe(it["mesh"]), *times, memory])
    return format_table(table)


def draw(curves: dict[int, list[Estimate]], hardware: str, path: Path) -> None:
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "seqpar"})
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    figure.suptitle(
        f"Estimated, not measured: MiniMax-H3 on {hardware.upper()}s, fastest mesh"
    )
    time, memory = figure.subplots(1, 2)
    for rows, best in curves.items():
        seconds = [it["seconds"] for it in best]
        [line] = time.loglog(GPUS, seconds, "o-", label=f"{rows:,} rows")
        time.loglog(GPUS, [seconds[0] / it for it in GPUS], ":", color=line.get_color())
        memory.semilogx(GPUS, [it["memory_bytes"] / 1e9 for it in best], "o-")
    time.plot([], [], "k:", label="Perfect scaling")
    time.legend(frameon=False)
    time.set(ylabel="Seconds for a forward")
    time.yaxis.set_major_formatter("{x:g}")
    memory.set(ylabel="GB on each GPU", ylim=(0, None))
    for panel in (time, memory):
        panel.set(xlabel="GPUs", xticks=GPUS, xticklabels=GPUS)
        panel.minorticks_off()
        panel.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hardware", default="h200")
    parser.add_argument("--output", type=Path, default=Path("build/scaling.svg"))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(write_real_h3(Path(folder)), check=True)
        module = Path(folder) / "h3.mlir"
        print(compare_with_published(module))
        curves = {
            rows: [estimate(module, options.hardware, rows, it, {}) for it in GPUS]
            for rows in ROWS
        }
    for rows, best in curves.items():
        print(f"\n{rows:,} rows\n\n{tabulate(best)}")
    draw(curves, options.hardware, options.output)


if __name__ == "__main__":
    main()
