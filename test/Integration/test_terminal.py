"""The tools as a person meets them: help, pipes, progress and Ctrl-C."""

import os
import pty
import re
import resource
import signal
import subprocess
import time
import tomllib
from contextlib import suppress
from itertools import product
from pathlib import Path

import pytest
from harness import (
    BLOCK_LOOP,
    PATIENCE,
    ROOT,
    TOOLS,
    assert_fails,
    find_processes,
    random,
    save,
    tool,
)


@pytest.mark.parametrize("name", ["seqpar-compile", "seqpar-opt", "seqpar-run"])
def test_help_and_version(name):
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    for option, text in [
        ("--help", f"Example:\n  {name} "),
        ("--version", f"seqpar {version}"),
    ]:
        result = tool(name, option)
        assert (result.returncode, text in result.stdout) == (0, True)


@pytest.mark.parametrize("name", ["-", "/dev/stdin"])
def test_module_on_standard_input(tmp_path, name):
    given = save(tmp_path / "in", {"x": random(1, 3, 6, 8), "layers": 1})
    words = [name, "--mesh=ulysses=2", "--input", given, "--output", tmp_path / "out"]
    result = tool("seqpar-run", *words, input=BLOCK_LOOP.read_text())
    assert (result.returncode, (tmp_path / "out").exists()) == (0, True), result.stderr


def test_output_that_does_not_fit_leaves_the_old_one(build, tmp_path):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    given = save(tmp_path / "in", {"x": random(1, 30, 6, 8), "layers": 1})
    (output := tmp_path / "out").write_text("old")
    for words in [
        ["seqpar-run", build(BLOCK_LOOP).artifact, "--input", given, "--output"],
        ["seqpar-compile", BLOCK_LOOP, "-o"],
        ["seqpar-opt", BLOCK_LOOP, "-o"],
    ]:
        assert_fails(tool(*words, output, preexec_fn=limit_files), "File too large")
        assert (output.read_text(), {*tmp_path.iterdir()}) == ("old", {given, output})


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def find_segments(text):
    """The files in /dev/shm that the processes with `text` have mapped."""
    maps = ""
    for process in find_processes(text):
        with suppress(OSError):
            maps += Path(f"/proc/{process}/maps").read_text()
    return [Path(it) for it in re.findall(r"/dev/shm/\S+", maps)]


@pytest.mark.parametrize(
    ("ranks", "moment", "number"),
    [
        *product([1, 2], ["compiling", "starting", "running"], [signal.SIGINT]),
        (2, "running", signal.SIGTERM),
    ],
)
def test_ctrl_c_leaves_no_ranks_and_no_files(tmp_path, ranks, moment, number):
    (scratch := tmp_path / "scratch").mkdir()
    given = save(tmp_path / "in", {"x": random(1, 64, 6, 8), "layers": 1 << 40})
    words = [BLOCK_LOOP, f"--mesh=ulysses={ranks}", "--input", given]
    terminal, other_end = pty.openpty()
    process = subprocess.Popen(
        [TOOLS / "seqpar-run", *words, "--output", scratch / "out"],
        env={**os.environ, "TMPDIR": str(scratch), "TERM": "xterm"},
        stderr=other_end,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    os.set_blocking(terminal, False)
    shown = bytearray()

    def shows(text):
        with suppress(BlockingIOError):
            shown.extend(os.read(terminal, 1 << 16))
        return text in shown

    try:
        wait_until(
            {
                "compiling": lambda: (
                    find_processes(str(scratch)) and any(scratch.iterdir())
                ),
                "starting": lambda: find_processes(f"--prepared-artifact\0{scratch}"),
                "running": lambda: shows(b"seqpar-run: forward 1 of 1 ("),
            }[moment]
        )
        segments = find_segments(str(scratch))
        os.killpg(process.pid, number)
        assert process.wait(PATIENCE) == 1
        wait_until(lambda: shows(b"seqpar-run: error: interrupted"))
        wait_until(lambda: not find_processes(str(scratch)))
        assert not any(it.exists() for it in segments)
        assert not list(scratch.iterdir())
    finally:
        process.kill()
        os.close(terminal)
        os.close(other_end)
