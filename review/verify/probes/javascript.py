"""Probes in JavaScript and TypeScript, which also reach Vue and Svelte components through Vitest."""

import json
import posixpath
import re
import shlex
from collections.abc import Iterator
from pathlib import PurePosixPath

from review.change.source import Source
from review.change.syntax import is_component, language_of, parse, text_of, walk
from review.common.sequences import shared_length
from review.runners.protocol import Invocation
from review.toolchains.node_scripts import expand_scripts
from review.verify.guards.protected import is_test_case_file
from review.verify.markers import trace
from review.verify.probes import interpreted
from review.verify.probes.javascript_refusals import refusal_of_script
from review.verify.probes.protocol import ChangedLines, ProbeJob, Subject, Wording
from review.verify.probes.sides import Sides
from review.verify.suite import Files, Suite

_SCRIPTS = ("node_run_probes.cjs", "node_probe_watcher.cjs", "node_probe_loader.cjs", "node_probe_side.cjs")
_MARKER = "globalThis.cupperReachedChange = true;"
_ESM_SYNTAX = re.compile(rb"^(import|export)[\s{*]", re.MULTILINE)
_VITEST_OPTIONS = re.compile(r"\s(--(?:config|environment)|-c)[= ](\S+)|\s(--dom|--globals)\b")

blind_files, results = interpreted.blind_files, interpreted.results


def is_source(path: str) -> bool:
    is_script = language_of(path) in ("javascript", "typescript", "tsx")
    return is_component(path) or (is_script and not re.search(r"\.d\.[cm]?ts$", path))


def wording(subject: Subject) -> Wording | None:
    has_vitest = _vitest_example(subject) is not None
    if is_component(subject.path) and not has_vitest:
        return None
    advice = "Import the project's source files by their paths from the project's folder, and not a build. "
    advice += "Assert with node:assert, and await whatever is asynchronous."
    advice += " It runs with the project's Vitest configuration, but is not a test." * has_vitest
    name = "TypeScript" if _is_typed(subject) else "JavaScript"
    return Wording(name, name.lower(), 'import { ... } from "./...";\nconsole.log(...);', advice)


def refusal(script: str, subject: Subject, sides: Sides) -> str | None:
    return refusal_of_script(Source(f"probe{_suffix(subject)}", script.encode(errors="replace")), sides)


def traced(subject: Subject, changed: ChangedLines) -> Files:
    return {
        path: trace(
            Source(path, subject.tree.read(path) or b""),
            changed.in_functions.get(path, ()),
            changed.at_import.get(path, ()),
            _MARKER,
        )
        for path in changed.paths
    }


def invocation(job: ProbeJob) -> Invocation:
    subject, vitest = job.subject, None
    if example := _vitest_example(subject):
        environment = re.search(rb"@vitest-environment\s+[\w-]+", subject.tree.read(example) or b"")
        options = _VITEST_OPTIONS.findall(_vitest_arguments(job))
        vitest = {
            # Named like one of the project's tests and beside it, a file is run as that one is.
            "like": re.sub(r"[^/]*(?=\.(test|spec)\.\w+$)", "cupper-probe-%d", example, count=1),
            "comment": environment[0].decode() if environment else "",
            "options": [word.strip("\"'") for option in options for word in option if word],
        }
    inputs = interpreted.inputs_for(
        job, _SCRIPTS, suffix=_suffix(subject), format=_format(subject), vitest=vitest
    )
    return Invocation(f"node {shlex.quote(str(job.folder / _SCRIPTS[0]))}", inputs)


def _vitest_arguments(job: ProbeJob) -> str:
    """The command may name a script, as `pnpm test` does."""
    scripts = next(_manifests(job.subject), {}).get("scripts")
    named = {name: str(each) for name, each in scripts.items()} if isinstance(scripts, dict) else {}
    steps = (step for command in (job.suite.command, "npm test") for step in expand_scripts(command, named))
    return next((step.partition("vitest")[2].partition("&&")[0] for step in steps if "vitest" in step), "")


def saved_as(script: str, subject: Subject, suite: Suite) -> tuple[str, str]:
    name, program = f"reproduction{_suffix(subject)}", "node"
    if _vitest_example(subject):
        program = "npx vite-node"
    elif _format(subject) != "native":
        program = "npx tsx"
    elif _only_requires(script):
        name = "reproduction.cjs"
    return posixpath.join(suite.directory, name), f"{program} {name}"


def _only_requires(script: str) -> bool:
    root = parse(Source("probe.js", script.encode(errors="replace")))
    nodes = list(walk(root)) if root else []
    requires = any(node.type == "identifier" and text_of(node) == "require" for node in nodes)
    return requires and all(node.type != "import_statement" for node in nodes)


def _is_typed(subject: Subject) -> bool:
    has_typed_script = re.search(rb"<script[^>]* lang=.ts", subject.tree.read(subject.path) or b"")
    return language_of(subject.path) in ("typescript", "tsx") or bool(has_typed_script)


def _suffix(subject: Subject) -> str:
    if subject.path.endswith((".jsx", ".tsx")):
        return PurePosixPath(subject.path).suffix
    return ".mts" if _is_typed(subject) else ".mjs"


def _format(subject: Subject) -> str:
    """What the code is compiled to, or "native" where Node loads it as it is."""
    path = subject.path
    is_module = path.endswith((".mjs", ".mts")) or (
        not path.endswith((".cjs", ".cts")) and next(_manifests(subject), {}).get("type") == "module"
    )
    if _suffix(subject) == ".mjs" and (is_module or not _ESM_SYNTAX.search(subject.tree.read(path) or b"")):
        return "native"
    return "module" if is_module else "commonjs"


def _manifests(subject: Subject) -> Iterator[dict[str, object]]:
    """The nearest first."""
    for folder in PurePosixPath(subject.path).parents:
        try:
            manifest = json.loads(subject.tree.read(str(folder / "package.json")) or b"")
        except ValueError:
            continue
        if isinstance(manifest, dict):
            yield manifest


def _vitest_example(subject: Subject) -> str | None:
    """The nearest file of tests, in a project that has Vitest."""
    if not any("'vitest'" in str(each.get("devDependencies")) for each in _manifests(subject)):
        return None
    files, folder = subject.tree.files, posixpath.dirname(subject.path).split("/")
    tests = (each for each in files if re.search(r"\.(test|spec)\.[cm]?[jt]sx?$", each))
    stem = PurePosixPath(subject.path).stem

    def distance(test: str) -> tuple[int, bool, int, str]:
        return -shared_length(test.split("/"), folder), stem not in test, test.count("/"), test

    return min(filter(is_test_case_file, tests), key=distance, default=None)
