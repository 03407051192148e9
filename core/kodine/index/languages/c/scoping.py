"""Finds what a name in C or C++ means: through scopes, classes, namespaces and includes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from kodine.index.languages.c.alternatives import across_files, can_replace
from kodine.index.languages.c.facts import (
    fragments_of,
    is_foreign,
    is_macro,
    is_misparsed,
    is_type_name,
    used_members,
)
from kodine.index.languages.c.hidden_uses import with_hidden_use
from kodine.index.languages.c.lowering import ARROW, INDEX, OFFSET, STAR, TAG
from kodine.index.languages.c.macros.arguments import (
    Argument,
    locals_given_to_macros,
    meaning_in_body,
    only_field,
)
from kodine.index.languages.c.macros.spellings import is_alias
from kodine.index.languages.c.macros.uses import expansion_of, may_declare
from kodine.index.languages.c.pointers import POINTER, pointee
from kodine.index.languages.c.templates import with_defaults
from kodine.index.languages.c.visibility import FileScoping
from kodine.index.resolver.values import (
    NOTHING,
    NULL,
    Candidates,
    External,
    Function,
    Instance,
    Resolution,
    Tuple,
    Union,
    Value,
    Variable,
    among,
    merge,
    options,
    substitute,
    union,
)
from kodine.index.syntax.declarations import (
    Declaration,
    Scope,
)
from kodine.index.syntax.expressions import ANY, METHOD, TYPE, Member

_MAX_ARROWS = 4


class CScoping(FileScoping):
    """Looks through blocks, classes and namespaces, as far as the file's includes reach."""

    def name_levels(self) -> Iterator[Resolution]:
        if self.name == "this" and self._is_cpp() and not any(map(self.declared, self.scopes())):
            yield Resolution(values=(self._this(),))
        yield from self._scope_levels()
        if self.space == TYPE and self.scope.kind == "block":
            # What was parsed as a type may be a value, as in `a * b;`.
            wider = CScoping(replace(self.use, space=ANY), self.resolver)
            yield from wider._scope_levels()

    def conclude_name(self, chosen: Resolution) -> Resolution:
        plain = self._where_expanded(self._as_expression(chosen))
        argument = Argument.at(self.resolver, self.name, self.site)
        is_parameter = any(
            d.parent.owner and is_macro(d.parent.owner) and d.kind == "parameter"
            for d in plain.declarations
        )
        meant = argument.meaning(plain) if argument and not is_parameter else plain
        return with_hidden_use(meant) if any(map(is_alias, plain.declarations)) else meant

    def _as_expression(self, chosen: Resolution) -> Resolution:
        found = chosen.declarations
        if not any(d.kind in ("local", "parameter", "type_parameter") for d in found):
            chosen = self._across_files(chosen)
            if self.name != "this" and (macros := self._macros()):
                return self._with_macros(macros, chosen)
        if found or chosen.values:
            return chosen
        for guess in self._last_resorts():
            if guess.found:
                is_unproven = guess.is_guess or guess.declarations[0].unit.is_stub
                is_incomplete = is_unproven and self._is_in_doubt()
                return self._across_files(guess)._replace(is_incomplete=is_incomplete)
        return Resolution(is_incomplete=True) if self._is_in_doubt() else self._outside()

    def _across_files(self, resolution: Resolution) -> Resolution:
        return across_files(resolution, self.unit.path, self.resolver)

    def _with_macros(self, macros: list[Declaration], others: Resolution) -> Resolution:
        """A macro hides the declarations of its name, unless a condition decides between them."""
        meant, found = self._across_files(among(macros)), others.declarations
        is_ahead = all(m.unit is self.unit and m.offset > self.offset for m in macros)
        if found and is_ahead and self.site.qualifier != "?":
            return with_hidden_use(others)
        if not found or not all(can_replace(macro, other) for macro in macros for other in found):
            return merge([meant, others])._replace(is_guess=bool(found))
        if all(map(is_foreign, macros)):
            return with_hidden_use(merge([others, meant]))
        return merge([meant, others]) if all(map(is_foreign, found)) else with_hidden_use(meant)

    def _last_resorts(self) -> Iterator[Resolution]:
        spaces = self._namespaces()
        yield among(locals_given_to_macros(self.project, self.name, self.site))
        yield self._made_by_macros(spaces)
        # A macro may be handed to another with no arguments of its own.
        yield among(self._macros(is_any_use=True))
        yield self._out_of_sight(spaces)
        yield self._elsewhere()
        yield self._library()
        if self.site.qualifier == "?" and self.space == ANY:
            # A macro may put `struct` before it.
            tags = CScoping(replace(self.use, space=TAG), self.resolver)._in_namespaces()
            yield tags._replace(is_guess=True)

    def member_levels(self, receiver: Value) -> Iterator[Resolution]:
        if self.name in (ARROW, STAR, INDEX, OFFSET):
            yield Resolution(values=(union(map(self._operate, options(receiver))),))
        elif not self.site.qualifier:
            yield from self.members(receiver)
        elif isinstance(receiver, Union):
            # Several headers define a class of this name, and the one that is meant has the member.
            levels = (level for option in receiver.options for level in self.member_levels(option))
            yield merge([level for level in levels if level.found])
        elif not isinstance(receiver, Instance) or receiver.of.kind == "namespace":
            yield from self._qualified_levels(receiver)
        elif self.name == receiver.of.name:
            yield among([receiver.of])
        else:
            yield from self.members(receiver)

    def conclude_member(self, chosen: Resolution, receiver: Value) -> Resolution:
        meant = self._where_expanded(self._as_member(chosen, receiver))
        if meant.found or receiver is not None or self.site.qualifier:
            return meant
        return only_field(self.project, self.name, self.site) or meant

    def _where_expanded(self, plain: Resolution) -> Resolution:
        """A word in a macro's body may take its meaning from the places that use the macro."""
        if plain.found or not plain.is_incomplete or self.site.facts is not None:
            return plain
        return meaning_in_body(self.resolver, self.name, self.site) or plain

    def _as_member(self, chosen: Resolution, receiver: Value) -> Resolution:
        if chosen.found or chosen.values:
            return chosen
        if self.site.qualifier:
            if isinstance(receiver, Instance) and receiver.of.kind != "namespace":
                return Resolution(is_incomplete=not receiver.of.unit.is_stub)
            is_lost = receiver is None and self.site.qualifier != "::"
            is_lost |= isinstance(receiver, Variable | Union)
            return Resolution(is_incomplete=True) if is_lost else self._outside()
        if macros := self._macros(is_any_use=True):
            return among(macros, is_guess=chosen.is_incomplete)._replace(is_incomplete=True)
        # A macro or a specialisation may declare it, and a pointer here means a type was misread.
        is_doubtful = any(
            isinstance(v, Instance) and (not v.of.unit.is_stub or v.of.name.startswith("$"))
            for v in options(receiver)
        )
        return Resolution(is_incomplete=chosen.is_incomplete or is_doubtful)

    def suits(self, level: Resolution) -> bool:
        """The first scope that has a name hides the rest, so only a member is held to the call."""
        first = level.found[0].declarations[0]
        is_member = isinstance(self.use, Member) and (first.owner or first.receiver)
        return not is_member or super().suits(level)

    def _scope_levels(self) -> Iterator[Resolution]:
        is_initialiser = self.site.qualifier == "this"
        for scope in self.scopes():
            if scope.kind == "module":
                break
            own = self.declared(scope)
            if scope.kind != "class" and not own and self.site.facts is None:
                own = self._locals_of_macros(scope)
            visible = [d for d in own if d.visible_from <= self.offset]
            is_hidden = is_initialiser and scope.kind == "function"
            if visible and scope.kind != "class" and not is_hidden:
                yield self.resolver.names.follow(visible[-1:], {})
                return
            for instance in self._classes_of(scope):
                if self.name == instance.of.name and not own:
                    yield among([instance.of])
                yield from (level for level in self.members(instance) if level.found)
                if self.space == TYPE or is_type_name(self.site):
                    bases = self.resolver.classes.lineage(instance.of)[1:]
                    yield among([base for base in bases if base.name == self.name][:1])
        yield self._in_namespaces()

    def _locals_of_macros(self, scope: Scope) -> list[Declaration]:
        """What the macros that stand as statements, or that head a function, declare."""
        found = []
        for use in fragments_of(self.unit).invocations.get(scope, ()):
            if use.offset <= self.offset and may_declare(self.project, self.unit, use):
                found += expansion_of(self.project, self.unit, use).locals(self.name)
        return [local for local in found if local.space & self.space]

    def _qualified_levels(self, namespace: Value) -> Iterator[Resolution]:
        if isinstance(namespace, Instance) or self.site.qualifier == "::":
            own = namespace.of.qualified_name if isinstance(namespace, Instance) else ""
            yield self._preferred(self._declared_in([own]))
            yield self._made_by_macros([own])
            yield self._out_of_sight([own])
        if self.site.qualifier == "std":
            yield self._library()
        elif isinstance(namespace, Instance):
            # A `using` in the namespace may bring it there.
            yield self._elsewhere()

    def _operate(self, operand: Value, depth: int = 0) -> Value:
        if isinstance(operand, Tuple):
            left, right = operand.items
            is_number = isinstance(right, Instance) and right.of.name.startswith("$")
            texts = [v for v in (left, right) if self.resolver.classes.library_name(v) == "string"]
            if texts:
                return texts[0]
            if _is_text(left) and not is_number and self._is_cpp():
                return None
            if pointee(left):
                return None if pointee(right) else left
            return left if is_number and left == right else None
        if targets := pointee(operand):
            return targets[0]
        if isinstance(operand, Function) or operand == NULL:
            return operand
        resolver = self.resolver
        operators = resolver.names.member(operand, self.name, METHOD).found
        result = union(
            substitute(resolver.result_of(operator), with_defaults(operator, bindings, resolver))
            for declarations, bindings in operators
            for operator in declarations
            if self.name != STAR or not operator.opened().parameters
        )
        is_again = self.name == ARROW and result is not None
        return self._operate(result, depth + 1) if is_again and depth < _MAX_ARROWS else result

    def members(self, receiver: Value) -> Iterator[Resolution]:
        resolution = self.resolver.names.member(receiver, self.name, self.space)
        found = tuple(
            Candidates(self._unhidden(group), bindings) for group, bindings in resolution.found
        )
        yield Resolution(found, (), resolution.is_incomplete, resolution.is_incomplete)

    def _unhidden(self, members: tuple[Declaration, ...]) -> tuple[Declaration, ...]:
        """A method hides all of its name in the bases, unless `using` brings them back."""
        owner = members[0].owner
        if owner is None or all(member.owner is owner for member in members):
            return members
        is_kept = self.name in used_members(owner)
        return members if is_kept else tuple(m for m in members if m.owner is owner)

    def _outside(self) -> Resolution:
        is_type = self.space in (TYPE, TAG) or is_type_name(self.site)
        is_standard = "std" in (self.name, self.site.qualifier)
        return (
            Resolution(values=(External(self.name, is_standard=is_standard),))
            if is_type
            else NOTHING
        )

    def _class_of(self, scope: Scope) -> Value:
        """The class whose members the scope sees, if it brings one."""
        owner, classes = scope.owner, self.resolver.classes
        if owner is None or scope.kind == "module":
            return None
        if scope.kind == "class":
            return classes.own_instance(owner)
        if self.offset <= owner.offset:
            return None
        if owner.this_type is not None:
            return self.resolver.evaluate(owner.this_type)
        outer = classes.owner_of(owner) if owner.receiver else None
        return classes.own_instance(outer) if outer and outer.kind != "namespace" else None

    def _classes_of(self, scope: Scope) -> Iterator[Instance]:
        """With the classes around one that is defined somewhere else."""
        if isinstance(instance := self._class_of(scope), Instance):
            yield instance
            classes, owner = self.resolver.classes, instance.of
            is_apart = scope.kind != "class" or owner.receiver is not None
            for _ in range(_MAX_ARROWS if is_apart else 0):
                if (outer := classes.owner_of(owner)) is not None and outer.kind != "namespace":
                    yield classes.own_instance(owner := outer)

    def _this(self) -> Value:
        owner = next(filter(None, map(self._class_of, self.scopes())), None)
        pointer = self.resolver.names.library_class(POINTER)
        return Instance(pointer, (owner,)) if pointer else None

    def _is_in_doubt(self) -> bool:
        """Whether it may be a member of a class that cannot be seen from here."""
        if self.site.qualifier == "?":
            return True
        for scope in self.scopes():
            owner = scope.owner
            if owner is not None and self.offset > owner.offset:
                seen = self._class_of(scope)
                if isinstance(seen, Instance):
                    if None in self.resolver.classes.ancestors(seen.of):
                        return True
                elif owner.receiver or owner.this_type:
                    return True
        return is_misparsed(self.site)


def _is_text(value: Value) -> bool:
    return any(isinstance(to, Instance) and to.of.name == "$char" for to in pointee(value))
