"""A verifier on a repository's committed head, for tests that judge several fixes in one environment."""

from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path

from bot.cli.target import local_policy
from bot.sandboxing import private_access
from bot.settings import read_settings
from review.change.fix import FileEdit, Fix
from review.change.git import open_repository
from review.change.revisions import find_head
from review.common.deadline import Deadline
from review.policy import SuitePolicy
from review.sandbox.bubblewrap import find_bubblewrap
from review.sandbox.mirrors import Mirrors, read_mirrors
from review.sandbox.protocol import Caps, Places
from review.toolchains.project import Project, Tree
from review.verify.sandbox_config import SandboxConfig
from review.verify.verifier import Verifier


@cache
def bubblewrap():
    return find_bubblewrap(Caps())


def project_at(repository):
    """For planning, where nothing is run."""
    places = Places(*map(Path, ("/tree", "/tools", "/in", "/out")))
    return Project(Tree.at(repository, "HEAD"), "", places, SuitePolicy(), Mirrors())


class Bench:
    def __init__(self, repo, verifier):
        self._repo, self.verifier = repo, verifier

    def fix(self, path, old, new):
        before = self._repo.read(path)
        assert old.encode() in before
        return Fix(
            self.verifier.tree, (FileEdit(path, before, before.replace(old.encode(), new.encode(), 1)),)
        )

    def verdict(self, path, old, new):
        return self.verifier.verify(self.fix(path, old, new))

    def judge(self, path, old, new):
        verdict = self.verdict(path, old, new)
        return f"{verdict.label}: {verdict.reason} {verdict.output}"


@contextmanager
def verifying(repo, sandbox=None):
    settings = read_settings()
    with open_repository(repo.root) as repository:
        egress = replace(settings.egress, private=private_access(settings, repository, None))
        sandbox_config = SandboxConfig(
            sandbox or bubblewrap(), repository, settings.home / "installed", read_mirrors(), egress
        )
        policy = local_policy(repository).with_tests(reruns=1).tests
        yield Bench(
            repo, Verifier(repository, find_head(repository).tree, None, policy, sandbox_config, Deadline())
        )
