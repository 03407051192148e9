"""What a write has broken: new syntax errors, and uses of definitions that are gone or changed."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from kodine.index.editing.edits import Site
from kodine.index.editing.mentions import Mention, mentions, site_at
from kodine.index.editing.signatures import fits, narrowed
from kodine.index.facts import RENAMES
from kodine.index.languages import language_of
from kodine.index.lookup import is_test_path
from kodine.index.navigation.aliases import may_import
from kodine.index.navigation.callees import WORD
from kodine.index.navigation.navigator import Navigator
from kodine.index.resolver.conventions import Fault
from kodine.index.resolver.support import support_of
from kodine.index.syntax.declarations import Declaration
from kodine.index.syntax.parsing import UnparsableError, parse
from kodine.index.syntax.unit import SourceUnit

_SMALL_EDIT_BYTES = 4096

_NamesByFile = Mapping[str, Collection[str]]


class Damage(NamedTuple):
    faults: list[Fault]
    removed: set[str]
    """The names that it no longer defines, imports or exports."""
    narrowed: set[str]
    """Those whose calls may no longer fit."""


class Dangling(NamedTuple):
    name: str
    site: Site
    is_sure: bool
    """False where a base class from a library may supply the name."""


def damage_to(path: str, before: bytes | None, after: bytes | None) -> Damage:
    """It looks at this one file, and needs no index."""
    language = language_of(path)
    assert language is not None
    units: list[SourceUnit] = []
    try:
        units += (parse(language, path, content or b"") for content in (before, after))
        old, new = units
        head = _shared_length(old.source.data, new.source.data)
        tail = _shared_length(old.source.data[head:][::-1], new.source.data[head:][::-1])
        faults = _new_faults(old, new, head, tail)
        # Half-parsed code seems to lose definitions that are still there.
        is_broken = faults and new.has_error
        if is_broken or not any(_may_redefine(unit, head, tail) for unit in units):
            return Damage(faults, set(), set())
        removed = {name for _, name in _names(old) - _names(new)}
        return Damage(faults, removed, narrowed(old, new, head, len(old.source.data) - tail))
    except (UnparsableError, RecursionError):
        return Damage([], set(), set())
    finally:
        for unit in units:
            unit.close()


def _may_redefine(unit: SourceUnit, head: int, tail: int) -> bool:
    """False for most edits inside a function, which spares reading all the others."""
    data = unit.source.data
    start, end = data.rfind(b"\n", 0, head) + 1, data.find(b"\n", len(data) - tail)
    end = end if end >= 0 else len(data)
    function = unit.scope_at(start).nearest("function")
    if function is None or function.node.end_byte < end or end - start > _SMALL_EDIT_BYTES:
        return True
    if (header := unit.binder.header(function)) and start < header[1]:
        return True
    declared = (unit.declaration_at(word.start()) for word in WORD.finditer(data, start, end))
    return any(found is not None and found.is_listed for found in declared)


def _new_faults(old: SourceUnit, new: SourceUnit, head: int, tail: int) -> list[Fault]:
    """`head` and `tail` count the bytes that the two share at either end."""
    before, after = old.source.data, new.source.data
    conventions = support_of(new).conventions()
    if not (faults := conventions.faults(new, (head, len(after) - tail))):
        return []
    if not (earlier := conventions.faults(old, (head, len(before) - tail))):
        return faults
    old_lines, lines = before.split(b"\n"), after.split(b"\n")
    known = {line.strip() for line in old_lines}
    faulty = {b"".join(old_lines[fault.line - 1 : fault.line]).strip() for fault in earlier}
    # In a file that was broken already, mending one error can bring another to light.
    excused = faulty if len(faults) > len(earlier) else known
    return [f for f in faults if b"".join(lines[f.line - 1 : f.line]).strip() not in excused]


def _shared_length(first: bytes, second: bytes) -> int:
    lengths = range(1, min(len(first), len(second)) + 1)
    return bisect_left(lengths, True, key=lambda length: first[:length] != second[:length])


def _names(unit: SourceUnit) -> set[tuple[str, str]]:
    found = {(d.container, d.name) for d in unit.definitions() if d.is_listed}
    for label, scope in (("", unit.scope), ("export", unit.exports)):
        found |= {(label, name) for name in scope.names if name and " " not in name}
    return found


def dangling(then: Navigator, now: Navigator, removed: _NamesByFile) -> Iterator[Dangling]:
    """The uses that a removed name leaves with nothing to refer to."""
    for origin, names in removed.items():
        yield from _imports_of_unnamed(then, now, origin, names)
    for name, path in _suspects(now, removed):
        yield from _in_file(then, now, path, name, name in removed.get(path, ()))


def _imports_of_unnamed(
    then: Navigator, now: Navigator, origin: str, removed: Collection[str]
) -> Iterator[Dangling]:
    """A default export is imported under any name, so no search for a word finds its users."""
    if (home := then.unit(origin)) is None:
        return
    support, finder = support_of(home), now.finder
    unnamed = {support.modules.default_export, support.modules.whole_export}
    if not (lost := unnamed.intersection(removed)):
        return
    label = (
        f"export {support.modules.default_export}"
        if support.modules.default_export in lost
        else support.modules.whole_export
    )
    candidates = {
        p for word in unnamed for p in (*finder.mentioning(word, RENAMES), *finder.mentioning(word))
    }
    for unit in now.parsed_units(may_import(now, candidates, origin), home):
        broken = _imports(now, unit, unnamed, resolved=False)
        if broken and (old := then.files.parse(unit.path)) is not None:
            for name in broken.keys() & _imports(then, old, unnamed, resolved=True):
                yield Dangling(label, site_at(unit.path, unit.source, broken[name].offset), True)


def _imports(
    navigator: Navigator, unit: SourceUnit, exported_as: Collection[str], *, resolved: bool
) -> dict[str, Declaration]:
    """By their own names, its imports of these exports that find a declaration, or find none."""
    resolution = navigator.resolver(unit).names.resolution
    return {
        found.name: found
        for found in list(unit.declared.values())
        if found.kind == "import" and (found.original or found.name) in exported_as
        if bool(resolution(found.value).found) == resolved
    }


def misfits(then: Navigator, now: Navigator, changed: _NamesByFile) -> Iterator[tuple[str, Site]]:
    """The calls whose arguments suited before, and now do not."""
    for name, path in _suspects(now, changed):
        present = [entry for entry in _by_line(now, path, name) if entry[1].role == "call"]
        unit, old = (now.files.parse(path), then.files.parse(path)) if present else (None, None)
        if unit is None or old is None:
            continue
        unfit = {key: m for key, m in present if fits(now, unit, m.offset, name) is False}
        for key, was in _by_line(then, path, name) if unfit else ():
            if key in unfit and fits(then, old, was.offset, name):
                yield name, unfit[key].site


def _suspects(navigator: Navigator, names: _NamesByFile) -> Iterator[tuple[str, str]]:
    """Each name, with each file that may use it."""
    for name in sorted({name for own in names.values() for name in own}):
        homes = [language for p in names if name in names[p] and (language := language_of(p))]
        paths = navigator.finder.mentioning(name)
        # Time may run out, so the likeliest users come first.
        for path in sorted(paths, key=lambda p: (p not in names, is_test_path(p), p)):
            if navigator.is_out_of_time:
                return
            if (user := language_of(path)) is not None and any(map(user.can_use, homes)):
                yield name, path


def _in_file(
    then: Navigator, now: Navigator, path: str, name: str, has_lost_it: bool
) -> Iterator[Dangling]:
    present = dict(_by_line(now, path, name))
    lost = {key: m for key, m in present.items() if m.role != "text" and not m.project_targets}
    earlier = dict(_by_line(then, path, name)) if lost else {}
    if not has_lost_it and not any(earlier[key].project_targets for key in lost if key in earlier):
        return
    if (unit := now.files.parse(path)) is None or (old := then.files.parse(path)) is None:
        return
    broken = []
    for key, mention in lost.items():
        if (was := earlier.get(key)) is None or mention.role == "declaration":
            continue
        is_unbound = _is_bound(old, was) and not (_is_bound(unit, mention) or unit.scope.wildcards)
        if (was.project_targets and not mention.targets) or (has_lost_it and is_unbound):
            broken.append((mention, was))
    has_bad_import = any(mention.role == "import" for mention, _ in broken)
    for mention, was in broken:
        # The name may have been imported anew, from a library.
        if has_bad_import or not (_is_bound(unit, mention) and _is_imported(unit, name)):
            yield Dangling(name, mention.site, not _may_be_inherited(then, was))


def _is_bound(unit: SourceUnit, mention: Mention) -> bool:
    """Whether a scope around it declares or imports the name."""
    scopes = unit.scope_at(mention.offset).outwards()
    is_plain = mention.role != "text" and not mention.is_member
    return is_plain and any(mention.word in scope.names for scope in scopes)


def _by_line(
    navigator: Navigator, path: str, name: str
) -> Iterator[tuple[tuple[str, int], Mention]]:
    """A file's mentions of a name, each with a key that survives edits to other lines."""
    seen: Counter[str] = Counter()
    for mention in mentions(navigator, name, [path]):
        seen[mention.site.code] += 1
        yield (mention.site.code, seen[mention.site.code]), mention


def _is_imported(unit: SourceUnit, name: str) -> bool:
    return any(found.kind == "import" for found in unit.scope.names.get(name, ()))


def _may_be_inherited(navigator: Navigator, mention: Mention) -> bool:
    members = filter(None, map(navigator.declaration, mention.project_targets))
    return any(
        m.owner and navigator.resolver(m.unit).classes.has_unseen_ancestor(m.owner) for m in members
    )
