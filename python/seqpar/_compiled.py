"""A drop-in replacement for a model."""

import functools
from collections.abc import Mapping
from typing import Any, NoReturn

import torch

from seqpar._dispatcher import Dispatcher
from seqpar._errors import Error
from seqpar._state import refuse_hooks
from seqpar._users import User, choose_degrees
from seqpar._variant import Options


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
    attention: str = "auto",
) -> CompiledModule:
    """Returns a module that computes what `model` does, over all ranks of `group`.

    Every rank passes the same whole arguments, and gets the whole results. The first
    call compiles, for all lengths. `group` is a process group, by default the world,
    and `ulysses` defaults to the ranks that `ring` leaves. `sequence` is as for
    `import_model`, and `timeout` bounds each wait for another rank, in seconds.
    `attention` is the engine on a GPU: "auto", "seqpar", "cudnn" or "hopper".
    """
    user = User(group, timeout, attention)
    with user.refusing("first call"):
        refuse_hooks(model)
        options = Options(*choose_degrees(ring, ulysses, user.ranks.size), sequence)
    return CompiledModule(Dispatcher(model, options, user))
