import pytest

from tests.soak.run import Size, soak
from tests.support.command import needs
from tests.support.postgresql import PG_CTL


@needs(PG_CTL)
@pytest.mark.slow
def test_a_short_soak_loses_nothing_and_doubles_nothing(tmp_path):
    report = soak(tmp_path, "postgresql", Size(pulls=4, deliveries=40, seconds=10, kill_every=2))
    assert report["violations"] == [], report
    assert report["fixes pushed"] and any("killed" in fault for fault in report["faults"])
