"""Masks and views as PyTorch models write them stay parallel."""

import math
import re

import models
import pytest
import seqpar
import torch
import torch.nn.functional as F
from harness import Program, save, tool
from support import get_distance, to_numpy
from torch import nn

MESHES = [{"ulysses": 3}, {"ring": 3}, {"ring": 2, "ulysses": 2}]
LOWEST = torch.finfo(torch.float32).min


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.q, self.kv = nn.Linear(8, 8), nn.Linear(8, 16)

    def forward(self, x, mask=None, keys=None, edit=lambda it: it, **options):
        parts = self.q(x), *self.kv(x if keys is None else keys).chunk(2, -1)
        q, k, v = (it.unflatten(-1, (2, 4)).transpose(1, 2) for it in parts)
        y = F.scaled_dot_product_attention(edit(q), edit(k), v, mask, **options)
        return y.transpose(1, 2).flatten(2)


class Stack(nn.Module):
    def __init__(self):
        super().__init__()
        self.blocks = nn.ModuleList(Block() for _ in range(3))

    def run(self, x, *args, **options):
        for block in self.blocks:
            x = x + block(x, *args, **options) / 2
        return x

    def draw(self, rows):
        return {"x": torch.randn(2, rows, 8)}


def check(folder, model, lengths=(11, 2, 70)):
    """Returns the module once it is parallel."""
    model = models.randomize(model)
    module = folder / "model.mlir"
    module.write_text(seqpar.import_model(model, kwargs=model.draw(13)))
    weights = save(folder / "weights", to_numpy(model.state_dict()))
    inputs = [model.draw(it) for it in lengths]
    for mesh in MESHES:
        program = Program(folder, module, **mesh)
        forwards = program.run_all(
            [to_numpy(it) for it in inputs], "--weights", weights
        )
        for forward, arguments in zip(forwards, inputs, strict=True):
            assert forward.error is None, forward.error
            assert forward.collectives["lengths"] == 1
            expected = to_numpy({"result": model(**arguments)})
            limit = 1e-5 * abs(expected["result"]).max()
            for results in forward.ranks:
                assert get_distance(results, expected) < limit
    passes = ["--seqpar-recognize-masks", "--seqpar-parallelize", "--canonicalize"]
    result = tool("seqpar-opt", *passes, module)
    # A gather between attentions would have a remark.
    assert (result.returncode, result.stderr) == (0, ""), result.stderr
    assert "seqpar.parallel_attention" in result.stdout
    return result.stdout


def list_masks(module):
    options = re.search(r"parallel_attention .*ring <ring>(.*)", module)[1]
    return " ".join(re.findall(r"causal|key_mask|window\(.*?\)|bias", options))


def add_where(hidden, value):
    return torch.zeros(hidden.shape).masked_fill(hidden, value)


# Each takes the positions of queries and keys, and the padding as [batch, 1, 1, keys].
MASKS = [
    (lambda i, j, _: (j <= i) & (j > i - 3), "causal window(2, inf)"),
    (lambda i, j, _: ~((i - j).abs() > 4), "window(4, 4)"),
    (lambda i, j, _: (i >= 0) & (j >= 0), ""),
    (lambda i, j, kept: (j <= i) & kept, "causal key_mask"),
    (lambda i, j, kept: kept * kept.transpose(2, 3), "key_mask"),
    (
        lambda i, j, kept: add_where((j > i + 1) | ~kept, -math.inf),
        "key_mask window(inf, 1)",
    ),
    (lambda i, j, _: add_where(j > i, LOWEST), "causal"),
    (lambda i, j, kept: add_where((j > i) | ~kept, LOWEST), "bias"),
    (lambda i, j, _: add_where(j > i, -math.inf) + (j - i) * 0.25, "causal bias"),
    (lambda i, j, _: j < i, "bias"),
    (lambda i, j, _: (j <= i) | (j < 3), "bias"),
]


@pytest.mark.parametrize(("build_mask", "expected"), MASKS)
def test_mask_from_positions(tmp_path, build_mask, expected):
    class Masked(Stack):
        def forward(self, x, padding):
            positions = torch.arange(x.shape[1])
            kept = padding[:, None, None].expand(x.shape[0], 1, 1, x.shape[1])
            return self.run(x, build_mask(positions[:, None], positions, kept))

        def draw(self, rows):
            padding = torch.arange(rows) >= torch.tensor([[0], [rows // 2]])
            return super().draw(rows) | {"padding": padding}

    assert list_masks(check(tmp_path, Masked())) == expected


class Joined(Stack):
    def draw(self, rows):
        return super().draw(rows) | {"text": torch.randn(2, 5, 8)}


class BiasOnJoinedRows(Joined):
    def forward(self, x, text):
        joined = torch.cat([text, x], 1)
        return self.run(joined, (joined[..., :1] * joined[:, None, :, 1])[:, None])


class RotatesOnlyTheImage(Joined):
    def forward(self, x, text):
        def rotate(it):
            it = it.clone()
            angles = torch.arange(x.shape[1])[:, None].cos()
            it[:, :, text.shape[1] :] = it[:, :, text.shape[1] :] * angles
            return it

        return self.run(torch.cat([text, x], 1), edit=rotate)[:, text.shape[1] :]


class AudioBesideVideo(Joined):
    def forward(self, x, text):
        bias = (x[..., :1] * text[:, None, :, 0])[:, None]
        for block in self.blocks:
            x = x + block(x) + block(x, bias, text)
            text = text + block(text, bias.transpose(2, 3), x)
        return x


class PaddedControl(Stack):
    def forward(self, x, control):
        padding = x.new_zeros(x.shape[0], x.shape[1] - control.shape[1], 8)
        control = torch.cat([control, padding], 1) + x
        for block in self.blocks:
            control = control + block(control)
            x = x + block(x) + control
        return x

    def draw(self, rows):
        return super().draw(rows + 5) | {"control": torch.randn(2, rows // 2 + 2, 8)}


class Patches(Stack):
    def __init__(self):
        super().__init__()
        self.embed = nn.Conv2d(3, 8, 2, stride=2, padding=1)

    def forward(self, image):
        if image.shape[2:] != (8, 12):
            raise ValueError("another size")
        return self.run(self.embed(image).flatten(2).transpose(1, 2))

    def draw(self, rows):
        return {"image": torch.randn(2, 3, 8, 12)}


class ModulatedByFrame(Stack):
    def forward(self, x, scales):
        frames, scales = x.shape[1:3], scales[:, :, None]
        x = x.flatten(1, 2)
        for block in self.blocks:
            normed = F.layer_norm(x.unflatten(1, frames), (8,)) * (1 + scales)
            y = block(normed.flatten(1, 2)).unflatten(1, frames)
            x = (x.unflatten(1, frames) + y * scales).flatten(1, 2)
        return x

    def draw(self, rows):
        return {"x": torch.randn(2, 3, rows, 8), "scales": torch.randn(2, 3, 8) / 4}


class CausalWithPositions(Joined):
    def forward(self, x, text):
        x = x + torch.arange(x.shape[1])[:, None].sin()
        x = self.run(x, is_causal=True)
        x = x + self.blocks[0](x, torch.arange(x.shape[1]).cos()[None])
        joined = torch.cat([text, x], 1)
        return self.run(joined, torch.arange(joined.shape[1]).cos()[None])


@pytest.mark.parametrize(
    "make",
    [
        BiasOnJoinedRows,
        RotatesOnlyTheImage,
        AudioBesideVideo,
        PaddedControl,
        Patches,
        ModulatedByFrame,
        CausalWithPositions,
    ],
)
def test_rows_stay_sharded(tmp_path, make):
    module = check(tmp_path, make())
    assert ("merged_attention" in module) == (make is AudioBesideVideo)


@pytest.mark.parametrize(
    ("shapes", "mask"),
    [
        ([(2, 1), (2, 2), (2, 2)], torch.ones(5, 5).tril()),
        ([(2, 2), (2, 2), (2, 1)], torch.ones(5, 5).tril()),
        ([(2, 2), (1, 2), (1, 2)], torch.arange(10).view(2, 1, 1, 5) % 3 == 0),
    ],
)
def test_broadcast_samples_and_heads(shapes, mask):
    class Attention(nn.Module):
        def forward(self, q, k, v, mask):
            return F.scaled_dot_product_attention(q, k, v, mask)

    arguments = [torch.randn(*it, 5, 4) for it in shapes] + [mask]
    with torch.no_grad():
        result = seqpar.compile(Attention())(*arguments)
    torch.testing.assert_close(result, Attention()(*arguments))


def test_weights_for_each_frame_are_not_copied_for_each_row(tmp_path):
    class Projected(Stack):
        def forward(self, x, weights):
            y = self.run(x.flatten(1, 2)).unflatten(1, x.shape[1:3])
            return self.run((y @ weights).flatten(1, 2))

    arguments = torch.randn(1, 3, 5, 8), torch.randn(3, 8, 8)
    module = tmp_path / "model.mlir"
    module.write_text(seqpar.import_model(Projected(), arguments))
    result = tool("seqpar-opt", "--seqpar-parallelize", module)
    assert "the rows are gathered between attentions" in result.stderr
