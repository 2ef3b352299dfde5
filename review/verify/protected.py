"""Files that no fix may touch, because they are what judges it."""

from pathspec import GitIgnoreSpec

_TESTS = "a test or a fixture"
_PATTERNS = {
    _TESTS: """
        test/ tests/ __tests__/ /spec/ /specs/ e2e/ testdata/ test_data/ fixtures/ __fixtures__/ __mocks__/
        __snapshots__/ test_*.* *_test.* *_tests.* test.* tests.* *.test.* *.spec.* *_spec.rb *.snap
        conftest.py *Test.java *Tests.java *TestCase.java *IT.java
        test-*.js run[-_]test*.* runtest*.* *.golden *.expected
    """,
    "build or test-runner configuration": """
        pyproject.toml setup.py setup.cfg pytest.ini pytest.toml .pytest.ini .pytest.toml tox.ini noxfile.py
        .coveragerc ruff.toml .ruff.toml .flake8 mypy.ini .eslintrc* eslint.config.* .prettier* *rustfmt.toml
        clippy.toml .golangci.* .python-version .nvmrc rust-toolchain* setupTests.*
        sitecustomize.py usercustomize.py *.pth *.pyc *.dist-info/ *.egg-info/ requirements*.txt
        Makefile GNUmakefile makefile justfile CMakeLists.txt package.json package-lock.json *.lock
        pnpm-*.yaml .npmrc .yarnrc* bunfig.toml jest.* vitest.* vite.config.* babel.config.* .babelrc*
        .mocharc.* tsconfig*.json node_modules/ go.mod go.sum go.work Cargo.toml .cargo/ pom.xml
        build.rs !**/src/**/build.rs
        .mvn/ mvnw *.gradle *.gradle.kts gradle.properties gradlew /gradle/
    """,
    "CI or repository policy": """
        .git .github/ .gitlab-ci.yml .circleci/ .ci/ .buildkite/ .travis.yml azure-pipelines.yml Jenkinsfile
        CODEOWNERS .cupper.toml .gitattributes .gitmodules .gitignore .pre-commit-config.yaml AGENTS.md
    """,
}
_SPECS = {kind: GitIgnoreSpec.from_lines(patterns.split()) for kind, patterns in _PATTERNS.items()}

_TEST_CASES = GitIgnoreSpec.from_lines(
    [
        "test_*.*",
        "*_test.*",
        "*.test.*",
        "*.spec.*",
        "*Test.java",
        "*Tests.java",
        "**/tests/*.rs",
        "**/test/*.*js",
    ]
)


def is_test_case_file(path: str) -> bool:
    """A file of tests, as opposed to a fixture, a helper or configuration that lies among them."""
    others = (spec for kind, spec in _SPECS.items() if kind != _TESTS)
    is_named_so = _TEST_CASES.match_file(path) and not _TEST_CASES.match_file(f"{path.rpartition('/')[0]}/x")
    return is_named_so and not any(spec.match_file(path) for spec in others)


def is_test_file(path: str) -> bool:
    return _SPECS[_TESTS].match_file(path)


def protected_as(path: str) -> str | None:
    return next((kind for kind, spec in _SPECS.items() if spec.match_file(path)), None)
