"""A review's time and memory with ten times the files, the tests or the comments: `python -m tests.growth`.

Each review is a whole `cupper review --pr --post` of a generated project, against the fake GitHub. Its change
breaks a test, which a scripted model fixes at once, and draws an opinion on each of its other functions.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from tests.support.github import NAME, FakeGitHub
from tests.support.model_server import ModelServer, about, comment, edit
from tests.support.repositories import Repo

USUAL = {"files": 500, "tests": 500, "comments": 3}  # Cupper's comments; people have made ten times as many
TESTS_IN_A_FILE = 10


def project(files, tests):
    made = {
        f"app/part{n // 50}/m{n}.py": f"def price{n}(count):\n    return count * {n + 3}\n"
        for n in range(files)
    }
    for n in range(tests // TESTS_IN_A_FILE):
        module = n % files
        cases = (
            f"\n\ndef test_{case}():\n    time.sleep(0.005)\n"
            f"    assert price({case}) == {case * (module + 3)}\n"
            for case in range(TESTS_IN_A_FILE)
        )
        imports = f"import time\n\nfrom app.part{module // 50}.m{module} import price{module} as price\n"
        made[f"tests/test_m{n}.py"] = imports + "".join(cases)
    return made | {".cupper.toml": "[review]\nmax_findings = 30\n"}


def measure(files, tests, comments):
    """Seconds, and the peak memory of Cupper's own process in MiB."""
    with (
        tempfile.TemporaryDirectory() as folder,
        FakeGitHub(Path(folder, "hub")) as github,
        ModelServer() as model,
    ):
        change = {"app/part0/m0.py": "def price0(count):\n    each = 3\n    return count + each\n"}
        change |= {
            f"app/new{n}.py": f"def double{n}(x):\n    return {n + 2} * x\n" for n in range(comments - 1)
        }
        pull = github.project().open(Repo.create(Path(folder, "repo")).branch(project(files, tests), change))
        for number in range(10 * comments):
            pull.say_at("app/part0/m0.py", 2, f"Remark {number}")
        model.editor = about("count + each", edit(3, "return count * each"), edit(2, "return x + x"))
        model.critic = about("def double", comment(2, "readability", "Name the factor."))
        command = [
            Path(sys.executable).with_name("cupper"),
            "review",
            "--pr",
            f"{github.origin}/{NAME}/pull/1",
        ]
        command += ["--post", "--endpoint", model.url, "--format", "json", "--no-cache"]
        variables = os.environ | github.variables | {"CUPPER_NO_LOG": "1"}
        started, peak = time.monotonic(), 0
        with Path(folder, "result").open("w+") as output:
            process = psutil.Popen(
                command, cwd=folder, env=variables, stdout=output, stderr=subprocess.DEVNULL
            )
            while process.poll() is None:
                with suppress(psutil.Error):
                    peak = max(peak, process.memory_info().rss)
                time.sleep(0.05)
            output.seek(0)
            result = json.load(output)
        labels = [each["evidence"] for each in result["findings"]]
        assert (result["status"], labels.count("proven"), len(labels)) == ("complete", 1, comments), result
        return time.monotonic() - started, peak / 2**20


def main():
    seconds, memory = measure(**USUAL)
    print(f"{USUAL}: {seconds:.1f} s, {memory:.0f} MiB", flush=True)
    for grown in (["files"], ["tests"], ["comments"], list(USUAL)):
        longer, larger = measure(**USUAL | {name: 10 * USUAL[name] for name in grown})
        print(
            f"Ten times the {', '.join(grown)}: {longer / seconds:.1f} times the time, "
            f"{larger / memory:.1f} times the memory",
            flush=True,
        )


if __name__ == "__main__":
    main()
