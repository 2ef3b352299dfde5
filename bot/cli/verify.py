"""`cupper verify`."""

import sys
from argparse import Namespace
from pathlib import Path

from bot.cli import exits
from bot.cli.output import console, progress_since
from bot.cli.target import local_policy, with_flags
from bot.sandboxing import configure_sandbox
from bot.settings import read_settings
from review.change.git import open_repository
from review.change.patch import MAX_PATCH_BYTES, UnsafePatch, read_patch
from review.change.revisions import find_head
from review.common.deadline import Deadline
from review.common.errors import InputError
from review.report.as_json import verdict_as_json
from review.report.terminal import print_verdict
from review.verify.evidence import Evidence, judge
from review.verify.verifier import Verifier


def run(arguments: Namespace) -> int:
    patch, settings, deadline = _read(arguments.patch), read_settings(), Deadline()
    with open_repository(arguments.repo) as repository:
        policy = with_flags(local_policy(repository), arguments)
        tree = find_head(repository, arguments.head).tree
        try:
            fix = read_patch(repository, tree, patch)
        except UnsafePatch as unsafe:
            verdict = judge(Evidence(refusal=str(unsafe)))
        else:
            sandbox_config = configure_sandbox(
                arguments.sandbox, settings, None if repository.bare else repository
            )
            verifier = Verifier(
                repository, tree, None, policy.tests, sandbox_config, deadline, progress_since(deadline)
            )
            verdict = verifier.verify(fix)
    if arguments.format == "json":
        print(verdict_as_json(verdict))
    else:
        print_verdict(console(), verdict)
    return exits.COMPLETE if verdict.backs_fix else exits.MATCHED


def _read(name: str) -> bytes:
    if name == "-":
        return sys.stdin.buffer.read(MAX_PATCH_BYTES + 1)
    try:
        with Path(name).open("rb") as file:
            return file.read(MAX_PATCH_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read the patch {name}: {error.strerror}") from error
