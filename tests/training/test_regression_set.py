"""The gate's fixed set of bugs, in the real sandbox."""

import pytest

from bot.settings import read_settings, with_model
from bot.training_context import open_training_context
from review.common.progress import silent
from review.prompts.unit.replies import show_edit
from review.prompts.unit.subject import numbered
from training.data.sources import MUTANTS, DataSource
from training.retraining.regression import Contender, regression_checks


@pytest.mark.slow
def test_the_fix_rate_counts_what_a_reviews_search_proves_and_an_editor_that_got_worse_fails(model):
    with open_training_context(with_model(read_settings(), None, model.url), silent) as context:
        bugs = DataSource(MUTANTS, context).bugs(["test"], 2)
        right = {numbered(bug.subject.unit): show_edit(bug.edit, bug.subject.unit) for bug in bugs}

        def editor(prompt):
            is_tuned = "an-adapter" in model.models_asked()
            return "I cannot." if is_tuned else next(right[code] for code in right if code in prompt)

        model.editor = editor
        tuned = Contender({"editor": "an-adapter"}, 0.9)
        fix_rate, *_ = regression_checks(Contender({}, 0.9), tuned, 2, 1, context)
    assert (fix_rate.incumbent, fix_rate.candidate, fix_rate.passed) == (1, 0, False)
    assert all("A test fails" in prompt for prompt in model.prompts("editor"))
