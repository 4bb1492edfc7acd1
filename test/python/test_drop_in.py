"""The module that seqpar.compile returns, in one process."""

import copy
import gc
import inspect
import weakref
from concurrent.futures import ThreadPoolExecutor

import diffusers
import models
import peft
import pytest
import seqpar
import torch
from accelerate import hooks
from architectures import ARCHITECTURES
from models import Block, Formula
from seqpar._device import Device
from torch import nn
from torch.testing import assert_close

pytestmark = pytest.mark.usefixtures("_without_gradients")
X = torch.randn(2, 5, 8)


def count(compiled):
    return seqpar.stats(compiled)["compilations"]


def check(compiled, model, *args, **kwargs):
    assert_close(compiled(*args, **kwargs), model(*args, **kwargs), atol=1e-4, rtol=0)
    assert compiled.collectives["all_gather"], seqpar.stats(compiled)


class Scaled(Block):
    def forward(self, x, factor=1, *, extra=None):
        y = super().forward(x) * factor
        if x.shape[1] > 5:
            y = y + 1
        return y if extra is None else (y, {"sum": y + extra["bias"]})


def test_compiles_again_only_where_the_trace_does_not_hold():
    model = Scaled()
    compiled = seqpar.compile(model)
    assert seqpar.stats(compiled) == {
        "collectives": {},
        "compilations": 0,
        "remarks": [],
    }
    for batch, rows, factor, options, wanted in [
        (2, 2, 2, {}, 1),
        (3, 5, -7, {}, 1),
        (2, 6, 2, {}, 2),
        (2, 9, 0.5, {}, 3),
        (2, 8, 0.25, {}, 3),
        (2, 2, 2, {"extra": {"bias": torch.randn(8)}}, 4),
    ]:
        check(compiled, model, torch.randn(batch, rows, 8), factor, **options)
        assert count(compiled) == wanted


def test_step_counter_advances_without_a_compilation_for_each_step():
    def forward(self, x):
        self.step += 1
        return self.block(x * self.step / 9)

    model = Formula(forward, step=0)
    compiled = seqpar.compile(copy.deepcopy(model))
    for _ in range(9):
        check(compiled, model, X)
    assert (compiled.step, count(compiled)) == (9, 2)


def test_weights_are_read_in_place_and_results_are_the_callers():
    model = Block()
    compiled = seqpar.compile(model)
    first, expected = compiled(X), model(X)
    for change in [
        lambda: model.weight.mul_(2),
        lambda: setattr(model.weight, "data", torch.randn(24, 8)),
        lambda: setattr(compiled, "weight", nn.Parameter(torch.randn(8, 24).T)),
        lambda: model.weight.mul_(0.5),
    ]:
        change()
        check(compiled, model, X)
    assert_close(first, expected)
    assert count(compiled) == 1
    # The new weights may well get the addresses of the old.
    for dtype in (torch.bfloat16, torch.float16):
        x = X.to(dtype)
        assert_close(compiled.to(dtype)(x), model(x), atol=0.2, rtol=0.05)


def test_uniform_constant_may_exceed_the_limit_of_splats():
    shifts = nn.Buffer(torch.full((17 << 20,), 2.5), persistent=False)
    model = Formula(lambda it, x: it.block(x + it.shifts[:8]), shifts=shifts)
    assert "linalg.fill" in seqpar.import_model(model, [X])


def test_is_of_the_models_class_and_leaves_the_model_alone(tmp_path):
    model = models.make_flux()
    before = dict(vars(model))
    compiled = seqpar.compile(model)
    assert isinstance(compiled, seqpar.CompiledModule)
    assert isinstance(compiled, type(model))
    assert inspect.signature(compiled.forward) == inspect.signature(model.forward)
    assert type(compiled).forward is type(model).forward
    assert type(compiled.from_config(compiled.config)) is type(model)
    assert vars(model) == before
    compiled.save_pretrained(tmp_path)
    loaded = diffusers.AutoModel.from_pretrained(str(tmp_path))
    assert type(loaded) is type(model)
    assert_close(loaded.state_dict(), model.state_dict())
    with pytest.raises(seqpar.Error, match="cannot be copied"):
        copy.deepcopy(compiled)
    with pytest.raises(seqpar.Error, match="also takes functions"):
        seqpar.compile(model.forward)


def test_lora_is_traced_and_can_be_fused_through_a_pipeline():
    model = diffusers.FluxTransformer2DModel(
        1, 4, 4, 1, 0, 8, 2, 12, 10, True, (2, 2, 4)
    )
    scheduler = diffusers.FlowMatchEulerDiscreteScheduler()
    theirs = diffusers.FluxPipeline(scheduler, *[None] * 5, models.randomize(model))
    ours, arguments = copy.deepcopy(theirs), models.draw_flux(model, 12)
    ours.transformer = seqpar.compile(ours.transformer)
    name = "transformer.transformer_blocks.0.attn.to_v"
    lora = {
        f"{name}.lora_A.weight": torch.randn(2, 16) / 4,
        f"{name}.lora_B.weight": torch.randn(16, 2),
    }
    for change in [
        lambda it: it.load_lora_weights(dict(lora)),
        lambda it: (it.fuse_lora(), it.unload_lora_weights()),
    ]:
        change(ours), change(theirs)
        check(ours.transformer, theirs.transformer, **arguments, return_dict=False)
    assert not any(isinstance(it, peft.tuners.lora.LoraLayer) for it in model.modules())


@pytest.mark.parametrize(
    "cache", ["dynamic", pytest.param("static", marks=pytest.mark.long)]
)
def test_generates_the_models_tokens(cache):
    model = ARCHITECTURES["Llama"].make()
    compiled, tokens = seqpar.compile(model), torch.randint(2, 90, (1, 9))
    options = {"max_new_tokens": 5, "do_sample": False, "cache_implementation": cache}
    assert_close(
        compiled.generate(tokens, **options), model.generate(tokens, **options)
    )
    assert count(compiled) > 0


def test_hooks_that_come_later_are_run():
    model = Formula(lambda it, x: it.block(x))
    compiled, seen = seqpar.compile(model), []
    check(compiled, model, X)
    registry = nn.modules.module
    for register in [
        model.block.register_forward_hook,
        compiled.register_forward_hook,
        registry.register_module_forward_hook,
    ]:
        with register(lambda _, args, result: seen.append(result) or result * 2):
            check(compiled, model, X)
        assert_close(*(seen[: len(seen) // 2], seen[len(seen) // 2 :]))
        seen.clear()
        check(compiled, model, X)

    hooks.add_hook_to_module(compiled, hooks.CpuOffload("cpu"))
    assert_close(compiled(X), model.block(X))
    assert compiled.collectives["all_gather"]
    hooks.remove_hook_from_module(compiled)
    assert model.forward.__func__ is Formula.forward
    check(compiled, model, X)


def test_hook_of_all_modules_is_run_after_a_break():
    def forward(self, x):
        return self.block(x if x.square().sum() > 0 else -x)

    def double(module, _, result):
        return result * 2 if isinstance(module, nn.Linear) else None

    model = Formula(forward)
    compiled = seqpar.compile(model)
    check(compiled, model, X)
    with nn.modules.module.register_module_forward_hook(double):
        check(compiled, model, X)


def test_each_model_of_a_class_brings_its_own_number_of_traces(monkeypatch):
    class Branching(Block):
        def forward(self, x, name):
            return super().forward(x if x.square().sum() > 0 else -x) * len(name)

    monkeypatch.setattr("seqpar._backend.tracer.MOST_TRACES_OF_A_FUNCTION", 1)
    monkeypatch.setattr("seqpar._pytorch._shared_limit", 0)
    for model in [Branching(), Branching()]:
        check(compiled := seqpar.compile(model), model, X, "a")
    assert_close(compiled(X, "bb"), model(X, "bb"))
    assert "traced too often" in str(seqpar.stats(compiled)["remarks"])


def test_may_itself_be_compiled():
    model = Block()
    compiled = seqpar.compile(model)
    assert_close(torch.compile(compiled, backend="eager")(X), model(X))
    assert count(compiled) == 1


def test_warns_if_nothing_is_sharded():
    linear = nn.Linear(8, 3)
    with pytest.warns(UserWarning, match="every rank computes all"):
        seqpar.import_model(linear, [X])
    with pytest.warns(UserWarning, match="every rank computes all"):
        assert_close(seqpar.compile(linear)(X), linear(X))
    with pytest.raises(seqpar.Error, match="dimension 5 of 'x', which has 3"):
        seqpar.import_model(Block(), [X], sequence={"x": 5})
    with pytest.raises(seqpar.Error, match="names 'y', which is no tensor"):
        seqpar.compile(Block(), sequence={"y": 1})(X)


def test_refuses_gradients_and_follows_autocast():
    model = Block()
    compiled = seqpar.compile(model)
    with torch.enable_grad(), pytest.raises(seqpar.Error, match="no_grad"):
        compiled(X)
    with torch.enable_grad():
        x = model(X)
    check(compiled, model, x)
    with torch.autocast("cpu"):
        assert_close(compiled(X.bfloat16()), model(X.bfloat16()), atol=0.05, rtol=0)
    with torch.inference_mode():
        check(compiled, model, X)


def test_degrees_must_fit_the_ranks():
    with pytest.raises(
        seqpar.Error, match="ring 2 x Ulysses 1 must be the number of ranks, 1"
    ):
        seqpar.compile(Block(), ring=2)


def test_bad_call_is_an_error_of_both_kinds_and_the_next_is_compiled():
    def forward(self, x, is_bad):
        if is_bad:
            raise ValueError("no good")
        return self.block(x)

    model = Formula(forward)
    compiled = seqpar.compile(model)
    with pytest.raises(ValueError, match="no good") as raised:
        compiled(X, True)
    assert isinstance(raised.value, seqpar.Error)
    with pytest.raises(seqpar.Error, match="cannot be multiplied"):
        compiled(X[..., :7], False)
    check(compiled, model, X, False)


def look_up(token):
    model = nn.Sequential(nn.Embedding(3, 8), Block())
    seqpar.compile(model)(torch.tensor([[1, token]]))


def test_index_out_of_range_is_an_error_at_its_submodule():
    with pytest.raises(seqpar.Error, match=r"aten.embedding \(.*in '0'\).*50"):
        look_up(50)


def test_release_frees_the_memory_and_a_later_call_compiles_again(monkeypatch):
    blocks, allocate = [], Device.allocate

    def watch(*args):
        storage, address = allocate(*args)
        blocks.append(weakref.ref(storage))
        return storage, address

    # A failure makes way for a new instance, which takes the patched allocator.
    monkeypatch.setattr(Device, "allocate", watch)
    with pytest.raises(seqpar.Error):
        look_up(7)
    model = Block()
    compiled = seqpar.compile(model)
    result = compiled(X)
    assert sum(it() is not None for it in blocks) > 1
    seqpar.release(compiled)
    assert_close(result, model(X))
    del result
    assert not any(it() is not None for it in blocks)
    check(compiled, model, X)
    assert count(compiled) == 2
    with pytest.raises(seqpar.Error, match="got a Block"):
        seqpar.release(model)
    weight = weakref.ref(model.weight)
    del model, compiled
    gc.collect()
    assert weight() is None


def test_threads_take_turns():
    model = Block()
    compiled = seqpar.compile(model)

    @torch.no_grad()
    def work(pair):
        for _ in range(100):
            assert_close(compiled(pair[0]), pair[1])

    inputs = [torch.randn(2, 200 + it, 8) for it in range(3)]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(work, [(it, model(it)) for it in inputs]))
    assert count(compiled) == 1
