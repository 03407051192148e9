"""Follows cd, pushd, popd and assignments. Any may be skipped, so there can be several places."""

import posixpath
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from kodine.permissions.shell.expansion import Argument
from kodine.permissions.shell.options import split_options
from kodine.permissions.shell.systems import PathStyle


@dataclass(frozen=True)
class Place:
    folder: str
    previous: str | None = None
    stack: tuple[str, ...] = ()
    variables: frozenset[tuple[str, Argument]] = frozenset()

    def setting(self, name: str, value: Argument | None) -> "Place":
        others = {pair for pair in self.variables if pair[0] != name}
        return replace(self, variables=frozenset(others | {(name, value)} if value else others))


Places = tuple[Place, ...]


@dataclass(frozen=True)
class Outcome:
    """Where the shell can be after a command has succeeded, and after it has failed."""

    succeeded: Places
    failed: Places

    @property
    def either(self) -> Places:
        return union(self.succeeded, self.failed)

    def __or__(self, other: "Outcome") -> "Outcome":
        return Outcome(union(self.succeeded, other.succeeded), union(self.failed, other.failed))


def union(*groups: Places) -> Places:
    return tuple(dict.fromkeys(place for group in groups for place in group))


def without_variables(places: Places) -> Places:
    return union(tuple(replace(place, variables=frozenset()) for place in places))


def unmoved(places: Places) -> Outcome:
    return Outcome(places, places)


def destination(
    name: str, arguments: Sequence[Argument], place: Place, home: str, style: PathStyle
) -> str | None:
    """The folder as the command names it, or None if the line does not say."""
    options = split_options(arguments, "", stop_at_operand=True)
    if len(options.operands) > 1 or any(option != "-L" for option, _ in options.given):
        return None
    if name == "popd":
        return place.stack[-1] if place.stack and not arguments else None
    if not options.operands:
        return home if name == "cd" else None
    (target,) = options.operands
    if not target.is_exact or (name == "pushd" and target.value.startswith("+")):
        return None
    return place.previous if target.value == "-" else style.join(place.folder, target.value)


def move(name: str, path: str, place: Place, is_folder: Callable[[str], bool]) -> Outcome:
    stack = {"pushd": (*place.stack, place.folder), "popd": place.stack[:-1]}.get(name, place.stack)
    # A pattern such as *.py stood for files of the folder that is left.
    kept = frozenset(pair for pair in place.variables if not pair[1].pattern)
    # Bash drops `..` by name first, and follows links only if that leads nowhere.
    moved = Place(posixpath.normpath(path), place.folder, stack, kept)
    if not is_folder(path):
        return Outcome((moved,), (place,))
    if is_folder(moved.folder):
        return Outcome((moved,), ())
    return Outcome((moved, replace(moved, folder=path)), ())
