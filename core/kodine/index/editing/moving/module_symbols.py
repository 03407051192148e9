"""Moves a definition between two modules, where each file imports all that it uses.

This is the part that Python shares with TypeScript and JavaScript.
"""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from kodine.errors import ToolError
from kodine.index.editing.imports.statements import Entry, Imported, ImportList
from kodine.index.editing.moving import leftovers
from kodine.index.editing.moving.definitions import cut, pasted
from kodine.index.editing.moving.draft import Draft
from kodine.index.editing.moving.names import (
    Span,
    Use,
    ancestors,
    is_imported_nearby,
    is_taken,
    outer_uses,
)
from kodine.index.syntax.declarations import DECORATED, Declaration
from kodine.index.syntax.unit import SourceUnit
from kodine.workspace.paths import display_path


class Needed(NamedTuple):
    """An import that the moved code needs in its new file."""

    imported: Imported
    """As the new file writes it."""
    is_from_source: bool
    """It names a definition that stays behind."""


class ModuleMove(ABC):
    """One move of the definitions called `name`, from the file `source` to the file `target`."""

    def __init__(self, draft: Draft, symbol: Declaration, target: str) -> None:
        self.draft, self.name, self.target = draft, symbol.name, target
        self.symbol, self.source = symbol, symbol.unit.path
        self.is_new_file = target not in draft.texts
        self.declared = [d for d in symbol.unit.scope.names[self.name] if d.kind != "import"]
        self.leaving = cut(draft, self.declared)
        self.importers: list[str] = []
        """The files that now import it from its new place."""
        self.needed: list[Needed] = []

    @abstractmethod
    def imports_of(self, unit: SourceUnit) -> ImportList: ...

    @abstractmethod
    def create_target(self) -> None: ...

    @abstractmethod
    def identity(self, imported: Imported, path: str) -> Hashable:
        """What an import in the file `path` brings in, however its module is spelled."""

    @abstractmethod
    def carried(self, imported: Imported) -> Imported | None:
        """An import of the source as the target writes it. None if the target defines the thing."""

    @abstractmethod
    def from_source(self, declared: Sequence[Declaration], uses: Sequence[Use]) -> Imported:
        """The import of a definition that stays behind. The source exports it, if it did not."""

    @abstractmethod
    def moved_text(self) -> str:
        """The definitions as the target holds them."""

    @abstractmethod
    def redirect_importers(self) -> None: ...

    @abstractmethod
    def runs_on_loading(self, use: Use) -> bool: ...

    @abstractmethod
    def connect(self) -> None:
        """Adds the needed imports to the target, and to the source that of the definition."""

    def unbound(self, use: Use) -> Imported | None:
        """The import for a name that no statement of the source binds, if it needs one."""
        return None

    def is_passed_on(self, entry: Entry) -> bool:
        """Whether other files may get an imported name from the source."""
        return False

    def run(self) -> None:
        draft = self.draft
        if self.is_new_file:
            self.create_target()
            draft.commit()
        source, target = self.leaving.unit, draft.unit(self.target)
        imports = self.imports_of(source)
        moved_uses = self.uses_in(imports, None, self.leaving.spans)
        self._check_builtins(moved_uses, target)
        self.needed = self._without_present(list(self._needs(imports, moved_uses)), target)
        text, place = self.moved_text(), self._place(target, {use.name for use in moved_uses})
        own_imports = self._own_imports(target)
        self.redirect_importers()
        draft.edit(self.source, self.leaving.deletions())
        draft.edit(self.target, [pasted(target, text, place)])
        draft.commit()
        self._drop_imports(self.target, own_imports)
        self._drop_unused({use.name for use in moved_uses})
        draft.commit()
        if any(need.imported.is_type for need in self.needed):
            self._drop_unused({"TYPE_CHECKING"})
            draft.commit()
        self._mark_what_depends_on_place()
        self.connect()
        draft.commit()

    def uses_in(
        self, imports: ImportList, names: set[str] | None, spans: Sequence[Span] = ()
    ) -> list[Use]:
        uses = outer_uses(self.draft.navigator, imports, names, spans)
        return [use for use in uses if not is_imported_nearby(imports.unit, use)]

    def clash(self, name: str) -> ToolError:
        return ToolError(
            f"The name would clash: `{name}` means something else in {display_path(self.target)}. "
            "Rename one of the two first, or choose another file."
        )

    def values_from_source(self) -> list[str]:
        """The names of what stays behind and is needed at run time."""
        return [new.local for new, stays in self.needed if stays and not new.is_type]

    def cycle(self, chain: Iterable[str]) -> ToolError:
        """The refusal of a cycle that would fail when the files are loaded."""
        behind = [f"`{name}`" for name in self.values_from_source()]
        advice = f"Move {', '.join(behind)} there first, or choose" if behind else "Choose"
        return ToolError(
            "Nothing was moved: it would close a cycle of imports that are needed on loading: "
            f"{' -> '.join(map(self.draft.shown, chain))}. {advice} another file."
        )

    def mark_if_never_loaded(self) -> None:
        """A decorator may register what it wraps, but only once something imports its file."""
        if self.symbol.traits & DECORATED:
            declared = self.draft.unit(self.target).scope.names[self.name]
            self.draft.mark("loading", self.target, declared[0].start)

    def _needs(self, imports: ImportList, uses: Sequence[Use]) -> Iterator[Needed]:
        by_name: dict[str, list[Use]] = {}
        for use in uses:
            by_name.setdefault(use.name, []).append(use)
        for name, own in sorted(by_name.items()):
            if name == self.name:
                continue
            declared = imports.unit.scope.names.get(name, [])
            # An import under a condition is not copied, but taken from the source.
            plain = [e for e in _bindings(imports, name) if e.is_top_level or e.imported.is_type]
            if not declared:
                if imported := self.unbound(own[0]):
                    yield Needed(imported, False)
            elif plain and all(found.kind == "import" for found in declared):
                carried = (self.carried(entry.imported) for entry in plain)
                yield from (Needed(imported, False) for imported in carried if imported)
            else:
                yield Needed(self.from_source(declared, own), True)

    def _check_builtins(self, uses: Sequence[Use], target: SourceUnit) -> None:
        """Raises ToolError if the target hides a builtin or a global that the moved code uses."""
        for use in uses:
            is_hidden = use.name in target.scope.names.keys() - self.leaving.unit.scope.names.keys()
            if is_hidden and use.symbols and all(found.unit.is_library for found in use.symbols):
                raise self.clash(use.name)

    def _without_present(self, needed: list[Needed], target: SourceUnit) -> list[Needed]:
        """Leaves out what the target imports already. Raises ToolError where a name is taken."""
        imports, missing = self.imports_of(target), []
        for need in needed:
            new, local = need.imported, need.imported.local
            wanted = self.identity(new, self.target)
            present = [entry.imported for entry in _bindings(imports, local)]
            same = [old for old in present if self.identity(old, self.target) == wanted]
            if any(new.is_type or not old.is_type for old in same):
                continue
            # Several plain imports of a Python package's modules bind one name.
            is_shared = bool(present) and not any(i.name or i.alias for i in (new, *present))
            if local in target.scope.names and not (same or is_shared):
                if self._is_same_symbol(local, target):
                    continue
                raise self.clash(local)
            if not (present or target.scope.wildcards) and self.uses_in(imports, {local}):
                # The import would hide a builtin or a global that the target uses.
                raise self.clash(local)
            missing.append(need)
        return missing

    def _is_same_symbol(self, name: str, target: SourceUnit) -> bool:
        """Whether both files mean one thing by a name, which they may import by different ways."""
        meanings = []
        for unit in (self.leaving.unit, target):
            follow = self.draft.navigator.resolver(unit).names.follow
            found = follow(unit.scope.names.get(name, []), {}).declarations
            meanings.append({(each.unit.path, each.offset) for each in found})
        return bool(meanings[0]) and meanings[0] == meanings[1]

    def _own_imports(self, target: SourceUnit) -> list[Imported]:
        """The target's imports of the definition. Raises ToolError if the name is taken there."""
        imports = self.imports_of(target)
        if self.name in target.scope.names and not self._is_same_symbol(self.name, target):
            raise self.clash(self.name)
        if self.name not in target.scope.names and is_taken(target, self.name, imports):
            for use in self.uses_in(imports, {self.name}):
                if not any(symbol.unit.path == self.source for symbol in use.symbols):
                    raise self.clash(self.name)
        return [entry.imported for entry in _bindings(imports, self.name)]

    def _place(self, target: SourceUnit, used: set[str]) -> int | None:
        """Where the target gets it: at its end, unless code there needs it on loading."""
        early = [
            list(ancestors(use.token))[-2]
            for use in self.uses_in(self.imports_of(target), {self.name})
            if self.runs_on_loading(use) and use.token.type in target.binder.identifiers
        ]
        mains = (n for n in target.root.children if target.source.text(n).startswith("if __name__"))
        if (first := min([*early, *mains], key=lambda node: node.start_byte, default=None)) is None:
            return None
        for use in self.uses_in(self.imports_of(self.leaving.unit), used, self.leaving.spans):
            later = [d for d in target.scope.names.get(use.name, ()) if d.end > first.start_byte]
            if any(d.kind != "import" for d in later) and self.runs_on_loading(use):
                raise ToolError(
                    f"Nothing was moved: {display_path(self.target)} needs `{self.name}` before it "
                    f"defines `{use.name}`, which `{self.name}` needs. Choose another file."
                )
        return target.source.comment_start(first, target.binder.line_comment)

    def _drop_imports(self, path: str, unwanted: Sequence[Imported]) -> None:
        imports = self.imports_of(self.draft.unit(path))
        for entry in imports.entries:
            if entry.imported in unwanted:
                imports.drop(entry)
        self.draft.edit(path, imports.splices())

    def _drop_unused(self, names: set[str]) -> None:
        """Drops the source's imports of these names, where only the moved code used them."""
        imports = self.imports_of(self.draft.unit(self.source))
        for name in names - {use.name for use in self.uses_in(imports, names)}:
            for entry in _bindings(imports, name):
                is_plain = entry.is_top_level or entry.imported.is_type
                if is_plain and not self.is_passed_on(entry):
                    imports.drop(entry)
        self.draft.edit(self.source, imports.splices())

    def _mark_what_depends_on_place(self) -> None:
        draft = self.draft
        for found in draft.unit(self.target).scope.names.get(self.name, ()):
            leftovers.mark_own_place(draft, self.target, found.start, found.end)
        if self.symbol.kind != "variable" or not self.importers:
            return
        # Code such as `@router.get(...)` fills the value in, and its importers no longer run that.
        imports = self.imports_of(draft.unit(self.source))
        for use in self.uses_in(imports, {self.name}):
            around = list(ancestors(use.token))
            is_receiver = use.start == around[-2].start_byte
            is_in_decorator = any(node.type == "decorator" for node in around)
            if is_receiver or is_in_decorator:
                draft.mark("loading", self.source, use.start)


def _bindings(imports: ImportList, name: str) -> list[Entry]:
    """The imports that bind a name for the whole file."""
    return [
        entry
        for entry in imports.entries
        if entry.imported.local == name and entry.imported.form != "export"
        if imports.unit.scope_at(entry.node.start_byte).kind == "module"
    ]
