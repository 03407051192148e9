"""Moves a definition in Java, Kotlin or Go, where the files of a package share their names.

To go to another package, it is put into an interim file of the draft, and that file is moved.
"""

import posixpath
import re
from collections.abc import Iterator

from kodine.errors import ToolError
from kodine.index.editing.edits import Relocation, Splice
from kodine.index.editing.imports.go import GoImports
from kodine.index.editing.imports.jvm import JvmImports
from kodine.index.editing.imports.statements import WILDCARD, Entry, ImportList, comments_end
from kodine.index.editing.moving import go_files, jvm_files, kotlin, leftovers
from kodine.index.editing.moving.definitions import Cut, cut, licence_of, pasted
from kodine.index.editing.moving.draft import Draft
from kodine.index.editing.moving.files import relocate
from kodine.index.editing.moving.go_names import GoFile
from kodine.index.editing.moving.jvm_access import restore_access
from kodine.index.editing.moving.names import all_uses, words_in
from kodine.index.syntax.declarations import PRIVATE, Declaration
from kodine.index.syntax.unit import SourceUnit
from kodine.workspace.paths import display_path

_BUILD_LINE = re.compile(r"^//go:build .*", re.MULTILINE)
# Kotlin calls these with no word that names them.
_OPERATOR = re.compile(r"[gs]etValue|provideDelegate|component\d|invoke|plus|minus|times|div|get")


def move_in_packages(draft: Draft, symbol: Declaration, new_file: str) -> None:
    """`symbol` is a declaration of the draft's parsed file."""
    source, is_go = symbol.unit, new_file.endswith(go_files.GO)
    declared = [found for found in jvm_files.top_level(source) if _goes_with(found, symbol)]
    jvm_files.check_file_name(source, declared, new_file)
    is_new = new_file not in draft.texts
    if source.path.endswith(".java") and is_new and declared == jvm_files.top_level(source):
        relocate(draft, Relocation(source.path, new_file, [source.path]))
        return
    folder, new_folder = posixpath.dirname(source.path), posixpath.dirname(new_file)
    if is_go:
        package = go_files.package_for(draft, new_folder, source.package, has_main=False)
        _check_go_files(draft, source, new_file, package)
    elif is_new:
        package = jvm_files.package_at(draft, new_file, source)
    else:
        package = draft.unit(new_file).package
    stays = new_folder == folder if is_go else package == source.package
    leaving = cut(draft, declared)
    if source.path.endswith(".kt"):
        kotlin.mark_java_uses(draft, source, symbol.name)
    if source.path.endswith(".kt") and not stays:
        kotlin.note_operators(draft, declared)
    if stays:
        _transfer(draft, leaving, new_file)
    elif is_go:
        # Go finds a package's files by their folder, and Java a class by its file's name.
        interim = posixpath.join(folder, f"moved~{posixpath.basename(new_file)}")
        _transfer(draft, leaving, interim)
        go_files.PackageChange(draft, interim, new_folder).rewrite()
        _arrive(draft, interim, new_file)
        go_files.check_go_imports(draft, new_folder)
    else:
        interim = posixpath.join(folder, "moved~", symbol.name + posixpath.splitext(new_file)[1])
        _transfer(draft, leaving, interim)
        jvm_files.PackageChange(draft, {interim: package}).rewrite()
        _arrive(draft, interim, new_file)
        restore_access(draft, [new_file], [source.package])
        leftovers.mark_names(draft, {f"{source.package}.{symbol.name}": ""})


def _arrive(draft: Draft, interim: str, new_file: str) -> None:
    """Makes the interim file the new one, or else merges it into the one that is there."""
    if new_file not in draft.texts:
        draft.move({interim: new_file})
        return
    folder, name = posixpath.split(new_file)
    beside = posixpath.join(folder, f"arrived~{name}")
    draft.move({interim: beside})
    _merge(draft, beside, new_file)


def _goes_with(found: Declaration, symbol: Declaration) -> bool:
    """Overloads go together, since one import names them all. A Go type takes its methods."""
    if symbol.unit.path.endswith(go_files.GO):
        return found is symbol or (found.receiver_name == symbol.name and not symbol.receiver_name)
    return found.name == symbol.name


def _check_go_files(draft: Draft, source: SourceUnit, new_file: str, package: str) -> None:
    if new_file not in draft.texts:
        return
    lines = [_BUILD_LINE.findall(draft.texts[path]) for path in (source.path, new_file)]
    if draft.unit(new_file).package != package or lines[0] != lines[1]:
        raise ToolError(
            f"{display_path(new_file)} has other build constraints, or is of another package than "
            f"`{package}`. Choose another file."
        )


def _transfer(draft: Draft, leaving: Cut, path: str) -> None:
    """Moves text to a file of the same package, with the imports that it needs."""
    source = leaving.unit
    imports, needed = _imports_of(source), list(_needed_imports(draft, leaving))
    opened = list(_opened_privates(draft, leaving))
    if path not in draft.texts:
        draft.create(path, _header(imports), like=source.path)
        draft.commit()
    target = draft.unit(path)
    own_names = {found.qualified_name for found in jvm_files.top_level(target)}
    for found in jvm_files.top_level(source):
        if leaving.holds(found.offset) and found.qualified_name in own_names - {"init", "_"}:
            raise _clash(path, found.name)
    draft.edit(path, [pasted(target, leaving.text(opened))])
    outside = [splice for splice in opened if not leaving.holds(splice.start)]
    draft.edit(source.path, [*leaving.deletions(), *outside])
    draft.commit()
    _drop_imports(draft, source.path, [entry for entry, is_used in needed if not is_used])
    receiving = _imports_of(draft.unit(path))
    for entry, _ in needed:
        local = entry.imported.local
        rivals = [e for e in receiving.entries if e.imported.local == local != WILDCARD]
        is_other = rivals and entry.imported not in [rival.imported for rival in rivals]
        # Functions of one name can be imported side by side.
        may_overload = local == "_" or (local[:1].islower() and path.endswith(jvm_files.JVM))
        if is_other and not may_overload:
            raise _clash(path, local)
        receiving.add(entry.imported)
    draft.edit(path, receiving.splices())
    if source.path.endswith(".java") and not jvm_files.top_level(draft.unit(source.path)):
        draft.commit()
        draft.remove(source.path)
    draft.commit()


def _drop_imports(draft: Draft, path: str, unused: list[Entry]) -> None:
    imports = _imports_of(draft.unit(path))
    for entry in imports.entries:
        if any(entry.imported == other.imported for other in unused):
            imports.drop(entry)
    draft.edit(path, imports.splices())


def _merge(draft: Draft, path: str, into: str) -> None:
    """Moves all the definitions of a file into another of its package, and removes the file."""
    unit = draft.unit(path)
    imports = _imports_of(unit)
    heads = (node for node in unit.root.children if node.type.startswith("import"))
    start = max([imports.header_end(), *(node.end_byte for node in heads)])
    _transfer(draft, Cut(unit, [(start, len(unit.source.data))]), into)
    if path in draft.texts:
        draft.remove(path)
    draft.commit()


def _needed_imports(draft: Draft, leaving: Cut) -> Iterator[tuple[Entry, bool]]:
    """Each import that the text needs, and whether the rest of its file needs it too."""
    unit = leaving.unit
    if unit.path.endswith(go_files.GO):
        file = GoFile(draft, unit)
        for entry in file.imports.entries:
            places = {leaving.holds(name.start) for name in file.qualified_by(entry)}
            is_embed = entry.imported.module == "embed" and "//go:embed" in leaving.text()
            if entry.imported.module == "C" and True in places:
                raise ToolError("Code that uses cgo cannot be moved apart from its preamble.")
            if entry.imported.alias == ".":
                draft.mark("import", unit.path, entry.node.start_byte)
            elif True in places or is_embed:
                yield entry, places != {True}
        return
    imports = JvmImports(unit)
    body = max([0, *(entry.node.end_byte for entry in imports.entries)])
    rest = [(max(start, body), end) for start, end in leaving.rest]
    moved_words, other_words = words_in(unit, leaving.spans), words_in(unit, rest)
    for entry in imports.entries:
        name = entry.imported.local
        if name == WILDCARD or (not imports.is_java and _OPERATOR.fullmatch(name)):
            yield entry, True
        elif name in moved_words:
            yield entry, name in other_words


def _opened_privates(draft: Draft, leaving: Cut) -> Iterator[Splice]:
    """In Kotlin, what was private to the file becomes internal if the move parts it from a use."""
    unit = leaving.unit
    if not unit.path.endswith(".kt"):
        return
    private = [found for found in jvm_files.top_level(unit) if found.traits & PRIVATE]
    uses = list(all_uses(draft.navigator, unit, {found.name for found in private}))
    for found in private:
        sides = {leaving.holds(use.start) for use in uses if use.name == found.name}
        modifier = re.compile(rb"\bprivate\b").search(unit.source.data, found.start, found.offset)
        if len(sides) > 1 and modifier:
            draft.notes.append(f"`{found.name}` was private, and is now internal.")
            yield Splice(*modifier.span(), "internal")


def _header(imports: ImportList) -> str:
    """The start of a new file in the same package."""
    unit = imports.unit
    constraints = "".join(
        f"{line.strip()}\n\n" for line in _BUILD_LINE.findall(unit.source.data.decode())
    )
    line = f"package {unit.package}" + ";" * unit.path.endswith(".java") if unit.package else ""
    notice = licence_of(unit, comments_end(unit) or unit.source.data.find(b"\npackage ") + 1)
    return f"{notice}{constraints}{line}\n"


def _imports_of(unit: SourceUnit) -> ImportList:
    return GoImports(unit) if unit.path.endswith(go_files.GO) else JvmImports(unit)


def _clash(path: str, name: str) -> ToolError:
    return ToolError(
        f"The name would clash: `{name}` means something else in {display_path(path)}. "
        "Rename one of the two first, or choose another file."
    )
