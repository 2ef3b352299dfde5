"""The sandbox's real results, recorded the first time that a run sees a job and reused for its twins.

Dozens of tests of posting, output and commands review the same faulty branch. A result is reused only for the
same job on the same files, and the nth such job of a workspace gets the nth result, so a rerun is a real
rerun. Nothing outlives the run.
"""

import hashlib
import os
import pickle
import sys
import tempfile
from collections import Counter
from dataclasses import replace
from functools import cache
from pathlib import Path

from review.sandbox.bubblewrap import Bubblewrap
from review.sandbox.files import entries
from tests.support.once import run_folder

LIVE = "TESTS_LIVE_SANDBOX"  # where this variable is set, every job runs
# Objects follow from the refs. The others hold times and inodes, beside what the refs and files already say.
_UNSTEADY_IN_GIT = {"objects", "logs", "index"}


@cache
def install():
    real_open = Bubblewrap.open

    def open_recorded(sandbox, folder, *arguments, **options):
        workspace = real_open(sandbox, folder, *arguments, **options)
        # Without overlays, the folder still holds what the last job wrote.
        is_live = LIVE in os.environ or not sandbox.has_overlays
        return workspace if is_live else RecordedWorkspace(workspace, sandbox, folder)

    Bubblewrap.open = open_recorded


class RecordedWorkspace:
    def __init__(self, workspace, sandbox, folder):
        self._workspace, self._sandbox, self._folder, self._asked = workspace, sandbox, folder, Counter()

    def __getattr__(self, name):
        return getattr(self._workspace, name)

    def run(self, job, deadline):
        if job.keeps_changes or job.egress or _sees_a_tests_own_files(job):
            return self._workspace.run(job, deadline)
        job = replace(job, warm_key=None, standby=None)  # one that stayed would have no result to record
        key = self._key(job)
        self._asked[key] += 1
        path = run_folder() / f"job-{key}-{self._asked[key]}"
        if path.exists():
            tree, result = pickle.loads(path.read_bytes())
            deadline.check()
            if result.seconds < job.timeout:
                return _moved(result, tree, str(self.places.tree))
        result = self._workspace.run(job, deadline)
        if not result.stopped:
            with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as draft:
                pickle.dump((str(self.places.tree), result), draft)
            Path(draft.name).replace(path)
        return result

    def _key(self, job):
        """Each test's repository has a path of its own, and a time limit follows from measured times."""
        edits = [
            (path, content, getattr(content, "is_executable", None))
            for path, content in sorted(job.files.items())
            if _is_steady(Path(path).parts)
        ]
        rest = replace(job, timeout=0, files={})
        layers = [layer.name for layer in self._workspace.layers]
        seen = ascii((self._sandbox, rest, edits, layers, sorted(_contents(self._folder))))
        return hashlib.sha256(seen.replace(str(self.places.tree), "\0").encode()).hexdigest()


def _sees_a_tests_own_files(job):
    """Those could change, unlike the machine's programs and what was made once for the run."""
    paths = [*job.view.readable, *job.view.borrowed.values()]
    temporary = [path for path in paths if path.is_relative_to(run_folder().parent)]
    # A checkout, and with it the pytest that Cupper lends, may be among the temporary files too.
    return any(not any(map(path.is_relative_to, (run_folder(), sys.prefix))) for path in temporary)


def _is_steady(parts):
    return ".git" not in parts or not _UNSTEADY_IN_GIT & set(parts[parts.index(".git") :])


def _contents(folder):
    for entry in entries(folder):
        path = Path(entry.path)
        parts = path.relative_to(folder).parts
        if not _is_steady(parts):
            continue
        content = (
            bytes(path.readlink()) if entry.is_symlink() else path.read_bytes() if entry.is_file() else b""
        )
        yield parts, entry.stat(follow_symlinks=False).st_mode, content


def _moved(result, old, new):
    outputs = {
        name: data.replace(os.fsencode(old), os.fsencode(new)) for name, data in result.outputs.items()
    }
    return replace(result, output=result.output.replace(old, new), outputs=outputs)
