"""What one command of a CI script does, judged by the program that it starts."""

import posixpath
import re
from collections.abc import Mapping, Sequence

from review.toolchains.ci.job import Installs
from review.toolchains.project import Tree

PYTHON_MANAGERS = ("uv", "poetry", "pdm", "pipenv")
NODE_MANAGERS = ("npm", "pnpm", "yarn", "bun")
# Those of the managers' and of coverage's options that take a value.
_WITH_VALUE = re.compile(
    r"-[pPEGrcefi]|--(python|extra|extras|group|with|without|only|only-group|no-group|package|project|directory"
    r"|env-file|requirement|constraint|editable|with-requirements|resolution|upgrade-strategy|no-binary"
    r"|only-binary|(extra-)?index-url|find-links|source|omit|include|rcfile|concurrency|data-file|context)"
)
# CI's own tools, which the tests do not import and which are slow to install.
_TOOLS = re.compile(
    r"(pip|uv|poetry|pdm|pipenv|hatch|wheel|build|twine|tox[\w-]*|nox|pre-commit|coveralls|codecov"
    r"|ruff|black|isort|flake8[\w-]*|pylint|mypy)(?![\w.-])"
)
_NODE_RUNNER = r"(jest|vitest|mocha|ava|tap|(node|tsx)( \S+)*? --test|bun test|(react-scripts|ng) test)"
_RUNNERS = {
    "python": r"python -m (pytest|unittest)|(python (\S*/)?manage\.py|python -m django|django-admin) test",
    "javascript": _NODE_RUNNER,
    "go": r"go test",
    "rust": r"cargo test",
    "java": r"(mvn|\./mvnw|gradle|\./gradlew)( \S+)*? (test|verify|check)",
}
_STARTS_TESTS = re.compile(rb"\b(unittest|pytest)\.main\(|\.run_tests\(")
# These make environments of their own, which takes the network that tests do not have.
_OWN_ENVIRONMENT = re.compile(r"(python -m )?(tox|nox|hatch (test|run))\b")
# They write files or fill a database. Any other program may well be a linter, or need the network or root.
_SET_UP = re.compile(
    r"(cp|mv|ln|mkdir|touch|sed|cat|echo|printf|psql|createdb|createuser|mysql|mariadb|redis-cli"
    r"|(python -m )?(alembic upgrade|flask|django-admin|django|pybabel)|python (?!setup\.py)\S+\.py)( |$)"
    r"|((npm|pnpm|yarn|bun)( run)? |(prisma|drizzle-kit|knex|sequelize) )+(db[: ])?(migrate|push|seed)\b"
)
# Django's runner checks the project and migrates a database of its own, and a server would never end.
_NOT_SET_UP = re.compile(
    r"(manage\.py|django(-admin)?) (check|\w*migrat\w+|runserver\w*)\b|flask( \S+)* run\b|^(echo|cat) [^>]*$"
)


def unwrapped(words: Sequence[str], installs: Installs) -> list[str]:
    """The program that a line comes to, in one spelling. What its wrappers install is noted."""
    words = list(words)
    while words:
        program = re.sub(r"^(\S*/)?python[\d.]*$", "python", words[0])
        rest = words[1:]
        if program in PYTHON_MANAGERS and rest[:1] == ["run"]:
            words = _after_options(rest[1:], installs)
        elif [program, *rest[:1]] == ["coverage", "run"]:
            words = ["python", *_after_options(rest[1:], Installs())]
        elif [program, *rest[:2]] == ["python", "-m", "coverage"]:
            words = rest[1:]
        elif [program, *rest[:2]] == ["sudo", "-u", "postgres"]:
            words = rest[2:]
        elif program in ("time", "exec", "env", "xvfb-run", "npx", "bunx", "uvx"):
            words = _after_options(rest, Installs())
        elif program in NODE_MANAGERS and rest[:1] == ["exec"]:
            words = _after_options(rest[1:], Installs())
        elif program in ("pytest", "py.test"):
            return ["python", "-m", "pytest", *rest]
        else:
            return ["python", *words] if program.endswith(".py") else [program, *rest]
    return []


def _after_options(words: list[str], installs: Installs) -> list[str]:
    while words and words[0].startswith("-") and words[0] != "-m":
        option, has_value, value = words.pop(0).partition("=")
        if not has_value and words and _WITH_VALUE.fullmatch(option):
            value = words.pop(0)
        if option in ("--extra", "--extras", "-E", "--all-extras"):
            installs.extras += re.split(r"[ ,]", value or "*")
        elif option in ("--group", "--only-group", "-G", "--all-groups"):
            installs.groups += (value or "*").split(",")
        elif option in ("-r", "--requirement", "--with-requirements"):
            installs.files.append(value)
        elif option in ("--with", "-e", "--editable"):
            _note_requirement(value, installs)
    return words


def read_install(words: Sequence[str], installs: Installs) -> bool:
    """Whether it installs packages, which Cupper does in its own way."""
    line = " ".join(words)
    if found := re.match(r"(python -m |uv )?pip3? install\b|uv sync\b", line):
        rest = list(words[len(found[0].split()) :])
        while rest := _after_options(rest, installs):
            _note_requirement(rest.pop(0), installs)
    elif re.match(r"(poetry|pdm|pipenv) (install|sync)\b", line):
        _after_options(["--group" if word == "--with" else word for word in words[2:]], installs)
    else:
        return bool(re.fullmatch(r"(npm|pnpm|yarn|bun) (ci|i|install)\b.*|yarn( --\S+)*", line))
    return True


def _note_requirement(requirement: str, installs: Installs) -> None:
    if found := re.fullmatch(r"\.[^\[]*\[(.*)\]", requirement):
        installs.extras += found[1].replace(" ", "").split(",")
    elif re.fullmatch(r"\w[\w.-]*(\[[\w,-]*\])?([<>=!~]=?[\w.*]+,?)*", requirement):
        installs.requirements += [] if _TOOLS.match(requirement) else [requirement]


def as_tests(words: Sequence[str], tree: Tree, directory: str) -> tuple[str, list[str] | None] | None:
    """The language and the runner's arguments, which are None where a tool of its own decides them."""
    line = re.sub(r"^python( -[WX] ?\S+| -[bBuO]+)+", "python", " ".join(words))
    for language, runner in _RUNNERS.items():
        if found := re.match(rf"({runner})( |$)", line):
            return language, line[found.end() :].split()
    if _OWN_ENVIRONMENT.match(line):
        return "python", None
    if found := re.match(r"python (\S+\.py)( |$)", line):
        program = tree.read(posixpath.normpath(posixpath.join(directory, found[1]))) or b""
        return ("python", line.split()[1:]) if _STARTS_TESTS.search(program) else None
    return None


def starts_node_runner(line: str, scripts: Mapping[str, str]) -> bool:
    """Through a package.json's scripts. One that is only named like a test, such as `test:size`, does not."""
    lines, seen = [line], set[str]()
    for each in lines:
        if re.search(rf"(^|[\s/]){_NODE_RUNNER}(\s|$)(?!bench)", each):
            return True
        words = {word.strip("\"'") for word in each.split()}
        if words & {*NODE_MANAGERS, "turbo", "nx", "lerna", "run-s", "run-p", "npm-run-all"}:
            called = (words & scripts.keys()) - seen
            if "test" in words - called:
                return True  # that of a workspace's members
            seen |= called
            lines += [scripts[name] for name in called]
    return False


def without_coverage(words: Sequence[str]) -> list[str]:
    """pytest-cov slows each run, and its report goes nowhere."""
    kept, takes_value = [], False
    for word in words:
        is_option = bool(re.match(r"--(no-)?cov(-|=|$)", word))
        if not is_option and not (takes_value and not word.startswith("-")):
            kept.append(word)
        takes_value = bool(re.fullmatch(r"--cov(-report|-config|-fail-under|-context)?", word))
    return kept


def is_set_up(line: str) -> bool:
    return bool(_SET_UP.match(line)) and not _NOT_SET_UP.search(line)
