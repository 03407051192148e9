"""Which declaration is around an offset. It is stored apart, since every listed hit needs it."""

import marshal
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from kodine.index.compression import compress, decompress, pack_numbers, unpack_numbers
from kodine.index.syntax.declarations import Declaration


class Spans(NamedTuple):
    """The listed declarations of one file, in the order of their starts, the outer ones first."""

    starts: Sequence[int]
    ends: Sequence[int]
    positions: Sequence[int]
    """Their places in the summary's table of entries."""
    names: list[str]
    """Their qualified names."""

    def innermost(self, offset: int) -> int | None:
        """The index of the innermost one around `offset`."""
        for at in reversed(range(bisect_right(self.starts, offset))):
            if offset < self.ends[at]:
                return at
        return None

    def name_at(self, offset: int) -> str:
        return "" if (at := self.innermost(offset)) is None else self.names[at]


def pack_spans(declarations: Iterable[tuple[Declaration, int]]) -> bytes:
    """Takes each declaration with its position."""
    spans = sorted((d.start, -d.end, -d.offset, at, d.qualified_name) for d, at in declarations)
    columns = (
        pack_numbers(span[0] for span in spans),
        pack_numbers(-span[1] for span in spans),
        pack_numbers(span[3] for span in spans),
        "\0".join(span[4] for span in spans),
    )
    return compress(marshal.dumps(columns))


def unpack_spans(data: bytes) -> Spans:
    starts, ends, positions, names = marshal.loads(decompress(data))
    return Spans(
        unpack_numbers(starts), unpack_numbers(ends), unpack_numbers(positions), names.split("\0")
    )
