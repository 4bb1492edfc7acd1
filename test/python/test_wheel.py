"""The tools that the package carries, and the manual's examples of its calls."""

import os
import subprocess
import sys

import harness
import pytest
import seqpar
from harness import execute
from seqpar._backend import programs
from seqpar._tools import TOOLKIT_FILES, make_environment
from support import SCRIPTS

FOR_CUDA = ["--device=cuda", "--mesh=ulysses=2"]


@pytest.mark.parametrize("name", ["compile", "import", "opt", "run"])
def test_version_and_help(name):
    assert execute(SCRIPTS / f"seqpar-{name}", "--version").stdout.startswith(
        "seqpar 0"
    )
    assert "example:" in execute(SCRIPTS / f"seqpar-{name}", "--help").stdout.lower()


def test_closed_pipe_ends_a_tool_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer) as closed:
        result = subprocess.run(
            [SCRIPTS / "seqpar-opt", harness.BLOCK_LOOP],
            stdout=closed,
            stderr=subprocess.PIPE,
        )
    assert result.returncode != 0
    assert result.stderr == b""


def test_runner_starts_without_ldd():
    result = execute(SCRIPTS / "seqpar-run", "--version", env={"PATH": "/none"})
    assert result.stdout.startswith("seqpar 0"), result.stderr


def test_tools_need_no_pytorch():
    script = (
        "import sys, seqpar._tools, seqpar._command; sys.exit('torch' in sys.modules)"
    )
    assert execute(sys.executable, "-c", script).returncode == 0


def test_tools_find_nvidia_packages_in_any_folder_of_python(tmp_path, monkeypatch):
    files = [f"{top}/{it}" for top in ("a/nvidia/cu13", "own") for it in TOOLKIT_FILES]
    for name in [*files, "partial/bin/ptxas", "b/nvidia/nccl/lib/a.so", "a/nvidia.py"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    monkeypatch.setattr(sys, "path", [str(tmp_path / it) for it in "ab"])
    monkeypatch.setenv("LD_LIBRARY_PATH", "/first")
    for chosen, expected in [("own", "own"), ("partial", "a/nvidia/cu13")]:
        monkeypatch.setenv("CUDA_HOME", str(tmp_path / chosen))
        assert make_environment() == os.environ | {
            "CUDA_HOME": str(tmp_path / expected),
            "LD_LIBRARY_PATH": f"/first:{tmp_path}/b/nvidia/nccl/lib",
        }


@pytest.mark.parametrize("has_files", [False, True])
def test_bad_toolkit_is_an_error_and_no_reason_to_run_in_pytorch(
    tmp_path, monkeypatch, has_files
):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "ptxas").symlink_to("/bin/false")
    if has_files:
        (tmp_path / "bin" / "fatbinary").symlink_to("/bin/false")
        (tmp_path / "nvvm" / "libdevice").mkdir(parents=True)
        (tmp_path / "nvvm" / "libdevice" / "libdevice.10.bc").write_text("")
    monkeypatch.setenv("CUDA_HOME", str(tmp_path))
    monkeypatch.setattr(sys, "path", [])
    cause = "ptxas" if has_files else "has no bin/fatbinary"
    with pytest.raises(seqpar.Error, match=f"(?s)^cannot compile the model: .*{cause}"):
        programs.run_compiler(harness.BLOCK_LOOP.read_text(), FOR_CUDA)


def test_example_runs_from_the_package_alone(tmp_path):
    example = f"{seqpar.__path__[0]}/share/seqpar/examples/minimax-h3"
    call = f"{example}/tiny/calls/rows19"
    result = execute(
        *[SCRIPTS / "seqpar-run", f"{example}/forward.mlir", "--mesh=ulysses=2"],
        *[f"--weights={example}/tiny", "--tolerance=2e-5"],
        *[f"--input={call}.in.safetensors", f"--expect={call}.out.safetensors"],
    )
    assert result.returncode == 0, result.stderr


def test_commands_of_the_manual(tmp_path):
    (tmp_path / "examples").symlink_to(harness.EXAMPLES)
    [commands] = harness.find_blocks("docs/pytorch.md", "sh")
    script = f'PATH="{SCRIPTS}:$PATH"\n{commands}'
    result = execute("bash", "-ec", script, cwd=tmp_path)
    assert "largest absolute difference" in result.stdout, result.stderr
    assert result.returncode == 0
