"""Arithmetic on single elements, with PyTorch's rules for dtypes."""

import struct
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any

import torch

from seqpar._dtypes import DTYPES
from seqpar._errors import UnsupportedError

TYPES = {it: "i1" if name == "BOOL" else name.lower() for name, it in DTYPES.items()}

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
        if dtype.is_floating_point:
            # As bits, since the syntax has no infinity.
            bits = struct.pack(">d", value).hex()
            wide = cls(emit, emit(f"arith.constant 0x{bits} : f64"), torch.float64)
            return wide.to(dtype)
        number = int(bool(value) if dtype == torch.bool else value)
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
        if dtype == torch.bool:
            return self.compare("ne", 0)
        if widen(source) != source and dtype != torch.float32:
            return self.to(torch.float32).to(dtype)
        if widen(dtype) != dtype and source != torch.float32:
            return self.to(torch.float32).to(dtype)
        grows = dtype.itemsize > source.itemsize
        if source.is_floating_point:
            to_float = "extf" if grows else "truncf"
            operation = to_float if dtype.is_floating_point else "fptosi"
        elif source == torch.bool:
            operation = "uitofp" if dtype.is_floating_point else "extui"
        else:
            to_integer = "extsi" if grows else "trunci"
            operation = "sitofp" if dtype.is_floating_point else to_integer
        text = f"arith.{operation} {self.name} : {self.type} to {get_type(dtype)}"
        return Scalar(self.emit, self.emit(text), dtype)

    def apply(self, operation: str, *others: Any) -> "Scalar":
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
    "OpaqueUnaryFn_sqrt": lambda x: x.apply("math.sqrt"),
}
