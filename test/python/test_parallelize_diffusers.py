"""seqpar.parallelize on the models of diffusers."""

import copy

import diffusers
import peft
import pytest
import seqpar
import torch
import torch.distributed as dist
from diffusers.models.attention_dispatch import _AttentionBackendRegistry
from planned_models import CASES, draw, make
from ranks import assert_parallel, assert_same, assert_same_gradients, catch, run_ranks
from torch.nn.functional import scaled_dot_product_attention
from torch.utils._pytree import tree_leaves

# Streams of equal and of nearly equal lengths, and some with fewer rows than ranks.
SIZES = [(8, 8), (9, 5), (9, 7), (10, 1), (2, 6)]


def make_pair(name, changes=(), **options):
    model = make(name, **dict(changes))
    return seqpar.parallelize(copy.deepcopy(model), timeout=60, **options), model


def compare(name, ours, theirs, rows=9, text=5, tolerance=2e-5):
    arguments = draw(name, theirs, rows, text)
    assert_same(ours(**arguments), theirs(**arguments), tolerance)


def test_cases_cover_each_model_that_has_a_plan():
    names = [
        it
        for it in dir(diffusers.models)
        if "Transformer" in it and it.endswith("Model")
    ]
    planned = {
        it for it in names if getattr(getattr(diffusers.models, it), "_cp_plan", None)
    }
    assert planned == {it[0] for it in CASES.values()}


def check_all_models(ring):
    for name, (_, _, calls) in CASES.items():
        ours, theirs = make_pair(name, ring=ring)
        for call in calls:
            for sizes in SIZES:
                arguments = call(theirs, *sizes)
                try:
                    assert_same(ours(**arguments), theirs(**arguments))
                    assert_parallel(ours)
                except Exception as error:
                    error.add_note(f"{name}, {call.__name__}, {sizes}")
                    raise
        assert seqpar.stats(ours)["remarks"] == []
        seqpar.release(ours)


@pytest.mark.parametrize(
    ("size", "ring"), [(1, 1), (2, 1), (3, 1), (4, 1), (3, 3), (4, 2)]
)
def test_each_model_matches_one_device_with_one_plan(size, ring):
    run_ranks(size, check_all_models, ring)


def find_loss(model, arguments):
    return sum(it.square().mean() for it in tree_leaves(model(**arguments)))


def check_gradients(ring):
    for name in CASES:
        ours, theirs = make_pair(name, ring=ring)
        for checkpoints in (False, True):
            if checkpoints:
                ours.enable_gradient_checkpointing()
            # One backward pass for two forwards of other lengths.
            calls = [draw(name, theirs, *it) for it in [(9, 7), (6, 2)]]
            noise = calls[0]["hidden_states"].requires_grad_()
            of_noise = []
            for model in (ours, theirs):
                with torch.enable_grad():
                    sum(find_loss(model, it) for it in calls).backward()
                of_noise.append(noise.grad)
                noise.grad = None
            try:
                assert_same(*of_noise)
                assert_same_gradients(ours, theirs)
            except Exception as error:
                error.add_note(f"{name}, checkpoints: {checkpoints}")
                raise


@pytest.mark.parametrize(
    ("size", "ring"), [pytest.param(3, 1, marks=pytest.mark.long), (4, 2)]
)
def test_mean_of_the_ranks_gradients_is_one_devices(size, ring):
    run_ranks(size, check_gradients, ring)


def check_counts():
    def count(name, **changes):
        ours, theirs = make_pair(name, changes)
        compare(name, ours, theirs)
        return {key: it for key, it in seqpar.stats(ours)["collectives"].items() if it}

    # Neither the refiner nor a cross-attention makes an exchange.
    assert count("h3", num_layers=50) == {
        "lengths": 1,
        "all_to_all": 100,
        "all_gather": 2,
    }
    for name in ("wan", "wan-image", "ltx", "qwen"):
        assert count(name) == {"lengths": 1, "all_to_all": 4, "all_gather": 1}

    ours, theirs = make_pair("flux")
    seen = []
    ours.single_transformer_blocks[0].attn.register_forward_hook(
        lambda _, __, output: seen.append(output.shape[1])
    )
    compare("flux", ours, theirs, rows=9, text=5)
    assert seen == [[5, 3, 3, 3][dist.get_rank()]]


def test_collectives_and_lengths_of_joined_streams():
    run_ranks(4, check_counts)


def check_kernels():
    shapes = []

    def spy(query, key, value, **options):
        shapes.append(tuple(query.shape))
        return scaled_dot_product_attention(query, key, value, **options)

    whole = (2, [2, 1][dist.get_rank()], 14, 12)
    compare("flux", *make_pair("flux", attention=spy))
    assert shapes == [whole] * 4
    compare("qwen", *make_pair("qwen", attention="seqpar"))

    def flash(query, key, value):
        return spy(*(it.transpose(1, 2) for it in (query, key, value))).transpose(1, 2)

    _AttentionBackendRegistry._backends["_native_flash"] = flash
    _AttentionBackendRegistry._supported_arg_names["_native_flash"] = {
        "query",
        "key",
        "value",
    }
    ours, theirs = make_pair("flux")
    arguments = draw("flux", theirs, 9, 5)
    wanted = theirs(**arguments)
    ours(**arguments)
    ours.set_attention_backend("_native_flash")
    ours.fuse_qkv_projections()
    shapes.clear()
    assert_same(ours(**arguments), wanted)
    assert shapes == [whole] * 4
    seqpar.release(ours)
    assert {it._attention_backend for it in ours.attn_processors.values()} == {
        "_native_flash"
    }


def test_local_kernel_is_the_models_own_or_the_callers():
    run_ranks(2, check_kernels)


def check_compiled_blocks(name, backend, ring):
    ours, theirs = make_pair(name, {"num_layers": 10}, ring=ring)
    ours.compile_repeated_blocks(fullgraph=True, backend=backend)
    graphs = torch._dynamo.utils.counters["stats"]
    for rows in (9, 10, 12, 15):
        compare(name, ours, theirs, rows, rows - 3)
    so_far = graphs["unique_graphs"]
    assert so_far > 0
    for rows in (17, 21):
        compare(name, ours, theirs, rows, rows - 5)
        assert_parallel(ours)
    assert graphs["unique_graphs"] == so_far


@pytest.mark.parametrize(
    ("name", "ring"),
    [
        ("h3", 1),
        ("flux", 2),
        *(
            pytest.param(it, 1, marks=pytest.mark.long)
            for it in ("wan", "qwen", "helios")
        ),
    ],
)
def test_blocks_compile_as_full_graphs_for_all_lengths(name, ring):
    run_ranks(2, check_compiled_blocks, name, "eager", ring)


def check_compiled_training():
    ours, theirs = make_pair("wan", ring=2)
    ours.enable_gradient_checkpointing()
    ours.compile_repeated_blocks(fullgraph=True, backend="aot_eager")
    for _ in range(2):
        arguments = draw("wan", theirs, 9, 5)
        with torch.enable_grad():
            for model in (ours, theirs):
                find_loss(model, arguments).backward()
        assert_same_gradients(ours, theirs)

    ours, theirs = make_pair("h3")
    whole = torch.compile(ours, backend="eager")
    for rows in (9, 9, 10):
        compare("h3", whole, theirs, rows)
        assert_parallel(whole)


def test_compiled_blocks_train_and_a_whole_model_compiles():
    run_ranks(2, check_compiled_training)


def check_obstacle():
    ours, theirs = make_pair("helios", {"is_amplify_history": True})
    compare("helios", ours, theirs)
    assert "does not cover 'is_amplify_history'" in seqpar.stats(ours)["remarks"][0]
    unplanned = diffusers.DiTTransformer2DModel(1, 8, num_layers=1)
    assert "pass one as 'splits', or use seqpar.compile" in catch(
        seqpar.parallelize, unplanned
    )


def test_what_a_plan_does_not_cover_runs_whole_or_is_refused():
    run_ranks(2, check_obstacle)


def check_lora_on_planned_modules():
    lora = peft.LoraConfig(
        target_modules=["proj_out", "x_embedder"], init_lora_weights=False
    )
    for is_loaded_first in (False, True):
        theirs = make("flux")
        ours = copy.deepcopy(theirs)
        if not is_loaded_first:
            compare("flux", seqpar.parallelize(ours, timeout=60), theirs)
        for model in (ours, theirs):
            torch.manual_seed(1)
            model.add_adapter(lora)
        if is_loaded_first:
            seqpar.parallelize(ours, timeout=60)
        compare("flux", ours, theirs)
        for model in (ours, theirs):
            model.fuse_lora()
            model.unload_lora()
        compare("flux", ours, theirs)
        assert_parallel(ours)


def test_lora_may_replace_the_modules_that_the_plan_names():
    run_ranks(2, check_lora_on_planned_modules)
