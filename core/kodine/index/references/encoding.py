"""Packs a file's references into small blocks, so that one word is read without the others."""

import marshal
from array import array
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import accumulate, chain
from typing import Any

from kodine.index.compression import compress, decompress, pack_numbers, unpack_numbers
from kodine.index.references.records import CLASSES, USES, Group, Subclass, Target, Usage, Used

_BLOCK_BYTES = 10_000
"""Before compression. A larger block compresses better, and takes longer to read."""
_KEPT_USAGES = 4096

_Entry = tuple[bytes, "array[int]"]
"""One word's records, and the numbers that give their places."""


def pack(words: Mapping[str, Sequence[Any]]) -> list[tuple[str, bytes]]:
    """Each block, after the first word that it may hold. The first block starts at no word."""
    blocks: list[tuple[str, dict[str, _Entry]]] = [("", {})]
    size = 0
    for word in sorted(words):
        if size > _BLOCK_BYTES:
            blocks.append((word, {}))
            size = 0
        records, places = blocks[-1][1][word] = _entry(word, words[word])
        size += len(word) + len(records) + places.itemsize * len(places)
        if word == CLASSES and words[word]:
            # A search for subclasses reads many files, and nothing else of them.
            size += _BLOCK_BYTES
    return [(first, compress(_joined(block))) for first, block in blocks]


def unpack(block: bytes, word: str) -> list[Any]:
    """The groups of one word, or the records under `CLASSES` or `USES`."""
    words, lengths, counts, records, places = marshal.loads(decompress(block))
    if (at := words.find(f"\n{word}\n")) < 0:
        return []
    earlier_words = words.count("\n", 0, at)
    start = sum(array("H", lengths)[:earlier_words])
    plain = marshal.loads(memoryview(records)[start:])
    if word in (CLASSES, USES):
        return [*map(Subclass._make if word == CLASSES else Used._make, plain)]
    first_place = sum(array("H", counts)[:earlier_words])
    return _groups(plain, unpack_numbers(places, first_place, sum(n for _, n in plain)))


def unpack_all(block: bytes) -> dict[str, list[Group]]:
    words, lengths, counts, records, packed = marshal.loads(decompress(block))
    listed, places = words.split("\n")[1:-1], unpack_numbers(packed)
    starts = accumulate(array("H", lengths), initial=0)
    first_places = accumulate(array("H", counts), initial=0)
    return {
        word: _groups(marshal.loads(memoryview(records)[start:]), places, first_place)
        for word, start, first_place in zip(listed, starts, first_places, strict=False)
        if word not in (CLASSES, USES)
    }


def _entry(word: str, records: Sequence[Any]) -> _Entry:
    places = array("i")
    if word in (CLASSES, USES):
        return marshal.dumps([*map(tuple, records)]), places
    for _, own in records:
        places.extend(own)
    return marshal.dumps([(_plain(usage), len(own)) for usage, own in records]), places


def _joined(block: dict[str, _Entry]) -> bytes:
    """The words, their entries' sizes, their records and their places, each as one value.

    Places take half of a block, and compress far better when they stand together.
    """
    entries = list(block.values())
    # Only the last entry can be too long for two bytes, and its size is never needed.
    lengths = array("H", [len(records) for records, _ in entries[:-1]])
    counts = array("H", [len(places) for _, places in entries[:-1]])
    return marshal.dumps(
        (
            "\n".join(["", *block, ""]),
            lengths.tobytes(),
            counts.tobytes(),
            b"".join(records for records, _ in entries),
            pack_numbers(chain.from_iterable(places for _, places in entries)),
        )
    )


def _groups(plain: list[Any], places: Sequence[int], start: int = 0) -> list[Group]:
    groups = []
    for usage, count in plain:
        groups.append((_usage(usage), places[start : start + count]))
        start += count
    return groups


@lru_cache(_KEPT_USAGES)
def _plain(usage: Usage) -> tuple[Any, ...]:
    """Without the fields at its end that have their defaults, which most of them do."""
    fields = [*usage._replace(targets=tuple(map(tuple, usage.targets)))]  # type: ignore[arg-type]
    while len(fields) > 1 and fields[-1] == Usage._field_defaults[Usage._fields[len(fields) - 1]]:
        fields.pop()
    return tuple(fields)


@lru_cache(_KEPT_USAGES)
def _usage(plain: tuple[Any, ...]) -> Usage:
    usage = Usage(*plain)
    if not usage.targets:
        return usage
    return usage._replace(targets=tuple(map(Target._make, usage.targets)))
