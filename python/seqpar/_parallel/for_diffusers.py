"""Models of diffusers: their attention back ends, step caches and plans."""

from functools import cache, partial
from typing import Any

import torch
from diffusers.models.attention_dispatch import (
    AttentionBackendName,
    _AttentionBackendRegistry,
    dispatch_attention_fn,
)

from seqpar._errors import Error
from seqpar._parallel.attention import Call, attend
from seqpar._parallel.library import Library
from seqpar._parallel.sites import Sites
from seqpar._parallel.splits import Split

ROWS, ROWS_OF_EACH_HEAD = Split(1), Split(-2)
# Those of all blocks come as a list, or stacked.
RESIDUALS = Split(-2)
TIMESTEPS = Split(1, ndim=2, may_broadcast=True)
ROTARY = {0: ROWS_OF_EACH_HEAD, 1: ROWS_OF_EACH_HEAD}
IDS = {"img_ids": Split(-2), "txt_ids": Split(-2)}
# Text that only cross-attention reads needs no exchange if it stays whole.
WHOLE_TEXT = {"encoder_hidden_states": None, "encoder_attention_mask": None}

AMENDMENTS: dict[str, dict[str, Any]] = {
    "ChronoEditTransformer3DModel": {"": {"timestep": TIMESTEPS}},
    "Flux2Transformer2DModel": {"": IDS},
    "FluxTransformer2DModel": {
        "": {
            **IDS,
            "controlnet_block_samples": RESIDUALS,
            "controlnet_single_block_samples": RESIDUALS,
        }
    },
    "LTX2VideoTransformer3DModel": {
        "": {**WHOLE_TEXT, "timestep": TIMESTEPS, "video_keyframes_mask": ROWS},
        "rope": ROTARY,
        "cross_attn_rope": ROTARY,
    },
    "LTXVideoTransformer3DModel": {"": {**WHOLE_TEXT, "timestep": TIMESTEPS}},
    "QwenImageTransformer2DModel": {"": {"controlnet_block_samples": RESIDUALS}},
    "WanTransformer3DModel": {"": {"timestep": TIMESTEPS}},
}
"""Tensors with an entry for each row that a model's own plan leaves whole."""

OBSTACLES = {
    "Flux2Transformer2DModel": "kv_cache_mode",
    "HeliosTransformer3DModel": "is_amplify_history",
    "LTX2VideoTransformer3DModel": "video_self_attention_mask",
}
"""With this argument or setting, a model takes its piece of the rows for all."""


def look_up(table: dict[str, Any], model: torch.nn.Module) -> Any:
    names = [it.__name__ for it in type(model).__mro__]
    return next((table[it] for it in names if it in table), None)


def amend_plan(model: Any) -> dict[str, Any]:
    plan = dict(model._cp_plan)
    for pattern, changes in (look_up(AMENDMENTS, model) or {}).items():
        entries = {**plan.get(pattern, {}), **changes}
        plan[pattern] = {key: it for key, it in entries.items() if it is not None}
    return plan


def run_back_end(back_end: Any, call: Call) -> torch.Tensor:
    return dispatch_attention_fn(  # type: ignore[no-any-return]
        *call[:3],
        attn_mask=call.mask,
        dropout_p=call.dropout,
        is_causal=call.is_causal,
        scale=call.scale,
        enable_gqa=call.query.shape[2] != call.key.shape[2],
        backend=back_end,
    )


INNER: dict[str, Any] = {}
"""By each back end of ours, the one that it runs. None is the active one."""


@cache
def wrap_back_end(inner: Any) -> Any:
    """Registers a back end that runs `inner` on this rank's share."""

    def back_end(
        query: torch.Tensor,
        key: torch.Tensor,
        value: torch.Tensor,
        attn_mask: torch.Tensor | None = None,
        dropout_p: float = 0.0,
        is_causal: bool = False,
        scale: float | None = None,
        enable_gqa: bool = False,
        window_size: Any = None,
        return_lse: bool = False,
        _parallel_config: Any = None,
    ) -> torch.Tensor:
        if window_size is not None or return_lse or _parallel_config is not None:
            raise Error("seqpar takes no window_size, return_lse or parallel_config")
        if attn_mask is not None:
            is_of_keys = attn_mask.ndim == 2 and attn_mask.shape[0] == query.shape[0]
            attn_mask = attn_mask[:, None, None] if is_of_keys else attn_mask
            attn_mask = attn_mask[(None,) * (4 - attn_mask.ndim)]
        call = Call(query, key, value, attn_mask, is_causal, scale, dropout_p)
        return attend(call, partial(run_back_end, inner))

    # The registry takes members of its enumeration, which has no way to add one.
    text = (
        f"seqpar on {AttentionBackendName(inner).value if inner else 'the active one'}"
    )
    name = str.__new__(AttentionBackendName, text)
    name._name_ = name._value_ = text
    _AttentionBackendRegistry.register(name)(back_end)
    INNER[name] = inner
    return name


class Diffusers(Library):
    def __init__(self, sites: Sites, has_own_plan: bool) -> None:
        model: Any = sites.model
        self.model, self.has_own_plan = model, has_own_plan
        if getattr(
            getattr(model, "_parallel_config", None), "context_parallel_config", None
        ):
            raise Error("the model has diffusers' own context parallelism already")
        self.obstacle = look_up(OBSTACLES, model) if has_own_plan else None
        self.attentions: list[Any] = []
        for name, module in model.named_modules():
            if hasattr(module, "set_processor") and hasattr(module, "processor"):
                sites.add(module, name)
                self.attentions.append(module)
        self.processors: list[Any] = []
        lists = [it for it in model.modules() if isinstance(it, torch.nn.ModuleList)]
        self.first_blocks = [model, *(it[0] for it in lists if len(it))]
        """Step caches and group offloading put hooks on these."""
        sites.undo.callback(self.restore)

    def prepare(self) -> bool:
        """Processors and their back ends may be set at any time."""
        before, self.processors = (
            self.processors,
            [it.processor for it in self.attentions],
        )
        for processor in self.processors:
            if not hasattr(processor, "_attention_backend"):
                continue
            if processor._attention_backend not in INNER:
                processor._attention_backend = wrap_back_end(
                    processor._attention_backend
                )
        return before != self.processors

    def restore(self) -> None:
        for processor in [*self.processors, *(it.processor for it in self.attentions)]:
            if (back_end := getattr(processor, "_attention_backend", None)) in INNER:
                processor._attention_backend = INNER[back_end]

    def find_obstacle(self, arguments: dict[str, Any]) -> str | None:
        name = self.obstacle
        if name and (arguments.get(name) is not None or self.model.config.get(name)):
            return f"its plan does not cover '{name}'"
        return None

    def list_hooks(self) -> list[tuple[str, Any]]:
        registries = [vars(it).get("_diffusers_hook") for it in self.first_blocks]
        return [hook for it in registries if it for hook in it.hooks.items()]

    def has_step_cache(self) -> bool:
        return any("cache" in name or "fbc" in name for name, _ in self.list_hooks())

    def has_weights_in_memory(self) -> bool:
        """Weights that are offloaded to disk leave tensors of any contents behind."""
        groups = [getattr(hook, "group", None) for _, hook in self.list_hooks()]
        return not any(getattr(it, "offload_to_disk_path", None) for it in groups)
