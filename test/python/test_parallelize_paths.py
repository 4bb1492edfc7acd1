"""seqpar.parallelize on models that join, reorder, reuse and checkpoint their parts."""

import copy
from dataclasses import dataclass
from types import SimpleNamespace

import pytest
import seqpar
import torch
from models import randomize
from ranks import assert_same, assert_same_gradients, catch, run_ranks
from torch import nn
from torch.nn.functional import scaled_dot_product_attention
from torch.utils.checkpoint import checkpoint

BOTH = {"": {"x": 1, "t": 1}, "head": 1}
VIDEO = {"": {"x": 1}, "head": 1}
SIZES = [(9, 5), (8, 8), (9, 7), (12, 12)]


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.query, self.key = nn.Linear(8, 8), nn.Linear(8, 16)

    def attend(self, x, context=None, mask=None, causal=False):
        projected = self.key(x if context is None else context).chunk(2, -1)
        heads = [
            it.unflatten(-1, (2, 4)).transpose(1, 2)
            for it in (self.query(x), *projected)
        ]
        y = scaled_dot_product_attention(*heads, mask, is_causal=causal)
        return x + y.transpose(1, 2).flatten(2)

    def forward(self, *args, checkpoints=None, **kwargs):
        if checkpoints is None:
            return self.attend(*args, **kwargs)
        return checkpoint(self.attend, *args, use_reentrant=checkpoints)


class Model(nn.Module):
    def __init__(self, path):
        super().__init__()
        self.a, self.b, self.head = Attention(), Attention(), nn.Linear(8, 3)
        self.layer = nn.TransformerEncoderLayer(8, 2, 16, 0, batch_first=True)
        self.path = path

    def forward(self, x, t, step=0):
        return self.path(self, x, t, step)


def make_pair(path, splits):
    model = randomize(Model(path))
    return seqpar.parallelize(copy.deepcopy(model), splits=splits, timeout=60), model


def draw(rows=9, text=5):
    return torch.randn(2, rows, 8), torch.randn(2, text, 8)


def swap_streams(m, x, t, _):
    t, x = m.a(torch.cat([t, x], 1)).split([t.shape[1], x.shape[1]], 1)
    return m.head(m.b(torch.cat([x.tanh(), t * 2], 1), causal=True))


def repeat_stream(m, x, t, _):
    return m.head(m.a(torch.cat([x, t, x.tanh()], 1), causal=True))


def attend_to_slice(m, x, t, _):
    return m.head(m.b(m.a(torch.cat([t, x], 1))[:, t.shape[1] :], causal=True))


def pick_batch(m, x, t, _):
    return m.head(m.a(torch.cat([t, x], 1)[[1, 0]], causal=True))


def join_channels_first(m, x, t, _):
    return m.head(m.a(torch.cat([t.mT, x.mT], 2).mT, causal=True))


def fill_buffer(m, x, t, _):
    joined = torch.zeros(2, t.shape[1] + x.shape[1], 8)
    joined[:, t.shape[1] :] = x
    joined[:, : t.shape[1]] = t
    return m.head(m.a(joined, causal=True))


def update_in_place(m, x, t, _):
    joined = torch.cat([t, x], 1)
    joined[:, t.shape[1] :] += x.tanh()
    return m.head(m.a(joined, causal=True))


def copy_rows(m, x, t, _):
    return m.head(m.a(x.mT.contiguous().mT.double().float(), causal=True))


def reuse_on_text(m, x, t, _):
    return m.head(m.b(m.a(x, causal=True), m.a(t, causal=True)))


def reuse_across(m, x, t, _):
    return m.head(m.a(m.a(x), t))


def choose_by_step(m, x, t, step):
    return m.head(m.a(x, t if step == 0 else x * 2))


def choose_by_mode(m, x, t, _):
    return m.head(m.a(x, x * 2 if m.training else t))


def use_pytorchs_layer(m, x, t, _):
    return m.head(m.layer(x))


PATHS = {
    swap_streams: BOTH,
    repeat_stream: BOTH,
    attend_to_slice: BOTH,
    pick_batch: BOTH,
    join_channels_first: BOTH,
    fill_buffer: BOTH,
    update_in_place: BOTH,
    copy_rows: VIDEO,
    reuse_on_text: VIDEO,
    reuse_across: VIDEO,
    choose_by_step: VIDEO,
    choose_by_mode: VIDEO,
    use_pytorchs_layer: VIDEO,
}


def check_path(path, sizes):
    ours, theirs = make_pair(path, PATHS[path])
    for step, is_training in [(0, False), (1, False), (0, True)]:
        # The first of each kind is tracked, and the others use its records.
        for it in (sizes, *SIZES):
            inputs = (*draw(*it), step)
            assert_same(*(it.train(is_training)(*inputs) for it in (ours, theirs)))
    plans = seqpar.stats(ours)["collectives"]["lengths"]
    assert plans == (3 if path is pick_batch else 1)


def check_paths():
    for path in PATHS:
        for i, sizes in enumerate(SIZES):
            try:
                with torch.inference_mode(i % 2 == 1), torch.no_grad():
                    check_path(path, sizes)
            except Exception as error:
                error.add_note(f"{path.__name__}, first with {sizes}")
                raise


@pytest.mark.parametrize("size", [2, 3])
def test_each_path_matches_one_device(size):
    run_ranks(size, check_paths)


def check_lists_and_replacements():
    ours, theirs = make_pair(
        lambda m, x, t, _: m.head(m.a(torch.cat([*t, x], 1), causal=True)), BOTH
    )
    for first, second in [(4, 4), (5, 9)]:
        inputs = torch.randn(2, 7, 8), list(draw(first, second))
        assert_same(ours(*inputs), theirs(*inputs))
        theirs.a, theirs.head = Attention(), nn.Linear(8, 5)
        ours.a, ours.head = copy.deepcopy((theirs.a, theirs.head))
        assert_same(ours(*inputs), theirs(*inputs))

    other = Model(reuse_across)
    other.a = ours.a
    seqpar.parallelize(other, splits=VIDEO, timeout=60)
    assert "'a' belongs to another parallelized model" in catch(other, *draw())


def test_lists_of_other_lengths_and_replaced_submodules():
    run_ranks(3, check_lists_and_replacements)


def check_refusals():
    def refuse(path, splits=VIDEO):
        return catch(make_pair(path, splits)[0], *draw(10, 8))

    def write(m, x, t, _):
        joined = torch.zeros(2, t.shape[1] + x.shape[1], 8)
        joined[:, : t.shape[1]], joined[:, t.shape[1] :] = t, x
        return m.head(m.a(joined))

    def pick(m, x, t, _):
        joined = torch.cat([t, x], 1)
        return m.head(m.a(joined[:, joined[0, :, 0] > 0]))

    whole = "rows that every rank has"
    assert whole in refuse(write)
    assert whole in refuse(join_channels_first)
    assert whole in refuse(lambda m, x, t, _: m.head(torch.cat([t, x], 1)))
    assert whole in refuse(lambda m, x, t, _: (m.head(x), m.head(t)))
    assert "needs the order of the rows" in refuse(pick, BOTH)
    assert "lacks a gather" in refuse(lambda m, x, t, _: Result(m.a(x)))
    with torch.inference_mode():
        assert "multiplies split rows" in refuse(lambda m, x, t, _: x @ x.mT)
    with torch.enable_grad():
        for is_reentrant in (False, True):
            assert "'b' attends within a function that it checkpoints" in refuse(
                lambda m, x, t, _, how=is_reentrant: m.b(m.a(x), checkpoints=how)
            )


def test_rows_that_cannot_be_placed_are_refused():
    run_ranks(2, check_refusals)


@dataclass
class Result:
    sample: torch.Tensor


def check_checkpoints():
    def make_checkpointed(wrap, text=False):
        def path(m, x, t, _):
            x = checkpoint(m.a, m.b(x), use_reentrant=True)
            if text:
                x = m.b(x, m.a(t))
            return wrap(m.head(x))

        return make_pair(path, VIDEO)

    inputs = draw()
    for wrap, read in [(Result, lambda it: it.sample), (lambda it: it[:], torch.relu_)]:
        ours, theirs = make_checkpointed(wrap)
        for model in (ours, theirs):
            read(model(*inputs)).square().mean().backward()
        assert_same_gradients(ours, theirs)

    ours, _ = make_checkpointed(lambda it: SimpleNamespace(sample=it))
    assert "the loss must depend on" in catch(ours(*inputs).sample.sum().backward)
    ours, _ = make_checkpointed(torch.clone, text=True)
    assert "cannot be checkpointed" in catch(ours(*inputs).sum().backward)

    pair = [make_checkpointed(torch.clone)[0] for _ in range(2)]
    sum(it(*inputs).sum() for it in pair).backward()
    assert torch._dynamo.eval_frame._stance.stance == "default"


def check_with_gradients():
    with torch.enable_grad():
        check_checkpoints()


def test_checkpointing_finds_its_forward_or_is_refused():
    run_ranks(2, check_with_gradients)
