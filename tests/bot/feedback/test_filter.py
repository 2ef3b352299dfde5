import json

import pytest

from review.context.feedback_filter import FeedbackModel
from tests.bot.feedback.histories import OPINION, posted
from tests.support.command import cupper_in_process as cupper
from tests.support.command import review
from tests.support.model_server import about, comment
from tests.support.pulls import FIXING_EDIT, untested_branch
from tests.support.reviewing import run
from tests.support.runner import Runner
from tests.support.scenarios import Scenario

REJECTED = "Replace the magic number with a named constant."
ALIKE = about(
    "def double", comment(2, "readability", "The number is hardcoded; a named constant would be clearer.")
)


def test_what_was_shown_by_running_is_never_held_back(faulty, model):
    def against_all():
        return FeedbackModel(lambda text, preference: 1.0)

    for model.editor, label in ((FIXING_EDIT, "proven"), ("I cannot.", "reproduced")):
        assert label in [
            each.verdict.label for each in run(faulty, model, load_feedback=against_all).findings
        ]


def test_of_two_comments_the_one_of_the_accepted_preference_is_chosen(repo, model):
    model.critic = [comment(2, "readability", "Name it."), comment(2, "complexity", "Shift it.")]
    untested_branch(repo)
    for liked in ("readability", "complexity"):
        feedback_model = FeedbackModel(
            lambda text, preference, liked=liked: 0.1 if preference == liked else 0.4
        )
        assert [
            each.preference
            for each in run(
                repo, model, load_feedback=lambda feedback_model=feedback_model: feedback_model
            ).findings
        ] == [liked]


@pytest.mark.model
def test_the_action_and_a_clone_learn_from_github_alone(github, project, repo, model, tmp_path):
    project.is_public = True
    posted(Scenario(project, repo, "earlier"), **OPINION | {"text": REJECTED}).say("/dismiss")
    repo.git("switch", "main")
    model.critic, pull = ALIKE, project.open(untested_branch(repo))
    step = Runner(tmp_path / "runner", github).cupper(pull.event(), "--endpoint", model.url, "--learn", 5)
    assert step.code == 0 and not pull.reviews and "hardcoded" in pull.checks[0]["output"]["summary"]

    repo.git("remote", "add", "origin", "git@127.0.0.1:Acme/widgets.git")
    without = review(repo, model, CUPPER_ENCODER=str(tmp_path)).json
    assert without["findings"] and any("votes were not applied" in note for note in without["notes"])
    repo.git("switch", "--create", "another")
    assert len(review(repo, model).json["held_back"]) == 1
    cupper("feedback", "release", cupper("feedback", "list", "--held").out.split()[0])
    assert len(review(repo, model).json["findings"]) == 1
    public = cupper("feedback", "export").out
    assert REJECTED in public and "@another" not in public  # local work is private all the same


@pytest.mark.model
def test_the_benchmark_tells_plainly_different_kinds_apart(tmp_path):
    kinds = {
        "Performance": "This loop is slow for {} items.",
        "Code Defect": "It crashes on a null {} argument.",
    }
    pulls = [
        {
            "githubPrUrl": f"pull/{n}",
            "comments": [{"category": kind, "note": note.format(n)} for kind, note in kinds.items()],
        }
        for n in range(40)
    ]
    cupper("bench", "filter", "--data", tmp_path).assert_one_line(2, "positive_samples.json")
    (tmp_path / "positive_samples.json").write_text(json.dumps(pulls))
    (tmp_path / "negative_samples.json").write_text("[]")
    rows = cupper("bench", "filter", "--data", tmp_path, "--votes", 6, "--draws", 3, "--format", "json").json
    assert len(rows) == 8 and all(row["cut"][0] == row["kept"][0] == 1 for row in rows)
