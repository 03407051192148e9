"""Compresses what the index stores. Zstandard unpacks several times faster than zlib does."""

import threading

import zstandard

_LEVEL = 3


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
