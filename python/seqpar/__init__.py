"""Runs PyTorch models sequence-parallel, on shards of any length."""

from importlib import import_module
from typing import TYPE_CHECKING

from seqpar._errors import Error, UnsupportedError

if TYPE_CHECKING:
    from seqpar._attention import Mesh, Plan
    from seqpar._compiled import CompiledModule, compile
    from seqpar._importer.module import import_model
    from seqpar._models import release, stats
    from seqpar._parallel.api import get_plan, parallelize
else:
    # The tools start through this package, and must not need or wait for PyTorch.
    _HOMES = {
        "CompiledModule": "_compiled",
        "Mesh": "_attention",
        "Plan": "_attention",
        "compile": "_compiled",
        "get_plan": "_parallel.api",
        "import_model": "_importer.module",
        "parallelize": "_parallel.api",
        "release": "_models",
        "stats": "_models",
    }

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'seqpar' has no attribute '{name}'")
        # An old PyTorch is named before an import from it fails.
        import_module("seqpar._pytorch")
        return getattr(import_module(f"seqpar.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


__all__ = [
    "CompiledModule",
    "Error",
    "Mesh",
    "Plan",
    "UnsupportedError",
    "compile",
    "get_plan",
    "import_model",
    "parallelize",
    "release",
    "stats",
]
