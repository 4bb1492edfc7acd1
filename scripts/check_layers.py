"""Fails if a folder of runtime/core includes one above it, or a back end."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

LAYERS = ["base", "io", "hal", "instance", "collectives", "program"]
"""From the lowest to the highest."""


def find_faults(core: Path) -> Iterator[str]:
    siblings = [it.name for it in core.parent.iterdir() if it.is_dir()]
    for path in sorted(it for it in core.rglob("*") if it.is_file()):
        layer = path.relative_to(core).parts[0]
        if layer not in LAYERS:
            yield f"{path}: is in no layer"
            continue
        below = LAYERS[: LAYERS.index(layer) + 1]
        allowed = "|".join([*(f"core/{it}" for it in below), "seqpar-runtime"])
        pattern = r'(?m)^\s*#\s*include\s*([<"])(.*?)[>"]'
        for bracket, name in re.findall(pattern, path.read_text()):
            is_ours = bracket == '"' or name.split("/")[0] in siblings
            if is_ours and not re.fullmatch(rf"({allowed})/\w+\.h", name):
                yield f"{path}: includes {name}, which is not in or below {layer}"


if __name__ == "__main__":
    sys.exit("\n".join(find_faults(Path(sys.argv[1]))) or None)
