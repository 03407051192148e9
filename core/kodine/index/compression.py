"""Compresses what the index stores. Zstandard unpacks several times faster than zlib does."""

import threading
from array import array
from collections.abc import Iterable

import zstandard

_LEVEL = 6


class _Codec(threading.local):
    """Its objects are costly to make, and no two threads may share them."""

    def __init__(self) -> None:
        self.compressor = zstandard.ZstdCompressor(_LEVEL)
        self.decompressor = zstandard.ZstdDecompressor()


_CODEC = _Codec()


def compress(data: bytes) -> bytes:
    return _CODEC.compressor.compress(data)


def decompress(data: bytes) -> bytes:
    return _CODEC.decompressor.decompress(data)


def pack_numbers(numbers: Iterable[int]) -> bytes:
    """The first bytes of all the numbers, then their second bytes, and so on: that compresses."""
    data = array("i", numbers).tobytes()
    return b"".join(data[at::4] for at in range(4))


def unpack_numbers(packed: bytes, start: int = 0, count: int | None = None) -> "array[int]":
    """All the packed numbers, or `count` of them from the one at `start`."""
    total = len(packed) // 4
    count = total if count is None else count
    data = bytearray(4 * count)
    for at in range(4):
        first = at * total + start
        data[at::4] = packed[first : first + count]
    return array("i", data)
