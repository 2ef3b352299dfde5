import pytest

from bot.github.access import web_url_of
from bot.github.fetch import transport_settings
from bot.settings import read_settings


@pytest.mark.parametrize(
    ("api", "web"),
    [
        ("", "https://github.com"),
        ("https://api.acme.example/", "https://acme.example"),
        ("https://api.acme.example:8443/api/v3", "https://api.acme.example:8443"),
    ],
)
def test_git_gets_the_token_only_for_the_host_that_goes_with_the_api(monkeypatch, api, web):
    monkeypatch.setenv("CUPPER_GITHUB_API_URL", api)
    settings = read_settings()
    hosts = [web, web.replace("https", "http"), f"{web}1", web.replace("//", "//files.")]
    sent = [
        any("extraHeader" in key for key in transport_settings(settings, f"{host}/a.git", "t"))
        for host in hosts
    ]
    assert (web_url_of(settings), sent) == (web, [True, False, False, False])
