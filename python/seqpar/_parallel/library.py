"""What the library of a model adds to a forward."""

from typing import Any

from seqpar._parallel.forward import Forward


class Library:
    """As it is, this serves a model that needs only PyTorch."""

    needs_tracking = True
    """Whether only a tracked forward can tell which attentions are split."""

    has_own_plan = False
    """If not, the value of an integer argument may choose the model's path."""

    def prepare(self) -> bool:
        """Runs before each forward. Returns whether an attention was replaced."""
        return False

    def find_obstacle(self, arguments: dict[str, Any]) -> str | None:
        """Returns why a forward with these cannot be split, if so."""
        return None

    def has_step_cache(self) -> bool:
        return False

    def has_weights_in_memory(self) -> bool:
        return True

    def finish(self, forward: Forward, output: Any) -> Any:
        """Returns the model's result."""
        return output
