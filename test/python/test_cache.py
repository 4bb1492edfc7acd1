"""The cache on disk, and the line of progress."""

import errno
import os
import pty
import select
import shutil
import stat
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import seqpar
import torch
from models import Block, Formula
from seqpar._backend import cache, programs, recipe_cache
from seqpar._backend.cache import Cache, make_key
from seqpar._progress import PROGRESS
from torch.testing import assert_close

pytestmark = pytest.mark.usefixtures("_without_gradients")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("SEQPAR_CACHE_DIR", str(tmp_path / "new" / "cache ü"))
    return tmp_path / "new" / "cache ü"


@pytest.fixture
def work(monkeypatch):
    """The names of the costly functions that have been called."""
    names = []

    def watch(owner, name):
        function = getattr(owner, name)
        monkeypatch.setattr(
            owner, name, lambda *it: names.append(name) or function(*it)
        )

    watch(recipe_cache, "write_recipe")
    watch(programs, "run_compiler")
    return names


def run(model, rows=(5,)):
    compiled = seqpar.compile(model)
    for x in (torch.randn(2, it, 8) for it in rows):
        assert_close(compiled(x), model(x))
    assert compiled.collectives["all_gather"]
    return seqpar.stats(compiled)


def test_second_compilation_does_no_work_unless_the_entries_are_damaged(folder, work):
    model = Formula(lambda it, x: it.block(it.block(x).sort(1)[0] * torch.tensor(2.0)))
    first = run(model)
    assert (first["compilations"], len(first["remarks"]), len(work)) == (2, 1, 3)
    files = list(folder.iterdir())
    assert {stat.S_IMODE(it.stat().st_mode) for it in files} == {0o600}
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    assert (run(model), len(work)) == (first, 3)

    shutil.copy(files[0], files[1])
    files[0].write_bytes(files[0].read_bytes()[:-1])
    files[2].write_bytes(b"")
    assert (run(model), len(work)) == (first, 6)
    assert (run(model), len(work)) == (first, 6)


def test_recipe_from_disk_keeps_the_guards_of_its_trace(work, monkeypatch):
    write = recipe_cache.write_recipe

    def write_with_guard(source, inputs, sequence):
        x = next(it.value for it in inputs if it.is_tensor and not it.is_weight)
        bool(x.shape[1] < 8)
        return write(source, inputs, sequence)

    monkeypatch.setattr(recipe_cache, "write_recipe", write_with_guard)
    run(Block())
    run(Block(), rows=(6, 7))
    assert work.count("write_recipe") == 1
    run(Block(), rows=(6, 9))
    assert work.count("write_recipe") == 2


def test_dtype_that_autocast_would_take_tells_recipes_apart():
    def forward(self, x):
        with torch.autocast("cpu"):
            return self.block(x) @ x.mT

    for dtype in (torch.float16, torch.bfloat16):
        torch.set_autocast_dtype("cpu", dtype)
        assert seqpar.compile(Formula(forward))(torch.randn(2, 5, 8)).dtype == dtype


def test_full_disk_costs_a_warning_and_leaves_nothing(folder, monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(cache.os, "replace", fail)
    with pytest.warns(UserWarning, match="cache ü' as its cache: No space left"):
        run(Block())
    assert not list(folder.iterdir())


def test_nothing_is_read_that_others_could_have_written(folder):
    key = make_key("a")
    Cache().write(key, b"code")
    assert Cache().read(key) == b"code"
    (folder / key).chmod(0o620)
    assert Cache().read(key) is None
    (folder / key).chmod(0o600)
    folder.chmod(0o777)
    with pytest.warns(UserWarning, match="others may write to it"):
        assert Cache().read(key) is None


def test_size_is_bounded_and_the_last_used_stay(folder, monkeypatch):
    monkeypatch.setenv("SEQPAR_CACHE_MB", "1")
    disk, keys = Cache(), [make_key(it) for it in range(4)]
    (folder / "the user's").write_bytes(bytes(2 << 20))
    for age, key in enumerate(keys[:3]):
        disk.write(key, bytes(300_000))
        os.utime(folder / key, (age, age))
    assert disk.read(keys[0])
    disk.write(keys[3], bytes(300_000))
    assert [bool(disk.read(it)) for it in keys] == [True, False, True, True]
    assert (folder / "the user's").exists()
    monkeypatch.setenv("SEQPAR_CACHE_MB", "lots")
    with pytest.raises(seqpar.Error, match="SEQPAR_CACHE_MB must be a whole number"):
        run(Block())


def test_of_concurrent_ranks_one_compiles(work):
    text = seqpar.import_model(Block(), [torch.randn(2, 5, 8)])
    with ThreadPoolExecutor(4) as pool:
        artifacts = set(pool.map(lambda _: programs.find_artifact(text, []), range(4)))
    assert (len(artifacts), work) == (1, ["run_compiler"])


def test_compilers_are_told_apart_by_content_alone(tmp_path, monkeypatch):
    def describe(name, library):
        tools = tmp_path / name / "bin"
        for path, text in [("bin/compiler", ""), ("lib/libSeqparTools.so", library)]:
            (tmp_path / name / path).parent.mkdir(parents=True)
            (tmp_path / name / path).write_text(text)
        os.utime(tools / "compiler", (0, name == "later"))
        monkeypatch.setattr(programs, "TOOLS", tools)
        monkeypatch.setattr(programs, "COMPILER", tools / "compiler")
        return programs.describe_toolchain.__wrapped__()

    assert describe("later", "1") == describe("first", "1") != describe("other", "2")


def test_long_compilation_shows_its_progress_on_a_terminal(monkeypatch):
    reader, writer = pty.openpty()
    compile_module, shown = programs.run_compiler, []

    def wait_for_line(*args):
        while b"compiling" not in b"".join(shown):
            assert select.select([reader], [], [], 60)[0]
            shown.append(os.read(reader, 1000))
        return compile_module(*args)

    with open(writer, "w") as terminal, open(reader, "rb", buffering=0) as screen:
        monkeypatch.setattr(sys, "stderr", terminal)
        monkeypatch.setenv("TERM", "xterm")
        monkeypatch.setattr(programs, "run_compiler", wait_for_line)
        run(Block())
        assert b"\r\033[Kseqpar: compiling (" in b"".join(shown)
        assert screen.read(10000).endswith(b"\r\033[K\r")
    assert not PROGRESS.steps
