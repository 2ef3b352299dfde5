import os
import resource
from contextlib import contextmanager
from pathlib import Path

import pytest

from review.common.files import WriteError, append_line, atomic_write, overwrite_files, write_text


@contextmanager
def room_for(size):
    """The kernel refuses to let a file grow past this, as it does on a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_write_that_fails_names_the_file_and_leaves_everything_as_it_was(tmp_path):
    (old := tmp_path / "old").write_text("kept")
    for path in (old, tmp_path / "new", tmp_path / "no-folder/new", tmp_path):
        with pytest.raises(WriteError, match=f"cannot write {path}: "), room_for(10):
            write_text(path, "x" * 100)
    with pytest.raises(FileNotFoundError, match="input"), atomic_write(old, "wb") as file:
        file.write(b"half")
        (tmp_path / "input").read_bytes()

    assert list(tmp_path.iterdir()) == [old]
    assert old.read_text() == "kept"


def test_a_line_is_appended_whole_or_not_at_all(tmp_path):
    append_line(path := tmp_path / "results", "one")
    with pytest.raises(WriteError, match="results"), room_for(10):
        append_line(path, "x" * 100)
    append_line(path, "two")
    assert path.read_text() == "one\ntwo\n"


def test_overwritten_files_keep_their_identity_and_change_together_or_not_at_all(tmp_path):
    one, two, link = tmp_path / "one", tmp_path / "two", tmp_path / "link"
    for path in (one, two):
        path.write_bytes(b"old")
    link.hardlink_to(one)
    one.chmod(0o2550)
    identity = one.stat()[:6]

    for room, old in ((2, b"old"), (10, b"old"), (1000, b"outdated")):
        with pytest.raises(WriteError, match=r"/(one|two)"), room_for(room):
            overwrite_files([(one, b"old", b"1"), (two, old, b"2" * 100)])
        assert {path: path.read_bytes() for path in tmp_path.iterdir()} == dict.fromkeys(
            (one, two, link), b"old"
        )
    overwrite_files([(one, b"old", b"1"), (two, b"old", b"2" * 100)])

    assert [path.read_bytes() for path in sorted(tmp_path.iterdir())] == [b"1", b"1", b"2" * 100]
    assert one.stat()[:6] == identity


def test_a_link_and_a_mode_stay_and_a_private_file_is_never_readable_by_others(tmp_path):
    (target := tmp_path / "target").touch(0o640)
    (link := tmp_path / "link").symlink_to("target")

    write_text(link, "é")
    assert (link.is_symlink(), target.read_bytes()) == (True, "é".encode())
    assert target.stat().st_mode & 0o777 == 0o640
    with atomic_write(link, private=True) as file:
        assert os.fstat(file.fileno()).st_mode & 0o777 == 0o600
    assert target.stat().st_mode & 0o777 == 0o600


def test_a_stream_is_written_to_and_not_replaced(tmp_path, capfd):
    print("first", flush=True)
    write_text(Path("/dev/stdout"), "second\n")
    assert capfd.readouterr().out == "first\nsecond\n"

    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        write_text(pipe, "third")
        assert reader.read() == "third"
