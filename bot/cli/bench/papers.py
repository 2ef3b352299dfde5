"""`cupper bench fix`, `editor`, `selector`, `humaneval`, `codal`, `reward` and `preferences`."""

import json
from argparse import Namespace
from dataclasses import asdict
from typing import get_args

from bot.cli import exits
from bot.cli.output import progress_since
from bot.sandboxing import require_sandbox
from bot.settings import Settings, as_adapter, read_settings, with_model
from bot.training_context import open_training_context
from review.common.deadline import Deadline
from review.common.errors import CupperError, InputError
from review.llm.adapters import identity_of
from review.llm.client import cache_key
from review.llm.protocol import Role
from training import processes
from training.benchmarks.papers import codal, humaneval, preferences, reward, selecting
from training.benchmarks.papers.editing import EditorBenchmark, FeedbackSource
from training.benchmarks.papers.fixing import FixBenchmark
from training.benchmarks.papers.results import Benchmark, ResultsFile
from training.benchmarks.papers.task_tests import on_tasks
from training.card import summary_of
from training.context import TrainingContext

_NOT_OF_THE_SYSTEM = ("data", "endpoint", "limit", "results", "against", "format", "language")


def run(arguments: Namespace) -> int:
    settings = read_settings()
    named = {role: name for role in get_args(Role) if (name := getattr(arguments, role, None))}
    settings = with_model(settings, arguments.model, arguments.endpoint, named)
    packages = humaneval.packages_for(arguments.data) if arguments.name == "humaneval" else []
    with open_training_context(settings, progress_since(Deadline()), packages) as context:
        benchmark = _BENCHMARKS[arguments.name](arguments, settings, context)
        results = ResultsFile(benchmark.name, _system(arguments, settings), arguments.results, context)
        other = results.read(arguments.against) if arguments.against else {}
        table = results.fill(benchmark.cases, benchmark.work)
    if not table:
        raise CupperError(f"no case was scored. {summary_of(context.left_out)}")
    estimates = list(benchmark.figures(table, other))
    if processes.is_first() and arguments.format == "json":
        report = {
            "benchmark": benchmark.name,
            "figures": list(map(asdict, estimates)),
            "left_out": +context.left_out,
        }
        print(json.dumps(report, indent=2))
    elif processes.is_first():
        print(f"{benchmark.name}, with 95% intervals", *estimates, summary_of(context.left_out), sep="\n")
    return exits.COMPLETE


def _fix(arguments: Namespace, settings: Settings, context: TrainingContext) -> Benchmark:
    bench = FixBenchmark(
        context,
        settings.adapters,
        require_sandbox(settings),
        arguments.samples,
        not arguments.no_resampling,
    )
    work = bench.as_in_the_paper if arguments.protocol == "paper" else bench.as_served
    name = f"HumanEvalFix by {'the paper' if arguments.protocol == 'paper' else 'Cupper'}'s protocol"
    return on_tasks(name, arguments.data, arguments.language, arguments.limit, work)


def _editor(arguments: Namespace, settings: Settings, context: TrainingContext) -> Benchmark:
    sources = arguments.feedback or [
        each for each in get_args(FeedbackSource) if each != "teacher" or arguments.teacher
    ]
    if "teacher" in sources and not arguments.teacher:
        raise InputError("name the model that writes that feedback with --teacher")
    options = arguments.form, sources, arguments.teacher, arguments.samples
    bench = EditorBenchmark(context, settings.adapters, require_sandbox(settings), *options)
    name = "The editor on HumanEvalFix, by the paper's protocol"
    return on_tasks(name, arguments.data, arguments.language, arguments.limit, bench.score)


def _selector(arguments: Namespace, settings: Settings, context: TrainingContext) -> Benchmark:
    return selecting.benchmark(arguments.data, arguments.limit, settings.adapters, context)


def _humaneval(arguments: Namespace, settings: Settings, context: TrainingContext) -> Benchmark:
    return humaneval.benchmark(arguments.data, arguments.limit, arguments.samples, settings.adapters, context)


def _codal(arguments: Namespace, settings: Settings, context: TrainingContext) -> Benchmark:
    grader = codal.Grader(
        context, settings.adapters, _judge(arguments, settings), arguments.max_tokens, arguments.bias
    )
    return grader.benchmark(arguments.data, arguments.reference, arguments.limit)


def _reward(arguments: Namespace, settings: Settings, context: TrainingContext) -> Benchmark:
    editors = {"ordinary editor": arguments.ordinary and as_adapter(arguments.ordinary, settings.endpoint)}
    editors |= {"faithful editor": settings.adapters["editor"]} if "editor" in settings.adapters else {}
    return reward.benchmark(arguments.data, arguments.limit, editors, _judge(arguments, settings), context)


def _preferences(arguments: Namespace, settings: Settings, context: TrainingContext) -> Benchmark:
    if "critic" not in settings.adapters:
        raise InputError("name the tuned critic with --critic")
    critics = (
        arguments.before and as_adapter(arguments.before, settings.endpoint),
        settings.adapters["critic"],
    )
    return preferences.benchmark(
        arguments.data, arguments.limit, critics, _judge(arguments, settings), context
    )


_BENCHMARKS = {
    "fix": _fix,
    "editor": _editor,
    "selector": _selector,
    "humaneval": _humaneval,
    "codal": _codal,
    "reward": _reward,
    "preferences": _preferences,
}


def _judge(arguments: Namespace, settings: Settings) -> str | None:
    return arguments.judge or settings.model or None


def _system(arguments: Namespace, settings: Settings) -> str:
    options = sorted(pair for pair in vars(arguments).items() if pair[0] not in _NOT_OF_THE_SYSTEM)
    adapters = {role: identity_of(name) for role, name in sorted(settings.adapters.items())}
    return cache_key(settings.model, adapters, options)[:16]
