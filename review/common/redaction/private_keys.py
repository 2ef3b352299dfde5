"""The lines of a private key, however they are quoted, and even where only the middle of it is in view."""

import re
from collections.abc import Iterator

_RUN = re.compile(r"[A-Za-z0-9+/]{20,}={0,2}")
_ARMOUR = re.compile(r"(BEGIN|END) ([A-Z0-9 ]{3,40})")
_WRAPPED_WIDTHS = (64, 70, 76)  # PEM, PGP and PuTTY; OpenSSH; MIME
_MAX_GAP = 120  # between two lines of a key: indentation, quotes, a line's number
_MAX_HEADER = 300
# What may stand beside a key's line in source code, a diff, a numbered listing or a test's output.
_BEFORE = re.compile(r"(?:\A|\n)(?:E |[^\w\n]*\d+ ?[|:])?[^\w\n]*(?:[brf]?[\"'])?\Z")
_AFTER = re.compile(r"[^\w\n]{0,40}(?:\n|\Z)")
_LAST_LINE = re.compile(
    r"\W{1,120}?(?:(?:E |\d+ ?[|:])\W{0,120}?)?(?:[brf][\"'])?([A-Za-z0-9+/]{2,19}+={0,2}+)(?=[^\w\n]{0,40}"
    r"(?:\n|\Z|END ))"
)
_FOOTER = re.compile(r"END [A-Z0-9 ]{0,20}PRIVATE KEY")
_ABOVE_FOOTER = re.compile(r"([A-Za-z0-9+/]{2,19}={0,2})\W*\n(?:E |\d+\||b)?[^\w\n]*\Z")


def find_private_keys(text: str) -> Iterator[tuple[int, int]]:
    for footer in _FOOTER.finditer(text):  # the short last line may be all that is in view
        last = _ABOVE_FOOTER.search(text, max(0, footer.start() - _MAX_GAP), footer.start())
        if last and last[1].endswith("="):
            yield last.span(1)
    for block in _blocks(text):
        if _is_key(text, block):
            yield from block
            last = None if text[block[-1][1] - 1] == "=" else _LAST_LINE.match(text, block[-1][1])
            is_whole = last and len(last[1]) % 4 in (0, last[1].startswith("+"))  # with a diff's sign
            if last and is_whole and not (last[1].isalpha() and last[1].islower()):
                yield last.span(1)


def _blocks(text: str) -> Iterator[list[tuple[int, int]]]:
    """Runs of base64 with no word between them."""
    block: list[tuple[int, int]] = []
    for run in _RUN.finditer(text):
        start, end = run.span()
        start += text[start] == "+" and text[start - 1 : start] in ("", "\n")  # a diff's own sign
        if block and (
            start - block[-1][1] > _MAX_GAP or re.search("[A-Za-z]{2}", text[block[-1][1] : start])
        ):
            yield block
            block = []
        block.append((start, end))
    if block:
        yield block


def _is_key(text: str, block: list[tuple[int, int]]) -> bool:
    if not any(_is_random(text[start:end]) for start, end in block):
        return False
    start, end = block[0][0], block[-1][1]
    before = _ARMOUR.findall(text, max(0, start - _MAX_HEADER), start)[-1:]
    after = _ARMOUR.findall(text, end, end + _MAX_HEADER)[:1]
    kinds = [kind for side, kind in before if side == "BEGIN"]
    kinds += [kind for side, kind in after if side == "END"]
    if any("PRIVATE KEY" in kind or "SECRET KEY" in kind or "STATIC KEY" in kind for kind in kinds):
        return True
    if any(word in kind for kind in kinds for word in ("CERTIFICATE", "PUBLIC KEY", "SIGNATURE")):
        return False
    return any(_is_wrapped_line(text, *span) for span in block)


def _is_wrapped_line(text: str, start: int, end: int) -> bool:
    return bool(
        end - start in _WRAPPED_WIDTHS
        and _is_random(text[start:end])
        and _AFTER.match(text, end)
        and _BEFORE.search(text[max(0, start - _MAX_GAP) : start])
    )


def _is_random(run: str) -> bool:
    """About half of random base64's letters are capitals. Names, paths and hexadecimal have far fewer."""
    capitals, small = sum(map(str.isupper, run)), sum(map(str.islower, run))
    return min(capitals, small) * 4 > capitals + small
