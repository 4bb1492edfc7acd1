"""Where Dynamo has left a model's code to Python."""

import re
import traceback
from itertools import takewhile
from typing import Any

from torch._dynamo.utils import get_compilation_metrics, graph_break_reasons

from seqpar._backend.remarks import Place, Remark


def summarize(reason: str) -> str:
    found = re.search(r"Explanation: (.*)", reason)
    title = reason.partition("\n")[0]
    if title.startswith("generic_jump"):
        title = "Data-dependent branching"
    # Some titles say all, and then must match between two reports of one break.
    is_vague = re.search("[Uu]nsupported|skipped|Dynamic shape", title)
    return f"{title}: {found[1]}" if found and is_vague else title


def describe_break(reason: Any) -> Remark:
    text = f"the graph breaks, so the rows are gathered: {summarize(reason.reason)}"
    if reason.reason == "step_unsupported":
        text = "the graph breaks, and the rest of this function runs in Python"
    return Remark(Place.of_stack(reason.user_stack), text)


def describe_skip(metrics: Any) -> Remark:
    file, line = metrics.fail_user_frame_filename, metrics.fail_user_frame_lineno
    return Remark(
        Place("", f"{file}:{line}" if file else ""),
        "a function runs in Python on whole tensors, since Dynamo gave up on it: "
        + summarize(metrics.fail_reason or metrics.fail_type),
    )


def list_enclosing_skips() -> list[Remark]:
    """Of the functions within which Dynamo is tracing another."""
    running = {
        (it.f_code.co_filename, it.f_code.co_firstlineno)
        for it, _ in traceback.walk_stack(None)
    }
    return [
        describe_skip(it)
        for it in get_compilation_metrics()
        if it.fail_type and (it.co_filename, it.co_firstlineno) in running
    ]


def list_after(records: Any, last: object) -> list[Any]:
    return list(takewhile(lambda it: it is not last, reversed(records)))[::-1]


class BreakLog:
    """Reads what Dynamo has recorded since the last look."""

    def __init__(self) -> None:
        self.last_break = next(reversed(graph_break_reasons), None)
        self.last_frame = next(reversed(get_compilation_metrics()), None)

    def take_breaks(self) -> list[Remark]:
        if news := list_after(graph_break_reasons, self.last_break):
            self.last_break = news[-1]
        return [describe_break(it) for it in news]

    def take_skips(self) -> list[Remark]:
        """Such as of a function whose graph would break within a loop."""
        if news := list_after(get_compilation_metrics(), self.last_frame):
            self.last_frame = news[-1]
        return [describe_skip(it) for it in news if it.fail_type]
