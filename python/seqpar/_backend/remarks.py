"""Says where in a model something costs speed, and why."""

import operator
import re
import traceback
from dataclasses import dataclass
from pathlib import Path

from torch.fx import Node

from seqpar._importer.blocks import get_submodule
from seqpar._importer.guards import TORCH

OWN = f"{Path(__file__).parents[1]}/"
# The parts of Dynamo's name for a value that its users would not write.
NOISE = {"L", "G", "getattr", "__dict__", "__self__"}
NOISE |= {"_modules", "_parameters", "_buffers"}
NOT_FUSED = "this attention is not fused, and holds all of its scores"


def list_steps(source: str) -> list[str]:
    """Of a name such as "L['self']._modules['blocks'][0]"."""
    return [it for it in re.findall(r"\w+", source) if it not in NOISE]


def name_argument(source: str) -> str:
    return ".".join(list_steps(source)).removeprefix("kwargs.")


def name_within_model(source: str) -> str:
    """Leaves out the variable that holds the model."""
    steps = list_steps(source)
    return ".".join(steps[2 if steps[:1] == ["args"] else 1 :])


def is_in_model(file: str) -> bool:
    return not file.startswith((TORCH, OWN))


@dataclass(frozen=True)
class Place:
    submodule: str = ""
    line: str = ""
    """As "file:number"."""

    @staticmethod
    def of(node: Node) -> "Place":
        frames = re.findall(r'File "(.*)", line (\d+)', node.stack_trace or "")
        lines = [f"{file}:{it}" for file, it in frames if is_in_model(file)]
        return Place(get_submodule(node), lines[-1] if lines else "")

    @staticmethod
    def of_stack(frames: list[traceback.FrameSummary]) -> "Place":
        own = [it for it in frames if is_in_model(it.filename)]
        return Place("", f"{own[-1].filename}:{own[-1].lineno}" if own else "")

    def __str__(self) -> str:
        submodule = self.submodule and f"in '{self.submodule}'"
        return ", ".join(filter(None, [self.line, submodule]))


@dataclass(frozen=True)
class Remark:
    place: Place
    text: str
    is_of_pytorch: bool = True
    """Whether it is about something that does not run in compiled code."""

    @property
    def subject(self) -> tuple[str, str]:
        """All blocks of a model share one remark."""
        return self.place.line, self.text

    def __str__(self) -> str:
        return f"{self.place}: {self.text}".removeprefix(": ")


class Remarks:
    def __init__(self) -> None:
        self.by_subject: dict[tuple[str, str], Remark] = {}

    def add(self, *remarks: Remark) -> None:
        for it in remarks:
            self.by_subject.setdefault(it.subject, it)

    def list_texts(self) -> list[str]:
        return [str(it) for it in self.by_subject.values()]


def name_op(node: Node) -> str:
    """Without its overload, and a part of a result by the op that gave it."""
    if node.target is operator.getitem:
        return name_op(node.all_input_nodes[0])
    # Functionalization wraps an op of the user's that changes its operands.
    is_wrapper = str(node.target).startswith("auto_functionalized")
    op = node.args[0] if is_wrapper else node.target
    return str(getattr(op, "overloadpacket", op))
