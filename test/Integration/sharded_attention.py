"""Writes modules around seqpar.parallel_attention, and shards their operands."""

import math
from dataclasses import dataclass, field

import ml_dtypes
import numpy as np
from harness import attend, random

DTYPES = {"f32": np.float32, "bf16": ml_dtypes.bfloat16, "f16": np.float16}


def find_positions(rows, members):
    """Those of all ranks' rows, in a ring that is balanced over `members`."""
    lengths = np.reshape(rows, (members, -1)).sum(axis=1)
    left, front, positions = list(range(sum(rows))), min(lengths) // 2, []
    for length in lengths:
        back = len(left) - (length - front)
        positions += left[:front] + left[back:]
        left = left[front:back]
    return np.array(positions, int)


@dataclass(frozen=True)
class Module:
    """One attention. A size that is None is dynamic."""

    layout: str = "bshd"
    dtype: str = "f32"
    masks: tuple = ()
    ring: tuple = ("ring",)
    ulysses: tuple = ("ulysses",)
    heads: int | None = None
    key_heads: int | None = None
    scale: float | None = None
    window: tuple = (None, None)
    bias: str = "i1"
    block_size: int = 64

    def write_type(self, heads):
        sizes = [str(heads or "?") if it == "h" else "?" for it in self.layout]
        return f"tensor<{'x'.join(sizes)}x{self.dtype}>"

    def write(self):
        q, kv = self.write_type(self.heads), self.write_type(self.key_heads)
        types = {"q": q, "k": kv, "v": kv}
        options = [
            f"{clause} <{', '.join(axes)}>"
            for clause, axes in [("ulysses", self.ulysses), ("ring", self.ring)]
            if axes
        ]
        mask_types = {
            "documents": "tensor<?xi32>",
            "key_mask": "tensor<?x?xi1>",
            "bias": f"tensor<?x?x?x?x{self.bias}>",
            "block_mask": "tensor<?x?x?x?xi1>",
        }
        for mask in self.masks:
            if mask in mask_types:
                types[mask] = mask_types[mask]
                size = f", {self.block_size}" * (mask == "block_mask")
                options.append(f"{mask}(%{mask} : {types[mask]}{size})")
            elif mask == "window":
                options.append(f"window{self.window}".replace("None", "inf"))
            else:
                options.append(mask)
        if self.scale:
            options.append(f"{{scale = {self.scale} : f32}}")
        arguments = [f'%{it}: {types[it]} {{seqpar.name = "{it}"}}' for it in types]
        return f"""
func.func @forward({", ".join(arguments)}) -> ({q} {{seqpar.name = "o"}}) {{
  %o = seqpar.parallel_attention {self.layout} %q, %k, %v {" ".join(options)}
      : {q}, {kv}, {kv} -> {q}
  return %o : {q}
}}"""

    def get_places(self, mesh):
        """Each rank's place in its group, and the number of that group."""
        coordinates = dict(zip(mesh, np.indices(mesh.values()), strict=True))

        def number(axes):
            numbers = np.zeros(tuple(mesh.values()), int)
            for axis in axes:
                numbers = numbers * mesh[axis] + coordinates[axis]
            return numbers.ravel()

        axes = self.ring + self.ulysses
        others = [axis for axis in mesh if axis not in axes]
        return list(zip(number(axes), number(others), strict=True))

    def count_balanced(self, mesh):
        """The members that the rows are balanced over."""
        return math.prod(mesh[it] for it in self.ring if "balanced" in self.masks)

    def shard(self, mesh, problems):
        """Takes a problem for each group, and returns the inputs of each rank."""
        order = ["bshd".index(letter) for letter in self.layout]
        inputs = []
        for place, group in self.get_places(mesh):
            own = problems[group].get_shard(place, self.count_balanced(mesh))
            inputs.append(own | {it: own[it].transpose(order) for it in "qkv"})
        return inputs

    def join(self, mesh, forward):
        """Returns the whole result of each group, in bshd."""
        order = [self.layout.index(letter) for letter in "bshd"]
        groups = {}
        for (place, group), output in zip(
            self.get_places(mesh), forward.on_each_rank("o"), strict=True
        ):
            assert output.dtype == DTYPES[self.dtype]
            groups.setdefault(group, {})[place] = output.transpose(order)
        results = []
        for _, by_place in sorted(groups.items()):
            pieces = [by_place[it] for it in sorted(by_place)]
            rows = [it.shape[1] for it in pieces]
            positions = find_positions(rows, self.count_balanced(mesh))
            joined = np.concatenate(pieces, axis=1).astype(float)
            results.append(joined[:, np.argsort(positions)])
        return results

    def get_masks(self, problem):
        return problem.masks | {
            "causal": "causal" in self.masks,
            "window": self.window,
            "block_size": self.block_size,
        }

    def attend(self, problem):
        return attend(*problem.operands, self.scale, **self.get_masks(problem))


@dataclass
class Problem:
    """Whole operands in bshd, and the rows of each rank."""

    operands: list
    query_rows: list
    key_rows: list
    masks: dict = field(default_factory=dict)

    @classmethod
    def draw(cls, rows, heads=2, key_heads=None, key_rows=None, dtype="f32", **masks):
        key_rows = key_rows or rows
        shapes = [(sum(rows), heads)] + [(sum(key_rows), key_heads or heads)] * 2
        operands = [
            random(2, *shape, 8, seed=seed, dtype=DTYPES[dtype])
            for seed, shape in enumerate(shapes)
        ]
        return cls(operands, rows, key_rows, masks)

    def get_shard(self, place, members=1):
        def cut(tensor, rows):
            ordered = tensor[:, find_positions(rows, members)]
            return np.split(ordered, np.cumsum(rows)[:-1], axis=1)[place]

        q, k, v = self.operands
        shard = {"q": cut(q, self.query_rows)}
        shard |= {"k": cut(k, self.key_rows), "v": cut(v, self.key_rows)}
        if "documents" in self.masks:
            shard["documents"] = np.array(self.masks["documents"], np.int32)
        if "key_mask" in self.masks:
            shard["key_mask"] = cut(self.masks["key_mask"], self.key_rows)
        return shard | {
            it: self.masks[it] for it in ("bias", "block_mask") if it in self.masks
        }

    def on_one_rank(self):
        rows = [sum(self.query_rows)], [sum(self.key_rows)]
        return Problem(self.operands, *rows, self.masks)
