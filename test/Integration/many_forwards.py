"""Runs MiniMax-H3 at changing lengths on two threads: many_forwards.py ARTIFACT.

Prints the bytes in use on the heap after each 100 forwards.
"""

import ctypes
import gc
import sys
import threading
from pathlib import Path

import numpy as np
from h3_reference import TINY, make_input
from harness import PATIENCE
from model_api import Model, define, describe, on_threads

FIELDS = "arena ordblks smblks hblks mapped usmblks fsmblks used fordblks keepcost"
mallinfo = ctypes.CDLL(None).mallinfo2
mallinfo.restype = define(**dict.fromkeys(FIELDS.split(), ctypes.c_size_t))


def print_heap():
    gc.collect()
    counts = mallinfo()
    print(counts.used + counts.mapped)


together = threading.Barrier(2, print_heap, PATIENCE)

# Made beforehand, since NumPy keeps what it frees.
inputs = [
    make_input(*it) for it in np.random.default_rng(0).integers(1, 100, (1100, 3))
]
smallest = make_input(1, 1, 1)
calls = [[describe(*it) for it in tensors.items()] for tensors in inputs]


def run(communicator):
    model = Model().load(Path(sys.argv[1]), communicator, weights=bytes(TINY))
    for number, arguments in enumerate(calls, 1):
        model.call(*arguments)
        if number % 100 == 0:
            # The pool follows the last forwards, so end on the same small ones.
            for _ in range(3):
                model(smallest)
            together.wait()


on_threads(2, run)
