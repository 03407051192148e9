"""What can be proven in Kotlin, C#, Rust, PHP and C, where the resolver sees less for certain.

Extensions, macros, traits and global names can supply almost any name there. So these rules count
only the arguments of calls that can mean nothing else, and the members that a class must have.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from tree_sitter import Node

from kodine.index.checks.rules.base import (
    Rules,
    are_functions,
    members_of,
    modifiers_of,
    nodes_around,
    text_of,
)
from kodine.index.navigation.navigator import able_to_use
from kodine.index.resolver.values import Instance
from kodine.index.syntax import expressions as e
from kodine.index.syntax.declarations import ABSTRACT, CALLABLE_KINDS, STATIC, Declaration

_DIRECTIVE = re.compile(r"#\s*if|#\[cfg")


class _CountingRules(Rules):
    """Judges a call of the project's own function by the number of its arguments."""

    kinds = frozenset({"arguments", "interface"})
    limit = "arguments, unless the function's parameters have changed"
    ignores_extra_arguments = False

    def refusing(self, use: e.Use, call: e.Call, node: Node) -> Sequence[Declaration]:
        resolution = self.names.resolution(use.expression)
        callees = resolution.declarations
        if call.is_incomplete or resolution.is_incomplete or not are_functions(callees):
            return ()
        language = self.unit.syntax.language
        if any(c.unit.is_library or c.unit.syntax.language is not language for c in callees):
            return ()
        # Only some of the arguments that are written between directives are passed.
        if any(_DIRECTIVE.search(self.text(outer)) for outer in islice(nodes_around(node), 2)):
            return ()
        count = len(call.arguments) + len(call.keywords)
        if any(self.may_take(callee, count, use) for callee in callees):
            return ()
        return callees if self.has_no_rival(callees, use) else ()

    def may_take(self, function: Declaration, count: int, use: e.Use) -> bool:
        parameters = function.opened().parameters
        needed = sum(not (p.is_optional or p.is_variadic) for p in parameters)
        gathers = self.ignores_extra_arguments or any(p.is_variadic for p in parameters)
        return needed <= count and (gathers or count <= len(parameters))

    def has_no_rival(self, callees: Sequence[Declaration], use: e.Use) -> bool:
        """A library's extension may take the call, unless it suited one of these before."""
        return callees[0].name in self.narrowed

    def unimplemented(self, owner: Declaration) -> Iterator[Declaration]:
        if owner.kind != "class" or re.search(
            r"\b(?:abstract|sealed class|expect)\b", modifiers_of(owner)
        ):
            return
        ancestors = self.classes.ancestors(owner)
        if not all(isinstance(ancestor, Instance) for ancestor in ancestors):
            return
        lineage = [
            a for a in self.classes.lineage(owner) if a.name != self.resolver.support.root_class
        ]
        language = self.unit.syntax.language
        if any(
            a.unit.is_library or a.unit.has_error or a.unit.syntax.language is not language
            for a in lineage
        ):
            return
        texts = [
            text_of(part)
            for a in lineage
            if a.kind != "interface"
            for part in self.classes.parts(a)
        ]
        if any(self.may_supply_unseen(text) for text in texts):
            return
        for ancestor in lineage[1:]:
            for member in members_of(ancestor):
                is_required = member.kind in CALLABLE_KINDS and member.traits & ABSTRACT
                if (
                    is_required
                    and not member.traits & STATIC
                    and not self._is_supplied(member, lineage)
                ):
                    yield member

    def homes_of(self, name: str) -> list[str]:
        """The file of each of the project's definitions of a name that this language can use."""
        return able_to_use((symbol.path for symbol in self.project.definitions(name)), self.unit)

    def may_supply_unseen(self, class_text: str) -> bool:
        """Whether a class may get members that its text does not declare."""
        return False

    def _is_supplied(self, required: Declaration, lineage: Sequence[Declaration]) -> bool:
        named = (
            m for ancestor in lineage for m in self.classes.declared_in(ancestor, required.name)
        )
        return any(not member.traits & ABSTRACT for member in named)


class KotlinRules(_CountingRules):
    """A class may hand an interface over to another object, with `by`."""

    def may_take(self, function: Declaration, count: int, use: e.Use) -> bool:
        # An override has the default values of the function that it overrides.
        is_override = "override" in modifiers_of(function) or "actual" in modifiers_of(function)
        return (is_override and count <= len(function.opened().parameters)) or super().may_take(
            function, count, use
        )

    def may_supply_unseen(self, class_text: str) -> bool:
        return re.search(r"\bby\b", class_text.partition("{")[0]) is not None


class CSharpRules(_CountingRules):
    """A generator may write another part of a partial class."""

    def may_take(self, function: Declaration, count: int, use: e.Use) -> bool:
        # An extension may also be called as the static method that it is.
        is_extension = function.opened().this_type is not None
        return super().may_take(function, count, use) or (
            is_extension and super().may_take(function, count - 1, use)
        )

    def may_supply_unseen(self, class_text: str) -> bool:
        return re.search(r"\bpartial\b|#if", class_text) is not None


class PhpRules(_CountingRules):
    """A function takes any number of further arguments, and a trait's method may be renamed."""

    limit = ""
    ignores_extra_arguments = True

    def has_no_rival(self, callees: Sequence[Declaration], use: e.Use) -> bool:
        name = callees[0].name
        return name in self.narrowed or len(self.homes_of(name)) == 1

    def may_supply_unseen(self, class_text: str) -> bool:
        return re.search(r"\buse [^;{]*\{", class_text) is not None


class RustRules(_CountingRules):
    """There are no overloads and no default values, but a trait may have a method of any name."""

    kinds = frozenset({"arguments"})

    def may_take(self, function: Declaration, count: int, use: e.Use) -> bool:
        # In `Type::method(value)`, the receiver is among the arguments.
        takes_self = re.search(
            r"\(\s*(?:&\s*(?:'\w+ )?)?(?:mut )?self\b", text_of(function).partition("{")[0]
        )
        return super().may_take(function, count, use) or (
            bool(takes_self) and super().may_take(function, count - 1, use)
        )


class CppRules(_CountingRules):
    """A library may overload any name."""

    kinds = frozenset({"arguments"})

    def may_take(self, function: Declaration, count: int, use: e.Use) -> bool:
        # In C, `f()` says nothing of the parameters.
        says_nothing = re.match(
            rf"{function.name}\s*\(\s*\)",
            function.unit.source.between(function.offset, function.end),
        )
        return bool(says_nothing) or super().may_take(function, count, use)


class CRules(CppRules):
    """There are no overloads, but a macro or another platform's version may stand behind a name."""

    limit = ""

    def has_no_rival(self, callees: Sequence[Declaration], use: e.Use) -> bool:
        name = callees[0].name
        if name in self.narrowed:
            return True
        homes = self.homes_of(name)
        is_only_one = len([path for path in homes if not path.endswith(".h")]) <= 1
        return is_only_one and not self.is_written(name, r"#\s*define WORD\b")
