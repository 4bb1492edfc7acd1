"""What can be done with a model that was compiled or parallelized."""

from typing import Any

import torch

from seqpar._compiled import CompiledModule
from seqpar._errors import Error
from seqpar._parallel.api import find_parallel_model
from seqpar._parallel.model import ParallelModel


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
    is_compiled = isinstance(model, CompiledModule)
    source: Any = (
        model._seqpar.session if is_compiled else require_parallel_model(model)
    )
    return {
        "collectives": dict(source.collectives),
        "compilations": source.compilations if is_compiled else 0,
        "remarks": list(source.remarks),
    }


def release(model: torch.nn.Module) -> None:
    """Frees the memory of a compiled `model`, or undoes `parallelize`.

    All ranks call this together. A later call of a compiled model compiles again.
    """
    if isinstance(model, CompiledModule):
        model._seqpar.session.release()
    else:
        require_parallel_model(model).release()
