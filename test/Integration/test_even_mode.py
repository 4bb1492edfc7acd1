"""What `seqpar.alignment` refuses when compiling, and when running."""

import re

import numpy as np
import pytest
from harness import EXAMPLES, assert_fails, mpirun, tool
from numpy.testing import assert_allclose
from sharded_attention import Module, Problem

MESH = {"ring": 2, "ulysses": 2}


def write_even(folder, module, axes="ring = ?, ulysses = ?"):
    path = folder / "even.mlir"
    attributes = f"seqpar.mesh = #seqpar.mesh<{axes}>, seqpar.alignment = 64"
    path.write_text(f"module attributes {{{attributes}}} {{{module.write()}}}")
    return path


def compile_for(path, mesh):
    return tool("seqpar-compile", path, "-o", f"{path}.so", "--mesh", mesh)


@pytest.mark.parametrize(
    ("heads", "mesh", "reason"),
    [
        (56, "ulysses=7", "7 does not divide 64"),
        (56, "ring=16,ulysses=8", "128 does not divide 64"),
        (14, "ulysses=4", "4 does not divide 14"),
    ],
)
def test_refusal_suggests_degrees_that_compile(tmp_path, heads, mesh, reason):
    path = write_even(tmp_path, Module(heads=heads, key_heads=heads))
    result = compile_for(path, mesh)
    assert_fails(result, reason)
    suggestions = re.findall(r"(?:use|or) (ring=\d+,ulysses=\d+)", result.stderr)
    assert suggestions
    for degrees in suggestions:
        assert compile_for(path, degrees).returncode == 0


def test_heads_count_after_tensor_parallelism(tmp_path):
    source = (EXAMPLES / "tensor-parallel-block.mlir").read_text()
    path = tmp_path / "block.mlir"
    path.write_text(
        source.replace("attributes {", "attributes {seqpar.alignment = 8, ")
    )
    refusal = compile_for(path, "ulysses=4,tp=2")
    assert_fails(refusal, "4 does not divide 6", "ring=2,ulysses=2,tp=2")
    assert_fails(compile_for(path, "ulysses=2,tp=3"), "use ring=2,ulysses=1,tp=3")
    assert compile_for(path, "ring=2,ulysses=2,tp=2").returncode == 0


def test_suggestions_keep_the_sizes_that_the_module_gives(tmp_path):
    module = Module(heads=14, key_heads=14)
    path = write_even(tmp_path, module, "ring = 1, ulysses = ?")
    edit = "on 4 ranks, change the module's mesh to ring=2,ulysses=2"
    assert_fails(compile_for(path, "ulysses=4"), edit)


def test_heads_that_are_divided_by_a_size_behind_a_branch(tmp_path):
    path = tmp_path / "even.mlir"
    path.write_text("""
!t = tensor<1x4x?x8xf32>
module attributes {seqpar.mesh = #seqpar.mesh<r = ?, u = ?, tp = ?>,
                   seqpar.alignment = 64} {
  func.func @forward(%value: f32) -> !t {
    %all = arith.constant 56 : index
    %size = seqpar.size over <tp>
    %heads = arith.divui %all, %size : index
    cf.br ^next
  ^next:
    %x = tensor.splat %value[%heads] : !t
    %o = seqpar.parallel_attention bshd %x, %x, %x ulysses <u> ring <r>
        : !t, !t, !t -> !t
    return %o : !t
  }
}""")
    assert_fails(compile_for(path, "u=4,tp=4"), "4 does not divide 14", "r=2,u=2,tp=4")
    assert_fails(compile_for(path, "u=7,tp=2"), "on 14 ranks, use", "r=2,u=1,tp=7")


def test_rows_must_be_even_and_the_next_forward_works(build, tmp_path):
    module = Module()
    problems = [
        Problem.draw([33, 33, 32, 32]),
        Problem.draw([33, 31, 32, 32]),
        Problem.draw([32] * 4, key_rows=[2, 2, 2, 1]),
        Problem.draw([32] * 4, heads=3),
        Problem.draw([33] * 4),
    ]
    inputs = [module.shard(MESH, [it]) for it in problems]
    path = write_even(tmp_path, module)
    *bad, good = build(path, **MESH).run_all(inputs, "--keep-going")
    reasons = [
        "query rows .* 4 does not divide 130: 33 on ranks 0, 1; 32 on ranks 2, 3",
        "query rows .* they are unequal: 33 on rank 0; 31 on rank 1",
        "key rows .* 4 does not divide 7",
        "heads .* 2 does not divide 3",
    ]
    for forward, reason in zip(bad, reasons, strict=True):
        assert re.search(reason, forward.error)
    assert good.collectives["lengths"] == 1
    assert_allclose(module.join(MESH, good)[0], module.attend(problems[-1]), atol=2e-6)

    unhoisted = build(path, "--no-hoist", **MESH).run(inputs[0])
    assert "4 does not divide 130" in unhoisted.error


def test_every_rank_reports_rows_that_do_not_divide(build, tmp_path):
    program = build(write_even(tmp_path, Module()), **MESH)
    shards = Module().shard(MESH, [Problem.draw([33, 33, 32, 32])])
    result = mpirun(*[[program.artifact, "--input", program.save_input(shards)]] * 4)
    assert result.returncode == 1
    for rank in range(1, 4):
        assert re.search(f"on rank {rank}: .*4 does not divide 130", result.stderr)


@pytest.mark.parametrize("size", [0, -2])
def test_degree_below_one_names_its_axis(tmp_path, size):
    path = write_even(tmp_path, Module())
    assert_fails(compile_for(path, f"ring={size}"), '"ring"', f"was given {size}")


def test_mesh_must_have_the_size_of_the_launched_world(build, tmp_path):
    program = build(write_even(tmp_path, Module()), **MESH)
    file = program.save_input({"q": np.zeros(1)})
    result = mpirun(*[[program.artifact, "--input", file]] * 3)
    assert_fails(result, "has size 4", "launched ranks is 3")
