"""What can be done with a model that was compiled or parallelized."""

from typing import Any

import torch

from seqpar._backend.entry import find_session_of
from seqpar._backend.session import Session
from seqpar._compiled import CompiledModule
from seqpar._errors import Error
from seqpar._parallel.api import find_parallel_model
from seqpar._parallel.model import ParallelModel


def find_session(model: torch.nn.Module) -> Session | None:
    if isinstance(model, CompiledModule):
        return model._seqpar.session
    return find_session_of(model)


def require_parallel_model(model: torch.nn.Module) -> ParallelModel:
    if found := find_parallel_model(model):
        return found
    raise Error(
        "expected what seqpar.compile or seqpar.parallelize returns, "
        f"and got a {type(model).__name__}"
    )


def stats(model: torch.nn.Module) -> dict[str, Any]:
    """Returns what a compiled or parallelized `model` has done on this rank.

    That is the "collectives" of its last call, the number of "compilations" so far,
    and the "remarks".
    """
    session = find_session(model)
    source = session or require_parallel_model(model)
    return {
        "collectives": dict(source.collectives),
        "compilations": session.compilations if session else 0,
        "remarks": list(source.remarks),
    }


def release(model: torch.nn.Module) -> None:
    """Frees the memory of a compiled `model`, or undoes `parallelize`.

    All ranks call this together. A later call of a compiled model compiles again.
    """
    (find_session(model) or require_parallel_model(model)).release()
