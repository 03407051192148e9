"""Ties the parameters and strings that ask for a pytest fixture to the fixture."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from posixpath import basename, dirname, join
from typing import NamedTuple

from tree_sitter import Node

from kodine.index.facts import PROVIDES
from kodine.index.languages.python import settings
from kodine.index.languages.python.frameworks import marks
from kodine.index.languages.python.frameworks.calls import call_around, call_at, holds, strings_in
from kodine.index.languages.python.frameworks.marks import fixture_name
from kodine.index.languages.python.modules import find_module
from kodine.index.resolver.layout import Layout
from kodine.index.resolver.project import Project
from kodine.index.resolver.resolver import Resolver
from kodine.index.resolver.settings import upwards
from kodine.index.resolver.values import Function, Value
from kodine.index.syntax import expressions as e
from kodine.index.syntax.binder import first_part
from kodine.index.syntax.declarations import CALLABLE_KINDS, Declaration, Scope
from kodine.index.syntax.syntax_facts import syntax_fact
from kodine.index.syntax.unit import SourceUnit

_TEST_FILES = ("test_*.py", "*_test.py", "tests.py")
_TAKE_NAMES = ("usefixtures", "getfixturevalue", "lazy_fixture", "lf")
_MAY_NAME_A_FIXTURE = re.compile(
    r"""def\s+(?!test_)(\w+)|name\s*=\s*["'](\w+)["']|^(\w+)(?=\s*=.*fixture)"""
    r"""|fixture(?=.*\s+(?:async\s+)?def\s+(\w+))""",
    re.MULTILINE,
)


class FixtureRequest(NamedTuple):
    """What a parameter asks for."""

    fixtures: Sequence[Declaration] = ()
    """The nearest, then those that some tests get in its place."""
    is_incomplete: bool = False
    """It could not be tied to a fixture, yet the project has one of its name."""


_NO_REQUEST = FixtureRequest()


class _Place(NamedTuple):
    """A name as it is asked for from inside a class or a module."""

    resolver: Resolver
    unit: SourceUnit
    scope: Scope
    name: str


def request_of(declaration: Declaration, resolver: Resolver) -> FixtureRequest:
    parameter = declaration.symbol
    if parameter.kind != "parameter" or parameter.unit.is_library:
        return _NO_REQUEST
    return resolver.memo.memoize(_request, (parameter, resolver), _NO_REQUEST)


def possible_names(source: str) -> list[str]:
    """At least the names by which a file's fixtures are asked for."""
    if "fixture" not in source:
        return []
    return ["".join(groups) for groups in _MAY_NAME_A_FIXTURE.findall(source)]


@syntax_fact([], kinds=("variable",))
def declared_plugins(variable: Declaration) -> list[str]:
    """The modules that a `pytest_plugins` variable lists."""
    if variable.name != "pytest_plugins":
        return []
    return strings_in(variable.unit, variable.node.child_by_field_name("right")) or []


def named_by_string(unit: SourceUnit, content: Node) -> e.Expr:
    """The fixture that a string names, as in `usefixtures("db")`."""
    if (call := call_around(content)) is None:
        return None
    name = unit.source.text(content)
    mark = call_at(unit, call)
    lists = [mark.argument(0, "argnames"), mark.argument(2, "indirect")]
    is_indirect = mark.name == "parametrize" and marks.is_indirect(mark, name)
    decorated = _decorated_by(unit, call)
    # Where `name=` repeats the function's name, the two must change together.
    is_own_name = (
        mark.name in marks.FIXTURE_DECORATORS
        and decorated is not None
        and decorated.name == name
        and holds(mark.keywords.get("name"), content)
    )
    is_listed = is_indirect and any(holds(listed, content) for listed in lists)
    if not (mark.name in _TAKE_NAMES or is_listed or is_own_name):
        return None
    scope = unit.scope_at(call.start_byte)
    if decorated is not None and decorated.kind == "class":
        # A mark on a class applies to the tests inside it.
        scope = decorated.scope or scope
    function = scope.nearest("function")

    def find(resolver: Resolver) -> Value:
        found = _asked_for(_Place(resolver, unit, scope, name), function)
        return Function(tuple(found)) if found else None

    return e.Computed(find)


def autouse_family(fixture: Declaration, resolver: Resolver) -> Iterator[Declaration]:
    """Those that it overrides or that override it, where one of the two is used unasked."""
    name = fixture_name(fixture)
    for other in _all_named(name, resolver.project) if name == fixture.name else ():
        if other.name == name and (marks.is_autouse(fixture) or marks.is_autouse(other)):
            pairs = (fixture, other), (other, fixture)
            if any(outer in _visible(_place_of(inner, name, resolver)) for inner, outer in pairs):
                yield other


def _request(key: tuple[Declaration, Resolver]) -> FixtureRequest:
    parameter, resolver = key
    function, name, project = parameter.parent.owner, parameter.name, resolver.project
    if function is None or not _is_required(function, name):
        return FixtureRequest()
    if fixture_name(function):
        supplier: marks.Supplier = "fixture"
    elif _is_named_like_a_test(function, project):
        supplier = marks.supplier(function, name)
        # A test in any other file runs only if a test file imports or inherits it.
        if supplier == "fixture" and not _is_test_file(function.unit, project):
            supplier = "unknown"
    elif marks.is_step(function):
        supplier = "unknown"
    else:
        return FixtureRequest()
    if supplier == "fixture" and (
        found := _asked_for(_place_of(function, name, resolver), function)
    ):
        return FixtureRequest(found)
    return FixtureRequest(is_incomplete=supplier != "decorator" and bool(_all_named(name, project)))


def _asked_for(place: _Place, asker: Declaration | None) -> list[Declaration]:
    """The fixture that a function gets under a name, then the overrides that it may get."""
    visible = _visible(place)
    if asker is not None and fixture_name(asker) == place.name:
        # A fixture that asks for its own name gets the one that it overrides.
        return [fixture for fixture in visible if fixture is not asker.symbol][:1]
    if not visible or asker is None or not (asker.owner or fixture_name(asker)):
        return visible[:1]
    others = (
        other for other in _all_named(place.name, place.resolver.project) if other not in visible
    )
    return [visible[0], *(other for other in others if _serves(other, asker, place.resolver))]


def _serves(override: Declaration, asker: Declaration, resolver: Resolver) -> bool:
    """Whether the tests that get `override` can run `asker`, a fixture or an inherited test."""
    if name := fixture_name(asker):
        return asker.symbol in _visible(_place_of(override, name, resolver))
    return override.owner is not None and asker.owner in resolver.classes.lineage(override.owner)


def _visible(place: _Place) -> list[Declaration]:
    """The fixtures of a name that can be asked for at a place, the nearest first."""
    return place.resolver.memo.memoize(_search, place, [])


def _search(place: _Place) -> list[Declaration]:
    resolver, unit, scope, name = place
    # With `name=`, a fixture is stored under another name than the one that is asked for.
    stored = dict.fromkeys([name, *(found.name for found in _all_named(name, resolver.project))])
    found = [
        member.symbol
        for outer in scope.outwards()
        if outer.kind == "class" and outer.owner is not None
        for owner in resolver.classes.lineage(outer.owner)
        for word in stored
        for member in resolver.classes.declared_in(owner, word)
        if fixture_name(member) == name
    ]
    for module in _modules(unit, resolver.project):
        for word in stored:
            resolution = resolver.names.resolution(e.Name(word, module, module.scope.end - 1))
            for fixture in (d for group in resolution.found for d in reversed(group.declarations)):
                # An import under another name gives the fixture that name, unless it has its own.
                own = fixture_name(fixture)
                if own and (word if own == fixture.name else own) == name:
                    found.append(fixture.symbol)
    return list(dict.fromkeys(found))


def _modules(unit: SourceUnit, project: Project) -> list[SourceUnit]:
    """The file itself, each conftest.py above it, and then the plugins."""
    folder = dirname(unit.path)
    conftests = (project.unit(p) for p in project.ask(_conftests, folder) if p != unit.path)
    modules = [unit, *filter(None, conftests)]
    for module in modules:
        names = [*project.ask(settings.pytest_plugins, folder)] if module is unit else []
        for variable in module.scope.names.get("pytest_plugins", ()):
            names += declared_plugins(variable)
        # Of two plugins, the later one wins.
        for name in reversed(names):
            found = find_module(name, module, project)
            plugin = project.unit(found.paths[0]) if found and found.is_file else None
            if plugin is not None and plugin not in modules:
                modules.append(plugin)
    return modules


def _conftests(folder: str, layout: Layout) -> list[str]:
    paths = (join(above, "conftest.py") for above in upwards(folder))
    return [path for path in paths if path in layout.paths]


def _all_named(name: str, project: Project) -> list[Declaration]:
    """All the project's fixtures that are asked for by this name."""

    def find() -> list[Declaration]:
        units = [project.unit(p) for p in project.marked(name, PROVIDES) if p.endswith(".py")]
        declared = (
            found for unit in units if unit for found in unit.definitions_with(fixture_name)
        )
        return list(dict.fromkeys(d.symbol for d in declared if fixture_name(d) == name))

    return project.memoize(("fixtures", name), find)


def _place_of(function: Declaration, name: str, resolver: Resolver) -> _Place:
    return _Place(resolver, function.unit, function.parent, name)


def _is_required(function: Declaration, name: str) -> bool:
    return any(p.name == name and not (p.is_optional or p.is_variadic) for p in function.parameters)


def _is_named_like_a_test(function: Declaration, project: Project) -> bool:
    if function.kind not in CALLABLE_KINDS or function.parent.nearest("function") is not None:
        return False
    starts = project.ask(settings.pytest_option, "python_functions", dirname(function.unit.path))
    return any(fnmatchcase(function.name, f"{start}*") for start in starts or ["test"])


def _is_test_file(unit: SourceUnit, project: Project) -> bool:
    patterns = project.ask(settings.pytest_option, "python_files", dirname(unit.path))
    return any(
        fnmatchcase(basename(unit.path), pattern) or fnmatchcase(f"/{unit.path}", f"*/{pattern}")
        for pattern in patterns or _TEST_FILES
    )


def _decorated_by(unit: SourceUnit, call: Node) -> Declaration | None:
    """The class or function that a call is a decorator of."""
    whole = call.parent.parent if call.parent and call.parent.type == "decorator" else None
    name = first_part(whole.child_by_field_name("definition")) if whole else None
    return unit.declaration_at(name.start_byte) if name else None
