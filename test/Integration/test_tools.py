"""The command lines of seqpar-compile and seqpar-run, with good and bad input."""

import json
import os
import shutil
import sys

import numpy as np
import pytest
from harness import ROOT, TOOLS, assert_fails, execute, mpirun, save, tool
from numpy.testing import assert_array_equal
from safetensors.numpy import load_file

SOURCE = """
!t = tensor<?xf32>
func.func @forward(%x: !t {seqpar.name = "x"}) -> (!t {seqpar.name = "y"}) {
  %y = seqpar.all_reduce sum %x over <u> : !t
  return %y : !t
}
func.func @largest(%x: !t {seqpar.name = "x"}) -> (!t {seqpar.name = "y"}) {
  %y = seqpar.all_reduce max %x over <u> : !t
  return %y : !t
}"""


@pytest.fixture
def artifact(build):
    return build(SOURCE, u=2).artifact


@pytest.fixture
def module(artifact):
    return artifact.with_suffix(".mlir")


@pytest.fixture
def given(tmp_path):
    return f"--input={save(tmp_path / 'in', {'x': np.float32([1, 2])})}"


def test_module_is_compiled_and_leaves_no_temporary_files(module, given, tmp_path):
    scratch, output = tmp_path / "scratch", tmp_path / "résultat $(x).safetensors"
    scratch.mkdir()
    arguments = [module, "--mesh", "u=3", given, "--output", output]
    result = tool("seqpar-run", *arguments, env={**os.environ, "TMPDIR": str(scratch)})
    assert (result.returncode, result.stderr) == (0, "")
    assert_array_equal(load_file(output)["y"], [3, 6])
    assert not list(scratch.iterdir())


def test_runner_links_no_llvm():
    libraries = execute("ldd", TOOLS / "seqpar-run").stdout
    assert "libSeqparRuntime" in libraries
    assert "libLLVM" not in libraries
    assert "libMLIR" not in libraries


def test_joins_the_ranks_of_mpirun(module, given, tmp_path):
    arguments = [module, "--mesh=u=2", given, f"--output={tmp_path}/out{{rank}}"]
    assert mpirun(arguments, arguments).returncode == 0
    assert_array_equal(load_file(tmp_path / "out1")["y"], [2, 4])


@pytest.mark.parametrize("tasks", ["1", "2"])
def test_tasks_of_srun_without_mpi_are_refused(artifact, given, tasks):
    variables = {**os.environ, "SLURM_STEP_NUM_TASKS": tasks}
    result = tool("seqpar-run", artifact, given, env=variables)
    if tasks == "1":
        assert result.returncode == 0, result.stderr
    else:
        assert_fails(result, "srun started 2 tasks without MPI", "--mpi=pmix")


def test_launched_ranks_must_fit_the_mesh(artifact, given):
    assert_fails(mpirun(*[[artifact, given]] * 3), "has size 2", "launched ranks is 3")


def test_ranks_must_call_the_same_entry(artifact, given):
    result = mpirun([artifact, given], [artifact, given, "--entry=largest"])
    assert_fails(result, "'forward' on rank 0; 'largest' on rank 1")


def test_ranks_must_load_the_same_program(build, artifact, given):
    other = build(SOURCE.replace("sum", "min"), u=2).artifact
    assert_fails(mpirun([artifact, given], [other, given]), "different programs")


def test_report_counts_one_repetition(artifact, given, tmp_path):
    reports = []
    for repeat in (1, 4):
        path = tmp_path / "report.json"
        tool("seqpar-run", artifact, given, f"--repeat={repeat}", f"--report={path}")
        [call] = json.loads(path.read_text())["calls"]
        assert call.pop("seconds") > 0
        reports.append(call)
    counts = {
        "lengths": 1,
        "all_to_all": 0,
        "all_gather": 0,
        "all_reduce": 1,
        "shift": 0,
    }
    # Three words of the plan, and one float in each half of the reduction.
    assert reports == [{"error": None, "bytes_sent": 32, "collectives": counts}] * 2


def test_expect_prints_the_difference_and_applies_the_tolerance(
    artifact, given, tmp_path
):
    def compare(values, *options):
        expected = save(tmp_path / "expected", {"y": np.float32(values)})
        return tool("seqpar-run", artifact, given, "--expect", expected, *options)

    result = compare([2, 4.5], "--tolerance=0.5")
    assert result.returncode == 0
    assert result.stdout.startswith("largest absolute difference: 0.5 ")
    assert_fails(compare([2, 4.5]), "'y' differs", "by 0.5")
    assert_fails(compare([np.nan, 4], "--tolerance=1e9"), "NaN")
    assert_fails(compare([2, 4, 6]), "has shape [2], but")


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--input=gone.safetensors", "cannot open 'gone.safetensors': No such file"),
        ("--input=/", "it is a folder"),
        ("--weights=gone", "cannot open 'gone'"),
        ("--weights=w{rank}", "--weights does not take {rank}"),
        ("--expect=gone", "cannot open 'gone'"),
        ("--output=gone/out", "cannot write 'gone/out'"),
        ("--report=gone/report", "cannot write 'gone/report'"),
        ("--entry=gone", "no entry 'gone'; it has: forward, largest"),
        ("--mesh=u=3", "the artifact has the mesh 'u=2'"),
        ("--mesh=u", "--mesh takes AXIS=SIZE"),
        ("--device=cuda", "the artifact is for cpu"),
        ("--no-hoist", "compiled without that option"),
        ("--repeat=0", "--repeat must be at least 1"),
        ("--threads=many", "--threads"),
        ("--timeout=-1", "--timeout must be more than 0"),
        ("--unheard-of", "--unheard-of"),
    ],
)
def test_bad_option_of_the_runner(artifact, given, tmp_path, option, message):
    assert_fails(tool("seqpar-run", artifact, given, option, cwd=tmp_path), message)


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--mesh=v=2", "names the axis 'v', but the module's axes are <u>"),
        ("--mesh=u=0", 'the axis "u" must have a size of at least 1'),
        ("--mesh=u=2,u=2", "twice"),
        ("--mesh=u=two", "--mesh takes AXIS=SIZE"),
        ("--device=abacus", "the device 'abacus' is not supported"),
    ],
)
def test_bad_option_of_the_compiler(module, given, tmp_path, option, message):
    assert_fails(tool("seqpar-compile", module, "-o", tmp_path / "a", option), message)
    assert not (tmp_path / "a").exists()
    assert_fails(tool("seqpar-run", module, given, option), message)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "No such file"),
        ("", "the module has no entry"),
        ("this is not MLIR", "bad.mlir:1:1: error:"),
        ("func.func @f() {\n  %i = seqpar.rank over <u>\n  return\n}", "bad.mlir:2:8"),
    ],
)
def test_invalid_module(given, tmp_path, text, message):
    path = tmp_path / "bad.mlir"
    if text is not None:
        path.write_text(text)
    assert_fails(tool("seqpar-compile", path, "-o", tmp_path / "a"), message)
    assert_fails(tool("seqpar-run", path, given), message)


def test_compiler_does_not_overwrite_its_input(module):
    text = module.read_text()
    assert_fails(tool("seqpar-compile", module, "-o", module), "would overwrite")
    assert module.read_text() == text


def test_calls_that_would_inline_without_end_are_refused(tmp_path):
    def write(level, visibility="private"):
        calls = f"func.call @f{level + 1}() : () -> ()\n" * 2 * (level < 70)
        return f"func.func {visibility} @f{level}() {{ {calls} return }}\n"

    source = write(0, "") + "".join(map(write, range(1, 71)))
    result = tool("seqpar-compile", "-", "-o", tmp_path / "a.so", input=source)
    assert_fails(result, "'f0' would add more than 1000000 ops")


def test_check_of_layers_finds_an_include_from_above(tmp_path):
    core = shutil.copytree(ROOT / "runtime", tmp_path / "runtime") / "core"
    check = [sys.executable, ROOT / "scripts" / "check_layers.py", core]
    assert execute(*check).returncode == 0
    for name in ['"core/program/Context.h"', '"../program/Context.h"', "<cpu/Rows.h>"]:
        (core / "hal" / "New.h").write_text(f"#include {name}\n")
        assert_fails(execute(*check), "not in or below hal")
