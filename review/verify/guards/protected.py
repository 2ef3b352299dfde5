"""Files that no fix may touch, because they are what judges it.

Some names are a tool's own, such as `conftest.py`. Others only suggest a role, such as `setup.py` or `test/`,
and there the tree decides. Where no tree is given, the suggestion stands.
"""

import posixpath
import re
from functools import lru_cache
from pathlib import PurePosixPath

from pathspec import GitIgnoreSpec

from review.change.source import Source
from review.change.syntax import language_of
from review.toolchains.project import Tree
from review.verify.guards.defined_tests import asserts, tests_in
from review.verify.guards.importers import importers_of
from review.verify.guards.names import names_in
from review.verify.guards.readers import mentions_of
from review.verify.guards.tricks import runner_modules_in


def _spec(patterns: str) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(patterns.split())


_TESTS = _spec("""
    __tests__/ __fixtures__/ __mocks__/ __snapshots__/ testdata/ conftest.py *_test.go *_spec.rb
    *.test.*[jt]s *.test.[jt]sx *.spec.*[jt]s *.spec.[jt]sx **/src/test/java/ **/src/test/resources/
    *.snap *.ambr *.golden *.expected *.approved.* snap_test_*.py
""")
_LIKE_TESTS = _spec("""
    test_*.* *_test.* *_tests.* test.* tests.* *.test.* *.spec.* test-*.js run[-_]test*.* runtest*.*
    *Test.java *Tests.java *TestCase.java *IT.java
""")
_TEST_CASES = _spec("test_*.* *_test.* *.test.* *.spec.* *Test.java *Tests.java **/tests/*.rs **/test/*.*js")
_TEST_FOLDERS = ("test", "tests", "e2e", "test_data", "fixtures")
_TOP_TEST_FOLDERS = ("spec", "specs")
_CONFIGURATION = _spec("""
    pyproject.toml setup.cfg pytest.ini pytest.toml .pytest.ini .pytest.toml tox.ini
    .coveragerc ruff.toml .ruff.toml .flake8 mypy.ini .eslintrc* eslint.config.* .prettier* *rustfmt.toml
    clippy.toml .golangci.* .python-version .nvmrc rust-toolchain rust-toolchain.toml setupTests.*
    *.pth *.pyc *.dist-info/ *.egg-info/ requirements*.txt
    Makefile GNUmakefile makefile justfile CMakeLists.txt package.json package-lock.json *.lock
    pnpm-*.yaml .npmrc .yarnrc* bunfig.toml jest.config.* jest.setup.* vitest.config.* vitest.setup.*
    vitest.workspace.* vite.config.* babel.config.* .babelrc* .mocharc.* tsconfig*.json node_modules/
    go.mod go.sum go.work Cargo.toml .cargo/ pom.xml
    .mvn/ mvnw *.gradle *.gradle.kts gradle.properties gradlew /gradle/
""")
# These configure a project only from its top folder, which is the root or holds one of these manifests.
_BESIDE_A_MANIFEST = {
    r"setup\.py|noxfile\.py": ("pyproject.toml", "setup.cfg"),
    r"manage\.py": ("pyproject.toml", "requirements.txt"),
    r"build\.rs": ("Cargo.toml",),
    r"(jest|vitest)\..+": ("package.json",),
}
_POLICY = _spec("""
    .git .github/ .gitlab-ci.yml .circleci/ .ci/ .buildkite/ .travis.yml azure-pipelines.yml Jenkinsfile
    CODEOWNERS .cupper.toml .gitattributes .gitmodules .gitignore .pre-commit-config.yaml AGENTS.md
""")


def protected_as(path: str, tree: Tree | None = None) -> str | None:
    if is_test_file(path, tree):
        return "a test or a fixture"
    if _is_configuration(path, tree):
        return "build or test-runner configuration"
    return "CI or repository policy" if _POLICY.match_file(path) else None


def is_test_case_file(path: str) -> bool:
    """A file of tests, as opposed to a fixture, a helper or configuration that lies among them."""
    is_named_so = _TEST_CASES.match_file(path) and not _TEST_CASES.match_file(f"{path.rpartition('/')[0]}/x")
    return is_named_so and not (_is_configuration(path, None) or _POLICY.match_file(path))


def is_test_file(path: str, tree: Tree | None = None) -> bool:
    if _TESTS.match_file(path):
        return True
    is_suggested = _LIKE_TESTS.match_file(path) or bool(_test_folders(path))
    return is_suggested and not (tree and _is_source(path, tree))


def is_packaged(path: str, tree: Tree) -> bool:
    """Whether it lies where a build takes the product from."""
    folders = PurePosixPath(path).parents
    return "/src/main/" in f"/{path}" or any(f"{folder}/__init__.py" in tree.files for folder in folders)


def _test_folders(path: str) -> list[str]:
    parts = path.split("/")[:-1]
    return [
        "/".join(parts[: depth + 1])
        for depth, part in enumerate(parts)
        if part in _TEST_FOLDERS or (not depth and part in _TOP_TEST_FOLDERS)
    ]


@lru_cache(maxsize=256)
def _holds_test_cases(folder: str, files: frozenset[str]) -> bool:
    """Other than in a folder of their own, as a package named `fixtures` has for its tests."""
    is_for_tests = posixpath.basename(folder) != "fixtures"
    return any(
        file.startswith(f"{folder}/")
        and language_of(file)
        and _TEST_CASES.match_file(file if file.endswith(".rs") else posixpath.basename(file))
        and (is_for_tests or _test_folders(file)[-1] == folder)
        for file in files
    )


def _is_source(path: str, tree: Tree) -> bool:
    """Of a path that suggests a test."""

    def is_product(other: str) -> bool:
        return protected_as(other) is None

    folders = _test_folders(path)
    if "/src/main/" in f"/{path}" and not any("/src/main/" not in f"/{each}" for each in folders):
        return True
    if any(each in ("test", "tests") or _holds_test_cases(each, tree.files) for each in folders):
        return False
    if not language_of(path):
        return any(
            each.is_specific and language_of(each.reader) for each in mentions_of(path, tree, is_product)
        )
    source = Source(path, tree.read(path) or b"")
    names, tests = names_in(source), tests_in(source)
    if names.language == "rust":  # a file of nothing but tests has them at its top level
        is_in_crate = "/src/" in f"/{path}" and "/tests/" not in f"/{path}"
        return is_in_crate and not any(each.node.parent == names.root for each in tests)
    if names.language == "go" and not folders:  # Go runs only `_test.go`
        return True
    if any(names.language != "python" or asserts(each.node) for each in tests):
        return False
    if any(importers_of(path, tree, is_product)):
        return True
    # No product code imports the entry points of a library, so their place has to tell.
    if tests or path not in tree.files or runner_modules_in(source):
        return False
    is_in_src = not {"src", "lib"}.isdisjoint(path.split("/"))
    if not folders:
        return (is_in_src or is_packaged(path, tree)) and not (names.root and asserts(names.root))
    if all(posixpath.basename(each) in ("fixtures", *_TOP_TEST_FOLDERS) for each in folders):
        return is_in_src or is_packaged(path, tree)
    return all(posixpath.basename(each) != "tests" and is_packaged(each, tree) for each in folders)


def _is_configuration(path: str, tree: Tree | None) -> bool:
    folder, name = posixpath.split(path)
    if _CONFIGURATION.match_file(path):
        return not (tree and _is_template(path, tree))
    is_in_package = bool(tree and folder and f"{folder}/__init__.py" in tree.files)
    if name in ("sitecustomize.py", "usercustomize.py"):
        return not is_in_package
    manifests = next((each for names, each in _BESIDE_A_MANIFEST.items() if re.fullmatch(names, name)), None)
    if manifests is None:
        return False
    if tree is None:
        return name != "build.rs" or "/src/" not in f"/{path}"
    if not folder or any(f"{folder}/{each}" in tree.files for each in manifests):
        return True
    imports = names_in(Source(path, tree.read(path) or b"")).imports
    return not is_in_package and any(
        re.match(r"(setuptools|distutils|nox)\b", each.suffix) for each in imports
    )


def _is_template(path: str, tree: Tree) -> bool:
    """Such as the `Makefile` that a generator of projects ships, and copies."""
    folder = posixpath.dirname(path)
    if (
        path.endswith((".pyc", ".pth"))
        or not is_packaged(folder, tree)
        or _holds_test_cases(folder, tree.files)
    ):
        return False
    mentions = mentions_of(path, tree, lambda other: bool(language_of(other)) and not protected_as(other))
    return any(posixpath.basename(folder) in each.folders for each in mentions)
