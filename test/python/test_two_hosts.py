"""Two hosts under torchrun, as network namespaces of this machine."""

import os
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

import harness
import pytest
from support import SCRIPTS


def ip(*words):
    result = harness.execute("ip", *words)
    assert result.returncode == 0, result.stderr


@pytest.fixture
def hosts():
    names = [f"seqpar-{os.getpid()}-{it}" for it in range(2)]
    with ExitStack() as stack:
        for name in names:
            if error := harness.execute("ip", "netns", "add", name).stderr:
                pytest.skip(f"this user cannot make a network namespace: {error}")
            stack.callback(ip, "netns", "delete", name)
        ends = [("link0", "netns", it) for it in names]
        ip("link", "add", *ends[0], "type", "veth", "peer", "name", *ends[1])
        for number, name in enumerate(names):
            ip("-n", name, "address", "add", f"10.0.0.{number + 1}/24", "dev", "link0")
            for link in ("lo", "link0"):
                ip("-n", name, "link", "set", link, "up")
        yield names


@pytest.mark.long
def test_minimax_h3_and_then_an_error_on_both_when_the_link_is_cut(hosts, tmp_path):
    variables = {
        "GLOO_SOCKET_IFNAME": "link0",
        "HF_HUB_OFFLINE": "1",
        "OMP_NUM_THREADS": "1",
        "PYTHONPATH": str(Path(harness.__file__).parent),
    }
    options = ["--nnodes=2", "--master-addr=10.0.0.1", "--master-port=29500"]
    script = Path(__file__).with_name("on_two_hosts.py")
    errors = [tmp_path / f"error{it}" for it in range(2)]
    with ExitStack() as stack:
        log, agents = stack.enter_context((tmp_path / "log").open("w")), []
        for number, name in enumerate(hosts):
            command = ["ip", "netns", "exec", name, SCRIPTS / "torchrun", *options]
            command += [f"--node-rank={number}", script, tmp_path]
            agents.append(
                subprocess.Popen(
                    command, env=os.environ | variables, stdout=log, stderr=log
                )
            )
            # Once their workers have ended, the agents wait for each other.
            stack.callback(agents[-1].wait)
            stack.callback(agents[-1].kill)
        deadline = time.monotonic() + harness.PATIENCE
        while not all(it.exists() for it in errors):
            assert all(it.poll() is None for it in agents), Path(log.name).read_text()
            assert time.monotonic() < deadline, "a rank has no error"
            time.sleep(0.1)
        while harness.find_processes(f"-u\0{script}\0{tmp_path}"):
            assert time.monotonic() < deadline, "a worker does not end"
            time.sleep(0.1)
    for rank, error in enumerate(errors):
        assert (
            f"timed out after 20 s while waiting for rank {1 - rank}"
            in error.read_text()
        )
