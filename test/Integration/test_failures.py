"""A rank that fails or dies in mid-forward ends the others."""

import os
import signal
import subprocess
import time

import numpy as np
import pytest
from harness import PATIENCE, TOOLS, find_processes

# The last argument is an index into the first.
SOURCE = """
!t = tensor<?xf32>
func.func @forward(%x: !t, %trips: index {seqpar.replicated}, %at: index) -> (!t, f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %element = tensor.extract %x[%at] : !t
  %y = scf.for %i = %c0 to %trips step %c1 iter_args(%h = %x) -> !t {
    %next = seqpar.all_reduce max %h over <u> : !t
    scf.yield %next : !t
  }
  return %y, %element : !t, f32
}"""


def make_input(trips=1, at=0):
    return {"arg0": np.zeros(4, np.float32), "arg1": trips, "arg2": at}


def test_rank_that_fails_alone_ends_the_run(build):
    program = build(SOURCE, u=3)
    good = make_input()
    forwards = program.run_all([[good, good, make_input(at=9)], good], "--keep-going")
    assert len(forwards) == 1
    assert "rank 2: program.mlir" in forwards[0].error
    assert "index 9 (from 'arg2') is out of range" in forwards[0].error
    assert not find_processes(str(program.artifact))


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP])
def test_others_name_their_op_when_a_rank_is_lost(build, tmp_path, number):
    program = build(SOURCE, u=2)
    started = tmp_path / "started"
    command = [TOOLS / "seqpar-run", program.artifact, "--timeout=5"]
    command += ["--input", program.save_input(make_input()), "--output", started]
    command += ["--input", program.save_input(make_input(trips=2**60))]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as runner:
        try:
            while not started.exists():
                assert runner.poll() is None
                time.sleep(0.05)
            # Let the ranks get from the first forward into the endless one.
            time.sleep(1)
            ranks = [
                process
                for process, words in find_processes(str(started)).items()
                if words[1] == "--prepared-artifact"
            ]
            os.kill(max(ranks), number)
            _, errors = runner.communicate(timeout=PATIENCE)
        finally:
            runner.terminate()
    assert runner.returncode == 1
    assert "seqpar.all_reduce at program.mlir" in errors
    assert "waiting for rank" in errors
    assert not find_processes(str(started))
