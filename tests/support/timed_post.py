"""Light enough to run in a process of its own, where the fake GitHub's work does not add to the time."""

import time
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from urllib.parse import urlsplit


def timed_post(url, body, headers):
    """The status, or 0 for no answer, and the seconds that it took."""
    address, started = urlsplit(url), time.monotonic()
    try:
        with closing(HTTPConnection(address.netloc, timeout=10)) as connection:
            connection.request("POST", address.path, body, headers)
            status = connection.getresponse().status
    except (OSError, HTTPException):
        status = 0
    return status, time.monotonic() - started
