"""Runs clang-tidy on every source file of a build: run_clang_tidy.py BUILD JOBS.

A file that includes MLIR takes about 15 seconds. So, as ccache does, this skips a
file whose preprocessed text has passed before with the same checks.
"""

import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "seqpar-tidy"


def capture(*command: str | Path) -> bytes:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout


def get_flags(command: str) -> list[str]:
    """Keeps what clang needs of a GCC command, which is not its precompiled header."""
    flags = []
    words = iter(shlex.split(command))
    for word in words:
        if word == "-isystem":
            flags += [word, next(words)]
        elif word.startswith(("-D", "-I", "-std=", "-fno-")):
            flags.append(word)
        elif word == "-fopenmp":
            # Use GCC's omp.h, whose attribute clang knows only without arguments.
            headers = capture("gcc", "-print-file-name=include").decode().strip()
            flags += [word, f"-idirafter{headers}", "-D__malloc__(...)="]
    return flags


def check(source: str, flags: list[str], checks: bytes) -> bool:
    # Comments stay, since they can switch checks off.
    preprocess = ["-E", "-P", "-CC", "-dD", "-w", f"-fmacro-prefix-map={ROOT}=."]
    text = capture("clang-22", *preprocess, *flags, source)
    stamp = CACHE / hashlib.sha256(checks + text).hexdigest()
    if stamp.exists():
        return True
    result = subprocess.run(
        ["clang-tidy-22", "--quiet", source, "--", *flags],
        capture_output=True,
        text=True,
    )
    if result.returncode != 0:
        print(result.stdout + result.stderr, end="", flush=True)
        return False
    stamp.touch()
    return True


def main() -> int:
    build, jobs = Path(sys.argv[1]).resolve(), int(sys.argv[2])
    checks = capture("clang-tidy-22", "--version") + (ROOT / ".clang-tidy").read_bytes()
    sources = {
        entry["file"]: get_flags(entry["command"])
        for entry in json.loads((build / "compile_commands.json").read_text())
        if not Path(entry["file"]).resolve().is_relative_to(build)
    }
    CACHE.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(jobs) as pool:
        passed = list(pool.map(lambda it: check(it, sources[it], checks), sources))
    print(f"clang-tidy: {sum(passed)} of {len(passed)} files are clean")
    return 0 if passed and all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
