"""Which files a file includes. With no build to ask, a header is found by the end of its path."""

import posixpath
import re

from kodine.index.resolver.project import Project
from kodine.index.resolver.search import shared_folders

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

    return project.keep(("seen from", path), find)


def is_included(path: str, project: Project) -> bool:
    """Some projects build one source file that includes the others."""

    def find() -> bool:
        words = re.findall(r"[^\W\d]\w*", posixpath.basename(path).rpartition(".")[0])
        others = project.finder.mentioning(max(words, key=len)) if words else ()
        return any(path in _included(other, project) for other in others)

    return project.keep(("is included", path), find)


def _included(path: str, project: Project) -> list[str]:
    def find() -> list[str]:
        written = _INCLUDE.findall(project.text(path) or "")
        return [found for name in written for found in _locate(name, path, project)]

    return project.keep(("included", path), find)


def _locate(written: str, includer: str, project: Project) -> list[str]:
    written = posixpath.normpath(written.replace("\\", "/"))
    beside = posixpath.normpath(posixpath.join(posixpath.dirname(includer), written))
    if beside in project.paths and beside != includer:
        return [beside]
    ending = "/" + written.rpartition("../")[2]
    named = [p for p in project.named(posixpath.basename(written)) if f"/{p}".endswith(ending)]
    named = [path for path in named if path != includer]
    depth = max((shared_folders(path, includer) for path in named), default=0)
    return [path for path in named if shared_folders(path, includer) == depth]
