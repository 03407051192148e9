"""Finds what still names the old place after a move: strings, settings, documents, other code."""

import os
import posixpath
import re
import sys
from collections.abc import Iterator, Mapping

from kodine.index.editing.edits import Leftover, Relocation
from kodine.index.editing.imports.specifiers import find_target
from kodine.index.editing.moving.draft import Draft
from kodine.index.editing.moving.go_files import GO
from kodine.index.editing.moving.jvm_files import JVM
from kodine.index.editing.moving.python_modules import PYTHON
from kodine.index.editing.moving.web_files import WEB
from kodine.index.languages import language_of
from kodine.index.resolver.settings import upwards
from kodine.index.unread import content_of
from kodine.workspace.system import pathnames
from kodine.workspace.text import scrub

REWRITTEN = (*PYTHON, *WEB, *JVM, *GO)
"""The suffixes of the files whose imports follow a move."""

_PATH = re.compile(r"[\w@$~./\[\]{}*+-]+")
_RELATIVE_PATH = re.compile(r"(?<![\w./])\.\.?/[\w@./\[\]-]+")
_COMMENT = re.compile(r"\s*(?:#(?!\s*include|\[)|//(?!go:)|/?\*|<!--)")
_IMPORT_LINE = re.compile(
    r"""[\s"#]*(?:pub(?:\(\w+\))?\s+|global\s+|local\s+\w+\s*=\s*)?"""
    r"(?:import|from|export|include|require|use|using|mod|source|load|part)(?:_\w+)?\b(?!\.)"
)
_NAMES_OWN_PLACE = re.compile(r"^[ \t]*(?:namespace|package|use (?:super|self)::|mod \w+;).*", re.M)
_DEPENDS_ON_PLACE = re.compile(
    rb"__file__|__dirname|__DIR__|import\.meta\.(?:glob|dirname)|require\.context|//go:embed"
    rb"""|getResource(?:AsStream)?\("[^/]|\b(?:import|require)\(\s*`\.[^`]*\$\{"""
)


def mark_names(draft: Draft, names: Mapping[str, str]) -> None:
    """Marks the dotted names that are gone. `names` holds each with the one that replaces it."""
    for old, new in names.items():
        last = old.rpartition(".")[2]
        # An entry point has a colon before the function's name.
        dotted = re.escape(old).replace(r"\.", "[.:]")
        unless_new = f"(?!{re.escape(new)}\\b)" if new.startswith(f"{old}.") else ""
        whole = re.compile(rf"(?<![\w./-]){unless_new}{dotted}(?![\w-])")
        # A single word names a module only in quotes, or before one of its members.
        quoted = re.compile(rf"""(?<=['"]){unless_new}{dotted}(?=['"]|[.:]\w)""")
        bare = re.compile(rf"{quoted.pattern}|(?<=-m ){dotted}\b|{whole.pattern}(?=[.:]\w)")
        for path, text in draft.texts.items():
            pattern = whole if "." in old else quoted if language_of(path) else bare
            for match in pattern.finditer(text) if last in text else ():
                _mark(draft, path, match.start())


def mark_paths(draft: Draft, relocation: Relocation) -> None:
    """Marks the paths that led to what has moved, and those that led from it."""
    name = posixpath.basename(relocation.old)
    stem = name if relocation.is_folder else name.partition(".")[0] or name
    is_unique = not draft.layout.named(name)
    for path, text in draft.texts.items():
        folder, suffix = posixpath.dirname(path), posixpath.splitext(path)[1]
        is_setting = content_of(path, None) == ("data" if suffix else "code")
        for match in _PATH.finditer(text) if stem in text else ():
            if stem not in match[0] or _resolves(draft, path, match[0]):
                continue
            written = match[0].rstrip(".").partition("](")[0]
            old_fit = _fit(
                written, posixpath.dirname(draft.origin(path)), relocation.old, is_unique
            )
            is_word = "/" not in written and written == stem
            if is_word and not (relocation.is_folder and is_setting):
                continue
            if old_fit > _fit(written, folder, relocation.new, is_unique):
                _mark(draft, path, match.start())
    for old in relocation.files:
        _mark_own_paths(draft, relocation, old)


def mark_imports_of_other_languages(draft: Draft, word: str, like: str) -> None:
    """Marks the imports that hold a word, in unedited code that can use the file `like`."""
    pattern = re.compile(rf"(?<![\w-]){re.escape(word)}(?![\w-])")
    for path, text in draft.texts.items():
        if path.endswith(REWRITTEN) or content_of(path, language_of(like)) != "code":
            continue
        for match in pattern.finditer(text):
            line = text[text.rfind("\n", 0, match.start()) + 1 : match.end() + 2]
            if _IMPORT_LINE.match(line) or line.endswith("::"):
                draft.mark("import", path, _offset(text, match.start()))


def _mark_own_paths(draft: Draft, relocation: Relocation, old: str) -> None:
    path = relocation.moved(old)
    old_folder, folder = posixpath.dirname(old), posixpath.dirname(path)
    if path not in draft.texts or old_folder == folder:
        return
    text, root = draft.texts[path], draft.layout.root
    for match in _RELATIVE_PATH.finditer(text):
        meant = posixpath.normpath(posixpath.join(old_folder, match[0]))
        is_same = relocation.moved(meant) == posixpath.normpath(posixpath.join(folder, match[0]))
        is_real = bool(match[0].strip("./")) and os.path.exists(pathnames.join(root, meant))
        if is_real and not is_same and not _resolves(draft, path, match[0]):
            _mark(draft, path, match.start(), "location")
    if language_of(path) and not path.endswith(REWRITTEN):
        for match in _NAMES_OWN_PLACE.finditer(text):
            draft.mark("import", path, _offset(text, match.start()))
    if not relocation.is_folder or posixpath.dirname(relocation.old) != posixpath.dirname(
        relocation.new
    ):
        mark_own_place(draft, path)


def mark_own_place(draft: Draft, path: str, start: int = 0, end: int = sys.maxsize) -> None:
    """Marks the code between two offsets that finds other files from its own file's place."""
    for match in _DEPENDS_ON_PLACE.finditer(scrub(draft.texts[path]).encode(), start, end):
        draft.mark("location", path, match.start())


def _resolves(draft: Draft, path: str, written: str) -> bool:
    """Whether it is an import that works after the move."""
    folder = posixpath.dirname(path)
    return path.endswith(WEB) and bool(find_target(written, folder, draft.layout, draft.exists))


def _fit(written: str, folder: str, place: str, is_unique: bool) -> int:
    """How many steps of a place's path a text agrees with. It is 0 if the text means another."""
    steps = place.split("/")
    for reading in _readings(written, folder):
        for count in range(len(reading), 0, -1):
            head, last = reading[: count - 1], reading[count - 1]
            if last not in (steps[-1], posixpath.splitext(steps[-1])[0]):
                continue
            shared = len(posixpath.commonprefix([head[::-1], steps[-2::-1]]))
            before = head[: len(head) - shared]
            is_url_path = before == [""] and "." not in last
            is_open = not before or not (before[-1][:1].isalnum() or is_url_path)
            if shared == len(steps) - 1 and (shared or is_open):
                return len(steps)
            is_file_name = is_unique and last == steps[-1] and "." in last
            if is_open and not written.startswith(".") and (shared or is_file_name):
                return shared + 1
    return 0


def _readings(written: str, folder: str) -> Iterator[list[str]]:
    """The steps of a path as it stands, and as seen from the folders that it may start at."""
    if not written.startswith(("./", "../")):
        yield written.split("/")
    # With a slash at its start and no suffix, it is the path of a URL as a rule.
    if "." in written or written.find("/") > 0:
        for start in upwards(folder):
            yield posixpath.normpath(posixpath.join(start, written.lstrip("/"))).split("/")


def _mark(draft: Draft, path: str, position: int, why: Leftover = "string") -> None:
    text = draft.texts[path]
    line = text[text.rfind("\n", 0, position) + 1 : position + 1]
    is_docstring = path.endswith(PYTHON) and text.count('"""', 0, position) % 2 == 1
    is_prose = content_of(path, None) == "prose" and not path.endswith((".css", ".scss", ".less"))
    if is_prose or is_docstring or _COMMENT.match(line):
        why = "prose"
    draft.mark(why, path, _offset(text, position))


def _offset(text: str, position: int) -> int:
    return position if text.isascii() else len(scrub(text[:position]).encode())
