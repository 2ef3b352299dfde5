"""Files that exist to hold credentials, known by their name or by what is in them."""

import re
from fnmatch import translate

from review.change.source import Source
from review.change.syntax import is_prose_file, language_of

_NAMES = """
    .env .env.* .env-* .env_* *.env .envrc .envrc.* .flaskenv .dev.vars .secrets *.secret *.secrets
    *.pem *.key *.p8 *.p12 *.pfx *.ppk *.jks *.keystore *.keytab *.kdbx *.ovpn
    id_rsa id_dsa id_ecdsa id_ed25519
    .netrc _netrc .pypirc .npmrc .pgpass pgpass.conf .pg_service.conf .my.cnf .mylogin.cnf .git-credentials
    .htpasswd .htdigest .dockercfg .dockerconfigjson .s3cfg .boto .vault-token .vault_pass* .terraformrc
    kubeconfig *.kubeconfig *.tfstate *.tfstate.backup credentials.tfrc.json rclone.conf
    credentials .credentials credentials.json credentials.toml credentials.yml credentials.yaml
    credentials.ini credentials.csv
    secrets.json secrets.toml secrets.yml secrets.yaml secrets.ini client_secret*.json
"""
_NAME = re.compile("|".join(map(translate, _NAMES.split())))
_FOLDERS = {".aws", ".azure", ".env", ".gnupg", ".kube", ".ssh"}
# Every pattern of one row must match.
_FORMATS = [
    [re.compile(pattern, re.MULTILINE) for pattern in row]
    for row in (
        [r"\A(?:(?:[ #].*|\w+ Attributes.*)?\n){0,20}-{4,5} ?BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-+\n"],
        [r"\A(?:PuTTY-User-Key-File-|(?:#.*\n){0,5}AGE-SECRET-KEY-)"],
        [r'"private_key"\s*:\s*"-----BEGIN'],  # a service account
        [r'"type"\s*:\s*"authorized_user"', r'"refresh_token"\s*:'],
        [r'"kty"\s*:', r'"[dk]"\s*:\s*"[\w-]{20}'],  # a private JSON web key
        [r'"auths"\s*:\s*\{', r'"(?:auth|identitytoken|password)"\s*:\s*"[^"]'],  # Docker
        [r'"terraform_version"\s*:', r'"lineage"\s*:'],
        [r"^kind: *Config\b", r"^users:", r"^ +(?:client-key-data|token|password): *\S"],  # a kubeconfig
        [r"^kind: *Secret\b", r"^(?:data|stringData):\s*\n +[\w.-]+: *[^\s{$]"],
        [r"^\[[^\]\n]+\]", r"^aws_secret_access_key *= *\S"],
        [r"^(?://[^\s=]+:)?_(?:authToken|auth|password) *= *[^\s$]"],  # npm
        [r"^machine \S+\s+login \S+\s+password \S"],
    )
]


def is_credential_path(path: str) -> bool:
    *folders, name = path.lower().split("/")
    return bool(_NAME.fullmatch(name)) or not _FOLDERS.isdisjoint(folders)


def is_credential_content(source: Source) -> bool:
    """Code and prose that quote a credential are still reviewed, with the secret redacted."""
    if language_of(source.path) or is_prose_file(source.path):
        return False
    text = "".join(f"{line}\n" for line in source.lines)
    return any(all(pattern.search(text) for pattern in row) for row in _FORMATS)
