"""Imports a name in Python without loading its module at the top, which would close a cycle."""

import re
from collections.abc import Sequence

from tree_sitter import Node

from kodine.index.editing.edits import Splice
from kodine.index.editing.imports.python import FUTURE, PythonImports
from kodine.index.editing.imports.statements import Imported, indent_of
from kodine.index.editing.moving.draft import Draft
from kodine.index.editing.moving.names import Use, ancestors
from kodine.index.editing.moving.python_modules import late_block
from kodine.index.syntax.binder import parts
from kodine.index.syntax.source import Source
from kodine.workspace.paths import display_path

# Any other decorator or base may evaluate annotations, as FastAPI and Pydantic do.
_IGNORES_ANNOTATIONS = re.compile(
    r"@(?:\w+\.)?(?:property|cached_property|[sg]etter|(?:class|static|abstract)method|overload"
    r"|override|dataclass|contextmanager|lru_cache|cache)\b.*|(?:\w+\.)?(?:NamedTuple|Protocol|ABC)"
)


def import_late(
    draft: Draft, imports: PythonImports, imported: Imported, uses: Sequence[Use]
) -> bool:
    """Imports it in each function that uses it, and for a type checker if annotations do.

    It changes nothing, and gives False, if the name is needed while the file is loaded.
    """
    source = imports.source
    is_lazy = Imported(FUTURE, "annotations") in [entry.imported for entry in imports.entries]
    splices: list[Splice | None] = []
    is_annotated = False
    for use in uses:
        if (block := late_block(use.token)) is not None:
            splices.append(_at_start_of(block, imports.word([imported]), source))
        elif (annotation := _unread_annotation(use.token, source)) is None:
            return False
        else:
            is_annotated = True
            if not is_lazy and use.token.type == "identifier":
                splices.append(_quoted(annotation, source))
    if None in splices:
        return False
    draft.edit(imports.unit.path, filter(None, splices))
    if is_annotated:
        imports.add(imported._replace(is_type=True))
    draft.notes.append(
        f"{display_path(imports.unit.path)} imports `{imported.local}` only where it is used, "
        "since an import at its top would close a cycle."
    )
    return True


def _at_start_of(block: Node, statement: str, source: Source) -> Splice | None:
    """After its docstring. None for a block on the line of its `def`."""
    statements = parts(block)
    has_docstring = len(statements) > 1 and re.match(r"r?['\"]", source.text(statements[0]))
    first = statements[1 if has_docstring else 0]
    if (indent := indent_of(source, first)) is None:
        return None
    at = source.comment_start(first, b"#")
    return Splice(at, at, f"{indent}{statement}\n")


def _unread_annotation(token: Node, source: Source) -> Node | None:
    """The annotation around a name, unless a framework may evaluate it."""
    annotations = [node for node in ancestors(token) if node.type == "type"]
    if not annotations:
        return None
    kinds = ("function_definition", "class_definition")
    owner = next((node for node in ancestors(annotations[-1]) if node.type in kinds), None)
    readers = parts(owner.child_by_field_name("superclasses")) if owner else []
    if owner is not None and owner.parent is not None:
        readers += [node for node in owner.parent.children if node.type == "decorator"]
    is_unread = all(_IGNORES_ANNOTATIONS.match(source.text(node)) for node in readers)
    return annotations[-1] if is_unread else None


def _quoted(annotation: Node, source: Source) -> Splice | None:
    text = source.text(annotation)
    quote = "'" if '"' in text else '"'
    if quote in text or "\n" in text:
        return None
    return Splice(*annotation.byte_range, f"{quote}{text}{quote}")
