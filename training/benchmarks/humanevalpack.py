"""HumanEvalFix tasks as small projects, each with its solution apart from its tests."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from review.change.fix import FileEdit, Fix
from review.change.revisions import find_head
from review.common.errors import InputError
from review.policy import ChecksPolicy
from review.verify.sandbox_config import SandboxConfig
from training.benchmarks.trials import Trial, run_trial
from training.data.tables import read_table
from training.scratch import repository_of

TIMEOUT = 20
_DEBIAN_CRATES = Path("/usr/share/cargo/registry")
_CRATES = {"rand": ("0.8", r"\brand::"), "regex": ("1", r"\bRegex\b"), "md5": ("0.7", r"\bmd5::")}
# The two calls that the tasks make of testify, so that no module has to be fetched.
_GO_ASSERT = """package assert

import (
	"reflect"
	"testing"
)

type Assertions struct{ t *testing.T }

func New(t *testing.T) Assertions { return Assertions{t} }

func (a Assertions) Equal(expected, actual interface{}, notes ...interface{}) {
	if !reflect.DeepEqual(expected, actual) {
		a.t.Errorf("expected %v, got %v", expected, actual)
	}
}
"""


class Task(BaseModel):
    task_id: str
    prompt: str
    canonical_solution: str
    buggy_solution: str
    test: str
    test_setup: str = ""
    example_test: str = ""
    entry_point: str = ""

    @property
    def number(self) -> int:
        return int("".join(filter(str.isdecimal, self.task_id.rpartition("/")[2])) or 0)


@dataclass(frozen=True)
class Layout:
    path: str
    solution: str
    other_files: dict[str, str]
    command: str | None = None  # None leaves it to detection


def _python(task: Task, body: str) -> Layout:
    test = f"from solution import *\n\n\ndef test_solution():\n    exec({task.test!r}, globals())\n"
    return Layout("solution.py", task.prompt + body, {"test_solution.py": test})


def python_tests(task: Task, checks: str) -> str:
    """As a person would keep them, so that a failure shows its assertion."""
    helper, name = re.sub(r"^check\(.*\)\s*$", "", checks, flags=re.MULTILINE).strip(), task.entry_point
    return f"from solution import *\n\n\n{helper}\n\n\ndef test_{name}():\n    check({name})\n"


def _javascript(task: Task, body: str) -> Layout:
    test = (
        "console.assert = require('node:assert');  // as it stands, it only prints\n"
        "const solution = require('node:fs').readFileSync(require.resolve('./solution.js'), 'utf8');\n"
        f"require('node:test')('solution', () => {{ eval(solution + '\\n;' + {json.dumps(task.test)}); }});\n"
    )
    packages = dict.fromkeys(re.findall(r"require\('([\w-]+)'\)", task.prompt + task.canonical_solution), "*")
    manifest = json.dumps({"scripts": {"test": "node --test"}, "dependencies": packages})
    return Layout("solution.js", task.prompt + body, {"solution.test.js": test, "package.json": manifest})


def _go(task: Task, body: str) -> Layout:
    def with_imports(code: str) -> str:
        """Go refuses both a missing import and an unused one, and the tasks have both."""
        code = re.sub(r"import \(.*?\)|package main", "", code, flags=re.DOTALL)
        bare = re.sub(r"//.*", "", code)
        known = "bytes crypto/md5 fmt math math/rand regexp sort strconv strings testing time task/assert"
        used = [name for name in known.split() if re.search(rf"\b{name.rpartition('/')[2]}\.[A-Z]", bare)]
        return "package task\n" + "".join(f'import "{name}"\n' for name in used) + code

    files = {
        "go.mod": "module task\n\ngo 1.18\n",
        "assert/assert.go": _GO_ASSERT,
        "solution_test.go": with_imports(task.test),
    }
    return Layout("solution.go", with_imports(task.prompt + body), files)


def _java(task: Task, body: str) -> Layout:
    imports = "".join(re.findall(r"^import .*\n", task.prompt, re.MULTILINE))
    command = "javac -J-XX:TieredStopAtLevel=1 -d out Solution.java test/Main.java && java -cp out Main"
    return Layout("Solution.java", task.prompt + body, {"test/Main.java": imports + task.test}, command)


def _cpp(task: Task, body: str) -> Layout:
    headers = "".join(f"#include <{name}>\n" for name in ("algorithm", "math.h", "stdlib.h", "string"))
    command = f"g++ -w -o check test.cpp{' -lcrypto' if 'openssl' in task.prompt else ''} && ./check"
    test = f'{headers}#include "solution.cpp"\n{task.test}'
    return Layout("solution.cpp", task.prompt + body, {"test.cpp": test}, command)


def _rust(task: Task, body: str) -> Layout:
    code = task.canonical_solution + task.buggy_solution + task.test
    crates = {name: version for name, (version, use) in _CRATES.items() if re.search(use, code)}
    unused = "|".join(_CRATES.keys() - crates.keys())
    prompt = re.sub(rf"^use ({unused})\b.*\n", "", task.prompt, flags=re.MULTILINE)
    manifest = '[package]\nname = "task"\nversion = "0.1.0"\nedition = "2021"\n[lib]\ndoctest = false\n'
    files = {
        "Cargo.toml": manifest + "".join(f'[dependencies.{n}]\nversion = "{v}"\n' for n, v in crates.items())
    }
    if crates and _DEBIAN_CRATES.is_dir():
        files[".cargo/config.toml"] = (
            f'source.crates-io.replace-with = "debian"\nsource.debian.directory = "{_DEBIAN_CRATES}"\n'
        )
    return Layout("src/lib.rs", prompt + body + task.test, files)


LAYOUTS: dict[str, Callable[[Task, str], Layout]] = {
    "python": _python,
    "js": _javascript,
    "go": _go,
    "java": _java,
    "cpp": _cpp,
    "rust": _rust,
}


def read_tasks(folder: Path, language: str) -> Iterator[Task]:
    path = folder / f"{language}.jsonl"
    if not path.is_file():
        raise InputError(f"{path} does not exist")
    return (line.read_as(Task) for line in read_table(str(path)))


def try_task(language: str, task: Task, expected: str, reruns: int, sandbox_config: SandboxConfig) -> Trial:
    """The correct solution as a patch should be proven; the buggy one, on correct code, rejected."""
    correct, buggy = (
        LAYOUTS[language](task, body) for body in (task.canonical_solution, task.buggy_solution)
    )
    head, patched = (buggy, correct) if expected == "proven" else (correct, buggy)
    with repository_of({head.path: head.solution, **head.other_files}) as repository:
        fix = Fix(
            find_head(repository).tree,
            (FileEdit(head.path, head.solution.encode(), patched.solution.encode()),),
        )
        policy = ChecksPolicy(command=head.command, timeout=TIMEOUT, reruns=reruns)
        return run_trial(language, task.task_id, expected, repository, fix, policy, sandbox_config)
