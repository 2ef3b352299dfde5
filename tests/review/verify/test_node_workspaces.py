"""JavaScript workspaces and applications, with no configuration."""

import json
from dataclasses import replace

import pytest

from review.change.git import open_repository
from review.policy import ChecksPolicy, SuitePolicy
from review.sandbox.protocol import JobResult
from review.toolchains import node
from review.toolchains.ci.choice import job_for
from review.toolchains.detection import detect
from review.toolchains.node_builds import build_steps
from review.toolchains.node_packages import package_at
from review.toolchains.node_tests import tests_of as find_tests
from review.toolchains.node_tests import unrun_tests
from review.toolchains.node_version import use_node
from review.toolchains.project import SetupError, Tree
from review.toolchains.recipe import SuiteRecipe
from review.verify.preparation.advice import advice_for_set_up, advice_for_tests
from tests.support.command import needs
from tests.support.verifying import project_at, verifying


def package(name="root", uses=(), scripts=None, **more):
    dependencies = {"devDependencies": dict.fromkeys(uses, "*")}
    return json.dumps({"name": name, "version": "1.0.0", "scripts": scripts or {}, **dependencies, **more})


def under(folder, files):
    return {f"{folder}/{path}": text for path, text in files.items()}


BUILT = {"main": "dist/index.js"}
TURBO = {
    "package.json": package(scripts={"test": "TZ=UTC turbo run lint test:unit --filter=...[main]"}),
    "pnpm-workspace.yaml": "packages:\n  - 'apps/*'\n  - ./libs/**\n  - examples/*\n  - '!apps/old'\n",
    "turbo.json": '{"$schema": "https://x", // y\n"tasks": {"test:unit": {"dependsOn": ["^gen", "build"]}}}',
    "apps/web/package.json": package(
        "web", ["ui"], {"test:unit": "eslint . && vitest", "build": "next build"}
    ),
    "apps/web/a.test.ts": "import './page'; import type { T } from 'unused'; import 'aliased'",
    "apps/web/page.tsx": "import { Button } from 'ui'",
    "apps/web/vitest.config.ts": "({ alias: { aliased: '../../libs/aliased/a.ts' } })",
    "libs/aliased/package.json": package("aliased", [], {"build": "tsc"}, **BUILT),
    "libs/aliased/a.ts": "",
    "apps/api/package.json": package("api", [], {"test": "jest -i", "lint": "eslint ."}),
    "apps/api/a.test.js": "require('db/client')",
    "apps/e2e/package.json": package("e2e", ["web"], {"test": "playwright test"}),
    "apps/cli/package.json": package("cli", [], {"test": "ava"}),
    "apps/old/package.json": package("old", [], {"test": "jest"}),
    "apps/old/a.spec.js": "",
    "apps/new/package.json": package("new", [], {"test": 'echo "Error: no test specified" && exit 1'}),
    "libs/ui/package.json": package("ui", ["core"], {"build": "tsup", "gen": "icons"}, **BUILT),
    "libs/deep/core/package.json": package(
        "core", [], {"build": "tsc", "prepare": "pnpm run build"}, exports={".": "./out/a.js"}
    ),
    "libs/db/package.json": package("db", [], {"build": "tsc", "postinstall": "prisma generate"}, **BUILT),
    "libs/unused/package.json": package("unused", [], {"build": "tsc"}, **BUILT),
    "examples/demo/package.json": package("demo", ["ui"], {"test": "jest"}),
}
NX = {
    "package.json": package(uses=["jest", "nx"], scripts={"test": "nx affected -t test"}),
    "nx.json": '{"targetDefaults": {}}',
    "jest.config.ts": "export default { projects: getJestProjects() }",
    "a/project.json": json.dumps(
        {"targets": {"test": {"executor": "@nx/jest:jest", "options": {"jestConfig": "{projectRoot}/j.ts"}}}}
    ),
    "b/project.json": "{}",
    "b/vite.config.ts": "export default { test: {} }",
    "c/project.json": '{"targets": {"test": {"command": "mocha {projectRoot}"}}}',
    "d/project.json": '{"targets": {"test": {"executor": "@angular/build:unit-test"}}}',
    "d/a.spec.ts": "",
    "d-e2e/project.json": "{}",
    "d-e2e/jest.config.ts": "",
}
PROJECTS = {
    "package.json": package(uses=["vitest"], workspaces=["packages/*"]),
    "vitest.config.ts": "export default { test: { projects: ['packages/*'] } }",
    "packages/a/package.json": package("a"),
    "packages/a/test/a.test.ts": "",
}
TWO_HALVES = {
    "package.json": package(scripts={"test": "npm test --prefix frontend && npm test --prefix admin"}),
    "frontend/package.json": package("frontend", ["@playwright/test"], {"test": "bunx playwright test"}),
    "frontend/tests/login.spec.ts": "",
    "admin/package.json": package("admin", [], {"test:unit": "vitest --dom", "build": "tsc"}, **BUILT),
    "admin/src/a.spec.ts": "import '../dist/index.js'",
}


def test_each_layout_gets_its_commands_and_builds(repo):
    layouts = {"turbo": TURBO, "nx": NX, "projects": PROJECTS, "halves": TWO_HALVES}
    repo.commit({path: text for name in layouts for path, text in under(name, layouts[name]).items()})
    with open_repository(repo.root) as repository:
        tree = Tree.at(repository, "HEAD")

        def commands(folder):
            tests = find_tests(package_at(tree, folder))
            return tests.command, {member.folder: command for member, command in tests.members.items()}

        def folder_of(path):
            return detect(tree, path, None)[0][1]

        assert commands("turbo") == (
            "",
            {"turbo/apps/api": "export TZ=UTC && jest -i", "turbo/apps/web": "export TZ=UTC && vitest"},
        )
        root = package_at(tree, "turbo")
        tests = find_tests(root)
        assert tests.left_out == ["the browser tests in ./turbo/apps/e2e cannot run in the sandbox"]
        assert [step.purpose for step in build_steps(root, tests.members, tests.tasks, "pnpm")] == [
            "run the postinstall script in ./turbo/libs/db",
            "run build in ./turbo/libs/db",
            "run gen in ./turbo/libs/ui",
            "run build in ./turbo/libs/deep/core",
            "run build in ./turbo/libs/ui",
        ]
        assert {folder_of(f"turbo/{each}/a.ts") for each in ("apps/web", "apps/e2e", "libs/ui")} == {"turbo"}
        for apart in ("turbo/apps/cli", "turbo/apps/old"):
            assert folder_of(f"{apart}/a.ts") == apart

        assert commands("nx") == (
            "",
            {
                "nx/a": "jest --passWithNoTests --config j.ts",
                "nx/b": "vitest --passWithNoTests",
                "nx/c": "(cd .. && mocha c)",
            },
        )
        assert "./nx/d need a command" in find_tests(package_at(tree, "nx")).left_out[0]

        assert commands("projects") == ("vitest", {})
        assert folder_of("projects/packages/a/src/a.ts") == "projects"

        assert commands("halves") == commands("halves/frontend") == ("", {})
        assert unrun_tests(tree, ["halves/frontend/src/App.tsx", "halves/admin/src/a.ts"]) == [
            "the browser tests in ./halves/frontend cannot run in the sandbox"
        ]
        admin = package_at(tree, folder_of("halves/admin/src/a.ts"))
        assert commands(admin.folder) == ("vitest --dom", {})
        assert [step.purpose for step in build_steps(admin, {admin: "vitest"}, [], "npm")] == [
            "run build in ./halves/admin"
        ]


WORKFLOW = """\
on: push
jobs:
  test:
    steps:
    - uses: actions/setup-node@v4
      with: {node-version: 97}
    - run: npm ci && npm run lint && npx prisma generate && npm run db:migrate && npm run build
    - run: npm run %s
"""


@needs("node")
@pytest.mark.parametrize(
    ("script", "command"), [("test:all", "vitest --dir all"), ("test:coverage", "vitest")]
)
def test_ci_gives_the_version_the_steps_and_the_command(repo, tmp_path, monkeypatch, script, command):
    for version in ("96.0.0", "97.1.0", "98.0.0"):
        program = tmp_path / f".nvm/versions/node/v{version}/bin/node"
        program.parent.mkdir(parents=True)
        program.write_text(f'#!/bin/sh\necho {version} "$0"')
        program.chmod(0o755)
    monkeypatch.setenv("HOME", str(tmp_path))
    scripts = {"test": "vitest", "test:all": "vitest --dir all", "test:coverage": "vitest --coverage"}
    files = {"package.json": package(scripts=scripts), ".nvmrc": "v96", "a.test.js": "spawn('dist/cli.js')"}
    repo.commit({**files, ".github/workflows/ci.yml": WORKFLOW % script})
    with open_repository(repo.root) as repository:
        project, recipe = project_at(repository), SuiteRecipe()
        job = job_for(project.tree, *detect(project.tree, "a.js", None)[0], [])
        node.plan(recipe, replace(project, ci=job))
        assert (
            use_node(SuiteRecipe(), replace(project, settings=SuitePolicy(node=98)), project, "npm").major
            == 98
        )
        with pytest.raises(SetupError, match=r'`node = "95"`, and this host has Node\.js .*96\.0\.0'):
            node.plan(SuiteRecipe(), replace(project, settings=SuitePolicy(node="95")))
    assert (recipe.command, recipe.caveats, recipe.programs[-1].parent.name) == (command, [], "v97.1.0")
    assert [step.purpose for step in recipe.steps] == [
        "run CI's `prisma generate`",
        "run CI's `npm run build`",
    ]
    assert [step.script for step in job.steps] == ["npm run db:migrate"]


def test_a_failure_names_its_cause_and_the_line_that_fixes_it(repo):
    repo.commit({"package.json": package()})
    installers = {
        "npm error notarget No matching version found for left-pad@^9.0.0.\nmore": "has no left-pad@^9.0.0.",
        "npm error 404  'nothing@1' is not in this registry.": "has no package nothing@1",
        "Your Node version is incompatible with x.\n\nExpected version: >=22.13\nGot: v20": '`node = "22"`',
    }
    with open_repository(repo.root) as repository:
        project = project_at(repository)
        for output, said in installers.items():
            assert said in str(advice_for_set_up(project, "install", JobResult(1, output, 0), ChecksPolicy()))
        unbuilt = advice_for_tests(project, ['Failed to resolve entry for package "@a/b". The package may'])
        assert str(unbuilt).startswith('@a/b has not been built; try `setup = ["npm run build"]`')


NODE_TEST = "const test = require('node:test'), assert = require('assert');\n"
TESTED = {"test": "node --test"}
SHOP = {
    ".gitignore": "node_modules\ndist\n.turbo\n",
    "app/package.json": package("app", ["core"], TESTED),
    "app/pages.test.js": NODE_TEST + "test('pages', () => assert.equal(require('core').half(7), 3));\n",
    "app/other.test.js": NODE_TEST + "test('online', () => assert.fail());\n",
    "broken/package.json": package("broken", [], {"test": "node missing.js && node --test"}),
    "core/package.json": package(
        "core", [], TESTED | {"build": "mkdir -p dist && cp index.js dist"}, **BUILT
    ),
    "core/index.js": "exports.half = (n) => Math.floor(n / 2);\nexports.add = (a, b) => a - b;\n",
    "core/core.test.js": NODE_TEST + "test('adds', () => assert.equal(require('./index').add(2, 3), 5));\n",
}
MEMBERS = ["app", "broken", "core"]
OUTCOMES = {
    "app/other.test.js::online": "failed",
    "app/pages.test.js::pages": "passed",
    "core/core.test.js::adds": "failed",
}


@needs("node")
def test_every_member_reports_once_and_can_be_picked(repo):
    root = package(scripts={"test": "node --test app/other.test.js core/core.test.js"}, workspaces=MEMBERS)
    repo.commit({**SHOP, "package.json": root, "core/dist/index.js": SHOP["core/index.js"], ".gitignore": ""})
    (repo.root / "node_modules").mkdir()
    (repo.root / ".git/info/exclude").write_text("node_modules\n")
    (repo.root / "node_modules/core").symlink_to("../core")
    with verifying(repo) as bench:
        [baseline] = bench.verifier.baselines_reaching("core/index.js")
        head = baseline.suite.run()
        assert (head.outcomes, head.unloaded, head.cut_short) == (
            OUTCOMES | {"broken": "failed"},
            {"broken"},
            None,
        )
        part = baseline.suite.run(only=["app/pages.test.js"])
        assert (part.outcomes, part.exit_code) == ({"app/pages.test.js::pages": "passed"}, 0)
        assert bench.verifier.environment_for("app/pages.js").directory == "app"


@needs("node")
def test_what_a_member_leaves_running_ends_before_the_next_starts(repo):
    leaves = "sleep 60 & echo $! >../left; exit 1"
    state = "fs.readFileSync(`/proc/${fs.readFileSync('../left', 'utf8').trim()}/stat`, 'utf8')"
    test = "const fs = require('fs');\n"
    test += f"test('alone', () => assert.throws(() => assert.match({state}, / S /)));\n"
    repo.commit(
        {
            "package.json": package(workspaces=["a", "b"]),
            "a/package.json": package("a", [], {"test": f"({leaves}) && node --test"}),
            "a/a.test.js": NODE_TEST,
            "b/package.json": package("b", [], TESTED),
            "b/b.test.js": NODE_TEST + test,
        }
    )
    (repo.root / "node_modules").mkdir()
    with verifying(repo) as bench:
        [baseline] = bench.verifier.baselines_reaching("b/b.test.js")
        assert baseline.head.outcomes["b/b.test.js::alone"] == "passed"


@needs("node")
def test_a_frontend_with_only_browser_tests_has_no_suite_and_can_be_probed(faulty):
    manifest = package(scripts={"test": "playwright test"})
    faulty.commit({"frontend/package.json": manifest, "frontend/tests/a.spec.js": "// calc.py"})
    with verifying(faulty) as bench:
        assert bench.verifier.suites_for("frontend/app.js") == []
        assert bench.verifier.environment_for("frontend/app.js").name == "node in frontend"
        assert len(bench.verifier.baselines_reaching("calc.py")) == 1


@needs("npm")
@pytest.mark.slow
def test_a_fix_is_built_for_the_members_that_use_it(repo):
    copies, stamps = "mkdir dist && cp ../core/dist/index.js dist", "mkdir dist && date +//%N >dist/index.js"
    files = {
        "package.json": package(scripts={"test": "npm test -ws"}, workspaces=[*MEMBERS, "bundle", "stamp"]),
        "bundle/package.json": package("bundle", ["core"], {"build": copies}, **BUILT),
        "stamp/package.json": package("stamp", [], {"build": stamps}, **BUILT),
        "app/pages.test.js": SHOP["app/pages.test.js"].replace("'core'", "'bundle'") + "require('stamp');",
    }
    repo.commit(SHOP | files)
    with verifying(repo) as bench:
        suite = bench.verifier.baselines_for("core/index.js")[0].suite
        edits = ({}, bench.fix("core/index.js", "a - b", "a + b").files)
        [stamp] = {suite.shell("cat stamp/dist/index.js", each).output for each in edits}  # built only once
        assert stamp.startswith("//")
        assert bench.judge("core/index.js", "a - b", "a + b").startswith("proven: core/core.test.js::adds")
        rejection = bench.judge("core/index.js", "Math.floor", "Math.ceil")
        assert rejection.startswith("rejected: with the fix, app/pages.test.js::pages now fails")
        assert bench.judge("core/index.js", "Math.floor", "Math.trunc").startswith("tested")


@needs("npm")
@pytest.mark.registry
@pytest.mark.slow
def test_a_named_turborepo_command_replays_nothing_and_hides_nothing(repo):
    more = {"workspaces": MEMBERS, "packageManager": "npm@10.8.2", "devDependencies": {"turbo": "2.6.1"}}
    tasks = {"build": {"outputs": ["dist/**"]}, "test": {"dependsOn": ["^build"], "inputs": ["package.json"]}}
    command = "turbo run test --concurrency=1 --affected --env-mode=strict"
    files = {
        "package.json": package(**more),
        "turbo.json": json.dumps({"tasks": tasks}),
        ".cupper.toml": f"[tests]\ncommand = '{command}'\nsetup = 'turbo run test --continue || true'\n",
        "core/core.test.js": SHOP["core/core.test.js"].replace("5", "-1"),
    }
    repo.commit(SHOP | files)
    with verifying(repo) as bench:
        head = bench.verifier.baselines_for("core/index.js")[0].head
        assert (head.outcomes, head.cut_short) == (
            OUTCOMES | {"core/core.test.js::adds": "passed"},
            "exit code 1",
        )


LOCK = f"""\
lockfileVersion: '9.0'
settings: {{autoInstallPeers: true, excludeLinksFromLockfile: false}}
importers:
  .: {{}}
  core: {{}}
  app:
    dependencies:
      core: {{specifier: 'workspace:*', version: 'link:../core'}}
  broken:
    dependencies:
      is-number: {{specifier: 99.0.0, version: 99.0.0}}
packages:
  is-number@99.0.0:
    resolution: {{integrity: sha512-{"A" * 86}==}}
snapshots:
  is-number@99.0.0: {{}}
"""


@needs("npm")
@pytest.mark.registry
@pytest.mark.slow
def test_a_member_that_cannot_be_installed_stops_no_tests(repo):
    files = {
        "package.json": package(packageManager="pnpm@10.28.0"),
        "pnpm-workspace.yaml": "packages: ['*']",
        "pnpm-lock.yaml": LOCK,
        ".npmrc": "fetch-retries=0",
        "app/package.json": package("app", [], TESTED, dependencies={"core": "workspace:*"}),
        "broken/package.json": package("broken", dependencies={"is-number": "99.0.0"}),
    }
    repo.commit(SHOP | files)
    with verifying(repo) as bench:
        [baseline] = bench.verifier.baselines_for("core/index.js")
        assert (baseline.head.outcomes, baseline.caveats) == (OUTCOMES, [node.PARTLY_INSTALLED])
