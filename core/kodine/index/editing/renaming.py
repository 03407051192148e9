"""Decides which mentions of a name a rename changes, and which it must leave to the caller."""

import posixpath
from collections.abc import Collection, Iterator
from typing import get_args

from kodine.errors import ToolError
from kodine.index.editing.clashes import check_clashes
from kodine.index.editing.conversions import conversion_sites
from kodine.index.editing.edits import Doubt, Renaming, Site, Splice
from kodine.index.editing.family import family_of, library_ties
from kodine.index.editing.mentions import Mention, judged_mentions
from kodine.index.languages import language_of
from kodine.index.lookup import MAX_NAME_LENGTH, is_test_path
from kodine.index.navigation.answers import Anchor
from kodine.index.navigation.judgement import is_local
from kodine.index.navigation.navigator import Navigator, anchor_of
from kodine.index.navigation.search import Search
from kodine.index.resolver.support import support_of
from kodine.index.syntax.declarations import CLASS_KINDS, DECORATED, Declaration
from kodine.workspace import recipient


def renamed_symbol(
    navigator: Navigator, symbol: Declaration, spelled: str, new: str
) -> Declaration:
    """A constructor stands for its class. Raises ToolError if the names will not do."""
    owner = navigator.resolver(symbol.unit).classes.owner_of(symbol)
    if symbol.kind == "constructor" and owner is not None and owner.name == symbol.name:
        symbol = owner
    conventions = support_of(symbol.unit).conventions()
    if conventions.is_called_by_name(symbol):
        raise ToolError(f"`{symbol.name}` cannot be renamed: the language finds it by that name.")
    if spelled != symbol.name:
        raise ToolError(
            f"`{spelled}` is another name for `{symbol.qualified_name}`. Give that as `symbol` to "
            f"rename it, or change the alias with {recipient.mention('edit_file')}."
        )
    plain = new.removeprefix("#").replace("$", "_")
    if len(new) > MAX_NAME_LENGTH or not plain.isidentifier():
        raise ToolError(f"{new[:80]!r} is not a valid name. Give one word, with no qualifier.")
    if new == symbol.name:
        raise ToolError(f"It is called `{new}` already, so there is nothing to change.")
    if conventions.is_reserved(new, symbol):
        language = symbol.unit.syntax.language.name
        raise ToolError(f"`{new}` is a keyword in {language}. Choose another name.")
    if obstacle := conventions.name_obstacle(symbol, new, navigator.project):
        raise ToolError(f"The name would clash: `{new}` {obstacle}. Choose another name.")
    return symbol


class Rename:
    """Only files in `readable` are changed, and only their mentions are quoted."""

    def __init__(
        self, navigator: Navigator, symbol: Declaration, new: str, readable: Collection[str]
    ) -> None:
        self._navigator, self._symbol, self._new = navigator, symbol, new
        self._readable = readable
        self._conventions = support_of(symbol.unit).conventions()
        self._classes = navigator.resolver(symbol.unit).classes
        self._owner = self._classes.owner_of(symbol)
        self._search = Search(navigator, symbol)
        found = judged_mentions(navigator, self._search)
        self._derived = [mention for mention in found if self._is_derived(mention)]
        self._found = [m for m in found if m.word == symbol.name and not self._is_derived(m)]
        self._family = family_of(navigator, symbol, self._found)
        self._check_generated()
        generated = self._classes.generated_from(symbol)
        self._notes = library_ties(navigator, [*self._family.values(), *generated])
        self._anchors = {*self._family, *self._constructors()}
        self._conversions, gaps = conversion_sites(navigator, symbol, self._anchors, self._found)
        self._notes += gaps

    def plan(self, confirmed: Collection[Site] = ()) -> Renaming:
        """`confirmed` holds the possible sites that a second opinion has settled."""
        changed: list[tuple[Mention, Splice]] = []
        left: list[tuple[Doubt, Site]] = []
        for mention in self._found:
            if mention.site.path not in self._readable:
                continue
            if splice := self._splice(mention, mention.site in confirmed):
                changed.append((mention, splice))
            elif doubt := self._doubt(mention):
                left.append((doubt, mention.site))
        left += [("shared", site) for site in self._conversions]
        for mention in self._derived:
            if mention.site.path not in self._readable:
                continue
            word = self._respelled(mention)
            if word == mention.word:
                continue
            if word is not None and (splice := self._shorthand_splice(mention, word)):
                changed.append((mention, splice))
            elif word is not None and self._is_sure(self._own_part(mention)):
                end = mention.offset + len(mention.word.encode())
                changed.append((mention, Splice(mention.offset, end, word)))
            elif self._may_be_derived(mention):
                left.append(("derived", mention.site))
            elif mention.is_prose and "-" in mention.word:
                # It may be an event or a slot, whose names in a template are not resolved.
                left.append(("prose", mention.site))
        moves = dict(self._moves())
        renamed = {mention.anchor for mention, _ in changed}
        left_in = {m.site.path for m in self._found if m.anchor not in renamed and not m.is_prose}
        check_clashes(
            self._navigator,
            self._symbol,
            self._new,
            self._anchors,
            changed,
            moves,
            self._readable,
            left_in,
        )
        splices: dict[str, list[Splice]] = {}
        for mention, splice in changed:
            splices.setdefault(mention.site.path, []).append(splice)
        left.sort(key=lambda entry: (get_args(Doubt).index(entry[0]), is_test_path(entry[1].path)))
        symbol, sites = self._symbol, [mention.site for mention, _ in changed]
        title = f"{symbol.kind.replace('_', ' ')} {symbol.qualified_name}"
        hidden = (m for m in (*self._found, *self._derived) if m.site.path not in self._readable)
        hides_uses = any(m.verdict != "other" and not m.is_prose for m in hidden)
        coverage = self._search.coverage()
        is_needed = self._is_name_needed()
        return Renaming(
            title, sites, splices, moves, left, self._notes, coverage, hides_uses, is_needed
        )

    def _is_name_needed(self) -> bool:
        """A companion object, or what a decorator registers, is found whatever it is called."""
        symbol = self._symbol
        is_found_anyway = symbol.kind in CLASS_KINDS or symbol.traits & DECORATED
        return not is_found_anyway and support_of(symbol.unit).has_unnamed_uses(symbol)

    def _is_derived(self, mention: Mention) -> bool:
        """A generated method may be spelled just like its field, so only the call tells."""
        is_own = mention.word == self._symbol.name and mention.role != "call"
        return mention.word in self._search.judge.derived_names and not is_own

    def _respelled(self, mention: Mention) -> str | None:
        """A template spells a name by its own rules, whatever file the symbol is from."""
        conventions, language = self._conventions, language_of(mention.site.path)
        if language and type(support_of(language).rules) is type(conventions.support.rules):
            conventions = support_of(language).conventions()
        return conventions.respelled(self._symbol, mention.word, self._new, self._navigator.project)

    def _is_sure(self, mention: Mention) -> bool:
        meant = mention.project_targets
        return bool(meant) and meant <= self._anchors and not mention.is_guess

    def _own_part(self, mention: Mention) -> Mention:
        """A word such as `author__name` joins names, and the symbols of the others stay out."""

        def is_other_part(target: Anchor) -> bool:
            found = None if target in self._anchors else self._navigator.declaration(target)
            name = found.name.lower() if found else ""
            return name not in ("", mention.word.lower(), self._symbol.name.lower())

        others = filter(is_other_part, mention.project_targets)
        return mention._replace(targets=mention.targets.difference(others))

    def _check_generated(self) -> None:
        """Raises ToolError if a method to rename is generated from another symbol."""
        for member in self._family.values():
            classes = self._navigator.resolver(member.unit).classes
            if member is not self._symbol and classes.generated_from(member):
                is_readable = member.unit.path in self._readable
                field = f"the field `{member.qualified_name}`" if is_readable else "a field"
                raise ToolError(
                    f"A method that must keep the same name is generated from {field}. "
                    f"Write that method out with {recipient.mention('edit_symbol')}, "
                    "then rename again."
                )

    def _may_be_derived(self, mention: Mention) -> bool:
        """Whether it may use a name that is made from this one, as a getter's is from a field's."""
        is_use = mention.role != "declaration" and not mention.is_prose
        return is_use and mention.verdict != "other"

    def _constructors(self) -> Iterator[Anchor]:
        """Those that are spelled like their class, and destructors."""
        if self._symbol.kind not in CLASS_KINDS:
            return
        for mention in self._found:
            declared = mention.declares and self._navigator.declaration(mention.anchor)
            if declared and (declared.kind == "constructor" or declared.name.startswith("~")):
                owner = self._classes.owner_of(declared)
                if owner is not None and anchor_of(owner) in self._family:
                    yield from mention.targets

    def _splice(self, mention: Mention, is_confirmed: bool) -> Splice | None:
        if splice := self._shorthand_splice(mention, self._new):
            return splice
        if is_confirmed or self._is_sure(mention):
            return Splice(mention.offset, mention.offset + len(mention.word.encode()), self._new)
        is_shared_import = mention.role == "import" and mention.project_targets & self._anchors
        return self._second_import(mention) if is_shared_import else None

    def _shorthand_splice(self, mention: Mention, new_key: str) -> Splice | None:
        """Spells out a shorthand such as `{x}`, unless both of its sides get the new name."""
        meant, variable = mention.project_targets, mention.variable
        if variable is None or not meant & self._anchors:
            return None
        key = new_key if (meant - variable) & self._anchors else mention.word
        value = self._new if variable & self._anchors else self._symbol.name
        if (unit := self._navigator.unit(mention.site.path)) is None:
            return None
        span = mention.offset, mention.offset + len(mention.word.encode())
        return Splice(*support_of(unit).conventions().long_form(unit, span, key, value))

    def _second_import(self, mention: Mention) -> Splice | None:
        """An import of several overloads stays for the others, and gets a copy."""
        declared = self._navigator.declaration(mention.anchor)
        if declared is None or not declared.unit.syntax.has_overloads:
            return None
        source, (start, end) = declared.unit.source, declared.node.byte_range
        ending = "\r\n" if b"\r\n" in source.data[end : source.data.find(b"\n", end) + 1] else "\n"
        after = source.between(declared.token.end_byte, end).rstrip()
        copy = source.between(start, mention.offset) + self._symbol.name
        return Splice(mention.offset, declared.token.end_byte, self._new + after + ending + copy)

    def _doubt(self, mention: Mention) -> Doubt | None:
        symbol = self._symbol
        is_near = mention.site.path == symbol.unit.path and (
            symbol.parent.start <= mention.offset < symbol.parent.end
        )
        if mention.targets & self._anchors:
            return "possible" if mention.is_incomplete else "shared"
        if mention.role == "text":
            is_confined = is_local(symbol) or (symbol.kind == "parameter" and mention.is_prose)
            return (
                None if is_confined and not is_near else "prose" if mention.is_prose else "string"
            )
        if mention.declares and (doubt := self._doubt_of_declaration(mention)):
            return doubt
        return None if mention.verdict == "other" else "possible"

    def _doubt_of_declaration(self, mention: Mention) -> Doubt | None:
        """Another symbol's declaration uses nothing, but may have to keep the same name."""
        path, own_path = mention.site.path, self._symbol.unit.path
        is_stub = path != own_path and _stem(path) == _stem(own_path)
        if is_local(self._symbol) or not (is_stub or path == own_path or self._owner):
            return None
        if (declared := self._navigator.declaration(mention.anchor)) is None:
            return None
        if declared.parent is self._symbol.parent and declared.kind == "import":
            return "shared"
        if is_stub and declared.qualified_name == self._symbol.qualified_name:
            return "namesake"
        if self._owner is None or declared.owner is None:
            return None
        fills_another = len(mention.project_targets - (mention.variable or frozenset())) > 1
        owners = [declared.owner, *(m.owner for m in self._family.values() if m.owner)]
        is_structural = any(map(self._conventions.is_shape, owners))
        return "namesake" if is_structural and not fills_another else None

    def _moves(self) -> Iterator[tuple[str, str]]:
        symbol = self._symbol
        folder, file = posixpath.split(symbol.unit.path)
        stem, suffix = posixpath.splitext(file)
        is_top = symbol.kind in CLASS_KINDS and symbol.parent is symbol.unit.scope
        if self._conventions.names_its_file and is_top and stem == symbol.name:
            yield symbol.unit.path, posixpath.join(folder, self._new + suffix)


def _stem(path: str) -> str:
    """`a.py` and `a.pyi` have the same, as have `a.js` and `a.d.ts`."""
    folder, file = posixpath.split(path)
    return posixpath.join(folder, file.partition(".")[0])
