"""Real architectures, tiny, and the calls that their own pipelines make.

ARCHITECTURES maps a name to an object with `library`, `make()` and
`draw(model, size)`, which gives keyword arguments for a size of 0, 1 or 2.
"""

from . import of_diffusers, of_transformers

ARCHITECTURES = of_diffusers.ARCHITECTURES | of_transformers.ARCHITECTURES
