"""Probes in Java: a class of tests in the changed file's package, in a module that Maven or Gradle builds."""

import re
from collections.abc import Mapping
from itertools import islice
from pathlib import PurePosixPath

from review.change.syntax import field_of, text_of
from review.common.sequences import shared_length
from review.toolchains.java import GRADLE_FILES
from review.verify.probes.compiled import (
    INSPECTS,
    PATCHES,
    CompiledLanguage,
    Failure,
    ProbeFile,
    Run,
    found_in,
    text_at,
)
from review.verify.probes.protocol import ProbeJob, Subject, Wording
from review.verify.probes.sides import Sides

_CLASS = "CupperProbeTest"
_MAX_TESTS_READ = 30
# The annotation, and the class of the assertions.
_FRAMEWORKS = {
    "org.junit.jupiter": ("org.junit.jupiter.api.Test", "org.junit.jupiter.api.Assertions"),
    "org.junit": ("org.junit.Test", "org.junit.Assert"),
}
_REFUSED = r"""
    \b(\w*StackTrace\w*|StackWalker|getDeclared\w+|\w+Accessible|MethodHandles|Unsafe|Introspector
      |\w*ClassLoader|getResource(s|AsStream)?|getProtectionDomain|getModule|ManagementFactory|ToolProvider
      |Runtime|Process(Builder|Handle)|set(Readable|Writable|Executable)|PosixFile\w+|mockito|easymock|powermock)\b
    |(?<!Charset)(\.|::)forName\b|\bSystem(\.|::)(exit|load\w*|\*)|\bstatic\ java\.lang\.System\b
    |(\.class|getClass\(\))\.get(Method|Field|Constructor)s?\b
"""
# The compiler reads these before it looks for the ends of comments and strings.
_ESCAPED_SYNTAX = r"(?<!\\)(\\\\)*\\u+00(0[aAdD]|2[27aAfF]|5[cC])"
# A probe is called without its framework, which would act on these.
_LIFECYCLE = r"""
    @([\w.]+\.)?((Before|After)(Each|All|Class)?|(Class)?Rule|TempDir|ExtendWith|RunWith|Timeout|Nested
      |Disabled|Ignore|\w+Test|TestFactory|Test(?=\())\b
"""


class Java(CompiledLanguage):
    suffix = ".java"
    scripts = ("java_probes.sh", "CupperProbes.java", "probe_class_path.gradle")
    test_name = "probe"
    address = r"(?:(?<=\[[A-Z]@)|(?<=[\w;]@))[0-9a-f]{6,8}\b(?![.-]\w)"
    repeating = (
        *("method_declaration", "constructor_declaration", "lambda_expression", "method_reference"),
        *("for_statement", "enhanced_for_statement", "while_statement", "do_statement"),
    )
    failing = r"throw\b|([\w.]+\.)?(fail\(|assert\w*(true|false|null|[\d\W])*$)"

    def wording_for(self, subject: Subject) -> Wording | None:
        framework = _framework(subject) if _module(subject) and _build_tool(subject) else None
        if framework is None:
            return None
        (annotation, assertions), package = framework, _package_of(subject)
        example = f"package {package};\n\n" * bool(package)
        example += f"import static {assertions}.*;\n\nimport {annotation};\n\npublic class {_CLASS} {{\n"
        example += "    @Test\n    public void probe() throws Exception {\n"
        example += "        System.out.println(...);\n    }\n}"
        advice = (
            "It is in that file's package, and has one top-level class. It can use the module's "
            "dependencies, but not its other tests, reflection, or any JUnit annotation but a plain @Test."
        )
        return Wording("Java", "java", example, advice)

    def refusal_of(self, probe: ProbeFile, sides: Sides) -> str | None:
        package = _package_of(probe.target)
        if [text_of(each.named_children[-1]) for each in probe.nodes("package_declaration")] != [
            package
        ] * bool(package):
            return f"it must be in {f'the package {package}' if package else 'no package'}"
        types = [name for each in probe.root.named_children if (name := field_of(each, "name"))]
        tests = re.findall(r"@(?:[\w.]+\.)?Test\b( (?:public )?void probe\(\))?", probe.code)
        if types != [_CLASS] or len(tests) != 1 or not tests[0]:
            return f"it must be one class, {_CLASS}, with one test, as `@Test public void probe()`"
        declared = {field_of(each, "name") for each in probe.nodes("class_declaration")}
        for each in probe.nodes("assignment_expression"):
            owner = re.fullmatch(r"(?:\w+\.)*([A-Z]\w*)\.\w+", field_of(each, "left"))
            if owner and owner[1] not in declared:
                return f"{PATCHES}, at `{text_of(each)[:80]}`"
        return (
            found_in(probe.text, _ESCAPED_SYNTAX, "it hides a quote or a line break in a Unicode escape")
            or found_in(probe.code, _REFUSED, INSPECTS)
            or found_in(probe.code, _LIFECYCLE, "it needs more of JUnit than a plain @Test")
        )

    def group_of(self, probe: ProbeFile) -> tuple[str, bool]:
        return _module(probe.target) or ".", True

    def inputs_for(self, probe: ProbeFile, number: int) -> Mapping[str, str]:
        return {"source": probe.text, "class": _class_name(probe)}

    def settings(self, job: ProbeJob) -> Mapping[str, str]:
        is_gradle = "gradle" in job.suite.command or _build_tool(job.subject) != "mvn"
        return {"build_tool": "gradle" if is_gradle else "maven"}

    def read_run(self, run: Run) -> tuple[str, Failure | None]:
        return run.output, run.reported

    def throws_what_it_was_given(self, probe: ProbeFile) -> bool:
        return re.search(r"\bthrow\b(?! new [\w.]+\(\W*\);)", probe.code) is not None

    def path_of(self, probe: ProbeFile) -> str:
        file = f"{_class_name(probe).replace('.', '/')}.java"
        return str(PurePosixPath(_module(probe.target) or ".", "src/test/java", file))

    def command_for(self, probe: ProbeFile, folder: str) -> list[str]:
        program = _build_tool(probe.target) or "mvn"
        if program != "mvn":
            return [
                program,
                *["-p", folder] * (folder != "."),
                "test",
                "--info",
                "--tests",
                _class_name(probe),
            ]
        # The modules that it depends on are built with it, and have no such test.
        module = ["-pl", folder, "-am", "-DfailIfNoTests=false", "-Dsurefire.failIfNoSpecifiedTests=false"]
        return [program, "-q", "test", f"-Dtest={_CLASS}", *module * (folder != ".")]


def _module(subject: Subject) -> str | None:
    folder, is_there, _ = f"/{subject.path}".partition("/src/main/")
    return (folder[1:] or ".") if is_there else None


def _build_tool(subject: Subject) -> str | None:
    """As a person starts it, in the outermost folder with a build file."""
    for folder in reversed(PurePosixPath(subject.path).parents):
        names = {
            name for name in ("pom.xml", "gradlew", *GRADLE_FILES) if str(folder / name) in subject.tree.files
        }
        if names - {"gradlew"}:
            return "mvn" if "pom.xml" in names else "./gradlew" if "gradlew" in names else "gradle"
    return None


def _framework(subject: Subject) -> tuple[str, str] | None:
    """That of the nearest tests."""
    tests = (each for each in subject.tree.files if "src/test/" in each and each.endswith(".java"))
    like = subject.path.replace("src/main/", "src/test/", 1).split("/")
    nearest = sorted(tests, key=lambda test: (-shared_length(test.split("/"), like), test))
    for text in (text_at(subject, test) for test in islice(nearest, _MAX_TESTS_READ)):
        if name := next((each for each in _FRAMEWORKS if each in text), None):
            return _FRAMEWORKS[name]
    return None


def _package_of(subject: Subject) -> str:
    found = re.search(r"^\ufeff?\s*package\s+([\w.]+)\s*;", text_at(subject, subject.path), re.MULTILINE)
    return found[1] if found else ""


def _class_name(probe: ProbeFile) -> str:
    return f"{_package_of(probe.target)}.{_CLASS}".removeprefix(".")
