class Error(RuntimeError):
    """A model could not be imported, compiled or run."""


class UnsupportedError(Error):
    """A model does something that seqpar has no equivalent for."""


def describe_error(error: BaseException) -> str:
    """Returns what other ranks are told, which is never empty."""
    text = str(error).encode(errors="backslashreplace").decode()
    if isinstance(error, Error) and text:
        return text
    return f"{type(error).__name__}: {text}".removesuffix(": ")
