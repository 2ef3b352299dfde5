import pytest

from bot.app_file import read_app_file, write_app_file
from bot.settings import is_debugging, read_settings
from review.common.errors import InputError

SECRET = "dummy-" + "7" * 12


@pytest.fixture
def home(tmp_path, monkeypatch):
    (folder := tmp_path / "it's #1").mkdir()
    monkeypatch.setenv("CUPPER_HOME", str(folder))
    return folder


@pytest.mark.parametrize(("values", "is_set"), [("0,false,No,off, ,", False), ("1,TRUE, yes ,on", True)])
def test_a_switch_is_read_by_its_value(monkeypatch, values, is_set):
    for value in values.split(","):
        for name in ("CUPPER_NO_CACHE", "CUPPER_NO_LOG", "CUPPER_DEBUG"):
            monkeypatch.setenv(name, value)
        settings = read_settings()
        assert (not settings.caches_replies, not settings.keeps_log, is_debugging()) == (is_set,) * 3


@pytest.mark.parametrize(
    ("name", "value", "advice"),
    [
        ("CUPPER_NO_LOG", SECRET, "true or false"),
        ("CUPPER_RETENTION_DAYS", "0", "whole number above 0"),
        ("CUPPER_SANDBOX_DISK_MIB", SECRET, "whole number above 0"),
        ("CUPPER_ALLOWED_OWNERS", '"acme"', "account names"),
        ("CUPPER_ALLOWED_OWNERS", ",", "account names"),
        ("CUPPER_INSTALL_HOSTS", f"host:{SECRET}", "HOST:PORT"),
        ("CUPPER_ADAPTER_DIR", "~no-such-user/x", "home folder"),
        ("https_proxy", f"http://user:{SECRET}", "HOST:PORT"),
    ],
)
def test_a_bad_value_is_refused_by_name_and_never_quoted(monkeypatch, name, value, advice):
    monkeypatch.delenv("HTTPS_PROXY", raising=False)
    monkeypatch.setenv(name, value)
    with pytest.raises(InputError, match=f"(?i)^{name} .*{advice}") as caught:
        read_settings()
    assert SECRET not in str(caught.value) and caught.value.__context__ is None


def test_installers_get_the_registries_for_downloads_unless_the_operator_says_otherwise(monkeypatch):
    def access(value):
        monkeypatch.setenv("CUPPER_INSTALL_HOSTS", value)
        egress = read_settings().egress
        return [
            "downloads" if (host, 443) in egress.download_hosts else egress.allows(host, 443)
            for host in ("pypi.org", "git.example", "other.example")
        ]

    assert access("") == ["downloads", False, False]
    assert access("registries, GIT.example") == ["downloads", True, False]
    assert access("git.example:443") == [False, True, False]
    assert access("*") == [True, True, True]


def test_values_stay_text_and_a_blank_one_is_unset(monkeypatch):
    variables = {"CUPPER_GITHUB_TOKEN": " ", "GH_TOKEN": f"{SECRET}\n", "CUPPER_MODEL": "null", "MODEL": "x"}
    variables |= {"CUPPER_POOLED_OWNERS": "1", "CUPPER_JOB_SECONDS": "9", "CUPPER_EDITOR_ADAPTER": "[1]"}
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    settings = read_settings()
    assert (settings.github_token, settings.model, settings.pooled_owners) == (SECRET, "null", {"1"})
    assert (settings.budgets.job, settings.adapters) == (9, {"editor": "[1]"})
    assert SECRET not in repr(settings)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_the_app_file_is_read_as_dotenv(home, monkeypatch, encoding):
    monkeypatch.setenv("CUPPER_ALLOWED_OWNERS", " ")
    for line in (
        'CUPPER_ALLOWED_OWNERS="acme,Labs"',
        "export CUPPER_ALLOWED_OWNERS = 'acme, labs'",
        "CUPPER_ALLOWED_OWNERS=acme,labs # équipe",
        "OURS=acme\r\nCUPPER_ALLOWED_OWNERS=${OURS},labs",
    ):
        (home / "app.env").write_text(f"{line}\r\n\r\n#CUPPER_ALLOWED_OWNERS=old\r\n", encoding)
        assert read_settings(as_app=True).allowed_owners == {"acme", "labs"}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('CUPPER_ALLOWED_OWNERS="acme', "line 3, is not of the form"),
        (f"CUPPER_WEBHOOK_SECRET: {SECRET}", "line 3, is not of the form"),
        ("CUPPER_ALLOWED_OWNERS=${NOT_SET}", "CUPPER_ALLOWED_OWNERS in .* not set"),
        ("CUPPER_ALLOWED_OWNERS=acme;labs", "CUPPER_ALLOWED_OWNERS in app.env must be"),
    ],
)
def test_a_line_that_would_be_dropped_is_an_error(home, line, message):
    (home / "app.env").write_text(f"CUPPER_APP_ID=1\n\n{line}\n")
    with pytest.raises(InputError, match=message) as caught:
        read_settings(as_app=True)
    assert SECRET not in str(caught.value)


def test_the_environment_wins_and_no_other_file_is_read(home, monkeypatch, tmp_path):
    (home / "app.env").write_text("CUPPER_APP_ID=1\nCUPPER_WEBHOOK_SECRET=file\nCUPPER_HOME=/elsewhere\n")
    for name in (".env", "app.env"):
        (tmp_path / name).write_text("CUPPER_ENDPOINT=http://example.invalid\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CUPPER_WEBHOOK_SECRET", "variable")
    app = read_settings(as_app=True)
    assert (app.app_id, app.webhook_secret, app.home, app.endpoint) == ("1", "variable", home, None)
    assert read_settings().app_id is None


def test_what_any_version_wrote_is_read_back(home):
    variables = {"CUPPER_PRIVATE_KEY_FILE": str(home / "app.pem"), "CUPPER_WEBHOOK_SECRET": ""}
    (home / "app.env").write_text("".join(f"{name}={value}\n" for name, value in variables.items()))
    assert read_app_file(home) == variables

    variables["CUPPER_WEBHOOK_SECRET"] = "a\\'b\" #$c"
    write_app_file(home, variables)
    assert read_app_file(home) == variables
    assert (home / "app.env").stat().st_mode & 0o777 == 0o600
