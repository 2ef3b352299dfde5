"""What of a file or a fix may leave Cupper."""

from functools import lru_cache

from review.change.fix import Fix
from review.change.notebooks import CodeLine, code_in
from review.change.patch import show_patch, write_patch
from review.change.source import Source
from review.common.redaction import holds_secret, redact


@lru_cache(maxsize=16)
def redacted_lines(source: Source) -> list[str]:
    """The whole file is read, since a few of its lines may show too little to recognise a secret by."""
    return redact("\n".join(source.lines)).split("\n")


@lru_cache(maxsize=8)
def redacted_code(notebook: Source) -> list[CodeLine]:
    code = code_in(notebook) or []
    texts = redact("\n".join(line.text for line in code)).split("\n")
    return [line._replace(text=text) for line, text in zip(code, texts, strict=False)]


def reveals_secret(fix: Fix) -> bool:
    """Such a patch is withheld whole: with a mask in it, it would not apply, or would write the mask."""
    patch = write_patch(fix)
    if holds_secret(patch) or holds_secret(shown := show_patch(fix)):
        return True
    # Git's binary form, which a file in another encoding gets, packs every line of the file.
    is_packed, quoted = "\nGIT binary patch\n" in patch, {line[1:] for line in shown.split("\n")}
    sources = (Source(edit.path, side) for edit in fix.edits for side in (edit.before, edit.after) if side)
    return any(
        line != masked and (is_packed or line in quoted)
        for source in sources
        for line, masked in zip(source.lines, redacted_lines(source), strict=False)
    )


def recorded_patch(fix: Fix) -> str:
    """For the trace and the log, where a patch is read and never applied."""
    patch = write_patch(fix)
    return redact(show_patch(fix)) if "\nGIT binary patch\n" in patch and reveals_secret(fix) else patch
