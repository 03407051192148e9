"""Packs a file's references into small blocks, so that one word is read without the others."""

import marshal
from array import array
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import Any

from kodine.index.compression import compress, decompress
from kodine.index.references.records import CLASSES, USES, Group, Subclass, Target, Usage, Used

_BLOCK_BYTES = 10_000
"""Before compression. A larger block compresses better, and takes longer to read."""
_KEPT_USAGES = 4096


def pack(words: Mapping[str, Sequence[Any]]) -> list[tuple[str, bytes]]:
    """Each block, after the first word that it may hold. The first block starts at no word."""
    blocks: list[tuple[str, dict[str, bytes]]] = [("", {})]
    size = 0
    for word in sorted(words):
        if size > _BLOCK_BYTES:
            blocks.append((word, {}))
            size = 0
        if word in (CLASSES, USES):
            plain: list[Any] = [*map(tuple, words[word])]
        else:
            plain = [(_plain(usage), array("i", places).tobytes()) for usage, places in words[word]]
        data = blocks[-1][1][word] = marshal.dumps(plain)
        # A search for subclasses reads many files, and nothing else of them.
        size += _BLOCK_BYTES if word == CLASSES and plain else len(word) + len(data)
    return [(first, compress(_joined(block))) for first, block in blocks]


def unpack(block: bytes, word: str) -> list[Any]:
    """The groups of one word, or the records under `CLASSES` or `USES`."""
    words, lengths, data = marshal.loads(decompress(block))
    if (at := words.find(f"\n{word}\n")) < 0:
        return []
    start = sum(array("i", lengths)[: words.count("\n", 0, at)])
    return _records(word, memoryview(data)[start:])


def unpack_all(block: bytes) -> dict[str, list[Group]]:
    words, lengths, data = marshal.loads(decompress(block))
    starts = accumulate(array("i", lengths), initial=0)
    return {
        word: _records(word, memoryview(data)[start:])
        for word, start in zip(words.split("\n")[1:-1], starts, strict=False)
        if word not in (CLASSES, USES)
    }


def _joined(block: dict[str, bytes]) -> bytes:
    """The words, the lengths of their records, and the records, each as one value."""
    lengths = array("i", map(len, block.values())).tobytes()
    return marshal.dumps(("\n".join(["", *block, ""]), lengths, b"".join(block.values())))


def _records(word: str, data: memoryview) -> list[Any]:
    if word in (CLASSES, USES):
        make = Subclass._make if word == CLASSES else Used._make
        return [make(record) for record in marshal.loads(data)]
    return [(_usage(usage), array("i", places)) for usage, places in marshal.loads(data)]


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
