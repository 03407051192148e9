"""PHP's keywords, the strings that name a method, and the rule that a class names its file."""

import re

from tree_sitter import Node

from kodine.errors import ToolError
from kodine.index.languages.php.binder import PhpBinder
from kodine.index.languages.php.namespaces import CONSTANT, FUNCTION, Sort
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
_SUPERGLOBAL = re.compile(r"this|GLOBALS|_(?:SERVER|GET|POST|FILES|COOKIE|SESSION|REQUEST|ENV)")
MAGIC_METHOD = re.compile(
    r"__(?:construct|destruct|call|callStatic|get|set|isset|unset|sleep|wakeup|serialize"
    r"|unserialize|toString|invoke|set_state|clone|debugInfo)",
    re.IGNORECASE,
)
_OVERRIDE = re.compile(r"[\[,]\s*\\?Override\b")
_TAKE_A_METHOD = ("DataProvider", "Depends")
_TAKE_A_FUNCTION = ("function_exists", "call_user_func", "call_user_func_array", "array_map")


class PhpConventions(Conventions):
    names_its_file = True

    def is_reserved(self, name: str, symbol: Declaration) -> bool:
        """A member may be called anything but `class`, and a variable anything but PHP's own.

        It raises ToolError if only capitals would tell the name from that of a neighbour.
        """
        _check_capitals(name, symbol)
        if "$" in name or name.startswith("#"):
            return True
        if symbol.space & e.VALUE and (symbol.owner is None or "parameter" in symbol.node_type):
            return _SUPERGLOBAL.fullmatch(name) is not None
        if symbol.owner is not None:
            return symbol.space == CONSTANT and name.lower() == "class"
        is_type = symbol.kind in CLASS_KINDS and name.lower() in (*_TYPES, "self", "parent")
        return is_type or name.lower() in _KEYWORDS

    def is_called_by_name(self, symbol: Declaration) -> bool:
        fixed = MAGIC_METHOD if symbol.owner else _SUPERGLOBAL
        return fixed.fullmatch(symbol.name) is not None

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
        elif item.type == "argument" and first_part(holder) == item:
            taker = unit.source.text(first_part(holder.parent)).rpartition("\\")[2]
            if taker in _TAKE_A_METHOD and (owner := binder.class_at(content.start_byte)):
                return e.Member(e.This(owner), name, FUNCTION)
            if taker in (*_TAKE_A_FUNCTION, "defined", "constant"):
                sort: Sort = "function" if taker in _TAKE_A_FUNCTION else "const"
                return binder.symbol(sort, f"\\{name}", content.start_byte)
        return super().named_by_string(unit, content)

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
