"""The package on the processes of torchrun; see on_ranks.py."""

import json
import os
import socket
from pathlib import Path

import harness
import models
import pytest
import seqpar
from safetensors.numpy import load_file
from support import SCRIPTS, get_distance, to_numpy


def start(ranks, *command, environment=os.environ):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    variables = {
        "GLOO_SOCKET_IFNAME": "lo",
        "HF_HUB_OFFLINE": "1",
        "PYTHONPATH": str(Path(harness.__file__).parent),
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


def torchrun(function, ranks, folder):
    """Returns the errors that the ranks caught, which must be the same on all."""
    start(ranks, Path(__file__).with_name("on_ranks.py"), function, folder)
    errors = [json.loads((folder / str(it)).read_text()) for it in range(ranks)]
    assert errors == errors[:1] * ranks
    return errors[0]


def test_drop_in_module(tmp_path):
    at_first_call, lengths, dtypes, names, gradients = torchrun(
        "run_drop_in", 2, tmp_path
    )
    assert "hidden_states is float32[1, 11, 16] on rank 0" in at_first_call
    assert "19 on rank 0; 20 on rank 1" in lengths
    assert "timestep is float64[2] on rank 1" in dtypes
    assert names.startswith("rank 1: ")
    assert "'unknown'" in names
    assert gradients.startswith("rank 1: seqpar has no backward pass")


def test_plain_calls(tmp_path):
    errors = torchrun("run_plain_calls", 4, tmp_path)
    assert errors == ["the ranks disagree on step: 0 on ranks 0, 1, 2; 1 on rank 3"] * 3


def test_example_of_the_readme(tmp_path):
    script = tmp_path / "example.py"
    script.write_text(*harness.find_blocks("README.md", "python"))
    assert start(2, script).stdout.count("torch.Size([1, ") == 2


def test_examples_of_the_manual(tmp_path):
    blocks = harness.find_blocks("docs/pytorch.md", "python")
    (script := tmp_path / "example.py").write_text("".join(blocks))
    printed = start(2, script).stdout
    assert printed.count("torch.Size([1, 19, 64])") == printed.count("[9, 10]") == 2


@pytest.mark.skipif(not harness.HAS_CUDA, reason="seqpar was built without CUDA")
def test_weights_on_a_gpu_and_nccl_beside_a_process_group(tmp_path):
    model = models.randomize(models.Decoder())
    arguments = models.draw_tokens(model, 9, batch=2)
    (tmp_path / "model.mlir").write_text(seqpar.import_model(model, kwargs=arguments))
    program = harness.Program(
        tmp_path, tmp_path / "model.mlir", "--device=cuda", ring=1, ulysses=2
    )
    expected = to_numpy(model(**arguments))
    harness.save(
        tmp_path / "given", to_numpy(model.state_dict() | arguments) | expected
    )
    start(
        2,
        Path(__file__).with_name("on_doubles.py"),
        tmp_path,
        environment=program.environment,
    )
    assert get_distance(load_file(tmp_path / "results1"), expected) < 2e-5
    assert "send-receive" in [event for _, event in program.read_log()]
