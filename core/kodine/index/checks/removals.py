"""Finds the uses that a change has left with nothing to refer to, by comparing two states.

That a use had a target before is its proof, so this works in every language that is resolved.
"""

import posixpath
from collections import Counter
from collections.abc import Collection, Iterator

from kodine.index.checks.findings import Finding
from kodine.index.checks.rules import rules_for
from kodine.index.checks.rules.base import class_of
from kodine.index.editing.edits import Site
from kodine.index.editing.mentions import Mention, mentions, site_at
from kodine.index.facts import RENAMES
from kodine.index.navigation.aliases import may_import
from kodine.index.navigation.navigator import Navigator
from kodine.index.resolver.support import support_of
from kodine.index.resolver.values import External, options
from kodine.index.syntax import expressions as e
from kodine.index.syntax.declarations import Declaration
from kodine.index.syntax.unit import SourceUnit
from kodine.workspace.system import pathnames


def may_dangle(now: Navigator, unit: SourceUnit, name: str) -> bool:
    """False if each use of a name in a file still has a target. That is quick to tell."""
    if not rules_for(unit.syntax.language).kinds:
        return True
    names, data = now.resolver(unit).names, unit.source.data
    for start in unit.source.occurrences(name):
        end = start + len(name.encode())
        if (node := unit.identifier_at(start, end)) is None:
            # A string such as an entry of `__all__` may name a definition.
            if data[start - 1 : start] == data[end : end + 1] and data[end : end + 1] in b"'\"":
                return True
            continue
        declared = unit.declaration_at(start)
        if declared is None:
            expression = use.expression if (use := unit.binder.use(node)) else None
        else:
            expression = declared.value if declared.kind == "import" else declared.also
        targets = names.resolution(expression).declarations if expression else None
        if targets is not None and all(target.unit.is_stub for target in targets):
            return True
    return False


def imports_of_unnamed(
    then: Navigator, now: Navigator, origin: str, removed: Collection[str]
) -> Iterator[Finding]:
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
    for unit in now.units(may_import(now, candidates, origin), home):
        broken = _imports(now, unit, unnamed, resolved=False)
        if broken and (old := then.unit(unit.path)) is not None:
            for name in broken.keys() & _imports(then, old, unnamed, resolved=True):
                yield _gone(label, site_at(unit.path, unit.source, broken[name].offset))


def imports_of_deleted(
    then: Navigator, now: Navigator, unit: SourceUnit, words: Collection[str]
) -> Iterator[Finding]:
    """The imports that led to the project's own files, and that hold one of these words."""
    rules = rules_for(unit.syntax.language)(now, unit)
    for node, module in rules.imports():
        if not any(word in module for word in words) or rules.modules.find(module, unit):
            continue
        old = then.unit(unit.path)
        earlier = old and then.resolver(old).modules.find(module, old)
        if earlier and earlier.paths and not rules.is_excused(node, "import"):
            # A compiled module or a file of another kind may have taken its place.
            stem = posixpath.splitext(earlier.paths[0])[0]
            if not rules.may_appear(stem) and not unit.syntax.language.is_standard_module(module):
                site = site_at(unit.path, unit.source, node.start_byte)
                yield Finding("import", site, module, f"Missing module `{module}`")


def _imports(
    navigator: Navigator, unit: SourceUnit, exported_as: Collection[str], *, resolved: bool
) -> dict[str, Declaration]:
    """By their own names, its imports of these exports that find a declaration, or find none."""
    resolution = navigator.resolver(unit).names.resolution
    return {
        found.name: found
        for scope in (unit.scope, unit.exports)
        for named in scope.names.values()
        for found in named
        if found.kind == "import" and (found.original or found.name) in exported_as
        if bool(resolution(found.value).found) == resolved
    }


def dangling_uses(
    then: Navigator, now: Navigator, path: str, name: str, has_lost_it: bool
) -> Iterator[Finding]:
    """The uses of a name in one file. `has_lost_it` says that this very file declared it."""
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
        if not has_bad_import and _is_bound(unit, mention) and _is_imported(unit, name):
            continue
        if _is_imported(old, name) and _needs_no_import(now, unit, mention, was):
            continue
        if not (_may_be_inherited(then, was) or _has_unknown_receiver(now, unit, mention)):
            yield _gone(name, mention.site)


def _gone(name: str, site: Site) -> Finding:
    return Finding("removed", site, name, f"`{name}` is gone but still used")


def _needs_no_import(now: Navigator, unit: SourceUnit, mention: Mention, was: Mention) -> bool:
    """Whether a name that came from a library or a Go package is bound without that import."""
    was_own = any(not pathnames.isabs(target.path) for target in was.project_targets)
    if was_own and unit.syntax.language.name != "Go":
        return False
    node = unit.identifier_at(mention.offset, mention.offset + len(mention.word.encode()))
    use = node and unit.binder.use(node)
    if not node or not use or not isinstance(use.expression, e.Name):
        return False
    return rules_for(unit.syntax.language)(now, unit).needs_no_import(use.expression, node)


def _has_unknown_receiver(navigator: Navigator, unit: SourceUnit, mention: Mention) -> bool:
    """Whether it is a member of something that the resolver can no longer see all of."""
    node = unit.identifier_at(mention.offset, mention.offset + len(mention.word.encode()))
    use = node and unit.binder.use(node)
    if not use or use.is_import or not isinstance(use.expression, e.Member):
        return False
    resolver = navigator.resolver(unit)
    for receiver in options(resolver.evaluate(use.expression.of)):
        if receiver is None or isinstance(receiver, External):
            return True
        if (owner := class_of(receiver)) and resolver.classes.has_unseen_ancestor(owner):
            return True
    return False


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
