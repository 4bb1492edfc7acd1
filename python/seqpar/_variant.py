"""A model, compiled for calls that differ only in their dynamic sizes."""

import functools
import subprocess
import tempfile
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from sympy import Eq, Integer, Symbol, true
from torch.utils._pytree import tree_map
from torch.utils.dlpack import from_dlpack

from seqpar import _native
from seqpar._errors import Error
from seqpar._importer.builder import Spec
from seqpar._importer.export import export, name_arguments
from seqpar._importer.module import write_module
from seqpar._importer.trees import flatten, unflatten
from seqpar._state import describe_state
from seqpar._tools import TOOLS
from seqpar._transport import Transport, wait_for_torch

Specs = tuple[Spec, ...]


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
        self.device = devices.pop()
        if torch.is_autocast_enabled(self.device.type):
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
    module: Path, artifact: Path, options: Options, device: torch.device
) -> str:
    """Returns its remarks."""
    mesh = f"--mesh=ring={options.ring},ulysses={options.ulysses}"
    result = subprocess.run(
        [
            TOOLS / "seqpar-compile",
            module,
            "-o",
            artifact,
            mesh,
            f"--device={device.type}",
        ],
        capture_output=True,
        text=True,
        errors="replace",
    )
    messages = result.stderr.replace(f"{module.parent}/", "")
    if result.returncode != 0:
        raise Error(f"cannot compile the model:\n{messages}")
    return messages


class Variant:
    def __init__(self, call: Call, options: Options, transport: Transport) -> None:
        """All ranks make it together."""
        self.settings = call.settings
        self.fits = functools.lru_cache(maxsize=256)(self.check_sizes)
        with tempfile.TemporaryDirectory() as folder:
            module, artifact = Path(folder, "model.mlir"), Path(folder, "model.so")
            failure, remarks = None, ""
            try:
                self.graph = export(call.model, call.arguments, {})
                module.write_text(write_module(self.graph, options.sequence))
                remarks = run_compiler(module, artifact, options, call.device)
            except Exception as error:
                failure = error
            transport.share_failure(failure)
            # Tracing may have replaced attributes with equal ones.
            self.state = describe_state(call.model)
            # The runtime keeps only their addresses.
            self.weights = {
                it: call.weights[it].contiguous()
                for it in self.graph.parameters.values()
            }
            gpu = call.device.index if call.device.type == "cuda" else None
            self.rank = _native.Rank(transport, gpu, torch.get_num_threads())
            self.rank.load(str(artifact), self.weights)
        if remarks and transport.rank == 0 and transport.size > 1:
            warnings.warn(f"seqpar-compile says:\n{remarks}", stacklevel=1)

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
        return call.settings == self.settings and self.fits(specs)

    def run(self, call: Call) -> Any:
        for name, copy in self.weights.items():
            if not call.weights[name].is_contiguous():
                copy.copy_(call.weights[name])
        inputs = [it.detach().contiguous() for it in call.tensors.values()]
        wait_for_torch(call.device)
        # The runtime's results last only until its next call.
        results = [from_dlpack(it).clone() for it in self.rank.call(inputs)]
        wait_for_torch(call.device)
        return unflatten(results, self.graph.result_structure)
