"""Compares parallel attention on drawn meshes and operands with plain f64.

random_attention.py FIRST COUNT [cuda] runs COUNT forwards, ten for each seed from
FIRST on.
"""

import math
import sys
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
from harness import Program, find_visible
from sharded_attention import DTYPES, Module, Problem

FORWARDS_PER_SEED = 10
MAX_RANKS = 8
MASKS = ("causal", "documents", "key_mask", "window", "bias", "block_mask", "balanced")


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def draw_mesh(rng):
    """Returns the axes in the mesh's order, and those of the ring and of Ulysses."""
    while True:
        ring = pick(rng, [(), ("r",), ("r",), ("r",), ("r",), ("r", "r2")])
        ulysses = pick(rng, [(), ("u",), ("u",), ("u",), ("u",), ("u2", "u")])
        axes = [*ring, *ulysses, *pick(rng, [(), (), ("data",)])]
        sizes = [pick(rng, [1, 2, 2, 2, 3, 3, 4, 5, 7, 8]) for _ in axes]
        # One clause alone would otherwise be most of what fits.
        is_wanted = (ring and ulysses) or rng.random() < 0.25
        if axes and is_wanted and math.prod(sizes) <= MAX_RANKS:
            order = rng.permutation(len(axes))
            return {axes[it]: sizes[it] for it in order}, ring, ulysses


def draw_heads(rng):
    key_heads = pick(rng, [1, 1, 2, 3, 4, 7])
    return key_heads * pick(rng, [1, 1, 2, 3, 4]), key_heads


def draw_module(rng):
    mesh, ring, ulysses = draw_mesh(rng)
    masks = [it for it in MASKS if rng.random() < 0.35]
    window = tuple(pick(rng, [None, 0, 1, 17, 64, 100]) for _ in range(2))
    heads, key_heads = draw_heads(rng) if rng.random() < 0.5 else (None, None)
    module = Module(
        pick(rng, ["bshd", "sbhd", "bhsd"]),
        pick(rng, list(DTYPES)),
        tuple(str(it) for it in rng.permutation(masks)),
        ring,
        ulysses,
        heads,
        key_heads,
        pick(rng, [None, None, 0.125, -0.0625]),
        window if "window" in masks else (None, None),
        pick(rng, ["i1", "i1", *DTYPES]),
        pick(rng, [64, 64, 128, 192]),
    )
    return module, mesh


def draw_cuts(rng, total, count):
    """Offsets of `count` parts, among which empty ones are common."""
    cuts = rng.integers(total + 1, size=count - 1)
    repeats = rng.choice([0, total, *cuts], size=count - 1)
    return [0, *sorted(np.where(rng.random(count - 1) < 0.25, repeats, cuts)), total]


def draw_tables(rng, module, shape):
    def draw(sizes, broadcast):
        sizes = [pick(rng, [1, it]) for it in sizes[:broadcast]] + sizes[broadcast:]
        return rng.random(sizes) < pick(rng, [0.02, 0.5, 0.5, 0.9, 1])

    tables = {}
    if "bias" in module.masks:
        tables["bias"] = visible = draw(list(shape), 3)
        if module.bias != "i1":
            addends = np.where(visible, rng.standard_normal(visible.shape), -np.inf)
            tables["bias"] = addends.astype(DTYPES[module.bias])
    if "block_mask" in module.masks:
        blocks = [math.ceil(it / module.block_size) for it in shape[2:]]
        tables["block_mask"] = draw([*shape[:2], *blocks], 2)
    return tables


def draw_problem(rng, module, ranks, most_rows):
    def draw_rows():
        return rng.integers(pick(rng, [3, 20, most_rows // 4, most_rows]))

    queries = keys = draw_rows()
    if "documents" not in module.masks and rng.random() < 0.4:
        keys = draw_rows()
    query_rows = key_rows = np.diff(draw_cuts(rng, queries, ranks))
    if keys != queries or rng.random() < 0.3:
        key_rows = np.diff(draw_cuts(rng, keys, ranks))

    batch = pick(rng, [1, 1, 2, 3])
    heads, key_heads = module.heads, module.key_heads
    if not heads:
        heads, key_heads = draw_heads(rng)
    size = pick(rng, [1, 5, 8, 16, 24, 32, 64, 100, 128, 256])
    value_size = size if rng.random() < 0.8 else pick(rng, [3, 40, 256])
    shapes = [(queries, heads, size), (keys, key_heads, size)]
    shapes.append((keys, key_heads, value_size))
    operands = [
        rng.standard_normal((batch, *shape)).astype(DTYPES[module.dtype])
        for shape in shapes
    ]

    masks = {}
    if "documents" in module.masks:
        masks["documents"] = draw_cuts(rng, keys, rng.integers(1, 7))
    if "key_mask" in module.masks:
        share = rng.choice([0, 0.1, 0.5, 0.9, 1], size=(batch, 1))
        padded = np.arange(keys) < share * keys
        masks["key_mask"] = pick(rng, [rng.random((batch, keys)) < share, padded])
    masks |= draw_tables(rng, module, (batch, heads, queries, keys))
    return Problem(operands, query_rows, key_rows, masks)


def get_visible(module, problem):
    batch, queries, heads, _ = problem.operands[0].shape
    shape = batch, heads, queries, problem.operands[1].shape[1]
    return find_visible(shape, **module.get_masks(problem))


def spoil_hidden_keys(module, problem):
    """Returns `problem` with NaN in each key and value that no query sees."""
    q, k, v = problem.operands
    seen = get_visible(module, problem).any(axis=2)
    batch, keys, key_heads, _ = k.shape
    seen = seen.reshape(batch, key_heads, q.shape[2] // key_heads, keys).any(axis=2)
    k, v = k.copy(), v.copy()
    k[~seen.swapaxes(1, 2)] = v[~seen.swapaxes(1, 2)] = np.nan
    return replace(problem, operands=[q, k, v])


def get_error(output, exact):
    assert output.shape == exact.shape
    return np.abs(output - exact).max(initial=0)


def check_seed(seed, folder, device="cpu"):
    """Returns what was drawn, and the largest error as a share of its limit."""
    rng = np.random.default_rng(seed)
    # The doubles are slow. Their cuDNN is exact, and so no measure for our kernels.
    most_rows, options = (400, []) if device == "cpu" else (140, ["--attention=seqpar"])
    module, mesh = draw_module(rng)
    ring, ulysses = (
        math.prod(mesh[it] for it in axes) for axes in (module.ring, module.ulysses)
    )
    groups = mesh.get("data", 1)
    drawn = [
        [draw_problem(rng, module, ring * ulysses, most_rows) for _ in range(groups)]
        for _ in range(FORWARDS_PER_SEED)
    ]

    def run(sizes, forwards):
        place = Path(tempfile.mkdtemp(dir=folder))
        program = Program(place, module.write(), f"--device={device}", **sizes)
        inputs = [
            module.shard(sizes, [spoil_hidden_keys(module, it) for it in forward])
            for forward in forwards
        ]
        results = program.run_all(inputs, *options)
        assert len(results) == len(forwards), results[-1].error
        outputs = [output for it in results for output in module.join(sizes, it)]
        return outputs, [it.collectives for it in results]

    outputs, collectives = run(mesh, drawn)
    for counts in collectives:
        assert counts["lengths"] == 1
        assert counts["shift"] == ring - 1
        assert counts["all_to_all"] == (2 if ulysses > 1 else 0)

    problems = [problem for forward in drawn for problem in forward]
    exact = [module.attend(it) for it in problems]
    for output, problem in zip(outputs, problems, strict=True):
        sees_any = get_visible(module, problem).any(axis=3).swapaxes(1, 2)
        assert not output[~sees_any].any(), (seed, module, mesh)
    limits = [5e-5] * len(problems)
    if module.dtype != "f32":
        alone, _ = run(dict.fromkeys(mesh, 1), [[it.on_one_rank()] for it in problems])
        errors = [get_error(*it) for it in zip(alone, exact, strict=True)]
        # A limit from our own result must not excuse a wrong one.
        assert max(errors) < {"bf16": 2**-5, "f16": 2**-8}[module.dtype]
        limits = [2 * it for it in errors]

    worst = 0
    for output, expected, limit in zip(outputs, exact, limits, strict=True):
        error = get_error(output, expected)
        assert error <= limit, (seed, module, mesh)
        worst = max(worst, error and error / limit)
    kind = {(False, False): "alone", (True, True): "hybrid"}.get(
        (ring > 1, ulysses > 1), "ring" if ring > 1 else "ulysses"
    )
    return kind, module.dtype, worst


def main():
    first, count = (int(it) for it in sys.argv[1:3])
    kinds, worst = Counter(), Counter()
    for seed in range(first, first + math.ceil(count / FORWARDS_PER_SEED)):
        with tempfile.TemporaryDirectory() as folder:
            kind, dtype, share = check_seed(seed, folder, *sys.argv[3:])
        kinds[kind] += FORWARDS_PER_SEED
        worst[dtype] = max(worst[dtype], share)
    print(f"{kinds.total()} forwards passed: {dict(kinds)}")
    for dtype, share in worst.items():
        print(f"{dtype}: the largest error was {share:.3f} of its limit")


if __name__ == "__main__":
    main()
