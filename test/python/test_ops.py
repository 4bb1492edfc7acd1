"""Each emitter against PyTorch, at other sizes than it was traced with."""

import re

import op_cases as cases
import pytest
import seqpar
import torch
from harness import Program, save, tool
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


def draw(batch, rows, dtype):
    torch.manual_seed(rows)
    return {"x": torch.randn(batch, rows, 6).to(dtype), "i": torch.randint(5, (rows,))}


@pytest.mark.parametrize(
    ("function", "dtype"),
    [
        (cases.elementwise, torch.float32),
        (cases.elementwise, torch.bfloat16),
        (cases.integers, torch.float32),
        (cases.shapes, torch.float32),
        (cases.in_place, torch.float32),
        (cases.complex_numbers, torch.float32),
        (cases.lookups, torch.float32),
        (cases.dense, torch.float32),
        (cases.dense, torch.float64),
        (cases.attention, torch.float32),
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
        (lambda x, i: x.to(torch.float8_e5m2), "a conversion to torch.float8_e5m2"),
        (lambda x, i: x.cfloat().sin(), "aten.sin.default, with complex numbers"),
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


def test_checks_follow_from_the_model_and_not_from_strides():
    def list_checks(function):
        text = seqpar.import_model(
            Function(function), kwargs=draw(2, 7, torch.float32), sequence={}
        )
        return re.findall(r'"the model needs (.*)"', text)

    def reorder(x, i):
        return x.mT.reshape(x.shape) + x[:, :, ::2].permute(2, 0, 1).flatten(1).sum()

    def branch(x, i):
        return reorder(x, i) * (2 if x.shape[2] < x.shape[1] else 3)

    assert list_checks(reorder) == []
    assert list_checks(branch) == ["x.shape[2] < x.shape[1]"]


def test_rotations_and_scans_of_channels_keep_rows_sharded(tmp_path):
    def function(x, i):
        x = f.scaled_dot_product_attention(x, x, x)
        turns = torch.polar(torch.ones(1), i[:, None] * torch.arange(3.0))
        x = torch.view_as_real(torch.view_as_complex(x.unflatten(-1, (3, 2))) * turns)
        x = x.flatten(2).cumsum(-1) + x.argmax(-1).amax(-1, keepdim=True)
        return f.scaled_dot_product_attention(x, x, x)

    module = tmp_path / "model.mlir"
    arguments = draw(2, 7, torch.float32)
    module.write_text(seqpar.import_model(Function(function), kwargs=arguments))
    result = tool("seqpar-opt", "--seqpar-parallelize", module)
    assert result.stderr == ""
    assert result.stdout.count("seqpar.parallel_attention") == 2
    assert result.stdout.count("seqpar.all_gather") == 1
