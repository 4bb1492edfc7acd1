"""The gradients of one rank's part of an attention, from those of PyTorch's.

The attention is computed again with `scaled_dot_product_attention`, and differentiated.
That needs a mask with an element for each score, for all masks but a causal one from
the first row on. So the queries are taken in chunks that bound its size, each with only
the keys that its window reaches, and the gradients of the chunks are summed in f32.
"""

from dataclasses import dataclass
from functools import partial

import torch
from torch.nn.functional import scaled_dot_product_attention

# Masks are made for as many queries at a time as have about so many scores.
SCORES_AT_A_TIME = 1 << 25
FEWEST_QUERIES = 64
# Fused kernels keep the logarithm of a row's sum, which a larger bias rounds away.
LARGEST_FUSED_BIAS = 1e3


@dataclass(frozen=True)
class Masks:
    """As the op takes them, but for a key mask that has the keys of all ranks."""

    causal: bool
    documents: torch.Tensor | None
    key_mask: torch.Tensor | None
    before: int
    after: int
    bias: torch.Tensor | None
    block_mask: torch.Tensor | None
    block_size: int

    def is_at_most_causal(self) -> bool:
        tensors = (self.documents, self.key_mask, self.bias, self.block_mask)
        return max(self.before, self.after) < 0 and all(it is None for it in tensors)

    def find_keys(self, queries: slice, keys: int) -> slice:
        after = 0 if self.causal else self.after
        stop = keys if after < 0 else min(queries.stop + after, keys)
        start = 0 if self.before < 0 else max(queries.start - self.before, 0)
        return slice(min(start, stop), stop)

    def find_visible(
        self, heads: slice, queries: slice, keys: slice, device: torch.device
    ) -> torch.Tensor:
        """By all but the bias."""
        i = torch.arange(queries.start, queries.stop, device=device)[:, None]
        j = torch.arange(keys.start, keys.stop, device=device)[None]
        visible = torch.ones(1, 1, 1, j.numel(), dtype=torch.bool, device=device)
        if self.causal or self.after >= 0:
            visible = visible & (j - i <= (0 if self.causal else self.after))
        if self.before >= 0:
            visible = visible & (i - j <= self.before)
        if self.documents is not None:
            find = partial(
                torch.bucketize, boundaries=self.documents.long(), right=True
            )
            visible = visible & (find(i) == find(j))
        if self.key_mask is not None:
            visible = visible & self.key_mask[:, None, None, keys]
        if (blocks := self.block_mask) is not None:
            blocks = blocks[:, heads] if blocks.shape[1] != 1 else blocks
            visible = visible & blocks[:, :, i // self.block_size, j // self.block_size]
        return visible


def take_part(
    table: torch.Tensor, heads: slice, queries: slice, keys: slice
) -> torch.Tensor:
    table = table[:, heads] if table.shape[1] != 1 else table
    return (table[:, :, queries] if table.shape[2] != 1 else table)[..., keys]


def has_huge_row(bias: torch.Tensor) -> bool:
    """As a padded query has, where the lowest float stands for hidden."""
    largest = bias.detach().amax(-1).nan_to_num(0, 0, 0)
    return bool((largest.abs() > LARGEST_FUSED_BIAS).any())


def differentiate(
    operands: list[torch.Tensor],
    of_output: torch.Tensor,
    masks: Masks,
    scale: float,
    first_query: int,
    heads: slice,
    key_heads: torch.Tensor,
    of_bias: torch.Tensor | None,
) -> list[torch.Tensor]:
    """Returns the gradients of the query, key and value, and adds to `of_bias`.

    All are [batch, heads, rows, channels], with the query heads `heads`. Each reads
    the one of `key_heads` at its place.
    """
    query, key, value = operands
    if masks.key_mask is not None:
        # A weight of zero would not keep a hidden NaN out.
        hidden = ~masks.key_mask[:, None, :, None]
        key, value = key.masked_fill(hidden, 0), value.masked_fill(hidden, 0)
    sums = [torch.zeros_like(it, dtype=torch.float32) for it in operands]
    is_plain = masks.is_at_most_causal() and not (masks.causal and first_query)
    rows, all_keys = query.shape[2], key.shape[2]
    scores_each = max(query.shape[:2].numel() * all_keys, 1)
    step = rows if is_plain else max(SCORES_AT_A_TIME // scores_each, FEWEST_QUERIES)

    def attend(mask: torch.Tensor | None, *inputs: torch.Tensor) -> torch.Tensor:
        q, k, v, *bias = inputs
        if k.shape[1] != q.shape[1]:
            k, v = k[:, key_heads], v[:, key_heads]
        if bias and mask is not None:
            mask = torch.where(mask, bias[0].to(q.dtype), -torch.inf)
        if mask is not None and mask.is_floating_point() and has_huge_row(mask):
            unfused = torch.ops.aten._scaled_dot_product_attention_math
            return unfused(q, k, v, mask, scale=scale)[0]  # type: ignore[no-any-return]
        causal = is_plain and masks.causal
        return scaled_dot_product_attention(q, k, v, mask, 0, causal, scale=scale)

    for start in range(0, rows if of_output.numel() else 0, max(step, 1)):
        own = slice(start, min(start + step, rows))
        queries = slice(first_query + own.start, first_query + own.stop)
        keys = masks.find_keys(queries, all_keys)
        if keys.start == keys.stop:
            continue
        parts = [own, keys, keys]
        inputs = [
            it[:, :, at] for it, at in zip((query, key, value), parts, strict=True)
        ]
        targets = [it[:, :, at] for it, at in zip(sums, parts, strict=True)]
        mask = None
        if not is_plain:
            mask = masks.find_visible(heads, queries, keys, query.device)
        if masks.bias is not None and mask is not None:
            bias = take_part(masks.bias, heads, queries, keys)
            if of_bias is not None:
                inputs.append(bias)
                targets.append(take_part(of_bias, heads, queries, keys))
            elif bias.dtype == torch.bool:
                mask = mask & bias
            else:
                mask = torch.where(mask, bias.to(query.dtype), -torch.inf)
        # Within an op, this works where `torch.autograd.grad` is switched off.
        pull_back = torch.func.vjp(partial(attend, mask), *inputs)[1]
        for target, it in zip(targets, pull_back(of_output[:, :, own]), strict=True):
            target += it
    return sums
