"""MiniMax-H3 on one device, in NumPy and f64, and inputs for it."""

import numpy as np
from harness import EXAMPLES, attend
from numpy.testing import assert_allclose
from safetensors.numpy import load_file

TINY = EXAMPLES / "minimax-h3" / "tiny"
MODULE = TINY.with_name("forward.mlir")
WEIGHTS = f"--weights={TINY}"
CHECKPOINT = TINY / "diffusion_pytorch_model.safetensors"
PARAMETERS = {name: it.astype(np.float64) for name, it in load_file(CHECKPOINT).items()}


def make_input(text, video, audio, batch=1, timesteps=3, seed=0):
    """The modalities' rows are shuffled among each other."""
    generator = np.random.default_rng(seed)
    rows = text + video + audio
    places = np.split(generator.permutation(rows), [text, text + video])
    tags = np.zeros(rows, np.int64)
    tags[places[0]], tags[places[2]] = 1, 2

    def draw(*shape):
        return generator.standard_normal(shape, np.float32)

    return {
        "hidden_states": draw(batch, video, 16),
        "audio_hidden_states": draw(batch, audio, 6),
        "encoder_hidden_states": draw(batch, text, 8),
        "timestep": generator.random(timesteps, np.float32),
        "timestep_indices": generator.integers(timesteps, size=rows),
        "token_tags": tags,
        "position_ids": generator.uniform(0, 100, (rows, 3)).astype(np.float32),
        "text_indices": places[0],
        "video_indices": places[1],
        "audio_indices": places[2],
    }


def linear(x, name):
    return x @ PARAMETERS[f"{name}.weight"].T + PARAMETERS.get(f"{name}.bias", 0)


def norm(x, name):
    mean_square = np.mean(x**2, axis=-1, keepdims=True)
    return x / np.sqrt(mean_square + 1e-5) * PARAMETERS[f"{name}.weight"]


def silu(x):
    return x / (1 + np.exp(-x))


def rotate(x, angles):
    turned = (x[..., :6] + 1j * x[..., 6:12]) * np.exp(1j * angles[:, None])
    return np.concatenate([turned.real, turned.imag, x[..., 12:]], axis=-1)


def attention(x, name, angles):
    q, k, v = (
        linear(x, f"{name}.to_{it}").reshape(*x.shape[:2], 2, 16) for it in "qkv"
    )
    q = rotate(norm(q, f"{name}.norm_q"), angles)
    k = rotate(norm(k, f"{name}.norm_k"), angles)
    return linear(attend(q, k, v).reshape(*x.shape[:2], 32), f"{name}.to_out.0")


def feed_forward(x, name):
    values, gates = np.split(linear(x, f"{name}.net.0.proj"), 2, axis=-1)
    return linear(values * silu(gates), f"{name}.net.2")


def refine(text):
    no_rotation = np.zeros((text.shape[1], 6))
    for name in (f"token_refiner.refiner_blocks.{i}" for i in range(2)):
        text += attention(norm(text, f"{name}.norm1"), f"{name}.attn", no_rotation)
        text += feed_forward(norm(text, f"{name}.norm2"), f"{name}.ff")
    return norm(text, "token_refiner.final_norm")


def embed_timesteps(timesteps):
    angles = np.outer(timesteps, 10000.0 ** -(np.arange(4) / 4))
    waves = np.concatenate([np.cos(angles), np.sin(angles)], axis=1)
    hidden = silu(linear(waves, "time_embedder.linear_1"))
    return silu(linear(hidden, "time_embedder.linear_2"))


def forward(tensors):
    steps, tags = tensors["timestep_indices"], tensors["token_tags"]
    video, audio = tensors["video_indices"], tensors["audio_indices"]
    text = refine(linear(tensors["encoder_hidden_states"], "context_embedder"))
    x = np.zeros((len(text), len(tags), 24))
    x[:, tensors["text_indices"]] = text
    x[:, video] = linear(tensors["hidden_states"], "proj_in")
    x[:, audio] = linear(tensors["audio_hidden_states"], "audio_proj_in")

    time = embed_timesteps(tensors["timestep"])
    angles = (tensors["position_ids"][:, :, None] * [1, 0.01]).reshape(-1, 6)
    for name in (f"transformer_blocks.{i}" for i in range(2)):
        table = linear(time, f"{name}.adaln_proj.linear").reshape(-1, 3, 6, 24)
        shift, scale, gate, *second = table[steps, tags].swapaxes(0, 1)
        normal = norm(x, f"{name}.norm1") * (1 + scale) + shift
        x += gate * attention(normal, f"{name}.attn", angles)
        shift, scale, gate = second
        normal = norm(x, f"{name}.norm2") * (1 + scale) + shift
        x += gate * feed_forward(normal, f"{name}.ff")

    shift, scale = np.split(linear(time, "norm_out.linear")[steps], 2, axis=-1)
    x = norm(x, "norm_out.norm") * (1 + scale) + shift
    return {
        "sample": linear(x, "proj_out")[:, video],
        "audio_sample": linear(x, "audio_proj_out")[:, audio],
    }


def load_call(rows):
    return [
        load_file(TINY / f"calls/rows{rows}.{it}.safetensors") for it in ("in", "out")
    ]


def assert_close(results, expected, tolerance):
    assert results.keys() == expected.keys()
    for name in expected:
        assert results[name].shape == expected[name].shape
        assert_allclose(results[name], expected[name], rtol=0, atol=tolerance)
