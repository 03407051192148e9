"""Reads a file's macros: their definitions, their bodies, and what their uses declare."""

from __future__ import annotations

import re
from functools import partial

from tree_sitter import Node

from kodine.index.facts import DeclarationKind
from kodine.index.languages.c import facts, is_header
from kodine.index.languages.c.binder import DeclarationBinder
from kodine.index.languages.c.fragments import Invocation, MacroBody
from kodine.index.languages.c.lowering import SPECIFIERS, TAG
from kodine.index.languages.c.macros.placing import place_declarations
from kodine.index.languages.c.parsing import repair
from kodine.index.languages.c.parsing.repair import Directive
from kodine.index.languages.c.parsing.text import BODY, WORD, Context, may_be_macro
from kodine.index.syntax import declarations as d
from kodine.index.syntax import expressions as e
from kodine.index.syntax.binder import first_part, parts
from kodine.index.syntax.declarations import Declaration, Parameter, Scope
from kodine.index.syntax.unit import SourceUnit

_HEAD = re.compile(rb"[\s\\]+(%s)(\([^()]*\))?" % WORD)
_WORD = re.compile(rb"(?<![\w.])%s" % WORD)
_ANY_WORD = re.compile(rb"(?<!\w)%s" % WORD)
_PATH = re.compile(rb'\w*\s*["<]([^">\n]+)')
_STATEMENT = re.compile(rb"\s*(?:[({*+-]|(?:do|if|else|for|while|switch|return|goto|case)\b)")
_STARTS_WITH_TYPE = re.compile(
    rb"\s*(?:struct|union|class|enum|typedef|static|extern|virtual|const|unsigned|signed|void"
    rb"|char|short|int|long|float|double|bool|\w+_t)\b"
)
_ENUMERATORS = re.compile(rb"\s*[A-Z][A-Z0-9_]{2,}\s*=\s*\d\w*\s*,")
_DECLARATIONS = (
    *("declaration", "field_declaration", "function_definition", "type_definition"),
    *("template_declaration", "alias_declaration", "friend_declaration", "using_declaration"),
    *("access_specifier", "static_assert_declaration", *SPECIFIERS),
)


class CBinder(DeclarationBinder):
    def __init__(self, unit: SourceUnit) -> None:
        super().__init__(unit)
        self.handlers["expression_statement"] = self._statement

    def read(self) -> None:
        # A macro belongs to the file, wherever it is defined.
        defined = [found for line in self.repaired.directives if (found := self._directive(line))]
        super().read()
        for macro, line, body in defined:
            self._body(macro, line, body)
        for use in self.macro_uses.values():
            if use.context != "block":
                text = self.plain_code(use.start, use.end)
                self._invoke(Invocation(text, use.start, use.context, use.sequel))
        self._included_lists()

    def signature(self, declaration: Declaration) -> str:
        return facts.expanded_signature(declaration) or super().signature(declaration)

    def _directive(self, line: Directive) -> tuple[Declaration, Directive, MacroBody] | None:
        """Returns a macro whose body has any word in it."""
        head = _HEAD.match(self.code, line.rest, line.end)
        if head is not None and line.word == b"undef":
            self.undone.update(self.unit.scope.names.get(head[1].decode(), ())[-1:])
        if head is None or line.word != b"define" or not (name := self._macro_name(line, head)):
            return None
        node = name.parent or name
        kind: DeclarationKind = "variable" if node.type == "preproc_def" else "function"
        traits = d.PUBLIC if is_header(self.unit.path) else d.PRIVATE
        macro = self.declare(self.unit.scope, name, kind, node, space=e.ANY | TAG, traits=traits)
        self.prefer_native(macro)
        macro.parameters = [Parameter("", None, is_variadic=True)]
        has_words = _ANY_WORD.search(self.code, head.end(), line.end) is not None
        if has_words or head[2] or not self.code[head.end() : line.end].strip():
            self.replacements[macro] = self.plain_code(head.end(1), line.end).rstrip()
        parameters = frozenset(word.decode() for word in _ANY_WORD.findall(head[2] or b""))
        if not has_words:
            return None
        self.macro_bodies.append(body := MacroBody(macro.name, head.end(), line.end, parameters))
        return macro, line, body

    def _macro_name(self, line: Directive, head: re.Match[bytes]) -> Node | None:
        name = self.unit.root.descendant_for_byte_range(*head.span(1))
        if name is None or name.parent is None or name.parent.type not in facts.MACROS:
            # It stands where the grammar has no place for it, and is hidden.
            text = self.code[line.start : line.end].rstrip() + b"\n"
            root = self.parse_in_place(line.start, text, with_repairs=False)
            name = root.descendant_for_byte_range(*head.span(1))
        return name if name and name.parent and name.parent.type in facts.MACROS else None

    def _body(self, macro: Declaration, line: Directive, body: MacroBody) -> None:
        if macro.kind == "variable" and self._enumerators(line, body):
            return
        outer = self.unit.scope_at(line.start)
        declarations = self._declarations(line, body)
        scope = Scope("block" if declarations else "function", outer, macro.offset, line.end, macro)
        if declarations:
            self._macro_parameters(macro, scope)
            # They may become members of a class as well as names of a file.
            holder = self.declare_anonymous(scope, declarations[0], "class")
            holder.scope = Scope("class", scope, body.start, body.end, holder)
            self.walk(declarations, holder.scope, self.handlers)
        else:
            scope.pending = partial(self._statements_of, macro, line, body, scope)
            scope.may_define = False

    def _enumerators(self, line: Directive, body: MacroBody) -> bool:
        """Declares the constants of a body such as `RED = 1, BLUE = 2,`, and says if it is one."""
        if not _ENUMERATORS.match(self.plain_code(body.start, body.end)):
            return False
        root = self.parse_in_place(line.start, self.wrapped(line.start, body, b"enum{", b"};"))
        enum = first_part(root)
        if enum is None or root.has_error:
            return False
        self.body_trees[body.start] = root
        for constant in parts(enum.child_by_field_name("body")):
            if name := constant.child_by_field_name("name"):
                traits = d.PUBLIC | d.STATIC
                self.declare(
                    self.unit.scope, name, "variable", constant, space=e.VALUE, traits=traits
                )
        return True

    def _macro_parameters(self, macro: Declaration, scope: Scope) -> None:
        for word in parts(macro.node.child_by_field_name("parameters")):
            self.declare(scope, word, "parameter", word, space=e.ANY | TAG)

    def _declarations(self, line: Directive, body: MacroBody) -> list[Node]:
        """The nodes of a body that consists of declarations. For any other, none."""
        code = self.plain_code(body.start, body.end)
        is_ended = b";" in code or b"{" in code
        if _STATEMENT.match(code) or not (is_ended or _STARTS_WITH_TYPE.match(code)):
            return []
        if not is_ended and may_be_macro(_WORD.findall(code)[-1].decode()):
            # As in `#define API extern VISIBLE`.
            return []
        for opening, closing in ((b"", b";"), (b"struct{", b";};")):
            text = self.wrapped(line.start, body, opening, closing)
            if self._calls_function(text, body):
                return []
            root = self.parse_in_place(line.start, text)
            specifier = first_part(root) if opening else None
            nodes = parts(specifier.child_by_field_name("body") if specifier else root)
            nodes = [node for node in nodes if node.end_byte - node.start_byte > 1]
            if nodes and all(map(_is_sound_declaration, nodes)):
                self.body_trees[body.start] = root
                return nodes
        return []

    def _calls_function(self, text: bytes, body: MacroBody) -> bool:
        """Whether it has a call as a statement, which among declarations passes for a macro."""
        uses = repair.repaired(text, self.is_c).text.macro_uses
        found = (_WORD.search(text, use.start) for use in uses if use.context != "block")
        names = {name[0].decode() for name in found if name} - body.parameters
        return not all(may_be_macro(name) or "__" in name or name == "static" for name in names)

    def _statements_of(
        self, macro: Declaration, line: Directive, body: MacroBody, scope: Scope
    ) -> None:
        self._macro_parameters(macro, scope)
        code = self.plain_code(body.start, body.end)
        is_expression = b";" not in code and not _STARTS_WITH_TYPE.match(code)
        # Inside parentheses, `a * b` is no declaration.
        wrappers = [(b"T _(){(", b");}")] * is_expression + [(b"T _(){", b";}")]
        for opening, closing in wrappers:
            root = self.parse_in_place(line.start, self.wrapped(line.start, body, opening, closing))
            function = first_part(root)
            if (
                root.has_error
                or function is None
                or not (block := function.child_by_field_name("body"))
            ):
                continue
            self.body_trees[body.start] = root
            self.inside(block, scope)
            if macro.kind == "variable" and opening.endswith(b"("):
                macro.value = self.later_value(first_part(first_part(block)))
            break
        words = list(_ANY_WORD.finditer(self.code, body.start, body.end))
        if macro.kind == "variable" and re.fullmatch(
            rb"\s*(?:(?:struct|union|enum)\s+)?\w+\s*", code
        ):
            site = e.Site(self.unit, words[-1].start(), qualifier="?")
            space = TAG if words[1:] else e.TYPE
            macro.alias = e.Type(self.mention(words[-1][0].decode(), site, space))

    def _statement(self, node: Node, scope: Scope) -> None:
        """A macro that stands as a statement may declare locals."""
        use = first_part(node)
        name = use and (use.child_by_field_name("function") or use)
        if use and name and name.type == "identifier" and may_be_macro(self.text(name)):
            text = self.plain_code(*use.byte_range)
            self.invocations.setdefault(scope, []).append(Invocation(text, use.start_byte, "block"))
        self.inside(node, scope)

    def _invoke(self, use: Invocation) -> None:
        scope = self.unit.scope_at(use.offset)
        if use.sequel == BODY and scope.kind == "function":
            self.invocations[scope] = [use]
            scope = scope.parent or scope
        homes = [scope]
        if use.context == "enum" and scope.owner is not None and facts.is_plain_enum(scope.owner):
            homes.append(scope.owner.parent)
        if place_declarations(self, use, homes):
            return
        for home in homes:
            kept = self.invocations.setdefault(
                home.owner if home.kind == "class" else self.unit.module, []
            )
            # A macro such as `EXPORT` may stand before every declaration.
            if b"(" in use.text or all(other.text != use.text for other in kept):
                kept.append(use)

    def _included_lists(self) -> None:
        """A file that is included in a class, or right after a macro, may be a list of its uses."""
        lines = self.repaired.directives
        for before, line in zip([None, *lines], lines, strict=False):
            path = (
                _PATH.match(self.unit.source.data, line.rest) if line.word == b"include" else None
            )
            if path is None:
                continue
            scope = self.unit.scope_at(line.start)
            context: Context = "module"
            if scope.kind == "class" and scope.owner is not None:
                context = "enum" if scope.owner.kind == "enum" else "class"
            head = before and before.word == b"define" and _HEAD.match(self.code, before.rest)
            if context != "module" or (scope.kind == "module" and head and head[2]):
                self._invoke(Invocation(b"#" + path[1], line.start, context))


def _is_sound_declaration(node: Node) -> bool:
    """An error in a function's body leaves its declaration sound."""
    head = (part for part in node.children if part.type != "compound_statement")
    return node.type in _DECLARATIONS and not any(part.has_error for part in head)
