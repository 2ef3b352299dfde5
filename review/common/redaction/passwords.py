"""Secrets that have no shape of their own, and are known by where they stand. Kingfisher has no such rules.

The work is to tell `password = "…"` from `password = row.password`, `token: str` or `token = "<eos>"`.
"""

import re
from collections.abc import Iterator

# Searched for in lower case, which is several times as fast as ignoring case.
_NAME = re.compile(r"pass(?:word|wd|phrase)?|pwd|secret|token|credential|auth|key")
_KIND_OF_KEY = re.compile(
    r"(?:api|access|account|app|auth|client|encryption|hmac|licen[cs]e|master|priv|private|secret|service|"
    r"signing)[_.-]?\Z"
)
_PASSWORD_NAMES = ("password", "passwd", "passphrase", "pwd", "secret")
# It has an atomic group where a possessive repeat would do, which fails on Debian 12's Python 3.11.2.
_ASSIGNMENT = re.compile(
    r"""(?P<suffix>(?:[_.-]?[A-Z0-9]|[_-][a-z])[\w-]{0,30}+|s)?
    (?:(?P<sign>\\?["']?\]?(?::[ ]?[\w&][\w\[\]| ]{1,20}?[ ]?=|[ \t]{0,40}(?::=|=>|[=!]==?|[=:]))[ \t]{0,40})
      |(?P<comma>["'],[ ]?)(?=["'])|(?P<call>\()(?=["'])|(?P<tag>>)(?=[^\s<]{1,200}+</)|(?P<space>[ ]))
    (?:["']?(?P<long>[\w+/=.-]{500})
      |[brBR@]?(?P<escape>\\?)(?P<quote>["'])(?P<quoted>(?>(?:(?!(?P=escape)(?P=quote)).){1,500}))
       (?P=escape)(?P=quote)
      |(?P<bare>[^\s"'`,;&<>()\[\]{}\\]{1,500}+)(?![(\[{"']))""",
    re.VERBOSE,
)
_REST_OF_VALUE = re.compile(r"[\w+/=.-]*")
# A variable's value runs to the next space, whatever signs are in it.
_IN_VARIABLE = re.compile(
    r"""(?:PASSWORD|PASSWD|SECRET|_PASS)=([^\s"'`$\\][^\s"'`\\]{5,200}+)(?<![,);])(?!\S)"""
)
_IN_URL = re.compile(r"://[^\s/:@]{0,100}+:([^\s/\"'<>]{4,200})@(?=[\w\[${])")
_IN_HEADER = re.compile(r"(?:Bearer|Basic|bearer) ([\w.~+/-]{12,}+=*)")
_ABOUT_A_SECRET = re.compile(
    r"(?i)(?:id|hash|sha\d*|digest|name|ur[il]|endpoint|path|file|dir|type|arn|regex|pattern)s?\Z"
)
_PLACEHOLDER = re.compile(
    r"""redacted|\{.*\}|\$[{(]|\A\$[A-Za-z_]+\Z|%[sd(]|\A[<\[(%].*[>\])%]\Z|://|\A[.~]{0,2}/[\w./-]*\Z
    |\A(?i:[x*.\#_-]+|none|null|true|false|undefined|required|optional|string|pass(?:word|wd)?)\Z
    |\A[A-Z]+(?:_[A-Z]+)+\Z|\A[Xx]-[A-Za-z-]+\Z
    |\A(?i:(?:[a-z]+[_.])+(?:password|passwd|passphrase|secret|token|key))\Z""",
    re.VERBOSE,
)
_EXPRESSION = re.compile(r"[*!@:$-]?[A-Za-z_]\w*(?:(?:\??\.|::|->)[A-Za-z_]\w*)*[?!:.]?")
_TYPE_NAME = re.compile(r"(?:[A-Z][a-z]+\d*){2,}")
_PHRASE = re.compile(r"[a-z]+(?: [a-z]+){3,}")
_TO_LOWER_CASE = {code: code + 32 for code in range(ord("A"), ord("Z") + 1)}  # `lower` can change a length


def find_passwords(text: str) -> Iterator[tuple[int, int]]:
    for found in _IN_URL.finditer(text):
        if not _PLACEHOLDER.search(found[1]):
            yield found.span(1)
    for found in _IN_VARIABLE.finditer(text):
        if not (_PLACEHOLDER.search(found[1]) or _EXPRESSION.fullmatch(found[1])):
            yield found.span(1)
    for found in _IN_HEADER.finditer(text):
        if _is_random(found[1]):
            yield found.span(1)
    lowered = text.lower()
    lowered = lowered if len(lowered) == len(text) else text.translate(_TO_LOWER_CASE)
    end = 0
    for name in _NAME.finditer(lowered):
        if name.start() < end:
            continue
        assignment = _ASSIGNMENT.match(text, name.end())
        if assignment and name[0] == "key" and not _is_credential_key(text, name, assignment):
            continue
        if assignment and assignment["long"]:
            rest = _REST_OF_VALUE.match(text, assignment.end())
            yield assignment.start("long"), (end := rest.end() if rest else assignment.end())
        elif assignment and _is_secret(text, name, assignment):
            yield assignment.span("quoted" if assignment["quote"] else "bare")


def _is_credential_key(text: str, name: re.Match[str], assignment: re.Match[str]) -> bool:
    """Most keys are a dictionary's or a cache's. `MAPS_KEY` counts only with a value that is no name."""
    if _KIND_OF_KEY.search(name.string, max(0, name.start() - 12), name.start()):
        return True
    is_variable = text.endswith("_KEY", 0, name.end()) and not text.endswith("PUBLIC_KEY", 0, name.end())
    return is_variable and bool(
        re.search("[A-Za-z0-9]{16}", assignment["quoted"] or assignment["bare"] or "")
    )


def _is_secret(text: str, name: re.Match[str], assignment: re.Match[str]) -> bool:
    value, suffix, sign = assignment["quoted"] or assignment["bare"], assignment["suffix"], assignment["sign"]
    if len(value) < 6 or _ABOUT_A_SECRET.search(suffix or "") or _PLACEHOLDER.search(value):
        return False
    lead = text[max(0, name.start() - 40) : name.start()]
    prefix = lead[len(lead.rstrip("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-")) :]
    whole_name = prefix + text[name.start() : name.end()] + (suffix or "")
    if _letters(value) and _letters(value) in _letters(whole_name) and not re.search(r"\d{2}", value):
        return False  # NEW_PASSWORD = "new-password"
    is_password = name[0] in _PASSWORD_NAMES and not suffix
    is_password |= name[0] == "pass" and not suffix and prefix.endswith("_") and whole_name.isupper()
    if " " in value:
        return is_password and (sign or "").strip() == "=" and bool(_PHRASE.fullmatch(value))
    if assignment["space"]:  # an option's value, or else a word of a sentence
        is_option = prefix.startswith("--") and not value.startswith("-")
        return _is_random(value) and (is_option or (is_password and not _EXPRESSION.fullmatch(value)))
    if assignment["comma"] or assignment["call"]:  # getenv("API_TOKEN", "…"), set_password("…")
        return _is_random(value)
    if assignment["quote"] or assignment["tag"]:
        return is_password or _is_random(value)
    ends_line = text[assignment.end() : assignment.end() + 1] in ("", "\n", "\r")
    if (
        sign == "="
        and whole_name.isupper()
        and text[assignment.end() : assignment.end() + 1] not in (",", ")")
    ):
        return (is_password and not re.fullmatch(r"\w+(\.\w+)+", value)) or _is_random(value)  # a variable
    if not _EXPRESSION.fullmatch(value):
        return _is_random(value) or (is_password and len(value) >= 8)
    # It could be a name in code. Few names are this random, and few types are one long lower-case word.
    if not value.isalnum() or _TYPE_NAME.fullmatch(value) or name[0] in value.lower():
        return False
    if is_password and ends_line and sign.strip() == ":" and value.islower() and len(value) >= 9:
        return True
    return _is_random(value) and len(re.findall(r"\d", value)) >= 2


def _is_random(value: str) -> bool:
    """Unlike the words that code gives to tokens and keys, such as `identifier` or `access-token`."""
    if len(value) < 8 or not re.search("[A-Za-z]", value) or not value.isascii():
        return False
    has_digit = bool(re.search(r"\d", value))
    changes_case = len(re.findall("[a-z][A-Z]", value)) * 6 > len(value) >= 16
    return has_digit or changes_case or (len(value) >= 16 and value.count("-") >= 3)


def _letters(text: str) -> str:
    return re.sub("[^a-z]", "", text.lower())
