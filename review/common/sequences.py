from collections.abc import Iterable


def shared_length(first: Iterable[object], second: Iterable[object]) -> int:
    """How many leading items the two have in common."""
    length = 0
    for one, other in zip(first, second, strict=False):
        if one != other:
            break
        length += 1
    return length
