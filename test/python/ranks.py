"""Runs a function on several ranks, which are forked with their imports done."""

import multiprocessing
import os
import tempfile
import time
import traceback
import warnings
from pathlib import Path

import pytest
import seqpar
import torch
import torch.distributed as dist
from torch.utils._pytree import tree_leaves

CONTEXT = multiprocessing.get_context("forkserver")
CONTEXT.set_forkserver_preload(
    [
        "diffusers.models.transformers",
        "diffusers.pipelines.flux.pipeline_flux",
        "peft",
        "pytest",
        "seqpar._models",
        "torch._dynamo",
        "transformers.models.llama.modeling_llama",
    ]
)
PATIENCE_SECONDS = 600


def serve(rank, size, folder, function, args):
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.set_num_threads(1)
    torch.manual_seed(0)
    warnings.simplefilter("ignore", FutureWarning)
    try:
        dist.init_process_group(
            "gloo", f"file://{folder}/store", rank=rank, world_size=size
        )
        with torch.no_grad():
            function(*args)
        dist.barrier()
    except BaseException:
        Path(folder, f"failure{rank}").write_text(traceback.format_exc())
        os._exit(1)


def run_ranks(size, function, *args):
    with tempfile.TemporaryDirectory() as folder:
        processes = [
            CONTEXT.Process(target=serve, args=(it, size, folder, function, args))
            for it in range(size)
        ]
        for it in processes:
            it.start()
        deadline = time.monotonic() + PATIENCE_SECONDS
        while (codes := [it.exitcode for it in processes]).count(None):
            if any(codes) or time.monotonic() > deadline:
                break
            time.sleep(0.05)
        for it in processes:
            it.kill()
            it.join()
        failures = sorted(Path(folder).glob("failure*"), key=os.path.getmtime)
        if codes != [0] * size:
            first = failures[0].read_text() if failures else ""
            pytest.fail(f"exit codes {codes}\n{first}", pytrace=False)


def assert_same(ours, theirs, tolerance=2e-5):
    ours, theirs = (
        [it for it in tree_leaves(tree) if torch.is_tensor(it)]
        for tree in (ours, theirs)
    )
    assert theirs
    for found, wanted in zip(ours, theirs, strict=True):
        limit = tolerance * max(
            float(wanted.detach().abs().max()) if wanted.numel() else 0, 1
        )
        torch.testing.assert_close(found, wanted, atol=limit, rtol=0)


def assert_parallel(model, plans=1):
    counts = seqpar.stats(model)["collectives"]
    assert counts["lengths"] == plans, counts
    assert counts["all_to_all"] + counts["shift"] > 0, counts


def average(tensor):
    total = tensor.clone()
    dist.all_reduce(total)
    return total / dist.get_world_size()


def assert_same_gradients(ours, theirs, tolerance=2e-5):
    """Also clears them."""
    pairs = [
        (found.grad, wanted.grad)
        for found, wanted in zip(ours.parameters(), theirs.parameters(), strict=True)
        if wanted.grad is not None
    ]
    found, wanted = (
        torch.cat([it.flatten() for it in side]) for side in zip(*pairs, strict=True)
    )
    assert_same(average(found).to(wanted.dtype), wanted, tolerance)
    ours.zero_grad()
    theirs.zero_grad()


def catch(function, *args, **kwargs):
    with pytest.raises(seqpar.Error) as raised:
        function(*args, **kwargs)
    return str(raised.value)
