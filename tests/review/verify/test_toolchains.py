"""Every toolchain for real, with no configuration. Each project has a faulty `add` and a sound `half`."""

import json
import subprocess

import pytest

from tests.support.command import needs
from tests.support.verifying import verifying

JS = """\
function add(a, b) {
  return a - b;
}
function half(n) {
  if (n < 0) return 0 - half(-n);
  return n / 2;
}
"""
COMMONJS, MODULE = JS + "module.exports = { add, half };\n", JS + "export { add, half };\n"
JS_CASES = (
    "test('adds', () => assert.equal(add(2, 3), 5));\ntest('halves', () => assert.equal(half(8), 4));\n"
)
REQUIRE = "const assert = require('assert');\nconst { add, half } = require('./calc');\n"
IMPORT = "import assert from 'node:assert';\nimport { add, half } from './calc';\n"
GO = """\
package calc

func Add(a, b int) int {
	return a - b
}

func Half(n int) int {
	if n < 0 {
		return 0 - Half(-n)
	}
	return n / 2
}
"""
GO_TEST = """\
package calc

import "testing"

func TestAdd(t *testing.T) {
	t.Run("small numbers", func(t *testing.T) {
		if Add(2, 3) != 5 {
			t.Fatal("wrong sum")
		}
	})
}

func TestHalf(t *testing.T) {
	if Half(8) != 4 {
		t.Fatal("wrong half")
	}
}
"""
RUST = """\
pub fn add(a: i32, b: i32) -> i32 {
    a - b
}

/// ```
/// assert_eq!(calc::half(8), 4);
/// ```
pub fn half(n: i32) -> i32 {
    if n < 0 {
        return 0 - half(-n);
    }
    n / 2
}

#[cfg(test)]
mod tests {
    #[test]
    fn adds() {
        assert_eq!(super::add(2, 3), 5);
    }
}
"""
JAVA = {
    "src/main/java/Calc.java": """\
class Calc {
    static int add(int a, int b) {
        return a - b;
    }
    static int half(int n) {
        if (n < 0) return 0 - half(-n);
        return n / 2;
    }
}
""",
    "src/test/java/CalcTest.java": """\
import static org.junit.Assert.assertEquals;
public class CalcTest {
    @org.junit.Test public void adds() { assertEquals(5, Calc.add(2, 3)); }
    @org.junit.Test public void halves() { assertEquals(4, Calc.half(8)); }
}
""",
}
QUICK_JVM = {".cupper.toml": "[tests.env]\nJAVA_TOOL_OPTIONS = '-XX:TieredStopAtLevel=1 -XX:+UseSerialGC'\n"}
DEBIAN_MAVEN = "/usr/share/maven-repo"
GRADLE = f"""\
apply plugin: 'java'
repositories {{ maven {{ url 'file://{DEBIAN_MAVEN}' }} }}
dependencies {{ testImplementation 'junit:junit:4.x' }}
"""


def package(test, **dependencies):
    return json.dumps({"name": "calc", "scripts": {"test": test}, "devDependencies": dependencies})


def assert_every_label(repo, path, fixed):
    with verifying(repo) as bench:
        verdict = bench.verdict(path, "a - b", "a + b")
        assert (verdict.label, verdict.checks and verdict.checks.fixed[-1:]) == ("proven", (fixed,)), verdict
        assert not verdict.checks.exit_code_only and verdict.checks.passed >= 2 and verdict.output
        assert bench.judge(path, "n / 2", "n / 3").startswith("rejected: with the fix")
    repo.commit({path: repo.read(path).replace(b"a - b", b"a + b")})
    with verifying(repo) as bench:
        assert bench.judge(path, "n / 2", "n >> 1").startswith("tested")
        assert bench.judge(path, "0 - ", "-").startswith("unverified: no passing test executes")


@needs("node")
def test_nodes_own_runner(repo):
    test = "const { test } = require('node:test');\n" + REQUIRE + JS_CASES
    repo.commit(
        {
            "package.json": package("node --test --test-reporter=tap"),
            "calc.js": COMMONJS,
            "calc.test.js": test,
        }
    )
    assert_every_label(repo, "calc.js", "calc.test.js::adds")


@needs("npm")
@pytest.mark.registry
@pytest.mark.slow
def test_jest_with_npm(repo):
    manifest = package("eslint . && jest --bail", jest="29.7.0")
    repo.commit({"package.json": manifest, "calc.js": COMMONJS, "calc.test.js": REQUIRE + JS_CASES})
    assert_every_label(repo, "calc.js", "calc.test.js::adds")


@needs("npm")
@pytest.mark.registry
@pytest.mark.slow
def test_vitest_and_typescript_with_pnpm(repo):
    manifest = json.loads(package("vitest", vitest="3.2.4", vite="6.3.5")) | {
        "packageManager": "pnpm@10.28.0",
        "type": "module",
    }
    files = {
        "package.json": json.dumps(manifest),
        "calc.ts": MODULE.replace("(n)", "(n: number): number"),
        "calc.test.ts": "import { test } from 'vitest';\n" + IMPORT + JS_CASES,
    }
    repo.commit(files)
    assert_every_label(repo, "calc.ts", "calc.test.ts::adds")


@needs("npm")
@pytest.mark.registry
@pytest.mark.parametrize("yarn", ["yarn@1.22.22", "yarn@4.9.2"])
@pytest.mark.slow
def test_mocha_with_yarn(repo, yarn):
    manifest = json.loads(package("mocha calc.test.js", mocha="10.8.2")) | {"packageManager": yarn}
    test = f"{REQUIRE}describe('calc', () => {{\n{JS_CASES.replace('test(', 'it(')}}});\n"
    repo.commit(
        {"package.json": json.dumps(manifest), "yarn.lock": "", "calc.js": COMMONJS, "calc.test.js": test}
    )
    with verifying(repo) as bench:
        assert bench.judge("calc.js", "a - b", "a + b").startswith("proven: calc.test.js::calc adds")


@needs("npm")
@pytest.mark.registry
@pytest.mark.slow
def test_bun(repo):
    manifest = json.loads(package("bun test", **{"is-number": "7.0.0"})) | {"packageManager": "bun@1.4.4"}
    test = "import 'is-number';\nimport { test } from 'bun:test';\n" + IMPORT + JS_CASES
    repo.commit({"package.json": json.dumps(manifest), "calc.ts": MODULE, "calc.test.ts": test})
    assert_every_label(repo, "calc.ts", "calc.test.ts::adds")


@needs("node")
def test_a_workspace_borrows_the_clones_packages_and_tests_the_patched_member(repo):
    test = (
        "const { test } = require('node:test');\n"
        + REQUIRE.replace("./calc", "calc")
        + "require('helper');\n"
        + JS_CASES
    )
    files = {
        "package.json": package("node --test", helper="1"),
        "calc/index.js": COMMONJS,
        "all.test.js": test,
    }
    repo.commit({**files, ".gitignore": "node_modules\n"})
    repo.write({"node_modules/helper/index.js": ""})
    (repo.root / "node_modules/calc").symlink_to("../calc")
    with verifying(repo) as bench:
        assert bench.judge("calc/index.js", "a - b", "a + b").startswith("proven: all.test.js::adds")


@needs("go")
def test_go_in_a_subfolder(repo):
    repo.commit({"api/go.mod": "module calc\n\ngo 1.19\n", "api/calc.go": GO, "api/calc_test.go": GO_TEST})
    assert_every_label(repo, "api/calc.go", "calc::TestAdd/small_numbers")


@needs("go")
@pytest.mark.parametrize("fault", ['panic("unwritten")', "return undefined"])
@pytest.mark.slow
def test_go_code_that_panics_or_does_not_compile_can_be_fixed(repo, fault):
    repo.commit(
        {"go.mod": "module calc\n", "calc.go": GO.replace("return a - b", fault), "calc_test.go": GO_TEST}
    )
    with verifying(repo) as bench:
        assert bench.judge("calc.go", fault, "return a + b").startswith("proven: calc::TestAdd")
        assert not bench.verdict("calc.go", fault, "return a * b").backs_fix


@needs("go")
@pytest.mark.slow
def test_a_standing_panic_in_go_neither_hides_a_break_nor_blocks_a_label(repo):
    tests = GO_TEST.replace(
        "func TestHalf", 'func TestOnline(*testing.T) { panic("offline") }\n\nfunc TestHalf'
    )
    repo.commit({"go.mod": "module calc\n", "calc.go": GO, "calc_test.go": tests})
    with verifying(repo) as bench:
        assert bench.judge("calc.go", "a - b", "a + b").startswith("proven: calc::TestAdd")
        assert bench.judge("calc.go", "n / 2", "n / 3").startswith("rejected: with the fix, calc::TestHalf")


@needs("cargo")
def test_rust(repo):
    repo.commit(
        {"Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n', "src/lib.rs": RUST}
    )
    assert_every_label(repo, "src/lib.rs", "calc (src/lib.rs)::tests::adds")


@needs("mvn", DEBIAN_MAVEN)
@pytest.mark.slow
def test_maven_through_the_operators_mirror(repo, tmp_path, monkeypatch):
    def plugin(name):
        listing = f"ls {DEBIAN_MAVEN}/org/apache/maven/plugins/maven-{name}-plugin"
        version = subprocess.check_output(listing, shell=True, text=True).split()[0]
        return f"<plugin><artifactId>maven-{name}-plugin</artifactId><version>{version}</version></plugin>"

    plugins = "".join(map(plugin, ["resources", "compiler", "surefire"]))
    pom = f"""<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>calc</artifactId>
        <version>1</version><properties><maven.compiler.release>11</maven.compiler.release></properties>
        <dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version>
        </dependency></dependencies>
        <build><plugins>{plugins}</plugins></build></project>"""
    mirror = f"<mirror><mirrorOf>*</mirrorOf><url>file://{DEBIAN_MAVEN}</url></mirror>"
    (tmp_path / ".m2").mkdir()
    (tmp_path / ".m2/settings.xml").write_text(f"<settings><mirrors>{mirror}</mirrors></settings>")
    monkeypatch.setenv("HOME", str(tmp_path))
    repo.commit({"pom.xml": pom, **JAVA, **QUICK_JVM})
    with verifying(repo) as bench:
        assert bench.judge("src/main/java/Calc.java", "a - b", "a + b").startswith("proven: CalcTest::adds")


@needs("gradle", DEBIAN_MAVEN)
@pytest.mark.slow
def test_gradle(repo):
    repo.commit({"build.gradle": GRADLE, **JAVA, **QUICK_JVM})
    with verifying(repo) as bench:
        assert bench.judge("src/main/java/Calc.java", "a - b", "a + b").startswith("proven: CalcTest::adds")


@needs("javac", "/usr/share/java/junit4.jar")
@pytest.mark.slow
def test_coverage_of_java_under_any_command_that_writes_junit_xml(repo):
    script = """
        export CLASSPATH=out:/usr/share/java/junit4.jar JAVA_TOOL_OPTIONS=-XX:TieredStopAtLevel=1
        javac -d out src/*/java/*.java && java org.junit.runner.JUnitCore CalcTest &&
        echo '<testsuite><testcase name="all"/></testsuite>' >report.xml"""
    policy = "[tests]\ncommand = 'sh all.sh'\njunit = 'report.xml'"
    files = {path: code.replace("a - b", "a + b") for path, code in JAVA.items()}
    repo.commit({".cupper.toml": policy, "all.sh": script, **files})
    with verifying(repo) as bench:
        assert bench.judge("src/main/java/Calc.java", "n / 2", "n >> 1").startswith("tested")
        assert "no passing test executes" in bench.judge("src/main/java/Calc.java", "0 - ", "-")


def test_a_stray_file_in_another_language_needs_no_toolchain(faulty):
    faulty.commit({"tool.go": "package main\n", "a.rs": "", "A.java": "", "page.js": ""})
    with verifying(faulty) as bench:
        suites = bench.verifier.baselines_for("tool.go", "a.rs", "A.java", "page.js")
        assert [baseline.suite.command for baseline in suites] == ["python -m pytest"]
