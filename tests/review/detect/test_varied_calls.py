"""New crashes on the calls that tests make, with other arguments."""

import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from review.change.source import Source
from review.detect.varied_calls.continuations import _calls_in
from review.verify.recording import javascript, python
from review.verify.recording.arguments import arguments_in, tree_of
from review.verify.recording.javascript_tests import parse_tests, scripts_in
from review.verify.recording.script import Script
from review.verify.recording.values import Mixer
from review.verify.recording.variants import Variants, simpler, without_unused_imports
from review.verify.selection.scopes import FEWEST_FILES
from tests.support.command import cupper, needs
from tests.support.model_server import is_control, judgements
from tests.support.reviewing import run

slow = pytest.mark.slow
POLICY = "[tests]\nreruns = 1\n[probes]\nmutants = 0\ninputs = 0\nown_tests = false\nvariants = 150\n"

SHOP = """\
class Cart:
    def __init__(self):
        self.lines = []

    def add(self, text):
        self.lines += [_parse(line) for line in text.splitlines()]

    def total(self):
        return sum(self.lines)


def _parse(line):
    return sum(int(word) for word in line.split() if word.isdecimal())
"""
TESTS = """\
import pytest

from shop import Cart


@pytest.fixture
def cart():
    return Cart()


@pytest.mark.parametrize(("text", "total"), [("tea 4\\ncake 5", 9)])
def test_total(cart, text, total):
    cart.add(text)
    assert cart.total() == total
"""


def with_guard(guard, body="return 0"):
    return SHOP.replace("    return sum(int", f"    if {guard}:\n        {body}\n    return sum(int")


def shop(repo, head):
    base = {"shop.py": SHOP, "test_shop.py": TESTS, ".cupper.toml": POLICY}
    return repo.branch(base, {"shop.py": head}, "Skip comments")


def findings(repo):
    done = cupper("review", "--no-model", "--format", "json", cwd=repo.root)
    assert done.json["status"] == "complete"
    return done.json["findings"]


def test_a_crash_in_a_private_helper_is_shown_through_the_public_calls_with_no_model(repo):
    [finding] = findings(shop(repo, with_guard('line[0] == "#"')))
    seen = finding["reproduction"]
    assert (finding["path"], finding["start_line"], finding["severity"]) == ("shop.py", 13, "medium")
    assert seen["script"] == "from shop import Cart\n\ncart1 = Cart()\ncart1.add('\\n')\n"
    assert seen["on_head"].startswith("raises IndexError") and "raises" not in seen["on_base"]


@pytest.mark.live
def test_calls_are_recorded_where_a_part_of_the_suite_has_left_a_warm_process(repo):
    others = {f"test_other_{number}.py": "def test_other():\n    pass\n" for number in range(FEWEST_FILES)}
    base = {"shop.py": SHOP, "test_shop.py": TESTS, ".cupper.toml": POLICY, **others}
    [finding] = findings(repo.branch(base, {"shop.py": with_guard('line[0] == "#"')}))
    assert finding["reproduction"]["on_head"].startswith("raises IndexError")


@pytest.mark.quick_cases("sound")
@pytest.mark.parametrize(
    "head",
    [with_guard('line.startswith("#")'), with_guard("not line", 'raise IndexError("empty line")')],
    ids=["sound", "refused on purpose"],
)
def test_a_sound_twin_draws_nothing(repo, head):
    assert findings(shop(repo, head)) == []


@slow
def test_nothing_is_recorded_from_an_excluded_file(repo):
    tests = TESTS.replace("cart.add(text)", "cart.add(open('prices.txt').read())")
    policy = "[review]\nexclude = 'prices.txt'\n" + POLICY
    base = {"shop.py": SHOP, "test_shop.py": tests, "prices.txt": "saffron 9", ".cupper.toml": policy}
    assert findings(repo.branch(base, {"shop.py": with_guard('line[0] == "#"')})) == []


@slow
def test_a_hang_is_shown(repo):
    [finding] = findings(shop(repo, with_guard("line.isspace()", "while line: line = line.lower()")))
    assert finding["severity"] == "high" and "does not finish" in finding["reproduction"]["on_head"]


@slow
@pytest.mark.parametrize(("hint", "count"), [("", 1), (": list[int]", 0)])
def test_an_iterator_that_used_to_do_for_a_list_is_tried_unless_a_hint_rules_it_out(repo, hint, count):
    base = f"def total(values{hint}):\n    return sum(values)\n"
    tests = "import stats\n\n\ndef test_total():\n    assert stats.total([4, 5]) == 9\n"
    head = base.replace("return", "if not any(values):\n        return 0\n    return")
    repo.branch({"stats.py": base, "test_stats.py": tests, ".cupper.toml": POLICY}, {"stats.py": head})
    shown = [(e["reproduction"]["on_base"], e["reproduction"]["on_head"]) for e in findings(repo)]
    assert shown == [("9", "5")] * count


@slow
def test_an_iterator_is_no_fault_where_the_base_took_it_only_by_luck(repo):
    code = "def lighter(one, other):\n    return %s if sum(one) <= sum(other) else %s\n"
    tests = "from pick import lighter\n\n\ndef test_lighter():\n    assert lighter([], []) == []\n"
    more = "    assert lighter([5], [1]) == [1]\n"
    base = {"pick.py": code % ("other", "one"), "test_pick.py": tests, ".cupper.toml": POLICY}
    head = {"pick.py": code % ("one", "other"), "test_pick.py": tests + more}
    assert findings(repo.branch(base, head)) == []


@slow
def test_a_small_model_continues_the_tests_and_its_code_is_never_run(repo, model):
    model.continuing = ["cart1.add(__import__('os').abort())", "Try `cart1.add('2 for 1 voucher')` next."]
    head = with_guard('line.endswith("rehcuov"[::-1])', "return -int(line[99])")
    [finding] = run(shop(repo, head), model, policy=POLICY).findings
    assert "voucher" in finding.reproduction.script and finding.verdict.label == "reproduced"
    assert "cart1.add('tea 4\\ncake 5')" in model.prompts("continuing")[0]


@slow
def test_a_strong_model_judges_the_crash(repo, strong):
    strong.intent = lambda prompt: judgements(5, 95, 5) if is_control(prompt) else judgements(10)
    assert run(shop(repo, with_guard('line[0] == "#"')), strong, policy=POLICY).findings == ()
    assert "IndexError" in strong.prompts("intent")[-1] and not strong.prompts("continuing")


JS_TESTS = """\
import assert from "node:assert";
import { beforeEach, describe, it } from "node:test";
import { Cart } from "../shop.js";

const unused = 1;
describe("cart", () => {
  let cart;
  beforeEach(() => { cart = new Cart(); });
  it("adds up", () => {
    cart.add("tea 4");
    assert.equal(cart.total(), 4);
    assert.throws(() => cart.add(), TypeError);
  });
});
"""


def test_a_javascript_test_becomes_a_script_for_each_assertion():
    tests = parse_tests(Source("web/test/shop.test.js", JS_TESTS.encode()), "web")
    first, second = scripts_in(tests, {11: ""})
    assert first.imports == 'import { Cart } from "./shop.js";' and first.is_own
    assert first.body == 'let cart;\n{ cart = new Cart(); }\ncart.add("tea 4");\nconsole.log(cart.total());'
    assert second.body.endswith("console.log(await (() => cart.add())());")


@slow
@needs("node")
def test_a_javascript_crash_is_shown(repo):
    base = "export class Cart {\n  sum = 0;\n  add(text) {\n"
    base += "    this.sum += Number(text.match(/\\d*$/)[0]);\n  }\n"
    base += "  total() {\n    return this.sum;\n  }\n}\n"
    manifest = json.dumps({"type": "module", "scripts": {"test": "node --test"}})
    files = {"shop.js": base, "test/shop.test.js": JS_TESTS, "package.json": manifest, ".cupper.toml": POLICY}
    [finding] = findings(repo.branch(files, {"shop.js": base.replace("d*", "d+")}))
    assert finding["reproduction"]["on_head"].startswith("raises TypeError") and finding["start_line"] == 4


@slow
@needs("node")
def test_calls_that_a_javascript_test_makes_from_a_table_are_recorded(repo):
    base = "exports.initials = (names) => names.map((name) => name.charAt(0).toUpperCase()).join('');\n"
    tests = """\
const { test } = require("node:test");
const people = require("../people.js");
for (const [names, wanted] of [[["ada", "king"], "AK"]]) {
  test(wanted, (t) => require("node:assert").equal(people.initials(names), wanted));
}
"""
    manifest = json.dumps({"scripts": {"test": "node --test"}})
    files = {
        "people.js": base,
        "test/people.test.js": tests,
        "package.json": manifest,
        ".cupper.toml": POLICY,
    }
    [finding] = findings(repo.branch(files, {"people.js": base.replace(".charAt(0)", "[0]")}))
    assert 'people.initials([""])' in finding["reproduction"]["script"]


VALUES = st.recursive(
    st.text(max_size=12) | st.integers() | st.booleans(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("ab", min_size=1), inner, max_size=3),
    max_leaves=4,
)


@pytest.mark.parametrize("language", [python, javascript], ids=["python", "javascript"])
@settings(max_examples=15)
@given(value=VALUES)
def test_every_variant_and_every_simpler_script_parses(language, value):
    seed = Script("", f"f({language.VALUES.show_value(value)}, 'é')")
    variants = [each.script for each in Variants(language, [seed], ['"', "\\"]).make(16, False)]
    assert variants and seed not in variants
    assert not any(tree_of(each.body, language).has_error for each in (*variants, *simpler(seed, language)))


@given(value=VALUES, others=st.lists(VALUES, max_size=2))
def test_a_mixture_keeps_its_type(value, others):
    assert type(Mixer(random.Random(0), ["#"]).mix(value, others)) is type(value)


def test_only_inputs_are_varied_and_only_used_imports_kept():
    body = 'class A:\n    """Doc."""\nx = 3\nprint(list(islice(f({"k": g}, "a", n=[1]), 50)))'
    found = [(each.slot, each.value) for each in arguments_in(body, python)]
    assert found == [(("", "x"), 3), (("f", "1"), "a"), (("f", "n"), [1])]
    script = Script("from f import h\nfrom shop import f\nimport os", "f(1)")
    assert without_unused_imports(script, python).imports == "from shop import f"


@pytest.mark.parametrize(
    ("hint", "wanted"),
    [("", ["f(iter([1]))", "f([None])"]), ("Iterable[int]", ["f(iter([1]))"]), ("list[int]", [])],
)
def test_no_variant_goes_against_an_annotation(hint, wanted):
    seed = Script("", "f([1])", hints=(("[1]", hint),) if hint else ())
    bodies = [each.script.body for each in Variants(python, [seed], []).make(40, False)]
    assert [each for each in ("f(iter([1]))", "f([None])") if each in bodies] == wanted


def test_a_model_may_write_only_literals():
    reply = "f(open('x'))\n```python\nprint(f('a)', strict=True))  # ok\nf(1); g()\nf(lambda: 1 / z)"
    assert list(_calls_in(reply, "f('b')", python)) == ["f('a)', strict=True)", "f(1)"]
