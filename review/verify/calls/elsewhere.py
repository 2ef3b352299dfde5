"""Other times, users and hosts for an example. One whose result moves with them is only an illustration."""

import shlex
from collections.abc import Collection, Iterator
from datetime import datetime

# Weekdays and weekends, each season and part of the day, the far past and future, and east and west.
_SETTINGS = (
    ("1985-01-01T00:30Z", "Pacific/Kiritimati", "de_DE"),
    ("2081-07-16T12:00Z", "Europe/Berlin", "en_GB"),
    ("2024-02-29T23:15Z", "America/Los_Angeles", "fr_FR"),
    ("2010-10-15T14:45Z", "Asia/Kolkata", "en_IN"),
    ("2037-04-25T23:50Z", "America/Sao_Paulo", "pt_BR"),
    ("1999-12-26T09:05Z", "UTC", "en_US"),
    ("2018-08-06T19:20Z", "Asia/Tokyo", "ja_JP"),
)


def other_settings(fixed: Collection[str]) -> Iterator[str]:
    """Shell lines, one for each run. The variables in `fixed` are the project's to choose, and stay."""
    for number, (moment, zone, locale) in enumerate(_SETTINGS, 1):
        user = f"other{number}"
        variables = {
            "CUPPER_ELSEWHERE": f"{number} {datetime.fromisoformat(moment).timestamp()}",
            "TZ": zone,
            "LANG": f"{locale}.UTF-8",
            "PYTHONHASHSEED": str(number),
            **dict.fromkeys(("HOME", "TMPDIR"), f"/tmp/{user}"),
            **dict.fromkeys(("USER", "LOGNAME", "HOSTNAME"), user),
        }
        words = (f"{name}={shlex.quote(value)}" for name, value in variables.items() if name not in fixed)
        yield f"mkdir -p /tmp/{user}; export {' '.join(words)}"
