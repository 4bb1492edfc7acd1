"""Hands the tensors and numbers of one call of a part to the runtime."""

import ctypes
from collections.abc import Sequence
from typing import Any

import torch

from seqpar import _native
from seqpar._backend.parts import Part
from seqpar._device import Device, View
from seqpar._errors import Error

get_address = torch.Tensor.data_ptr


def pack(tensor: torch.Tensor, place: torch.device) -> torch.Tensor:
    """Returns `tensor` itself where the runtime can read that."""
    tensor = tensor.to(place).resolve_conj().resolve_neg().contiguous()
    return torch.view_as_real(tensor) if tensor.is_complex() else tensor


class Operands:
    """They own what the views point to."""

    def __init__(
        self,
        device: Device,
        place: torch.device,
        tensors: Sequence[torch.Tensor],
        numbers: Sequence[Any],
    ) -> None:
        self.tensors = [pack(it, place) for it in tensors]
        self.views: list[View] = [device.view(it) for it in self.tensors]
        for it in numbers:
            if isinstance(it, int) and it.bit_length() > 63:
                raise Error(f"the model computes with {it}, which overflows 64 bits")
        self.cells = [
            ctypes.c_double(it) if isinstance(it, float) else ctypes.c_int64(it)
            for it in numbers
        ]
        for cell in self.cells:
            dtype = "F64" if isinstance(cell, ctypes.c_double) else "I64"
            self.views.append((ctypes.addressof(cell), dtype, (), ()))


class WeightBinder:
    """Dynamo guards the weights' types, so only their addresses are left to watch."""

    def __init__(self, part: Part) -> None:
        self.names = list(part.weights)
        self.addresses: list[int] | None = None
        self.bound: _native.Weights

    def bind(
        self, device: Device, place: torch.device, weights: Sequence[torch.Tensor]
    ) -> tuple[_native.Weights, Operands | None]:
        """The second result must outlive the call."""
        addresses = list(map(get_address, weights))
        if addresses == self.addresses:
            return self.bound, None
        self.addresses = None
        packed = Operands(device, place, weights, ())
        self.bound = _native.Weights(dict(zip(self.names, packed.views, strict=True)))
        if addresses == list(map(get_address, packed.tensors)):
            self.addresses = addresses
        return self.bound, packed
