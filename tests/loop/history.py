"""The first day: a real project's past is mined, a real model is retrained on that, and meets later bugs."""

import json
import subprocess
import sys
from contextlib import closing
from functools import partial

from bot.sandboxing import require_sandbox
from bot.settings import read_settings
from review.change.git import open_repository
from review.change.revisions import find_head
from review.common.deadline import Deadline
from review.common.progress import silent
from review.policy import Policy
from tests.loop.routes import environment, home_in
from tests.loop.teams import as_options, kept, paired_gain
from tests.support.forking import CUPPER
from tests.support.repositories import Repo
from training.benchmarks.quality.from_projects import COMMAND, ProjectCases
from training.data.mining import Miner
from training.data.planting import Planter
from training.data.preferences import function_name

_BUGS_IN_A_CHANGE = 12
_TESTS = f"[tests]\ncommand = '{COMMAND}'\nreruns = 1\nexamples = false\n"
_SHARED = _TESTS + "[review]\nmax_findings = 30\n[probes]\nrounds = 0\nown_tests = false\nmutants = 0\n"
GREEN = _SHARED + "differences = true\n[sampling]\ncritics = 2\nedits = 2\n"
# Mutations undo any planted bug that a test shows, so here only the critic and the editor may try.
RED = _SHARED + "units = 0\nvariants = 0\n"
RED += "[sampling]\ncritics = 2\nedits = 2\nretries = 0\nrivals = 0\nunlikely_places = 0\nmutations = 0\n"


def show_history(folder, given):
    """With the same `folder`, it goes on from the last step that ended."""
    home, repo = home_in(folder / "home", given.replies), Repo(folder / "clone")
    if not repo.root.exists():
        subprocess.run(["git", "clone", "--quiet", given.project, repo.root], check=True)
    latest = kept(folder / "latest", lambda: repo.git("rev-parse", "HEAD").strip())

    def cupper(*arguments, **own):
        variables = environment({"CUPPER_HOME": home, "CUPPER_MODEL": given.model, **own})
        done = subprocess.run([CUPPER, *map(str, arguments)], env=variables, stdout=subprocess.PIPE)
        assert done.stdout or not done.returncode, arguments  # a review may be partial
        return done.stdout.decode()

    def mine():
        repo.git("switch", "--detach", given.past)
        sizes = ["--commits", given.commits, "--mutants", given.mutants, "--escaped", 0, "--pulls", 0]
        cupper("data", "mine", "--repo", repo.root, *sizes, "--output", file := folder / "mined.jsonl")
        cupper("feedback", "import", file)
        return sorted({json.loads(line)["function"] for line in file.read_text().splitlines()})

    mined = kept(folder / "mined", mine)
    changes = kept(folder / "changes", lambda: _later_changes(repo, latest, mined, given.bugs))

    def review(change):
        repo.git("switch", "--detach", change["head"])
        options = ["--repo", repo.root, "--base", change["base"], "--format", "json"]
        findings = json.loads(cupper("review", *options, CUPPER_NO_LOG="1"))[
            "findings"
        ]  # or it would be trained on
        return [
            [
                each["evidence"]
                for each in findings
                if each["path"] == path and start <= each["start_line"] <= end
            ]
            for path, start, end in change["functions"]
        ]

    def measure(side):
        labels = {kind: [] for kind in ("hidden", "fixes", "failing")}
        for number, change in enumerate(changes):
            labels[change["kind"]] += kept(folder / f"{side}-{number}", lambda: review(change))  # noqa: B023
        return labels

    before, settings = measure("before"), as_options(given.set)
    [run] = kept(folder / "run", lambda: json.loads(cupper("retrain", "--format", "json", *settings)))
    after = measure("after") if run["result"] == "promoted" else before

    def gain(kind, counts):
        return paired_gain(*([any(map(counts, each)) for each in side[kind]] for side in (before, after)))

    shown, false = gain("hidden", "unverified".__ne__), gain("fixes", bool)
    return {
        "run": run["lines"],
        "reproduced or fixed, where the tests pass": shown,
        "commented on, where the tests pass": gain("hidden", bool),
        "sound changes with a comment": false,
        "sound changes with a reproduced one": gain("fixes", "unverified".__ne__),
        "fixed by the editor, where a test fails": gain("failing", "proven".__eq__),
        "met": shown["after"] >= 1.5 * shown["before"] and shown["gain"] > 0 and false["gain"] <= 0,
    }


def _later_changes(repo, commit, mined, count):
    """Each plants bugs in several functions that mining never met, or else takes them out again."""
    config, changes = require_sandbox(read_settings()), []
    with open_repository(repo.root) as repository:
        miner = Miner(repository, find_head(repository, commit), Policy(), config, Deadline(), silent)
        unmet = [each for each in miner.functions() if function_name(each.path, each.name) not in mined]
        project = ProjectCases(repository, commit, config)
        with closing(Planter(project.verifier, partial(print, file=sys.stderr)).bugs_in(unmet)) as planted:
            for _ in range(0, count, _BUGS_IN_A_CHANGE):
                bugs, broken = _plant_together(planted, project)
                faulty = _with_bugs(bugs)
                sound = {path: project.text(path) for path in faulty}
                fewer = project.tests_without(broken, {test.partition("::")[0] for test in broken})
                functions = [(each.faulty.path, each.faulty.start, each.faulty.end) for each in bugs]
                kinds = [
                    ("hidden", fewer | {".cupper.toml": GREEN}, sound, faulty),
                    ("fixes", fewer | {".cupper.toml": GREEN}, faulty, sound),
                    *[("failing", {".cupper.toml": RED}, sound, faulty)] * (not changes),  # it is the slowest
                ]
                for kind, shared, base, head in kinds:
                    repo.git("switch", "--detach", commit)
                    ends = {"base": repo.commit(shared | base), "head": repo.commit(head)}
                    repo.git("tag", "--force", f"{kind}-{len(changes)}")
                    changes.append({"kind": kind, "functions": functions, **ends})
    return changes


def _plant_together(planted, project):
    """With the tests that they break. Each has a test of its own, and the suite still loads and ends."""
    bugs, broken = [], set()
    for bug in (each for each in planted if each.test.name not in broken):
        is_new = all(each.sound != bug.sound for each in bugs)
        if is_new and (now := project.broken_by(_with_bugs([*bugs, bug]))):
            bugs, broken = [*bugs, bug], now
        if len(bugs) == _BUGS_IN_A_CHANGE:
            break
    return bugs, broken


def _with_bugs(bugs):
    """Each alters one line."""
    files = {each.sound.path: list(each.sound.source.lines) for each in bugs}
    for unit in (each.faulty for each in bugs):
        files[unit.path][unit.start - 1 : unit.end] = unit.lines
    return {path: "".join(f"{line}\n" for line in lines) for path, lines in files.items()}
