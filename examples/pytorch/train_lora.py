"""Trains a LoRA of a tiny Wan, with the rows of each video split over all ranks.

    torchrun --nproc-per-node 3 examples/pytorch/train_lora.py

It then trains again on one device, and compares the losses.
"""

import os
from typing import Any

import diffusers
import peft
import seqpar
import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel

STEPS = 20


def make_model(device: str) -> Any:
    torch.manual_seed(0)
    model = diffusers.WanTransformer3DModel(
        num_attention_heads=4,
        attention_head_dim=12,
        in_channels=4,
        out_channels=4,
        text_dim=16,
        freq_dim=8,
        ffn_dim=32,
        num_layers=2,
    )
    model.add_adapter(peft.LoraConfig(r=4, target_modules=["to_q", "to_k", "to_v"]))
    model.enable_gradient_checkpointing()
    return model.to(device)


def train(model: torch.nn.Module, device: str) -> torch.Tensor:
    """Returns the loss of each step. Every rank has the same batches and losses."""
    optimizer = torch.optim.AdamW(
        [it for it in model.parameters() if it.requires_grad], lr=0.02
    )
    torch.manual_seed(1)
    losses = []
    for step in range(STEPS):
        video = torch.ones(2, 4, 5 + step % 3, 4, 6, device=device)
        noise, time = torch.randn_like(video), torch.rand(2, device=device)
        noisy = video.lerp(noise, time.view(2, 1, 1, 1, 1))
        text = torch.randn(2, 7, 16, device=device)
        flow = model(noisy, 1000 * time, text, return_dict=False)[0]
        loss = torch.nn.functional.mse_loss(flow, noise - video)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.detach())
    return torch.stack(losses)


def main() -> None:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    if device == "cuda":
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    dist.init_process_group("nccl" if device == "cuda" else "gloo")

    # DDP takes the mean of the ranks' gradients, which is the gradient of one device.
    model = DistributedDataParallel(seqpar.parallelize(make_model(device)))
    losses = train(model, device)

    alone = train(make_model(device), device)
    torch.testing.assert_close(losses, alone, atol=0, rtol=1e-3)
    if dist.get_rank() == 0:
        print("step  all ranks  one device")
        for step in range(STEPS):
            print(f"{step:4}  {losses[step]:9.5f}  {alone[step]:10.5f}")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
