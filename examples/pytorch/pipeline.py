"""Renders a video with the pipeline of MiniMax-H3, on all ranks and then on one.

    torchrun --nproc-per-node 2 examples/pytorch/pipeline.py

The parts are tiny and untrained, so the video is noise. A real pipeline needs the
same one call of `seqpar.parallelize`.
"""

import os
from pathlib import Path
from typing import Any

import diffusers
import seqpar
import torch
import torch.distributed as dist
from diffusers.modular_pipelines import SequentialPipelineBlocks
from diffusers.modular_pipelines.minimax_h3 import modular_blocks_minimax_h3 as h3

TINY = Path(__file__).parents[1] / "minimax-h3" / "tiny"


def make_pipeline() -> Any:
    torch.manual_seed(0)
    steps = {
        "denoise": h3.MiniMaxH3CoreDenoiseStep(),
        "decode": h3.MiniMaxH3DecodeStep(),
    }
    pipeline = SequentialPipelineBlocks.from_blocks_dict(steps).init_pipeline()
    pipeline.update_components(
        transformer=diffusers.AutoModel.from_pretrained(str(TINY)),
        scheduler=diffusers.MiniMaxH3Scheduler(),
        audio_scheduler=diffusers.MiniMaxH3Scheduler(shift=3),
        vae=diffusers.AutoencoderKLMiniMaxH3(
            latent_channels=4,
            block_out_channels=(4, 4),
            layers_per_block=1,
            spatial_downsample_factors=(2, 1),
            temporal_downsample_factors=(2, 2),
            norm_num_groups=2,
            decoder_num_layers=1,
            decoder_num_attention_heads=1,
            decoder_attention_head_dim=8,
            latents_mean=(0,) * 4,
            latents_std=(1,) * 4,
        ),
        audio_vae=diffusers.AutoencoderKLMiniMaxH3Audio(
            encoder_dim=2,
            encoder_rates=(2,),
            latent_dim=12,
            latent_channels=6,
            num_attention_heads=2,
            decoder_dim=4,
            decoder_rates=(2,),
            decoder_kernel_sizes=(4,),
            resblock_kernel_sizes=(3,),
            resblock_dilation_sizes=((1,),),
            latents_mean=[0] * 6,
            latents_std=[1] * 6,
        ),
    )
    pipeline.set_progress_bar_config(disable=True)
    return pipeline


def render(pipeline: Any, device: str, steps: int = 4) -> torch.Tensor:
    # All ranks draw the same noise. If they did not, the first step would say so.
    generator = torch.Generator().manual_seed(0)
    video: torch.Tensor = pipeline(
        prompt_embeds=torch.randn(1, 5, 8, generator=generator).to(device),
        text_token_tags=torch.full((5,), pipeline.text_tag),
        height=4,
        width=4,
        num_frames=124,
        num_inference_steps=steps,
        generator=generator,
        output_type="pt",
        output="videos",
    )
    return video


def main() -> None:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    if device == "cuda":
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    dist.init_process_group("nccl" if device == "cuda" else "gloo")
    pipeline = make_pipeline().to(device)

    seqpar.parallelize(pipeline.transformer)
    video = render(pipeline, device)
    collectives = seqpar.stats(pipeline.transformer)["collectives"]

    seqpar.release(pipeline.transformer)
    torch.testing.assert_close(video, render(pipeline, device), atol=1e-3, rtol=0)
    if dist.get_rank() == 0:
        print(f"A video of {list(video.shape)}, as on one device")
        print(f"The collectives of a step: {collectives}")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
