"""Weights that are stored in FP8, and widened at their use."""

import pytest
import seqpar
import torch
from harness import HAS_CUDA, Program
from safetensors.torch import save_file
from torch import nn

DTYPES = {"e4m3": torch.float8_e4m3fn, "e5m2": torch.float8_e5m2}
ALL_BITS = torch.arange(256).to(torch.uint8)


class Stored(nn.Module):
    def __init__(self):
        super().__init__()
        for name, dtype in DTYPES.items():
            self.register_buffer(name, ALL_BITS.clone().view(dtype))
        self.constant = self.e4m3[8:12].clone()
        self.uniform = torch.full([4], 1.5).to(torch.float8_e5m2)

    def forward(self, i, given):
        return {
            "e4m3": self.e4m3.float(),
            "e5m2": self.e5m2.float(),
            "moved": self.e4m3.view(16, 16).T[i].bfloat16().float(),
            "constants": self.constant.float() + self.uniform.float(),
            "given": given.float(),
        }


needs_cuda = pytest.mark.skipif(not HAS_CUDA, reason="seqpar was built without CUDA")


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_cuda)])
def test_every_value_is_widened_exactly(tmp_path, device):
    model, i = Stored(), torch.tensor([15, 0, 3])
    module, weights = tmp_path / "model.mlir", tmp_path / "weights"
    module.write_text(seqpar.import_model(model, (i, model.e4m3.clone()), sequence={}))
    program = Program(tmp_path, module, f"--device={device}", ring=1, ulysses=1)
    save_file(model.state_dict(), weights)

    # The runtime narrows an input in f32 if that loses nothing.
    inputs = {"i": i.numpy(), "given": model.e4m3.float().numpy()}
    exact, inexact = program.run_all(
        [inputs, inputs | {"given": inputs["given"] * 1.01}], "--weights", weights
    )
    for name, expected in model(i, model.e4m3).items():
        result = torch.tensor(exact[name])
        torch.testing.assert_close(result, expected, rtol=0, atol=0, equal_nan=True)
        assert (result.signbit() == expected.signbit())[~expected.isnan()].all()
    assert "expected F8_E4M3, which cannot hold its element 1" in inexact.error

    save_file(model.state_dict() | {"e5m2": ALL_BITS.view(torch.int8)}, weights)
    result = program.start(
        program.artifact, "--input", program.save_input(inputs), "--weights", weights
    )
    assert "has dtype I8, expected F8_E5M2" in result.stderr
