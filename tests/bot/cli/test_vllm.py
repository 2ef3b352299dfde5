"""Supervision, with a scripted server in vLLM's place."""

import json
import os
import signal
import subprocess
import venv

import psutil
import pytest
import torch

from review.llm.local.catalog import fitting_models
from review.llm.local.hardware import Hardware
from review.llm.local.vllm_options import usable_part, vllm_arguments
from tests.support.command import cupper
from tests.support.forking import CUPPER
from tests.support.postgresql import free_port

SERVER = """
import http.server, json, os, pathlib, sys
with pathlib.Path(sys.prefix, "starts").open("a") as log:
    print(json.dumps([os.getpid(), sys.argv[1:], os.environ.get("VLLM_API_KEY")]), file=log)
if "--fail" in sys.argv:
    sys.exit(7)
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b'{"data": [{"id": "m"}]}')
http.server.HTTPServer(("127.0.0.1", int(sys.argv[sys.argv.index("--port") + 1])), Handler).serve_forever()
"""


@pytest.fixture
def command(tmp_path):
    venv.create(tmp_path, symlinks=True)
    [packages] = tmp_path.glob("lib/*/site-packages")
    (packages / "vllm/entrypoints/openai").mkdir(parents=True)
    (packages / "vllm/entrypoints/openai/api_server.py").write_text(SERVER)
    (tmp_path / "config.json").write_text('{"max_position_embeddings": 2048}')
    return [
        "vllm",
        "--python",
        f"{tmp_path}/bin/python",
        "--model",
        str(tmp_path),
        "--port",
        str(free_port()),
    ]


def test_a_server_that_dies_is_started_again_and_none_outlives_the_command(command, tmp_path):
    def starts():
        return [json.loads(line) for line in (tmp_path / "starts").read_text().splitlines()]

    variables = os.environ | {"CUPPER_API_KEY": "planted-key"}
    with subprocess.Popen(
        [CUPPER, *command, "--adapter", "a=b"], env=variables, stdout=subprocess.PIPE
    ) as running:
        try:
            assert running.stdout.readline().startswith(b"CUPPER_ENDPOINT=http://127.0.0.1:")
            os.kill(starts()[0][0], signal.SIGKILL)
            assert running.stdout.readline()
        finally:
            running.terminate()
    _, (pid, arguments, key) = starts()
    assert not psutil.pid_exists(pid) and key == "planted-key" and key not in arguments
    assert {"--enable-prefix-caching", "--enable-lora", "a=b", "2048"} <= set(arguments)


def test_a_server_that_never_comes_up_is_not_started_again(command, bare_python):
    run = cupper(*command, "--", "--fail")
    assert run.code == 3 and "did not start (exit code 7)" in run.err
    cupper("vllm", "--python", bare_python / "bin/python").assert_one_line(2, "has no vLLM")


def test_several_gpus_share_a_model_in_a_power_of_two():
    arguments = vllm_arguments("m", None, Hardware("cuda", torch.bfloat16, 240, devices=3), with_lora=True)
    assert arguments[-2:] == ["--tensor-parallel-size", "2"] and "--enforce-eager" not in arguments
    assert arguments[arguments.index("--max-num-seqs") + 1] == "64"


def test_a_model_is_chosen_for_the_cards_that_will_hold_it():
    three = Hardware("cuda", torch.bfloat16, 72, devices=3)
    assert [fitting_models(each)[0].name[-3:] for each in (three, usable_part(three))] == ["27B", "-4B"]
