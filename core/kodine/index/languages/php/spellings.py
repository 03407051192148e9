"""Finds the other spellings of a class, a function or a method, whose names have no case."""

import re
from collections.abc import Iterable, Iterator

from kodine.index.facts import JOINS, PROVIDES
from kodine.index.resolver.project import Project
from kodine.index.syntax.declarations import CALLABLE_KINDS, CLASS_KINDS, Declaration

_DEFINED = re.compile(r"\b(?:class|interface|trait|enum)\s+(\w+)|^[ \t]*function\s+&?(\w+)", re.M)
_BEFORE_METHOD = re.compile(r"(?:->|::|function)\s*&?$")
_BEFORE_CLASS = re.compile(r"(?:\b(?:new|extends|implements|instanceof|use)\s|\):)[\s\w\\?]*$")
_AFTER_CLASS = re.compile(r"::|[ |]+[&.]*\$\w+\s*[,)=;]")
_CALL = re.compile(r"\s*\(")


def defined_words(source: str) -> Iterable[str]:
    """The classes and functions that a file seems to define, in lower case."""
    return {(of_class or function).lower() for of_class, function in _DEFINED.findall(source)}


def lowered_words(words: Iterable[str]) -> Iterable[str]:
    return {word.lower() for word in words if not word.islower()}


def other_spellings(symbol: Declaration, project: Project) -> Iterator[tuple[str, list[str]]]:
    """Each that some code seems to use for it, with the files that do so."""
    if symbol.kind not in CLASS_KINDS | CALLABLE_KINDS or not symbol.name:
        return
    lower, suffixes = symbol.name.lower(), symbol.unit.syntax.language.suffixes
    # While the index is unfinished, only the first of these searches ignores case.
    paths = {*project.marked(lower, PROVIDES), *project.marked(lower, JOINS)}
    paths.update(project.mentioning(lower))
    pattern = re.compile(rf"{re.escape(lower)}\b", re.IGNORECASE)
    found: dict[str, list[str]] = {}
    for path in sorted(path for path in paths if path.endswith(suffixes)):
        text = project.text(path)
        for word in pattern.finditer(text):
            if word[0] != symbol.name and _may_name(symbol, text, *word.span()):
                found.setdefault(word[0], []).append(path)
    yield from found.items()


def _may_name(symbol: Declaration, text: str, start: int, end: int) -> bool:
    before = text[max(0, start - 200) : start].rpartition("\n")[2]
    if before[-1:].isalnum() or before.endswith(("_", "$")):
        return False
    is_member = _BEFORE_METHOD.search(before) is not None
    if symbol.kind in CLASS_KINDS:
        is_remark = before.lstrip().startswith(("*", "//", "/*"))
        is_placed = _BEFORE_CLASS.search(before) or _AFTER_CLASS.match(text, end)
        return bool(is_placed) and not (is_member or is_remark)
    return is_member == (symbol.owner is not None) and _CALL.match(text, end) is not None
