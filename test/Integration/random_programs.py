"""Seeded random programs that hoisting must neither change nor shortchange.

A program works on 1-D tensors, of other lengths on each rank of a 2 x 2 mesh. It
threads two numbers through all its control flow: a checksum of everything that it
gathers, and a count of the later plans that it deserves. It deserves one each time
that it makes a length which cannot be known earlier. It gathers such a length at
once, so that no two of them can share a plan.

Run this file for a long batch: random_programs.py FIRST_SEED COUNT
"""

import random
import sys
import tempfile
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path

import numpy as np
from harness import Program, assert_same_bits

AXES = ("r", "u")
GROUPS = {"r": {"r"}, "u": {"u"}, "r, u": {"r", "u"}, "u, r": {"r", "u"}}
PROGRAMS_PER_MODULE = 10
MAX_DEPTH = 3
# An anchor, in a callee, for whatever its arguments depend on.
CALLER = 0

PRELUDE = """
!t = tensor<?xi64>
func.func private @size(%x: !t) -> index {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : !t
  return %n : index
}
func.func private @head(%x: !t, %limit: index) -> !t {
  %n = call @size(%x) : (!t) -> index
  %kept = arith.minui %n, %limit : index
  %y = tensor.extract_slice %x[0] [%kept] [1] : !t to !t
  return %y : !t
}
func.func private @fold(%x: !t, %sum: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c31 = arith.constant 31 : index
  %n = call @size(%x) : (!t) -> index
  %y = scf.for %i = %c0 to %n step %c1 iter_args(%old = %sum) -> index {
    %element = tensor.extract %x[%i] : !t
    %term = arith.index_cast %element : i64 to index
    %scaled = arith.muli %old, %c31 : index
    %new = arith.addi %scaled, %term : index
    scf.yield %new : index
  }
  return %y : index
}
"""

GROUP_HELPERS = """
func.func private @join_NAME(%x: !t) -> !t {
  %n = call @size(%x) : (!t) -> index
  %rows = seqpar.gather_lengths %n over <GROUP>
  %y = seqpar.all_gather %x over <GROUP> dim 0 by %rows : !t -> !t
  return %y : !t
}
func.func private @round_trip_NAME(%x: !t) -> !t {
  %c1 = arith.constant 1 : index
  %n = call @size(%x) : (!t) -> index
  %rows = seqpar.gather_lengths %n over <GROUP>
  %heads = seqpar.split_lengths %c1 over <GROUP>
  %wide = tensor.expand_shape %x [[0, 1]] output_shape [%n, 1]
      : !t into tensor<?x1xi64>
  %there = seqpar.all_to_all %wide over <GROUP> split 1 by %heads concat 0 by %rows
      : tensor<?x1xi64> -> tensor<?x?xi64>
  %back = seqpar.all_to_all %there over <GROUP> split 0 by %rows concat 1 by %heads
      : tensor<?x?xi64> -> tensor<?x1xi64>
  %y = tensor.collapse_shape %back [[0, 1]] : tensor<?x1xi64> into !t
  return %y : !t
}
"""

SIGNATURE = "(!t, !t, index, index, index) -> (!t, index, index)"


@dataclass(frozen=True)
class Tensor:
    name: str
    # The depths of the blocks that made the unknowns in its length.
    anchors: frozenset = frozenset()


@dataclass
class Scope:
    """A block that is being written."""

    tensors: list
    checksum: str
    plans: str
    # The axes along which control flow is the same here.
    free: frozenset
    depth: int = 1
    lines: list = field(default_factory=list)

    def enter(self, **changes):
        inner = replace(self, tensors=[*self.tensors], depth=self.depth + 1, lines=[])
        return replace(inner, **changes)


def name_of(group):
    return group.replace(", ", "")


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.seed = seed
        self.numbers = count()
        self.functions = []
        # The name of each callee, the axes that it needs free, and its result.
        self.callees = []

    def fresh(self):
        return f"%v{next(self.numbers)}"

    def emit(self, scope, text):
        name = self.fresh()
        scope.lines.append(f"{name} = {text}")
        return name

    def constant(self, scope, value):
        return self.emit(scope, f"arith.constant {value} : index")

    def arith(self, scope, op, a, b):
        b = self.constant(scope, b) if isinstance(b, int) else b
        return self.emit(scope, f"arith.{op} {a}, {b} : index")

    def size(self, scope, x):
        return self.emit(scope, f"func.call @size({x.name}) : (!t) -> index")

    def head(self, scope, x, limit):
        text = f"func.call @head({x.name}, {limit}) : (!t, index) -> !t"
        return replace(x, name=self.emit(scope, text))

    def concat(self, scope, x, y):
        text = f"tensor.concat dim(0) {x.name}, {y.name} : (!t, !t) -> !t"
        return Tensor(self.emit(scope, text), x.anchors | y.anchors)

    def pick(self, scope):
        return self.random.choice(scope.tensors[-4:])

    def pick_group(self, scope):
        return self.random.choice([g for g in GROUPS if GROUPS[g] <= scope.free])

    def gather(self, scope, x, group=None):
        helper = f"@join_{name_of(group or self.pick_group(scope))}"
        joined = self.emit(scope, f"func.call {helper}({x.name}) : (!t) -> !t")
        text = f"func.call @fold({joined}, {scope.checksum}) : (!t, index) -> index"
        scope.checksum = self.emit(scope, text)
        return joined

    def anchor(self, scope, name):
        """Takes in a tensor whose length was unknown until now."""
        x = Tensor(name, frozenset([scope.depth]))
        scope.plans = self.arith(scope, "addi", scope.plans, 1)
        self.gather(scope, x)
        return x

    # Tensors of the same length, and of another

    def same_length(self, scope, x):
        match self.random.randrange(4):
            case 0:
                text = f"arith.addi {x.name}, {x.name} : !t"
            case 1:
                helper = f"@round_trip_{name_of(self.pick_group(scope))}"
                text = f"func.call {helper}({x.name}) : (!t) -> !t"
            case 2:
                both = self.concat(scope, other := self.pick(scope), x)
                skipped = self.size(scope, other)
                rest = self.arith(scope, "subi", self.size(scope, both), skipped)
                text = (
                    f"tensor.extract_slice {both.name}[{skipped}] [{rest}] [1]"
                    " : !t to !t"
                )
            case _:
                return x
        return replace(x, name=self.emit(scope, text))

    def longer(self, scope, x):
        one = self.emit(scope, "arith.constant dense<7> : tensor<1xi64>")
        text = f"tensor.concat dim(0) {x.name}, {one} : (!t, tensor<1xi64>) -> !t"
        return replace(x, name=self.emit(scope, text))

    # Statements. Each returns a new tensor.

    def joined(self, scope):
        both = self.concat(scope, self.pick(scope), self.pick(scope))
        return self.head(scope, both, self.constant(scope, 9))

    def sliced(self, scope):
        x = self.pick(scope)
        if self.random.random() < 0.5:
            return self.head(scope, x, self.arith(scope, "divui", "%knob", 2))
        place = self.emit(scope, f"seqpar.rank over <{self.random.choice(AXES)}>")
        return self.head(scope, x, self.arith(scope, "muli", place, 3))

    def filtered(self, scope):
        limit = self.arith(scope, "remui", self.local_data(scope), 4)
        return self.anchor(scope, self.head(scope, self.pick(scope), limit).name)

    def rebalanced(self, scope):
        known = [x for x in scope.tensors if not x.anchors]
        if not known:
            return self.joined(scope)
        group = self.pick_group(scope)
        whole = Tensor(self.gather(scope, self.random.choice(known), group))
        total = self.size(scope, whole)
        shares = self.emit(scope, f"seqpar.split_lengths {total} over <{group}>")
        text = f"seqpar.split {whole.name} over <{group}> dim 0 by {shares} : !t -> !t"
        return Tensor(self.emit(scope, text))

    def local_data(self, scope):
        """A number that differs between ranks, and that no analysis can know."""
        x = self.longer(scope, self.pick(scope))
        text = f"func.call @fold({x.name}, {scope.checksum}) : (!t, index) -> index"
        return self.emit(scope, text)

    def steer(self, scope, limit):
        """A number below `limit`, the axes that it is the same along, and whether
        it comes from data."""
        kind = self.random.choice(["argument", "data", "rank"])
        free = scope.free
        if kind == "data":
            group = self.pick_group(scope)
            own = self.local_data(scope)
            boxed = self.emit(scope, f"tensor.from_elements {own} : tensor<index>")
            text = f"seqpar.all_reduce max {boxed} over <{group}> : tensor<index>"
            text = f"tensor.extract {self.emit(scope, text)}[] : tensor<index>"
            value, free = self.emit(scope, text), frozenset(GROUPS[group])
        elif kind == "rank" and len(free) == 2:
            axis = self.random.choice(AXES)
            value, free = self.emit(scope, f"seqpar.rank over <{axis}>"), free - {axis}
        else:
            value = self.arith(scope, "addi", "%knob", self.random.randrange(limit))
        return self.arith(scope, "remui", value, limit), free, kind == "data"

    def branch(self, scope):
        choice, free, is_data = self.steer(scope, 2)
        taken = self.arith(scope, "cmpi eq,", choice, 0)
        x = self.pick(scope)
        mode = self.random.choice(["same", "different", "inner"])
        bodies = []
        for is_first in (True, False):
            inner = scope.enter(free=free)
            self.fill(inner)
            y = self.same_length(inner, x)
            if is_first and mode != "same":
                y = self.filtered(inner) if mode == "inner" else self.longer(inner, y)
            bodies.append(self.close(inner, "scf.yield", y.name))
        text = f"scf.if {taken} -> (!t, index, index) {bodies[0]} else {bodies[1]}"
        name = self.take_results(scope, text)
        if mode == "inner" or (mode == "different" and is_data):
            return self.anchor(scope, name)
        return replace(x, name=name)

    def loop(self, scope):
        trips, free, _ = self.steer(scope, 3)
        x = self.pick(scope)
        mode = self.random.choice(["same", "same", "growing"])
        start = [x.name, scope.checksum, scope.plans, self.same_length(scope, x).name]
        carried = [self.fresh() for _ in start]
        inner = scope.enter(free=free, checksum=carried[1], plans=carried[2])
        h, other = replace(x, name=carried[0]), replace(x, name=carried[3])
        if mode == "growing":
            h = self.anchor(inner, h.name)
        inner.tensors.append(h)
        self.fill(inner)
        y = self.same_length(inner, h)
        if mode == "growing":
            y = self.longer(inner, y)
        elif self.random.random() < 0.5:
            y, other = other, y

        zero, one, i = self.constant(scope, 0), self.constant(scope, 1), self.fresh()
        inits = ", ".join(f"{a} = {b}" for a, b in zip(carried, start, strict=True))
        types = "!t, index, index, !t"
        if self.random.random() < 0.5:
            body = self.close(inner, "scf.yield", y.name, (other.name, "!t"))
            text = f"""scf.for {i} = {zero} to {trips} step {one} iter_args({inits})
                -> ({types}) {body}"""
            name = self.take_results(scope, text, 4)
        else:
            step = self.arith(inner, "addi", i, one), "index"
            body = self.close(inner, "scf.yield", y.name, (other.name, "!t"), step)
            types += ", index"
            values = [*carried, i]
            pairs = zip(values, types.split(", "), strict=True)
            arguments = ", ".join(f"{value}: {it}" for value, it in pairs)
            more = self.fresh()
            text = f"""scf.while ({inits}, {i} = {zero}) : ({types}) -> ({types}) {{
                {more} = arith.cmpi ult, {i}, {trips} : index
                scf.condition({more}) {", ".join(values)} : {types}
                }} do {{ ^bb0({arguments}): {body[1:]}"""
            name = self.take_results(scope, text, 5)
        return self.anchor(scope, name) if mode == "growing" else replace(x, name=name)

    def call(self, scope):
        usable = [callee for callee in self.callees if callee[1] <= scope.free]
        if usable and self.random.random() < 0.5:
            name, _, is_new = self.random.choice(usable)
        else:
            name = f"@f{self.seed}_{next(self.numbers)}"
            is_new = self.function(name, scope.free, scope.depth + 1, CALLER)
            self.callees.append((name, scope.free, is_new))
        x, y = self.pick(scope), self.pick(scope)
        operands = f"{x.name}, {y.name}, %knob, {scope.checksum}, {scope.plans}"
        result = self.take_results(scope, f"func.call {name}({operands}) : {SIGNATURE}")
        if is_new:
            return self.anchor(scope, result)
        return Tensor(result, x.anchors | y.anchors)

    # Blocks and functions

    def fill(self, scope):
        statements = [self.joined, self.sliced, self.filtered, self.rebalanced]
        if scope.depth <= MAX_DEPTH:
            statements += [self.branch, self.loop, self.call] * (2 - scope.depth // 2)
        for _ in range(self.random.randint(1, 2) if scope.depth == 1 else 1):
            scope.tensors.append(self.random.choice(statements)(scope))
            self.gather(scope, self.pick(scope))

    def close(self, scope, terminator, tensor, *others):
        pairs = [(tensor, "!t"), (scope.checksum, "index"), (scope.plans, "index")]
        values, types = (", ".join(it) for it in zip(*pairs, *others, strict=True))
        return "\n".join(["{", *scope.lines, f"{terminator} {values} : {types}", "}"])

    def take_results(self, scope, text, results=3):
        name = self.fresh()
        scope.lines.append(f"{name}:{results} = {text}")
        scope.checksum, scope.plans = f"{name}#1", f"{name}#2"
        return f"{name}#0"

    def function(self, name, free, depth, *anchors):
        """Returns whether the length of the result is unknown to callers."""
        arguments = [Tensor(it, frozenset(anchors)) for it in ("%x", "%y")]
        scope = Scope(arguments, "%checksum", "%plans", free, depth)
        self.fill(scope)
        result = scope.tensors[-1]
        self.functions.append(
            f"""func.func private {name}(%x: !t, %y: !t, %knob: index,
                %checksum: index, %plans: index) -> (!t, index, index)
                {self.close(scope, "return", result.name)}"""
        )
        return depth in result.anchors


def write_module(seeds):
    """One entry, whose first argument chooses among the programs of `seeds`."""
    parts = [PRELUDE]
    for group in GROUPS:
        parts.append(
            GROUP_HELPERS.replace("NAME", name_of(group)).replace("GROUP", group)
        )
    cases = []
    for seed in seeds:
        generator = Generator(seed)
        generator.function(f"@program{seed}", frozenset(AXES), 1)
        parts += generator.functions
        cases.append(
            f"""case {seed} {{
              %r:3 = func.call @program{seed}(%x, %y, %knob, %c0, %c1) : {SIGNATURE}
              scf.yield %r#0, %r#1, %r#2 : !t, index, index
            }}"""
        )
    parts.append(
        f"""func.func @forward(%seed: index {{seqpar.replicated}}, %x: !t, %y: !t,
              %knob: index {{seqpar.replicated}}) -> (!t, index, index) {{
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %result:3 = scf.index_switch %seed -> !t, index, index {" ".join(cases)}
          default {{ scf.yield %x, %c0, %c0 : !t, index, index }}
          return %result#0, %result#1, %result#2 : !t, index, index
        }}"""
    )
    return "\n".join(parts)


def make_input(seed, knob):
    generator = np.random.default_rng([seed, knob])

    def draw():
        return generator.integers(100, size=generator.choice([0, 0, 1, 2, 5]))

    return [
        {"arg0": seed, "arg1": draw(), "arg2": draw(), "arg3": knob} for _ in range(4)
    ]


def check_programs(seeds, folder):
    """Returns the length collectives of all forwards, without and with hoisting."""
    calls = [(seed, knob) for seed in seeds for knob in (0, 1, 5)]
    inputs = [make_input(*call) for call in calls]
    runs = []
    for name, options in (("plain", ["--no-hoist"]), ("hoisted", [])):
        (folder / name).mkdir()
        program = Program(folder / name, write_module(seeds), *options, r=2, u=2)
        runs.append(program.run_all(inputs))
    for call, before, after in zip(calls, *runs, strict=True):
        assert (before.error, after.error) == (None, None), (call, after.error)
        assert_same_bits([after], [before])
        counts = after.collectives["lengths"], int(after["result2"])
        assert counts[0] == counts[1], f"seed, knob {call}: made, deserved {counts}"
    return [sum(it.collectives["lengths"] for it in run) for run in runs]


if __name__ == "__main__":
    first, number = map(int, sys.argv[1:])
    failures = 0
    for start in range(first, first + number, PROGRAMS_PER_MODULE):
        batch = range(start, min(start + PROGRAMS_PER_MODULE, first + number))
        with tempfile.TemporaryDirectory() as scratch:
            try:
                print(batch, check_programs(batch, Path(scratch)), flush=True)
            except AssertionError as error:
                failures += 1
                print(batch, "FAILED:", error, flush=True)
    sys.exit(failures != 0)
