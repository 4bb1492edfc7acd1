"""seqpar.parallelize with the caller's splits: plans, agreement, wrappers, release."""

import copy
import pickle

import pytest
import seqpar
import torch
import torch.distributed as dist
from models import Block, randomize
from planned_models import draw, make
from ranks import assert_parallel, assert_same, assert_same_gradients, catch, run_ranks
from torch import nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard

SPLITS = {"": {"x": 1}, "head": 1}


class Stack(nn.Module):
    def __init__(self, between=None):
        super().__init__()
        self.blocks, self.head = nn.ModuleList([Block(), Block()]), nn.Linear(8, 3)
        self.between = between

    def forward(self, x, scale=1.0):
        x = self.blocks[0](x * scale)
        x = self.between(self, x) if self.between else x
        return self.head(self.blocks[1](x))


def make_pair(between=None, **options):
    model = randomize(Stack(between))
    options = {"splits": SPLITS, "timeout": 60, **options}
    return seqpar.parallelize(copy.deepcopy(model), **options), model


def compare(ours, theirs, rows=9, plans=1):
    x = torch.randn(2, rows, 8, generator=torch.Generator().manual_seed(rows))
    assert_same(ours(x), theirs(x))
    assert_parallel(ours, plans)


def check_own_plans():
    seen = []

    def note_rows(model, x):
        if model is ours:
            seen.append(seqpar.get_plan(model).rows)
            total = seqpar.get_plan(model).all_reduce(x.shape[1])
            assert total == sum(seen[-1])
        return x

    ours, theirs = make_pair(note_rows)
    for rows in (9, 10, 9, 2):
        compare(ours, theirs, rows)
    assert seen == [(3, 3, 3), (4, 3, 3), (3, 3, 3), (1, 1, 0)]
    assert "only within its forward" in catch(seqpar.get_plan, ours)
    with torch.inference_mode():
        compare(*make_pair(ring=3))


def test_each_forward_makes_its_own_plan():
    run_ranks(3, check_own_plans)


def check_later_plan():
    ours, theirs = make_pair(lambda _, x: x[:, x[0, :, 0] > 0])
    for rows in (14, 14, 15):
        # For the second attention, and for the gather.
        compare(ours, theirs, rows, plans=3)
    assert (
        "'blocks.1': a length is first known in mid-forward"
        in seqpar.stats(ours)["remarks"][0]
    )


def test_length_that_depends_on_data_takes_another_plan_and_a_remark():
    run_ranks(3, check_later_plan)


def check_disagreement():
    (ours, theirs), rank = make_pair(), dist.get_rank()
    x = torch.randn(2, 9, 8)

    def expect(text, model, *args):
        errors = [None] * dist.get_world_size()
        dist.all_gather_object(errors, catch(model, *args))
        assert len(set(errors)) == 1
        assert text in errors[0], errors[0]
        compare(ours, theirs)

    expect("x is float32[2, 8, 8] on rank 1", ours, x[:, : 9 - rank % 2])
    expect("scale is 2.0 on rank 2", ours, x, float(rank))
    noise = torch.randn(x.shape, generator=torch.Generator().manual_seed(rank // 2))
    expect("the contents of 'x': rank 0 has other numbers than rank 2", ours, noise)
    for odd in (torch.nan, -torch.inf, -1e30):
        expect("the contents of 'x'", ours, noise.index_fill(1, torch.tensor(0), odd))
    assert "training is" in catch(ours.train(rank == 1), x)
    ours.eval()
    expect("rank 1: the device 'meta'", ours, x.to("meta" if rank == 1 else "cpu"))
    other, _ = make_pair()
    other(x)
    expect("different models", [ours, other][rank % 2], x)

    other, _ = make_pair()
    other.head.weight += rank == 1
    expect("the weight 'head.weight'", other, x)
    expect("the weight 'head.weight'", other, x)
    other.head.weight -= 1.0 * (rank == 1)
    assert_same(other(x), theirs(x))

    assert_same(ours(x * (1 + 1e-7 * rank)), theirs(x))
    unchecked, _ = make_pair(check_inputs=False)
    assert unchecked(noise).shape == (2, 9, 3)


def test_ranks_that_disagree_get_one_error_and_go_on():
    run_ranks(3, check_disagreement)


def check_failure():
    def fail(model, x):
        if model is ours and dist.get_rank() in failing:
            raise ValueError("out of luck")
        return x

    (ours, theirs), failing = make_pair(fail, timeout=500), [0, 1]
    with pytest.raises(ValueError, match="out of luck"):
        compare(ours, theirs)
    failing = []
    compare(ours, theirs)
    failing = [1]
    with pytest.raises((ValueError, seqpar.Error), match="out of luck"):
        compare(ours, theirs)
    dist.barrier()
    seqpar.release(ours)
    failing = []
    compare(seqpar.parallelize(ours, splits=SPLITS), theirs)


def test_exception_in_a_forward_reaches_the_other_ranks():
    run_ranks(2, check_failure)


def check_bad_plans():
    def refuse(splits, between=None):
        return catch(lambda: compare(*make_pair(between, splits=splits)))

    assert "has no _cp_plan" in refuse(None)
    assert "'tail', which is no submodule" in refuse({"tail": 1})
    assert "'y', which the model does not take" in refuse({"": {"y": 1}})
    assert "must be a dimension" in refuse({"": {"x": "rows"}})
    assert "splits dimension 3 of [2, 9, 8]" in refuse({"": {"x": 3}})
    assert "lacks a gather" in refuse({"": {"x": 1}})
    assert "multiplies split rows" in refuse(SPLITS, lambda _, x: x @ x.mT @ x)
    assert "join split rows" in refuse(
        SPLITS, lambda _, x: torch.cat([torch.ones(2, 1, 8), x], 1)
    )
    assert "must be the number of ranks" in catch(make_pair, ring=3)
    ours, _ = make_pair()
    assert "parallelized already" in catch(seqpar.parallelize, ours, splits=SPLITS)
    assert "cannot be copied" in catch(copy.deepcopy, ours)


def test_bad_plans_are_named():
    run_ranks(2, check_bad_plans)


def check_release():
    def describe():
        return [
            (sorted(vars(it)), len(it._forward_hooks), len(it._forward_pre_hooks))
            for it in model.modules()
        ]

    model = make("h3")
    before, config, keys = describe(), dict(model.config), list(model.state_dict())
    arguments = draw("h3", model, 9, 5)
    wanted = model(**arguments)
    for ring in (1, 2):
        assert seqpar.parallelize(model, ring=ring) is model
        assert_same(model(**arguments), wanted)
        assert (dict(model.config), list(model.state_dict())) == (config, keys)
        seqpar.release(model)
        assert describe() == before
    if dist.get_rank() == 0:
        assert_same(pickle.loads(pickle.dumps(model))(**arguments), wanted, 0)
    assert "what seqpar.compile or seqpar.parallelize" in catch(seqpar.stats, model)


def test_release_restores_the_model():
    run_ranks(2, check_release)


def check_data_parallel(wrapper):
    """Two videos, of other lengths, each on two ranks."""
    mesh = init_device_mesh("cpu", (2, 2), mesh_dim_names=("data", "rows"))
    theirs = make("wan")
    ours = seqpar.parallelize(copy.deepcopy(theirs), group=mesh.get_group("rows"))
    ours.enable_gradient_checkpointing()
    if wrapper == "ddp":
        wrapped = nn.parallel.DistributedDataParallel(ours)
    else:
        world = init_device_mesh("cpu", (4,))
        for block in ours.blocks:
            fully_shard(block, mesh=world)
        wrapped = fully_shard(ours, mesh=world)
    for _ in range(2):
        batches = [draw("wan", theirs, it, 5) for it in (9, 6)]
        with torch.enable_grad():
            wrapped(**batches[mesh.get_local_rank("data")])[
                0
            ].square().mean().backward()
            sum(theirs(**it)[0].square().mean() / 2 for it in batches).backward()
        assert_parallel(wrapped)
        found = [it.grad for it in ours.parameters()]
        found = [it.full_tensor() for it in found] if wrapper == "fsdp" else found
        assert_same(found, [it.grad for it in theirs.parameters()])
        for model in (ours, theirs):
            torch.optim.SGD(model.parameters(), 0.01).step()
            model.zero_grad()


@pytest.mark.parametrize("wrapper", ["ddp", "fsdp"])
def test_training_on_subgroups(wrapper):
    run_ranks(4, check_data_parallel, wrapper)


def check_mixed_precision(ring):
    ours, theirs = make_pair(ring=ring)
    x = torch.randn(2, 9, 8)
    for model in (ours, theirs):
        with torch.enable_grad():
            with torch.autocast("cpu", torch.bfloat16):
                output = model(x)
            assert output.dtype == torch.bfloat16
            output.float().square().mean().backward()
    assert_same_gradients(ours, theirs, 0.03)


@pytest.mark.parametrize("ring", [1, 2])
def test_training_under_autocast(ring):
    run_ranks(2, check_mixed_precision, ring)
