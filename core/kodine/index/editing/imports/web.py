"""The `import`, `export ... from` and `require` statements of TypeScript and JavaScript."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from tree_sitter import Node

from kodine.index.editing.imports.statements import (
    WILDCARD,
    Entry,
    Form,
    Imported,
    ImportList,
    comments_end,
)
from kodine.index.syntax.binder import parts
from kodine.index.syntax.unit import SourceUnit

_COMMON_JS = re.compile(rb"\brequire\(|\bmodule\.exports\b|^exports\.", re.MULTILINE)


class WebImports(ImportList):
    """It holds the statements at the top level that bind or pass on names.

    `model` is the file whose quotes and semicolons are copied, if this one imports nothing.
    """

    joins_names = True

    def __init__(self, unit: SourceUnit, model: "WebImports | None" = None) -> None:
        super().__init__(unit)
        self._model = model if model and not self.entries else self

    def _read(self) -> Iterator[Entry]:
        for statement in self.unit.root.named_children:
            if statement.type in ("import_statement", "export_statement"):
                yield from self._of_module_statement(statement)
            elif statement.type in ("lexical_declaration", "variable_declaration"):
                yield from self._of_require(statement)

    def _of_module_statement(self, statement: Node) -> Iterator[Entry]:
        if not (strings := parts(statement.child_by_field_name("source"))):
            return
        text = self.source.text
        form: Form = "export" if statement.type == "export_statement" else "import"
        attributes = "".join(text(n) for n in parts(statement) if n.type == "import_attribute")
        head = Imported(text(strings[0]), "", "", _says_type(statement), form, attributes)
        waiting = list(statement.children)
        for node in waiting:
            if node.type in ("import_clause", "named_imports", "export_clause"):
                waiting += parts(node)
                continue
            if node.type == "identifier":
                imported = head._replace(name="default", alias=text(node))
            elif node.type in ("namespace_import", "namespace_export"):
                imported = head._replace(alias=text(parts(node)[0]))
            elif node.type == "*":
                imported = head._replace(name=WILDCARD)
            elif node.type in ("import_specifier", "export_specifier"):
                name, alias = (text(node.child_by_field_name(key)) for key in ("name", "alias"))
                is_type = head.is_type or _says_type(node)
                imported = head._replace(name=name, alias=alias, is_type=is_type)
            else:
                continue
            yield Entry(imported, node, statement, strings[0])

    def _of_require(self, statement: Node) -> Iterator[Entry]:
        text, declarators = self.source.text, parts(statement)
        call = declarators[0].child_by_field_name("value") if len(declarators) == 1 else None
        if call is None or text(call.child_by_field_name("function")) != "require":
            return
        arguments = parts(call.child_by_field_name("arguments"))
        target = declarators[0].child_by_field_name("name")
        if target is None or [argument.type for argument in arguments] != ["string"]:
            return
        for module in parts(arguments[0])[:1]:
            head = Imported(text(module), form="require")
            if target.type == "identifier":
                yield Entry(head._replace(alias=text(target)), target, statement, module)
            items = parts(target) if target.type == "object_pattern" else []
            pairs = [re.fullmatch(r"([\w$]+)(?:\s*:\s*([\w$]+))?", text(item)) for item in items]
            for item, pair in zip(items, pairs, strict=True):
                if pair and all(pairs):
                    imported = head._replace(name=pair[1], alias=pair[2] or "")
                    yield Entry(imported, item, statement, module)

    @cached_property
    def is_common_js(self) -> bool:
        kinds = {node.type for node in self.unit.root.named_children}
        if kinds & {"import_statement", "export_statement"}:
            return False
        return self.unit.path.endswith(".cjs") or bool(_COMMON_JS.search(self.source.data))

    @cached_property
    def semicolon(self) -> str:
        model = self._model
        if model.entries:
            return ";" * model.source.text(model.entries[0].statement).endswith(";")
        return ";" * bool(re.search(rb";\r?$", model.source.data, re.MULTILINE))

    def word(self, imports: Sequence[Imported]) -> str:
        first, model = imports[0], self._model
        sample = model.source.text(model.entries[0].module_node.parent) if model.entries else ""
        sample = sample or model.source.data.decode()
        quote = "'" if sample.count("'") > sample.count('"') else '"'
        module = f"{quote}{first.module}{quote}"
        named = (model.source.text(e.statement) for e in model.entries if e.imported.is_named)
        space = "" if re.search(r"\{\w", next(named, "")) else " "
        clause = f"{{{space}{', '.join(map(self._item, imports))}{space}}}"
        if first.form == "require":
            target = clause if first.name else first.alias
            return f"const {target} = require({module}){self.semicolon}"
        if first.name in ("", WILDCARD):
            clause = f"* as {first.alias}" if first.alias else WILDCARD
        elif first.name == "default" and first.form == "import":
            clause = first.alias
        words = (first.form, "type" * first.is_type, clause, "from", module, first.attributes)
        return " ".join(filter(None, words)) + self.semicolon

    def rank(self, imported: Imported) -> int:
        if imported.module.startswith("."):
            return 2
        return int(imported.module.startswith(("@/", "~", "#", "$")))

    def header_end(self) -> int:
        end = comments_end(self.unit)
        for node in parts(self.unit.root):
            if node.type == "hash_bang_line":
                continue
            if node.type != "expression_statement" or parts(node)[0].type != "string":
                break
            end = node.end_byte
        return end


def _says_type(node: Node) -> bool:
    return any(child.type == "type" for child in node.children)
