"""A repository's `.cupper.toml`: inert data that cannot name an endpoint, a credential or a host path."""

import codecs
import difflib
import tomllib
from typing import Annotated, Any

from pathspec import GitIgnoreSpec
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints, ValidationError
from pydantic_core import ErrorDetails

from review.errors import InputError

POLICY_FILE = ".cupper.toml"
MAX_POLICY_BYTES = 64_000


def _checked_pattern(pattern: str) -> str:
    GitIgnoreSpec.from_lines([pattern])
    return pattern


PathPattern = Annotated[str, AfterValidator(_checked_pattern)]
Command = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, pattern=r"^[^\x00]*$")]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


class ReviewPolicy(Section):
    exclude: list[PathPattern] = []
    max_findings: int = Field(default=5, ge=1, le=30)
    min_confidence: float = Field(default=0.9, ge=0, le=1)
    suggest_unverified: bool = False


class SamplingPolicy(Section):
    critics: int = Field(default=5, ge=1, le=32)
    edits: int = Field(default=4, ge=1, le=32)
    unlikely_places: int = Field(default=16, ge=0, le=64)
    retries: int = Field(default=1, ge=0, le=8)


class ChecksPolicy(Section):
    command: Command | None = None
    timeout: float = Field(default=600, gt=0)
    reruns: int = Field(default=4, ge=1, le=20)


class Limits(Section):
    files: int = Field(default=1_000, ge=1)
    file_bytes: int = Field(default=500_000, ge=1, le=10_000_000)
    unit_lines: int = Field(default=200, ge=10)
    unit_characters: int = Field(default=12_000, ge=500)


class Policy(Section):
    review: ReviewPolicy = ReviewPolicy()
    sampling: SamplingPolicy = SamplingPolicy()
    tests: ChecksPolicy = ChecksPolicy()
    limits: Limits = Limits()

    def with_tests(self, **overrides: Any) -> "Policy":
        """This policy with command-line values on top. `None` means that the flag was not given."""
        given = {name: value for name, value in overrides.items() if value is not None}
        return self.model_copy(update={"tests": self.tests.model_copy(update=given)})


def parse_policy(content: bytes | None) -> Policy:
    if content is None:
        return Policy()
    if len(content) > MAX_POLICY_BYTES:
        raise InputError(f"{POLICY_FILE} is larger than the limit of {MAX_POLICY_BYTES:,} bytes")
    try:
        return Policy.model_validate(tomllib.loads(_decode(content)))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{POLICY_FILE} is not valid TOML: {error}") from error
    except ValidationError as error:
        raise InputError(f"{POLICY_FILE}: {_describe(error.errors()[0])}") from error


def _decode(content: bytes) -> str:
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = content.decode("utf-16", "replace")
    else:
        try:
            text = content.decode("utf-8-sig")
        except UnicodeDecodeError:
            text = content.decode("cp1252", "replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _describe(error: ErrorDetails) -> str:
    setting = ".".join(str(part) for part in error["loc"])
    if error["type"] == "model_type":
        return f"`{setting}` must be a table, written [{setting}]"
    if error["type"] != "extra_forbidden":
        return f"`{setting}` is {error['input']!r}: {error['msg'].lower()}"
    known = [*Policy.model_fields]
    known += [f"{name}.{key}" for name, section in Policy() for key in type(section).model_fields]
    misplaced = [name for name in known if name.endswith(f".{error['loc'][-1]}")]
    guesses = misplaced or difflib.get_close_matches(setting.lower(), known, n=1)
    return f"unknown setting `{setting}`" + (f"; did you mean `{guesses[0]}`?" if guesses else "")
