"""`cupper review` and `cupper fix`."""

import json
from argparse import Namespace
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from bot.cache import open_cache
from bot.cli import exits
from bot.cli.apply import apply_fixes
from bot.cli.interactive import choose_fixes
from bot.cli.output import progress_since, show_plan, show_review, tell
from bot.cli.target import Target, open_target
from bot.labs import open_lab
from bot.settings import Settings, own_tuning, read_settings
from review.change.plan import Plan, plan_review
from review.deadline import Deadline
from review.engine import review
from review.errors import InputError, ModelError, OutOfTime
from review.finding import Review
from review.ledger import failure, preview
from review.means import Means
from review.models.opening import open_model
from review.models.protocol import Model
from review.progress import Progress
from review.stack.caller import Cache
from review.taste import Taste
from review.tuning import Tuning
from review.verify.verifier import Verifier

if TYPE_CHECKING:
    from bot.cli.local_log import LocalLog


def run(arguments: Namespace) -> int:
    if arguments.plan:
        _check_usage(arguments)
        with open_target(arguments, read_settings()) as target:
            show_plan(preview(plan_review(target.change, target.policy)), arguments.format)
        return exits.COMPLETE
    return exit_code(review_and_act(arguments), arguments.fail_on)


def review_and_act(arguments: Namespace, is_logged: bool = True) -> Review:
    _check_usage(arguments)
    settings, deadline = read_settings(), Deadline(arguments.budget)
    if arguments.post and not settings.github_token:
        raise InputError("--post needs a token that can write pull requests, in GITHUB_TOKEN")
    with open_target(arguments, settings) as target:
        if arguments.command == "fix" and target.local is None:
            raise InputError("fix needs a working tree of this repository; run it in one, or pass --repo")
        change, progress = target.change, progress_since(deadline)
        lab = open_lab(arguments.sandbox, settings, target.local)
        verifier = Verifier.for_change(change, target.policy.tests, lab, deadline, progress)
        log = _open_log(target, arguments, settings) if is_logged else None
        taste = log.taste if log else lambda: None
        result = _review(
            plan_review(change, target.policy), target, verifier, arguments, settings, deadline, taste
        )
        extra: dict[str, object] = {}
        try:
            result = log.reviewed(result) if log else result
            if arguments.trace:
                arguments.trace.write_text(json.dumps(asdict(result.trace), indent=2))
            if arguments.command == "fix" and target.local:
                result, extra["applied"] = _fix(result, verifier, target.local.root, arguments, log, progress)
        finally:
            show_review(result, arguments.format, **extra)
        if arguments.post and target.pull:
            from bot.github.posting import post_review

            tell(post_review(target.pull, result, target.policy.review.max_findings))
            if log:
                log.posted()
    if result.problems:
        tell(
            f"cupper: review {'failed' if result.status == 'failed' else 'incomplete'}: {result.problems[0]}"
        )
    return result


def exit_code(result: Review, fail_on: str | None) -> int:
    return exits.after_review(result.status, (finding.verdict.label for finding in result.findings), fail_on)


def _open_log(target: Target, arguments: Namespace, settings: Settings) -> "LocalLog | None":
    if not settings.keeps_log:
        return None
    from bot.cli.local_log import LocalLog  # the database's libraries take a second to load

    return LocalLog(target, arguments, settings)


def _fix(
    result: Review,
    verifier: Verifier,
    root: Path,
    arguments: Namespace,
    log: "LocalLog | None",
    progress: Progress,
) -> tuple[Review, list[str]]:
    offered = {each.fingerprint: each for each in result.findings if each.fix and each.verdict.backs_fix}
    chosen, is_asked = list(offered.values()), getattr(arguments, "interactive", False)
    if is_asked:
        chosen = choose_fixes(chosen, verifier, log.rejected if log else lambda finding, reason: None)
    updated, applied = apply_fixes(replace(result, findings=tuple(chosen)), verifier, root, progress)
    taken = {each.fingerprint: each for each in chosen if each.fingerprint in applied}
    if log:
        for fingerprint, finding in taken.items():
            log.applied(offered[fingerprint], finding, is_asked)
    return replace(
        updated, findings=tuple(taken.get(each.fingerprint, each) for each in result.findings)
    ), applied


def _review(
    plan: Plan,
    target: Target,
    verifier: Verifier,
    arguments: Namespace,
    settings: Settings,
    deadline: Deadline,
    taste: Callable[[], Taste | None],
) -> Review:
    if not plan.units:
        return preview(plan)
    name, progress = arguments.model or settings.model, progress_since(deadline)
    try:
        model = open_model(
            name,
            arguments.endpoint or settings.endpoint,
            settings.api_key,
            deadline,
            progress,
            settings.concurrency,
        )
    except (ModelError, OutOfTime) as error:
        return failure(plan, name, str(error), isinstance(error, OutOfTime))
    replies: Cache = {} if arguments.no_cache else open_cache(settings)
    means = Means(model, verifier, deadline, replies, progress=progress, taste=taste)
    means = means.tuned(_tuning(target, settings, model, deadline))
    return review(plan, target.policy, means)


def _tuning(target: Target, settings: Settings, model: Model, deadline: Deadline) -> Tuning:
    if not (settings.keeps_log or settings.database_url or settings.adapter_folder.exists()):
        return own_tuning(settings, model.name)  # nothing was ever promoted here
    from bot.feedback.forgetting import open_log
    from bot.feedback.places import local_place, place_of
    from bot.registry.registry import Registry
    from bot.registry.serving import tuning_for

    place = place_of(target.pull) if target.pull else local_place(target.change.repository)
    return tuning_for(settings, cache(lambda: Registry(open_log(settings))), place, model, deadline)


def _check_usage(arguments: Namespace) -> None:
    if arguments.post and (arguments.pr is None or arguments.plan):
        raise InputError("--post needs --pr, and cannot be used with --plan")
    if getattr(arguments, "interactive", False) and (arguments.budget or arguments.plan):
        raise InputError(
            "--interactive cannot be used with --plan, or with --budget, which would time you too"
        )
    if arguments.pr is not None and arguments.base is not None:
        raise InputError("--base cannot be used with --pr: the pull request names its own base")
    if arguments.pr is not None and arguments.description is not None:
        raise InputError("--description cannot be used with --pr: the pull request has its own")
    if arguments.trace and (arguments.trace.is_dir() or not arguments.trace.parent.is_dir()):
        raise InputError(f"--trace cannot write to {arguments.trace}")
