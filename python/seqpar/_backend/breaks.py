"""Where Dynamo has left a model's code to Python."""

import re
import traceback
from itertools import takewhile
from typing import Any

from torch._dynamo.convert_frame import input_codes
from torch._dynamo.utils import get_compilation_metrics, graph_break_reasons

from seqpar._backend.remarks import Place, Remark
from seqpar._pytorch import has_given_up

ATTENTION = re.compile("scaled_dot_product_attention|softmax")


def summarize(reason: str) -> str:
    found = re.search(r"Explanation: (.*)", reason)
    title = reason.partition("\n")[0]
    if title.startswith("generic_jump"):
        title = "Data-dependent branching"
    # This one is reported twice, and only once with an explanation.
    is_enough = not found or title == "Data-dependent branching"
    return title if is_enough else f"{title}: {found and found[1]}"


def describe_break(reason: Any) -> Remark:
    text = f"the graph breaks, so the rows are gathered: {summarize(reason.reason)}"
    if reason.reason == "step_unsupported":
        text = "the graph breaks, and the rest of this function runs in Python"
    return Remark(Place.of_stack(reason.user_stack), text)


def attends_itself(metrics: Any) -> bool:
    """The functions that it calls are traced all the same, but not past the limit."""
    place = metrics.co_filename, metrics.co_firstlineno, metrics.co_name
    codes = filter(None, (it() for it in input_codes.seen))
    return not metrics.co_filename or any(
        ATTENTION.search(" ".join(it.co_names))
        for it in codes
        if (it.co_filename, it.co_firstlineno, it.co_name) == place
    )


def is_disabled(remark: Remark) -> bool:
    return "torch.compiler.disable" in remark.text


def describe_skip(metrics: Any) -> Remark:
    if re.search("recompile.limit", metrics.fail_reason or ""):
        return Remark(
            Place(),
            "a function has been traced too often, and runs in Python on whole tensors "
            "for further kinds of call; TORCH_LOGS=recompiles says what keeps changing",
        )
    file, line = metrics.fail_user_frame_filename, metrics.fail_user_frame_lineno
    if not metrics.fail_type:
        file, line = metrics.co_filename, metrics.co_firstlineno
    return Remark(
        Place("", f"{file}:{line}" if file else ""),
        "a function runs in Python on whole tensors, since Dynamo gave up on it: "
        + summarize(
            metrics.fail_reason or metrics.fail_type or "as at a break in a loop"
        ),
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
        if has_given_up(it) and (it.co_filename, it.co_firstlineno) in running
    ]


def list_after(records: Any, last: object) -> list[Any]:
    return list(takewhile(lambda it: it is not last, reversed(records)))[::-1]


class BreakLog:
    """Reads what Dynamo has recorded since the last look."""

    def __init__(self) -> None:
        self.last_break = next(reversed(graph_break_reasons), None)
        self.last_frame = next(reversed(get_compilation_metrics()), None)

    def take(self) -> tuple[list[Remark], list[Remark]]:
        """Returns all breaks, and those that may hide an attention from us.

        Dynamo gives up on a whole function if its graph would break within a loop.
        """
        if reasons := list_after(graph_break_reasons, self.last_break):
            self.last_break = reasons[-1]
        if frames := list_after(get_compilation_metrics(), self.last_frame):
            self.last_frame = frames[-1]
        skips = [it for it in frames if has_given_up(it)]
        breaks = [*map(describe_skip, skips), *map(describe_break, reasons)]
        hiding = [describe_skip(it) for it in skips if attends_itself(it)]
        return breaks, [*hiding, *filter(is_disabled, breaks)]
