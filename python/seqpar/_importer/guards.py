"""Keeps what a model needs of its sizes apart from what PyTorch asks of strides.

Each question about a size during a trace becomes a guard, and each guard a check in the
module. But PyTorch also asks in order to choose strides, such as whether a length is 1,
and a module has no strides. So every question is intercepted, and the stack shows who
asked. An incidental one is answered for the example, and leaves no guard.
"""

import sys
from itertools import chain, takewhile
from pathlib import Path
from traceback import walk_stack
from types import FrameType
from typing import Any

import sympy
import torch
from torch.fx.experimental.symbolic_shapes import ShapeEnv

TORCH = f"{Path(torch.__file__).parent}/"
SYMBOLIC = ("sym_node.py", "symbolic_shapes.py", "recording.py")

# The answers that these functions of PyTorch get decide no shape and no element.
STRIDE_FUNCTIONS = {
    "_collapse_view_helper",
    "_compute_stride",
    "_extract_tensor_metadata",
    "are_strides_like_channels_last_or_false",
    "check_contiguous_sizes_strides",
    "compute_elementwise_output_logical_to_physical_perm",
    "compute_elementwise_output_strides",
    # Before PyTorch 2.13 it asks for a remainder, which only a negative stride uses.
    "div_rtn",
    "is_channels_last_contiguous_2d",
    "is_channels_last_contiguous_3d",
    "is_contiguous",
    "is_non_overlapping_and_dense_or_false",
    "should_fold",
    "suggest_memory_format",
}


def is_incidental(guard: Any, asker: FrameType) -> bool:
    """Whether a module that insisted on `guard` would refuse sizes that work."""
    stack = (it.f_code for it, _ in walk_stack(asker))
    calls = list(takewhile(lambda it: it.co_filename.startswith(TORCH), stack))
    names = [it.co_name for it in calls]
    if not STRIDE_FUNCTIONS.isdisjoint(names):
        return True
    is_asked_by_model = all(
        it.co_filename.endswith(SYMBOLIC) or it.co_name == "__bool__" for it in calls
    )
    if is_asked_by_model or "expect_true" in names:
        return False
    # PyTorch asks whether sizes differ to learn of strides and broadcasts. Its C++
    # calls this method when it looks for the strides of a view.
    return guard.has(sympy.Ne) or any(
        it.co_qualname == "SymNode.guard_or_true" for it in calls
    )


def ignore_incidental_guards(environment: ShapeEnv) -> None:
    """They cannot be dropped afterwards, since later answers would rest on them."""
    evaluate = environment.evaluate_expr

    def answer(question: Any, *args: Any, **kwargs: Any) -> Any:
        if question.free_symbols and not isinstance(question, sympy.Expr):
            with environment.suppress_guards():
                result = evaluate(question, *args, **kwargs)
            guard = question if result else sympy.Not(question)
            if is_incidental(guard, sys._getframe(1)):
                return result
        return evaluate(question, *args, **kwargs)

    vars(environment)["evaluate_expr"] = answer


def get_conditions(environment: ShapeEnv) -> list[Any]:
    asserts = chain(*environment.deferred_runtime_asserts.values())
    checks: list[Any] = [*environment.guards, *asserts]
    replaced = dict.fromkeys(environment.replace(it.expr) for it in checks)
    return [it for it in replaced if it is not sympy.true]
