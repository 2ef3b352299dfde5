import pytest

from review.fix.request import FixRequest
from review.pipeline import fix
from tests.support.model_server import edit
from tests.support.repositories import DOUBLE, DOUBLE_TEST
from tests.support.reviewing import context_of


@pytest.mark.slow
def test_each_verdict_on_an_instructed_edit_is_traced_for_the_log(repo, model):
    repo.branch({}, {"calc.py": DOUBLE, "test_calc.py": DOUBLE_TEST})
    model.editor = [edit(2, "return x + 1"), edit(2, "return x + x")]
    with context_of(repo, model) as context:
        result = fix(
            context, [FixRequest(tuple(context.plan.units), instruction="use a sum", is_from_person=True)]
        )
    attempts = [(each.label, each.feedback) for trace in result.traces for each in trace.attempts]
    assert attempts == [("rejected", "use a sum"), ("tested", "use a sum")]
