import pytest

from review.deadline import Deadline
from review.means import Means
from review.models.endpoint import EndpointModel
from review.policy import parse_policy
from review.requested.instruction import follow
from review.verify.lab import Lab
from review.verify.verifier import Verifier
from tests.support.model_server import edit
from tests.support.repositories import DOUBLE, DOUBLE_TEST, QUICK
from tests.support.verifying import bubblewrap


@pytest.mark.slow
def test_each_verdict_on_an_instructed_edit_is_traced_for_the_log(repo, model):
    repo.branch({}, {"calc.py": DOUBLE, "test_calc.py": DOUBLE_TEST})
    model.editor = [edit(2, "return x + 1"), edit(2, "return x + x")]
    deadline, policy = Deadline(), parse_policy(QUICK.encode())
    with repo.planned() as plan:
        verifier = Verifier.for_change(plan.change, policy.tests, Lab(bubblewrap()), deadline)
        means = Means(EndpointModel(model.url, None, None, deadline), verifier, deadline)
        mending = follow(plan, policy, means, "use a sum")
    attempts = [(each.label, each.feedback) for trace in mending.traces for each in trace.attempts]
    assert attempts == [("rejected", "use a sum"), ("tested", "use a sum")]
