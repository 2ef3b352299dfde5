"""What a team asks of comments on one file: its rules, weights and language, and what no model may see."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from pathspec import GitIgnoreSpec

from review.change.exclusions import Exclusions
from review.change.revisions import Change
from review.finding import PREFERENCES, Preference
from review.policy import Policy, Preferences
from review.redaction import redact
from review.texts import as_text

MAX_RULES = 1500  # characters from files; more context makes a model less accurate
_MAX_CHARACTERS = 200_000
_DEMAND = re.compile(r"\b(must|should|never|always|prefer|avoid|do not|don't|use|no)\b", re.IGNORECASE)
_ABOUT_PROCESS = re.compile(
    r"https?://|\b(pull requests?|PRs?|commits?|issues?|branch\w*|fork|conduct|licen[sc]e|install\w*)\b", re.I
)


def _weights(preferences: Preferences, only_written: bool = False) -> dict[str, float]:
    return preferences.model_dump(by_alias=True, exclude_unset=only_written)


@dataclass(frozen=True)
class Guide:
    rules: str = ""
    weights: Mapping[str, float] = field(default_factory=lambda: _weights(Preferences()))
    language: str = ""
    exclusions: Exclusions | None = field(default=None, compare=False)  # None outside a repository

    @property
    def kinds(self) -> list[Preference]:
        return [kind for kind in PREFERENCES if self.weights[kind]]

    def weighed(self, kind: Preference, probability: float) -> float:
        weighted = probability * self.weights[kind]
        return weighted / (weighted + 1 - probability) if weighted else 0.0


class Guides:
    """A commit's rule files come from the base, so a change cannot rewrite what it is held to."""

    def __init__(self, change: Change, policy: Policy) -> None:
        self._repository, self._policy = change.repository, policy
        self.exclusions = Exclusions(change, policy)
        self._tree = change.base if change.head.commit else change.head.tree
        self._files = frozenset(self._repository.list_files(self._tree))
        self._texts: dict[str, str] = {}

    def for_path(self, path: str) -> Guide:
        policy = self._policy
        rules = [rule for rule in policy.rules if GitIgnoreSpec.from_lines(rule.paths).match_file(path)]
        weights = _weights(policy.preferences)
        for rule in rules:
            weights |= _weights(rule.preferences, only_written=True)
        folders = (*map(str, PurePosixPath(path).parents), ".github", "docs")
        files = (str(PurePosixPath(folder, name)) for name in policy.review.rule_files for folder in folders)
        present = (each for each in dict.fromkeys(files) if each in self._files)
        allowed = (each for each in present if not self.exclusions.reason(each))
        written = "\n".join(filter(None, map(self._text_of, allowed)))
        if len(written) > MAX_RULES:
            written = written[:MAX_RULES].rpartition("\n")[0]
        texts = [*(rule.text for rule in rules), written]
        return Guide("\n".join(filter(None, texts)), weights, policy.review.language, self.exclusions)

    def _text_of(self, path: str) -> str:
        """A short file whole. Of a long one, or one on how to contribute, what it demands of code."""
        if path not in self._texts:
            text = as_text(self._repository.read_file(self._tree, path) or b"")
            text = redact(text[: 2 * _MAX_CHARACTERS])[:_MAX_CHARACTERS].strip()
            if len(text) > MAX_RULES or "contributing" in path.lower():
                prose = re.sub(r"^```.*?^```|<!--.*?(-->|\Z)", "", text, flags=re.DOTALL | re.MULTILINE)
                items = (
                    " ".join(each.split()) for each in re.split(r"\n\s*\n|\n(?=\s*(?:[-*]|\d+\.) )", prose)
                )
                text = "\n".join(
                    each for each in items if _DEMAND.search(each) and not _ABOUT_PROCESS.search(each)
                )
            self._texts[path] = text
        return self._texts[path]
