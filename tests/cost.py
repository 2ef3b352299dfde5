"""What a review costs, in runs of the project's own suite: `python -m tests.cost CLONE PATH:LINE OLD NEW`.

PATH:LINE is a statement in a Python function, and a test must fail with NEW in place of OLD there. The model
is scripted and answers at once. Each review is a whole `cupper review`, from the start of its process. The
clone must need no `.cupper.toml`.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bot.cli.target import local_policy
from bot.sandboxing import configure_sandbox
from bot.settings import read_settings
from review.change.git import open_repository
from review.change.revisions import find_head
from review.change.source import Source
from review.change.syntax import outline
from review.common.deadline import Deadline
from review.verify.verifier import Verifier
from tests.support.model_server import ModelServer, edit
from tests.support.repositories import Repo


def bare_seconds(repo, path):
    """Of the command alone, in the sandbox."""
    with open_repository(repo.root) as repository:
        tests, config = (
            local_policy(repository).tests,
            configure_sandbox("bwrap", read_settings(), repository),
        )
        verifier = Verifier(repository, find_head(repository).tree, None, tests, config, Deadline())
        [whole] = verifier.suites_for(path)
        result = whole.suite.shell("\n".join([*whole.suite.preamble, whole.suite.command]), {})
    print(f"A bare run: {result.seconds:.1f} s; {result.last_words[-100:]}", flush=True)
    return result.seconds


def timed_review(repo, model):
    """Its seconds, those until its first finding could be posted, and its findings' labels."""
    command = [Path(sys.executable).with_name("cupper"), "review", "--base", "bench-base", "--format", "json"]
    started, first = time.monotonic(), None
    with (
        tempfile.TemporaryFile() as output,
        subprocess.Popen(
            [*command, "--endpoint", model.url],
            cwd=repo.root,
            stdout=output,
            stderr=subprocess.PIPE,
            text=True,
        ) as process,
    ):
        for line in process.stderr:
            print(f"    {line.rstrip()[:200]}", file=sys.stderr)
            if first is None and re.search(r"Found while the rest of the tests runs: [1-9]", line):
                first = time.monotonic() - started
        process.wait()
        output.seek(0)
        result = json.load(output)
    print(*(f"    {each}" for each in (*result["problems"], *result["notes"])), sep="\n", file=sys.stderr)
    seconds = time.monotonic() - started  # where nothing came early, a finding comes at the end
    return (
        seconds,
        first or (seconds if result["findings"] else None),
        [each["evidence"] for each in result["findings"]],
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("clone", "place", "old", "new"):
        parser.add_argument(name)
    parser.add_argument("--only", action="append", choices=["green", "fix", "push"])
    arguments = parser.parse_args()
    wanted, (path, _, number) = arguments.only or ["green", "fix", "push"], arguments.place.partition(":")
    os.environ["CUPPER_NO_LOG"] = "1"
    with tempfile.TemporaryDirectory() as folder, ModelServer() as model:
        subprocess.run(["git", "clone", "--quiet", arguments.clone, folder], check=True)
        repo, number = Repo(folder), int(number)
        # Of today, or the base would get other dependencies than the changes, and a tree that has no record.
        repo.commit({"bench.md": f"{time.time()}\n"})
        repo.git("branch", "bench-base")
        source = Source(path, repo.read(path))
        line = source.lines[number - 1]
        filler = line[: len(line) - len(line.lstrip())] + "pass"
        start = max(each.start for each in outline(source).definitions if each.start < number <= each.end)
        model.be_strong().editor = edit(number - start + 3, line)
        bare = bare_seconds(repo, path)

        def measure(title, *lines):
            repo.commit({path: source.replaced(number, number, list(lines))})
            seconds, first, labels = timed_review(repo, model)
            found = f"; the first finding after {first:.1f} s, {first / bare:.2f}" if first else ""
            print(
                f"{title}: {seconds:.1f} s, {seconds / bare:.2f} runs{found}; findings: {labels}", flush=True
            )

        measure("A green change, with no record", filler, line)
        repo.git("branch", "--force", "bench-base")  # as if merged, so that the base has a record
        if "green" in wanted:
            measure("A green change", filler, filler, line)
        if "fix" in wanted:
            repo.git("reset", "--hard", "bench-base")
            measure("A proven fix", filler, filler, line.replace(arguments.old, arguments.new, 1))
        if "push" in wanted:
            repo.git("reset", "--hard", "bench-base")
            repo.write(
                {".git/info/exclude": ".cupper.toml\n", ".cupper.toml": '[tests]\nscope = "affected"\n'}
            )
            measure("The first push, with the affected tests alone", filler, filler, line)
            measure("A later push", filler, filler, filler, line)


if __name__ == "__main__":
    main()
