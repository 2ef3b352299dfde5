"""What the release documented, tried today. `test_stored_data.py` has the routes, metrics and outputs."""

import re
import tomllib
from pathlib import Path
from unittest import mock

import pytest
import yaml

from bot.cli.arguments import build_parser
from bot.settings import read_settings
from review.policy import parse_policy
from tests.release.stored import FIXTURES, assert_has_fields, assert_whole, stored
from tests.support.command import cupper_in_process as cupper
from tests.support.repositories import DOUBLE
from training.recipes import Recipe
from training.retraining.options import Options

ROOT = Path(__file__).parents[2]
INTERFACE = stored("interface.json")
OF_COMPOSE = {"CUPPER_TRAINING_GPU", "CUPPER_WORKERS"}
VALUES = {  # any other takes a number
    "CUPPER_DASHBOARD_PASSWORD": "a password for the dashboard",
    "CUPPER_DATABASE_URL": "postgresql://db.example.test/cupper",
    "CUPPER_ENDPOINT": "https://model.example.test/v1",
    "CUPPER_GITHUB_API_URL": "https://git.example.test/api/v3",
    "CUPPER_INSTALL_HOSTS": "packages.example.test, mirror.example.test:8080",
    "CUPPER_NO_CACHE": "1",
    "CUPPER_NO_LOG": "1",
    "CUPPER_RETRAIN_OPTIONS": "--set rank=32",
    "CUPPER_RETRAIN_SCHEDULE": "0 3 * * 0",
}
SUITE = {
    "paths": '["web/"]',
    "install": "false",
    "env": '{ A = "b" }',
    "services": '["postgresql", { start = "a", ready = "b" }]',
    **dict.fromkeys(["command", "directory", "format"], '"a"'),
    **dict.fromkeys(["junit", "setup", "lint"], '["a"]'),
}


def test_every_command_takes_every_option_and_choice():
    parser = build_parser()
    for line in INTERFACE["commands"]:
        assert parser.parse_args(line.split()).command == line.split()[0], line


@pytest.mark.parametrize("name", sorted({*INTERFACE["variables"]} - OF_COMPOSE - {"CUPPER_DEBUG"}))
def test_a_variable_changes_the_settings(name, monkeypatch):
    monkeypatch.delenv("CUPPER_NO_CACHE")
    before = read_settings(as_app=True)
    assert read_settings(as_app=True) == before
    monkeypatch.setenv(name, VALUES.get(name, "987"))
    assert read_settings(as_app=True) != before


def test_the_variables_that_are_no_settings():
    assert set(re.findall(r"\$\{(\w+)", (ROOT / "compose.yaml").read_text())) >= OF_COMPOSE
    with mock.patch("bot.cli.feedback.run", side_effect=ZeroDivisionError):
        assert "Traceback" in cupper("feedback", "list", CUPPER_DEBUG="1").err


def test_every_policy_key_is_read():
    suite = "[[tests.suites]]\n" + "".join(f"{key} = {SUITE[key]}\n" for key in INTERFACE["suite_keys"])
    for text in (*INTERFACE["policies"], suite, (FIXTURES / "cupper.toml").read_text()):
        text = text.replace("# min_confidence", "min_confidence").replace('"eslint {files}"', '["eslint"]')
        assert_whole(parse_policy(text.encode()).model_dump(by_alias=True), tomllib.loads(text))


def test_every_key_of_a_run_is_known():
    assert set(INTERFACE["recipe_keys"]) <= Recipe.model_fields.keys()
    assert set(INTERFACE["retrain_keys"]) <= Options.model_fields.keys()


def test_the_action_passes_on_every_input_and_output():
    action = yaml.safe_load((ROOT / "action.yml").read_text())
    passed = {value for step in action["runs"]["steps"] for value in step.get("env", {}).values()}
    for name, default in INTERFACE["action_inputs"].items():
        assert action["inputs"][name]["default"] == default and f"${{{{ inputs.{name} }}}}" in passed
    for name in INTERFACE["action_outputs"]:
        assert action["outputs"][name]["value"].endswith(f".outputs.{name} }}}}")


def test_a_verdict_and_a_plan_have_their_fields(repo):
    repo.branch({"README": "text\n"}, {"calc.py": DOUBLE})
    where = ("--repo", repo.root, "--format", "json")
    verdict = cupper("verify", "-", *where, stdin=repo.patch({"calc.py": DOUBLE.replace("2", "3")}))
    assert_has_fields(verdict.json, INTERFACE["verdict_fields"])
    assert cupper("review", "--plan", *where).json["plan"] is True
