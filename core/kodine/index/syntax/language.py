"""What is known of a language without loading it. This much is imported at start-up."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING

from kodine.index.facts import SYNTAX_ERRORS
from kodine.index.syntax.scripts import has_no_suffix, script_suffix, suffix_in

if TYPE_CHECKING:
    from kodine.index.syntax.support import SyntaxSupport
    from kodine.index.syntax.testing import Testing

ANY_FAMILY = "*"


def dotted_path(path: str) -> str:
    return (path if has_no_suffix(path) else path.rpartition(".")[0]).replace("/", ".")


def any_mention(name: str) -> str:
    return name


def no_names(name: str) -> Iterable[str]:
    return ()


def no_module(name: str) -> bool:
    return False


@dataclass(frozen=True, eq=False)
class Language:
    """A language's name and suffixes, and where to find the classes that support it."""

    name: str
    suffixes: tuple[str, ...]
    support_class: str
    """Its subclass of LanguageSupport, as `module:Class`."""
    definition_pattern: Callable[[str], str] = any_mention
    """Turns a regex for names into a multi-line ripgrep one for their definitions.

    It picks the files to parse while the index is unfinished, so it may match too much,
    but never too little.
    """
    module_path: Callable[[str], str] = dotted_path
    """The dotted name that qualifies the definitions of the file at a relative path."""
    family: str = ""
    """Languages that can use each other's symbols give the same word here."""
    is_standard_module: Callable[[str], bool] = no_module
    """Whether an import that is not the project's surely names the standard library."""
    package_of: Callable[[str], str] = str
    """The package that holds an imported module. It names the stub, if there is one."""
    library_folders: tuple[str, ...] = ()
    """Parts of a path, such as `/node_modules/`, which show that a file is a library's."""
    template_names: Callable[[str], Iterable[str]] = no_names
    """The other words by which templates and configuration files refer to a name."""
    sigil: str = ""
    """What stands before a variable's name without being a part of it, as `$` does in PHP."""
    testing_class: str = "kodine.index.syntax.testing:Testing"
    """Its subclass of Testing, as `module:Class`."""
    parse_problem: str = SYNTAX_ERRORS
    """What an answer says that a file has, if the grammar could not read all of it."""
    is_read_by_name: bool = False
    """Only its definitions are known. No use is resolved, so each is at best `possible`."""
    links: tuple[str, ...] = ()
    """The families with which it may share symbols, though no use between them is followed.

    With `ANY_FAMILY`, its files may name a symbol of any language, as a shell script can.
    """

    @cached_property
    def syntax(self) -> SyntaxSupport:
        module, _, name = self.support_class.partition(":")
        syntax: SyntaxSupport = getattr(import_module(module), name)(self)
        return syntax

    @cached_property
    def testing(self) -> Testing:
        module, _, name = self.testing_class.partition(":")
        testing: Testing = getattr(import_module(module), name)()
        return testing

    def is_library_path(self, path: str) -> bool:
        return any(folder in f"/{path}" for folder in self.library_folders)

    def can_use(self, other: Language) -> bool:
        return (self.family or self.name) == (other.family or other.name)

    def may_name(self, other: Language) -> bool:
        """Whether its files may use the other's symbols, be that resolved or not."""
        is_linked = other.family in self.links or self.family in other.links
        return self.can_use(other) or is_linked or ANY_FAMILY in self.links


class Languages:
    """The languages that are indexed, for code that must not depend on any of them."""

    def __init__(self, *languages: Language) -> None:
        self._all = languages
        self._by_suffix = {suffix: each for each in languages for suffix in each.suffixes}

    def __iter__(self) -> Iterator[Language]:
        return iter(self._all)

    def of(self, path: str) -> Language | None:
        """By the suffix, or for a file with none, by its first line. See `scripts.py`."""
        language = self._by_suffix.get(path[path.rfind(".") :])
        if language is None and path and has_no_suffix(path):
            return self._by_suffix.get(script_suffix(path))
        return language

    def of_content(self, path: str, data: bytes | None) -> Language | None:
        """Like `of`, for a version of the file that need not be the one on disk."""
        return self._by_suffix.get(suffix_in(data or b"")) if has_no_suffix(path) else self.of(path)

    def is_read_by_name(self, path: str) -> bool:
        return (language := self.of(path)) is not None and language.is_read_by_name
