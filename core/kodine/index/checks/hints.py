"""Says how a mistake may be mended: the import that binds a name, or a name that is close to it."""

import posixpath
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from difflib import get_close_matches
from itertools import islice

from kodine.index.checks.rules.base import Rules, class_of, members_of
from kodine.index.editing.imports.go import GoImports
from kodine.index.editing.imports.jvm import JvmImports
from kodine.index.editing.imports.python import PythonImports
from kodine.index.editing.imports.statements import Imported
from kodine.index.editing.imports.web import WebImports
from kodine.index.editing.imports.wording import import_statement
from kodine.index.lookup import is_test_path
from kodine.index.navigation.navigator import able_to_use
from kodine.index.resolver.values import Module, Value
from kodine.index.syntax import expressions as e
from kodine.index.syntax.declarations import Declaration

_IMPORTERS_CONSULTED = 8
_MAX_IMPORTS_OFFERED = 2


def for_unbound(rules: Rules, name: str, offset: int, may_read: Callable[[str], bool]) -> str:
    """The import that would bind a name, or else what in scope is spelt like it."""
    unit, scope = rules.unit, rules.unit.scope_at(offset)
    node = unit.root.descendant_for_byte_range(offset, offset + len(name.encode())) or unit.root
    statements = (
        _as_others_import(rules, name, may_read)
        or _from_definitions(rules, name, may_read)
        or list(filter(None, [rules.standard_import(name, node)]))
    )
    if statements:
        return f"Add {' or '.join(f'`{s}`' for s in statements[:_MAX_IMPORTS_OFFERED])}."
    if (owner := scope.nearest("class")) and rules.classes.declared_in(owner, name) and owner.name:
        return f"It is a member of `{owner.name}`."
    return _did_you_mean(name, (word for outer in scope.outwards() for word in outer.names))


def for_unknown_member(rules: Rules, receiver: Value, name: str) -> str:
    """A question that names the receiver's member which is spelt most like `name`, if one is."""
    known: set[str] = set()
    if isinstance(receiver, Module) and receiver.is_file:
        for unit in rules.modules.files(receiver, name):
            known.update(unit.exports.names)
    elif (owner := class_of(receiver)) is not None:
        for ancestor in rules.classes.lineage(owner):
            known.update(member.name for member in members_of(ancestor))
    return _did_you_mean(name, known)


def _did_you_mean(name: str, known: Iterable[str]) -> str:
    others = sorted({word for word in known if word != name and word.isidentifier()})
    close = get_close_matches(name, others, n=1, cutoff=0.75)
    return f"Did you mean `{close[0]}`?" if close else ""


def _as_others_import(rules: Rules, name: str, may_read: Callable[[str], bool]) -> list[str]:
    """How the nearest files that import this name get it, the commonest way first."""
    own = rules.unit.path
    paths = [
        path for path in able_to_use(rules.project.mentioning(name), rules.unit) if path != own
    ]
    paths.sort(key=lambda path: -len(posixpath.commonprefix([path, own])))
    votes: Counter[str] = Counter()
    for path in islice(filter(may_read, paths), _IMPORTERS_CONSULTED):
        unit = rules.project.unit(path)
        for imported in unit.scope.names.get(name, ()) if unit else ():
            if imported.kind == "import" and (statement := _reworded(rules, imported, may_read)):
                votes[statement] += 1
    return [statement for statement, _ in votes.most_common()]


def _reworded(rules: Rules, imported: Declaration, may_read: Callable[[str], bool]) -> str | None:
    """Another file's import, as this file would have to write it."""
    unit, value = rules.unit, imported.value
    is_own = rules.library_at_root(value) is None
    targets = rules.names.resolution(value).declarations if is_own else ()
    is_defined = bool(targets) and targets[0].name == imported.name
    # Where a protected file defines the name, only the other file's own words are repeated.
    if is_defined and not targets[0].unit.is_library and may_read(targets[0].unit.path):
        return import_statement(unit, targets[0], rules.layout)
    origin, name = (value.of, value.name) if isinstance(value, e.Member) else (value, "")
    if not isinstance(origin, e.Import) or origin.module.startswith("."):
        return None
    entry = Imported(origin.module, name)
    if entry.local != imported.name:
        entry = entry._replace(alias=imported.name)
    match unit.syntax.language.name:
        case "Python":
            return PythonImports(unit).word([entry])
        case "Java":
            return JvmImports(unit).word([entry])
        case "Go":
            return GoImports(unit).word([entry])
        case "TypeScript" | "JavaScript" if name:
            return WebImports(unit).word([entry])
    return None


def _from_definitions(rules: Rules, name: str, may_read: Callable[[str], bool]) -> list[str]:
    found = (import_statement(rules.unit, d, rules.layout) for d in _named(rules, name, may_read))
    return list(dict.fromkeys(filter(None, islice(found, _IMPORTERS_CONSULTED))))


def _named(rules: Rules, name: str, may_read: Callable[[str], bool]) -> Iterator[Declaration]:
    """The project's definitions and modules of this name, those of tests last."""
    language = rules.unit.syntax.language
    if language.name == "Go":
        # An import binds a package, and never one of its names.
        paths = [p for p in rules.layout.paths if posixpath.dirname(f"/{p}").endswith(f"/{name}")]
    else:
        units = rules.project.defining(name, language, None if language.name == "Java" else "")
        for unit in sorted(units, key=lambda unit: is_test_path(unit.path)):
            yield from unit.definitions_named(name) if may_read(unit.path) else ()
        paths = list(rules.layout.named(f"{name}.py")) if language.name == "Python" else []
        # A module of the standard library is the likelier one to be meant.
        paths = [] if language.is_standard_module(name) else paths
    for path in filter(may_read, able_to_use(sorted(paths), rules.unit)):
        if (module := rules.project.unit(path)) is not None:
            yield module.module
