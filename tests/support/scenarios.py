"""Pull requests on which Cupper has posted, and the things that people then do."""

import os
from dataclasses import dataclass, replace
from functools import cached_property
from unittest import mock

from bot.action.memory import GitHubMemory
from bot.github.access import TokenAccess
from bot.github.events import task_from
from bot.github.history import History
from bot.github.markers import Marker
from bot.github.posting import submit
from bot.github.pull import pull_of
from bot.handlers.job import JobContext
from bot.handlers.perform import perform
from bot.handlers.settling import settle
from bot.runtime import Runtime
from bot.settings import read_settings
from review.change.fix import FileEdit, Fix
from review.change.source import Source
from review.common.deadline import Deadline
from review.result.finding import Finding
from review.verify.evidence import Verdict
from tests.support.github import MAINTAINER
from tests.support.github.auth import EVERYTHING, WORKFLOW_BOT, Grant
from tests.support.github.state import now

COLLEAGUE, OUTSIDER = "second-maintaining-account", "passing-account"
CODE = """\
def total(values, start):
    result = start
    for value in values:
        result -= value
    return round(result, 2)


def label(name):
    return 'Total for ' + name
"""


@dataclass
class Scenario:
    """Each has files of its own, so that many can share a repository."""

    project: object
    repo: object
    name: str
    look: object = lambda scenario: None  # called where a poll would fall
    author: str = COLLEAGUE

    def __post_init__(self):
        self.project.permissions |= {COLLEAGUE: "admin", OUTSIDER: "read"}
        self.path = f"{self.name}.py"

    def open(self, code=CODE, author=None, **files):
        self.repo.git("switch", "--create", self.name, "main")
        self._commit({self.path: code, **files}, "Add total")
        self.pull = self.project.open(self.repo, self.name, author=author or self.author)
        return self

    def post(self, old="-=", new="+=", text="", preference="correctness", inline=True, also=()):
        """`new` is None for an opinion with no fix."""
        source = Source(self.path, self.repo.read(self.path))
        line = source.content[: source.content.index(old.encode())].count(b"\n") + 1
        finding = Finding(
            source,
            "total",
            line,
            line,
            preference,
            "high",
            0.9,
            Verdict("unverified", "An opinion"),
            text or "It subtracts.",
        )
        if new is not None:
            edit = FileEdit(self.path, source.content, source.content.replace(old.encode(), new.encode(), 1))
            more = [FileEdit(path, self.repo.read(path), after.encode()) for path, after in also]
            (start, end), fix = edit.span, Fix("0" * 40, (edit, *more))
            verdict = Verdict("tested" if text else "proven", "The tests back it")
            finding = replace(finding, start_line=start, end_line=end, fix=fix, verdict=verdict)
        submit(self._as_cupper(), "**Cupper.**", [finding], finding.fingerprint, int(inline))
        self.finding, self.comment = finding, self.pull.findings[-1] if inline else None
        return self._step()

    def edit(self, *pairs, message="Change", amend=False, **files):
        content = self.repo.read(self.path)
        for old, new in pairs:
            assert old.encode() in content
            content = content.replace(old.encode(), new.encode())
        self._commit({self.path: content, **files}, message, amend)
        self.pull.take(self.repo)
        return self._step()

    def apply(self, **options):
        return self.edit(("-=", "+="), **options)

    def press_the_button(self):
        message = f"Apply suggestion\n\nCo-authored-by: {WORKFLOW_BOT} <bot@example.invalid>"
        return self.edit(message=message, **{self.path: self.pull.apply_suggestion(self.comment)})

    def rebase(self):
        self.on_main({f"{self.name}.txt": now()})
        self.repo.git("rebase", "main", self.name)
        self.pull.take(self.repo)
        return self._step()

    def force_back(self):
        self.repo.git("reset", "--hard", "HEAD^")
        self.pull.take(self.repo)
        return self._step()

    def merge(self, by=MAINTAINER, squash=False):
        self.repo.git("switch", "main")
        self.pull.stale_base = self.repo.git("rev-parse", "main")
        self.repo.git("merge", "--squash" if squash else "--no-ff", "--no-commit", self.name)
        self._commit({}, "Merge")
        self.repo.git("push", str(self.project.bare.root), "main")
        self.pull.close(merged_by=by)
        return self._step()

    def on_main(self, files):
        self.repo.git("switch", "main")
        self._commit(files, "On main")
        self.repo.git("push", str(self.project.bare.root), "main")
        return self._step()

    def close(self):
        self.pull.close()
        return self._step()

    def reopen(self):
        self.pull.state, self.pull.closed_at, self.pull.updated_at = "open", None, now()
        return self._step()

    def react(self, content, login=MAINTAINER):
        self.pull.react(self.comment, content, login)
        return self._step()

    def say(self, body, login=MAINTAINER):
        """In the thread, if there is one. Cupper itself handles a command."""
        event = self.pull.reply_to(self.comment, body, login) if self.comment else self.pull.say(body, login)
        if task := task_from(event.name, event.payload):
            pull = self._as_cupper()
            perform(
                JobContext(task, pull, GitHubMemory(pull, task), Runtime(read_settings()), Deadline(), print)
            )
        return self._step()

    def remark(self, line, body, login=MAINTAINER):
        self.pull.say_at(self.path, line, body, login)
        self.comment = self.pull.comments[-1]
        return self._step()

    def fixed_on_request(self, *pairs):
        """What `/fix` leaves behind, without its minutes of testing."""
        asked = self.pull.reply_to(self.comment, "/fix").payload["comment"]["id"]
        with mock.patch.object(self, "look"):
            self.edit(*pairs)
        history, head = History(self._as_cupper()), self.pull.head
        settle(history, {self.finding.fingerprint: f"**Fixed** in {head[:7]}, on request."})
        history.reply(self.comment["id"], "Pushed.", Marker(key=f"thread-{asked}", pushed=head))
        return self._step()

    def seen_to_pass(self):
        said = f"**Fixed** in {self.pull.head[:7]}: test\\_total passed there."
        settle(History(self._as_cupper()), {self.finding.fingerprint: said})
        return self._step()

    def _step(self):
        self.look(self)
        return self

    def _commit(self, files, message, amend=False):
        self.repo.write(files)
        self.repo.git("add", "--all")
        with mock.patch.dict(os.environ, GIT_COMMITTER_DATE=now()):
            self.repo.git("commit", "--allow-empty", "--message", message, *["--amend"] * amend)

    def _as_cupper(self):
        return pull_of(self._access, self.project.name, self.pull.number).load()

    @cached_property
    def _access(self):
        hub = self.project.hub
        token = hub.tokens.issue(Grant(WORKFLOW_BOT, EVERYTHING))
        return TokenAccess(read_settings().replace(github_api_url=hub.api, github_token=token))
