"""Which files a file includes. With no build to ask, a header is found by the end of its path."""

import posixpath
import re
from collections.abc import Iterator
from itertools import chain, islice

from kodine.index.facts import PROVIDES
from kodine.index.languages.c import SUFFIXES
from kodine.index.resolver.layout import Layout
from kodine.index.resolver.namespaces import shared_folders
from kodine.index.resolver.project import Project
from kodine.index.syntax.declarations import Declaration
from kodine.index.syntax.syntax_facts import syntax_fact

_MAX_INCLUDERS = 8
_INCLUDE = re.compile(r'^[ \t]*#[ \t]*(?:include|import)\w*[ \t]*["<]([^">\n]+)', re.MULTILINE)


def seen_from(path: str, project: Project) -> frozenset[str]:
    """The file, and all that it includes at any depth, under any condition."""

    def find() -> frozenset[str]:
        seen, waiting = {path}, [path]
        while waiting:
            new = set(_included(waiting.pop(), project)) - seen
            seen |= new
            waiting += new
        return frozenset(seen)

    return project.memoize(("seen from", path), find)


def is_included(path: str, project: Project) -> bool:
    """Some projects build one source file that includes the others."""
    return next(_includers(path, project), None) is not None


def are_seen_together(path: str, other: str, project: Project) -> bool:
    """Whether a file that includes the first also sees the second, at most two includes up."""

    def find() -> bool:
        nearest = list(islice(_includers(path, project), _MAX_INCLUDERS))
        further = (outer for inner in nearest for outer in _includers(inner, project))
        includers = chain(nearest, islice(further, _MAX_INCLUDERS))
        return any(other in seen_from(includer, project) for includer in includers)

    return project.memoize(("seen together", path, other), find)


def providing(word: str, project: Project) -> list[str]:
    """At least the files that have the word among their `provided_words`."""
    return [path for path in project.marked(word, PROVIDES) if path.endswith(SUFFIXES)]


def _includers(path: str, project: Project) -> Iterator[str]:
    stem = posixpath.basename(path).rpartition(".")[0]
    return (other for other in providing(stem, project) if path in _included(other, project))


def included_names(source: str) -> list[str]:
    """The names of the files that it includes, without folders and suffixes."""
    return [posixpath.basename(name).rpartition(".")[0] for name in _INCLUDE.findall(source)]


@syntax_fact([], kinds=("module",))
def written_includes(module: Declaration) -> list[str]:
    return _INCLUDE.findall(module.unit.source.data.decode())


def _included(path: str, project: Project) -> list[str]:
    def find() -> list[str]:
        unit = project.unit(path)
        written = written_includes(unit.module) if unit else []
        return project.ask(_locate_all, "\n".join(written), path)

    return project.memoize(("included", path), find)


def located(written: str, includer: str, project: Project) -> list[str]:
    """The files that one `#include` may name."""
    return project.ask(_locate_all, written, includer)


def _locate_all(written: str, includer: str, layout: Layout) -> list[str]:
    return [found for name in written.splitlines() for found in _locate(name, includer, layout)]


def _locate(written: str, includer: str, layout: Layout) -> list[str]:
    written = posixpath.normpath(written.replace("\\", "/"))
    beside = posixpath.normpath(posixpath.join(posixpath.dirname(includer), written))
    if (listed := layout.listed_as(beside)) and listed != includer:
        return [listed]
    ending = "/" + written.rpartition("../")[2]
    named = [p for p in layout.named(posixpath.basename(written)) if f"/{p}".endswith(ending)]
    named = [path for path in named if path != includer]
    depth = max((shared_folders(path, includer) for path in named), default=0)
    return [path for path in named if shared_folders(path, includer) == depth]
