"""Upstream's shard dialect on real ranks, against what upstream says of each op."""

import numpy as np
import pytest
from harness import Program, random
from numpy.testing import assert_allclose, assert_array_equal

GRID = (2, 3)
RANKS = np.arange(6).reshape(GRID)


def find_group(rank, axes):
    """Ranks that differ from `rank` only along `axes`, with an axis for each."""
    place = np.unravel_index(rank, GRID)
    others = [axis for axis in range(len(GRID)) if axis not in axes]
    return RANKS.transpose(*others, *axes)[tuple(place[axis] for axis in others)]


def cut(whole, group, me, axis):
    return np.array_split(whole, len(group), axis)[me]


def exchange(split, concat):
    return lambda group, me: np.concatenate(
        [cut(x, group, me, split) for x in group], concat
    )


# The op, its grid axes, its other attributes, the shape of its result, and that result
# from the inputs of the group and a place in it. %x is 6x12. %uneven has 5 columns, and
# other rows on each rank. %one is 1, so the root [%one, 0] of [1, 0] has the place 2.
CASES = [
    ("all_gather %x", [1], "gather_axis = 1", "6x?", lambda g, me: np.hstack(g)),
    ("all_gather %x", [], "gather_axis = 0", "6x12", lambda g, me: g[0]),
    ("all_gather %uneven", [1, 0], "gather_axis = 0", "?x5", lambda g, _: np.vstack(g)),
    ("all_slice %x", [1, 0], "slice_axis = 1", "6x?", lambda g, i: cut(g[i], g, i, 1)),
    ("all_to_all %x", [0], "split_axis = 1 concat_axis = 0", "12x6", exchange(1, 0)),
    ("all_to_all %x", [1, 0], "split_axis = 1 concat_axis = 1", "6x12", exchange(1, 1)),
    (
        "all_to_all %uneven",
        [1],
        "split_axis = 1 concat_axis = 0",
        "?x?",
        exchange(1, 0),
    ),
    ("all_reduce %x", [0, 1], "", "6x12", lambda g, me: sum(g)),
    ("all_reduce %x", [1], "reduction = min", "6x12", lambda g, me: np.min(g, 0)),
    ("all_reduce %x", [1], "reduction = average", "6x12", lambda g, _: np.mean(g, 0)),
    (
        "reduce_scatter %x",
        [1, 0],
        "reduction = average scatter_axis = 1",
        "6x?",
        lambda g, me: cut(np.mean(g, 0), g, me, 1),
    ),
    (
        "reduce_scatter %x",
        [0],
        "reduction = max scatter_axis = 0",
        "3x12",
        lambda g, me: cut(np.max(g, 0), g, me, 0),
    ),
    (
        "shift %x",
        [0, 1],
        "shift_axis = 1 offset = 4 rotate",
        "6x12",
        lambda g, me: g[np.roll(RANKS, 4, 1).flat[me]],
    ),
    (
        "shift %x",
        [1],
        "shift_axis = 1 offset = -1 rotate",
        "6x12",
        lambda g, me: np.roll(g, -1, 0)[me],
    ),
    ("broadcast %x", [1, 0], "root = [%one, 0]", "6x12", lambda g, me: g[2]),
    (
        "gather %x",
        [0],
        "gather_axis = 0 root = [1]",
        "12x12",
        lambda g, _: np.vstack(g),
    ),
    ("reduce %x", [1], "reduction = max root = [2]", "6x12", lambda g, _: np.max(g, 0)),
    (
        "scatter %x",
        [0, 1],
        "scatter_axis = 0 root = [%one, 2]",
        "?x12",
        lambda g, me: cut(g[5], g, me, 0),
    ),
]


def write_program():
    types = {"%x": "tensor<6x12xf32>", "%uneven": "tensor<?x5xf32>"}
    lines, results = [], []
    for number, (op, axes, attributes, shape, _) in enumerate(CASES):
        taken = types[op.split()[1]] + ", index" * attributes.count("%")
        taken = f"({taken})" if "root" in attributes else taken
        results.append(f"tensor<{shape}xf32>")
        lines.append(
            f"%{number} = shard.{op} on @g grid_axes = {axes} {attributes}"
            f" : {taken} -> {results[-1]}"
        )
    values = ", ".join(f"%{number}" for number in range(len(CASES)))
    body, results = "\n  ".join(lines), ", ".join([*results, "tensor<5xi64>"])
    return f"""
shard.grid @g(shape = 2x?)
func.func @forward(%x: {types["%x"]}, %uneven: {types["%uneven"]}, %given: i64)
    -> ({results}) {{
  %one = arith.index_cast %given : i64 to index
  {body}
  %rank = shard.process_linear_index on @g : index
  %place:2 = shard.process_multi_index on @g axes = [1, 0] : index, index
  %size:2 = shard.grid_shape @g : index, index
  %all = tensor.from_elements %rank, %place#0, %place#1, %size#0, %size#1
    : tensor<5xindex>
  %queries = arith.index_cast %all : tensor<5xindex> to tensor<5xi64>
  return {values}, %queries : {results}
}}"""


def make_inputs(one):
    return [
        {
            "arg0": random(6, 12, seed=rank),
            "arg1": random(rows, 5, seed=10 + rank),
            "arg2": np.int64(one),
        }
        for rank, rows in enumerate([3, 0, 1, 4, 2, 2])
    ]


@pytest.fixture(scope="module")
def forwards(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shard")
    (folder / "shard.mlir").write_text(write_program())
    program = Program(folder, folder / "shard.mlir", g0=2, g1=3)
    return program.run_all([make_inputs(1), make_inputs(2)])


@pytest.mark.parametrize("number", range(len(CASES)), ids=[it[0] for it in CASES])
def test_collective_gives_what_upstream_describes(forwards, number):
    op, axes, *_, compute = CASES[number]
    inputs = [it["arg0" if "%x" in op else "arg1"] for it in make_inputs(1)]
    for rank, result in enumerate(forwards[0].on_each_rank(f"result{number}")):
        group = list(find_group(rank, axes).flat)
        expected = compute([inputs[it] for it in group], group.index(rank))
        assert_allclose(result, expected, atol=1e-6, strict=True)


def test_queries_count_with_the_last_axis_fastest(forwards):
    assert_array_equal(
        forwards[0].on_each_rank(f"result{len(CASES)}"),
        [[rank, rank % 3, rank // 3, *GRID] for rank in range(6)],
    )


def test_one_plan_serves_all_ops(forwards):
    assert forwards[0].collectives["lengths"] == 1


def test_root_outside_its_group_is_an_error(forwards):
    assert "the root is outside its group" in forwards[1].error
