"""What a project's own CI says about running its tests."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from review.common.texts import as_text
from review.toolchains.detection import TOOLCHAINS

MAX_FILE_BYTES = 200_000
_FILES = (".github/workflows/*.yml", ".github/workflows/*.yaml", ".gitlab-ci.yml")
_WRAPPER = re.compile(r"^(?:uv|poetry|pdm|hatch|pipenv) run(?: --(?:frozen|locked|no-sync|all-\w+))* ")
_TEST = re.compile(
    r"(python3? -m )?(pytest|unittest)\b|(npm|pnpm|yarn|bun)( run)? test\b|(npx )?(jest|vitest)\b|node --test"
    r"|(go|cargo) test\b|(mvn|\./mvnw|gradle|\./gradlew)\b.* (test|verify|check)\b|make (test|check)\b"
    r"|(python3? -m )?(tox|nox)\b|ctest\b|python3? manage\.py test\b"
)
# These make environments of their own, which takes the network that tests do not have.
_NEEDS_ITS_RUNNER = re.compile(r"\$|\b(tox|nox)\b|--cov\b")
_LINT = re.compile(r"(python3? -m |npx )?(ruff check|flake8|mypy|pyright|eslint|tsc|go vet|cargo clippy)\b")
_SECRET_NAME = re.compile(r"SECRET|TOKEN|PASS|KEY|CREDENTIAL|DATABASE_URL|^PG", re.IGNORECASE)


@dataclass
class TestJob:
    source: str
    command: str
    directory: str = ""
    uses_postgresql: bool = False
    env: dict[str, str] = field(default_factory=dict)
    lint: list[str] = field(default_factory=list)

    @property
    def toolchain(self) -> str:
        program = self.command.split()[0].removeprefix("./").rstrip("3")
        return next(
            (each.languages for each in TOOLCHAINS if program in each.programs.split()),
            TOOLCHAINS[0].languages,
        )

    @property
    def runs_anywhere(self) -> bool:
        return not _NEEDS_ITS_RUNNER.search(self.command)


def read_ci(root: Path) -> tuple[list[TestJob], list[str]]:
    """The jobs that run tests, and the files that could not be read."""
    jobs: list[TestJob] = []
    lint, unread = [], []
    for path in sorted(path for pattern in _FILES for path in root.glob(pattern) if path.is_file()):
        name = path.relative_to(root).as_posix()
        document = _load(path)
        if document is None:
            unread.append(name)
            continue
        for job in map(_table, _table(document.get("jobs", document)).values()):
            for line, step in _lines(job):
                if _TEST.match(line):
                    jobs.append(_test_job(name, line, [document, job, step]))
                elif _LINT.match(line) and "$" not in line:
                    lint.append(line)
    for each in jobs:
        each.lint = list(dict.fromkeys(lint))
    return jobs, unread


def _load(path: Path) -> dict[str, Any] | None:
    if path.stat().st_size > MAX_FILE_BYTES:
        return None
    try:
        return _table(yaml.load(as_text(path.read_bytes()), yaml.BaseLoader))  # strings, lists and tables
    except (yaml.YAMLError, RecursionError):
        return None


def _lines(job: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    steps = [*map(_table, _items(job.get("steps"))), *({"run": each} for each in _items(job.get("script")))]
    for step in steps:
        script = step.get("run")
        for line in re.sub(r"\s*\\\n\s*", " ", script).splitlines() if isinstance(script, str) else ():
            yield _WRAPPER.sub("", line.strip()), step


def _test_job(source: str, command: str, scopes: list[dict[str, Any]]) -> TestJob:
    """`scopes` run from the file to the step; the innermost wins."""
    job = TestJob(source, command)
    for scope in scopes:
        folder = (_table(_table(scope.get("defaults")).get("run")) | scope).get("working-directory")
        if isinstance(folder, str) and re.fullmatch(r"(\./)?\w[\w/-]*", folder):
            job.directory = folder.removeprefix("./")
        services = scope.get("services")
        for each in [*_table(services).values(), *_items(services)]:
            image = each if isinstance(each, str) else _table(each).get("image", _table(each).get("name"))
            job.uses_postgresql |= isinstance(image, str) and "postg" in image
        for name, value in (_table(scope.get("env")) | _table(scope.get("variables"))).items():
            is_plain = (
                isinstance(value, str) and value.isprintable() and "$" not in value and "@" not in value
            )
            if is_plain and re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) and not _SECRET_NAME.search(name):
                job.env[name] = value
    return job


def _table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _items(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value] if isinstance(value, str) else []
