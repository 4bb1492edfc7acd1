"""Checks and times seqpar.parallelize, under torchrun: DEVICE ROWS HEADS."""

import copy
import os
import statistics
import sys
import time

import seqpar
import torch
import torch.distributed as dist
from torch import nn
from torch.nn.functional import scaled_dot_product_attention

SPLITS = {"": {"x": 1}, "blocks.1": 1}
TURNS = 5


class Block(nn.Linear):
    def __init__(self, heads, is_causal):
        super().__init__(128 * heads, 3 * 128 * heads)
        self.is_causal = is_causal

    def forward(self, x):
        q, k, v = super().forward(x).unflatten(-1, (3, -1, 128)).permute(2, 0, 3, 1, 4)
        y = scaled_dot_product_attention(q, k, v, is_causal=self.is_causal)
        return x + y.transpose(1, 2).flatten(2)


class Model(nn.Module):
    def __init__(self, heads):
        super().__init__()
        self.blocks = nn.Sequential(Block(heads, False), Block(heads, True))

    def forward(self, x):
        return self.blocks(x)


def make_pair(heads, dtype, **options):
    torch.manual_seed(0)
    model = Model(heads).to(device, dtype)
    ours = seqpar.parallelize(
        copy.deepcopy(model), splits=SPLITS, timeout=60, **options
    )
    return ours, model


def differentiate(model, x):
    """Returns the output, and the mean of the ranks' gradients of a weight."""
    output = model(x)
    [gradient] = torch.autograd.grad(output.square().sum(), model.blocks[0].weight)
    dist.all_reduce(gradient := gradient.float().cpu())
    return output.detach().float(), gradient / dist.get_world_size()


def check(dtype, compiles=False, **options):
    ours, theirs = make_pair(3, dtype, **options)
    for block in ours.blocks if compiles else ():
        block.compile(fullgraph=True, backend="aot_eager")
    for rows in (67, 130, 67):
        x = torch.randn(2, rows, 3 * 128, device=device, dtype=dtype)
        results = [differentiate(it, x) for it in (ours, theirs)]
        for found, wanted in zip(*results, strict=True):
            error = (found - wanted).norm() / wanted.norm()
            assert error < (1e-4 if dtype == torch.float32 else 0.02), (error, options)
        counts = seqpar.stats(ours)["collectives"]
        assert (counts["lengths"], counts["all_gather"]) == (1, 1), counts
    seqpar.release(ours)


def time_forward(model, x):
    dist.barrier()
    start = time.perf_counter()
    model(x).sum().item()
    return time.perf_counter() - start


@torch.no_grad()
def report_speed(rows, heads, attention):
    ours, theirs = make_pair(heads, torch.bfloat16, attention=attention)
    x = torch.randn(1, rows + 1, 128 * heads, device=device, dtype=torch.bfloat16)
    ratios = [time_forward(theirs, x) / time_forward(ours, x) for _ in range(1 + TURNS)]
    if dist.get_rank() == 0:
        print(
            f"{dist.get_world_size()} ranks, attention={attention}: "
            f"{statistics.median(ratios[1:]):.2f} times as fast as one device"
        )
    seqpar.release(ours)


device = sys.argv[1]
if device == "cuda":
    torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
dist.init_process_group("gloo")
for dtype in (torch.float32, torch.bfloat16):
    check(dtype)
    check(dtype, attention="seqpar")
    check(dtype, ring=dist.get_world_size())
with torch.cuda.stream(torch.cuda.Stream() if device == "cuda" else None):
    check(torch.float32, compiles=True)
for attention in (None, "seqpar"):
    report_speed(*map(int, sys.argv[2:]), attention)
dist.destroy_process_group()
