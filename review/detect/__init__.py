"""Finding what a change may have broken."""

from collections.abc import Callable, Iterable, Sequence

from review.context.review_context import ReviewContext
from review.detect import (
    committed_secrets,
    critic,
    data_files,
    failing_tests,
    inputs,
    installation,
    leftovers,
    own_tests,
    references,
    type_errors,
    varied_calls,
    weak_spots,
    weakened_tests,
)
from review.result.events import ReviewEvent
from review.result.finding import Finding
from review.result.suspicion import Suspicion

# It is given what the detectors before it found, and yields suspicions, notes and problems.
Detector = Callable[[ReviewContext, Sequence[Finding]], Iterable[Suspicion | ReviewEvent]]

# The surest and cheapest first. The critic is last, as it marks each unit that it has read as reviewed.
DETECTORS: tuple[Detector, ...] = (
    committed_secrets.detect,
    failing_tests.detect,
    data_files.detect,
    installation.detect,
    references.detect,
    weakened_tests.detect,
    varied_calls.detect,
    inputs.detect,
    type_errors.detect,
    own_tests.detect,
    leftovers.detect,
    critic.detect,
)
# These need to know all the tests that reach the change, which may take a run of the whole suite.
LAST_DETECTORS: tuple[Detector, ...] = (weak_spots.detect,)
