"""Random modules that keep state, against eager PyTorch over a sequence of calls.

    stateful_modules.py FIRST_SEED COUNT [RANKS]

A forward is a few drawn statements around attentions. Between calls, the caller changes
attributes, weights and hooks, and passes arguments that share memory. After each call
the results, the state and the arguments must agree, and so must which share memory.
"""

import copy
import random
import sys
import warnings
from types import SimpleNamespace

import seqpar
import torch
from models import Block
from ranks import assert_same, run_ranks
from torch import nn
from torch.utils._pytree import tree_leaves

CALLS = 7

# `x` and `y` are arguments of one shape, `memo` is a dict, and `h` is the stream.
STATEMENTS = [
    "self.step += 1; h = h + self.step / 8",
    "self.step += 1; h = -h if self.step % 2 else h",
    "self.gain *= 0.9; h = h * self.gain",
    "h = h * self.config.rope['factor']",
    "h = h.flip(1) if self.is_flipped else h",
    "h = self.activation(h)",
    "h = self.linear(h)",
    "h = h + self.total; self.total += h.mean((0, 1))",
    "self.total = self.total * 0.5 + h[0, 0]; h = h - self.total",
    "self.total[1::2] = h[0, -1, ::2]; h = h + self.total",
    "self.linear.bias.mul_(0.5); h = self.linear(h)",
    "h = h if self.last is None else h + self.last.mean(1, True); self.last = h",
    "self.last = h[:, :2]",
    "self.history.append(h.mean(1)); h = h + self.history[0][:, None]; "
    "del self.history[:-2]",
    "memo['sum'] = memo.get('sum', 0) + h.mean(); h = h + memo['sum']",
    "memo['cache'].index_copy_(1, torch.tensor([2, 0]), h[:1, :2])",
    "memo['cache'][:, 1] = h[:1, 0]; h = h + memo['cache'].sum(1)",
    "x.mul_(0.5); h = h + y",
    "y[:, 0] = h[:, 1]; h = h + x",
    "y += h; h = h - x / 2",
    "h = h + (1 if x is y else y)",
    "view = h[..., :4]; h = h * 2; view.add_(1); extra.append(view)",
    "h = h + 0; h.transpose(0, 1)[0].zero_()",
    "h = h + 0; torch.dropout(h, 0.5, False).type_as(x).add_(1)",
    "extra += [h, h[:, 1:], h.clone()]",
    "extra += [x, y.transpose(1, 2), self.total]",
    "h = h + h.sort(1).values",
    "h = h * 0.5 if h.sum() > 0 else h + 1",
    "h = h + torch.rand_like(h)",
    "h = h * scale",
    "self.step = (self.step * 6364136223846793005 + 1) % 97; h = h + self.step % 3",
    "self.total.data = self.total + h[0, 1]",
    "x.mul_(2); extra += [y[:], x[:, 1:]]",
]


def replace_weight(model, _):
    model.linear.weight = nn.Parameter(torch.randn(8, 8).T / 3)


def swap_data(model, _):
    model.blocks[0].weight.data = torch.randn(24, 8) / 3


def load_weights(model, _):
    model.load_state_dict({name: -it for name, it in model.state_dict().items()})


def add_hook(model, draw):
    owner, factor = draw.choice([model, model.linear, *model.blocks]), draw.random()
    owner.register_forward_pre_hook(lambda _, args: (args[0] * factor, *args[1:]))


CHANGES = [
    replace_weight,
    swap_data,
    load_weights,
    add_hook,
    lambda model, _: model.blocks[1].bias.mul_(-2),
    lambda model, _: model.total.add_(1),
    lambda model, _: model.history.clear(),
    lambda model, _: model.last is None or model.last.mul_(3),
    lambda model, draw: model.config.rope.update(factor=draw.random()),
    lambda model, draw: setattr(model, "step", draw.randrange(4)),
    lambda model, draw: setattr(model, "gain", draw.random()),
    lambda model, _: setattr(model, "is_flipped", not model.is_flipped),
    lambda model, _: setattr(model, "activation", nn.Softsign()),
    lambda model, _: setattr(model.blocks[1], "weight", model.blocks[0].weight),
]

# Each makes `x` and `y` from one tensor with rows to spare.
ARGUMENTS = [
    lambda base: (base[:, 1:].clone(), base[:, :-1].clone()),
    lambda base: (base[:, 1:].clone(), base[:, :-1].mT.contiguous().mT),
    lambda base: (base, base),
    lambda base: (base, base.view_as(base)),
    lambda base: (base[:, 1:], base[:, :-1]),
]


class Stateful(nn.Module):
    def __init__(self):
        super().__init__()
        self.blocks = nn.ModuleList([Block(), Block()])
        self.linear, self.activation = nn.Linear(8, 8), nn.Tanh()
        self.total = nn.Buffer(torch.zeros(8))
        self.step, self.gain, self.is_flipped = 0, 1.0, False
        self.last, self.history = None, []
        self.config = SimpleNamespace(rope={"factor": 0.5})

    def list_state(self):
        numbers = torch.tensor([self.step, self.gain])
        return [numbers, self.last, self.history, *self.parameters(), self.total]


def draw_source(draw):
    lines = draw.sample(STATEMENTS, 5)
    for block in range(2):
        lines.insert(draw.randint(0, len(lines)), f"h = self.blocks[{block}](h)")
    lines = ["h, extra = x + y, []", *lines, "return h, extra"]
    return "\n    ".join(["def forward(self, x, y, memo, scale):", *lines])


def describe_sharing(tree):
    tensors = [it for it in tree_leaves(tree) if torch.is_tensor(it)]
    storages = [it.untyped_storage().data_ptr() for it in tensors]
    return [storages.index(it) for it in storages]


def play(seed, model, call):
    """Yields all that the caller can see after each call."""
    draw, memo = random.Random(seed), {"cache": torch.zeros(1, 3, 8)}
    for turn in range(CALLS):
        torch.manual_seed(seed * CALLS + turn)
        for change in draw.sample(CHANGES, draw.choice([0, 0, 1, 2])):
            change(model, draw)
        x, y = draw.choice(ARGUMENTS)(torch.randn(2, draw.choice([5, 8, 11]), 8))
        results = call(x, y, memo, draw.choice([0.5, 1.5]))
        yield [results, x, y, memo, model.list_state(), torch.rand(2)]


def check(seed):
    """Returns how many of the calls ran a compiled part."""
    warnings.simplefilter("ignore")
    torch._dynamo.reset()
    torch.manual_seed(seed)
    source, names = draw_source(random.Random(seed)), {"torch": torch}
    exec(source, names)
    theirs = type("Drawn", (Stateful,), {"forward": names["forward"]})()
    ours = copy.deepcopy(theirs)
    compiled, count = seqpar.compile(ours, timeout=120), 0
    pairs = zip(play(seed, ours, compiled), play(seed, theirs, theirs), strict=True)
    try:
        for found, wanted in pairs:
            assert_same(found, wanted, 1e-4)
            assert describe_sharing(found) == describe_sharing(wanted)
            count += compiled.collectives["all_gather"] > 0
    except Exception as error:
        error.add_note(f"with the seed {seed} and\n{source}")
        raise
    return count


def check_seeds(seeds):
    counts = [check(it) for it in seeds]
    print(f"{sum(counts)} of {CALLS * len(seeds)} calls ran compiled code")
    assert sum(counts) > CALLS * len(seeds) / 2


if __name__ == "__main__":
    first, count, ranks = [*map(int, sys.argv[1:]), 1][:3]
    run_ranks(ranks, check_seeds, range(first, first + count))
