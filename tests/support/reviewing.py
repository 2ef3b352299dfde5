"""The engine, called in process."""

from review.deadline import Deadline
from review.engine import review
from review.means import Means
from review.models.endpoint import EndpointModel
from review.policy import parse_policy
from review.verify.lab import Lab
from review.verify.sandbox.bubblewrap import find_bubblewrap
from review.verify.sandbox.protocol import Caps
from review.verify.verifier import Verifier

POLICY = parse_policy(b"[tests]\nreruns = 1")


def run(repo, server, deadline=None, **means):
    deadline = deadline or Deadline()
    with repo.planned() as plan:
        change, lab = plan.change, Lab(find_bubblewrap(Caps()))
        verifier = Verifier(change.repository, change.head.tree, change.base, POLICY.tests, lab, deadline)
        return review(
            plan, POLICY, Means(EndpointModel(server.url, None, None, deadline), verifier, deadline, **means)
        )
