"""The files that hold a word but are not read as code: templates, data, documents and the like."""

import os
import posixpath
from collections import Counter
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple, get_args

from kodine.index.languages import language_of
from kodine.index.syntax.language import Language
from kodine.workspace.ripgrep import argument_batches
from kodine.workspace.system import pathnames

if TYPE_CHECKING:
    from kodine.index.view import View

Content = Literal["code", "data", "other language", "prose"]
"""What a file holds, from the point of view of one symbol, the likeliest to use it first."""

# Each of these wraps code in one language that is indexed, named here by a suffix of its own.
_WRAPPED = {".astro": ".ts", ".mdx": ".ts", ".pyx": ".py"}
_PROGRAMS = frozenset(
    {*_WRAPPED, ".groovy", ".pl", ".fish", ".tcl", ".bats"}
    | {".ex", ".exs", ".erl", ".hs", ".ml", ".clj", ".r", ".jl", ".m", ".mm", ".zig", ".nim"}
    | {".fs", ".vb", ".elm", ".coffee", ".cu", ".sol", ".razor", ".cshtml", ".ps1"}
)
_TEMPLATES = frozenset(
    {".html", ".htm", ".jinja", ".jinja2", ".j2", ".mako", ".tmpl", ".gohtml", ".tpl", ".hbs"}
    | {".ejs", ".pug", ".njk", ".jsp", ".ftl", ".vm", ".xaml", ".fxml", ".gradle", ".xml", ".s"}
    | {".erb", ".haml", ".slim", ".jbuilder", ".storyboard", ".xib", ".twig"}
)
_PROSE = frozenset(
    {".md", ".markdown", ".rst", ".txt", ".adoc", ".org", ".tex", ".po", ".pot", ".log", ".csv"}
    | {".tsv", ".svg", ".css", ".scss", ".less", ".lock", ".sum", ".map", ".patch", ".diff"}
)
_PROSE_NAMES = ("readme", "license", "licence", "copying", "notice", "authors", "change", "news")
_LOCK_FILES = ("package-lock.json", "pnpm-lock.yaml")


class UnreadFile(NamedTuple):
    """One file's whole-word occurrences of the words that were sought."""

    path: str
    content: Content
    hits: list[tuple[int, str]]
    """The line and the word of each."""
    language: Language | None = None
    """Set if it is a source file."""

    @property
    def may_hold_uses(self) -> bool:
        return self.content in ("code", "data")

    @property
    def is_template(self) -> bool:
        """Whether it is a template, a component or a program in a language that is not indexed."""
        return self.content == "code" and self.language is None


def content_of(path: str, language: Language | None) -> Content:
    """What the file can be to a symbol of `language`, or with None, to a symbol of any."""
    name = posixpath.basename(path).lower()
    suffix = posixpath.splitext(name)[1]
    if (own := language_of(path) or language_of(_WRAPPED.get(suffix, ""))) is not None:
        return "code" if language is None or own.may_name(language) else "other language"
    if suffix in _PROGRAMS or suffix in _TEMPLATES or name == "cmakelists.txt":
        return "code"
    if suffix in _PROSE or name in _LOCK_FILES or (not suffix and name.startswith(_PROSE_NAMES)):
        return "prose"
    # A file with no suffix is a build file or a script in another language, as a rule.
    return "data" if suffix else "code"


def unread_programs(paths: Iterable[str]) -> Counter[str]:
    """How many of these files are programs in a language that is not indexed, by suffix."""
    suffixes = (posixpath.splitext(path)[1].lower() for path in paths if not language_of(path))
    return Counter(suffix for suffix in suffixes if suffix in _PROGRAMS)


async def find_unread(
    view: "View",
    root: Path,
    words: Collection[str],
    language: Language | None,
    judged: Collection[str],
) -> tuple[list[UnreadFile], str]:
    """Every file outside `judged` that holds one of the words, and why any may be missing."""
    if not words:
        return [], ""
    arguments = ["--heading", "--null", "--line-number", "--only-matching", "--word-regexp"]
    arguments.append("--fixed-strings")
    outputs = [
        await view.search_words(words, [*arguments, *patterns], judged)
        for patterns in argument_batches([f"--regexp={word}" for word in words])
    ]
    prefix = pathnames.join(root, "")
    files: dict[str, UnreadFile] = {}
    for block in (block for output in outputs for block in output.data.split(b"\n\n")):
        name, has_hits, rows = block.partition(b"\0")
        path = os.fsdecode(name).removeprefix(prefix)
        if has_hits and path not in judged and (hits := _hits(rows)):
            if len(outputs) > 1 and path in files:
                hits = sorted(files[path].hits + hits)
            files[path] = UnreadFile(path, content_of(path, language), hits, language_of(path))
    order = get_args(Content)
    ranked = sorted(files.values(), key=lambda file: (order.index(file.content), file.path))
    return ranked, max(output.gap for output in outputs)


def _hits(rows: bytes) -> list[tuple[int, str]]:
    """Ripgrep ends the rows of a file that turns out to be binary with a remark of its own."""
    pairs = (row.partition(":") for row in rows.decode(errors="replace").split("\n"))
    return [(int(line), word) for line, _, word in pairs if line.isdecimal()]
