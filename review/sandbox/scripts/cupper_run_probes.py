"""Runs probes, each in a process of its own. It runs in the reviewed project's interpreter.

A script is forked from a bare interpreter. A test is forked from the project's test runner, once that has
loaded its settings and migrated its databases, so that those are paid for once.
"""

from __future__ import annotations

import importlib
import json
import os
import signal
import sys
import tempfile
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO, Any, Callable, NoReturn  # noqa: UP035 (Python 3.8)

from cupper_probe_frames import ORDER, PROBE_FILE, TREE
from cupper_probe_watcher import MAX_OUTPUT, Watcher

SEAL = os.urandom(16).hex()  # a report without it is one that the probe wrote
VARIABLES, FOLDER = dict(os.environ), Path.cwd()
TESTS = {int(number): test for number, test in ORDER["tests"].items()}
RESULTS: list[dict[str, Any]] = [{} for _ in ORDER["probes"]]
_MAX_LAST_WORDS = 800
_own_modules: list[object] = []

Send = Callable[["dict[str, Any]"], None]


def hide_own_modules() -> None:
    """No probe may import these, and their globals must outlive that."""
    names = [name for name in sys.modules if name.startswith("cupper_") or name == "__main__"]
    _own_modules.extend(sys.modules.pop(name) for name in names)
    sys.modules["__main__"] = type(sys)("__main__")  # where pickle and dataclasses look for a class
    sys.path[0] = str(Path.cwd())


def run_script(number: int, send: Send) -> None:
    hide_own_modules()
    sys.argv = ["probe.py"]
    compiled = compile(ORDER["probes"][number], PROBE_FILE, "exec", dont_inherit=True)
    watcher = Watcher(send)
    watcher.watch_probe(PROBE_FILE, send)
    try:
        exec(compiled, vars(sys.modules["__main__"]))
    except BaseException as error:
        if not (isinstance(error, SystemExit) and not error.code):
            watcher.report(error)
    watcher.report()


def run_tests() -> None:
    start = ORDER["runner"]
    runner = importlib.import_module(f"cupper_probe_{start['kind']}")
    os.chdir(start["directory"])
    hide_own_modules()
    # The runner keeps these streams, so what it prints is no probe's output.
    log = sys.stdout = sys.stderr = tempfile.TemporaryFile("w+", errors="replace")  # noqa: SIM115
    watcher = Watcher(lambda facts: record({n: {**facts, "fails_in_set_up": True} for n in TESTS}))

    def serve(run: Callable[[Path, list[str]], bool]) -> NoReturn:
        close_connections()
        log.flush()
        run_each(list(TESTS), partial(run_test, watcher, run))
        os._exit(0)

    files = [Path(TREE, test["file"]) for test in TESTS.values()]
    for file in files:
        file.parent.mkdir(parents=True, exist_ok=True)  # the base may lack it
    try:
        runner.start(start, files, serve, watcher)
    except Exception as error:
        watcher.report(error)
    except SystemExit:
        pass
    log.seek(0)
    watcher.finish(error=f"SystemExit: the test runner ended with: {log.read().strip()[-_MAX_LAST_WORDS:]}")


def run_test(watcher: Watcher, run: Callable[[Path, list[str]], bool], number: int, send: Send) -> None:
    file = Path(TREE, TESTS[number]["file"])
    for stale in file.parent.glob(f"__pycache__/{file.stem}.*"):
        stale.unlink()
    file.write_text(ORDER["probes"][number], encoding="utf-8")
    importlib.invalidate_caches()
    sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__
    watcher.watch_probe(str(file), send)
    try:
        if not run(file, TESTS[number]["names"]):
            watcher.report(LookupError("the project's runner finds no test in it"))
    except BaseException as error:
        watcher.report(error)
    watcher.report()


def close_connections() -> None:
    """Two processes cannot share one. A database in memory stays open, and each probe gets a copy."""
    if "django.db" in sys.modules and sys.modules["django.conf"].settings.configured:
        for connection in sys.modules["django.db"].connections.all():
            connection.close()
            with suppress(Exception):  # only PostgreSQL's has a pool
                connection.close_pool()


def run_each(numbers: list[int], run: Callable[[int, Send], None]) -> None:
    """Each finds the services as the first did."""
    for number in numbers:
        is_last = number == max(TESTS or numbers)
        if number == numbers[0] and not is_last:
            shell(ORDER["save_services"])
        record({number: run_apart(partial(run, number))})
        if not is_last:
            shell(ORDER["restore_services"])


def shell(script: str) -> None:
    words = ["sh", "-c", f'exec >/dev/null 2>&1; cd "$0"\n{script}', str(FOLDER)]
    if script and os.spawnve(os.P_WAIT, "/bin/sh", words, VARIABLES):
        os._exit(1)  # the remaining probes did not run


def run_apart(run: Callable[[Send], None]) -> dict[str, Any]:
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as report:
        process = os.fork()
        if process == 0:
            try:
                os.setsid()
                os.dup2(output.fileno(), 1)
                silence(2)
                run(partial(send_sealed, report))
            finally:
                os._exit(0)
        wait_for(process)
        output.seek(0)
        report.seek(0)
        facts: dict[str, Any] = {}
        with suppress(ValueError):
            facts = json.loads(report.read().partition(SEAL.encode())[2])
        return {**facts, "output": output.read(MAX_OUTPUT).decode(errors="replace")}


def send_sealed(report: IO[bytes], facts: dict[str, Any]) -> None:
    os.write(report.fileno(), (SEAL + json.dumps(facts)).encode())
    silence(1)


def silence(descriptor: int) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)


def wait_for(process: int) -> None:
    limit = time.monotonic() + ORDER["patience"]
    while os.waitpid(process, os.WNOHANG) == (0, 0) and time.monotonic() < limit:
        time.sleep(0.005)
    with suppress(OSError):
        os.killpg(process, signal.SIGKILL)


def record(results: dict[int, dict[str, Any]]) -> None:
    for number, result in results.items():
        RESULTS[number] = result
    # Whole, over anything that a probe put there.
    Path(ORDER["report"]).write_text("".join(json.dumps(each) + "\n" for each in RESULTS))


if __name__ == "__main__":
    run_each([number for number in range(len(RESULTS)) if number not in TESTS], run_script)
    if TESTS:
        run_tests()
