"""What a team's votes say that it wants. It orders and holds back opinions, and never what was shown."""

import threading
from collections.abc import Callable, Collection
from dataclasses import dataclass

from review.errors import CupperError
from review.finding import Finding

FILTERED_LABELS = ("tested", "unverified")


@dataclass(frozen=True)
class Taste:
    rejection: Callable[[str, str], float]  # the chance of it, for a comment's text and preference
    released: Collection[str] = ()  # fingerprints that someone asked to see all the same


class Filter:
    """A taste, as one review applies it. A review can do without, and then says so."""

    def __init__(self, load: Callable[[], Taste | None], hold_above: float) -> None:
        self._load: Callable[[], Taste | None] | None = load if hold_above < 1 else None
        self._hold_above, self._lock = hold_above, threading.Lock()
        self._taste: Taste | None = None
        self.notes: list[str] = []

    def rejection(self, text: str, preference: str) -> float:
        taste = self._loaded()
        return taste.rejection(text, preference) if taste else 0.0

    def against(self, finding: Finding) -> float:
        taste = self._loaded() if finding.verdict.label in FILTERED_LABELS else None
        if taste is None or finding.fingerprint in taste.released:
            return 0.0
        return taste.rejection(finding.explanation or finding.observation, finding.preference)

    def holds(self, finding: Finding) -> bool:
        return self.against(finding) > self._hold_above

    def _loaded(self) -> Taste | None:
        with self._lock:
            load, self._load = self._load, None
            try:
                self._taste = load() if load else self._taste
            except CupperError as error:
                self.notes.append(f"The team's votes were not applied: {error}")
            return self._taste
