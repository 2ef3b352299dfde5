"""Finding the tests among a package.json's scripts."""

import re
from collections.abc import Iterator, Mapping, Sequence

from review.toolchains.project import Project

_RUN_SCRIPT = re.compile(
    r"(?:npm|pnpm|yarn|bun(?= run))(?: run(?:-script)?)?(?: -s| --silent)? (?P<name>[\w:.-]+)"
    r"(?: -s| --silent)?(?P<separator> --(?= ))?(?P<arguments> .*|)"
)
_RUN_ALL = re.compile(
    r"(?:run-[sp]|npm-run-all2?)"
    r"((?: (?:-[spc]|--(?:serial|sequential|parallel|silent)|[\"']?\w[\w:.*-]*[\"']?))+)"
)
_NAMES_TESTS = re.compile(r"jest|vitest|mocha|\b(ava|tap|tape)\b|test|spec|e2e")
_NOT_A_TEST = re.compile(r"(npx )?(eslint|prettier|standard|xo|biome|oxlint|tsd|size-limit|tsc .*--noEmit)\b")
_TEST_FILE = re.compile(r"(^|/)(test/.*|test|test-.*|.*[._-](test|spec))\.[cm]?[jt]sx?$")


def expand_scripts(command: str, scripts: Mapping[str, str], depth: int = 0) -> Iterator[str]:
    """The steps of an `a && b` chain, with each `npm run x` or `run-s x y` replaced by what it runs."""
    is_plain_chain = not re.search(r"""\(|\|\||;|["'][^"']*&&[^"']*["']|\bcd\b""", command)
    for step in map(str.strip, command.split("&&")) if is_plain_chain else [f"({command})"]:
        called = _scripts_called_by(step, scripts) if depth < 8 else []
        if not called:
            yield step
        for name, arguments in called:
            if before := scripts.get(f"pre{name}"):
                yield from expand_scripts(before, scripts, depth + 1)
            yield from expand_scripts(scripts[name] + arguments, scripts, depth + 1)
            if after := scripts.get(f"post{name}"):
                # Most of these upload or audit, which needs a network.
                yield from filter(_NAMES_TESTS.search, expand_scripts(after, scripts, depth + 1))


def _scripts_called_by(step: str, scripts: Mapping[str, str]) -> list[tuple[str, str]]:
    """Each with its arguments. Empty for a step that does anything else."""
    if found := _RUN_SCRIPT.fullmatch(step):
        # npm keeps options such as --workspaces for itself, unless they follow `--`.
        is_npms_own = step.startswith("npm") and found["arguments"] and not found["separator"]
        return [(found["name"], found["arguments"])] if found["name"] in scripts and not is_npms_own else []
    if found := _RUN_ALL.fullmatch(step):
        words = [word.strip("\"'") for word in found[1].split() if not word.startswith("-")]
        patterns = [re.escape(word).replace(r"\*\*", ".*").replace(r"\*", "[^:]*") for word in words]
        matches = [[name for name in scripts if re.fullmatch(pattern, name)] for pattern in patterns]
        return [(name, "") for names in matches for name in names] if all(matches) else []
    return []


def is_one_run_of_jest_or_vitest(steps: Sequence[str]) -> bool:
    """Only then can files be picked: among several runs, one would get the files of another."""
    testing = " ".join(filter(_NAMES_TESTS.search, steps))
    runs = re.findall(
        r"(?<![\w.-])(jest|vitest|mocha|--test|p?npm|yarn|bun)(?:\.[cm]?js)?"
        r"(?=[\s)]|$)(?! exec| jest| vitest)",
        testing,
    )
    return runs in (["jest"], ["vitest"])


def test_command(project: Project, manager: str) -> str | None:
    """The test script without its linters: one that fails on head would keep every test from running."""
    manifest = project.table("package.json")
    scripts = manifest.get("scripts", {})
    steps = []
    if "no test specified" not in scripts.get("test", "no test specified"):
        steps = [step for step in expand_scripts("npm test", scripts) if not _NOT_A_TEST.match(step)]
    script = " && ".join(steps)
    installed = {**manifest.get("dependencies", {}), **manifest.get("devDependencies", {})}
    has_runner = next((runner for runner in ("vitest", "jest") if runner in installed), None)
    if script or has_runner:
        return script or has_runner
    if any(_TEST_FILE.search(file) for file in project.files):
        return "bun test" if manager == "bun" else "node --test"
    return None
