"""What an earlier run left on disk is used only if it still fits."""

from review.change.source import Source
from review.change.units import unit_around
from review.common.deadline import Deadline
from review.context.calibration import Calibration, find_calibration, save_calibration
from review.llm.client import ModelClient
from review.llm.endpoint import EndpointModel
from review.llm.protocol import Request
from review.prompts.unit.subject import Subject, render
from review.prompts.unit.versions import prompt_version
from review.result.trace import UnitTrace


def test_a_cache_entry_of_the_wrong_shape_is_a_miss(model):
    cache, deadline, trace = {}, Deadline(), UnitTrace("a.py", 1, 1)
    client = ModelClient(EndpointModel(model.url, None, None, deadline), {}, cache, deadline, trace.exchanges)
    request = Request(render("critic", Subject(unit_around(Source("a.py", b"a = 1\n"), 1, 1, 50))), 8)
    replies = client.generate("critic", [request])
    [key] = cache
    for entry in (7, "text", {"text": "a"}, [1], [{"words": "a"}], [{"text": None}]):
        cache[key] = entry
        assert client.generate("critic", [request]) == replies and not trace.exchanges[-1].cached
    assert client.generate("critic", [request]) == replies and trace.exchanges[-1].cached


def test_a_calibration_made_on_other_prompts_counts_as_unmeasured(tmp_path):
    figures = {"threshold": 0.5, "precision": 0.9, "bar": 0.8, "opinions": 40, "cases": 60}
    current = Calibration(**figures, prompt_version=prompt_version())
    save_calibration(tmp_path, "new", current)
    save_calibration(tmp_path, "old", Calibration(**figures, prompt_version="0" * 12))
    assert [find_calibration(tmp_path, name, {}) for name in ("new", "old")] == [current, None]
