"""Where the probes of some changed code run, whoever wrote them."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from review.change.exclusions import Exclusions
from review.change.units import Unit
from review.common.categories import Oracle
from review.common.lazy import lazy_property
from review.context.review_context import ReviewContext
from review.verify.guards.protected import is_test_file
from review.verify.guards.refusals import is_protected
from review.verify.probe_runner import ProbeRunner, changed_lines
from review.verify.probes import probe_language_for
from review.verify.probes.protocol import ProbeLanguage, Subject
from review.verify.probes.sides import Sides
from review.verify.reproduction import ProbeResult, Reproduction

MAX_SCRIPT = 4000


@dataclass(frozen=True)
class ProbeSite:
    open_runner: Callable[[], ProbeRunner]  # not before there is a probe, as it may install the project
    language: ProbeLanguage
    subject: Subject
    sides: Sides
    exclusions: Exclusions

    @lazy_property
    def runner(self) -> ProbeRunner:
        return self.open_runner()

    def refusal_of(self, script: str) -> str | None:
        if len(script) > MAX_SCRIPT:
            return f"it is longer than {MAX_SCRIPT:,} characters"
        return self.language.refusal(script, self.subject, self.sides)

    def reproduction(self, script: str, head: ProbeResult, base: ProbeResult, oracle: Oracle) -> Reproduction:
        directory, hide = self.runner.environment.directory, self.exclusions.hide_in
        path, command = self.language.saved_as(script, self.subject, self.runner.environment)
        return Reproduction(
            path,
            script,
            f"cd {shlex.quote(directory)} && " * bool(directory) + command,
            None if base.lacks_a_name else hide(base.shown),
            hide(head.shown),
            oracle,
            self.subject.path,
            hidden=tuple(self.runner.hidden),
        )


def can_be_probed(unit: Unit, context: ReviewContext) -> bool:
    has_sandbox = context.verifier.sandbox_name not in (None, "none")
    language, tree = probe_language_for(unit.path), context.verifier.files
    if not (has_sandbox and language) or is_protected(unit, tree) or context.tests.is_broken(unit):
        return False
    return language.wording(Subject(tree, unit.path)) is not None


def site_for(units: Sequence[Unit], context: ReviewContext) -> ProbeSite:
    """They share a suite and a language."""
    verifier, path, hidden = context.verifier, units[0].path, context.exclusions.paths
    language = probe_language_for(path)
    assert language is not None

    def is_under_review(path: str) -> bool:
        """A changed fixture is not, and must not tell the sides apart."""
        return language.is_source(path) and not is_test_file(path, verifier.files)

    return ProbeSite(
        lambda: verifier.probe_runner(path, hidden, changed_lines(units)),
        language,
        Subject(verifier.files, path),
        Sides(verifier.base_files() or {}, verifier.files.read, is_under_review, hidden),
        context.exclusions,
    )
