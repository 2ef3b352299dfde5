"""`cupper bench escaped`."""

import json
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import asdict
from statistics import mean

from bot.cli import exits
from bot.cli.bench_models import open_model, open_runtime
from bot.cli.output import tell
from review.common.deadline import Deadline
from review.common.errors import InputError
from review.policy import parse_policy
from review.report.safe_text import one_line
from review.verify.sandbox_config import SandboxConfig
from training.benchmarks.escaped import EscapedBench, EscapedCase, EscapedResult, clones_for, escaped_figures
from training.benchmarks.quality.results import read_rows, write_rows
from training.data.tables import read_table


def run(arguments: Namespace, sandbox_config: SandboxConfig) -> int:
    cases = _read_cases(arguments)
    clones = clones_for(cases, arguments.project)
    if len(clones) < len(cases):
        tell(f"{len(cases) - len(clones)} of {len(cases)} cases are left out, as no clone has their commits")
    cases = [case for case in cases if case.id in clones]
    runtime, deadline = open_runtime(arguments), Deadline()
    model, policy = open_model(runtime).name, parse_policy(arguments.policy and arguments.policy.read_bytes())
    bench = EscapedBench(runtime.benchmark_context, sandbox_config, policy, arguments.budget, deadline)
    known = {
        each.case: each for each in (read_rows(arguments.results, EscapedResult) if arguments.results else ())
    }
    if other := next((each.model for each in known.values() if each.model != model), None):
        raise InputError(f"{arguments.results} holds results of {other}; name another file with --results")

    with ThreadPoolExecutor(arguments.jobs) as pool:
        try:
            runs = [pool.submit(bench.run, case, clones[case.id]) for case in cases if case.id not in known]
            for result in (each.result() for each in as_completed(runs)):
                known[result.case] = result
                if arguments.results:
                    write_rows(arguments.results, known.values())
                found = f"{len(result.comments)} comments, {len(result.hits)} on the known bug"
                tell(one_line("; ".join([f"{result.case}: {found}", *result.problems[:1]])), "dim")
        except BaseException:
            deadline.cancel()
            pool.shutdown(cancel_futures=True)
            raise

    figures = list(escaped_figures([(case, known[case.id]) for case in cases]))
    costs = {
        name: round(mean(getattr(known[case.id], name) for case in cases), 1)
        for name in ("requests", "tokens", "seconds")
    }
    if arguments.format == "json":
        print(json.dumps({"figures": list(map(asdict, figures)), "costs": costs}, indent=2))
    else:
        print(*figures, sep="\n")
        print("Mean cost of a review:", ", ".join(f"{value:,g} {name}" for name, value in costs.items()))
    return exits.COMPLETE


def _read_cases(arguments: Namespace) -> list[EscapedCase]:
    cases = [line.read_as(EscapedCase) for line in read_table(str(arguments.data))]
    if unknown := set(arguments.case) - {case.id for case in cases}:
        raise InputError(f"{arguments.data} has no case {min(unknown)}")
    return [case for case in cases if case.id in arguments.case or not arguments.case]
