import re


def fence_for(text: str, shortest: int = 3) -> str:
    """A run of backticks that nothing in `text` can close."""
    return "`" * max(shortest, *(len(run) + 1 for run in re.findall("`*", text)))


def fenced(text: str, language: str = "") -> str:
    fence = fence_for(text)
    return f"{fence}{language}\n{text}\n{fence}"
