"""A rank of the package's GPU path on the doubles of CUDA: on_doubles.py FOLDER.

PyTorch cannot use the doubles. So the tensors stay on the CPU, and a stand-in for
PyTorch's part copies them to the doubles and back.
"""

import ctypes as c
import os
import sys
import weakref
from pathlib import Path

import models
import pytest
import seqpar
import torch
import torch.distributed as dist
from harness import TOOLS
from host_kernels import build_host_kernels
from seqpar import _attention
from seqpar._backend import binding, programs, session
from seqpar._device import CPU, Device
from seqpar._dtypes import DTYPES
from torch.nn.functional import scaled_dot_product_attention

cuda = c.CDLL("libcudart.so.13")
TO_DEVICE, TO_HOST = 1, 2
blocks, mirrors = weakref.WeakSet(), {}


def create_stream():
    created = c.c_void_p()
    assert cuda.cudaStreamCreateWithPriority(c.byref(created), 1, 0) == 0
    return created


def copy(target, source, size, kind):
    pointers = [c.c_void_p(it) for it in (target, source)]
    assert cuda.cudaMemcpyAsync(*pointers, c.c_size_t(size), kind, stream) == 0


def wait():
    while cuda.cudaStreamQuery(stream) != 0:
        pass
    cuda.cudaGetLastError()


def download(tensor, address):
    wait()
    copy(tensor.data_ptr(), address, tensor.nbytes, TO_HOST)
    wait()
    return tensor


class Block:
    def __init__(self, size):
        data = c.c_void_p()
        assert cuda.cudaMallocAsync(c.byref(data), c.c_size_t(size), stream) == 0
        self.address = data.value
        weakref.finalize(self, lambda: cuda.cudaFreeAsync(data, stream)).atexit = False


class Double(Device):
    def get_stream(self):
        return stream.value

    def allocate(self, size):
        blocks.add(block := Block(size))
        return block, block.address

    def view(self, tensor):
        address, *rest = CPU.view(tensor)
        storage = tensor.untyped_storage()
        if storage.data_ptr() not in mirrors:
            block = Block(storage.nbytes() + 1)
            copy(block.address, storage.data_ptr(), storage.nbytes(), TO_DEVICE)
            mirrors[storage.data_ptr()] = block, storage
        block, _ = mirrors[storage.data_ptr()]
        return block.address + address - storage.data_ptr(), *rest

    def adopt(self, result):
        block, offset, dtype, sizes, _ = result
        tensor = torch.empty(sizes, dtype=DTYPES[dtype])
        return download(tensor, block.address + offset * tensor.itemsize)


def compile_with_host_kernels(text, flags):
    library = folder / f"kernels{rank}.{len(libraries)}.so"
    module = library.with_suffix(".mlir")
    module.write_text(text)
    build_host_kernels(TOOLS, module, library, [flags[0].removeprefix("--")])
    libraries.append(str(library))
    os.environ["SEQPAR_DOUBLES_KERNELS"] = ":".join(libraries)
    return find_artifact(text, flags)


def check(compiled, model, tokens):
    ours, theirs = compiled(tokens)["logits"], model(tokens)["logits"]
    torch.testing.assert_close(ours, theirs, atol=2e-5, rtol=0)
    assert not blocks
    assert cuda.cudaGetLastError() == 0


def attend_plainly(mesh):
    x, visible = torch.randn(1, 9, 4, 8), torch.arange(9)[None] != 2
    own = slice(0, 5) if rank == 0 else slice(5, 9)
    with mesh.plan(own.stop - own.start) as plan:
        results = [
            plan.parallel_attention(*[x[:, own]] * 3, key_mask=visible[:, own])
            for _ in range(3)
        ]
    whole = scaled_dot_product_attention(*[x.transpose(1, 2)] * 3, visible)
    for it in results:
        download(it, gpu.view(it)[0])
        torch.testing.assert_close(it, whole.transpose(1, 2)[:, own], atol=2e-5, rtol=0)


def choose_engines():
    x = torch.ones(1, 2, 2, 8, dtype=torch.bfloat16)
    for engine, kernel in [("hopper", "attendHopper"), ("seqpar", "attendMma")]:
        start = len(read_log())
        with seqpar.Mesh(device="cuda", attention=engine).plan(2) as plan:
            plan.parallel_attention(x, x, x)
        [launch] = [it for it in read_log()[start:] if "launch attend" in it]
        assert kernel in launch


def keep_weights_on_the_host(model, tokens):
    def count_weights():
        start = len(read_log())
        check(compiled, model, tokens)
        events = [it.split() for it in read_log()[start:]]
        return sum(int(it[2]) for it in events if it[1] == "upload") / everything

    everything = sum(it.nbytes for it in model.parameters())
    compiled = seqpar.compile(model, tp=2, device="cuda")
    assert 0.5 < count_weights() < 0.56
    assert count_weights() < 0.01
    # A second program finds the first one's pieces.
    tokens = tokens[:1].clone()
    assert count_weights() < 0.01
    model.layers[1].up.weight.data.mul_(0.5)
    assert 0.5 < count_weights() < 0.56
    down = model.layers[0].down
    old = down.weight
    down.weight = torch.nn.Parameter(old.data)
    down.weight[1, 1] = 9
    assert count_weights() > 0.5
    down.weight = torch.nn.Parameter(old.data.T.contiguous().T)
    count_weights()
    down.weight.data.mul_(0.5)
    assert count_weights() > 0.5
    seqpar.release(compiled)


def read_log():
    return (folder / f"log.{rank}").read_text().splitlines()


def main():
    global stream
    first, second = (models.randomize(models.Decoder()) for _ in range(2))
    second.bfloat16().float()
    tokens = models.draw_tokens(first, 9, batch=2)["tokens"]
    compiled = [seqpar.compile(it) for it in (first, second)]
    mesh = seqpar.Mesh(device="cuda")
    check(compiled[0], first, tokens)
    stream = create_stream()
    check(compiled[1], second, tokens[:1])
    start = len(read_log())
    attend_plainly(mesh)
    (folder / f"plain{rank}").write_text("\n".join(read_log()[start:]))
    check(compiled[0], first, tokens)
    (folder / f"shared{rank}").write_text("\n".join(read_log()))
    assert not compiled[0]._seqpar.session.user.ranks.generation.transport.gloo
    choose_engines()
    keep_weights_on_the_host(models.randomize(models.Decoder()), tokens)

    with pytest.raises(seqpar.Error, match="different models"):
        compiled[rank](tokens[: 2 - rank])
    # NCCL tells the other rank nothing, and the time-out is ten minutes.
    x = torch.ones(1, 2, 2, 8)
    with (
        pytest.raises(seqpar.Error, match="the layout is 'xyzw'"),
        mesh.plan(2) as plan,
    ):
        plan.parallel_attention(x, x, x, layout=["bshd", "xyzw"][rank])
    dist.barrier()
    del mesh, plan
    libraries.append(libraries[0])
    os.environ["SEQPAR_DOUBLES_KERNELS"] = ":".join(libraries)
    check(compiled[0], first, tokens)
    seqpar.release(compiled[0])
    assert read_log()[-1].endswith("nccl-destroy")


dist.init_process_group("gloo")
folder, rank, libraries = Path(sys.argv[1]), dist.get_rank(), []
assert cuda.cudaSetDevice(rank) == 0
stream, gpu = create_stream(), Double(torch.device("cuda", rank))
for module in (_attention, session):
    module.find_device = lambda _: gpu
pack, binding.pack = binding.pack, lambda tensor, _: pack(tensor, CPU.place)
find_artifact, programs.find_artifact = (
    programs.find_artifact,
    compile_with_host_kernels,
)
with torch.no_grad():
    main()
dist.destroy_process_group()
