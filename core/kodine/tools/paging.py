"""One page of a list of hits, and the line that says what was left out."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated, Generic, TypeVar

from pydantic import Field

from kodine.workspace.recipient import Size, page_limit

MAX_LIMIT = 5000
MAX_PAGE_CHARACTERS = 600_000

Limit = Annotated[int, Field(ge=1, le=MAX_LIMIT, description="Most hits.")]
Offset = Annotated[int, Field(ge=0, description="Hits to skip.")]

HitT = TypeVar("HitT")


@dataclass(frozen=True)
class Page(Generic[HitT]):
    hits: Sequence[HitT]
    text: str


def paginate(
    hits: Sequence[HitT],
    offset: int,
    limit: int,
    render: Callable[[HitT], str],
    *,
    empty: str,
    notes: Iterable[str] = (),
) -> Page[HitT]:
    """`empty` is shown when there is no hit at all. Blank notes are dropped."""
    lines: list[str] = []
    size, most = Size(0, 0), page_limit()
    for hit in hits[offset : offset + limit]:
        line = render(hit)
        size += Size.of(line) if most else Size(len(line), 1)
        if lines and size.exceeds(most):
            break
        lines.append(line)
        if size.bytes > MAX_PAGE_CHARACTERS:
            break
    end = offset + len(lines)
    if not hits:
        lines.append(empty)
    elif not lines:
        lines.append(f"There are only {len(hits)} results, so offset {offset} is past the end.")
    elif end < len(hits):
        left = len(hits) - end
        lines.append(f"[{offset + 1}-{end} of {len(hits)}; {left} more from offset={end}]")
    return Page(hits[offset:end], "\n".join([*lines, *(f"[{note}]" for note in notes if note)]))
