"""One page of a list of hits, and the line that says what was left out."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated, Generic, TypeVar

from pydantic import Field

MAX_LIMIT = 5000
MAX_PAGE_CHARACTERS = 600_000

Limit = Annotated[int, Field(ge=1, le=MAX_LIMIT, description="Most results.")]
Offset = Annotated[int, Field(ge=0, description="Results to skip.")]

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
    size = 0
    for hit in hits[offset : offset + limit]:
        lines.append(render(hit))
        size += len(lines[-1])
        if size > MAX_PAGE_CHARACTERS:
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
