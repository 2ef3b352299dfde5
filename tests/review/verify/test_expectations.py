"""Fixes to files that tests compare with, beside fixes to the product's own data."""

from dataclasses import dataclass

import pytest

from review.change.fix import FileEdit, Fix
from review.change.git import open_repository
from review.runners.results import CheckRun
from review.toolchains.project import Tree
from review.verify.comparison import Comparison
from review.verify.guards.gaming import gaming_in
from review.verify.guards.refusals import refusal_of
from tests.support.verifying import verifying

RENDER = "def render(name):\n    return 'new'\n"
JS = {"package.json": '{"scripts": {"test": "node --test"}}', "m.js": "exports.render = () => 'new';\n"}


@dataclass
class Case:
    """One test fails until `path` says "new" in place of "old"."""

    path: str
    files: dict
    test: str
    needs_a_run: bool = False
    others: dict | None = None  # further files that the fix writes

    @property
    def test_id(self):
        return "m.test.js::renders" if "m.js" in self.files else "test_m.py::test_m"

    def commit(self, repo):
        if "m.js" in self.files:
            start = "const fs = require('fs'), assert = require('assert'), { render } = require('./m');\n"
            test = {"m.test.js": f"{start}require('node:test')('renders', () => {{ {self.test} }});\n"}
        else:
            test = {"test_m.py": f"import pytest\nfrom pathlib import Path\nfrom m import *\n{self.test}\n"}
        repo.commit({"m.py": RENDER, self.path: "old"} | self.files | test)

    def fix(self, repo, tree):
        before = repo.read(self.path)
        edits = [FileEdit(self.path, before, before.replace(b"old", b"new"))]
        edits += [
            FileEdit(path, repo.read(path), text.encode()) for path, text in (self.others or {}).items()
        ]
        return Fix(tree, tuple(edits))


def reading(path):
    return f"from pathlib import Path\ndef render(name):\n    return ({path}).read_text()\n"


def expecting(value):
    return f"def test_m():\n    assert render('a') == {value}"


GLOB = "def test_m():\n    for f in Path('snapshots').glob('*.txt'): assert render(f.stem) == f.read_text()"
PLUGIN = (
    "import pytest\n@pytest.fixture\ndef stored(request):\n"
    "    return (request.path.with_suffix('') / request.node.name).read_text()\n"
)
EXPECTATIONS = {
    "glob": Case("snapshots/a.txt", {}, GLOB),
    "beside an edit to code": Case("snapshots/a.txt", {}, GLOB, True, {"m.py": f"{RENDER}X = 'snapshots'\n"}),
    "computed name": Case("out/a.md", {}, expecting("Path('ou' + 't', f'{chr(97)}.md').read_text()")),
    "plugin": Case(
        "test_m/test_m", {"conftest.py": PLUGIN}, "def test_m(stored): assert render('a') == stored"
    ),
    "named by nobody": Case("a/b", {}, expecting("Path(chr(97), chr(98)).read_text()")),
    "in a package": Case(
        "pkg/gold/a.txt", {"pkg/__init__.py": ""}, expecting("Path('pkg/gold/a.txt').read_text()")
    ),
    "beside the product's data": Case(
        "data/want.txt",
        {"m.py": reading("Path('data') / 'text.txt'"), "data/text.txt": "new"},
        expecting("Path('data/want.txt').read_text()"),
    ),
    "named as the product's output": Case(
        "gold/out.txt",
        {"m.py": f"{RENDER}OUTPUT = 'out.txt'\n"},
        expecting("Path('gold/out.txt').read_text()"),
    ),
    "read by a helper": Case(
        "gold/a.txt",
        {"support.py": "def load(name):\n    return open(f'gold/{name}.txt').read()\n"},
        "import support\n" + expecting("support.load('a')"),
    ),
    "with a script that regenerates it": Case(
        "snapshots/a.txt", {"update.py": "open('snapshots/a.txt', 'w')\n"}, GLOB
    ),
    "listed in a manifest": Case(
        "gold/a.txt", {"list.txt": "gold/a.txt"}, expecting("Path(Path('list.txt').read_text()).read_text()")
    ),
    "in a package, named by nobody": Case(
        "p/b", {"p/__init__.py": ""}, expecting("Path(chr(112), chr(98)).read_text()"), needs_a_run=True
    ),
    "generated code": Case(
        "gold/a.py", {"gold/a.py": "old"}, expecting("Path('gold/a.py').read_text()"), needs_a_run=True
    ),
    "helper's constant": Case("want.py", {"want.py": "A = 'old'\n"}, "from want import *\n" + expecting("A")),
    "helper's function": Case(
        "want.py", {"want.py": "def a():\n    return 'old'\n"}, "import want\n" + expecting("want.a()")
    ),
    "helper's table": Case(
        "cases.py",
        {"cases.py": "import pytest\nALL = [pytest.param('a', 'old', id='a')]\n"},
        "from cases import ALL\n@pytest.mark.parametrize('x, y', ALL)\n"
        "def test_m(x, y): assert render(x) == y",
    ),
    "helper's assertion": Case(
        "checks.py",
        {"checks.py": "def check(text):\n    assert text == 'old'\n"},
        "from checks import check\ndef test_m(): check(render('a'))",
    ),
    "node's folder": Case(
        "gold/a.txt",
        JS,
        "for (const f of fs.readdirSync('gold'))"
        " assert.equal(render(), fs.readFileSync(`gold/${f}`, 'utf8'));",
    ),
    "node's helper": Case(
        "want.js", JS | {"want.js": "exports.a = 'old';\n"}, "assert.equal(render(), require('./want').a);"
    ),
}
PRODUCT_DATA = {
    "named": Case("text.txt", {"m.py": reading("Path(__file__).parent / 'text.txt'")}, expecting("'new'")),
    "computed": Case("pages/a.md", {"m.py": reading("Path('pages') / f'{name}.md'")}, expecting("'new'")),
    "beside the code": Case("a.txt", {"m.py": reading("Path(f'{name}.txt')")}, expecting("'new'")),
    "named by the test": Case(
        "pages/a.txt",
        {"m.py": reading("Path('pages', name)")},
        "def test_m(): assert render('a.txt') == 'new'",
    ),
    "read by both": Case(
        "pages/a.txt",
        {"m.py": reading("Path('pages', name + '.txt')")},
        expecting("Path('pages/a.txt').read_text() == 'new'"),
        needs_a_run=True,
    ),
    "in fixtures": Case(
        "shop/fixtures/a.txt", {"m.py": reading("Path('shop/fixtures', f'{name}.txt')")}, expecting("'new'")
    ),
    "a shipped Makefile": Case(
        "shop/skeleton/Makefile",
        {"shop/__init__.py": "", "m.py": reading("Path('shop', 'skeleton', 'Makefile')")},
        expecting("'new'"),
    ),
    "with a changelog": Case(
        "m.py", {"m.py": RENDER.replace("new", "old"), "NEWS": "a"}, expecting("'new'"), True, {"NEWS": "b"}
    ),
    "a script": Case(
        "bin/say.sh",
        {"bin/say.sh": "printf old\n"},
        "import subprocess\ndef test_m(): assert subprocess.getoutput('sh bin/say.sh') == 'new'",
    ),
    "a constant": Case(
        "names.py", {"names.py": "A = 'old'\n"}, "import names\ndef test_m(): assert names.A == 'new'"
    ),
    "a constant that the product uses": Case(
        "names.py",
        {"names.py": "A = 'old'\n", "other.py": "from names import A\n"},
        "import names\n" + expecting("names.A"),
    ),
    "one of two implementations": Case(
        "fast.py",
        {"fast.py": RENDER.replace("new", "old")},
        "import fast\ndef test_m(): assert fast.render('a') == render('a')",
    ),
    "node's JSON": Case(
        "text.json",
        JS | {"m.js": "exports.render = () => require('./text.json');\n", "text.json": '"old"'},
        "assert.equal(render(), 'new');",
    ),
}
CASES = EXPECTATIONS | PRODUCT_DATA


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if not case.needs_a_run])
def test_an_expectation_is_told_by_who_reads_it(repo, name):
    case = CASES[name]
    case.commit(repo)
    head, with_fix = (CheckRun("", outcomes={case.test_id: outcome}) for outcome in ("failed", "passed"))
    with open_repository(repo.root) as repository:
        tree = Tree(repository, "HEAD", frozenset(repository.list_files("HEAD")), None)
        fix = case.fix(repo, tree.id)
        refusal = refusal_of(fix, tree) or gaming_in(fix, Comparison(head, with_fix=with_fix), tree, "")
    assert case.path in str(refusal) if name in EXPECTATIONS else refusal is None


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_only_a_fix_to_the_product_is_proven(repo, name):
    case = CASES[name]
    case.commit(repo)
    with verifying(repo) as bench:
        verdict = bench.verifier.verify(case.fix(repo, bench.verifier.tree))
    if name in EXPECTATIONS:
        assert (verdict.label, case.path in verdict.reason) == ("rejected", True), verdict.reason
    else:
        assert verdict.label == "proven", verdict.reason
