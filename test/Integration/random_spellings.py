"""Random ways to write attention in linalg: random_spellings.py FIRST COUNT.

Each is run raised on three ranks, and as it is written on one. For the latter, the
entry also returns the scores, which keeps the pass away.

The axes are b (batch), h (key heads), g (group), q (queries), k (keys), and d and e
(channels of the keys and of the values).
"""

import math
import sys
import tempfile
from pathlib import Path
from random import Random

import numpy as np
from harness import Program, attend, random, tool
from linalg_writer import Tensor, Writer
from numpy.testing import assert_allclose

ROWS = 7
NEAR_MISSES = [
    "softmax over the queries",
    "softmax over two axes",
    "activation before the softmax",
    "activation after the softmax",
    "sum of other scores",
    "mask after the softmax",
    "no division",
]


class Spelling(Writer):
    def __init__(self, seed, miss=None):
        draw = Random(seed)
        self.rows = draw.choice([ROWS, f"%n{seed}"])
        sizes = {it: draw.choice([1, 2, 3]) for it in "bhg"}
        sizes |= {"q": self.rows, "k": self.rows, "d": 4, "e": draw.choice([3, 4])}
        sizes["h"] += miss == "softmax over two axes"
        sizes["c"] = sizes["h"] * (sizes["g"] + 2)
        super().__init__(draw, f"s{seed}_", sizes)
        self.seed, self.miss, self.masks = seed, miss, {}
        self.inputs, self.arguments = {}, []
        self.scale = draw.choice([0.5, 0.3, 1.0])
        self.result = self.write_attention()

    def add_argument(self, name, axes, values=None, element="f32", mark=""):
        name = f"{name}{self.seed}"
        shape = [ROWS if it in "qk" else self.sizes[it] for it in axes]
        self.inputs[name] = random(*shape, seed=self.seed) if values is None else values
        kind = self.get_type(axes, element)
        self.arguments.append(f'%{name}: {kind} {{seqpar.name = "{name}"{mark}}}')
        return Tensor(f"%{name}", axes, element), self.inputs[name]

    def write_operands(self):
        x, values = self.add_argument("x", "bqcd", mark=", seqpar.sequence = 1")
        if self.rows != ROWS:
            one, kind = self.emit("arith.constant 1 : index"), self.get_type(x.axes)
            self.lines.append(f"{self.rows} = tensor.dim {x.name}, {one} : {kind}")
        first, operands, self.operands = 0, [], []
        for groups in (["b", "q", "hg", "d"], [*"bkhd"], [*"bkhe"]):
            heads = math.prod(self.sizes[it] for it in groups[2])
            size = self.sizes[groups[3]]
            name = self.emit(
                f"tensor.extract_slice {x.name}[0, 0, {first}, 0] "
                f"[{self.sizes['b']}, {self.rows}, {heads}, {size}] [1, 1, 1, 1] : "
                f"{self.get_type(x.axes)} to {self.get_type(groups)}"
            )
            is_plain = groups[2] == "h"
            own = (
                Tensor(name, "".join(groups)) if is_plain else self.expand(name, groups)
            )
            if is_plain and self.draw.random() < 0.5:
                own = self.arrange(own, own.axes.replace("h", "hg"))
            operands.append(own)
            self.operands.append(values[:, :, first : first + heads, :size])
            first += heads
        return operands

    def number(self, value):
        return self.full("", value)

    def multiply(self, tensor, factor):
        if self.draw.random() < 0.3:
            return self.map("arith.divf", tensor, self.number(1 / factor))
        return self.map(
            "arith.mulf", *self.draw.sample([tensor, self.number(factor)], 2)
        )

    def convert(self, tensor):
        if self.draw.random() < 0.8:
            return tensor
        return self.map("arith.truncf", self.map("arith.extf", tensor, element="f64"))

    def write_causal_mask(self):
        test = self.draw.choice(["sge %i, %j", "ule %j, %i"]).replace(" ", ", ", 1)
        body = "%i = linalg.index 0 : index\n%j = linalg.index 1 : index\n"
        body += f"%r = arith.cmpi {test} : index"
        return self.generic(body, [], self.empty("qk", "i1"), "qk")

    def hide(self, scores, visible):
        filling = self.number(self.filling)
        if self.draw.random() < 0.5:
            return self.map("arith.select", visible, scores, filling)
        term = self.map("arith.select", visible, self.number(0), filling)
        return self.map("arith.addf", scores, term)

    def write_masks(self, scores):
        self.filling = self.draw.choice([-math.inf, -1e9, -3e38])
        self.has_empty_rows = False
        if self.draw.random() < 0.3:
            bias, values = self.add_argument("bias", "hgqk")
            self.masks["bias"] = values.reshape(1, -1, ROWS, ROWS)
            scores = self.map("arith.addf", *self.draw.sample([scores, bias], 2))
        if self.draw.random() < 0.5:
            self.masks["causal"] = True
            scores = self.hide(scores, self.write_causal_mask())
        if self.draw.random() < 0.3:
            kept = random(self.sizes["b"], ROWS, seed=self.seed) > -0.5
            self.has_empty_rows = self.filling == -math.inf and self.draw.random() < 0.5
            kept[:, 0] = not self.has_empty_rows
            mask, self.masks["key_mask"] = self.add_argument("mask", "bk", kept, "i1")
            scores = self.hide(scores, mask)
        return scores

    def write_powers(self, scores, over):
        lowest = self.number(-math.inf)
        if self.masks or self.draw.random() < 0.8:
            op = self.draw.choice(["arith.maximumf", "arith.maxnumf"])
            top = self.reduce(op, scores, over, -math.inf)
            if self.has_empty_rows or self.draw.random() < 0.3:
                is_empty = self.map("arith.cmpf oeq,", top, lowest, element="i1")
                top = self.map("arith.select", is_empty, self.number(0), top)
            scores = self.map("arith.subf", scores, top)
        if self.draw.random() < 0.2:
            return self.map("math.exp2", self.multiply(scores, math.log2(math.e)))
        return self.map("math.exp", scores)

    def write_softmax(self, scores):
        """Returns the weights, and what they are yet to be divided by."""
        misses = {"softmax over the queries": "q", "softmax over two axes": "hk"}
        over = misses.get(self.miss, "k")
        is_whole = len(over) == 1 and self.miss not in (
            "sum of other scores",
            "no division",
        )
        if is_whole and self.draw.random() < 0.3:
            weights = self.softmax(scores, over)
            if self.has_empty_rows:
                lowest = self.number(-math.inf)
                hidden = self.map("arith.cmpf oeq,", scores, lowest, element="i1")
                is_empty = self.reduce("arith.andi", hidden, over, "true")
                weights = self.map("arith.select", is_empty, self.number(0), weights)
            return weights, None
        powers = summed = self.write_powers(scores, over)
        if self.miss == "no division":
            return powers, None
        if self.miss == "sum of other scores":
            summed = self.write_powers(self.multiply(scores, 2), over)
        sums = self.reduce("arith.addf", summed, over, 0)
        if self.has_empty_rows or self.draw.random() < 0.3:
            is_empty = self.map("arith.cmpf oeq,", sums, self.number(0), element="i1")
            sums = self.map("arith.select", is_empty, self.number(1), sums)
        if not self.miss and self.draw.random() < 0.3:
            return powers, sums
        return self.divide(powers, sums), None

    def divide(self, tensor, sums):
        if self.draw.random() < 0.7:
            return self.map("arith.divf", tensor, sums)
        return self.map(
            "arith.mulf", tensor, self.map("arith.divf", self.number(1), sums)
        )

    def write_attention(self):
        query, key, value = self.write_operands()
        places = self.draw.choice(["q", "k", "s", "qk", "qs"])

        def scale(tensor, place):
            share = self.scale ** (1 / len(places))
            return self.multiply(tensor, share) if place in places else tensor

        self.scores = self.contract(scale(query, "q"), scale(key, "k"), "d")
        scores = self.convert(scale(self.scores, "s"))
        if self.miss == "activation before the softmax":
            scores = self.map("math.tanh", scores)
        weights, sums = self.write_softmax(self.write_masks(scores))
        if self.miss == "activation after the softmax":
            weights = self.map("math.sqrt", weights)
        if self.miss == "mask after the softmax":
            kept, _ = self.add_argument("kept", "qk", np.eye(ROWS) < 1, "i1")
            weights = self.map("arith.select", kept, weights, self.number(0))
        result = self.contract(self.convert(weights), value, "k")
        return self.arrange(self.divide(result, sums) if sums else result, "bqhge")

    def compute(self):
        return attend(*self.operands, self.scale, **self.masks)


def write_module(spellings, returns_scores=False):
    results = [(it, it.result) for it in spellings]
    results += [(it, it.scores) for it in spellings if returns_scores]
    types = ", ".join(it.get_type(tensor.axes) for it, tensor in results)
    arguments = ", ".join(text for it in spellings for text in it.arguments)
    body = "\n".join(line for it in spellings for line in it.lines)
    names = ", ".join(tensor.name for _, tensor in results)
    signature = f"func.func @forward({arguments}) -> ({types})"
    return f"{signature} {{\n{body}\nreturn {names} : {types}\n}}"


def count_raised(text):
    result = tool("seqpar-opt", "--seqpar-raise-attention", input=text)
    assert result.returncode == 0, result.stderr
    return result.stdout.count("seqpar.attention ")


def check_spellings(seeds, folder):
    spellings = [Spelling(seed) for seed in seeds]
    assert [it.seed for it in spellings if count_raised(write_module([it])) != 1] == []
    inputs = {name: array for it in spellings for name, array in it.inputs.items()}
    written = write_module(spellings, returns_scores=True)
    assert count_raised(written) == 0
    plain = Program(folder, written, ulysses=1).run(inputs)
    raised = Program(folder, write_module(spellings), ulysses=3).run(inputs)
    assert raised.collectives["all_to_all"] >= 2 * len(spellings)
    for i, spelling in enumerate(spellings):
        wanted, label = spelling.compute(), f"seed {spelling.seed}"
        found = raised[f"result{i}"]
        assert_allclose(found, plain[f"result{i}"], atol=1e-5, err_msg=label)
        assert_allclose(found.reshape(wanted.shape), wanted, atol=1e-5, err_msg=label)


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    for start in range(first, first + count, 10):
        with tempfile.TemporaryDirectory() as folder:
            check_spellings(range(start, start + 10), Path(folder))
    print(f"{count} spellings agree")
