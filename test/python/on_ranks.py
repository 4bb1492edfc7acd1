"""What each process of torchrun does: on_ranks.py FUNCTION FOLDER."""

import copy
import json
import sys
from functools import partial
from pathlib import Path

import models
import pytest
import seqpar
import torch
import torch.distributed as dist
from harness import attend
from support import get_distance, to_numpy


def compare(compiled, model, arguments):
    ours, theirs = compiled(**arguments), model(**arguments)
    assert type(ours) is type(theirs)
    assert get_distance(to_numpy(ours), to_numpy(theirs)) < 2e-5
    assert compiled.collectives["lengths"] == 1
    assert compiled.collectives["all_to_all"] + compiled.collectives["shift"] > 0


def catch(function, *args, **kwargs):
    with pytest.raises(seqpar.Error) as raised:
        function(*args, **kwargs)
    return str(raised.value)


def run_drop_in(rank):
    model = models.make_h3()
    config = copy.deepcopy(dict(model.config))
    compiled = seqpar.compile(model, timeout=120)
    inputs = {rows: models.draw_h3(model, rows) for rows in (18, 19, 20)}
    errors = [catch(compiled, **inputs[18 + rank])]
    for rows in (18, 20, 18, 19):
        compare(compiled, model, inputs[rows])
    assert seqpar.stats(compiled)["compilations"] == 1

    wrong_calls = [
        inputs[19 + rank],
        {
            **inputs[18],
            "timestep": inputs[18]["timestep"].to([torch.float32, torch.float64][rank]),
        },
        {**inputs[18], **([{}, {"unknown": 1}][rank])},
    ]
    for arguments in wrong_calls:
        errors.append(catch(compiled, **arguments))
        compare(compiled, model, inputs[19])
    with torch.set_grad_enabled(rank == 1):
        errors.append(catch(compiled, **inputs[18]))
    compare(compiled, model, inputs[20])
    assert dict(model.config) == dict(compiled.config) == config
    return errors


def check_tables(plan, own, *operands):
    tables = {
        "bias": torch.randn(1, 6, 15, 15),
        "block_mask": (torch.arange(6) != 4).view(1, 6, 1, 1),
    }
    options = {"window": (4, None), "block_size": 64}
    run = partial(plan.parallel_attention, *(it[:, own] for it in operands))
    expected = attend(
        *(it.numpy() for it in operands),
        **{name: it.numpy() for name, it in tables.items()},
        **options,
    )
    torch.testing.assert_close(
        run(**tables, **options).double(),
        torch.from_numpy(expected[:, own]),
        atol=2e-5,
        rtol=0,
    )
    for changes, message in [
        ({"window": (-1, 0)}, "the window is (-1, 0)"),
        ({"bias": torch.ones(15, 15)}, "the bias has shape [15, 15]"),
        ({"block_size": 96}, "the block size of the block mask is 96"),
        ({"block_size": None}, "must be given together"),
    ]:
        assert message in catch(partial(run, **tables | options | changes))


def run_plain_calls(rank):
    rows = [5, 0, 7, 3]
    own = slice(sum(rows[:rank]), sum(rows[: rank + 1]))
    q, k, v = (
        torch.randn(2, 15, 6, 8),
        torch.randn(2, 15, 2, 8),
        torch.randn(2, 15, 2, 4),
    )
    documents, visible = (
        torch.tensor([0, 6, 15], dtype=torch.int32),
        torch.rand(2, 15) > 0.3,
    )
    expected = attend(
        q.numpy(), k.numpy(), v.numpy(), 0.3, True, documents.numpy(), visible.numpy()
    )
    errors = []
    for ring in (1, 2, 4):
        mesh = seqpar.Mesh(ring=ring, timeout=120)
        errors.append(catch(mesh.plan(rows[rank], agree={"step": rank // 3}).__enter__))
        with mesh.plan(rows[rank], agree={"step": 4}) as plan:
            assert (plan.rows, plan.offset) == (tuple(rows), own.start)
            for layout in ("bshd", "bhsd", "sbhd"):
                operands = [
                    torch.einsum(f"bshd->{layout}", it[:, own]).contiguous()
                    for it in (q, k, v)
                ]
                result = plan.parallel_attention(
                    *operands,
                    layout=layout,
                    scale=0.3,
                    causal=True,
                    documents=documents,
                    key_mask=visible[:, own],
                )
                result = torch.einsum(f"{layout}->bshd", result)
                torch.testing.assert_close(
                    result.double(),
                    torch.from_numpy(expected[:, own]),
                    atol=2e-5,
                    rtol=0,
                )
            check_tables(plan, own, q, k, v)
        assert "has ended" in catch(plan.parallel_attention, q, k, v)

    # As many bytes, in another shape.
    with seqpar.Mesh(timeout=120).plan(2) as plan:
        x = torch.ones(1, 2, 4, 8) if rank else torch.ones(2, 2, 4, 4)
        assert "passed another batch" in catch(plan.parallel_attention, x, x, x)
        assert "beyond recovery" in catch(plan.parallel_attention, x, x, x)
    return errors


if __name__ == "__main__":
    dist.init_process_group("gloo")
    torch.manual_seed(0)
    with torch.no_grad():
        messages = globals()[sys.argv[1]](dist.get_rank())
    Path(sys.argv[2], str(dist.get_rank())).write_text(json.dumps(messages))
    dist.barrier()
    dist.destroy_process_group()
