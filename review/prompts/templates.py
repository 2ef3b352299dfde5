import re
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from review.common.fences import fenced


def bare_patch(patch: str) -> str:
    """Without the file's line numbers, which are not the prompt's."""
    return re.sub(r"^@@ .*", "@@", patch, flags=re.MULTILINE)


@cache
def templates_of(package: str) -> Environment:
    templates = Environment(
        loader=PackageLoader(package), undefined=StrictUndefined, trim_blocks=True, autoescape=False
    )
    templates.filters |= {"fenced": fenced, "bare_patch": bare_patch}
    return templates
