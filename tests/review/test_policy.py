import pytest
from hypothesis import given
from hypothesis import strategies as st

from review.common.errors import InputError
from review.policy import Policy, parse_policy

TEXT = '# café\n[tests]\ncommand = "make test"\ntimeout = 30\n'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_it_is_read_however_it_was_saved(encoding, ending):
    tests = parse_policy(TEXT.replace("\n", ending).encode(encoding)).tests
    assert (tests.command, tests.timeout) == ("make test", 30)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[tests\n", "not valid TOML.*line 1"),
        ('[tests]\ncomand = "x"', "unknown setting `tests.comand`; did you mean `tests.command`"),
        ("[reveiw]", "did you mean `review`"),
        ("max_findings = 1", "did you mean `review.max_findings`"),
        ('endpoint = "http://127.0.0.1/v1"', "unknown setting `endpoint`"),
        ('[sampling]\ncritics = "five"', "`sampling.critics` is 'five'.*integer"),
        ("[review]\nmin_confidence = 90", "less than or equal to 1"),
        ('[review]\nexclude = ["!"]', "review.exclude"),
        ("tests = 1", "must be a table"),
        ("#" * 70_000, "larger than the limit"),
        ("a = " + "[" * 5_000, "not valid TOML"),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_is_named(text, words):
    with pytest.raises(InputError, match=words):
        parse_policy(text.encode())


@given(
    st.lists(
        st.sampled_from([b"[tests]\n", b"timeout", b"=", b"1", b"nan", b'"', b"\n", b"\xff", b"[", b"."])
    )
)
def test_any_bytes_give_a_policy_or_one_line(pieces):
    try:
        assert isinstance(parse_policy(b"".join(pieces)), Policy)
    except InputError as error:
        assert str(error).startswith(".cupper.toml") and "\n" not in str(error)
