"""Exports a causal decoder with grouped heads and rotary positions from JAX.

It writes StableHLO, and an input with JAX's result, to the current folder.
"""

from pathlib import Path

import jax
import numpy as np
from safetensors.numpy import save_file

BLOCKS, WIDTH, HEADS, KEY_HEADS, HEAD_SIZE = 2, 16, 4, 2, 4


def rotate(heads: jax.Array) -> jax.Array:
    angles = np.outer(np.arange(heads.shape[1]), [1.0, 0.1])[:, None]
    first, second = jax.numpy.split(heads, 2, axis=-1)
    cos, sin = np.cos(angles), np.sin(angles)
    halves = [first * cos - second * sin, second * cos + first * sin]
    return jax.numpy.concatenate(halves, axis=-1)


def decode(x: jax.Array, qkv: jax.Array, out: jax.Array) -> jax.Array:
    for block in range(BLOCKS):
        heads = jax.nn.standardize(x) @ qkv[block]
        heads = heads.reshape(*x.shape[:2], -1, HEAD_SIZE)
        q, k, v = jax.numpy.split(heads, [HEADS, HEADS + KEY_HEADS], axis=2)
        y = jax.nn.dot_product_attention(rotate(q), rotate(k), v, is_causal=True)
        x = x + jax.nn.gelu(y.reshape(x.shape) @ out[block])
    return x


generator = np.random.default_rng(0)
arguments = [
    generator.standard_normal(shape, np.float32) / 4
    for shape in [
        (2, 19, WIDTH),
        (BLOCKS, WIDTH, (HEADS + 2 * KEY_HEADS) * HEAD_SIZE),
        (BLOCKS, WIDTH, WIDTH),
    ]
]
decoder = jax.jit(decode)
Path("jax.stablehlo.mlir").write_text(
    jax.export.export(decoder)(*arguments).mlir_module()
)
save_file({f"arg{i}": it for i, it in enumerate(arguments)}, "jax.in.safetensors")
save_file({"result0": np.asarray(decoder(*arguments))}, "jax.out.safetensors")
