"""Expands a macro's use with the macros of all the files that its own file includes."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from kodine.index.languages.c import SUFFIXES, facts, includes, is_header
from kodine.index.languages.c.fragments import Invocation
from kodine.index.languages.c.macros.expansion import Expansion
from kodine.index.languages.c.macros.preprocessor import (
    Macro,
    Token,
    expand,
    fullest,
    in_force,
    tokens_of,
)
from kodine.index.languages.c.parsing.items import SPECIFIER_WORDS, TYPE_WORDS
from kodine.index.languages.c.parsing.text import BODY, NAME
from kodine.index.resolver.namespaces import definitions_of
from kodine.index.syntax import expressions as e
from kodine.index.syntax.declarations import Declaration
from kodine.index.syntax.unit import SourceUnit

if TYPE_CHECKING:
    from kodine.index.resolver.project import Project
    from kodine.index.resolver.resolver import Resolver
    from kodine.index.resolver.values import Value

_KEYWORDS = frozenset(word.decode() for word in SPECIFIER_WORDS | TYPE_WORDS)
_NAME = re.compile(rb"(\w+)\s*(?:\(|\Z)")
_INCLUDE = b"#"
_AT_TOP_LEVEL = re.compile(r"^(?:\w+ )?_*[A-Z][A-Z0-9_]{2,} ?\(([^()\"]{0,200})", re.MULTILINE)
_WORD = re.compile(r"\b[A-Za-z_]\w*")


def macros_at(project: Project, unit: SourceUnit, name: str, offset: int) -> list[Declaration]:
    """The definitions of a macro that may hold at an offset of a file."""
    own, others = project.memoize(("macros", unit.path, name), lambda: _macros(project, unit, name))
    return in_force(own, offset) or others or own


def _macros(project: Project, unit: SourceUnit, name: str) -> tuple[list[Declaration], ...]:
    """Those of the file itself, and those of the files that it includes."""
    named = () if name in _KEYWORDS or unit.is_stub else definitions_of(project, name, SUFFIXES)
    paths = list(dict.fromkeys(s.path for s in named if not s.definition.container))
    seen = includes.seen_from(unit.path, project) if paths else ()
    # A header may count on whoever includes it to have included another first.
    is_only_header = len(paths) == 1 and is_header(paths[0])
    found = [
        macro
        for path in paths
        if (path in seen or is_only_header) and (other := project.unit(path))
        for macro in other.scope.names.get(name, ())
        if facts.is_macro(macro) and (path in seen or not facts.is_undone(macro))
    ]
    others = [macro for macro in found if macro.unit.path != unit.path]
    lasting = [macro for macro in others if not facts.is_undone(macro)]
    return [macro for macro in found if macro.unit.path == unit.path], lasting or others


def expansion_of(project: Project, unit: SourceUnit, use: Invocation) -> Expansion:
    """It has no tokens unless the project defines the macro."""

    def find(name: str) -> Macro | None:
        return fullest(macros_at(project, unit, name, use.offset))

    def make() -> Expansion:
        if use.text.startswith(_INCLUDE):
            return Expansion(unit, use, expand(list(_included(project, unit, use)), find))
        name = _NAME.search(use.text)
        is_known = name is not None and macros_at(project, unit, name[1].decode(), use.offset)
        tokens = tokens_of(use.text, unit, use.offset) if is_known else []
        return Expansion(unit, use, expand(tokens, find))

    return project.memoize(("expansion", unit.path, use), make)


def _included(project: Project, unit: SourceUnit, use: Invocation) -> Iterator[Token]:
    """The uses of macros in a file that is included for them, as a list of X macros is."""
    for path in includes.located(use.text[len(_INCLUDE) :].decode(), unit.path, project)[:1]:
        if (listed := project.unit(path)) is not None:
            for entry in facts.invocations(listed.module):
                yield from tokens_of(entry.text, listed, entry.offset)
                yield Token("," if use.context == "enum" else ";", listed, entry.offset)


def may_declare(project: Project, unit: SourceUnit, use: Invocation) -> bool:
    """False for most macros that stand as statements, which spares expanding them."""
    name = _NAME.search(use.text)
    macros = macros_at(project, unit, name[1].decode(), use.offset) if name else ()
    return use.sequel == BODY or any(map(facts.has_declarations, macros))


def declared_by(
    project: Project, unit: SourceUnit, uses: Iterable[Invocation], name: str
) -> list[Declaration]:
    """What these uses of macros declare under a name."""
    return [found for use in uses for found in expansion_of(project, unit, use).declarations(name)]


def declared_in_sight(project: Project, path: str, name: str) -> list[Declaration]:
    """What macros declare under a name outside classes, in a file and all that it includes."""

    def by_word() -> dict[str, list[Expansion]]:
        found: dict[str, list[Expansion]] = {}
        for other in sorted(includes.seen_from(path, project), key=lambda p: (not is_header(p), p)):
            unit = project.unit(other)
            for use in facts.invocations(unit.module) if unit else ():
                assert unit is not None
                for word in (expansion := expansion_of(project, unit, use)).words:
                    found.setdefault(word, []).append(expansion)
        return found

    expansions = project.memoize(("expansions in sight", path), by_word).get(name, ())
    return [found for expansion in expansions for found in expansion.declarations(name)]


def declared_out_of_sight(project: Project, name: str) -> list[Declaration]:
    """What macros declare in any file under a name that they are given as an argument."""
    units = filter(None, map(project.unit, includes.providing(name, project)))
    word = name.encode()
    return [
        found
        for unit in units
        for use in facts.invocations(unit.module)
        if word in use.text
        for found in expansion_of(project, unit, use).declarations(name)
    ]


def given_words(source: str) -> list[str]:
    """The words that are given to macros at the start of a line, where those declare things."""
    return [word for listed in _AT_TOP_LEVEL.findall(source) for word in _WORD.findall(listed)]


def macro_type(text: bytes, site: e.Site, resolver: Resolver) -> Value:
    """The type that a macro such as `LIST_ENTRY(job)` stands for."""
    use = Invocation(text, site.offset, "module", NAME)
    expansion = expansion_of(resolver.project, site.unit, use)
    named = expansion.parsed.scope.names.get(NAME) if expansion.parsed else None
    return resolver.evaluate(expansion.moved(named[0].type or named[0].alias)) if named else None


def macro_value(text: bytes, site: e.Site, resolver: Resolver) -> Value:
    """What a macro such as `FIRST(&jobs)` gives."""
    use = Invocation(b"_ = " + text, site.offset, "block")
    expansion = expansion_of(resolver.project, site.unit, use)
    if (parsed := expansion.parsed) is None or parsed.root.has_error:
        return None
    sign = parsed.source.data.index(b"=")
    assigned = parsed.root.named_descendant_for_byte_range(sign, sign + 1)
    value = parsed.binder.value(assigned and assigned.child_by_field_name("right"))
    return resolver.evaluate(expansion.moved(value))
