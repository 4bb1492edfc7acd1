"""The plan and its attention as ops of PyTorch: gradients, opcheck and compiling."""

import random

import pytest
import seqpar
import torch
import torch.distributed as dist
from ranks import assert_same, average, catch, run_ranks
from seqpar._ops import gradients
from torch.utils.checkpoint import checkpoint


def draw_masks(draw, batch, heads, rows):
    blocks = -(-rows // 64)
    cuts = sorted(draw.randint(0, rows) for _ in range(2))
    masks = {
        "causal": True,
        "window": (draw.choice([None, 0, 3]), draw.choice([None, 2])),
        "documents": torch.tensor([0, *cuts, rows], dtype=torch.int32),
        "key_mask": torch.rand(batch, rows) < 0.7,
        "bias": torch.randn(
            draw.choice([1, batch]), draw.choice([1, heads]), rows, rows
        ),
        "block_mask": torch.rand(1, draw.choice([1, heads]), blocks, blocks) < 0.7,
    }
    chosen = {name: it for name, it in masks.items() if draw.random() < 0.25}
    return chosen | ({"block_size": 64} if "block_mask" in chosen else {})


def attend_in_f64(query, key, value, masks):
    """Written out, with none of PyTorch's attention."""
    group, rows = query.shape[2] // key.shape[2], query.shape[1]
    key, value = (it.double().repeat_interleave(group, 2) for it in (key, value))
    scores = torch.einsum("bihd,bjhd->bhij", query.double(), key)
    scores = scores / query.shape[3] ** 0.5 + masks.get("bias", 0)
    i, j = torch.arange(rows)[:, None], torch.arange(rows)[None]
    visible = torch.ones_like(scores, dtype=torch.bool)
    before, after = masks.get("window", (None, None))
    visible &= i - j <= (rows if before is None else before)
    visible &= j - i <= (0 if "causal" in masks else rows if after is None else after)
    for start in masks.get("documents", ()):
        visible &= (i < start) == (j < start)
    if "key_mask" in masks:
        visible &= masks["key_mask"][:, None, None]
    if "block_mask" in masks:
        visible &= masks["block_mask"][:, :, i // 64, j // 64]
    weights = scores.masked_fill(~visible, -1e300).softmax(-1) * visible
    return torch.einsum("bhij,bjhd->bihd", weights, value)


def check_drawn_case(mesh, seed):
    draw, rank = random.Random(seed), dist.get_rank()
    torch.manual_seed(seed)
    lengths = [draw.choice([0, 1, 5, 9, 70]) for _ in range(dist.get_world_size())]
    lengths[draw.randrange(len(lengths))] += 1
    batch, key_heads, rows = draw.randint(1, 2), draw.randint(1, 3), sum(lengths)
    heads, channels = key_heads * draw.randint(1, 3), draw.choice([4, 24])
    wholes = [
        torch.randn(batch, rows, it, channels, requires_grad=True)
        for it in (heads, key_heads, key_heads)
    ]
    masks, of_output = draw_masks(draw, batch, heads, rows), torch.randn_like(wholes[0])
    if "bias" in masks:
        wholes.append(masks["bias"].requires_grad_())
    output = attend_in_f64(*wholes[:3], masks)
    wanted = torch.autograd.grad(output, wholes, of_output.double())

    def take(tensor):
        return tensor.split(lengths, 1)[rank]

    if "key_mask" in masks:
        masks["key_mask"] = take(masks["key_mask"])
    with mesh.plan(lengths[rank]) as plan:

        def attend(*operands):
            return plan.parallel_attention(*operands, **masks)

        operands = map(take, wholes[:3])
        if seed % 3:
            own = attend(*operands)
        else:
            own = checkpoint(attend, *operands, use_reentrant=False)
    assert_same(own, take(output).float())
    found = torch.autograd.grad(own, wholes, take(of_output))
    assert_same([average(it) * len(lengths) for it in found], wanted)


def check_drawn_gradients(ring):
    # So that the longer cases take several chunks of queries.
    gradients.SCORES_AT_A_TIME = 1
    mesh = seqpar.Mesh(ring=ring, timeout=60)
    for seed in range(40):
        try:
            with torch.enable_grad():
                check_drawn_case(mesh, 100 * ring + seed)
        except Exception as error:
            error.add_note(f"seed {seed}")
            raise


@pytest.mark.parametrize(("size", "ring"), [(1, 1), (3, 1), (3, 3), (4, 2)])
def test_gradients_agree_with_f64_on_drawn_shapes(size, ring):
    run_ranks(size, check_drawn_gradients, ring)


def check_ops():
    mesh, rows = seqpar.Mesh(timeout=60), 4 + dist.get_rank()
    ops, number = torch.ops.seqpar, mesh._link.number
    planning = (number, rows, rows, '["step"]', [3])
    torch.library.opcheck(ops.plan, planning)
    with torch.enable_grad():
        operands = [torch.randn(2, rows, 3, 8, requires_grad=True) for _ in range(3)]
        bias = torch.randn(1, 3, 9, 9, requires_grad=True)
        for masks in [
            (False, None, None, -1, -1, None, None, 0),
            (True, None, torch.rand(2, rows) < 0.8, 3, -1, bias, None, 0),
        ]:
            settings = (ops.plan(*planning), number, "bshd", None)
            torch.library.opcheck(ops.attention, (*operands, *settings, *masks))
        for target in ("heads", "whole"):
            torch.library.opcheck(
                ops.exchange,
                (operands[:1], number, [4, 5], [3], "rows", target, "all_to_all"),
            )


def test_ops_pass_opcheck():
    run_ranks(2, check_ops)


def check_compiled():
    mesh = seqpar.Mesh(ring=2, timeout=60)

    def block(plan, x):
        return x + plan.parallel_attention(x, x, x, window=(3, 1))

    def forward(x):
        with mesh.plan(x.shape[1], agree={"batch": x.shape[0]}) as plan:
            return block(plan, block(plan, x))

    options = {"fullgraph": True, "dynamic": True, "backend": "aot_eager"}
    whole, part = torch.compile(forward, **options), torch.compile(block, **options)
    for rows in (5, 9, 6):
        x = torch.randn(2, rows + dist.get_rank(), 3, 8, requires_grad=True)
        with torch.enable_grad():
            with mesh.plan(x.shape[1]) as plan:
                in_parts = part(plan, part(plan, x))
            outputs = [forward(x), whole(x), in_parts]
            wanted, *others = (
                (it, torch.autograd.grad(it.square().sum(), x)) for it in outputs
            )
        assert_same(others, [wanted] * 2)
    assert torch._dynamo.utils.counters["stats"]["unique_graphs"] <= 4


def test_plan_and_attention_compile_as_full_graphs():
    run_ranks(2, check_compiled)


def check_all_reduce():
    rank = dist.get_rank()
    with seqpar.Mesh(timeout=60).plan(1) as plan:
        assert plan.all_reduce(rank + 0.5) == 4.5
        assert plan.all_reduce(torch.tensor(rank**2), "mean") == 5 / 3
        assert plan.all_reduce(torch.tensor([rank, -rank]), "max").tolist() == [2, 0]
        assert not plan.all_reduce(torch.tensor(rank != 1), "min")
        assert "not sum, mean, max or min" in catch(plan.all_reduce, 1, "product")
    assert "the plan has ended" in catch(plan.all_reduce, 1)


def test_ranks_agree_on_a_value():
    run_ranks(3, check_all_reduce)
