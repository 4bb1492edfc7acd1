"""Modules of other compilers, in which attention is products and a softmax."""

from pathlib import Path

import pytest
from harness import EXAMPLES, tool
from numpy.testing import assert_allclose
from random_spellings import (
    NEAR_MISSES,
    Spelling,
    check_spellings,
    count_raised,
    write_module,
)
from safetensors.numpy import load_file

BLOCKS = Path(__file__).parent / "front_ends"
# With the number of their attentions.
MODULES = {
    BLOCKS / "jax-block.mlir": 1,
    BLOCKS / "torch-mlir-block.mlir": 1,
    EXAMPLES / "front-ends" / "jax.mlir": 2,
    EXAMPLES / "front-ends" / "torch-mlir.mlir": 2,
}


@pytest.mark.parametrize("mesh", [{"ulysses": 2}, {"ulysses": 3}, {"ring": 3}], ids=str)
@pytest.mark.parametrize("module", MODULES, ids=lambda it: it.stem)
def test_exported_module_is_sharded_and_right(build, module, mesh):
    inputs, results = (
        load_file(module.with_suffix(f".{it}.safetensors")) for it in ("in", "out")
    )
    forward = build(module, "--sequence=arg0=1", **mesh).run(inputs)
    for found in forward.on_each_rank("result0"):
        assert_allclose(found, results["result0"], atol=1e-5)
    assert forward.collectives["lengths"] == forward.collectives["all_gather"] == 1
    exchanges = "shift" if "ring" in mesh else "all_to_all"
    assert forward.collectives[exchanges] >= 2 * MODULES[module]


@pytest.mark.parametrize("name", ["jax", "torch-mlir"])
def test_decoders_get_a_causal_attention_with_grouped_heads(name):
    module = EXAMPLES / "front-ends" / f"{name}.mlir"
    result = tool("seqpar-opt", "--seqpar-raise-attention", module)
    lines = [it for it in result.stdout.splitlines() if "seqpar.attention " in it]
    assert (len(lines), result.stderr) == (2, "")
    for line in lines:
        assert "causal" in line
        assert "bias" not in line
        assert "x2x" in line


@pytest.mark.parametrize("first", [0, 10])
def test_random_spellings_give_the_same_raised_and_not(tmp_path, first):
    check_spellings(range(first, first + 10), tmp_path)


def test_many_more_spellings_are_raised():
    spellings = [Spelling(seed) for seed in range(100, 200)]
    assert count_raised(write_module(spellings)) == len(spellings)


@pytest.mark.parametrize("miss", NEAR_MISSES)
def test_near_misses_are_never_raised(miss):
    assert count_raised(write_module([Spelling(it, miss) for it in range(40)])) == 0
