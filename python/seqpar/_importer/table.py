"""The emitter of each supported ATen op."""

from collections.abc import Callable
from typing import Any, TypeVar

Emitter = Callable[..., Any]
"""Takes a builder, the `Spec` of each result, and all of the op's arguments."""

EMITTERS: dict[str, Emitter] = {}

AnyEmitter = TypeVar("AnyEmitter", bound=Emitter)


def emits(names: str) -> Callable[[AnyEmitter], AnyEmitter]:
    """Takes overloads such as "add.Tensor", or "neg" for the default one."""

    def register(emitter: AnyEmitter) -> AnyEmitter:
        for name in names.split():
            EMITTERS[f"aten.{name}" if "." in name else f"aten.{name}.default"] = (
                emitter
            )
        return emitter

    return register
