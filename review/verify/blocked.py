"""Failures that the sandbox causes. They count neither for nor against anything."""

import re
from collections.abc import Mapping
from pathlib import PurePosixPath

# How the C library, Node, Go and Java report that there is no resolver or no route.
_NO_NETWORK = re.compile(
    r"Temporary failure in name resolution|Name or service not known|[Nn]etwork is unreachable"
    r"|\bEAI_AGAIN\b|\bENOTFOUND\b|\bENETUNREACH\b|\blookup \S+ on \S+:53\b|\bUnknownHostException\b"
)
NO_NETWORK = "the sandbox has no network"


def blocked_failures(messages: Mapping[str, str], missing: Mapping[str, str]) -> dict[str, str]:
    """By test, the cause. `missing` says why the checkout lacks each of some paths."""
    by_name = {PurePosixPath(path).name: f"{path} is missing: {why}" for path, why in missing.items()}
    blocked = {}
    for test, message in messages.items():
        words = {*re.findall(r"[\w.-]+", message), *re.findall(r"\w+", message)} if by_name else set()
        if _NO_NETWORK.search(message):
            blocked[test] = NO_NETWORK
        elif named := words & by_name.keys():
            blocked[test] = by_name[min(named)]
    return blocked
