"""One of three ranks fails at each step in turn: failing_ranks.py FUNCTION FOLDER.

The time-out is longer than the tests' patience, so no error here comes from it. After
each failure the ranks meet in the caller's own group, which must have survived.
"""

import copy
import json
import os
import signal
import sys
import threading
import time
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import models
import pytest
import seqpar
import torch
import torch.distributed as dist
from seqpar import _device, _native, _transport
from seqpar._backend import meetings, programs, session, tracer

PLANTED = "a planted fault"


@contextmanager
def plant(owner, name, error, turn=0):
    """Has call number `turn` of a function fail on rank 1."""
    original, calls = getattr(owner, name), count()

    def fail(*args, **kwargs):
        if armed and next(calls) == turn:
            raise error
        return original(*args, **kwargs)

    armed = dist.get_rank() == 1
    setattr(owner, name, fail)
    try:
        yield
    finally:
        armed = False
        setattr(owner, name, original)


def attempt(body):
    """Returns what each rank has raised."""
    own = None
    try:
        body()
    except BaseException as error:
        own = type(error).__name__, str(error)
    outcomes = [None] * dist.get_world_size()
    dist.all_gather_object(outcomes, own)
    return outcomes


def expect_failure(outcomes, text=PLANTED, own=None):
    for rank, outcome in enumerate(outcomes):
        assert text in ": ".join(outcome or ()), (text, outcomes)
        if rank != 1 or own:
            assert outcome[0] == (own if rank == 1 else "Error"), outcomes


def check(compiled, model):
    torch.testing.assert_close(compiled(X), model(X), atol=1e-5, rtol=0)


def call_anew(model):
    # A new group has no instance yet.
    group = dist.new_group()
    return lambda: seqpar.compile(model, group=group)(X), group


def run_steps_of_the_first_call(model):
    steps = [
        (session, "choose_degrees"),
        (dist, "ProcessGroupGloo"),
        (_native, "Instance"),
        (tracer.Tracer, "call"),
        (programs, "find_artifact"),
        (_native, "Program"),
        (_native, "Weights"),
        (meetings, "describe_contents"),
        (_native, "Context"),
    ]
    for owner, name in steps:
        body, group = call_anew(model)
        with plant(owner, name, RuntimeError(PLANTED)):
            expect_failure(attempt(body))
        check(seqpar.compile(model, group=group), model)
    with plant(programs, "find_artifact", KeyboardInterrupt()):
        outcomes = attempt(lambda: seqpar.compile(model)(X))
    expect_failure(outcomes, "KeyboardInterrupt", "KeyboardInterrupt")
    return len(steps) + 1


def run_rounds_and_allocations(model):
    failures = 0
    for owner, name in [(_transport.Transport, "post"), (_device.Device, "allocate")]:
        for turn in count():
            with plant(owner, name, MemoryError(PLANTED), turn):
                outcomes = attempt(call_anew(model)[0])
            if not outcomes[1]:
                assert outcomes == [None] * 3
                break
            # A rank that has all it needs may finish.
            expect_failure([it or ("Error", PLANTED) for it in outcomes])
            failures += 1
    return failures


def run_recovery(model):
    lookup = torch.nn.Sequential(torch.nn.Embedding(5, 8), model)
    other, mesh = seqpar.compile(model), seqpar.Mesh()
    check(other, model)
    compiled, tokens = seqpar.compile(lookup), torch.tensor([[0, 1, 2, 3, 4, 9]])
    expect_failure(attempt(lambda: compiled(tokens)), "index 9")
    expect_failure(attempt(lambda: compiled(tokens % 5)), "beyond recovery")
    check(other, model)
    assert seqpar.stats(other)["compilations"] == 1
    torch.testing.assert_close(seqpar.compile(lookup)(tokens % 5), lookup(tokens % 5))

    def attend(mesh, rows=2, leaves=False, **options):
        with mesh.plan(2) as plan:
            if leaves:
                raise ValueError(PLANTED)
            plan.parallel_attention(*[torch.ones(1, rows, 3, 8)] * 3, **options)

    # All ranks make the same mistake, and so stay in step.
    expect_failure(attempt(lambda: attend(mesh, 3)), "the plan has 2")
    attend(mesh)
    is_odd = dist.get_rank() == 1
    for changes, text in [
        ({"rows": 3}, "the plan has 2"),
        ({"leaves": True}, PLANTED),
        ({"causal": True}, "passed another batch"),
    ]:
        mesh, own = seqpar.Mesh(), changes if is_odd else {}
        expect_failure(attempt(lambda: attend(mesh, **own)), text)  # noqa: B023
        check(other, model)
    expect_failure(attempt(lambda: seqpar.Mesh(ring=1 + is_odd)), "must be the number")
    check(other, model)

    # Rank 1 waits for the others, who come only once it has been interrupted.
    def interrupt():
        if is_odd:
            threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
            other(X)

    signal.signal(signal.SIGINT, signal.default_int_handler)
    assert attempt(interrupt) == [None, ("KeyboardInterrupt", ""), None]
    expect_failure(attempt(lambda: other(X)), "KeyboardInterrupt")
    check(seqpar.compile(model), model)


def run_plans_out_of_step(model):
    is_odd, x = dist.get_rank() == 1, torch.ones(1, 2, 3, 8)

    def attend(mesh, times=1, error=None):
        with mesh.plan(2) as plan:
            if error:
                raise error
            for _ in range(times):
                plan.parallel_attention(x, x, x)

    def use_other_plans(first, second):
        with first.plan(2) as one, second.plan(2) as other:
            (one, other)[is_odd].parallel_attention(x, x, x)

    outcomes = attempt(lambda: use_other_plans(seqpar.Mesh(), seqpar.Mesh()))
    expect_failure(outcomes, "out of step")

    outcomes = attempt(lambda: attend(seqpar.Mesh(), times=2 - is_odd))
    assert outcomes.pop(1) is None
    expect_failure(outcomes, "rank 1 has left the plan")

    # Rank 1 goes on to another mesh while the others still wait for it.
    for _ in range(5):
        first, second = seqpar.Mesh(), seqpar.Mesh()
        with pytest.raises(ValueError if is_odd else seqpar.Error, match=PLANTED):
            attend(first, error=is_odd and ValueError(PLANTED))
        attend(second)

    # No rank misses anything over this exception.
    with second.plan(2) as outer:
        with suppress(OSError), second.plan(2) as inner:
            inner.parallel_attention(x, x, x)
            if is_odd:
                raise OSError
        time.sleep(2 * is_odd)
        outer.parallel_attention(x, x, x)

    check(compiled := seqpar.compile(model), model)
    with plant(tracer.Tracer, "call", KeyboardInterrupt()):
        outcomes = attempt(lambda: compiled(X))
    expect_failure(outcomes, "KeyboardInterrupt", "KeyboardInterrupt")


def run_twins(model):
    twin = copy.deepcopy(model)
    next(iter(twin.parameters())).view(-1)[-1] += 1
    rank = dist.get_rank()
    for is_known in (False, True):
        pair = [seqpar.compile(it) for it in (model, twin)]
        if is_known:
            check(pair[0], model), check(pair[1], twin)
        with pytest.raises(seqpar.Error, match="called different models"):
            pair[rank % 2](X)
        check(pair[0], model), check(pair[1], twin)
    # A model that only one rank makes, and does not use, is no mistake.
    if rank == 0:
        seqpar.compile(twin)
    check(compiled := seqpar.compile(model), model)

    with pytest.raises(seqpar.Error, match=r"out of step: .*released"):
        seqpar.release(compiled) if rank == 2 else compiled(X)
    instances = compiled._seqpar.session.user.ranks.generation.instances
    for it in (*pair, compiled):
        assert len(instances) == 1
        seqpar.release(it)
    assert not instances
    check(compiled, model)
    assert seqpar.stats(compiled)["compilations"] == 2


if __name__ == "__main__":
    dist.init_process_group("gloo")
    torch.manual_seed(0)
    X = torch.randn(2, 7, 8)
    with torch.no_grad():
        result = globals()[sys.argv[1]](models.randomize(models.Block()))
    Path(sys.argv[2], str(dist.get_rank())).write_text(json.dumps(result))
    dist.barrier()
    dist.destroy_process_group()
