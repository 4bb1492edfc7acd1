"""Several models on one runtime instance, through the C API."""

import gc
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from h3_reference import MODULE, TINY, assert_close, load_call
from harness import execute
from model_api import (
    Allocate,
    Allocator,
    Instance,
    Release,
    describe,
    library,
    on_threads,
    to_array,
)
from test_model_api import SOURCE, X, get_error

WEIGHTED = """!t = tensor<2xf32>
func.func @forward(%x: !t {seqpar.name = "x"}) -> !t {
  %w = seqpar.parameter "w" : !t
  %y = arith.mulf %x, %w : !t
  return %y : !t
}"""


def make_allocator(live, offset=0):
    def allocate(_, size):
        memory = np.empty(size + 128, np.uint8)
        address = -(-memory.ctypes.data // 64) * 64 + offset
        live[address] = memory, size
        return address

    def release(_, address, size):
        assert live.pop(address)[1] == size

    return Allocator(None, Allocate(allocate), Release(release))


def test_two_artifacts_share_a_communicator_and_the_memory_of_the_caller(build):
    h3, small = build(MODULE, ulysses=2).artifact, build(SOURCE, u=2).artifact
    tensors, expected = load_call(19)

    def run(communicator):
        live = {}
        allocator = make_allocator(live)
        instance = Instance(communicator, allocator)
        first, second = instance.load(h3, weights=bytes(TINY)), instance.load(small)
        del instance
        [y] = second.call(describe("x", X))
        assert_close(first(tensors), expected, 2e-5)
        assert list(to_array(y)) == [3, 10]
        assert len(live) == len(expected) + 1

        call = (
            partial(second, {"x": X}) if communicator.rank else partial(first, tensors)
        )
        assert "model 1 on rank 0; model 2 on rank 1" in get_error(call)
        assert list(second({"x": X})["y"]) == [3, 10]
        return live, allocator

    left = on_threads(2, run)
    gc.collect()
    assert [live for live, _ in left] == [{}, {}]


def test_threads_take_turns(build):
    instance, artifact = Instance(), build(SOURCE, u=1).artifact

    def run(length):
        model, x = instance.load(artifact), np.arange(length, dtype=np.float32) % 9
        return all((model({"x": x})["y"] == x * x + x).all() for _ in range(200))

    with ThreadPoolExecutor(3) as pool:
        assert all(pool.map(run, [50_000, 50_001, 70_000]))


def test_weights_are_bound_at_each_call(build):
    model, x = Instance().load(build(WEIGHTED).artifact), [describe("x", X)]
    for w in (np.float32([3, 4]), np.float32([5, 6])):
        [y] = model.call_with_weights(x, [describe("w", w)])
        assert list(to_array(y)) == list(X * w)
    twice = partial(model.call_with_weights, x, [describe("w", X)] * 2)
    assert get_error(twice) == "the weight 'w' is given more than once"
    other = partial(model.call_with_weights, x, [describe("v", X)])
    assert "'w' is not among the given weights" in get_error(other)


def test_interruption_ends_all_models(build):
    instance, artifact = Instance(), build(SOURCE, u=1).artifact
    models = [instance.load(artifact) for _ in range(2)]
    library.seqparInstanceInterrupt(instance.handle, b"rank 7 is gone")
    for model in models:
        assert not model.is_ready()
        assert "interrupted: rank 7 is gone" in get_error(partial(model, {"x": X}))


def test_bad_options(build):
    artifact = build(SOURCE, u=1).artifact
    assert "not cpu or cuda" in get_error(lambda: Instance(device=b"tpu"))
    assert "not one of auto" in get_error(lambda: Instance(attention=b"flash"))
    assert "needs the device 'cuda'" in get_error(lambda: Instance(attention=b"hopper"))
    assert "needs both" in get_error(lambda: Instance(allocator=Allocator()))
    assert "has that one's" in get_error(lambda: Instance().load(artifact, threads=2))
    askew = make_allocator({}, offset=8)
    model = Instance(allocator=askew).load(artifact)
    assert "not aligned to 64 bytes" in get_error(partial(model, {"x": X}))
    del model


@pytest.mark.cuda
@pytest.mark.parametrize(
    "check", ["default_stream", "gpu_of_the_stream", "gpus_that_differ", "last_error"]
)
def test_gpu_of_the_caller(build, check):
    program, script = build(SOURCE, u=1), Path(__file__).with_name("gpu_of_caller.py")
    result = execute(
        sys.executable, script, program.artifact, check, env=program.environment
    )
    assert (result.returncode, result.stderr) == (0, "")
