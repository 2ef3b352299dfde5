"""What Cupper hands to the scripts that run probes in Python and Node, and what they hand back."""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping

from pydantic import TypeAdapter

from review.sandbox.scripts import script
from review.verify.probes.protocol import PATIENCE_SECONDS, ProbeJob, Subject
from review.verify.probes.sides import SIDE_FILE, Sides
from review.verify.reproduction import PROBE_SECONDS, ProbeResult
from review.verify.suite import Files

_REPORT = "probes.jsonl"
_Result = TypeAdapter(ProbeResult)


def inputs_for(job: ProbeJob, scripts: Iterable[str], **settings: object) -> dict[str, bytes]:
    places, changed = job.suite.workspace.places, job.changed
    order = {
        "probes": list(job.scripts),
        "tree": str(places.tree),
        "in_functions": {path: sorted(changed.in_functions.get(path, ())) for path in changed.paths},
        "at_import": {path: sorted(changed.at_import.get(path, ())) for path in changed.paths},
        "seconds": PROBE_SECONDS,
        "patience": PATIENCE_SECONDS,
        "side": SIDE_FILE,
        "report": str(places.outputs / _REPORT),
    }
    return {name: script(name) for name in scripts} | {"order.json": json.dumps(order | settings).encode()}


def results(outputs: Mapping[str, bytes], subject: Subject) -> Iterator[ProbeResult]:
    """Up to the first that is damaged: the reviewed code ran beside the script."""
    for line in outputs.get(_REPORT, b"").splitlines():
        try:
            yield _Result.validate_python(json.loads(line))
        except ValueError:
            return


def blind_files(sides: Sides, opened: Collection[str]) -> tuple[Files, Files]:
    """Both sides get the same files, and their changed code in one more, which is read and then deleted."""

    def side(own: Files, other: Files, lacking: Collection[str]) -> bytes:
        names = {"private": sorted(sides.private_names), "lacking": sorted(lacking)}
        return json.dumps({"own": _as_text(own), "other": _as_text(other), **names}).encode()

    shared = {path: sides.base[path] for path, content in sides.head.items() if content is None}
    data = {path: sides.base_files[path] for path in opened if path in sides.base_files}
    return (
        {**shared, SIDE_FILE: side(sides.head, sides.base, ())},
        {**shared, **data, SIDE_FILE: side(sides.base, sides.head, sides.new_names)},
    )


def _as_text(files: Files) -> Mapping[str, str | None]:
    """One character for each byte, whatever the encoding."""
    return {path: None if content is None else content.decode("latin-1") for path, content in files.items()}
