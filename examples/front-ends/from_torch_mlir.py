"""Exports a causal decoder with grouped heads through torch-mlir, for any length.

It writes the module, and an input with PyTorch's result, to the current folder.
"""

from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention, silu
from torch_mlir import fx

WIDTH, HEADS, KEY_HEADS, HEAD_SIZE = 16, 4, 2, 4


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(WIDTH)
        self.qkv = nn.Linear(WIDTH, (HEADS + 2 * KEY_HEADS) * HEAD_SIZE)
        self.out = nn.Linear(HEADS * HEAD_SIZE, WIDTH)
        self.mix = nn.Linear(WIDTH, WIDTH)

    def forward(self, x: Tensor) -> Tensor:
        heads = self.qkv(self.norm(x)).view(1, x.shape[1], -1, HEAD_SIZE)
        q, k, v = heads.transpose(1, 2).split([HEADS, KEY_HEADS, KEY_HEADS], dim=1)
        y = scaled_dot_product_attention(q, k, v, is_causal=True, enable_gqa=True)
        x = x + self.out(y.transpose(1, 2).flatten(2))
        result: Tensor = x + silu(self.mix(x))
        return result


torch.manual_seed(0)
model = nn.Sequential(Block(), Block()).eval().requires_grad_(False)
x = torch.randn(1, 19, WIDTH)
program = torch.export.export(
    model, (x,), dynamic_shapes=[{1: torch.export.Dim.DYNAMIC}]
)
module = fx.export_and_import(program, output_type="linalg-on-tensors")
Path("torch-mlir.mlir").write_text(str(module))
save_file({"arg0": x}, "torch-mlir.in.safetensors")
save_file({"result0": model(x)}, "torch-mlir.out.safetensors")
