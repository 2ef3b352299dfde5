"""A maintainer accepts the right edits and rejects the wrong ones, and a real editor is retrained on that."""

import ast
import subprocess
import time
from contextlib import ExitStack
from random import Random

from bot.cache import FolderCache
from tests.loop.flaws import buggy_functions
from tests.loop.routes import ByCommand
from tests.loop.server import WithEditor
from tests.loop.teams import around_retraining, clone_in, kept, paired_gain, variables_for
from tests.support.command import cupper_in_process

TO_VOTE_ON, TO_MEASURE_ON, IN_A_CHANGE = 300, 40, 10
POLICY = """\
[review]
min_confidence = 0
hold_above = 1
max_findings = 30
suggest_unverified = true  # these functions have no tests
[sampling]
critics = 1
edits = 1  # the likeliest
[probes]
rounds = 0
units = 0
own_tests = false
"""
SETTINGS = ['roles=["editor"]', "epochs=3"]


def show_editor(folder, given):
    """With the same `folder`, it goes on from the last step that ended."""
    (seen, unseen), random = buggy_functions(TO_VOTE_ON, TO_MEASURE_ON), Random(0)
    offers = {each.name: random.choice([each.sound, each.mistaken]) for each in seen}
    with ExitStack() as stack:
        model = stack.enter_context(
            WithEditor(given.model, seen + unseen, FolderCache(given.replies), offers)
        )
        route = ByCommand(stack, folder, variables_for(model, given, SETTINGS), given.replies)
        repo = clone_in(folder, POLICY)

        def changes(functions):
            for start in range(0, len(functions), IN_A_CHANGE):
                own = functions[start : start + IN_A_CHANGE]
                repo.git("switch", "--create", branch := f"change-{time.time_ns()}", "main")
                repo.commit({f"{each.name}_.py": each.code for each in own})
                yield branch, own

        def vote():
            likes = []
            for branch, functions in changes(seen):
                sound = {each.name: each.sound for each in functions}
                for name, _, cast in route.review(repo, branch):
                    likes.append(offers[name] == sound[name])
                    cast(likes[-1], "voting-account")
            return {"votes": len(likes), "likes": sum(likes)}

        def measure():
            return [edit for _, functions in changes(unseen) for edit in _edits(repo, functions)]

        votes = kept(folder / "votes", vote)
        before, run, after = around_retraining(folder, measure, route)

    def gain(counts):
        return paired_gain(*([counts(each) for each in side] for side in (before, after)))

    right, wrong = gain("right".__eq__), gain("wrong".__eq__)
    is_met = right["95% interval"][0] > 0
    return {"votes": votes, "run": run, "right edits": right, "wrong edits": wrong, "met": is_met}


def _edits(repo, functions):
    """What a review offers for each: an edit that restores the sound function, another one, or none."""
    run = cupper_in_process("review", "--repo", repo.root, "--format", "json", CUPPER_NO_LOG="1")
    patches = {each["path"]: each["fix"]["patch"] for each in run.json["findings"] if each["fix"]}
    for each in functions:
        if (patch := patches.get(path := f"{each.name}_.py")) is None:
            yield "none"
            continue
        subprocess.run(["git", "apply"], input=patch.encode(), cwd=repo.root, check=True)
        yield "right" if ast.dump(ast.parse(repo.read(path))) == ast.dump(ast.parse(each.sound)) else "wrong"
        repo.git("restore", path)
