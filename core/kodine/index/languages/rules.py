"""The points on which languages differ. The resolver asks here, and names no language itself."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from importlib import import_module
from importlib.resources import files
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from kodine.index.syntax.declarations import DECORATED, PUBLIC, Declaration

if TYPE_CHECKING:
    from tree_sitter import Node, Tree

    from kodine.index.editing.conventions import Conventions
    from kodine.index.facts import Definition
    from kodine.index.languages.base import Language
    from kodine.index.resolver.classes import Classes
    from kodine.index.resolver.names import Names
    from kodine.index.resolver.overloads import Overloads
    from kodine.index.resolver.project import Project
    from kodine.index.resolver.resolver import Resolver
    from kodine.index.resolver.values import Meaning, Module
    from kodine.index.syntax.expressions import Member, Name, Site
    from kodine.index.syntax.reader import Reader
    from kodine.index.syntax.syntax_facts import SyntaxFact
    from kodine.index.syntax.unit import Unit


class Rules(ABC):
    members_in_scope = False
    """Inside a class, a bare name finds its members, inherited ones too."""
    rebinds_names = False
    """Assignment declares: a name's value is that of the assignments that reach the use."""
    ordered_locals = False
    """A local is in scope only from its `visible_from`."""
    has_overloads = False
    """Methods of one name are separate symbols, told apart by their parameter types."""
    separate_statics = False
    """A class and its instances have different members."""
    open_classes = False
    """An object may have members that its class does not declare."""
    private_to_file = False
    """A private member has no uses outside its file."""
    named_arguments = False
    """A call may name a parameter."""
    calls_construct = False
    """Calling a class makes an instance, with no keyword."""
    dotted_modules = False
    """An import of `a.b` names a module of the package `a`."""
    has_unwritten_members = False
    """A class may have a member whose name its own file does not hold."""
    single_method_lambdas = False
    """A lambda can stand for an interface with one abstract method."""

    root_class = ""
    """The library class that all others extend."""
    tuple_class = ""
    """The library class that gives a tuple its members."""
    constructor_name = ""
    """As it is stored in the class's scope."""
    call_member = ""
    """The member that runs when an instance is called."""
    descriptor_member = ""
    """The member that runs when an instance is read as a field of another object."""
    construct_member = ""
    """The member that runs when an instance is used as a constructor."""
    default_export = ""
    """The export that importers name as they like."""
    whole_export = ""
    """The export that takes the place of its module."""
    constructor_words: tuple[str, ...] = ()
    """Keywords that call a constructor."""
    soft_keywords: tuple[str, ...] = ()
    """Words that may be names, but that its grammar takes for keywords everywhere."""

    program_guard: re.Pattern[bytes] | None = None
    """The start of a statement whose body runs only if the file is run as a program."""

    names_class: type[Names] | None = None
    """For a language whose modules need more than the switches give."""
    classes_class: type[Classes] | None = None
    """For a language that relates its types by something other than inheritance."""

    declaration_facts: Sequence[SyntaxFact[Declaration, Any]] = ()
    """All that its rules read from the syntax of another file's declarations."""
    site_facts: Sequence[SyntaxFact[Site, Any]] = ()
    """All that `look_up` reads from the syntax around a name."""

    function_nodes: frozenset[str]
    """The node types whose complexity is measured by itself."""

    def __init__(self, language: Language) -> None:
        self.language = language

    @abstractmethod
    def grammar(self, path: str) -> object:
        """What the tree-sitter wheel's `language()` returns."""

    @abstractmethod
    def reader(self, unit: Unit) -> Reader: ...

    @abstractmethod
    def find_module(self, name: str, importer: Unit, project: Project) -> Module | None:
        """What an import names. None if it is outside the project and the library stub."""

    @abstractmethod
    def decisions(self, node: Node) -> int:
        """How many branches this node adds to a function, not counting its children."""

    def skim(self, source: str) -> tuple[Sequence[Definition], Sequence[str]] | None:
        """A short cut to the reader's outline and the names that it renames. None if unsure."""
        return None

    def provided_words(self, source: str) -> Iterable[str]:
        """The words under which the resolver must find this file, though it defines none of them.

        It asks with `Project.marked` and `PROVIDES`. Each word must stand in the text.
        """
        return ()

    def joined_words(self, words: Iterable[str]) -> Iterable[str]:
        """The names that a framework may have made these words from. See `JOINS`."""
        return ()

    def parse(self, path: str, source: bytes, parser: Callable[[bytes], Tree]) -> Tree:
        """The parser may be shown other bytes, as long as every offset and line stays."""
        return parser(source)

    def look_up(self, use: Name | Member, resolver: Resolver) -> Meaning:
        """For a language whose reader gives its names a `Site`."""
        raise NotImplementedError

    def overloads(self, resolver: Resolver) -> Overloads | None:
        """Its own way of choosing among them, if it has one."""
        return None

    def stands_for(self, declaration: Declaration, resolver: Resolver) -> Sequence[Declaration]:
        """The symbol that it declares, which may be defined in another file. Several if unsure."""
        return (declaration.symbol,)

    def may_stand_for_other(self, declaration: Declaration, resolver: Resolver) -> bool:
        """Whether a framework may fill this parameter with a symbol of its name, unseen."""
        return False

    def namesakes(self, symbol: Declaration, resolver: Resolver) -> Iterable[Declaration]:
        """Symbols that a framework ties to this one by their names alone."""
        return ()

    def overrides(self, member: Declaration, other: Declaration, resolver: Resolver) -> bool | None:
        """Whether the language lets it override `other`, parameters aside. None: as usual."""
        return None

    def erased_name(self, library_class: str) -> str:
        """The name under which the other languages of its family know the class."""
        return library_class

    def other_names(
        self, symbol: Declaration, project: Project
    ) -> Iterable[tuple[str, Iterable[str]]]:
        """Words besides its name that may refer to it, each with the files to search."""
        return ()

    def library(self) -> bytes:
        """A stub of the standard library, in the language itself."""
        package = type(self).__module__.rpartition(".")[0]
        return files(package).joinpath("library.txt").read_bytes()

    @cache  # noqa: B019 - There is one instance for each language.
    def conventions(self) -> Conventions:
        """What editing needs to know: from its package's `conventions.py`, or the defaults."""
        own = f"{type(self).__module__.rpartition('.')[0]}.conventions"
        module = import_module(own if find_spec(own) else "kodine.index.editing.conventions")
        conventions: Conventions = module.CONVENTIONS(self)
        return conventions

    def submodule(self, module: Module, name: str, project: Project) -> Module | None:
        return None

    def module_files(self, module: Module, name: str, project: Project) -> Sequence[Unit]:
        """The files in which a module's member may be declared."""
        return [unit for path in module.paths if (unit := project.unit(path))]

    def global_files(self, name: str, user: Unit, project: Project) -> Sequence[Unit]:
        """The files whose top level is in scope with no import, such as those of a package."""
        return ()

    def continues(self, earlier: Declaration, later: Declaration) -> bool:
        """Whether two declarations of one name in one scope are one symbol."""
        return False

    def further_parts(self, owner: Declaration, project: Project) -> Sequence[Declaration]:
        """Other declarations that add members and bases to a class."""
        named = owner.parent.names.get(owner.name, ())
        return [part for part in named if part.first is owner and part.scope]

    def has_detached_members(self, owner: Declaration) -> bool:
        """Whether some may be declared outside it, with a `Declaration.receiver`."""
        return False

    def positional_fields(self, owner: Declaration) -> Sequence[Declaration]:
        """The fields that an instance unpacks to, as a tuple would."""
        return ()

    def conversion(self, given: str, wanted: str) -> int | None:
        """How a library class fits another that it does not extend: see `overloads.Fit`."""
        return None

    def is_closed(self, library_class: str) -> bool:
        """Whether the stub gives all of this class's bases and subclasses."""
        return False

    def has_unnamed_uses(self, symbol: Declaration) -> bool:
        """Whether the language may use it where no word says so, as it does an operator."""
        return False

    def is_measured(self, node: Node) -> bool:
        """False for one of `function_nodes` that holds no code, such as a plain property."""
        return True

    def stops_counting(self, node: Node) -> bool:
        """Whether this node's children add nothing to the function around it."""
        return False

    def may_hold_dead(self, source: str) -> bool:
        """False spares a file from being parsed in a search for dead code."""
        return True

    def may_be_dead(self, declaration: Declaration) -> bool:
        """False for whatever a runtime, a framework or an outside caller may use."""
        return not declaration.traits & (PUBLIC | DECORATED) and declaration.kind != "constructor"
