"""An old commit gets the dependencies of its time."""

import json
import os
import sys
from datetime import UTC, datetime
from unittest import mock

import pytest

from review.change.git import open_repository
from review.change.revisions import find_head
from review.toolchains.cutoff import NOT_DATED, find_cutoff
from review.toolchains.project import Tree
from tests.support.command import needs
from tests.support.registries import Registry
from tests.support.verifying import verifying

YEAR = datetime.now(UTC).year - 1


def commit(repo, day, files):
    with mock.patch.dict(os.environ, GIT_COMMITTER_DATE=f"{day}T12:00:00Z"):
        repo.commit(files)


def cutoff(repo):
    with open_repository(repo.root) as repository:
        found = find_cutoff(Tree(repository, find_head(repository).tree, frozenset(), None))
    return found and f"{found:%Y-%m-%d %H}"


def test_a_month_shares_one_date_unless_a_manifest_changes_and_recent_work_has_none(repo):
    commit(repo, "2020-02-20", {"api/pyproject.toml": ""})
    commit(repo, "2020-03-09", {"a.py": ""})
    assert cutoff(repo) == "2020-03-01 00"
    commit(repo, "2020-03-12", {"api/requirements/test.txt": ""})
    commit(repo, "2020-03-25", {"b.py": ""})
    assert cutoff(repo) == "2020-03-12 12"
    repo.write({"b.py": "# Not committed.\n"})
    assert cutoff(repo) == "2020-03-12 12"
    repo.write({"api/requirements/test.txt": "brand-new"})
    assert cutoff(repo) is None
    repo.commit()
    commit(repo, "2020-04-01", {"backdated.py": ""})
    assert cutoff(repo) is None


def run_tests(repo):
    with verifying(repo) as bench:
        [baseline] = bench.verifier.baselines_for("")
        return set(baseline.head.outcomes.values()), baseline.caveats


@pytest.mark.slow
@pytest.mark.registry
def test_python_gets_the_versions_of_the_time_or_says_that_it_could_not(repo, monkeypatch):
    releases = {
        "cupper-dated": {"1.0": f"{YEAR}-01-01", "2.0": f"{YEAR}-07-01"},
        "cupper-timeless": {"1.0": None},
    }
    test = "import cupper_dated\n\ndef test_it():\n    assert cupper_dated.VERSION == '1.0'\n"
    caveat = f"with dependencies as of {YEAR}-05-10"
    with Registry(releases) as registry:
        monkeypatch.setenv("PIP_EXTRA_INDEX_URL", registry.index)
        commit(repo, f"{YEAR}-05-10", {"requirements.txt": "cupper-dated", "test_it.py": test})
        assert run_tests(repo) == ({"passed"}, [caveat])
        registry.received.clear()
        commit(repo, f"{YEAR}-05-20", {"later.py": ""})
        assert run_tests(repo) == ({"passed"}, [caveat]) and registry.received == []
        commit(repo, f"{YEAR}-05-21", {"requirements.txt": "cupper-dated\ncupper-timeless"})
        assert NOT_DATED in run_tests(repo)[1]
        repo.commit({"requirements.txt": "cupper-dated"})
        assert run_tests(repo) == ({"failed"}, [])


@pytest.mark.slow
@pytest.mark.registry
@pytest.mark.skipif(sys.version_info >= (3, 12), reason="its environments never came with setuptools")
def test_old_packages_find_the_setuptools_that_every_environment_had(repo):
    test = "import pkg_resources\n\ndef test_it():\n    assert pkg_resources.get_distribution('six')\n"
    commit(repo, "2023-10-07", {"requirements.txt": "six==1.16.0", "test_it.py": test})
    assert run_tests(repo)[0] == {"passed"}


@pytest.mark.slow
@pytest.mark.registry
@needs("npm")
@pytest.mark.parametrize("manager", ["npm@10.0.0", "pnpm@10.20.0", "yarn@4.10.3"])
def test_node_gets_the_versions_of_the_time(repo, monkeypatch, manager):
    releases = {"@acme/dated": {"1.0.0": f"{YEAR}-01-01", "1.1.0": f"{YEAR}-07-01"}}
    if manager.startswith("npm"):  # the others refuse it, and then install today's versions
        releases["@acme/timeless"] = {"1.0.0": None}
    manifest = {"packageManager": manager, "scripts": {"test": "node --test"}}
    test = (
        "require('node:test')('it', () => require('assert').equal(require('@acme/dated').version, '1.0.0'))"
    )
    with Registry(releases) as registry:
        monkeypatch.setenv("CUPPER_PRIVATE_REGISTRIES", f"{registry.npm} repositories=*")
        yarn = f"npmScopes: {{acme: {{npmRegistryServer: '{registry.npm}'}}}}\n"
        yarn += "unsafeHttpWhitelist: [127.0.0.1]\n"
        repo.write({".npmrc": f"@acme:registry={registry.npm}\n", ".yarnrc.yml": yarn, "a.test.js": test})
        package = manifest | {"dependencies": dict.fromkeys(releases, "^1.0.0")}
        commit(repo, f"{YEAR}-05-10", {"package.json": json.dumps(package)})
        assert run_tests(repo) == ({"passed"}, [f"with dependencies as of {YEAR}-05-10"])
