"""Guesses whether the condition of an `#if` holds in a plain build with GCC on Linux.

The guess only orders the branches, all of which are read. It goes by the file's own macros.
"""

import operator
import re
from collections.abc import Callable, Mapping

Defined = Mapping[bytes, bytes | None]
"""By name, all that follows it in its `#define`. None after an `#undef`."""

_TOKEN = re.compile(rb"\w+|&&|\|\||[<>=!]=|<<|>>|[^\s\\]")
_PREDEFINED = {
    **dict.fromkeys(b"__STDC__ __STDC_HOSTED__ __unix __unix__ __ELF__ __gnu_linux__".split(), 1),
    **dict.fromkeys(b"__x86_64__ __amd64__ __LP64__ _LP64 __SSE__ __SSE2__ true".split(), 1),
    **dict.fromkeys(b"__BYTE_ORDER__ __BYTE_ORDER BYTE_ORDER".split(), 1234),
    **dict.fromkeys(b"__ORDER_LITTLE_ENDIAN__ __LITTLE_ENDIAN LITTLE_ENDIAN".split(), 1234),
    **dict.fromkeys(b"__SIZEOF_POINTER__ SIZEOF_VOID_P SIZEOF_LONG SIZEOF_SIZE_T".split(), 8),
    b"__GNUC__": 14,
    b"__GLIBC__": 2,
    b"__STDC_VERSION__": 201710,
    b"__SIZEOF_INT128__": 16,
}
_TURNED_ON = re.compile(
    rb"(?!\w*(?:DEBUG|WIN|BSD|DARWIN|(?<![A-Z])NOT?_))"
    rb"(?:(?:\w*_)?(?:HAVE|HAS|USE|WITH|ENABLE|CONFIG)_\w+|__has_\w+|(?i:(?:\w*_)?linux_*))"
)
"""A build has most of the features that a project can test for."""
_RECENT_VERSION = 1 << 40
_CPP_VERSION = 201703
_OPERATORS: tuple[dict[bytes, Callable[[int, int], int]], ...] = (
    {b"||": lambda left, right: bool(left or right)},
    {b"&&": lambda left, right: bool(left and right)},
    {b"|": operator.or_},
    {b"^": operator.xor},
    {b"&": operator.and_},
    {b"==": operator.eq, b"!=": operator.ne},
    {b"<": operator.lt, b">": operator.gt, b"<=": operator.le, b">=": operator.ge},
    {b"<<": lambda left, right: left << min(right, 64), b">>": operator.rshift},
    {b"+": operator.add, b"-": operator.sub},
    {b"*": operator.mul, b"/": operator.floordiv, b"%": operator.mod},
)
"""From the loosest to the tightest."""
_PREFIXES: dict[bytes, Callable[[int], int]] = {
    b"!": operator.not_,
    b"-": operator.neg,
    b"+": operator.pos,
    b"~": operator.invert,
}
_MAX_REPLACED = 32


def holds(directive: bytes, condition: bytes, defined: Defined) -> bool:
    """`directive` is a word such as `ifdef` or `else`. What cannot be read is taken to hold."""
    if directive.endswith(b"def"):
        condition = (b"!defined " if directive.endswith(b"ndef") else b"defined ") + condition
    try:
        return directive == b"else" or bool(_Condition(condition, defined).value())
    except (IndexError, ValueError, ZeroDivisionError, RecursionError):
        return True


class _Condition:
    def __init__(self, text: bytes, defined: Defined) -> None:
        self._waiting: list[bytes] = _TOKEN.findall(text)[::-1]
        self._defined, self._replaced = defined, 0

    def value(self, level: int = 0) -> int:
        if level == len(_OPERATORS):
            return self._operand()
        left = self.value(level + 1)
        while self._waiting and self._waiting[-1] in _OPERATORS[level]:
            apply = _OPERATORS[level][self._waiting.pop()]
            left = apply(left, self.value(level + 1))
        return left

    def _operand(self) -> int:
        token = self._waiting.pop()
        if token in _PREFIXES:
            return _PREFIXES[token](self._operand())
        if token == b"(":
            inner = self.value()
            self._skip_to_closer()
            return inner
        if token == b"defined":
            is_enclosed, name = self._takes(b"("), self._waiting.pop()
            if is_enclosed:
                self._skip_to_closer()
            return self._is_defined(name)
        if token[:1].isdigit():
            return int(token.rstrip(b"uUlL"), 16 if token[1:2] in (b"x", b"X") else 10)
        return self._name(token)

    def _name(self, name: bytes) -> int:
        if self._takes(b"("):
            # Such a macro asks for a feature or a version, as `__has_include(<time.h>)` does.
            self._skip_to_closer()
            return 1
        if (body := self._defined.get(name)) is not None and self._replaced < _MAX_REPLACED:
            self._replaced += 1
            self._waiting += _TOKEN.findall(body)[::-1]
            return self._operand()
        if name in _PREDEFINED:
            return _PREDEFINED[name]
        # A header that asks whether this is defined is C's, and one that only compares it is not.
        if name == b"__cplusplus":
            return _CPP_VERSION
        return _RECENT_VERSION if b"VERSION" in name else self._is_defined(name)

    def _is_defined(self, name: bytes) -> bool:
        if name in self._defined:
            return self._defined[name] is not None
        return name in _PREDEFINED or _TURNED_ON.fullmatch(name) is not None

    def _takes(self, token: bytes) -> bool:
        is_next = self._waiting[-1:] == [token]
        if is_next:
            self._waiting.pop()
        return is_next

    def _skip_to_closer(self) -> None:
        depth = 1
        while depth:
            token = self._waiting.pop()
            depth += (token == b"(") - (token == b")")
