"""Finds the other spellings of a class, a function or a method, whose names have no case."""

import re
from collections.abc import Iterable, Iterator

from kodine.index.facts import JOINS, PROVIDES
from kodine.index.languages.php.blade import as_php, is_blade
from kodine.index.resolver.project import Project
from kodine.index.syntax.declarations import CALLABLE_KINDS, CLASS_KINDS, Declaration

_DEFINED = re.compile(
    r"\b(?:class|interface|trait|enum)\s+(\w+)|(?:^|[{};]|<\?php)[ \t]*function\s+&?(\w+)",
    re.MULTILINE | re.IGNORECASE,
)
# Inline HTML, comments, heredocs and strings.
_TEXT = re.compile(
    r"\?>.*?(?:<\?|\Z)|/\*.*?(?:\*/|\Z)|(?://|#(?!\[))(?:(?!\?>)[^\n])*"
    r"""|<<<[ \t]*['"]?(\w+).*?\n\s*\1\b|'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""",
    re.DOTALL,
)
_QUOTED_NAME = re.compile(r"""['"][\w\\]*\w(?:\\|::)[\w\\:@]+['"]""")
_BEFORE_MEMBER = re.compile(r"(?:->|::)\s*$")
_BEFORE_DECLARED = re.compile(r"\bfunction[\s&]+$", re.IGNORECASE)
_IN_FUNCTION_IMPORT = re.compile(r"\buse\s[\w\s\\{,]*\bfunction\s[\w\s\\{,]*$", re.IGNORECASE)
_IN_CALLABLE = re.compile(r"""(?:\[|array\()[^\[\],]+,\s*['"]$""")
_CALL = re.compile(r"\s*\(")
_AFTER_METHOD = re.compile(r"""\s*[(/]|\s+(?:as|insteadof)\s|['"]""", re.IGNORECASE)
_ALIASED = re.compile(r"\s+as\s+\w+(?:\s+\w+)?\s*;", re.IGNORECASE)
_LOOK_BEHIND = 300


def defined_words(source: str) -> Iterable[str]:
    """The classes and functions that a file seems to define, in lower case."""
    return {(of_class or function).lower() for of_class, function in _DEFINED.findall(source)}


def lowered_words(words: Iterable[str]) -> Iterable[str]:
    return {word.lower() for word in words if not word.islower()}


def other_spellings(symbol: Declaration, project: Project) -> Iterator[tuple[str, list[str]]]:
    """Each that some code may use for it, with the files that do so. The resolver then decides."""
    if symbol.kind not in CLASS_KINDS | CALLABLE_KINDS or not symbol.name:
        return
    lower, suffixes = symbol.name.lower(), symbol.unit.syntax.language.suffixes
    # While the index is unfinished, only the first of these searches ignores case.
    paths = {*project.marked(lower, PROVIDES), *project.marked(lower, JOINS)}
    paths.update(project.mentioning(lower))
    pattern = re.compile(rf"(?<![\w$])(?i:{re.escape(lower)})\b(?<!{re.escape(symbol.name)})")
    found: dict[str, list[str]] = {}
    for path in sorted(path for path in paths if path.endswith(suffixes)):
        text = project.text(path)
        # A method may be called inside a string, but a class or a function is named only in code.
        if symbol.owner is None and _spellings_in(text, pattern, symbol):
            text = _code_of(path, text)
        for word in _spellings_in(text, pattern, symbol):
            found.setdefault(word, []).append(path)
    yield from found.items()


def _code_of(path: str, text: str) -> str:
    """Without comments, HTML, and the strings that hold no full name."""
    text = as_php(text.encode()).decode(errors="replace") if is_blade(path) else f"?>{text}"
    return _TEXT.sub(lambda piece: piece[0] if _QUOTED_NAME.fullmatch(piece[0]) else " ", text)


def _spellings_in(text: str, pattern: re.Pattern[str], symbol: Declaration) -> set[str]:
    return {word[0] for word in pattern.finditer(text) if _may_name(symbol, text, *word.span())}


def _may_name(symbol: Declaration, text: str, start: int, end: int) -> bool:
    before = text[max(0, start - _LOOK_BEHIND) : start]
    is_member = _BEFORE_MEMBER.search(before) is not None
    if symbol.kind in CLASS_KINDS:
        return not (is_member or _BEFORE_DECLARED.search(before))
    if symbol.owner is None:
        return not is_member and bool(_CALL.match(text, end) or _IN_FUNCTION_IMPORT.search(before))
    if is_member or _BEFORE_DECLARED.search(before) or _IN_CALLABLE.search(before):
        return _AFTER_METHOD.match(text, end) is not None
    return _ALIASED.match(text, end) is not None
