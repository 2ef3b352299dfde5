"""Responses to requests that carried credentials, with nothing left in them that gives those away."""

from collections.abc import Collection, Iterable, Iterator

import httpx

# No cookie, which may be as good as the credentials. No ranges, in which a secret could come piece by piece.
_HEADERS = {b"cache-control", b"content-length", b"content-type", b"etag", b"last-modified", b"location"}


def masked_response(response: httpx.Response, secrets: Collection[str]) -> httpx.Response:
    """An error loses its body, as that is where a server quotes what it was sent."""
    if response.is_error:
        return httpx.Response(response.status_code, headers={"Content-Length": "0"}, content=iter(()))
    encoded = sorted((secret.encode(errors="surrogateescape") for secret in secrets), key=len, reverse=True)
    kept = _HEADERS - {b"content-length"} if "content-encoding" in response.headers else _HEADERS
    headers = [(name, _mask(value, encoded)) for name, value in response.headers.raw if name.lower() in kept]
    body = masked_chunks(response.iter_bytes(), encoded)
    return httpx.Response(response.status_code, headers=headers, content=body)


def masked_chunks(chunks: Iterable[bytes], secrets: Collection[bytes]) -> Iterator[bytes]:
    """Each chunk's end is held back, as a secret may go on in the next."""
    overlap, held = max(map(len, secrets), default=0), b""
    for chunk in chunks:
        text = _mask(held + chunk, secrets)
        end = max(0, len(text) - overlap)
        held = text[end:]
        yield text[:end]
    yield held


def _mask(text: bytes, secrets: Iterable[bytes]) -> bytes:
    """The length stays, and so does the form of a link that held the secret."""
    for secret in secrets:
        text = text.replace(secret, b"x" * len(secret))
    return text
