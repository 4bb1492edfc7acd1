"""Writes linalg on tensors whose dimensions are letters, as in einsum.

Wherever there are several ways to write a step, it draws one.
"""

import struct
from dataclasses import dataclass
from itertools import count


@dataclass(frozen=True)
class Tensor:
    name: str
    axes: str
    element: str = "f32"


def write_float(number):
    return f"0x{struct.pack('>f', number).hex().upper()}"


class Writer:
    def __init__(self, draw, prefix, sizes):
        """A size is a number, or the name of a value."""
        self.draw, self.prefix, self.sizes = draw, prefix, sizes
        self.lines, self.numbers = [], count()

    def emit(self, text):
        name = f"%{self.prefix}{next(self.numbers)}"
        self.lines.append(f"{name} = {text}")
        return name

    def get_type(self, groups, element="f32"):
        """Each of `groups` holds the axes of one dimension."""
        text = ""
        for group in groups:
            size = 1
            for axis in group:
                own = self.sizes[axis]
                size = "?" if size == "?" or isinstance(own, str) else size * own
            text += f"{size}x"
        return f"tensor<{text}{element}>"

    def typed(self, *tensors):
        types = (self.get_type(it.axes, it.element) for it in tensors)
        return f"{', '.join(it.name for it in tensors)} : {', '.join(types)}"

    def shuffle(self, axes):
        return "".join(self.draw.sample(axes, len(axes)))

    def empty(self, axes, element="f32"):
        dynamic = [it for axis in axes if isinstance(it := self.sizes[axis], str)]
        text = f"tensor.empty({', '.join(dynamic)}) : {self.get_type(axes, element)}"
        return Tensor(self.emit(text), axes, element)

    def fill(self, axes, constant, element="f32"):
        value = self.emit(f"arith.constant {constant}")
        name = self.emit(
            f"linalg.fill ins({value} : {element}) "
            f"outs({self.typed(self.empty(axes, element))}) "
            f"-> {self.get_type(axes, element)}"
        )
        return Tensor(name, axes, element)

    def full(self, axes, number):
        return self.fill(axes, f"{write_float(number)} : f32")

    def generic(self, body, inputs, init, loops=None):
        """`body` makes %r of %a, %b and so on, and of %o."""
        tensors = [*inputs, init]
        loops = loops or self.shuffle(sorted({*"".join(it.axes for it in tensors)}))
        maps = (
            f"affine_map<({', '.join(loops)}) -> ({', '.join(it.axes)})>"
            for it in tensors
        )
        kinds = ('"parallel"' if it in init.axes else '"reduction"' for it in loops)
        names = [*"abc"[: len(inputs)], "o"]
        scalars = (f"%{n}: {it.element}" for n, it in zip(names, tensors, strict=True))
        name = self.emit(
            f"linalg.generic {{indexing_maps = [{', '.join(maps)}], "
            f"iterator_types = [{', '.join(kinds)}]}} "
            + (f"ins({self.typed(*inputs)}) " if inputs else "")
            + f"outs({self.typed(init)}) {{\n^body({', '.join(scalars)}):\n{body}\n"
            f"linalg.yield %r : {init.element}\n}} "
            f"-> {self.get_type(init.axes, init.element)}"
        )
        return Tensor(name, init.axes, init.element)

    def arrange(self, tensor, axes):
        """Transposes and broadcasts."""
        init = self.empty(axes, tensor.element)
        operands = f"ins({self.typed(tensor)}) outs({self.typed(init)})"
        kept = "".join(it for it in axes if it in tensor.axes)
        if len(axes) == len(kept):
            order = [tensor.axes.index(it) for it in axes]
            text = f"linalg.transpose {operands} permutation = {order}"
        elif kept == tensor.axes:
            added = [i for i, it in enumerate(axes) if it not in kept]
            text = f"linalg.broadcast {operands} dimensions = {added}"
        else:
            return self.arrange(self.arrange(tensor, kept), axes)
        return Tensor(self.emit(text), axes, tensor.element)

    def map(self, op, *inputs, element="f32"):
        """Applies an op, whose operands are broadcast by it or beforehand."""
        axes = self.shuffle(sorted({*"".join(it.axes for it in inputs)}))
        if self.draw.random() < 0.3:
            inputs = [self.arrange(it, axes) if axes else it for it in inputs]
        operands = ", ".join(f"%{it}" for it in "abc"[: len(inputs)])
        types = inputs[-1].element
        if op in ("arith.extf", "arith.truncf"):
            types += f" to {element}"
        body = f"%r = {op} {operands} : {types}"
        return self.generic(body, inputs, self.empty(axes, element))

    def reduce(self, op, tensor, over, start):
        kept = "".join(it for it in tensor.axes if it not in over)
        if tensor.element == "i1":
            init = self.fill(kept, start, "i1")
        else:
            init = self.full(kept, start)
        if self.draw.random() < 0.5:
            return self.generic(f"%r = {op} %o, %a : {init.element}", [tensor], init)
        dims = sorted(tensor.axes.index(it) for it in over)
        text = f"ins({self.typed(tensor)}) outs({self.typed(init)}) dimensions = {dims}"
        name = self.emit(f"linalg.reduce {{ {op} }} {text}")
        return Tensor(name, kept, tensor.element)

    def softmax(self, tensor, axis):
        name = self.emit(
            f"linalg.softmax dimension({tensor.axes.index(axis)}) "
            f"ins({self.typed(tensor)}) outs({self.typed(self.empty(tensor.axes))}) "
            f"-> {self.get_type(tensor.axes)}"
        )
        return Tensor(name, tensor.axes)

    def describe_groups(self, groups):
        dims = count()
        return [[next(dims) for _ in group] for group in groups]

    def collapse(self, tensor, groups):
        """Returns a name."""
        tensor = self.arrange(tensor, "".join(groups))
        return self.emit(
            f"tensor.collapse_shape {tensor.name} {self.describe_groups(groups)} : "
            f"{self.get_type(tensor.axes)} into {self.get_type(groups)}"
        )

    def expand(self, name, groups):
        axes = "".join(groups)
        sizes = ", ".join(str(self.sizes[it]) for it in axes)
        name = self.emit(
            f"tensor.expand_shape {name} {self.describe_groups(groups)} output_shape "
            f"[{sizes}] : {self.get_type(groups)} into {self.get_type(axes)}"
        )
        return Tensor(name, axes)

    def contract(self, left, right, over):
        shared = [it for it in left.axes if it in right.axes and it != over]
        rows, columns = (
            "".join(it for it in own.axes if it not in other.axes)
            for own, other in [(left, right), (right, left)]
        )
        batch = self.shuffle(shared)
        if self.draw.random() < 0.5:
            init = self.full(self.shuffle(batch + rows + columns), 0)
            body = "%p = arith.mulf %a, %b : f32\n%r = arith.addf %o, %p : f32"
            return self.generic(body, [left, right], init)
        groups = [batch, rows, over], [batch, over, columns], [batch, rows, columns]
        tensors = left, right, self.full(batch + rows + columns, 0)
        a, b, c = map(self.collapse, tensors, groups)
        ta, tb, tc = map(self.get_type, groups)
        name = self.emit(
            f"linalg.batch_matmul ins({a}, {b} : {ta}, {tb}) outs({c} : {tc}) -> {tc}"
        )
        return self.expand(name, groups[2])
