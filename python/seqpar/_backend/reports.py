"""What ranks compare before they run a part together.

Its first plan carries only a digest. Whole reports travel if the digests differ, which
they also do after rounding, or when the ranks have not recompiled together.
"""

import ctypes
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import torch
from torch.utils.weak import WeakIdKeyDictionary

from seqpar import _native
from seqpar._errors import Error
from seqpar._fingerprints import (
    MOST_OF_A_WEIGHT,
    MOST_OF_AN_ARGUMENT,
    describe_type,
    get_tolerance,
    require_near,
    take_fingerprint,
)
from seqpar._users import gather, require_same

Contents = list[tuple[str, list[float], float]]
"""For some tensors: what messages call it, its fingerprint and its tolerance."""

Shapes = list[tuple[str, str]]
"""Each with what messages call it."""


def digest(*values: Any) -> int:
    return zlib.crc32(repr(values).encode(errors="backslashreplace"))


def describe_contents(
    tensors: Sequence[tuple[str, torch.Tensor]], most: int = MOST_OF_AN_ARGUMENT
) -> Contents:
    fingerprints = [take_fingerprint(it, most) for _, it in tensors]
    return [
        (name, found.tolist(), get_tolerance(it.dtype))
        for (name, it), found in zip(tensors, fingerprints, strict=True)
    ]


def require_same_contents(of_ranks: Sequence[Contents]) -> None:
    for row in zip(*of_ranks, strict=True):
        names, fingerprints, tolerances = zip(*row, strict=True)
        require_near(names[0], fingerprints, max(tolerances))


def digest_bytes(weights: Sequence[torch.Tensor]) -> int:
    total = 0
    for weight in weights:
        packed = weight.cpu().contiguous()
        contents = (ctypes.c_char * packed.nbytes).from_address(packed.data_ptr())
        total = zlib.crc32(contents, total) if packed.nbytes else total
    return total


def get_version(tensor: torch.Tensor) -> int:
    return 0 if tensor.is_inference() else tensor._version


class WeightTokens:
    """Gives each weight a number, which ranks share once they have compared it."""

    def __init__(self) -> None:
        self.known = WeakIdKeyDictionary()

    def describe(self, name: str, weight: torch.Tensor) -> Contents:
        return describe_contents([(f"the weight {name}", weight)], MOST_OF_A_WEIGHT)

    def get_digest(self, weights: Sequence[torch.Tensor]) -> int:
        tokens = []
        for weight in weights:
            version, token = self.known.get(weight, (None, 0))
            if version != get_version(weight):
                token = digest(self.describe("", weight))
                self.known[weight] = get_version(weight), token
            tokens.append(token)
        return digest(tokens)

    def compare(
        self,
        instance: _native.Instance,
        weights: Sequence[tuple[str, torch.Tensor]],
        timeout: float,
    ) -> None:
        own = [it for name, weight in weights for it in self.describe(name, weight)]
        of_ranks = gather(instance, own, timeout)
        require_same_contents(of_ranks)
        for (_, weight), (_, *first) in zip(weights, of_ranks[0], strict=True):
            self.known[weight] = get_version(weight), digest(first)


@dataclass
class Report:
    turn: int
    """The meetings of this call before this one."""
    call: str
    """The shapes and plain values of the model's arguments, if they are known."""
    program: str = ""
    """Empty for a rank that has run all of the call in PyTorch."""
    operands: Shapes = field(default_factory=list)
    contents: Contents = field(default_factory=list)
    weights: int = 0

    def make_note(self) -> str:
        # Names depend on the function in which Dynamo began a graph.
        values = [it[1] for it in (*self.operands, *self.contents)]
        own = digest(self.turn, self.call, values, self.weights)
        return f" on inputs {own:x}"

    def exchange(self, instance: _native.Instance, timeout: float) -> list["Report"]:
        return [Report(**it) for it in gather(instance, asdict(self), timeout)]


def describe_operands(
    names: Sequence[str], tensors: Sequence[torch.Tensor], numbers: Sequence[Any]
) -> Shapes:
    shapes = [str(list(it.shape)) for it in tensors]
    return [
        *zip((f"the shape of {it}" for it in names), shapes, strict=True),
        ("a size or a number of the model", str(list(numbers))),
    ]


def compare_arguments(
    instance: _native.Instance,
    tensors: Mapping[str, torch.Tensor],
    checks_contents: bool,
    timeout: float,
) -> None:
    """Ranks whose graphs begin in different functions have few names in common."""
    shapes = {name: describe_type(it) for name, it in tensors.items()}
    of_ranks = gather(instance, shapes, timeout)
    common = [name for name in of_ranks[0] if all(name in it for it in of_ranks)]
    for name in common:
        require_same([f"{name} is {it[name]}" for it in of_ranks])
    if checks_contents:
        own = describe_contents([(f"'{it}'", tensors[it]) for it in common])
        require_same_contents(gather(instance, own, timeout))


def find_difference(reports: Sequence[Report]) -> Error | None:
    """Between ranks that have one program."""
    try:
        for row in zip(*(it.operands for it in reports), strict=True):
            require_same([f"{row[0][0]} is {value}" for _, value in row])
        require_same_contents([it.contents for it in reports])
    except Error as error:
        return error
    return None
