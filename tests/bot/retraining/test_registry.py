"""Promotion and rollback, as the command, the App and the Action see them."""

import subprocess
import sys
import time
from dataclasses import replace
from random import Random
from types import SimpleNamespace

import pytest

from bot.registry.registry import Overtaken, Registry
from bot.registry.watching import roll_back_the_fallen
from bot.store.log import LoggedFinding, Particulars
from review.llm.adapters import WEIGHTS
from tests.bot.action.test_action import REVIEW
from tests.support.browser import log_in, open_page
from tests.support.command import cupper_in_process as cupper
from tests.support.command import needs, review, wait_until
from tests.support.deployment import deployed
from tests.support.postgresql import PG_CTL
from tests.support.probing import PROBLEM, branch_with_bug, turns
from tests.support.pulls import OPINION, held, untested_branch
from tests.support.runner import Runner
from tests.support.tuning import adapter_for_a_scripted_server as adapter
from tests.support.workflows import permissions_of
from training.retraining.gate import recalibrated

PASSWORD = "a password for the dashboard"
ROLES = ["critic", "selector", "editor"]


@pytest.fixture
def vllm(model, monkeypatch):
    model.owner = "vllm"
    monkeypatch.setenv("CUPPER_ENDPOINT", model.url)
    return model


def promote(folder, *scope, **variables):
    run = cupper("models", "promote", folder, *(scope or ("--repo", "acme/widgets")), **variables)
    assert run.code == 0, run.err
    return run.out.split()[0]


def states(registry):
    return [each.state for each in registry.models()]


def test_promotion_rollback_and_what_does_not_fit(vllm, log, tmp_path):
    registry = Registry(log)
    first, second = promote(adapter(tmp_path / "a")), promote(adapter(tmp_path / "b", roles=["editor"]))
    assert states(registry) == ["live", "retired"] and len(registry.get(second).adapters) == 2
    for folder, words in (
        (adapter(tmp_path / "c", model="another"), "trained on another, and does not fit scripted"),
        (adapter(tmp_path / "d", prompts="old"), "prompts of version old"),
        (tmp_path, "has no adapter_config.json"),
    ):
        refused = cupper("models", "promote", folder, "--repo", "acme/widgets")
        assert refused.code == 2 and words in refused.err, refused.err
    with pytest.raises(Overtaken):
        registry.promote(first, "", "as if by a run that began before the others")

    assert first in cupper("models", "rollback").out and states(registry) == ["rolled-back", "live"]
    cupper("models", "promote", second).assert_one_line(2, "--force")
    assert "no model of its own" in cupper("models", "rollback", "--repo", "acme/widgets").out
    cupper("models", "rollback").assert_one_line(2, "no tuned model")
    assert cupper("models", "promote", second, "--force").code == 0 and states(registry)[0] == "live"


def test_an_adapter_that_the_server_ignores_is_not_promoted(vllm, log, tmp_path):
    first, _ = promote(adapter(tmp_path / "a")), promote(adapter(tmp_path / "b"))
    vllm.applies_adapters = False
    for which in (first, adapter(tmp_path / "c")):
        refused = cupper("models", "promote", which, "--repo", "acme/widgets")
        assert refused.code == 2 and "same probabilities" in refused.err, refused.err
    assert states(Registry(log)) == ["failed", "live", "retired"]


def test_a_kill_halfway_through_a_promotion_leaves_the_old_model_live(vllm, log, tmp_path):
    first, second = promote(adapter(tmp_path / "a")), promote(adapter(tmp_path / "b"))
    script = """if True:
        import os, sys
        from bot.cli.main import main
        from bot.registry import registry
        write = registry._set
        registry._set = lambda *row, **values: (write(*row, **values), os.kill(os.getpid(), 9))
        main(sys.argv[1:])
    """
    assert subprocess.run([sys.executable, "-c", script, "models", "promote", first]).returncode == -9
    assert Registry(log).live("acme/widgets").id == second
    assert cupper("models", "promote", first).code == 0 and second in cupper("models", "rollback").out
    assert "no model of its own" in cupper("models", "rollback").out


def test_old_weights_go_and_a_private_pool_never_serves_in_public(vllm, log, tmp_path):
    registry = Registry(log)
    *_, latest = [promote(adapter(tmp_path / f"a{number}"), "--owner", "acme") for number in range(7)]
    assert [bool(each.adapters) for each in registry.models()] == [True] * 5 + [False] * 2
    assert len(list(log.settings.adapter_folder.iterdir())) == 5
    registry.change(latest, is_private=True)
    assert registry.serving("acme/widgets", True).id == latest
    assert registry.serving("acme/widgets", False) is registry.serving("other/widgets", True) is None


def test_votes_set_the_threshold_and_do_not_make_a_strong_model_a_small_one(vllm, log, repo, tmp_path):
    branch_with_bug(repo).git("remote", "add", "origin", "https://example.invalid/acme/widgets")
    registry, promoted = Registry(log), promote(adapter(tmp_path / "a", roles=["selector"]))
    mostly_rejected = recalibrated([(0.9, True), (0.95, False), (0.95, False), (0.1, False)])
    registry.change(promoted, report=replace(registry.get(promoted).report, calibration=mostly_rejected))
    vllm.be_strong().probing = turns(PROBLEM)
    done = review(repo, vllm)
    assert [each["evidence"] for each in done.json["findings"]] == ["reproduced"]
    assert mostly_rejected.precision < 0.5 and "have not been measured" not in done.out


def test_a_review_that_cannot_have_the_tuned_model_goes_on_and_says_so(vllm, repo, tmp_path):
    untested_branch(repo).git("remote", "add", "origin", "https://example.invalid/acme/widgets")
    promote(adapter(tmp_path / "a"))
    vllm.reset()
    run = review(repo, vllm)
    assert (
        run.code == 0 and "tuned model was not used" in run.out and set(vllm.models_asked()) == {"scripted"}
    )


def test_a_server_that_fails_only_while_the_tuned_model_loads_is_no_silent_fallback(vllm, repo, tmp_path):
    untested_branch(repo).git("remote", "add", "origin", "https://example.invalid/acme/widgets")
    promote(adapter(tmp_path / "a"))
    vllm.reset()
    vllm.owner = "vllm"
    vllm.intercept = lambda request: (
        vllm.loaded and request.path == "/v1/models" and (503, {"error": {"message": "restarting"}})
    )
    run = review(repo, vllm)
    assert "tuned model was not used" in run.out and set(vllm.models_asked()) == {"scripted"}


@pytest.mark.parametrize(("liked", "state"), [(6, "rolled-back"), (20, "live")])
def test_a_fall_in_acceptance_rolls_back(vllm, log, tmp_path, liked, state):
    promote(adapter(tmp_path / "a"))
    same = dict.fromkeys(
        ["review", "unit", "place", "fingerprint", "preference", "evidence", "model", "text"], ""
    )
    same |= {"repository": "acme/widgets", "state": "posted", "particulars": Particulars("", "", 1, 1, "", 1)}
    with log.session() as session:
        for at, likes in ((1, 24), (time.time(), liked)):
            for n in range(30):
                outcome = "liked" if n < likes else "disliked"
                session.add(LoggedFinding(id=f"{at} {n}", at=at, outcome=outcome, **same))
    said = list(roll_back_the_fallen(Registry(log)))
    assert states(Registry(log)) == [state] and all("80% of 30 to 20% of 30" in each for each in said)


@pytest.mark.slow
def test_the_action_finds_the_model_in_the_repository(vllm, github, repo, tmp_path):
    pull = (project := github.project()).open(untested_branch(repo))
    # Git sends a push of a real adapter's size in chunks.
    ((folder := adapter(tmp_path / "a")) / WEIGHTS).write_bytes(Random(0).randbytes(2 << 20))
    promoted = promote(folder)
    assert cupper("models", "push", "--repo", project.name, **github.variables).code == 0
    vllm.loaded.clear()
    runner = Runner(tmp_path / "runner", github)
    step = runner.cupper(pull.event(), permissions=REVIEW, CUPPER_HOME=str(tmp_path / "first runner"))
    assert step.code == 0 and vllm.models_asked()[-1] in vllm.loaded, step.log

    step = runner.cupper(
        SimpleNamespace(name="schedule", payload={"repository": {"id": project.id}}),
        "--learn=120",
        permissions=permissions_of("cupper-retrain.yml", "retrain"),
        CUPPER_HOME=(home := str(tmp_path / "second runner")),
        GITHUB_REPOSITORY=project.name,
    )
    assert step.code == 0 and "too little data" in step.summary, step.log
    assert promoted in cupper("models", "list", CUPPER_HOME=home).out


@pytest.mark.slow
@needs(PG_CTL, "chromium")
def test_a_running_app_swaps_between_reviews_keeps_its_schedule_and_rolls_back_on_a_click(repo, tmp_path):
    variables = {"CUPPER_DASHBOARD_PASSWORD": PASSWORD, "CUPPER_RETRAIN_SCHEDULE": "*/5 * * * * *"}
    (folder := tmp_path / "app").mkdir()
    with deployed(folder, "postgresql", 1, **variables) as app:
        app.model.owner, app.model.critic, project = "vllm", OPINION, app.new_project()
        elsewhere = {name: app.variables[name] for name in ("CUPPER_DATABASE_URL", "CUPPER_ENDPOINT")}
        promote(adapter(tmp_path / "a", roles=ROLES), "--owner", "acme", **elsewhere)
        app.model.loaded.clear()  # as after a restart of vLLM
        with held(app.model, "critic") as until_asked:
            app.send(project.open(untested_branch(repo)).event())
            until_asked()
            [first] = app.model.loaded
            assert app.model.loaded[first].startswith(str(folder / "worker-0"))
            newer = promote(adapter(tmp_path / "b", roles=ROLES), "--owner", "acme", **elsewhere)
        app.wait()
        assert {*app.model.models_asked()} == {first}
        app.model.received.clear()
        app.handle(project.open(repo, "second").event())
        assert {*app.model.models_asked()} == app.model.loaded.keys() - {first}

        assert not app.logged("retraining")  # a worker for reviews leaves it in its queue
        app.start("trainer")
        wait_until(lambda: any("too little data" in each["said"] for each in app.logged("retraining")))
        app.kill("trainer")

        with open_page() as page:
            log_in(page, app.origin, PASSWORD)
            page.get_by_role("link", name="Models").click()
            page.get_by_role("link", name=newer).click()
            assert page.locator("svg polyline").count() == 1
            page.get_by_role("link", name="Roll back").click()
            page.get_by_role("button", name="Roll back").click()
            assert "rolled-back" in page.inner_text("table")
        assert app.query("select state from cupper_model order by created_at") == [
            ("live",),
            ("rolled-back",),
        ]


def test_a_bad_schedule_is_named(monkeypatch):
    cupper("serve", "--retrain", "weekly", CUPPER_WEBHOOK_SECRET="a secret").assert_one_line(2, "cron")
