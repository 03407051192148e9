"""The project as it would be if some files held other bytes, such as an editor's buffers."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cached_property

from kodine.index.facts import Symbol
from kodine.index.languages import language_of
from kodine.index.languages.rules import Rules
from kodine.index.navigation.navigator import Navigator, symbol_of
from kodine.index.resolver.project import Project
from kodine.index.syntax.unit import Unit
from kodine.workspace import text

Contents = Mapping[str, bytes | None]
"""By path. None is a file that does not exist."""


def drafted(navigator: Navigator, contents: Contents) -> Navigator:
    if not contents:
        return navigator
    return Navigator(_Draft(navigator.project, contents))


def as_parsed(content: bytes) -> bytes:
    """The UTF-8 that a unit's offsets count. It has as many characters as the file."""
    return text.scrub(text.decode(content)).encode()


class _Draft(Project):
    """It parses the drafted files itself, and shares all others with the real project."""

    def __init__(self, base: Project, contents: Contents) -> None:
        super().__init__(base.root, _DraftFinder(self, base, contents))
        self._base, self._contents = base, contents

    def library(self, rules: Rules, module: str = "") -> Unit:
        return self._base.library(rules, module)

    def unit(self, path: str) -> Unit | None:
        return super().unit(path) if path in self._contents else self._base.unit(path)

    def borrow(  # type: ignore[override]
        self, path: str, forget: Callable[[], None]
    ) -> AbstractContextManager[Unit | None]:
        is_own = path in self._contents
        return super().borrow(path, forget) if is_own else self._base.borrow(path, forget)

    def _read(self, path: str) -> bytes | None:
        return self._contents[path] if path in self._contents else self._base._read(path)


class _DraftFinder:
    def __init__(self, draft: Project, base: Project, contents: Contents) -> None:
        self._draft, self._base, self._contents = draft, base.finder, contents
        self.deadline = base.finder.deadline

    def paths(self) -> Sequence[str]:
        return self._with_drafts(self._base.paths(), "")

    def mentioning(self, name: str) -> Sequence[str]:
        return self._with_drafts(self._base.mentioning(name), name)

    def extending(self, name: str) -> Sequence[str]:
        return self._with_drafts(self._base.extending(name), name)

    def renaming(self, name: str) -> Sequence[str]:
        return self._with_drafts(self._base.renaming(name), name)

    def definitions(self, name: str) -> Sequence[Symbol]:
        kept = [found for found in self._base.definitions(name) if found.path not in self._contents]
        units = filter(None, map(self._draft.unit, self._with_drafts((), name)))
        named = [found for unit in units for found in unit.definitions() if found.name == name]
        return [*kept, *(symbol_of(found) for found in named if found.is_listed)]

    def _with_drafts(self, paths: Sequence[str], word: str) -> list[str]:
        own = [path for path, source in self._sources.items() if word in source]
        return sorted([*own, *(path for path in paths if path not in self._contents)])

    @cached_property
    def _sources(self) -> dict[str, str]:
        return {
            path: text.decode(content)
            for path, content in self._contents.items()
            if content is not None and language_of(path)
        }
