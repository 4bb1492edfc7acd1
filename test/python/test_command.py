"""seqpar-import on folders as people have them."""

import json

import diffusers
import models
import pytest
import torch
from harness import HAS_CUDA, execute, save, tool
from seqpar._command import main
from support import SCRIPTS, to_numpy


def import_folder(folder, *options):
    main([str(folder), "-o", str(folder / "model.mlir"), *map(str, options)])
    return (folder / "model.mlir").read_text()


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


def test_shards_and_an_example_give_the_same_module(tmp_path):
    model = models.make_flux()
    model.save_pretrained(tmp_path / "whole")
    model.save_pretrained(tmp_path / "sharded ü", max_shard_size="200KB")
    example = save(tmp_path / "example", to_numpy(models.draw_flux(model, 21, batch=4)))
    assert import_folder(tmp_path / "whole") == import_folder(
        tmp_path / "sharded ü", "--example", example
    )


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
