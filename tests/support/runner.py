"""What a GitHub Actions runner gives a step."""

import itertools
import json
import os
import re
import subprocess
from dataclasses import dataclass

import yaml

from tests.support.forking import run_cupper
from tests.support.github.auth import EVERYTHING, WORKFLOW_BOT, Grant


def _run_program(command, cwd, stdin, variables):
    return subprocess.run(command, cwd=cwd, input=stdin, env=os.environ | variables, capture_output=True)


@dataclass
class Step:
    code: int
    log: str
    summary: str
    outputs: dict


class Runner:
    def __init__(self, folder, github):
        self.folder, self._github, self._runs = folder, github, itertools.count()
        (folder / "workspace").mkdir(parents=True)

    def cupper(self, event, *arguments, permissions=EVERYTHING, **variables):
        token = {"GITHUB_TOKEN": self._token(event, permissions)}
        return self._step(run_cupper, ["action", *arguments], event, token | variables)

    def composite(self, action_path, event, inputs, permissions):
        """The steps of action.yml, with its expressions filled in as the runner fills them."""
        action = yaml.safe_load((action_path / "action.yml").read_text())
        values = {"github.token": self._token(event, permissions)}

        def filled(text):
            return re.sub(r"\$\{\{ (.+?) \}\}", lambda found: values[found[1]], text)

        assert inputs.keys() <= action["inputs"].keys()
        for name, declared in action["inputs"].items():
            values[f"inputs.{name}"] = inputs.get(name, filled(declared["default"]))
        for step in action["runs"]["steps"]:
            assert step["shell"] == "bash" and "${{" not in step["run"]
            variables = {name: filled(value) for name, value in step["env"].items()}
            shell = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
            done = self._step(
                _run_program, shell, event, variables | {"GITHUB_ACTION_PATH": str(action_path)}
            )
            values |= {
                f"steps.{step.get('id')}.outputs.{name}": value for name, value in done.outputs.items()
            }
            if done.code:
                return done
        done.outputs = {name: filled(output["value"]) for name, output in action["outputs"].items()}
        return done

    def _token(self, event, permissions):
        grant = Grant(WORKFLOW_BOT, {"metadata": "read", **permissions}, [event.payload["repository"]["id"]])
        return self._github.tokens.issue(grant)

    def _step(self, run, command, event, variables):
        files = self.folder / f"step-{next(self._runs)}"
        files.mkdir()
        payload = {name: value for name, value in event.payload.items() if name != "installation"}
        for name, content in {"event": json.dumps(payload), "summary": "", "output": ""}.items():
            (files / name).write_text(content)
        given = {
            "CI": "true",
            "GITHUB_ACTIONS": "true",
            "GITHUB_API_URL": self._github.api,
            "GITHUB_EVENT_NAME": event.name,
            "GITHUB_EVENT_PATH": str(files / "event"),
            "GITHUB_OUTPUT": str(files / "output"),
            "GITHUB_STEP_SUMMARY": str(files / "summary"),
            "GITHUB_WORKSPACE": str(self.folder / "workspace"),
            "RUNNER_ENVIRONMENT": "self-hosted",
            "RUNNER_TEMP": str(self.folder),
        }
        done = run(command, self.folder / "workspace", b"", given | variables)
        log = (done.stdout + done.stderr).decode()
        assert "Traceback" not in log and "internal error" not in log, log
        outputs = dict(line.split("=", 1) for line in (files / "output").read_text().splitlines())
        return Step(done.returncode, log, (files / "summary").read_text(), outputs)
