"""The C API on the doubles of CUDA: model_on_doubles.py ARTIFACT own|given OFFSET.

The argument starts OFFSET bytes into its allocation.
"""

import ctypes as c
import struct
import sys
from pathlib import Path

import numpy as np
from model_api import Model, define, describe

cuda, nccl = c.CDLL("libcudart.so.13"), c.CDLL("libnccl.so.2")
TO_DEVICE, TO_HOST = 1, 2


def create_stream(gpu):
    stream = c.c_void_p()
    assert cuda.cudaSetDevice(gpu) == 0
    assert cuda.cudaStreamCreateWithPriority(c.byref(stream), 1, 0) == 0
    return stream


def create_communicator():
    communicator, unique = c.c_void_p(), define(bytes=c.c_char * 128)()
    assert nccl.ncclGetUniqueId(c.byref(unique)) == 0
    # Its size, magic number and version, and that it blocks.
    config = struct.pack("NIIi100x", 120, 0xCAFEBEEF, 0, 1)
    assert nccl.ncclCommInitRankConfig(c.byref(communicator), 1, unique, 0, config) == 0
    return communicator


def main(artifact, kind, offset):
    x, data, stream = np.float32([1, 2, 3, 4]), c.c_void_p(), create_stream(gpu=0)
    size = c.c_size_t(x.nbytes)
    communicator = create_communicator() if kind == "given" else None
    model = Model().load(artifact, stream=stream, nccl=communicator)

    # The upload is only enqueued, so a forward on another stream would miss it.
    assert (
        cuda.cudaMallocAsync(c.byref(data), c.c_size_t(x.nbytes + offset), stream) == 0
    )
    data.value += offset
    assert cuda.cudaMemcpyAsync(data, x.ctypes, size, TO_DEVICE, stream) == 0
    [y] = model.call(describe("x", x, data=data))
    assert (
        cuda.cudaMemcpyAsync(x.ctypes, c.c_void_p(y.data), size, TO_HOST, stream) == 0
    )
    while cuda.cudaStreamQuery(stream) != 0:
        pass
    print(x)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]))
