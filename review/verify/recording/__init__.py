"""The calls by which tests reach the changed lines, as scripts whose arguments can be varied."""

from review.verify.calls.languages import language_for
from review.verify.recording import javascript, python
from review.verify.recording.script import ScriptLanguage

LANGUAGES: tuple[ScriptLanguage, ...] = (python, javascript)


def script_language_for(path: str) -> ScriptLanguage | None:
    return next((each for each in LANGUAGES if each.VALUES is language_for(path)), None)
