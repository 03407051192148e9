"""Finds the mistakes that one change adds, however many files it touches.

It looks only at what the change can have affected: the lines that differ, and the uses of the
definitions that differ. Whatever it finds there is then sought in the state before, and is dropped
if it was there too, in whichever of the changed files.
"""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache

from kodine.index.checks.damage import Damage
from kodine.index.checks.findings import Finding, Focus
from kodine.index.checks.inspection import concluded, inspect
from kodine.index.checks.removals import (
    dangling_uses,
    imports_of_deleted,
    imports_of_unnamed,
    may_dangle,
)
from kodine.index.checks.rules import rules_for
from kodine.index.editing.drafts import Contents, drafted
from kodine.index.facts import content_digest
from kodine.index.languages import LANGUAGES, language_of
from kodine.index.lookup import is_test_path
from kodine.index.navigation.navigator import Navigator
from kodine.index.references.records import Group
from kodine.index.resolver.support import support_of
from kodine.index.syntax.parsing import UnparsableError, parse
from kodine.index.syntax.unit import SourceUnit

_UNNAMED_EXPORTS = ("default", "exports")
_STANDS_FOR_ITS_FOLDER = ("__init__", "index")


@dataclass
class _Suspect:
    """What to look for in one file."""

    words: set[str] = field(default_factory=set)
    classes: set[str] = field(default_factory=set)
    removed: set[str] = field(default_factory=set)
    modules: set[str] = field(default_factory=set)
    """The last words of the modules that are gone."""


class ChangeCheck:
    """One change. `found` grows as the work goes on, so that a deadline loses nothing."""

    def __init__(
        self,
        navigator: Navigator,
        before: Contents,
        after: Contents,
        damages: Mapping[str, Damage],
        may_read: Callable[[str], bool],
    ) -> None:
        self._navigator, self._before, self._after = navigator, before, after
        self._damages, self._may_read = damages, may_read
        self.now = drafted(navigator, _unknown_to(navigator, after))
        self._found_earlier = cache(self._find_earlier)
        self._hints: dict[tuple[str, str], str | None] = {}
        self._earlier_unit = lru_cache(maxsize=4)(lambda path: _quick_parse(self._then, path))
        self._narrowed = {name for damage in damages.values() for name in damage.narrowed}
        self._by_file: dict[str, list[Finding]] = {}
        self.has_searched = False
        """Whether it relied on knowing all the files that hold a word."""

    @property
    def found(self) -> list[Finding]:
        """Another thread may ask while the work goes on."""
        return [finding for own in list(self._by_file.values()) for finding in own]

    @cached_property
    def _then(self) -> Navigator:
        return drafted(self._navigator, self._before)

    def run(self) -> None:
        # Names need little of other files, so they are known even if the index is cold.
        for path, damage in self._damages.items():
            if damage.unit is not None:
                focus = Focus(damage.spans, names=damage.undeclared, wants_names_only=True)
                self._by_file[path] = self._new_mistakes(damage.unit, focus)
        suspects = self._suspects()
        # Time may run out, so the likeliest places come first.
        for path in sorted(suspects, key=lambda p: (p not in self._after, is_test_path(p), p)):
            if self.now.is_out_of_time:
                return
            self._by_file[path] = self._in_file(path, suspects[path])
        for path, damage in self._damages.items():
            if not damage.removed.isdisjoint(_UNNAMED_EXPORTS):
                for gone in imports_of_unnamed(self._then, self.now, path, damage.removed):
                    self._by_file.setdefault(gone.site.path, []).append(gone)

    def _suspects(self) -> dict[str, _Suspect]:
        suspects: dict[str, _Suspect] = defaultdict(_Suspect)
        for path, damage in self._damages.items():
            if damage.unit is not None:
                suspects[path].removed |= damage.unimported
            for name in damage.removed - set(_UNNAMED_EXPORTS):
                for user in [path] if name in damage.private else self._users(path, name):
                    suspects[user].removed.add(name)
            for name in damage.unimported:
                for user in self._importers_through(path, name):
                    suspects[user].removed.add(name)
            for name in damage.narrowed:
                for user in [path] if name in damage.private else self._users(path, name):
                    suspects[user].words.add(name)
            for name, user in self._dependents(path, damage):
                suspects[user].classes.add(name)
            if self._after[path] is None and self._before[path] is not None:
                for user in self._users(path, word := _module_word(path)):
                    suspects[user].modules.add(word)
        return suspects

    def _users(self, origin: str, word: str) -> Iterator[str]:
        """The files that hold a word, and can use what `origin` defines."""
        self.has_searched = True
        home = LANGUAGES.of_content(origin, self._before[origin] or self._after[origin])
        for path in self.now.finder.mentioning(word):
            language = language_of(path)
            # A vendored library uses nothing of the project.
            if home and language and language.can_use(home) and not language.is_library_path(path):
                yield path

    def _importers_through(self, origin: str, name: str) -> Iterator[str]:
        """In Python, what a module imports may be imported from it in turn."""
        if not origin.endswith((".py", ".pyi")):
            return
        module = _module_word(origin)
        taken = re.compile(
            rf"(?:\b{module}|\.) import (?:\([^)]*|[^\n]*)\b{name}\b|\b{module}\.{name}\b"
        )
        holders = set(self._users(origin, name))
        if not origin.endswith("__init__.py"):
            holders.intersection_update(self._users(origin, module))
        yield from (path for path in holders if taken.search(self.now.project.text(path)))

    def _dependents(self, path: str, damage: Damage) -> Iterator[tuple[str, str]]:
        """The classes that may no longer fulfil their interfaces, each with a file to check."""
        if (unit := damage.unit) is None or not damage.reshaped:
            return
        if "interface" not in (rules := rules_for(unit.syntax.language)).kinds:
            return
        self.has_searched = True
        yield from ((name, path) for name in damage.reshaped)
        # A type of Go is known to implement an interface only for as long as it still does.
        navigator = self.now if support_of(unit).classes.is_nominal else self._then
        if (summary := navigator.unit(path)) is not None:
            for name, members in damage.reshaped.items():
                yield from rules(navigator, summary).dependents(name, members)

    def _in_file(self, path: str, suspect: _Suspect) -> list[Finding]:
        damage = self._damages.get(path)
        if damage is None:
            self._rule_out(path, suspect)
            if suspect == _Suspect():
                return []
        if (unit := damage.unit if damage else _quick_parse(self.now, path)) is None:
            return []
        gone: list[Finding] = []
        if suspect.modules:
            gone += imports_of_deleted(self._then, self.now, unit, suspect.modules)
        for name in sorted(suspect.removed):
            if may_dangle(self.now, unit, name):
                has_lost_it = damage is not None and name in damage.removed | damage.unimported
                gone += dangling_uses(self._then, self.now, path, name, has_lost_it)
        focus = Focus(
            words=suspect.words | suspect.removed, classes=suspect.classes, narrowed=self._narrowed
        )
        if damage is not None:
            earlier_text = self._before[path] or b""
            focus = focus._replace(
                spans=damage.spans, names=damage.undeclared, earlier_text=earlier_text
            )
        proven = self._new_mistakes(unit, focus)
        # A definition that has moved is best reported with the import that would bind it.
        imports = {f.site: f.hint for f in proven if f.kind == "name" and f.hint.startswith("Add ")}
        gone = [finding._replace(hint=imports.get(finding.site, "")) for finding in gone]
        taken = {finding.site for finding in gone}
        return gone + [finding for finding in proven if finding.site not in taken]

    def _rule_out(self, path: str, suspect: _Suspect) -> None:
        """Drops what an unchanged file cannot be concerned by, which may spare parsing it."""
        for words in (suspect.words, suspect.removed):
            for word in list(words):
                # Stored references are dropped when a file that they depend on changes.
                [(_, groups)] = self.now.references.stored([path], word)
                if groups is not None and not any(map(self._may_concern, groups)):
                    words.discard(word)
        if suspect.modules:
            text = self.now.project.text(path)
            imported = r"(?:import|from|require)\b[^\n]*\b{0}\b|^\s*(?:\w+ )?\"[^\"\n]*\b{0}\b"
            suspect.modules = {
                w for w in suspect.modules if re.search(imported.format(w), text, re.MULTILINE)
            }

    def _may_concern(self, group: Group) -> bool:
        """Whether a word refers to nothing at some places, or to what a changed file has."""
        usage = group[0]
        keys = (*usage.keys, *usage.constructors)
        is_elsewhere = bool(keys) and all(path not in self._damages for path, _ in keys)
        return usage.form == "name" and not is_elsewhere

    def _new_mistakes(self, unit: SourceUnit, focus: Focus) -> list[Finding]:
        if not (first_look := inspect(self.now, unit, focus)):
            return []
        # The second look counts each of these mistakes in the whole file.
        words = {finding.word for finding in first_look}
        present = inspect(self.now, unit, self._focus_on(words))
        paths = self._damages if unit.path in self._damages else [unit.path]
        earlier = [f for word in words for path in paths for f in self._found_earlier(path, word)]
        new = _without(present, earlier)
        if rules_for(unit.syntax.language).has_unseen_globals:
            known = {f.word for f in earlier if f.kind == "name" and f.site.path == unit.path}
            new = [f for f in new if f.kind != "name" or f.word not in known]
        return concluded(
            self.now, unit, list(map(self._reworded, new)), self._may_read, self._hints
        )

    def _find_earlier(self, path: str, word: str) -> list[Finding]:
        """The mistakes that a file had with this word."""
        if path in self._damages and word.encode() not in (self._before[path] or b""):
            return []
        unit = self._earlier_unit(path)
        found = inspect(self._then, unit, self._focus_on({word})) if unit else []
        return [finding for finding in found if finding.word == word]

    def _focus_on(self, words: set[str]) -> Focus:
        return Focus(words=words, classes=words, narrowed=self._narrowed)

    def _reworded(self, finding: Finding) -> Finding:
        """Says so where it is the function that has changed, and not the call."""
        if finding.kind != "arguments" or finding.word not in self._narrowed:
            return finding
        message = f"`{finding.word}` no longer takes the arguments given"
        return finding._replace(message=message, hint="")


def _unknown_to(navigator: Navigator, contents: Contents) -> Contents:
    """Those that differ from what the index holds, as an editor's buffer or ignored file does."""
    differing = {}
    for path, data in contents.items():
        held = navigator.files.content(path) if path in navigator.files.layout.paths else None
        digest = None if data is None else content_digest(path, data)
        if language_of(path) and (held.digest if held else None) != digest:
            differing[path] = data
    return differing


def _quick_parse(navigator: Navigator, path: str) -> SourceUnit | None:
    """Unlike `Files.parse`, it leaves each scope unread until it is needed."""
    language, data = language_of(path), navigator.files.read(path)
    if language is None or data is None:
        return None
    try:
        return parse(language, path, data)
    except (UnparsableError, RecursionError):
        return None


def _module_word(path: str) -> str:
    """A word that each import of this file holds."""
    folder, name = posixpath.split(path)
    stem = name.partition(".")[0]
    if stem in _STANDS_FOR_ITS_FOLDER or name.endswith(".go"):
        stem = posixpath.basename(folder)
    return max(re.findall(r"\w+", stem), key=len, default="")


def _without(present: Sequence[Finding], earlier: Sequence[Finding]) -> list[Finding]:
    """Each earlier mistake excuses one present one, first of all one on a line of the same text."""
    on_line = Counter((finding.identity, finding.site.code) for finding in earlier)
    anywhere = Counter(finding.identity for finding in earlier)
    unmatched = []
    for finding in present:
        if on_line[key := (finding.identity, finding.site.code)]:
            on_line[key] -= 1
            anywhere[finding.identity] -= 1
        else:
            unmatched.append(finding)
    new = []
    for finding in unmatched:
        anywhere[finding.identity] -= 1
        if anywhere[finding.identity] < 0:
            new.append(finding)
    return new
