"""seqpar-import on folders as people have them."""

import json
import re
import shlex

import diffusers
import models
import pytest
import torch
from harness import HAS_CUDA, Program, execute, save, tool
from safetensors.torch import load_file, save_file
from seqpar._command import main
from support import SCRIPTS, assert_stays_sharded, call, get_distance, to_numpy


def import_folder(folder, *options):
    main([str(folder), "-o", str(folder / "model.mlir"), *map(str, options)])
    return (folder / "model.mlir").read_text()


@pytest.mark.long
def test_real_h3_needs_only_its_config(tmp_path):
    (tmp_path / "config.json").write_text(
        '{"_class_name": "MiniMaxH3Transformer3DModel"}'
    )
    module = tmp_path / "h3.mlir"
    result = execute(SCRIPTS / "seqpar-import", tmp_path, "-o", module, "--dtype=bf16")
    assert result.returncode == 0, result.stderr
    text = module.read_text()
    assert '@"transformer_blocks.0-49"' in text
    assert (
        '"transformer_blocks.{}.attn.to_q.weight"[%number] : tensor<7168x5376xbf16>'
        in text
    )
    assert '"proj_in.weight" : tensor<5376x96xf32>' in text
    for device in ["cpu", "cuda"][: 1 + HAS_CUDA]:
        result = tool(
            "seqpar-compile",
            module,
            "-o",
            tmp_path / "h3.so",
            "--mesh=ring=2,ulysses=8",
            "--device",
            device,
        )
        assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.long
def test_shards_and_an_example_give_the_same_module(tmp_path):
    model = models.make_flux()
    model.save_pretrained(tmp_path / "whole")
    model.save_pretrained(tmp_path / "sharded ü", max_shard_size="200KB")
    example = save(tmp_path / "example", to_numpy(models.draw_flux(model, 21, batch=4)))
    assert import_folder(tmp_path / "whole") == import_folder(
        tmp_path / "sharded ü", "--example", example
    )


def run_imported(folder, arguments, weights):
    program = Program(folder, folder / "model.mlir", ulysses=2)
    return program.run(to_numpy(arguments), "--weights", weights)


@pytest.mark.long
def test_variants_beside_the_plain_checkpoint(tmp_path, capsys):
    plain, averaged = models.make_h3(), models.randomize(models.make_h3(), seed=1)
    plain.save_pretrained(tmp_path)
    averaged.save_pretrained(tmp_path, variant="ema", max_shard_size="50KB")
    models.make_h3().half().save_pretrained(tmp_path, variant="fp16")

    def import_variant(name):
        module = import_folder(tmp_path, "--variant", name)
        return module, shlex.split(capsys.readouterr().err)[-1]

    module, path = import_variant("fp16")
    assert '"proj_in.bias" : tensor<24xf16>' in module
    assert path.endswith("model.fp16.safetensors")
    module, path = import_variant("ema")
    assert module == import_folder(tmp_path)
    arguments = models.draw_h3(plain, 19)
    for model, weights in [(plain, tmp_path), (averaged, path)]:
        results = run_imported(tmp_path, arguments, weights)
        assert get_distance(results, call(model, arguments)) < 1e-4
    with pytest.raises(SystemExit, match=r"no variant 'bf16', only .*index\.ema\.json"):
        import_variant("bf16")


def test_only_a_variant_with_unused_tensors(tmp_path):
    model = models.make_h3()
    model.save_pretrained(tmp_path, variant="ema")
    (file,) = tmp_path.glob("*.safetensors")
    dtypes = [torch.uint8, torch.float8_e4m3fn, torch.complex64]
    unused = {str(it): torch.zeros(3, dtype=it) for it in dtypes}
    save_file(load_file(file) | unused, file)
    import_folder(tmp_path)
    arguments = models.draw_h3(model, 19)
    results = run_imported(tmp_path, arguments, tmp_path)
    assert get_distance(results, call(model, arguments)) < 1e-4


@pytest.mark.parametrize(
    ("name", "stored", "option", "dtype", "tolerance"),
    [
        ("h3", torch.float16, "bf16", torch.bfloat16, 0.12),
        pytest.param(
            "wan", torch.float32, "f16", torch.float16, 0.01, marks=pytest.mark.long
        ),
    ],
)
def test_dtype_converts_as_diffusers_does(
    tmp_path, name, stored, option, dtype, tolerance
):
    original, converted = tmp_path / "original", tmp_path / "converted"
    getattr(models, f"make_{name}")().to(stored).save_pretrained(original)
    model = diffusers.AutoModel.from_pretrained(str(original), torch_dtype=dtype)
    model.save_pretrained(converted)
    modules = import_folder(original, "--dtype", option), import_folder(converted)
    loops, expected_loops = (re.findall(r"func.call (\S+)\(", it) for it in modules)
    assert loops == expected_loops
    assert_stays_sharded(original / "model.mlir", 1)

    arguments = getattr(models, f"draw_{name}")(model, 19)
    if name == "wan":
        for it in ("hidden_states", "encoder_hidden_states"):
            arguments[it] = arguments[it].to(dtype)
    results, same = (run_imported(it, arguments, it) for it in (original, converted))
    assert get_distance(results, call(model, arguments)) < tolerance
    assert get_distance(results, same.ranks[0]) == 0


def test_variant_needs_a_checkpoint(tmp_path):
    models.make_h3().save_config(tmp_path)
    with pytest.raises(SystemExit, match="no checkpoint, and so no variant 'fp16'"):
        import_folder(tmp_path, "--variant=fp16")


def store_bias_as_bytes(folder):
    (file,) = folder.glob("*.safetensors")
    weights = load_file(file)
    save_file(weights | {"proj_in.bias": weights["proj_in.bias"].byte()}, file)


def edit_config(folder, **changes):
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | changes))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda it: (it / "config.json").unlink(), "cannot read .*config.json"),
        (lambda it: (it / "config.json").write_text("{"), "cannot read .*config.json"),
        (
            lambda it: edit_config(it, _class_name="Other"),
            "names no model of diffusers: Other",
        ),
        (
            lambda it: edit_config(it, num_layers=3),
            "has no tensor 'transformer_blocks.2",
        ),
        (
            lambda it: edit_config(it, ffn_dim=8),
            r"has the shape \[64, 24\] in the checkpoint",
        ),
        (store_bias_as_bytes, "'proj_in.bias' in .* has the unsupported dtype U8"),
        (
            lambda it: next(it.glob("*.safetensors")).write_text(
                "version https://git-lfs"
            ),
            "safetensors' is a Git LFS pointer",
        ),
        (
            lambda it: (it / "a.safetensors.index.json").write_text(
                '{"weight_map": {"w": "../w"}}'
            ),
            "leaves its folder",
        ),
        (
            lambda it: (it / "a.safetensors.index.json").write_text("[]"),
            "no 'weight_map'",
        ),
    ],
)
def test_bad_folder(tmp_path, damage, message):
    models.make_h3().save_pretrained(tmp_path)
    damage(tmp_path)
    with pytest.raises(SystemExit, match=message):
        import_folder(tmp_path)
    assert not (tmp_path / "model.mlir").exists()


def test_other_model_needs_an_example(tmp_path):
    model = diffusers.LTXVideoTransformer3DModel(num_layers=1, num_attention_heads=1)
    model.save_config(tmp_path)
    with pytest.raises(SystemExit, match="give them with --example"):
        import_folder(tmp_path)
    example = save(tmp_path / "example", to_numpy({"other": torch.ones(2)}))
    with pytest.raises(SystemExit, match="does not fit the arguments of LTXVideo"):
        import_folder(tmp_path, "--example", example)
