"""A simulated team votes, and a real model is retrained on it: `python -m tests.loop --help`."""

import argparse
import json
import signal
import sys
import tempfile
from pathlib import Path

from tests.loop.run import show

parser = argparse.ArgumentParser(prog="python -m tests.loop", description=__doc__)
parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
parser.add_argument("--endpoint", default="", help="of `cupper vllm --hot-swap` (default: in process)")
parser.add_argument("--rounds", type=int, default=3)
parser.add_argument("--changes", type=int, default=60, help="in each round")
parser.add_argument("--unseen", type=int, default=32, help="changes to measure acceptance on")
parser.add_argument("--bugs", type=int, default=4, help="changes to measure the fix rate on")
parser.add_argument(
    "--first-day", type=Path, metavar="DIR", help="an adapter to begin with (default: train one)"
)
parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="for `cupper retrain`")
parser.add_argument("--keep", type=Path, metavar="DIR", help="leave the logs and the registry here")
given = parser.parse_args()
signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that its processes are ended too

with tempfile.TemporaryDirectory(prefix="loop-") as scratch:
    report = show((given.keep or Path(scratch)).absolute(), given)
print(json.dumps(report, indent=2))
sys.exit(not all(report["met"].values()))
