"""Symbols that nothing seems to use. Any doubt keeps a symbol off the list."""

import posixpath
from collections.abc import Sequence
from functools import partial

from kodine.index.languages import language_of
from kodine.index.navigation.answers import Place, Reference
from kodine.index.navigation.dispatch import is_reached_by_import, may_be_spelled_out, module_name
from kodine.index.navigation.implementations import subtypes
from kodine.index.navigation.navigator import Navigator, symbol_of
from kodine.index.navigation.references import any_reference
from kodine.index.references.records import Key
from kodine.index.resolver.support import support_of
from kodine.index.syntax.declarations import PRIVATE, STATIC, Declaration


def unused(navigator: Navigator, paths: Sequence[str]) -> list[Place]:
    """The candidates in these files. Each file's are kept, so a repeat goes on from the last."""
    by_file: dict[str, list[Place]] = navigator.memoize("dead code", dict)
    deadline = navigator.finder.deadline
    waiting = [path for path in paths if path not in by_file]
    for done, path in enumerate(waiting):
        # A file's header is known only once it is stored.
        if (
            not navigator.is_out_of_time
            and navigator.files.content(path)
            and path in navigator.generated
        ):
            continue
        places = [] if navigator.is_out_of_time else _unused_in(navigator, path)
        if deadline.has_cut_work:
            # The search that was cut short may have missed a use.
            navigator.unsearched.clear()
            navigator.unsearched.update(waiting[done:])
            break
        by_file[path] = places
        deadline.progress = done + 1, len(waiting)
    own = (path for path in paths if path not in navigator.generated)
    return [place for path in own for place in by_file.get(path, ())]


def _unused_in(navigator: Navigator, path: str) -> list[Place]:
    language = language_of(path)
    if language is None or not support_of(language).may_hold_dead(navigator.project.text(path)):
        return []
    unit = navigator.unit(path)
    dead: list[Declaration] = []
    for symbol in unit.definitions() if unit else ():
        is_inside_dead = any(other.spans(symbol.offset) for other in dead)
        if not is_inside_dead and _is_unused(navigator, symbol):
            dead.append(symbol)
    return [Place(symbol_of(symbol), "possible") for symbol in dead]


def _is_unused(navigator: Navigator, symbol: Declaration) -> bool:
    if not symbol.is_listed or symbol.first is not None:
        return False
    same = [d for d in symbol.parent.names.get(symbol.name, ()) if d.symbol is symbol]
    if not all(map(support_of(symbol.unit).may_be_dead, [symbol, *same])):
        return False
    if _is_used_at_home(navigator, symbol) or _may_be_used_unseen(navigator, symbol):
        return False
    symbol, *rivals = navigator.resolver(symbol.unit).symbols(symbol)
    return not (rivals or _is_used(navigator, symbol) or _is_mixed_in(navigator, symbol))


def _is_used_at_home(navigator: Navigator, symbol: Declaration) -> bool:
    """Whether its own file surely uses it. This settles most symbols with one look-up."""
    key = navigator.key(symbol)
    for _, groups in navigator.records([symbol.unit.path], symbol.name):
        for usage, places in groups:
            is_use = usage.role in ("call", "use") and key in usage.keys
            if is_use and not all(map(symbol.spans, places[::2])):
                return True
    return False


def _may_be_used_unseen(navigator: Navigator, symbol: Declaration) -> bool:
    """Whether a base class, or a name that is put together at run time, may use it."""
    if symbol.bases and support_of(symbol.unit).open_classes:
        # A base class may register its subclasses.
        return True
    classes = navigator.resolver(symbol.unit).classes
    if (owner := classes.owner_of(symbol)) is not None:
        # A base that cannot be seen, or is known only from the stub, may call it.
        is_known = not classes.has_unseen_ancestor(owner) and not any(
            base.unit.is_library and base.name != support_of(symbol.unit).root_class
            for base in classes.lineage(owner)
        )
        may_override = not symbol.traits & (PRIVATE | STATIC) and not is_known
        if may_override or classes.overridden(symbol):
            return True
    return may_be_spelled_out(navigator, symbol)


def _is_used(navigator: Navigator, symbol: Declaration) -> bool:
    keeps_alive = partial(_keeps_alive, symbol=symbol)
    if not is_reached_by_import(symbol):
        return any_reference(navigator, symbol, keeps_alive)
    importers = _possible_importers(navigator, symbol)
    if any_reference(navigator, symbol, keeps_alive, importers):
        return True
    # An importer may hand the module on under another name, and the resolver follows that.
    return navigator.key(symbol) in _used_from_afar(navigator, symbol.name)


def _used_from_afar(navigator: Navigator, name: str) -> set[Key]:
    """The declarations that other files surely mean by a name.

    Thousands of files may have a variable of one name, so those that mean only their own by it
    are told by their text, and are not resolved.
    """

    def find() -> set[Key]:
        finder = navigator.finder
        own = {path for path, found in finder.definitions(name) if not found.container}
        as_member = f".{name}".encode()
        paths = [
            path
            for path in finder.mentioning(name)
            if path not in own or as_member in (navigator.files.read(path) or b"")
        ]
        records = navigator.records(paths, name)
        uses = ((path, key) for path, groups in records for use, _ in groups for key in use.keys)
        return {key for path, key in uses if key[0] != path}

    return navigator.project.memoize(("used from afar", name), find)


def _possible_importers(navigator: Navigator, symbol: Declaration) -> set[str]:
    """The files that can name a module's symbol: those that spell out the module's name.

    A file that stands for its folder can also be imported from inside it, as `.` or `..`.
    """
    path, finder = symbol.unit.path, navigator.finder
    folder, file = posixpath.split(path)
    paths = set(finder.mentioning(module_name(path)))
    if not file.startswith(f"{module_name(path)}."):
        prefix = posixpath.join(folder, "")
        paths.update(other for other in finder.mentioning(symbol.name) if other.startswith(prefix))
    return paths


def _is_mixed_in(navigator: Navigator, member: Declaration) -> bool:
    """Whether a subclass sets it in front of another base, which may call it."""
    classes = navigator.resolver(member.unit).classes
    if (owner := classes.owner_of(member)) is None or member.traits & PRIVATE:
        return False
    for subclass in subtypes(navigator, owner):
        others = [base for base in classes.lineage(subclass) if owner not in classes.lineage(base)]
        if classes.has_unseen_ancestor(subclass) or classes.matching(member, others, subclass):
            return True
    return False


def _keeps_alive(use: Reference, symbol: Declaration) -> bool:
    if use.role in ("declaration", "comment") or (use.role == "write" and use.certainty == "exact"):
        return False
    is_inside = use.path == symbol.unit.path and symbol.spans(use.offset)
    return not is_inside or symbol.scope is None
