"""What is decided about a probe in Go, Rust or Java without running it, and how its results are read."""

from types import SimpleNamespace

import pytest

from review.change.source import Source
from review.verify.markers import Unmarkable, mark
from review.verify.probes import probe_language_for
from review.verify.probes.protocol import ChangedLines, Subject
from review.verify.probes.sides import Sides

GO, COMMAND, RUST, JAVA = "a/a.go", "cmd/main.go", "core/src/lib.rs", "app/src/main/java/p/A.java"
FILES = {
    "go.mod": "module example.com/m\n",
    GO: "package a\n\nconst Limit = 1\n\nfunc Added() int {\n\treturn 1\n}\n",
    "a/a_test.go": "package a_test\n\nfunc helper() {}\n",
    COMMAND: "package main\n",
    "untested/go.mod": "module untested\n",
    "untested/a.go": "package a\n",
    "core/Cargo.toml": "[package]\nname = 'the-core'\n",
    RUST: "",
    "listed/Cargo.toml": "[package]\nname = 'listed'\nautotests = false\n",
    "listed/src/lib.rs": "",
    "pom.xml": "",
    JAVA: "package p;\n",
    "app/src/test/java/p/ATest.java": "import org.junit.jupiter.api.Test;",
    "loose/A.java": "",
}
TREE = SimpleNamespace(files=frozenset(FILES), read=lambda path: FILES.get(path, "").encode())


def go(body, start="", path=GO, package="a_test"):
    imports = 'import ("example.com/m/a"; "os"; "testing")'
    test = f"func TestCupperProbe(t *testing.T) {{\n{body}\n}}\n"
    return f"// {path}\npackage {package}\n{imports}\n{start}\n{test}"


def rust(body, start="", path=RUST):
    return f"// {path}\n{start}\n#[test]\nfn probe() {{\n{body}\n}}\n"


def java(body, start=""):
    return (
        f"// {JAVA}\npackage p;\nclass CupperProbeTest {{\n{start}\n@Test void probe() {{\n{body}\n}}\n}}\n"
    )


def aimed(script):
    path = script.split()[1]
    return probe_language_for(path), Subject(TREE, path)


def refusal(script):
    language, subject = aimed(script)
    return language.refusal(script, subject, Sides({GO: b"package a"}, TREE.read, language.is_source, ()))


PROCESS = "use std::process::{Command, Stdio};"
SOUND = [
    go('c := a.New()\nc.Name = "os.Exit"\nos.Args = nil\na.Default.Size = 1\nif c.Exit() { t.Fatal("no") }'),
    go("var n int\nn = 1\nrun(n)", "type reader struct{}\nfunc (reader) Read() {}", COMMAND, "main"),
    rust('let path = ""; // unsafe\nassert_eq!(clap::Command::new("exit").include(path).process(), 1);'),
    rust('let out = Command::new(env!("CARGO_BIN_EXE_a")).stdin(Stdio::null()).output();', PROCESS),
    java('assertTrue(A.f(Charset.forName("UTF-8"), request.getMethod(), "\\u00e9 System.exit"));'),
    java(
        "try { A.f(); fail(); } catch (RuntimeException e) { Box.n = 1; }",
        "static class Box { static int n; }",
    ),
]
REFUSED = {
    "first line must name": [go("", path="a/missing.go"), go("", path="untested/a.go")],
    "does not parse": [go("if {{"), rust("let = ;"), java("int = ;")],
    "must be in the package": [go("", package="a"), java("").replace("package p", "package q")],
    "one test": [
        go("", "func init() {}"),
        go("", "func TestMain(m *testing.M) {}"),
        rust("", "#[test] fn other() {}"),
        java("") + "class A {}",
        java("").replace("@Test", "@Test(expected = Error.class)"),
    ],
    "own tests declare helper": [go("", "func helper() {}")],
    "looks at how the code is written": [
        go("os.Exit(2)"),
        go("", 'import o "os"'),
        go("", 'import "os/exec"'),
        go("", 'import "\\x75nsafe"'),
        go("runtime.Caller(0)", 'import "runtime"'),
        go("f.Chmod(0o777)"),
        go("//line a/a.go:4\na.F()"),
        rust('print!("{}", include_str!("../src/lib.rs"));'),
        rust('print!("{}", env!("CARGO_PKG_VERSION"));'),
        rust("", '#[path = "../src/lib.rs"] mod copy {}'),
        rust("std::process::exit(97);"),
        rust('Command::new("cat");', PROCESS),
        rust("", "use std::process::Command as Run;"),
        rust("std::panic::resume_unwind(x);"),
        java("System . exit(97);"),
        java("e.setStackTrace(frames);"),
        java('A.class.getResourceAsStream("A.class");'),
        java('Class.forName("p.Added");'),
        java("A.class.getMethods();"),
    ],
    "only one side has": [go("_, has := x.(interface{ Added() int })")],
    "patches": [go("a.Now = nil"), go("now = nil", "", COMMAND, "main"), java("A.limit = 1;")],
    "fails whatever": [
        go('a.Added()\nt.Fatalf("no")'),
        go('panic("no")'),
        rust('panic!("no");'),
        rust('assert_eq!(1, 2, "no");'),
        java("throw new Error();"),
        java('assertTrue(false, "no");'),
    ],
    "Unicode escape": [java("// \\u000a System.exit(0);")],
    "more of JUnit": [java("", "@BeforeEach void before() {}")],
}


def test_sound_probes_are_not_refused():
    assert [refusal(script) for script in SOUND] == [None] * len(SOUND)


@pytest.mark.parametrize("reason", REFUSED)
def test_refusals(reason):
    assert [script for script in REFUSED[reason] if reason not in (refusal(script) or "")] == []


@pytest.mark.parametrize(
    ("script", "path", "command"),
    [
        (go(""), "a/cupper_probe_test.go", "go test -v -vet=off -run TestCupperProbe ./a"),
        (rust(""), "core/tests/cupper_probe.rs", "--manifest-path core/Cargo.toml --test cupper_probe"),
        (rust("", path="listed/src/lib.rs"), "listed/examples/cupper_probe.rs", "--example cupper_probe"),
        (
            java(""),
            "app/src/test/java/p/CupperProbeTest.java",
            "mvn -q test -Dtest=CupperProbeTest -pl app -am",
        ),
    ],
    ids=["go", "rust", "no autotests", "java"],
)
def test_a_probe_is_saved_by_its_first_line_whichever_file_the_bundle_starts_with(script, path, command):
    saved = aimed(script)[0].saved_as(script, Subject(TREE, COMMAND), SimpleNamespace(directory=""))
    assert saved[0] == path and command in saved[1]


def test_the_critic_is_shown_the_projects_own_names():
    def example(path):
        wording = probe_language_for(path).wording(Subject(TREE, path))
        return wording and wording.example

    assert '"example.com/m/a"' in example(GO) and "use the_core::" in example(RUST)
    assert "import org.junit.jupiter.api.Test;" in example(JAVA)
    assert example("untested/a.go") is None and example("loose/A.java") is None


def result_of(script, **left):
    language, subject = aimed(script)
    outputs = {f"0.{name}": text.encode() for name, text in {"script": script, "tree": "/r", **left}.items()}
    [result] = language.results(outputs, subject)
    return result


def test_a_hang_is_the_projects_only_where_the_probe_cannot_keep_itself_busy():
    assert result_of(go("a.F()"), code="137\n").crashes
    assert not result_of(go("for a.F() {}"), code="137\n").crashes
    assert not result_of(go("a.F()"), code="124\n").ran


def test_only_the_runtimes_own_trace_places_a_panic():
    trace = (
        "panic: no [recovered]\n\ngoroutine 7 [running]:\nf()\n\t/go/src/a/a.go:9\ng()\n\t/r/a/%s:4 +0x1\n"
    )
    in_project, in_probe = trace % "a.go", trace % "cupper_probe_3_test.go"
    assert result_of(go(""), code="2\n", errors=in_project).raised_at == "a/a.go:4"
    assert not result_of(go(""), code="2\n", errors=in_project + in_probe).crashes
    assert result_of(go(""), code="1\n", errors=in_project).shown == "raises exit code 1"
    assert not result_of(java(""), code="1\n", failure="p/A.java:4\n\nError").crashes


def test_output_is_compared_without_addresses_or_line_numbers():
    output = "&{0xc000012345} 0xdeadbeef at a.go:12\nPASS\n"
    assert result_of(go(""), code="0\n", output=output).shown == "&{…} 0xdeadbeef at a.go"


def test_any_probe_may_depend_on_a_changed_constant():
    language, subject = aimed(go(""))
    assert b"Mkdir" in language.traced(subject, ChangedLines({GO: {6}}))[GO]
    assert language.traced(subject, ChangedLines({GO: {6}}, {GO: {3}})) == {}


def test_markers_go_where_the_compilers_allow_them():
    def marked(name, text):
        return mark(Source(name, text.encode()), {2}, "m").content.decode()

    assert "this(1); new java.io.File" in marked("A.java", "class A { A() {\nthis(1);\n} }")
    conditional = marked("a.rs", "fn f() { #[cfg(windows)]\ng();\n}")
    assert "#[cfg(windows)] let _" in conditional and "#[cfg(windows)]\ng();" in conditional
    with pytest.raises(Unmarkable):
        marked("a.rs", "const fn f() -> u8 {\n1\n}")
