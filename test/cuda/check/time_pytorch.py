"""Times PyTorch's attention as time-attention does ours: time_pytorch.py ROWS HEADS."""

import statistics
import sys
import time

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

CALLS = 5


def measure(operands, backend):
    start = time.perf_counter()
    with sdpa_kernel(backend):
        for _ in range(CALLS):
            torch.nn.functional.scaled_dot_product_attention(*operands)
    torch.cuda.synchronize()
    operations = 4 * CALLS * operands[0].numel() * operands[0].shape[2]
    return operations / (time.perf_counter() - start) / 1e12


def main():
    rows, heads = (int(it) for it in sys.argv[1:])
    shape = (1, rows, heads, 128)
    operands = [
        torch.randn(shape, dtype=torch.bfloat16, device="cuda").transpose(1, 2)
        for _ in range(3)
    ]
    backends = [SDPBackend.FLASH_ATTENTION, SDPBackend.CUDNN_ATTENTION]
    _, *turns = [[measure(operands, it) for it in backends] for _ in range(10)]
    for backend, rates in zip(backends, zip(*turns, strict=True), strict=True):
        print(f"PyTorch, {backend.name}: {statistics.median(rates):.0f} TFLOP/s")


if __name__ == "__main__":
    main()
