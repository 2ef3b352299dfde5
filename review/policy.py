"""A repository's `.cupper.toml`: inert data that cannot name an endpoint, a credential or a host path."""

import difflib
import re
from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal

from pathspec import GitIgnoreSpec
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PrivateAttr,
    StringConstraints,
    ValidationError,
)
from pydantic_core import ErrorDetails

from review.common.errors import InputError
from review.common.texts import read_toml

POLICY_FILE = ".cupper.toml"
MAX_POLICY_BYTES = 64_000


def checked_pattern(pattern: str) -> str:
    """As in .gitignore, where a path that is typed as for a shell would silently match nothing."""
    negation, path = ("!", pattern[1:]) if pattern.startswith("!") else ("", pattern)
    path = re.sub(r"\\(?=[\w.]|\*\*|$)", "/", path.strip())  # a backslash that escapes nothing is Windows's
    parts = path.split("/")
    if ".." in parts or path.startswith("~/") or re.match(r"[A-Za-z]:/", path):
        raise ValueError("it must lie inside the repository")
    if re.search(r"\{[^{}]*,[^{}]*\}", path):
        raise ValueError("braces are not expanded, so list each pattern")
    if not path or path.startswith("#"):
        raise ValueError("it matches nothing")
    inner = "/".join(part for part in parts if part not in ("", "."))
    is_anchored, is_folder = parts[0] in ("", "."), parts[-1] in ("", ".")
    pattern = negation + (f"{'/' * is_anchored}{inner}{'/' * is_folder}" if inner else "*")
    GitIgnoreSpec.from_lines([pattern])
    return pattern


def _inner_path(path: str) -> str:
    if path.startswith(("/", "~")) or ".." in path.split("/") or "\0" in path:
        raise ValueError("it must lie inside the repository")
    return "/".join(part for part in path.split("/") if part not in ("", "."))


def _python_version(version: object) -> str:
    if not (isinstance(version, str) and re.fullmatch(r"3\.[0-9]{1,2}(\.[0-9]{1,2})?", version)):
        raise ValueError('it must be a version in quotes, such as "3.12"')
    return version


def _node_version(version: object) -> str:
    if not re.fullmatch(r"[0-9]{1,3}(\.[0-9]{1,3}){0,2}", str(version)) or isinstance(version, float):
        raise ValueError('it must be a version in quotes, such as "22"')
    return str(version)


_NO_NUL = r"^[^\x00]*$"
_ONE_OR_MORE = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
PathPattern = Annotated[str, AfterValidator(checked_pattern)]
InnerPath = Annotated[str, AfterValidator(_inner_path)]
VariableName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
ServiceName = Literal["postgresql", "mysql", "redis"]
FailOn = Literal["none", "proven", "reproduced", "any"]
TokenCap = Annotated[int, Field(ge=0, le=10**15)]
Weight = Annotated[float, Field(ge=0, le=100)]
Command = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, pattern=_NO_NUL)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


class ReviewPolicy(Section):
    exclude: Annotated[list[PathPattern], _ONE_OR_MORE] = []
    max_findings: int = Field(default=5, ge=1, le=30)
    min_confidence: float = Field(default=0.9, ge=0, le=1)
    inline_nits: bool = False
    suggest_unverified: bool = False
    hold_above: float = Field(default=0.65, ge=0, le=1)  # 1 turns the learnt filter off
    language: Annotated[str, StringConstraints(pattern=r"^[\w ()-]{0,40}$")] = ""
    rule_files: Annotated[list[InnerPath], _ONE_OR_MORE] = ["AGENTS.md", "CONTRIBUTING.md"]

    @property
    def own_threshold(self) -> float | None:
        """Where it is written down, it wins over any model's measured threshold."""
        return self.min_confidence if "min_confidence" in self.model_fields_set else None


class Preferences(Section):
    """Each weight multiplies the odds that the selector gives a comment of that kind. 0 turns it off."""

    correctness: Weight = 1
    instruction_following: Weight = Field(default=1, alias="instruction-following")
    readability: Weight = 1
    complexity: Weight = 1
    style: Weight = 0
    explanation: Weight = 0


class Rule(Section):
    paths: Annotated[list[PathPattern], _ONE_OR_MORE] = ["*"]
    text: Annotated[str, StringConstraints(strip_whitespace=True, max_length=600)] = ""
    preferences: Preferences = Preferences()  # only the weights that are written count


class ProbePolicy(Section):
    rounds: int = Field(default=3, ge=0, le=10)
    lookups: int = Field(default=12, ge=0, le=100)
    bundles: int = Field(default=6, ge=1, le=100)
    units: int = Field(default=20, ge=0, le=1000)
    inputs: int = Field(default=200, ge=0, le=5000)
    variants: int = Field(default=1200, ge=0, le=2000)
    model_inputs: int = Field(default=6, ge=0, le=32)
    differences: bool = False
    own_tests: bool = True
    mutants: int = Field(default=6, ge=0, le=200)
    seconds: float = Field(default=60, ge=0)


class SamplingPolicy(Section):
    critics: int = Field(default=5, ge=1, le=32)
    edits: int = Field(default=4, ge=1, le=32)
    unlikely_places: int = Field(default=16, ge=0, le=64)
    swaps_first: int = Field(default=8, ge=0, le=64)
    mutations: int = Field(default=32, ge=0, le=256)
    rivals: int = Field(default=64, ge=0, le=64)
    retries: int = Field(default=1, ge=0, le=8)


class ServicePolicy(Section):
    start: Command
    ready: Command


class SuitePolicy(Section):
    command: Command | None = None
    directory: InnerPath = ""
    junit: Annotated[list[InnerPath], _ONE_OR_MORE] = []
    ci: bool = True
    python: Annotated[str, BeforeValidator(_python_version)] | None = None
    node: Annotated[str, BeforeValidator(_node_version)] | None = None
    install: bool = True
    setup: Annotated[list[Command], _ONE_OR_MORE] = []
    env: dict[VariableName, Annotated[str, StringConstraints(pattern=_NO_NUL)]] = {}
    services: Annotated[list[ServiceName | ServicePolicy], _ONE_OR_MORE] = []
    format: Annotated[str, StringConstraints(pattern=_NO_NUL)] | None = None  # None detects; empty turns off
    lint: Annotated[list[Command], _ONE_OR_MORE] | None = None


class PathSuitePolicy(SuitePolicy):
    paths: Annotated[list[PathPattern], _ONE_OR_MORE]


class ChecksPolicy(SuitePolicy):
    suites: list[PathSuitePolicy] = []
    scope: Literal["whole", "affected"] = "whole"  # the tests that a label needs
    timeout: float = Field(default=600, gt=0)
    setup_timeout: float = Field(default=1200, gt=0)
    reruns: int = Field(default=4, ge=1, le=20)
    examples: bool = True


class Limits(Section):
    files: int = Field(default=1_000, ge=1)
    file_bytes: int = Field(default=500_000, ge=1, le=10_000_000)
    unit_lines: int = Field(default=200, ge=10)
    unit_characters: int = Field(default=12_000, ge=500)
    review_tokens: TokenCap | None = None  # also for one `/fix`, or one answer
    monthly_tokens: TokenCap | None = None  # for the repository, in the App


class PullRequestPolicy(Section):
    mode: Literal["every-push", "first-push", "on-request", "shadow"] = "every-push"
    drafts: bool = False
    bots: bool = False
    skip_labels: Annotated[list[str], _ONE_OR_MORE] = []
    skip_authors: Annotated[list[str], _ONE_OR_MORE] = []
    fail_on: FailOn = "none"  # the weakest evidence that fails the check run


class Policy(Section):
    review: ReviewPolicy = ReviewPolicy()
    preferences: Preferences = Preferences()
    rules: list[Rule] = []
    probes: ProbePolicy = ProbePolicy()
    pull_requests: PullRequestPolicy = PullRequestPolicy()
    sampling: SamplingPolicy = SamplingPolicy()
    tests: ChecksPolicy = ChecksPolicy()
    limits: Limits = Limits()

    _always_excluded: Sequence[str] = PrivateAttr(default=())

    def always_excluding(self, patterns: Sequence[str]) -> "Policy":
        """Kept apart, as in one list `!a/b` wins over `a/` in either order."""
        policy = self.model_copy()
        policy._always_excluded = tuple(patterns)
        return policy

    def exclusion_test(self) -> Callable[[str], bool]:
        specs = [GitIgnoreSpec.from_lines(each) for each in (self.review.exclude, self._always_excluded)]
        return lambda path: any(spec.match_file(path) for spec in specs)

    def with_values(self, section: str, **values: Any) -> "Policy":
        return self.model_copy(update={section: getattr(self, section).model_copy(update=values)})

    def with_tests(self, **overrides: Any) -> "Policy":
        """This policy with command-line values on top. `None` means that the flag was not given."""
        given = {name: value for name, value in overrides.items() if value is not None}
        if "command" in given:
            given["suites"] = []  # one command for everything, as asked
        return self.with_values("tests", **given)


def parse_policy(content: bytes | None) -> Policy:
    """One file by itself."""
    return policy_from(read_policy_table(content or b"", POLICY_FILE), POLICY_FILE)


def read_policy_table(content: bytes, source: str) -> dict[str, Any]:
    if len(content) > MAX_POLICY_BYTES:
        raise InputError(f"{source} is larger than the limit of {MAX_POLICY_BYTES:,} bytes")
    return read_toml(content, source)


def policy_from(table: object, source: str) -> Policy:
    if not isinstance(table, dict):
        raise InputError(f"{source} must be a table")
    try:
        return Policy.model_validate(table)
    except ValidationError as error:
        raise InputError(
            f"{source}: {_describe(max(error.errors(), key=lambda each: len(each['loc'])))}"
        ) from error


def _describe(error: ErrorDetails) -> str:
    # A union adds the name of the member that it tried.
    setting = ".".join(
        str(part) for part in error["loc"] if not str(part).startswith(("literal[", "Service"))
    )
    if error["type"] == "missing":
        return f"`{setting}` is missing"
    if error["type"] == "model_type":
        return f"`{setting}` must be a table, written [{setting}]"
    if error["type"] != "extra_forbidden":
        return f"`{setting}` is {error['input']!r}: {error['msg'].lower()}"
    known = [*Policy.model_fields]
    sections = {name: type(section) if isinstance(section, Section) else Rule for name, section in Policy()}
    known += [
        f"{name}.{each.alias or key}"
        for name in sections
        for key, each in sections[name].model_fields.items()
    ]
    misplaced = [name for name in known if name.endswith(f".{error['loc'][-1]}")]
    guesses = misplaced or difflib.get_close_matches(setting.lower(), known, n=1)
    return f"unknown setting `{setting}`" + (f"; did you mean `{guesses[0]}`?" if guesses else "")
