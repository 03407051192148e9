"""Tries a rename on a draft, and refuses it if any name would change its meaning.

Resolving again catches shadowing and capture in every language, with no rule for any.
"""

import posixpath
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import takewhile
from typing import NoReturn

from kodine.errors import ToolError
from kodine.index.deadline import OutOfTimeError
from kodine.index.editing.drafts import drafted
from kodine.index.editing.edits import Splice, spliced
from kodine.index.editing.family import overriding_or_overridden, subclasses_having
from kodine.index.editing.mentions import Mention, mentions
from kodine.index.navigation.answers import Anchor
from kodine.index.navigation.judgement import is_local
from kodine.index.navigation.navigator import Navigator, able_to_use, anchor_of
from kodine.index.resolver.support import support_of
from kodine.index.syntax.declarations import CALLABLE_KINDS, PUBLIC, STATIC, Declaration, Scope
from kodine.workspace.paths import display_path

_PLAIN_FILES_TRIED = 50
_NAME = re.compile(r"[\w$#-]+")


def check_clashes(
    navigator: Navigator,
    symbol: Declaration,
    new: str,
    family: Collection[Anchor],
    changed: Sequence[tuple[Mention, Splice]],
    moves: Mapping[str, str],
    readable: Collection[str],
    left_in: Collection[str],
) -> None:
    """`left_in` holds the files in which some code keeps the old name."""
    tried = _files_to_try(navigator, symbol.name, new, changed, left_in)
    _Trial(navigator, new, changed, moves, readable, tried).check(symbol, family)


def _files_to_try(
    navigator: Navigator,
    old: str,
    new: str,
    changed: Sequence[tuple[Mention, Splice]],
    left_in: Collection[str],
) -> set[str]:
    """Of a wide rename, leaves out most of the files in which one word merely replaces another.

    Such a file declares nothing under the name, keeps no use of it, and never held the new one.
    Its names resolve alike afterwards, unless the form of a name matters, as `_` or a capital may.
    """
    paths = list(dict.fromkeys(mention.site.path for mention, _ in changed))
    if _form_of(old) != _form_of(new):
        return set(paths)
    tried = {*paths[:_PLAIN_FILES_TRIED], *left_in, *navigator.finder.mentioning(new)}
    for mention, splice in changed:
        if splice.text != new or (mention.declares and mention.role != "import"):
            tried.add(mention.site.path)
    return tried.intersection(paths)


def _form_of(name: str) -> tuple[str, bool]:
    letters = name.lstrip("_#$")
    return name.removesuffix(letters), letters[:1].isupper()


class _Trial:
    def __init__(
        self,
        navigator: Navigator,
        new: str,
        changed: Sequence[tuple[Mention, Splice]],
        moves: Mapping[str, str],
        readable: Collection[str],
        tried: Collection[str],
    ) -> None:
        self._tried = tried
        self._navigator, self._new, self._changed = navigator, new, changed
        self._moves, self._readable = moves, {*readable, *moves.values()}
        self._splices: dict[str, list[Splice]] = {}
        for mention, splice in changed:
            self._splices.setdefault(mention.site.path, []).append(splice)
        contents = {**dict.fromkeys(moves), **dict(self._contents())}
        self.draft = drafted(navigator, contents, self._splices.keys() - {*tried, *moves})

    def check(self, symbol: Declaration, family: Collection[Anchor]) -> None:
        before: list[Mention] = []
        after: dict[Anchor, Mention] = {}
        # A name that is made from the symbol's, such as a getter's, gets a new word of its own.
        firsts = ((old.word, _NAME.match(splice.text)) for old, splice in self._changed)
        words = {first[0] for old, first in firsts if first and first[0] != old}
        # Spelled out, the shorthand `{ $cart }` has the new name last, behind its sign.
        words |= {f"${self._new}" for _, s in self._changed if f"${self._new}" in s.text}
        for word in sorted({self._new, *words}):
            others = () if is_local(symbol) else self._navigator.finder.mentioning(word)
            paths = able_to_use(sorted({*self._tried, *others}), symbol.unit)
            before += mentions(self._navigator, word, paths)
            moved = [self._moves.get(path, path) for path in paths]
            after |= {m.anchor: m for m in mentions(self.draft, word, moved)}
        tried = [mention for mention, _ in self._changed if mention.site.path in self._tried]
        renamed = {anchor for old in family for anchor in self._places(old)}
        # What a search that was cut short did not find would seem to be a clash.
        if self._navigator.unsearched:
            raise OutOfTimeError("Time ran out.")
        for path in self._tried:
            old, unit = self._navigator.unit(path), self.draft.unit(self._moves.get(path, path))
            if unit is None or (unit.has_error and old is not None and not old.has_error):
                raise ToolError(f"`{self._new}` is not a valid name here. Choose another.")
        for mention in tried:
            now = next((after[a] for a in self._places(mention.anchor) if a in after), None)
            if now is not None and now.declares:
                self._check_declaration(mention.anchor, now.anchor, renamed)
        for mention in tried:
            now = next((after[a] for a in self._places(mention.anchor) if a in after), None)
            if mention.targets and not (now and now.targets & renamed):
                self._refuse(mention.site.path, mention.site.line, "would mean something else")
        self._check_still_visible(symbol)
        for mention in before:
            now = after.get(self._places(mention.anchor)[0])
            if now is None or mention.role == "text":
                continue
            kept = all(now.targets & set(self._places(old)) for old in mention.project_targets)
            if now.targets & renamed or not kept:
                self._refuse(mention.site.path, mention.site.line, "already means something else")

    def _check_still_visible(self, symbol: Declaration) -> None:
        """In some languages the spelling of a name decides who may use it."""
        now = self.draft.declaration(self._places(anchor_of(symbol))[0])
        is_hidden = now is not None and symbol.traits & ~now.traits & PUBLIC
        if is_hidden and len({posixpath.dirname(path) for path in self._splices}) > 1:
            raise ToolError(
                f"`{self._new}` would not be exported, but other packages use it. "
                "Choose another name."
            )

    def _contents(self) -> Iterator[tuple[str, bytes]]:
        for path, splices in self._splices.items():
            source = self._navigator.files.source(path).data
            yield self._moves.get(path, path), spliced(source.decode(), source, splices).encode()

    def _places(self, anchor: Anchor) -> list[Anchor]:
        """Where a name stands afterwards. A shorthand that is spelled out makes two of it."""
        self._navigator.finder.deadline.check_in_thread()
        path, offset = anchor
        splices = self._splices.get(path, ())
        own = next((s for s in splices if s.start <= offset < s.end), Splice(offset, offset, ""))
        earlier = [splice for splice in splices if splice.start < own.start]
        shifted = own.start + sum(len(s.text.encode()) - (s.end - s.start) for s in earlier)
        last = [len(own.text[: word.start()].encode()) for word in _NAME.finditer(own.text)][1:][
            -1:
        ]
        steps = [0, *last]
        return [Anchor(self._moves.get(path, path), shifted + step) for step in steps]

    def _check_declaration(self, old: Anchor, anchor: Anchor, renamed: Collection[Anchor]) -> None:
        if (declared := self.draft.parsed_declaration(anchor)) is None:
            return
        sites, summarized = self._sites, self.draft.summarized(declared)
        subclasses = self._subclasses_having(old, declared.name)
        relatives = overriding_or_overridden(self.draft, summarized, subclasses)
        for rival in (*_neighbours(declared), *relatives):
            place = anchor_of(rival)
            if place not in renamed and place not in sites:
                if rival.unit.is_library:
                    raise ToolError(
                        f"`{self._new}` would clash with {rival.qualified_name}, which the class "
                        "inherits from a library. Choose another name."
                    )
                self._refuse(place.path, rival.line, "is declared already")

    def _subclasses_having(self, member: Anchor, name: str) -> Iterator[Declaration]:
        """Those of the draft. They are sought in the real files, whose bases are stored."""
        navigator = self._navigator
        declared = navigator.declaration(member)
        if owner := declared and navigator.resolver(declared.unit).classes.owner_of(declared):
            for subclass in subclasses_having(navigator, owner, name):
                if moved := self.draft.declaration(self._places(anchor_of(subclass))[0]):
                    yield moved

    @cached_property
    def _sites(self) -> set[Anchor]:
        return {place for mention, _ in self._changed for place in self._places(mention.anchor)}

    def _refuse(self, path: str, line: int, why: str) -> NoReturn:
        # The rules were asked only about the files that hold the old name.
        where = f"at {display_path(path)}:{line}" if path in self._readable else "in another file"
        raise ToolError(f"The name would clash: `{self._new}` {why} {where}. Choose another name.")


def _neighbours(declared: Declaration) -> Iterator[Declaration]:
    """The declarations of its name that cannot stand beside it."""
    support = support_of(declared.unit)
    scopes = [declared.parent]
    if support.scoping.ordered_locals and declared.kind in ("local", "parameter"):
        scopes += _same_function(declared.parent)
    for other in (found for scope in scopes for found in scope.names.get(declared.name, ())):
        is_apart = support.classes.separate_statics and (other.traits ^ declared.traits) & STATIC
        if support.has_overloads and {other.kind, declared.kind} <= CALLABLE_KINDS:
            is_apart = len(other.opened().parameters) != len(declared.opened().parameters)
        if other.space & declared.space and not is_apart:
            yield other


def _same_function(scope: Scope) -> Iterator[Scope]:
    """The scopes around it and inside it, in which a local may not hide another."""
    yield from takewhile(lambda outer: outer.kind in ("block", "function"), scope.outwards())
    waiting = list(scope.children)
    while waiting:
        if (inner := waiting.pop()).kind != "class":
            yield inner.fill()
            waiting += inner.children
