"""What a compiled model depends on, besides its arguments."""

from inspect import isroutine
from typing import Any

import torch
from torch.nn.modules import module as torch_module

from seqpar._errors import Error
from seqpar._importer.trees import CONSTANTS

OF_EVERY_MODULE = vars(torch.nn.Module()).keys() - {"training"}


def refuse_hooks(model: torch.nn.Module) -> None:
    if torch_module._global_forward_hooks or torch_module._global_forward_pre_hooks:
        raise Error("seqpar would ignore the global forward hooks")
    for name, module in model.named_modules():
        registry = getattr(module, "_diffusers_hook", None)
        for what, is_there in [
            ("LoRA layers; fuse and unload them first", hasattr(module, "lora_A")),
            ("an offload hook", hasattr(module, "_hf_hook")),
            (
                "a hook of diffusers, as for offloading or caching",
                registry and registry.hooks,
            ),
            ("a forward hook", module._forward_hooks or module._forward_pre_hooks),
        ]:
            if is_there:
                owner = f"the submodule '{name}'" if name else "the model"
                raise Error(f"seqpar would ignore that {owner} has {what}")


def locate(tensor: torch.Tensor) -> Any:
    return tensor.data_ptr(), tensor.dtype, tensor.shape, tensor.stride()


def describe(value: Any, depth: int) -> Any:
    if isinstance(value, CONSTANTS):
        return repr(value)
    if isinstance(value, torch.Tensor):
        # Its contents become a constant.
        return locate(value), value.is_inference() or value._version
    if depth == 0:
        return type(value)
    if isinstance(value, list | tuple):
        return [describe(it, depth - 1) for it in value]
    fields = value if isinstance(value, dict) else getattr(value, "__dict__", {})
    kind = value if isroutine(value) else type(value)
    return kind, [describe(it, depth - 1) for it in fields.values()]


def describe_state(model: torch.nn.Module) -> list[Any]:
    """Changes with the types of weights, and attributes such as a processor's scale."""
    state: list[Any] = []
    # A trace reads weights that are tied under one of their names.
    places: dict[int, int] = {}
    for module in model.modules():
        state.append(type(module))
        state += [
            describe(it, depth=2)
            for name, it in vars(module).items()
            if name not in OF_EVERY_MODULE
        ]
        for name, it in [*module._parameters.items(), *module._buffers.items()]:
            if it is None or name in module._non_persistent_buffers_set:
                state.append(describe(it, depth=0))
            else:
                state.append(
                    (name, it.dtype, it.shape, places.setdefault(id(it), len(state)))
                )
    return state
