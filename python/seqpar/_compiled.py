"""A drop-in replacement for a model."""

import functools
from collections.abc import Mapping
from itertools import count, zip_longest
from typing import Any

import torch

from seqpar._errors import Error
from seqpar._transport import Transport, choose_degrees
from seqpar._variant import Call, Options, Variant

# What a rank says in place of the number of the variant that it is about to run.
LACKS_VARIANT, HAS_FAILED = -1, -2


def refuse_hooks(model: torch.nn.Module) -> None:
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


def require_same(descriptions: list[str]) -> None:
    for lines in zip_longest(*(it.splitlines() for it in descriptions)):
        if len(set(lines)) > 1:
            holders = (
                f"{it or 'it is missing'} on rank {rank}"
                for rank, it in enumerate(lines)
            )
            raise Error(f"the ranks disagree on an argument: {'; '.join(holders)}")


class CompiledModule(torch.nn.Module):
    """What `seqpar.compile` returns. Attributes that it lacks are the model's."""

    def __init__(
        self,
        model: torch.nn.Module,
        ring: int,
        ulysses: int | None,
        group: Any,
        sequence: Mapping[str, int] | None,
        timeout: float,
    ) -> None:
        super().__init__()
        refuse_hooks(model)
        # As a submodule, it would be changed along with this one.
        self.__dict__["_model"] = model
        self._transport = Transport(group, timeout)
        self._options = Options(
            *choose_degrees(ring, ulysses, self._transport.size), sequence
        )
        self._variants: dict[int, Variant] = {}
        self._numbers = count()
        self.training = model.training
        self.collectives: dict[str, int] = {}
        """Those of the last call on this rank, as in the report of seqpar-run."""
        # Callers inspect the signature.
        self.forward = functools.wraps(model.forward)(functools.partial(self._call))
        for name in (
            "parameters",
            "named_parameters",
            "buffers",
            "named_buffers",
            "state_dict",
        ):
            self.__dict__[name] = getattr(model, name)

    def __getattr__(self, name: str) -> Any:
        if "_model" not in self.__dict__:
            raise AttributeError(name)
        return getattr(self.__dict__["_model"], name)

    def _call(self, *args: Any, **kwargs: Any) -> Any:
        failure, number = None, HAS_FAILED
        try:
            if torch.is_grad_enabled():
                raise Error(
                    "seqpar has no backward pass; call the model under torch.no_grad()"
                )
            refuse_hooks(self._model)
            call = Call(self._model, args, kwargs)
            # Weights that have moved or been replaced are read anew.
            self._variants = {
                key: it
                for key, it in self._variants.items()
                if it.places == call.places
            }
            number = next(
                (key for key, it in self._variants.items() if it.accepts(call)),
                LACKS_VARIANT,
            )
        except Exception as error:
            failure = error

        # A plan can compare only the ranks that run one program.
        numbers = set(self._transport.gather([number]))
        if HAS_FAILED in numbers:
            self._transport.share_failure(failure)
        if number == LACKS_VARIANT or len(numbers) > 1:
            require_same(self._transport.gather_texts(call.describe()))
            variant = Variant(call, self._options, self._transport)
            self._variants.pop(number, None)
            number = next(self._numbers)
            self._variants[number] = variant
        results = self._variants[number].run(call)
        self.collectives = self._variants[number].rank.count_collectives()
        return results


def compile(
    model: torch.nn.Module,
    *,
    ring: int = 1,
    ulysses: int | None = None,
    group: Any = None,
    sequence: Mapping[str, int] | None = None,
    timeout: float = 600,
) -> CompiledModule:
    """Returns a module that computes what `model` does, over all ranks of `group`.

    Every rank passes the same whole arguments, and gets the whole results. The first
    call compiles, for all lengths. `group` is a process group, by default the world,
    and `ulysses` defaults to the ranks that `ring` leaves. `sequence` is as for
    `import_model`, and `timeout` bounds each wait for another rank, in seconds.
    """
    return CompiledModule(model, ring, ulysses, group, sequence, timeout)
