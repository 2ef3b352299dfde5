"""Why a project's tests cannot be set up or run, and the lines of `.cupper.toml` that would fix it."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from io import StringIO
from typing import Any

from dotenv import dotenv_values

from review.policy import POLICY_FILE, ChecksPolicy, ServiceName
from review.sandbox.private_registries import MAY_BE_PRIVATE
from review.sandbox.protocol import JobResult
from review.toolchains.project import Project, dig
from review.toolchains.python_choice import other_interpreter
from review.toolchains.python_install import WITH_PKG_RESOURCES
from review.verify.preparation.from_ci import PLACEHOLDER
from review.verify.preparation.services import SERVERS

_MAX_MESSAGES = 20  # that differ in their last line
_EXAMPLES = (
    ".env.test",
    ".env.ci",
    ".env.example",
    ".env.sample",
    ".env.template",
    ".env.dist",
    "example.env",
)
_NAME = r"([A-Z][A-Z0-9_]{2,60})"
_UNSET = re.compile(
    rf"(?:environ|os\.py|frozen os)[\s\S]{{0,300}}?KeyError: '{_NAME}'|Set the {_NAME} environment variable"
    rf"|\b{_NAME}(?: setting must not be empty| not found\. Declare it|['\"]? (?:is not|must be) set)"
    rf"|'{_NAME}' or '\w+' must be set|Environment variable not found: {_NAME}"
)
_UNSET_FIELD = re.compile(r"^(?:E +)?(\w+)\n(?:E +)? +[Ff]ield required", re.MULTILINE)  # pydantic's settings
_UNREACHED = re.compile(r"(?i)refused|connect call failed|can't connect|connection (to server|failed)")
_CLIENTS: dict[ServiceName, str] = {
    "postgresql": r"\b5432\b|psycopg|asyncpg",
    "mysql": r"\b3306\b|MySQL|MariaDB|mysqld\.sock",
    "redis": r"\b6379\b|redis\.exceptions",
}
_ABSENT_FROM_SERVICE = {
    "POSTGRES_USER": r'role "([\w.-]+)" does not exist',
    "POSTGRES_DB": r'database "([\w.-]+)" does not exist',
    "MYSQL_DATABASE": r"Unknown database '([\w.-]+)'",
}
# Modules of the standard library that came or went, with a version that has each.
_STANDARD = dict.fromkeys(["distutils", "imp", "asyncore", "asynchat", "smtpd", "tomllib"], "3.11")
_STANDARD |= dict.fromkeys(["cgi", "crypt", "imghdr", "pipes", "telnetlib", "audioop"], "3.12")
_WANTED_NODE = re.compile(
    r'(?:Node version.{0,200}?Expected version: |notsup Required: \{"node":")(\D{0,3}(\d+)[\d.x]*)'
)
_UNBUILT = re.compile(
    r"Failed to resolve entry for package \"([^\"]+)"
    r"|(?:Cannot find module|Failed to load url) '?(\S*/(?:dist|build)/[^\s']*)"
)
# A traceback's frame, as Python and as pytest write it. That of a syntax error has no function.
_FRAME = re.compile(r'File "([^"\n]+)", line \d+(?:, in (\S+))?|^(\S+\.py):\d+: in (\S+)', re.MULTILINE)
_INSTALLED = re.compile(r"/python3\.(\d+)/site-packages/(\w+)")
# A resolver's own words, and what each means.
_INSTALL_CAUSES = {
    r"Because (\S+) was not found": f"the index has no {{}} ({MAY_BE_PRIVATE})",
    r"Because (?:there is no version of )?(\S+) and": "the index has no suitable {}",
    r"(?:No matching version found|Couldn't find any versions) for (\S+?)\.? ": "the registry has no {}",
    r"([^\s']+)'? is not in (?:this|the npm) registry": f"the index has no package {{}} ({MAY_BE_PRIVATE})",
    r'Unsupported URL Type "(\w+):"': "npm cannot install `{}:` versions, so declare `packageManager`",
    r"No solution found|ERESOLVE": "the declared versions contradict each other",
    r"Failed to (?:download and )?build `([^`\s]+)": "{} does not build on this host",
    r"Couldn't parse requirement in `([^`]+)`|Failed to parse:? `([^`]+)`": "{} cannot be read",
}


@dataclass(frozen=True)
class Advice:
    cause: str
    settings: Mapping[str, Any] = field(default_factory=dict)  # of a suite; each whole, as it should be
    is_guess: bool = False  # a person must check it, or fill something in, before it is used

    @property
    def lines(self) -> list[str]:
        return [f"{key} = {as_toml(value)}" for key, value in self.settings.items()]

    def __str__(self) -> str:
        lines = " and ".join(f"`{line}`" for line in self.lines)
        verb = "try" if self.is_guess else "set"
        return f"{self.cause}; {verb} {lines} under [tests] in {POLICY_FILE}" if lines else self.cause


def as_toml(value: object) -> str:
    if isinstance(value, Mapping):
        return f"{{ {', '.join(f'{key} = {as_toml(each)}' for key, each in value.items())} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(as_toml, value))}]"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")


def advice_for_tests(project: Project, messages: Iterable[str]) -> Advice | None:
    """From what failing tests printed."""
    distinct = {message.rpartition("\n")[2]: message for message in messages}
    if not distinct:
        return None
    output = "\n".join(list(distinct.values())[:_MAX_MESSAGES])
    rules: list[Callable[[Project, str], Iterator[Advice]]] = [
        _service,
        _variables,
        _module,
        _output,
        _program,
        _interpreter,
    ]
    return next((advice for rule in rules for advice in rule(project, output)), None)


def advice_for_set_up(
    project: Project, purpose: str, result: JobResult, policy: ChecksPolicy
) -> Advice | None:
    """None where the error names the operator's setting already."""
    if result.stopped and result.seconds >= policy.setup_timeout:
        return Advice("it ran out of time", {"setup_timeout": int(2 * policy.setup_timeout)})
    if result.stopped or result.network_problems:
        return None
    if purpose.startswith("run `"):
        own = Advice(f"this command fails here; correct it under `setup` in {POLICY_FILE}")
        return advice_for_tests(project, [result.output[-8000:]]) or own
    output, cause = " ".join(result.output.split()), "the detected way of installing does not work here"
    for pattern, meaning in _INSTALL_CAUSES.items():
        if found := re.search(pattern, output):
            cause = meaning.format(*filter(None, found.groups()))
            break
    if wanted := _WANTED_NODE.search(output):
        cause = f"a package needs Node.js {wanted[1]}, which must be installed on this host"
        return Advice(cause, {"node": wanted[2]})
    by_hand: dict[str, Any] = {"install": False, "setup": ["YOUR INSTALL COMMAND"]}
    if "Python" in purpose or purpose == "build the project":
        setup, command = (
            "python -m venv .venv && .venv/bin/pip install PACKAGES",
            ".venv/bin/python -m pytest",
        )
        by_hand |= {"setup": [setup], "command": project.settings.command or command}
    return Advice(f"{cause}. Correct the manifest, or install in your own way", by_hand, is_guess=True)


def _with_variables(project: Project, cause: str, variables: Mapping[str, str]) -> Iterator[Advice]:
    if not variables.items() <= project.settings.env.items():
        yield Advice(cause, {"env": {**project.settings.env, **variables}})


def _with_service(project: Project, cause: str, name: ServiceName) -> Iterator[Advice]:
    listed = [each if isinstance(each, str) else each.model_dump() for each in project.settings.services]
    if SERVERS[name].find(project) is None:
        cause += f" ({SERVERS[name].absence})"
    if name not in listed:
        yield Advice(cause, {"services": [*listed, name]})


def _service(project: Project, output: str) -> Iterator[Advice]:
    for variable, pattern in _ABSENT_FROM_SERVICE.items():
        if found := re.search(pattern, output):
            yield from _with_variables(project, f"the database server lacks {found[1]}", {variable: found[1]})
    failures = "\n".join(filter(_UNREACHED.search, output.splitlines()))
    for name, sign in _CLIENTS.items():
        if re.search(sign, failures):
            cause = f"the tests connect to {SERVERS[name].title}, which is not running"
            yield from _with_service(project, cause, name)
    if found := re.search(r'(?:translate|resolve) host(?: name)? ["\']([\w.-]+)', output):
        variables = {name: "127.0.0.1" for name, value in _examples(project).items() if value == found[1]}
        cause = f"the tests look for their database on the host {found[1]}, and services are on 127.0.0.1"
        yield from _with_variables(project, cause, variables)
        yield Advice(
            cause, {"env": {**project.settings.env, "ITS_HOST_VARIABLE": "127.0.0.1"}}, is_guess=True
        )


def _variables(project: Project, output: str) -> Iterator[Advice]:
    names = ["".join(groups) for groups in _UNSET.findall(output)]
    if re.search(r"validation errors? for \w*(Settings|Config)", output):
        names += [name.upper() for name in _UNSET_FIELD.findall(output)]
    if not names:
        return
    examples = _examples(project)
    cause = f"the project needs the variable{'s' * (len(set(names)) > 1)} {', '.join(dict.fromkeys(names))}"
    yield from _with_variables(
        project, cause, {name: examples.get(name) or _stand_in(name) for name in names}
    )


def _stand_in(name: str) -> str:
    if re.search(r"(DATABASE|DB)_UR[LI]", name):
        return "sqlite:////tmp/test.db"
    by_ending = {
        "REDIS_URL": "redis://127.0.0.1",
        "URL": "http://localhost",
        "HOST": "127.0.0.1",
        "DEBUG": "0",
        "PORT": "1025",
        "EMAIL": "nobody@example.com",
    }
    return next((value for end, value in by_ending.items() if name.endswith(end)), PLACEHOLDER)


def _examples(project: Project) -> dict[str, str]:
    """The values that the project itself proposes. None is filled in from Cupper's own environment."""
    text = "\n".join(each.text(name) for each in (project.at(""), project) for name in reversed(_EXAMPLES))
    values = dotenv_values(stream=StringIO(text), interpolate=False)
    return {name: value for name, value in values.items() if value and re.fullmatch(r"\w+", name, re.ASCII)}


def _module(project: Project, output: str) -> Iterator[Advice]:
    for name in dict.fromkeys(re.findall(r"No module named '(\w+)'", output)):
        if any(name in re.split(r"[/.]", path) for path in project.files):
            continue
        if name in _STANDARD and project.settings.python is None:
            yield Advice(f"this version of Python has no module {name}", {"python": _STANDARD[name]})
        elif project.unbuildable:
            yield Advice(
                ". ".join(f"the tests lack {package}, {why}" for package, why in project.unbuildable)
            )
        else:
            # A package that merely has the module's name could be anyone's, so a person must agree to it.
            declared = next(_declaring(project, name), None)
            declared = f"'{WITH_PKG_RESOURCES}'" if name == "pkg_resources" else declared
            command = f"pip install {declared or name}"
            if command not in project.settings.setup:
                cause = f"the module {name} is not among the dependencies that were installed"
                yield Advice(cause, {"setup": [command, *project.settings.setup]}, is_guess=not declared)


def _declaring(project: Project, module: str) -> Iterator[str]:
    """The arguments that make pip install a list of the project's own which has the module's package."""
    package = re.compile(rf"(?im)^(py|python-)?{module.replace('_', '[-_]')}(?![\w-])")
    for file in project.files:
        if re.fullmatch(r"[\w./-]*requirements[\w./-]*\.txt", file) and package.search(project.text(file)):
            yield f"-r {file}"
    for extra, lines in (
        dig(project.table("pyproject.toml"), "project", "optional-dependencies") or {}
    ).items():
        if re.fullmatch(r"[\w-]+", extra) and package.search("\n".join(lines)):
            yield f"-e '.[{extra}]'"


def _output(project: Project, output: str) -> Iterator[Advice]:
    if "prisma generate" in output:
        cause, command = "Prisma's client has not been generated", "npx prisma generate"
    elif found := _UNBUILT.search(output):
        cause, command = f"{found[1] or found[2]} has not been built", "npm run build"
    else:
        return
    if command not in project.settings.setup:
        yield Advice(cause, {"setup": [*project.settings.setup, command]}, is_guess=True)


def _program(project: Project, output: str) -> Iterator[Advice]:
    if found := re.search(r"^\S*sh: (?:line )?(?:\d+: )?([\w./-]+): (?:command )?not found", output, re.M):
        yield Advice(f"the program {found[1]} is not installed: install it on this host, or under `setup`")


def _interpreter(project: Project, output: str) -> Iterator[Advice]:
    """A package whose own top-level code fails was most likely written for another Python."""
    frames = [(found[1] or found[3], found[2] or found[4]) for found in _FRAME.finditer(output)]
    loading = [file for file, function in frames if function in (None, "<module>")]
    if project.settings.python or not loading or loading[-1] != frames[-1][0] or "No module named" in output:
        return
    if (found := _INSTALLED.search(loading[-1])) and (other := other_interpreter(project, int(found[1]))):
        cause = f"the dependency {found[2]} cannot be imported on Python 3.{found[1]}"
        yield Advice(cause, {"python": f"3.{other.version[1]}"})
