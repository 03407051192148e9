"""Shows a Change as a unified diff, and counts its lines."""

import difflib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import dropwhile, takewhile

from kodine.errors import ToolError
from kodine.events import Change
from kodine.workspace.text import decode, is_binary, shorten, split_lines

_CONTEXT = 3
_SHARED_CHARACTERS_SHOWN, _CHANGED_CHARACTERS_SHOWN = 10, 28
_SPLIT_LINES = 2000
# Past this, a part that cannot be split is shown as replaced whole.
_MAX_COMPARED_LINES = 20_000

_Step = tuple[str, int, int, int, int]


@dataclass(frozen=True)
class Diff:
    text: str
    added: int
    removed: int


def text_of(content: bytes | None) -> str | None:
    """None if `content` is not text. A missing file is empty."""
    try:
        return None if is_binary(content or b"") else decode(content or b"")
    except ToolError:
        return None


def diff_of(change: Change, name: str) -> Diff:
    before, after = text_of(change.before), text_of(change.after)
    if before is None or after is None:
        sizes = f"{len(change.before or b''):,} -> {len(change.after or b''):,} bytes"
        return Diff(f"Binary file {name}: {sizes}\n", 0, 0)
    old, new = split_lines(before), split_lines(after)
    hunks = _Matcher(old, new).get_grouped_opcodes(_CONTEXT)
    body = [line for hunk in hunks for line in _render(hunk, old, new)]
    header = (
        f"--- {'/dev/null' if change.before is None else 'a/' + name.lstrip('/')}\n"
        f"+++ {'/dev/null' if change.after is None else 'b/' + name.lstrip('/')}\n"
    )
    added, removed = (sum(line[0] == sign for line in body) for sign in "+-")
    return Diff(header + "".join(body), added, removed)


def changed_line(diffs: Sequence[Diff]) -> str:
    """The first line that the diffs change, short enough to follow a title. Empty if none does."""
    for diff in diffs:
        rows = diff.text.split("\n")[2:]
        # Only the first run of changed lines is used, so that the two sides belong together.
        run = takewhile(_is_changed, dropwhile(lambda row: not _has_changed_text(row), rows))
        changed = list(filter(_has_changed_text, run))
        if not changed:
            continue
        old, new = (next((r[1:].strip() for r in changed if r[0] == sign), "") for sign in "-+")
        shared = takewhile(lambda pair: pair[0] == pair[1], zip(old, new, strict=False))
        start = max(0, len(list(shared)) - _SHARED_CHARACTERS_SHOWN)
        if max(len(old), len(new)) <= _CHANGED_CHARACTERS_SHOWN:
            start = 0
        sides = (
            f"{sign} {'…' * bool(start)}{shorten(text[start:], _CHANGED_CHARACTERS_SHOWN)}"
            for sign, text in (("-", old), ("+", new))
            if text
        )
        added, removed = sum(d.added for d in diffs), sum(d.removed for d in diffs)
        return f"{'  '.join(sides)}  (+{added} -{removed} in all)"
    return ""


def _is_changed(row: str) -> bool:
    return row.startswith(("-", "+", "\\"))


def _has_changed_text(row: str) -> bool:
    return row.startswith(("-", "+")) and bool(row[1:].strip())


class _Matcher(difflib.SequenceMatcher[str]):
    """Splits long texts at lines that each has once, since difflib alone is quadratic at worst."""

    def __init__(self, old: list[str], new: list[str]) -> None:
        super().__init__()
        self._old, self._new = old, new

    def get_matching_blocks(self) -> list[difflib.Match]:
        blocks = [difflib.Match(0, 0, 0)]
        for a, b, size in _matches(self._old, self._new, 0, 0):
            last = blocks[-1]
            if (last.a + last.size, last.b + last.size) == (a, b):
                blocks[-1] = last._replace(size=last.size + size)
            elif size:
                blocks.append(difflib.Match(a, b, size))
        return [*blocks, difflib.Match(len(self._old), len(self._new), 0)]


def _matches(old: list[str], new: list[str], a: int, b: int) -> Iterator[tuple[int, int, int]]:
    """`a` and `b` are where these parts start in the whole texts."""
    shortest = min(len(old), len(new))
    head = next((n for n in range(shortest) if old[n] != new[n]), shortest)
    tail = next((n for n in range(shortest - head) if old[-1 - n] != new[-1 - n]), shortest - head)
    yield a, b, head
    old, new, a, b = old[head : len(old) - tail], new[head : len(new) - tail], a + head, b + head
    size = len(old) + len(new)
    if size > _SPLIT_LINES and (middle := _anchor(old, new)) is not None:
        other = new.index(old[middle])
        yield from _matches(old[:middle], new[:other], a, b)
        yield from _matches(old[middle:], new[other:], a + middle, b + other)
    elif size <= _MAX_COMPARED_LINES:
        blocks = difflib.SequenceMatcher(None, old, new).get_matching_blocks()
        yield from ((a + block.a, b + block.b, block.size) for block in blocks)
    yield a + len(old), b + len(new), tail


def _anchor(old: list[str], new: list[str]) -> int | None:
    in_old, in_new = Counter(old), Counter(new)
    places = range(len(old) // 2, len(old) * 3 // 4)
    return next((n for n in places if in_old[old[n]] == in_new[old[n]] == 1), None)


def _render(hunk: Sequence[_Step], old: list[str], new: list[str]) -> Iterator[str]:
    first, last = hunk[0], hunk[-1]
    yield f"@@ -{_range(first[1], last[2])} +{_range(first[3], last[4])} @@\n"
    for tag, old_start, old_end, new_start, new_end in hunk:
        if tag == "equal":
            yield from (_line(" ", text) for text in old[old_start:old_end])
        else:
            yield from (_line("-", text) for text in old[old_start:old_end])
            yield from (_line("+", text) for text in new[new_start:new_end])


def _range(start: int, end: int) -> str:
    return f"{start + (end > start)},{end - start}"


def _line(sign: str, text: str) -> str:
    return sign + text + ("" if text.endswith("\n") else "\n\\ No newline at end of file\n")
