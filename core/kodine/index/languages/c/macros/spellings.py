"""Finds the words that use a symbol without spelling its name, by way of a macro.

After `#define open lib_open`, `open` uses `lib_open`. After `#define RUN(name) do_##name()`, the
`stop` in `RUN(stop)` uses `do_stop`. These are found by their text, and so are only possible.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from kodine.index.languages.c import SUFFIXES, facts, includes
from kodine.index.languages.c.fragments import Invocation, written_calls
from kodine.index.languages.c.macros.uses import expansion_of, macros_at
from kodine.index.languages.c.parsing.text import code_only, may_be_macro, on_one_line
from kodine.index.resolver.project import Project
from kodine.index.syntax.declarations import Declaration

_DEFINE = re.compile(
    r"^[ \t]*#[ \t]*define[ \t]+(\w+)(\([^()]*\))?((?:.*\\\r?\n)*+.*)", re.MULTILINE
)
_ALIAS = re.compile(r"[\s\\(&]*+(?:\w+(?:\.|->|::))*+([A-Za-z_]\w*)[\s\\)]*+(?:\Z|/[*/])")
_PASTE = re.compile(r"\b\w++(?:[\s\\]*+##[\s\\]*+\w++)+")
_WORD = re.compile(r"\w+")
_WORD_EDGE = re.compile(r"(?=[_A-Z0-9])|(?<=_)")
_PASTES = "define"
"""The word that marks a file whose macros use `##`. A search of the text finds such a file too."""
_MAX_JOINERS = 16
_MAX_ALIASES = 50


class _Macro(NamedTuple):
    name: str
    parameters: tuple[str, ...] | None
    body: str
    span: tuple[int, int]


_Shape = tuple[str | None, ...]
"""The parts of a name that `##` builds, with None for an argument."""


def marked_words(source: str) -> list[str]:
    """The names that a file gives an alias, and a mark if it uses `##`."""
    aliased = [name for macro in _macros(source) if (name := _aliased(macro))]
    return [*aliased, _PASTES] if "##" in source else aliased


def is_alias(macro: Declaration) -> bool:
    """Whether it stands for just a name."""
    body = facts.replacement(macro) if macro.kind == "variable" else None
    return body is not None and _ALIAS.match(body.decode(errors="replace")) is not None


def aliases(symbol: Declaration, project: Project) -> list[str]:
    """The macros that stand for its name, or for another such macro."""
    names = [symbol.name]
    for name in names:
        for path in includes.providing(name, project) if len(names) < _MAX_ALIASES else ():
            found = {m.name for m in _macros(project.text(path)) if _aliased(m) == name}
            names += sorted(found - set(names))
    return names[1:]


def pieces(symbol: Declaration, project: Project) -> Iterator[tuple[str, list[str]]]:
    """The arguments from which `##` may build its name, each with the files where it does."""
    shapes = project.memoize("pasted shapes", lambda: _shapes(project))
    for piece in sorted({piece for shape in shapes for piece in _pieces(symbol.name, shape)}):
        paths = (path for path in project.mentioning(piece) if path.endswith(SUFFIXES))
        if building := [path for path in paths if _builds(symbol, piece, path, project)]:
            yield piece, building


@lru_cache(maxsize=256)
def _macros(source: str) -> list[_Macro]:
    macros = []
    for found in _DEFINE.finditer(source):
        name, listed, body = found.groups()
        parameters = tuple(_WORD.findall(listed)) if listed else None
        macros.append(_Macro(name, parameters, body, found.span()))
    return macros


def _aliased(macro: _Macro) -> str | None:
    alias = _ALIAS.match(macro.body) if macro.parameters is None else None
    return alias[1] if alias else None


def _shapes(project: Project) -> set[_Shape]:
    """A macro that only joins its arguments, as `CONCAT(a, b)` does, counts as a `##`."""
    shapes: set[_Shape] = set()
    joiners = [""]
    for joiner in joiners:
        paths = project.mentioning(joiner) if joiner else includes.providing(_PASTES, project)
        for path in (path for path in paths if path.endswith(SUFFIXES)):
            for name, shape in _pastes(project.text(path), joiner):
                if any(shape):
                    shapes.add(shape)
                elif name not in joiners and len(joiners) < _MAX_JOINERS:
                    joiners.append(name)
    return shapes


@lru_cache(maxsize=256)
def _pastes(source: str, joiner: str) -> list[tuple[str, _Shape]]:
    """Each name that a file's macros build with `##`, or else with a joiner, after its macro's."""
    joined = re.compile(rf"(?<=\b{joiner}\()[\w\s,]+(?=\))") if joiner else _PASTE
    found = []
    for macro in _macros(source) if joiner or "##" in source else ():
        given = (*(macro.parameters or ()), "__VA_ARGS__")
        for parts in map(_WORD.findall, joined.findall(macro.body)):
            found.append((macro.name, tuple(None if part in given else part for part in parts)))
    return found


def _pieces(name: str, shape: _Shape) -> Iterator[str]:
    """The words that may fill the first and the last gap of a shape, to give a name."""
    if None not in shape or _pattern(shape).fullmatch(name) is None:
        return
    before, *inner, after = _template(shape).split("*")
    middle = name.removeprefix(before).removesuffix(after)
    cuts = [cut.start() for cut in _WORD_EDGE.finditer(middle)] if inner else []
    words = {middle, *(part for cut in cuts for part in (middle[:cut], middle[cut:]))}
    yield from (word for word in words if word.isidentifier())


def _template(shape: _Shape) -> str:
    return "".join(part or "*" for part in shape)


@lru_cache(maxsize=4096)
def _pattern(shape: _Shape) -> re.Pattern[str]:
    # Each gap ends at the first place that it can, so no shape makes the match slow.
    *texts, last = _template(shape).split("*")
    inner = "".join(f"(?>.*?{text})" for text in texts[1:])
    return re.compile(f"{texts[0]}{inner}.*{last}")


def _builds(symbol: Declaration, piece: str, path: str, project: Project) -> bool:
    """Whether a file gives the piece to a macro that builds the name, or to one that may."""
    source, unit = project.text(path), project.unit(path)
    given = re.compile(rf"[(,][\s\\]*+({piece})[\s\\]*+[,)]".encode())
    if unit is None or given.search(source.encode()) is None:
        return False
    code, calls, ends = _calls(source)
    for argument in given.finditer(code):
        start, end = argument.span(1)
        name, opening = calls.get(start, ("", 0))
        if not name or (path == symbol.unit.path and opening <= symbol.offset <= end):
            continue
        if _is_parameter(name, len(source.encode()[:start].decode()), source):
            # It is an entry of a list, which may be given any macro.
            return True
        macros = macros_at(project, unit, name, opening)
        if not macros or any(map(facts.is_undone, macros)) or len(macros) > 1:
            if macros or may_be_macro(name) or name.isupper():
                return True
            continue
        use = Invocation(on_one_line(code[opening : ends.get(opening, end)]), opening, "block")
        if symbol.name in expansion_of(project, unit, use).words:
            return True
    return False


def _is_parameter(name: str, position: int, source: str) -> bool:
    around = (macro for macro in _macros(source) if macro.span[0] < position < macro.span[1])
    return any(name in (macro.parameters or ()) for macro in around)


@lru_cache(maxsize=16)
def _calls(source: str) -> tuple[bytes, dict[int, tuple[str, int]], dict[int, int]]:
    code = code_only(source.encode())
    return code, *written_calls(code)
