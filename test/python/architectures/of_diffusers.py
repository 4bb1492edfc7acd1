"""Transformers of diffusers, called as their pipelines call them.

A batch of two stands for two prompts or for classifier-free guidance. What a
pipeline passes by position is given by its name here.
"""

from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import NamedTuple

import diffusers
import planned_models
import torch
from diffusers.models import embeddings
from diffusers.modular_pipelines.minimax_h3 import before_denoise as h3_steps
from diffusers.pipelines.omnigen.processor_omnigen import OmniGenCollator
from models import randomize
from planned_models import FLUX, HEADS, VIDEO, WAN, pad_text
from torch import arange, randn


class Size(NamedTuple):
    """Lengths in tokens."""

    image: tuple[int, int]
    video: tuple[int, int, int]
    text: int


SIZES = [
    Size((3, 4), (2, 2, 3), 5),
    Size((5, 7), (3, 3, 5), 8),
    Size((8, 9), (4, 4, 5), 10),
]
PIXELS_PER_TOKEN = 16


@dataclass
class Architecture:
    kind: str
    config: dict
    call: Callable
    library = "diffusers"

    def make(self):
        return randomize(getattr(diffusers, self.kind)(**self.config))

    def draw(self, model, size):
        return {"return_dict": False, **self.call(model, SIZES[size])}


def reuse(name, call, **changes):
    kind, config, _ = planned_models.CASES[name]
    return Architecture(kind, config | changes, call)


def draw_timestep(batch, dtype=torch.float32):
    return (torch.rand(()) * 999).to(dtype).expand(batch)


def list_positions(*lengths):
    return torch.cartesian_prod(*map(arange, lengths))


def count_pixels(grid):
    return [it * PIXELS_PER_TOKEN for it in grid[-2:]]


def imitate_pipeline(model):
    """Enough of a pipeline for its methods that make rotary tables."""
    return SimpleNamespace(transformer=model, vae_scale_factor_spatial=8)


def draw_inputs(shape, size, timestep_dtype=torch.float32):
    return {
        "hidden_states": randn(shape),
        "encoder_hidden_states": randn(shape[0], size.text, 16),
        "timestep": draw_timestep(shape[0], timestep_dtype),
    }


def draw_image(batch, size, patch=2, **options):
    height, width = size.image
    return draw_inputs((batch, 4, patch * height, patch * width), size, **options)


def draw_video(batch, size, patch=2, **options):
    frames, height, width = size.video
    shape = (batch, 4, frames, patch * height, patch * width)
    return draw_inputs(shape, size, **options)


def draw_packed(batch, size, grid):
    return draw_inputs((batch, torch.Size(grid).numel(), 4), size)


def in_unit_time(inputs):
    return {**inputs, "timestep": inputs["timestep"] / 1000}


def call_h3(model, size):
    frames, height, width = size.video
    positions, tags, video, audio, text, *_ = (
        h3_steps.MiniMaxH3PrepareLayoutStep.build_packed_sequence(
            torch.ones(size.text, dtype=torch.int64),
            *(frames, 2 * height, 2 * width),
            num_audio_latents=frames,
            patch_size=model.config.patch_size,
            audio_channels=2,
            audio_tag=2,
            video_tag=0,
        )
    )
    timestep, indices = h3_steps.MiniMaxH3SetTimestepsStep.build_row_timesteps(
        video, audio, 0, 0, size.text, *torch.rand(2).tolist(), 1.0, 1.0
    )
    return {
        "hidden_states": randn(1, len(video), 16),
        "audio_hidden_states": randn(1, len(audio), 6),
        "encoder_hidden_states": randn(1, size.text, 8),
        "timestep": timestep,
        "timestep_indices": indices,
        "attention_kwargs": None,
        "position_ids": positions,
        "token_tags": tags,
        "video_indices": video,
        "audio_indices": audio,
        "text_indices": text,
    }


def draw_flux(batch, size):
    return {
        **in_unit_time(draw_packed(batch, size, size.image)),
        "txt_ids": torch.zeros(size.text, 3),
        "img_ids": list_positions(1, *size.image).float(),
        "joint_attention_kwargs": {},
    }


def call_flux(model, size):
    return {
        **draw_flux(1, size),
        "guidance": torch.full([1], 3.5),
        "pooled_projections": randn(1, 10),
    }


def call_flux2(model, size):
    return {
        **draw_flux(1, size),
        "guidance": torch.full([1], 4.0),
        "txt_ids": list_positions(1, 1, 1, size.text)[None],
        "img_ids": list_positions(1, *size.image, 1)[None],
        "joint_attention_kwargs": None,
    }


def call_chroma(model, size):
    inputs = draw_flux(2, size)
    image = torch.ones(inputs["hidden_states"].shape[:2])
    return {**inputs, "attention_mask": torch.cat([pad_text(size.text), image], 1)}


def call_wan(model, size):
    return {**draw_video(1, size, timestep_dtype=torch.int64), "attention_kwargs": None}


def call_skyreels(model, size):
    return {
        **call_wan(model, size),
        "timestep": torch.randint(1000, (1, size.video[0])),
        "enable_diffusion_forcing": True,
        "fps": [1],
    }


def call_qwen(model, size):
    return {
        **in_unit_time(draw_packed(2, size, size.image)),
        "guidance": None,
        "encoder_hidden_states_mask": pad_text(size.text).long(),
        "img_shapes": [[(1, *size.image)]] * 2,
        "attention_kwargs": {},
    }


def call_z_image(model, size):
    inputs = in_unit_time(draw_image(2, size))
    return {
        "x": list(inputs["hidden_states"].unsqueeze(2).unbind()),
        "t": inputs["timestep"],
        "cap_feats": [randn(size.text, 16), randn(size.text - 2, 16)],
        "joint_attention_kwargs": None,
    }


def draw_ltx(size):
    return {
        **draw_packed(2, size, size.video),
        **dict(zip(["num_frames", "height", "width"], size.video, strict=True)),
        "encoder_attention_mask": pad_text(size.text),
        "attention_kwargs": None,
    }


def call_ltx(model, size):
    return {**draw_ltx(size), "rope_interpolation_scale": (8 / 25, 32, 32)}


def call_ltx2(model, size):
    inputs, audio = draw_ltx(size), 3 * size.video[0] + 1
    # Its connectors put learned registers in place of the padding.
    mask = torch.ones(2, size.text, dtype=torch.int64)
    return {
        **inputs,
        "audio_hidden_states": randn(2, audio, 4),
        "audio_encoder_hidden_states": randn(2, size.text, 16),
        "sigma": inputs["timestep"],
        "encoder_attention_mask": mask,
        "audio_encoder_attention_mask": mask,
        "fps": 24.0,
        "audio_num_frames": audio,
        "video_coords": model.rope.prepare_video_coords(
            2, *size.video, "cpu", fps=24.0
        ),
        "audio_coords": model.audio_rope.prepare_audio_coords(2, audio, "cpu"),
        "isolate_modalities": False,
        "spatio_temporal_guidance_blocks": None,
        "perturbation_mask": None,
        "use_cross_timestep": True,
    }


def call_sd3(model, size):
    return {
        **draw_image(2, size),
        "pooled_projections": randn(2, 10),
        "joint_attention_kwargs": None,
    }


def call_hunyuan_video(model, size):
    return {
        **draw_video(1, size),
        "encoder_attention_mask": pad_text(size.text)[1:].float(),
        "pooled_projections": randn(1, 10),
        "guidance": torch.tensor([6000.0]),
        "attention_kwargs": None,
    }


def call_hunyuan_video_15(model, size):
    return {
        **draw_video(1, size, patch=1),
        "encoder_attention_mask": pad_text(size.text)[1:].float(),
        "encoder_hidden_states_2": randn(1, 4, 10),
        "encoder_attention_mask_2": pad_text(4)[1:].float(),
        "image_embeds": torch.zeros(1, 3, 14),
        "attention_kwargs": None,
    }


def call_cogvideox(model, size):
    inputs = draw_video(2, size, timestep_dtype=torch.int64)
    tables = diffusers.CogVideoXPipeline._prepare_rotary_positional_embeddings(
        imitate_pipeline(model), *count_pixels(size.video), size.video[0], "cpu"
    )
    return {
        **inputs,
        "hidden_states": inputs["hidden_states"].transpose(1, 2).contiguous(),
        "image_rotary_emb": tables,
        "attention_kwargs": None,
    }


def call_cogview4(model, size):
    pixels = torch.tensor([count_pixels(size.image)]).float()
    return {
        **draw_image(1, size),
        "original_size": pixels,
        "target_size": pixels.clone(),
        "crop_coords": torch.zeros(1, 2),
        "attention_kwargs": None,
    }


def call_mochi(model, size):
    return {
        **draw_video(2, size),
        "encoder_attention_mask": pad_text(size.text),
        "attention_kwargs": None,
    }


def call_sana(model, size):
    return {
        **draw_image(2, size, patch=1),
        "encoder_attention_mask": pad_text(size.text).long(),
        "attention_kwargs": None,
    }


def call_pixart(model, size):
    height, width = count_pixels(size.image)
    return {
        **draw_image(2, size, timestep_dtype=torch.int64),
        "encoder_attention_mask": pad_text(size.text).long(),
        "added_cond_kwargs": {
            "resolution": torch.tensor([[height, width]] * 2).float(),
            "aspect_ratio": torch.tensor([[height / width]] * 2),
        },
    }


def call_dit(model, size):
    # It takes only squares.
    side = 2 * size.image[1]
    return {
        "hidden_states": randn(2, 4, side, side),
        "timestep": draw_timestep(2, torch.int64),
        "class_labels": torch.tensor([7, 1000]),
        "return_dict": True,
    }


def call_auraflow(model, size):
    return {**in_unit_time(draw_image(2, size)), "attention_kwargs": None}


def call_lumina2(model, size):
    return {
        **in_unit_time(draw_image(2, size)),
        "encoder_attention_mask": pad_text(size.text).long(),
        "attention_kwargs": None,
    }


def call_hunyuan_dit(model, size):
    # The lengths of its texts are those of a parameter.
    clip, t5 = model.config.text_len, model.config.text_len_t5
    pixels = count_pixels(size.image)
    return {
        **draw_image(2, size._replace(text=clip)),
        "text_embedding_mask": pad_text(clip).long(),
        "encoder_hidden_states_t5": randn(2, t5, 24),
        "text_embedding_mask_t5": pad_text(t5).long(),
        "image_meta_size": torch.tensor([[1024, 1024, *pixels, 0, 0]] * 2).float(),
        "style": torch.tensor([0, 0]),
        "image_rotary_emb": embeddings.get_2d_rotary_pos_embed(
            12, ((0, 0), size.image), size.image, output_type="pt"
        ),
    }


def call_cosmos(model, size):
    return {
        **in_unit_time(draw_video(1, size)),
        "padding_mask": torch.zeros(1, 1, *count_pixels(size.video)),
    }


def call_hidream(model, size):
    inputs = draw_image(2, size, timestep_dtype=torch.int64)
    return {
        "hidden_states": inputs["hidden_states"],
        "timesteps": inputs["timestep"],
        "encoder_hidden_states_t5": inputs["encoder_hidden_states"],
        "encoder_hidden_states_llama3": randn(4, 2, size.text, 16),
        "pooled_embeds": randn(2, 10),
        "attention_kwargs": None,
    }


def call_latte(model, size):
    # The number of its frames is that of a buffer.
    size = size._replace(video=(model.config.video_length, *size.image))
    return {
        **draw_video(2, size, timestep_dtype=torch.int64),
        "enable_temporal_attentions": True,
    }


def call_allegro(model, size):
    inputs = draw_video(2, size)
    tables = diffusers.AllegroPipeline._prepare_rotary_positional_embeddings(
        imitate_pipeline(model), 1, *count_pixels(size.video), size.video[0], "cpu"
    )
    return {
        **inputs,
        "encoder_hidden_states": inputs["encoder_hidden_states"][:, None],
        "encoder_attention_mask": pad_text(size.text).long(),
        "image_rotary_emb": tables,
    }


def call_stable_audio(model, size):
    rows = torch.Size(size.image).numel()
    return {
        **draw_inputs((2, 4, rows), size),
        "timestep": torch.rand(1),
        "global_hidden_states": randn(2, 1, 32),
        "rotary_embedding": embeddings.get_1d_rotary_pos_embed(
            6, rows + 1, use_real=True, repeat_interleave_real=False
        ),
    }


def call_omnigen(model, size):
    prompts = [
        {"input_ids": torch.randint(1, 50, (it,)).tolist(), "pixel_values": None}
        for it in (size.text, size.text - 2)
    ]
    text = OmniGenCollator(0)([(*prompts, None, count_pixels(size.image))])
    text["input_img_latents"] = text.pop("input_pixel_values")
    inputs = in_unit_time(draw_image(2, size))
    del inputs["encoder_hidden_states"]
    return inputs | text


def call_kandinsky5(model, size):
    inputs = draw_video(1, size)
    return {
        **inputs,
        "hidden_states": inputs["hidden_states"].movedim(1, -1).contiguous(),
        "pooled_projections": randn(1, 10),
        "visual_rope_pos": [arange(it) for it in size.video],
        "text_rope_pos": arange(size.text),
        "scale_factor": (1, 2, 2),
        "sparse_params": None,
        "return_dict": True,
    }


CAPTIONED = {**VIDEO, "cross_attention_dim": 36, "caption_channels": 16}
JOINT = {"joint_attention_dim": 16, "caption_projection_dim": 36}
HUNYUAN = {
    **VIDEO,
    "num_refiner_layers": 1,
    "text_embed_dim": 16,
    "rope_axes_dim": (4, 4, 4),
}
TIMED = {**VIDEO, "text_embed_dim": 16, "time_embed_dim": 8}

# fmt: off
ARCHITECTURES = {
    "MiniMax-H3": reuse("h3", call_h3),
    "Flux": reuse("flux", call_flux),
    "Flux 2": reuse("flux2", call_flux2),
    "Wan": reuse("wan", call_wan),
    "Qwen-Image": reuse("qwen", call_qwen, zero_cond_t=False, out_channels=1),
    "LTX": reuse("ltx", call_ltx),
    "LTX-2": reuse("ltx2", call_ltx2, rope_type="split"),
    "Z-Image": Architecture("ZImageTransformer2DModel", dict(
        in_channels=4, dim=36, n_layers=2, n_refiner_layers=1, n_heads=3, n_kv_heads=3,
        cap_feat_dim=16, axes_dims=[4, 4, 4], axes_lens=[64, 32, 32],
    ), call_z_image),
    "Chroma": Architecture("ChromaTransformer2DModel", dict(
        FLUX, axes_dims_rope=(4, 4, 4), approximator_num_channels=8,
        approximator_hidden_dim=16, approximator_layers=1,
    ), call_chroma),
    "SD3": Architecture("SD3Transformer2DModel", dict(
        VIDEO, **JOINT, num_layers=3, sample_size=16, pos_embed_max_size=12,
        pooled_projection_dim=10, qk_norm="rms_norm",
    ), call_sd3),
    "HunyuanVideo": Architecture("HunyuanVideoTransformer3DModel", dict(
        HUNYUAN, num_single_layers=2, pooled_projection_dim=10,
    ), call_hunyuan_video),
    "HunyuanVideo 1.5": Architecture("HunyuanVideo15Transformer3DModel", dict(
        HUNYUAN, text_embed_2_dim=10, image_embed_dim=14, task_type="t2v",
    ), call_hunyuan_video_15),
    "CogVideoX": Architecture("CogVideoXTransformer3DModel", dict(
        TIMED, attention_head_dim=16, sample_height=8, sample_width=10,
        use_rotary_positional_embeddings=True,
    ), call_cogvideox),
    "CogView4": Architecture("CogView4Transformer2DModel", dict(
        TIMED, condition_dim=4, rope_axes_dim=(16, 16),
    ), call_cogview4),
    "Mochi": Architecture("MochiTransformer3DModel", dict(
        TIMED, num_layers=3, num_attention_heads=2, pooled_projection_dim=20,
    ), call_mochi),
    "Sana": Architecture("SanaTransformer2DModel", dict(
        CAPTIONED, num_cross_attention_heads=2, cross_attention_head_dim=18,
    ), call_sana),
    "PixArt": Architecture("PixArtTransformer2DModel", dict(
        CAPTIONED, out_channels=8, sample_size=16, use_additional_conditions=True,
    ), call_pixart),
    "DiT": Architecture("DiTTransformer2DModel", dict(
        VIDEO, out_channels=8, sample_size=8,
    ), call_dit),
    "AuraFlow": Architecture("AuraFlowTransformer2DModel", dict(
        JOINT, num_attention_heads=3, attention_head_dim=12, num_mmdit_layers=2,
        num_single_dit_layers=2, pos_embed_max_size=144,
    ), call_auraflow),
    "Lumina 2": Architecture("Lumina2Transformer2DModel", dict(
        in_channels=4, hidden_size=48, num_layers=2, num_refiner_layers=1,
        num_attention_heads=4, num_kv_heads=2, multiple_of=16, cap_feat_dim=16,
        axes_dim_rope=(4, 4, 4), axes_lens=(32, 32, 32),
    ), call_lumina2),
    "HunyuanDiT": Architecture("HunyuanDiT2DModel", dict(
        HEADS, num_layers=4, in_channels=4, patch_size=2, hidden_size=36,
        cross_attention_dim=16, cross_attention_dim_t5=24, pooled_projection_dim=10,
        text_len=5, text_len_t5=6,
    ), call_hunyuan_dit),
    "Cosmos": Architecture("CosmosTransformer3DModel", dict(
        VIDEO, text_embed_dim=16, adaln_lora_dim=8, max_size=(8, 16, 16),
        concat_padding_mask=False,  # That would need torchvision.
    ), call_cosmos),
    "HiDream": Architecture("HiDreamImageTransformer2DModel", dict(
        VIDEO, patch_size=2, num_single_layers=2, caption_channels=[16, 16],
        text_emb_dim=10, axes_dims_rope=(4, 4, 4), max_resolution=(18, 18),
        llama_layers=[0, 1, 2, 3],
    ), call_hidream),
    "Latte": Architecture("LatteTransformer3DModel", dict(
        CAPTIONED, out_channels=8, patch_size=2, sample_size=16, video_length=3,
        attention_bias=True, activation_fn="gelu-approximate", num_embeds_ada_norm=1000,
        norm_type="ada_norm_single", norm_elementwise_affine=False,
    ), call_latte),
    "Allegro": Architecture("AllegroTransformer3DModel", CAPTIONED, call_allegro),
    "Stable Audio": Architecture("StableAudioDiTModel", dict(
        VIDEO, num_attention_heads=4, num_key_value_attention_heads=2, time_proj_dim=8,
        cross_attention_dim=16, cross_attention_input_dim=16,
        global_states_input_dim=32,
    ), call_stable_audio),
    "OmniGen": Architecture("OmniGenTransformer2DModel", dict(
        hidden_size=36, num_attention_heads=3, num_key_value_heads=3, num_layers=2,
        intermediate_size=48, vocab_size=50, pad_token_id=0, pos_embed_max_size=12,
        time_step_dim=8,
        rope_scaling={"short_factor": [1.5] * 6, "long_factor": [4.0] * 6},
    ), call_omnigen),
    "Kandinsky 5": Architecture("Kandinsky5Transformer3DModel", dict(
        in_text_dim=16, in_text_dim2=10, time_dim=8, model_dim=36, ff_dim=32,
        num_text_blocks=2, num_visual_blocks=2, axes_dims=(4, 4, 4),
    ), call_kandinsky5),
    "SkyReels V2": Architecture("SkyReelsV2Transformer3DModel", dict(
        WAN, inject_sample_info=True,
    ), call_skyreels),
}
# fmt: on
