"""`cupper retrain` and `cupper models`."""

import argparse

from bot.cli.arguments.shared import add_model_options, add_scope, add_settings, as_repository

_POOL = "the pool of this owner's repositories"


def add_retrain_options(parser: argparse.ArgumentParser) -> None:
    add_scope(parser, _POOL)
    add_model_options(parser)
    add_settings(parser)
    parser.add_argument("--dry-run", action="store_true", help="show the plan and its likely cost")
    parser.add_argument("--format", choices=["text", "json"], default="text")
    parser.add_argument("--as-job", action="store_true", help=argparse.SUPPRESS)


def add_model_commands(parser: argparse.ArgumentParser) -> None:
    names = parser.add_subparsers(dest="name", required=True, metavar="NAME")

    def command(name: str, purpose: str) -> argparse.ArgumentParser:
        return names.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)

    add_scope(listing := command("list", "every run and its model, newest first"), _POOL)
    listing.add_argument("--format", choices=["text", "json"], default="text")
    add_scope(promote := command("promote", "make a model the live one"), _POOL)
    promote.add_argument("which", metavar="ID|DIR", help="from the list, or a folder from `cupper train`")
    promote.add_argument("--force", action="store_true", help="even one that was declined or rolled back")
    add_model_options(promote)
    add_scope(command("rollback", "go back to the model before the live one"), _POOL)
    for name, purpose in (("pull", "read the Action's models"), ("push", "store models for the Action")):
        command(name, purpose).add_argument(
            "--repo", type=as_repository, required=True, metavar="OWNER/NAME", help="needs GITHUB_TOKEN"
        )
