"""What data generation, training and benchmarks share: models, the sandbox, and counts of skipped rows."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import TypeVar

from review.change.git import open_repository
from review.change.revisions import find_change
from review.common.deadline import Deadline
from review.common.errors import PromptRefused
from review.common.progress import Progress
from review.context.review_context import ReviewContext
from review.context.tuning import Tuning
from review.llm.client import Cache, ModelClient
from review.llm.protocol import Model, Role
from review.policy import Policy
from training import processes
from training.open_context import OpenContext
from training.programs.runner import ProgramRunner
from training.scratch import branch_of

TOO_LONG = "too long"
_SECONDS_BETWEEN_REPORTS = 10

Item = TypeVar("Item")
Result = TypeVar("Result")


class LeftOut(Exception):
    """One item is of no use, for the reason in the message. It is counted, and the work goes on."""


@dataclass(frozen=True)
class TrainingContext:
    open_model: Callable[[str | None], Model]  # by name; None is the main one
    open_runner: Callable[[], ProgramRunner]
    open_review: OpenContext
    cache: Cache
    progress: Progress
    threads: int = 8
    left_out: Counter[str] = field(default_factory=Counter[str])
    _deadline: Deadline = field(default_factory=Deadline)
    _opening: threading.Lock = field(default_factory=threading.Lock)

    @property
    def runner(self) -> ProgramRunner:
        with self._opening:
            return self.open_runner()

    def client(self, adapters: Mapping[Role, str] | None = None, model: str | None = None) -> ModelClient:
        with self._opening:
            opened = self.open_model(model)
        return ModelClient(opened, adapters or {}, self.cache, self._deadline)

    @contextmanager
    def review_of(
        self, new_files: Mapping[str, str], policy: Policy, tuning: Tuning
    ) -> Iterator[ReviewContext]:
        """Of a change that adds these files to an empty repository."""
        model = self.client().model
        with branch_of({}, new_files, "Add a solution") as folder, open_repository(folder) as repository:
            served = self.open_review(find_change(repository, "main"), policy, self._deadline, model)
            yield replace(served, cache=self.cache, tuning=tuning)

    def require_not_stopped(self) -> None:
        """A review that is cancelled returns what it has, which must not be taken for its result."""
        self._deadline.check()

    def each(self, title: str, items: Sequence[Item], work: Callable[[Item], Result]) -> list[Result]:
        """Shared among the processes. All get every result, in order, less what was left out."""
        done = processes.gathered(self.at_once(processes.own_share(items), work, title))
        self.left_out.update(str(each) for each in done if isinstance(each, LeftOut))
        return [each for each in done if not isinstance(each, LeftOut)]

    def at_once(
        self, items: Sequence[Item], work: Callable[[Item], Result], title: str = ""
    ) -> list[Result | LeftOut]:
        def attempt(item: Item) -> Result | LeftOut:
            try:
                return work(item)
            except LeftOut as reason:
                return reason
            except PromptRefused:
                return LeftOut(TOO_LONG)

        done, told = [], time.monotonic()
        with ThreadPoolExecutor(self.threads) as pool:
            try:
                for result in pool.map(attempt, items):
                    done.append(result)
                    if title and (
                        time.monotonic() > told + _SECONDS_BETWEEN_REPORTS or len(done) == len(items)
                    ):
                        told = time.monotonic()
                        self.progress(f"{title}: {len(done)}/{len(items)}")
            except BaseException:
                self._deadline.cancel()
                pool.shutdown(cancel_futures=True)
                raise
        return done
