"""A rank of the package's native part on the doubles of CUDA: on_doubles.py FOLDER.

PyTorch cannot use the doubles, so this makes its tensors by hand.
"""

import ctypes
import sys
from pathlib import Path

import torch
import torch.distributed as dist
from safetensors.torch import load_file, save_file
from seqpar import _native
from seqpar._transport import Transport
from torch.utils.dlpack import to_dlpack

cuda = ctypes.CDLL("libcudart.so.13")
CUDA, TO_DEVICE, TO_HOST = 2, 1, 2


class Header(ctypes.Structure):
    """How a DLTensor begins."""

    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device_type", ctypes.c_int),
        ("device", ctypes.c_int),
    )


def get_header(capsule):
    get_pointer = ctypes.pythonapi.PyCapsule_GetPointer
    get_pointer.restype = ctypes.POINTER(Header)
    return get_pointer(ctypes.py_object(capsule), b"dltensor").contents


def copy(target, source, size, kind):
    pointers = [ctypes.c_void_p(it) for it in (target, source)]
    assert cuda.cudaMemcpyAsync(*pointers, ctypes.c_size_t(size), kind, stream) == 0
    while cuda.cudaStreamQuery(stream) != 0:
        pass


def upload(tensor):
    data, capsule = ctypes.c_void_p(), to_dlpack(tensor)
    assert (
        cuda.cudaMallocAsync(ctypes.byref(data), ctypes.c_size_t(tensor.nbytes), stream)
        == 0
    )
    copy(data.value, tensor.data_ptr(), tensor.nbytes, TO_DEVICE)
    header = get_header(capsule)
    header.data, header.device_type, header.device = data, CUDA, gpu
    return capsule


def download(array, like):
    tensor, capsule = torch.empty_like(like), array.__dlpack__()
    header = get_header(capsule)
    assert (header.device_type, header.device) == (CUDA, gpu)
    copy(tensor.data_ptr(), header.data, tensor.nbytes, TO_HOST)
    return tensor


dist.init_process_group("gloo")
folder, gpu, stream = Path(sys.argv[1]), dist.get_rank(), ctypes.c_void_p()
assert cuda.cudaSetDevice(gpu) == 0
assert cuda.cudaStreamCreateWithPriority(ctypes.byref(stream), 1, 0) == 0
given = load_file(folder / "given")
tokens, logits = given.pop("tokens"), given.pop("logits")

rank = _native.Rank(Transport(None, 120), gpu, 1)
rank.load(str(folder / "program.so"), {name: upload(it) for name, it in given.items()})
results = {"logits": download(rank.call([upload(tokens)])[0], logits)}
save_file(results, folder / f"results{gpu}")
del rank
dist.destroy_process_group()
