"""Calls of each emitter. `x` is [batch, rows, 6], and `i` is [rows], from 0 to 4."""

import torch
from torch.nn import functional as f

TABLE = torch.tensor([1 + 2j, 3j, -1]).conj()


def elementwise(x, i):
    p = x.abs() + 0.5
    return [
        *(
            it(x)
            for it in (
                torch.neg,
                torch.square,
                torch.sigmoid,
                f.silu,
                f.relu,
                f.gelu,
                torch.exp,
                torch.expm1,
                torch.sin,
                torch.cos,
                torch.tanh,
                torch.erf,
                torch.floor,
                f.softplus,
                f.leaky_relu,
                f.elu,
                f.hardtanh,
                f.mish,
                torch.sign,
                torch.round,
                torch.ceil,
                torch.atan,
                torch.isnan,
                torch.isinf,
            )
        ),
        *(
            it(p)
            for it in (
                torch.log,
                torch.log1p,
                torch.log2,
                torch.sqrt,
                torch.rsqrt,
                torch.reciprocal,
            )
        ),
        f.gelu(x, approximate="tanh"),
        2 - x,
        torch.add(x, p, alpha=3),
        x / p,
        p**1.5,
        2**x,
        x**3,
        x.clamp(-0.5, 0.25),
        x.clamp(min=0),
        torch.maximum(x, -p),
        torch.minimum(x, x[:1]),
        torch.where(x > 0, x, 7),
        x.masked_fill((x < 0) & ~(x <= -1) | (x == 3), -2),
        x * i[:, None],
        x * x.shape[1],
        x * (x.shape[1] ** -0.5 + 1 / x.shape[0]),
        x.fmod(0.75),
        (x + 256).fmod(0.3),
        x % -0.75,
        x.float() // 0.1,
        x.float().div(p, rounding_mode="trunc"),
        torch.atan2(x, p),
        (x / i[:, None]).nan_to_num(posinf=3, neginf=-4),
        (x.float() + 1000).softmax(-1, dtype=torch.bfloat16).float().round(),
    ]


def integers(x, i):
    n = i - 2
    return [
        n // 2,
        n % 3,
        n / 4,
        n * n - 1,
        n**2,
        n.abs(),
        n != 0,
        n > 0.5,
        n.bool().logical_not(),
        n.int(),
        (x * 3).long(),
        torch.arange(x.shape[1]),
        torch.arange(2, x.shape[1] + 5, 3),
        (x > 0).sum(-1),
        torch.full((x.shape[1], 2), 3),
        i.new_ones(4),
        (n + 44).to(torch.int8) == 300,
        torch.arange(x.shape[1]) < x.shape[1] / 2,
        n.div(2, rounding_mode="trunc"),
        n ** (n - 1),
        (n & 5) ^ (i | 2),
        (n > 0) ^ (i > 3),
        (n << 31 * i) + (n >> 31 * i),
        (-i - 1).amax(0),
        (i + 1).min(),
        (i + 1).prod(),
        *(x > 0).max(1),
        *x.round().int().min(-1, keepdim=True),
        x.log().argmax(-1),
        x.argmin(),
        (x > 0).cumsum(1),
        (i + 1).cumprod(0),
        i.diff(prepend=i[:1] - 1),
    ]


def shapes(x, i):
    b, n, _ = x.shape
    return [
        x.reshape(b, -1),
        x.flatten(0, 1),
        x.view(b, n, 2, 3).transpose(1, 2),
        x.permute(2, 0, 1).reshape(3, 2, -1),
        x[:, None].expand(b, 4, n, 6),
        x[0],
        x[:, -1],
        x[:, 1:],
        x[:, :-1, ::2],
        x[:, -2:],
        x[:, ::2],
        *x.chunk(3, -1),
        *x.unbind(-1),
        torch.cat([x, x[:, :2].double()], 1),
        torch.stack([x, -x], -1),
        x.repeat(2, 1, 2),
        x.repeat_interleave(2, 1),
        f.pad(x, (1, 2, 0, 3), value=5),
        x[:1, :1, :1].squeeze(),
        x[:1, :1].reshape(1, 6) + 1,
        x.mT,
        x.flip(1),
        torch.arange(16.0)[(16 - n) // 2 :][:n],
        x[:, n - 12 :],
        f.pad(x, (0, 0, 0, 32 - n)),
        x[:, :0].reshape(b, 0, 2, 3),
        x.roll(1, 1),
        x[0].tril(),
        x[:, :0].chunk(2, -1)[1],
        (x[:, ::2] @ x[:, 1::2].mT).reshape(b, n // 2, (n + 1) // 2),
        x.transpose(1, 2).reshape(x.shape) + x,
        f.pad(x, (-1, 2, 1, -2)),
        f.pad(x, (2, 1), mode="reflect"),
        f.pad(x[:, None], (0, 1, 2, 0), mode="replicate"),
        f.interpolate(x[:, None], scale_factor=2),
        x.unfold(1, 3, 2),
        torch.linspace(0, n, 5),
        torch.eye(n),
    ]


def in_place(x, i):
    y = torch.empty_like(x)
    y[..., 0::2], y[..., 1::2] = x[..., :3], -x[..., 3:]
    y[:, 0] = 4
    y += 1
    f.dropout(y, 0.5, training=False).mul_(2)
    cache, masked, corners = x.clone(), x.clone(), x.clone()
    cache[:, i - 1] = -x
    masked[x[..., 0] > 0] = 3
    corners[i % 2, :, i] = x[0, :, :1]
    places = i[None, :, None].expand(2, -1, 3)
    return [
        y,
        cache,
        masked,
        corners,
        x.scatter(1, places, -x),
        x.scatter(-1, places, 7),
        x.masked_scatter(x > 0, -x),
    ]


def complex_numbers(x, i):
    z = torch.view_as_complex(x.unflatten(-1, (3, 2)))
    turns = torch.polar(x[0, :, :3].abs(), x[1, :, 3:])
    cache = torch.zeros_like(z)
    cache[:, 1:], cache[..., 0] = z[:, :-1], x[..., 0]
    results = [
        z * turns * TABLE,
        2 - z * 1j + x[..., :3] - turns.conj() / 2,
        torch.exp(-z),
        torch.complex(z.conj().imag, z.real).to(torch.complex128),
        torch.where(x[..., :3] > 0, z, 1j),
        torch.cat([z, x], -1),
        torch.stack(z.split([1, 1, 1], -1), -1),
        z.permute(-1, 0, 1).reshape(3, -1).t(),
        z[:, -1, None, ::2].expand(-1, 2, -1).repeat(1, 2, 1).flip(-1),
        z[:, i].transpose(-1, 0),
        z.gather(-2, i[None, :, None].expand(2, -1, 3)),
        f.pad(z, (1, 0), value=2),
        z * torch.full([3], 2 + 1j),
        cache,
    ]
    return [torch.view_as_real(it) for it in results]


def lookups(x, i):
    places = torch.arange(x.shape[1] - 1, -1, -1)
    return [
        x.index_select(1, i),
        x[:, i - 1],
        x[:, i, i],
        x[i % 2, :, -i],
        f.embedding(i, x[0]),
        x.gather(1, i[None, :, None].expand(2, -1, 3)),
        torch.zeros_like(x).index_copy(1, places, x),
    ]


def dense(x, i):
    w = x[0, :4]
    image = x[:, None]
    return [
        f.linear(x, w, w[:, 0]),
        x @ w.T,
        x @ x.mT,
        x @ w[0],
        w[0] @ w[1],
        torch.outer(w[0], x[0, :, 0]),
        torch.einsum("bnd,md->bmn", x, w),
        x.sum((0, 2)),
        x.sum(),
        x.mean(1, keepdim=True),
        x.mean(),
        x.amax(1),
        x.amin((0, -1)),
        x.softmax(1),
        f.layer_norm(x, [6], w[0], w[1]),
        f.layer_norm(x, [6]),
        f.rms_norm(x, [6]),
        x.var(-1),
        x.std(1, correction=0),
        x.log_softmax(-1),
        torch.addmm(w[:, 0], x[0], w.T),
        f.group_norm(x.mT, 2, w[0], w[1]),
        (x > 1).any(-1),
        (x > -2).all(1),
        f.normalize(x, dim=-1),
        f.conv1d(x.mT, w[..., None].expand(4, 6, 3), padding=1),
        f.conv2d(image, w.view(4, 1, 2, 3), w[:, 0], stride=(2, 1), dilation=(1, 2)),
        f.conv1d(x.mT, w.view(4, 3, 2), w[:, 0], groups=2),
        f.conv1d(x[0].T, w.view(12, 1, 2), padding="same", dilation=2, groups=6),
        f.avg_pool1d(x.mT, 3, 2, 1, ceil_mode=True, count_include_pad=False),
        f.avg_pool2d(image, 3, 2, 1),
        f.max_pool2d(image - 9, (3, 2), padding=1),
        f.adaptive_avg_pool2d(image, (4, 3)),
        x.cumsum(1),
    ]


def attention(x, i):
    heads = x.unflatten(-1, (2, 3)).transpose(1, 2)
    visible = (i != 1)[None, None, None] | (torch.arange(i.shape[0]) == 0)
    attend = f.scaled_dot_product_attention
    return [
        attend(heads, heads, -heads, visible, scale=0.2),
        attend(x, x, -x, is_causal=True),
        attend(heads, heads, heads, i[:, None] > i),
        attend(heads, heads[:, 1:], heads[:, 1:], i.float()[None], enable_gqa=True),
        attend(heads, heads[:, :, :3], heads[:, :, :3]),
        attend(heads, heads[:, :1], heads[:, 1:], is_causal=True, enable_gqa=True),
        attend(heads, heads[:1], heads[:1], x[:, None, None, :, 0] > -1),
        attend(heads[:, :1], heads, -heads),
        attend(heads[:, None], heads[None], heads[None]),
        attend(x.double(), x.double(), -x.double(), i[:, None] > i).float(),
    ]
