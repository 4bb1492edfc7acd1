"""The emitter of each supported ATen op."""

from collections.abc import Callable
from typing import Any, TypeVar

Emitter = Callable[..., Any]
"""Takes a builder, the `Spec` of each result, and all of the op's arguments."""

EMITTERS: dict[str, Emitter] = {}

TO_COMPLEX: dict[str, Emitter] = {}
"""For the calls of those ops that give complex numbers."""

FROM_COMPLEX: dict[str, Emitter] = {}
"""For the calls that take complex numbers, and give real ones."""

AnyEmitter = TypeVar("AnyEmitter", bound=Emitter)


def list_overloads(names: str) -> list[str]:
    """Takes overloads such as "add.Tensor", or "neg" for the default one."""
    return [f"aten.{it}" if "." in it else f"aten.{it}.default" for it in names.split()]


def emits(
    names: str, table: dict[str, Emitter] = EMITTERS
) -> Callable[[AnyEmitter], AnyEmitter]:
    def register(emitter: AnyEmitter) -> AnyEmitter:
        table.update(dict.fromkeys(list_overloads(names), emitter))
        return emitter

    return register
