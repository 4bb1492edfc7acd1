"""What the caller has on a GPU, on the doubles: gpu_of_caller.py ARTIFACT CHECK."""

import ctypes as c
import sys
from pathlib import Path

import numpy as np
from model_api import Instance, Model, describe
from model_on_doubles import (
    TO_DEVICE,
    TO_HOST,
    create_communicator,
    create_stream,
    cuda,
)
from test_model_api import get_error

LEGACY = c.c_void_p(1)


def call(model, stream, gpu=0, caller_gpu=0):
    """The upload is only enqueued, so a forward that does not follow it misses it."""
    x, data, size = np.float32([1, 2, 3, 4]), c.c_void_p(), c.c_size_t(16)
    assert cuda.cudaSetDevice(gpu) == 0
    assert cuda.cudaMalloc(c.byref(data), size) == 0
    assert cuda.cudaMemcpyAsync(data, x.ctypes, size, TO_DEVICE, stream) == 0
    assert cuda.cudaSetDevice(caller_gpu) == 0
    [y] = model.call(describe("x", x, data=data))
    current = c.c_int()
    assert (cuda.cudaGetDevice(c.byref(current)), current.value) == (0, caller_gpu)
    assert (
        cuda.cudaMemcpyAsync(x.ctypes, c.c_void_p(y.data), size, TO_HOST, stream) == 0
    )
    while cuda.cudaStreamQuery(stream) != 0:
        pass
    assert list(x) == [2, 6, 12, 20]


def default_stream():
    call(Model().load(artifact), LEGACY)


def gpu_of_the_stream():
    stream = create_stream(gpu=3)
    assert cuda.cudaSetDevice(1) == 0
    call(Instance(device=b"cuda", stream=stream).load(artifact), stream, 3, 1)


def gpus_that_differ():
    stream = create_stream(gpu=3)
    assert cuda.cudaSetDevice(2) == 0
    nccl = create_communicator()
    error = get_error(lambda: Model().load(artifact, stream=stream, nccl=nccl))
    assert error == "the stream is on GPU 3, but the NCCL communicator is on GPU 2"


def last_error():
    model, sizes = Model().load(artifact), (c.c_int64 * 1)(1 << 40)
    huge = describe("x", np.float32([1]), sizes=sizes)
    assert "out of memory" in get_error(lambda: model.call(huge))
    assert cuda.cudaGetLastError() == 0


artifact = Path(sys.argv[1])
globals()[sys.argv[2]]()
