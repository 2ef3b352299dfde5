import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from review.change.source import Source
from review.common.texts import as_text
from training.data.tables import text_lines


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_even_a_short_file_is_read_however_it_was_saved(encoding):
    for text in ("é", "# ©\n", "x='€'\n", "“x”", "ÄÖÜ", "½¼", "a\nb\n"):
        assert as_text(text.replace("\n", "\r\n").encode(encoding)) == text


def test_an_empty_file_is_read_without_a_warning(caplog):
    assert (as_text(b""), as_text(b"\xef\xbb\xbf"), Source("a", b"").encoding) == ("", "", "utf-8")
    assert not caplog.records


@given(st.text(st.characters(codec="utf-8", exclude_characters="\r\ufeff\0")))
def test_utf_8_is_never_taken_for_anything_else(text):
    assert as_text(text.encode()) == text


@given(
    st.sampled_from(["utf-8", "cp932", "koi8-r", "utf-16", "utf-8-sig", "rot13", "unknown"]),
    st.sampled_from([b"\x87\x90", b"\x81\x8d", "é".encode()]) | st.binary(max_size=12),
)
def test_source_keeps_its_bytes_whatever_encoding_it_declares(declared, line):
    source = Source("a.py", b"# coding: %b\n%b\nend\n" % (declared.encode(), line))
    last = len(source.lines)
    assert source.replaced(1, last, [*source.lines[:-1], "new"]) == source.content[:-4] + b"new\n"


def test_source_is_read_in_the_encoding_that_it_declares():
    assert Source("a.py", "# coding: koi8-r\nящ\n".encode("koi8-r")).lines[1] == "ящ"


def test_rows_are_read_from_wide_compressed_and_joined_files(tmp_path):
    row = json.dumps({"a": "é€"}, ensure_ascii=False)
    saved = [f"{row}\r\n{row}".encode(each) for each in ("utf-16", "utf-16-be", "utf-32", "utf-8-sig")]
    saved += [gzip.compress(saved[0]), f"{row}\n".encode("cp1252") + row.encode("utf-8-sig")]
    for content in saved:
        (path := tmp_path / "rows").write_bytes(content)
        assert list(text_lines(path, "rows")) == [(1, row), (2, row)]
