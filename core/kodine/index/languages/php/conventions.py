"""PHP's keywords, the strings that name a method, and the rule that a class names its file."""

import re

from tree_sitter import Node

from kodine.errors import ToolError
from kodine.index.languages.php.binder import PhpBinder
from kodine.index.languages.php.namespaces import CONSTANT, FUNCTION, VARIABLE, Sort
from kodine.index.resolver.conventions import Conventions
from kodine.index.resolver.project import Project
from kodine.index.syntax import expressions as e
from kodine.index.syntax.binder import first_part, parts
from kodine.index.syntax.declarations import CALLABLE_KINDS, CLASS_KINDS, Declaration
from kodine.index.syntax.unit import SourceUnit

_KEYWORDS = frozenset(
    """abstract and array as break callable case catch class clone const continue declare default
    die do echo else elseif empty enddeclare endfor endforeach endif endswitch endwhile eval exit
    extends final finally fn for foreach function global goto if implements include include_once
    instanceof insteadof interface isset list match namespace new or print private protected public
    readonly require require_once return static switch throw trait try unset use var while xor
    yield true false null""".split()  # noqa: SIM905 - A list would take a line for each word.
)
_TYPES = ("bool", "float", "int", "iterable", "mixed", "never", "object", "string", "void")
_SUPERGLOBAL = re.compile(
    r"this|GLOBALS|http_response_header|_(?:SERVER|GET|POST|FILES|COOKIE|SESSION|REQUEST|ENV)"
)
MAGIC_METHOD = re.compile(
    r"__(?:construct|destruct|call|callStatic|get|set|isset|unset|sleep|wakeup|serialize"
    r"|unserialize|toString|invoke|set_state|clone|debugInfo)",
    re.IGNORECASE,
)
_OVERRIDE = re.compile(r"[\[,]\s*\\?Override\b")
_TAKE_A_METHOD = ("DataProvider", "Depends")
_TAKE_A_FUNCTION_FIRST = (
    *("function_exists", "is_callable", "call_user_func", "call_user_func_array", "array_map"),
    *("register_shutdown_function", "spl_autoload_register", "ob_start"),
    *("set_error_handler", "set_exception_handler"),
)
_TAKE_A_FUNCTION_SECOND = (
    *("array_filter", "array_reduce", "array_walk", "array_walk_recursive"),
    *("usort", "uasort", "uksort", "preg_replace_callback"),
)
_NAMED_SORTS: dict[tuple[str, int], Sort] = {
    **{(taker, 0): "function" for taker in _TAKE_A_FUNCTION_FIRST},
    **{(taker, 1): "function" for taker in _TAKE_A_FUNCTION_SECOND},
    **{(f"{kind}_exists", 0): "class" for kind in ("class", "interface", "trait", "enum")},
    ("defined", 0): "const",
    ("constant", 0): "const",
}
"""By one of PHP's functions and the place of an argument, what a string there names."""
_NAMED_MEMBERS = {("method_exists", 1): FUNCTION, ("property_exists", 1): VARIABLE}


class PhpConventions(Conventions):
    names_its_file = True
    code_opener = "<?php "

    def is_reserved(self, name: str, symbol: Declaration) -> bool:
        """Keywords are good names for members and variables, but PHP's own names are not.

        It raises ToolError if only capitals would tell the name from that of a neighbour.
        """
        _check_capitals(name, symbol)
        if "$" in name or name.startswith("#"):
            return True
        if symbol.space & e.VALUE and (symbol.owner is None or "parameter" in symbol.node_type):
            return _SUPERGLOBAL.fullmatch(name) is not None
        if symbol.owner is not None:
            if symbol.space == CONSTANT:
                return name.lower() == "class"
            return symbol.kind == "method" and MAGIC_METHOD.fullmatch(name) is not None
        is_type = symbol.kind in CLASS_KINDS and name.lower() in (*_TYPES, "self", "parent")
        return is_type or name.lower() in _KEYWORDS

    def is_called_by_name(self, symbol: Declaration) -> bool:
        if symbol.owner is not None:
            return MAGIC_METHOD.fullmatch(symbol.name) is not None
        function = symbol.parent.owner
        if (
            function is not None
            and function.node_type == "property_hook"
            and symbol.name == "value"
        ):
            # A `set` that lists no parameter has this one.
            return symbol.kind == "local"
        return _SUPERGLOBAL.fullmatch(symbol.name) is not None

    def must_override(self, member: Declaration) -> bool:
        return _OVERRIDE.search(member.unit.source.between(member.start, member.offset)) is not None

    def respelled(self, symbol: Declaration, word: str, new: str, project: Project) -> str | None:
        is_same = word.lower() == symbol.name.lower()
        return new if is_same else super().respelled(symbol, word, new, project)

    def named_by_string(self, unit: SourceUnit, content: Node) -> e.Expr:
        """The method in `[$object, 'method']`, or what a function is known to take by its name."""
        binder, name = unit.binder, unit.source.text(content)
        assert isinstance(binder, PhpBinder)
        string = content.parent
        item = string and string.parent
        holder = item and item.parent
        if not (string and item and holder) or string.named_child_count + len(parts(item)) != 2:
            return None
        if item.type == "array_element_initializer" and holder.named_child_count < 5:
            first, *others = parts(holder)
            if others == [item] and len(parts(first)) == 1:
                return self._callable(binder, parts(first)[0], name)
        elif item.type == "argument" and (meant := self._argument(binder, item, holder, name)):
            return meant
        return super().named_by_string(unit, content)

    def _argument(self, binder: PhpBinder, argument: Node, listed: Node, name: str) -> e.Expr:
        call, given = listed.parent, parts(listed)
        if call is None or call.type not in ("function_call_expression", "attribute"):
            return None
        taker = binder.text(first_part(call)).rpartition("\\")[2]
        if taker in _TAKE_A_METHOD and (owner := binder.class_at(argument.start_byte)):
            return e.Member(e.This(owner), name, FUNCTION)
        place = taker, given.index(argument)
        if space := _NAMED_MEMBERS.get(place):
            return e.Member(binder.operand(first_part(given[0])), name, space)
        sort = _NAMED_SORTS.get(place)
        return binder.symbol(sort, f"\\{name}", argument.start_byte) if sort else None

    def _callable(self, binder: PhpBinder, receiver: Node, name: str) -> e.Expr:
        written = binder.text(receiver)
        if written == "__CLASS__":
            return e.Member(binder.class_named("self", receiver.start_byte), name, FUNCTION)
        is_object = receiver.type.endswith(("variable_name", "_expression"))
        if receiver.type == "class_constant_access_expression":
            is_object = written.endswith("::class")
        return e.Member(binder.operand(receiver), name, FUNCTION) if is_object else None


def _check_capitals(name: str, symbol: Declaration) -> None:
    if symbol.kind not in CLASS_KINDS | CALLABLE_KINDS:
        return
    for spelled, named in symbol.parent.names.items():
        is_alike = spelled.lower() == name.lower() and spelled not in (name, symbol.name)
        if is_alike and any(other.kind == symbol.kind for other in named):
            raise ToolError(
                f"The name would clash: to PHP, `{name}` is `{spelled}`, which is declared "
                "already. Choose another name."
            )
