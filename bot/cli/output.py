"""Results on stdout, progress on stderr."""

from rich.console import Console
from rich.text import Text

from review.common.deadline import Deadline
from review.common.progress import Progress
from review.report.as_json import review_as_json
from review.report.markdown import plan_as_markdown, review_as_markdown
from review.report.rdjson import review_as_rdjson
from review.report.safe_text import one_line
from review.report.sarif import review_as_sarif
from review.report.terminal import print_plan, print_review
from review.result.review import Review


def console(stderr: bool = False) -> Console:
    return Console(stderr=stderr, soft_wrap=True, highlight=False, markup=False, emoji=False)


def tell(message: str, style: str = "") -> None:
    console(stderr=True).print(Text(one_line(message), style))


def progress_since(deadline: Deadline) -> Progress:
    errors = console(stderr=True)

    def show(message: str) -> None:
        indent = "  " if message.startswith(" ") else ""
        errors.print(Text(f"{deadline.elapsed:4.0f}s {indent}{one_line(message)}", "dim"))

    return show


def show_review(review: Review, format_name: str, **json_fields: object) -> None:
    if format_name == "text":
        print_review(console(), review)
        return
    if format_name == "json":
        print(review_as_json(review, **json_fields))
    else:
        print(
            {"markdown": review_as_markdown, "sarif": review_as_sarif, "rdjson": review_as_rdjson}[
                format_name
            ](review)
        )


def show_plan(review: Review, format_name: str) -> None:
    if format_name == "text":
        print_plan(console(), review)
    elif format_name == "markdown":
        print(plan_as_markdown(review))
    else:
        show_review(review, format_name, plan=True)
