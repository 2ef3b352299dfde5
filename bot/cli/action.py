"""`cupper action`."""

import os
from argparse import Namespace
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from bot.action.forks import read_report, task_after_run, write_report
from bot.action.memory import GitHubMemory
from bot.action.retraining import retrain_repository
from bot.action.runner import mute_workflow_commands, read_event, report_to_runner
from bot.cli import exits
from bot.cli.output import progress_since, tell
from bot.duties.desk import Desk, Done, Equipment
from bot.duties.perform import admit_failure, perform
from bot.duties.publishing import close_check
from bot.duties.reviewing import review_pull
from bot.feedback.forgetting import open_log
from bot.feedback.importing import Import
from bot.feedback.log import Log
from bot.feedback.logbook import StoredLogbook
from bot.feedback.naming import locate
from bot.feedback.places import place_of
from bot.github.access import Access, TokenAccess
from bot.github.events import Task, task_from
from bot.github.faults import GitHubError, retrying
from bot.github.pull import Pull, pull_of
from bot.registry.carrying import Carrier
from bot.registry.registry import Registry
from bot.registry.serving import tuning_for
from bot.settings import own_tuning, read_settings, with_model
from review.deadline import Deadline
from review.errors import CupperError, InputError
from review.models.protocol import Model
from review.tuning import Tuning


def run(arguments: Namespace) -> int:
    name, payload = read_event()
    settings = with_model(read_settings(), arguments.model, arguments.endpoint)
    settings = settings.replace(github_api_url=settings.github_api_url or os.environ.get("GITHUB_API_URL"))
    if not settings.github_token:
        raise InputError("`cupper action` needs the workflow's token in GITHUB_TOKEN")
    mute_workflow_commands()
    try:
        done = _Run(TokenAccess(settings), arguments).handle(name, payload)
    except CupperError as error:
        report_to_runner(Done(str(error), "failed"))
        raise
    report_to_runner(done)
    tell(f"cupper: {done.summary}")
    return exits.after_review(done.status, done.labels, arguments.fail_on)


class _Run:
    def __init__(self, access: Access, arguments: Namespace) -> None:
        workspace = os.environ.get("GITHUB_WORKSPACE")
        self._access, self._report, self._learn = access, arguments.report, arguments.learn
        self._equipment = Equipment(access.settings, Path(workspace) if workspace else None, tune=self._tune)
        self._deadline = Deadline(arguments.budget or access.settings.budgets.job)

    def handle(self, name: str, payload: Any) -> Done:
        if name in ("schedule", "workflow_dispatch"):
            return retrain_repository(self._access, self._learn, progress_since(Deadline()))
        if name == "workflow_run":
            return self._after_run(payload)
        task = task_from("pull_request" if name == "pull_request_target" else name, payload)
        if task is None:
            return Done(f"There is nothing to do for this {name} event.", "skipped")
        if name in ("pull_request", "pull_request_review_comment") and _is_from_fork(payload):
            return self._without_write_token(task)
        done = self._perform(self._desk(task))
        if done.next_task is None:
            return done
        return self._perform(self._desk(done.next_task))

    def _tune(self, pull: Pull, model: Model, deadline: Deadline) -> Tuning:
        @cache
        def registry() -> Registry:
            opened = Registry(open_log(self._access.settings))
            Carrier(opened, self._access, pull.name).pull()
            return opened

        if not self._access.settings.keeps_log:
            return own_tuning(self._access.settings, model.name)
        return tuning_for(self._access.settings, registry, place_of(pull), model, deadline)

    def _without_write_token(self, task: Task) -> Done:
        if task.kind != "review" or self._report is None:
            return Done(
                "This run is a fork's, so its token cannot write; see Cupper's docs/action.md.", "skipped"
            )
        desk = self._desk(task)
        done = retrying(lambda: review_pull(_afresh(desk), may_post=False))
        if desk.memory.notes.outcome:
            write_report(self._report, task, desk.memory.notes.outcome)
        return done

    def _after_run(self, payload: Any) -> Done:
        task = retrying(lambda: task_after_run(payload, self._access))
        if task is None:
            return Done("That run was not for the head of an open pull request from a fork.", "skipped")
        desk = self._desk(task)
        if self._report is None:
            return self._perform(desk)
        if not os.path.lexists(self._report):
            if payload["workflow_run"].get("conclusion") in ("failure", "timed_out"):
                return admit_failure(desk, "the pull request's own workflow run failed, and left no report")
            return Done("That run left no report.", "skipped")
        desk.memory.notes.outcome = read_report(self._report, task)
        return self._perform(replace(desk, only_posts=True))

    def _perform(self, desk: Desk) -> Done:
        try:
            return retrying(lambda: perform(_afresh(desk)))
        except KeyboardInterrupt:
            with suppress(GitHubError):
                close_check(_afresh(desk), "cancelled", "Cancelled", ["The workflow run was cancelled."])
            raise
        except CupperError as error:
            return admit_failure(_afresh(desk), str(error))
        except Exception:
            admit_failure(_afresh(desk), "an internal error, which the workflow's log describes")
            raise

    def _desk(self, task: Task) -> Desk:
        pull, deadline = pull_of(self._access, task.repository, task.number), self._deadline
        progress, settings = progress_since(deadline), self._access.settings
        desk = Desk(task, pull, GitHubMemory(pull, task), self._equipment, deadline, progress)
        if not settings.keeps_log:
            return desk

        def catch_up(log: Log) -> None:
            if self._learn:
                Import(log, self._access, task.repository, progress).run(self._learn)

        # With a client of its own, as a critic's thread may be the first to ask.
        own = pull_of(self._access, task.repository, task.number)
        log = cache(lambda: open_log(settings))
        logbook = StoredLogbook(log, lambda: locate(log(), place_of(own.load())), tell, catch_up)
        return replace(desk, logbook=logbook)


def _afresh(desk: Desk) -> Desk:
    """The pull request may have changed since the last attempt read it."""
    return replace(desk, pull=pull_of(desk.pull.access, desk.pull.name, desk.pull.number))


def _is_from_fork(payload: Any) -> bool:
    return bool((payload["pull_request"]["head"].get("repo") or {}).get("id") != payload["repository"]["id"])
