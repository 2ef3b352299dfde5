"""The App under duplicated, late deliveries, kills and a failing GitHub: `python -m tests.soak --help`."""

import argparse
import json
import signal
import sys
import tempfile
from pathlib import Path

from tests.soak.run import Size, soak

parser = argparse.ArgumentParser(prog="python -m tests.soak", description=__doc__)
parser.add_argument("--database", choices=["sqlite", "postgresql"], default="sqlite")
parser.add_argument("--pulls", type=int, default=100)
parser.add_argument("--deliveries", type=int, default=1000)
parser.add_argument("--seconds", type=float, default=300, help="over which the events are spread")
parser.add_argument("--kill-every", type=float, default=15, metavar="SECONDS")
parser.add_argument("--calm", action="store_true", help="no kills and no faults")
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--keep", type=Path, metavar="DIR", help="leave the logs and repositories here")
given = parser.parse_args()
signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that its processes are ended too

with tempfile.TemporaryDirectory(prefix="soak-") as scratch:
    size = Size(given.pulls, given.deliveries, given.seconds, given.kill_every)
    report = soak(given.keep or Path(scratch), given.database, size, given.seed, given.calm)
print(json.dumps(report, indent=2))
sys.exit(bool(report["violations"]))
