"""Runs PyTorch models sequence-parallel, on shards of any length."""

from seqpar._attention import Mesh, Plan
from seqpar._compiled import CompiledModule, compile
from seqpar._errors import Error, UnsupportedError
from seqpar._importer.module import import_model

__all__ = [
    "CompiledModule",
    "Error",
    "Mesh",
    "Plan",
    "UnsupportedError",
    "compile",
    "import_model",
]
