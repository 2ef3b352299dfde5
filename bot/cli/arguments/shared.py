"""Options and value types that several commands take."""

import argparse
import math
import re
import tomllib
from pathlib import Path
from typing import Any


def add_model_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", metavar="NAME", help="a hub name or a folder (or set CUPPER_MODEL)")
    parser.add_argument("--endpoint", metavar="URL", help="an OpenAI-style /v1 URL (or set CUPPER_ENDPOINT)")


def add_repository(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--repo", type=Path, default=Path(), metavar="DIR", help="the repository (default: here)"
    )


def add_test_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--test-command", type=as_command, metavar="CMD", help="run this, not the detected command"
    )
    parser.add_argument("--test-timeout", type=as_seconds, metavar="SECONDS", help="for one run of the tests")
    add_sandbox(parser)


def add_sandbox(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--sandbox",
        choices=["bwrap", "none"],
        default="bwrap",
        help="none runs the tests with your own rights",
    )


def as_seconds(text: str) -> float:
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds above 0")
    return seconds


def as_count(text: str) -> int:
    if not (text.isdecimal() and int(text) > 0):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def as_count_or_zero(text: str) -> int:
    return 0 if text == "0" else as_count(text)


def as_port(text: str) -> int:
    if not (text.isdecimal() and int(text) < 1 << 16):
        raise argparse.ArgumentTypeError(f"{text!r} is not a port number")
    return int(text)


def as_command(text: str) -> str:
    if not text.strip():
        raise argparse.ArgumentTypeError("the command is empty")
    return text.strip()


def add_scope(parser: argparse.ArgumentParser, owner: str = "only this owner's") -> None:
    scope = parser.add_mutually_exclusive_group()
    scope.add_argument("--repo", type=as_logged_repository, metavar="OWNER/NAME", help="only this repository")
    scope.add_argument("--owner", type=_as_owner, metavar="OWNER", help=owner)


def as_repository(text: str) -> str:
    if not re.fullmatch(r"[\w.-]+/[\w.-]+", text, re.ASCII) or {".", ".."} & {*text.split("/")}:
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form OWNER/NAME")
    return text


def as_logged_repository(text: str) -> str:
    parts = text.split("/")
    if len(parts) < 2 or {"", ".", ".."} & {*parts} or not text.isprintable():
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form OWNER/NAME or HOST/PATH")
    return text


def _as_owner(text: str) -> str:
    return as_logged_repository(text) if "/" in text else as_login(text)


def as_login(text: str) -> str:
    if not re.fullmatch(r"@?[\w.-]+(\[bot\])?", text, re.ASCII):
        raise argparse.ArgumentTypeError(f"{text!r} is not a login")
    return text.removeprefix("@").lower()


def add_settings(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--set", type=_as_setting, action="append", default=[], metavar="KEY=VALUE", help="may be repeated"
    )


def _as_setting(text: str) -> tuple[str, Any]:
    """A TOML value, or else plain text."""
    key, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not KEY=VALUE")
    try:
        return key.strip(), tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return key.strip(), value
