"""Imported models against PyTorch on one process."""

from functools import partial

import models
import pytest
import seqpar
import torch
from harness import HAS_CUDA, Program, save
from support import assert_stays_sharded, call, get_distance, import_saved, to_numpy

MESHES = [{"ulysses": 3}, {"ring": 3}, {"ring": 2, "ulysses": 2}]
WIDE_H3 = {
    "num_attention_heads": 5,
    "attention_head_dim": 64,
    "hidden_size": 40,
    "num_layers": 4,
    "num_refiner_layers": 1,
    "rope_freq_dim": 8,
}

# How to make it and its inputs, and its attentions after import.
MODELS = {
    "h3": (models.make_h3, models.draw_h3, 1),
    "wide h3": (partial(models.make_h3, **WIDE_H3), models.draw_h3, 1),
    "flux": (models.make_flux, models.draw_flux, 2),
    "wan": (models.make_wan, models.draw_wan, 1),
}


def check_on_meshes(folder, module, weights, model, draw):
    inputs = [draw(model, 19), draw(model, 46, batch=3), draw(model, 7)]
    for mesh in MESHES:
        forwards = Program(folder, module, **mesh).run_all(
            [to_numpy(it) for it in inputs], "--weights", weights
        )
        for forward, arguments in zip(forwards, inputs, strict=True):
            assert forward.error is None, forward.error
            for results in forward.ranks:
                assert get_distance(results, call(model, arguments)) < 2e-5
            assert (
                forward.collectives["lengths"],
                forward.collectives["all_gather"],
            ) == (1, 1)


@pytest.mark.parametrize("name", MODELS)
def test_model_of_diffusers(tmp_path, name):
    make, draw, attentions = MODELS[name]
    model = make()
    module = import_saved(model, tmp_path)
    assert_stays_sharded(module, attentions)
    check_on_meshes(tmp_path, module, tmp_path / "model", model, draw)


def test_plain_decoder(tmp_path):
    model = models.randomize(models.Decoder())
    module = tmp_path / "model.mlir"
    module.write_text(
        seqpar.import_model(model, kwargs=models.draw_tokens(model, 10, batch=2))
    )
    assert_stays_sharded(module, 1)
    weights = save(tmp_path / "weights", to_numpy(model.state_dict()))
    check_on_meshes(tmp_path, module, weights, model, models.draw_tokens)


@pytest.mark.skipif(not HAS_CUDA, reason="seqpar was built without CUDA")
@pytest.mark.parametrize(
    "name",
    [
        "h3",
        pytest.param("flux", marks=pytest.mark.long),
        pytest.param("wan", marks=pytest.mark.long),
    ],
)
def test_on_the_doubles_of_cuda(tmp_path, name):
    make, draw, *_ = MODELS[name]
    model = make()
    program = Program(
        tmp_path, import_saved(model, tmp_path), "--device=cuda", ring=1, ulysses=2
    )
    arguments = draw(model, 13)
    forward = program.run(to_numpy(arguments), "--weights", tmp_path / "model")
    assert forward.error is None, forward.error
    assert get_distance(forward.ranks[1], call(model, arguments)) < 2e-5


class Mixing(torch.nn.Module):
    """Between its attentions stands an op that looks at other rows."""

    def __init__(self, mix):
        super().__init__()
        self.mix = mix

    def forward(self, x, text):
        attend = torch.nn.functional.scaled_dot_product_attention
        joined = torch.cat([text, x], 2)
        y = self.mix(attend(joined, joined, joined))
        return {"y": attend(y, y, y, is_causal=True)}


@pytest.mark.parametrize(
    "mix",
    [
        lambda y: y - y.mean(2, keepdim=True),
        lambda y: y + y.roll(1, 2),
        lambda y: y[:, :, 1:],
        lambda y: y * torch.arange(y.shape[2])[:, None] / y.shape[2],
        lambda y: torch.cat([y, y[:, :, :2]], 2),
        lambda y: y.flatten(1, 2)[:, None],
    ],
)
def test_rows_that_meet_other_rows(tmp_path, mix):
    def draw(rows):
        return {
            "x": torch.randn(2, 2, rows, 4),
            "text": torch.randn(2, 2, rows // 2, 4),
        }

    module = tmp_path / "model.mlir"
    module.write_text(
        seqpar.import_model(Mixing(mix), kwargs=draw(10), sequence={"x": 2})
    )
    inputs = [draw(3), draw(14)]
    forwards = Program(tmp_path, module, ring=2, ulysses=2).run_all(
        [to_numpy(it) for it in inputs]
    )
    for forward, arguments in zip(forwards, inputs, strict=True):
        assert forward.error is None, forward.error
        assert get_distance(forward.ranks[3], call(Mixing(mix), arguments)) < 2e-5


@pytest.mark.long
def test_h3_of_50_blocks_makes_102_collectives(tmp_path):
    model = models.make_h3(num_layers=50)
    program = Program(tmp_path, import_saved(model, tmp_path), ulysses=2)
    forward = program.run(
        to_numpy(models.draw_h3(model, 19)), "--weights", tmp_path / "model"
    )
    assert forward.error is None, forward.error
    assert sum(forward.collectives.values()) == 102
