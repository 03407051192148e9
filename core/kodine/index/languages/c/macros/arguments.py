"""Tells what a word means that a macro is given, by where the macro puts it."""

import re
from collections.abc import Iterator

from kodine.index.languages.c import SUFFIXES, facts, is_header
from kodine.index.languages.c.fragments import Fragments, Invocation, WrittenCall
from kodine.index.languages.c.hidden_uses import with_hidden_use
from kodine.index.languages.c.includes import is_included
from kodine.index.languages.c.macros.expansion import Expanded, Expansion
from kodine.index.languages.c.macros.uses import expansion_of, macros_at
from kodine.index.languages.c.parsing.text import may_be_macro
from kodine.index.languages.c.pointers import pointee
from kodine.index.resolver.namespaces import definitions_of
from kodine.index.resolver.project import Project
from kodine.index.resolver.resolver import Resolver
from kodine.index.resolver.values import Resolution, among, merge
from kodine.index.syntax import expressions as e
from kodine.index.syntax.declarations import Declaration, Scope

_BEFORE_MEMBER_OR_TAG = re.compile(
    r"(?:(?<!\S)(?:\.|->|::|struct|union|enum|class)|offsetof \((?:[^()]|\(.*\))* ,)\Z"
)
_TAKES_MEMBER = re.compile(r"(?:[A-Z]*(?:LIST|Q)|RB|SPLAY)_|\w*(?:list_|container_of|offsetof)")
"""The well-known macros whose last argument names a member."""
_OF_QUEUE_H = re.compile(r"(?:S?LIST|S?TAILQ|SIMPLEQ|CIRCLEQ)_")
_WHOLE_ARGUMENT = re.compile(rb"[(,]\s*([A-Za-z_]\w*)\s*(?=,)")
_LOOK_BACK = 16
_MAX_TRIED = 4
_MAX_USES = 60
_MAX_CALL_BYTES = 4000


class Argument:
    """A word that starts an argument of a call, in the file that is being resolved."""

    def __init__(self, resolver: Resolver, name: str, site: e.Site, call: WrittenCall) -> None:
        self._resolver, self._name, self._site, self._call = resolver, name, site, call
        self._binder = binder = facts.fragments_of(site.unit)
        body = binder.macro_body_at(site.offset)
        self._is_in_list = body is not None and call.name in body.parameters
        """Its macro is a parameter, as `X` is in `#define COLORS(X) X(RED) X(BLUE)`."""
        self._is_in_body = body is not None
        self._expansion: Expansion | None = None
        self._macros = macros_at(resolver.project, site.unit, call.name, call.start)
        if self._macros and not self._is_in_list and call.end - call.start < _MAX_CALL_BYTES:
            use = binder.invocation_at(call.start)
            self._expansion = expansion_of(resolver.project, site.unit, use)

    @classmethod
    def at(cls, resolver: Resolver, name: str, site: e.Site) -> "Argument | None":
        if site.facts is not None or site.unit.is_stub:
            return None
        call = facts.fragments_of(site.unit).call_with_argument(site.offset)
        return call and cls(resolver, name, site, call)

    def meaning(self, plain: Resolution) -> Resolution:
        """`plain` is what the word would mean as an expression."""
        tokens = self._expansion.tokens if self._expansion else ()
        is_piece = any(t.is_pasted and t.offset == self._site.offset for t in tokens)
        is_macro = any(map(facts.is_macro, plain.declarations))
        meant = plain if is_macro else self._in_expansion(plain)
        may_be_piece = is_piece or self._is_in_list or self._is_redefined()
        return with_hidden_use(meant) if may_be_piece else meant

    def _in_expansion(self, plain: Resolution) -> Resolution:
        if (expansion := self._expansion) is None:
            return self._with_no_expansion(plain)
        offset = self._site.offset
        if expansion.use.context != "block" and (declared := expansion.declared_at(offset)):
            return among([declared])
        places = list(expansion.places_of(offset))
        special = [place for place in places if _is_member_or_tag(expansion, place)]
        if special:
            meant = self._resolved(expansion, special)
            return merge([meant, plain]) if plain.found and special != places else meant
        if not places and any(t.offset == offset and t.is_pasted for t in expansion.tokens):
            return self._as_piece(plain)
        if plain.found:
            return plain
        # A library's macro in the expansion may take it for a member.
        return self._as_entry(plain) if self._is_redefined() else plain._replace(is_incomplete=True)

    def _resolved(self, expansion: Expansion, places: list[int]) -> Resolution:
        for place in places[:_MAX_TRIED]:
            if (meant := self._resolver.names.resolution(expansion.reference_at(place))).found:
                return meant
        return Resolution(is_incomplete=True)

    def _with_no_expansion(self, plain: Resolution) -> Resolution:
        """A macro that cannot be seen may take the word for a member, or declare it."""
        is_hidden = self._call.start in self._binder.macro_uses
        if self._site.offset in self._binder.pasted_words:
            return self._as_piece(plain)
        is_last = self._site.offset + len(self._name) + 1 == self._call.end
        if is_last and _TAKES_MEMBER.match(self._call.name) and not self._is_function():
            return self._link_of_item() or plain._replace(is_incomplete=True)
        if plain.found or not (self._is_in_list or is_hidden or may_be_macro(self._call.name)):
            return plain
        is_outside_functions = self._site.unit.scope_at(self._site.offset).kind == "module"
        is_entry = self._is_in_list or (is_outside_functions and is_hidden) or self._is_in_body
        return self._as_entry(plain) if is_entry else plain._replace(is_incomplete=True)

    def _link_of_item(self) -> Resolution | None:
        """In `TAILQ_REMOVE(&jobs, job, link)`, it is a member of what an argument points to."""
        if not _OF_QUEUE_H.match(self._call.name):
            return None
        resolver, binder, found = self._resolver, self._binder, set[Declaration]()
        for word in _WHOLE_ARGUMENT.finditer(binder.code, self._call.start, self._site.offset):
            site = e.Site(self._site.unit, word.start(1), facts={})
            for item in pointee(resolver.evaluate(binder.mention(word[1].decode(), site))):
                found.update(resolver.names.member(item, self._name, e.VALUE).declarations)
        return among(found) if len(found) == 1 else None

    def _is_function(self) -> bool:
        return bool(definitions_of(self._resolver.project, self._call.name, SUFFIXES))

    def _is_redefined(self) -> bool:
        return self._is_in_body and any(map(facts.is_undone, self._macros))

    def _as_piece(self, plain: Resolution) -> Resolution:
        """The word is only part of a name, so it is tied to its namesakes by convention at most."""
        return plain._replace(is_incomplete=True, is_guess=True)

    def _as_entry(self, plain: Resolution) -> Resolution:
        """An entry of a list stands for whatever the list's users declare with it."""
        unit, offset = self._site.unit, self._site.offset
        if self._binder.code[offset + len(self._name.encode()) :][:200].lstrip()[:1] not in b",)":
            return plain._replace(is_incomplete=True)
        holder = Scope("class", None, offset, offset, None)
        holder.parent = unit.scope
        holder.owner = Declaration("", "class", unit, unit.scope, None, None, facts={})
        entry = Expanded(self._name, "variable", unit, holder, None, None, offset=offset)
        entry.facts = {facts.expanded_signature.name: unit.source.line_around(offset)}
        return among([entry])._replace(is_incomplete=True)


def locals_given_to_macros(project: Project, name: str, site: e.Site) -> list[Declaration]:
    """The local that an earlier macro declares, as `for_each(item, all)` does its `item`."""
    unit = site.unit
    if site.facts is not None or site.call is not None or unit.is_stub:
        return []

    def find() -> list[tuple[int, Declaration]]:
        binder, found = facts.fragments_of(unit), []
        for offset in unit.source.occurrences(name):
            call = binder.call_with_argument(offset)
            if call and macros_at(project, unit, call.name, call.start):
                expansion = expansion_of(project, unit, binder.invocation_at(call.start))
                if expansion.use.context == "block" and (local := expansion.local_at(offset)):
                    found.append((offset, local))
        return found

    if unit.scope_at(site.offset).nearest("function") is None:
        return []
    declared = project.memoize(("locals given to macros", unit.path, name), find)
    return [local for offset, local in declared if offset <= site.offset < local.parent.end][-1:]


def only_field(project: Project, name: str, site: e.Site) -> Resolution | None:
    """A member in a macro's body is the field of the macro's own file, if no other has its name."""
    unit = site.unit
    if site.facts is not None or facts.fragments_of(unit).macro_body_at(site.offset) is None:
        return None
    named = definitions_of(project, name, SUFFIXES)
    if len(named) != 1 or named[0].path != unit.path or named[0].definition.kind != "field":
        return None
    return among(unit.definitions_named(name))


def meaning_in_body(resolver: Resolver, name: str, site: e.Site) -> Resolution | None:
    """What a word of a macro's body means, if it means the same wherever the macro is used.

    All those places are known only for a macro that no other file can use.
    """
    unit, project = site.unit, resolver.project
    binder = facts.fragments_of(unit)
    body = binder.macro_body_at(site.offset)
    if body is None or not binder.code.startswith(name.encode(), site.offset):
        return None
    if is_header(unit.path) or is_included(unit.path, project):
        return None
    meanings: list[Resolution] = []
    for use in _uses_of(body.name, binder, 0):
        expansion = expansion_of(project, unit, use) if use and len(meanings) < _MAX_USES else None
        places = list(expansion.places_of(site.offset)) if expansion else []
        if expansion is None or not places:
            return None
        meanings.append(resolver.names.resolution(expansion.reference_at(places[0])))
    if not meanings or not all(m.found and not m.is_incomplete for m in meanings):
        return None
    distinct = {found: None for meaning in meanings for found in meaning.declarations}
    return among(distinct, is_guess=len(distinct) > 1 or any(m.is_guess for m in meanings))


def _uses_of(macro: str, binder: Fragments, depth: int) -> Iterator[Invocation | None]:
    """Those outside other macros that lead to it. None stands for one that cannot be followed."""
    for offset in binder.unit.source.occurrences(macro):
        line = binder.code[binder.code.rfind(b"\n", 0, offset) + 1 : offset]
        if not binder.code.startswith(macro.encode(), offset):
            continue
        if outer := binder.macro_body_at(offset):
            yield from _uses_of(outer.name, binder, depth + 1) if depth < _MAX_TRIED else [None]
        elif not line.lstrip().startswith(b"#"):
            yield binder.invocation_at(offset)


def _is_member_or_tag(expansion: Expansion, place: int) -> bool:
    before = " ".join(token.text for token in expansion.tokens[max(0, place - _LOOK_BACK) : place])
    return _BEFORE_MEMBER_OR_TAG.search(before) is not None
