"""Kodine's own small files."""

import os

from kodine.workspace.storage import Record, file_stamp
from support.command import eventually


def test_a_record_is_updated_while_a_reader_holds_it_open(tmp_path):
    record = Record(tmp_path / "record.json", 1)
    record.update(lambda old: {"names": ["a long name", "another one"]})
    with record.path.open("rb"):
        record.update(lambda old: {"names": old["names"][:1]})
    assert record.read() == {"names": ["a long name"]}
    assert not list(tmp_path.glob("*.draft"))


def test_a_stamp_shows_a_change_that_keeps_the_size_and_sets_the_time_back(tmp_path):
    path = tmp_path / "kodine.json"
    path.write_text("allow")
    status, stamp = path.stat(), file_stamp(path)

    def is_change_seen():
        path.write_text("deny ")
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
        return file_stamp(path) != stamp

    # A disk's clock may not have moved on yet.
    assert eventually(is_change_seen, seconds=5)
