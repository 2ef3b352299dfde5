import argparse
import math
from importlib.metadata import version
from pathlib import Path
from typing import NoReturn

from review.errors import InputError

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

    _add_review_options(command("review", "review a branch, the index, the working tree or a pull request"))
    _add_review_options(command("fix", "review, then apply the verified fixes to the working tree"))

    verify = command("verify", "judge a patch by the repository's tests, with no model")
    verify.add_argument("patch", metavar="PATCH", help="a unified diff, or - for standard input")
    _add_repository(verify)
    verify.add_argument("--head", metavar="REF", help="the commit to patch (default: the working tree)")
    _add_test_options(verify)
    verify.add_argument("--format", choices=["text", "json"], default="text")

    demo = command("demo", "review a small faulty branch with a real model")
    _add_model_options(demo)
    _add_sandbox(demo)
    demo.add_argument("--keep", type=Path, metavar="DIR", help="make the repository here and leave it")

    doctor = command("doctor", "check git, the sandbox, the model, the device and the test command")
    _add_repository(doctor)
    _add_model_options(doctor)
    _add_test_options(doctor)

    _add_init_options(command("init", "write .cupper.toml and a workflow, or register a GitHub App"))

    serve = command("serve", "run the GitHub App: take deliveries at /webhook, and work on them")
    _add_listener(serve, DEFAULT_PORT)
    serve.add_argument("--no-worker", action="store_true", help="leave reviews and fixes to `cupper worker`")
    _add_model_options(serve)

    worker = command("worker", "take the App's jobs from its database")
    _add_listener(worker, None)
    _add_model_options(worker)

    action = command("action", "handle the event of a GitHub Actions run")
    _add_model_options(action)
    _add_limits(action)
    action.add_argument("--report", type=Path, metavar="FILE", help="carries a fork's review to workflow_run")

    _add_vllm_options(command("vllm", "start vLLM with the right model and options, and keep it up"))
    train = command("train", "train an adapter by a recipe")
    train.add_argument("recipe", metavar="RECIPE", help="a name such as smoke/sft, or a file")
    train.add_argument("--output", type=Path, metavar="DIR", help="default: adapters/NAME")
    train.add_argument("--model", metavar="NAME", help="instead of the recipe's")

    _add_benchmarks(command("bench", "measure Cupper"))
    return parser


def _add_benchmarks(parser: argparse.ArgumentParser) -> None:
    names = parser.add_subparsers(dest="name", required=True, metavar="NAME")
    _add_verify_bench_options(
        names.add_parser("verify", help="how often labels are right", allow_abbrev=False)
    )
    _add_speed_bench_options(names.add_parser("speed", help="how long a review takes", allow_abbrev=False))
    _add_review_bench_options(names.add_parser("review", help="how right reviews are", allow_abbrev=False))


def _add_review_bench_options(parser: argparse.ArgumentParser) -> None:
    kinds = ["failing", "example", "hidden", "refactoring", "new-code", "sound-refactoring", "bug-fix"]
    systems = ["cases", "calibration", "cupper", "plain", "ablations", "pr-agent"]
    _add_model_options(parser)
    parser.add_argument("--data", type=Path, metavar="DIR", help="HumanEvalPack, as LANGUAGE.jsonl files")
    parser.add_argument(
        "--project", type=Path, action="append", default=[], metavar="DIR", help="a clone; may be repeated"
    )
    parser.add_argument(
        "--size", type=_count, default=20, metavar="N", help="cases to build of each kind (default: 20)"
    )
    parser.add_argument("--part", choices=["tuning", "reporting"], default="reporting")
    parser.add_argument("--kind", choices=kinds, action="append", help="only these cases; may be repeated")
    parser.add_argument("--limit", type=_count, metavar="N", help="run only N cases of each kind")
    parser.add_argument("--run", choices=systems, action="append", help="only this; may be repeated")
    parser.add_argument("--budget", type=_seconds, default=1800, metavar="SECONDS", help="for each case")
    _add_peer_options(parser)
    parser.add_argument("--results", type=Path, metavar="DIR", help="keep cases and results here, and resume")
    parser.add_argument("--format", choices=["text", "json"], default="text")


def _add_peer_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--jobs", type=_count, default=1, metavar="N", help="cases at once, with --endpoint")
    parser.add_argument("--pr-agent", type=Path, metavar="PYTHON", help="an interpreter that has pr-agent")
    parser.add_argument(
        "--patience", type=_seconds, default=600, metavar="SECONDS", help="for each of its commands"
    )


def _add_speed_bench_options(parser: argparse.ArgumentParser) -> None:
    _add_model_options(parser)
    part = parser.add_mutually_exclusive_group()
    part.add_argument("--units", type=int, choices=[1, 3, 10], action="append", help="only this change")
    part.add_argument("--scripted-only", action="store_true", help="only the runs that need no model")
    part.add_argument(
        "--data", type=Path, metavar="DIR", help="instead, the fix rate on HumanEvalPack's Python"
    )
    parser.add_argument("--limit", type=_count, metavar="N", help="the first N tasks of --data")
    parser.add_argument("--no-plain", action="store_true", help="leave out the plain recipe")
    _add_peer_options(parser)
    parser.add_argument("--results", type=Path, metavar="FILE", help="append each row here as it ends")
    parser.add_argument("--format", choices=["text", "json"], default="text")


def _add_vllm_options(parser: argparse.ArgumentParser) -> None:
    _add_listener(parser, VLLM_PORT)
    parser.add_argument("--model", metavar="NAME", help="default: the best that fits this hardware")
    parser.add_argument(
        "--adapter", action="append", metavar="NAME=DIR", help="a LoRA to serve; may be repeated"
    )
    parser.add_argument(
        "--python", type=Path, metavar="FILE", help="an interpreter that has vLLM (default: Cupper's)"
    )
    parser.add_argument("options", nargs="*", metavar="OPTION", help="after --, for vLLM itself")


def _add_verify_bench_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--data", type=Path, metavar="DIR", help="HumanEvalPack, as LANGUAGE.jsonl files")
    parser.add_argument("--language", action="append", metavar="NAME", help="only this one; may be repeated")
    parser.add_argument("--limit", type=_count, metavar="N", help="the first N tasks of each language")
    parser.add_argument(
        "--project", action="append", default=[], metavar="DIR[@COMMIT]", help="a clone; may be repeated"
    )
    parser.add_argument("--policy", type=Path, metavar="FILE", help="a .cupper.toml for the projects")
    parser.add_argument("--reruns", type=_count, metavar="N", help="override tests.reruns")
    parser.add_argument(
        "--overhead", type=_count, metavar="FILES", help="time candidates in a repository this big"
    )
    parser.add_argument(
        "--results", type=Path, metavar="FILE", help="keep each result here, and resume from it"
    )
    parser.add_argument("--format", choices=["text", "json"], default="text")


def _add_review_options(parser: argparse.ArgumentParser) -> None:
    _add_repository(parser)
    parser.add_argument("--base", metavar="REF", help="what to compare with (default: the default branch)")
    what = parser.add_mutually_exclusive_group()
    what.add_argument("--head", metavar="REF", help="the commit to review (default: the working tree)")
    what.add_argument("--staged", action="store_true", help="review the index")
    what.add_argument("--pr", metavar="URL", help="review a GitHub pull request")
    parser.add_argument("--description", metavar="TEXT", help="what the change is meant to do")
    parser.add_argument("--post", action="store_true", help="post the findings to the pull request")
    _add_model_options(parser)
    _add_test_options(parser)
    parser.add_argument("--format", choices=["text", "json", "markdown", "sarif"], default="text")
    _add_limits(parser)
    parser.add_argument("--plan", action="store_true", help="list what would be reviewed; no model, no tests")
    parser.add_argument("--no-cache", action="store_true", help="ask the model afresh, and keep no replies")
    parser.add_argument("--trace", type=Path, metavar="FILE", help="save every prompt, candidate and result")


def _add_limits(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--fail-on", choices=["proven", "any"], help="exit 1 if there is such a finding")
    parser.add_argument(
        "--budget", type=_seconds, metavar="SECONDS", help="stop then, and report what was found"
    )


def _add_init_options(parser: argparse.ArgumentParser) -> None:
    _add_repository(parser)
    parser.add_argument(
        "--action", metavar="OWNER/NAME@SHA", help="where workflows find Cupper (default: its origin)"
    )
    parser.add_argument(
        "--forks", action="store_true", help="also write the workflows for pull requests from forks"
    )
    parser.add_argument("--no-workflow", action="store_true", help="write only .cupper.toml, as for the App")
    parser.add_argument(
        "--app", metavar="URL", help="register an App whose server GitHub reaches at this URL"
    )
    parser.add_argument("--org", metavar="NAME", help="the organisation that owns the App (default: you)")
    parser.add_argument(
        "--port", type=_port, default=0, metavar="N", help="for the registration page, on loopback"
    )


def _add_listener(parser: argparse.ArgumentParser, port: int | None) -> None:
    parser.add_argument("--host", default="127.0.0.1", metavar="ADDRESS", help="default: 127.0.0.1")
    purpose = f"default: {port}" if port else "answer /healthz and /metrics here"
    parser.add_argument("--port", type=_port, default=port, metavar="N", help=purpose)


def _add_repository(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--repo", type=Path, default=Path(), metavar="DIR", help="the repository (default: here)"
    )


def _add_model_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", metavar="NAME", help="a hub name or a folder (or set CUPPER_MODEL)")
    parser.add_argument("--endpoint", metavar="URL", help="an OpenAI-style /v1 URL (or set CUPPER_ENDPOINT)")


def _add_test_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--test-command", type=_command, metavar="CMD", help="run this, not the detected command"
    )
    parser.add_argument("--test-timeout", type=_seconds, metavar="SECONDS", help="for one run of the tests")
    _add_sandbox(parser)


def _add_sandbox(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--sandbox",
        choices=["bwrap", "none"],
        default="bwrap",
        help="none runs the tests with your own rights",
    )


def _seconds(text: str) -> float:
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds above 0")
    return seconds


def _count(text: str) -> int:
    if not (text.isdecimal() and int(text) > 0):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _port(text: str) -> int:
    if not (text.isdecimal() and int(text) < 1 << 16):
        raise argparse.ArgumentTypeError(f"{text!r} is not a port number")
    return int(text)


def _command(text: str) -> str:
    if not text.strip():
        raise argparse.ArgumentTypeError("the command is empty")
    return text.strip()
