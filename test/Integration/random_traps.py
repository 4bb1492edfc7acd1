"""Seeded random programs with two traps for the compiler.

Each has an op that needs a length from data to equal one that is known earlier, and
whose result is not used. Then it gathers the length from data. Where the two differ,
the forward must fail or give the true total. All that stands in loops and branches,
which run once and nest up to 40 deep.

Run this file for a long batch: random_traps.py FIRST_SEED COUNT
"""

import random
import re
import sys
import tempfile
from itertools import count
from pathlib import Path

import numpy as np
from harness import Program

KNOWN = 4
ATTENTION = """
  %a = tensor.empty({}) : !h
  %b = tensor.empty({}) : !h
  %dead = seqpar.attention bshd {} : !h, !h, !h -> {}"""
MATRICES = """
  %a = tensor.empty(%n, %n) : !m
  %b = tensor.empty(%k, %k) : !m
"""
# %z has the length %n from data, and %x the length %k. Both are 4 if they fit.
TRAPS = [
    ("!t", "%parts = seqpar.split_lengths %k over <u>\n"
     "%dead = seqpar.split %z over <u> dim 0 by %parts : !t -> !t"),
    ("tensor<?x4xf32>", "%a = tensor.empty(%k, %n) : !m\n"
     "%parts = seqpar.split_lengths %k over <u>\n"
     "%dead = seqpar.split %a over <u> dim 0 by %parts : !m -> tensor<?x4xf32>"),
    ("!h", ATTENTION.format("%n, %k, %k, %k", "%k, %k, %k, %k", "%a, %b, %b", "!h")),
    ("!h", ATTENTION.format("%k, %n, %k, %k", "%k, %k, %k, %k", "%b, %b, %a", "!h")),
    ("!h", ATTENTION.format("%k, %k, %n, %k", "%k, %k, %k, %k", "%b, %a, %b", "!h")),
    ("!h", ATTENTION.format("%k, %k, %k, %n", "%k, %k, %k, %k", "%a, %b, %b", "!h")),
    ("!s", ATTENTION.format("%k, %n, %k, %k", "%k, %k, %k, %k", "%a, %b, %b", "!s")),
    ("!t", "%dead = arith.addf %z, %x : !t"),
    ("!t", "%mask = tensor.empty(%n) : tensor<?xi1>\n"
     "%dead = arith.select %mask, %x, %x : tensor<?xi1>, !t"),
    ("!t", "%dead = linalg.add ins(%x, %z : !t, !t) outs(%x : !t) -> !t"),
    ("!m", MATRICES + "%dead = linalg.matmul ins(%a, %b : !m, !m) outs(%b : !m) -> !m"),
    ("!m", MATRICES + "%dead = tensor.concat dim(0) %a, %b : (!m, !m) -> !m"),
    ("tensor<8xf32>",
     "%dead = tensor.concat dim(0) %z, %z : (!t, !t) -> tensor<8xf32>"),
    ("tensor<4xf32>", "%dead = tensor.cast %z : !t to tensor<4xf32>"),
    ("tensor<4xi32>", "%dead = tensor.bitcast %z : !t to tensor<4xi32>"),
    ("tensor<5xf32>", "%dead = tensor.pad %z low[%c1] high[0] {\n"
     "^bb0(%at: index): tensor.yield %one : f32 } : !t to tensor<5xf32>"),
    ("tensor<?x1xf32>", "%dead = tensor.expand_shape %z [[0, 1]] output_shape [%k, 1]\n"
     ": !t into tensor<?x1xf32>"),
]  # fmt: skip

# Each passes the tensor IN to BODY as ARG, and gives its RESULT as OUT.
LEVELS = [
    """OUT = scf.for %iN = %c0 to %once step %c1 iter_args(ARG = IN) -> !t {
      BODY
      scf.yield RESULT : !t }""",
    """%wN:2 = scf.while (%hN = IN, %iN = %c0) : (!t, index) -> (!t, index) {
      %goN = arith.cmpi ult, %iN, %once : index
      scf.condition(%goN) %hN, %iN : !t, index
    } do { ^bb0(ARG: !t, %jN: index):
      BODY
      %nextN = arith.addi %jN, %c1 : index
      scf.yield RESULT, %nextN : !t, index }
    OUT = tensor.cast %wN#0 : !t to !t""",
    """OUT = scf.if %runs -> !t {
      ARG = tensor.cast IN : !t to !t
      BODY
      scf.yield RESULT : !t } else { scf.yield IN : !t }""",
]
ADD_ONE = """%eN = tensor.extract IN[%c0] : !t
  %sN = arith.addf %eN, %one : f32
  OUT = tensor.insert %sN into IN[%c0] : !t"""
PLACEHOLDER = re.compile("IN|OUT|ARG|BODY|RESULT|N")


def fill(template, number, source, body=("", "")):
    """Returns the text, and the name of its result."""
    names = {"N": str(number), "IN": source, "OUT": f"%out{number}"}
    names |= {"ARG": f"%arg{number}", "BODY": body[0], "RESULT": body[1]}
    return PLACEHOLDER.sub(lambda it: names[it[0]], template), names["OUT"]


def write_trap(generator, seed, source):
    kind, trap = TRAPS[seed % len(TRAPS)]
    if generator.random() < 0.5:
        trap += f"\n%unused = tensor.dim %dead, %c0 : {kind}"
    text = f"""%word = tensor.extract %data[] : tensor<i64>
      %n = arith.index_cast %word : i64 to index
      %z = tensor.splat %one[%n] : !t
      {trap}
      %size = tensor.dim %z, %c0 : !t
      %sizes = seqpar.gather_lengths %size over <u>
      %total = seqpar.total_length %sizes over <u>
      %wide = arith.index_cast %total : index to i64
      %float = arith.sitofp %wide : i64 to f32
      %noted = tensor.insert %float into {source}[%c1] : !t"""
    return text, "%noted"


def write_program(seed):
    """Returns its body, its result, and what it adds to the first element."""
    generator, numbers, added = random.Random(seed), count(), 0

    def add_one(source):
        nonlocal added
        added += 1
        return fill(ADD_ONE, next(numbers), source)

    def wrap(source, write_body):
        number = next(numbers)
        body = write_body(f"%arg{number}")
        return fill(generator.choice(LEVELS), number, source, body)

    def nest(source, depth):
        lines = []
        for _ in range(generator.choice([0] * 6 + [1, 1, 1, 30 * (depth == 1)])):
            text, source = wrap(source, add_one)
            lines.append(text)
        if depth == 0:
            text, source = write_trap(generator, seed, source)
        else:
            text, source = wrap(source, lambda it: nest(it, depth - 1))
        return "\n".join([*lines, text]), source

    return *nest("%x", generator.choice([0, 1, 2, 3, 40])), added


def write_module(seeds):
    entries = []
    for seed in seeds:
        body, result, _ = write_program(seed)
        entries.append(
            f"""func.func @program{seed}(%x: !t {{seqpar.replicated}},
                %data: tensor<i64>, %once: index {{seqpar.replicated}}) -> !t {{
              %c0 = arith.constant 0 : index
              %c1 = arith.constant 1 : index
              %one = arith.constant 1.0 : f32
              %k = tensor.dim %x, %c0 : !t
              %runs = arith.cmpi eq, %once, %c1 : index
              {body}
              return {result} : !t }}"""
        )
    aliases = """!t = tensor<?xf32>
      !m = tensor<?x?xf32>
      !h = tensor<?x?x?x?xf32>
      !s = tensor<?x4x?x?xf32>"""
    return "\n".join([aliases, *entries])


def check_programs(seeds, folder):
    program = Program(folder, write_module(seeds), u=2)
    for seed in seeds:
        added, lengths = write_program(seed)[2], (KNOWN, KNOWN - 1)
        x = np.zeros(KNOWN, np.float32)
        inputs = [{"arg0": x, "arg1": np.int64(it), "arg2": 1} for it in lengths]
        forwards = program.run_all(inputs, f"--entry=program{seed}")
        for forward, length in zip(forwards, lengths, strict=True):
            if length == KNOWN or forward.error is None:
                assert list(forward["result0"]) == [added, 2 * length, 0, 0], seed
            else:
                assert "program.mlir:" in forward.error, seed


if __name__ == "__main__":
    first, number = map(int, sys.argv[1:])
    for start in range(first, first + number, len(TRAPS)):
        with tempfile.TemporaryDirectory() as scratch:
            check_programs(range(start, start + len(TRAPS)), Path(scratch))
        print("passed from seed", start, flush=True)
