"""A CI job that runs tests, in the terms in which Cupper can follow it."""

from dataclasses import dataclass, field

from review.policy import ServiceName

WORKSPACE = "$CI_WORKSPACE"  # stands for the checkout's path in a variable's value


@dataclass(frozen=True)
class Command:
    script: str
    directory: str  # from the repository's root
    variables: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class TestCommand(Command):
    """Its script is empty where only CI's own runner, tox or the like can tell what it is."""

    language: str = ""
    arguments: frozenset[str] = frozenset()  # the test runner's


@dataclass
class Installs:
    """Of Python packages."""

    requirements: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)  # from the repository's root
    extras: list[str] = field(default_factory=list)  # "*" stands for all
    groups: list[str] = field(default_factory=list)


@dataclass
class CiJob:
    source: str  # the file
    is_gate: bool = True  # it runs for each change, and may not fail
    versions: dict[str, tuple[str, ...]] = field(default_factory=dict)  # of "python" and "node"
    installs: Installs = field(default_factory=Installs)
    services: list[ServiceName] = field(default_factory=list)
    other_services: list[str] = field(default_factory=list)  # images that Cupper has no stand-in for
    secrets: list[str] = field(default_factory=list)  # variables whose values only CI has
    steps: list[Command] = field(default_factory=list)  # before the tests: files, databases, own scripts
    left_out: list[Command] = field(default_factory=list)  # the others before the tests, less the installs
    tests: list[TestCommand] = field(default_factory=list)
    # These two are for one project, and are filled in when the job is chosen for it.
    variables: dict[str, str] = field(default_factory=dict)
    command: str | None = None
