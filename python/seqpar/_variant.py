"""A model, compiled for calls that differ only in their dynamic sizes."""

import re
import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from sympy import Eq, Integer, Symbol, true
from torch.utils._pytree import tree_map

from seqpar import _native
from seqpar._device import Device, View, find_device
from seqpar._errors import Error
from seqpar._importer.builder import Spec
from seqpar._importer.export import export, name_arguments
from seqpar._importer.module import write_module
from seqpar._importer.trees import flatten, unflatten
from seqpar._state import describe_state
from seqpar._tools import TOOLS

Specs = tuple[Spec, ...]

MAX_REMEMBERED_SIZES = 256


class Call:
    """All that decides which variant can run."""

    def __init__(self, model: torch.nn.Module, args: Any, kwargs: Any) -> None:
        self.model = model
        self.arguments = name_arguments(model, args, kwargs)
        self.tensors, self.settings = flatten(self.arguments)
        self.weights = model.state_dict()
        self.state = describe_state(model)
        devices = {it.device for it in [*self.weights.values(), *self.tensors.values()]}
        if len(devices) != 1 or next(iter(devices)).type not in ("cpu", "cuda"):
            raise Error(
                "the weights and the arguments must be on the CPU, or on one GPU"
            )
        place = devices.pop()
        self.device = find_device(place)
        if torch.is_autocast_enabled(place.type):
            raise Error(
                "seqpar would ignore autocast; convert the model with to() instead"
            )

    def describe(self) -> str:
        def show(value: Any) -> Any:
            if isinstance(value, torch.Tensor):
                return f"{str(value.dtype).removeprefix('torch.')}{list(value.shape)}"
            return (
                value
                if isinstance(value, int | float | str | None)
                else type(value).__name__
            )

        lines = [
            f"{name} is {tree_map(show, it)}" for name, it in self.arguments.items()
        ]
        return "\n".join([f"the model is {type(self.model).__name__}", *lines])


@dataclass
class Options:
    ring: int
    ulysses: int
    sequence: Mapping[str, int] | None


def run_compiler(
    module: Path, artifact: Path, options: Options, device: Device
) -> list[str]:
    """Returns its remarks, each with its notes."""
    mesh = f"--mesh=ring={options.ring},ulysses={options.ulysses}"
    result = subprocess.run(
        [
            TOOLS / "seqpar-compile",
            module,
            "-o",
            artifact,
            mesh,
            f"--device={device.place.type}",
        ],
        capture_output=True,
        text=True,
        errors="replace",
    )
    messages = result.stderr.replace(f"{module.parent}/", "")
    if result.returncode != 0:
        raise Error(f"cannot compile the model:\n{messages}")
    parts = re.split(r"(?m)^(?=(?:.*: )?(?:remark|warning): )", messages)
    return [it.strip() for it in parts if it.strip()]


class Variant:
    def __init__(self, call: Call, options: Options) -> None:
        self.settings, self.device = call.settings, call.device
        self.fitting: dict[Specs, bool] = {}
        self.graph = export(call.model, call.arguments, {})
        with tempfile.TemporaryDirectory() as folder:
            module, artifact = Path(folder, "model.mlir"), Path(folder, "model.so")
            module.write_text(write_module(self.graph, options.sequence))
            self.remarks = run_compiler(module, artifact, options, call.device)
            self.program = _native.Program(artifact)
        # Tracing may have replaced attributes with equal ones.
        self.state = describe_state(call.model)

    def check_sizes(self, specs: Specs) -> bool:
        traced = [Spec.of(it.meta["val"]) for it in self.graph.arguments.values()]
        if [(it.dtype, it.rank) for it in specs] != [
            (it.dtype, it.rank) for it in traced
        ]:
            return False
        pairs = [
            it
            for a, b in zip(traced, specs, strict=True)
            for it in zip(a.shape, b.shape, strict=True)
        ]
        # The trace took every dynamic size to be 2 or more.
        values = {
            wanted: Integer(size)
            for wanted, size in pairs
            if isinstance(wanted, Symbol) and size > 1
        }
        conditions = [*(Eq(*it) for it in pairs), *self.graph.guards]
        return all(it.xreplace(values) is true for it in conditions)

    def accepts(self, call: Call) -> bool:
        specs = tuple(Spec(tuple(it.shape), it.dtype) for it in call.tensors.values())
        if (call.settings, call.device) != (self.settings, self.device):
            return False
        if specs not in self.fitting:
            if len(self.fitting) == MAX_REMEMBERED_SIZES:
                self.fitting.clear()
            self.fitting[specs] = self.check_sizes(specs)
        return self.fitting[specs]

    def bind(self, call: Call) -> "Binding":
        def pack(tensor: torch.Tensor) -> torch.Tensor:
            return tensor.resolve_neg().contiguous()

        inputs = [pack(it) for it in call.tensors.values()]
        weights = {it: pack(call.weights[it]) for it in self.graph.parameters.values()}
        return Binding(
            self,
            [self.device.view(it) for it in inputs],
            {name: self.device.view(it) for name, it in weights.items()},
            [*inputs, *weights.values()],
        )


@dataclass
class Binding:
    """The tensors of one call of a variant."""

    variant: Variant
    arguments: list[View]
    weights: dict[str, View]
    owners: list[torch.Tensor]

    def run(self, context: _native.Context) -> Any:
        results = context.call(self.arguments, self.weights)
        tensors = [self.variant.device.adopt(it) for it in results]
        return unflatten(tensors, self.variant.graph.result_structure)
