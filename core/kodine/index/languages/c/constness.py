"""Chooses between overloads that differ only in `const` and in the kind of a reference."""

import re
from collections.abc import Sequence

from kodine.index.languages.c.binder import inner_node
from kodine.index.languages.c.linkage import is_const, spelling
from kodine.index.languages.c.lowering import ARROW, INDEX, OFFSET, STAR
from kodine.index.languages.c.pointers import POINTER
from kodine.index.resolver.resolver import Resolver
from kodine.index.resolver.values import Function, Instance, Static
from kodine.index.syntax import expressions as e
from kodine.index.syntax.declarations import CALLABLE_KINDS, STATIC, Declaration
from kodine.index.syntax.syntax_facts import syntax_fact

_VARIABLES = ("local", "parameter", "field", "variable")
_WORDS = {
    "const": re.compile(r"^[^<]*\bconst(?:expr)?\b|>\s*const\b[^<>]*$"),
    "inner const": re.compile(r"<.*const|const_", re.DOTALL),
    "mutable": re.compile(r"\bmutable\b"),
    "auto": re.compile(r"\b(?:auto|decltype)\b"),
    "reference": re.compile(r"&[^<>]*$"),
}
_MAX_TYPE = 200
_MAX_DEPTH = 8


@syntax_fact((), kinds=(*_VARIABLES, "function", "method"))
def type_marks(declaration: Declaration) -> tuple[str, ...]:
    """Which of `_WORDS` its type has. For a function, that of the result."""
    if declaration.unit.path.endswith(".c"):
        return ()
    start = max(inner_node(declaration).start_byte, declaration.offset - _MAX_TYPE)
    text = declaration.unit.source.between(start, declaration.offset)
    if declaration.kind in CALLABLE_KINDS:
        text = re.sub(r"\bconstexpr\b|(?:\w+(?:<[^<>]*>)?::)+$", "", text)
    return tuple(mark for mark, pattern in _WORDS.items() if pattern.search(text))


class Constness:
    """Each of its questions may also have the answer None, which leaves all overloads possible."""

    def __init__(self, resolver: Resolver) -> None:
        self._resolver, self._depth = resolver, 0

    def choose(self, tied: Sequence[Declaration], call: e.Call) -> Sequence[Declaration]:
        written = [spelling(overload)[1] for overload in tied]
        if len({tuple(re.sub(r"const|&", "", type_) for type_ in types) for types in written}) > 1:
            return tied
        for at, argument in enumerate(call.arguments[: len(written[0])]):
            if len({spelling(overload)[1][at] for overload in tied}) > 1:
                tied = self._by_argument(tied, at, argument)
        if len(set(map(is_const, tied))) > 1:
            wanted = self._is_receiver_const(_plain(call.callee))
            tied = [overload for overload in tied if wanted in (None, is_const(overload))]
        return tied

    def _by_argument(
        self, tied: Sequence[Declaration], at: int, argument: e.Expr
    ) -> Sequence[Declaration]:
        given = self._resolver.evaluate(argument)
        wanted = self._resolver.evaluate(tied[0].parameters[at].type)
        is_generic = bool(tied[0].type_parameters) and not isinstance(wanted, Instance)
        is_temporary = self._is_temporary(_plain(argument))
        if not is_generic and isinstance(wanted, Instance) and not is_temporary:
            # A conversion makes a temporary object.
            is_seen = isinstance(given, Instance) and self._resolver.classes.seen_as(
                given, wanted.of
            )
            is_temporary = is_temporary if is_seen else isinstance(given, Instance) or None
        if is_temporary is None:
            return tied
        constant = not is_temporary and self.is_const(argument)

        def suits(type_: str) -> bool:
            if type_.endswith("&&"):
                return is_temporary or (is_generic and not constant)
            return "const" in type_ or not (is_temporary or constant)

        fitting = [overload for overload in tied if suits(spelling(overload)[1][at])]
        closer = [overload for overload in fitting if "const" not in spelling(overload)[1][at]]
        return (closer if constant is False else fitting) or fitting or tied

    def _is_temporary(self, expression: e.Expr) -> bool | None:
        if isinstance(expression, e.Builtin | e.Null):
            return None if isinstance(expression, e.Builtin) and expression.arguments else True
        if isinstance(expression, e.Member) and expression.name in (OFFSET, STAR, INDEX):
            return expression.name == OFFSET
        if isinstance(expression, e.Name | e.Member):
            return False if self._variable(expression) else None
        if not isinstance(expression, e.Call):
            return None
        callee = self._resolver.evaluate(expression.callee)
        if not isinstance(callee, Function):
            return isinstance(callee, Static) or None
        if callee.overloads[0].unit.is_stub:
            return callee.overloads[0].name in ("move", "substr", "string", "to_string") or None
        answers = {"reference" not in type_marks(function) for function in callee.overloads}
        return answers.pop() if len(answers) == 1 else None

    def is_const(self, expression: e.Expr) -> bool | None:
        if self._depth > _MAX_DEPTH:
            return None
        self._depth += 1
        try:
            return self._is_const(_plain(expression))
        finally:
            self._depth -= 1

    def _is_const(self, expression: e.Expr) -> bool | None:
        if isinstance(expression, e.Call):
            return self._is_result_const(expression)
        if not isinstance(expression, e.Name | e.Member):
            return None
        if expression.name == "this":
            return self._is_receiver_const(expression)
        if isinstance(expression, e.Member) and expression.name in (ARROW, STAR, INDEX):
            return self._is_target_const(expression.of)
        if (variable := self._variable(expression)) is None:
            return None
        marks = type_marks(variable)
        if "const" in marks or "mutable" in marks:
            return "const" in marks
        if "reference" in marks:
            return self.is_const(variable.value) if "auto" in marks else False
        is_part = variable.kind == "field" and not variable.traits & STATIC
        return self._is_receiver_const(expression) if is_part else False

    def _is_target_const(self, holder: e.Expr) -> bool | None:
        """A pointer has its own constness, and a container passes its own on."""
        value, plain = self._resolver.evaluate(holder), _plain(holder)
        if not isinstance(value, Instance) or (isinstance(plain, e.Name) and plain.name == "this"):
            return self.is_const(holder) if value else None
        variable = self._variable(plain)
        marks = type_marks(variable) if variable else ()
        if "inner const" in marks:
            return None
        if value.of.name != POINTER and not value.of.name.endswith("_ptr"):
            return self.is_const(holder) if value.of.name not in ("span", "set") else None
        if variable is None or "auto" in marks:
            return None
        return "const" in marks and value.of.name == POINTER

    def _is_result_const(self, call: e.Call) -> bool | None:
        callee = self._resolver.evaluate(call.callee)
        if not isinstance(callee, Function):
            return False if isinstance(callee, Static) else None
        if callee.overloads[0].unit.is_stub:
            is_element = callee.overloads[0].name in ("at", "front", "back", "value")
            receiver = _plain(call.callee)
            return (
                self._is_target_const(receiver.of)
                if is_element and isinstance(receiver, e.Member)
                else None
            )
        chosen = self._resolver.overloads.choose(callee.overloads, dict(callee.bindings), call)
        answers = {None if "auto" in (marks := type_marks(f)) else "const" in marks for f in chosen}
        return answers.pop() if len(answers) == 1 else None

    def _is_receiver_const(self, member: e.Expr) -> bool | None:
        """A bare name has the receiver of the method around it."""
        if isinstance(member, e.Member):
            return (
                None if member.site is None or member.site.qualifier else self.is_const(member.of)
            )
        if not isinstance(member, e.Name):
            return None
        around = (scope.owner for scope in member.unit.scope_at(member.offset).outwards())
        method = next((d for d in around if d and d.kind in ("method", "constructor")), None)
        return is_const(method) if method else None

    def _variable(self, expression: e.Expr) -> Declaration | None:
        is_named = isinstance(expression, e.Name | e.Member)
        found = self._resolver.names.resolution(expression).declarations if is_named else ()
        return found[0] if found and found[0].kind in _VARIABLES else None


def _plain(expression: e.Expr) -> e.Expr:
    while isinstance(expression, e.Lazy | e.First):
        expression = expression.make() if isinstance(expression, e.Lazy) else expression.options[0]
    return expression
