"""Finds declarations by namespace, for languages whose namespaces span files."""

import posixpath
from collections.abc import Iterable, Sequence

from kodine.index.facts import Symbol
from kodine.index.resolver.project import Project
from kodine.index.syntax.declarations import Declaration
from kodine.index.syntax.unit import SourceUnit


def definitions_of(project: Project, name: str, suffixes: tuple[str, ...]) -> Sequence[Symbol]:
    """The definitions of a name in the files that have one of these suffixes."""

    def find() -> list[Symbol]:
        return [symbol for symbol in project.definitions(name) if symbol.path.endswith(suffixes)]

    return project.memoize(("definitions", name, suffixes), find)


def outside_classes(unit: SourceUnit | None, name: str) -> list[Declaration]:
    """What a file declares under this name at its top level and in its namespaces."""
    if unit is None:
        return []
    return [found for scope in unit.namespaces for found in scope.names.get(name, ())]


def in_namespace(
    project: Project, namespace: str, name: str, suffixes: tuple[str, ...]
) -> list[Declaration]:
    """All that the project declares there. A namespace inside it is given once."""
    named = [
        s for s in definitions_of(project, name, suffixes) if s.definition.container == namespace
    ]
    paths = [s.path for s in named if s.definition.kind != "namespace"]
    inner = [s.path for s in named if s.definition.kind == "namespace"][:1]

    def declared(where: Iterable[str], is_namespace: bool) -> list[Declaration]:
        return [
            found
            for path in dict.fromkeys(where)
            for found in outside_classes(project.unit(path), name)
            if found.container == namespace and found.is_listed
            if (found.kind == "namespace") == is_namespace
        ]

    return declared(paths, False) + declared(inner, True)[:1]


def enclosing_namespaces(namespace: str) -> list[str]:
    """`a.b`, `a`, and the global one."""
    names = namespace.split(".") if namespace else []
    return [".".join(names[:count]) for count in range(len(names), -1, -1)]


def joined(*names: str) -> str:
    return ".".join(filter(None, names))


def shared_folders(path: str, other: str) -> int:
    return posixpath.commonprefix([path, other]).count("/")


def nearest(declarations: Sequence[Declaration], path: str) -> list[Declaration]:
    """Those closest to a file, since each of several programs may declare one full name."""
    depth = max((shared_folders(d.unit.path, path) for d in declarations), default=0)
    return [d for d in declarations if shared_folders(d.unit.path, path) == depth]
