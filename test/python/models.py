"""Small models with random weights, and their inputs at any length."""

import diffusers
import torch
from h3_reference import TINY
from torch import nn
from torch.nn import functional


def randomize(model, seed=0):
    """diffusers starts some weights at zero or one, which would hide mistakes."""
    torch.manual_seed(seed)
    with torch.no_grad():
        for name, weight in model.named_parameters():
            spread = weight[0].numel() ** -0.5 if weight.ndim > 1 else 0.3
            weight.normal_(1 if "norm" in name and weight.ndim == 1 else 0, spread)
    return model.eval()


class Block(nn.Linear):
    """The smallest model with an attention."""

    def __init__(self):
        super().__init__(8, 24)

    def forward(self, x):
        q, k, v = super().forward(x).unflatten(-1, (3, 2, 4)).permute(2, 0, 3, 1, 4)
        y = functional.scaled_dot_product_attention(q, k, v)
        return x + y.transpose(1, 2).flatten(2)


def make_h3(**changes):
    kind = diffusers.MiniMaxH3Transformer3DModel
    config = kind.load_config(TINY)
    return randomize(kind.from_config({**config, **changes}))


def draw_h3(model, rows, batch=1):
    text, audio = rows // 4, rows // 5
    sizes = [rows - text - audio, audio, text]
    places = torch.randperm(rows).split(sizes)
    tags = torch.empty(rows, dtype=torch.int64)
    for tag, it in zip([0, 2, 1], places, strict=True):
        tags[it] = tag
    return {
        "hidden_states": torch.randn(batch, sizes[0], model.proj_in.in_features),
        "audio_hidden_states": torch.randn(
            batch, audio, model.config.audio_in_channels
        ),
        "encoder_hidden_states": torch.randn(batch, text, model.config.text_dim),
        "timestep": torch.rand(2),
        "timestep_indices": torch.randint(2, (rows,)),
        "token_tags": tags,
        "position_ids": torch.rand(rows, 3) * 9,
        **dict(
            zip(["video_indices", "audio_indices", "text_indices"], places, strict=True)
        ),
    }


def make_flux():
    return randomize(
        diffusers.FluxTransformer2DModel(
            in_channels=4,
            num_layers=3,
            num_single_layers=3,
            attention_head_dim=16,
            num_attention_heads=3,
            joint_attention_dim=12,
            pooled_projection_dim=10,
            axes_dims_rope=(4, 4, 8),
            guidance_embeds=True,
        )
    )


def draw_flux(model, rows, batch=1):
    text = rows // 3
    return {
        "hidden_states": torch.randn(batch, rows - text, 4),
        "encoder_hidden_states": torch.randn(batch, text, 12),
        "pooled_projections": torch.randn(batch, 10),
        "timestep": torch.rand(batch) / 50,
        "img_ids": torch.rand(rows - text, 3) * 9,
        "txt_ids": torch.rand(text, 3),
        "guidance": torch.rand(batch) / 50,
    }


def make_wan():
    return randomize(
        diffusers.WanTransformer3DModel(
            num_attention_heads=3,
            attention_head_dim=12,
            in_channels=4,
            out_channels=4,
            text_dim=16,
            freq_dim=8,
            ffn_dim=32,
            num_layers=3,
            rope_max_seq_len=32,
        )
    )


def draw_wan(model, rows, batch=1):
    return {
        "hidden_states": torch.randn(batch, 4, rows % 4 + 1, 6, rows // 6 * 2),
        "timestep": torch.rand(batch) * 20,
        "encoder_hidden_states": torch.randn(batch, rows // 3, 16),
    }


class DecoderBlock(nn.Module):
    def __init__(self, head_size):
        super().__init__()
        self.head_size, width = head_size, 3 * head_size
        self.norm, self.second_norm = nn.RMSNorm(width), nn.RMSNorm(width)
        self.qkv = nn.Linear(width, 10 * head_size)
        self.out = nn.Linear(6 * head_size, width, bias=False)
        self.up = nn.Linear(width, 8 * head_size)
        self.down = nn.Linear(4 * head_size, width)

    def forward(self, x, cos, sin):
        def rotate(it):
            a, b = it.chunk(2, -1)
            return it * cos + torch.cat([-b, a], -1) * sin

        batch, rows, _ = x.shape
        q, k, v = (
            it.view(batch, rows, -1, self.head_size).transpose(1, 2)
            for it in self.qkv(self.norm(x)).split(
                [heads * self.head_size for heads in (6, 2, 2)], -1
            )
        )
        y = functional.scaled_dot_product_attention(
            rotate(q), rotate(k), v, is_causal=True, enable_gqa=True
        )
        x = x + self.out(y.transpose(1, 2).reshape(batch, rows, -1))
        gate, up = self.up(self.second_norm(x)).chunk(2, -1)
        return x + self.down(functional.silu(gate) * up)


class Decoder(nn.Module):
    """Causal, with six query heads and two key heads."""

    def __init__(self, head_size=8):
        super().__init__()
        self.embed = nn.Embedding(50, 3 * head_size)
        self.layers = nn.ModuleList(DecoderBlock(head_size) for _ in range(3))
        self.head = nn.Linear(3 * head_size, 50, bias=False)
        self.head.weight = self.embed.weight
        exponents = torch.arange(0, head_size, 2) / head_size
        self.register_buffer("frequencies", 100**-exponents, persistent=False)

    def forward(self, tokens):
        angles = torch.outer(torch.arange(tokens.shape[1]).float(), self.frequencies)
        x, angles = self.embed(tokens), torch.cat([angles, angles], -1)
        cos, sin = angles.cos().to(x.dtype), angles.sin().to(x.dtype)
        for layer in self.layers:
            x = layer(x, cos, sin)
        return {"logits": self.head(x)}


def draw_tokens(model, rows, batch=1):
    return {"tokens": torch.randint(50, (batch, rows))}


class Formula(nn.Module):
    """A model whose forward is a function of it and the arguments."""

    def __init__(self, function, **attributes):
        super().__init__()
        self.function, self.block = function, Block()
        for name, value in attributes.items():
            setattr(self, name, value)

    def forward(self, *args):
        return self.function(self, *args)
