"""Nested arguments and results."""

from collections.abc import Iterator, Mapping, Sequence
from enum import Enum
from typing import Any

import torch
from torch.utils import _pytree as pytree

from seqpar._errors import UnsupportedError

CONSTANTS = (type(None), int, float, str, Enum, torch.dtype, torch.device)


def list_paths(tree: Any) -> Iterator[tuple[str, ...]]:
    """PyTorch has this too, but not for the outputs of diffusers."""
    if pytree.tree_is_leaf(tree):
        yield ()
        return
    children, _ = pytree.tree_flatten(tree, is_leaf=lambda it: it is not tree)
    has_keys = isinstance(tree, Mapping) and len(tree) == len(children)
    keys = tree if has_keys else getattr(tree, "_fields", range(len(children)))
    for key, child in zip(keys, children, strict=True):
        yield from ((str(key), *it) for it in list_paths(child))


def flatten(tree: Any) -> tuple[dict[str, torch.Tensor], Any]:
    """Returns the tensors by their paths, such as "a.0", and all the rest."""
    leaves, structure = pytree.tree_flatten(tree)
    tensors, others = {}, []
    for path, leaf in zip(list_paths(tree), leaves, strict=True):
        name = ".".join(path)
        if isinstance(leaf, torch.Tensor):
            tensors[name] = leaf
        elif not isinstance(leaf, CONSTANTS):
            place = f"'{name}'" if name else "the result"
            raise UnsupportedError(
                f"{place} is a {type(leaf).__name__}, not a tensor or a constant"
            )
        others.append(... if isinstance(leaf, torch.Tensor) else leaf)
    return tensors, (others, structure)


def unflatten(tensors: Sequence[torch.Tensor], rest: Any) -> Any:
    others, structure = rest
    given = iter(tensors)
    leaves = [next(given) if it is ... else it for it in others]
    return pytree.tree_unflatten(leaves, structure)
