"""The engine, called in process."""

from review.deadline import Deadline
from review.engine import review
from review.means import Means
from review.models.endpoint import EndpointModel
from review.policy import parse_policy
from review.verify.lab import Lab
from review.verify.verifier import Verifier
from tests.support.repositories import QUICK
from tests.support.verifying import bubblewrap


def run(repo, server, deadline=None, policy=QUICK, **means):
    deadline, policy = deadline or Deadline(), parse_policy(policy.encode())
    with repo.planned() as plan:
        change, lab = plan.change, Lab(bubblewrap())
        verifier = Verifier.for_change(change, policy.tests, lab, deadline)
        return review(
            plan, policy, Means(EndpointModel(server.url, None, None, deadline), verifier, deadline, **means)
        )
