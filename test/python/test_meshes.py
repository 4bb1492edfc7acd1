"""One-device models over the batch, the weights and the rows at once.

Run this file for every mesh of up to 8 ranks: test_meshes.py [--device=cuda]
"""

import json
import random
import sys
import tempfile
import warnings
from pathlib import Path

import models
import pytest
import random_blocks
import seqpar
import torch
from harness import HAS_CUDA, Program, save, tool
from models import Block
from ranks import assert_same, catch, run_ranks
from support import call, get_distance, import_saved, to_numpy

MODELS = {
    "h3": (lambda: models.make_h3(num_attention_heads=3), models.draw_h3),
    "flux": (models.make_flux, models.draw_flux),
    "wan": (models.make_wan, models.draw_wan),
    "decoder": (lambda: models.randomize(models.Decoder()), models.draw_tokens),
}


class Imported:
    def __init__(self, name, folder):
        make, self.draw = MODELS[name]
        self.name, self.model, self.folder = name, make(), folder
        if name != "decoder":
            self.module = import_saved(self.model, folder)
            self.weights = folder / "model"
            return
        example = self.draw(self.model, 10, batch=2)
        self.module = folder / "model.mlir"
        self.module.write_text(seqpar.import_model(self.model, kwargs=example))
        self.weights = save(folder / "weights", to_numpy(self.model.state_dict()))

    def check(self, mesh, *options):
        sizes = [(13, 3), (7, 1)]
        inputs = [self.draw(self.model, rows, batch) for rows, batch in sizes]
        program = Program(self.folder, self.module, *options, **mesh)
        forwards = program.run_all([*map(to_numpy, inputs)], "--weights", self.weights)
        for forward, arguments in zip(forwards, inputs, strict=True):
            assert forward.error is None, (mesh, forward.error)
            assert forward.collectives["lengths"] == 1, mesh
            assert bool(forward.collectives["all_reduce"]) == (mesh["tp"] > 1), mesh
            expected = call(self.model, arguments)
            for results in forward.ranks:
                assert get_distance(results, expected) < 3e-5, mesh

    def estimate(self, axis, size):
        example = save(self.folder / "in", to_numpy(self.draw(self.model, 60, size)))
        words = [f"--ranks={size}", f"--mesh={axis}={size}", f"--input={example}"]
        result = tool(
            "seqpar-estimate", self.module, "--hardware=cpu", "--json", *words
        )
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)["meshes"][0]


@pytest.fixture(
    scope="module",
    params=[
        pytest.param(it, marks=[pytest.mark.long] * (it in ("flux", "wan")))
        for it in MODELS
    ],
)
def imported(request, tmp_path_factory):
    return Imported(request.param, tmp_path_factory.mktemp(request.param))


def draw_meshes(seed, count):
    """The first has both new axes."""
    chance, meshes = random.Random(seed), random_blocks.MESHES
    both = [it for it in meshes if min(it["batch"], it["tp"]) > 1]
    with_tp = [it for it in meshes if it["tp"] > 1 and it["ring"] * it["ulysses"] > 1]
    return [chance.choice(it) for it in (both, with_tp, meshes)[:count]]


def test_on_drawn_meshes(imported):
    for mesh in draw_meshes(imported.name, 3):
        imported.check(mesh)


@pytest.mark.skipif(not HAS_CUDA, reason="seqpar was built without CUDA")
def test_on_a_drawn_mesh_of_the_doubles_of_cuda(imported):
    [mesh] = draw_meshes(f"{imported.name} on cuda", 1)
    imported.check(mesh, "--device=cuda")


def test_nothing_is_gathered_by_surprise(imported):
    mesh = "mesh=batch=2,ring=2,ulysses=2,tp=2"
    result = tool("seqpar-opt", f"--seqpar-parallelize={mesh}", imported.module)
    assert (result.returncode, result.stderr) == (0, "")
    assert "seqpar.reduce_scatter" in result.stdout


def test_a_rank_holds_little_more_than_its_share_of_the_weights(imported):
    # Each model's heads divide by this.
    ranks = 2 if imported.name == "decoder" else 3
    whole, split = (imported.estimate("tp", it)["weight_bytes"] for it in (1, ranks))
    assert split / whole < 1 / ranks + 0.08


@pytest.mark.parametrize("seed", range(6))
def test_random_blocks_match_under_each_axis(tmp_path, seed):
    random_blocks.check_seed(tmp_path, seed)


def test_heads_that_pytorch_folds_into_the_batch_are_split(tmp_path):
    layer = torch.nn.TransformerEncoderLayer(32, 4, 48, batch_first=True)
    model = models.randomize(models.Formula(lambda it, x: it.layer(x), layer=layer))
    (module := tmp_path / "model.mlir").write_text(
        seqpar.import_model(model, [torch.randn(3, 9, 32)])
    )
    result = tool("seqpar-opt", "--seqpar-parallelize=mesh=tp=2", module)
    assert "tensor<48x32xf32>) outs" in result.stdout
    assert "tensor<96x32xf32>) outs" not in result.stdout


def check_drop_in():
    model = models.randomize(models.Decoder())
    for options, reduces in [({"tp": 2}, True), ({"batch": 2, "ring": 2}, False)]:
        compiled = seqpar.compile(model, **options)
        for rows, batch in [(9, 3), (4, 2)]:
            arguments = models.draw_tokens(model, rows, batch)
            assert_same(compiled(**arguments), model(**arguments))
            # No piece may be kept from an earlier call.
            model.layers[0].down.weight.data.mul_(0.5)
        assert compiled.collectives["lengths"] == 1
        assert bool(compiled.collectives["all_reduce"]) == reduces
        assert seqpar.stats(compiled)["remarks"] == []

    # One row is no sequence, but its weights are split all the same.
    compiled, arguments = seqpar.compile(model, tp=2), models.draw_tokens(model, 1)
    with warnings.catch_warnings(action="ignore"):
        assert_same(compiled(**arguments), model(**arguments))
    assert compiled.collectives["all_reduce"] == 2 * len(model.layers)

    block, x = Block(), torch.randn(1, 5, 8)
    compiled = torch.compile(block, backend="seqpar", options={"batch": 2, "tp": 2})
    with warnings.catch_warnings(action="ignore"):
        assert_same(compiled(x), block(x))
    [remark] = seqpar.stats(compiled)["remarks"]
    assert "the axis 'batch' is not used" in remark

    for options, message in [
        ({"tp": 3}, "batch 1 x tp 3 must divide the number of ranks, 4"),
        ({"device": "bogus"}, "cannot use the device 'bogus'"),
        ({"batch": 0}, "must be positive integers"),
        ({"tp": 2, "ulysses": 4}, "ranks, 2, that batch 1 x tp 2 leave"),
    ]:
        assert message in catch(seqpar.compile, block, **options)


def test_drop_in_takes_batch_and_tp():
    run_ranks(4, check_drop_in)


if __name__ == "__main__":
    for model_name in MODELS:
        with tempfile.TemporaryDirectory() as scratch:
            subject = Imported(model_name, Path(scratch))
            for each in random_blocks.MESHES:
                subject.check(each, *sys.argv[1:])
        print(f"{model_name} matches on {len(random_blocks.MESHES)} meshes", flush=True)
