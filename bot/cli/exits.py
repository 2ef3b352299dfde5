from collections.abc import Iterable

COMPLETE = 0
MATCHED = 1  # --fail-on matched, `verify` gave no label, or `doctor` found a fault
BAD_INPUT = 2
INCOMPLETE = 3
INTERRUPTED = 130


def after_review(status: str, labels: Iterable[str], fail_on: str | None) -> int:
    if status in ("partial", "failed"):
        return INCOMPLETE
    return MATCHED if any(fail_on in ("any", label) for label in labels) else COMPLETE
