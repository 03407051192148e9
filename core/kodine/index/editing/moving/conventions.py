"""Says where a framework or a build finds code by its place, so that no import could follow."""

import os
import posixpath
import re

from kodine.index.editing.edits import Relocation
from kodine.index.editing.moving.draft import Draft
from kodine.index.resolver.settings import upwards
from kodine.index.syntax.declarations import Declaration
from kodine.workspace.paths import display_path
from kodine.workspace.system import pathnames

_FOUND_BY_PLACE = {
    "pytest": re.compile(r"(?:^|/)conftest\.py$"),
    "Django or Alembic": re.compile(
        r"/(?:migrations|management/commands|templatetags|alembic/versions)/[^/]+\.py$"
    ),
    "a file-based router": re.compile(
        r"(?:^|/)(?:app/(?:.*/)?(?:page|layout|route)\.[jt]sx?|pages/.*\.vue|\+[\w.]+)$"
    ),
}
_SOURCE_SET = re.compile(r"(?:^|.*/)src/\w+/(?=(?:java|kotlin)/)")
_JVM = (".java", ".kt")
_GO_CONSTRAINT = re.compile(
    r"(?:_(?:aix|android|darwin|\w{3,4}bsd|ios|js|linux|plan9|solaris|wasip1|windows))?"
    r"(?:_(?:386|amd64|arm|arm64|ppc64le|riscv64|s390x|wasm))?(?:_test)?\.go$"
)


def note_lost_places(draft: Draft, relocation: Relocation) -> None:
    """Call it after the files have moved."""
    gaps: dict[str, str] = {}
    for old in relocation.files:
        new = relocation.moved(old)
        for finder, pattern in _FOUND_BY_PLACE.items():
            # What moves with the whole of its package or its tests is found as before.
            is_kept = relocation.is_folder and old.endswith(".py") and pattern.search(new)
            if pattern.search(old) and not is_kept:
                gaps.setdefault(finder, f"{finder} finds {display_path(old)} by its place")
        if gap := _other_build_or_app(draft, old, new, relocation):
            gaps.setdefault("build", gap)
        if gap := _other_go_build(old, new):
            gaps.setdefault("go", gap)
    draft.gaps += gaps.values()
    folder, name = posixpath.split(relocation.old)
    for companion in (f"__mocks__/{name}", f"__snapshots__/{name}.snap"):
        if draft.exists(path := posixpath.join(folder, companion)):
            draft.gaps.append(f"{display_path(path)} belongs beside it, and was not moved")
    root = pathnames.join(draft.layout.root, relocation.old)
    if any(not (folders or files) for _, folders, files in os.walk(root)):
        draft.notes.append(f"Empty folders in {display_path(relocation.old)} stay where they are.")


def note_lost_definition(draft: Draft, symbol: Declaration, new_file: str) -> None:
    old = symbol.unit.path
    for finder, pattern in _FOUND_BY_PLACE.items():
        if pattern.search(old):
            draft.gaps.append(f"{finder} finds what {display_path(old)} defines by its place")
    is_class = symbol.kind == "class"
    if (is_class or old.endswith(_JVM)) and (gap := _other_build_or_app(draft, old, new_file)):
        draft.gaps.append(gap)
    if gap := _other_go_build(old, new_file):
        draft.gaps.append(gap)


def _other_go_build(old: str, new: str) -> str:
    """Empty unless an ending such as `_test.go` or `_linux.go` takes code out of a build."""
    before, after = _GO_CONSTRAINT.search(old), _GO_CONSTRAINT.search(new)
    if before and after and before[0] != after[0] and before[0] != "_test.go":
        return f"the ending {after[0]} puts the code into other builds than {before[0]} did"
    return ""


def _other_build_or_app(
    draft: Draft, old: str, new: str, relocation: Relocation | None = None
) -> str:
    """Empty if the code stays in its source set, its Java module and its Django app."""

    def home(path: str, marker: str) -> str | None:
        folders = upwards(posixpath.dirname(path))
        return next((f for f in folders if posixpath.join(f, marker) in draft.layout.paths), None)

    if old.endswith(_JVM):
        before, after = _SOURCE_SET.match(old), _SOURCE_SET.match(new)
        is_carried = relocation is not None and before and relocation.covers(before[0].rstrip("/"))
        if before and not is_carried and (after is None or after[0] != before[0]):
            return f"the code leaves {display_path(before[0])}, so the build may have to follow"
        is_same_folder = posixpath.dirname(old) == posixpath.dirname(new)
        if not is_same_folder and home(new, "module-info.java") is not None:
            return "module-info.java may have to export or open the new package"
    if re.search(r"/models(?:/.*)?\.py$", old) and (app := home(old, "apps.py")) is not None:
        is_found = re.fullmatch(rf"{re.escape(app)}/models(?:/.*)?\.py", new)
        return "" if is_found else "Django finds models, and names their tables, by their place"
    return ""
