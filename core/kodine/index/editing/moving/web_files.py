"""Makes the paths in TypeScript's and JavaScript's imports follow the files that move."""

import posixpath
import re
from collections.abc import Container, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from kodine.index.editing.edits import Relocation, Splice
from kodine.index.editing.imports.specifiers import (
    Example,
    find_target,
    leads_to,
    relative_path,
    specifier_for,
)
from kodine.index.editing.moving.draft import Draft
from kodine.index.languages.typescript import manifests
from kodine.index.languages.typescript.installed import is_relative
from kodine.index.syntax.unit import SourceUnit
from kodine.workspace.spelling import as_on_disk, ignores_case
from kodine.workspace.system import pathnames
from kodine.workspace.text import scrub

COMPONENTS = (".vue", ".svelte")
WEB = (*manifests.SUFFIXES, *COMPONENTS)

_SPECIFIER = re.compile(
    rb"""(?P<lead>
        \b(?:from|import|module)\s* | <reference\s+path= | <(?:script|style)\b[^<>]*\bsrc=
        | \b(?:import|require(?:\.resolve)?|new\s+URL|(?:vi|jest)\s*\.\s*\w+)
          \s*(?:<[^\n]*?>)?\(\s*(?:/\*.*?\*/\s*|//.*\n\s*)*
    )(?=(?P<quote>['"`])(?P<path>[^'"`\n?]+?)(?:\?[^'"`\n]*)?(?P=quote))""",
    re.VERBOSE,
)
_NEEDS_ESCAPE = re.compile(r"""['"`\\?\n]""")
_FROM_OWN_URL = re.compile(rb"[^'\"`]*['\"`]\s*,\s*import\.meta\.url")


class Specifier(NamedTuple):
    """A path by which a file names another."""

    text: str
    start: int
    end: int
    lead: str
    """What stands before it, such as `from` or `vi.mock(`."""

    @property
    def is_plain_path(self) -> bool:
        """Whether it starts at the file's folder even with no dot before it."""
        return self.lead.startswith(("new", "<reference"))


def specifiers_in(unit: SourceUnit) -> Iterator[Specifier]:
    """Those of imports, `require`, mocks and `new URL`, and the types in doc comments."""
    data = unit.source.data
    for match in _SPECIFIER.finditer(data):
        start, end = match.span("path")
        lead = match["lead"].decode(errors="ignore").strip()
        node = unit.root.descendant_for_byte_range(start, end) or unit.root
        if node.type == "string_fragment":
            is_import = node.start_byte == start and b"${" not in match["path"]
        elif lead.startswith("<") or (lead == "import" and data[match.start() - 1] == ord("@")):
            is_import = lead.startswith("<reference") or unit.path.endswith(COMPONENTS)
        else:
            is_import = node.type == "comment" and data.startswith(b"/**", node.start_byte)
        if is_import and (not lead.startswith("new") or _FROM_OWN_URL.match(data, end)):
            yield Specifier(match["path"].decode(), start, end, lead)


def target_of(specifier: Specifier, folder: str, draft: Draft) -> str | None:
    text = f"./{specifier.text}" if specifier.is_plain_path else specifier.text
    target, root = find_target(text, folder, draft.layout, draft.exists), draft.layout.root
    if target is None or target in draft.layout.paths or not ignores_case(root):
        return target
    # The import of an asset may have other letter case than the file has.
    return pathnames.relpath(as_on_disk(Path(root, target)), root)


def rewrite_web_imports(draft: Draft, relocation: Relocation, moves: Mapping[str, str]) -> None:
    after = draft.layout_after(moves)
    paths = [path for path in sorted(draft.texts) if path.endswith(WEB)]
    affected = [path for path in paths if path in moves or _may_import(draft, path, moves)]
    for unit in filter(None, map(draft.parse, affected)):
        folder = posixpath.dirname(unit.path)
        new_folder = posixpath.dirname(relocation.moved(unit.path))
        found = [(s, path) for s in specifiers_in(unit) if (path := target_of(s, folder, draft))]
        examples = [Example(s.text, path) for s, path in found if not s.is_plain_path]
        for specifier, old in found:
            new, text = relocation.moved(old), specifier.text
            if (new, new_folder) == (old, folder):
                continue
            if specifier.is_plain_path:
                text = relative_path(new, new_folder)
                text = text if is_relative(specifier.text) else text.removeprefix("./")
            elif leads_to(text, new_folder, after, new):
                continue
            elif new != old and _is_named_by_settings(text, old, relocation):
                draft.mark("import", unit.path, specifier.start)
                continue
            else:
                text = specifier_for(new, new_folder, after, [Example(text, old), *examples])
            if _NEEDS_ESCAPE.search(text):
                draft.mark("import", unit.path, specifier.start)
            elif text != specifier.text:
                draft.edit(unit.path, [Splice(specifier.start, specifier.end, text)])


def _may_import(draft: Draft, path: str, targets: Container[str]) -> bool:
    """Judges by the text alone, which spares parsing a bundle that merely holds the word."""
    for match in _SPECIFIER.finditer(scrub(draft.texts[path]).encode()):
        lead = match["lead"].decode(errors="ignore")
        specifier = Specifier(match["path"].decode(), *match.span("path"), lead)
        if (target := target_of(specifier, posixpath.dirname(path), draft)) and target in targets:
            return True
    return False


def _is_named_by_settings(specifier: str, target: str, relocation: Relocation) -> bool:
    """Whether an alias or a package's entry names what moves, so that the setting must follow."""
    if is_relative(specifier):
        return False
    steps = specifier.split("/")
    stem = target.removesuffix(".d.ts").rpartition(".")[0]
    for place in (target, stem, f"{stem}.js", stem.removesuffix("/index")):
        if f"/{place}".endswith(f"/{specifier}"):
            return relocation.covers(place.removesuffix(specifier).rstrip("/"))
        for count in range(1, len(steps)):
            if place.endswith(tail := "/" + "/".join(steps[count:])) or place == tail[1:]:
                return relocation.covers(place.removesuffix(tail[1:]).rstrip("/"))
    return True
