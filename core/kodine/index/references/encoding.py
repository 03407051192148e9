"""Packs a file's references into small blocks, so that one word is read without the others."""

import marshal
from array import array
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from kodine.index.compression import compress, decompress
from kodine.index.references.records import CLASSES, USES, Group, Subclass, Target, Usage, Used

_BLOCK_BYTES = 16_000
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
        size += len(word) + len(data)
    return [(first, compress(marshal.dumps(block))) for first, block in blocks]


def unpack(block: bytes, word: str) -> list[Any]:
    """The groups of one word, or the records under `CLASSES` or `USES`."""
    data = marshal.loads(decompress(block)).get(word)
    return [] if data is None else _records(word, data)


def unpack_all(block: bytes) -> dict[str, list[Group]]:
    words = marshal.loads(decompress(block))
    return {word: _records(word, words[word]) for word in words if word not in (CLASSES, USES)}


def _records(word: str, data: bytes) -> list[Any]:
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
    return usage._replace(targets=tuple(map(Target._make, usage.targets)))
