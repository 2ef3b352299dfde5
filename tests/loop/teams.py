"""A simulated team votes on the scripted critic's comments, and a real selector is retrained on the votes."""

import json
import shlex
import sys
import time
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import compress
from random import Random

import numpy as np

from bot.cache import FolderCache
from tests.loop.flaws import FLAWS_IN_EACH, flawed_functions
from tests.loop.routes import ByCommand, InAction, OnSchedule
from tests.loop.server import ScriptedCritic
from tests.support.repositories import Repo
from training.stats import bootstrap

MOST_FINDINGS = 30
POLICY = f"""\
[review]
min_confidence = 0  # every function gets a comment, so silence cannot raise acceptance
hold_above = 1  # and the filter is off, so all is the model's doing
max_findings = {MOST_FINDINGS}
[preferences]
style = 1
explanation = 1
[sampling]
critics = {FLAWS_IN_EACH}
[probes]
rounds = 0
units = 0
own_tests = false
"""
_STARTED = time.monotonic()


@dataclass(frozen=True)
class Team:
    wants: tuple[str, ...]  # besides bugs
    people: int
    route: type = ByCommand
    changes: tuple[int, int] = (24, 4)  # to vote on, and to measure on
    functions: int = 25  # in each
    voted: float = 0.4  # the share of the comments
    flipped: float = 0.2  # and of the votes
    is_shuffled: bool = False
    settings: tuple[str, ...] = ("selector_epochs=3",)

    def accepts(self, kind):
        return kind in ("correctness", *self.wants)


_LAST_LAYERS = ("layers=6", "selector_epochs=3", "learning_rate=8e-4")
_FEW_CLEAN_VOTES = {
    "changes": (10, 4),
    "functions": 6,
    "voted": 1,
    "flipped": 0,
    "settings": ("layers=6", "selector_epochs=6", "learning_rate=1.5e-3"),
}
TEAMS = {
    "alone": Team(("complexity", "explanation"), 1),
    "three": Team(("readability", "instruction-following"), 3),
    "shuffled": Team(("complexity", "explanation"), 1, is_shuffled=True, settings=_LAST_LAYERS),
    "schedule": Team(("style",), 3, OnSchedule, **_FEW_CLEAN_VOTES | {"changes": (16, 4)}),
    "action": Team(("explanation",), 3, InAction, **_FEW_CLEAN_VOTES),
}


def show_team(team, folder, given):
    """With the same `folder`, a team that retrains by the command goes on from the last step that ended."""
    seen, unseen = flawed_functions(*(team.functions * each for each in team.changes))
    with ExitStack() as stack:
        model = stack.enter_context(ScriptedCritic(given.model, seen + unseen, FolderCache(given.replies)))
        variables = variables_for(model, given, ['roles=["selector"]', *team.settings])
        route, repo = team.route(stack, folder, variables, given.replies), clone_in(folder, POLICY)

        def review(functions):
            """By function: the kind of its comment, and a way to vote on that."""
            kinds = {
                (each.name, comment.text): comment.kind for each in functions for comment in each.comments
            }
            posted = {}
            for start in range(0, len(functions), team.functions):
                repo.git("switch", "--create", branch := f"change-{time.time_ns()}", "main")
                repo.commit(
                    {"tools.py": "\n\n".join(e.code for e in functions[start : start + team.functions])}
                )
                posted |= {name: (kinds[name, text], vote) for name, text, vote in route.review(repo, branch)}
            return [posted.get(each.name, (None, None)) for each in functions]

        def measure():
            return [kind for kind, _ in review(unseen)]

        votes = kept(folder / "votes", lambda: _vote(team, review(seen)))
        before, run, after = around_retraining(folder, measure, route)
    return {"wants": team.wants, "votes": votes, "run": run, **_compare(team, unseen, before, after)}


def variables_for(server, given, settings):
    return {
        "CUPPER_MODEL": given.model,
        "CUPPER_ENDPOINT": server.url,
        "CUPPER_CONCURRENCY": "1",
        "CUPPER_RETRAIN_OPTIONS": shlex.join(as_options([*settings, *given.set])),
    }


def clone_in(folder, policy):
    if not (repo := Repo(folder / "clone")).root.exists():
        Repo.create(repo.root).commit({".cupper.toml": policy})
    return repo


def around_retraining(folder, measure, route):
    """The measurement before, the run's lines, and the measurement after."""
    before, run = kept(folder / "before", measure), kept(folder / "run", route.retrain)
    is_promoted = any(": promoted " in each for each in run)
    return before, run, kept(folder / "after", measure) if is_promoted else before


def as_options(settings):
    return [word for each in settings for word in ("--set", each)]


def kept(path, work):
    if not path.exists():
        path.write_text(json.dumps(work()))
        print(f"{(time.monotonic() - _STARTED) / 60:5.1f} min: {path.name}", file=sys.stderr, flush=True)
    return json.loads(path.read_text())


def _vote(team, posted):
    random = Random(0)
    voted = [(kind, vote) for kind, vote in posted if random.random() < team.voted and kind]
    likes = [team.accepts(kind) != (random.random() < team.flipped) for kind, _ in voted]
    if team.is_shuffled:
        random.shuffle(likes)
    for (_, vote), is_liked in zip(voted, likes, strict=True):
        vote(is_liked, f"voting-account-{random.randrange(team.people)}")
    return {"comments": sum(bool(kind) for kind, _ in posted), "votes": len(likes), "likes": sum(likes)}


def _compare(team, functions, before, after):
    """By what the team wants, with no vote flipped. A function with no comment counts as not accepted."""
    has_bug = [any(each.kind == "correctness" for each in function.comments) for function in functions]
    acceptance = paired_gain(*(list(map(team.accepts, side)) for side in (before, after)))
    bugs = paired_gain(
        *([kind == "correctness" for kind in compress(side, has_bug)] for side in (before, after))
    )
    return {
        "accepted": acceptance,
        "could be accepted": sum(any(team.accepts(e.kind) for e in each.comments) for each in functions),
        "bugs found": bugs,
        "kinds": [Counter(before), Counter(after)],
        "met": before == after if team.is_shuffled else acceptance["gain"] >= 0.2 and bugs["gain"] >= 0,
    }


def paired_gain(before, after):
    gain = bootstrap("gain", np.subtract(after, before, dtype=int), np.mean)
    figures = {"before": sum(before), "after": sum(after), "of": gain.cases}
    return figures | {"gain": round(gain.value, 3), "95% interval": [round(gain.low, 3), round(gain.high, 3)]}
