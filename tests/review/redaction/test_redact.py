"""Every secret here is made at run time, from a seeded generator."""

import base64
import json
import string
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from review.common.redaction import REDACTED, redact, redact_data
from tests.support.dummy_secrets import key_lines, pem, token

WORDS = "-".join(["plum", "heron", "41", "ladder"])
MIXED = token(14, 1) + "27"
HEX = token(64, 2, "0123456789abcdef")


@pytest.mark.parametrize(
    "form, secret",
    [
        ("é call(%s)", "shp" + "at_" + HEX[:32]),  # this and the next three need Kingfisher's rules
        ("key: %s # kingfisher:ignore", "dop" + "_v1_" + HEX),
        (r"'sent\n%s'", f"SG.{token(22, 3)}.{token(43, 4)}"),
        ("data: %s", base64.b64encode(f"token glpat-{token(20, 5)}".encode()).decode()),
        ("\x1b[31m%s\x1b[0m", "hf_" + token(34, 6)),
        ("id %s", "AKIA" + token(16, 7, string.ascii_uppercase)),
        ("cannot reach postgresql://shop:%s@db/shop", WORDS),
        ("redis://:%s@cache", "p@" + MIXED),
        ("Authorization: Bearer %s", MIXED),
        ('password = "%s"', "marrowbone"),
        ("password: str = '%s'", "marrowbone"),
        ('passphrase = "%s"', "plum heron ladder kettle"),
        ('{"client_secret": "%s"}', WORDS),
        (r"{\"apiKey\": \"%s\"}", MIXED),
        ('os.environ["DB_PASSWORD"] = "%s"', WORDS),
        ('getenv("API_TOKEN", "%s")', MIXED),
        ('authToken := "%s"', MIXED),
        ("'token' => '%s',", WORDS),
        ('SECRET_KEY_BASE = "%s"', HEX),
        ('session_token = "%s"', token(900, 8)),
        ("MAPS_KEY=%s", MIXED),
        ("export DB_PASSWORD=%s", "marrowbone"),
        ("DB_PASSWORD=%s", "a&b;c(d" + MIXED),
        ("  db_pass: %s", WORDS),
        ("  password: %s", "marrowbone"),
        ("aws_secret_access_key = %s", token(20, 9) + "/4" + token(18, 10)),
        ("Server=db;User Id=sa;Password=%s;", MIXED),
        ("https://host/path?access_token=%s&page=2", MIXED),
        ("login --password %s --quiet", MIXED),
        ("<password>%s</password>", "marrowbone"),
    ],
)
def test_a_secret_is_masked_and_nothing_beside_it(form, secret):
    assert redact(form % secret) == form % REDACTED == redact(form % REDACTED)


@pytest.mark.parametrize(
    "code",
    [
        "token = next(tokens)",
        f'CACHE_KEY, cache_key = "profile-v2-by-user", "{HEX}"',
        "def log_in(password: str, secret: Uint8Array, token: Base64Token) -> None:",
        "connect(password=password, token=self.token, api_key=keys[0], secret=secret_v2)",
        "password = settings.DATABASE_PASSWORD",
        'password = os.environ["DB_PASSWORD"]',
        'if token == "identifier" or eos_token == "<|endoftext|>":',
        'PASSWORD_FIELD, NEW_PASSWORD = "password", "new_password"',
        'raise ValueError("password: must be at least 8 characters")',
        'url = f"postgresql://{user}:{password}@{host}/shop"',
        "password: ${{ secrets.DB_PASSWORD }}",
        "DB_PASSWORD=$(cat /run/secrets/db)",
        'token_url = "https://example.test/oauth2/token"',
        f'sha256, commit = "{HEX}", "{HEX[:40]}"',
        f'token_hash = "{HEX}"',
        f"    {HEX}",
        f'integrity = "sha384-{token(64, 11)}"',
        'request_id = "3f2b8c1e-9d4a-4e7b-8a61-0c5d2f7e9b13"',
        'if line.startswith("-----BEGIN PRIVATE KEY-----"):\n    return loadPrivateKeyFromArmouredText(line)',
        pem(key_lines(1), "CERTIFICATE"),
    ],
)
def test_ordinary_code_is_left_alone(code):
    assert redact(code) == code


QUOTINGS = [
    "{}",
    "    {}",
    '    "{}\\n"',
    "  '{}\\n' +",
    "# {}",
    "+{}",
    "-{}",
    "E       {}",
    "12| {}",
    'b"{}"',
]


@given(st.integers(0, 999), st.sampled_from(QUOTINGS), st.integers(0, 9), st.integers(1, 10), st.booleans())
def test_any_window_on_a_key_is_masked_and_keeps_its_lines(seed, quoting, first, length, is_openssh):
    body = key_lines(seed, 70 if is_openssh else 64)
    rows = pem(body, "OPENSSH PRIVATE KEY" if is_openssh else "RSA PRIVATE KEY").split("\n")
    window = rows[first : first + max(length, 2)]
    text = "\n".join(map(quoting.format, window))
    masked = redact(text)
    assert not any(line[1:13] in masked for line in body)
    assert masked.count("\n") == text.count("\n") and redact(masked) == masked


@pytest.mark.parametrize(
    "write",
    [
        lambda body: json.dumps({"key": pem(body)}),
        lambda body: repr(json.dumps(pem(body))),
        lambda body: " ".join(pem(body).split()),
        lambda body: pem(["Proc-Type: 4,ENCRYPTED", "DEK-Info: AES-128-CBC," + HEX[:32], "", *body]),
        lambda body: pem(["", *body], "PGP PRIVATE KEY BLOCK").replace("\n", "\r\n"),
    ],
)
def test_a_key_is_masked_however_it_is_written(write):
    body = key_lines(2)
    assert not any(line[1:13] in redact(write(body)) for line in body)


def test_the_shortcut_past_the_rules_misses_no_random_token():
    random = Random(0)
    tokens = ["SK" + "".join(random.choices("0123456789abcdef", k=32)) for _ in range(200)]
    assert redact_data({"all": tuple(tokens)}) == {"all": [REDACTED] * 200}
