"""What can be proven of the members, calls and classes of TypeScript and JavaScript."""

import re
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from kodine.index.checks.findings import KIND_WORDS
from kodine.index.checks.rules.base import (
    are_functions,
    class_of,
    header_of,
    members_of,
    modifiers_of,
    source_text,
    takes_count,
    text_of,
)
from kodine.index.checks.rules.typescript_modules import DECLARED_OR_IMPORTED, WebModuleRules
from kodine.index.languages.typescript.global_types import files_declaring
from kodine.index.languages.typescript.strategies import types_of
from kodine.index.languages.typescript.types.algebra import NO
from kodine.index.languages.typescript.types.members import is_present, mapping_of
from kodine.index.languages.typescript.types.operators import ALL, CALL, CONSTRUCT
from kodine.index.languages.typescript.types.values import Literal, Operation, operands_of
from kodine.index.resolver.values import Function, Instance, Static, Value, options, substitute
from kodine.index.syntax import expressions as e
from kodine.index.syntax.binder import first_part
from kodine.index.syntax.declarations import (
    ABSTRACT,
    DECORATED,
    OPTIONAL,
    OVERLOAD,
    PROPERTY,
    STATIC,
    UNLISTED,
    Declaration,
)

_OF_EVERY_OBJECT = frozenset(
    {"constructor", "toString", "toLocaleString", "valueOf", "hasOwnProperty", "isPrototypeOf"}
    | {"propertyIsEnumerable", "__proto__"}
)
_OF_EVERY_FUNCTION = frozenset({"name", "length", "prototype", "call", "apply", "bind"})
_CLASS_NODES = ("class_declaration", "abstract_class_declaration", "class", "export_statement")
_ADDS_MEMBERS = re.compile(
    r"Object\.(?:assign|define\w+)\(\s*this|this\[|new Proxy|=\s*this\b(?!\.)"
)


class TypeScriptRules(WebModuleRules):
    """A member or a call is judged only by types that are written in TypeScript."""

    kinds = frozenset(KIND_WORDS)

    def lacks_member(self, receiver: Value, member: e.Member, node: Node) -> bool:
        name, resolution = member.name, self.names.resolution(member)
        if name in _OF_EVERY_OBJECT or is_present(resolution):
            return False
        # A key of a literal and an attribute of an element are no reads.
        if node.parent is None or node.parent.type not in ("member_expression", "object_pattern"):
            return False
        # A literal's methods are often copied to another object, which `this` then is.
        is_literal = isinstance(receiver, Instance) and receiver.of.node_type == "object"
        if is_literal and self.text(first_part(node.parent)) == "this":
            return False
        return self._cannot_have(receiver, name) and not self._is_retyped(node)

    def refusing(self, use: e.Use, call: e.Call, node: Node) -> Sequence[Declaration]:
        resolution = self.names.resolution(use.expression)
        if call.is_incomplete or resolution.is_incomplete or resolution.is_guess:
            return ()
        callees = self._callees(use, call)
        if not are_functions(callees) or not all(map(_is_typed, callees)):
            return ()
        if any(found.traits & PROPERTY for found in callees):
            return ()
        count = len(call.arguments)
        if any(takes_count(found, count) or _may_omit(found, count) for found in callees):
            return ()
        return () if self._is_retyped(node) else callees

    def unimplemented(self, owner: Declaration) -> Iterator[Declaration]:
        if not _is_class(owner) or re.search(r"\b(?:abstract|declare)\b", modifiers_of(owner)):
            return
        chain = self._superclasses(owner)
        if chain is None or ".d." in owner.unit.path:
            return
        for ancestor in self.classes.lineage(owner)[1:]:
            for member in members_of(ancestor) if not ancestor.unit.is_library else ():
                is_required = member.traits & ABSTRACT or not _is_class(ancestor)
                if not is_required or member.traits & (OPTIONAL | STATIC | UNLISTED):
                    continue
                is_named = member.name and member.name not in _OF_EVERY_OBJECT
                if is_named and not self._supplies(chain, member):
                    yield member

    def _supplies(self, chain: Sequence[Declaration], required: Declaration) -> bool:
        for owner in chain:
            own = self.classes.declared_in(owner, required.name)
            own = [member for member in own if not member.traits & (ABSTRACT | STATIC)]
            if not own:
                continue
            if len(own) > 1 or own[0].kind != "method" or required.kind != "method":
                return True
            # A method may take fewer parameters than its interface passes, but cannot need more.
            passed = required.opened().parameters
            needed = [p for p in own[0].opened().parameters if not (p.is_optional or p.is_variadic)]
            return len(needed) <= len(passed) or any(p.is_variadic for p in passed)
        return False

    def _superclasses(self, owner: Declaration) -> list[Declaration] | None:
        """The class and those that it extends. None if one of them cannot be seen."""
        chain = [owner]
        for each in chain:
            if each.unit.is_stub or each.unit.has_error or not _is_typed(each):
                return None
            header = each.unit.source.between(each.offset, each.end).partition("implements")[0]
            if each.bases and re.match(r"[^{]*\bextends\b", header):
                base = self.resolver.evaluate(each.bases[0])
                if not isinstance(base, Instance) or base.of in chain:
                    return None
                chain.append(base.of)
        return chain

    def _callees(self, use: e.Use, call: e.Call) -> Sequence[Declaration]:
        callee = self.resolver.evaluate(use.expression)
        if isinstance(callee, Static) and call.constructs:
            chain = self._superclasses(callee.of) if _is_class(callee.of) else None
            declared = (self.classes.declared_in(owner, "constructor") for owner in chain or ())
            callees = next(filter(None, declared), [])
            return [found for found in callees if found.traits & OVERLOAD] or callees
        if not isinstance(callee, Function) or call.constructs:
            return ()
        named = self.names.resolution(use.expression).declarations
        # A variable with no type of its own may hold what a library made of the function.
        is_direct = all(found in callee.overloads or found.type or found.scope for found in named)
        return callee.overloads if named and is_direct else ()

    def _cannot_have(self, receiver: Value, name: str) -> bool:
        types = types_of(self.resolver)
        receiver = types.reduce(receiver)
        if isinstance(receiver, Literal):
            receiver = receiver.base
        if parts := operands_of(receiver, ALL) or (options(receiver)[1:] and options(receiver)):
            return all(self._cannot_have(part, name) for part in parts)
        if isinstance(receiver, Operation) and (rule := mapping_of(receiver)):
            # As in `Readonly<Props>` and `Pick<User, "id">`, it takes its keys from another type.
            source = substitute(types.source_of(rule), receiver.bindings)
            return rule.name is None and source is not None and self._cannot_have(source, name)
        if (owner := class_of(receiver)) is None:
            return False
        if isinstance(receiver, Static):
            is_plain = owner.kind == "enum" or (_is_class(owner) and name not in _OF_EVERY_FUNCTION)
            return is_plain and not owner.unit.is_library and self._is_wholly_seen(owner)
        if owner.unit.is_stub:
            has_library = bool(self.project.ask(files_declaring, owner.name))
            return has_library and owner.name in ("String", "Array") and self._is_not_added(name)
        if owner.kind == "enum" or not self._is_wholly_seen(owner):
            return False
        return types.has_member(receiver, name) == NO

    def _is_not_added(self, name: str) -> bool:
        return not self.is_written(name, r"interface (?:String|Array)\b[^}]*\bWORD\b")

    def _is_wholly_seen(self, owner: Declaration) -> bool:
        """Whether the project's TypeScript declares all the members of a type."""
        if not all(isinstance(ancestor, Instance) for ancestor in self.classes.ancestors(owner)):
            return False
        for ancestor in self.classes.lineage(owner):
            if ancestor.unit.is_stub and ancestor.name == "Object":
                continue
            if ancestor.unit.is_stub or ancestor.unit.has_error or not _is_typed(ancestor):
                return False
            if ancestor.unit.is_installed and ancestor is owner:
                return False
            if ancestor.node_type == "object" and not self._is_plain_literal(ancestor):
                return False
            members = list(members_of(ancestor))
            # Calling an object makes it a function, and an empty one is often a placeholder.
            if any(member.name in (CALL, CONSTRUCT) for member in members):
                return False
            if not members and not ancestor.bases and ancestor is owner:
                return False
            if ancestor.kind == "interface" and self._is_augmented(ancestor):
                return False
        return True

    def _is_plain_literal(self, literal: Declaration) -> bool:
        """Whether it has no spread and no computed key."""
        return not literal.bases and not re.search(r"[{,]\s*\[", text_of(literal))

    def _is_augmented(self, interface: Declaration) -> bool:
        pattern = r"declare (?:module|global)[\s\S]*interface WORD\b"
        return not interface.unit.is_installed and self.is_written(interface.name, pattern)

    def _is_retyped(self, member: Node) -> bool:
        """Whether a test may have shown the receiver to be of another type."""
        holder = member.parent
        if holder is not None and holder.type == "object_pattern" and holder.parent is not None:
            receiver = holder.parent.child_by_field_name("value")
        else:
            receiver = first_part(holder) if holder and holder.type == "member_expression" else None
        if receiver is None:
            return False
        path = re.escape(self.text(receiver).rstrip("!"))
        tests = (
            rf"\bin {path}\b|{path} instanceof|typeof {path}\b|{path}\.is[A-Z]\w*\("
            rf"|\b(?:is|has|assert|can)\w*(?:<[^>]*>)?\(\s*{path}\s*[,)]"
        )
        return re.search(tests, self.function_text(member)) is not None


class JavaScriptRules(WebModuleRules):
    """Any function takes any arguments, and only a class's own code says what its objects have."""

    kinds = frozenset({"name", "import", "member"})

    def is_unbound(self, name: e.Name, node: Node) -> bool:
        """A script shares its globals with every other script of its page."""
        is_module = self.unit.exports is not self.unit.scope
        holder = node.parent
        if holder is not None and holder.type == "assignment_expression":
            is_module &= node != first_part(holder)
        if not is_module or not super().is_unbound(name, node):
            return False
        # A library that a page loads by itself is usually known by a name with a capital.
        return not name.name[0].isupper() or self.is_written(name.name, DECLARED_OR_IMPORTED)

    def lacks_member(self, receiver: Value, member: e.Member, node: Node) -> bool:
        owner, name = class_of(receiver), member.name
        if owner is None or owner.unit.is_library or name in _OF_EVERY_OBJECT | _OF_EVERY_FUNCTION:
            return False
        # Reading a member that is absent is no error, but calling it is.
        if not self.unit.source.data.startswith(b"(", node.end_byte):
            return False
        if self.classes.has_unseen_ancestor(owner) or (below := self.subclasses(owner)) is None:
            return False
        lineage = [a for a in self.classes.lineage(owner) if a.name != "Object"]
        for each in (*lineage, *below):
            if each.unit.is_library or not _is_class(each) or each.traits & DECORATED:
                return False
            if self.classes.declared_in(each, name) or _ADDS_MEMBERS.search(text_of(each)):
                return False
            if f"{each.name}.prototype" in source_text(each.unit) or each.unit.has_error:
                return False
        return not self.is_written(name, r"""\.WORD\s*(?:=[^=]|&&|\?|\))|["']WORD["']|\bWORD:""")


def _is_class(owner: Declaration) -> bool:
    """The resolver takes literals and the types of objects for classes too."""
    return owner.kind == "class" and owner.node_type in _CLASS_NODES


def _is_typed(declaration: Declaration) -> bool:
    return declaration.unit.syntax.language.name == "TypeScript"


def _may_omit(function: Declaration, count: int) -> bool:
    """A last parameter that takes `void` may be left out, as may one whose type is a variable."""
    if count >= len(function.parameters):
        return False
    header = header_of(function)
    return bool(re.search(r":[^,)]*\bvoid\b[^)]*\)|:\s*[A-Z]\d?\s*[,)]", header))
