"""Models of transformers, called on what a tokenizer or a processor gives."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
import transformers
from models import randomize

LENGTHS = [12, 37, 80]
VOCABULARY = 99
PAD, START, END = 0, 1, VOCABULARY - 1


@dataclass
class Architecture:
    kind: str
    config: dict
    call: Callable
    library = "transformers"

    def make(self):
        kind = getattr(transformers, self.kind)
        return randomize(kind(kind.config_class(**self.config)))

    def draw(self, model, size):
        return self.call(model, LENGTHS[size])


def draw_ids(batch, rows):
    return torch.randint(START + 1, END, (batch, rows))


def call_with_ids(model, rows):
    return {"input_ids": draw_ids(1, rows)}


def call_unpadded(model, rows):
    ids = draw_ids(1, rows)
    return {"input_ids": ids, "attention_mask": torch.ones_like(ids)}


def call_padded(model, rows):
    mask = (torch.arange(rows) < torch.tensor([[rows], [rows * 2 // 3]])).long()
    return {"input_ids": draw_ids(2, rows) * mask, "attention_mask": mask}


def call_left_padded(model, rows):
    return {name: it.flip(1) for name, it in call_padded(model, rows).items()}


def call_as_prefill(model, rows):
    """The first call of generate(). Each draw has an empty cache of its own."""
    inputs = call_left_padded(model, rows)
    mask = inputs["attention_mask"]
    return {
        **inputs,
        "position_ids": (mask.cumsum(1) - 1) * mask,
        "cache": transformers.DynamicCache(config=model.config),
        "use_cache": True,
        "logits_to_keep": 1,
        "return_dict": True,
    }


def call_bert(model, rows):
    inputs = call_padded(model, rows)
    second = torch.arange(rows) >= rows // 2
    return {**inputs, "token_type_ids": second * inputs["attention_mask"]}


def call_clip(model, rows):
    inputs = call_padded(model, rows)
    is_text = inputs["attention_mask"].sum(1, keepdim=True) - 1 > torch.arange(rows)
    return {**inputs, "input_ids": inputs["input_ids"].where(is_text, END)}


def call_vit(model, rows):
    side = int(rows**0.5) * model.config.patch_size
    return {
        "pixel_values": torch.randn(2, 3, side, side),
        "interpolate_pos_encoding": True,
    }


def call_whisper(model, rows):
    # Its processor pads all audio to one length, so only the text varies.
    frames = 2 * model.config.max_source_positions
    return {
        "input_features": torch.randn(1, model.config.num_mel_bins, frames),
        "decoder_input_ids": draw_ids(1, rows),
    }


TOKENS = {
    "vocab_size": VOCABULARY,
    "pad_token_id": PAD,
    "bos_token_id": START,
    "eos_token_id": END,
}
LAYERS = {"hidden_size": 32, "num_attention_heads": 4, "num_hidden_layers": 3}
BLOCKS = {**LAYERS, "intermediate_size": 48}
TEXT = {**TOKENS, **BLOCKS, "max_position_embeddings": 128}
GROUPED = {**TEXT, "num_key_value_heads": 2}
GEMMA = {**GROUPED, "head_dim": 16, "query_pre_attn_scalar": 16, "sliding_window": 9}
T5 = {"d_model": 32, "d_kv": 8, "d_ff": 48, "num_heads": 4, "num_layers": 3}
WHISPER = {
    **TOKENS,
    **{f"{it}_layers": 2 for it in ("encoder", "decoder")},
    **{f"{it}_attention_heads": 4 for it in ("encoder", "decoder")},
    **{f"{it}_ffn_dim": 48 for it in ("encoder", "decoder")},
    "d_model": 32,
    "num_mel_bins": 10,
    "max_source_positions": 45,
    "max_target_positions": 128,
    "decoder_start_token_id": START,
}

ARCHITECTURES = {
    "Llama": Architecture("LlamaForCausalLM", GROUPED, call_unpadded),
    "Mistral": Architecture(
        "MistralForCausalLM", {**GROUPED, "sliding_window": 9}, call_with_ids
    ),
    "Qwen3": Architecture(
        "Qwen3ForCausalLM", {**GROUPED, "head_dim": 16}, call_as_prefill
    ),
    "Gemma 2": Architecture("Gemma2ForCausalLM", GEMMA, call_left_padded),
    "Gemma 3": Architecture(
        "Gemma3ForCausalLM",
        {**GEMMA, "layer_types": ["sliding_attention"] * 2 + ["full_attention"]},
        call_unpadded,
    ),
    "Phi-3": Architecture("Phi3ForCausalLM", TEXT, call_with_ids),
    "GPT-2": Architecture("GPT2LMHeadModel", {**TOKENS, **LAYERS}, call_unpadded),
    "GPT-NeoX": Architecture("GPTNeoXForCausalLM", TEXT, call_left_padded),
    "Mixtral": Architecture(
        "MixtralForCausalLM", {**GROUPED, "num_local_experts": 4}, call_with_ids
    ),
    "BERT": Architecture("BertModel", TEXT, call_bert),
    "ModernBERT": Architecture(
        "ModernBertModel",
        {**TEXT, "local_attention": 8, "cls_token_id": START, "sep_token_id": END},
        call_padded,
    ),
    "ViT": Architecture(
        "ViTModel", {**BLOCKS, "image_size": 12, "patch_size": 2}, call_vit
    ),
    "CLIP text": Architecture("CLIPTextModel", TEXT, call_clip),
    "T5 encoder": Architecture(
        "T5EncoderModel",
        {**T5, "vocab_size": VOCABULARY, "feed_forward_proj": "gated-gelu"},
        call_padded,
    ),
    "Whisper": Architecture("WhisperForConditionalGeneration", WHISPER, call_whisper),
}
