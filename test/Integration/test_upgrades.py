"""What users have stored: modules of earlier releases, and artifacts."""

import gzip
import re
from pathlib import Path

import numpy as np
import pytest
from h3_reference import TINY, WEIGHTS
from harness import (
    BLOCK_LOOP,
    ROOT,
    TOOLS,
    assert_fails,
    attend,
    execute,
    random,
    save,
    tool,
    use_doubles,
)
from host_kernels import build_host_kernels, link_host_kernels
from numpy.testing import assert_allclose, assert_array_equal

RELEASED = Path(__file__).with_name("released")


def test_released_modules_use_every_public_op():
    public = re.findall(
        r"(?m)^#+ `(seqpar\.\w+)`", (ROOT / "docs" / "ops.md").read_text()
    )
    text = "".join(it.read_text() for it in RELEASED.glob("*/*.mlir"))
    assert set(re.findall(r"= (seqpar\.\w+)", text)) == set(public)


@pytest.mark.parametrize(
    "text", sorted(RELEASED.glob("*/*.mlir")), ids=lambda it: it.parent.name
)
def test_text_and_bytecode_are_one_module(text):
    printed = [
        tool("seqpar-opt", it).stdout for it in (text, text.with_suffix(".mlirbc"))
    ]
    assert printed[0] == printed[1] != ""


@pytest.mark.parametrize("name", ["new-ops.mlir", "new-ops.mlirbc"])
def test_module_of_0_2_keeps_its_meaning(build, name):
    x = random(2, 2, 5)
    forward = build(RELEASED / "0.2" / name, tp=2).run([{"x": it} for it in x])
    assert_array_equal(np.concatenate(forward.on_each_rank("sum"), 1), x[0] + x[1])


@pytest.mark.parametrize("name", ["every-op.mlir", "every-op.mlirbc"])
def test_module_of_0_1_keeps_its_meaning(build, tmp_path, name):
    program = build(RELEASED / "0.1" / name, ring=2, ulysses=2)
    x, documents, mask = (
        random(1, 8, 2, 4),
        np.int32([0, 3, 8]),
        np.arange(8)[None] != 4,
    )
    weights = save(
        tmp_path / "w", {f"w.{i}": np.float32([i + 1, -i]) for i in range(4)}
    )
    tensors = {"x": x, "documents": documents, "mask": mask}
    results = program.run(tensors, f"--weights={weights}").ranks[3]

    def attend_in(axes, it, **masks):
        return attend(*[it.transpose(axes)] * 3, **masks).transpose(axes)

    local = attend_in(
        (1, 0, 2, 3), attend_in((0, 2, 1, 3), attend(x, x, x), causal=True)
    )
    for result, expected in {
        "attended": attend(x, x, x, 0.25, True, documents, mask),
        "local": local,
        "head": x[:, 4:, 1:],
        "place": [3, 4, 6, 8],
        "sum": [4, 0],
        "max": [4, 0],
        "min": [1, -3],
    }.items():
        assert_allclose(results[result], expected, atol=1e-5)
    planned = program.run([{"n": i, "same": 2} for i in range(4)], "--entry=planned")
    assert_array_equal(planned["total"], 6)
    y = program.run({"x": x}, "--entry=one_device")["y"]
    assert_allclose(y, attend(x, x, x), atol=1e-5)


def test_bytecode_of_a_later_dialect_is_refused(tmp_path):
    path = tmp_path / "module.mlirbc"
    assert tool("seqpar-opt", BLOCK_LOOP, "--emit-bytecode", "-o", path).returncode == 0
    # A section of versions with one byte. Numbers are stored as 2n + 1.
    assert path.read_bytes().count(b"\7\3\5") == 1
    path.write_bytes(path.read_bytes().replace(b"\7\3\5", b"\7\3\7"))
    assert_fails(tool("seqpar-opt", path), "version 3 of the seqpar dialect")


@pytest.mark.parametrize("is_rebuilt", [False, True])
def test_artifact_of_0_1_runs(each_device, tmp_path, is_rebuilt):
    stored = RELEASED / "0.1" / f"minimax-h3-{each_device}.so"
    artifact, kernels = tmp_path / "h3.so", tmp_path / "kernels.so"
    artifact.write_bytes(gzip.decompress(stored.with_suffix(".so.gz").read_bytes()))
    if is_rebuilt:
        assert tool("seqpar-compile", artifact, "-o", artifact).returncode == 0
    environment = None
    if each_device == "cuda":
        environment = use_doubles(kernels=kernels, folder=tmp_path)
        if is_rebuilt:
            build_host_kernels(TOOLS, artifact, kernels, ["sizes=2"])
        else:
            code = gzip.decompress(stored.with_suffix(".ll.gz").read_bytes())
            link_host_kernels(TOOLS, code.decode(), kernels)
    call = TINY / "calls" / "rows19"
    words = [f"--input={call}.in.safetensors", f"--expect={call}.out.safetensors"]
    result = tool("seqpar-run", artifact, WEIGHTS, *words, env=environment)
    if not is_rebuilt and "needs a CPU with" in result.stderr:
        pytest.skip("this CPU lacks AVX-512, so the artifact must be rebuilt")
    assert result.returncode == 0, result.stderr


def test_examples_that_the_manual_builds_are_those_of_0_1():
    result = execute("sha256sum", "-c", RELEASED / "0.1" / "examples.sha256", cwd=ROOT)
    assert result.returncode == 0, "keep the old example in released/, and build it too"


def test_compiler_that_embeds_0_1_builds_and_runs(prefix, tmp_path):
    for command in [
        ["cmake", RELEASED / "0.1" / "compiler", f"-DCMAKE_PREFIX_PATH={prefix}"],
        ["cmake", "--build", "."],
        ["./example-compiler", TINY.with_name("forward.mlir")],
    ]:
        result = execute(*command, cwd=tmp_path)
        assert result.returncode == 0, result.stdout + result.stderr
    call = TINY / "calls" / "rows19"
    words = [f"--input={call}.in.safetensors", f"--expect={call}.out.safetensors"]
    result = tool(
        "seqpar-run", "-", "--mesh=ulysses=2", WEIGHTS, *words, input=result.stdout
    )
    assert result.returncode == 0, result.stderr


@pytest.fixture
def given(tmp_path):
    return f"--input={save(tmp_path / 'in', {'x': random(1, 3, 6, 8), 'layers': 1})}"


@pytest.mark.parametrize(
    ("age", "message"),
    [
        (lambda it: re.sub(rb'("abi_version":)\d', rb"\g<1>0", it), "ABI version 0"),
        (lambda it: it.replace(b"seqparPlan\0", b"seqparPlot\0"), "symbol: seqparPlot"),
        (lambda it: it.replace(b'["x86-64-v', b'["x99-99-v'), "needs a CPU with x99"),
        (lambda it: it[:18] + b"\xf3\0" + it[20:], "another kind of processor"),
    ],
)
def test_refused_artifact_is_rebuilt_in_place(build, given, tmp_path, age, message):
    fresh = build(BLOCK_LOOP, ulysses=2).artifact.read_bytes()
    (path := tmp_path / "old.so").write_bytes(age(fresh))
    assert_fails(tool("seqpar-run", path, given), message, "seqpar-compile ARTIFACT -o")
    assert tool("seqpar-compile", path, "-o", path).returncode == 0
    assert path.read_bytes() == fresh


@pytest.mark.parametrize("option", ["--no-hoist", "--no-pack"])
def test_rebuild_keeps_the_options_that_are_not_given(
    build, each_device, tmp_path, option
):
    old, expected = (build(BLOCK_LOOP, option, ulysses=it).artifact for it in (2, 3))
    assert (
        tool(
            "seqpar-compile", old, "-o", tmp_path / "new", "--mesh=ulysses=3"
        ).returncode
        == 0
    )

    def get_manifest(path):
        return re.search(rb'{"abi_version".*?"source_name"', path.read_bytes())[0]

    assert get_manifest(tmp_path / "new") == get_manifest(expected)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda it: it[: len(it) // 2], "it is cut short"),
        (
            lambda it: it.replace(b".seqpar.manifest", b".other.manifest_"),
            "did not make it",
        ),
    ],
)
def test_damaged_artifact_says_why(build, given, tmp_path, damage, message):
    (path := tmp_path / "a.so").write_bytes(
        damage(build(BLOCK_LOOP).artifact.read_bytes())
    )
    assert_fails(tool("seqpar-run", path, given), message)
    assert_fails(tool("seqpar-compile", path, "-o", tmp_path / "b.so"), message)
