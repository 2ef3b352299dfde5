"""The benchmark's runs, each of which gives a row."""

import shlex
import tempfile
import time
import venv
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from review.calibration import Calibration
from review.change.git import open_repository
from review.change.plan import Plan, plan_review
from review.change.revisions import find_change
from review.deadline import Deadline
from review.engine import review
from review.means import Means
from review.models.protocol import Call, Model, Request, Role
from review.policy import Policy
from review.verify.lab import Lab
from review.verify.verifier import Verifier
from training.benchmarks.speed.changes import branch_of, commit, large_change, pushed_to, real_change
from training.benchmarks.speed.engine_limit import EngineLimit, measure_limit
from training.benchmarks.speed.meters import Metered, PeakMemory, Scripted
from training.benchmarks.speed.plain import review_plainly
from training.benchmarks.speed.pr_agent import PrAgent

LARGEST_WITH_BASELINES = 3
SCRIPTED_SIZES = (100, 1000)
PLANNED_FILES = 3000


@dataclass
class Row:
    name: str
    units: int
    seconds: float = 0.0
    result: str = ""
    first_finding: float | None = None
    prompt_tokens: int | None = None
    cached_tokens: int | None = None
    completion_tokens: int | None = None
    requests: int | None = None
    cache_hits: int | None = None
    peak_mib: int | None = None
    idle_share: float | None = None
    times_engine_limit: float | None = None


@contextmanager
def open_bench(lab: Lab) -> Iterator["Bench"]:
    """Tests get a Python with nothing in it, so that this machine's pytest plugins are not timed."""
    with tempfile.TemporaryDirectory(prefix="cupper-bench-") as scratch:
        venv.create(python := Path(scratch, "python"), symlinks=True)
        yield Bench(
            lab, Policy().with_tests(command=f"{shlex.quote(str(python / 'bin' / 'python'))} -m pytest")
        )


@dataclass
class Bench:
    lab: Lab
    policy: Policy
    adapters: dict[Role, str] = field(default_factory=dict)
    limit: EngineLimit | None = None
    calibration: Calibration | None = None
    stop: Deadline = field(default_factory=Deadline)

    def scripted(self) -> Iterator[Row]:
        for units in SCRIPTED_SIZES:
            with branch_of(*large_change(units)) as folder:
                yield self.cupper("scripted", folder, Scripted(), {})
        with branch_of(*large_change(PLANNED_FILES, per_file=1)) as folder:
            started = time.monotonic()
            with open_repository(folder) as repository:
                plan = plan_review(find_change(repository, "main"), self.policy)
            yield Row(
                "plan", len(plan.files), round(time.monotonic() - started, 2), f"{len(plan.files):,} files"
            )

    def real(
        self, model: Model, sizes: Sequence[int], with_plain: bool, pr_agent: PrAgent | None
    ) -> Iterator[Row]:
        self.limit = measure_limit(model)
        for units in sizes:
            base, head = real_change(units)
            with branch_of(base, head) as folder:
                cache: dict[str, Any] = {}
                yield (first := self.cupper("cupper", folder, model, cache))
                if self.calibration:  # the rows above and below run every stage, whatever it says
                    yield self.cupper("calibrated", folder, model, {}, calibration=self.calibration)
                if units > LARGEST_WITH_BASELINES:
                    yield self.cupper("unchanged", folder, model, cache)
                    commit(folder, pushed_to(head))
                    yield self.cupper("after a push", folder, model, cache)
                    budget = max(1, round(first.seconds / 4))
                    yield self.cupper(f"budget {budget} s", folder, model, {}, budget)
                    continue
                if with_plain:
                    yield self.plain(folder, model)
                if pr_agent:
                    seconds, result = pr_agent.run(folder, model.name)
                    yield Row("pr-agent", units, round(seconds, 1), result)
                    # An abandoned prompt keeps the engine busy, which the next run must not pay for.
                    model.generate(Call("editor", Deadline()), [Request("x = 1", 2)])

    def cupper(
        self,
        name: str,
        folder: Path,
        model: Model,
        cache: dict[str, Any],
        budget: float | None = None,
        calibration: Calibration | None = None,
    ) -> Row:
        with self._measured(name, folder, model, cache, budget) as (row, plan, means):
            result = review(plan, self.policy, replace(means, calibration=calibration))
        labels = [finding.verdict.label for finding in result.findings]
        row.result = ", ".join([result.status, *labels])
        row.cache_hits = sum(exchange.cached for unit in result.trace.units for exchange in unit.exchanges)
        # A failure with no fix is reported only once every unit has had its turn.
        times = [unit.found_after for unit in result.trace.units if unit.found_after is not None]
        row.first_finding = round(min(times, default=row.seconds), 1) if labels else None
        return row

    def plain(self, folder: Path, model: Model) -> Row:
        with self._measured("plain", folder, model, {}, None) as (row, plan, means):
            row.result = "proven" if review_plainly(plan, self.policy, means) else "no fix"
        row.first_finding = row.seconds if row.result == "proven" else None
        return row

    @contextmanager
    def _measured(
        self, name: str, folder: Path, model: Model, cache: dict[str, Any], budget: float | None
    ) -> Iterator[tuple[Row, Plan, Means]]:
        deadline, metered, before = Deadline(budget, self.stop), Metered(model), model.usage.since()
        with PeakMemory() as memory, open_repository(folder) as repository:
            change = find_change(repository, "main")
            plan = plan_review(change, self.policy)
            verifier = Verifier.for_change(change, self.policy.tests, self.lab, deadline)
            yield (
                (row := Row(name, len(plan.units))),
                plan,
                Means(metered, verifier, deadline, cache, self.adapters),
            )
        usage, seconds = model.usage.since(before), deadline.elapsed
        vars(row).update(
            vars(usage), seconds=round(seconds, 1), requests=metered.requests, peak_mib=memory.mib
        )
        row.idle_share = round(1 - metered.busy_seconds / seconds, 2)
        if self.limit and usage.completion_tokens:
            row.times_engine_limit = round(metered.busy_seconds / self.limit.seconds_for(usage), 2)
