"""The package on a real GPU, against PyTorch on the CPU.

With fewer GPUs than ranks, the ranks share one, and NCCL connects them by sockets.
"""

import copy
import os
import warnings

import models
import op_cases as cases
import pytest
import seqpar
import torch
import torch.distributed as dist
from architectures import ARCHITECTURES
from model_table import SIGNS, list_tensors
from ranks import assert_same, catch, run_ranks
from torch.nn.functional import scaled_dot_product_attention as attend
from torch.utils._pytree import tree_map_only

pytestmark = pytest.mark.skipif(not torch.cuda.device_count(), reason="it needs a GPU")

GPU = "cuda"
MESHES = [{it: 2} for it in SIGNS] + [{"ulysses": 3}, {"ring": 2, "ulysses": 2}]


def enter_gpu(function, *args):
    warnings.simplefilter("ignore")
    rank, gpus = dist.get_rank(), torch.cuda.device_count()
    os.environ["NCCL_SOCKET_IFNAME"] = "lo"
    if gpus < dist.get_world_size():
        os.environ["NCCL_HOSTID"] = f"rank{rank}"
    torch.cuda.set_device(rank % gpus)
    torch.backends.cudnn.allow_tf32 = False
    function(*args)


def run_on_gpus(size, function, *args):
    run_ranks(size, enter_gpu, function, *args)


def move(tree, place):
    return tree_map_only(torch.Tensor, lambda it: it.to(place), tree)


def compile_for_gpu(model, **options):
    return seqpar.compile(copy.deepcopy(model).to(GPU), timeout=120, **options)


def assert_as_on_cpu(compiled, model, arguments, tolerance=1e-4):
    found = compiled(**move(arguments, GPU))
    wanted = model(**copy.deepcopy(arguments))
    assert_same(move(list_tensors(found), "cpu"), list_tensors(wanted), tolerance)


def check_ops(name, dtype):
    def function(_, x, i):
        # A graph without attention would run in PyTorch.
        return *getattr(cases, name)(x, i), attend(*[x.float()] * 3)

    model = models.Formula(function)
    compiled = compile_for_gpu(model, strict=True)
    tolerance = 2**-7 if dtype == torch.bfloat16 else 1e-5
    for batch, rows in [(3, 7), (2, 9)]:
        arguments = torch.randn(batch, rows, 6).to(dtype), torch.randint(5, (rows,))
        found = move(compiled(*move(arguments, GPU)), "cpu")
        torch.testing.assert_close(found, model(*arguments), rtol=tolerance, atol=1e-5)


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        ("elementwise", torch.float32),
        ("elementwise", torch.bfloat16),
        ("integers", torch.float32),
        ("shapes", torch.float32),
        ("in_place", torch.float32),
        ("complex_numbers", torch.float32),
        ("lookups", torch.float32),
        ("dense", torch.float32),
        ("dense", torch.float64),
        ("attention", torch.float32),
    ],
    ids=str,
)
def test_ops(name, dtype):
    run_on_gpus(1, check_ops, name, dtype)


def check_architecture(name):
    architecture = ARCHITECTURES[name]
    model = architecture.make()
    compiled = compile_for_gpu(model)
    for size in range(2):
        assert_as_on_cpu(compiled, model, architecture.draw(model, size))
    assert seqpar.stats(compiled)["compilations"]


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_architecture(name):
    run_on_gpus(1, check_architecture, name)


def check_16_bits(dtype, attention):
    model = models.randomize(models.Decoder(head_size=128)).to(GPU, dtype)
    exact = copy.deepcopy(model).float()
    compiled = seqpar.compile(model, attention=attention, strict=True, timeout=120)
    for rows in (300, 1031):
        tokens = torch.randint(50, (2, rows)).to(GPU)
        wanted = exact(tokens)["logits"]
        ours, eager = (
            (it(tokens)["logits"] - wanted).norm() for it in (compiled, model)
        )
        assert ours <= 1.25 * eager


@pytest.mark.parametrize("attention", ["cudnn", "seqpar", "auto"])
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16], ids=str)
def test_16_bits_are_as_close_as_eager(dtype, attention):
    run_on_gpus(1, check_16_bits, dtype, attention)


def check_mesh(mesh):
    model = models.make_h3()
    compiled = compile_for_gpu(model, **mesh)
    for rows in (19, 46):
        assert_as_on_cpu(compiled, model, models.draw_h3(model, rows, batch=3))
        assert all(compiled.collectives[SIGNS[it]] for it in mesh)
    seqpar.release(compiled)


@pytest.mark.parametrize("mesh", MESHES, ids=str)
def test_mesh(mesh):
    run_on_gpus(torch.Size(mesh.values()).numel(), check_mesh, mesh)


def check_model_on_the_host():
    model = models.randomize(models.Decoder())
    compiled = seqpar.compile(model, tp=2, device=GPU, timeout=120)
    for rows in (9, 20):
        tokens = torch.randint(50, (2, rows))
        assert_same(compiled(tokens), model(tokens), 1e-4)
        model.layers[1].up.weight.mul_(0.5)


def test_model_on_the_host():
    run_on_gpus(2, check_model_on_the_host)


def check_streams_and_memory():
    model = models.randomize(models.Decoder())
    compiled, arguments = compile_for_gpu(model), models.draw_tokens(model, 40)
    assert_as_on_cpu(compiled, model, arguments)
    held = torch.cuda.memory_allocated()
    with torch.cuda.stream(torch.cuda.Stream()):
        tokens = torch.zeros(1, 40, dtype=torch.int64, device=GPU)
        source = arguments["tokens"].to(GPU)
        # A forward on another stream would read the zeros.
        torch.cuda._sleep(200_000_000)
        found = compiled(tokens=tokens.copy_(source))["logits"].cpu()
    assert_same(found, model(**arguments), 1e-4)
    del tokens, source
    assert torch.cuda.memory_allocated() == held


def test_current_stream_is_used_and_memory_returned():
    run_on_gpus(1, check_streams_and_memory)


def check_failures():
    model = models.randomize(models.Decoder())
    arguments = models.draw_tokens(model, 11)
    compiled, tokens = compile_for_gpu(model), arguments["tokens"].to(GPU)
    if dist.get_world_size() > 1:
        assert "tokens" in catch(compiled, tokens=(tokens + dist.get_rank()) % 50)
        assert_as_on_cpu(compiled, model, arguments)
    tokens[0, -1] = 50
    message = catch(compiled, tokens=tokens)
    assert "out of" in message or "another rank" in message, message
    arguments = models.draw_tokens(model, 11)
    assert_as_on_cpu(compile_for_gpu(model), model, arguments)


@pytest.mark.parametrize("ranks", [1, 2])
def test_gpu_is_usable_after_failures(ranks):
    run_on_gpus(ranks, check_failures)


def check_plain_calls(ring, attention):
    rank, rows = dist.get_rank(), [301, 170]
    q, k, v = torch.randn(3, 2, sum(rows), 4, 128).bfloat16()
    places = torch.arange(sum(rows))
    visible = places < torch.tensor([[400], [250]])
    distance = places[:, None] - places
    mesh = seqpar.Mesh(ring=ring, device=GPU, attention=attention, timeout=120)
    for options, mask in [
        ({}, None),
        ({"causal": True}, distance >= 0),
        ({"window": (40, 7)}, (distance <= 40) & (distance >= -7)),
        ({"key_mask": visible.split(rows, 1)[rank].to(GPU)}, visible[:, None, None]),
    ]:
        with mesh.plan(rows[rank]) as plan:
            own = (it.split(rows, 1)[rank].to(GPU) for it in (q, k, v))
            found = plan.parallel_attention(*own, **options)
        wanted = attend(*(it.float().transpose(1, 2) for it in (q, k, v)), mask)
        wanted = wanted.transpose(1, 2).split(rows, 1)[rank]
        assert (found.cpu() - wanted).norm() < 0.005 * wanted.norm(), options


@pytest.mark.parametrize("attention", ["auto", "seqpar"])
@pytest.mark.parametrize("ring", [1, 2])
def test_plain_calls(ring, attention):
    run_on_gpus(2, check_plain_calls, ring, attention)
