"""Who may do what: a person's token, a workflow's, and an App's."""

import base64
import secrets
import time
from dataclasses import dataclass
from functools import cache

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.support.github.schema import Refusal

TOKEN = "ghp_" + "0" * 36
LOGIN = "reviewing-account"
APP_ID = "4242"
BOT = "cupper-test[bot]"
WORKFLOW_BOT = "github-actions[bot]"
EVERYTHING = {
    "metadata": "read",
    "contents": "write",
    "pull_requests": "write",
    "checks": "write",
    "issues": "read",
}


@cache
def app_key():
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


def app_pem():
    form = serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL
    return app_key().private_bytes(*form, serialization.NoEncryption()).decode()


@dataclass
class Grant:
    login: str
    permissions: dict
    repositories: list | None = None
    is_revoked: bool = False

    def require(self, project, area, level):
        if self.repositories is not None and project.id not in self.repositories:
            raise Refusal(404, "Not Found")
        if self.permissions.get(area) not in ("write", level):
            raise Refusal(403, "Resource not accessible by integration")


class Tokens:
    def __init__(self):
        self.grants = {TOKEN: Grant(LOGIN, EVERYTHING)}
        self.installed_with = dict(EVERYTHING)

    def issue(self, grant):
        """In the long form that GitHub has used since 2026."""
        token = f"ghs_{APP_ID}_{secrets.token_urlsafe(60)}.{secrets.token_urlsafe(300)}"
        self.grants[token] = grant
        return token

    def grant_for(self, request):
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if scheme == "Basic":
            token = base64.b64decode(token).decode().removeprefix("x-access-token:")
        grant = self.grants.get(token)
        if grant is None or grant.is_revoked:
            raise Refusal(401, "Bad credentials")
        return grant

    def require_app(self, request):
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        try:
            claims = jwt.decode(token, app_key().public_key(), ["RS256"])
        except jwt.PyJWTError as error:
            raise Refusal(401, "A JSON web token could not be decoded") from error
        if str(claims["iss"]) != APP_ID or claims["exp"] > time.time() + 600:
            raise Refusal(401, "Bad credentials")
