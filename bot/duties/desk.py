"""All that a duty is handed."""

import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from pydantic import BaseModel

from bot.cache import open_cache
from bot.github.events import Sha, Task
from bot.github.history import History
from bot.github.pull import Pull
from bot.github.seeds import Seeds
from bot.labs import clone_of, open_lab
from bot.settings import Settings, open_own_model, own_tuning
from review.change.revisions import Change
from review.deadline import Deadline
from review.finding import Review
from review.means import Means
from review.models.protocol import Model
from review.policy import Policy
from review.progress import Progress
from review.stack.caller import Cache
from review.taste import Taste
from review.tuning import Tuning
from review.verify.verifier import Verifier


class Reviewed(BaseModel):
    """How far the reviews of a pull request have come."""

    head: str | None = None
    base_branch: str | None = None
    seen: list[str] = []
    in_shadow: bool = False


class FinishedReview(BaseModel):
    """A finished review, as plain data that can be posted later or elsewhere."""

    head: Sha
    review: dict[str, Any]
    seen: list[str] = []
    passing: list[str] = []  # of the tests that earlier findings name


class Push(BaseModel):
    reply: str
    mends: list[str]  # fingerprints


class Notes(BaseModel):
    """What one attempt at a job leaves for the next."""

    check_head: str | None = None  # set before the check run is asked for, as the answer can be lost
    check: int | None = None
    outcome: FinishedReview | None = None
    pushes: dict[str, Push] = {}  # by commit, set before each is pushed


class Memory(Protocol):
    """The App's is its database. The Action has only GitHub."""

    notes: Notes
    excludes_other_jobs: bool  # so nothing of Cupper's is posted on the pull request meanwhile

    def save_notes(self) -> None: ...

    def recall(self) -> Reviewed: ...

    def remember(self, reviewed: Reviewed) -> None: ...

    def is_paused(self, history: History) -> bool: ...

    def switch(self, is_paused: bool, at: str) -> None: ...


class Logbook(Protocol):
    """The feedback log's page for this pull request."""

    def taste(self) -> Taste | None: ...

    def record(self, review: Review, change: Change, kind: str = "review") -> Review: ...

    def mark_posted(self, fingerprints: Collection[str]) -> None: ...


class Equipment:
    """The model and the sandbox. A pull request's code never runs without the sandbox."""

    def __init__(
        self,
        settings: Settings,
        clone: Path | None = None,
        seeds: Seeds | None = None,
        tune: Callable[[Pull, Model, Deadline], Tuning] | None = None,
    ) -> None:
        self._settings, self._clone, self.seeds = settings, clone, seeds
        self._tune = tune or (lambda pull, model, deadline: own_tuning(settings, model.name))
        self._local: Model | None = None
        self._opening = threading.Lock()

    @contextmanager
    def verifier(
        self, change: Change, policy: Policy, deadline: Deadline, progress: Progress
    ) -> Iterator[Verifier]:
        with clone_of(change, self._clone) as clone:
            lab = open_lab("bwrap", self._settings, clone, is_optional=False)
            yield Verifier.for_change(change, policy.tests, lab, deadline, progress)

    def means(self, desk: "Desk", verifier: Verifier, is_fresh: bool) -> Means:
        """Someone who asks again wants new samples, so `is_fresh` leaves the cache alone."""
        cache: Cache = {} if is_fresh else open_cache(self._settings)
        model = self._model(desk.deadline, desk.progress)
        means = Means(model, verifier, desk.deadline, cache, progress=desk.progress)
        return means.tuned(self._tune(desk.pull, model, desk.deadline))

    def _model(self, deadline: Deadline, progress: Progress) -> Model:
        settings = self._settings
        if settings.endpoint:
            return open_own_model(settings, deadline, progress)
        with self._opening:
            self._local = self._local or open_own_model(settings, deadline, progress)
            return self._local


@dataclass(frozen=True)
class Desk:
    task: Task
    pull: Pull
    memory: Memory
    equipment: Equipment
    deadline: Deadline
    progress: Progress
    overspent: str | None = None  # names the budget that forbids this job
    only_posts: bool = False  # the notes hold another run's outcome, and nothing is to be run here
    logbook: Logbook | None = None


@dataclass(frozen=True)
class Done:
    summary: str  # one line, for a log
    status: str = "complete"  # or partial, failed, skipped
    details: str = ""  # Markdown
    labels: tuple[str, ...] = ()  # one for each finding
    commit: str | None = None
    next_task: Task | None = None
