import argparse
from importlib.metadata import version
from pathlib import Path
from typing import NoReturn

from bot.cli.arguments.bench import add_benchmarks
from bot.cli.arguments.feedback import add_feedback_commands
from bot.cli.arguments.models import add_model_commands, add_retrain_options
from bot.cli.arguments.notes import add_note_commands
from bot.cli.arguments.shared import (
    add_model_options,
    add_repository,
    add_sandbox,
    add_test_options,
    as_count,
    as_count_or_zero,
    as_port,
    as_repository,
    as_seconds,
)
from bot.cli.arguments.training import add_data_commands, add_train_options
from review.common.errors import InputError

DEFAULT_PORT = 8080
VLLM_PORT = 8000


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see `{self.prog} --help`)")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="cupper",
        description="Review a change, and offer a fix only when the repository's tests back it.",
        epilog="Exit codes: 0 complete; 1 --fail-on matched, or no label; 2 bad input; 3 partial or failed.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"cupper {version('cupper')}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)

    review = command("review", "review a branch, the index, the working tree or a pull request")
    _add_review_options(review)
    review.add_argument("--no-model", action="store_true", help="run only the checks that need none")
    _add_review_options(fix := command("fix", "review, then apply the verified fixes to the working tree"))
    fix.add_argument("--interactive", action="store_true", help="accept, reject or edit each fix first")
    fix.add_argument("--instruction", metavar="TEXT", help="do what this says, in place of a review")

    verify = command("verify", "judge a patch by the repository's tests, with no model")
    verify.add_argument("patch", metavar="PATCH", help="a unified diff, or - for standard input")
    add_repository(verify)
    verify.add_argument("--head", metavar="REF", help="the commit to patch (default: the working tree)")
    add_test_options(verify)
    verify.add_argument("--format", choices=["text", "json"], default="text")

    _add_preview_options(command("preview", "review the changes that were merged last, and post nothing"))

    demo = command("demo", "review a small faulty branch with a real model")
    add_model_options(demo)
    add_sandbox(demo)
    demo.add_argument("--keep", type=Path, metavar="DIR", help="make the repository here and leave it")

    doctor = command("doctor", "check git, the sandbox, the model, the device and the test command")
    add_repository(doctor)
    add_model_options(doctor)
    add_test_options(doctor)
    doctor.add_argument("--budget", type=as_seconds, metavar="SECONDS", help="for installing and testing")
    doctor.add_argument(
        "--fix-sandbox",
        action="store_true",
        help="check only the sandbox, and mend it through sudo if need be",
    )

    _add_init_options(command("init", "write .cupper.toml and a workflow, or register a GitHub App"))

    serve = command("serve", "run the GitHub App: receive webhooks, and run their jobs")
    _add_listener(serve, DEFAULT_PORT)
    serve.add_argument("--no-worker", action="store_true", help="leave reviews and fixes to `cupper worker`")
    serve.add_argument("--dashboard-only", action="store_true", help="show the log, with no App")
    serve.add_argument("--retrain", metavar="CRON", help="when, in UTC (or set CUPPER_RETRAIN_SCHEDULE)")
    add_model_options(serve)

    worker = command("worker", "run the App's queued jobs")
    _add_listener(worker, None)
    worker.add_argument("--train", action="store_true", help="run only scheduled retraining")
    add_model_options(worker)

    action = command("action", "handle the event of a GitHub Actions run")
    add_model_options(action)
    _add_limits(action)
    action.add_argument("--report", type=Path, metavar="FILE", help="carries a fork's review to workflow_run")
    action.add_argument(
        "--learn",
        type=as_count_or_zero,
        default=0,
        metavar="N",
        help="read the votes on N recent pull requests",
    )
    policy = command("policy", "print the policy in force, and where each value comes from")
    add_repository(policy)
    policy.add_argument(
        "--github", type=as_repository, metavar="OWNER/NAME", help="as for a pull request there"
    )
    policy.add_argument("--format", choices=["text", "json"], default="text")
    add_feedback_commands(command("feedback", "what people accepted and rejected"))
    add_note_commands(command("notes", "what reviews remember of dismissals"))

    _add_vllm_options(
        command("vllm", "start vLLM with the right model and options, and restart it if it dies")
    )
    add_train_options(command("train", "train an adapter by a recipe"))
    add_retrain_options(command("retrain", "train on the feedback log, and promote what is better"))
    add_model_commands(command("models", "the registry of tuned models"))
    add_data_commands(command("data", "make training data"))
    add_benchmarks(command("bench", "measure Cupper"))
    completion = command("completion", "print a script that completes these commands in a shell")
    completion.add_argument("shell", choices=["bash", "zsh", "tcsh"])
    return parser


def _add_preview_options(parser: argparse.ArgumentParser) -> None:
    add_repository(parser)
    parser.add_argument("--head", default="HEAD", metavar="REF", help="the latest change (default: HEAD)")
    parser.add_argument("--last", type=as_count, default=20, metavar="N", help="default: 20")
    add_model_options(parser)
    add_test_options(parser)
    parser.add_argument(
        "--budget", type=as_seconds, default=240, metavar="SECONDS", help="for each (default: 240)"
    )
    parser.add_argument("--plan", action="store_true", help="list what would be reviewed; no model, no tests")
    parser.add_argument("--format", choices=["text", "json"], default="text")


def _add_vllm_options(parser: argparse.ArgumentParser) -> None:
    _add_listener(parser, VLLM_PORT)
    parser.add_argument("--model", metavar="NAME", help="default: the best that fits this hardware")
    parser.add_argument(
        "--adapter", action="append", metavar="NAME=DIR", help="a LoRA to serve; may be repeated"
    )
    parser.add_argument("--hot-swap", action="store_true", help="let clients load promoted adapters")
    parser.add_argument(
        "--python", type=Path, metavar="FILE", help="an interpreter that has vLLM (default: Cupper's)"
    )
    parser.add_argument("options", nargs="*", metavar="OPTION", help="after --, for vLLM itself")


def _add_review_options(parser: argparse.ArgumentParser) -> None:
    add_repository(parser)
    parser.add_argument("--base", metavar="REF", help="what to compare with (default: the default branch)")
    what = parser.add_mutually_exclusive_group()
    what.add_argument("--head", metavar="REF", help="the commit to review (default: the working tree)")
    what.add_argument("--staged", action="store_true", help="review the index")
    what.add_argument("--pr", metavar="URL", help="review a GitHub pull request")
    parser.add_argument("--description", metavar="TEXT", help="what the change is meant to do")
    parser.add_argument("--post", action="store_true", help="post the findings to the pull request")
    add_model_options(parser)
    add_test_options(parser)
    parser.add_argument("--format", choices=["text", "json", "markdown", "sarif", "rdjson"], default="text")
    _add_limits(parser)
    parser.add_argument("--plan", action="store_true", help="list what would be reviewed; no model, no tests")
    parser.add_argument("--no-cache", action="store_true", help="use no cached reply or test record")
    parser.add_argument("--trace", type=Path, metavar="FILE", help="save every prompt, candidate and result")


def _add_limits(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--fail-on", choices=["proven", "any"], help="exit 1 if there is such a finding")
    parser.add_argument(
        "--budget", type=as_seconds, metavar="SECONDS", help="stop then, and report what was found"
    )


def _add_init_options(parser: argparse.ArgumentParser) -> None:
    add_repository(parser)
    add_sandbox(parser)
    parser.add_argument(
        "--budget", type=as_seconds, default=900, metavar="SECONDS", help="for trying CI's test command"
    )
    parser.add_argument(
        "--action", metavar="OWNER/NAME@SHA", help="where workflows find Cupper (default: its origin)"
    )
    parser.add_argument(
        "--forks", action="store_true", help="also write the workflows for pull requests from forks"
    )
    parser.add_argument("--retrain", action="store_true", help="also write a workflow that retrains weekly")
    parser.add_argument("--no-workflow", action="store_true", help="write only .cupper.toml, as for the App")
    parser.add_argument(
        "--app", metavar="URL", help="register an App whose server GitHub reaches at this URL"
    )
    parser.add_argument("--org", metavar="NAME", help="the organisation that owns the App (default: you)")
    parser.add_argument(
        "--port", type=as_port, default=0, metavar="N", help="for the registration page, on loopback"
    )


def _add_listener(parser: argparse.ArgumentParser, port: int | None) -> None:
    parser.add_argument("--host", default="127.0.0.1", metavar="ADDRESS", help="default: 127.0.0.1")
    purpose = f"default: {port}" if port else "answer /healthz and /metrics here"
    parser.add_argument("--port", type=as_port, default=port, metavar="N", help=purpose)
