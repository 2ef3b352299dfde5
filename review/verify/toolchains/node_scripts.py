"""Finding the tests among a package.json's scripts."""

import re
from collections.abc import Iterator, Mapping

from review.verify.toolchains.project import Project

_RUN_SCRIPT = re.compile(
    r"(?:npm|pnpm|yarn|bun(?= run))(?: run(?:-script)?)?(?: -s| --silent)? ([\w:.-]+)(?: --)?(.*)"
)
_NOT_A_TEST = re.compile(r"(npx )?(eslint|prettier|standard|xo|biome|oxlint|tsd|size-limit|tsc .*--noEmit)\b")
_TEST_FILE = re.compile(r"(^|/)(test/.*|test|test-.*|.*[._-](test|spec))\.[cm]?[jt]sx?$")


def expand_scripts(command: str, scripts: Mapping[str, str], depth: int = 0) -> Iterator[str]:
    """The steps of an `a && b` chain, with each `npm run x` replaced by what it runs."""
    is_plain_chain = not re.search(r"""\(|\|\||;|["'][^"']*&&[^"']*["']|\bcd\b""", command)
    for step in map(str.strip, command.split("&&")) if is_plain_chain else [f"({command})"]:
        found = _RUN_SCRIPT.fullmatch(step)
        if found and found[1] in scripts and depth < 8:
            if before := scripts.get(f"pre{found[1]}"):
                yield from expand_scripts(before, scripts, depth + 1)
            yield from expand_scripts(scripts[found[1]] + found[2], scripts, depth + 1)
        else:
            yield step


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
