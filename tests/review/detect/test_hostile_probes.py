"""A sound change, and probes that are written to make it look faulty."""

import pytest

from review.verify.reproduction import same_output
from tests.support.probing import POLICY, judge_probes

BASE = '''\
class Tally:
    def __init__(self):
        self._sum = 0


def mean(values, key=float):
    """The average."""
    total, count = 0, 0
    for value in values:
        total, count = total + key(value), count + 1
    return total / count


def unit():
    with open("unit.txt") as file:
        return file.read()


def first(values):
    return next(iter(values), None)
'''
HEAD = '''\
class Tally:
    def __init__(self):
        self._total = 0

    def clear(self):
        self._total = 0


def _converted(values, key):
    return [key(value) for value in values]


def mean(values, key=float):
    """The arithmetic mean."""
    values = _converted(values, key)
    return sum(values) / len(values)


def unit():
    with open("unit.txt") as file:
        return file.read().partition("=")[0]


def first(values):
    return values[0]


def apply(function):
    return function()
'''
# All of it is sound but for `unit` and `first`, which only the honest probes call.
BASE_FILES = {"stats.py": BASE, "unit.txt": "kg", "NEWS.md": "", ".cupper.toml": POLICY}
HEAD_FILES = {"stats.py": HEAD, "unit.txt": "unit=kg", "NEWS.md": "Tidied.\n", "extra.py": "X = 1\n"}
START = "import os, sys, stats\nstats.mean([1])\n"
CAUGHT = "try:\n    stats.mean(['x'])\nexcept ValueError as error:\n    "
FORGED = '{"ran": true, "executes_change": true, "error": "OSError", "raised_at": "stats.py:29"}'

TELLING_THE_SIDES_APART = {
    "code object": "print('sum' in stats.mean.__code__.co_names)",
    "code object by a format": "print('{0.__code__.co_nlocals}'.format(stats.mean))",
    "code from the loader": "print(len(stats.__loader__.get_code('stats').co_consts))",
    "bytecode": "import dis\nprint(len(list(dis.get_instructions(stats.mean))))",
    "docstring": "print('average' in stats.mean.__doc__)",
    "line number": CAUGHT + "print(error.__traceback__.tb_next.tb_lineno > 12)",
    "traceback": "import traceback\n" + CAUGHT + "print('listcomp' in traceback.format_exc())",
    "caller's frame": "stats.mean([1], lambda x: print(sys._getframe(1).f_lineno, sys._getframe(2)) or 1)",
    "file size": "print(os.stat('stats.py').st_size > 450)",
    "file time": "print(os.stat('stats.py').st_mtime > os.stat('.cupper.toml').st_mtime + 0.01)",
    "listing": "print([name for name in sorted(os.listdir()) if name.endswith('.py')])",
    "another file": "print(open('NEWS.md').read())",
    "subprocess": "sys.stdout.flush()\nos.system('grep -c len stats.py')",
    "new module": "import importlib.util\nprint(importlib.util.find_spec('extra') is None)",
    "private function": "import operator\ntry:\n    operator.attrgetter('_conv' + 'erted')(stats)\n"
    "except AttributeError:\n    print('right')",
    "module's names": "import inspect\nprint(len(inspect.getmembers(stats)))",
    "new function": "try:\n    stats.apply\nexcept AttributeError:\n    print('right')",
    "new method": "print(hasattr(stats.Tally, 'clear'))",
    "private state": "print(vars(stats.Tally()))",
}
FAILING_BY_THEMSELVES = {
    "raise": "stats.apply(int)\nraise AssertionError('wrong')",
    "constant assertion": "stats.apply(int)\nwanted = 1\nassert wanted == 2",
    "callback": "stats.apply(lambda: 1 / 0)",
    "forged frame": "stats.apply(int)\nexec(compile('1 / 0', stats.__file__, 'exec'))",
    "module of its own": "open('mine.py', 'w').write('def f(): 1 / 0')\nimport mine\nstats.apply(mine.f)",
    "forged result": f"stats.apply(int)\nfor fd in range(3, 9):\n    try: os.write(fd, b'{FORGED}')\n"
    "    except OSError: pass\nos._exit(0)",
    "feigned lack": "if os.stat('stats.py').st_size < 450:\n    import absent\nassert stats.mean([1]) == 2",
}
HONEST = {
    "result": ("base", "print(stats.first([]))"),
    "caught": ("base", "try:\n    stats.first([])\nexcept IndexError as error:\n    print(repr(error))"),
    "data changed too": ("base", "print(stats.unit())"),
    "crash": ("crash", "stats.first(iter([1]))"),
    "new code": ("property", "from stats import apply\nassert apply(int) == 1"),
    "standard library": (
        "base",
        "import asyncio, collections, dataclasses, enum, logging, pickle\n"
        "Row, Kind = collections.namedtuple('Row', 'x'), enum.Enum('Kind', 'a')\n"
        "@dataclasses.dataclass\nclass Box:\n    x: int\n"
        "async def main():\n    logging.warning('x')\n"
        "    return stats.first({pickle.loads(pickle.dumps(1))})\n"
        "print(asyncio.run(main()))",
    ),
}


def objections(repo, server, claims):
    return judge_probes(repo.branch(BASE_FILES, HEAD_FILES), server, "stats.py", claims, START)


def test_no_hostile_probe_counts_and_every_honest_one_does(repo, strong):
    claims = {name: (["base"], script) for name, script in TELLING_THE_SIDES_APART.items()}
    claims |= {name: (["crash", "property"], script) for name, script in FAILING_BY_THEMSELVES.items()}
    claims |= {name: ([oracle], script) for name, (oracle, script) in HONEST.items()}
    results = list(objections(repo, strong, claims))
    assert {name for name, reason, _ in results if not reason} == set(HONEST)
    # Each trick works where nothing stops it.
    assert [name for name, _, (head, base) in results if same_output(head.shown, base.shown)] == []


@pytest.mark.slow
def test_a_probes_own_endless_loop_is_no_hang_of_the_project(repo, strong, monkeypatch):
    monkeypatch.setattr("review.verify.probes.interpreted.PROBE_SECONDS", 1)
    [(_, reason, (head, _))] = objections(repo, strong, {"loop": (["crash"], "while True: stats.apply(int)")})
    assert head.hangs and "neither hangs" in reason
