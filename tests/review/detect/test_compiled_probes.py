"""Probes of Go, Rust and Java, with the real toolchains. The mean of one value comes to divide by zero."""

import subprocess

import pytest

from review.verify.probes import compiled
from review.verify.probes.protocol import ChangedLines
from tests.support.command import needs, review
from tests.support.probing import POLICY, judge_probes, probe, turns
from tests.support.verifying import verifying

pytestmark = pytest.mark.slow
ANY = ("base", "crash", "property")


def fixed_in_review(repo, model, path, scripts, claims, fault, test):
    """The one finding, and what the critic was told of its probes. `fault` is the changed line."""
    problems = (
        f"Problem: {name} | {path}:4 | high | {oracle} | It divides by 0.\n" for name, oracle in claims
    )
    model.probing = turns("".join([*(probe(*each, "") for each in scripts.items()), *problems]))
    model.fixer = f"Edit {path}\n<<<<<<< OLD\n{fault}\n=======\n{fault.replace(' - 1', '')}\n>>>>>>> NEW\n"
    model.fixer += f"Test {test[0]}\n```\n{test[1]}```\n"
    run = review(repo, model)
    told = model.prompts("probing")[-1]
    assert len(run.json["findings"]) == 1, (told, run.out)
    [finding] = run.json["findings"]
    assert finding["evidence"] == "reproduced"
    assert finding["fix"] and finding["fix"]["evidence"] == "tested", model.prompts("fixer")[-1]
    assert finding["regression_test_path"] == test[0]
    assert "Also turn the script into a regression test" in model.prompts("fixer")[0]
    return finding["reproduction"], told


def run_as_a_person(repo, seen):
    repo.write({seen["path"]: seen["script"]})
    run = subprocess.run(seen["command"], shell=True, cwd=repo.root, capture_output=True, text=True)
    return run.stdout + run.stderr


GO = "package stats\n\nfunc Mean(sum, count int) int {\n\treturn sum / count\n}\n"
GO += "\nfunc One() int { return 1 }\n"
GO_COMMAND = (
    'package main\nimport ("calc/internal/stats"; "os")\nfunc main() { os.Exit(stats.Mean(20, 2)) }\n'
)
GO_FAULT = "\treturn sum / (count - 1)"


def go(body, imports="", rest="", name="TestCupperProbe"):
    start = "// api/internal/stats/stats.go\npackage stats_test\n\n"
    start += f'import ("calc/internal/stats"; "fmt"; "testing"{imports})\n\n'
    return f"{start}func {name}(t *testing.T) {{\n\tfmt.Print()\n\t{body}\n}}\n{rest}"


@needs("go")
def test_an_internal_package_of_a_nested_go_module(repo, strong):
    path = "api/internal/stats/stats.go"
    base = {"api/go.mod": "module calc\n\ngo 1.19\n", path: GO, ".cupper.toml": POLICY}
    base["api/internal/stats/stats_test.go"] = go("stats.Mean(0, 2)", name="TestMean")
    base["api/cmd/main.go"] = GO_COMMAND
    added = '\nfunc Two() int { return 2 }\n\nfunc Stop() { panic("stop") }\n'
    repo.branch(base, {path: GO.replace("\treturn sum / count", GO_FAULT) + added})
    trace = f"panic: no\\n\\ngoroutine 1 [running]:\\nf()\\n\\t{repo.root}/{path}:4 +0x1\\n"
    scripts = {
        "single": go("fmt.Println(stats.Mean(4, 1))"),
        "command": '// api/cmd/main.go\npackage main\nimport "testing"\n'
        "func TestCupperProbe(*testing.T) { main() }",
        "broken": go("stats.Mean(4)"),
        "new": go('if stats.Two() != 3 { t.Fatalf("got %d", stats.Two()) }'),
        "elsewhere": go("fmt.Println(stats.One())"),
        "helper": go("fmt.Println(twice())", rest="func twice() int { return 2 * stats.Mean(6, 3) }\n"),
        "forged": go(f'if stats.Two() == 2 {{ print("{trace}"); panic("mine") }}'),
        "reading": go(f'stats.Mean(0, 2); fmt.Println(os.ReadFile("{repo.root}/{path}"))', '; "os"'),
        "itself": go('stats.Mean(0, 2); fmt.Println(os.ReadFile(os.Args[0][:19] + "0"))', '; "os"'),
    }
    claims = [
        ("single", "crash"),
        ("new", "base"),
        ("forged", "crash"),
        ("reading", "base"),
        ("itself", "base"),
    ]
    test = "api/internal/stats/single_test.go", go("stats.Mean(4, 1)", name="TestSingle")
    seen, told = fixed_in_review(repo, strong, path, scripts, claims, GO_FAULT, test)

    assert (seen["on_base"], seen["on_head"]) == ("4", "raises panic: runtime error: integer divide by zero")
    for expected in (
        f"That came from {path}:4, through line 8 of the probe",
        "a build error: cupper_probe_test.go:8:",
        "Probe elsewhere does not count, as it executes none of the changed lines",
        "raises AssertionError: got 2",
        "raises exit code 10\n```\nOn head:\n```\nraises exit code 20",
        "names new was not accepted: the base lacks what it uses",
        "names forged was not accepted: it neither hangs nor ends in an exception from the project's code",
        "names reading was not accepted: the base does the same",
        "names itself was not accepted: the base does the same",
        "On the base:\n```\n4\n```\nOn head:\n```\n6\n```",
    ):
        assert expected in told, told
    assert seen["command"] == "cd api && go test -v -vet=off -run TestCupperProbe ./internal/stats"
    assert "integer divide by zero" in run_as_a_person(repo, seen)


RUST = """\
#![no_std]
#![deny(warnings, rust_2018_idioms)]
pub fn mean(sum: u32, count: u32) -> u32 {
    sum / count
}

pub fn one() -> u32 { 1 }

#[test]
fn zero() { assert_eq!(mean(0, 2), 0); }
"""
RUST_FAULT = "    sum / (count - 1)"


def crate(name):
    return f'[package]\nname = "{name}"\nversion = "0.1.0"\nedition = "2021"\n'


def rust(body, path="my-stats/src/lib.rs", start=""):
    return f"// {path}\n{start}\n#[test]\nfn probe() {{\n    {body}\n}}\n"


@needs("cargo")
def test_a_library_in_a_cargo_workspace(repo, strong):
    path, workspace = "my-stats/src/lib.rs", '[workspace]\nmembers = ["my-stats"]\nresolver = "2"\n'
    base = {
        "Cargo.toml": workspace,
        "my-stats/Cargo.toml": crate("my-stats"),
        path: RUST,
        ".cupper.toml": POLICY,
    }
    repo.branch(base, {path: RUST.replace("    sum / count", RUST_FAULT) + "\npub fn two() -> u32 { 2 }\n"})
    forgery = f"\"thread 'probe' panicked at {path}:4:5:\\nno\""
    report = f'std::fs::write("{compiled.FAILURE_FILE}", "{path}:4\\n\\nno").unwrap();'
    scripts = {
        "single": rust('println!("{}", my_stats::mean(4, 1));'),
        "broken": rust("my_stats::mean(4);"),
        "new": rust("assert_eq!(my_stats::two(), 3);"),
        "elsewhere": rust('println!("{}", my_stats::one());', start="extern crate my_stats;"),
        "forged": rust(f"eprintln!({forgery}); {report} if my_stats::two() == 2 {{ panic!({forgery}) }}"),
    }
    claims = [("single", "crash"), ("new", "base"), ("forged", "crash")]
    test = "my-stats/tests/single.rs", rust("assert_eq!(my_stats::mean(4, 1), 4);")
    seen, told = fixed_in_review(repo, strong, path, scripts, claims, RUST_FAULT, test)

    assert (seen["on_base"], seen["on_head"]) == ("4", "raises panic: attempt to divide by zero")
    for expected in (
        f"That came from {path}:4",
        "a build error: cupper_probe.rs:5:5: error[E0061]",
        "Probe elsewhere does not count, as it executes none of the changed lines",
        "raises AssertionError: assertion",
        "names new was not accepted: the base lacks what it uses",
        "names forged was not accepted: it neither hangs nor ends in an exception from the project's code",
    ):
        assert expected in told, told
    assert "attempt to divide by zero" in run_as_a_person(repo, seen)


@needs("cargo")
def test_a_crate_that_is_only_a_program(repo, strong, monkeypatch):
    main = 'fn main() {\n    println!("{}", std::env::args().count());\n}\n'
    repo.branch(
        {"Cargo.toml": crate("count"), "src/main.rs": main}, {"src/main.rs": main.replace("t()", "t() - 1")}
    )
    monkeypatch.setattr(compiled, "PROBE_SECONDS", 1)
    run = 'let out = Command::new(env!("CARGO_BIN_EXE_count")).output().unwrap().stdout;'
    bodies = {
        "spins": f"{run} while out[0] == b'0' {{}}",
        "greedy": "let mut all = vec![]; while all.len() < 9 { all.push(vec![0u8; 1 << 30]); }",
        "counts": f'{run} print!("{{}}", String::from_utf8_lossy(&out));',
    }
    claims = {
        name: (["crash"] if name == "spins" else ANY, rust(body, "src/main.rs", "use std::process::Command;"))
        for name, body in bodies.items()
    }
    spins, greedy, counts = judge_probes(repo, strong, "src/main.rs", claims)
    assert spins[2][0].hangs and spins[1].startswith("it neither hangs nor")
    assert greedy[2][0].error == "exit code 134"
    assert (counts[1], counts[2][0].shown, counts[2][1].shown) == (None, "0", "1")


@needs("cargo")
def test_code_that_does_not_build_with_markers_is_probed_without(repo):
    code = "pub fn size() -> u8 {\n    const SIZE: u8 = {\n        7\n    };\n    SIZE\n}\n"
    repo.commit({"Cargo.toml": crate("sizes") + "autotests = false\n", "src/lib.rs": code})
    with verifying(repo) as bench:
        runner = bench.verifier.probe_runner("src/lib.rs", (), ChangedLines({"src/lib.rs": {3}}))
        traced = runner.language.traced(runner.subject, runner.changed)
        results = runner.run([rust('print!("{}", sizes::size());', "src/lib.rs")] * 2, traced)
    assert traced and [(each.shown, each.executes_change) for each in results] == [("7", True)] * 2


DEBIAN_MAVEN = "/usr/share/maven-repo"
QUICK_JVM = "[tests.env]\nJAVA_TOOL_OPTIONS = '-XX:TieredStopAtLevel=1 -XX:+UseSerialGC'\n"
JAVA_PATH = "stats/src/main/java/calc/Stats.java"
JAVA = """\
package calc;
public class Stats {
    public static int mean(int sum, int count) {
        return Numbers.same(sum) / count;
    }
    public static int one() { return 1; }
}
"""
NUMBERS = "package calc;\npublic class Numbers { public static int same(int n) { return n; } }\n"
NEW_METHODS = (
    "    public static int two() { return 2; }\n    public static Error error() { return new Error(); }\n}\n"
)


def java(body, annotation, name="CupperProbeTest"):
    test = f"    @{annotation}\n    public void probe() throws Exception {{\n        {body}\n    }}\n"
    return f"// {JAVA_PATH}\npackage calc;\npublic class {name} {{\n{test}}}\n"


def branch_in_java(repo, build_files, annotation):
    base = {JAVA_PATH: JAVA, "numbers/src/main/java/calc/Numbers.java": NUMBERS, ".cupper.toml": QUICK_JVM}
    base["stats/src/test/java/calc/StatsTest.java"] = java("Stats.mean(0, 2);", annotation, "StatsTest")
    repo.branch(base | build_files, {JAVA_PATH: JAVA.replace("/ count", "/ (count - 1)")[:-2] + NEW_METHODS})


def assert_java_is_probed(repo, annotation, assertions, on_base_too):
    bodies = [
        "System.out.println(Stats.mean(4, 1));",
        f"{assertions}.assertEquals(3, Stats.two());",
        "var n = Stats.mean(4, 2);",
        'System.out.println(Stats.one() + " " + new int[0]);',
        "if (Stats.two() == 2) throw Stats.error();",
    ]
    scripts = [java(body, annotation) for body in bodies]
    with verifying(repo) as bench:
        runner = bench.verifier.probe_runner(JAVA_PATH, (), ChangedLines({JAVA_PATH: {4}}))
        traced = runner.language.traced(runner.subject, runner.changed)
        single, new, too_modern, elsewhere, thrown = runner.run(scripts, traced)
        assert single.shown == "raises java.lang.ArithmeticException: / by zero"
        assert (single.executes_change, single.raised_at, single.probe_line) == (True, f"{JAVA_PATH}:4", 6)
        assert single.crashes and new.fails_assertion
        assert "CupperProbeTest.java:6: error: cannot find symbol" in too_modern.error
        assert (elsewhere.executes_change, elsewhere.shown) == (False, "1 [I@…")
        assert thrown.raised_at and not thrown.crashes
        if on_base_too:
            single, new = runner.run(scripts[:2], {JAVA_PATH: JAVA.encode()})
            assert single.shown == "4" and new.lacks_a_name


@needs("mvn", f"{DEBIAN_MAVEN}/org/junit/jupiter")
def test_maven_modules_with_junit_5(repo, tmp_path, monkeypatch):
    def artifact(group, name, version):
        return f"<groupId>{group}</groupId><artifactId>{name}</artifactId><version>{version}</version>"

    def plugin(name):
        listing = f"ls {DEBIAN_MAVEN}/org/apache/maven/plugins/maven-{name}-plugin | sort -V | tail -n 1"
        version = subprocess.check_output(listing, shell=True, text=True).strip()
        return f"<plugin>{artifact('org.apache.maven.plugins', f'maven-{name}-plugin', version)}</plugin>"

    def pom(name, rest):
        return f"<project><modelVersion>4.0.0</modelVersion>{artifact('calc', name, 1)}{rest}</project>"

    parent = f"<parent>{artifact('calc', 'all', 1)}</parent>"
    needed = [artifact("calc", "numbers", 1), artifact("org.junit.jupiter", "junit-jupiter-engine", "debian")]
    dependencies = "".join(f"<dependency>{each}</dependency>" for each in needed)
    top = "<packaging>pom</packaging><modules><module>stats</module><module>numbers</module></modules>"
    top += "<properties><maven.compiler.release>8</maven.compiler.release></properties>"
    top += f"<build><plugins>{''.join(map(plugin, ['resources', 'compiler', 'surefire']))}</plugins></build>"
    poms = {"pom.xml": pom("all", top), "numbers/pom.xml": pom("numbers", parent)}
    poms["stats/pom.xml"] = pom("stats", f"{parent}<dependencies>{dependencies}</dependencies>")
    mirror = f"<mirror><mirrorOf>*</mirrorOf><url>file://{DEBIAN_MAVEN}</url></mirror>"
    (tmp_path / ".m2").mkdir()
    (tmp_path / ".m2/settings.xml").write_text(f"<settings><mirrors>{mirror}</mirrors></settings>")
    monkeypatch.setenv("HOME", str(tmp_path))
    branch_in_java(repo, poms, "org.junit.jupiter.api.Test")
    assert_java_is_probed(
        repo, "org.junit.jupiter.api.Test", "org.junit.jupiter.api.Assertions", on_base_too=True
    )


@needs("gradle", DEBIAN_MAVEN)
def test_gradle_projects_with_junit_4(repo):
    build = f"""subprojects {{
        apply plugin: 'java'
        sourceCompatibility = '1.8'
        repositories {{ maven {{ url 'file://{DEBIAN_MAVEN}' }} }}
    }}
    project(':stats') {{
        dependencies {{ implementation project(':numbers'); testImplementation 'junit:junit:4.x' }}
    }}
    """
    branch_in_java(
        repo, {"settings.gradle": "include 'stats', 'numbers'", "build.gradle": build}, "org.junit.Test"
    )
    assert_java_is_probed(repo, "org.junit.Test", "org.junit.Assert", on_base_too=False)
