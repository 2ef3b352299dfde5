"""The editor mends a reproduced fault, sees why an edit was refused, and turns the probe into a test."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import PurePosixPath

from review.change.disclosure import recorded_patch, redacted_lines
from review.change.exclusions import Exclusions
from review.change.fix import FileEdit, Fix
from review.change.source import Source
from review.context.brief import Brief
from review.context.lookups import Lookups
from review.fix.edits import EditError, apply_edits
from review.prompts.conversation import Conversation
from review.prompts.replies import edits_in, regression_test_in
from review.sequences import shared_length
from review.stack.prompts import MAX_EXAMPLE, MAX_EXAMPLE_LINES, steady_output
from review.trace import Attempt
from review.verify.evidence import Verdict
from review.verify.guards.protected import is_test_case_file
from review.verify.reproduction import Reproduction
from review.verify.verifier import Verifier

MAX_EDITS = 3
_SPARE_TURNS = 2  # for look-ups


@dataclass(frozen=True)
class TestedFix:
    fix: Fix
    verdict: Verdict
    regression_test: Source | None  # a new file, seen to fail on head and to pass with the fix


@dataclass(frozen=True)
class Editor:
    brief: Brief
    conversation: Conversation
    verifier: Verifier
    lookups: Lookups
    exclusions: Exclusions

    def fix(self, seen: Reproduction, path: str, line: int, claim: str) -> TestedFix | None:
        reply = self.conversation.ask(
            "editor",
            brief=self.brief,
            seen=seen,
            place=f"{path}:{line}",
            claim=claim,
            example=self._example(path),
        )
        tries, test = 0, None
        for turns_left in reversed(range(MAX_EDITS + _SPARE_TURNS)):
            test, failure, output = regression_test_in(reply) or test, "", ""
            if edits := edits_in(reply):
                tries += 1
                try:
                    fix = apply_edits(edits, self.verifier.tree, self._read, self._can_create)
                except EditError as error:
                    failure = str(error)
                else:
                    fix, verdict = self._verify(fix, seen, claim)
                    if verdict.backs_fix:
                        return TestedFix(fix, verdict, self._confirmed(test, fix))
                    failure, output = verdict.reason, verdict.output
            answers = self.conversation.look_up(reply)
            if not (failure or answers) or tries == MAX_EDITS or not turns_left:
                break
            hide = self.exclusions.hide_in
            reply = self.conversation.ask(
                "editor_results", answers=answers, failure=hide(failure), output=steady_output(hide(output))
            )
        return None

    def _verify(self, fix: Fix, seen: Reproduction, claim: str) -> tuple[Fix, Verdict]:
        fix = self.verifier.formatted(fix)
        verdict = self.verifier.verify(fix, reproductions=[seen])
        attempt = Attempt("editor", claim, recorded_patch(fix), verdict.label, verdict.reason, verdict.checks)
        self.conversation.caller.trace.attempts.append(attempt)
        return fix, verdict

    def _confirmed(self, test: Source | None, fix: Fix) -> Source | None:
        if test is None:
            return None
        shown = self.verifier.regression_test(fix, Fix(fix.tree, (FileEdit(test.path, None, test.content),)))
        return Source(test.path, shown.edits[0].after or b"") if shown else None

    def _read(self, path: str) -> Source | None:
        return self.lookups.source(self.verifier.tree, path)

    def _can_create(self, path: str) -> bool:
        is_plain = re.fullmatch(r"(\w[\w.-]*/)*\w[\w.-]*", path, re.ASCII)
        taken, parents = self.verifier.files.files, map(str, PurePosixPath(path).parents)
        is_free = path not in taken and path not in self.verifier.files.folders and taken.isdisjoint(parents)
        return bool(is_plain) and is_free and not self.exclusions.reason(path)

    def _example(self, path: str) -> dict[str, str] | None:
        sources = map(self._read, _nearest_tests(path, self.verifier.files.files))
        source = next(filter(None, sources), None)
        text = "\n".join(redacted_lines(source)[:MAX_EXAMPLE_LINES])[:MAX_EXAMPLE] if source else ""
        return {"path": source.path, "text": text} if source else None


def _nearest_tests(path: str, files: Collection[str]) -> list[str]:
    code = PurePosixPath(path)

    def distance(test: str) -> tuple[bool, int, str]:
        return code.stem not in PurePosixPath(test).stem, -shared_length(test.split("/"), code.parts), test

    return sorted(
        (each for each in files if each.endswith(code.suffix) and is_test_case_file(each)), key=distance
    )
