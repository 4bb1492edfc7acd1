"""Upstream's dense ops, compiled and compared with NumPy."""

import math

import ml_dtypes
import numpy as np
import pytest
from harness import random
from numpy.testing import assert_allclose, assert_array_equal

pytestmark = pytest.mark.usefixtures("each_device")

FLOATS = [
    ("f64", np.float64, 1e-14),
    ("f32", np.float32, 1e-6),
    ("f16", np.float16, 2**-10),
    ("bf16", ml_dtypes.bfloat16, 2**-7),
]

FUNCTIONS = {
    "math.exp": np.exp,
    "math.tanh": np.tanh,
    "math.erf": np.vectorize(math.erf),
    "math.log": np.log,
    "math.sin": np.sin,
    "math.cos": np.cos,
    "math.rsqrt": lambda x: 1 / np.sqrt(x),
    "math.cbrt": np.cbrt,
    "math.expm1": np.expm1,
    "math.log1p": np.log1p,
    "math.roundeven": np.rint,
    "math.absf": np.abs,
    "arith.negf": np.negative,
}


def write_entry(arguments, results, body):
    """`arguments` and `results` map names to types."""
    listed = ", ".join(f"%{name}: {it}" for name, it in arguments.items())
    values, types = ", ".join(f"%{it}" for it in results), ", ".join(results.values())
    constants = "".join(f"%c{i} = arith.constant {i} : index\n" for i in range(3))
    return (
        f"func.func @forward({listed}) -> ({types}) {{\n"
        f"{constants}{body}\nreturn {values} : {types}\n}}"
    )


@pytest.mark.parametrize(("name", "dtype", "tolerance"), FLOATS)
def test_math_functions(build, name, dtype, tolerance):
    t = f"tensor<?x{name}>"
    source = write_entry(
        {"x": t},
        {f"y{i}": t for i in range(len(FUNCTIONS))},
        "\n".join(f"%y{i} = {op} %x : {t}" for i, op in enumerate(FUNCTIONS)),
    )
    special = [0, 1e-6, -1e-6, 1000, -1000, np.inf, -np.inf, np.nan]
    x = np.concatenate([np.linspace(-9, 9, 201), special]).astype(dtype)
    forward = build(source)(x)
    for i, (op, function) in enumerate(FUNCTIONS.items()):
        with np.errstate(all="ignore"):
            expected = function(x.astype(float))
        result = forward[f"result{i}"].astype(float)
        assert_allclose(result, expected, tolerance, 1e-7, err_msg=op)


@pytest.mark.parametrize(("name", "dtype", "tolerance"), FLOATS)
def test_arithmetic_and_conversions(build, name, dtype, tolerance):
    t, words = f"tensor<?x{name}>", "tensor<?xi64>"
    source = write_entry(
        {"x": t, "n": words, "c": "i1", "s": name},
        {"y": t, "whole": words, "less": "tensor<?xi1>", "square": name},
        f"""
%f = arith.sitofp %n : {words} to {t}
%size = tensor.dim %x, %c0 : {t}
%all_s = tensor.splat %s[%size] : {t}
%product = arith.mulf %x, %all_s : {t}
%less = arith.cmpf olt, %x, %f : {t}
%larger = arith.maximumf %x, %f : {t}
%y = arith.select %less, %product, %larger : tensor<?xi1>, {t}
%whole = arith.fptosi %x : {t} to {words}
%square = scf.if %c -> {name} {{
  %squared = arith.mulf %s, %s : {name}
  scf.yield %squared : {name}
}} else {{
  scf.yield %s : {name}
}}""",
    )
    x, n = (3 * random(99)).astype(dtype), np.arange(99) % 5 - 2
    forward = build(source)(x, n, True, dtype(1.5))
    x = x.astype(float)
    expected = np.where(x < n, 1.5 * x, x)
    assert_allclose(forward["result0"].astype(float), expected, tolerance)
    assert_array_equal(forward["result1"], np.trunc(x))
    assert_array_equal(forward["result2"], x < n)
    assert forward["result3"] == 2.25


@pytest.mark.parametrize(("name", "dtype", "tolerance"), FLOATS)
def test_batched_product_adds_to_its_output(build, name, dtype, tolerance):
    t = f"tensor<?x?x?x{name}>"
    source = write_entry(
        {"a": t, "b": t, "c": t},
        {"y": t},
        f"%y = linalg.batch_matmul ins(%a, %b : {t}, {t}) outs(%c : {t}) -> {t}",
    )
    for depth in (0, 1, 70):
        shapes = [(2, 5, depth), (2, depth, 7), (2, 5, 7)]
        operands = [random(*it, seed=sum(it), dtype=dtype) for it in shapes]
        a, b, c = (it.astype(float) for it in operands)
        result = build(source)(*operands)["result0"].astype(float)
        assert_allclose(result, a @ b + c, tolerance, 10 * min(tolerance, 1e-6))


MATRIX, VECTOR = "tensor<?x?xf32>", "tensor<?xf32>"


@pytest.mark.parametrize("threads", [1, 3])
def test_reductions_and_softmax(build, threads):
    source = write_entry(
        {"x": MATRIX, "r": VECTOR, "c": VECTOR, "s": "tensor<f32>"},
        {"rows": VECTOR, "columns": VECTOR, "all": "tensor<f32>", "soft": MATRIX},
        f"""
%rows = linalg.reduce {{ arith.addf }} ins(%x : {MATRIX}) outs(%r : {VECTOR})
    dimensions = [1]
%columns = linalg.reduce {{ arith.addf }} ins(%x : {MATRIX}) outs(%c : {VECTOR})
    dimensions = [0]
%all = linalg.reduce {{ arith.maximumf }} ins(%x : {MATRIX}) outs(%s : tensor<f32>)
    dimensions = [0, 1]
%soft = linalg.softmax dimension(1) ins(%x : {MATRIX}) outs(%x : {MATRIX})
    -> {MATRIX}""",
    )
    x, r, c = random(701, 503), random(701), random(503)
    forward = build(source)(x, r, c, np.float32(0), options=[f"--threads={threads}"])
    assert_allclose(forward["result0"], r + x.sum(1, dtype=float), atol=1e-4)
    assert_allclose(forward["result1"], c + x.sum(0, dtype=float), atol=2e-4)
    assert forward["result2"] == x.max()
    assert_allclose(forward["result3"], np.exp(x) / np.exp(x).sum(1)[:, None], 1e-5)


def test_ops_that_move_data(build):
    source = write_entry(
        {"x": MATRIX, "v": "f32", "shape": "tensor<2xi64>"},
        dict.fromkeys(["padded", "patched", "reshaped", "flipped"], MATRIX),
        f"""
%padded = tensor.pad %x low[1, %c0] high[0, %c2] {{
^bb0(%i: index, %j: index):
  tensor.yield %v : f32
}} : {MATRIX} to {MATRIX}
%corner = tensor.extract_slice %x[0, 0] [2, 2] [2, 3] : {MATRIX} to tensor<2x2xf32>
%patched = tensor.insert_slice %corner into %x[1, 1] [2, 2] [1, 1]
    : tensor<2x2xf32> into {MATRIX}
%reshaped = tensor.reshape %x(%shape) : ({MATRIX}, tensor<2xi64>) -> {MATRIX}
%rows = tensor.dim %x, %c0 : {MATRIX}
%columns = tensor.dim %x, %c1 : {MATRIX}
%flipped = tensor.generate %rows, %columns {{
^bb0(%i: index, %j: index):
  %from = affine.apply affine_map<(i)[n] -> (n - 1 - i)>(%i)[%rows]
  %element = tensor.extract %x[%from, %j] : {MATRIX}
  tensor.yield %element : f32
}} : {MATRIX}""",
    )
    x = random(3, 4)
    forward = build(source)(x, np.float32(7), np.array([6, 2]))
    patched = x.copy()
    patched[1:3, 1:3] = x[::2, ::3]
    padded = np.pad(x, [(1, 0), (0, 2)], constant_values=7)
    for i, expected in enumerate([padded, patched, x.reshape(6, 2), x[::-1]]):
        assert_array_equal(forward[f"result{i}"], expected)


def test_gather_and_scatter_where_the_last_duplicate_wins(build):
    cube, at, picked = "tensor<?x?x?xf32>", "tensor<?x?x2xi32>", "tensor<?x?x1x?x1xf32>"
    source = write_entry(
        {"x": cube, "at": at, "new": cube},
        {"picked": picked, "placed": cube},
        f"""
%picked = tensor.gather %x[%at] gather_dims([0, 2]) : ({cube}, {at}) -> {picked}
%placed = tensor.scatter %new into %x[%at] scatter_dims([0, 2]) unique
    : ({cube}, {cube}, {at}) -> {cube}""",
    )
    x, new = random(3, 4, 5), random(2, 3, 4, seed=1)
    places = np.array([[[0, 1], [2, 4], [1, 1]], [[2, 4], [0, 0], [1, 3]]], np.int32)
    forward = build(source)(x, places, new)
    first, last = places[..., 0], places[..., 1]
    assert_array_equal(forward["result0"][:, :, 0, :, 0], x[first, :, last])
    for index in np.ndindex(2, 3):
        x[first[index], :, last[index]] = new[index]
    assert_array_equal(forward["result1"], x)


def test_unstructured_loop(build):
    source = write_entry(
        {"x": VECTOR, "n": "index"},
        {"y": VECTOR},
        f"""
  cf.br ^test(%x, %c0 : {VECTOR}, index)
^test(%y: {VECTOR}, %i: index):
  %more = arith.cmpi slt, %i, %n : index
  cf.cond_br %more, ^body, ^exit
^body:
  %sum = arith.addf %y, %x : {VECTOR}
  %next = arith.addi %i, %c1 : index
  cf.br ^test(%sum, %next : {VECTOR}, index)
^exit:""",
    )
    assert_array_equal(build(source)(np.float32([1, 2]), 3)["result0"], [4, 8])


def test_result_may_be_an_argument_a_constant_or_given_twice(build):
    source = f"""
func.func @forward(%x: {VECTOR}) -> ({VECTOR}, {VECTOR}, tensor<2xi8>) {{
  %constant = arith.constant dense<[3, 4]> : tensor<2xi8>
  return %x, %x, %constant : {VECTOR}, {VECTOR}, tensor<2xi8>
}}"""
    forward = build(source)(np.float32([1, 2]), options=["--repeat=2"])
    assert_array_equal(
        [forward[f"result{i}"] for i in range(3)], [[1, 2]] * 2 + [[3, 4]]
    )


# Each takes a vector of 4 and a vector of 3, and two scalars.
INVALID = [
    ("%y = tensor.extract_slice %x[0] [%a] [%b] : !t to !t", (3, 0), "stride 0"),
    (
        """%n = affine.apply affine_map<(d)[s] -> (d floordiv s)>(%a)[%b]
           %y = tensor.empty(%n) : !t""",
        (1, 0),
        "division by zero",
    ),
    (
        """%p = tensor.pad %x low[%a] high[0] {
           ^bb0(%i: index):
             tensor.yield %zero : f32
           } : !t to tensor<8xf32>
           %y = tensor.cast %p : tensor<8xf32> to !t""",
        (1, 0),
        "is padded to 5, but the result's type says 8",
    ),
    (
        """%y = scf.for %i = %c0 to %a step %b iter_args(%h = %x) -> !t {
             %next = math.exp %h : !t
             scf.yield %next : !t
           }""",
        (2**63 - 1, 2**62),
        "overflows on its last step",
    ),
    ("%y = arith.addf %x, %z : !t", (0, 0), "is 3, but dimension 0 of operand 0"),
    ("%y = tensor.empty(%a) : !t", (-1, 0), "the size -1 (from 'arg2') is negative"),
    ("%y = tensor.splat %zero[%a] : !t", (2**61, 0), "cannot have the shape"),
    ("%y = tensor.splat %zero[%a] : !t", (2**58, 0), "out of memory"),
    ("%y = tensor.insert %zero into %x[%a] : !t", (4, 0), "index 4 (from 'arg2')"),
    ("%y = tensor.extract_slice %x[%a] [%b] [1] : !t to !t", (2, 3), "does not fit"),
    ("%y = tensor.extract_slice %x[%a] [%b] [1] : !t to !t", (2, -1), "does not fit"),
    ("%y = tensor.extract_slice %x[0] [%a] [%b] : !t to !t", (5, 2**62), "not fit"),
    (
        "%y = tensor.insert_slice %z into %x[%a] [%b] [1] : !t into !t",
        (0, 2),
        "is 3, but the slice has size 2",
    ),
    (
        """%m = tensor.expand_shape %x [[0, 1]] output_shape [%a, %b]
               : !t into tensor<?x?xf32>
           %y = tensor.collapse_shape %m [[0, 1]] : tensor<?x?xf32> into !t""",
        (2**62 + 1, 4),
        "cannot reshape the 4 elements",
    ),
    (
        """%e = math.exp %x : !t
           %s = tensor.cast %e : !t to tensor<5xf32>
           %y = tensor.cast %s : tensor<5xf32> to !t""",
        (0, 0),
        "is 4, but it is cast to 5",
    ),
    (
        "%y = linalg.conv_1d ins(%x, %z : !t, !t) outs(%z : !t) -> !t",
        (0, 0),
        "index 4 is out of range",
    ),
    (
        "%n = arith.remsi %a, %b : index\n%y = tensor.empty(%n) : !t",
        (-(2**63), -1),
        "cannot divide",
    ),
    (
        """%y = scf.for %i = %c0 to %a step %b iter_args(%h = %x) -> !t {
             %next = math.exp %h : !t
             scf.yield %next : !t
           }""",
        (1, 0),
        "the step of the loop is 0",
    ),
    (
        """%same = arith.cmpi eq, %a, %b : index
           cf.assert %same, "a must equal b"
           %y = math.exp %x : !t""",
        (1, 0),
        "a must equal b",
    ),
]


@pytest.mark.parametrize(("body", "scalars", "message"), INVALID)
def test_undefined_behaviour_is_an_error(build, body, scalars, message):
    source = "!t = tensor<?xf32>\n" + write_entry(
        {"x": "!t", "z": "!t", "a": "index", "b": "index"},
        {"y": "!t"},
        f"%zero = arith.constant 0.0 : f32\n{body}",
    )
    error = build(source)(random(4), random(3), *scalars).error
    assert message in error
    assert "program.mlir:" in error


def test_division_by_zero_in_a_threaded_kernel_is_an_error(build):
    t = "tensor<?xi32>"
    source = write_entry({"a": t, "b": t}, {"y": t}, f"%y = arith.divsi %a, %b : {t}")
    divisors = np.ones(10**6, np.int32)
    divisors[-1] = 0
    forward = build(source)(divisors + 6, divisors, options=["--threads=3"])
    assert "cannot divide 6 by 0" in forward.error


def test_elements_that_an_op_does_not_write_keep_their_value(build):
    source = write_entry(
        {"x": VECTOR, "m": MATRIX},
        {"y": MATRIX},
        f"""
%y = linalg.generic {{
    indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i, i mod 8)>],
    iterator_types = ["parallel"]}} ins(%x : {VECTOR}) outs(%m : {MATRIX}) {{
^bb0(%element: f32, %unused: f32):
  linalg.yield %element : f32
}} -> {MATRIX}""",
    )
    x, m = random(3), random(3, 3, seed=1)
    result = build(source)(x, m)["result0"]
    np.fill_diagonal(m, x)
    assert_array_equal(result, m)


def test_switches_compare_all_64_bits(build):
    source = write_entry(
        {"k": "i64"},
        {"a": "index", "b": "index"},
        """
  %i = arith.index_cast %k : i64 to index
  %a = scf.index_switch %i -> index
  case 1 { scf.yield %c1 : index }
  default { scf.yield %c0 : index }
  cf.switch %k : i64, [default: ^end(%c0 : index), 4294967297: ^end(%c1 : index)]
^end(%b: index):""",
    )
    forwards = build(source).run_all([{"arg0": 1}, {"arg0": 2**32 + 1}])
    assert [(it["result0"], it["result1"]) for it in forwards] == [(1, 0), (0, 1)]


def test_clamp_bitcast_and_poison(build):
    source = write_entry(
        {"x": VECTOR, "low": VECTOR, "high": VECTOR, "n": "index"},
        {"bits": "tensor<?xi32>"},
        f"""
%unset = ub.poison : {VECTOR}
%y = scf.for %i = %c0 to %n step %c1 iter_args(%unused = %unset) -> {VECTOR} {{
  %clamped = math.clampf %x to [%low, %high] : {VECTOR}
  scf.yield %clamped : {VECTOR}
}}
%bits = tensor.bitcast %y : {VECTOR} to tensor<?xi32>""",
    )
    x, ones = 2 * random(9), np.ones(9, np.float32)
    result = build(source)(x, -ones, ones, 1)["result0"]
    assert_array_equal(result.view(np.float32), x.clip(-1, 1))


@pytest.mark.parametrize(("name", "dtype"), [it[:2] for it in FLOATS])
def test_classes_of_floats(build, name, dtype):
    t = f"tensor<?x{name}>"
    ops = ["isnan", "isinf", "isfinite", "isnormal"]
    source = write_entry(
        {"x": t},
        {**dict.fromkeys(ops, "tensor<?xi1>"), "whole": t},
        "\n".join(f"%{op} = math.{op} %x : {t}" for op in ops)
        + f"\n%whole = math.trunc %x : {t}",
    )
    tiny = float(ml_dtypes.finfo(dtype).smallest_normal)
    x = np.array([0, -2.5, tiny, tiny / 2, np.inf, -np.inf, np.nan]).astype(dtype)
    forward = build(source)(x)
    wide = x.astype(float)
    expected = [
        np.isnan(wide),
        np.isinf(wide),
        np.isfinite(wide),
        [0, 1, 1, 0, 0, 0, 0],
        np.trunc(wide),
    ]
    for i, it in enumerate(expected):
        assert_array_equal(forward[f"result{i}"].astype(float), it)


def test_counts_of_bits(build):
    t = "tensor<?xi32>"
    ops = ["ctlz", "cttz", "ctpop", "absi"]
    source = write_entry(
        {"x": t},
        dict.fromkeys(ops, t),
        "\n".join(f"%{op} = math.{op} %x : {t}" for op in ops),
    )
    forward = build(source)(np.array([0, 12, -2], np.int32))
    assert [forward[f"result{i}"].tolist() for i in range(4)] == [
        [32, 28, 0],
        [32, 2, 1],
        [0, 2, 31],
        [0, 12, 2],
    ]


@pytest.mark.parametrize(
    ("left", "right", "joined", "rows", "columns"),
    [
        ("?x8", "?x0", "?x8", 3, 0),
        ("0x8", "0x8", "0x16", 0, 8),
        ("?x8", "0x?", "?x?", 0, 2),
    ],
)
def test_join_with_what_is_known_to_be_empty(build, left, right, joined, rows, columns):
    a, b, c = (f"tensor<{it}xf32>" for it in (left, right, joined))
    program = build(f"""func.func @forward(%a: {a}, %b: {b}) -> {c} {{
      %n = arith.negf %a : {a}
      %c = tensor.concat dim(1) %n, %b : ({a}, {b}) -> {c}
      return %c : {c}
    }}""")
    x, y = random(rows, 8), random(rows, columns)
    assert_array_equal(program(x, y)["result0"], np.hstack([-x, y]), strict=True)


def test_joined_fills_of_a_dynamic_type(build):
    program = build("""!t = tensor<?xf32>
    func.func @forward(%a: !t) -> !t {
      %e = tensor.empty() : tensor<2xf32>
      %one = arith.constant 1.0 : f32
      %f = linalg.fill ins(%one : f32) outs(%e : tensor<2xf32>) -> tensor<2xf32>
      %c = tensor.concat dim(0) %f, %f : (tensor<2xf32>, tensor<2xf32>) -> !t
      %y = linalg.add ins(%c, %a : !t, !t) outs(%c : !t) -> !t
      return %y : !t
    }""")
    assert_array_equal(program(np.float32([1, 2, 3, 4]))["result0"], [2, 3, 4, 5])
