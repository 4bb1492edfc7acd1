"""Products in bf16, for which the wheel has another major version of oneDNN."""

import copy

import seqpar
import torch


class Block(torch.nn.Linear):
    def forward(self, x):
        heads = super().forward(x).unflatten(-1, (4, 64)).transpose(1, 2)
        y = torch.nn.functional.scaled_dot_product_attention(heads, heads, heads)
        return x + super().forward(y.transpose(1, 2).flatten(2))


torch.manual_seed(0)
model, x = Block(256, 256).bfloat16(), torch.randn(1, 131, 256).bfloat16()
with torch.no_grad():
    wanted = copy.deepcopy(model).float()(x.float())
    found = seqpar.compile(model, strict=True)(x)
torch.testing.assert_close(found.float(), wanted, rtol=0.01, atol=0.02)
print("Products in bf16 agree with f32")
