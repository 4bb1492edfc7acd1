"""seqpar.compile in one process."""

import copy
import inspect
import weakref
from concurrent.futures import ThreadPoolExecutor

import models
import pytest
import seqpar
import torch
from accelerate import cpu_offload
from diffusers.hooks import HookRegistry, ModelHook
from seqpar._device import Device
from torch import nn
from torch.testing import assert_close


@pytest.fixture(autouse=True)
def _without_gradients():
    with torch.no_grad():
        yield


class Scaled(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(4, 3)

    def forward(self, x, factor=1, *, extra=None):
        y = self.linear(x) * factor
        if x.shape[0] > 5:
            y = y + 1
        return y if extra is None else (y, {"sum": y + extra["bias"], "name": "z"})


def test_uniform_constant_may_exceed_the_limit_of_splats():
    class Shifted(nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("shifts", torch.full((17 << 20,), 2.5), False)

        def forward(self, x):
            return x + self.shifts[: len(x)]

    x = torch.randn(5)
    assert_close(seqpar.compile(Shifted())(x), x + 2.5)


def test_compiles_again_only_where_the_trace_does_not_hold(monkeypatch):
    traces = []
    export = torch.export.export
    monkeypatch.setattr(
        torch.export, "export", lambda *a, **k: traces.append(1) or export(*a, **k)
    )
    model = Scaled().eval()
    compiled = seqpar.compile(model)
    assert inspect.signature(compiled.forward) == inspect.signature(model.forward)
    extra = {"bias": torch.randn(3)}
    for rows, factor, options, count in [
        (3, 2, {}, 1),
        (5, 2, {}, 1),
        (6, 2, {}, 2),
        (1, 2, {}, 3),
        (4, 3, {}, 4),
        (9, 2, {}, 4),
        (2, 2, {"extra": extra}, 5),
    ]:
        x = torch.randn(4, rows).T
        ours, theirs = compiled(x, factor, **options), model(x, factor, **options)
        if options:
            assert ours[1].pop("name") == theirs[1].pop("name")
        assert_close(ours, theirs)
        assert len(traces) == count


def test_weights_are_read_in_place_and_results_are_the_callers():
    model, x = Scaled().eval(), torch.randn(3, 4)
    compiled = seqpar.compile(model)
    first, expected = compiled(x), model(x)
    model.linear.weight.mul_(2)
    assert_close(compiled(x), model(x))
    model.linear.weight = nn.Parameter(torch.randn(4, 3).T)
    assert_close(compiled(x), model(x))
    model.linear.weight.mul_(2)
    assert_close(compiled(x), model(x))
    assert_close(first, expected)


def test_follows_changes_to_the_model_and_passes_on_its_own():
    model, x = nn.Sequential(Scaled(), nn.LeakyReLU(), nn.Dropout()), torch.randn(3, 4)
    compiled = seqpar.compile(model).eval()
    for change in [
        lambda: None,
        lambda: setattr(model[1], "negative_slope", 0.5),
        lambda: setattr(compiled, "1", nn.Tanh().eval()),
        lambda: compiled.load_state_dict(
            {name: -it for name, it in model.state_dict().items()}
        ),
    ]:
        change()
        assert_close(compiled(x), model(x))
    assert isinstance(model[1], nn.Tanh)
    assert compiled.double()(x.double()).dtype == model(x.double()).dtype
    with pytest.raises(seqpar.Error, match="cannot be copied"):
        copy.deepcopy(compiled)


def test_size_that_comes_to_be_one():
    class Pooled(nn.Module):
        def forward(self, x):
            return nn.functional.conv1d(x, torch.ones(2, 2, 4), stride=4).squeeze(-1)

    compiled = seqpar.compile(Pooled())
    for x in (torch.randn(3, 2, 9), torch.randn(3, 2, 4)):
        assert_close(compiled(x), Pooled()(x))


def test_warns_if_nothing_is_sharded():
    with pytest.warns(UserWarning, match="every rank computes all"):
        seqpar.import_model(Scaled(), [torch.ones(2, 4)])
    with pytest.raises(seqpar.Error, match="dimension 5 of 'x', which has 2"):
        seqpar.import_model(Scaled(), [torch.ones(2, 4)], sequence={"x": 5})


def test_refuses_gradients_and_autocast():
    compiled = seqpar.compile(Scaled())
    with torch.enable_grad(), pytest.raises(seqpar.Error, match="no_grad"):
        compiled(torch.ones(2, 4))
    with torch.autocast("cpu"), pytest.raises(seqpar.Error, match="autocast"):
        compiled(torch.ones(2, 4))


def offload(module):
    cpu_offload(module, "cpu")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda it: it.add_module("lora_A", nn.ModuleDict()), "LoRA"),
        (offload, "an offload hook"),
        (
            lambda it: HookRegistry.check_if_exists_or_initialize(it).register_hook(
                ModelHook(), "x"
            ),
            "a hook of diffusers",
        ),
        (lambda it: it.register_forward_hook(print), "a forward hook"),
    ],
)
def test_refuses_hooks_before_and_after(change, message):
    model = Scaled()
    compiled = seqpar.compile(model)
    change(model.linear)
    for attempt in (lambda: seqpar.compile(model), lambda: compiled(torch.ones(2, 4))):
        with pytest.raises(seqpar.Error, match=f"'linear' has {message}"):
            attempt()


def test_degrees_must_fit_the_ranks():
    with pytest.raises(
        seqpar.Error, match="ring 2 x Ulysses 1 must be the number of ranks, 1"
    ):
        seqpar.compile(Scaled(), ring=2)


def test_index_out_of_range_is_an_error():
    with pytest.raises(seqpar.Error, match=r"embed.*50"):
        seqpar.compile(models.Decoder().eval())(torch.tensor([[3, 50, 1]]))


def test_replaced_weights_need_no_compilation_unless_they_are_untied():
    model = nn.Sequential(nn.Linear(4, 4), nn.Linear(4, 4))
    model[1].weight = model[0].weight
    compiled, x = seqpar.compile(model), torch.randn(3, 4)
    assert seqpar.stats(compiled) == {
        "collectives": {},
        "compilations": 0,
        "remarks": [],
    }
    for layers, count in [(model, 1), (model, 1), (model[:1], 2)]:
        weight = nn.Parameter(torch.randn(4, 4).T)
        for layer in layers:
            layer.weight = weight
        assert_close(compiled(x), model(x))
        assert seqpar.stats(compiled)["compilations"] == count


def test_release_frees_the_memory_and_a_later_call_compiles_again(monkeypatch):
    blocks, allocate = [], Device.allocate

    def watch(*args):
        storage, address = allocate(*args)
        blocks.append(weakref.ref(storage))
        return storage, address

    # A failure makes way for a new instance, which takes the patched allocator.
    monkeypatch.setattr(Device, "allocate", watch)
    with pytest.raises(seqpar.Error):
        seqpar.compile(nn.Embedding(3, 2))(torch.tensor([1, 7]))
    model, x = models.Block(), torch.randn(2, 7, 8)
    compiled = seqpar.compile(model)
    result = compiled(x)
    assert sum(it() is not None for it in blocks) > 1
    seqpar.release(compiled)
    assert_close(result, model(x))
    del result
    assert not any(it() is not None for it in blocks)
    assert_close(compiled(x), model(x))
    assert seqpar.stats(compiled)["compilations"] == 2
    with pytest.raises(seqpar.Error, match="got a Block"):
        seqpar.release(model)


def test_threads_take_turns():
    model = models.Block()
    compiled = seqpar.compile(model)

    @torch.no_grad()
    def work(pair):
        for _ in range(100):
            assert_close(compiled(pair[0]), pair[1])

    inputs = [torch.randn(2, 200 + it, 8) for it in range(3)]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(work, [(it, model(it)) for it in inputs]))
    assert seqpar.stats(compiled)["compilations"] == 1
