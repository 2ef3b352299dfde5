from collections.abc import Callable

Progress = Callable[[str], None]


def silent(message: str) -> None:
    """The `Progress` of a caller that wants none."""
