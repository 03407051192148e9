"""Sizes up the files that are not stored yet, and reads them in this process."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from kodine.index.facts import MAX_FILE_BYTES
from kodine.index.state.file_state import FileState

SMALL_BACKLOG_BYTES = 128 << 10
"""Parsing this much costs about as much as starting a program to avoid it."""
_BATCH_BYTES = 256 << 10
_BYTES_PER_FILE = 500


def parsing_cost(size: int) -> int:
    return _BYTES_PER_FILE + (size if size <= MAX_FILE_BYTES else 0)


def in_batches(paths: Iterable[str], sizes: Mapping[str, int]) -> list[list[str]]:
    batches: list[list[str]] = []
    bytes_left = 0
    for path in paths:
        if bytes_left <= 0:
            batches.append([])
            bytes_left = _BATCH_BYTES
        batches[-1].append(path)
        bytes_left -= parsing_cost(sizes[path])
    return batches


def is_small(backlog: Mapping[str, int]) -> bool:
    return sum(map(parsing_cost, backlog.values())) <= SMALL_BACKLOG_BYTES


def parse_here(root: Path, file_state: FileState, paths: Iterable[str]) -> None:
    from kodine.index.extraction import read_facts

    def is_stored(digest: bytes) -> object:
        return file_state.use(lambda store: store.content_id(digest))

    if files := [
        read_facts(root.as_posix(), path, is_stored) for path in file_state.still_pending(paths)
    ]:
        file_state.save(files)
