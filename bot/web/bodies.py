from fastapi import Request
from starlette.requests import ClientDisconnect


async def read_body(request: Request, limit: int) -> bytes | None:
    """None for one that is cut off, or over the limit."""
    body, declared = bytearray(), request.headers.get("Content-Length", "")
    if declared.isdecimal() and int(declared) > limit:
        return None
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > limit:
                return None
    except ClientDisconnect:
        return None
    return bytes(body)
