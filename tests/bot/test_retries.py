"""What is tried again, and after which pauses."""

from unittest import mock

import pytest
import sqlalchemy as sa

from bot.github.faults import Refused, Unavailable, retrying
from bot.settings import read_settings
from bot.store.database import Database

DOWN = Unavailable("down")


@pytest.fixture
def pauses(monkeypatch):
    slept = []
    monkeypatch.setattr("time.sleep", slept.append)
    return slept


def test_github_is_given_the_time_that_it_asks_for(pauses):
    assert retrying(mock.Mock(side_effect=[DOWN, Unavailable("limit", 60), "done"])) == "done"
    assert pauses == [1, 60]


@pytest.mark.parametrize(
    ("error", "expected"), [(DOWN, [1, 3, 10]), (Unavailable("limit", 121), []), (Refused("no", 403), [])]
)
def test_githubs_last_error_is_raised_as_it_is(pauses, error, expected):
    with pytest.raises(type(error)):
        retrying(mock.Mock(side_effect=error))
    assert pauses == expected


def test_a_transaction_outlasts_an_outage_and_no_other_error(pauses):
    work = mock.Mock(side_effect=[*[sa.exc.TimeoutError()] * 7, KeyError()])
    with pytest.raises(KeyError):
        Database(read_settings()).with_retry(work)
    assert pauses == [0.2, 0.4, 0.8, 1.6, 3.2, 5, 5]
