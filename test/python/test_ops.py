"""Each emitter against PyTorch, at other sizes than it was traced with."""

import pytest
import seqpar
import torch
from harness import Program, save
from support import to_numpy
from torch import nn
from torch.nn import functional as f
from torch.testing import assert_close


class Function(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x, i):
        return self.function(x, i)


def elementwise(x, i):
    p = x.abs() + 0.5
    return [
        *(
            it(x)
            for it in (
                torch.neg,
                torch.square,
                torch.sigmoid,
                f.silu,
                f.relu,
                f.gelu,
                torch.exp,
                torch.expm1,
                torch.sin,
                torch.cos,
                torch.tanh,
                torch.erf,
                torch.floor,
                f.softplus,
                f.leaky_relu,
                f.elu,
                f.hardtanh,
                f.mish,
                torch.sign,
                torch.round,
                torch.ceil,
                torch.atan,
                torch.isnan,
                torch.isinf,
            )
        ),
        *(
            it(p)
            for it in (
                torch.log,
                torch.log1p,
                torch.log2,
                torch.sqrt,
                torch.rsqrt,
                torch.reciprocal,
            )
        ),
        f.gelu(x, approximate="tanh"),
        2 - x,
        torch.add(x, p, alpha=3),
        x / p,
        p**1.5,
        2**x,
        x**3,
        x.clamp(-0.5, 0.25),
        x.clamp(min=0),
        torch.maximum(x, -p),
        torch.minimum(x, x[:1]),
        torch.where(x > 0, x, 7),
        x.masked_fill((x < 0) & ~(x <= -1) | (x == 3), -2),
        x * i[:, None],
        x * x.shape[1],
        x * (x.shape[1] ** -0.5 + 1 / x.shape[0]),
        x.fmod(0.75),
    ]


def integers(x, i):
    n = i - 2
    return [
        n // 2,
        n % 3,
        n / 4,
        n * n - 1,
        n**2,
        n.abs(),
        n != 0,
        n > 0.5,
        n.bool().logical_not(),
        n.int(),
        (x * 3).long(),
        torch.arange(x.shape[1]),
        torch.arange(2, x.shape[1] + 5, 3),
        (x > 0).sum(-1),
        torch.full((x.shape[1], 2), 3),
        i.new_ones(4),
    ]


def shapes(x, i):
    b, n, _ = x.shape
    return [
        x.reshape(b, -1),
        x.flatten(0, 1),
        x.view(b, n, 2, 3).transpose(1, 2),
        x.permute(2, 0, 1).reshape(3, 2, -1),
        x[:, None].expand(b, 4, n, 6),
        x[0],
        x[:, -1],
        x[:, 1:],
        x[:, :-1, ::2],
        x[:, -2:],
        x[:, ::2],
        *x.chunk(3, -1),
        *x.unbind(-1),
        torch.cat([x, x[:, :2].double()], 1),
        torch.stack([x, -x], -1),
        x.repeat(2, 1, 2),
        x.repeat_interleave(2, 1),
        f.pad(x, (1, 2, 0, 3), value=5),
        x[:1, :1, :1].squeeze(),
        x[:1, :1].reshape(1, 6) + 1,
        x.mT,
        x.flip(1),
        torch.arange(16.0)[(16 - n) // 2 :][:n],
        x[:, n - 12 :],
        f.pad(x, (0, 0, 0, 32 - n)),
        x[:, :0].reshape(b, 0, 2, 3),
        x.roll(1, 1),
        x[0].tril(),
    ]


def in_place(x, i):
    y = torch.empty_like(x)
    y[..., 0::2], y[..., 1::2] = x[..., :3], -x[..., 3:]
    y[:, 0] = 4
    y += 1
    return [y]


def lookups(x, i):
    places = torch.arange(x.shape[1] - 1, -1, -1)
    return [
        x.index_select(1, i),
        x[:, i - 1],
        x[:, i, i],
        f.embedding(i, x[0]),
        x.gather(1, i[None, :, None].expand(2, -1, 3)),
        torch.zeros_like(x).index_copy(1, places, x),
    ]


def dense(x, i):
    w = x[0, :4]
    image = x[:, None]
    return [
        f.linear(x, w, w[:, 0]),
        x @ w.T,
        x @ x.mT,
        x @ w[0],
        w[0] @ w[1],
        torch.outer(w[0], x[0, :, 0]),
        torch.einsum("bnd,md->bmn", x, w),
        x.sum((0, 2)),
        x.sum(),
        x.mean(1, keepdim=True),
        x.mean(),
        x.amax(1),
        x.amin((0, -1)),
        x.softmax(1),
        f.layer_norm(x, [6], w[0], w[1]),
        f.layer_norm(x, [6]),
        f.rms_norm(x, [6]),
        x.var(-1),
        x.std(1, correction=0),
        x.log_softmax(-1),
        torch.addmm(w[:, 0], x[0], w.T),
        f.group_norm(x.mT, 2, w[0], w[1]),
        (x > 1).any(-1),
        (x > -2).all(1),
        f.normalize(x, dim=-1),
        f.conv1d(x.mT, w[..., None].expand(4, 6, 3), padding=1),
        f.conv2d(image, w.view(4, 1, 2, 3), w[:, 0], stride=(2, 1), dilation=(1, 2)),
    ]


def attention(x, i):
    heads = x.unflatten(-1, (2, 3)).transpose(1, 2)
    visible = (i != 1)[None, None, None] | (torch.arange(i.shape[0]) == 0)
    attend = f.scaled_dot_product_attention
    return [
        attend(heads, heads, -heads, visible, scale=0.2),
        attend(x, x, -x, is_causal=True),
        attend(heads, heads, heads, i[:, None] > i),
        attend(heads, heads[:, 1:], heads[:, 1:], i.float()[None], enable_gqa=True),
        attend(heads, heads[:, :, :3], heads[:, :, :3]),
        attend(heads, heads[:, :1], heads[:, 1:], is_causal=True, enable_gqa=True),
    ]


def draw(batch, rows, dtype):
    torch.manual_seed(rows)
    return {"x": torch.randn(batch, rows, 6).to(dtype), "i": torch.randint(5, (rows,))}


@pytest.mark.parametrize(
    ("function", "dtype"),
    [
        *(
            (it, torch.float32)
            for it in (
                elementwise,
                integers,
                shapes,
                in_place,
                lookups,
                dense,
                attention,
            )
        ),
        (elementwise, torch.bfloat16),
        (dense, torch.float64),
    ],
)
def test_ops(tmp_path, function, dtype):
    module = tmp_path / "model.mlir"
    module.write_text(
        seqpar.import_model(
            Function(function), kwargs=draw(3, 7, dtype), sequence={"x": 1}
        )
    )
    inputs = [draw(2, 9, dtype), draw(4, 6, dtype)]
    weights = save(tmp_path / "weights", {})
    forwards = Program(tmp_path, module, ulysses=2).run_all(
        [to_numpy(it) for it in inputs], "--weights", weights
    )
    for forward, arguments in zip(forwards, inputs, strict=True):
        for number, expected in enumerate(function(**arguments)):
            result = forward[f"result{number}"]
            assert result.dtype == to_numpy({"": expected})[""].dtype, number
            tolerance = 2**-7 if dtype == torch.bfloat16 else 1e-5
            assert_close(
                torch.tensor(result.astype(float)),
                expected.double(),
                rtol=tolerance,
                atol=1e-5,
                msg=lambda text, number=number: f"result {number}: {text}",
            )


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x, i: x.sort()[0], "the submodule 'inner' uses aten.sort"),
        (lambda x, i: x[x > 0], "the submodule 'inner' uses aten.index"),
        (lambda x, i: x * i[0].item(), "'inner' uses aten.(item|_local_scalar)"),
        (lambda x, i: f.dropout(x, 0.5), "dropout in training mode"),
        (lambda x, i: x.to(torch.uint8), "the dtype torch.uint8"),
        (lambda x, i: x if x.sum() > 0 else -x, "cannot trace"),
        (lambda x, i: x.add_(1), "in place"),
        (lambda x, i: (x, x.shape[1]), "'1' is a SymInt"),
    ],
)
def test_what_is_not_supported_is_named(function, message):
    class Outer(nn.Module):
        def __init__(self):
            super().__init__()
            self.inner = Function(function)

        def forward(self, x, i):
            return self.inner(x, i)

    with pytest.raises(seqpar.Error, match=message) as caught:
        seqpar.import_model(Outer(), kwargs=draw(2, 7, torch.float32))
    assert "uses" not in message or caught.type is seqpar.UnsupportedError


def test_sizes_that_the_trace_assumed_are_checked(tmp_path):
    model = Function(lambda x, i: x + i[:, None] if x.shape[1] > 5 else x)
    module = tmp_path / "model.mlir"
    module.write_text(seqpar.import_model(model, kwargs=draw(2, 7, torch.float32)))
    program = Program(tmp_path, module)
    short, long = (to_numpy(draw(2, it, torch.float32)) for it in (5, 8))
    assert "the model needs x.shape[1] > 5" in program.run(short).error
    assert "shape[" in program.run({**long, "i": short["i"]}).error
