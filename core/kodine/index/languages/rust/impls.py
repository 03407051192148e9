"""Rust's `impl` blocks and traits: which method a type has, and what implements what.

An `impl` block is an unlisted class, whose `type` is the type and whose `value` is the trait.
A trait's associated types are its last type parameters.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from kodine.index.facts import EXTENDS, RENAMES
from kodine.index.languages.rust.builds import in_default_build
from kodine.index.languages.rust.crates import installed_traits
from kodine.index.languages.rust.libraries import files_with_impls
from kodine.index.resolver.classes import Classes
from kodine.index.resolver.overloads import Overloads
from kodine.index.resolver.values import (
    NULL,
    UNKNOWN,
    Bindings,
    Candidates,
    External,
    Function,
    Instance,
    Resolution,
    Static,
    Tuple,
    Value,
    Variable,
    options,
    substitute,
    union,
)
from kodine.index.syntax.declarations import PUBLIC, Declaration
from kodine.index.syntax.expressions import ANY, METHOD, TYPE, Call
from kodine.index.syntax.syntax_facts import syntax_fact

FIELD, MACRO = 8, 16
"""Rust's two further name spaces."""
CALL = "_call"
_MAX_DEREFS = 6
_MAX_TRAIT_FILES = 4
_NONE: Sequence[Declaration] = ()


def is_impl(declaration: Declaration) -> bool:
    return declaration.node_type == "impl_item"


def first_argument(value: Value) -> Value:
    """The `T` of an `Option<T>` or a `Result<T, E>`."""
    return union(
        next(iter(v.arguments), None) if isinstance(v, Instance) else None for v in options(value)
    )


def may_be_same(left: Value, right: Value) -> bool:
    if any(isinstance(v, Instance) and v.of.kind == "interface" for v in (left, right)):
        return True
    match left, right:
        case (Instance(of, own), Instance(to, other)):
            return of is to and all(map(may_be_same, own, other))
        case (Tuple(own), Tuple(other)):
            return len(own) == len(other) and all(map(may_be_same, own, other))
        case (Instance() | Tuple() | External(_, True), Instance() | Tuple() | External(_, True)):
            return left == right
    return True


class ImplChoice(Overloads):
    """Among the methods of `impl From<A>` and `impl From<B>`."""

    def choose(
        self, overloads: Sequence[Declaration], bindings: Bindings, call: Call
    ) -> Sequence[Declaration]:
        if len(overloads) == 1 or call.is_incomplete:
            return overloads
        evaluate = self._resolver.evaluate
        # From the last, since a call through a path has the receiver as its first argument.
        given = [evaluate(argument) for argument in reversed(call.arguments)]
        given = [Instance(v.of) if isinstance(v, Static) else v for v in given]
        wanted = {o: [evaluate(p.type) for p in reversed(o.opened().parameters)] for o in overloads}
        fitting = [o for o in overloads if all(map(may_be_same, given, wanted[o]))]
        return (
            [o for o in fitting if wanted[o] == given and None not in given] or fitting or overloads
        )


class Impls(Classes):
    """Finds a type's members in its `impl` blocks, its traits and what it dereferences to."""

    call_member = CALL

    def member_of(self, value: Value, name: str, space: int) -> Resolution:
        if isinstance(value, Function) and name == CALL:
            return Resolution(values=(value,))
        if isinstance(value, Tuple) or (isinstance(value, External) and value != NULL):
            return self.extension(value, name, space)
        resolution = super().member_of(value, name, space)
        if not isinstance(value, Variable):
            return resolution
        # One bound that has the name settles it, whatever the others are.
        if own := tuple(f for f in resolution.found if f.declarations[0].container != "_Any"):
            return Resolution(own)
        further = self.given_to_all(value, name, space) or self.extension(value, name, space)
        return further if further.found else resolution

    def member(self, key: tuple[Instance | Static, str, int]) -> Resolution:
        value, name, space = key
        receiver: Value = value if isinstance(value, Instance) else Instance(value.of)
        tried: list[Instance] = []
        while isinstance(receiver, Instance) and len(tried) < _MAX_DEREFS:
            tried.append(receiver)
            found = self._own(receiver, name, space) or self.given_to_all(receiver, name, space)
            if found:
                return found
            if not space & (FIELD | METHOD) or not (target := self.dereferenced(receiver)):
                break
            (receiver,) = target
        else:
            if len(tried) < _MAX_DEREFS:
                return self._resolver.names.member(receiver, name, space)
        resolutions = [self.extension(step, name, space) for step in tried]
        return next((resolution for resolution in resolutions if resolution.found), resolutions[0])

    def declared_in(self, owner: Declaration, name: str, space: int = ANY) -> list[Declaration]:
        """A library's private field or method hides nothing, since no other crate can name it."""
        members = super().declared_in(owner, name, space)
        is_inherent = owner.node_type == "struct_item" or (is_impl(owner) and owner.value is None)
        if is_inherent and owner.unit.is_installed:
            return [member for member in members if member.traits & PUBLIC]
        return members

    def dereferenced(self, pointer: Instance) -> tuple[Value] | None:
        """None if it is no smart pointer, as against one to an unknown type."""
        deref = self._resolver.names.library_class("Deref")
        seen = deref and self.seen_as(pointer, deref)
        return (first_argument(seen),) if seen else None

    def item(self, iterable: Value) -> Value:
        """What a loop over it gives."""
        return first_argument(self._result(self._result(iterable, "into_iter"), "next"))

    def given_to_all(self, receiver: Value, name: str, space: int) -> Resolution | None:
        everything = self._resolver.names.library_class("_Any")
        if everything and (found := self.declared_in(everything, name, space)):
            return Resolution((Candidates(tuple(found), {everything: receiver}),))
        return None

    def extension(self, receiver: Value, name: str, space: int) -> Resolution:
        """A method from one of the project's traits, for a type that its `impl` need not name."""
        traits = () if space == FIELD else self._memoize(self._traits_declaring, name, _NONE)
        blocks = [block for trait in traits for block in self._blocks_of_trait(trait)]
        evaluate = self._resolver.evaluate
        direct = [b for b in blocks if _head(evaluate(b.type)) == _head(receiver)]
        blanket = [b for b in blocks if isinstance(evaluate(b.type), Variable) and is_bare(b)]
        if resolution := self._in_blocks(direct, receiver, name, space):
            return resolution
        if resolution := self._in_blocks(blanket, receiver, name, space):
            # A library's type may have a method of its own by that name.
            is_seen = isinstance(receiver, Instance) and not receiver.of.unit.is_library
            is_sure = is_seen or all(self._meets_bounds(receiver, b) for b in blanket)
            return resolution._replace(is_guess=not is_sure)
        # A macro may have written the `impl`.
        return UNKNOWN if traits else self._installed_extension(receiver, name, space)

    def _installed_extension(self, receiver: Value, name: str, space: int) -> Resolution:
        """A method that a library's trait adds to a standard type, as `context` is to `Result`."""
        project, evaluate = self._resolver.project, self._resolver.evaluate
        is_standard = isinstance(receiver, Instance) and receiver.of.unit.is_stub
        paths = project.ask(installed_traits, name) if is_standard and space & METHOD else ()
        blocks = [
            block
            for unit in filter(None, map(project.unit, paths[:_MAX_TRAIT_FILES]))
            for trait in unit.definitions()
            if trait.kind == "interface" and self.declared_in(trait, name)
            for block in self._blocks_of_trait(trait)
            if _head(evaluate(block.type)) == _head(receiver)
        ]
        found = self._in_blocks(blocks, receiver, name, space)
        return found or Resolution(values=(External(name),))

    def seen_as(self, instance: Instance, base: Declaration) -> Instance | None:
        if instance.of is base or base.kind != "interface":
            return instance if instance.of is base else None
        if base.unit.is_stub and base.name == "IntoIterator":
            return Instance(base, (self.item(instance),))
        if instance.of.kind == "interface":
            return super().seen_as(instance, base)
        for block in self._blocks_of_type(instance.of):
            if self._trait_of(block) is base:
                return self._implemented(block, instance)
        return None

    def constructors(self, owner: Declaration) -> list[Declaration]:
        return []

    def overridden(self, member: Declaration) -> list[Declaration]:
        trait = self._trait_of(member.owner) if member.owner else None
        return self.declared_in(trait, member.name, member.space) if trait else []

    def implementers(self, symbol: Declaration) -> Sequence[Declaration]:
        if symbol.kind == "interface":
            return [*self._blocks_of_trait(symbol), *self._subtraits(symbol)]
        if (owner := symbol.owner) is None:
            return self._blocks_of_type(symbol)
        blocks = self._blocks_of_trait(owner) if owner.kind == "interface" else ()
        return [m for block in blocks for m in self.declared_in(block, symbol.name, symbol.space)]

    def _own(self, receiver: Instance, name: str, space: int) -> Resolution | None:
        for seen in (receiver, *self._supertraits(receiver)):
            if resolution := self._declared(seen, receiver, name, space):
                return resolution
        if space == FIELD:
            return None
        return self._in_blocks(self._blocks_of_type(receiver.of), receiver, name, space)

    def _supertraits(self, trait: Instance) -> Iterator[Instance]:
        for ancestor in self.ancestors(trait.of) if trait.of.kind == "interface" else ():
            if isinstance(seen := substitute(ancestor, self._known(trait)), Instance):
                yield seen

    def _declared(
        self, holder: Instance, receiver: Value, name: str, space: int
    ) -> Resolution | None:
        found = self.declared_in(holder.of, name, space)
        bindings = {**self._known(holder), holder.of: receiver}
        built = tuple(in_default_build(found, self._resolver.project)[:1])
        return (
            Resolution((Candidates(built, bindings),), is_incomplete=len(found) > 1)
            if found
            else None
        )

    def _in_blocks(
        self, blocks: Sequence[Declaration], receiver: Value, name: str, space: int
    ) -> Resolution | None:
        """An inherent method first, then one of a trait's `impl`, then the trait's default."""
        evaluate = self._resolver.evaluate
        blocks = [block for block in blocks if may_be_same(evaluate(block.type), receiver)]
        for is_inherent in (True, False):
            found: list[Declaration] = []
            bindings: dict[Declaration, Value] = {}
            for block in (block for block in blocks if (block.value is None) == is_inherent):
                if members := self.declared_in(block, name, space):
                    found += members
                    bindings |= self._bind(block, receiver)
            if found:
                built = in_default_build(found, self._resolver.project)
                return Resolution(
                    (Candidates(tuple(built), bindings),), is_incomplete=len(built) < len(found)
                )
        for block in blocks:
            trait = self._trait_of(block)
            if trait and self.declared_in(trait, name, space):
                seen = self._implemented(block, receiver)
                return self._declared(seen, receiver, name, space) if seen else None
        return None

    def _implemented(self, block: Declaration, receiver: Value) -> Instance | None:
        """The block's trait, with the associated types that the block gives it."""
        evaluate, trait = self._resolver.evaluate, self._resolver.evaluate(block.value)
        if not isinstance(trait, Instance):
            return None
        known = dict(self._known(trait))
        for parameter in trait.of.type_parameters:
            for given in self.declared_in(block, parameter.name, TYPE):
                known[parameter] = evaluate(given.alias)
        bindings = self._bind(block, receiver)
        arguments = [substitute(known.get(p), bindings) for p in trait.of.type_parameters]
        return Instance(trait.of, tuple(arguments))

    def _bind(self, block: Declaration, receiver: Value) -> Bindings:
        return self._resolver.calls.bind(self._resolver.evaluate(block.type), receiver)

    def _known(self, instance: Instance) -> Bindings:
        """A parameter that is left out still has its bounds."""
        return {p: v for p, v in self._own_bindings(instance).items() if v is not None}

    def _result(self, receiver: Value, method: str) -> Value:
        resolver = self._resolver
        found = resolver.names.member(receiver, method, METHOD).found
        return union(substitute(resolver.result_of(f.declarations[0]), f.bindings) for f in found)

    def _meets_bounds(self, receiver: Value, block: Declaration) -> bool:
        subject = self._resolver.evaluate(block.type)
        if not isinstance(subject, Variable) or subject.of.type is None:
            return True
        given = (
            self._resolver.evaluate(receiver.of.type)
            if isinstance(receiver, Variable)
            else receiver
        )
        bounds = [
            b for b in options(self._resolver.evaluate(subject.of.type)) if isinstance(b, Instance)
        ]
        return bool(bounds) and all(
            any(isinstance(v, Instance) and self.seen_as(v, bound.of) for v in options(given))
            for bound in bounds
        )

    def _trait_of(self, block: Declaration) -> Declaration | None:
        trait = self._resolver.evaluate(block.value) if is_impl(block) else None
        return trait.of if isinstance(trait, Instance) else None

    def _blocks_of_type(self, owner: Declaration) -> list[Declaration]:
        evaluate = self._resolver.evaluate
        named = self._naming(owner)
        return [block for block in named if is_impl(block) and _head(evaluate(block.type)) is owner]

    def _blocks_of_trait(self, trait: Declaration) -> list[Declaration]:
        return [b for b in self._naming(trait) if self._trait_of(b) is trait]

    def _subtraits(self, trait: Declaration) -> list[Declaration]:
        named = self._naming(trait)
        return [d for d in named if not is_impl(d) and d is not trait and trait in self.lineage(d)]

    def _naming(self, owner: Declaration) -> Sequence[Declaration]:
        return self._memoize(self._search_naming, owner, _NONE)

    def _search_naming(self, owner: Declaration) -> Sequence[Declaration]:
        """The blocks and traits whose first line has its name, or that of an alias of it."""
        project, home = self._resolver.project, owner.unit
        if home.is_stub:
            return home.classes_extending({owner.name})
        names, units = {owner.name}, {home: None}
        if home.is_installed:
            own = project.ask(files_with_impls, owner.name, home.path)
            units |= dict.fromkeys(filter(None, map(project.unit, own)))
        for name in (waiting := [owner.name]):
            paths = sorted({*project.marked(name, EXTENDS), *project.marked(name, RENAMES)})
            for unit in filter(None, (project.unit(p) for p in paths if p.endswith(".rs"))):
                units[unit] = None
                unit.definitions()
                aliases = {a.name for a in (*unit.renamings, *unit.synonyms) if a.original == name}
                waiting += sorted(aliases - names - {"_"})
                names |= aliases
        return [found for unit in units for found in unit.classes_extending(names)]

    def _traits_declaring(self, name: str) -> Sequence[Declaration]:
        project = self._resolver.project
        paths = {
            path
            for path, member in project.definitions(name)
            if member.container and path.endswith(".rs")
            for other, holder in project.definitions(member.container.rpartition(".")[2])
            if other == path and holder.kind == "interface"
        }
        return [
            trait
            for unit in filter(None, map(project.unit, sorted(paths)))
            for trait in unit.definitions()
            if trait.kind == "interface" and self.declared_in(trait, name)
        ]


def _head(value: Value) -> object:
    """A type without its arguments."""
    if isinstance(value, Instance):
        return value.of
    if isinstance(value, External):
        return value.name
    return len(value.items) if isinstance(value, Tuple) else object()


@syntax_fact(False, kinds=("class",))
def is_bare(block: Declaration) -> bool:
    """References are not tracked, so an `impl` for `&T` would seem to be one for every type."""
    written = block.node.child_by_field_name("type")
    return written is not None and written.type == "type_identifier"
