"""Writing verified fixes to the working tree."""

import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

from review.change.fix import FileEdit
from review.finding import Finding, Review
from review.progress import Progress
from review.report.wording import place
from review.verify.bundle import Bundle
from review.verify.verifier import Verifier


def apply_fixes(
    review: Review, verifier: Verifier, root: Path, progress: Progress
) -> tuple[Review, list[str]]:
    """The review with what became of each fix, and the fingerprints of those applied."""
    accepted: list[Finding] = []
    bundle, problems = Bundle(verifier, progress), []
    for finding in review.findings:
        if finding.fix is None or not finding.verdict.backs_fix:
            continue
        if not all(_as_on_disk(root, edit) for edit in finding.fix.edits):
            obstacle: str | None = "the working tree's copy of the file is not the one that was reviewed"
        elif (obstacle := bundle.add(finding.fix, finding.verdict)) is None:
            accepted.append(finding)
            continue
        problems.append(f"the fix for {place(finding)} was not applied: {obstacle}")

    # Read again, as the files may have been edited while the fixes were tested together.
    contents = {
        root / edit.path: _as_on_disk(root, edit) for edit in (bundle.fix.edits if bundle.fix else ())
    }
    if None in contents.values():
        accepted, contents = [], {}
        problems.append("no fix was applied: the working tree changed while they were being tested")
    for path, content in contents.items():
        _replace_file(path, content.after if content and content.after else b"")
    notes = [f"Applied the fix for {place(finding)}" for finding in accepted] or [
        "No verified fix was applied"
    ]
    status = "partial" if problems and review.status == "complete" else review.status
    updated = replace(
        review, status=status, notes=(*review.notes, *notes), problems=(*review.problems, *problems)
    )
    return updated, [finding.fingerprint for finding in accepted]


def _as_on_disk(root: Path, edit: FileEdit) -> FileEdit | None:
    """The edit in the working tree's line endings, or None if the file there is another one."""
    path = root / edit.path
    if path.resolve() != path or not path.is_file() or edit.before is None or edit.after is None:
        return None
    current = path.read_bytes()
    if current == edit.before:
        return edit
    if current == edit.before.replace(b"\n", b"\r\n"):  # core.autocrlf, or eol=crlf
        return FileEdit(edit.path, current, edit.after.replace(b"\n", b"\r\n"))
    return None


def _replace_file(path: Path, content: bytes) -> None:
    """In one step, so that an interruption cannot leave half a file."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".cupper-") as folder:
        written = Path(folder, "new")
        written.write_bytes(content)
        shutil.copymode(path, written)
        written.replace(path)
