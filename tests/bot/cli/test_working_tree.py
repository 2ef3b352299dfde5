import pytest

from bot.cli.working_tree import CannotApply, as_on_disk
from review.change.fix import FileEdit
from review.change.git import open_repository
from tests.support.command import review
from tests.support.model_server import edit

BEFORE, AFTER = b"a\nb\nc\n", "a\né\nc\n".encode()


def written(repo, attributes, on_disk, after=AFTER):
    repo.write({".gitattributes": f"f.txt {attributes}\n", "f.txt": on_disk})
    with open_repository(repo.root) as repository:
        return as_on_disk(repository, FileEdit("f.txt", BEFORE, after))[1]


def test_a_fix_is_written_in_the_files_own_encoding_and_line_endings(repo):
    wide = "working-tree-encoding=UTF-16LE"
    for attributes, on_disk, expected in [
        ("eol=crlf", b"a\r\nb\r\nc\r\n", "a\r\né\r\nc\r\n".encode()),
        ("eol=crlf", BEFORE, AFTER),
        ("text", b"a\nb\r\nc\n", "a\né\r\nc\n".encode()),
        ("working-tree-encoding=CP1252", BEFORE, b"a\n\xe9\nc\n"),
        (f"text {wide}", "a\r\nb\r\nc\r\n".encode("utf-16-le"), "a\r\né\r\nc\r\n".encode("utf-16-le")),
    ]:
        assert written(repo, attributes, on_disk) == expected


def test_a_fix_that_would_not_be_the_tested_one_is_refused(repo):
    with pytest.raises(CannotApply, match="encoding"):
        written(repo, "working-tree-encoding=CP1252", BEFORE, "a\n→\nc\n".encode())
    (repo.root / "twin.txt").hardlink_to(repo.root / "f.txt")
    with pytest.raises(CannotApply, match=r"twin\.txt is a hard link"):
        written(repo, "text", BEFORE)


@pytest.fixture
def wrong_rate(repo, model):
    policy = (
        "[tests]\nreruns = 1\ncommand = 'sh check.sh'\n[sampling]\nmutations = 0\n[probes]\nmutants = 0\n"
    )
    check = '. ./rate.sh; . ./limit.sh; [ "$RATE" -le "$LIMIT" ] && [ "$RATE" -ge "${LEAST:-0}" ]\n'
    files = {
        ".cupper.toml": policy,
        "check.sh": check,
        "limit.sh": "LIMIT=5\n",
        "rate.sh": "RATE=$((2 + 2))\n",
    }
    model.critic = "Lines 1-1 | high | correctness | The rate is too high."
    return repo.branch(files, {"rate.sh": "RATE=9\nUNIT=day\n"})


@pytest.mark.parametrize(
    ("options", "limit", "refusal"),
    [
        ((), "LIMIT=9\nLEAST=9\n", "on the working tree"),
        pytest.param(("--staged",), "LIMIT=6\n", None, marks=pytest.mark.slow),
        pytest.param(("--staged",), "LIMIT=3\n", "on the working tree", marks=pytest.mark.slow),
        pytest.param(("--head", "HEAD"), "LIMIT=9\n", "on the working tree", marks=pytest.mark.slow),
        pytest.param((), "LIMIT=6\n", None, marks=pytest.mark.slow),
    ],
)
def test_a_fix_is_tested_on_the_tree_that_gets_it(wrong_rate, model, options, limit, refusal):
    def answer_while_the_user_edits(prompt):
        wrong_rate.write({"limit.sh": limit})
        return edit(1, "RATE=4")

    model.editor = answer_while_the_user_edits
    if options:
        wrong_rate.write({"limit.sh": limit})
    run = review(wrong_rate, model, *options, command="fix")

    assert [finding["evidence"] for finding in run.json["findings"]] == ["proven"]
    assert (run.code, len(run.json["applied"])) == ((3, 0) if refusal else (0, 1))
    assert wrong_rate.read("rate.sh").startswith(b"RATE=9" if refusal else b"RATE=4")
    assert refusal is None or refusal in run.json["problems"][0]
