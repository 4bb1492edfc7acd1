"""The shapes of the arguments of diffusers' models, which a config does not give."""

from collections.abc import Callable
from typing import Any

import torch

Arguments = dict[str, torch.Tensor]

# Any sizes above 1 would do.
BATCH, TEXT, IMAGE, AUDIO = 2, 11, 37, 5


def make(dtype: torch.dtype, *shape: int) -> torch.Tensor:
    return torch.empty(shape, dtype=dtype, device="meta")


def make_minimax_h3(model: Any) -> Arguments:
    # The model converts each of its inputs itself.
    real, whole, rows = torch.float32, torch.int64, TEXT + IMAGE + AUDIO
    return {
        "hidden_states": make(real, BATCH, IMAGE, model.proj_in.in_features),
        "audio_hidden_states": make(real, BATCH, AUDIO, model.config.audio_in_channels),
        "encoder_hidden_states": make(real, BATCH, TEXT, model.config.text_dim),
        "timestep": make(real, 3),
        "timestep_indices": make(whole, rows),
        "token_tags": make(whole, rows),
        "position_ids": make(real, rows, 3),
        "video_indices": make(whole, IMAGE),
        "audio_indices": make(whole, AUDIO),
        "text_indices": make(whole, TEXT),
    }


def make_flux(model: Any) -> Arguments:
    config, dtype = model.config, model.x_embedder.weight.dtype
    arguments = {
        "hidden_states": make(dtype, BATCH, IMAGE, config.in_channels),
        "encoder_hidden_states": make(dtype, BATCH, TEXT, config.joint_attention_dim),
        "pooled_projections": make(dtype, BATCH, config.pooled_projection_dim),
        "timestep": make(dtype, BATCH),
        "img_ids": make(dtype, IMAGE, len(config.axes_dims_rope)),
        "txt_ids": make(dtype, TEXT, len(config.axes_dims_rope)),
    }
    if config.guidance_embeds:
        arguments["guidance"] = make(torch.float32, BATCH)
    return arguments


def make_wan(model: Any) -> Arguments:
    config, dtype = model.config, model.patch_embedding.weight.dtype
    video = [a * b for a, b in zip(config.patch_size, (3, 4, 5), strict=True)]
    arguments = {
        "hidden_states": make(dtype, BATCH, config.in_channels, *video),
        "timestep": make(torch.float32, BATCH),
        "encoder_hidden_states": make(dtype, BATCH, TEXT, config.text_dim),
    }
    if config.image_dim:
        # The model takes all but the last 512 rows of its context for the image.
        arguments["encoder_hidden_states"] = make(dtype, BATCH, 512, config.text_dim)
        rows = config.pos_embed_seq_len or 257
        arguments["encoder_hidden_states_image"] = make(
            dtype, BATCH, rows, config.image_dim
        )
    return arguments


EXAMPLES: dict[str, Callable[[Any], Arguments]] = {
    "MiniMaxH3Transformer3DModel": make_minimax_h3,
    "FluxTransformer2DModel": make_flux,
    "WanTransformer3DModel": make_wan,
}
