"""The block loop of the examples, whose gathers become one plan."""

import pytest
from harness import BLOCK_LOOP, assert_same_bits, compute_block_loop, mpirun, random
from numpy.testing import assert_allclose


def make_input(rows, layers=2, batch=2):
    return {"x": random(batch, rows, 6, 8, seed=rows), "layers": layers}


def test_201_gathers_become_one_plan(run_both_ways):
    tensors = make_input(rows=19, layers=50)
    [hoisted], [plain] = run_both_ways(BLOCK_LOOP, [tensors], ulysses=2)
    assert (plain.collectives["lengths"], hoisted.collectives["lengths"]) == (201, 1)
    assert (plain.collectives["all_to_all"], hoisted.collectives["all_to_all"]) == (
        200,
        100,
    )
    assert_allclose(hoisted["y"], compute_block_loop(**tensors), atol=1e-3)


@pytest.mark.parametrize("rows", [(9, 10, 9), (18, 20, 18)])
def test_p5_each_forward_makes_its_own_plan(build, rows):
    program = build(BLOCK_LOOP, ulysses=2)
    inputs = [make_input(it) for it in rows]
    forwards = program.run_all(inputs)
    assert_same_bits(forwards, [program.run(tensors) for tensors in inputs])
    for forward, tensors in zip(forwards, inputs, strict=True):
        assert forward.collectives["lengths"] == 1
        assert_allclose(forward["y"], compute_block_loop(**tensors), atol=1e-5)


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (make_input(20), "dimension 1 of 'x': 19 on rank 0; 20 on rank 1"),
        (make_input(19, batch=1), "dimension 0 of 'x': 2 on rank 0; 1 on rank 1"),
        (make_input(19, layers=3), "'layers': 2 on rank 0; 3 on rank 1"),
        ({"layers": 2}, "has no tensor 'x'"),
    ],
)
def test_disagreement_fails_one_forward(build, other, message):
    tensors = make_input(19)
    program = build(BLOCK_LOOP, ulysses=2)
    failed, good = program.run_all([[tensors, other], tensors], "--keep-going")
    assert message in failed.error
    assert_allclose(good["y"], compute_block_loop(**tensors), atol=1e-5)
    assert len(program.run_all([[tensors, other], tensors])) == 1


def test_both_ranks_report_the_same_disagreement(build):
    program = build(BLOCK_LOOP, ulysses=2)
    inputs = program.save_input([make_input(19), make_input(20)])
    result = mpirun(*[[program.artifact, "--input", inputs]] * 2)
    assert result.returncode == 1
    assert result.stderr.count("19 on rank 0; 20 on rank 1") == 2


def test_disagreement_without_a_plan_is_still_an_error(build):
    program = build(BLOCK_LOOP, "--no-hoist", ulysses=2)
    forward = program.run([make_input(19), make_input(19, batch=1)])
    assert "disagree on a shape" in forward.error


def test_rank_that_never_calls_makes_the_other_time_out(build):
    program = build(BLOCK_LOOP, ulysses=2)
    once = [
        program.artifact,
        "--timeout=5",
        "--input",
        program.save_input(make_input(4)),
    ]
    result = mpirun([*once, *once[2:]], once)
    assert result.returncode == 1
    assert "seqpar.plan at block-loop.mlir" in result.stderr
    assert "<ulysses>: timed out after 5 s waiting for rank 1" in result.stderr


def test_contents_are_compared_only_on_request(build):
    tensors, other = make_input(19), make_input(19)
    other["x"][-1, -1, -1, -1] += 1
    program = build(BLOCK_LOOP, ulysses=2)
    assert program.run([tensors, other]).error is None
    failed, good = program.run_all(
        [[tensors, other], tensors], "--check-inputs", "--keep-going"
    )
    assert "the ranks disagree on the contents of 'x'" in failed.error
    assert good.error is None
    assert good.collectives["lengths"] == 1
