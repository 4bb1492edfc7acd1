"""Models in bf16 with heads of 128, which take the tuned paths of both devices."""

import copy
from collections import Counter
from string import digits

import models
import numpy as np
import pytest
import seqpar
import torch
from harness import HAS_CUDA, Program, save
from support import call, import_saved, to_numpy

ON_DOUBLES = pytest.mark.skipif(not HAS_CUDA, reason="seqpar was built without CUDA")
DEVICES = ["cpu", pytest.param("cuda", marks=ON_DOUBLES)]
BLOCKS = 3


def assert_as_close_as_eager(forward, model, arguments):
    assert forward.error is None, forward.error
    eager = call(model, arguments)
    for name, exact in call(copy.deepcopy(model).float(), arguments).items():
        theirs = np.linalg.norm(eager[name].astype(float) - exact)
        for results in forward.ranks:
            assert np.linalg.norm(results[name].astype(float) - exact) <= 1.25 * theirs


@pytest.fixture(scope="module")
def h3(tmp_path_factory):
    folder = tmp_path_factory.mktemp("h3")
    model = models.make_h3(
        num_attention_heads=4,
        attention_head_dim=128,
        hidden_size=320,
        ffn_dim=192,
        num_layers=BLOCKS,
        num_refiner_layers=1,
        rope_freq_dim=16,
        # The rounding error of a result with few elements is mostly chance.
        in_channels=32,
        audio_in_channels=128,
    )
    model.save_pretrained(folder / "f32")
    mixed = type(model).from_pretrained(folder / "f32", torch_dtype=torch.bfloat16)
    assert {it.dtype for it in mixed.parameters()} == {torch.float32, torch.bfloat16}
    return mixed, import_saved(mixed, folder), folder / "model"


def assert_tuned(program, attentions, row_kernels):
    """Of rank 0's first stream, since cuDNN's check has one of its own."""
    events = Counter(
        event.rstrip(digits) for stream, event in program.read_log() if stream == "0"
    )
    assert events["cudnn"] == attentions
    assert events["launch vector"] >= row_kernels
    assert events["gemm"] > 0
    assert events["launch multiplyPlainly"] == 0


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("ring", "ulysses"), [(1, 1), (2, 1), (1, 2), (2, 2)])
def test_h3_is_as_close_to_f32_as_diffusers(tmp_path, h3, device, ring, ulysses):
    model, module, weights = h3
    torch.manual_seed(0)
    arguments = models.draw_h3(model, 43)
    program = Program(
        tmp_path, module, f"--device={device}", ring=ring, ulysses=ulysses
    )
    forward = program.run(to_numpy(arguments), "--weights", weights)
    assert_as_close_as_eager(forward, model, arguments)
    if device == "cuda":
        # The text's refiner has one attention, on whole rows.
        assert_tuned(program, attentions=BLOCKS * ring + 1, row_kernels=6 * BLOCKS)


@pytest.mark.parametrize("device", DEVICES)
def test_causal_decoder_with_grouped_heads_in_a_ring(tmp_path, device):
    model = models.randomize(models.Decoder(head_size=128)).bfloat16()
    arguments = models.draw_tokens(model, 21, batch=2)
    module = tmp_path / "model.mlir"
    module.write_text(seqpar.import_model(model, kwargs=arguments))
    program = Program(tmp_path, module, f"--device={device}", ring=2, ulysses=2)
    weights = save(tmp_path / "weights", to_numpy(model.state_dict()))
    forward = program.run(to_numpy(arguments), "--weights", weights)
    assert_as_close_as_eager(forward, model, arguments)
    if device == "cuda":
        # In a balanced ring, the first rank's early rows see one run of keys, and
        # its late rows three.
        assert_tuned(program, attentions=3 * 4, row_kernels=5 * 3)
