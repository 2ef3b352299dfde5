"""`cupper feedback`."""

import json
import shutil
import sys
import tempfile
import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from sqlmodel import col, select

from bot.cli import exits
from bot.cli.output import tell
from bot.feedback.exporting import Export
from bot.feedback.forgetting import forget_person, forget_repository, open_log
from bot.feedback.log import Log, events_of
from bot.feedback.restoring import restore
from bot.registry.registry import Registry
from bot.settings import read_settings
from bot.store.log import LoggedFinding, LoggedRepository
from review.errors import CupperError, InputError
from review.redaction import redact_data
from review.report.safe_text import one_line
from review.report.wording import count


def run(arguments: Namespace) -> int:
    commands = {"list": _list, "export": _export, "import": _import, "forget": _forget, "release": _release}
    commands[arguments.name](open_log(read_settings(as_app=True)), arguments)
    return exits.COMPLETE


def _list(log: Log, arguments: Namespace) -> None:
    query = select(LoggedFinding).where(
        col(LoggedFinding.repository).in_([e.name for e in _sources(log, arguments)])
    )
    query = query.where(LoggedFinding.state == "held") if arguments.held else query
    with log.session() as session:
        findings = session.exec(
            query.order_by(col(LoggedFinding.at).desc()).limit(min(arguments.limit, 10_000))
        ).all()
        events = events_of(session, [each.id for each in findings] if arguments.format == "json" else [])
    if arguments.format == "json":
        print(
            json.dumps(
                [
                    each.model_dump() | {"events": [e.model_dump() for e in events[each.id]]}
                    for each in findings
                ],
                indent=2,
            )
        )
        return
    for each in findings:
        day, was = time.strftime("%Y-%m-%d", time.gmtime(each.at)), each.particulars
        place = each.repository + ("#" if each.place.isdecimal() else "") + each.place
        state = (
            each.outcome if each.state == "posted" else f"{each.state}, {each.outcome}".removesuffix(", open")
        )
        print(f"{each.id}  {day}  {one_line(f'{place} {was.path}:{was.start_line}')}  {state}")
        print(f"  {one_line(f'{each.evidence}, {each.preference}: {each.text}')[:200]}")
    if not findings:
        tell("Nothing is held back." if arguments.held else "The log has no finding.")


def _export(log: Log, arguments: Namespace) -> None:
    sources = _sources(log, arguments)
    allowed = [each for each in sources if arguments.private or not each.is_private]
    if withheld := len(sources) - len(allowed):
        if not allowed:
            raise InputError(
                "all of this is from private or local repositories, which only --private exports"
            )
        tell(f"Private or local repositories left out, for want of --private: {withheld}")
    written = 0
    with _output(arguments.output) as file:
        for row in Export(log, allowed, arguments.private).rows(arguments.format):
            file.write(json.dumps(redact_data(row), separators=(",", ":")) + "\n")
            written += 1
    tell(f"Wrote {count(written, 'line')}.")


def _import(log: Log, arguments: Namespace) -> None:
    if arguments.repo:
        _import_repository(log, arguments)
        return
    with tempfile.NamedTemporaryFile(prefix="cupper-") as copy:
        path, name = Path(arguments.file), "standard input" if arguments.file == "-" else arguments.file
        if arguments.file == "-" or path.is_fifo():  # it is read twice
            with sys.stdin.buffer if arguments.file == "-" else path.open("rb") as stream:
                shutil.copyfileobj(stream, copy)
            copy.flush()
            path = Path(copy.name)
        counts = restore(log, path, name)
    amounts = (count(number, kind) for kind, number in counts.items() if kind != "repository")
    tell(f"Read {', '.join(amounts) or 'nothing'}.")


def _import_repository(log: Log, arguments: Namespace) -> None:
    from bot.feedback.importing import Import
    from bot.github.access import TokenAccess
    from bot.github.faults import Refused, Unavailable

    if not log.settings.github_token:
        raise InputError("--repo needs a token in GITHUB_TOKEN, of someone who may see who can write there")
    work = Import(
        log, TokenAccess(log.settings), arguments.repo, lambda line: tell(line, "dim"), arguments.login
    )
    try:
        work.run(arguments.limit)
    except Unavailable as error:
        raise CupperError(
            f"stopped after {count(work.read, 'pull request')}: {error}; run it again to go on"
        ) from error
    except Refused as refusal:
        if refusal.status in (401, 404) and not work.read:
            raise InputError(f"{refusal}; check the name, and that GITHUB_TOKEN has access") from refusal
        raise
    tell(f"Read {count(work.read, 'pull request')}, and trusted the markers of {', '.join(work.logins)}.")
    if work.unreadable:
        raise CupperError(
            f"{count(len(work.unreadable), 'pull request')} could not be read, such as {work.unreadable[0]}"
        )


def _forget(log: Log, arguments: Namespace) -> None:
    if person := arguments.person:
        tell(f"Removed {count(forget_person(log, person), 'row')}, and {person} will not be logged again.")
    else:
        [source] = _sources(log, arguments)
        tell(f"Removed {count(forget_repository(log, source.name), 'row')}.")
    for model in Registry(log).models():
        if model.is_marked and model.state == "live":
            tell(
                f"The live model {model.id} of {model.scope} has seen forgotten data. The next "
                "`cupper retrain` starts afresh without it, and `cupper models rollback` stops using it now."
            )


def _release(log: Log, arguments: Namespace) -> None:
    log.release(arguments.id)
    tell("It counts as wanted, and the next review of that change shows it if its lines are still there.")


def _sources(log: Log, arguments: Namespace) -> list[LoggedRepository]:
    owner, name = getattr(arguments, "owner", None), (arguments.repo or "").lower()
    chosen = [e for e in log.sources() if name in ("", e.name) and owner in (None, e.name.partition("/")[0])]
    if not chosen and (name or owner):
        raise InputError(f"the log has nothing of {name or owner}; `cupper feedback list` shows what it has")
    return chosen


@contextmanager
def _output(path: Path | None) -> Iterator[IO[str]]:
    """A file is replaced only once it is whole."""
    if path is None:
        yield sys.stdout
        return
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"--output cannot write to {path}")
    if path.exists() and not path.is_file():
        with path.open("w") as stream:
            yield stream
        return
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".cupper-") as folder:
        (draft := Path(folder, "export")).touch(0o600)
        with draft.open("w") as file:
            yield file
        draft.replace(path)
