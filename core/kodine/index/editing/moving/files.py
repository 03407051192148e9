"""Works out the move of a file or a folder, in all the languages whose imports follow."""

import posixpath
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from kodine.errors import ToolError
from kodine.index.editing.edits import Moving, Relocation
from kodine.index.editing.imports.go import import_path
from kodine.index.editing.imports.python import base_of
from kodine.index.editing.moving import conventions, go_files, jvm_files, kotlin, leftovers
from kodine.index.editing.moving.draft import Draft
from kodine.index.editing.moving.jvm_access import restore_access
from kodine.index.editing.moving.python_files import PythonMove
from kodine.index.editing.moving.python_modules import PYTHON
from kodine.index.editing.moving.web_files import WEB, rewrite_web_imports
from kodine.index.facts import indexed_word
from kodine.index.languages import language_of
from kodine.index.languages.python.modules import module_at
from kodine.index.languages.typescript.manifests import SUFFIXES
from kodine.index.languages.typescript.modules import find_files
from kodine.index.navigation.navigator import Navigator
from kodine.index.resolver.settings import upwards
from kodine.index.syntax.unit import SourceUnit
from kodine.workspace.paths import display_path
from kodine.workspace.recipient import mention

_PACKAGED = (*jvm_files.JVM, *go_files.GO)


class Reach(NamedTuple):
    """The files that a move may touch."""

    words: list[str]
    """Any file that holds one of these."""
    paths: list[str]


def reach_of(navigator: Navigator, relocation: Relocation) -> Reach:
    layout = navigator.files.layout
    words, paths = {_stem(relocation.old)}, set(relocation.files)
    for path in filter(layout.paths.__contains__, relocation.files):
        folder = posixpath.dirname(path)
        if _stem(path) in ("index", "__init__") and not relocation.is_folder:
            # An import names such a file by its folder, or from below by dots alone.
            words.add(posixpath.basename(folder))
            paths.update(other for other in layout.paths if other.startswith(f"{folder}/"))
        if relocation.is_folder and path.endswith(WEB):
            # An alias may lead into the folder, past its name.
            words.add(_stem(path) if _stem(path) != "index" else posixpath.basename(folder))
        if path.endswith(_PACKAGED) and (unit := navigator.unit(path)):
            words.update(found.name for found in jvm_files.top_level(unit) if not found.container)
            paths.update(package_files(navigator, unit))
            if path.endswith(".kt"):
                words.add(kotlin.facade_of(path, navigator.files.read(path) or b""))
            if all(other in paths for other in layout.in_folder(folder)):
                words.add(posixpath.basename(folder))
    return Reach(sorted(filter(None, map(indexed_word, words))), sorted(paths))


def package_files(navigator: Navigator, unit: SourceUnit) -> list[str]:
    """The files of a Go, Java or Kotlin file's package, those of its tests included."""
    layout, folder = navigator.files.layout, posixpath.dirname(unit.path)
    ending = "/" + unit.package.replace(".", "/")

    def by_folder() -> dict[str, list[str]]:
        folders: dict[str, list[str]] = {}
        for path in sorted(path for path in layout.paths if path.endswith(_PACKAGED)):
            folders.setdefault(posixpath.dirname(path), []).append(path)
        return folders

    return [
        path
        for other, paths in layout.memoize("packaged files", by_folder).items()
        if other == folder or (other.endswith(ending) and not unit.path.endswith(go_files.GO))
        for path in paths
    ]


def move_files(draft: Draft, relocation: Relocation) -> Moving:
    """The draft holds the readable files within the move's reach."""
    relocate(draft, relocation)
    title = f"{display_path(relocation.old)} to {display_path(relocation.new)}"
    return draft.result(title)


def relocate(draft: Draft, relocation: Relocation) -> None:
    moves = {path: relocation.moved(path) for path in relocation.files}
    sources = [path for path in moves if path in draft.layout.paths]
    names: dict[str, str] = {}
    if not relocation.is_folder:
        _check_language(relocation)
    check_module_name(draft, relocation.new, moves)
    python = None
    if any(path.endswith(PYTHON) for path in sources):
        python = PythonMove(draft, relocation, moves)
        python.rewrite()
        names |= python.dotted_names(draft.layout)
    rewrite_web_imports(draft, relocation, moves)
    packages = _new_packages(draft, {p: moves[p] for p in sources if p in draft.texts})
    old_packages = {draft.unit(path).package for path in packages}
    kotlin.note_moved_files(draft, moves, packages)
    if packages:
        change = jvm_files.PackageChange(draft, packages)
        change.rewrite()
        names |= change.dotted_names()
    has_go = any(path.endswith(go_files.GO) for path in sources)
    names |= _move_go(draft, relocation, moves) if has_go else {}
    draft.move(moves)
    if python:
        python.mark_cycles()
    if packages:
        restore_access(draft, {moves[path] for path in packages}, old_packages)
    if has_go:
        home = relocation.new if relocation.is_folder else posixpath.dirname(relocation.new)
        go_files.check_go_imports(draft, home)
    leftovers.mark_names(draft, names)
    leftovers.mark_paths(draft, relocation)
    _note_other_languages(draft, relocation, sources)
    if not sources and any(path.endswith(leftovers.REWRITTEN) for path in moves):
        draft.gaps.append("the code is not indexed, so imports of it may have to follow")
    conventions.note_lost_places(draft, relocation)


def check_module_name(draft: Draft, path: str, leaving: Collection[str] = ()) -> None:
    """Raises ToolError if imports could not tell a new file or folder from one that is there."""
    rivals: Sequence[str] = ()
    if path.endswith(PYTHON) or any(old.endswith("__init__.py") for old in leaving):
        module = module_at(base_of(path), draft.layout)
        rivals = module.paths if module and not path.endswith(".pyi") else ()
    elif path.endswith(SUFFIXES) and not path.endswith(".d.ts"):
        rivals = find_files(f"./{posixpath.splitext(path)[0]}", "", draft.layout)
    if any(name.endswith(PYTHON) for name in (path, *leaving)):
        _check_hides_no_module(draft, path, leaving)
    for rival in rivals:
        if rival != path and rival not in leaving and not rival.endswith((".pyi", ".d.ts")):
            raise ToolError(
                f"The name would clash: imports could not tell {display_path(path)} from "
                f"{draft.shown(rival)}. Choose another name."
            )


def _check_hides_no_module(draft: Draft, path: str, leaving: Collection[str]) -> None:
    """Python imports only one of a folder `a` and a file `a.py`."""
    for folder in upwards(posixpath.dirname(path)):
        module = f"{folder}.py"
        if draft.exists(module) and module not in leaving and not draft.layout.is_folder(folder):
            raise ToolError(
                f"The name would clash: imports could not tell the folder {display_path(folder)} "
                f"from {draft.shown(module)}. Move that file to {display_path(folder)}/__init__.py "
                "first, or choose another folder."
            )


def _check_language(relocation: Relocation) -> None:
    old, new = language_of(relocation.old), language_of(relocation.new)
    if old and relocation.old.endswith(leftovers.REWRITTEN) and not (new and new.can_use(old)):
        suffix = posixpath.splitext(relocation.old)[1]
        raise ToolError(
            f"{display_path(relocation.new)} would be no {old.name} file, so no import could "
            f"follow. End `new_path` in {suffix}, or in a slash for a folder. To move the file "
            f"alone, use {mention('apply_patch')}."
        )


def _new_packages(draft: Draft, moves: Mapping[str, str]) -> dict[str, str]:
    """The Java and Kotlin files whose package changes, with the new one."""
    packages = {}
    for old, new in moves.items():
        if old.endswith(jvm_files.JVM) and not old.endswith("module-info.java"):
            unit = draft.unit(old)
            if posixpath.basename(old) != posixpath.basename(new):
                jvm_files.check_file_name(unit, jvm_files.top_level(unit), new)
            if (package := jvm_files.package_at(draft, new, unit)) != unit.package:
                packages[old] = package
    return packages


def _move_go(draft: Draft, relocation: Relocation, moves: Mapping[str, str]) -> dict[str, str]:
    """Gives the import path that is gone, if one is."""
    if relocation.is_folder:
        go_files.move_go_folder(draft, relocation, moves)
        old = import_path(relocation.old, draft.layout)
        new = import_path(relocation.new, draft.layout_after(moves))
        return {old: new or ""} if old and old != new else {}
    if (folder := posixpath.dirname(relocation.new)) != posixpath.dirname(relocation.old):
        go_files.PackageChange(draft, relocation.old, folder).rewrite()
    return {}


def _note_other_languages(draft: Draft, relocation: Relocation, sources: list[str]) -> None:
    word = _stem(relocation.old)
    if word == "__init__":
        word = posixpath.basename(base_of(relocation.old))
    languages = {language: path for path in sources if (language := language_of(path))}
    for language, path in languages.items():
        leftovers.mark_imports_of_other_languages(draft, word, path)
        if not path.endswith(leftovers.REWRITTEN):
            draft.gaps.append(f"imports are not rewritten in {language.name}")


def _stem(path: str) -> str:
    name = posixpath.basename(path)
    return name.partition(".")[0] or name
