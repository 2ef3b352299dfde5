"""Probes in a compiled language. Each is a file of tests, whose first line names the file under test."""

import posixpath
import re
import shlex
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count, takewhile
from pathlib import PurePosixPath

from tree_sitter import Node

from review.change.source import Source
from review.change.syntax import code_tokens, field_of, lines_of, parse, text_of, walk
from review.runners.protocol import Invocation
from review.sandbox.scripts import script as sandbox_script
from review.verify.markers import Unmarkable, mark
from review.verify.probes.protocol import PATIENCE_SECONDS, ChangedLines, ProbeJob, Subject, Wording
from review.verify.probes.sides import SIDE_FILE, Sides
from review.verify.reproduction import PROBE_SECONDS, ProbeResult
from review.verify.suite import Files, Suite

WORK = "/tmp/cupper-probes"  # in the sandbox
FAILURE_FILE = f"{WORK}/run/failure"
INSPECTS = "it looks at how the code is written, or reaches outside its own test"
PATCHES = "it patches the project's own code"
_UNTRACED = ".cupper-untraced"
_REPORTED_A_FAILURE, _WAITED_TOO_LONG, _KILLED, _OUT_OF_PROCESSOR_TIME = 97, 124, 128, 137  # exit codes
_MAX_BUILD_ERRORS = 8
_FIRST_LINE = re.compile(r"\s*// *(?:\./)?(\S+)")
_ADVICE = (
    "It is a whole file of tests, with one test that is named as below. Its first line names the changed "
    "file that it is aimed at. It starts in an empty folder, and can read none of the project's files."
)


@dataclass(frozen=True)
class ProbeFile:
    """A probe's text."""

    text: str
    target: Subject

    @cached_property
    def root(self) -> Node:
        root = parse(Source(self.target.path, self.text.encode(errors="replace")))
        assert root is not None
        return root

    @cached_property
    def code(self) -> str:
        return _code_of(self.root)

    def nodes(self, *types: str) -> list[Node]:
        return [node for node in walk(self.root) if node.type in types]


@dataclass(frozen=True)
class Failure:
    error: str
    frames: Sequence[tuple[str, int]] = ()  # paths, or their ends, and lines; the innermost first


@dataclass(frozen=True)
class Run:
    """What one probe's process left."""

    exit_code: int
    output: str
    errors: str
    reported: Failure | None  # by what started the probe
    tree: str


class CompiledLanguage(ABC):
    suffix: str
    scripts: Sequence[str]  # for the sandbox. The first has this language's part of run_compiled_probes.sh.
    test_name: str
    address: str  # the pattern of one, as the language prints it
    repeating: Sequence[str]  # the nodes with which a probe can keep itself busy
    failing: str  # the pattern of a statement that always fails

    @abstractmethod
    def wording_for(self, subject: Subject) -> Wording | None:
        """Less what holds for all of these languages."""

    @abstractmethod
    def refusal_of(self, probe: ProbeFile, sides: Sides) -> str | None: ...

    @abstractmethod
    def group_of(self, probe: ProbeFile) -> tuple[str, bool]:
        """The folder in which it is built, and whether it can share a build with others."""

    @abstractmethod
    def inputs_for(self, probe: ProbeFile, number: int) -> Mapping[str, str]:
        """By the ends of their names. `source` is what is compiled, with each line in its place."""

    @abstractmethod
    def read_run(self, run: Run) -> tuple[str, Failure | None]:
        """What the probe itself printed, and how it failed."""

    @abstractmethod
    def path_of(self, probe: ProbeFile) -> str:
        """Where a person saves it."""

    @abstractmethod
    def command_for(self, probe: ProbeFile, folder: str) -> list[str]:
        """`folder` is its group's, from where the command runs."""

    def settings(self, job: ProbeJob) -> Mapping[str, str]:
        return {}

    def throws_what_it_was_given(self, probe: ProbeFile) -> bool:
        """So that an error which the project only made would seem to come from there."""
        return False

    def is_source(self, path: str) -> bool:
        return path.endswith(self.suffix)

    def wording(self, subject: Subject) -> Wording | None:
        own = self.wording_for(subject)
        return own and replace(
            own, example=f"// {subject.path}\n{own.example}", advice=f"{_ADVICE} {own.advice}"
        )

    def refusal(self, script: str, subject: Subject, sides: Sides) -> str | None:
        if self._target(script, subject) is None:
            return f"its first line must name a file that can be probed, as in `// {subject.path}`"
        probe = self._probe(script, subject)
        if probe.root.has_error:
            fault = next((each for each in walk(probe.root) if each.is_error or each.is_missing), probe.root)
            return f"it does not parse, at line {lines_of(fault)[0]}"
        return self.refusal_of(probe, sides) or self._fails_regardless(probe)

    def traced(self, subject: Subject, changed: ChangedLines) -> Files:
        """Nothing where a changed line is no statement, such as a constant: any probe may depend on that."""
        files: dict[str, bytes] = {}
        for number, path in enumerate(changed.paths):
            source = Source(path, content := subject.tree.read(path) or b"")
            lines = {*changed.in_functions.get(path, ()), *changed.at_import.get(path, ())}
            try:
                marked = mark(source, lines, f"{WORK}/run/reached/{number}")
            except Unmarkable:
                return {}
            if marked.lines:
                files |= {path: marked.content, f"{_UNTRACED}/{path}": content}
        return files

    def blind_files(self, sides: Sides, opened: Collection[str]) -> tuple[Files, Files]:
        """A probe can read the job's own script, so that must not name the files that the base lacks."""
        kept = {path: content for path, content in sides.base_files.items() if content is not None}
        deleted = "".join(f"{path}\0" for path in sides.base_files if path not in kept)
        return {SIDE_FILE: b""}, {**kept, SIDE_FILE: deleted.encode(errors="surrogateescape")}

    def invocation(self, job: ProbeJob) -> Invocation:
        places, groups = job.suite.workspace.places, defaultdict[tuple[str, int], list[str]](list)
        texts: dict[str, str] = {}
        for number, script in enumerate(job.scripts):
            probe = self._probe(script, job.subject)
            folder, can_share = self.group_of(probe)
            groups[folder, -1 if can_share else number].append(str(number))
            own = {"script": script, **self.inputs_for(probe, number)}
            texts |= {f"{number}.{end}": text for end, text in own.items()}
        variables = {
            "tree": places.tree,
            "out": places.outputs,
            "work": WORK,
            "side": SIDE_FILE,
            "untraced": _UNTRACED,
            "numbers": " ".join(map(str, range(len(job.scripts)))),
            "seconds": PROBE_SECONDS,
            "patience": PATIENCE_SECONDS,
            **self.settings(job),
        }
        builds = (shlex.join(["build_together", folder, *numbers]) for (folder, _), numbers in groups.items())
        lines = [f"{name}={shlex.quote(str(value))}" for name, value in variables.items()]
        texts["settings.sh"] = "\n".join([*lines, "build_all() {", *builds, "}\n"])
        inputs = {name: text.encode(errors="replace") for name, text in texts.items()}
        inputs |= {name: sandbox_script(name) for name in ("run_compiled_probes.sh", *self.scripts[1:])}
        inputs["language.sh"] = sandbox_script(self.scripts[0])
        return Invocation(f"sh {shlex.quote(str(job.folder / 'run_compiled_probes.sh'))}", inputs)

    def results(self, outputs: Mapping[str, bytes], subject: Subject) -> Iterator[ProbeResult]:
        for number in takewhile(lambda each: f"{each}.script" in outputs, count()):
            left = defaultdict[str, str](str)
            for name in filter(lambda name: name.startswith(f"{number}."), outputs):
                left[name.partition(".")[2]] = outputs[name].decode(errors="replace")
            probe = self._probe(left["script"], subject)
            if not re.fullmatch(r"[0-9]{1,3}\n", left["code"]):
                yield self._unbuilt(left["build"], probe)
                continue
            code = int(left["code"])
            reported = _read_failure(left["failure"]) if code == _REPORTED_A_FAILURE else None
            result = self._ran(Run(code, left["output"], left["errors"], reported, left["tree"]), probe)
            yield replace(result, executes_change="missed" not in left)

    def saved_as(self, script: str, subject: Subject, suite: Suite) -> tuple[str, str]:
        probe = self._probe(script, subject)
        folder = posixpath.relpath(f"/{self.group_of(probe)[0]}", f"/{suite.directory}")
        return self.path_of(probe), shlex.join(self.command_for(probe, folder))

    def _target(self, script: str, subject: Subject) -> Subject | None:
        named = _FIRST_LINE.match(script)
        if not (named and named[1] in subject.tree.files and self.is_source(named[1])):
            return None
        target = Subject(subject.tree, named[1])
        return target if self.wording_for(target) else None

    def _probe(self, script: str, subject: Subject) -> ProbeFile:
        return ProbeFile(script, self._target(script, subject) or subject)

    def _fails_regardless(self, probe: ProbeFile) -> str | None:
        """Where the base lacks what a probe uses, any failure on head would pass for a difference."""
        tests = (each for each in walk(probe.root) if field_of(each, "name") == self.test_name)
        for body in filter(None, (test.child_by_field_name("body") for test in tests)):
            lists = [each for each in body.named_children if each.type == "statement_list"] or [body]
            for statement in lists[0].named_children:
                if re.match(self.failing, _code_of(statement)):
                    return f"it fails whatever the project does, at `{text_of(statement)[:80]}`"
        return None

    def _unbuilt(self, log: str, probe: ProbeFile) -> ProbeResult:
        name = posixpath.basename(self.path_of(probe))
        errors = [re.sub(r"\S*cupper_probe_\d+[^:\s]*", name, each) for each in log.splitlines()]
        lines = (re.match(rf"{re.escape(name)}:(\d{{1,9}})", each) for each in errors)
        return ProbeResult(
            ran=True,
            error="a build error: " + "\n".join(errors[:_MAX_BUILD_ERRORS]),
            probe_line=next((int(each[1]) for each in lines if each), 0),
            cannot_load=True,
        )

    def _ran(self, run: Run, probe: ProbeFile) -> ProbeResult:
        if run.exit_code == _WAITED_TOO_LONG:
            return ProbeResult()
        if run.exit_code == _OUT_OF_PROCESSOR_TIME:
            # No stack says who was busy. The test itself is one of these nodes.
            return ProbeResult(True, hangs=True, fails_by_itself=len(probe.nodes(*self.repeating)) > 1)
        printed, failure = self.read_run(run)
        if failure is None and run.exit_code:
            said = [line for line in run.errors.splitlines() if line.startswith("fatal ")]
            cause = f": {said[-1]}" if said and run.exit_code > _KILLED else ""
            failure = Failure(f"exit code {run.exit_code}{cause}")
        result = ProbeResult(True, self._steady(printed))
        if failure is None:
            return result
        own, files = self.path_of(probe), probe.target.tree.files
        places = ((self._file_at(end, own, files), line) for end, line in dict.fromkeys(failure.frames))
        frames = [(path, line) for path, line in places if path]
        raised_at = next((f"{path}:{line}" for path, line in frames if path != own), "")
        is_own = bool(raised_at) and (frames[0][0] == own or self.throws_what_it_was_given(probe))
        return replace(
            result,
            error=self._steady(failure.error),
            raised_at=raised_at,
            probe_line=next((line for path, line in reversed(frames) if path == own), 0),
            fails_by_itself=is_own,
        )

    def _file_at(self, end: str, own: str, files: Collection[str]) -> str | None:
        """The probe or the project's file that a frame is in."""
        if re.search(r"cupper_probe_\d|CupperProbeTest", end):
            return own
        found = (path for path in files if f"/{path}".endswith(f"/{end}") and "/vendor/" not in f"/{path}")
        return min(found, key=lambda path: (len(path), path), default=None)

    def _steady(self, text: str) -> str:
        """Without what differs from build to build: addresses, the probe's number, and lines of source."""
        text = re.sub(r"(?<=cupper_probe)_\d+|(?<=TestCupperProbe)\d+", "", re.sub(self.address, "…", text))
        return re.sub(rf"(?<=\w{re.escape(self.suffix)})(:\d+)+", "", text)


def _code_of(node: Node) -> str:
    """Without comments, what is inside strings, or any space that is not between two words."""
    tokens = (
        each
        for each in code_tokens(node)
        if not each.type.endswith(("_content", "_fragment", "escape_sequence"))
    )
    return re.sub(r"(?<!\w) | (?!\w)", "", " ".join(text_of(each).strip() or ";" for each in tokens))


def found_in(code: str, pattern: str, reason: str) -> str | None:
    found = re.search(pattern, code, re.VERBOSE)
    return found and f"{reason}, at `{found[0].strip()[:80]}`"


def folder_with(manifest: str, subject: Subject) -> str | None:
    """The nearest one around the subject. The root is "."."""
    folders = PurePosixPath(subject.path).parents
    return next((str(each) for each in folders if str(each / manifest) in subject.tree.files), None)


def text_at(subject: Subject, *parts: str) -> str:
    return (subject.tree.read(str(PurePosixPath(*parts))) or b"").decode(errors="replace")


def _read_failure(report: str) -> Failure:
    frames, _, message = f"\n{report}".partition("\n\n")
    return Failure(message, [(path, int(line)) for path, line in re.findall(r"\n(.+):(\d{1,9})", frames)])
