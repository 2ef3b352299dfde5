"""The languages that can be probed. Each has a module here, and a script that runs in the sandbox."""

from review.verify.probes import javascript, python
from review.verify.probes.protocol import ProbeLanguage

LANGUAGES: tuple[ProbeLanguage, ...] = (python, javascript)


def probe_language_for(path: str) -> ProbeLanguage | None:
    return next((language for language in LANGUAGES if language.is_source(path)), None)
