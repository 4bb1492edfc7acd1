"""seqpar-estimate and --mesh auto, against figures that can be worked out by hand."""

import json

import numpy as np
import pytest
from h3_reference import TINY
from harness import (
    BLOCK_LOOP,
    EXAMPLES,
    ROOT,
    assert_fails,
    attend,
    mpirun,
    random,
    save,
    tool,
)
from numpy.testing import assert_allclose
from safetensors.numpy import load_file

BLOCK = """
!x = tensor<?x?x32xf32>
!h = tensor<?x?x4x8xf32>
!w = tensor<32x32xf32>
func.func private @project(%x: !x, %w: !w, %b: index, %s: index) -> !x {
  %zero = arith.constant 0.0 : f32
  %zeros = tensor.splat %zero[%b, %s] : !x
  %y = linalg.contract indexing_maps = [affine_map<(b, s, o, i) -> (b, s, i)>,
      affine_map<(b, s, o, i) -> (o, i)>, affine_map<(b, s, o, i) -> (b, s, o)>]
      ins(%x, %w : !x, !w) outs(%zeros : !x) -> !x
  return %y : !x
}
func.func @forward(%x: !x {seqpar.name = "x", seqpar.sequence = 1},
                   %layers: index {seqpar.name = "layers"}) -> !x {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %b = tensor.dim %x, %c0 : !x
  %s = tensor.dim %x, %c1 : !x
  %y = scf.for %i = %c0 to %layers step %c1 iter_args(%h = %x) -> !x {
    %in = seqpar.parameter "in.{}"[%i] : !w
    %out = seqpar.parameter "out.{}"[%i] : !w
    %p = func.call @project(%h, %in, %b, %s) : (!x, !w, index, index) -> !x
    %q = tensor.expand_shape %p [[0], [1], [2, 3]] output_shape [%b, %s, 4, 8]
        : !x into !h
    %a = seqpar.attention bshd %q, %q, %q MASK : !h, !h, !h -> !h
    %flat = tensor.collapse_shape %a [[0], [1], [2, 3]] : !h into !x
    %o = func.call @project(%flat, %out, %b, %s) : (!x, !w, index, index) -> !x
    %next = arith.addf %h, %o : !x
    scf.yield %next : !x
  }
  return %y : !x
}"""
SIZES = "--size=x=2x1000x32,layers=3"
WEIGHT_BYTES = 3 * 2 * 32 * 32 * 4


def write_hardware(folder, **changes):
    """By default all is free, and a rank has a node to itself."""
    keys = json.loads((ROOT / "hardware" / "h100.json").read_text())
    free = {it: 0 if it.endswith(("_seconds", "_bytes")) else 1e30 for it in keys}
    del free["sources"]
    fixed = {"name": "made up", "device": "cpu", "memory_bytes": 1e12}
    ones = {"ranks_per_node": 1, "processors": 1}
    (folder / "hardware").write_text(json.dumps(free | fixed | ones | changes))
    return folder / "hardware"


@pytest.fixture
def block(tmp_path):
    (tmp_path / "block.mlir").write_text(BLOCK.replace("MASK", ""))
    return tmp_path / "block.mlir"


def estimate(module, ranks, *words, **hardware):
    """The meshes in their order, by their axes with several ranks."""
    machine = write_hardware(module.parent, **hardware)
    words = [module, f"--ranks={ranks}", f"--hardware={machine}", "--json", *words]
    result = tool("seqpar-estimate", *words)
    assert (result.returncode, result.stderr) == (0, "")
    return {
        ",".join(f"{axis}={n}" for axis, n in it["mesh"].items() if n > 1): it
        for it in json.loads(result.stdout)["meshes"]
    }


def test_arithmetic_is_counted_and_shared_out(block):
    meshes = estimate(block, 4, SIZES, product_flops_f32=1, attention_flops_f32=1)
    assert len(meshes) == 10
    for name, it in meshes.items():
        # There are only two samples.
        busy = 2 if name == "batch=4" else 4
        assert it["products"] == pytest.approx(3 * 2 * 2 * 2000 * 32 * 32 / busy)
        assert it["attention"] == pytest.approx(3 * 4 * 2 * 1000**2 * 32 / busy)
        assert it["weight_bytes"] == WEIGHT_BYTES / it["mesh"]["tp"]
    assert list(meshes)[-1] == "batch=4"


@pytest.mark.parametrize(
    ("mask", "part"), [("causal", 0.5), ("window(49, 50)", 0.0975)]
)
def test_masks_of_positions_save_work(block, mask, part):
    block.write_text(BLOCK.replace("MASK", mask))
    for name, it in estimate(block, 2, SIZES, attention_flops_f32=1).items():
        expected = part * 3 * 4 * 1000**2 * 32
        assert it["attention"] == pytest.approx(expected, rel=0.03), name


def test_bytes_on_the_links_are_those_that_a_run_sends(block, build, tmp_path):
    meshes = estimate(block, 2, SIZES, between_nodes_bytes_per_second=1)
    weights = {
        f"{it}.{i}": random(32, 32) / 9 for it in ("in", "out") for i in range(3)
    }
    words = ["--weights", save(tmp_path / "w", weights)]
    for it in meshes.values():
        program = build(block, **it["mesh"])
        program.run({"x": random(2, 1000, 32), "layers": 3}, *words)
        [call] = json.loads((program.folder / "report.json").read_text())["calls"]
        assert it["exchanges"] == pytest.approx(call["bytes_sent"], rel=1e-3)


def test_the_last_axes_stay_inside_a_node(block):
    meshes = estimate(
        block, 4, SIZES, ranks_per_node=2, between_nodes_bytes_per_second=1
    )
    result = 2 * 1000 * 32 * 4
    assert meshes["batch=2,tp=2"]["exchanges"] == pytest.approx(result / 2, rel=0.51)
    assert meshes["tp=4"]["exchanges"] > 2 * result


def test_a_mesh_that_fits_comes_before_faster_ones(block):
    words = [block, 2, "--size=x=1x2x32,layers=99"]
    slow_link = {"between_nodes_seconds": 1}
    assert next(iter(estimate(*words, **slow_link))) == "batch=2"
    meshes = estimate(*words, memory_bytes=0.6 * 33 * WEIGHT_BYTES, **slow_link)
    assert [name for name, it in meshes.items() if it["fits"]] == ["tp=2"]
    assert next(iter(meshes)) == "tp=2"


@pytest.mark.parametrize("hardware", ["h100", "H200", "b200", "cpu"])
def test_table_for_a_module_of_each_rank_and_an_example(hardware):
    result = tool(
        "seqpar-estimate",
        EXAMPLES / "minimax-h3" / "forward.mlir",
        *["--ranks=3", f"--hardware={hardware}"],
        f"--input={TINY / 'calls' / 'rows19.in.safetensors'}",
    )
    assert (result.returncode, result.stderr) == (0, "")
    _, header, row = result.stdout.splitlines()
    assert header.split()[:3] == ["Mesh", "Time", "Attention"]
    assert row.split()[::8] == ["ulysses=3", "yes"]


def test_meshes_that_even_mode_refuses_are_listed_last(block):
    aliases, first, rest = BLOCK.replace("MASK", "").partition("func.func")
    block.write_text(
        f"{aliases}module attributes {{seqpar.alignment = 8}} {{{first}{rest}}}"
    )
    result = tool("seqpar-estimate", block, "--ranks=8", "--hardware=h100", SIZES)
    assert result.returncode == 0, result.stderr
    assert "refused: " in result.stdout.splitlines()[-1]
    assert "ulysses=8,tp=1  refused" in result.stdout
    usable = estimate(block, 4, "--size=x=1x1002x32,layers=1", "--mesh=batch=1")
    assert set(usable) == {"tp=4", "ulysses=2,tp=2", "ring=2,tp=2"}


def test_the_slowest_arm_of_a_branch_on_data_is_counted(block):
    block.write_text("""
!h = tensor<1x?x4x8xf32>
func.func @forward(%x: !h {seqpar.sequence = 1}, %skips: tensor<i1>) -> !h {
  %skip = tensor.extract %skips[] : tensor<i1>
  %y = scf.if %skip -> !h {
    %a = math.exp %x : !h
    %b = arith.mulf %a, %x : !h
    %c = arith.addf %a, %b : !h
    scf.yield %c : !h
  } else {
    %a = seqpar.attention bshd %x, %x, %x : !h, !h, !h -> !h
    scf.yield %a : !h
  }
  return %y : !h
}""")
    hardware = write_hardware(block.parent, attention_flops_f32=1)
    words = [block, "--ranks=2", f"--hardware={hardware}", "--size=arg0=1x100x4x8"]
    for more, seconds in [([], 2 * 100**2 * 32), (["--size=arg1=1"], 0)]:
        result = tool("seqpar-estimate", *words, *more, "--json", "--mesh=batch=1")
        assert ("data decides this branch" in result.stderr) == (not more)
        for it in json.loads(result.stdout)["meshes"]:
            assert it["attention"] == pytest.approx(seconds)


def test_ranks_of_a_cpu_share_the_weights_that_they_map(block):
    words = [block, 4, "--size=x=1x4x32,layers=99"]
    meshes = estimate(*words, ranks_per_node=4, memory_bytes=1.2 * 33 * WEIGHT_BYTES)
    assert meshes["ulysses=4"]["fits"]
    assert meshes["tp=4"]["fits"]
    assert not meshes["ulysses=2,tp=2"]["fits"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--size=layers=1"], "no size is given for 'x'"),
        (["--size=x=1x1x32"], "no size is given for 'layers'"),
        (["--size=x=1x1x31,layers=1"], "'x' has the shape [1, 1, 31], which does not"),
        ([SIZES, "--size=y=1"], "there is no argument 'y', only x, layers"),
        (["--size=x=1,,2"], "--size takes NAME=AxBxC"),
        (["--size=x=1x1x32,layers=9999999999"], "too many to estimate"),
        (["--input=/dev/null"], "/dev/null"),
        ([SIZES, "--mesh=tp=3"], "no mesh has 1 ranks"),
        ([SIZES, "--mesh=data=1"], "names the axis 'data'"),
        ([SIZES, "--entry=other"], "with --entry: forward"),
    ],
)
def test_bad_requests_are_refused(block, words, message):
    common = [block, "--ranks=1", "--hardware=h100"]
    assert_fails(tool("seqpar-estimate", *common, *words), message)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"processors": 0}, "'processors' must be a number from 1"),
        ({"launch_seconds": "fast"}, "'launch_seconds' must be a number from 0"),
        ({"procesors": 2}, "the key 'procesors' is not known"),
        ({"device": "tpu"}, "must be 'cpu' or 'cuda'"),
    ],
)
def test_bad_hardware_is_refused(block, changes, message):
    hardware = write_hardware(block.parent, **changes)
    words = [block, "--ranks=1", SIZES, f"--hardware={hardware}"]
    assert_fails(tool("seqpar-estimate", *words), message)


def test_sizes_that_the_program_would_refuse_are_refused():
    result = tool(
        "seqpar-estimate",
        EXAMPLES / "minimax-h3" / "forward.mlir",
        *["--ranks=1", "--hardware=cpu", "--size=video_indices=99"],
        f"--input={TINY / 'calls' / 'rows19.in.safetensors'}",
    )
    assert_fails(result, "with these sizes: ", "99")


@pytest.mark.long
def test_a_measured_machine_can_be_read_back(block, tmp_path):
    here = tmp_path / "here.json"
    result = tool("seqpar-estimate", "--measure", "-o", here)
    assert result.returncode == 0, result.stderr
    built_in = json.loads((ROOT / "hardware" / "cpu.json").read_text())
    measured = json.loads(here.read_text())
    assert measured["product_flops_f32"] != built_in["product_flops_f32"]
    result = tool("seqpar-estimate", block, "--ranks=2", SIZES, f"--hardware={here}")
    assert result.returncode == 0, result.stderr


def test_mesh_auto_takes_the_best_mesh(block, tmp_path):
    x, identity = random(2, 6, 32), np.eye(32, dtype=np.float32)
    weights = save(tmp_path / "w", {"in.0": identity, "out.0": identity})
    hardware = write_hardware(tmp_path, between_nodes_seconds=1, attention_flops_f32=1)
    words = [block, "--mesh=auto", f"--hardware={hardware}", f"--weights={weights}"]
    words += ["--input", save(tmp_path / "in", {"x": x, "layers": 1})]
    heads = x.reshape(2, 6, 4, 8)
    for start in (
        lambda it: tool("seqpar-run", *it, "--ranks=2"),
        lambda it: mpirun(it, it),
    ):
        (tmp_path / "out").unlink(missing_ok=True)
        result = start([*words, "--output", tmp_path / "out"])
        assert result.returncode == 0, result.stderr
        assert "chose --mesh batch=2,ring=1,ulysses=1,tp=1" in result.stderr
        expected = x + attend(heads, heads, heads).reshape(x.shape)
        assert_allclose(load_file(tmp_path / "out")["result0"], expected, atol=1e-5)


def test_mesh_auto_says_what_it_lacks(block, tmp_path):
    def compile_module(module, *words):
        return tool("seqpar-compile", module, "-o", tmp_path / "a.so", *words)

    assert_fails(compile_module(block, "--mesh=auto", SIZES), "give --ranks")
    assert_fails(compile_module(BLOCK_LOOP, "--ranks=2"), "are for --mesh auto")
    small = write_hardware(tmp_path, memory_bytes=1000)
    words = ["--ranks=2", SIZES, f"--hardware={small}"]
    assert_fails(compile_module(block, "--mesh=auto", *words), "no mesh fits")
    result = compile_module(block, "--mesh=auto,tp=2", "--ranks=2", SIZES)
    assert "chose --mesh batch=1,ring=1,ulysses=1,tp=2" in result.stderr
    words = ["--mesh=auto", "--input", save(tmp_path / "in", {})]
    assert_fails(tool("seqpar-run", tmp_path / "a.so", *words), "needs a module")
