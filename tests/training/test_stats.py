import threading
from contextlib import suppress

import pytest

from review.common.deadline import Deadline
from review.common.errors import OutOfTime
from review.common.progress import silent
from training.benchmarks.papers.results import ResultsFile, gains, means
from training.benchmarks.papers.reward import qualities
from training.context import TrainingContext
from training.stats import auc, chance_of_so_many_losses, rate, share


def test_figures_match_the_textbooks():
    [wilson], [poisson], [none] = share("", [1] * 8 + [0] * 2), rate("", [2, 1]), rate("", [0])
    assert (wilson.low, wilson.high) == pytest.approx((0.490, 0.943), abs=0.001)
    assert (poisson.low, poisson.high) == pytest.approx((0.619 / 2, 8.767 / 2), abs=0.001)
    assert (none.low, none.high) == pytest.approx((0, 3.689), abs=0.001)
    assert auc([3, 2, 2, 1], [True, True, False, False]) == 3.5 / 4
    assert chance_of_so_many_losses([-1, -1, 0, -2, 1]) == pytest.approx(5 / 16)


def test_a_task_in_more_languages_is_no_more_evidence():
    def figures(*languages):
        table = {f"{name}/{n}": {"fixed": n % 3 == 0} for name in languages for n in range(30)}
        return *means(table), *gains(table, {case: {"fixed": 0} for case in table})

    (_, alone), (mean, gain) = figures("Python"), figures("Python", "JavaScript", "Go")
    assert (mean.low, mean.high) == (gain.low, gain.high) == (alone.low, alone.high)
    assert (alone.cases, gain.cases) == (30, 90) and alone.low < alone.value < alone.high


def test_a_rating_of_one_is_no_success_and_a_perfect_share_has_an_interval(tmp_path):
    values = {"judge, correct feedback": 5, "judge, wrong feedback": 1, "judge failures": False}
    results = ResultsFile("rewards", "", tmp_path / "results", TrainingContext(None, None, None, {}, silent))
    results.fill(dict.fromkeys("abcdef"), lambda _: values)
    table = results.read(results.path)
    (_, rating, failures), (precision, recall, *_) = means(table), qualities(table)
    assert (rating.low, rating.high) == (1, 1) and failures.high > 0.3
    assert precision.value == recall.value == 1 and max(precision.low, recall.low) < 0.7


def test_a_case_that_an_interrupt_cut_short_is_not_kept_as_a_result(tmp_path):
    deadline, has_begun = Deadline(), threading.Event()

    def work(case):
        if case == "interrupted":
            has_begun.wait()
            raise KeyboardInterrupt
        has_begun.set()
        with suppress(OutOfTime):  # as a review does
            deadline.sleep(60)
        return {"proven": False}

    context = TrainingContext(None, None, None, {}, silent, _deadline=deadline)
    with pytest.raises(KeyboardInterrupt):
        ResultsFile("fix", "", tmp_path / "results", context).fill({"a": "interrupted", "b": "slow"}, work)
    assert not (tmp_path / "results").exists()
