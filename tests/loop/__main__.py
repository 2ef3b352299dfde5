"""A real model is retrained for a simulated team, or from a mined project: `python -m tests.loop --help`."""

import argparse
import json
import signal
import sys
import tempfile
from functools import partial
from pathlib import Path

from tests.loop.editing import show_editor
from tests.loop.history import show_history
from tests.loop.teams import TEAMS, show_team

# For one core. A GPU needs none of these.
SMALL = ["regression_bugs=4", "samples=2"]

parser = argparse.ArgumentParser(prog="python -m tests.loop", description=__doc__)
parser.add_argument("show", choices=[*TEAMS, "editor", "history"])
parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
parser.add_argument("--set", action="append", default=SMALL, metavar="KEY=VALUE", help="for `cupper retrain`")
parser.add_argument("--replies", type=Path, metavar="DIR", help="keep the model's replies for other runs")
parser.add_argument("--keep", type=Path, metavar="DIR", help="leave the logs and the registry here")
history = parser.add_argument_group("history")
history.add_argument("--project", type=Path, help="a clone of a Python project")
history.add_argument("--past", default="HEAD~100", metavar="COMMIT", help="where it is mined")
for name, default in (("commits", 10), ("mutants", 100), ("bugs", 24)):
    history.add_argument(f"--{name}", type=int, default=default, metavar="N")
given = parser.parse_args()
if given.show == "history" and not given.project:
    parser.error("history needs --project")
signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that its processes are ended too

with tempfile.TemporaryDirectory(prefix="loop-") as scratch:
    folder = (given.keep or Path(scratch)).absolute()
    given.replies = (given.replies or folder / "replies").absolute()
    for each in (folder, given.replies):
        each.mkdir(parents=True, exist_ok=True)
    shows = {name: partial(show_team, team) for name, team in TEAMS.items()}
    report = (shows | {"editor": show_editor, "history": show_history})[given.show](folder, given)
print(json.dumps(report, indent=2))
sys.exit(not report["met"])
