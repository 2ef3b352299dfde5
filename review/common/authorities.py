"""The certificate authorities that the model's client, GitHub's client and git all trust."""

import os
import re
from contextlib import suppress
from functools import cache
from pathlib import Path

import certifi

_VARIABLES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----[\sA-Za-z0-9+/=]+-----END CERTIFICATE-----")


def trusted_authorities() -> str | None:
    """As PEM, or None where the operator names none.

    Each library reads other variables, and lets the first replace the public authorities. Here they add up,
    so that a private authority for one host does not cut off another.
    """
    named = [path for name in _VARIABLES for path in os.environ.get(name, "").split(os.pathsep) if path]
    return _certificates_in(certifi.where(), *named) if named else None


@cache
def _certificates_in(*paths: str) -> str:
    found: list[bytes] = []
    for path in map(Path, paths):
        for file in [path, *sorted(path.glob("*.[0-9]"))]:  # a folder holds them under OpenSSL's hashed names
            with suppress(OSError):  # as OpenSSL does; a host that needed it fails by name
                found += _CERTIFICATE.findall(file.read_bytes())
    return "".join(f"{each.decode()}\n" for each in dict.fromkeys(found))
