"""Attention over the rows of all ranks, on the runtime's engines.

The backward pass keeps nothing but the rank's own operands. One exchange brings it
the queries of its Ulysses group and the keys of the whole ring, for its own heads.
It computes the attention again there, and one more exchange returns the gradients.
"""

from typing import Any

import torch

from seqpar import _native
from seqpar._link import find_link
from seqpar._ops.exchange import HEADS, RING, ROWS, Move, find_box, run_exchange
from seqpar._ops.gradients import Masks, differentiate
from seqpar._ops.plan import read_table

Tensor = torch.Tensor


def to_layout(tensor: Tensor, source: str, target: str) -> Tensor:
    return tensor.permute([source.index(it) for it in target])


def choose_scale(scale: float | None, query: Tensor) -> float:
    return max(query.shape[3], 1) ** -0.5 if scale is None else scale


def allocate_output(query: Tensor, key: Tensor, value: Tensor, *_: Any) -> Tensor:
    return query.new_empty((*query.shape[:3], value.shape[3]))


@torch.library.custom_op("seqpar::attention", mutates_args=())
def attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    plan: Tensor,
    mesh: int,
    layout: str,
    scale: float | None,
    causal: bool,
    documents: Tensor | None,
    key_mask: Tensor | None,
    before: int,
    after: int,
    bias: Tensor | None,
    block_mask: Tensor | None,
    block_size: int,
) -> Tensor:
    """A bound of the window that is -1 is none."""
    link = find_link(mesh)
    block, queries, keys = read_table(plan)
    link.require_open(block)
    with link.user.refusing("attention"):
        output, view = allocate_output(query, key, value), link.device.view
        masks = [
            None if it is None else view(it)
            for it in (documents, key_mask, bias, block_mask)
        ]
        own = _native.Attention(
            queries,
            keys,
            link.rank,
            [view(to_layout(it, layout, "bshd")) for it in (query, key, value, output)],
            choose_scale(scale, query),
            causal,
            masks,
            before,
            after,
            block_size,
        )
    what = f"an attention in {own.signature}"
    if not block:
        what += f", on {queries} and {keys} rows"
    link.collectives.update(link.take_step(what, lambda it: it.attend(own), block))
    return output


@torch.library.custom_op("seqpar::attention_backward", mutates_args=())
def attention_backward(
    of_output: Tensor,
    needs_bias: bool,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    plan: Tensor,
    mesh: int,
    layout: str,
    scale: float | None,
    causal: bool,
    documents: Tensor | None,
    key_mask: Tensor | None,
    before: int,
    after: int,
    bias: Tensor | None,
    block_mask: Tensor | None,
    block_size: int,
) -> list[Tensor]:
    link = find_link(mesh)
    _, queries, keys = read_table(plan)
    tensors = [to_layout(it, layout, "bshd") for it in (query, key, value, of_output)]
    of_query = Move(tuple(queries), tensors[0].shape[2], ROWS, HEADS)
    of_key = Move(tuple(keys), tensors[1].shape[2], ROWS, RING)
    moves = [of_query, of_key, of_key, of_query]
    if key_mask is not None:
        tensors.append(key_mask[:, :, None, None].to(query.dtype))
        moves.append(of_key._replace(heads=1))
    tensors = [
        it.transpose(1, 2) for it in run_exchange(link, tensors, moves, "all_to_all")
    ]

    own, read = (
        find_box(it.target, it, of_query.heads, link.ulysses, link.rank)
        for it in (of_query, of_key)
    )
    if key_mask is not None:
        key_mask = tensors[4][:, 0, :, 0] != 0 if own.heads else None
    of_bias = []
    if needs_bias and bias is not None:
        of_bias.append(bias.new_zeros(bias.shape, dtype=torch.float32))
    heads = torch.arange(own.head, own.head + own.heads, device=query.device)
    with torch.autocast(query.device.type, enabled=False):
        sums = differentiate(
            tensors[:3],
            tensors[3],
            Masks(
                causal, documents, key_mask, before, after, bias, block_mask, block_size
            ),
            choose_scale(scale, query),
            own.row,
            slice(own.head, own.head + own.heads),
            heads // max(of_query.heads // max(of_key.heads, 1), 1) - read.head,
            of_bias[0] if of_bias else None,
        )
    sums = run_exchange(
        link,
        [it.transpose(1, 2).to(query.dtype) for it in sums],
        [it._replace(source=it.target, target=ROWS) for it in moves[:3]],
        "all_to_all",
    )
    results = [to_layout(it, "bshd", layout).contiguous() for it in sums]
    return results + [it.to(bias.dtype) for it in of_bias if bias is not None]


attention.register_fake(allocate_output)

# Places among the arguments of `attention`.
TENSORS, BIAS = (0, 1, 2, 3, 8, 9, 12, 13), 12


@attention_backward.register_fake
def shape_gradients(of_output: Tensor, needs_bias: bool, *inputs: Any) -> list[Tensor]:
    return [
        it.new_empty(it.shape) for it in [*inputs[:3], *[inputs[BIAS]] * needs_bias]
    ]


def remember(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.save_for_backward(*(inputs[it] for it in TENSORS))
    ctx.others = [None if i in TENSORS else it for i, it in enumerate(inputs)]


def pull_back(ctx: Any, of_output: Tensor) -> tuple[Tensor | None, ...]:
    inputs = list(ctx.others)
    for place, tensor in zip(TENSORS, ctx.saved_tensors, strict=True):
        inputs[place] = tensor
    found = attention_backward(of_output, ctx.needs_input_grad[BIAS], *inputs)
    by_place = dict(zip((0, 1, 2, BIAS), found, strict=False))
    return tuple(by_place.get(it) for it in range(len(inputs)))


attention.register_autograd(pull_back, setup_context=remember)


def follow_autocast(*operands: Tensor) -> list[Tensor]:
    """Casts as `scaled_dot_product_attention` would."""
    kind = operands[0].device.type
    if kind not in ("cpu", "cuda") or not torch.is_autocast_enabled(kind):
        return list(operands)
    dtype = torch.get_autocast_dtype(kind)
    return [it if it.dtype == torch.float64 else it.to(dtype) for it in operands]
