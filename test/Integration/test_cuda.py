"""The CUDA back end, unchanged, on the doubles of its libraries."""

import os
import re
import shutil
from collections import Counter
from functools import partial

import h3_reference
import numpy as np
import pytest
from h3_reference import MODULE, WEIGHTS, assert_close, load_call, make_input
from harness import (
    ROOT,
    TOOLS,
    assert_fails,
    execute,
    mpirun,
    random,
    tool,
    use_doubles,
)
from machine_code import dump_objects, split_by_name
from numpy.testing import assert_allclose, assert_array_equal
from sharded_attention import Module, Problem

pytestmark = pytest.mark.cuda

# The doubles number the streams as they are made.
COMPUTE, UPLOADS, NCCL = "012"


def split_forwards(log):
    """Cuts a log at each plan. Two gathers before them compare the programs."""
    starts = [i for i, (_, event) in enumerate(log) if event == "all-gather"][2:]
    return [log[a:b] for a, b in zip(starts, [*starts[1:], None], strict=True)]


@pytest.mark.parametrize("ranks", [2, 3])
def test_minimax_h3_matches_with_one_plan_and_no_wait_in_between(build, ranks):
    calls = [load_call(rows) for rows in (18, 20, 19, 19)]
    for tensors in [
        make_input(text=0, video=1, audio=0),
        make_input(7, 31, 5, batch=2),
    ]:
        calls.append((tensors, h3_reference.forward(tensors)))
    inputs, expected = zip(*calls, strict=True)
    program = build(MODULE, ulysses=ranks)
    for forward, outputs in zip(
        program.run_all(inputs, WEIGHTS, seed=ranks), expected, strict=True
    ):
        assert forward.collectives["lengths"] == 1
        for results in forward.ranks:
            assert_close(results, outputs, 2e-5)

    for rank in range(ranks):
        logs = split_forwards(program.read_log(rank))
        assert len(logs) == len(calls)
        for number, log in enumerate(logs):
            # The ranks share their faults when all of the forward is enqueued.
            during = log[: log.index((NCCL, "all-reduce"))]
            uploads = Counter(it for it, event in during if event.startswith("upload"))
            assert list(uploads) == ([UPLOADS] if number == 0 else [])
            waits = Counter(stream for stream, event in during if event == "wait")
            assert waits == uploads + Counter(NCCL)
            assert during[1] == (NCCL, "wait")
        again = Counter(
            event for _, event in logs[3][: logs[3].index((NCCL, "all-reduce"))]
        )
        assert again["send-receive"] == 9
        assert again["gemm"] > 20
        assert again["gemm-plan"] == 0
        assert again["allocate"] == 0


@pytest.mark.parametrize(
    ("name", "value"), [("video_indices", 19), ("timestep_indices", 3)]
)
def test_index_out_of_range_is_reported_through_the_flag(build, name, value):
    tensors, _ = load_call(19)
    tensors[name][-1] = value
    error = build(MODULE, ulysses=2).run(tensors, WEIGHTS).error
    assert re.search(
        rf"forward.mlir:\d+.*index {value} .*'{name}'.* out of range", error
    )


def test_verdict_of_the_plan_is_recoverable_and_inputs_can_be_checked(build):
    (short, expected), (long, _) = load_call(19), load_call(20)
    changed = short | {"timestep": short["timestep"] + 1}
    *bad, good = build(MODULE, ulysses=2).run_all(
        [[short, long], [short, changed], [short, {}], short],
        WEIGHTS,
        "--keep-going",
        "--check-inputs",
    )
    reasons = ["19 on rank 0; 20 on rank 1", "contents of 'timestep'", "has no tensor"]
    for forward, reason in zip(bad, reasons, strict=True):
        assert reason in forward.error
    assert_close(good.ranks[1], expected, 2e-5)


def test_ranks_that_each_compile_the_module_agree(build):
    program = build(MODULE, ulysses=2)
    call = h3_reference.TINY / "calls" / "rows19"
    words = [MODULE, "--mesh=ulysses=2", "--device=cuda", WEIGHTS]
    words += [f"--input={call}.in.safetensors", f"--expect={call}.out.safetensors"]
    result = mpirun(words, words, env=program.environment)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"gpus": 0}, "no GPU was found"),
        ({"driver": 0}, "there is no NVIDIA driver"),
        ({"driver": 12080}, "driver is for CUDA 12.8, .* version 580 or later"),
        ({"gpus": 2}, "each rank needs a GPU of its own, and this machine has only 2"),
        ({"gpus": 1}, "NCCL failed with code 5"),
        ({"architecture": 75}, "it is sm_75, and seqpar needs sm_80 or later"),
        (
            {"fault": "nccl-error"},
            r"in seqpar.all_to_all at .* NCCL failed with code 15",
        ),
    ],
)
def test_machine_that_cannot_run_it_gives_the_reason(build, settings, reason):
    program = build(MODULE, ulysses=3)
    file = program.save_input(load_call(19)[0])
    result = program.start(program.artifact, WEIGHTS, "--input", file, **settings)
    assert result.returncode == 1
    assert re.search(reason, result.stderr)


def test_mixed_gpus_get_one_warning(build):
    program = build(MODULE, ulysses=2)
    tensors, expected = load_call(19)
    assert_close(
        program.run(tensors, WEIGHTS, fault="mixed-gpus").ranks[1], expected, 2e-5
    )
    [warning] = program.result.stderr.splitlines()
    assert re.search(
        "round differently.* 100 SMs.* rank 0; .* 101 SMs.* rank 1", warning
    )


def test_failure_on_the_host_of_one_rank_reaches_a_rank_that_waits_in_nccl(build):
    source = """!t = tensor<?xf32>
    func.func @forward(%x: !t, %is_well: i1) -> !t {
      cf.assert %is_well, "it is unwell"
      %y = seqpar.all_reduce sum %x over <u> : !t
      return %y : !t
    }"""
    inputs = [{"arg0": random(3), "arg1": np.bool_(it)} for it in (True, False)]
    program = build(source, u=2)
    error = program.run(inputs).error
    # The first rank has answered, and so did not have to be killed.
    assert re.fullmatch(r"rank 1: program.mlir:\S+ it is unwell", error)
    assert ("host", "nccl-abort") in program.read_log(0)


def test_gpu_without_memory_pools_runs_too(build):
    inputs, expected = zip(load_call(19), load_call(20), strict=True)
    program = build(MODULE, ulysses=2)
    forwards = program.run_all(inputs, WEIGHTS, pools=0)
    for forward, outputs in zip(forwards, expected, strict=True):
        assert_close(forward.ranks[1], outputs, 2e-5)
    assert {it for it, event in program.read_log() if event == "allocate"} == {"host"}


def test_without_a_gpu_the_real_libraries_give_one_line(build):
    program = build(MODULE, ulysses=2)
    hidden = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    result = tool("seqpar-run", program.artifact, "--input=none", env=hidden)
    assert_fails(result, "the device 'cuda' is not available: no GPU was found")
    assert result.stderr.count("\n") == 1


def test_without_the_back_end_or_the_toolkit_there_is_one_line(build, tmp_path):
    for part in ("bin/seqpar-run", "lib/libSeqparRuntime.so"):
        (tmp_path / part).parent.mkdir()
        shutil.copy(TOOLS.parent / part, tmp_path / part)
    artifact = build(MODULE, ulysses=2).artifact
    result = execute(tmp_path / "bin/seqpar-run", artifact, "--input=none")
    assert_fails(result, "seqpar was built without CUDA")
    words = [MODULE, "--device=cuda", "-o", tmp_path / "h3.so"]
    result = tool("seqpar-compile", *words, env=os.environ | {"CUDA_HOME": tmp_path})
    assert_fails(result, "needs the CUDA toolkit")
    assert result.stderr.count("\n") == 1


def run_attention(build, problems, *options, masks=(), ring=1, **settings):
    window = (2, 1) if "window" in masks else (None, None)
    module = Module(dtype="f16", masks=masks, window=window)
    mesh = {"ring": ring, "ulysses": 1}
    program = build(module.write(), **mesh)
    inputs = [module.shard(mesh, [it]) for it in problems]
    forwards = program.run_all(inputs, *options, **settings)
    for forward, problem in zip(forwards, problems, strict=True):
        if not (forward.error and "--attention=cudnn" in options):
            [output] = module.join(mesh, forward)
            assert_allclose(output, module.attend(problem), atol=2**-9)
    log = program.read_log()
    return program.result.stderr, Counter(event for it, event in log if it == COMPUTE)


def test_cudnn_is_the_default_and_its_plans_are_cached_with_a_bound(build):
    rows = [3, 3, 4, 3, *range(5, 69), 3]
    messages, events = run_attention(
        build, [Problem.draw([it], dtype="f16") for it in rows]
    )
    assert (messages, events["cudnn"]) == ("", len(rows))
    assert events["cudnn-plan"] == len(set(rows)) + 1
    # The check at first use, on its own stream, has compiled the only kernel.
    assert events["cudnn-compile"] == 0
    assert events["launch attendMmaF16x64"] == 0


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("cudnn-wrong", "differs from that of our kernel"),
        ("cudnn-refuses", "cuDNN failed"),
        ("old-cudnn", "its version is 91002"),
    ],
)
def test_cudnn_that_fails_its_check_is_dropped_with_one_warning(build, fault, reason):
    problems = [Problem.draw([5], dtype="f16")] * 2
    messages, events = run_attention(build, problems, fault=fault)
    assert messages.count("warning: cuDNN failed its check") == 1
    assert reason in messages
    assert (events["cudnn"], events["launch attendMmaF16x64"]) == (0, 2)
    messages, _ = run_attention(build, problems[:1], "--attention=cudnn", fault=fault)
    assert "error: " in messages
    assert "cuDNN was asked for" in messages


@pytest.mark.parametrize(
    ("fault", "masks", "rows", "kind"),
    [
        ("cudnn-not-causal", ("causal",), [5], "causal"),
        ("cudnn-no-window", ("window",), [5], "a window"),
        ("cudnn-no-lengths", ("key_mask",), [5], "padded"),
        ("cudnn-wrong-log", (), [3, 2], "in a ring"),
        ("cudnn-nan-log", (), [3, 2], "in a ring"),
    ],
)
def test_each_kind_of_graph_has_a_check_of_its_own(build, fault, masks, rows, kind):
    padding = {"key_mask": np.arange(5) < [[5], [3]]} if "key_mask" in masks else {}
    problems = [Problem.draw(rows, dtype="f16", **padding)]
    run = partial(run_attention, build, problems, masks=masks, ring=len(rows))
    messages, events = run()
    assert (messages, events["cudnn"]) == ("", len(rows))
    messages, events = run(fault=fault)
    assert f"cuDNN failed its check: f16 with heads of 8, {kind}" in messages
    assert events["cudnn"] == 0
    messages, events = run_attention(
        build, [Problem.draw([5], dtype="f16")], fault=fault
    )
    assert (messages, events["cudnn"]) == ("", 1)


def test_own_kernel_can_be_forced(build):
    _, events = run_attention(
        build, [Problem.draw([5], dtype="f16")], "--attention=seqpar"
    )
    assert (events["cudnn"], events["launch attendMmaF16x64"]) == (0, 1)


def test_hopper_kernel_runs_only_where_it_is_chosen_and_can(build):
    problems = [Problem.draw([3, 2], dtype="f16")]
    run = partial(run_attention, build, problems, ring=2)
    assert run()[1]["launch attendHopperF16x64"] == 0
    _, events = run("--attention=hopper")
    assert (events["cudnn"], events["launch attendHopperF16x64"]) == (0, 2)

    words = ["--input=none", "--attention=hopper"]
    program = build(MODULE, ulysses=2)
    result = program.start(program.artifact, *words, architecture=80)
    assert_fails(result, "'hopper' needs a GPU of sm_90, such as an H100")
    assert_fails(tool("seqpar-run", MODULE, *words), "needs the device 'cuda'")


def test_host_waits_only_for_the_values_that_it_reads(build):
    source = """
!t = tensor<?xf32>
func.func @forward(%x: !t, %n: index, %limit: tensor<f32>)
    -> (tensor<?x?xf32>, !t, f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %shape = tensor.from_elements %n, %c2 : tensor<2xindex>
  %pairs = tensor.reshape %x(%shape) : (!t, tensor<2xindex>) -> tensor<?x?xf32>
  %size = tensor.dim %x, %c0 : !t
  %sums = scf.for %i = %c1 to %size step %c1 iter_args(%t = %x) -> !t {
    %before = arith.subi %i, %c1 : index
    %a = tensor.extract %t[%before] : !t
    %b = tensor.extract %t[%i] : !t
    %sum = arith.addf %a, %b : f32
    %next = tensor.insert %sum into %t[%i] : !t
    scf.yield %next : !t
  }
  %table = arith.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32>
  %factor = tensor.extract %table[%n] : tensor<4xf32>
  %read = tensor.extract %limit[] : tensor<f32>
  %product = arith.mulf %read, %factor : f32
  return %pairs, %sums, %product : tensor<?x?xf32>, !t, f32
}"""
    program, x = build(source), random(6)
    forward = program(x, 3, np.float32(5))
    assert_array_equal(forward["result0"], x.reshape(3, 2))
    assert_array_equal(forward["result1"], np.cumsum(x))
    assert forward["result2"] == 20
    log = [event for stream, event in program.read_log() if stream != UPLOADS]
    # A load waits for earlier work, and then for its copy.
    assert log[: log.index("launch storeBits")].count("wait") == 2


def disassemble(path, architecture):
    """Returns the instructions of each kernel in the fat binaries of `path`."""
    text = dump_objects(path.read_bytes(), "-sass", f"-arch={architecture}")
    return {
        name: set(re.findall(r"\*/\s+(?:@\S+ )?([A-Z][\w.]+)", code))
        for name, code in split_by_name(r"Function : (\w+)", text).items()
    }


@pytest.mark.parametrize("architecture", ["sm_80", "sm_90", "sm_100", "sm_120"])
def test_attention_uses_tensor_cores_and_does_not_spill(architecture):
    kernels = disassemble(TOOLS.parent / "runtime/cuda/Kernels.fatbin", architecture)
    attention = {name: it for name, it in kernels.items() if name.startswith("attend")}
    assert len(attention) == 13
    for name, instructions in attention.items():
        families = {it.split(".")[0] for it in instructions}
        assert not families & {"STL", "LDL"}, name
        if name != "attendFma":
            assert {"LDSM", "LDGSTS"} <= families
            assert "HMMA.16816.F32" + ".BF16" * ("BF16" in name) in instructions


def test_hopper_kernel_keeps_the_shape_that_makes_it_fast():
    image = (TOOLS.parent / "runtime/cuda/HopperKernels.fatbin").read_bytes()
    kernels = split_by_name(r"Function : (\w+)", dump_objects(image, "-sass"))
    usage = split_by_name(r"Function (\w+):", dump_objects(image, "-res-usage"))
    assert len(kernels) == 4
    for name, code in kernels.items():
        registers, products = (168, 32) if name.endswith("x128") else (128, 24)
        assert f"REG:{registers} STACK:0 " in usage[name]
        # Products that ptxas has serialized would each have a wait.
        counts = [code.count(it) for it in ("HGMMA", "WARPGROUP.DEPBAR", "USETMAXREG")]
        assert counts == [products, 4, 2], name
        # The softmax runs between the wait for the scores and that for the outputs.
        shadow = re.search(r"gsb0, 0x1(.*?)gsb0, 0x0", code, re.DOTALL)[1]
        assert shadow.count("MUFU.EX2") >= 60, name


@pytest.mark.parametrize("architecture", ["sm_80", "sm_90"])
def test_artifact_has_machine_code_that_reduces_rows_by_shuffles(build, architecture):
    kernels = disassemble(build(MODULE, ulysses=2).artifact, architecture)
    assert len(kernels) > 20
    assert any("SHFL.BFLY" in it for it in kernels.values())


def find_lines(file, call):
    lines = (ROOT / "runtime/cuda/kernels" / file).read_text().splitlines()
    numbers = [i + 1 for i, line in enumerate(lines) if f"simt::{call}()" in line]
    assert numbers
    return [f"drop:{file}:{number}" for number in numbers]


@pytest.mark.parametrize(
    ("fault", "tests"),
    [
        *(
            (it, "*EachHeadSize/Own*")
            for it in find_lines("AttentionMma.cu", "syncBlock")
        ),
        *(
            (it, "*EachHeadSize/Own*")
            for it in find_lines("AttentionMma.cu", "waitForCopies")
        ),
        *(
            (it, "*EdgesOfTiles/Own*")
            for it in find_lines("AttentionFma.cu", "syncBlock")
        ),
        (f"event:{NCCL}-{COMPUTE}", "Ranks.Exchange*"),
        (f"event:{COMPUTE}-{NCCL}", "Ranks.Exchange*"),
        (f"event:{NCCL}-{COMPUTE}", "Ranks.PassKeys*"),
        (f"event:{COMPUTE}-{NCCL}", "Ranks.PassKeys*"),
        ("count", "Ranks.Exchange*"),
    ],
)
def test_planted_fault_is_caught(tmp_path, fault, tests):
    def run(**settings):
        environment = use_doubles(folder=tmp_path, **settings) | {"SEQPAR_RANKS": "3"}
        suite = TOOLS.parent / "test/cuda/cuda-conformance"
        return execute(suite, f"--gtest_filter={tests}", env=environment)

    clean = run()
    assert clean.returncode == 0
    assert "[  PASSED  ] 1 test." in clean.stdout
    planted = run(fault=fault)
    assert planted.returncode == 1
    # A wrong result, a rule of the doubles, or an access to unallocated memory.
    signs = r"\[  FAILED  \]|CUDA double: |signal 11"
    assert re.search(signs, planted.stdout + planted.stderr), planted.stderr
    assert fault != "count" or "NCCL calls do not match" in planted.stderr


def run_conformance(folder, tests, **settings):
    """Returns the outcome on one rank, and how often the doubles saw each event."""
    environment = use_doubles(folder=folder, log=folder / "log", **settings)
    suite = TOOLS.parent / "test/cuda/cuda-conformance"
    result = execute(
        suite, f"--gtest_filter={tests}", env=environment | {"SEQPAR_RANKS": "1"}
    )
    lines = (folder / "log.0").read_text().splitlines()
    return result, Counter(line.split(maxsplit=1)[1] for line in lines)


@pytest.mark.parametrize(
    ("fault", "engine"),
    [
        ("cublas-refuses-bias", "gemm"),
        ("cublas-refuses", "launch multiplyPlainly"),
        ("cublas-refuses-late", "launch multiplyPlainly"),
    ],
)
def test_products_without_an_algorithm_are_still_computed(tmp_path, fault, engine):
    result, events = run_conformance(
        tmp_path, "Matmul.TakesAny*:Matmul.TakesFactors*", fault=fault
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert {"gemm", "launch multiplyPlainly"} & set(events) == {engine}


def test_linear_layer_is_one_launch(tmp_path):
    result, events = run_conformance(tmp_path, "Matmul.TakesLinearLayers")
    assert result.returncode == 0, result.stdout + result.stderr
    assert (events["gemm"], events["gemm-plan"]) == (12, 6)
    assert not [it for it in events if it.startswith("launch")]


@pytest.mark.long
def test_gpu_check_runs_its_stages_on_the_doubles(build, tmp_path):
    script, bundle = ROOT / "scripts/gpu-check.sh", tmp_path / "bundle"
    result = execute(script, "--pack", TOOLS.parent, bundle)
    assert result.returncode == 0, result.stderr
    sanitizer = tmp_path / "compute-sanitizer"
    sanitizer.write_text(
        '#!/bin/sh\nwhile [ "${1#--}" != "$1" ]; do shift; done\nexec "$@"'
    )
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 9.0")
    for stand_in in (sanitizer, tmp_path / "nvidia-smi"):
        stand_in.chmod(0o755)
    environment = build(MODULE, ulysses=2).environment | {
        "PATH": f"{tmp_path}:{os.environ['PATH']}",
        "SEQPAR_RANKS": "2",
        "SEQPAR_CHECK_SHAPE": "32 1",
        "SEQPAR_CHECK_FILTER": "Ranks.Reduce*:*NoKeys*",
        "SEQPAR_CHECK_HOPPER_FILTER": "Small/*OneTile*",
    }
    result = execute(script, bundle, env=environment)
    assert result.returncode == 0, result.stdout + result.stderr
    for stage in ("conformance", "minimax-h3", "memcheck", "racecheck", "speed"):
        assert f"passed   {stage}" in result.stdout
    for stage in ("hopper", "speed of hopper", "memcheck of hopper"):
        assert f"passed   {stage}" in result.stdout
    for engine in ("seqpar", "cudnn", "hopper"):
        assert re.search(rf"{engine}, window: \S+ TFLOP/s", result.stdout)

    result = execute(
        script, bundle, env=environment | {"SEQPAR_DOUBLES_FAULT": "count"}
    )
    assert result.returncode == 1
    assert "FAILED   minimax-h3" in result.stdout
    assert "passed   speed" in result.stdout
