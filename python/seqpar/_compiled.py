"""A drop-in replacement for a model."""

import functools
from collections.abc import Mapping
from itertools import count, zip_longest
from typing import Any, NoReturn

import torch

from seqpar._errors import Error
from seqpar._state import refuse_hooks
from seqpar._transport import Transport, choose_degrees
from seqpar._variant import Call, Options, Variant

# What a rank says in place of the number of the variant that it is about to run.
LACKS_VARIANT, HAS_FAILED = -1, -2
MAX_VARIANTS = 8


def require_same(descriptions: list[str]) -> None:
    for lines in zip_longest(*(it.splitlines() for it in descriptions)):
        if len(set(lines)) > 1:
            holders = (
                f"{it or 'it is missing'} on rank {rank}"
                for rank, it in enumerate(lines)
            )
            raise Error(f"the ranks disagree on an argument: {'; '.join(holders)}")


class Dispatcher:
    """Has all ranks run one variant of the model."""

    def __init__(
        self, model: torch.nn.Module, options: Options, transport: Transport
    ) -> None:
        self.model = model
        self.options = options
        self.transport = transport
        self.variants: dict[int, Variant] = {}
        self.numbers = count()
        self.collectives: dict[str, int] = {}

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        failure, number = None, HAS_FAILED
        try:
            if torch.is_grad_enabled():
                raise Error(
                    "seqpar has no backward pass; call the model under torch.no_grad()"
                )
            refuse_hooks(self.model)
            call = Call(self.model, args, kwargs)
            self.variants = {
                key: it for key, it in self.variants.items() if it.state == call.state
            }
            number = next(
                (key for key, it in self.variants.items() if it.accepts(call)),
                LACKS_VARIANT,
            )
        except Exception as error:
            failure = error

        # A plan can compare only the ranks that run one program.
        numbers = set(self.transport.gather([number]))
        if HAS_FAILED in numbers:
            self.transport.share_failure(failure)
        if number == LACKS_VARIANT or len(numbers) > 1:
            require_same(self.transport.gather_texts(call.describe()))
            variant = Variant(call, self.options, self.transport)
            self.variants.pop(number, None)
            number = next(self.numbers)
            self.variants[number] = variant
            if len(self.variants) > MAX_VARIANTS:
                del self.variants[min(self.variants)]
        results = self.variants[number].run(call)
        self.collectives = self.variants[number].rank.count_collectives()
        return results


class CompiledModule(torch.nn.Module):
    """What `seqpar.compile` returns. It shares the model's weights and attributes."""

    _dispatcher: Dispatcher

    def __init__(self, dispatcher: Dispatcher) -> None:
        super().__init__()
        model, own = dispatcher.model, self.__dict__
        for name in (
            "_parameters",
            "_buffers",
            "_non_persistent_buffers_set",
            "_modules",
        ):
            own[name] = getattr(model, name)
        del own["training"]
        own["_dispatcher"] = dispatcher
        # Callers inspect the signature.
        own["forward"] = functools.wraps(model.forward)(functools.partial(dispatcher))

    @property
    def collectives(self) -> dict[str, int]:
        """Those of the last call on this rank, as in the report of seqpar-run."""
        return self._dispatcher.collectives

    def __getattr__(self, name: str) -> Any:
        if "_dispatcher" not in self.__dict__:
            raise AttributeError(name)
        return getattr(self._dispatcher.model, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self.__dict__:
            self.__dict__[name] = value
        else:
            setattr(self._dispatcher.model, name, value)

    def __getstate__(self) -> NoReturn:
        raise Error("a compiled module cannot be copied or saved; use the model")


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
    refuse_hooks(model)
    transport = Transport(group, timeout)
    options = Options(*choose_degrees(ring, ulysses, transport.size), sequence)
    return CompiledModule(Dispatcher(model, options, transport))
