"""Writes the reference of the public ops and passes: write_reference.py [FOLDER].

The pages go to docs/ by default. A test fails while those there are stale.

The text is that of the .td files. Each public pass also has an example in docs/passes/,
on which seqpar-opt is run. That is a module with these comments, each at the margin:

    // RUN: OPTIONS     The pass, and then any clean-ups. `not` first expects an error.
    // SHOW: @NAME      Shows only this function of the result.
    // Any other        Says what to see in the result.
"""

import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TOOLS = Path(os.environ.get("SEQPAR_TOOLS", ROOT / "build" / "bin"))
LLVM_TOOLS = Path(os.environ.get("SEQPAR_LLVM_TOOLS", "/usr/lib/llvm-22/bin"))
NOTICE = "<!-- Written by scripts/write_reference.py. Edit its sources instead. -->\n\n"
WIDTH = 100

INTRODUCTION = """# Passes

[`seqpar-opt`](tools.md#seqpar-opt) runs each of these passes on a module, and its
`--seqpar-pipeline` runs them together with internal ones. The page of the
[dialect](ops.md) explains the ops, and terms such as mesh, group and forward.

Each example is a file in the folder `passes/` beside this page. Its result is what
`seqpar-opt` prints, with long lines folded. `--canonicalize` and `--cse` are MLIR's own
clean-ups, which keep a result short.

| Pass | Job |
|---|---|
"""


def generate(action: str, file: str) -> str:
    paths = [f"-I{it}/include" for it in (ROOT, LLVM_TOOLS.parent)]
    source = ROOT / "include" / "seqpar" / file
    text = subprocess.check_output(
        [LLVM_TOOLS / "mlir-tblgen", action, *paths, source], text=True
    )
    return re.sub(r"<!--.*-->\n|\[TOC\]\n", "", text)


def run_passes(module: str, options: list[str]) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [TOOLS / "seqpar-opt", *options], input=module, capture_output=True, text=True
    )


def fold(line: str) -> str:
    """Moves the types at the end of a long op to a line of their own."""
    op, colon, types = line.rpartition(" : ")
    if len(line) <= WIDTH or not colon or op.count("(") != op.count(")"):
        return line
    indent = len(line) - len(line.lstrip())
    return f"{op}\n{' ' * (indent + 4)}: {types}"


def take_function(module: str, name: str) -> str:
    [function] = re.findall(rf"(?ms)^  func\.func {name}\(.*?^  }}$", module)
    return textwrap.dedent(function)


def show_example(name: str) -> str:
    path = ROOT / "docs" / "passes" / f"{name.removeprefix('seqpar-')}.mlir"
    if not path.exists():
        sys.exit(f"the public pass --{name} needs an example in {path}")
    source = path.read_text()
    module = re.sub(r"(?m)^//.*\n", "", source)
    settings = dict(re.findall(r"(?m)^// (RUN|SHOW): (.*)", source))
    note = "\n".join(re.findall(r"(?m)^// (?!RUN:|SHOW:)(.*)", source))
    command = settings["RUN"].removeprefix("not ")
    is_refused = command != settings["RUN"]

    result = run_passes(module, command.split())
    if result.returncode != is_refused:
        sys.exit(f"{path}: the exit status is {result.returncode}\n{result.stderr}")
    if result.stdout == run_passes(module, command.split()[1:]).stdout:
        sys.exit(f"{path}: the pass makes no difference")

    if is_refused:
        # Another test has the modules of the manual pass this check.
        before = "<!-- not run: write_reference.py requires it to be refused -->\n"
        after = f"`{command}` refuses it:\n\n```text\n{result.stderr.strip()}\n```"
    else:
        before, text, part = "", result.stdout.strip(), ""
        if function := settings.get("SHOW"):
            text, part = take_function(text, function), f", `{function}` is"
        folded = "\n".join(map(fold, text.splitlines()))
        after = f"After `{command}`{part}:\n\n```mlir\n{folded}\n```"
    before += f"```mlir\n{module}```"
    return f"\n### Example\n\nBefore:\n\n{before}\n\n{after}\n\n{note}\n"


def describe_passes() -> str:
    text = "".join(
        generate("-gen-pass-doc", f"{it}/Passes.td")
        for it in ("Transforms", "Conversion")
    )
    rows, sections = "", ""
    pattern = r"(?ms)^### `-([\w-]+)`\s+_([^\n]*)_$(.*?)(?=^### |\Z)"
    for name, summary, body in re.findall(pattern, text):
        if not summary.startswith("Internal: "):
            rows += f"| [`--{name}`](#--{name}) | {summary} |\n"
            sections += f"\n## `--{name}`\n\n_{summary}_{body.replace('#### ', '### ')}"
            sections += show_example(name)
    return INTRODUCTION + rows + sections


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
