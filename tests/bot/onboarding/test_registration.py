import queue
from concurrent.futures import ThreadPoolExecutor

import httpx

from bot.onboarding import registration
from bot.settings import read_settings


def test_the_key_that_github_gives_once_survives_a_failure_to_save_it(github, tmp_path, monkeypatch):
    for name, value in {**github.variables, "CUPPER_HOME": str(tmp_path / "home")}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(registration, "TIMEOUT_SECONDS", 60)
    github.manifests["once"] = {"owner": "acme"}
    flow = registration.Registration(read_settings(), "https://cupper.example.invalid", None)
    links = queue.Queue()
    (obstacle := tmp_path / "home/app.pem").mkdir()

    with ThreadPoolExecutor() as pool:
        done = pool.submit(flow.serve, 0, links.put)
        page = f"{links.get(timeout=60)}&code=once"
        assert f"cannot write {obstacle}" in httpx.get(page, timeout=60).text
        obstacle.rmdir()
        assert "Install the App" in httpx.get(page, timeout=60).text
    assert done.result() and "PRIVATE KEY" in read_settings(as_app=True).private_key_file.read_text()
