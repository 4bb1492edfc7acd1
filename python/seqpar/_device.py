"""Lends PyTorch's tensors, memory and streams to the runtime."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch

from seqpar._dtypes import DTYPES, NAMES
from seqpar._errors import Error

View = tuple[int, str, Sequence[int], Sequence[int]]
"""The address, the name of the dtype, the sizes and the strides."""

Result = tuple[torch.UntypedStorage, int, str, Sequence[int], Sequence[int]]
"""As a view, with the memory and an offset in elements in place of the address."""

# PyTorch has 0 for the default stream, which the runtime takes for "none".
CUDA_STREAM_LEGACY = 1


@dataclass(frozen=True)
class Device:
    place: torch.device

    @property
    def gpu(self) -> int | None:
        return self.place.index if self.place.type == "cuda" else None

    def get_stream(self) -> int:
        if self.gpu is None:
            return 0
        return torch.cuda.current_stream(self.gpu).cuda_stream or CUDA_STREAM_LEGACY

    def allocate(self, size: int) -> tuple[torch.UntypedStorage, int] | None:
        try:
            block = torch.empty(size, dtype=torch.uint8, device=self.place)
        except RuntimeError:
            return None
        return block.untyped_storage(), block.data_ptr()

    def view(self, tensor: torch.Tensor) -> View:
        """The result does not keep `tensor` alive."""
        if tensor.device != self.place:
            name = "the CPU" if self.gpu is None else f"GPU {self.gpu}"
            raise Error(f"a tensor is not on {name}")
        if tensor.dtype not in NAMES:
            raise Error(f"the dtype {tensor.dtype} is not supported")
        is_dense = tensor.layout == torch.strided and not tensor.is_neg()
        address = tensor.data_ptr() if is_dense else 0
        if not address and tensor.numel():
            raise Error("a tensor does not hold its elements as a plain one does")
        return address, NAMES[tensor.dtype], tensor.shape, tensor.stride()

    def adopt(self, result: Result) -> torch.Tensor:
        storage, offset, dtype, sizes, strides = result
        empty = torch.empty(0, dtype=DTYPES[dtype], device=self.place)
        return empty.set_(storage, offset, sizes, strides)


CPU = Device(torch.device("cpu"))


def find_device(place: torch.device | str) -> Device:
    place = torch.device(place)
    if place.type == "cpu":
        return CPU
    if place.type != "cuda":
        raise Error(f"the device '{place}' is not supported")
    if place.index is None:
        place = torch.device("cuda", torch.cuda.current_device())
    return Device(place)
