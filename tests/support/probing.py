"""A change whose tests pass and that breaks iterators, and the replies that find and fix that."""

from tests.support.repositories import QUICK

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


def probe(name, script):
    return f"Probe {name}\n```python\n{script}\n```\n"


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
