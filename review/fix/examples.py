from pathlib import PurePosixPath

from review.change.source import Source
from review.common.sequences import shared_length
from review.context.review_context import ReviewContext
from review.verify.guards.protected import is_test_case_file


def example_test_for(path: str, context: ReviewContext) -> Source | None:
    """The nearest file of tests that a model may see, which shows the project's style."""
    code, verifier = PurePosixPath(path), context.verifier

    def distance(test: str) -> tuple[bool, int, str]:
        return code.stem not in PurePosixPath(test).stem, -shared_length(test.split("/"), code.parts), test

    tests = (each for each in verifier.files.files if each.endswith(code.suffix) and is_test_case_file(each))
    sources = (context.lookups.source(verifier.tree, test) for test in sorted(tests, key=distance))
    return next(filter(None, sources), None)
