"""Jobs that stay after their run, so that later runs of the same tests skip the runner's start-up."""

import json
import os
import shlex
import stat
import threading
import time
from base64 import b64encode
from collections.abc import Hashable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from dataclasses import replace

from pydantic import Base64Bytes, TypeAdapter, ValidationError

from review.common.deadline import Deadline
from review.sandbox.files import MAX_OUTPUT_BYTES
from review.sandbox.protocol import Job, JobResult, Standby, Workspace
from review.sandbox.supervise import timed_out

MAX_WARM = 5  # one for the runs that are compared, and one for each rerun's hash seed, by default
_POLL_SECONDS = 0.02
_SECONDS_TO_STOP = 2
_ANSWER = TypeAdapter[dict[str, Base64Bytes] | None](dict[str, Base64Bytes] | None)


class WarmProcesses:
    """A job with no edits may leave a process, which then serves the jobs that have the same `warm_key`."""

    def __init__(self) -> None:
        self._by_key: dict[tuple[Workspace, Hashable], _WarmProcess] = {}  # the latest to be used is last
        self._lock, self._is_allowed = threading.Lock(), False

    @contextmanager
    def allowed(self) -> Iterator[None]:
        """None outlives this."""
        self._is_allowed = True
        try:
            yield
        finally:
            self._is_allowed = False
            self.stop()

    def run(self, workspace: Workspace, job: Job, deadline: Deadline) -> JobResult:
        if job.warm_key is None or not self._is_allowed:
            return workspace.run(job, deadline)
        key = workspace, job.warm_key
        with self._lock:
            if process := self._by_key.pop(key, None):
                self._by_key[key] = process
        if process and (result := process.serve(job, deadline)):
            return result
        if job.files or (process and process.is_alive):
            return workspace.run(job, deadline)
        process = _WarmProcess(workspace, job)
        result = process.first_result(deadline)
        if process.is_alive:
            self._add(key, process)
        return result

    def stop(self, workspace: Workspace | None = None) -> None:
        with self._lock:
            stopped = [self._by_key.pop(key) for key in list(self._by_key) if workspace in (None, key[0])]
        _stop_all(stopped)

    def _add(self, key: tuple[Workspace, Hashable], process: "_WarmProcess") -> None:
        with self._lock:
            stopped = [self._by_key.pop(key)] if key in self._by_key else []
            self._by_key[key] = process
            stopped += [self._by_key.pop(old) for old in list(self._by_key)[:-MAX_WARM]]
        _stop_all(stopped)


def _stop_all(processes: list["_WarmProcess"]) -> None:
    wait([each.cancel() for each in processes])


class _WarmProcess:
    """The other end is `scripts/cupper_warm.py`. Each request and each answer is one numbered file."""

    def __init__(self, workspace: Workspace, job: Job) -> None:
        self._standby, self._life, self._turn = Standby(), Deadline(), threading.Lock()
        self._number, self._is_worth_waiting = 0, True
        warm, ended = (shlex.quote(str(workspace.places.outputs / name)) for name in (".warm", ".ended"))
        lines = [
            f"(\n{job.script}\n) || exit",
            f"[ -e {warm} ] || exit 0",
            f": >{ended}",
            f"exec flock {warm} true",
        ]
        pool = ThreadPoolExecutor(1, "warm")
        self._job = pool.submit(
            workspace.run, replace(job, script="\n".join(lines), standby=self._standby), self._life
        )
        pool.shutdown(wait=False)

    @property
    def is_alive(self) -> bool:
        return not self._job.done()

    def cancel(self) -> Future[JobResult]:
        self._life.cancel()
        return self._job

    def first_result(self, deadline: Deadline) -> JobResult:
        started = time.monotonic()
        self._await(".warm", deadline)
        start_up = time.monotonic() - started
        self._await(self._answer, deadline)
        if (outputs := self._read_answer()) is None:
            self._await(None, deadline)
            return self._job.result()
        seconds = time.monotonic() - started
        # Where the tests themselves take most of the time, a second process beats waiting for this one.
        self._standby.state, self._is_worth_waiting = "idle", 2 * start_up >= seconds
        return JobResult(0, "", seconds, outputs=outputs, start_up_seconds=start_up)

    def serve(self, job: Job, deadline: Deadline) -> JobResult | None:
        """None where a new process must run it."""
        files = {path: content for path, content in job.files.items() if content is not None}
        if len(files) < len(job.files) or not self._turn.acquire(blocking=self._is_worth_waiting):
            return None
        try:
            return self._serve(job, files, deadline) if self.is_alive else None
        finally:
            self._standby.state = "idle"
            self._turn.release()

    def _serve(self, job: Job, files: Mapping[str, bytes], deadline: Deadline) -> JobResult | None:
        deadline.check()
        started, self._standby.state = time.monotonic(), "serving"
        self._number += 1
        self._send("request", json.dumps({"files": _encoded(files), "inputs": _encoded(job.inputs)}))
        if not self._await(self._answer, deadline, job.timeout):
            self._send("stop", "")
            if not self._await(self._answer, deadline, _SECONDS_TO_STOP):
                _stop_all([self])
            return JobResult(1, "", time.monotonic() - started, timed_out(job.timeout))
        outputs = self._read_answer()
        return None if outputs is None else JobResult(0, "", time.monotonic() - started, outputs=outputs)

    def _send(self, kind: str, text: str) -> None:
        assert self._standby.folder
        draft = self._standby.folder / "in/draft"
        with suppress(FileNotFoundError):  # the job has just ended, which the wait for its answer shows
            draft.write_text(text, "ascii")
            draft.chmod(0o644)
            draft.rename(draft.with_name(f"{kind}-{self._number}"))

    def _await(self, output: str | None, deadline: Deadline, seconds: float | None = None) -> bool:
        """Or the job's end. False if neither has come within `seconds`."""
        patience = Deadline(seconds)
        try:
            while self.is_alive and not (output and os.path.lexists(self._path_of(output))):
                if patience.left <= 0:
                    return False
                deadline.sleep(_POLL_SECONDS)
        except BaseException:
            _stop_all([self])
            raise
        return True

    @property
    def _answer(self) -> str:
        return f".answer-{self._number}"

    def _path_of(self, output: str) -> str:
        """Empty until the job has started, and in a sandbox where it cannot stay."""
        return f"{self._standby.folder}/out/{output}" if self._standby.folder else ""

    def _read_answer(self) -> dict[str, bytes] | None:
        try:
            # The job is running, and could put a link or a pipe in the file's place.
            descriptor = os.open(self._path_of(self._answer), os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
            with os.fdopen(descriptor, "rb") as file:
                is_file = stat.S_ISREG(os.fstat(descriptor).st_mode)
                return _ANSWER.validate_json(file.read(2 * MAX_OUTPUT_BYTES)) if is_file else None
        except (OSError, ValidationError):
            return None


def _encoded(files: Mapping[str, bytes]) -> dict[str, str]:
    return {name: b64encode(content).decode() for name, content in files.items()}
