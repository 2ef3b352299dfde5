"""Dummy secrets, made at run time so that no scanner takes this repository's files for a leak."""

import base64
import string
from random import Random


def token(length, seed, alphabet=string.ascii_letters + string.digits):
    return "".join(Random(seed).choices(alphabet, k=length))


def key_lines(seed, width=64):
    """Eight whole lines and a short one."""
    text = base64.b64encode(Random(seed).randbytes(width * 6 + 11)).decode()
    return [text[start : start + width] for start in range(0, len(text), width)]


def pem(lines, kind="RSA PRIVATE KEY"):
    return "\n".join([f"-----BEGIN {kind}-----", *lines, f"-----END {kind}-----"])
