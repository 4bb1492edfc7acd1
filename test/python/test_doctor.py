"""python -m seqpar, on whole and on damaged installations."""

import os
import re
import shutil
import socket
import sys
from pathlib import Path

import harness
import pytest
import seqpar
import torch
from harness import execute
from ranks import catch, run_ranks
from seqpar._doctor import probes, ranks, report
from seqpar._libraries import list_libraries

PACKAGE = Path(seqpar.__path__[0])
needs_cuda = pytest.mark.skipif(
    not harness.HAS_CUDA, reason="seqpar was built without CUDA"
)


def read_report(result):
    parts = re.findall(r"(?m)^(\S.{18}) (.*(?:\n +.*)*)", result.stdout)
    return {name.strip(): " ".join(text.split()) for name, text in parts}


def test_libraries_are_listed_with_their_places(tmp_path):
    [native] = PACKAGE.glob("_native*.so")
    assert list_libraries(native)["libc.so.6"].is_file()
    # Apart from the package, it cannot find the runtime.
    assert None in list_libraries(shutil.copy(native, tmp_path)).values()
    with pytest.raises(OSError, match="ldd cannot read"):
        list_libraries(__file__)


def test_report_of_this_installation():
    result = execute(sys.executable, "-m", "seqpar")
    found = read_report(result)
    assert result.returncode == 0, result.stdout
    assert found["Runtime"] == "loads"
    assert found["PyTorch"].startswith(f"{torch.__version__}, built for ")
    assert found["seqpar-run"] == "runs a module on 2 ranks"
    for device in ["CPU", "CUDA"][: 1 + harness.HAS_CUDA]:
        assert found[f"Compiler for {device}"].startswith("works (seqpar 0")


def copy_without_libraries(folder):
    """Returns a command for a package without lib/, and a Python without PyTorch."""
    ignored = shutil.ignore_patterns("bin", "lib", "share")
    shutil.copytree(PACKAGE, folder / "seqpar", ignore=ignored)
    (folder / "seqpar" / "bin").symlink_to(PACKAGE / "bin")
    python = folder / "venv" / "bin" / "python"
    execute(sys.executable, "-m", "venv", "--without-pip", folder / "venv", check=True)
    return ["env", f"PYTHONPATH={folder}", python, "-m", "seqpar"]


def test_report_needs_no_pytorch_and_no_library(tmp_path):
    command = copy_without_libraries(tmp_path)
    result = execute(*command, env=os.environ | {"CUDA_HOME": str(tmp_path)})
    found = read_report(result)
    assert (result.returncode, result.stderr) == (1, "")
    assert re.match(r"MISSING: .*libSeqparRuntime.*cannot open", found["Runtime"])
    assert re.match(r"MISSING: .*'torch' needed for: .*\[torch\]", found["PyTorch"])
    assert found["Model folders"].startswith("MISSING: diffusers is not installed")
    assert found["Compiler for CPU"].startswith("works")
    assert re.match(r"MISSING: .*has no bin/ptxas.*\[cuda", found["Compiler for CUDA"])
    assert found["CUDA back end"].startswith("MISSING: seqpar was built without CUDA")
    assert found["GPUs"].startswith("not checked")


def test_probe_that_crashes_or_hangs_is_an_error():
    assert catch(report.run, 60, "sh", "-c", "kill -ILL $$") == (
        "crashed: Illegal instruction"
    )
    assert catch(report.run, 0.1, "sleep", "600") == "no answer after 0.1 s"


@needs_cuda
@pytest.mark.parametrize(
    ("settings", "code", "text"),
    [
        ({"gpus": 2}, 0, "CUDA 13.0\nGPU 0: Double, sm_90\nGPU 1: Double, sm_90\n"),
        ({"gpus": 1, "architecture": 75}, 1, "GPU 0: Double, sm_75, which is too old"),
        ({"driver": 12080}, 1, "the driver is for CUDA 12.8"),
        ({"driver": 0}, 1, "there is no NVIDIA driver"),
    ],
)
def test_gpus_on_the_doubles(settings, code, text):
    command = [sys.executable, "-m", probes.__name__, "probe_gpus"]
    result = execute(*command, env=harness.use_doubles(**settings))
    assert result.returncode == code
    assert text in result.stdout + result.stderr


def test_gpu_is_used_only_with_the_back_end_and_by_one_rank(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "set_device", lambda _: None)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda _: "Double")
    monkeypatch.setattr(probes, "CUDA_BACK_END", Path(__file__))
    device, description = ranks.choose_device()
    assert device.type == "cpu"
    assert f"the CUDA back end does not load: {__file__}: invalid ELF" in description

    monkeypatch.setattr(ranks, "load_cuda_back_end", lambda: None)
    monkeypatch.setenv("LOCAL_RANK", "1")
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "2")
    assert ranks.choose_device() == (torch.device("cuda", 1), "GPU 1, Double")
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "3")
    assert "needs a GPU of its own, and it has 2" in catch(ranks.choose_device)


def attend_wrongly_on_one_rank():
    attend = seqpar.Plan.parallel_attention
    for error, text in [(1e-3, "by 1.0e-03"), (torch.nan, "by nan")]:
        seqpar.Plan.parallel_attention = lambda *args, error=error, **kwargs: (
            attend(*args, **kwargs) + (error if torch.distributed.get_rank() else 0)
        )
        assert text in catch(ranks.compare_attention, torch.device("cpu"), 60)


def test_wrong_rows_of_one_rank_fail_all_ranks():
    run_ranks(2, attend_wrongly_on_one_rank)


def test_rank_that_waits_in_vain_says_so():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    variables = {
        "TORCHELASTIC_RUN_ID": "test",
        "RANK": "0",
        "WORLD_SIZE": "2",
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": str(port),
        "CUDA_VISIBLE_DEVICES": "",
    }
    command = [sys.executable, "-m", "seqpar", "--timeout=0.5"]
    result = execute(*command, env=os.environ | variables)
    harness.assert_fails(result, "error: cannot reach the other ranks: ", "1/2 clients")


@pytest.mark.parametrize(
    "use", ["seqpar.parallelize", "import seqpar._backend.entry", "main(['.', '-o-'])"]
)
def test_old_pytorch_is_named(tmp_path, use):
    (tmp_path / "torch.py").write_text("__version__ = '2.9.1+cu128'")
    script = f"import seqpar; from seqpar._command import main; {use}"
    result = execute(sys.executable, "-c", script, cwd=tmp_path)
    harness.assert_fails(result, "2.10 or later, and this is PyTorch 2.9.1+cu128")
