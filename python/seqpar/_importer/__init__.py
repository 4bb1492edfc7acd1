"""Turns a PyTorch model into a one-device module, through torch.export."""

import seqpar._pytorch  # noqa: F401 (refuses an old PyTorch, before an import fails)
