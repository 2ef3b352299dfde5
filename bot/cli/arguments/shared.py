"""Options and value types that several commands take."""

import argparse
import math


def add_model_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", metavar="NAME", help="a hub name or a folder (or set CUPPER_MODEL)")
    parser.add_argument("--endpoint", metavar="URL", help="an OpenAI-style /v1 URL (or set CUPPER_ENDPOINT)")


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
