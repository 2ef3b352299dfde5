"""The languages that can be probed. Each has a module here, and a script that runs in the sandbox."""

from review.verify.probes import javascript, python
from review.verify.probes.go import Go
from review.verify.probes.java import Java
from review.verify.probes.protocol import ProbeLanguage
from review.verify.probes.rust import Rust

LANGUAGES: tuple[ProbeLanguage, ...] = (python, javascript, Go(), Rust(), Java())


def probe_language_for(path: str) -> ProbeLanguage | None:
    return next((language for language in LANGUAGES if language.is_source(path)), None)
