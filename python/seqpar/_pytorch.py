"""All that differs between the versions of PyTorch that seqpar takes.

Importing this refuses a version that is too old. Each stand-in is used only where
PyTorch lacks the real thing.
"""

from collections.abc import Callable
from functools import partial
from inspect import signature
from types import FunctionType
from typing import Any

import torch

from seqpar._errors import Error

OLDEST = (2, 10)
# Only these two numbers count, so that a build such as 2.10.0a0 passes.
VERSION = tuple(map(int, torch.__version__.split(".")[:2]))

if VERSION < OLDEST:
    raise Error(
        f"seqpar needs PyTorch {OLDEST[0]}.{OLDEST[1]} or later, "
        f"and this is PyTorch {torch.__version__}"
    )

UNKNOWN_SIZE = 8192
"""What PyTorch guesses for a size that depends on data."""


def guess_size(size: int | torch.SymInt) -> int:
    """Returns the value that `size` has in the traced call. It adds no guard."""
    from torch.fx.experimental import symbolic_shapes as shapes

    if hasattr(shapes, "optimization_hint"):
        return shapes.optimization_hint(size)
    if isinstance(size, int):
        return size
    unknown = dict.fromkeys(shapes.free_unbacked_symbols(size), UNKNOWN_SIZE)
    return int(size.node.shape_env.size_hint(size.node.expr.subs(unknown)))


def unwrap_backend(callback: Any) -> Any:
    """Returns the back end within Dynamo's wrappers."""
    while hasattr(callback, "_torchdynamo_orig_backend"):
        callback = callback._torchdynamo_orig_backend
    return callback


def has_given_up(metrics: Any) -> bool:
    """Whether Dynamo left the function of these compilation metrics to Python."""
    if VERSION < (2, 11) and metrics.co_filename and metrics.graph_op_count is None:
        # A break within a loop leaves no other sign.
        return True
    return bool(metrics.fail_type)


def _shape_encoder_layer(source: torch.Tensor, *_: Any) -> torch.Tensor:
    if source.is_nested:
        raise NotImplementedError("the rows of a nested tensor are not known")
    return torch.empty_like(source)


# Without a shape function, Dynamo would run nn.TransformerEncoderLayer in Python.
_ENCODER_LAYER = "aten::_transformer_encoder_layer_fwd"
if not torch._C._dispatch_has_kernel_for_dispatch_key(_ENCODER_LAYER, "Meta"):
    torch.library.register_fake(_ENCODER_LAYER, _shape_encoder_layer)

_MULTI_HEAD = torch.nn.functional.multi_head_attention_forward
# Without redispatch_function, only a copy that sees no overrides gets to the body.
_MULTI_HEAD_BODY = FunctionType(
    _MULTI_HEAD.__code__,
    {**_MULTI_HEAD.__globals__, "has_torch_function": lambda _: False},
    argdefs=_MULTI_HEAD.__defaults__,
)


def enter_multi_head_attention(types: Any, args: Any, kwargs: Any) -> Any:
    """Runs its body, so that the active mode sees the calls in it."""
    if hasattr(torch.overrides, "redispatch_function"):
        return torch.overrides.redispatch_function(_MULTI_HEAD, types, args, kwargs)
    return _MULTI_HEAD_BODY(*args, **kwargs)


_shared_limit = 0


def compile_apart(
    function: Callable[..., Any], backend: Callable[..., Any], most_traces: int
) -> Callable[..., Any]:
    """As torch.compile, but it takes no trace that an earlier result has made.

    Each function that it reaches may be traced `most_traces` times. Where PyTorch
    counts the traces of all results together, each adds that many to their limit.
    """
    compile_function: Any = torch.compile
    if "isolate_recompiles" in signature(torch.compile).parameters:
        options = {"recompile_limit": most_traces, "isolate_recompiles": True}
        return compile_function(function, backend=backend, **options)  # type: ignore[no-any-return]

    global _shared_limit
    _shared_limit += most_traces
    # Dynamo shares traces between back ends that are equal, and no two partials are.
    compiled = compile_function(function, backend=partial(backend))

    def call(*args: Any) -> Any:
        with torch._dynamo.config.patch(recompile_limit=_shared_limit):
            return compiled(*args)

    return call
