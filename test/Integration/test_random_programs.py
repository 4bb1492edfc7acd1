"""A quick batch of the random programs."""

import pytest
import random_rows
import random_traps
from harness import add_mesh, tool
from random_programs import check_programs, write_module


def hoist(text):
    passes = ["--seqpar-check-collectives", "--seqpar-hoist-lengths"]
    result = tool("seqpar-opt", *passes, input=text)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.parametrize("first", [0, 10, 20, 30])
def test_results_are_equal_with_the_plans_that_are_deserved(tmp_path, first):
    before, after = check_programs(range(first, first + 10), tmp_path)
    assert before > after


def test_hoisting_is_idempotent_and_the_same_on_each_run():
    source = add_mesh(write_module(range(200)), "ru")
    hoisted = hoist(source)
    assert hoisted.count("seqpar.plan first") == 1
    assert hoist(source) == hoisted
    assert hoist(hoisted) == hoisted


@pytest.mark.parametrize("first", range(0, 40, 5))
def test_fused_rows_agree_with_numpy(tmp_path, each_device, first):
    random_rows.check_programs(
        range(first, first + 5), tmp_path, f"--device={each_device}"
    )


@pytest.mark.long
def test_unused_ops_and_deep_nests_change_no_result(tmp_path):
    random_traps.check_programs(range(len(random_traps.TRAPS)), tmp_path)
