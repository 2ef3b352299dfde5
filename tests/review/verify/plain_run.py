"""Runs every unittest case below the current folder, each alone in a process, and prints what happened.

It shares no code with Cupper, so that labels can be held against it.
"""

import importlib
import json
import os
import sys
import unittest
from pathlib import Path


class Result(unittest.TestResult):
    def __init__(self):
        super().__init__()
        self.subtests = []

    def addSubTest(self, test, subtest, error):
        super().addSubTest(test, subtest, error)
        self.subtests.append(error is None)


def run_alone(case):
    reader, writer = os.pipe()
    if os.fork() == 0:
        result, lines = Result(), set()

        def trace(frame, event, argument):
            lines.add((Path(frame.f_code.co_filename).name, frame.f_lineno))
            return trace if frame.f_code.co_filename.startswith(str(Path.cwd())) else None

        sys.settrace(trace)
        case.run(result)
        sys.settrace(None)
        passed = not (result.failures or result.errors or result.expectedFailures)
        own = sorted(line for name, line in lines if name == "core.py")
        os.write(writer, json.dumps({"passed": passed, "subtests": result.subtests, "lines": own}).encode())
        os._exit(0)
    os.close(writer)
    os.wait()
    with os.fdopen(reader) as report:
        return json.loads(report.read() or '{"passed": false, "subtests": [], "lines": []}')


if __name__ == "__main__":
    results = {}
    sys.path[:0] = [str(path.parent.resolve()) for path in Path().rglob("*.py")]
    for path in sorted([*Path().rglob("test_*.py"), *Path().rglob("check_*.py")]):
        try:
            module = importlib.import_module(path.stem)
        except ImportError:
            continue
        for suite in unittest.defaultTestLoader.loadTestsFromModule(module):
            results |= {case.id(): run_alone(case) for case in suite}
    print(json.dumps(results))
