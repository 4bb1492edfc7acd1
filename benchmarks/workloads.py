"""MiniMax-H3 at the sizes that the benchmarks use, with random weights."""

import subprocess
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import diffusers
import torch
from safetensors.torch import save_file
from support import IMPORTER, ROOT, compile_module


@dataclass(frozen=True)
class Workload:
    title: str
    config: dict[str, int]
    rows: int
    runs: int
    """Of the peer in one turn."""
    dtype: torch.dtype = torch.float32


TINY = Workload("Tiny, 19 rows", {"num_layers": 50}, rows=19, runs=5)
WIDE = Workload(
    "Wide, 2,047 rows",
    {
        "num_attention_heads": 8,
        "attention_head_dim": 128,
        "hidden_size": 768,
        "ffn_dim": 2048,
        "num_layers": 8,
        "rope_freq_dim": 16,
    },
    rows=2047,
    runs=3,
)
WIDE_BF16 = replace(WIDE, title="Wide, bf16", dtype=torch.bfloat16)
WORKLOADS = {"tiny": TINY, "wide": WIDE, "bf16": WIDE_BF16}


def load_model(folder: Path, dtype: torch.dtype) -> Any:
    kind = diffusers.MiniMaxH3Transformer3DModel
    return kind.from_pretrained(folder / "model", torch_dtype=dtype)


def write_files(workload: Workload, folder: Path) -> None:
    """Writes "model" and "input" into `folder`."""
    kind = diffusers.MiniMaxH3Transformer3DModel
    torch.manual_seed(0)
    config = kind.load_config(ROOT / "examples" / "minimax-h3" / "tiny")
    kind.from_config(config | workload.config).save_pretrained(folder / "f32" / "model")
    load_model(folder / "f32", workload.dtype).save_pretrained(folder / "model")
    write_input(folder, workload.rows)


def prepare(workload: Workload, folder: Path) -> Path:
    """Writes the files, and returns the artifact."""
    write_files(workload, folder)
    subprocess.run(
        [IMPORTER, folder / "model", "-o", folder / "model.mlir"], check=True
    )
    return compile_module(folder, folder / "model.mlir", "--mesh=ulysses=2")


def write_input(folder: Path, rows: int) -> None:
    text = audio = max(rows // 32, 4)
    sizes = torch.tensor([text, audio, rows - text - audio])
    names = ["text_indices", "audio_indices", "video_indices"]
    places = [it.clone() for it in torch.arange(rows).split(sizes.tolist())]
    tensors = {
        "hidden_states": torch.randn(1, int(sizes[2]), 16),
        "audio_hidden_states": torch.randn(1, audio, 6),
        "encoder_hidden_states": torch.randn(1, text, 8),
        "timestep": torch.tensor([0.3, 0.7]),
        "timestep_indices": torch.tensor([0, 1, 0]).repeat_interleave(sizes),
        "token_tags": torch.tensor([1, 2, 0]).repeat_interleave(sizes),
        "position_ids": torch.rand(rows, 3) * 30,
    }
    save_file(tensors | dict(zip(names, places, strict=True)), folder / "input")


def get_files(folder: Path) -> list[str]:
    return [f"--weights={folder / 'model'}", f"--input={folder / 'input'}"]
