"""Finding the tests among a package.json's scripts."""

import re
from collections.abc import Iterator, Mapping, Sequence

_RUN_SCRIPT = re.compile(
    r"(?:npm|pnpm|yarn|bun(?= run))(?: run(?:-script)?)?(?: -s| --silent)? (?P<name>[\w:.-]+)"
    r"(?: -s| --silent)?(?P<separator> --(?= ))?(?P<arguments> .*|)"
)
_RUN_ALL = re.compile(
    r"(?:run-[sp]|npm-run-all2?)"
    r"((?: (?:-[spc]|--(?:serial|sequential|parallel|silent)|[\"']?\w[\w:.*-]*[\"']?))+)"
)
_NAMES_TESTS = re.compile(r"jest|vitest|mocha|\b(ava|tap|tape)\b|test|spec|e2e")
_NOT_A_TEST = re.compile(
    r"((npx|bunx|pnpm|yarn)( exec)? )?(eslint|stylelint|prettier|standard|xo|biome|oxlint|oxfmt|knip|publint"
    r"|attw|tsd|size-limit|svelte-check|vue-tsc|(next|ng) lint|(tsc|tsgo) .*--noEmit)\b"
)
_READABLE_RUNNER = re.compile(
    r"(?<![\w.-])(jest|vitest|_?mocha|--test|(react-scripts|craco) test)(\.[cm]?js)?(?=[\s)]|$)"
)
_BROWSER_RUNNER = re.compile(
    r"(?<![\w.-])(playwright test|cypress (run|open)|karma|wdio|testcafe|nightwatch|web-test-runner|wtr"
    r"|test-storybook|start-server-and-test)(?=[\s)]|$)"
)
_RUNS_MEMBERS = re.compile(
    r"(?<![\w.-])(turbo|nx|lerna)\s"
    r"|\b(p?npm|yarn|bun)\b.*\s(-r|(--)?recursive|--filter|-F|-ws?|(--)?workspaces?)(?![\w-])"
)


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
    if found := _RUN_ALL.fullmatch(_as_run_all(step)):
        words = [word.strip("\"'") for word in found[1].split() if not word.startswith("-")]
        patterns = [re.escape(word).replace(r"\*\*", ".*").replace(r"\*", "[^:]*") for word in words]
        matches = [[name for name in scripts if re.fullmatch(pattern, name)] for pattern in patterns]
        return [(name, "") for names in matches for name in names] if all(matches) else []
    return []


def _as_run_all(step: str) -> str:
    """`concurrently "npm:a" "npm run b"` does what `run-p a b` does."""
    if not step.startswith("concurrently "):
        return step
    script = r"""["']?(?:npm|pnpm|yarn|bun)(?::| run | )([\w:.*-]+)["']?"""
    return re.sub(script, r"\1", step.replace("concurrently", "run-p", 1))


def without_linters(command: str, scripts: Mapping[str, str]) -> list[str]:
    """Its steps. A linter that fails on head would keep every test from running."""
    return [step for step in expand_scripts(command, scripts) if not _NOT_A_TEST.match(step)]


def has_readable_runner(step: str) -> bool:
    """Whether it starts a runner that reports each test and can be given files."""
    return bool(_READABLE_RUNNER.search(step))


def needs_browser(step: str) -> bool:
    return bool(_BROWSER_RUNNER.search(step)) and not has_readable_runner(step)


def runs_members(step: str) -> bool:
    """Whether it hands a task to the members of a workspace."""
    return bool(_RUNS_MEMBERS.search(step))


def can_select_files(steps: Sequence[str]) -> bool:
    # Node's own floor on coverage would fail any part of the suite, and cannot be turned off.
    has_floor = any(re.search("--test-coverage-(lines|branches|functions)", step) for step in steps)
    return any(has_readable_runner(step) or runs_members(step) for step in steps) and not has_floor
