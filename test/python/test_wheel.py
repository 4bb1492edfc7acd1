"""The tools that the package carries, and the manual's examples of its calls."""

import sys

import harness
import pytest
import seqpar
from harness import execute
from support import SCRIPTS


@pytest.mark.parametrize("name", ["compile", "import", "opt", "run"])
def test_version_and_help(name):
    assert execute(SCRIPTS / f"seqpar-{name}", "--version").stdout.startswith(
        "seqpar 0"
    )
    assert "example:" in execute(SCRIPTS / f"seqpar-{name}", "--help").stdout.lower()


def test_tools_need_no_pytorch():
    script = (
        "import sys, seqpar._tools, seqpar._command; sys.exit('torch' in sys.modules)"
    )
    assert execute(sys.executable, "-c", script).returncode == 0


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
