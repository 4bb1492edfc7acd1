"""Hoisting changes no result, and leaves as many plans as it should."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

HELPERS = """
!t = tensor<?xi64>
func.func private @size(%x: !t) -> index {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : !t
  return %n : index
}
func.func private @head(%x: !t, %n: index) -> !t {
  %y = tensor.extract_slice %x[0] [%n] [1] : !t to !t
  return %y : !t
}
func.func private @join(%x: !t) -> !t {
  %n = call @size(%x) : (!t) -> index
  %rows = seqpar.gather_lengths %n over <u>
  %y = seqpar.all_gather %x over <u> dim 0 by %rows : !t -> !t
  return %y : !t
}
func.func private @share(%x: !t) -> !t {
  %n = call @size(%x) : (!t) -> index
  %shares = seqpar.split_lengths %n over <u>
  %y = seqpar.split %x over <u> dim 0 by %shares : !t -> !t
  return %y : !t
}
"""


def shards(*lengths, **others):
    return [
        {"arg0": np.arange(length) + 100 * rank, **others}
        for rank, length in enumerate(lengths)
    ]


def join(inputs):
    return np.concatenate([tensors["arg0"] for tensors in inputs])


@pytest.fixture
def run(run_both_ways):
    """Returns the first result on rank 0, and the counts of length collectives."""

    def run_entry(entry, inputs, **mesh):
        [hoisted], [plain] = run_both_ways(HELPERS + entry, [inputs], **mesh)
        counts = [it.collectives["lengths"] for it in (plain, hoisted)]
        return hoisted["result0"], counts

    return run_entry


def test_shares_that_are_joined_are_not_the_shares_of_their_total(run):
    entry = """
func.func @forward(%text: !t {seqpar.replicated},
                   %image: !t {seqpar.replicated}) -> !t {
  %a = call @share(%text) : (!t) -> !t
  %b = call @share(%image) : (!t) -> !t
  %both = tensor.concat dim(0) %a, %b : (!t, !t) -> !t
  %y = call @join(%both) : (!t) -> !t
  return %y : !t
}"""
    result, counts = run(
        entry, {"arg0": np.zeros(5, int), "arg1": np.ones(9, int)}, u=4
    )
    assert_array_equal(result, [0, 0, 1, 1, 1] + [0, 1, 1] * 3)
    assert counts == [1, 1]


def test_rebalanced_rows_need_no_second_plan(run):
    entry = """
func.func @forward(%x: !t) -> !t {
  %all = call @join(%x) : (!t) -> !t
  %even = call @share(%all) : (!t) -> !t
  %both = tensor.concat dim(0) %even, %x : (!t, !t) -> !t
  %y = call @join(%both) : (!t) -> !t
  %z = call @join(%even) : (!t) -> !t
  %result = tensor.concat dim(0) %y, %z : (!t, !t) -> !t
  return %result : !t
}"""
    result, counts = run(entry, shards(3, 0, 1), u=3)
    assert_array_equal(result, [0, 1, 0, 1, 2, 2, 200, 200, 0, 1, 2, 200])
    assert counts == [3, 1]


def test_sums_over_one_axis_are_known_along_the_other(run):
    entry = """
func.func @forward(%x: !t) -> !t {
  %c2 = arith.constant 2 : index
  %all = call @join(%x) : (!t) -> !t
  %n = call @size(%all) : (!t) -> index
  %half = arith.divui %n, %c2 : index
  %part = call @head(%all, %half) : (!t, index) -> !t
  %rows = seqpar.gather_lengths %half over <r>
  %y = seqpar.all_gather %part over <r> dim 0 by %rows : !t -> !t
  return %y : !t
}"""
    result, counts = run(entry, shards(1, 4, 0, 3), r=2, u=2)
    assert_array_equal(result, [0, 100, 300])
    assert counts == [2, 1]


DIVIDING_LOOP = """
func.func @forward(%x: !t, %trips: index {seqpar.replicated},
                   %parts: index {seqpar.replicated}) -> !t {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %y = scf.for %i = %c0 to %trips step %c1 iter_args(%unused = %x) -> !t {
    %n = func.call @size(%x) : (!t) -> index
    %kept = arith.divsi %n, %parts : index
    %part = func.call @head(%x, %kept) : (!t, index) -> !t
    %all = func.call @join(%part) : (!t) -> !t
    scf.yield %all : !t
  }
  return %y : !t
}"""


def test_p6_loop_that_does_not_run_does_not_divide(run):
    result, counts = run(DIVIDING_LOOP, shards(2, 4, arg1=0, arg2=0), u=2)
    assert_array_equal(result, [0, 1])
    assert counts == [0, 1]
    result, counts = run(DIVIDING_LOOP, shards(2, 4, arg1=3, arg2=2), u=2)
    assert_array_equal(result, [0, 100, 101])
    assert counts == [3, 1]


def test_p6_loop_that_runs_still_reports_its_division_by_zero(build):
    forward = build(HELPERS + DIVIDING_LOOP, u=2).run(shards(2, 2, arg1=1, arg2=0))
    assert "cannot divide 2 by 0" in forward.error


def test_shrinking_rows_are_gathered_once_a_trip(run):
    entry = """
func.func @forward(%x: !t, %trips: index {seqpar.replicated}) -> !t {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %y:2 = scf.for %i = %c0 to %trips step %c1 iter_args(%h = %x, %old = %x) -> (!t, !t) {
    %a = func.call @join(%h) : (!t) -> !t
    %b = func.call @join(%h) : (!t) -> !t
    %sum = arith.addi %a, %b : !t
    %n = func.call @size(%h) : (!t) -> index
    %fewer = arith.subi %n, %c1 : index
    %next = func.call @head(%h, %fewer) : (!t, index) -> !t
    scf.yield %next, %sum : !t, !t
  }
  return %y#1 : !t
}"""
    result, counts = run(entry, shards(3, 4, arg1=3), u=2)
    assert_array_equal(result, [0, 200, 202])
    assert counts == [6, 4]


def test_length_from_data_gets_one_more_plan(run):
    entry = """
func.func @forward(%x: !t, %count: tensor<index>) -> !t {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %n = tensor.extract %count[] : tensor<index>
  %part = call @head(%x, %n) : (!t, index) -> !t
  %y:2 = scf.while (%i = %c0, %last = %x) : (index, !t) -> (!t, index) {
    %more = arith.cmpi slt, %i, %c5 : index
    scf.condition(%more) %last, %i : !t, index
  } do {
  ^bb0(%last: !t, %i: index):
    %all = func.call @join(%part) : (!t) -> !t
    %next = arith.addi %i, %c1 : index
    scf.yield %next, %all : index, !t
  }
  return %y#0 : !t
}"""
    inputs = shards(3, 3)
    inputs[0]["arg1"], inputs[1]["arg1"] = 1, 2
    result, counts = run(entry, inputs, u=2)
    assert_array_equal(result, [0, 100, 101])
    assert counts == [5, 2]


@pytest.mark.parametrize("choice", [True, False])
def test_branch_may_choose_between_lengths(run, choice):
    entry = """
func.func @forward(%x: !t, %choice: i1 {seqpar.replicated}, %other: !t) -> !t {
  %chosen = scf.if %choice -> !t {
    scf.yield %x : !t
  } else {
    scf.yield %other : !t
  }
  %y = call @join(%chosen) : (!t) -> !t
  return %y : !t
}"""
    inputs = shards(3, 2, arg1=choice, arg2=np.arange(7))
    result, counts = run(entry, inputs, u=2)
    assert_array_equal(result, join(inputs) if choice else [*range(7)] * 2)
    assert counts == [1, 1]


def test_p6_shapes_matter_only_in_a_branch_that_runs(build):
    source = """
!t = tensor<?xi64>
func.func @forward(%x: !t, %flag: tensor<i1> {seqpar.replicated}) -> !t {
  %runs = tensor.extract %flag[] : tensor<i1>
  %y = scf.if %runs -> !t {
    %sum = seqpar.all_reduce sum %x over <u> : !t
    scf.yield %sum : !t
  } else {
    scf.yield %x : !t
  }
  return %y : !t
}"""
    skipped, failed = build(source, u=2).run_all(
        [shards(2, 3, arg1=False), shards(2, 3, arg1=True)]
    )
    assert_array_equal(skipped["result0"], [0, 1])
    assert skipped.collectives["lengths"] == 1
    assert "2 on rank 0; 3 on rank 1" in failed.error


def test_data_parallel_groups_may_differ(run):
    entry = """
func.func @forward(%x: !t {seqpar.replicated = #seqpar.axes<u>}) -> !t {
  %ours = call @share(%x) : (!t) -> !t
  %y = call @join(%ours) : (!t) -> !t
  return %y : !t
}"""
    inputs = [{"arg0": np.arange(rows)} for rows in (3, 3, 8, 8)]
    result, counts = run(entry, inputs, data=2, u=2)
    assert_array_equal(result, [0, 1, 2])
    assert counts == [1, 1]


def test_recursion_keeps_its_gathers(run):
    entry = """
func.func private @repeat(%x: !t, %left: index) -> !t {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %done = arith.cmpi eq, %left, %c0 : index
  %y = scf.if %done -> !t {
    scf.yield %x : !t
  } else {
    %all = func.call @join(%x) : (!t) -> !t
    %fewer = arith.subi %left, %c1 : index
    %rest = func.call @repeat(%all, %fewer) : (!t, index) -> !t
    scf.yield %rest : !t
  }
  return %y : !t
}
func.func @forward(%x: !t, %depth: index {seqpar.replicated}) -> !t {
  %y = call @repeat(%x, %depth) : (!t, index) -> !t
  return %y : !t
}"""
    result, counts = run(entry, shards(1, 2, arg1=3), u=2)
    assert_array_equal(result, [0, 100, 101] * 4)
    assert counts == [3, 3]


@pytest.mark.parametrize(
    "body",
    [
        "%next = arith.addi %h, %other : !t",
        "%next = func.call @twice(%h) : (!t) -> !t",
        "%next = linalg.add ins(%h, %h : !t, !t) outs(%empty : !t) -> !t",
        """%all = func.call @join(%h) : (!t) -> !t
           %rows = seqpar.gather_lengths %n over <u>
           %next = seqpar.split %all over <u> dim 0 by %rows : !t -> !t""",
    ],
)
def test_loop_that_swaps_values_of_one_length_needs_one_plan(run, body):
    entry = f"""
func.func private @twice(%x: !t) -> !t {{
  %y = arith.addi %x, %x : !t
  return %y : !t
}}
func.func @forward(%x: !t, %trips: index {{seqpar.replicated}}) -> !t {{
  %c1 = arith.constant 1 : index
  %n = call @size(%x) : (!t) -> index
  %empty = tensor.empty(%n) : !t
  %y:3 = scf.for %i = %c1 to %trips step %c1
      iter_args(%h = %x, %other = %x, %last = %x) -> (!t, !t, !t) {{
    %joined = func.call @join(%h) : (!t) -> !t
    {body}
    scf.yield %other, %next, %joined : !t, !t, !t
  }}
  return %y#2 : !t
}}"""
    result, (before, after) = run(entry, shards(3, 1, arg1=5), u=2)
    assert len(result) == 4
    assert (before >= 4, after) == (True, 1)
