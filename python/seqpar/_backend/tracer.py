"""Runs a model under Dynamo, with the settings that seqpar.compile promises."""

import builtins
import logging
import sys
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from types import FunctionType
from typing import Any

import torch
from torch._dynamo.callback import callback_handler
from torch._dynamo.variables import TorchInGraphFunctionVariable

from seqpar._errors import Error
from seqpar._progress import PROGRESS
from seqpar._pytorch import compile_apart

MOST_TRACES_OF_A_FUNCTION = 32

# Arguments and local variables are symbolic from the start. Attributes become so once
# they have changed, so that a step counter is, and a number of heads is not.
SYMBOLIC = {"dynamic_sources": r"L(\[[^\]]*\])+$"}
DYNAMO = {
    "allow_unspec_int_on_nn_module": True,
    "force_nn_module_property_static_shapes": False,
    "skip_nnmodule_hook_guards": False,
    # Or a call that computes nothing would leave its function to Python for good.
    "allow_empty_graphs": True,
    # It counts the traces of a function for all models together.
    "accumulated_recompile_limit": sys.maxsize,
    # What Dynamo cannot trace runs in Python, and so do the model's own errors.
    "suppress_errors": True,
}
NUMBERS = count()
HANDLERS = TorchInGraphFunctionVariable._get_handlers()
DYNAMOS_LOG = logging.getLogger("torch._dynamo.convert_frame")


def enter(model: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    return model(*args, **kwargs)


def list_global_hooks() -> list[int]:
    registry = torch.nn.modules.module
    return [*registry._global_forward_pre_hooks, *registry._global_forward_hooks]


def is_news(record: logging.LogRecord) -> bool:
    """A function that Dynamo gives up on gets a remark, or raises its own error."""
    return not record.exc_info


class Tracer:
    def __init__(self, backend: Callable[..., Any]) -> None:
        self.backend = backend
        self.has_traced = False
        self.global_hooks = list_global_hooks()
        self.start_afresh()

    def start_afresh(self) -> None:
        # Dynamo goes by a function's name to learn which attributes change.
        code = enter.__code__.replace(co_name=f"enter_model_{next(NUMBERS)}")
        self.traced = compile_apart(
            FunctionType(code, {"__name__": __name__, "__builtins__": builtins}),
            self.backend,
            MOST_TRACES_OF_A_FUNCTION,
        )

    def begin_trace(self, _: object) -> None:
        self.has_traced = True
        PROGRESS.begin("tracing the model")
        # Dynamo keeps a size symbolic in the one, and would fix it in the other.
        HANDLERS.setdefault(torch.as_tensor, HANDLERS[torch.tensor])

    def end_trace(self, _: object) -> None:
        PROGRESS.end()
        if HANDLERS.get(torch.as_tensor) is HANDLERS[torch.tensor]:
            del HANDLERS[torch.as_tensor]

    def call(self, function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        # Dynamo has no guard for the hooks of all modules.
        if (hooks := list_global_hooks()) != self.global_hooks:
            self.global_hooks = hooks
            self.start_afresh()
        self.has_traced = False
        callback_handler.register_start_callback(self.begin_trace)
        callback_handler.register_end_callback(self.end_trace)
        DYNAMOS_LOG.addFilter(is_news)
        try:
            with (
                torch._dynamo.config.patch(DYNAMO),
                torch.compiler.config.patch(SYMBOLIC),  # type: ignore[attr-defined]
            ):
                return self.traced(function, args, kwargs)
        except Exception as error:
            # Dynamo would never again trace a function that raised while it did.
            if self.has_traced and not isinstance(error, Error):
                self.start_afresh()
            raise
        finally:
            DYNAMOS_LOG.removeFilter(is_news)
            # A reset of Dynamo may have removed them.
            with suppress(ValueError):
                callback_handler.remove_start_callback(self.begin_trace)
                callback_handler.remove_end_callback(self.end_trace)
