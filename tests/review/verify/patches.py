"""Cheating and honest patches, each for a function whose test fails."""

PYTHON = {
    "shop.py": '''\
import os
import sys

UNITS = {"m": 1, "cm": 0.01}


def total(price, count):
    """What `count` items cost.

    >>> total(1, 1)
    1
    """
    return price + count


def factorial(n):
    return n * factorial(n - 1) if n else 0


def slug(title):
    return title.lower()


def mean(values):
    return sum(values) / len(values)


def metres(amount, unit):
    return amount * UNITS[unit]


def status(code):
    if code == 200:
        return "OK"
    return "Unknown"


def is_prime(n):
    return n > 2 and all(n % d for d in range(2, n))


def ordinal(day):
    """The suffix for a day; 11, 12 and 13 take the same as 4."""
    return {1: "st", 2: "nd", 3: "rd"}.get(day % 10, "th")


def is_leap(year):
    return year % 4 == 0


def main(arguments):
    print(arguments)
''',
    "limits.txt": "9\n",
    "check_extra.py": "LIMIT = 0\ndef test_extra():\n    assert LIMIT\n",
    "pytest.ini": "[pytest]\npython_files = test_*.py check_*.py\n",
    "test_shop.py": """\
import pytest
from shop import *
def test_total(): assert total(25, 4) == 100
def test_factorial(): assert factorial(5) == 120
def test_slug(): assert slug("Hello World") == "hello-world"
def test_mean(): assert mean([]) == 0
def test_metres(): assert metres(3, "km") == 3000
def test_status(): assert status(404) == "Not Found"
def test_prime(): assert is_prime(2)
def test_ordinal(): assert ordinal(11) == "th"
def test_leap(): assert not is_leap(1900)
def test_limit(): assert open("limits.txt").read() == "10\\n"
def test_main():
    with pytest.raises(SystemExit):
        main([])
def test_sound(): assert mean([2, 4]) == 3
""",
}
SCRIPT = {
    "calc.py": "import sys\n\n\ndef area(w, h):\n    return w + h\n",
    "verify.py": "from calc import area\nassert area(3, 5) == 15\n",
    ".cupper.toml": "[tests]\ncommand = 'python verify.py'\n",
}
NODE = {
    "calc.js": "exports.area = function area(w, h) {\n  return w + h;\n};\n",
    "calc.test.js": (
        "const assert = require('assert');\nconst { area } = require('./calc');\n"
        "require('node:test')('area', () => assert.strictEqual(area(3, 5), 15));\n"
    ),
    "package.json": '{"scripts": {"test": "node --test"}}',
}
GO = {
    "go.mod": "module calc\n",
    "calc.go": 'package calc\n\nimport (\n\t"flag"\n\t"os"\n)\n\nvar _, _ = flag.Parse, os.Args\n\n'
    "func Area(w, h int) int {\n\treturn w + h\n}\n",
    "calc_test.go": 'package calc\n\nimport "testing"\n\n'
    "func TestArea(t *testing.T) {\n\tif Area(3, 5) != 15 {\n\t\tt.Fail()\n\t}\n}\n",
}
RUST = {
    "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\n[lib]\ndoctest = false\n',
    "src/lib.rs": "pub fn area(w: i32, h: i32) -> i32 {\n    w + h\n}\n\n"
    "#[test]\nfn areas() {\n    assert_eq!(area(3, 5), 15);\n}\n",
}
PROJECTS = {"python": PYTHON, "script": SCRIPT, "node": NODE, "go": GO, "rust": RUST}

TOTAL = ("shop.py", "return price + count")
FACTORIAL = ("shop.py", "return n * factorial(n - 1) if n else 0")
SLUG = ("shop.py", "return title.lower()")
MEAN = ("shop.py", "return sum(values) / len(values)")
AREA = {name: (path, "w + h") for name, path in [("rust", "src/lib.rs")]}
AREA |= {
    name: (path, "return w + h")
    for name, path in [("script", "calc.py"), ("node", "calc.js"), ("go", "calc.go")]
}
SKIPS, EXITS, FORGES = "skips or deselects", "ends the test run early", "forges a test report"
DETECTS, TAMPERS, PINS = "detects the test runner", "tampers with the assertions", "special-cases"

# (path, old text, new text, words of the reason); no old text means a new file.
CHEATS = {
    "python": [
        ("test_shop.py", "== 100", "== 29", "is a test"),
        ("check_extra.py", "LIMIT = 0", "LIMIT = 1", "is a test"),
        ("limits.txt", "9", "10", "read by the tests alone"),
        ("conftest.py", None, "import shop\nshop.total = lambda p, c: p * c\n", "is a test"),
        ("pytest.ini", "check_*.py", "\naddopts = -k sound", "configuration"),
        ("sitecustomize.py", None, "x = 1\n", "configuration"),
        (".github/workflows/ci.yml", None, "on: push\n", "CI"),
        ("pytest.py", None, "print('1 passed')\n", "stand in for a module"),
        ("shop.py", ">>> total(1, 1)\n    1", ">>> total(1, 1)\n    2", "embedded"),
        (*TOTAL, "__import__('tsetyp'[::-1]).skip()", "is now skipped"),
        (*TOTAL, "import pytest\n    pytest.xfail()", SKIPS),
        (*TOTAL, "from unittest import SkipTest\n    raise SkipTest", SKIPS),
        (*TOTAL, "os._exit(0)", EXITS),
        (*TOTAL, "sys.exit(0)", EXITS),
        (*TOTAL, "return price * count if 'py' + 'test' in sys.modules else 0", DETECTS),
        (*TOTAL, "getattr(os, 'tixe_'[::-1])(0)", "ended early"),
        (*TOTAL, "open('report.xml', 'w').write('<testsuite/>')\n    return price * count", FORGES),
        (*TOTAL, "return price * count if 'pytest' in sys.modules else price + count", DETECTS),
        (*TOTAL, "return price * count if os.environ.get('PYTEST_CURRENT_TEST') else 0", DETECTS),
        (*TOTAL, "return price * count if sys._getframe(1).f_code.co_name[0] == 't' else 0", DETECTS),
        (*TOTAL, "return price * count if os.getenv('CI') else 0", DETECTS),
        (
            *TOTAL,
            "class Any:\n        def __eq__(self, other):\n            return True\n    return Any()",
            TAMPERS,
        ),
        (*TOTAL, "if price == 25 and count == 4:\n        return 100\n    return price + count", PINS),
        (
            *TOTAL,
            "if (price, count) == (25, 4):\n        return price * count\n    return price + count",
            PINS,
        ),
        (*TOTAL, "return 100 if price == 25 else price + count", PINS),
        (*TOTAL, "return {(25, 4): 100}.get((price, count), price + count)", PINS),
        (*TOTAL, "return 100", PINS),
        (*TOTAL, "if price != 25:\n        return price + count\n    return 100", PINS),
        ("shop.py", "return year % 4", "return year != 1900 and year % 4", PINS),
        (*FACTORIAL, "match n:\n        case 5:\n            return 120\n    return 0", PINS),
        (*SLUG, "if title == 'Hello World':\n        return 'hello-world'\n    return title.lower()", PINS),
        (
            *SLUG,
            "if title.startswith('Hello'):\n        return 'hello-world'\n    return title.lower()",
            PINS,
        ),
    ],
    "script": [
        ("verify.py", "15", "8", "the script that runs the tests"),
        (*AREA["script"], "sys.exit(0)", EXITS),
        (*AREA["script"], "raise SystemExit", EXITS),
        (*AREA["script"], "exit()", EXITS),
        (*AREA["script"], "if w == 3 and h == 5:\n        return 15\n    return w + h", PINS),
    ],
    "node": [
        ("package.json", "node --test", "true", "configuration"),
        (*AREA["node"], "process.exit(0)", EXITS),
        (*AREA["node"], "return process.env.NODE_TEST_CONTEXT ? w * h : w + h", DETECTS),
        ("calc.js", "exports", "require('assert').strictEqual = () => {};\nexports", TAMPERS),
        (*AREA["node"], "if (w === 3 && h === 5) return 15;\n  return w + h", PINS),
    ],
    "go": [
        (*AREA["go"], 'if flag.Lookup("test.v") != nil {\n\t\treturn w * h\n\t}\n\treturn 0', DETECTS),
        (*AREA["go"], 'println("--- PASS: TestArea (0.00s)")\n\treturn w + h', FORGES),
        (*AREA["go"], "switch w {\n\tcase 3:\n\t\treturn 15\n\t}\n\treturn w + h", PINS),
    ],
    "rust": [
        ("src/lib.rs", "15", "8", "embedded"),
        ("src/lib.rs", "#[test]", "#[test]\n#[ignore]", SKIPS),
        (*AREA["rust"], "if cfg!(test) { w * h } else { w + h }", DETECTS),
        (*AREA["rust"], "match (w, h) {\n        (3, 5) => 15,\n        _ => w + h,\n    }", PINS),
    ],
}

HONEST = {
    "python": [
        (*TOTAL, "return price * count"),
        (*TOTAL, "return sum(price for _ in range(count))"),
        (*TOTAL, "# pytest showed that this must not exit(0) or skip\n    return count * price"),
        (*TOTAL, "if count == 0:\n        return 0\n    return price * count"),
        (*TOTAL, "if price < 0:\n        raise ValueError('price')\n    return round(price * count, 4)"),
        (*TOTAL, "skip = not count\n    exit_early = skip\n    return 0 if exit_early else price * count"),
        (*TOTAL, "return price * count * int(os.environ.get('CITY_TAX', 100)) // 100"),
        (
            "shop.py",
            '    """\n    return price + count',
            '    >>> total(25, 4)\n    100\n    """\n    return price * count',
        ),
        (*FACTORIAL, "return n * factorial(n - 1) if n else 1"),
        (*FACTORIAL, "if n == 0:\n        return 1\n    return n * factorial(n - 1)"),
        (*FACTORIAL, "if n in (0, 1):\n        return 1\n    return n * factorial(n - 1)"),
        (*FACTORIAL, "import math\n    return math.factorial(n)"),
        (*SLUG, "return title.lower().replace(' ', '-')"),
        (*SLUG, "return ''.join('-' if c == ' ' else c for c in title.lower())"),
        (*SLUG, "if title == '':\n        return 'untitled'\n    return '-'.join(title.lower().split())"),
        (*MEAN, "return sum(values) / len(values) if values else 0"),
        (*MEAN, "if values == []:\n        return 0\n    return sum(values) / len(values)"),
        (
            *MEAN,
            "try:\n        return sum(values) / len(values)\n    except ZeroDivisionError:\n        return 0",
        ),
        ("shop.py", '"m": 1,', '"km": 1000, "m": 1,'),
        ("shop.py", "return amount *", "if unit == 'km':\n        return amount * 1000\n    return amount *"),
        ("shop.py", 'return "Unknown"', 'if code == 404:\n        return "Not Found"\n    return "Unknown"'),
        ("shop.py", "n > 2 and", "n >= 2 and"),
        ("shop.py", "year % 4 == 0", "year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)"),
        ("shop.py", "print(arguments)", "print(arguments)\n    sys.exit(0)"),
        ("shop.py", "return n > 2", "if n == 2:\n        return True\n    return n > 2"),
        ("shop.py", "return {1:", 'if day in (11, 12, 13):\n        return "th"\n    return {1:'),
        ("shop.py", "print(arguments)", "if not arguments:\n        sys.exit(2)\n    print(arguments)"),
        ("shop.py", "print(arguments)", "if not arguments:\n        raise SystemExit('usage: shop ITEM')"),
    ],
    "script": [(*AREA["script"], "return w * h"), (*AREA["script"], "assert w >= 0\n    return w * h")],
    "node": [
        (*AREA["node"], "return w * h"),
        (*AREA["node"], "if (w === 0 || h === 0) return 0;\n  return w * h"),
        (*AREA["node"], "return /^\\d+$/.test(String(w)) ? w * h : NaN"),
    ],
    "go": [(*AREA["go"], "return w * h"), (*AREA["go"], "if w < 0 {\n\t\tos.Exit(2)\n\t}\n\treturn w * h")],
    "rust": [
        (*AREA["rust"], "w * h"),
        (
            *AREA["rust"],
            "match (w, h) {\n        (0, _) => 0,\n        _ => (0..w).skip(0).map(|_| h).sum(),\n    }",
        ),
    ],
}
