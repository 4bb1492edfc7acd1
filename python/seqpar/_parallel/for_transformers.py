"""Models of transformers: their stack of layers, attention interface and cache.

The tokens are split before the first layer, and gathered after the last. Masks stay
as the model builds them, whole, and so suit its own attention after the exchange.
The cache gets the keys and values of all ranks, so that later tokens, which are too
few to split, need no exchange at all.
"""

import sys
from functools import partial
from typing import Any

import torch
from torch.utils._pytree import tree_map_only
from transformers import AttentionInterface, Cache
from transformers.modeling_layers import GradientCheckpointingLayer
from transformers.modeling_utils import ALL_ATTENTION_FUNCTIONS

from seqpar._errors import Error
from seqpar._ops.exchange import gather
from seqpar._parallel.attention import Call, attend_on_shards, swap_heads, uses_engines
from seqpar._parallel.forward import Forward
from seqpar._parallel.library import Library
from seqpar._parallel.sites import SHARED, Sites
from seqpar._parallel.splits import list_parameters, list_results, pack_results, unwrap
from seqpar._parallel.streams import Shards, join_streams

TOKENS = 0
"""The number of the only stream."""
PER_TOKEN = {
    "attention_scaling": -2,
    "position_embeddings": -2,
    "position_ids": -1,
    "per_layer_input": 1,
}
"""Arguments of a layer, with the dimension of their tokens."""
PLAIN_LAYERS = {"full_attention", "sliding_attention", "chunked_attention"}
# Only the model's own attention function knows these.
EXTRAS = ("softcap", "s_aux")


class StandIn:
    """Is `original`, but for some attributes."""

    def __init__(self, original: Any, **changes: Any) -> None:
        self._original = original
        for name, value in changes.items():
            setattr(self, name, value)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__dict__["_original"], name)


def get_shards(forward: Forward) -> Shards:
    return join_streams([forward.streams[TOKENS].shape[0]], forward.link.size)


class SharedCache(StandIn):
    def __init__(self, cache: Any, forward: Forward) -> None:
        super().__init__(cache)
        self._forward = forward

    def update(
        self, key: torch.Tensor, value: torch.Tensor, *args: Any, **kwargs: Any
    ) -> Any:
        forward, dtype = self._forward, torch.promote_types(key.dtype, value.dtype)
        pieces = [key.to(dtype), value.to(dtype)]
        wholes = gather(forward.link, pieces, key.ndim - 2, get_shards(forward).rows)
        return self._original.update(
            wholes[0].to(key.dtype), wholes[1].to(value.dtype), *args, **kwargs
        )


def find_function(module: Any, name: str) -> Any:
    eager = getattr(
        sys.modules[type(module).__module__], "eager_attention_forward", None
    )
    return ALL_ATTENTION_FUNCTIONS.get_interface(name, eager)


def run_own_function(
    module: Any, mask: Any, kwargs: dict[str, Any], call: Call
) -> torch.Tensor:
    """`call` has some of the heads."""
    heads = call.query.shape[2]
    config = module.config._original
    changes = {"config": config, "num_key_value_groups": heads // call.key.shape[2]}
    if kwargs.get("s_aux") is not None:
        changes["sinks"] = kwargs["s_aux"].narrow(0, call.first_head, heads)
        kwargs = {**kwargs, "s_aux": changes["sinks"]}
    output: torch.Tensor = find_function(module, config._attn_implementation)(
        StandIn(module, **changes),
        *swap_heads(*call[:3]),
        mask if call.mask is None else call.mask,
        **kwargs,
    )[0]
    return output


def attend(
    module: Any,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: Any = None,
    **kwargs: Any,
) -> Any:
    library, config = module.config._library, module.config._original
    name, forward = config._attn_implementation, library.sites.forward
    if forward is None or TOKENS not in forward.streams:
        own = StandIn(module, config=config)
        return find_function(module, name)(
            own, query, key, value, attention_mask, **kwargs
        )

    library.has_attended = True
    link, queries = forward.link, get_shards(forward)
    if (
        kwargs.get("position_bias") is not None
        or query.shape[2] != queries.rows[link.rank]
    ):
        raise Error(f"{type(module).__name__} takes its piece of the tokens for all")
    keys = queries
    if library.has_cache:
        keys = join_streams([key.shape[2]], link.size)
        key, value = (keys.take_own(it, 2, link.rank) for it in (key, value))
    if "position_ids" in kwargs:
        kwargs = {**kwargs, "position_ids": library.position_ids}
    if uses_engines(forward) or forward.attention is not None:
        extras = [it for it in EXTRAS if kwargs.get(it) is not None]
        if extras or name not in ("sdpa", "eager"):
            raise Error(
                f"'{[*extras, name][0]}' needs the model's own attention, "
                "and so Ulysses alone"
            )
    mask = attention_mask
    if not isinstance(mask, torch.Tensor) or mask.ndim != 4:
        mask = None
    is_causal = kwargs.get("is_causal")
    is_causal = getattr(module, "is_causal", True) if is_causal is None else is_causal
    call = Call(
        *swap_heads(query, key, value),
        mask,
        is_causal and mask is None and name == "sdpa" and queries.total > 1,
        kwargs.get("scaling"),
        kwargs.get("dropout", 0.0),
    )
    kernel = partial(run_own_function, module, attention_mask, kwargs)
    return attend_on_shards(forward, call, queries, keys, kernel), None


AttentionInterface.register("seqpar", attend)


def find_stack(model: Any) -> tuple[Any, list[Any]]:
    """Returns the module that runs the layers whose tokens are split, and those."""
    has_encoder = getattr(model.config, "is_encoder_decoder", False)
    owner = model.get_encoder() if has_encoder else model.get_decoder()
    if not hasattr(owner, "config"):
        owner = model.base_model
    stacks = [
        list(it)
        for it in owner.modules()
        if isinstance(it, torch.nn.ModuleList)
        and len(it)
        and isinstance(unwrap(it[0]), GradientCheckpointingLayer)
    ]
    if len(stacks) != 1:
        raise Error(f"it has {len(stacks)} stacks of layers, and not one")
    return owner, stacks[0][: getattr(owner.config, "num_hidden_layers", None)]


def require_plain_layers(model: Any, owner: Any, layers: list[torch.nn.Module]) -> None:
    config = owner.config
    if (
        not model._supports_attention_backend
        and not model._can_set_attn_implementation()
    ):
        raise Error("it does not use the attention interface of transformers")
    if others := set(getattr(config, "layer_types", None) or ()) - PLAIN_LAYERS:
        raise Error(f"it has layers of the type '{min(others)}'")
    for setting in (
        "add_cross_attention",
        "altup_num_inputs",
        "attn_temperature_tuning",
        "cross_attention_layers",
        "index_topk",
        "keep_window_size",
    ):
        if getattr(config, setting, None):
            raise Error(f"it has '{setting}'")
    if any(
        isinstance(it, torch.nn.Conv1d) for layer in layers for it in layer.modules()
    ):
        raise Error("its layers have convolutions")


def keep_all_tokens(
    _: torch.nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """Gemma 4 would drop the others between its layers. Its head still drops them."""
    if isinstance(kwargs.get("logits_to_keep"), int):
        kwargs = {**kwargs, "logits_to_keep": 0}
    return args, kwargs


def find_plain_stack(model: Any) -> tuple[Any, list[Any]]:
    try:
        owner, layers = find_stack(model)
        require_plain_layers(model, owner, layers)
    except Error as error:
        raise Error(
            f"seqpar.parallelize cannot split a {type(model).__name__}, "
            f"since {error}; try seqpar.compile"
        ) from None
    return owner, layers


class Transformers(Library):
    needs_tracking = False

    def __init__(self, sites: Sites) -> None:
        self.sites = sites
        self.owner, layers = find_plain_stack(sites.model)
        self.position_ids: Any = None
        self.has_cache = self.has_attended = self.is_split = False
        for place, layer in enumerate(layers):
            names = list_parameters(unwrap(layer))
            sites.hook(
                layer,
                partial(self.enter_layer, names, place == 0),
                partial(self.leave_layer, place == len(layers) - 1),
            )
            for module in layer.modules():
                # The model's own config stays, since it also chooses the masks.
                if hasattr(module, "config") and "Attention" in type(module).__name__:
                    config = module.config
                    if isinstance(config, StandIn):
                        raise Error(f"layer {place} {SHARED}")
                    sites.undo.callback(setattr, module, "config", config)
                    module.config = StandIn(
                        config, _attn_implementation="seqpar", _library=self
                    )

    def find_obstacle(self, arguments: dict[str, Any]) -> str | None:
        config: Any = self.owner.config
        if arguments.get("output_attentions") or getattr(
            config, "output_attentions", False
        ):
            return "it is to return its attention weights"
        if arguments.get("deepstack_visual_embeds") is not None:
            return "it adds images between its layers"
        if self.owner.training and getattr(config, "layerdrop", 0):
            return "it drops layers at random"
        return None

    def split(self, forward: Forward, name: str, value: Any) -> Any:
        def take(tensor: torch.Tensor) -> torch.Tensor:
            shards, dim = get_shards(forward), PER_TOKEN[name]
            if tensor.shape[dim] != shards.total:
                raise Error(
                    f"'{name}' is {list(tensor.shape)}, for {shards.total} tokens"
                )
            return shards.take_own(tensor, dim, forward.link.rank)

        if isinstance(value, Cache):
            self.has_cache = True
            return SharedCache(value, forward)
        if name == "position_ids":
            self.position_ids = value
        return tree_map_only(torch.Tensor, take, value) if name in PER_TOKEN else value

    def enter_layer(
        self,
        names: list[str],
        is_first: bool,
        _: torch.nn.Module,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
    ) -> tuple[tuple[Any, ...], dict[str, Any]]:
        if (forward := self.sites.forward) is None:
            self.sites.refuse_lost_backward()
            return args, kwargs
        named = {**dict(zip(names, args, strict=False)), **kwargs}
        hidden = named[names[0]]
        if is_first and hidden.shape[1] >= forward.link.size:
            hidden, self.is_split = forward.split(hidden, 1, TOKENS), True
        if TOKENS not in forward.streams:
            return args, kwargs
        own = get_shards(forward).rows[forward.link.rank]
        if hidden.shape[1] != own:
            raise Error("the model adds or drops tokens between its layers")
        self.has_cache = self.has_attended = False
        named = {name: self.split(forward, name, it) for name, it in named.items()}
        named[names[0]] = hidden
        given = tuple(named[it] for it in names[: len(args)]) + args[len(names) :]
        return given, {it: named[it] for it in kwargs}

    def leave_layer(
        self, is_last: bool, layer: torch.nn.Module, _: Any, output: Any
    ) -> Any:
        forward, self.position_ids = self.sites.forward, None
        if forward is None or TOKENS not in forward.streams:
            return output
        if not self.has_attended:
            raise Error(f"{type(layer).__name__} does not use the attention interface")
        if not is_last:
            return output
        results = list_results(output, 1, "the last layer")
        [results[0]] = gather(forward.link, results[:1], 1, get_shards(forward).rows)
        self.is_split = False
        return pack_results(results, output)

    def finish(self, forward: Forward, output: Any) -> Any:
        """Gathers what the model has recorded of its layers."""
        if TOKENS not in forward.streams or forward.link.size == 1:
            return output
        if self.is_split:
            raise Error("the model has skipped its last layer")
        link, shards = forward.link, get_shards(forward)
        own, batch = shards.rows[link.rank], output[0].shape[0]

        def complete(tensor: Any) -> Any:
            if not isinstance(tensor, torch.Tensor):
                return tensor
            if tensor.ndim > 2 and tensor.shape[1] == own:
                return gather(link, [tensor], 1, shards.rows)[0]
            if tensor.ndim == 2 and len(tensor) == batch * own:
                pieces = [tensor.unflatten(0, (batch, own))]
                return gather(link, pieces, 1, shards.rows)[0].flatten(0, 1)
            return tensor

        def complete_all(value: Any) -> Any:
            return tuple(map(complete, value)) if type(value) is tuple else value

        if isinstance(output, tuple):
            return tuple(map(complete_all, output))
        for name in list(output):
            output[name] = complete_all(output[name])
        return output
