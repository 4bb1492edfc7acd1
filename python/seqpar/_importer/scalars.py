"""Arithmetic on single elements, with PyTorch's rules for dtypes."""

import math
import struct
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any

import torch
from torch._subclasses.fake_tensor import unset_fake_temporarily

from seqpar._dtypes import DTYPES
from seqpar._errors import UnsupportedError

TYPES = {it: "i1" if name == "BOOL" else name.lower() for name, it in DTYPES.items()}
# These are only moved and widened.
FLOAT8_TYPES = {torch.float8_e4m3fn: "f8E4M3FN", torch.float8_e5m2: "f8E5M2"}
TYPES |= FLOAT8_TYPES

# For floats, and for integers.
ARITHMETIC = {
    "add": ("addf", "addi"),
    "sub": ("subf", "subi"),
    "mul": ("mulf", "muli"),
    "div": ("divf", "floordivsi"),
    "max": ("maximumf", "maxsi"),
    "min": ("minimumf", "minsi"),
}
TRUTH = {"add": "ori", "max": "ori", "mul": "andi", "min": "andi"}


def get_type(dtype: torch.dtype) -> str:
    if dtype not in TYPES:
        raise UnsupportedError(f"the dtype {dtype}")
    return TYPES[dtype]


def widen(dtype: torch.dtype) -> torch.dtype:
    """PyTorch computes on 16-bit floats in f32."""
    return torch.float32 if dtype in (torch.float16, torch.bfloat16) else dtype


@dataclass(frozen=True)
class Scalar:
    emit: Callable[[str], str]
    name: str
    dtype: torch.dtype

    @classmethod
    def constant(
        cls, emit: Callable[[str], str], value: Any, dtype: torch.dtype
    ) -> "Scalar":
        if dtype in FLOAT8_TYPES:
            with unset_fake_temporarily():
                stored = torch.tensor(float(value), device="cpu").to(dtype)
                text = f"0x{stored.view(torch.uint8).item():02x}"
            return cls(emit, emit(f"arith.constant {text} : {TYPES[dtype]}"), dtype)
        if dtype.is_floating_point:
            # As bits, since the syntax has no infinity.
            bits = struct.pack(">d", value).hex()
            wide = cls(emit, emit(f"arith.constant 0x{bits} : f64"), torch.float64)
            return wide.to(dtype)
        if dtype == torch.bool:
            number = int(bool(value))
        elif math.isfinite(value):
            half = 1 << 8 * dtype.itemsize - 1
            number = (int(value) + half) % (2 * half) - half
        else:
            raise UnsupportedError(f"{value} as an integer")
        return cls(emit, emit(f"arith.constant {number} : {get_type(dtype)}"), dtype)

    @classmethod
    def from_index(cls, emit: Callable[[str], str], name: str) -> "Scalar":
        return cls(emit, emit(f"arith.index_cast {name} : index to i64"), torch.int64)

    @property
    def type(self) -> str:
        return get_type(self.dtype)

    def to_index(self) -> str:
        return self.emit(f"arith.index_cast {self.name} : {self.type} to index")

    def like(self, value: Any) -> "Scalar":
        if isinstance(value, Scalar):
            return value.to(self.dtype)
        return Scalar.constant(self.emit, value, self.dtype)

    def to(self, dtype: torch.dtype) -> "Scalar":
        source = self.dtype
        if dtype == source:
            return self
        if dtype in FLOAT8_TYPES:
            raise UnsupportedError(f"a conversion to {dtype}")
        if source in FLOAT8_TYPES:
            return self.widen_float8().to(dtype)
        if dtype == torch.bool:
            return self.compare("ne", 0)
        if widen(source) != source and dtype != torch.float32:
            return self.to(torch.float32).to(dtype)
        if widen(dtype) != dtype and source != torch.float32:
            return self.to(torch.float32).to(dtype)
        if source.is_floating_point and dtype in (torch.int8, torch.int16):
            # So that it wraps around, as in PyTorch.
            return self.to(torch.int32).to(dtype)
        grows = dtype.itemsize > source.itemsize
        if source.is_floating_point:
            to_float = "extf" if grows else "truncf"
            operation = to_float if dtype.is_floating_point else "fptosi"
        elif source == torch.bool:
            operation = "uitofp" if dtype.is_floating_point else "extui"
        else:
            to_integer = "extsi" if grows else "trunci"
            operation = "sitofp" if dtype.is_floating_point else to_integer
        return self.cast(operation, dtype)

    def cast(self, operation: str, dtype: torch.dtype) -> "Scalar":
        text = f"arith.{operation} {self.name} : {self.type} to {get_type(dtype)}"
        return Scalar(self.emit, self.emit(text), dtype)

    def widen_float8(self) -> "Scalar":
        """Goes through the bits of an f16, whose subnormals line up with these."""
        bits = self.cast("bitcast", torch.int8).to(torch.int16)
        if self.dtype == torch.float8_e5m2:
            return bits.apply("arith.shli", 8).cast("bitcast", torch.float16)
        # The extended sign would be the fifth bit of the exponent.
        half = (bits.apply("arith.shli", 7) & ~0x4000).cast("bitcast", torch.float16)
        value = half.to(torch.float32) * 256
        return (bits & 0x7F).compare("ne", 0x7F).choose(value, math.nan)

    def apply(self, operation: str, *others: Any) -> "Scalar":
        if self.dtype in FLOAT8_TYPES:
            raise UnsupportedError(f"arithmetic in {self.dtype}")
        names = ", ".join([self.name, *(self.like(it).name for it in others)])
        name = self.emit(f"{operation} {names} : {self.type}")
        return Scalar(self.emit, name, self.dtype)

    def combine(self, kind: str, other: Any) -> "Scalar":
        if self.dtype == torch.bool and kind in TRUTH:
            return self.apply(f"arith.{TRUTH[kind]}", other)
        return self.apply(
            f"arith.{ARITHMETIC[kind][not self.dtype.is_floating_point]}", other
        )

    def compare(self, relation: str, other: Any) -> "Scalar":
        if self.dtype.is_floating_point:
            operation = f"cmpf {'u' if relation == 'ne' else 'o'}{relation}"
        else:
            sign = "u" if self.dtype == torch.bool else "s"
            operation = f"cmpi {'' if relation in ('eq', 'ne') else sign}{relation}"
        return Scalar(
            self.emit, self.apply(f"arith.{operation},", other).name, torch.bool
        )

    def choose(self, first: "Scalar", second: Any) -> "Scalar":
        names = f"{self.name}, {first.name}, {first.like(second).name}"
        name = self.emit(f"arith.select {names} : {first.type}")
        return Scalar(self.emit, name, first.dtype)

    def __and__(self, other: Any) -> "Scalar":
        return self.apply("arith.andi", other)

    def __or__(self, other: Any) -> "Scalar":
        return self.apply("arith.ori", other)

    def __xor__(self, other: Any) -> "Scalar":
        return self.apply("arith.xori", other)

    def __add__(self, other: Any) -> "Scalar":
        return self.combine("add", other)

    def __sub__(self, other: Any) -> "Scalar":
        return self.combine("sub", other)

    def __mul__(self, other: Any) -> "Scalar":
        return self.combine("mul", other)

    def __truediv__(self, other: Any) -> "Scalar":
        """Rounds down for integers."""
        return self.combine("div", other)


# By the names that PyTorch's symbolic floats have for them.
REAL_FUNCTIONS: dict[str, Callable[..., Scalar]] = {
    "ToFloat": lambda x: x,
    "Add": lambda *terms: reduce(Scalar.__add__, terms),
    "Mul": lambda *factors: reduce(Scalar.__mul__, factors),
    "IntTrueDiv": Scalar.__truediv__,
    "FloatTrueDiv": Scalar.__truediv__,
    "FloatPow": lambda x, y: x.apply("math.powf", y),
    "Max": lambda *values: reduce(lambda x, y: x.combine("max", y), values),
    "Min": lambda *values: reduce(lambda x, y: x.combine("min", y), values),
    "OpaqueUnaryFn_sqrt": lambda x: x.apply("math.sqrt"),
    "OpaqueUnaryFn_log": lambda x: x.apply("math.log"),
    "OpaqueUnaryFn_log2": lambda x: x.apply("math.log2"),
}


def get_bounds(dtype: torch.dtype) -> tuple[float, float]:
    if dtype.is_floating_point:
        return -math.inf, math.inf
    if dtype == torch.bool:
        return False, True
    return torch.iinfo(dtype).min, torch.iinfo(dtype).max
