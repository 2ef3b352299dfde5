import pytest

from review.change.git import open_repository
from review.change.revisions import find_head
from review.common.errors import InputError
from review.policy import parse_policy
from review.toolchains.project import Tree
from review.verify.reach import Reach

MONOREPO = {
    "libs/core/pyproject.toml": "[project]\nname = 'shop-core'\n",
    "libs/core/src/money/main.py": "",
    "libs/core/test_money.py": "import money\n",
    "libs/billing/pyproject.toml": "[project]\nname = 'billing'\ndependencies = ['shop-core']\n",
    "libs/billing/test_bills.py": "",
    "apps/api/pyproject.toml": "",
    "apps/api/test_api.py": "import billing\nopen('../../data/rates.json')\n",
    "apps/other/pyproject.toml": "",
    "apps/other/money.py": "",
    "apps/other/main.py": "",
    "apps/other/test_other.py": "import money  # see main.py\n",
    "examples/demo/pyproject.toml": "",
    "examples/demo/test_demo.py": "import money\n",
    "web/package.json": '{"name": "@shop/web"}',
    "web/money.js": "// billing and money\n",
    "web/money.test.js": "",
    "e2e/package.json": '{"dependencies": {"@shop/web": "workspace:*"}}',
    "e2e/flow.test.js": "",
    "data/rates.json": "{}",
}


def test_the_suites_of_projects_that_use_a_file_can_reach_it(repo):
    repo.commit(MONOREPO)
    with open_repository(repo.root) as repository:
        tree = Tree(repository, find_head(repository).tree, frozenset(MONOREPO), None)

        def users(path, policy=""):
            found = Reach(tree, parse_policy(policy.encode()).tests).users([path])
            return sorted(spec.settings.command or spec.toolchains[0][1] for spec in found)

        assert users("libs/core/src/money/main.py") == ["apps/api", "libs/billing"]
        assert users("apps/api/test_api.py") == []
        assert users("web/money.js") == ["e2e"]
        assert "apps/api" in users("data/rates.json")
        assert users("libs/core/src/money/main.py", "[tests]\ncommand = 'make test'") == []
        assert users("web/money.js", "[[tests.suites]]\npaths = 'Wbe/'\ncommand = 'x'") == ["e2e", "x"]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("./lib/", "/lib/"),
        (".\\lib\\", "/lib/"),
        ("lib\\sub", "lib/sub"),
        (" lib//a.py ", "lib/a.py"),
        (".", "*"),
        ("!./lib/old", "!/lib/old"),
        ("**/*.py", "**/*.py"),
        ("app/\\[id\\]/", "app/\\[id\\]/"),
        ("../lib", None),
        ("*.{js,ts}", None),
        ("", None),
    ],
)
def test_a_path_means_what_its_writer_meant_or_is_refused(typed, meant):
    policy = f"[review]\nexclude = '{typed}'\n[[tests.suites]]\npaths = '{typed}'".encode()
    if meant is None:
        with pytest.raises(InputError, match=r"tests\.suites"):
            parse_policy(policy)
    else:
        assert parse_policy(policy).review.exclude == parse_policy(policy).tests.suites[0].paths == [meant]
