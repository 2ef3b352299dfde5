"""`cupper bench verify`."""

import json
from argparse import Namespace
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import asdict
from functools import partial
from itertools import islice
from pathlib import Path

from bot.cli import exits
from bot.cli.output import tell
from review.common.errors import InputError
from review.common.files import append_line
from review.policy import ChecksPolicy, parse_policy
from review.report.safe_text import one_line
from review.verify.sandbox_config import SandboxConfig
from training.benchmarks.history import try_project
from training.benchmarks.humanevalpack import LAYOUTS, read_tasks, try_task
from training.benchmarks.overhead import measure_overhead
from training.benchmarks.trials import Trial

_EXPECTED = ("proven", "rejected")


def run(arguments: Namespace, sandbox_config: SandboxConfig) -> int:
    if not (arguments.data or arguments.project or arguments.overhead):
        raise InputError("name something to measure: --data, --project or --overhead")
    policy = parse_policy(arguments.policy.read_bytes() if arguments.policy else None).with_tests(
        reruns=arguments.reruns
    )
    planned = dict(_planned_trials(arguments, policy.tests, sandbox_config))
    trials = list(_run_or_recall(planned, arguments.results))
    overhead = (
        measure_overhead(arguments.overhead, policy.tests.reruns, sandbox_config)
        if arguments.overhead
        else None
    )
    if arguments.format == "json":
        print(
            json.dumps(
                {"trials": list(map(asdict, trials)), "overhead": overhead and asdict(overhead)}, indent=2
            )
        )
        return exits.COMPLETE

    totals = Counter((trial.group, trial.expected) for trial in trials)
    met = Counter((trial.group, trial.expected) for trial in trials if trial.label == trial.expected)
    for group in dict.fromkeys(trial.group for trial in trials):
        print(
            f"{group:9}",
            *(f"{name} {met[group, name]}/{totals[group, name]}" for name in _EXPECTED),
            sep="  ",
        )
    for trial in trials:
        if trial.label != trial.expected:
            print(one_line(f"{trial.case}: expected {trial.expected}, got {trial.label}: {trial.reason}"))
    if overhead:
        print(
            f"{overhead.files:,} files: {overhead.once} s once; a bare test run takes {overhead.bare_run} s"
        )
        for name, seconds, runs in (
            ("wrong", overhead.wrong_candidate, 1),
            ("proven", overhead.proven_candidate, overhead.runs_to_prove),
        ):
            own = seconds - runs * overhead.bare_run
            print(f"a {name} candidate: {seconds} s for {runs} run(s), {own:.2f} s of it Cupper's")
    return exits.COMPLETE


def _planned_trials(
    arguments: Namespace, policy: ChecksPolicy, sandbox_config: SandboxConfig
) -> Iterator[tuple[str, Callable[[], Trial]]]:
    for language in (arguments.language or LAYOUTS) if arguments.data else ():
        if language not in LAYOUTS:
            raise InputError(f"unknown language {language!r}; there are {', '.join(LAYOUTS)}")
        for task in islice(read_tasks(arguments.data, language), arguments.limit):
            for expected in _EXPECTED:
                yield (
                    f"{task.task_id} {expected}",
                    partial(try_task, language, task, expected, policy.reruns, sandbox_config),
                )
    for project in arguments.project:
        folder, _, ref = (project, "", "") if Path(project).is_dir() else project.rpartition("@")
        for expected in _EXPECTED:
            yield (
                f"{project} {expected}",
                partial(try_project, Path(folder or ref), ref, expected, policy, sandbox_config),
            )


def _run_or_recall(planned: dict[str, Callable[[], Trial]], results: Path | None) -> Iterator[Trial]:
    try:
        rows = map(json.loads, results.read_text().splitlines() if results and results.exists() else [])
        known = {row.pop("key"): Trial(**row) for row in rows}
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise InputError(f"{results} does not hold this benchmark's results") from error
    for number, (key, attempt) in enumerate(planned.items(), 1):
        if key not in known:
            known[key] = attempt()
            tell(f"[{number}/{len(planned)}] {key}: {known[key].label}", "dim")
            if results:
                append_line(results, json.dumps({"key": key, **asdict(known[key])}))
        yield known[key]
