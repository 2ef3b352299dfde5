"""Probes in Go: a file of tests in the changed package's folder."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath

from review.change.syntax import field_of, text_of
from review.verify.probes.compiled import (
    INSPECTS,
    PATCHES,
    CompiledLanguage,
    Failure,
    ProbeFile,
    Run,
    folder_with,
    found_in,
    text_at,
)
from review.verify.probes.protocol import Subject, Wording
from review.verify.probes.sides import Sides

_TEST = "TestCupperProbe"
_FAILED, _PANICKED = 1, 2  # exit codes
_REFUSED_PACKAGES = re.compile(r"C|unsafe|syscall|embed|plugin|os/exec|(runtime|debug|golang\.org/x/sys)/.*")
# Only a panic may end the process with its exit code, and the package flag has the same one.
_REFUSED_MEMBERS = {
    "os": "Exit|Executable|StartProcess|FindProcess",
    "runtime": "Caller|Callers|CallersFrames|Stack|FuncForPC",
    "flag": "Parse|CommandLine|ExitOnError",
    "log": "Lshortfile|Llongfile",
    "testing": "Main|MainStart",
}
_REFUSED_METHODS = r"\.(Chmod|NumMethod|MethodByName|NumField|FieldByName\w*|UnsafeAddr|UnsafePointer)\b"


class Go(CompiledLanguage):
    suffix = ".go"
    scripts = ("go_probes.sh",)
    test_name = _TEST
    address = r"\b0xc0[0-9a-f]{8}\b|(?<= pc=)0x[0-9a-f]+"
    repeating = (
        "function_declaration",
        "method_declaration",
        "func_literal",
        "for_statement",
        "goto_statement",
    )
    failing = r"panic\(|\w+\.(Fatal|Error|Fail)(f|Now)?\("

    def wording_for(self, subject: Subject) -> Wording | None:
        module, package = folder_with("go.mod", subject), _package_for_tests(subject)
        if not (module and package):
            return None
        inside = "" if module == "." else f"{module}/"
        if not any(path.startswith(inside) and path.endswith("_test.go") for path in subject.tree.files):
            return None  # Go is not set up for a module with no tests
        folder = posixpath.relpath(f"/{posixpath.dirname(subject.path)}", f"/{module}")
        own = f'\t"{posixpath.normpath(f"{_module_name(subject)}/{folder}")}"\n' * (package != "main")
        example = f'package {package}\n\nimport (\n\t"fmt"\n\t"testing"\n\n{own})\n\n'
        example += f"func {_TEST}(t *testing.T) {{\n\tfmt.Println(...)\n}}"
        advice = (
            "It is the only test in that file's folder, in the package NAME_test, or in main for a command. "
            "Print with fmt, assert with t.Fatalf, and import nothing that you do not use."
        )
        return Wording("Go", "go", example, advice)

    def refusal_of(self, probe: ProbeFile, sides: Sides) -> str | None:
        package, names = _package_for_tests(probe.target), list(_top_level_names(probe))
        if [text_of(each.named_children[-1]) for each in probe.nodes("package_clause")] != [package]:
            return f"it must be in the package {package}"
        if [name for name in names if re.match(r"(Test|Example|Benchmark|Fuzz)(?![a-z])|init$", name)] != [
            _TEST
        ]:
            return f"it must have one test, named {_TEST}, and no init"
        if taken := _taken_by_other_tests(probe, names):
            return f"the package's own tests declare {taken} too"
        imports = {
            field_of(each, "path").strip('"`'): field_of(each, "name") for each in probe.nodes("import_spec")
        }
        for path, alias in imports.items():
            is_renamed = alias and path in _REFUSED_MEMBERS
            if _REFUSED_PACKAGES.fullmatch(path) or "\\" in path or alias == "." or is_renamed:
                return f"{INSPECTS}, at `{f'{alias} {path}'.strip()}`"
        members = (rf"\b{name}\.({each})\b" for name, each in _REFUSED_MEMBERS.items() if name in imports)
        asked = (field_of(each, "name") for each in probe.nodes("method_elem"))
        if new := next((name for name in asked if name in sides.new_names), None):
            return f"it looks at names that only one side has, at `{new}`"
        return (
            found_in(probe.text, r"//go:\w+|(//|/\*)line\ ", INSPECTS)
            or found_in(probe.code, "|".join([_REFUSED_METHODS, *members]), INSPECTS)
            or _patches(probe, imports)
        )

    def group_of(self, probe: ProbeFile) -> tuple[str, bool]:
        """Any other declaration might clash with another probe's, or run as the program starts."""
        return str(PurePosixPath(probe.target.path).parent), list(_top_level_names(probe)) == [_TEST]

    def inputs_for(self, probe: ProbeFile, number: int) -> Mapping[str, str]:
        return {"source": re.sub(rf"\b{_TEST}\b", f"{_TEST}{number}", probe.text)}

    def read_run(self, run: Run) -> tuple[str, Failure | None]:
        if not run.exit_code:
            printed, passed, _ = run.output.rpartition("PASS\n")
            return (printed, None) if passed else (run.output, Failure("exit code 0"))
        printed, failed, report = run.output.partition(f"--- FAIL: {_TEST}")
        if run.exit_code == _PANICKED:
            return printed, _panic_in(run)
        if not (failed and run.exit_code == _FAILED):
            return printed, None
        said = re.findall(
            r"^ +(\S+\.go):(\d{1,9}): ?(.*(?:\n {8,}(?!--- |\S+\.go:).*)*)", report, re.MULTILINE
        )
        message = "\n".join(re.sub(r"\n +", "\n", text) for _, _, text in said)
        frames = [(path, int(line)) for path, line, _ in said[-1:] if path.startswith("cupper_probe_")]
        return printed, Failure(f"AssertionError: {message}", frames)

    def path_of(self, probe: ProbeFile) -> str:
        return str(PurePosixPath(probe.target.path).with_name("cupper_probe_test.go"))

    def command_for(self, probe: ProbeFile, folder: str) -> list[str]:
        return ["go", "test", "-v", "-vet=off", "-run", _TEST, folder if folder == "." else f"./{folder}"]


def _package_in(text: str) -> str | None:
    found = re.search(r"^package (\w+)", text, re.MULTILINE)
    return found and found[1]


def _package_for_tests(subject: Subject) -> str | None:
    """From outside, the compiler keeps a probe to what users can reach. A command has no outside."""
    package = _package_in(text_at(subject, subject.path))
    return package and (package if package == "main" else f"{package}_test")


def _module_name(subject: Subject) -> str:
    manifest = text_at(subject, folder_with("go.mod", subject) or ".", "go.mod")
    found = re.search(r'^module\s+"?([^\s"]+)', manifest, re.MULTILINE)
    return found[1] if found else ""


def _top_level_names(probe: ProbeFile) -> Iterator[str]:
    for node in probe.nodes("function_declaration", "type_spec", "type_alias", "var_spec", "const_spec"):
        holder = node.parent
        while holder and holder.type.endswith(("_declaration", "_spec_list")):
            holder = holder.parent
        if holder == probe.root:
            yield from map(text_of, node.children_by_field_name("name"))
    yield from (f".{field_of(each, 'name')}" for each in probe.nodes("method_declaration"))


def _taken_by_other_tests(probe: ProbeFile, names: list[str]) -> str | None:
    """They are left out of a probe's build, but not of a person's."""
    target, folder = probe.target, posixpath.dirname(probe.target.path)
    tests = (
        each for each in target.tree.files if each.endswith("_test.go") and posixpath.dirname(each) == folder
    )
    for text in (text_at(target, path) for path in tests) if len(names) > 1 else ():
        if _package_in(text) == _package_in(probe.text):
            declared = re.findall(r"^(?:func|type|var|const) (\w+)", text, re.MULTILINE)
            if taken := next((name for name in names if name != "_" and name in declared), None):
                return taken
    return None


def _patches(probe: ProbeFile, imports: Mapping[str, str]) -> str | None:
    """An assignment to a package's variable. To set one of its fields is to configure it, and is allowed."""
    module = _module_name(probe.target)
    others = {
        alias or posixpath.basename(path) for path, alias in imports.items() if not path.startswith(module)
    }
    declaring = probe.nodes("short_var_declaration", "range_clause", "receive_statement")
    own = {"_"} | {name for each in declaring for name in re.findall(r"\w+", field_of(each, "left"))}
    for each in probe.nodes("var_spec", "parameter_declaration", "type_switch_statement"):
        own.update(
            map(text_of, (*each.children_by_field_name("name"), *each.children_by_field_name("alias")))
        )
    for assignment in probe.nodes("assignment_statement"):
        for place in map(text_of, assignment.named_children[0].named_children):
            if re.fullmatch(r"\w+(\.\w+)?", place) and place.partition(".")[0] not in own | others:
                return f"{PATCHES}, at `{text_of(assignment)[:80]}`"
    return None


def _panic_in(run: Run) -> Failure | None:
    """The runtime writes last, so what a probe prints cannot stand for its trace."""
    said, *stacks = re.split(r"^goroutine \d+ [^\[\n]*\[running\b.*\n", run.errors, flags=re.MULTILINE)
    messages = re.findall(
        r"^(?:panic|fatal error): .*?(?= \[recovered|$)", "".join([said, *stacks[:-1]]), re.M
    )
    stack = stacks[-1].partition("\n\n")[0].partition("\ncreated by ")[0] if stacks else ""
    frames = re.findall(rf"^\t{re.escape(run.tree)}/(.+\.go):(\d{{1,9}})", stack, re.MULTILINE)
    return Failure(messages[-1], [(path, int(line)) for path, line in frames]) if messages else None
