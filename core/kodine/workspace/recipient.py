"""Fits a call's wording and page sizes to the model that will read its result.

The gate sets the recipient for the length of a call, so that code at any depth can ask about it.
"""

import json
import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

# What advice says in place of a tool that the recipient lacks.
_STAND_INS = {
    "a file reader": ("read_file", "document_symbols"),
    "a file listing": ("list_files",),
    "a text search": (
        *("search_files", "search_code"),
        *("find_symbols", "find_definition", "find_references", "find_callees"),
    ),
    "an editing tool": (
        *("edit_file", "write_file", "apply_patch"),
        *("replace_in_files", "edit_symbol", "rename_symbol"),
    ),
    "a shell command": ("run_command", "move_file", "stop_job"),
    "a web fetch": ("fetch_page",),
    "version control": ("list_changes", "undo_changes"),
}
_STAND_IN_FOR = {name: words for words, names in _STAND_INS.items() for name in names}
_TOOL_NAME = re.compile(r"`?\b([a-z]+(?:_[a-z]+)+)\b`?")


@dataclass(frozen=True)
class Size:
    """The size of a text, in the units by which clients cut a result."""

    bytes: int
    """As a JSON string in UTF-8, which is the form that Codex measures."""
    lines: int

    @classmethod
    def of(cls, text: str) -> "Size":
        """The size of `text` and the line break after it."""
        encoded = json.dumps(text, ensure_ascii=False).encode(errors="replace")
        return cls(len(encoded), text.count("\n") + 1)

    def __add__(self, other: "Size") -> "Size":
        return Size(self.bytes + other.bytes, self.lines + other.lines)

    def exceeds(self, limit: "Size | None") -> bool:
        return limit is not None and (self.bytes > limit.bytes or self.lines > limit.lines)


@dataclass(frozen=True)
class Recipient:
    """The model that reads a call's result. The default has every tool and takes any size."""

    has_tool: Callable[[str], bool] = lambda name: True
    page: Size | None = None
    """The most that a page may hold, not counting its footer and notes."""
    is_mcp_client: bool = False


_current: ContextVar[Recipient] = ContextVar("recipient", default=Recipient())  # noqa: B039


@contextmanager
def addressing(recipient: Recipient) -> Iterator[None]:
    """Sets the recipient, in this task and in the tasks and threads that it starts."""
    token = _current.set(recipient)
    try:
        yield
    finally:
        _current.reset(token)


def has_tool(name: str) -> bool:
    """Whether the recipient is offered the tool."""
    return _current.get().has_tool(name)


def mention(name: str) -> str:
    """A tool's name for use in advice, or plain words if the recipient lacks the tool."""
    return name if has_tool(name) else _STAND_IN_FOR[name]


def with_mentions(own_text: str) -> str:
    """Applies `mention` to each tool that a text names. It must hold none of the user's text."""

    def reworded(found: re.Match[str]) -> str:
        is_lacking = found[1] in _STAND_IN_FOR and not has_tool(found[1])
        return _STAND_IN_FOR[found[1]] if is_lacking else found[0]

    return _TOOL_NAME.sub(reworded, own_text)


def page_limit() -> Size | None:
    """The most that a page may hold for the recipient. None if it takes any size."""
    return _current.get().page


def fitting_count(lines: Sequence[str], limit: Size | None) -> int:
    """How many of the first lines fit. It is never none, so that paging always moves on."""
    if limit is None:
        return len(lines)
    text = "\n".join(lines)
    length = fitting_length(text, limit)
    return len(lines) if length == len(text) else max(1, text.count("\n", 0, length))


def fitting_length(text: str, limit: Size | None) -> int:
    """The length of the longest start of `text` that fits, up to a line's end where it has one."""
    if limit is None or not Size.of(text).exceeds(limit):
        return len(text)
    lengths = range(min(len(text), limit.bytes) + 1)
    length = bisect_left(lengths, True, key=lambda n: Size.of(text[:n]).exceeds(limit)) - 1
    return text.rfind("\n", length // 2, length) + 1 or length
