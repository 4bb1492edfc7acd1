"""Checkpoints, inputs and modules as people have them, good and bad."""

import json
import os
import resource
import struct

import ml_dtypes
import numpy as np
import pytest
from h3_reference import CHECKPOINT, MODULE, WEIGHTS, assert_close, load_call
from harness import BLOCK_LOOP, assert_fails, assert_same_bits, save, tool
from numpy.testing import assert_array_equal
from safetensors.numpy import load_file

BIAS = "proj_out.bias"
POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n"


def pack(header, data=b""):
    return struct.pack("<Q", len(header)) + header + data


def edit_header(change):
    """Returns the checkpoint's bytes, with its data at an odd offset."""
    whole = CHECKPOINT.read_bytes()
    end = 8 + struct.unpack_from("<Q", whole)[0]
    change(header := json.loads(whole[8:end]))
    text = json.dumps(header).encode()
    return pack(text + b" " * (1 - len(text) % 2), whole[end:])


def write_shards(folder, **renamed):
    weights = load_file(CHECKPOINT)
    shards = {name: f"pièce {i % 3}.safetensors" for i, name in enumerate(weights)}
    folder.mkdir()
    for shard in set(shards.values()):
        save(folder / shard, {k: it for k, it in weights.items() if shards[k] == shard})
    index = {"metadata": {"total_size": 1}, "weight_map": shards | renamed}
    (folder / "model.safetensors.index.json").write_text(json.dumps(index), "utf-8-sig")
    return folder


def assert_one_error(result, *texts):
    assert_fails(result, *map(str, texts))
    assert result.stderr.count("\n") == 1, result.stderr


@pytest.fixture
def h3(build):
    return build(MODULE, ulysses=2)


@pytest.fixture
def run_on(h3):
    def run(weights):
        forward = h3.run(load_call(19)[0], f"--weights={weights}")
        assert_same_bits([forward], [h3.run(load_call(19)[0], WEIGHTS)])

    return run


@pytest.fixture
def fail_on(h3, tmp_path):
    def cap_memory():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))

    def run(weights, *texts):
        output = tmp_path / "kept"
        output.write_text("an earlier result")
        files = ["--input", h3.save_input(load_call(19)[0]), "--output", output]
        result = tool(
            "seqpar-run",
            h3.artifact,
            "--weights",
            weights,
            *files,
            preexec_fn=cap_memory,
        )
        assert_one_error(result, *texts)
        assert output.read_text() == "an earlier result"

    return run


def test_shards_behind_links_as_in_a_hub_cache(run_on, tmp_path):
    folder = write_shards(tmp_path / "модель $(x); 'y' & z")
    for number, path in enumerate(list(folder.iterdir())):
        path.rename(tmp_path / f"blob{number}")
        path.symlink_to(f"../blob{number}")
    (folder / "._model.safetensors.index.json").write_text("from macOS")
    (tmp_path / "link").symlink_to(folder)
    run_on(folder)
    run_on(tmp_path / "link")


def test_unaligned_tensors_with_extras_and_metadata(run_on, tmp_path):
    extras = {
        "__metadata__": {"format": "pt", "notes": "[" * 100},
        "quantised": {"dtype": "F8_E8M0", "shape": [0], "data_offsets": [0, 0]},
    }
    (tmp_path / "odd").write_bytes(edit_header(lambda it: it.update(extras)))
    run_on(tmp_path / "odd")


def set_bias(**fields):
    return lambda: edit_header(lambda it: it[BIAS].update(fields))


BAD_FILES = {
    "cut in the data": (lambda: CHECKPOINT.read_bytes()[:-9], "may be cut short"),
    "cut in the header": (lambda: CHECKPOINT.read_bytes()[:99], "is cut short"),
    "empty": (bytes, "only 0 bytes"),
    "pointer": (lambda: POINTER, "Git LFS pointer"),
    "web page": (lambda: b"<!DOCTYPE html>", "web page"),
    "pickle": (lambda: b"PK\3\4\0\0\10\10", "torch.save"),
    "overlap": (set_bias(data_offsets=[4, 68]), f"'{BIAS}' overlap"),
    "overflowing offset": (set_bias(data_offsets=[0, 2**64 - 1]), "overflows"),
    "overflowing shape": (set_bias(shape=[2**62, 4, 16]), "do not fit the shape"),
    "other model": (
        lambda: edit_header(lambda it: it.pop(BIAS)),
        f"no tensor '{BIAS}'",
    ),
    "other size": (set_bias(shape=[4, 4]), "has shape [4, 4], expected [16]"),
    "other dtype": (set_bias(dtype="I32"), "has dtype I32, expected F32"),
    "repeated name": (lambda: pack(b'{"a": {}, "a": {}}'), "the key 'a' twice"),
    "long name": (lambda: pack(b'{"%s": 1}' % (b"a" * 9999)), "more than 4096 bytes"),
    "odd dtype": (set_bias(dtype=3), f"the dtype of tensor '{BIAS}'"),
    "huge header": (lambda: struct.pack("<Q", 1 << 40), "the limit is 100000000"),
    "deep header": (lambda: pack(b"[" * 90_000_000), "deeper than 64"),
    "wide header": (
        lambda: pack(b"[" + b"[]," * 30_000_000),
        "more than 2000000 values",
    ),
}


@pytest.mark.parametrize("kind", BAD_FILES)
def test_bad_checkpoint_is_refused_under_a_memory_cap(fail_on, tmp_path, kind):
    make, message = BAD_FILES[kind]
    (path := tmp_path / "weights").write_bytes(make())
    fail_on(path, path, message)
    path.unlink()


@pytest.mark.parametrize(
    ("shard", "message"),
    [
        ("gone.safetensors", "gone.safetensors': No such file"),
        ("../outside", "the shard '../outside' leaves its folder"),
        ("pièce 0.safetensors\0", "is not a file name"),
        (str(CHECKPOINT), "leaves its folder"),
    ],
)
def test_bad_shard(fail_on, tmp_path, shard, message):
    (tmp_path / "outside").symlink_to(CHECKPOINT)
    fail_on(write_shards(tmp_path / "shards", **{BIAS: shard}), "index.json", message)


@pytest.mark.parametrize("target", ["program.so", "shards/pièce 1.safetensors"])
def test_program_and_weights_are_not_overwritten(h3, tmp_path, target):
    (tmp_path / "program.so").write_bytes(h3.artifact.read_bytes())
    write_shards(tmp_path / "shards")
    files = ["--input", h3.save_input(load_call(19)[0]), "--output", target]
    result = tool("seqpar-run", "program.so", "--weights=shards", *files, cwd=tmp_path)
    assert_one_error(result, "would overwrite")


def test_index_that_one_rank_finds_out_of_range_is_one_error(h3):
    tensors, _ = load_call(19)
    tensors["token_tags"][-1] = 3
    h3.run(tensors, WEIGHTS)
    assert_one_error(h3.result, "index 3 (from 'token_tags') is out of range")


def test_output_keeps_its_link_and_its_mode_under_any_name(tmp_path):
    (folder := tmp_path / "100%25 sure").mkdir()
    (link := tmp_path / "link").symlink_to(target := folder / ("a" * 255))
    variables = {**os.environ, "TMPDIR": str(folder)}
    for _ in range(2):
        result = tool("seqpar-compile", BLOCK_LOOP, "-o", link, env=variables)
        assert result.returncode == 0, result.stderr
        mode = target.stat().st_mode & 0o777
        target.chmod(0o600)
    assert (link.is_symlink(), mode, list(folder.iterdir())) == (True, 0o600, [target])


def test_module_that_fills_the_stack_is_an_error(tmp_path):
    (path := tmp_path / "deep.mlir").write_text(
        f"#m = affine_map<(i) -> ({'- ' * 10**6}i)>"
    )
    for name in ("seqpar-opt", "seqpar-compile"):
        assert_one_error(tool(name, path, "-o", tmp_path / "out"), "nests too deeply")


def test_inputs_are_converted_if_nothing_is_lost(h3):
    tensors, expected = load_call(19)
    changed = {
        name: it.astype(np.float64 if it.dtype == np.float32 else np.uint8)
        for name, it in tensors.items()
    }
    assert_close(h3.run(changed, WEIGHTS).ranks[0], expected, 2e-5)


@pytest.mark.parametrize(
    ("element", "good", "bad", "message"),
    [
        (
            "f32",
            np.float16([np.nan, -np.inf, 0.1]),
            np.float64([1, 0.1]),
            "element 1, 0.1",
        ),
        (
            "f32",
            np.array([1.5], ml_dtypes.bfloat16),
            np.float64([1e300]),
            "cannot hold",
        ),
        ("f32", np.int64([999, -(2**40)]), np.int64([2**24 + 1]), "16777217"),
        ("f32", np.int8([]), np.bool_([1]), "has dtype BOOL, expected F32"),
        ("bf16", np.float32([0.5]), np.float32([1.001]), "cannot hold"),
        ("i32", np.int64([-(2**31)]), np.int64([2**31]), "2147483648"),
        ("i64", np.bool_([0, 1]), np.uint64([2**63]), "9223372036854775808"),
        ("i64", np.int32([7]), np.float32([7]), "has dtype F32, expected I64"),
        (
            "f32",
            np.array([-(2**-9), 448, np.nan], ml_dtypes.float8_e4m3fn),
            np.float64([0.1]),
            "cannot hold",
        ),
        (
            "f32",
            np.array([2**-16, -np.inf, np.nan], ml_dtypes.float8_e5m2),
            np.float64([0.1]),
            "cannot hold",
        ),
        (
            "i32",
            np.int8([1]),
            np.array([1], ml_dtypes.float8_e4m3fn),
            "has dtype F8_E4M3, expected I32",
        ),
        ("i1", np.int64([0, 1]), np.int64([2]), "element 0, 2"),
        ("i1", np.uint8([1]), np.float32([0]), "has dtype F32, expected BOOL"),
    ],
)
def test_conversion_keeps_every_value_or_fails(build, element, good, bad, message):
    t = f"tensor<?x{element}>"
    program = build(f"func.func @f(%x: {t}) -> {t} {{ return %x : {t} }}")
    assert_array_equal(program(good)["result0"].astype(float), good.astype(float))
    error = program(bad).error
    assert "tensor 'arg0' in" in error
    assert message in error


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_module_from_windows(tmp_path, encoding):
    path = tmp_path / "mój module.mlir"
    path.write_text(BLOCK_LOOP.read_text(), encoding, newline="\r\n")
    assert (
        tool("seqpar-opt", path).stdout == tool("seqpar-opt", BLOCK_LOOP).stdout != ""
    )
    assert tool("seqpar-compile", path, "-o", tmp_path / "a.so").returncode == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (POINTER.decode(), "Git LFS pointer"),
        ("module {" * 100_000, "deeper than 256 levels in line 1"),
        ("\n!t = " + "tuple<" * 100_000, "deeper than 256 levels in line 2"),
        (
            "module attributes {seqpar.mesh = #seqpar.mesh<a = 65536, b = 65536>} {}",
            "65536 ranks",
        ),
    ],
    ids=["pointer", "regions", "types", "mesh"],
)
def test_bad_module_is_refused_under_a_memory_cap(tmp_path, text, message):
    def cap_memory():
        resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))

    (path := tmp_path / "bad.mlir").write_text(text)
    (output := tmp_path / "kept").write_text("an earlier result")
    for name in ("seqpar-opt", "seqpar-compile"):
        assert_fails(
            tool(name, path, "-o", output, preexec_fn=cap_memory), "bad.mlir", message
        )
        assert output.read_text() == "an earlier result"
