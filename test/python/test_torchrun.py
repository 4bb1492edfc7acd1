"""The package on the processes of torchrun; see on_ranks.py."""

import json
import os
import socket
from collections import Counter
from pathlib import Path

import harness
import pytest
import torch
from support import SCRIPTS

EXAMPLES = harness.ROOT / "examples" / "pytorch"


def start(ranks, *command, environment=os.environ):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    variables = {
        "GLOO_SOCKET_IFNAME": "lo",
        "HF_HUB_OFFLINE": "1",
        "PYTHONPATH": f"{Path(harness.__file__).parent}:{EXAMPLES}",
    }
    result = harness.execute(
        SCRIPTS / "torchrun",
        f"--nproc-per-node={ranks}",
        "--master-addr=127.0.0.1",
        f"--master-port={port}",
        *command,
        env=environment | variables,
        cwd=harness.ROOT,
    )
    assert result.returncode == 0, result.stderr
    return result


def torchrun(function, ranks, folder, script="on_ranks.py"):
    """Returns the errors that the ranks caught, which must be the same on all."""
    start(ranks, Path(__file__).with_name(script), function, folder)
    errors = [json.loads((folder / str(it)).read_text()) for it in range(ranks)]
    assert errors == errors[:1] * ranks
    return errors[0]


def test_drop_in_module(tmp_path):
    at_first_call, lengths, dtypes, names, gradients = torchrun(
        "run_drop_in", 2, tmp_path
    )
    assert "hidden_states is float32[1, 11, 16] on rank 0" in at_first_call
    assert "audio_hidden_states is float32[1, 3, 6] on rank 0" in lengths
    assert "timestep is float64[2] on rank 1" in dtypes
    assert names.startswith("rank 1: ")
    assert "'unknown'" in names
    assert gradients.startswith("rank 1: seqpar has no backward pass")


def test_plain_calls(tmp_path):
    errors = torchrun("run_plain_calls", 4, tmp_path)
    assert errors == ["the ranks disagree on step: 0 on ranks 0, 1, 2; 1 on rank 3"] * 3


@pytest.mark.long
def test_one_rank_fails_at_each_step_of_the_first_call(tmp_path):
    assert (
        torchrun("run_steps_of_the_first_call", 3, tmp_path, "failing_ranks.py") == 10
    )


def test_one_rank_fails_at_each_round_of_messages_and_each_allocation(tmp_path):
    assert torchrun("run_rounds_and_allocations", 3, tmp_path, "failing_ranks.py") > 15


@pytest.mark.parametrize(
    "function",
    [
        "run_recovery",
        pytest.param("run_plans_out_of_step", marks=pytest.mark.long),
        pytest.param("run_twins", marks=pytest.mark.long),
    ],
)
def test_ranks_go_on_after_an_error(tmp_path, function):
    assert torchrun(function, 3, tmp_path, "failing_ranks.py") is None


def test_check_of_the_ranks():
    on_cpu = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    printed = start(3, "-m", "seqpar", environment=on_cpu).stdout
    assert printed.count("uses the CPU, since PyTorch sees no GPU") == 3
    assert printed.count("passed on CPUs over Gloo: an attention over 63 rows") == 1


@pytest.mark.parametrize(
    "page",
    [it for it in harness.PAGES if harness.find_blocks(it, "python")],
    ids=lambda it: it.name,
)
def test_python_of_the_manual_runs_on_two_ranks(tmp_path, page):
    printed_by_each_rank = {
        "README.md": ["torch.Size([1, "],
        "first-pipeline.md": [it.strip() for it in harness.find_blocks(page, "text")],
        "parallelize.md": ["'lengths': 1, 'all_to_all': 2,"],
        "pytorch.md": ["torch.Size([1, 19, 64])", "torch.Size([1, 23, 64])", "[9, 10]"],
    }[page.name]
    script = tmp_path / "example.py"
    script.write_text("".join(harness.find_blocks(page, "python")))
    printed = start(2, script).stdout
    assert {printed.count(it) for it in printed_by_each_rank} == {2}, printed


@pytest.mark.long
def test_pipelines_give_one_devices_pixels_with_each_feature(tmp_path):
    start(2, Path(__file__).with_name("on_pipelines.py"), tmp_path)


def test_example_of_a_pipeline():
    printed = start(3, EXAMPLES / "pipeline.py").stdout
    assert "'lengths': 1, 'all_to_all': 4" in printed


def test_example_of_training_follows_one_devices_losses():
    lines = start(3, EXAMPLES / "train_lora.py").stdout.splitlines()
    losses = [float(it.split()[1]) for it in lines[-20:]]
    assert sum(losses[-5:]) < 0.9 * sum(losses[:5])


@pytest.mark.long
def test_gpu_check_of_parallelize_passes_on_the_cpu():
    script = harness.ROOT / "test/cuda/check/check_parallelize.py"
    assert "times as fast as one device" in start(2, script, "cpu", 64, 2).stdout


@pytest.mark.skipif(not harness.HAS_CUDA, reason="seqpar was built without CUDA")
@pytest.mark.skipif(
    torch.version.cuda is not None,
    reason="this PyTorch loads CUDA's real libraries, which displace the doubles",
)
@pytest.mark.long
def test_two_models_and_plain_calls_share_one_instance_on_a_gpu(tmp_path):
    doubles = harness.use_doubles(log=tmp_path / "log", folder=tmp_path)
    start(2, Path(__file__).with_name("on_doubles.py"), tmp_path, environment=doubles)

    def read_events(name):
        lines = (tmp_path / name).read_text().splitlines()
        return [it.split(maxsplit=1)[1] for it in lines]

    for rank in range(2):
        events = Counter(read_events(f"shared{rank}"))
        assert (events["nccl-init"], events["nccl-split"]) == (1, 0)
        plain = read_events(f"plain{rank}")
        plan, end = (i for i, it in enumerate(plain) if it == "all-gather")
        assert plain[plan + 1] == "wait"
        attentions = Counter(plain[plan + 2 : end])
        assert (attentions["send-receive"], attentions["wait"]) == (2 * 3, 0)
