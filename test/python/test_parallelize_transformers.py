"""seqpar.parallelize on the models of transformers."""

import copy

import peft
import pytest
import seqpar
import torch
import transformers
from models import randomize
from ranks import assert_parallel, assert_same, assert_same_gradients, catch, run_ranks

SIZES = {
    "vocab_size": 50,
    "hidden_size": 48,
    "intermediate_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 6,
    "num_key_value_heads": 2,
    "head_dim": 8,
    "pad_token_id": 0,
    "bos_token_id": 1,
    "eos_token_id": None,
}
WINDOW = {"sliding_window": 4}
GREEDY = {"do_sample": False, "return_dict_in_generate": True, "output_logits": True}


def make(kind, implementation="sdpa", **changes):
    config = transformers.AutoConfig.for_model(kind, **SIZES | changes)
    return randomize(
        transformers.AutoModelForCausalLM.from_config(
            config, attn_implementation=implementation
        )
    )


def draw(tokens, is_padded=True):
    starts = torch.tensor([[0], [tokens // 3 * is_padded]])
    return {
        "input_ids": torch.randint(2, 50, (2, tokens)),
        "attention_mask": (torch.arange(tokens) >= starts).long(),
    }


def compare(ours, theirs, arguments, tolerance=2e-5, **options):
    real = arguments["attention_mask"].bool()
    found, wanted = (it(**arguments, **options).logits[real] for it in (ours, theirs))
    assert_same(found, wanted, tolerance)
    assert_parallel(ours)


def compare_generation(ours, theirs, arguments, tolerance=2e-5, **options):
    counts = []
    with ours.register_forward_hook(
        lambda *_: counts.append(sum(seqpar.stats(ours)["collectives"].values()))
    ):
        found, wanted = (
            it.generate(**arguments, max_new_tokens=4, **GREEDY, **options)
            for it in (ours, theirs)
        )
    assert torch.equal(found.sequences, wanted.sequences)
    assert_same(found.logits, wanted.logits, tolerance)
    # The prompt is parallel, and the later tokens make nothing but their plan.
    assert [it > 1 for it in counts] == [True, False, False, False]


def check_decoders(ring):
    for theirs in (make("llama"), make("llama", "eager"), make("mistral", **WINDOW)):
        config = theirs.config.to_dict()
        ours = seqpar.parallelize(copy.deepcopy(theirs), ring=ring, timeout=60)
        for tokens, is_padded in [(9, False), (10, True), (5, True)]:
            for use_cache in (False, True):
                compare(ours, theirs, draw(tokens, is_padded), use_cache=use_cache)
        compare_generation(ours, theirs, draw(11))
        compare_generation(ours, theirs, draw(7, is_padded=False), num_beams=2)
        assert ours.config.to_dict() == config

        # A second turn, on the cache of the first.
        first, second = (draw(it, is_padded=False)["input_ids"] for it in (9, 6))
        found, wanted = (
            it(
                second,
                past_key_values=it(first).past_key_values,
                output_hidden_states=True,
            )
            for it in (ours, theirs)
        )
        assert_same(found.hidden_states, wanted.hidden_states)
        assert_same(found.logits, wanted.logits)
        assert_parallel(ours)


@pytest.mark.parametrize(("size", "ring"), [(2, 1), (3, 1), (4, 1), (3, 3), (4, 2)])
def test_llama_and_mistral_match_one_device_and_generate(size, ring):
    run_ranks(size, check_decoders, ring)


def check_other_decoders():
    experts = {"num_local_experts": 3, "num_experts_per_tok": 2}
    for theirs in (
        make("qwen3"),
        make("gemma2", "eager", **WINDOW),
        make("gemma3_text", **WINDOW),
        make(
            "gemma4_text",
            **WINDOW,
            num_hidden_layers=4,
            num_kv_shared_layers=2,
            layer_types=["sliding_attention", "full_attention"] * 2,
            vocab_size_per_layer_input=50,
            hidden_size_per_layer_input=4,
        ),
        make("mixtral", **experts),
        make("gpt_oss", "eager", **WINDOW, **experts),
        make("gpt_neox"),
        make("opt", ffn_dim=32, word_embed_proj_dim=48),
    ):
        ours = seqpar.parallelize(copy.deepcopy(theirs), timeout=60)
        compare(ours, theirs, draw(10))
        compare_generation(ours, theirs, draw(11))
    assert "try seqpar.compile" in catch(seqpar.parallelize, make("bloom", "eager"))
    assert "try seqpar.compile" in catch(seqpar.parallelize, make("mamba", "eager"))
    assert "'keep_window_size'" in catch(seqpar.parallelize, make("doge"))


def test_other_decoders_match_or_are_refused():
    run_ranks(3, check_other_decoders)


def check_real_model(name):
    theirs = transformers.AutoModelForCausalLM.from_pretrained(name)
    ours = seqpar.parallelize(copy.deepcopy(theirs), timeout=120)
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    prompt = tokenizer(
        "The lighthouse keeper climbed the stairs each night, and", return_tensors="pt"
    )
    compare(ours, theirs, prompt)
    compare_generation(ours, theirs, prompt, pad_token_id=tokenizer.eos_token_id)


@pytest.fixture(scope="module")
def distilgpt2():
    name = "distilbert/distilgpt2"
    transformers.AutoModelForCausalLM.from_pretrained(name)
    transformers.AutoTokenizer.from_pretrained(name)
    return name


@pytest.mark.parametrize("size", [2, 3, 4])
def test_pretrained_model_matches_one_device_and_generates(size, distilgpt2):
    run_ranks(size, check_real_model, distilgpt2)


def check_training(ring):
    lora = peft.LoraConfig(target_modules=["q_proj", "v_proj"], init_lora_weights=False)
    for is_reentrant in (False, True):
        theirs = make("mistral", **WINDOW).train()
        theirs = theirs if is_reentrant else peft.get_peft_model(theirs, lora)
        ours = seqpar.parallelize(copy.deepcopy(theirs), ring=ring, timeout=60)
        ours.gradient_checkpointing_enable({"use_reentrant": is_reentrant})
        batches = [draw(it, is_padded=False) for it in (10, 7)]
        with torch.enable_grad():
            for model in (ours, theirs):
                sum(
                    model(**it, labels=it["input_ids"]).loss for it in batches
                ).backward()
        assert_parallel(ours)
        assert_same_gradients(ours, theirs)

    # A padded query sees nothing but the lowest float.
    theirs = make("llama", "eager")
    ours, batch = seqpar.parallelize(copy.deepcopy(theirs), ring=ring), draw(10)
    with torch.enable_grad():
        for model in (ours, theirs):
            model(**batch).logits.square().mean().backward()
    assert_same_gradients(ours, theirs)


@pytest.mark.parametrize("ring", [1, 3])
def test_gradients_under_checkpointing(ring):
    run_ranks(3, check_training, ring)


def check_compiled_layers():
    theirs = make("llama", num_hidden_layers=10)
    ours = seqpar.parallelize(copy.deepcopy(theirs), timeout=60)
    for layer in ours.model.layers:
        layer.compile(fullgraph=True, backend="eager")
    for tokens in (9, 10, 13):
        compare(ours, theirs, draw(tokens), use_cache=False)
    assert torch._dynamo.utils.counters["stats"]["unique_graphs"] > 0


def test_layers_compile_as_full_graphs():
    run_ranks(2, check_compiled_layers)
