"""One attention of a parallelized model, whichever of its operands are split.

A record of the first forward says which operands are split. If queries and keys both
are, the attention runs over the shards: on our engines, or with the model's own kernel
between two exchanges. If only the keys are, the queries are split too, and the result
is gathered. If only the queries are, no rows travel. Masks are cut, gathered or
reordered to fit the rows as they then stand.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch

from seqpar._errors import Error
from seqpar._link import Link
from seqpar._ops import attention as attention_ops
from seqpar._ops.exchange import HEADS, ROWS, Move, exchange, find_box, gather
from seqpar._ops.plan import make_table
from seqpar._parallel.forward import RUNNING, Forward, Place, Site, find_checkpoint
from seqpar._parallel.streams import MIXED, PICKED, UNKNOWN, Shards, join_streams


class Call(NamedTuple):
    """The operands are [batch, rows, heads, channels]."""

    query: torch.Tensor
    key: torch.Tensor
    value: torch.Tensor
    mask: torch.Tensor | None
    """[batch, heads, queries, keys], of which any may be 1."""
    is_causal: bool
    scale: float | None
    dropout: float
    first_head: int = 0


Kernel = Callable[[Call], torch.Tensor]
"""Attention on one device."""


def swap_heads(
    query: torch.Tensor, key: torch.Tensor, value: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """Between our order of rows and heads, and PyTorch's."""
    return query.transpose(1, 2), key.transpose(1, 2), value.transpose(1, 2)


def adapt_function(function: Callable[..., torch.Tensor]) -> Kernel:
    """For a function like `scaled_dot_product_attention`."""

    def kernel(call: Call) -> torch.Tensor:
        query, key, value = swap_heads(*call[:3])
        if (group := query.shape[1] // key.shape[1]) > 1:
            key, value = (it.repeat_interleave(group, 1) for it in (key, value))
        return function(
            query,
            key,
            value,
            attn_mask=call.mask,
            dropout_p=call.dropout,
            is_causal=call.is_causal,
            scale=call.scale,
        ).transpose(1, 2)

    return kernel


def uses_engines(forward: Forward) -> bool:
    return forward.link.ring > 1 or isinstance(forward.attention, str)


def spell_out_causal(call: Call, queries: int, keys: int) -> Call:
    device, mask = call.query.device, call.mask
    visible = torch.ones(1, 1, queries, keys, dtype=torch.bool, device=device).tril()
    if mask is not None and mask.dtype != torch.bool:
        return call._replace(mask=mask.where(visible, -torch.inf), is_causal=False)
    return call._replace(
        mask=visible if mask is None else mask & visible, is_causal=False
    )


def run_engines(
    link: Link, call: Call, queries: Shards, keys: Shards, has_own_keys: bool
) -> torch.Tensor:
    if call.dropout:
        raise Error("dropout in an attention needs Ulysses alone, on PyTorch's kernels")
    if call.query.dtype == torch.float64:
        raise Error("attention in f64 needs Ulysses alone, on PyTorch's kernels")
    key_mask, bias = None, call.mask
    if bias is not None and has_own_keys:
        if bias.dtype == torch.bool and bias.shape[1] == 1:
            key_mask, bias = bias[:, 0, 0].expand(call.key.shape[:2]), None
        else:
            [bias] = gather(link, [bias], 3, keys.rows)
    if bias is not None:
        bias = bias.expand(*bias.shape[:3], keys.total)
    output: torch.Tensor = attention_ops.attention(
        *call[:3],
        make_table(0, queries.rows, keys.rows),
        link.number,
        "bshd",
        call.scale,
        call.is_causal,
        *(None, key_mask, -1, -1, bias, None, 0),
    )
    return output


def run_ulysses(
    link: Link,
    call: Call,
    queries: Shards,
    keys: Shards,
    has_own_keys: bool,
    kernel: Kernel,
) -> torch.Tensor:
    tensors, mask, dtype = list(call[:3]), call.mask, call.query.dtype
    all_heads, key_heads = call.query.shape[2], call.key.shape[2]
    if mask is not None and has_own_keys:
        tensors.append(mask.permute(0, 3, 1, 2).to(dtype))
    rows = [*queries.rows, *keys.rows * (len(tensors) - 1)]
    heads = [it.shape[2] for it in tensors]
    query, key, value, *arrived = exchange(
        tensors, link.number, rows, heads, ROWS, HEADS, "all_to_all"
    )
    own, read = (
        find_box(
            HEADS,
            Move(tuple(keys.rows), it, ROWS, HEADS),
            all_heads,
            link.size,
            link.rank,
        )
        for it in (all_heads, key_heads)
    )
    if mask is not None and has_own_keys:
        is_bool, mask = mask.dtype == torch.bool, arrived[0].permute(0, 2, 3, 1)
        mask = (mask != 0 if is_bool else mask).contiguous()
    elif mask is not None and mask.shape[1] != 1:
        mask = mask.narrow(1, own.head, own.heads)
    group = all_heads // key_heads
    if read.heads > 1 and read.heads * group != own.heads:
        # Some of a key head's query heads are on another rank.
        index = torch.arange(own.head, own.head + own.heads, device=key.device)
        key, value = (it[:, :, index // group - read.head] for it in (key, value))
    if own.heads:
        output = kernel(Call(query, key, value, mask, *call[4:7], own.head))
    else:
        # It depends on the exchange, so that the backward pass joins the others'.
        output = query[..., :1].expand(-1, -1, -1, value.shape[3])
    return exchange(  # type: ignore[no-any-return]
        [output.to(dtype)],
        link.number,
        queries.rows,
        [all_heads],
        HEADS,
        ROWS,
        "all_to_all",
    )[0]


def attend_on_shards(
    forward: Forward,
    call: Call,
    queries: Shards,
    keys: Shards,
    kernel: Kernel,
    is_mask_split: bool = False,
) -> torch.Tensor:
    """The ranks' rows meet in the order of the ranks, so a mask is put in that."""
    link, mask, has_own_keys = forward.link, call.mask, False
    if mask is not None:
        is_own = [
            mask.shape[dim] == it.rows[link.rank]
            and (
                mask.shape[dim] not in (1, it.total)
                or (is_mask_split and link.size > 1)
            )
            for dim, it in ((2, queries), (3, keys))
        ]
        has_own_keys = is_own[1] and (mask.shape[3] != 1 or mask.shape[2] == 1)
        if has_own_keys and mask.shape[2] != 1:
            raise Error(
                "a mask covers only this rank's queries and keys; pass it whole, "
                "or as a mask of keys"
            )
        for dim, shards in ((2, queries), (3, keys)):
            if dim == 2 and is_own[0] and is_mask_split and not has_own_keys:
                [mask] = gather(link, [mask], 2, queries.rows)
            elif mask.shape[dim] == 1 or (dim == 3 and has_own_keys):
                continue
            elif mask.shape[dim] != shards.total:
                raise Error(
                    f"a mask is {list(mask.shape)}, for an attention of "
                    f"{queries.total} queries and {keys.total} keys"
                )
            elif len(shards.streams) > 1:
                mask = mask.index_select(dim, shards.find_positions(mask.device))
            else:
                shards.require_order("a mask")
    call = call._replace(mask=mask)
    for shards in (queries, keys) if call.is_causal else ():
        shards.require_order("a causal attention")
    if call.is_causal and max(len(queries.streams), len(keys.streams)) > 1:
        if mask is not None:
            raise Error("a causal attention on joined streams cannot also have a mask")
        i, j = (it.find_positions(call.query.device) for it in (queries, keys))
        call = call._replace(mask=(j <= i[:, None])[None, None], is_causal=False)

    query, key, value = attention_ops.follow_autocast(*call[:3])
    if not query.dtype == key.dtype == value.dtype:
        raise Error(f"an attention has {query.dtype}, {key.dtype} and {value.dtype}")
    batch = max(query.shape[0], key.shape[0])
    query, key, value = (it.expand(batch, -1, -1, -1) for it in (query, key, value))
    call = Call(query, key, value, *call[3:])
    if uses_engines(forward):
        return run_engines(link, call, queries, keys, has_own_keys)
    if callable(forward.attention):
        kernel = adapt_function(forward.attention)
    return run_ulysses(link, call, queries, keys, has_own_keys, kernel)


def find_shards(
    forward: Forward, site: Site, operands: list[tuple[tuple[int, ...], int]]
) -> list[Shards]:
    """Takes the origin and the rows of each."""
    found = [forward.find_candidates(*it, is_joined=True) for it in operands]
    if all(len(it) == 1 for it in found):
        return [it[0] for it in found]
    return forward.plan_again(site, *operands)


def route(
    forward: Forward,
    site: Site,
    call: Call,
    record: tuple[tuple[int, ...], ...],
    kernel: Kernel,
) -> torch.Tensor:
    link, (of_query, of_key, of_mask) = forward.link, record
    if MIXED in of_query and MIXED not in of_key:
        # Its length may happen to fit on some ranks, and all must plan alike.
        of_query = (PICKED, *of_query[1:])
    queries, keys = (of_query, call.query.shape[1]), (of_key, call.key.shape[1])
    if MIXED in of_key and not forward.find_candidates(*keys, is_joined=True):
        raise Error(
            f"the keys of {site.name} join split rows with rows that every rank has; "
            "split those too"
        )
    if of_query and of_key:
        shards = find_shards(forward, site, [queries, keys])
        return attend_on_shards(
            forward, call, shards[0], shards[1], kernel, bool(of_mask)
        )
    if of_key:
        own = join_streams([queries[1]], link.size)
        call = call._replace(query=own.take_own(call.query, 1, link.rank))
        [of_keys] = find_shards(forward, site, [keys])
        output = attend_on_shards(forward, call, own, of_keys, kernel, bool(of_mask))
        return gather(link, [output], 1, own.rows)[0]
    has_rows = call.mask is not None and call.mask.shape[2] != 1 and not of_mask
    if of_query and (call.is_causal or has_rows):
        [own] = find_shards(forward, site, [queries])
        own.require_order("a mask")
        call = spell_out_causal(call, own.total, keys[1]) if call.is_causal else call
        if call.mask is not None and call.mask.shape[2] == own.total:
            call = call._replace(mask=own.take_own(call.mask, 2, link.rank))
    return kernel(call)


def attend(call: Call, kernel: Kernel) -> torch.Tensor:
    """Takes the place of `kernel` in the running forward, if there is one."""
    place = RUNNING.places[-1]
    forward, site = place.forward, place.site
    if forward is None or site is None:
        return kernel(call)
    key = (place.calls, *place.tensors)
    record = forward.find_record(site, key, 1, call.query, call.key, call.mask)
    place.calls += 1
    if place.checkpoint is not None and place.checkpoint != find_checkpoint():
        raise Error(
            f"{site.name} attends within a function that it checkpoints; "
            "checkpoint a call of the module"
        )
    if record is None:
        # Whole keys then count once for each rank, which only a mask would notice.
        if call.is_causal or call.mask is not None:
            raise Error(
                f"{site.name} attends under a mask, on a path that the first forward "
                "with such arguments did not take; call the model again"
            )
        record = (UNKNOWN, UNKNOWN, ())
    # The kernel's own calls are not the model's.
    RUNNING.enter(Place(None, None))
    try:
        with forward.paused():
            output = route(forward, site, call, record, kernel)
    finally:
        RUNNING.leave()
    return forward.mark(output, record[0])
