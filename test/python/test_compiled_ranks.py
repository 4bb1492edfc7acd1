"""Compiled models on ranks that do not keep pace, or do not agree."""

import copy
import warnings

import model_table
import pytest
import seqpar
import stateful_modules
import torch
import torch.distributed as dist
from models import Block, Formula
from ranks import assert_parallel, assert_same, catch, run_ranks
from torch import nn


def compare(compiled, model, *args):
    assert_same(compiled(*args), model(*args))
    assert_parallel(compiled)


def check_recompiling():
    rank, model = dist.get_rank(), nn.Sequential(Block(), Block())
    for compiled in [
        seqpar.compile(model, timeout=120),
        torch.compile(model, backend="seqpar", options={"ring": 2, "timeout": 120}),
    ]:
        for rows in (5, 7):
            compare(compiled, model, torch.randn(2, rows, 8))
        # With torch.compile, this rank's next graph is for one size only.
        if rank == 1:
            torch._dynamo.reset()
        for rows in (9, 11):
            compare(compiled, model, torch.randn(2, rows, 8))
        remarks = seqpar.stats(compiled)["remarks"]
        assert all("they compile for each size" in it for it in remarks)
        assert bool(remarks) != isinstance(compiled, seqpar.CompiledModule)
        x = torch.randn(2, 11, 8)
        compare(compiled, model, x.mT.contiguous().mT if rank else x)


def test_ranks_may_recompile_at_different_times():
    run_ranks(2, check_recompiling)


def check_two_sequences():
    model = Formula(lambda it, x, y: (it.block(x), it.block(it.block(y))))
    # A second model finds the first one's recipes on disk.
    for calls in [[(30, 5, 1), (5, 30, 2)], [(6, 40, 2)]]:
        compiled = seqpar.compile(model)
        for first, second, attentions in calls:
            compare(compiled, model, *(torch.randn(2, it, 8) for it in (first, second)))
            assert compiled.collectives["all_to_all"] == 2 * attentions
    compiled = seqpar.compile(Formula(lambda it, x, y: (it.block(x), it.block(y))))
    compiled(torch.randn(2, 9, 8), torch.randn(2, 12, 8))
    assert compiled.collectives["all_to_all"] == 4


def test_only_a_short_sequence_stays_whole():
    run_ranks(2, check_two_sequences)


def check_contents():
    rank, model, x = dist.get_rank(), Block(), torch.randn(2, 7, 8)
    twin = copy.deepcopy(model)
    twin.weight.neg_()
    for compile in [
        seqpar.compile,
        lambda it, **options: torch.compile(it, backend="seqpar", options=options),
    ]:
        compiled = compile(model)
        assert "the contents of 'x': rank 0 has" in catch(compiled, x + rank)
        compare(compiled, model, x * (1 + rank * 1e-7))
        model.bias += rank
        assert "the weight 'bias'" in catch(compiled, x)
        model.bias -= rank
        compare(compiled, model, x)
        compare(other := compile(twin), twin, x)
        assert "the ranks" in catch([compiled, other][rank], x)
        assert "[2, 7, 8] on rank 0" in catch(compiled, x[:, rank:])
        compile(model, check_inputs=False)(x + rank)

    noisy = seqpar.compile(Formula(lambda it, x: it.block(x + torch.randn_like(x))))
    scaled = seqpar.compile(Formula(lambda it, x: it.block(x * it.by), by=2 + rank))
    assert "differ in an attribute" in catch(scaled, x)
    torch.manual_seed(rank)
    assert "the result of aten.randn_like" in catch(noisy, x)


def test_ranks_that_hold_other_numbers_get_an_error():
    run_ranks(2, check_contents)


def check_branches():
    def forward(self, x):
        if self.skips:
            return x
        x = self.block(x)
        torch._dynamo.graph_break()
        if self.fails:
            raise OSError("a planted fault")
        return self.block(x)

    rank, x = dist.get_rank(), torch.randn(2, 7, 8)
    model = Formula(forward, skips=rank == 1, fails=False)
    compiled = seqpar.compile(model, timeout=120)
    warnings.simplefilter("ignore")
    assert_same(compiled(x), model(x))
    remarks = "".join(seqpar.stats(compiled)["remarks"])
    assert ["another rank ran no attention", "no attention was found"][rank] in remarks
    model.skips = False
    assert_same(compiled(x), model(x))
    assert_parallel(compiled, plans=2)
    model.fails = rank == 1
    with pytest.raises([seqpar.Error, OSError][rank], match="a planted fault"):
        compiled(x)
    dist.barrier()


def test_ranks_that_take_other_branches_do_not_wait_for_each_other():
    run_ranks(2, check_branches)


def test_random_module_agrees_with_eager_on_two_ranks():
    run_ranks(2, stateful_modules.check_seeds, [0])


@pytest.mark.parametrize(
    ("name", "compilations"),
    [("Chroma", 1), pytest.param("Z-Image", 2, marks=pytest.mark.long), ("Mistral", 1)],
)
def test_real_architecture(name, compilations):
    row = model_table.check(name)
    assert row["is_sharded"]
    # Some versions of PyTorch trace Z-Image as one graph.
    assert 1 <= row["compilations"] <= compilations
