"""A rank that runs whole pipelines with each feature: on_pipelines.py FOLDER."""

import sys
from pathlib import Path

import diffusers
import peft
import pipeline as example
import seqpar
import torch
import torch.distributed as dist
from accelerate import cpu_offload, cpu_offload_with_hook
from diffusers.hooks._helpers import TransformerBlockMetadata, TransformerBlockRegistry
from planned_models import make
from ranks import assert_parallel, assert_same
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torchao.quantization import Int8WeightOnlyConfig, quantize_

STEPS = 6
CPU = torch.device("cpu")


class Flux:
    def __init__(self):
        self.pipeline = diffusers.FluxPipeline(
            scheduler=diffusers.FlowMatchEulerDiscreteScheduler(),
            transformer=make("flux"),
            vae=diffusers.AutoencoderKL(
                block_out_channels=(4,),
                latent_channels=1,
                norm_num_groups=1,
                shift_factor=0.1,
            ),
            **dict.fromkeys(["text_encoder", "text_encoder_2"]),
            **dict.fromkeys(["tokenizer", "tokenizer_2"]),
        )

    def render(self):
        generator = torch.Generator().manual_seed(0)
        return self.pipeline(
            prompt_embeds=torch.randn(1, 5, 16, generator=generator),
            pooled_prompt_embeds=torch.randn(1, 10, generator=generator),
            height=10,
            width=14,
            num_inference_steps=STEPS,
            generator=generator,
            output_type="pt",
        ).images


class Wan:
    def __init__(self):
        self.pipeline = diffusers.WanPipeline(
            scheduler=diffusers.FlowMatchEulerDiscreteScheduler(),
            transformer=make("wan"),
            vae=diffusers.AutoencoderKLWan(
                base_dim=2,
                z_dim=4,
                dim_mult=[1] * 4,
                num_res_blocks=1,
                latents_mean=[0] * 4,
                latents_std=[1] * 4,
            ),
            text_encoder=None,
            tokenizer=None,
        )

    def render(self):
        generator = torch.Generator().manual_seed(0)
        text, negative = torch.randn(2, 1, 5, 16, generator=generator)
        return self.pipeline(
            prompt_embeds=text,
            negative_prompt_embeds=negative,
            height=16,
            width=80,
            num_frames=1,
            num_inference_steps=STEPS,
            generator=generator,
            output_type="pt",
        ).frames


class H3:
    def __init__(self):
        self.pipeline = example.make_pipeline()
        # diffusers leaves it to the user to tell its step caches of this block.
        TransformerBlockRegistry.register(
            type(self.pipeline.transformer.transformer_blocks[0]),
            TransformerBlockMetadata(return_hidden_states_index=0),
        )

    def render(self):
        with self.pipeline.transformer.cache_context("video"):
            return example.render(self.pipeline, "cpu", STEPS)


def draw_lora(model, seed):
    torch.manual_seed(seed)
    return {
        f"transformer.{name}.lora_{part}.weight": 0.3 * torch.randn(shape)
        for name, it in model.named_modules()
        if name.endswith(("to_q", "to_v"))
        for part, shape in [("A", (2, it.in_features)), ("B", (it.out_features, 2))]
    }


# Each feature yields wherever the pixels are compared.


def lora(pipeline):
    yield
    first, second = (draw_lora(pipeline.transformer, it) for it in (1, 2))
    pipeline.load_lora_weights(first, adapter_name="first")
    yield
    pipeline.load_lora_weights(second, adapter_name="second")
    pipeline.set_adapters("second", 0.7)
    yield
    pipeline.set_adapters(["first", "second"])
    pipeline.fuse_lora()
    pipeline.unload_lora_weights()
    assert not any(
        isinstance(it, peft.tuners.lora.LoraLayer)
        for it in pipeline.transformer.modules()
    )
    yield


def model_offload(pipeline):
    if isinstance(pipeline, diffusers.DiffusionPipeline):
        pipeline.enable_model_cpu_offload(device="cpu")
    else:
        cpu_offload_with_hook(pipeline.transformer, CPU)
    yield


def sequential_offload(pipeline):
    for part in (pipeline.transformer, pipeline.vae):
        cpu_offload(part, CPU)
    yield


def group_offload(pipeline):
    pipeline.transformer.enable_group_offload(CPU, CPU, num_blocks_per_group=1)
    yield


def group_offload_to_disk(pipeline):
    pipeline.transformer.enable_group_offload(
        CPU,
        CPU,
        num_blocks_per_group=1,
        offload_to_disk_path=str(folder / f"disk{dist.get_rank()}.{id(pipeline)}"),
    )
    yield


def layerwise_fp8(pipeline):
    pipeline.transformer.enable_layerwise_casting(torch.float8_e4m3fn, torch.float32)
    yield


def torchao(pipeline):
    quantize_(pipeline.transformer, Int8WeightOnlyConfig())
    yield


def autocast(pipeline):
    with torch.autocast("cpu", torch.bfloat16):
        yield


def fsdp(pipeline):
    model, mesh = pipeline.transformer, init_device_mesh("cpu", [dist.get_world_size()])
    for module in model.modules():
        if type(module).__name__ in model._repeated_blocks:
            fully_shard(module, mesh=mesh)
    fully_shard(model, mesh=mesh)
    yield


def save_pretrained(pipeline):
    model, path = pipeline.transformer, folder / f"saved{dist.get_rank()}"
    model.save_pretrained(path)
    loaded = type(model).from_pretrained(path)
    assert_same(loaded.state_dict(), model.state_dict(), 0)
    assert "seqpar" not in (path / "config.json").read_text()
    yield


def use_cache(config):
    def step_cache(pipeline):
        model, ran = pipeline.transformer, []
        model.enable_cache(config)
        last = [it for it in model.modules() if hasattr(it, "to_q")][-1]
        last.to_q.register_forward_hook(lambda *_: ran.append(steps[0]))
        steps = [0]
        model.register_forward_hook(lambda *_: steps.append(steps.pop() + 1))
        yield ran
        assert 0 < len(ran) < steps[0], (ran, steps)

    return step_cache


FEATURES = [
    *(lora, model_offload, sequential_offload, group_offload, group_offload_to_disk),
    *(layerwise_fp8, torchao, autocast, fsdp, save_pretrained),
]
FIRST_BLOCK = use_cache(diffusers.FirstBlockCacheConfig(threshold=0.45))
TAYLOR = use_cache(
    diffusers.TaylorSeerCacheConfig(2, 2, taylor_factors_dtype=torch.float32)
)
MAG = use_cache(
    diffusers.MagCacheConfig(num_inference_steps=STEPS, mag_ratios=[1.0] * STEPS)
)
CACHES = {
    Flux: [FIRST_BLOCK, TAYLOR, MAG],
    Wan: [FIRST_BLOCK, use_cache(diffusers.SeaCacheConfig(threshold=0.6))],
    H3: [FIRST_BLOCK, MAG],
}


def run(kind, feature, is_parallel):
    case, results = kind(), []
    case.pipeline.set_progress_bar_config(disable=True)
    if is_parallel:
        seqpar.parallelize(case.pipeline.transformer, timeout=60)
    for decisions in feature(case.pipeline):
        results.append((case.render(), decisions))
        if is_parallel and not decisions:
            assert_parallel(case.pipeline.transformer)
    return results


def main():
    for kind, caches in CACHES.items():
        for place, feature in enumerate([*FEATURES, *caches]):
            print(kind.__name__, place, feature.__name__, file=sys.stderr)
            ours, theirs = (run(kind, feature, it) for it in (True, False))
            assert [it[1] for it in ours] == [it[1] for it in theirs]
            assert_same(ours, theirs, 0.03 if feature is autocast else 2e-4)
            pixels = [it[0] for it in theirs]
            assert all(it.std() > 0.01 for it in pixels)
            assert len({float(it.sum()) for it in pixels}) == len(pixels)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    dist.init_process_group("gloo")
    with torch.no_grad():
        main()
    dist.destroy_process_group()
