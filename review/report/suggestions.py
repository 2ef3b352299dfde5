"""A fix as a replacement that a host can apply with a button."""

import codecs

from review.change.disclosure import redacted_lines
from review.change.source import Source, split_lines
from review.report.safe_text import printable
from review.result.finding import Finding


def suggestions_for(finding: Finding) -> list[tuple[int, int, str]]:
    """Ranges of lines and their new text that, once applied, give exactly the bytes that were tested."""
    edit = finding.fix.sole_edit_of(finding.path) if finding.fix else None
    if edit is None:
        return []
    before, after = edit.before or b"", edit.after or b""
    # Hosts do not document what they do to other line endings or encodings.
    if (
        b"\r" in before + after
        or not _is_utf8(before + after)
        or before.endswith(b"\n") != after.endswith(b"\n")
    ):
        return []
    old, new = split_lines(before), split_lines(after)
    masked = redacted_lines(Source(edit.path, after))
    first, last = edit.span
    suggestions = []
    for start, end in ((first, last), (first - 1, last), (first, last + 1)):
        lines = new[start - 1 : len(new) - (len(old) - end)]
        text = b"".join(lines).decode()
        is_exact = old[: start - 1] + lines + old[end:] == new and printable(text) == text
        # A block that is only blank lines is read as a deletion, so it takes a neighbour along.
        is_clear = not lines or bool(text.strip())
        loses_bom = start == 1 and before.startswith(codecs.BOM_UTF8)
        is_public = masked[start - 1 : start - 1 + len(lines)] == text.split("\n")[: len(lines)]
        if start >= 1 and end <= len(old) and is_exact and is_clear and is_public and not loses_bom:
            suggestions.append((start, end, text.removesuffix("\n") + "\n" if lines else ""))
    return suggestions


def _is_utf8(content: bytes) -> bool:
    try:
        content.decode()
    except UnicodeDecodeError:
        return False
    return True
