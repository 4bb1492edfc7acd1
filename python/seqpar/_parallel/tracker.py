"""Follows the split tensors through one forward, op by op.

A length alone does not say whether a tensor is split: one rank's piece of the video
may be as long as the whole text. So the first forward with each kind of arguments
runs under this mode. It marks the memory of whatever is computed from a stream.
Later forwards use what was found at each attention and gather, and cost nothing.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from seqpar._errors import Error
from seqpar._parallel.marks import (
    Mark,
    Pieces,
    choose_narrowest,
    is_last_of_many,
    unite,
)
from seqpar._parallel.streams import MIXED, Origin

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
    found = []
    for leaf in tree_leaves(tree):
        if isinstance(leaf, torch.Tensor):
            found.append(leaf)
        elif is_dataclass(type(leaf)):
            found += list_tensors([getattr(leaf, it.name) for it in fields(leaf)])
    return found


def is_plain(kind: type[torch.Tensor]) -> bool:
    return kind.__torch_dispatch__ is torch.Tensor.__torch_dispatch__


def has_own_memory(tensor: torch.Tensor) -> bool:
    return is_plain(type(tensor)) and tensor.layout == torch.strided


def locate(view: torch.Tensor) -> object:
    return view.storage_offset(), view.shape, view.stride()


class Memory:
    def __init__(self, mark: Mark) -> None:
        self.mark = mark
        self.guesses: dict[object, Origin] = {}
        """For views that have only some of the streams."""
        self.parts: dict[int, Origin] = {}
        """By offset, if split rows were written into memory that had none."""


class Tracker(TorchDispatchMode):
    supports_higher_order_operators = True

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.memories: WeakKeyDictionary[torch.UntypedStorage, Memory]
        self.memories = WeakKeyDictionary()
        self.pieces = Pieces()
        self.is_paused = False
        self.where = ["the model"]
        """The submodules that are running, the innermost last."""

    def find_memory(self, tensor: torch.Tensor) -> Memory | None:
        if not has_own_memory(tensor):
            return None
        return self.memories.get(tensor.untyped_storage())

    def get_mark(self, tensor: torch.Tensor) -> Mark:
        if not (memory := self.find_memory(tensor)):
            return Mark()
        guess = memory.guesses.get(locate(tensor), memory.mark.guess)
        return Mark(memory.mark.origin, guess)

    def find_origin(self, tensor: torch.Tensor | None, dim: int) -> Origin:
        if tensor is None:
            return ()
        return self.pieces.resolve(self.get_mark(tensor), tensor.shape[dim])

    def list_marks(self, tree: Any) -> list[Mark]:
        return [it for it in map(self.get_mark, list_tensors(tree)) if it.origin]

    def mark(self, tree: Any, mark: Mark) -> None:
        for tensor in list_tensors(tree) if mark.origin else ():
            if has_own_memory(tensor):
                self.memories[tensor.untyped_storage()] = Memory(mark)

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
            if memory in self.memories or any(
                it.untyped_storage() is memory for it in given
            ):
                continue
            alike = [
                it for it in given if it.ndim > 1 and it.shape[:-1] == result.shape[:-1]
            ]
            if marks := self.list_marks(alike):
                self.mark(result, choose_narrowest(marks))

    def join(self, parts: list[torch.Tensor], dim: int = 0) -> Mark:
        # PyTorch lets these stand beside tensors of any shape.
        parts = [it for it in parts if it.shape != (0,) or self.find_memory(it)]
        return self.pieces.join(
            [self.get_mark(it) for it in parts],
            [it.shape[dim % it.ndim] for it in parts],
            is_last_of_many(dim, max(it.ndim for it in parts)),
        )

    def note_views(self, whole: torch.Tensor, views: Any) -> None:
        mark = self.get_mark(whole)
        for view in list_tensors(views):
            if memory := self.find_memory(view):
                guess = self.pieces.guess_slice(mark, whole, view) or mark.guess
                memory.guesses[locate(view)] = guess

    def note_write(self, target: torch.Tensor, mark: Mark) -> None:
        if not has_own_memory(target):
            return
        storage, memory = target.untyped_storage(), self.find_memory(target)
        if target.nbytes >= storage.nbytes():
            self.mark(target, mark)
        elif not memory or memory.parts:
            memory = self.memories.setdefault(storage, Memory(mark))
            parts = memory.parts
            is_alike = not self.pieces.has_empty_piece
            place = int(target.storage_offset()) if is_alike else len(parts)
            parts.setdefault(place, mark.origin)
            memory.mark = Mark((MIXED, *unite(parts[it] for it in sorted(parts))))

    def refuse_mixing(self, op: Any, args: tuple[Any, ...]) -> None:
        if (first := PRODUCTS.get(op)) is not None:
            if len(self.list_marks(args[first : first + 2])) == 2:
                raise Error(
                    f"{self.where[-1]} multiplies split rows with split rows. {ADVICE}"
                )
        elif "attention" in str(op) and len(self.list_marks(args)) > 1:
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
        marks = self.list_marks((args, kwargs))
        if not marks or op in BLANKS:
            return func(*args, **kwargs)
        if torch.is_inference_mode_enabled() and hasattr(func, "decompose"):
            # Autograd would have done this, and `reshape` may be a view or a copy.
            with self:
                result = func.decompose(*args, **kwargs)
            if result is not NotImplemented:
                return result
        self.refuse_mixing(op, args)
        mark = choose_narrowest(marks)
        if op is aten.cat:
            mark = self.join(*args, **kwargs)
        elif op in PICKS and self.find_memory(args[0]):
            mark = self.pieces.pick(self.get_mark(args[0]))
        result = func(*args, **kwargs)
        if getattr(func, "is_view", False):
            self.note_views(args[0], result)
            return result
        formals = func._schema.arguments if hasattr(func, "_schema") else []
        given = dict(zip((it.name for it in formals), args, strict=False)) | kwargs
        for it in list_tensors([given.get(it.name) for it in formals if it.is_write]):
            self.note_write(it, mark)
        self.mark([it for it in list_tensors(result) if not self.find_memory(it)], mark)
        return result
