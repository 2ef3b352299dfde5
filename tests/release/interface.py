"""What a checkout's docs promise. Its own code, which `make.py` imports, says where a word belongs."""

import argparse
import json
import re

import yaml


def commands_of(parser):
    yield parser.prog, parser
    for action in parser._actions:
        for child in action.choices.values() if isinstance(action, argparse._SubParsersAction) else ():
            yield from commands_of(child)


def fields_of(value, prefix=""):
    """Every key, as a dotted path. Lists are passed through."""
    if isinstance(value, list):
        return {path for item in value for path in fields_of(item, prefix)}
    items = value.items() if isinstance(value, dict) else ()
    return {path for key, item in items for path in (prefix + key, *fields_of(item, f"{prefix}{key}."))}


def documented_in(checkout):
    from bot.cli.arguments import build_parser
    from training.recipes import Recipe
    from training.retraining.options import Options

    pages = {path.stem: path.read_text() for path in sorted(checkout.glob("docs/*.md"))}
    docs = "\n".join([(checkout / "README.md").read_text(), *pages.values()])
    action = yaml.safe_load((checkout / "action.yml").read_text())
    verdict, review = (json.loads(each) for each in _blocks(pages["commands"], "json"))
    metrics = re.findall(r"`(cupper_[a-z_]+)(?:\{([a-z,]+)\})?`", pages["operations"])
    overrides = pages["configuration"].partition("### Overriding detection")[2].partition("\n## ")[0]

    def mentioned(names):
        return [name for name in names if f"`{name}`" in docs]

    return {
        "commands": [
            line for name, parser in commands_of(build_parser()) for line in _uses(name, parser, docs)
        ],
        "variables": sorted(set(re.findall(r"\b(?:CUPPER_[A-Z_]*[A-Z]|GITHUB_TOKEN|GH_TOKEN)\b", docs))),
        "policies": _blocks(pages["configuration"], "toml"),
        "suite_keys": re.findall(r"^\| `(\w+)` \|", overrides, re.MULTILINE),
        "recipe_keys": mentioned(Recipe.model_fields),
        "retrain_keys": mentioned(Options.model_fields),
        "routes": sorted(set(re.findall(r"`(?:GET )?(/[a-z]+)`", pages["operations"]))),
        "metrics": {name: labels.split(",") if labels else [] for name, labels in metrics},
        "action_inputs": {name: action["inputs"][name]["default"] for name in mentioned(action["inputs"])},
        "action_outputs": mentioned(action["outputs"]),
        "review_fields": sorted(fields_of(review)),
        "verdict_fields": sorted(fields_of(verdict)),
    }


def _blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL)


def _uses(name, parser, docs):
    """Command lines that this parser accepts: one for each documented option and choice."""
    root = name.split()[1:]
    if any(isinstance(action, argparse._SubParsersAction) for action in parser._actions):
        return
    groups = [group._group_actions for group in parser._mutually_exclusive_groups if group.required]
    needed = [[action] for action in parser._actions if action.required] + groups
    for action in [None, *parser._actions]:
        flag = action.option_strings[-1] if action and action.option_strings else None
        if flag == "--help" or (flag and not re.search(rf"{flag}(?![\w-])", docs)):
            continue
        others = [word for group in needed if action not in group for word in next(_spellings(group[0]))]
        for words in _spellings(action) if action else [[]]:
            if action is None or flag or action.choices:
                parser.parse_args([*others, *words])
                yield " ".join([*root, *others, *words])


def _spellings(action):
    flag = action.option_strings[-1:]
    if action.nargs == 0:
        yield flag
        return
    for value in action.choices or [next(filter(_accepted_by(action), ("1", "acme/widgets", "a=1", "a")))]:
        yield [*flag, str(value)]


def _accepted_by(action):
    def accepts(value):
        try:
            (action.type or str)(value)
        except (argparse.ArgumentTypeError, ValueError):
            return False
        return True

    return accepts
