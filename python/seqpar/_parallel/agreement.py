"""What the ranks compare in the plan of a forward.

The plan has a digest of the arguments' shapes and plain values, one of the weights,
and a fingerprint of each argument's contents. Texts travel only if a digest differs.
"""

import json
import struct
import zlib
from collections.abc import Iterator, Mapping
from typing import Any

import torch
from torch.nn.modules.module import register_module_parameter_registration_hook
from torch.utils._pytree import keystr, tree_flatten_with_path
from torch.utils.weak import WeakIdKeyDictionary

from seqpar import _native
from seqpar._errors import Error
from seqpar._fingerprints import (
    MOST_OF_A_WEIGHT,
    MOST_OF_AN_ARGUMENT,
    PROJECTIONS,
    describe_type,
    get_tolerance,
    require_near,
    take_fingerprint,
)
from seqpar._parallel.tracker import has_own_memory
from seqpar._users import gather, require_same

NUMBERS_EACH = PROJECTIONS + 1
MOST_FINGERPRINTS = (_native.MAX_PLAN_WORDS - 2) // NUMBERS_EACH
PLAIN = (bool, int, float, str, type(None))


class Arguments:
    def __init__(self, named: Mapping[str, Any]) -> None:
        self.tensors: dict[str, list[torch.Tensor]] = {}
        lines, kinds, integers = [], [], []
        for name, tree in sorted(named.items()):
            is_leaf = isinstance(tree, (torch.Tensor, *PLAIN))
            for path, leaf in (
                [((), tree)] if is_leaf else tree_flatten_with_path(tree)[0]
            ):
                kind: object = leaf if isinstance(leaf, bool | str) else type(leaf)
                text = (
                    repr(leaf)
                    if isinstance(leaf, PLAIN)
                    else f"a {type(leaf).__name__}"
                )
                if isinstance(leaf, torch.Tensor):
                    self.tensors.setdefault(name, []).append(leaf)
                    kind, text = leaf.ndim, describe_type(leaf)
                    text += " with gradients" * (
                        leaf.requires_grad and torch.is_grad_enabled()
                    )
                lines.append(f"{name}{keystr(path)} is {text}")
                kinds.append((name, path, kind))
                if isinstance(leaf, int):
                    integers.append(leaf)
        self.description = "\n".join(lines)
        self.integers = tuple(integers)
        self.kind = tuple(kinds)
        """Calls that are equal in this are taken to compute in the same way."""

    def need_gradients(self) -> bool:
        return any(it.requires_grad for group in self.tensors.values() for it in group)

    def find_device(self) -> torch.device:
        devices = [it.device for group in self.tensors.values() for it in group]
        return next((it for it in devices if it.type != "cpu"), torch.device("cpu"))

    def group_tensors(self) -> dict[str, list[torch.Tensor]]:
        """By what a message calls them. The last group takes all that are left."""
        groups = [
            (f"'{name}'", [it for it in tensors if has_own_memory(it)])
            for name, tensors in self.tensors.items()
        ]
        first, rest = groups[: MOST_FINGERPRINTS - 1], groups[MOST_FINGERPRINTS - 1 :]
        first.append(
            (" or ".join(dict(rest)), [it for _, group in rest for it in group])
        )
        return {name: group for name, group in first if group}


class Weights:
    """Fingerprints of a model's parameters, from when each was first seen."""

    registrations = 0
    """Of all modules, since a parameter is registered before its module is placed."""

    def __init__(self, model: torch.nn.Module) -> None:
        self.model, self.seen, self.digest = model, -1, 0
        self.known = WeakIdKeyDictionary()

    def list_parts(self, tensor: torch.Tensor) -> Iterator[torch.Tensor]:
        """Nothing for a weight of which the ranks have different shards, or none."""
        if has_own_memory(tensor) and not tensor.is_meta:
            yield tensor
        elif hasattr(tensor, "__tensor_flatten__") and not hasattr(
            tensor, "placements"
        ):
            for name in tensor.__tensor_flatten__()[0]:
                yield from self.list_parts(getattr(tensor, name))

    def describe(self, weight: torch.Tensor) -> list[tuple[list[float], float]]:
        return [
            (take_fingerprint(it, MOST_OF_A_WEIGHT).tolist(), get_tolerance(it.dtype))
            for it in self.list_parts(weight)
        ]

    def get_digest(self) -> int:
        if self.seen != Weights.registrations:
            self.seen = Weights.registrations
            for name, weight in self.model.named_parameters():
                if weight not in self.known:
                    self.known[weight] = None
                    text = json.dumps([name, self.describe(weight)])
                    self.digest = zlib.crc32(text.encode(), self.digest)
        return self.digest

    def compare(self, instance: _native.Instance, timeout: float) -> None:
        own = {name: self.describe(it) for name, it in self.model.named_parameters()}
        of_ranks = gather(instance, own, timeout)
        for name in dict.fromkeys(name for it in of_ranks for name in it):
            if lacking := [rank for rank, it in enumerate(of_ranks) if name not in it]:
                raise Error(
                    f"rank {lacking[0]} lacks the weight '{name}', which others have"
                )
            for parts in zip(*(it[name] for it in of_ranks), strict=False):
                fingerprints, tolerances = zip(*parts, strict=True)
                require_near(f"the weight '{name}'", fingerprints, max(tolerances))
        self.digest = 0


def note_registration(*_: object) -> None:
    Weights.registrations += 1


register_module_parameter_registration_hook(note_registration)


class Agreement:
    """One rank's words in the plan, and its verdict on those of all."""

    def __init__(
        self, arguments: Arguments, settings: str, checks: bool, weights: Weights | None
    ) -> None:
        self.description = f"{settings}\n{arguments.description}"
        self.groups = arguments.group_tensors() if checks else {}
        self.weights, device = weights, arguments.find_device()
        fingerprints = [
            # Weights tell the tensors of a list from the same in another order.
            sum(
                (take_fingerprint(it, MOST_OF_AN_ARGUMENT) * (1 + i / len(group))).to(
                    device
                )
                for i, it in enumerate(group)
            )
            for group in self.groups.values()
        ]
        self.words: list[int] = [
            zlib.crc32(self.description.encode(errors="backslashreplace")),
            weights.get_digest() if weights else 0,
        ]
        if fingerprints:
            self.words += torch.cat(fingerprints).view(torch.int64).tolist()  # type: ignore[arg-type]

    def judge(
        self, of_ranks: list[list[int]], instance: _native.Instance, timeout: float
    ) -> None:
        if len({it[0] for it in of_ranks}) > 1:
            require_same(instance.gather_texts(self.description, timeout))
        if self.weights and len({it[1] for it in of_ranks}) > 1:
            self.weights.compare(instance, timeout)
        if all(it[2:] == of_ranks[0][2:] for it in of_ranks):
            return
        for i, (name, group) in enumerate(self.groups.items()):
            words = [it[2 + i * NUMBERS_EACH :][:NUMBERS_EACH] for it in of_ranks]
            layout = f"{NUMBERS_EACH}"
            numbers = [
                struct.unpack(f"{layout}d", struct.pack(f"{layout}q", *it))
                for it in words
            ]
            require_near(name, numbers, max(get_tolerance(it.dtype) for it in group))
