"""A quick batch of the random programs, and the example of the manual."""

import re

import pytest
from harness import ROOT, tool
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
    mesh = "seqpar.mesh = #seqpar.mesh<r = ?, u = ?>"
    aliases, _, functions = write_module(range(200)).partition("func.func")
    source = f"{aliases}module attributes {{{mesh}}} {{\nfunc.func{functions}}}"
    hoisted = hoist(source)
    assert hoisted.count("seqpar.plan first") == 1
    assert hoist(source) == hoisted
    assert hoist(hoisted) == hoisted


def test_example_of_the_manual():
    page = (ROOT / "docs" / "hoisting.md").read_text()
    before, after = re.findall(r"```mlir\n(module.*?)```", page, re.DOTALL)
    result = tool("seqpar-opt", "--cse", input=hoist(before))
    assert result.stdout == tool("seqpar-opt", input=after).stdout
    assert "gather_lengths" not in result.stdout
