"""Lists the uses of moved Kotlin code that do not hold the name of what moves."""

import posixpath
import re
from collections.abc import Iterable, Mapping

from kodine.index.editing.moving.draft import Draft
from kodine.index.editing.moving.jvm_files import top_level
from kodine.index.syntax.declarations import Declaration
from kodine.index.syntax.unit import SourceUnit

_JVM_NAME = re.compile(rb'@file:\s*JvmName\(\s*"(\w+)"')


def facade_of(path: str, content: bytes) -> str:
    """The class in which Java finds the top-level functions of a Kotlin file."""
    if named := _JVM_NAME.search(content):
        return named[1].decode()
    stem = posixpath.splitext(posixpath.basename(path))[0]
    return f"{stem[:1].upper()}{stem[1:]}Kt"


def note_moved_files(draft: Draft, moves: Mapping[str, str], packages: Mapping[str, str]) -> None:
    """`packages` holds the files whose package changes. Call it before the files move."""
    for old, new in moves.items():
        if not (old.endswith(".kt") and old in draft.texts):
            continue
        unit = draft.unit(old)
        content = unit.source.data
        if old in packages or facade_of(new, content) != facade_of(old, content):
            mark_java_uses(draft, unit)
        # Neighbours that move along still see each other's operators, and imports follow.
        if old in packages and not set(draft.layout.in_folder(posixpath.dirname(old))) <= {*moves}:
            note_operators(draft, top_level(unit))


def mark_java_uses(draft: Draft, unit: SourceUnit, member: str = "") -> None:
    """Marks where Java names the file's class, or only where it takes one member from it."""
    pattern = rf"\b{re.escape(facade_of(unit.path, unit.source.data))}\b"
    if member:
        pattern += rf"\s*(?:\.|::)\s*(?:\*|(?:[gs]et)?(?i:{re.escape(member)})\b)"
    for user in draft.units((".java",)):
        for match in re.finditer(pattern.encode(), user.source.data):
            draft.mark("import", user.path, match.start())


def note_operators(draft: Draft, leaving: Iterable[Declaration]) -> None:
    """A use such as `a + b` needs an import once the operator is in another package."""
    for found in leaving:
        head = found.unit.source.between(found.start, found.offset)
        if re.search(r"\boperator\b", head):
            draft.gaps.append(f"code that uses the operator `{found.name}` may have to import it")
