"""Ulysses, the ring and tensor parallelism on real ranks, against plain f64."""

import re

import numpy as np
import pytest
from harness import EXAMPLES, attend, random, save
from numpy.testing import assert_allclose, assert_array_equal
from random_attention import check_seed
from sharded_attention import Module, Problem

MASKS = ("causal", "documents", "key_mask")


@pytest.fixture
def run(build):
    def run_problem(module, problem, ring=1, ulysses=1):
        mesh = {"ring": ring, "ulysses": ulysses}
        forward = build(module.write(), **mesh).run(module.shard(mesh, [problem]))
        assert forward.error or forward.collectives["lengths"] == 1
        return forward.error or module.join(mesh, forward)[0]

    return run_problem


@pytest.fixture
def check(run):
    def check_problem(module, problem, **mesh):
        assert_allclose(run(module, problem, **mesh), module.attend(problem), atol=2e-6)

    return check_problem


@pytest.mark.parametrize("seed", range(12))
def test_drawn_meshes_shards_and_masks(tmp_path, seed, each_device):
    check_seed(seed, tmp_path, each_device)


@pytest.mark.parametrize(
    ("heads", "key_heads", "rows"),
    [
        (14, 14, [1, 0, 0, 0]),
        (56, 56, [2, 1] * 8),
        (2, 2, [2, 3, 4]),
        (28, 7, [3, 2]),
        (8, 1, [3, 0, 1, 2]),
        (8, 4, [1, 2]),
    ],
)
def test_each_query_head_meets_its_own_key_head(check, heads, key_heads, rows):
    module = Module(heads=heads, key_heads=key_heads)
    check(module, Problem.draw(rows, heads, key_heads), ulysses=len(rows))


def test_many_rows_on_eight_ranks(run):
    # With documents of one row each, attention returns the values.
    rows = [7229] * 2 + [7228] * 6
    problem = Problem.draw(rows, heads=3, documents=range(57827))
    output = run(Module(masks=("documents",)), problem, ring=2, ulysses=4)
    assert_array_equal(output, problem.operands[2])


@pytest.mark.parametrize("mesh", [{"ring": 2}, {"ulysses": 2}])
@pytest.mark.parametrize("padding", [0, np.nan])
@pytest.mark.usefixtures("each_device")
def test_padding_in_a_document_of_its_own_has_no_effect(run, mesh, padding):
    values = np.ones((1, 4, 2, 8), np.float32)
    values[:, 3] = padding
    operands = [values * 0, values * 0, values]
    problem = Problem(operands, [2, 2], [2, 2], {"documents": [0, 3, 4]})
    output = run(Module(masks=("documents",)), problem, **mesh)
    assert_allclose(output[:, :3], 1, atol=2e-7)


@pytest.mark.parametrize("masks", [(), ("causal",)])
def test_ring_with_an_empty_shard(check, masks):
    check(Module(masks=masks), Problem.draw([2, 2, 1, 0]), ring=4)


@pytest.mark.parametrize("mesh", [{"ring": 2}, {"ulysses": 2}])
@pytest.mark.usefixtures("each_device")
def test_documents_across_ranks_and_bad_offsets(run, check, mesh):
    module = Module(masks=("documents",))
    check(module, Problem.draw([4, 4], documents=[0, 3, 8]), **mesh)
    for offsets, reason in [([0, 5, 3, 8], "3 after 5"), ([0, 3, 7], "end at 7")]:
        error = run(module, Problem.draw([4, 4], documents=offsets), **mesh)
        assert "must run from 0 to 8" in error
        assert reason in error
        assert "program.mlir:4:8 (seqpar.parallel_attention)" in error
    other_keys = Problem.draw([4, 4], key_rows=[4, 5], documents=[0, 8])
    assert "9 keys and 8 queries" in run(module, other_keys, **mesh)


@pytest.mark.usefixtures("each_device")
def test_key_mask_differs_between_samples_on_uneven_shards(check):
    visible = np.array([[1, 0, 0, 1, 1, 0, 1, 1, 0], [0] * 8 + [1]], bool)
    problem = Problem.draw([3, 0, 1, 5], key_mask=visible)
    check(Module(masks=("key_mask", "causal")), problem, ring=2, ulysses=2)


@pytest.mark.parametrize(
    ("name", "shape", "message"),
    [
        ("bias", (1, 1, 4, 9), "the bias has shape [1, 1, 4, 9], but"),
        ("bias", (1, 3, 1, 9), "is [2 or 1, 2 or 1, 9 or 1, 9]"),
        ("block_mask", (1, 1, 2, 1), "key blocks] for the block size 64 is"),
    ],
)
@pytest.mark.parametrize("mesh", [{"ring": 2}, {"ulysses": 2}])
def test_table_of_the_wrong_shape_is_named(run, mesh, name, shape, message):
    problem = Problem.draw([4, 5], **{name: np.ones(shape, bool)})
    assert message in run(Module(masks=(name,)), problem, **mesh)


def test_window_and_bias_beside_tensor_parallelism(build):
    module = Module(masks=("window", "bias"), window=(2, 1), bias="f32")
    mesh = {"tp": 2, "ring": 2, "ulysses": 2}
    problems = [
        Problem.draw([3, 0, 4, 2], heads=3, bias=random(1, 3, 9, 9, seed=it))
        for it in range(2)
    ]
    forward = build(module.write(), **mesh).run(module.shard(mesh, problems))
    for output, problem in zip(module.join(mesh, forward), problems, strict=True):
        assert_allclose(output, module.attend(problem), atol=2e-6)


def test_error_in_bf16_does_not_grow_with_the_ring(run):
    module = Module(dtype="bf16")
    errors = []
    for ring in (1, 2, 4, 8):
        rows = [len(it) for it in np.array_split(range(515), ring)]
        problem = Problem.draw(rows, dtype="bf16")
        difference = run(module, problem, ring=ring) - module.attend(problem)
        errors.append(np.linalg.norm(difference))
    assert_allclose(errors, errors[0], rtol=1e-3)


@pytest.mark.usefixtures("each_device")
def test_example_gives_the_same_bits_without_hoisting(run_both_ways):
    module = Module("sbhd", "bf16", MASKS)
    mesh = {"ring": 2, "ulysses": 3}
    rows = [5, 0, 9, 1, 2, 4]
    operands = [random(2, 21, it, 64, seed=i) for i, it in enumerate((28, 7, 7))]
    masks = {"documents": [0, 6, 6, 21], "key_mask": random(2, 21) > -1}
    problem = Problem([it.astype("bfloat16") for it in operands], rows, rows, masks)
    inputs = module.shard(mesh, [problem])
    for own in inputs:
        own |= {"offsets": own["documents"], "visible": own["key_mask"]}
    source = EXAMPLES / "hybrid-attention.mlir"
    [forward], _ = run_both_ways(source, [inputs], **mesh)
    assert_allclose(module.join(mesh, forward)[0], module.attend(problem), atol=2**-6)
    assert forward.collectives == {
        "lengths": 1,
        "all_to_all": 2,
        "all_gather": 1,
        "all_reduce": 0,
        "shift": 1,
    }


@pytest.mark.parametrize("mesh", [{"ring": 2}, {"ulysses": 2}])
@pytest.mark.usefixtures("each_device")
def test_plan_catches_other_dimensions_and_the_next_forward_works(build, mesh):
    module, problem = Module(), Problem.draw([2, 3], heads=4, key_heads=2)
    mesh = {"ring": 1, "ulysses": 1} | mesh
    forwards = []
    for names, cut in [
        ("qkv", np.s_[:1]),
        ("q", np.s_[:, :, :2]),
        ("kv", np.s_[:, :, :1]),
        ("qk", np.s_[..., :4]),
        ("v", np.s_[..., :4]),
        ("", None),
    ]:
        forwards.append(module.shard(mesh, [problem]))
        forwards[-1][1] |= {name: forwards[-1][1][name][cut] for name in names}
    *bad, good = build(module.write(), **mesh).run_all(forwards, "--keep-going")
    assert len(bad) == 5
    for forward in bad:
        assert re.search(r"disagree on .*: \d on rank 0; \d on rank 1", forward.error)
    assert_allclose(module.join(mesh, good)[0], module.attend(problem), atol=2e-6)


@pytest.mark.parametrize("mesh", [{"ring": 4}, {"ulysses": 4}])
def test_operands_that_do_not_fit_each_other_are_errors(run, mesh):
    rows = [1, 2, 0, 1]
    error = run(Module(), Problem.draw(rows, heads=4, key_heads=3), **mesh)
    assert "3 key heads do not divide 4 query heads" in error
    problem = Problem.draw(rows, heads=4, key_heads=2)
    problem.operands[2] = problem.operands[0]
    assert "heads is 2 for the key, but 4 for the value" in run(
        Module(), problem, **mesh
    )


@pytest.mark.usefixtures("each_device")
def test_rows_that_depend_on_data_need_one_more_plan_for_a_whole_loop(build):
    source = """
!t = tensor<1x?x2x8xf32>
func.func @forward(%x: !t, %kept: tensor<index>) -> !t {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %n = tensor.extract %kept[] : tensor<index>
  %some = tensor.extract_slice %x[0, 0, 0, 0] [1, %n, 2, 8] [1, 1, 1, 1] : !t to !t
  %y = scf.for %i = %c0 to %c3 step %c1 iter_args(%h = %some) -> !t {
    %o = seqpar.parallel_attention bshd %h, %h, %h ulysses <u> ring <r> causal
        : !t, !t, !t -> !t
    scf.yield %o : !t
  }
  return %y : !t
}"""
    x, kept = random(1, 4, 2, 8), [3, 0, 4, 1]
    forward = build(source, r=2, u=2).run([{"arg0": x, "arg1": it} for it in kept])
    expected = np.concatenate([x[:, :it] for it in kept], axis=1)
    for _ in range(3):
        expected = attend(expected, expected, expected, causal=True)
    output = np.concatenate(forward.on_each_rank("result0"), axis=1)
    assert_allclose(output, expected, atol=2e-6)
    assert forward.collectives["lengths"] == 2


def run_block_plainly(x, weights):
    q, k, v = (np.einsum("bsc,hdc->bshd", x, weights[f"to_{it}"]) for it in "qkv")
    angles = np.arange(x.shape[1])[:, None, None] * np.array([1, 0.1, 0.01, 0.001])

    def rotate(heads):
        turned = (heads[..., :4] + 1j * heads[..., 4:]) * np.exp(1j * angles)
        return np.concatenate([turned.real, turned.imag], axis=3)

    mixed = attend(rotate(q), rotate(k), v, causal=True)
    return x + np.einsum("bshd,hdc->bsc", mixed, weights["to_out"])


@pytest.mark.parametrize(
    "mesh",
    [
        {"ring": 2, "ulysses": 2, "tp": 2},
        {"tp": 3, "ulysses": 1, "ring": 2},
        {"ulysses": 4, "tp": 2, "ring": 1},
        {"ulysses": 2, "tp": 2, "ring": 2},
        {"ring": 1, "ulysses": 1, "tp": 5},
    ],
    ids=str,
)
@pytest.mark.usefixtures("each_device")
def test_tensor_parallel_block_with_its_axes_in_any_order(build, tmp_path, mesh):
    heads = {"to_q": 12, "to_k": 4, "to_v": 4, "to_out": 12}
    weights = {
        name: random(count, 8, 32, seed=seed) / 6
        for seed, (name, count) in enumerate(heads.items())
    }
    source = (EXAMPLES / "tensor-parallel-block.mlir").read_text()
    axes = ", ".join(f"{axis} = ?" for axis in mesh)
    module = tmp_path / "block.mlir"
    module.write_text(re.sub(r"mesh<.*?>", f"mesh<{axes}>", source))
    inputs = [random(2, rows, 32, seed=rows) for rows in (19, 1)]
    forwards = build(module, **mesh).run_all(
        [{"x": x} for x in inputs], "--weights", save(tmp_path / "weights", weights)
    )
    for x, forward in zip(inputs, forwards, strict=True):
        for y in forward.on_each_rank("y"):
            assert_allclose(y, run_block_plainly(x, weights), atol=1e-5)
        assert forward.collectives["lengths"] == forward.collectives["all_reduce"] == 1
