"""The prompts about a whole change. All begin with its brief, so an engine computes that part once."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from review.fences import fenced


def render(name: str, **details: object) -> str:
    return _templates().get_template(f"{name}.j2").render(**details).strip().encode(errors="replace").decode()


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("review.prompts"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        autoescape=False,
    )
    templates.filters["fenced"] = fenced
    return templates
