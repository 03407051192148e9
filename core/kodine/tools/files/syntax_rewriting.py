"""Works out the new text for ast-grep's matches in one file, losing nothing that they hold.

ast-grep also matches code with more in it than the pattern names, such as `async`, an `else`
branch or a comment. What lies at either end stays. A match with more in its middle is left alone.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ast_grep_py import SgNode

from kodine.errors import ToolError

METAVARIABLE = re.compile(r"(?P<dollars>\${1,3})(?P<name>[A-Z_][A-Z_0-9]*)(?![a-z])|\$\$\$")

_SIGNIFICANT = re.compile(r"[^\s,;]")
_INDENT = re.compile(r"[ \t]*")
_OPENERS = ("(", "[", "{")
_CLOSER = re.compile(r"[ \t]*([)\]}]|/>|</)|>")
_STRING_KINDS = ("string", "heredoc", "text_block")
# It stands for a line break inside a string, where a new indent would change the value.
_KEPT_BREAK = "\ud800"
_MAX_CHARACTERS = 20 << 20

Span = tuple[int, int]


class _Capture(NamedTuple):
    start: int
    end: int
    is_list: bool = False
    ends_in_comment: bool = False
    """In one that runs to the end of its line."""


@dataclass
class _Site:
    """The part of a match that the pattern accounts for."""

    start: int
    end: int
    captures: dict[str, _Capture]
    text: str = ""
    inner: set[int] = field(default_factory=set)
    """The numbers of the sites that `text` has replaced too."""


def span_of(node: SgNode) -> Span:
    place = node.range()
    return place.start.index, place.end.index


class Rewriter:
    """Replaces matches from the inside out, so that `f(f(1))` becomes `g(g(1))`."""

    def __init__(self, text: str, pattern: str, replacement: str) -> None:
        self._text, self._pattern, self._replacement = text, pattern, replacement
        self._names = {found["name"] for found in METAVARIABLE.finditer(pattern)}
        self._sites: list[_Site] = []
        self._string_breaks: list[int] = []

    def rewrite(
        self, nodes: Sequence[SgNode]
    ) -> tuple[list[tuple[int, int, str, int]], list[Span]]:
        """The outermost matches with their new text and count, and the matches left alone."""
        left = []
        sites: dict[Span, _Site] = {}
        for node in nodes:
            site = self._site_of(node)
            if site and not self._would_comment_out_code(site):
                sites.setdefault((site.start, site.end), site)
            else:
                left.append(span_of(node))
        self._sites = sorted(sites.values(), key=lambda site: (site.start, -site.end))
        self._string_breaks = sorted({at for node in nodes for at in self._breaks_in_strings(node)})
        for number in reversed(range(len(self._sites))):
            self._fill_in(number)
        outermost = [self._sites[n] for n in self._sites_in(0, len(self._text), after=-1)]
        rows = [
            (site.start, site.end, site.text.replace(_KEPT_BREAK, "\n"), 1 + len(site.inner))
            for site in outermost
        ]
        return rows, left

    def _site_of(self, node: SgNode) -> _Site | None:
        start, end = span_of(node)
        captures = {name: _capture(node, name) for name in self._names}
        named = METAVARIABLE.sub(
            lambda found: self._text[slice(*captures[found["name"]][:2])], self._pattern
        )
        places = [found.start() for found in _SIGNIFICANT.finditer(self._text, start, end)]
        expected = "".join(_SIGNIFICANT.findall(named))
        first = "".join(self._text[place] for place in places).find(expected)
        if first < 0:
            return None
        if not expected:
            return _Site(start, end, captures)
        start, last = places[first], places[first + len(expected) - 1] + 1
        if named.rstrip().endswith((";", ",")) or self._replacement.rstrip().endswith(";"):
            ending = re.compile(r"\s*[;,]").match(self._text, last, end)
            last = ending.end() if ending else last
        return _Site(start, last, captures)

    def _would_comment_out_code(self, site: _Site) -> bool:
        """Whether the replacement goes on right after a capture that ends in a line comment."""
        following = self._text[site.end : site.end + 1] or "\n"
        template = self._replacement + following
        return any(
            site.captures[found["name"]].ends_in_comment
            and not (_CLOSER.match(template, found.end()) or template.startswith("\n", found.end()))
            for found in METAVARIABLE.finditer(self._replacement)
        )

    def _fill_in(self, number: int) -> None:
        """Gives a site its new text. Those inside it come later in the list, and have theirs."""
        site = self._sites[number]
        template = self._replacement.replace("\n", "\n" + self._indent_at(site.start))
        variables = list(METAVARIABLE.finditer(template))
        starts = [*(found.start() for found in variables), len(template)]
        site.text = template[: starts[0]]
        for found, next_start in zip(variables, starts[1:], strict=True):
            capture, after = site.captures[found["name"]], template[found.end() : next_start]
            site.text = self._joined(site.text, capture, after, number)
            if len(site.text) > _MAX_CHARACTERS:
                raise ToolError(f"The new text is over the {_MAX_CHARACTERS >> 20} MB limit.")

    def _joined(self, before: str, capture: _Capture, after: str, owner: int) -> str:
        """A capture's text between the new text `before` and `after` it, with commas and layout."""
        if capture.start == capture.end:
            # An empty list takes its comma with it, as in `f(a, $$$REST)`.
            if after.startswith(","):
                return before + after[1:].lstrip()
            return re.sub(r",\s*\Z", "", before) + after
        text = self._captured(capture.start, capture.end, owner)
        if text.endswith(","):
            after = after.removeprefix(",")
        old_indent = self._indent_at(capture.start)
        site_indent = self._indent_at(self._sites[owner].start)
        line = (site_indent + before).rpartition("\n")[2]
        new_indent = _indent_of(line)
        # A list that stood on lines of its own stays so where brackets enclose it.
        starts_line = self._text.endswith(f"\n{old_indent}", 0, capture.start)
        is_enclosed = line.rstrip().endswith(_OPENERS) or _CLOSER.match(after)
        if capture.is_list and starts_line and is_enclosed and line.strip():
            new_indent += old_indent.removeprefix(site_indent)
            before = f"{before.rstrip()}\n{new_indent}"
        ends_line = self._text.startswith("\n", capture.end)
        if ((capture.is_list and ends_line) or capture.ends_in_comment) and _CLOSER.match(after):
            after = f"\n{_indent_of(line)}{after.lstrip()}"
        return before + _reindented(text, old_indent, new_indent) + after

    def _captured(self, start: int, end: int, owner: int) -> str:
        """The text of a capture, with the matches in it replaced."""
        pieces = []
        for number in self._sites_in(start, end, after=owner):
            inner = self._sites[number]
            pieces += [self._source(start, inner.start), inner.text]
            self._sites[owner].inner |= {number, *inner.inner}
            start = inner.end
        return "".join(pieces) + self._source(start, end)

    def _sites_in(self, start: int, end: int, after: int) -> Iterator[int]:
        """The numbers of the outermost sites in a range, of those that follow site `after`."""
        number = after
        while True:
            number = bisect_left(self._sites, start, number + 1, key=lambda site: site.start)
            if number == len(self._sites) or self._sites[number].start >= end:
                return
            if self._sites[number].end <= end:
                yield number
                start = self._sites[number].end

    def _source(self, start: int, end: int) -> str:
        characters = list(self._text[start:end])
        breaks = self._string_breaks
        for place in breaks[bisect_left(breaks, start) : bisect_left(breaks, end)]:
            characters[place - start] = _KEPT_BREAK
        return "".join(characters)

    def _breaks_in_strings(self, match: SgNode) -> Iterator[int]:
        pending = [match]
        while pending:
            node = pending.pop()
            start, end = span_of(node)
            if self._text.find("\n", start, end) < 0:
                continue
            if any(kind in node.kind() for kind in _STRING_KINDS):
                yield from (at for at in range(start, end) if self._text[at] == "\n")
            else:
                pending += node.children()

    def _indent_at(self, position: int) -> str:
        return _indent_of(self._text, self._text.rfind("\n", 0, position) + 1)


def _capture(node: SgNode, name: str) -> _Capture:
    single = node.get_match(name)
    parts = [single] if single else node.get_multiple_matches(name)
    kinds = [part.kind() for part in parts]
    # In Python, a `$$$BODY` that ends the pattern also takes the `else` after the body.
    if "block" in kinds and kinds[-1].endswith("_clause"):
        parts = parts[: kinds.index("block") + 1]
    if not parts:
        return _Capture(0, 0)
    last = parts[-1]
    while "comment" not in last.kind() and (children := last.children()):
        last = children[-1]
    is_line_comment = "comment" in last.kind() and not last.text().endswith(("*/", "-->"))
    return _Capture(span_of(parts[0])[0], span_of(parts[-1])[1], single is None, is_line_comment)


def _indent_of(text: str, line_start: int = 0) -> str:
    indent = _INDENT.match(text, line_start)
    return indent[0] if indent else ""


def _reindented(text: str, old: str, new: str) -> str:
    """Moves each line after the first from one indent to another. Blank lines stay as they are."""
    first, *rest = text.split("\n")
    moved = (new + line[len(old) :] if line and line.startswith(old) else line for line in rest)
    return "\n".join([first, *moved])
