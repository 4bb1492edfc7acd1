"""One call of a compiled model, which may run several graphs."""

from collections import Counter
from collections.abc import Callable
from functools import cached_property
from typing import Any

import torch

from seqpar._backend.breaks import BreakLog
from seqpar._backend.remarks import Remark, Remarks
from seqpar._device import Device
from seqpar._errors import UnsupportedError
from seqpar._instances import Generation
from seqpar._parallel.agreement import Arguments
from seqpar._parallel.tracker import has_own_memory

COLLECTIVES = ("all_gather", "all_reduce", "all_to_all", "lengths", "shift")


class Call:
    def __init__(
        self,
        title: str,
        name_arguments: Callable[[], dict[str, Any]],
        find_device: Callable[[], Device],
    ) -> None:
        """Without a `title`, the arguments are only those of a graph.

        A call on one rank seldom needs its arguments' names, or its device.
        """
        self.title, self.log = title, BreakLog()
        self.name_arguments, self.find_device = name_arguments, find_device
        self.meetings = 0
        self.plan: tuple[Generation, int] | None = None
        """The number of its first meeting on the board."""
        self.is_alone = False
        """Whether another rank has run all of this call in PyTorch."""
        self.needs_new_traces = False
        self.collectives = Counter(dict.fromkeys(COLLECTIVES, 0))
        self.attention_graphs = 0
        self.first_breaks: list[Remark] = []
        self.last_break: list[Remark] = []
        """It costs a gather only if another attention follows."""
        self.remarks, self.causes = Remarks(), Remarks()

    @cached_property
    def arguments(self) -> Arguments:
        return Arguments(self.name_arguments())

    @cached_property
    def description(self) -> str:
        return self.title and f"{self.title}\n{self.arguments.description}"

    def list_tensors(self) -> dict[str, torch.Tensor]:
        return {
            f"{name}.{i}" if len(group) > 1 else name: it
            for name, group in self.arguments.tensors.items()
            for i, it in enumerate(group)
            if has_own_memory(it) and not it.is_meta
        }

    def remark_once_a_line(self, breaks: list[Remark]) -> None:
        """Dynamo may report one break for each function around it."""
        for it in breaks:
            if all(it.place.line != line for line, _ in self.remarks.by_subject):
                self.remarks.add(it)

    def read_log(self) -> list[Remark]:
        breaks, hiding = self.log.take()
        self.causes.add(*breaks)
        self.remark_once_a_line(hiding)
        return breaks

    def begin_attention(self, own_break: list[Remark]) -> None:
        """For a graph that has an attention, and may end in a break."""
        self.causes.add(*own_break)
        before = [it for it in self.read_log() if it not in own_break]
        if self.attention_graphs:
            # A break before a loop of blocks may have left that loop to Python.
            self.remark_once_a_line([*self.last_break, *before] or self.first_breaks)
        else:
            self.first_breaks = before
        self.attention_graphs += 1
        self.last_break = own_break

    def require_no_causes(self) -> None:
        causes = Remarks()
        causes.add(*(it for it in self.remarks.by_subject.values() if it.is_of_pytorch))
        causes.add(*self.causes.by_subject.values())
        if texts := causes.list_texts():
            # Dynamo reports a break only when it traces.
            self.needs_new_traces = True
            heading = "with strict=True, all of the model must be compiled:"
            raise UnsupportedError("\n".join([heading, *texts]))
