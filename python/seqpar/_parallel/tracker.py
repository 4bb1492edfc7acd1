"""Follows the split tensors through one forward, op by op.

A length alone does not say whether a tensor is split: one rank's piece of the video
may be as long as the whole text. So the first forward with each kind of arguments
runs under this mode. It marks the memory of whatever is computed from a stream.
Later forwards use what was found at each attention and gather, and cost nothing.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from seqpar._errors import Error
from seqpar._parallel.streams import MIXED, UNKNOWN, Origin

aten = torch.ops.aten

# These take only the type and the device from their tensor.
BLANKS = {aten.new_empty, aten.new_empty_strided, aten.new_full}
BLANKS |= {aten.new_ones, aten.new_zeros}
PICKS = {aten.gather, aten.index, aten.index_select, aten.masked_select}
# With the place of the first factor.
PRODUCTS = {aten.mm: 0, aten.bmm: 0, aten.addmm: 1, aten.baddbmm: 1}

ADVICE = (
    "Between a split and a gather, only scaled_dot_product_attention and the attention "
    "functions of diffusers and transformers may mix rows; seqpar.compile takes more"
)


def list_tensors(tree: Any) -> list[torch.Tensor]:
    return [it for it in tree_leaves(tree) if isinstance(it, torch.Tensor)]


def is_plain(kind: type[torch.Tensor]) -> bool:
    return kind.__torch_dispatch__ is torch.Tensor.__torch_dispatch__


def has_own_memory(tensor: torch.Tensor) -> bool:
    return is_plain(type(tensor)) and tensor.layout == torch.strided


def choose_narrowest(origins: list[Origin]) -> Origin:
    """Operands that are combined row by row all have the same rows."""
    return min(origins, key=lambda it: (it in (UNKNOWN, MIXED), len(it)))


class Tracker(TorchDispatchMode):
    supports_higher_order_operators = True

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.origins: WeakKeyDictionary[torch.UntypedStorage, Origin]
        self.origins = WeakKeyDictionary()
        self.is_paused = False
        self.where = ["the model"]
        """The submodules that are running, the innermost last."""

    def get_origin(self, tensor: torch.Tensor | None) -> Origin:
        if tensor is None or not has_own_memory(tensor):
            return ()
        return self.origins.get(tensor.untyped_storage(), ())

    def list_origins(self, tree: Any) -> list[Origin]:
        return [it for it in map(self.get_origin, list_tensors(tree)) if it]

    def mark(self, tree: Any, origin: Origin) -> None:
        for tensor in list_tensors(tree) if origin else ():
            if has_own_memory(tensor):
                self.origins[tensor.untyped_storage()] = origin

    @contextmanager
    def paused(self) -> Iterator[None]:
        was_paused, self.is_paused = self.is_paused, True
        try:
            yield
        finally:
            self.is_paused = was_paused

    def pass_through(self, inputs: Any, outputs: Any) -> None:
        """For a module whose results may come from a cache, or from its own kernels.

        PyTorch does not see those of Triton, for example.
        """
        given = [it for it in list_tensors(inputs) if has_own_memory(it)]
        for result in filter(has_own_memory, list_tensors(outputs)):
            memory = result.untyped_storage()
            if memory in self.origins or any(
                it.untyped_storage() is memory for it in given
            ):
                continue
            alike = [
                it for it in given if it.ndim > 1 and it.shape[:-1] == result.shape[:-1]
            ]
            if origins := self.list_origins(alike):
                self.mark(result, choose_narrowest(origins))

    def join(self, parts: list[torch.Tensor], dim: int = 0) -> Origin:
        origins = [self.get_origin(it) for it in parts if it.shape != (0,)]
        rank = max(it.ndim for it in parts)
        if rank > 2 and dim % rank == rank - 1:
            return choose_narrowest([it for it in origins if it])
        if MIXED in origins or () in origins:
            return MIXED
        if UNKNOWN in origins:
            return UNKNOWN
        return tuple(dict.fromkeys(it for origin in origins for it in origin))

    def refuse_mixing(self, op: Any, args: tuple[Any, ...]) -> None:
        if (first := PRODUCTS.get(op)) is not None:
            if all(map(self.get_origin, args[first : first + 2])):
                raise Error(
                    f"{self.where[-1]} multiplies split rows with split rows. {ADVICE}"
                )
        elif "attention" in str(op) and len(self.list_origins(args)) > 1:
            raise Error(f"{self.where[-1]} calls {op} on split rows. {ADVICE}")

    def __torch_dispatch__(
        self, func: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if self.is_paused:
            return func(*args, **kwargs)
        # A subclass, such as a quantised weight, comes back with plain tensors.
        if not all(map(is_plain, types)):
            return NotImplemented
        op = getattr(func, "overloadpacket", func)
        origins = self.list_origins((args, kwargs))
        if not origins or op in BLANKS or getattr(func, "is_view", False):
            return func(*args, **kwargs)
        self.refuse_mixing(op, args)
        origin = choose_narrowest(origins)
        if op is aten.cat:
            origin = self.join(*args, **kwargs)
        elif op in PICKS and self.get_origin(args[0]):
            origin = UNKNOWN
        result = func(*args, **kwargs)
        self.mark(result, origin)
        if schema := getattr(func, "_schema", None):
            for formal, actual in zip(schema.arguments, args, strict=False):
                if formal.is_write:
                    self.mark(actual, origin)
        return result
