"""Finds definitions by a name as people write it, best first. It knows nothing of tools."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import TYPE_CHECKING

from anyio import to_thread

from kodine.errors import ToolError
from kodine.index.facts import KINDS, Definition, Symbol
from kodine.index.fuzzy_match import FuzzyMatcher
from kodine.index.languages import SUFFIXES, language_of
from kodine.index.languages.components import COMPONENTS

if TYPE_CHECKING:
    from kodine.index.state.symbol_view import SymbolView

MAX_NAME_LENGTH = 300
_FEW = 20
"""Ranking this many takes less time than handing them to a thread."""

_KEYWORD = re.compile(r"^(?:async\s+)?(?:class|def|function|method|interface|enum)\s+")
# A `#` starts a private name in JavaScript, but separates two names in Javadoc.
_WORD = re.compile(r"(?:(?<![\w$])#)?[\w$]+")
# Ruby's names may end in `?` or `!`, and those of shell functions may hold hyphens.
_LONG_LAST = re.compile(r"(?<![\w$/@-])\w+(?:(?:-\w+)+|[?!])$")
_IN_PARAMETERS = re.compile(r"[\w$]+|\[]|\.\.\.|->|[(),<>]")
_ARRAY_MARKS = frozenset({"[]", "..."})
_TEST_PATH = re.compile(
    r"(?:^|/)(?:tests?[/_.]|Tests/|conftest\.)|_tests?\.|\.(?:test|spec)\.|__tests__/"
    r"|_spec\.(?:rb|lua)$"
)

_RANKS: dict[str, int] = {kind: rank for rank, kind in enumerate(KINDS)}

Filter = Callable[[Symbol], bool]


@dataclass(frozen=True)
class Name:
    qualifiers: tuple[str, ...]
    last: str
    parameters: tuple[frozenset[str], ...] | None = None
    """The words of each, if they were written."""
    written: str = field(default="", compare=False)
    """With its punctuation, which the name of a package such as `@scope/a-b` needs."""

    @classmethod
    def parse(cls, text: str) -> "Name":
        """Takes `page`, `Paginator.page()`, `class Paginator` or `core/paginator.py::Paginator`."""
        if len(text) > MAX_NAME_LENGTH:
            raise ToolError(f"A name cannot exceed {MAX_NAME_LENGTH} characters.")
        bare = _KEYWORD.sub("", text.strip()).partition("(")[0].strip()
        for suffix in SUFFIXES:
            bare = bare.replace(f"{suffix}:", ":")
        parts = _WORD.findall(re.sub(r"(?<=\w)\s+(?=\w)", "_", bare))
        if not parts:
            raise ToolError("Give a name to look for, such as `Paginator` or `Paginator.page`.")
        if last := _LONG_LAST.search(bare):
            parts[-len(_WORD.findall(last[0])) :] = [last[0]]
        return cls(tuple(parts[:-1]), parts[-1], _parameters(text, parts[-1]), bare)

    @property
    def dotted(self) -> str:
        return ".".join((*self.qualifiers, self.last))

    @property
    def spellings(self) -> set[str]:
        """What a definition may be called. A shell function can be `log::info` as a whole."""
        return {self.last, self.written} if "::" in self.written else {self.last}

    def as_words(self) -> "Name":
        """Without the punctuation that a name such as `empty?` or `set-up` has of its own."""
        *first, last = _WORD.findall(self.last)
        return replace(self, qualifiers=(*self.qualifiers, *first), last=last)

    def spelled_in(self, path: str) -> "Name":
        """The same as the language of a file declares it, which is without a sigil."""
        language = language_of(path)
        return replace(self, last=self.last.removeprefix(language.sigil)) if language else self

    def qualifies(self, symbol: Symbol) -> bool:
        if symbol.definition.name == self.written:
            return True
        return not self.qualifiers or _scopes(symbol)[-len(self.qualifiers) :] == self.qualifiers

    def pick_overloads(self, symbols: Sequence[Symbol]) -> list[Symbol]:
        """Of each set of overloads, those that have its parameters, if any has."""
        fitting = set(filter(self._fits, symbols))
        narrowed = {(path, found.qualified_name) for path, found in fitting}
        return [
            s
            for s in symbols
            if s in fitting or (s.path, s.definition.qualified_name) not in narrowed
        ]

    def _fits(self, symbol: Symbol) -> bool:
        if self.parameters is None or (language := language_of(symbol.path)) is None:
            return False
        declared = _parameters(symbol.definition.signature, self.last)
        if declared is None or len(declared) != len(self.parameters):
            return False
        return language.syntax.has_overloads and all(
            given <= words and given & _ARRAY_MARKS == words & _ARRAY_MARKS
            for given, words in zip(self.parameters, declared, strict=True)
        )


def _parameters(signature: str, name: str) -> tuple[frozenset[str], ...] | None:
    if (opening := re.search(rf"{re.escape(name)}(?:<[^(]*>)?\s*\(", signature)) is None:
        return None
    parameters: list[set[str]] = [set()]
    depth = 0
    for token in _IN_PARAMETERS.findall(signature, opening.end()):
        depth += (token in ("(", "<")) - (token in (")", ">"))
        if depth < 0:
            return tuple(frozenset(words) for words in parameters if words)
        if token == "," and not depth:
            parameters.append(set())
        else:
            parameters[-1].add(token)
    return None


async def exact_matches(view: "SymbolView", name: Name, keep: Filter) -> list[Symbol]:
    qualifier = "".join(name.qualifiers[-1:])
    found = await view.definitions(name.last, qualifier=qualifier)
    for whole in name.spellings - {name.last}:
        found += await view.definitions(whole)
    if name.last.startswith("$") and (bare := name.last[1:]):
        unmarked = await view.definitions(bare, qualifier=qualifier)
        variables = (s for s in unmarked if s.definition.kind in ("field", "variable"))
        found += [s for s in variables if name.spelled_in(s.path).last == bare]

    generated = await view.generated_among(symbol.path for symbol in found)

    def rank() -> list[Symbol]:
        named = sorted(filter(keep, filter(name.qualifies, found)), key=_prominence)
        named.sort(key=lambda symbol: symbol.path in generated)
        return named if name.parameters is None else name.pick_overloads(named)

    matches = rank() if len(found) <= _FEW else await to_thread.run_sync(rank)
    return matches or list(filter(keep, _components_named(view, name)))


def _components_named(view: "SymbolView", name: Name) -> list[Symbol]:
    """A component is called after its file, as `UserCard` or as `user-card`."""
    suffixes = tuple(suffix for language in COMPONENTS for suffix in language.suffixes)
    wanted = (name.written or name.dotted).replace("-", "").lower()
    return [
        Symbol(path, Definition(own, "", "module", 1, 1, 1, 1, ""))
        for path in view.paths()
        if path.endswith(suffixes) and (language := language_of(path))
        if (own := language.module_path(path).rpartition(".")[2]).replace("-", "").lower() == wanted
        if name.written == own or not name.written.isidentifier() or name.written[0].isupper()
    ]


def modules_named(view: "SymbolView", name: Name) -> list[Symbol]:
    """The files that an import would call so."""
    module = Definition(name.last, "", "module", 1, 1, 1, 1, "")
    return [
        Symbol(path, module)
        for path in view.paths()
        if name.last in path and (language := language_of(path))
        if f".{language.module_path(path)}".endswith(f".{name.dotted}")
    ]


async def near_matches(view: "SymbolView", name: Name, keep: Filter) -> list[Symbol]:
    """The same name in other scopes, as when it is inherited or re-exported, and similar names."""
    matcher = FuzzyMatcher(name.last)
    qualifiers = [FuzzyMatcher(qualifier) for qualifier in name.qualifiers]
    found = await view.definitions_like(matcher)
    generated = await view.generated_among(symbol.path for symbol in found)

    def key(symbol: Symbol) -> tuple[object, ...]:
        own = symbol.definition.name
        standing = symbol.path in generated, is_test_path(symbol.path)
        nearness = own != name.last, matcher.distance(own), standing, len(own)
        return _scope_distance(qualifiers, symbol), nearness, _prominence(symbol)

    return await to_thread.run_sync(lambda: sorted(filter(keep, found), key=key))


def _scopes(symbol: Symbol) -> tuple[str, ...]:
    language = language_of(symbol.path)
    module = language.module_path(symbol.path) if language else symbol.path
    return tuple(_WORD.findall(f"{module}.{symbol.definition.container}"))


def _scope_distance(qualifiers: Sequence[FuzzyMatcher], symbol: Symbol) -> tuple[int, int]:
    """How many qualifiers resemble no scope of the symbol, then how far off the others are."""
    scopes = _scopes(symbol) if qualifiers else ()
    nearest = [
        min((far for far in map(qualifier.distance, scopes) if far is not None), default=None)
        for qualifier in qualifiers
    ]
    return nearest.count(None), sum(far or 0 for far in nearest)


@lru_cache(maxsize=1 << 14)
def is_test_path(path: str) -> bool:
    return _TEST_PATH.search(path) is not None


def _prominence(symbol: Symbol) -> tuple[object, ...]:
    path, definition = symbol
    order = _RANKS[definition.kind], definition.depth, path.count("/")
    return is_test_path(path), order, path, definition.line, definition.column
