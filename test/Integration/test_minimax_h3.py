"""The example, against diffusers' stored outputs and a NumPy model."""

import re
import sys

import h3_reference
import numpy as np
import pytest
from h3_reference import (
    MODULE,
    WEIGHTS,
    assert_close,
    load_call,
    make_input,
)
from harness import TOOLS, assert_same_bits, execute


@pytest.mark.parametrize("rows", [18, 19, 20])
def test_numpy_model_matches_diffusers(rows):
    tensors, expected = load_call(rows)
    assert_close(h3_reference.forward(tensors), expected, 1e-6)


@pytest.mark.parametrize("ranks", [1, 2, 3, 5])
def test_matches_with_one_plan_in_place_of_18_gathers(run_both_ways, ranks):
    drawn = [
        make_input(text=7, video=31, audio=5, batch=3),
        make_input(text=1, video=1, audio=0, timesteps=1),
        make_input(text=0, video=1, audio=0),
        make_input(text=4, video=0, audio=9, timesteps=6),
        make_input(text=0, video=0, audio=0),
        make_input(text=77, video=600, audio=44, batch=2),
    ]
    calls = [load_call(rows) for rows in (18, 20, 18, 19)]
    calls += [(tensors, h3_reference.forward(tensors)) for tensors in drawn]
    inputs, expected = zip(*calls, strict=True)
    hoisted, plain = run_both_ways(MODULE, inputs, WEIGHTS, ulysses=ranks)

    exchanges = {"all_to_all": 16, "all_gather": 2, "all_reduce": 0, "shift": 0}
    for after, before, outputs in zip(hoisted, plain, expected, strict=True):
        assert before.collectives == {"lengths": 18, **exchanges}
        assert after.collectives == {
            **exchanges,
            "lengths": 1,
            "all_to_all": 8,
            "all_gather": 1,
        }
        for results in after.ranks:
            assert_close(results, outputs, 2e-5)


def test_forward_does_not_depend_on_earlier_ones(build):
    program = build(MODULE, ulysses=2)
    inputs = [load_call(rows)[0] for rows in (18, 20, 18)]
    fresh = [program.run(tensors, WEIGHTS) for tensors in inputs]
    assert_same_bits(program.run_all(inputs, WEIGHTS), fresh)


def test_several_threads_match(build):
    tensors = make_input(text=100, video=3000, audio=50)
    forward = build(MODULE, ulysses=1).run(tensors, WEIGHTS, "--threads=3")
    assert_close(forward.ranks[0], h3_reference.forward(tensors), 2e-5)


def test_ranks_with_different_rows_get_an_error_and_go_on(build):
    (short, expected), (long, _) = load_call(19), load_call(20)
    failed, good = build(MODULE, ulysses=2).run_all(
        [[short, long], short], WEIGHTS, "--keep-going"
    )
    assert "dimension 0 of 'position_ids': 19 on rank 0; 20 on rank 1" in failed.error
    assert failed.collectives["all_to_all"] == 0
    assert_close(good.ranks[1], expected, 2e-5)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("video_indices", 19),
        ("audio_indices", -1),
        ("text_indices", 2**62),
        ("timestep_indices", 3),
        ("token_tags", 3),
    ],
)
def test_index_out_of_range_is_named(build, name, value):
    tensors, _ = load_call(19)
    # Of the row indices, only the last rank reads this one.
    tensors[name][-1] = value
    error = build(MODULE, ulysses=3).run(tensors, WEIGHTS).error
    assert f"index {value} (from '{name}') is out of range" in error


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("token_tags", lambda it: it[1:]),
        ("timestep_indices", lambda it: it[1:]),
        ("video_indices", lambda it: it[1:]),
        ("audio_hidden_states", lambda it: it[:, 1:]),
        ("hidden_states", lambda it: np.concatenate([it, it])),
        ("hidden_states", lambda it: it[:, :, 1:]),
        ("position_ids", lambda it: it.ravel()),
        ("timestep", lambda it: it.astype(np.float64) + 1e-12),
    ],
)
def test_misshapen_input_is_named(build, name, change):
    tensors, _ = load_call(19)
    tensors[name] = change(tensors[name])
    assert f"'{name}'" in build(MODULE, ulysses=2).run(tensors, WEIGHTS).error


def test_missing_weights_are_named(build):
    assert (
        "no weights were given" in build(MODULE, ulysses=2).run(load_call(19)[0]).error
    )


def test_demo_prints_the_counts_and_distances():
    result = execute(sys.executable, MODULE.with_name("demo.py"), TOOLS)
    assert result.returncode == 0, result.stderr
    table = re.findall(r"^ +(\d+) +(\d+) +(\d+) +(\S+)$", result.stdout, re.MULTILINE)
    assert [row[:3] for row in table] == [(it, "18", "1") for it in ("18", "20", "19")]
    assert all(0 < float(row[3]) < 2e-5 for row in table)


def test_no_hoist_on_the_refiner_leaves_8_gathers_and_one_plan(build, tmp_path):
    header = "@token_refiner(%text: !rows) -> !rows"
    pinned = tmp_path / "pinned.mlir"
    pinned.write_text(
        MODULE.read_text().replace(header, header + " attributes {seqpar.no_hoist}")
    )
    tensors, expected = load_call(19)
    forward = build(pinned, ulysses=2).run(tensors, WEIGHTS)
    assert forward.collectives["lengths"] == 9
    assert_close(forward.ranks[0], expected, 2e-5)
