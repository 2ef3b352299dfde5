import json
import os
import subprocess
from pathlib import Path

from bot.cli.arguments import build_parser
from tests.support.command import needs

ROOT = Path(__file__).parents[1]


@needs("docker-compose")
def test_compose_is_valid_its_commands_are_cuppers_and_only_the_server_has_the_webhook_secret():
    names = ("CUPPER_APP_ID", "CUPPER_PRIVATE_KEY_FILE", "CUPPER_WEBHOOK_SECRET", "POSTGRES_PASSWORD")
    command = ["docker-compose", "--env-file", os.devnull, "config", "--format", "json"]
    shown = subprocess.check_output(command, cwd=ROOT, env=os.environ | dict.fromkeys(names, "given"))
    server, worker = (json.loads(shown)["services"][name] for name in ("server", "worker"))
    assert build_parser().parse_args(server["command"]).no_worker and "security_opt" not in server
    assert build_parser().parse_args(worker["command"]).port == 8080  # where the image's health check asks
    assert "CUPPER_WEBHOOK_SECRET" in server["environment"].keys() - worker["environment"].keys()
