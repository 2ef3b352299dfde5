"""A change whose tests pass and that breaks iterators, and the replies that find and fix that."""

from review.detect.probe_site import site_for
from review.verify.reproduction import why_no_fault, why_not_confirmed
from tests.support.repositories import QUICK
from tests.support.reviewing import context_of

POLICY = QUICK + "inputs = 0\nown_tests = false\n"
MEAN = """\
def mean(values):
    total, count = 0, 0
    for value in values:
        total, count = total + value, count + 1
    return total / count
"""
GUARD = "    if not any(True for _ in values):\n"
TESTS = "import stats\n\n\ndef test_mean():\n    assert stats.mean([1, 3]) == 2\n"
TESTS += "\n\ndef test_empty():\n    assert stats.mean([]) == 0\n"
EDIT = f"Edit stats.py\n<<<<<<< OLD\n{GUARD}=======\n"
EDIT += "    values = list(values)\n    if not values:\n>>>>>>> NEW\n"
TEST = "Test test_iterators.py\n```python\nimport stats\n\n\ndef test_iterator():\n"
TEST += "    assert stats.mean(iter([1, 3])) == 2\n```\n"


def probe(name, script, language="python"):
    return f"Probe {name}\n```{language}\n{script}\n```\n"


PROBLEM = (
    probe("iterator", "import stats\nprint(stats.mean(iter([4, 0])) or 0)")
    + probe("empty", "import stats\nprint(stats.mean([]))")
    + "Problem: iterator | stats.py:2 | high | base | The check uses up an iterator's first value.\n"
    + "Intended: empty\n"
)


def branch_with_bug(repo, tests=TESTS):
    old_tests = TESTS.partition("\n\ndef test_empty")[0]
    head = {"stats.py": MEAN.replace("\n", f"\n{GUARD}        return 0\n", 1), "test_stats.py": tests}
    base = {"stats.py": MEAN, "test_stats.py": old_tests, ".cupper.toml": POLICY}
    return repo.branch(base, head, "Return 0 for no values")


def turns(*replies):
    """One reply for each request, and then nothing more to say."""
    waiting = list(replies)
    return lambda prompt: waiting.pop(0) if waiting else "No problem."


def judge_probes(repo, server, path, claims, start="", policy=POLICY):
    """Each claim's name, why it is refused under all its oracles, and its results. They share four runs."""
    with context_of(repo, server, policy=policy) as context:
        site = site_for([unit for unit in context.units if unit.path == path], context)
        runner, sides, scripts = site.runner, site.sides, [start + script for _, script in claims.values()]
        firsts = runner.run_on_both(scripts, sides)
        blinds = runner.run_blind(scripts, sides, {each for _, base in firsts for each in base.opened})
        for name, script, first, blind in zip(claims, scripts, firsts, blinds, strict=True):
            reasons = [why_no_fault(oracle, *first) for oracle in claims[name][0]]
            reason = runner.language.refusal(script, runner.subject, sides) or (all(reasons) and reasons[0])
            yield name, reason or why_not_confirmed(first, blind), first
