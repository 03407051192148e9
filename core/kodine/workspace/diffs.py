"""Shows a Change as a unified diff, and counts its lines."""

import difflib
from collections.abc import Iterator
from dataclasses import dataclass

from kodine.errors import ToolError
from kodine.events import Change
from kodine.workspace.text import decode, is_binary, split_lines

_CONTEXT = 3
# difflib is quadratic at worst. Past this, the differing middle is shown as replaced whole.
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
    body = [line for hunk in _hunks(old, new) for line in _render(hunk, old, new)]
    header = (
        f"--- {'/dev/null' if change.before is None else 'a/' + name.lstrip('/')}\n"
        f"+++ {'/dev/null' if change.after is None else 'b/' + name.lstrip('/')}\n"
    )
    added, removed = (sum(line[0] == sign for line in body) for sign in "+-")
    return Diff(header + "".join(body), added, removed)


def _hunks(old: list[str], new: list[str]) -> Iterator[list[_Step]]:
    shortest = min(len(old), len(new))
    head = next((n for n in range(shortest) if old[n] != new[n]), shortest)
    tail = next((n for n in range(shortest - head) if old[-1 - n] != new[-1 - n]), shortest - head)
    start, kept = max(head - _CONTEXT, 0), max(tail - _CONTEXT, 0)
    if len(old) + len(new) - 2 * (head + tail) > _MAX_COMPARED_LINES:
        yield [("replace", head, len(old) - tail, head, len(new) - tail)]
        return
    matcher = difflib.SequenceMatcher(
        None, old[start : len(old) - kept], new[start : len(new) - kept]
    )
    for steps in matcher.get_grouped_opcodes(_CONTEXT):
        yield [(tag, a + start, b + start, c + start, d + start) for tag, a, b, c, d in steps]


def _render(hunk: list[_Step], old: list[str], new: list[str]) -> Iterator[str]:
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
