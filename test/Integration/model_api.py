"""The C API of libSeqparModel, through ctypes."""

import ctypes as c
import queue
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from harness import TOOLS

DTYPES = {"F32": np.float32, "I32": np.int32, "I64": np.int64}
NAMES = {np.dtype(it): name.encode() for name, it in DTYPES.items()}


def define(**fields):
    return type("Struct", (c.Structure,), {"_fields_": list(fields.items())})


Message = define(peer=c.c_int32, data=c.c_void_p, size=c.c_size_t)
Start = c.CFUNCTYPE(c.c_void_p, c.c_void_p, *[c.POINTER(Message), c.c_size_t] * 2)
Finish = c.CFUNCTYPE(c.c_void_p, c.c_void_p, c.c_double)
Abort = c.CFUNCTYPE(None, c.c_void_p, c.c_char_p)
Communicator = define(
    rank=c.c_int32,
    ranks=c.c_int32,
    user=c.c_void_p,
    start=Start,
    finish=Finish,
    abort=Abort,
)
# As in release 0.1, which most tests stay with.
Options = define(
    size=c.c_size_t,
    weights=c.c_char_p,
    communicator=c.POINTER(Communicator),
    timeout=c.c_double,
    threads=c.c_int32,
    check_inputs=c.c_int32,
    local_rank=c.c_int32,
    stream=c.c_void_p,
    nccl=c.c_void_p,
)
SharingOptions = define(**dict(Options._fields_), instance=c.c_void_p)
Allocate = c.CFUNCTYPE(c.c_void_p, c.c_void_p, c.c_size_t)
Release = c.CFUNCTYPE(None, c.c_void_p, c.c_void_p, c.c_size_t)
Allocator = define(user=c.c_void_p, allocate=Allocate, release=Release)
InstanceOptions = define(
    size=c.c_size_t,
    device=c.c_char_p,
    communicator=c.POINTER(Communicator),
    timeout=c.c_double,
    threads=c.c_int32,
    local_rank=c.c_int32,
    stream=c.c_void_p,
    nccl=c.c_void_p,
    allocator=c.POINTER(Allocator),
    attention=c.c_char_p,
)
Named = define(
    name=c.c_char_p,
    data=c.c_void_p,
    dtype=c.c_char_p,
    rank=c.c_int64,
    sizes=c.POINTER(c.c_int64),
    strides=c.POINTER(c.c_int64),
)

library = c.CDLL(TOOLS.parent / "lib" / "libSeqparModel.so")
library.seqparModelCreate.restype = c.c_void_p
library.seqparModelGetError.restype = c.c_char_p
library.seqparInstanceCreate.restype = c.c_void_p
library.seqparInstanceGetError.restype = c.c_char_p
TIMED_OUT = c.create_string_buffer(b"nothing arrived")


class ModelError(Exception):
    pass


def describe(name, array, **changes):
    fields = {
        "name": name.encode(),
        "data": array.ctypes.data,
        "dtype": NAMES[array.dtype],
        "rank": array.ndim,
        "sizes": (c.c_int64 * array.ndim)(*array.shape),
    }
    return Named(**fields | changes)


def to_array(named):
    shape, dtype = named.sizes[: named.rank], np.dtype(DTYPES[named.dtype.decode()])
    size = int(np.prod(shape)) * dtype.itemsize
    return np.frombuffer(c.string_at(named.data, size), dtype).reshape(shape)


class Instance:
    def __init__(self, communicator=None, allocator=None, **options):
        self.handle = c.c_void_p(library.seqparInstanceCreate())
        self.options = InstanceOptions(
            size=c.sizeof(InstanceOptions),
            communicator=communicator and c.pointer(communicator),
            allocator=allocator and c.pointer(allocator),
            **options,
        )
        if library.seqparInstanceOpen(self.handle, c.byref(self.options)) != 0:
            raise ModelError(library.seqparInstanceGetError(self.handle).decode())

    def __del__(self):
        library.seqparInstanceDestroy(self.handle)

    def load(self, artifact, **options):
        return Model().load(artifact, instance=self.handle, **options)


class Model:
    def __init__(self):
        self.handle = c.c_void_p(library.seqparModelCreate())

    def __del__(self):
        library.seqparModelDestroy(self.handle)

    def check(self, status):
        if status != 0:
            raise ModelError(library.seqparModelGetError(self.handle).decode())

    def load(self, artifact, communicator=None, **options):
        self.communicator = communicator and c.pointer(communicator)
        kind = SharingOptions if "instance" in options else Options
        options = {
            "size": c.sizeof(kind),
            "communicator": self.communicator,
            **options,
        }
        self.check(
            library.seqparModelLoad(
                self.handle, bytes(artifact), c.byref(kind(**options))
            )
        )
        return self

    def fetch(self, function, *arguments):
        first, count = c.POINTER(Named)(), c.c_size_t()
        self.check(function(self.handle, *arguments, c.byref(first), c.byref(count)))
        return first[: count.value]

    def get_arguments(self, entry=None):
        return self.fetch(library.seqparModelGetArguments, entry)

    def call(self, *arguments, entry=None):
        array = (Named * len(arguments))(*arguments)
        return self.fetch(library.seqparModelCall, entry, array, c.c_size_t(len(array)))

    def call_with_weights(self, arguments, weights):
        arrays = [(Named * len(it))(*it) for it in (arguments, weights)]
        pairs = [part for it in arrays for part in (it, c.c_size_t(len(it)))]
        return self.fetch(library.seqparModelCallWithWeights, None, *pairs)

    def __call__(self, tensors, entry=None):
        results = self.call(*(describe(*it) for it in tensors.items()), entry=entry)
        return {it.name.decode(): to_array(it) for it in results}

    def is_ready(self):
        return library.seqparModelIsReady(self.handle) == 1


def connect(rank, queues):
    pending, reasons = [], []

    def start(_, sends, num_sends, receives, num_receives):
        for it in sends[:num_sends]:
            queues[rank][it.peer].put(c.string_at(it.data, it.size))
        pending[:] = receives[:num_receives]

    def finish(_, timeout):
        try:
            for it in pending:
                c.memmove(it.data, queues[it.peer][rank].get(timeout=timeout), it.size)
        except queue.Empty:
            return c.addressof(TIMED_OUT)

    abort = Abort(lambda _, reason: reasons.append(reason.decode()))
    communicator = Communicator(
        rank, len(queues), None, Start(start), Finish(finish), abort
    )
    communicator.reasons = reasons
    return communicator


def on_threads(ranks, body):
    """Returns what `body` does with the communicator of each rank."""
    queues = [[queue.SimpleQueue() for _ in range(ranks)] for _ in range(ranks)]
    with ThreadPoolExecutor(ranks) as pool:
        return list(pool.map(body, [connect(it, queues) for it in range(ranks)]))
