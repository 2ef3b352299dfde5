"""`cupper train`, `cupper data`, and the benchmarks of the three papers."""

import argparse
from collections.abc import Callable
from pathlib import Path

from bot.cli.arguments.shared import (
    add_model_options,
    add_repository,
    add_settings,
    add_test_options,
    as_count,
    as_count_or_zero,
    as_seconds,
)

_ANOTHER_MODEL = "NAME, or NAME@URL on another server"

_HUMANEVALPACK = "bigcode/humanevalpack"
_LANGUAGES = ["python", "js", "go", "java", "cpp", "rust"]


def add_train_options(parser: argparse.ArgumentParser) -> None:
    _add_recipe(parser)
    parser.add_argument("--output", type=Path, metavar="DIR", help="default: adapters/NAME")


def add_data_commands(parser: argparse.ArgumentParser) -> None:
    names = parser.add_subparsers(dest="name", required=True, metavar="NAME")

    def command(name: str, purpose: str) -> argparse.ArgumentParser:
        added = names.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
        added.add_argument("--output", type=Path, metavar="FILE", help="default: standard output")
        return added

    triples = command("triples", "wrong code, feedback and correct code, with tests and wrong feedback")
    _add_source(triples, "mutants")
    triples.add_argument("--teacher", metavar="MODEL", help=f"writes missing feedback: {_ANOTHER_MODEL}")
    triples.add_argument(
        "--tests",
        type=as_count_or_zero,
        default=0,
        metavar="N",
        help="inputs to propose for an untested problem",
    )
    rated = command("ultrafeedback", "answers from several models, a judge's ratings, and pairs")
    _add_source(rated, "exercises")
    rated.add_argument("--answerer", action="append", metavar="MODEL", help="may be repeated")
    rated.add_argument("--judge", dest="teacher", metavar="MODEL", help=_ANOTHER_MODEL)
    rated.add_argument("--max-tokens", type=as_count, default=1024, metavar="N", help="for one answer")
    _add_recipe(command("rows", "what a recipe would train on, in TRL's columns"))
    mine = command(
        "mine", "a repository's own bug fixes, review threads and mutants, for `cupper feedback import`"
    )
    add_repository(mine)
    for name, default, purpose in (
        ("commits", 50, "the latest bug fixes to try"),
        ("mutants", 100, "to keep, and up to three of one function"),
        ("escaped", 5, "shipped bugs to find for the gate, each with a control"),
        ("pulls", 100, "whose threads are read, with GITHUB_TOKEN"),
    ):
        mine.add_argument(
            f"--{name}",
            type=as_count_or_zero,
            default=default,
            metavar="N",
            help=f"{purpose} (default: {default})",
        )
    mine.add_argument(
        "--budget", type=as_seconds, metavar="SECONDS", help="stop then, and write what there is"
    )
    mine.add_argument("--seed", type=as_count_or_zero, default=0, metavar="N")
    add_test_options(mine)


def add_paper_benchmarks(add: Callable[..., argparse.ArgumentParser]) -> None:
    def benchmark(name: str, purpose: str, data: str | None, *roles: str) -> argparse.ArgumentParser:
        parser = add(name, help=purpose, description=purpose, allow_abbrev=False)
        source = "a path or hub name" + f" (default: {data})" * bool(data)
        parser.add_argument("--data", default=data, required=not data, metavar="SOURCE", help=source)
        add_model_options(parser)
        for role in roles:
            parser.add_argument(f"--{role}", metavar="ADAPTER", help=f"or set CUPPER_{role.upper()}_ADAPTER")
        parser.add_argument("--limit", type=as_count, metavar="N", help="only N cases of each kind")
        parser.add_argument("--results", type=Path, metavar="FILE", help="keep each result here, and resume")
        parser.add_argument(
            "--against", type=Path, metavar="FILE", help="another run's results, for paired gains"
        )
        parser.add_argument("--format", choices=["text", "json"], default="text")
        return parser

    fix = benchmark("fix", "HumanEvalFix pass@1", _HUMANEVALPACK, "critic", "selector", "editor")
    fix.add_argument("--language", action="append", choices=_LANGUAGES)
    fix.add_argument(
        "--protocol", choices=["paper", "ours"], default="paper", help="ours shows and runs the tests"
    )
    fix.add_argument("--samples", type=as_count_or_zero, default=5, metavar="N", help="comments (default: 5)")
    fix.add_argument("--no-resampling", action="store_true", help="under ours, only the editor's own edits")

    editor = benchmark(
        "editor",
        "what feedback and the form of an edit do for the editor",
        _HUMANEVALPACK,
        "critic",
        "selector",
        "editor",
    )
    editor.add_argument("--language", action="append", choices=_LANGUAGES)
    editor.add_argument(
        "--form", choices=["lines", "function"], default="lines", help="what an edit replaces"
    )
    editor.add_argument(
        "--feedback",
        action="append",
        choices=["none", "own", "selected", "teacher", "true"],
        help="default: all",
    )
    editor.add_argument("--samples", type=as_count, default=5, metavar="N", help="comments to select from")
    editor.add_argument("--teacher", metavar="MODEL", help="NAME or NAME@URL of a stronger critic")

    benchmark("selector", "how well the selector ranks labelled suspicions", None, "selector")

    written = benchmark("humaneval", "HumanEval(+) pass@k", "evalplus/humanevalplus", "editor")
    written.add_argument("--samples", type=as_count, default=1, metavar="N", help="1 is greedy")

    codal = benchmark("codal", "CODAL-Bench: a judge's grades", "coseal/codal-bench", "editor")
    codal.add_argument("--reference", default="gpt-4-turbo", metavar="NAME", help="the column NAME_response")
    codal.add_argument("--bias", action="store_true", help="also test the judge for position and length bias")
    codal.add_argument("--max-tokens", type=as_count, default=1024, metavar="N", help="for one answer")

    reward = benchmark("reward", "whether CoffeeEval tells right feedback from wrong", "mutants", "editor")
    reward.add_argument("--ordinary", metavar="ADAPTER", help="the editor to compare with (default: untuned)")

    preferences = benchmark(
        "preferences", "a judge's ratings of comments, before and after", "mutants", "critic"
    )
    preferences.add_argument(
        "--before", metavar="ADAPTER", help="the critic to compare with (default: untuned)"
    )
    for parser in (codal, reward, preferences):
        parser.add_argument(
            "--judge", metavar="MODEL", help=f"{_ANOTHER_MODEL} (default: the model, untuned)"
        )


def _add_recipe(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recipe", metavar="RECIPE", help="a name such as smoke/sft, or a file")
    parser.add_argument("--model", metavar="NAME", help="instead of the recipe's")
    add_settings(parser)
    parser.add_argument("--endpoint", metavar="URL", help="a server of the model, to sample data and rewards")


def _add_source(parser: argparse.ArgumentParser, default: str) -> None:
    parser.add_argument("source", nargs="?", default=default, metavar="SOURCE", help=f"default: {default}")
    parser.add_argument("--split", default="train", metavar="NAME", help="of a folder or the hub")
    parser.add_argument(
        "--part", action="append", choices=["train", "validation", "test"], help="split by problem"
    )
    parser.add_argument("--limit", type=as_count, metavar="N", help="a random sample of N")
    parser.add_argument("--seed", type=as_count_or_zero, default=0, metavar="N")
    parser.add_argument(
        "--benchmark", action="append", default=[], metavar="SOURCE", help="leave out its problems"
    )
    add_model_options(parser)
