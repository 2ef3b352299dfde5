"""`cupper init`."""

import os
from argparse import Namespace
from pathlib import Path

from bot.app_file import APP_FILE
from bot.cli import exits
from bot.cli.output import progress_since, tell
from bot.onboarding.drafts import PLACEHOLDER, draft_policy, draft_workflows, own_origin
from bot.onboarding.tests_draft import draft_tests
from bot.onboarding.trial import Trials
from bot.sandboxing import configure_sandbox
from bot.settings import read_settings
from review.change.git import Repository, open_repository
from review.change.revisions import find_head
from review.common.deadline import Deadline
from review.common.errors import InputError
from review.common.files import atomic_write
from review.policy import POLICY_FILE, ChecksPolicy
from review.toolchains.ci.documents import load
from review.toolchains.ci.workflows import ci_files
from review.toolchains.project import Tree


def run(arguments: Namespace) -> int:
    if arguments.app is not None:
        _register(arguments)
    elif arguments.org or arguments.port:
        raise InputError("--org and --port go with --app")
    else:
        _write_files(arguments)
    return exits.COMPLETE


def _register(arguments: Namespace) -> None:
    from bot.onboarding.registration import Registration

    settings = read_settings()
    registration = Registration(settings, arguments.app, arguments.org)
    page = registration.serve(arguments.port, lambda url: print(f"Open this in a browser: {url}", flush=True))
    print(f"Registered. The App's settings and key are in {settings.home / APP_FILE}, and beside it.")
    print(f"Start `cupper serve`, then install the App: {page}")


def _write_files(arguments: Namespace) -> None:
    action = arguments.action or own_origin() or PLACEHOLDER
    workflows = {} if arguments.no_workflow else draft_workflows(action, arguments.forks, arguments.retrain)
    with open_repository(arguments.repo) as repository:
        if repository.bare:
            raise InputError(f"{repository.root} is a bare repository, with no working tree to write to")
        root = repository.root
        policy = "" if os.path.lexists(root / POLICY_FILE) else _policy_for(repository, arguments)
    written = [name for name, text in {POLICY_FILE: policy, **workflows}.items() if _create(root, name, text)]
    if workflows.keys() & written:
        if action == PLACEHOLDER:
            print(f"Replace {PLACEHOLDER} there with the repository and commit of your copy of Cupper.")
        print("For a model server, set the variable CUPPER_ENDPOINT and the secret CUPPER_API_KEY on GitHub.")
    if written:
        print("Check the tests with `cupper doctor`, then commit to the default branch.")


def _policy_for(repository: Repository, arguments: Namespace) -> str:
    tree, deadline = Tree.at(repository, find_head(repository).tree), Deadline(arguments.budget)
    for name in ci_files(tree):
        if load(tree, name) is None:
            tell(f"{name} is not YAML that can be read, so nothing was taken from it")
    config = configure_sandbox(arguments.sandbox, read_settings(), repository)
    tests = draft_tests(
        Trials(repository, tree.id, ChecksPolicy(), config, deadline, progress_since(deadline))
    )
    if tests.settings:
        tell(tests.note if tests.is_tried else f"{tests.note} CI's command is written as a comment.")
    return draft_policy(tests)


def _create(root: Path, name: str, text: str) -> bool:
    path = root / name
    if os.path.lexists(path):
        print(f"Kept {name}, which exists")
        return False
    if not path.resolve().is_relative_to(root):
        raise InputError(f"{name} would lie outside the repository, through a link")
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(path, "wb") as file:
        file.write(text.encode(errors="replace"))
    print(f"Wrote {name}")
    return True
