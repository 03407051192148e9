"""Says what each of PHP's names refers to, be it in code, in a doc comment or in a string."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from tree_sitter import Node

from kodine.index.languages.php.blade import is_blade
from kodine.index.languages.php.lowering import CLOSURES, METHOD_CALLS, NAMES, PROPERTIES, Lowering
from kodine.index.languages.php.namespaces import (
    CONSTANT,
    FUNCTION,
    VARIABLE,
    Sort,
    symbol_path,
)
from kodine.index.languages.php.phpdoc import DocType, Tag, Word
from kodine.index.syntax import expressions as e
from kodine.index.syntax.binder import first_part, part_of_type, parts
from kodine.index.syntax.unit import SourceUnit

_CLASS_PLACES = ("named_type", "base_clause", "class_interface_clause", "use_declaration")
_TRAIT_RULES = ("use_instead_of_clause", "use_as_clause")
_NAMES_NOTHING = ("goto_statement", "named_label_statement", "property_hook")
_FUNCTIONS = ("function_definition", "method_declaration", *CLOSURES)
# As in 'App\Models\User', 'App\Jobs\Mail::send' and 'App\Http\Home@show'.
_QUOTED_CLASS = re.compile(rb"""['"]\\{0,2}((?:\w+\\{1,2})+(\w+))(?:(?:::|@)(\w+))?['"]""")
_QUOTED_METHOD = re.compile(rb"""['"](([A-Z]\w*))::(\w+)['"]""")
_QUOTED_MEMBER = re.compile(rb"""['"]::(\w+)['"]""")
_QUOTED_PATH = re.compile(rb"(?:[\w./-]*/)?(\w+)\.php")
_BEFORE_OWN_FOLDER = re.compile(
    rb"""(?:(?:__DIR__|dirname\(__FILE__\))\s*\.\s*|(?:include|require)(?:_once)?[\s(]*)['"]$"""
)
_NAME_AT_END = re.compile(rb"[\w\\\x80-\xff]+$")
_ENDS_WORD = re.compile(rb"(?![\w\x80-\xff])")


class Uses(Lowering):
    """The part of the binder that reads the uses of names."""

    def __init__(self, unit: SourceUnit) -> None:
        super().__init__(unit)
        self._embedded: dict[int, e.Use | None] = {}
        """By offset, what the names in comments and strings refer to."""
        self._comment_names: dict[int, dict[int, Node]] = {}

    def use(self, node: Node) -> e.Use | None:
        if node.start_byte in self._embedded:
            return self._embedded[node.start_byte]
        parent = node.parent
        if parent is None or parent.type in _NAMES_NOTHING or parent.is_error:
            return None
        is_name = node == parent.child_by_field_name("name")
        match parent.type:
            case "variable_name" | "dynamic_variable_name":
                return self._variable_use(node, parent)
            case "subscript_expression" if self._is_braced_array(node, parent):
                return self._variable_use(node, parent)
            case "namespace_name":
                return self._namespace_use(node, parent)
            case "qualified_name" | "relative_name":
                return self._name_use(parent)
            case "argument" if is_name:
                call = self.call_of(parent)
                return e.Use(call and e.Keyword(call, self.text(node)))
            case "class_constant_access_expression" if node != first_part(parent):
                if parent.parent is not None and parent.parent.type in _TRAIT_RULES:
                    return e.Use(self.trait_method(parent))
                return None if self.text(node).lower() == "class" else e.Use(self.value(parent))
            case "use_instead_of_clause":
                return self._excluded_trait(parent, node.end_byte)
            case "use_as_clause":
                return e.Use(self.trait_method(node))
            case kind if is_name and kind in PROPERTIES:
                return e.Use(self.value(parent))
            case kind if is_name and kind in METHOD_CALLS:
                return self._call_use(parent)
        return self._name_use(node)

    def trait_method(self, written: Node) -> e.Expr:
        """The method that `A::f` or `f` names in the rules of a trait's `use`."""
        if written.type != "name":
            traits, name = parts(written)[:1], parts(written)[-1]
        else:
            statement = written.parent and written.parent.parent and written.parent.parent.parent
            traits, name = [part for part in parts(statement) if part.type in NAMES], written
        return e.First([e.Member(self.receiver(t), self.text(name), FUNCTION) for t in traits])

    def _excluded_trait(self, rule: Node, end: int) -> e.Use | None:
        """A name after `insteadof`. It is read from the text, since `repairs.py` hides most."""
        data = self.unit.source.data
        written = _NAME_AT_END.search(data, rule.start_byte, end)
        if written is None or data.startswith(b"\\", end):
            return None
        return e.Use(self.symbol("class", written[0].decode(), end))

    def imported(self, clause: Node) -> tuple[Sort, str]:
        """The sort and the full name of what one clause of a `use` statement imports."""
        name, statement = self.text(first_part(clause)), clause.parent
        if statement is not None and statement.type == "namespace_use_group":
            statement = statement.parent
            name = f"{self.text(part_of_type(statement, 'namespace_name'))}\\{name}"
        first = part_of_type(statement, "namespace_use_clause")
        marked = (part_of_type(node, "function", "const") for node in (clause, statement, first))
        keyword = next(filter(None, marked), None)
        sort: Sort = "class" if not keyword else "const" if keyword.type == "const" else "function"
        return sort, name.lstrip("\\")

    def embedded(self, node: Node, start: int, end: int) -> Node | None:
        data = self.unit.source.data
        string = node.parent if node.type == "string_content" else node
        if string is not None and string.type in ("string", "encapsed_string"):
            return self._in_path(node, start, end) or self._quoted(string, start, end)
        if node.type == "use_instead_of_clause":
            self._embedded[start] = self._excluded_trait(node, end)
            return self.token(start, end)
        # These words are syntax, though they are no tokens: `<?php`, `yield from`, Blade's `@if`.
        is_directive = is_blade(self.unit.path) and data.endswith(b"@", 0, start)
        if node.type in ("php_tag", "yield from") or (is_directive and "string" not in node.type):
            self._embedded[start] = None
            return self.token(start, end)
        return None

    def names_in_comment(self, comment: Node) -> Mapping[int, Node]:
        if comment.start_byte not in self._comment_names:
            names = self._comment_names[comment.start_byte] = {}
            for word, meant in self._documented_words(comment):
                start = word.end - len(word.text.rpartition("\\")[2].encode())
                if meant is not None and _ENDS_WORD.match(self.unit.source.data, word.end):
                    self._embedded[start], names[start] = e.Use(meant), self.token(start, word.end)
        return self._comment_names[comment.start_byte]

    def _in_path(self, content: Node, start: int, end: int) -> Node | None:
        """The class in `require 'lib/Item.php'`, whose file a rename of it moves."""
        data, opening = self.unit.source.data, content.start_byte
        path = _QUOTED_PATH.fullmatch(data, *content.byte_range)
        if path is None or path.span(1) != (start, end):
            return None
        tried = [written := path[0].decode()]
        if _BEFORE_OWN_FOLDER.search(data, max(0, opening - 100), opening):
            tried.append(written.lstrip("/"))
        elif "/" not in written:
            # It may be the end of a longer name, as in `$kind . 'Item.php'`.
            return None
        meant = e.Import(symbol_path("file", *tried), self.unit)
        self._embedded[start] = e.Use(meant, is_import=True)
        return self.token(start, end)

    def _quoted(self, string: Node, start: int, end: int) -> Node | None:
        """The class, the method or the constant in a string that holds a full name."""
        data, span = self.unit.source.data, string.byte_range
        if (member := _QUOTED_MEMBER.fullmatch(data, *span)) and string.parent is not None:
            # As in `Suit::class . '::Hearts'`.
            before = string.parent.child_by_field_name("left")
            owner = self.value(before) if self.text(before).endswith("::class") else None
            self._embedded[start] = e.Use(e.Member(owner, member[1].decode(), FUNCTION | CONSTANT))
            return self.token(start, end)
        found = _QUOTED_CLASS.fullmatch(data, *span) or _QUOTED_METHOD.fullmatch(data, *span)
        if found is None or (start, end) not in (found.span(2), found.span(3)):
            return None
        full_name = found[1].decode().replace("\\\\", "\\")
        meant: e.Expr = e.Import(symbol_path("class", full_name), self.unit)
        if start == found.start(3):
            meant = e.Member(meant, found[3].decode(), FUNCTION | CONSTANT)
        self._embedded[start] = e.Use(meant)
        return self.token(start, end)

    def _variable_use(self, name: Node, variable: Node) -> e.Use | None:
        holder, text = variable.parent, self.text(name)
        is_static = holder is not None and holder.type == "scoped_property_access_expression"
        if holder is not None and is_static and variable == holder.child_by_field_name("name"):
            return e.Use(self.value(holder))
        if text == "this":
            return None
        for scope in self.unit.scope_at(name.start_byte).outwards():
            if any(found.space & VARIABLE for found in scope.names.get(text, ())):
                return e.Use(self.name(name, VARIABLE))
        # A file that includes this one may have set it.
        return e.Use(e.Import(symbol_path("global", text), self.unit))

    def _namespace_use(self, name: Node, namespace: Node) -> e.Use | None:
        """A namespace is no symbol. But in `Book\\Page`, the import of a class may supply it."""
        whole = namespace.parent
        statement = whole and whole.parent
        is_first = whole is not None and whole.start_byte == name.start_byte
        if not is_first or statement is None or statement.type == "namespace_use_clause":
            return None
        is_imported = self.namespace_at(name.start_byte).imports_class(self.text(name))
        return e.Use(None) if is_imported else None

    def _name_use(self, name: Node) -> e.Use | None:
        """The use of a whole name, which is a class, a function or a constant by its place."""
        parent, written = name.parent, self.text(name)
        if parent is None or parent.is_error:
            return None
        kind, field = parent.type, parent.child_by_field_name
        if kind == "namespace_use_clause":
            return e.Use(e.Import(symbol_path(*self.imported(parent)), self.unit), is_import=True)
        if kind == "function_call_expression":
            return self._call_use(parent)
        if kind in ("object_creation_expression", "attribute"):
            call = self.call(parent)
            return e.Use(call and call.callee, call)
        is_scope = kind == "class_constant_access_expression" or name == field("scope")
        is_tested = name == field("right") and self.text(field("operator")).lower() == "instanceof"
        if is_scope or is_tested or kind in _CLASS_PLACES:
            return e.Use(self.class_named(written, name.start_byte), self._anonymous_call(parent))
        is_key_in_string = kind == "subscript_expression" and self._is_in_simple_string(parent)
        return None if is_key_in_string else e.Use(self.value(name))

    def _anonymous_call(self, clause: Node) -> e.Call | None:
        """In `new class(1) extends A {}`, the name `A` stands for the call of its constructor."""
        holder = clause.parent if clause.type == "base_clause" else None
        return self.construction(holder) if holder and holder.type == "anonymous_class" else None

    def _is_braced_array(self, name: Node, subscript: Node) -> bool:
        """Whether it is the variable of `"${rows['a']}"`, which the grammar reads as a constant."""
        data = self.unit.source.data
        return name == first_part(subscript) and data.endswith(b"${", 0, name.start_byte)

    def _is_in_simple_string(self, node: Node) -> bool:
        is_quoted = node.parent and node.parent.type in ("encapsed_string", "heredoc_body")
        return bool(is_quoted) and not self.unit.source.data.endswith(b"{", 0, node.start_byte)

    def _call_use(self, node: Node) -> e.Use:
        """A first-class callable, `f(...)`, names its function and does not call it."""
        value = self.value(node)
        return e.Use(value.callee, value) if isinstance(value, e.Call) else e.Use(value)

    def _documented_words(self, comment: Node) -> Iterator[tuple[Word, e.Expr]]:
        if not (tags := self.tags(comment)):
            return
        subject = comment.next_named_sibling
        while subject is not None and subject.type == "comment":
            subject = subject.next_named_sibling
        if (before := comment.prev_sibling) is not None and before.type == "attribute_list":
            subject = comment.parent
        anchor = (subject or comment).end_byte - 1
        for tag in tags:
            for written in filter(None, (tag.type, *tag.parameters)):
                for part in written.walk():
                    yield from self._type_words(part, tag, anchor)
            if tag.word is not None:
                yield tag.word, self._tag_subject(tag, tag.word.text, subject, anchor)

    def _type_words(self, written: DocType, tag: Tag, anchor: int) -> Iterator[tuple[Word, e.Expr]]:
        if written.word is None:
            return
        named = self.doc_class(written.word.text, anchor)
        yield written.word, named
        if (member := written.member) is not None and "*" not in member.text:
            data = self.unit.source.data
            space = VARIABLE if data.endswith(b"$", 0, member.start) else CONSTANT
            if space == CONSTANT and tag.name == "see":
                space = FUNCTION if data.startswith(b"(", member.end) else e.ANY
            yield member, e.Member(named, member.text, space)

    def _tag_subject(self, tag: Tag, name: str, subject: Node | None, anchor: int) -> e.Expr:
        """What the word that a tag is about refers to."""
        owner, kind = self.class_at(anchor), subject.type if subject else ""
        own = e.This(owner) if owner else None
        match tag.name:
            case "param":
                return e.Name(name, self.unit, anchor, VARIABLE) if kind in _FUNCTIONS else None
            case "var" if kind != "property_declaration":
                return None if name == "this" else e.Name(name, self.unit, anchor, VARIABLE)
            case "var" | "property":
                return own and e.Member(own, name, VARIABLE)
            case "method" | "provider":
                return own and e.Member(own, name, FUNCTION)
            case "see":
                function = self.symbol("function", name, anchor)
                return e.First([e.Member(own, name, FUNCTION), function]) if own else function
        return self.doc_class(name, anchor)
