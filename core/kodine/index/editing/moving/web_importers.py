"""Points the TypeScript and JavaScript importers of one definition at its new file."""

import posixpath
import re
from typing import NamedTuple

from kodine.errors import ToolError
from kodine.index.editing.edits import Splice
from kodine.index.editing.imports.specifiers import Example, specifier_for
from kodine.index.editing.imports.statements import WILDCARD, Entry, Imported
from kodine.index.editing.imports.web import WebImports
from kodine.index.editing.moving.draft import Draft
from kodine.index.editing.moving.names import is_taken, outer_uses
from kodine.index.editing.moving.web_files import COMPONENTS, WEB, specifiers_in, target_of
from kodine.workspace.paths import display_path


class Export(NamedTuple):
    """A name that a file exports."""

    path: str
    name: str


class Redirection:
    """`name` is the definition's own, which differs from that of a default export."""

    def __init__(self, draft: Draft, old: Export, new: Export, name: str, is_type: bool) -> None:
        self._draft, self._old, self._new = draft, old, new
        self._name, self._is_type = name, is_type
        self.has_other_users = False
        """Some code takes the whole module, and may use the definition in a way that stays."""

    def run(self) -> list[str]:
        """Gives the files that it changes."""
        changed, mocks = [], []
        for unit in self._draft.units(WEB):
            folder, imports = posixpath.dirname(unit.path), WebImports(unit)
            entries: dict[int, list[Entry]] = {}
            for entry in imports.entries:
                entries.setdefault(entry.module_node.start_byte, []).append(entry)
            splices = []
            for specifier in specifiers_in(unit):
                if target_of(specifier, folder, self._draft) != self._old.path:
                    continue
                if specifier.lead.startswith(("vi", "jest")):
                    mocks.append((unit.path, specifier.start))
                elif specifier.start not in entries and specifier.lead != "import":
                    is_named = self._name.encode() in unit.source.data
                    self.has_other_users |= is_named or self._old.name == "default"
                for entry in entries.get(specifier.start, ()):
                    splices += self._redirect(imports, entry)
            if splices := [*splices, *imports.splices()]:
                self._draft.edit(unit.path, splices)
                changed.append(unit.path)
        # A mock of the old file no longer stands in for the definition.
        for path, offset in mocks if changed else ():
            self._draft.mark("import", path, offset)
        return changed

    def _redirect(self, imports: WebImports, entry: Entry) -> list[Splice]:
        imported, path = entry.imported, imports.unit.path
        if imported.name not in ("", WILDCARD, self._old.name):
            return []
        example = Example(imported.module, self._old.path)
        module = specifier_for(
            self._new.path, posixpath.dirname(path), self._draft.layout, [example]
        )
        new = imported._replace(module=module, name=self._new.name)
        if not imported.name:
            return self._through_namespace(imports, entry, new)
        if imported.name == WILDCARD:
            is_own = self._name in imports.unit.exports.names or path == self._new.path
            if self._old.name != "default" and not is_own:
                imports.add(new._replace(is_type=imported.is_type or self._is_type), entry)
        elif path != self._new.path:
            alias = imported.local * (imported.local != new.name)
            imports.replace(entry, new._replace(alias=alias))
        elif imported.local != self._name:
            raise ToolError(
                f"{display_path(path)} calls `{self._name}` by another name, `{imported.local}`. "
                "Change that first, or choose another file."
            )
        elif imported.form == "export":
            imports.drop(entry)
        return []

    def _through_namespace(self, imports: WebImports, entry: Entry, new: Imported) -> list[Splice]:
        """Turns `module.name` into a plain name with its own import."""
        unit, name = imports.unit, self._name
        if entry.imported.form == "export" or unit.path.endswith(COMPONENTS):
            self.has_other_users = True
            return []
        uses = outer_uses(self._draft.navigator, imports, {entry.imported.local})
        members = [re.compile(rb"\s*\.\s*([\w$]+)").match(unit.source.data, u.end) for u in uses]
        splices = [
            Splice(use.start, member.end(), name)
            for use, member in zip(uses, members, strict=True)
            if member and member[1].decode() == self._old.name
        ]
        self.has_other_users |= not all(members)
        is_target = unit.path == self._new.path
        if splices and not is_target and is_taken(unit, name, imports):
            self.has_other_users = True
            return []
        if splices and not is_target:
            is_type = new.is_type or self._is_type
            imports.add(new._replace(alias=name * (name != new.name), is_type=is_type), entry)
        if splices and len(splices) == len(uses):
            imports.drop(entry)
        return splices
