"""Attention that a model writes by hand is fused and sharded, and nothing else is."""

import pytest
import seqpar
import spellings
import torch
from harness import Program, save, tool
from models import Formula, randomize
from ranks import assert_same, run_ranks
from seqpar._backend import graphs
from spellings import FUSED, NEAR_MISSES, Stack, draw
from support import get_distance, to_numpy
from torch.testing import assert_close

pytestmark = pytest.mark.usefixtures("_without_gradients")


def run_imported(folder, model, **mesh):
    """Returns what the compiler has to say, and the number of sharded attentions."""
    module = folder / "model.mlir"
    module.write_text(seqpar.import_model(model, kwargs=draw(13)))
    weights = save(folder / "weights", to_numpy(model.state_dict()))
    inputs = [draw(it) for it in (11, 37)]
    forwards = Program(folder, module, **mesh).run_all(
        [to_numpy(it) for it in inputs], "--weights", weights
    )
    for forward, arguments in zip(forwards, inputs, strict=True):
        assert forward.error is None, forward.error
        for results in forward.ranks:
            assert (
                get_distance(results, to_numpy({"result": model(**arguments)})) < 1e-4
            )
    result = tool(
        "seqpar-opt", "--seqpar-raise-attention", "--seqpar-parallelize", module
    )
    return result.stderr, result.stdout.count("seqpar.parallel_attention")


@pytest.mark.long
def test_imported_spellings_are_sharded(tmp_path):
    assert run_imported(tmp_path, randomize(Stack(FUSED)), ring=3) == ("", len(FUSED))


def test_imported_near_misses_stay_and_get_a_remark(tmp_path):
    remarks, count = run_imported(tmp_path, randomize(Stack(NEAR_MISSES)), ulysses=2)
    assert (remarks.count("is not raised"), count) == (len(NEAR_MISSES), 0)


def check_sharded(compiled, model, attentions, lengths):
    for rows in lengths:
        arguments = draw(rows).values()
        assert_same(compiled(*arguments), model(*arguments))
        found = seqpar.stats(compiled)
        assert (found["remarks"], found["compilations"]) == ([], 1)
        assert found["collectives"]["all_to_all"] == 2 * attentions


def check_spellings():
    model = randomize(Stack(FUSED))
    check_sharded(seqpar.compile(model, strict=True), model, len(FUSED), (11, 37))


def test_compiled_spellings_are_sharded():
    run_ranks(2, check_spellings)


def check_static_sizes():
    def forward(self, x, padding):
        # No argument has as many rows as the attention.
        return self.stack(torch.cat([x, x[:, :3].cos()], 1), padding)

    stack = Stack([spellings.with_late_division] * 2)
    model = randomize(Formula(forward, stack=stack))
    check_sharded(torch.compile(model, backend="seqpar", dynamic=False), model, 2, [11])


def test_static_sizes_are_sharded_without_a_call_of_softmax():
    run_ranks(3, check_static_sizes)


def test_compiled_near_misses_stay_and_get_one_remark_each():
    model, arguments = randomize(Stack(NEAR_MISSES)), draw(11)
    compiled = seqpar.compile(model)
    assert_same(compiled(**arguments), model(**arguments))
    remarks = seqpar.stats(compiled)["remarks"]
    assert all("this attention is not fused" in it for it in remarks), remarks
    assert sorted(it.split("'")[1] for it in remarks) == [
        f"blocks.{it}" for it in range(len(NEAR_MISSES))
    ]


def test_products_stay_together_around_an_op_that_we_lack():
    def attend(q, k, v, padding):
        return (q @ k.mT).softmax(-1) @ v.sort(-1).values

    model, arguments = randomize(Stack([spellings.with_dropout, attend])), draw(11)
    compiled = seqpar.compile(model)
    assert_same(compiled(**arguments), model(**arguments))
    [remark] = seqpar.stats(compiled)["remarks"]
    assert "seqpar lacks aten.sort" in remark


def test_16_bits_are_fused_in_16_bits(tmp_path):
    model = Stack([spellings.with_repeated_heads]).bfloat16()
    arguments = draw(13)
    arguments["x"] = arguments["x"].bfloat16()
    module = tmp_path / "model.mlir"
    module.write_text(seqpar.import_model(model, kwargs=arguments))
    lines = tool("seqpar-opt", "--seqpar-raise-attention", module).stdout.splitlines()
    [attention] = [it for it in lines if "seqpar.attention" in it]
    assert attention.endswith("xbf16>")


def test_wide_heads_are_fused_on_the_cpu():
    def forward(self, x):
        return (x @ x.mT / 300 + x[..., :1] * x[:, None, :, 1]).softmax(-1) @ x

    model, x = Formula(forward), torch.randn(2, 7, 300)
    compiled = seqpar.compile(model, strict=True)
    assert_close(compiled(x), model(x))
    assert seqpar.stats(compiled)["remarks"] == []


@pytest.mark.parametrize(("size", "parts"), [(64, 1), (512, 0)])
def test_head_size_is_fixed_for_a_gpu(size, parts):
    """With fake tensors, which need no GPU."""

    def inspect_graph(module, examples):
        recipes.append(graphs.CompiledGraph(module, examples, {}, {}).runner.recipe)
        return lambda *given: given[-1:]

    recipes = []
    with torch._subclasses.FakeTensorMode():
        x = torch.empty(2, 5, size, device="cuda:0")
    torch._dynamo.reset()
    torch.compile(
        lambda x: (x @ x.mT).softmax(-1) @ x, backend=inspect_graph, dynamic=True
    )(x)
    [recipe] = recipes
    assert (len(recipe.parts), len(recipe.remarks)) == (parts, 1 - parts)
    assert all(f"tensor<?x?x{size}xf32>" in it.text for it in recipe.parts)
