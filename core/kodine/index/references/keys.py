"""Converts between declarations and the keys that stored references name them by."""

from kodine.index.references.records import Key
from kodine.index.resolver.files import Files
from kodine.index.syntax.declarations import Declaration
from kodine.index.syntax.unit import STUB


def key_of(files: Files, declaration: Declaration) -> Key:
    """The key is the same whether the declaration comes from the parsed file or its summary."""
    if declaration.number < 0:
        declaration = summarized(files, declaration)
    is_numbered = declaration.number >= 0 and declaration.kind != "local"
    return declaration.unit.path, declaration.number if is_numbered else -1 - declaration.offset


def summarized(files: Files, declaration: Declaration) -> Declaration:
    """The declaration as its file's summary has it. One that the summary lacks is returned as is.

    A member that is generated from another declaration, and placed there, stands for that one.
    """
    unit = declaration.unit
    if unit.is_stub or declaration.kind == "local":
        return declaration
    if (summary := files.summary(unit.path)) is None:
        return declaration
    if declaration.number >= 0:
        return summary.declaration(declaration.number)
    if declaration is unit.module:
        return summary.module
    found = summary.counterpart(declaration)
    if found is None and declaration.facts is not None:
        found = summary.declaration_at(declaration.offset)
    return found or declaration


def declaration_of_key(files: Files, key: Key) -> Declaration | None:
    """None for a stub's declaration."""
    path, number = key
    if number < 0:
        unit = None if path == STUB else files.parse(path)
        return unit.declaration_at(-1 - number) if unit else None
    summary = files.summary(path)
    return summary.declaration(number) if summary else None
