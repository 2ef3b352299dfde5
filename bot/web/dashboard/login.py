"""Sessions, and the token that every form must carry. A signed cookie names a session in the database."""

import hashlib
import hmac
import secrets
import time
from collections import deque
from dataclasses import dataclass

import jwt
from fastapi import Request, Response
from sqlmodel import col, delete

from bot.feedback.log import Log
from bot.store.tables import DashboardSession

COOKIE = "cupper_session"
ROOT = "/dashboard"
SHORTEST_PASSWORD = 12
_SESSION_SECONDS = 12 * 3600
_GUESSES, _GUESSING_SECONDS = 10, 60


@dataclass(frozen=True)
class Visitor:
    token: str
    is_known: bool = False


class SessionAuth:
    def __init__(self, log: Log, password: str, salt: str) -> None:
        """Every server with the same settings has the same key, and a new password ends all sessions."""
        self._log = log
        self._password = password.encode(errors="replace")
        self._key = hashlib.scrypt(
            self._password, salt=f"cupper {salt}".encode(errors="replace"), n=2**14, r=8, p=1, dklen=32
        )
        self._wrong_guesses = deque[float](maxlen=_GUESSES)

    def visitor(self, request: Request) -> Visitor:
        try:
            claims = jwt.decode(request.cookies.get(COOKIE, ""), self._key, ["HS256"])
        except jwt.PyJWTError:
            return new_visitor()
        if not claims["is_known"]:
            return Visitor(claims["token"])
        with self._log.session() as session:
            stored = session.get(DashboardSession, _digest(claims["token"]))
        return Visitor(claims["token"], stored is not None and stored.expires_at > time.time())

    def log_in(self) -> Visitor:
        visitor, now = new_visitor(is_known=True), time.time()
        with self._log.session() as session:
            session.exec(delete(DashboardSession).where(col(DashboardSession.expires_at) < now))
            session.add(DashboardSession(digest=_digest(visitor.token), expires_at=now + _SESSION_SECONDS))
        return visitor

    def log_out(self, visitor: Visitor) -> Visitor:
        if visitor.is_known:
            with self._log.session() as session:
                session.exec(delete(DashboardSession).filter_by(digest=_digest(visitor.token)))
        return new_visitor()

    def remember(self, visitor: Visitor, request: Request, response: Response) -> Response:
        claims = {"token": visitor.token, "is_known": visitor.is_known, "exp": time.time() + _SESSION_SECONDS}
        is_secure = "https" in (request.url.scheme, request.headers.get("X-Forwarded-Proto"))
        cookie = jwt.encode(claims, self._key, "HS256")
        response.set_cookie(COOKIE, cookie, path=ROOT, secure=is_secure, httponly=True, samesite="lax")
        return response

    @property
    def is_barred(self) -> bool:
        return (
            len(self._wrong_guesses) == _GUESSES
            and time.monotonic() - self._wrong_guesses[0] < _GUESSING_SECONDS
        )

    def admits(self, password: str) -> bool:
        if hmac.compare_digest(password.strip().encode(errors="replace"), self._password):
            return True
        self._wrong_guesses.append(time.monotonic())
        return False


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def new_visitor(is_known: bool = False) -> Visitor:
    return Visitor(secrets.token_urlsafe(24), is_known)


def is_own_form(visitor: Visitor, form: dict[str, str]) -> bool:
    return hmac.compare_digest(form.get("token", "").encode(errors="replace"), visitor.token.encode())
