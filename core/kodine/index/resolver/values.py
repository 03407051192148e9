"""What expressions evaluate to. None is a value of which nothing is known.

Values are named tuples, since the resolver hashes and compares them all the time. Tuples are equal
whatever their classes are, so the values that have a single field carry a `tag` as well.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple, TypeAlias

from kodine.index.syntax.declarations import Declaration

_MAX_OPTIONS = 16
_MAX_WIDE_OPTIONS = 512
_MAX_NESTING = 5


class Instance(NamedTuple):
    """An object of a class, with that class's type arguments."""

    of: Declaration
    arguments: tuple[Value, ...] = ()
    is_super: bool = False
    """Only its bases' members count."""


class Static(NamedTuple):
    """A class or a namespace itself."""

    of: Declaration
    tag: str = "static"


class Module(NamedTuple):
    """A file or a package."""

    name: str
    """Whatever the language's rules need to find its members and submodules."""
    paths: tuple[str, ...] = ()
    is_file: bool = False
    """Its first path is its definition."""


class Function(NamedTuple):
    """A set of overloads, with what the type parameters around them stand for."""

    overloads: tuple[Declaration, ...]
    bindings: tuple[tuple[Declaration, Value], ...] = ()
    is_sealed: bool = False
    """It uses no type parameter but those in `bindings`."""


class Variable(NamedTuple):
    """A type parameter. With a class for `of`, it is the type of the receiver."""

    of: Declaration
    tag: str = "variable"


class External(NamedTuple):
    """Something from outside the project and the library stub."""

    name: str
    is_instance: bool = False
    """Then `name` is its class."""
    is_module: bool = False
    is_standard: bool = False
    """It is proven to be the standard library's. Any other may be the project's own after all,
    behind an import that could not be followed."""


class Tuple(NamedTuple):
    """A fixed number of values, each of its own type."""

    items: tuple[Value, ...]
    tag: str = "tuple"


class Union(NamedTuple):
    """One of several values, none of which is a union itself."""

    options: tuple[Value, ...]
    tag: str = "union"


class Special:
    """The base of the values that one language adds, and that its `Types` gives a meaning."""

    __slots__ = ()

    def substituted(self, bindings: Bindings) -> Value:
        return self


Value: TypeAlias = (
    Instance | Static | Module | Function | Variable | External | Tuple | Union | Special | None
)
Bindings: TypeAlias = Mapping[Declaration, Value]

NULL = External("null", is_instance=True, is_standard=True)


class Retyped(dict[Declaration, Value]):
    """Takes the place of the bindings of members that do not have their declared type here."""

    def __init__(self, value: Value) -> None:
        self.value = value


class Candidates(NamedTuple):
    """The declarations of one name in one place, such as a set of overloads."""

    declarations: tuple[Declaration, ...]
    bindings: Bindings = MappingProxyType({})


class Resolution(NamedTuple):
    """What a name refers to, and how sure that is."""

    found: tuple[Candidates, ...] = ()
    values: tuple[Value, ...] = ()
    """What it is where it has no declaration: a module, or something external."""
    is_incomplete: bool = False
    """It may be something else as well."""
    is_guess: bool = False
    """What was found is no more than possible."""

    @property
    def declarations(self) -> Sequence[Declaration]:
        """All that was found, without the bindings."""
        if len(self.found) == 1:
            return self.found[0].declarations
        return [declared for found in self.found for declared in found.declarations]

    def keeping(self, is_kept: Callable[[Declaration], object]) -> Resolution:
        """The same, with only the declarations that pass a test."""
        found = [
            Candidates(kept, bindings)
            for declarations, bindings in self.found
            if (kept := tuple(filter(is_kept, declarations)))
        ]
        return Resolution(tuple(found), self.values, self.is_incomplete, self.is_guess)

    def within(self, space: int) -> Resolution:
        """The part in one name space. An import brings them all along, but a use wants its own."""
        for found in self.found:
            for declared in found.declarations:
                if not declared.space & space:
                    return self.keeping(lambda other: other.space & space)
        return self


NOTHING = Resolution()
"""It is no symbol of the project, and its value is unknown."""
UNKNOWN = Resolution(is_incomplete=True)
"""It may be any symbol."""


def among(declarations: Iterable[Declaration], is_guess: bool = False) -> Resolution:
    """The resolution that consists of these declarations."""
    found = tuple(declarations)
    return Resolution((Candidates(found),), (), False, is_guess) if found else NOTHING


def merge(resolutions: Sequence[Resolution]) -> Resolution:
    """The resolution of a name that may have any of these."""
    if len(resolutions) == 1:
        return resolutions[0]
    found: tuple[Candidates, ...] = ()
    values: tuple[Value, ...] = ()
    is_incomplete = is_guess = False
    for resolution in resolutions:
        found += resolution.found
        values += resolution.values
        is_incomplete |= resolution.is_incomplete
        is_guess |= resolution.is_guess
    if len(found) + len(values) > _MAX_OPTIONS:
        # The options of a union often share a member, and repeats would multiply at each step.
        found, values = _distinct(found), tuple(dict.fromkeys(values))
    if is_guess and found and not any(each.is_guess and each.found for each in resolutions):
        # One of them has no declaration to be sure of, which casts no doubt on the others'.
        return Resolution(found, values, is_incomplete=True)
    return Resolution(found, values, is_incomplete, is_guess)


def _distinct(found: Iterable[Candidates]) -> tuple[Candidates, ...]:
    """Bindings cannot be hashed, so those that have any count as one only if they share them."""
    by_key: dict[object, Candidates] = {}
    for each in found:
        is_bound = each.bindings or type(each.bindings) is Retyped
        by_key[each.declarations, id(each.bindings) if is_bound else None] = each
    return tuple(by_key.values())


def options(value: Value) -> tuple[Value, ...]:
    """The values that it may be."""
    return value.options if isinstance(value, Union) else (value,)


def union(values: Iterable[Value]) -> Value:
    """The value that may be any of these. Null counts only where there is nothing else."""
    given = list(values)
    if len(given) < 2:
        return given[0] if given else None
    distinct = {option: None for value in given for option in options(value)}
    if len(distinct) > 1:
        distinct.pop(NULL, None)
    if len(distinct) > _MAX_OPTIONS and _are_too_many(distinct):
        return Union((*[option for option in distinct if option][:_MAX_OPTIONS], None))
    return Union(tuple(distinct)) if len(distinct) > 1 else next(iter(distinct))


def _are_too_many(choices: Collection[Value]) -> bool:
    plain = [choice for choice in choices if not _may_be_one_of_many(choice)]
    return len(plain) > _MAX_OPTIONS or len(choices) > _MAX_WIDE_OPTIONS


def _may_be_one_of_many(value: Value) -> bool:
    """A set of names, or of kinds of event, is a union that is of use only if it is whole."""
    if isinstance(value, Instance):
        # The layer of the syntax does not know this setting of `LanguageSupport`.
        return bool(getattr(value.of.unit.syntax, "has_wide_unions", False))
    return isinstance(value, Special)


def variables_in(*values: Value) -> list[Declaration]:
    """The type parameters that these types use, in the order of their first use."""
    found: list[Declaration] = []
    for value in values:
        if isinstance(value, Variable) and value.of.scope is None:
            found.append(value.of)
        elif isinstance(value, Instance):
            found += variables_in(*value.arguments)
        elif isinstance(value, (Tuple, Union)):
            found += variables_in(*value[0])
    return list(dict.fromkeys(found))


def substitute(value: Value, bindings: Bindings, depth: int = 0) -> Value:
    """The value with its type parameters replaced by what they are bound to."""
    if value is None or not bindings:
        return value
    if depth > _MAX_NESTING:
        return None
    if isinstance(value, Instance):
        if not value.arguments:
            return value
        return Instance(value.of, _substitute_all(value.arguments, bindings, depth), value.is_super)
    if isinstance(value, Variable):
        return bindings.get(value.of, value)
    if isinstance(value, Union):
        return union(_substitute_all(value.options, bindings, depth))
    if isinstance(value, Tuple):
        return Tuple(_substitute_all(value.items, bindings, depth))
    if isinstance(value, Function):
        inner = {name: substitute(bound, bindings, depth + 1) for name, bound in value.bindings}
        merged = inner if value.is_sealed else {**bindings, **inner}
        return Function(value.overloads, tuple(merged.items()), value.is_sealed)
    return value.substituted(bindings) if isinstance(value, Special) else value


def _substitute_all(parts: tuple[Value, ...], bindings: Bindings, depth: int) -> tuple[Value, ...]:
    return tuple([substitute(part, bindings, depth + 1) for part in parts])
