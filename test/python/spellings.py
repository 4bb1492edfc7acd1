"""Attention as models write it by hand.

Each takes q, k and v as [batch, 4 heads, rows, 4], and the padding as [batch, rows].
"""

import math

import torch
from torch import einsum, nn
from torch.nn import functional as F


def find_later(q):
    return torch.ones(q.shape[-2], q.shape[-2], dtype=torch.bool).triu(1)


def with_dropout(q, k, v, padding):
    scores = q @ k.transpose(-2, -1) / math.sqrt(q.shape[-1])
    scores.masked_fill_(find_later(q), -math.inf)
    return F.dropout(F.softmax(scores, -1), 0.1, training=False) @ v


def with_nan_in_padding(q, k, v, padding):
    hidden = padding[:, None, None]
    scores = (q * 0.5) @ k.masked_fill(hidden.mT, math.nan).mT
    return scores.masked_fill(hidden, -1e9).softmax(-1) @ v


def with_nan_under_two_masks(q, k, v, padding):
    hidden = padding[:, None, None]
    scores = q @ k.masked_fill(hidden.mT, math.nan).mT
    return scores.masked_fill(hidden | find_later(q), -1e9).softmax(-1) @ v


def with_repeated_heads(q, k, v, padding):
    k, v = (it[:, :2, None].expand(-1, -1, 2, -1, -1).reshape(q.shape) for it in (k, v))
    hidden = find_later(q) | padding[:, None, None]
    mask = torch.where(hidden, torch.finfo(q.dtype).min, 0)
    scores = torch.matmul(q, k.transpose(2, 3)) * 0.5 + mask
    return F.softmax(scores, -1, dtype=torch.float32).to(q.dtype) @ v


def with_groups(q, k, v, padding):
    scores = q.unflatten(1, (2, 2)) @ k[:, :2, None].mT / 2
    return (scores.softmax(-1) @ v[:, :2, None]).flatten(1, 2)


def with_groups_in_einsum(q, k, v, padding):
    scores = einsum("bhgid,bhjd->bhgij", q.unflatten(1, (2, 2)), k[:, :2]) / 2
    weights = scores.masked_fill(find_later(q), -1e9).softmax(-1)
    return einsum("bhgij,bhjd->bhgid", weights, v[:, :2]).flatten(1, 2)


def with_ellipsis(q, k, v, padding):
    weights = einsum("...id,...jd->...ij", q, k).softmax(-1)
    return einsum("...ij,...jd->...id", weights, v)


def with_heads_last(q, k, v, padding):
    weights = einsum("bhid,bhjd->bijh", q, k).softmax(2)
    return einsum("bijh,bhjd->bhid", weights, v)


def with_keys_first(q, k, v, padding):
    return (v.mT @ (k @ q.mT).softmax(-2)).mT


def with_baddbmm(q, k, v, padding):
    slopes = torch.arange(1, 5)[:, None, None] / 64
    bias = (slopes * torch.arange(q.shape[2])).repeat(q.shape[0], 1, 1)
    scores = bias.baddbmm(q.flatten(0, 1), k.flatten(0, 1).mT, alpha=0.5)
    return scores.softmax(-1).bmm(v.flatten(0, 1)).view(q.shape)


def with_empty_baddbmm(q, k, v, padding):
    """As diffusers' AttnProcessor."""
    queries, keys, values = (it.flatten(0, 1) for it in (q, k, v))
    unused = torch.empty(queries.shape[0], queries.shape[1], keys.shape[1])
    scores = torch.baddbmm(unused, queries, keys.mT, beta=0, alpha=0.5)
    return torch.bmm(scores.softmax(-1), values).unflatten(0, (-1, 4))


def with_own_softmax(q, k, v, padding):
    scores = q @ k.mT
    powers = torch.exp(scores - scores.max(-1, keepdim=True).values)
    return powers / powers.sum(-1, keepdim=True) @ v


def with_late_division(q, k, v, padding):
    scores = q @ k.mT
    powers = (scores - scores.amax(-1, keepdim=True)).exp()
    return powers @ v / powers.sum(-1)[..., None]


def with_epsilon(q, k, v, padding):
    scores = (q @ k.mT).masked_fill(find_later(q), -1e9)
    powers = (scores - scores.amax(-1, keepdim=True)).exp() * ~find_later(q)
    return powers / (powers.sum(-1, keepdim=True) + 1e-6) @ v


def with_log_softmax(q, k, v, padding):
    return (q @ k.mT).log_softmax(-1).exp() @ v


def with_logsumexp(q, k, v, padding):
    scores = q @ k.mT
    return (scores - scores.logsumexp(-1, keepdim=True)).exp() @ v


def with_nan_to_num(q, k, v, padding):
    scores = (q @ k.mT).masked_fill(padding[:, None, None], -math.inf)
    return scores.softmax(-1).nan_to_num() @ v


def with_zeroed_weights(q, k, v, padding):
    hidden = padding[:, None, None]
    weights = (q @ k.mT).masked_fill(hidden, -10000.0).softmax(-1)
    return weights.masked_fill(hidden, 0) @ v


def without_batch(q, k, v, padding):
    return v + (q[0, 0] @ k[0, 0].T).softmax(1) @ v[0, 0]


FUSED = [it for name, it in list(globals().items()) if name.startswith("with")]


def over_queries(q, k, v, padding):
    return (q @ k.mT).softmax(-2) @ v


def past_activation(q, k, v, padding):
    return (q @ k.mT).softmax(-1).square() @ v


def beside_other_use(q, k, v, padding):
    weights = (q @ k.mT).softmax(-1)
    return weights @ v + weights.amax(-1, keepdim=True)


def under_weak_mask(q, k, v, padding):
    return (q @ k.mT).masked_fill(padding[:, None, None], -1.0).softmax(-1) @ v


def shifted_by_hidden_keys(q, k, v, padding):
    scores = q @ k.mT
    powers = (scores - scores.amax(-1, keepdim=True)).exp() * ~find_later(q)
    return powers / powers.sum(-1, keepdim=True).clamp(min=1) @ v


def guarded_by_other_sum(q, k, v, padding):
    powers = (q @ k.mT).exp()
    has_keys = (powers * ~padding[:, None, None]).sum(-1, keepdim=True) > 0
    return torch.where(has_keys, powers / powers.sum(-1, keepdim=True), 0) @ v


NEAR_MISSES = [
    over_queries,
    past_activation,
    beside_other_use,
    under_weak_mask,
    shifted_by_hidden_keys,
    guarded_by_other_sum,
]


class Block(nn.Linear):
    def __init__(self, attend):
        super().__init__(16, 48)
        self.attend = attend

    def forward(self, x, padding):
        q, k, v = super().forward(x).unflatten(-1, (3, 4, 4)).permute(2, 0, 3, 1, 4)
        y = self.attend(q, k, v, padding)
        return x + y.transpose(1, 2).flatten(2) / 4


class Stack(nn.Module):
    def __init__(self, spellings):
        super().__init__()
        self.blocks = nn.ModuleList(map(Block, spellings))

    def forward(self, x, padding):
        for block in self.blocks:
            x = block(x, padding)
        return x


def draw(rows):
    """No key of the last sequence is visible."""
    padding = torch.arange(rows) >= torch.tensor([[rows], [rows - 3], [0]])
    return {"x": torch.randn(3, rows, 16), "padding": padding}
