"""Cheap stand-ins for the contents of tensors, which ranks compare.

A hash would differ after any rounding, and ranks may round differently. So a
fingerprint is a few random projections of the elements, with the same signs on every
rank. Two tensors count as the same if those differ by less than a small part of their
norm. A large tensor is only sampled, so a change to a few of its elements can go
unseen.
"""

from collections.abc import Sequence
from functools import cache

import torch

from seqpar._errors import Error

PROJECTIONS = 4
SIDE = 1024
# Of more elements than these, evenly spaced ones stand for all.
MOST_OF_AN_ARGUMENT, MOST_OF_A_WEIGHT = SIDE * SIDE, SIDE
# Larger numbers, such as those of a mask, would drown all others in the norm.
LARGEST, STAND_IN = 1e7, 1e4


@cache
def get_signs(device: torch.device) -> torch.Tensor:
    generator = torch.Generator().manual_seed(0)
    bits = torch.randint(2, (2, SIDE, PROJECTIONS), generator=generator, device="cpu")
    return (2.0 * bits - 1).to(device, torch.float64)


def take_fingerprint(tensor: torch.Tensor, most: int) -> torch.Tensor:
    """Some sums of the elements under random signs, and their norm.

    Each sum moves by about the norm of a change, so rounding moves it little.
    """
    tensor = tensor.detach()
    flat = (
        torch.view_as_real(tensor.resolve_conj()) if tensor.is_complex() else tensor
    ).flatten()
    flat = flat[:: -(-flat.numel() // most) | 1].double()
    ordinary = flat
    if tensor.is_floating_point() or tensor.is_complex():
        is_ordinary = flat.abs() <= LARGEST
        ordinary = flat.where(is_ordinary, 0)
        flat = flat.where(is_ordinary, flat.nan_to_num(0.5).clamp(-1, 1) * STAND_IN)
    columns, rows = get_signs(flat.device)
    matrix = torch.nn.functional.pad(flat, (0, -flat.numel() % SIDE)).view(-1, SIDE)
    sums = (matrix @ columns * rows[: len(matrix)]).sum(0)
    return torch.cat([sums, ordinary.norm()[None]])


def describe_type(tensor: torch.Tensor) -> str:
    return f"{str(tensor.dtype).removeprefix('torch.')}{list(tensor.shape)}"


def get_tolerance(dtype: torch.dtype) -> float:
    """As a part of the norm."""
    if not dtype.is_floating_point and not dtype.is_complex:
        return 0
    return max(2 * torch.finfo(dtype).eps, 1e-4)


def require_near(
    what: str, fingerprints: Sequence[Sequence[float]], tolerance: float
) -> None:
    first, limit = fingerprints[0], tolerance * max(it[-1] for it in fingerprints)
    others = [
        str(rank)
        for rank, it in enumerate(fingerprints)
        if any(abs(a - b) > limit for a, b in zip(it[:-1], first[:-1], strict=True))
    ]
    if others:
        raise Error(
            f"the ranks disagree on the contents of {what}: rank 0 has other numbers "
            f"than rank{'s' * (len(others) > 1)} {', '.join(others)}. "
            "Give all ranks the same seed, inputs and weights"
        )
