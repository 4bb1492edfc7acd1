"""Each model of diffusers that has a _cp_plan, tiny, and calls of it.

A call takes the model, and about how many rows of video and of text it has.
"""

import diffusers
import models
import torch
from models import randomize
from torch import rand, randn

HEADS = {"num_attention_heads": 3, "attention_head_dim": 12, "num_layers": 2}
VIDEO = {**HEADS, "in_channels": 4, "out_channels": 4}
WAN = {**VIDEO, "text_dim": 16, "freq_dim": 8, "ffn_dim": 32}
H3 = {
    **HEADS,
    "hidden_size": 24,
    "num_refiner_layers": 1,
    "ffn_dim": 32,
    "in_channels": 4,
    "text_dim": 8,
    "freq_dim": 8,
    "time_embed_hidden_dim": 24,
    "time_embed_dim": 16,
    "rope_freq_dim": 2,
}
FLUX = {**HEADS, "in_channels": 4, "num_single_layers": 2, "joint_attention_dim": 16}
LTX = {**VIDEO, "cross_attention_dim": 36, "caption_channels": 16}
LTX2 = {
    **LTX,
    "audio_in_channels": 4,
    "audio_out_channels": 4,
    "audio_num_attention_heads": 3,
    "audio_attention_head_dim": 4,
    "audio_cross_attention_dim": 12,
}


def pad_text(text):
    return torch.arange(text) < torch.tensor([[text], [(text + 1) // 2]])


def call_video(model, rows, text):
    return {
        "hidden_states": randn(2, 4, rows, 2, 2),
        "timestep": rand(2) * 9,
        "encoder_hidden_states": randn(2, text, 16),
    }


def call_with_timesteps(model, rows, text):
    return {**call_video(model, rows, text), "timestep": rand(2, rows) * 9}


def call_with_image(model, rows, text):
    return {
        **call_video(model, rows, 512),
        "encoder_hidden_states_image": randn(2, text, 4),
    }


def call_helios(model, rows, text):
    return {
        **call_video(model, rows, text),
        "indices_hidden_states": torch.arange(rows).expand(2, -1) + 2,
        "indices_latents_history_short": torch.arange(2).expand(2, -1),
        "latents_history_short": randn(2, 4, 2, 2, 2),
    }


def call_flux2(model, rows, text, axes=4):
    return {
        "hidden_states": randn(2, rows, 4),
        "encoder_hidden_states": randn(2, text, 16),
        "timestep": rand(2) / 50,
        "guidance": rand(2) / 50,
        "img_ids": rand(rows, axes) * 9,
        "txt_ids": rand(text, axes),
    }


def call_flux(model, rows, text):
    return {**call_flux2(model, rows, text, 3), "pooled_projections": randn(2, 10)}


def call_flux_with_control(model, rows, text):
    visible = rand(2, 1, rows + text, rows + text) < 0.7
    return {
        **call_flux(model, rows, text),
        "controlnet_block_samples": [randn(2, rows, 36)],
        "controlnet_single_block_samples": [randn(2, rows, 36)],
        "joint_attention_kwargs": {"attention_mask": visible},
    }


def call_qwen(model, rows, text):
    return {
        "hidden_states": randn(2, rows, 4),
        "encoder_hidden_states": randn(2, text, 16),
        "encoder_hidden_states_mask": pad_text(text),
        "timestep": rand(2) / 50,
        "img_shapes": [[(1, rows - 1, 1), (1, 1, 1)]] * 2,
    }


def call_ltx(model, rows, text):
    return {
        **call_video(model, rows, text),
        "hidden_states": randn(2, rows, 4),
        "encoder_attention_mask": pad_text(text),
        "num_frames": rows,
        "height": 1,
        "width": 1,
    }


def call_ltx_with_timesteps(model, rows, text):
    return {**call_ltx(model, rows, text), "timestep": rand(2, rows) * 9}


def call_ltx2(model, rows, text):
    return {
        **call_ltx(model, rows, text),
        "audio_hidden_states": randn(2, 5, 4),
        "audio_encoder_hidden_states": randn(2, text, 16),
        "audio_encoder_attention_mask": pad_text(text),
        "audio_timestep": rand(2) * 9,
        "audio_num_frames": 5,
    }


def call_ltx2_with_timesteps(model, rows, text):
    return {**call_ltx2(model, rows, text), "timestep": rand(2, rows) * 9}


def call_h3(model, rows, text):
    return models.draw_h3(model, rows + text + 2, batch=2)


def call_h3_image(model, rows, text):
    places = torch.randperm(rows + text)
    return {
        "hidden_states": randn(2, rows, 16),
        "encoder_hidden_states": randn(2, text, 8),
        "timestep": rand(2),
        "timestep_indices": torch.randint(2, (rows + text,)),
        "token_tags": (places.argsort() >= rows).long(),
        "position_ids": rand(rows + text, 3) * 9,
        "image_indices": places[:rows],
        "text_indices": places[rows:],
        "pdd_step_index": rows % 2,
    }


# The class, its config, and its calls.
CASES = {
    "chronoedit": ("ChronoEditTransformer3DModel", WAN, [call_video]),
    "flux": (
        "FluxTransformer2DModel",
        {
            **FLUX,
            "pooled_projection_dim": 10,
            "axes_dims_rope": (4, 4, 4),
            "guidance_embeds": True,
        },
        [call_flux, call_flux_with_control],
    ),
    "flux2": (
        "Flux2Transformer2DModel",
        {**FLUX, "axes_dims_rope": (4, 4, 2, 2), "timestep_guidance_channels": 8},
        [call_flux2],
    ),
    "h3": ("MiniMaxH3Transformer3DModel", {**H3, "audio_in_channels": 6}, [call_h3]),
    "h3-image": (
        "MiniMaxH3ImageTransformer2DModel",
        {**H3, "num_pdd_heads": 2},
        [call_h3_image],
    ),
    "helios": (
        "HeliosTransformer3DModel",
        {**WAN, "rope_dim": (4, 4, 4)},
        [call_helios],
    ),
    "ltx": ("LTXVideoTransformer3DModel", LTX, [call_ltx, call_ltx_with_timesteps]),
    "ltx2": (
        "LTX2VideoTransformer3DModel",
        LTX2,
        [call_ltx2, call_ltx2_with_timesteps],
    ),
    "ltx2-split": (
        "LTX2VideoTransformer3DModel",
        {**LTX2, "rope_type": "split"},
        [call_ltx2],
    ),
    "pan2": (
        "PAN2Transformer3DModel",
        {
            **VIDEO,
            "num_refiner_layers": 1,
            "text_embed_dim": 16,
            "rope_axes_dim": (4, 4, 4),
        },
        [call_video],
    ),
    "qwen": (
        "QwenImageTransformer2DModel",
        {
            **VIDEO,
            "joint_attention_dim": 16,
            "axes_dims_rope": (4, 4, 4),
            "zero_cond_t": True,
        },
        [call_qwen],
    ),
    "wan": ("WanTransformer3DModel", WAN, [call_video, call_with_timesteps]),
    "wan-image": (
        "WanTransformer3DModel",
        {**WAN, "image_dim": 4, "added_kv_proj_dim": 36},
        [call_with_image],
    ),
}


def make(name, **changes):
    kind, config, _ = CASES[name]
    return randomize(getattr(diffusers, kind)(**config | changes))


def draw(name, model, rows, text):
    return CASES[name][2][0](model, rows, text)
