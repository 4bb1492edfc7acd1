class Error(RuntimeError):
    """A model could not be imported, compiled or run."""


class UnsupportedError(Error):
    """A model does something that seqpar has no equivalent for."""
