"""Works out the move of one definition to another file, by the rules of its language."""

import posixpath

from kodine.errors import ToolError
from kodine.index.editing.edits import Moving
from kodine.index.editing.imports.python import base_of
from kodine.index.editing.moving import conventions, kotlin, leftovers
from kodine.index.editing.moving.definitions import cut, pasted
from kodine.index.editing.moving.draft import Draft
from kodine.index.editing.moving.files import Reach, check_module_name, package_files
from kodine.index.editing.moving.go_files import GO
from kodine.index.editing.moving.jvm_files import JVM
from kodine.index.editing.moving.names import all_uses
from kodine.index.editing.moving.package_symbols import move_in_packages
from kodine.index.editing.moving.python_modules import PYTHON
from kodine.index.editing.moving.python_symbols import PythonSymbolMove
from kodine.index.editing.moving.web_files import WEB
from kodine.index.editing.moving.web_symbols import WebSymbolMove
from kodine.index.facts import indexed_word
from kodine.index.languages import language_of
from kodine.index.navigation.navigator import Navigator
from kodine.index.syntax.declarations import Declaration
from kodine.workspace.paths import display_path
from kodine.workspace.recipient import mention


def reach_of(navigator: Navigator, symbol: Declaration, new_file: str) -> Reach:
    """Raises ToolError for a symbol that cannot move, or cannot move there."""
    _check(symbol, new_file)
    unit, folder = symbol.unit, posixpath.dirname(symbol.unit.path)
    words, paths = {symbol.name}, {unit.path, new_file}
    if unit.path.endswith((*JVM, *GO)):
        paths.update(package_files(navigator, unit))
        if unit.path.endswith(".kt"):
            words.add(kotlin.facade_of(unit.path, navigator.files.read(unit.path) or b""))
    elif (stem := posixpath.basename(base_of(unit.path))) != "index":
        # A wildcard or a default import does not hold the name.
        words.add(stem)
    else:
        words.add(posixpath.basename(folder))
        paths.update(p for p in navigator.files.layout.paths if p.startswith(f"{folder}/"))
    return Reach(sorted(filter(None, map(indexed_word, words))), sorted(paths))


def move_symbol(draft: Draft, symbol: Declaration, new_file: str) -> Moving:
    """The draft holds the readable files within the move's reach."""
    path = symbol.unit.path
    title = f"{symbol.kind} {symbol.qualified_name} to {display_path(new_file)}"
    parsed = draft.unit(path).read_whole().declaration_at(symbol.offset)
    if parsed is None:
        raise ToolError(f"`{symbol.name}` has no statement of its own in {display_path(path)}.")
    for unit in map(draft.unit, [path, new_file] if draft.exists(new_file) else [path]):
        if unit.has_error and unit.path.endswith((*PYTHON, *GO)):
            raise ToolError(f"{display_path(unit.path)} has a syntax error. Mend that first.")
    if not draft.exists(new_file):
        check_module_name(draft, new_file)
    if path.endswith(PYTHON):
        PythonSymbolMove(draft, parsed, new_file).run()
    elif path.endswith(WEB):
        WebSymbolMove(draft, parsed, new_file).run()
    elif path.endswith((*JVM, *GO)):
        move_in_packages(draft, parsed, new_file)
    else:
        _move_text_alone(draft, parsed, new_file)
    leftovers.mark_imports_of_other_languages(draft, symbol.name, path)
    conventions.note_lost_definition(draft, symbol, new_file)
    return draft.result(title)


def _check(symbol: Declaration, new_file: str) -> None:
    path, name = symbol.unit.path, symbol.qualified_name
    if symbol.kind == "module":
        raise ToolError(f"{display_path(path)} is a whole module. Use {mention('move_file')}.")
    is_nested = symbol.parent.kind != "module" and symbol.parent not in symbol.unit.namespaces
    if is_nested or (symbol.container and path.endswith(WEB)):
        raise ToolError(
            f"`{name}` is not at the top level of its file, and only such definitions can be "
            f"moved. Move what holds it, or use {mention('edit_symbol')}."
        )
    if new_file == path:
        raise ToolError(f"`{name}` is in {display_path(path)} already.")
    old, new = symbol.unit.syntax.language, language_of(new_file)
    is_same = new is old or (new is not None and path.endswith(WEB) and new.can_use(old))
    if not is_same or path.endswith(".ipynb"):
        suffix = posixpath.splitext(path)[1]
        raise ToolError(f"`new_file` must be a {old.name} file, such as one that ends in {suffix}.")


def _move_text_alone(draft: Draft, symbol: Declaration, new_file: str) -> None:
    """For a language whose imports are not rewritten. Every use is listed."""
    path, name = symbol.unit.path, symbol.name
    leaving = cut(draft, [symbol], in_namespace=True)
    if new_file not in draft.texts:
        draft.create(new_file, "<?php\n" * path.endswith(".php"), like=path)
        draft.commit()
    for unit in draft.units(symbol.unit.syntax.language.suffixes):
        for use in all_uses(draft.navigator, unit, {name}):
            may_be_it = not use.symbols or any(s.unit.path == path for s in use.symbols)
            if may_be_it and not (unit.path == path and leaving.holds(use.start)):
                draft.mark("import", unit.path, use.start)
    draft.edit(new_file, [pasted(draft.unit(new_file), leaving.text())])
    draft.edit(path, leaving.deletions())
    draft.commit()
    source = draft.unit(new_file).source.data
    draft.mark("import", new_file, max(0, source.rfind(leaving.text().partition("\n")[0].encode())))
    draft.gaps.append(
        f"imports are not rewritten in {symbol.unit.syntax.language.name}, so the moved code has "
        "not brought its imports or its namespace"
    )
