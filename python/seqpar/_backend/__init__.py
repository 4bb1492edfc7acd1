"""The back end of torch.compile, on which seqpar.compile is built."""

import seqpar._pytorch  # noqa: F401 (refuses an old PyTorch, before an import fails)
