"""Cuts the head of a declaration into items, and tells its type and its name from its macros."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from kodine.index.languages.c.parsing.text import WORD, Text

ItemKind = Literal["word", "call", "nested", "type", "keyword", "mark"]
"""A `call` is a name with a list in parentheses, and `nested` a declarator such as `(*f)`."""
NAMES = ("word", "call", "nested")

TYPE_WORDS = frozenset(
    b"void char short int long float double signed unsigned bool _Bool auto "
    b"decltype typeof __typeof __typeof__".split()
)
SPECIFIER_WORDS = frozenset(
    b"const volatile static extern inline virtual explicit constexpr consteval constinit typedef "
    b"friend mutable register thread_local restrict __restrict __restrict__ __inline __inline__ "
    b"__forceinline __extension__ __thread _Noreturn _Atomic typename noexcept throw "
    b"__attribute__ __declspec alignas _Alignas asm __asm __asm__".split()
)
_TAKE_ARGUMENTS = frozenset(
    b"decltype typeof __typeof __typeof__ explicit noexcept throw __attribute__ __declspec "
    b"alignas _Alignas asm __asm __asm__".split()
)
_TOKEN = re.compile(rb"operator\b\s*(?:\(\s*\))?[^(;{}]*|(?:::\s*)?~?%s|\w+|->|\S" % WORD)
_NAME_GOES_ON = re.compile(
    rb"\s*(?:(<)|::\s*(?:template\s+)?(?:operator\b\s*(?:\(\s*\))?[^(;{}]*|~?\w+))"
)
_IN_ANGLES = re.compile(rb"->|[<>(;{}]")
_MAX_ANGLES = 24
_OPENER = re.compile(rb"\s*\(")
_NESTED = re.compile(
    rb"\(\s*(?:[\w:]+\s*)?[*&^][^(),]*(?:\([^()]*\)\s*)?\)\s*[(\[]|\(\s*\w+\s*\)\s*\("
)
_PARAMETERS = re.compile(rb"\(\s*\)|\(\s*void\s*\)|[^\"]*?(?:\w\s+[A-Za-z_]|\w\s*[*&]|\.\.\.)")
_VALUE = re.compile(rb"[(,]\s*(?!(?:%s|\w+_t)\b)[a-z0-9\"]" % b"|".join(sorted(TYPE_WORDS)))
_TYPE_LIKE = re.compile(rb"\w+_t|.*(?:::|<).*|[A-Z]\w*[a-z]\w*", re.DOTALL)
_ATTRIBUTE_LIKE = re.compile(rb"API|EXPORT|EXTERN|CALL|DECL|INLINE|ATTR|STATIC|UNUSED|^__[a-z_]+$")


class Item(NamedTuple):
    """A name, a keyword or a sign, with the arguments that follow it."""

    kind: ItemKind
    text: bytes
    """Without its arguments."""
    start: int
    end: int
    opener: int = 0
    """The offset of its parenthesis, if it has one."""
    may_be_macro: bool = False


def read_item(text: Text, at: int, end: int) -> Item | None:
    """The next item. A bracket counts together with all that it holds, except for a brace."""
    code = text.code
    if (token := _TOKEN.search(code, at, end)) is None:
        return None
    word, (start, at) = bytes(token[0]), token.span()
    if word in (b"(", b"["):
        kind: ItemKind = "nested" if _NESTED.match(code, start) else "mark"
        kind = "keyword" if code.startswith(b"[[", start) else kind
        return Item(kind, word, start, text.closers.get(start, end), start)
    if not (word[-1:].isalnum() or word[-1] in b"_$" or word[-1] > 127 or len(word) > 2):
        return Item("mark", word, start, at)
    is_keyword = word in SPECIFIER_WORDS or word in TYPE_WORDS
    at = at if is_keyword else _end_of_name(text, at, end)
    opened = _OPENER.match(code, at, end)
    opener = opened.end() - 1 if opened else 0
    if is_keyword:
        at = text.closers.get(opener, at) if opened and word in _TAKE_ARGUMENTS else at
        return Item("type" if word in TYPE_WORDS else "keyword", word, start, at)
    word = bytes(code[start:at])
    if not opened or _NESTED.match(code, opener):
        return Item("word", word, start, at, 0, text.may_be_macro(word))
    is_macro = text.may_be_macro(word) or (word.isupper() and code.startswith(b"((", opener))
    return Item("call", word, start, text.closers.get(opener, end), opener, is_macro)


def _end_of_name(text: Text, at: int, end: int) -> int:
    """Passes over template arguments and further parts of a qualified name."""
    while more := _NAME_GOES_ON.match(text.code, at, end):
        after, depth = more.end(), int(bool(more[1]))
        while depth:
            sign = _IN_ANGLES.search(text.code, after, end)
            if sign is None or sign[0] in (b";", b"{", b"}") or depth > _MAX_ANGLES:
                return at
            depth += (sign[0] == b"<") - (sign[0] == b">")
            after = text.closers.get(sign.start(), sign.end())
        at = after
    return at


def has_parameters(text: Text, call: Item) -> bool:
    """Whether its list reads as that of a function, and not as the arguments of a macro."""
    return _PARAMETERS.match(text.code, call.opener, call.end) is not None


def declared_name(text: Text, head: Sequence[Item]) -> Item | None:
    """The item that a head with a type declares."""
    typed = [item for item in head if item.kind in (*NAMES, "type")]
    # A sign after the parameters qualifies the method, and is no part of its type.
    limit = next(
        (
            i.start
            for i in typed[1:]
            if i.kind == "call" and not i.may_be_macro and has_parameters(text, i)
        ),
        len(text.code),
    )
    marks = (item.start for item in head if item.kind == "type" or item.text in (b"*", b"&"))
    floor = max((start for start in marks if start < limit), default=-1)
    later = [item for item in typed[1:] if item.start > floor]
    if nested := [item for item in later if item.kind == "nested"]:
        return nested[0]
    plain = [item for item in later if not item.may_be_macro]
    if calls := [item for item in plain if item.kind == "call"]:
        return next((call for call in calls if has_parameters(text, call)), calls[0])
    if not later:
        return None
    is_typed = floor >= 0 or not typed[0].may_be_macro
    # In `INLINE word SWAP(word x)`, a function shares its name with a macro.
    is_function = later[-1].kind == "call" and has_parameters(text, later[-1])
    if plain and (
        is_typed or plain[1:] or not (is_function or _TYPE_LIKE.fullmatch(plain[0].text))
    ):
        return plain[-1]
    later = [item for item in later if not plain or item.start > plain[0].start] or plain
    functions = (i for i in later if i.kind == "call" and has_parameters(text, i))
    if function := next(functions, None):
        return function
    if is_typed or plain:
        return next((item for item in later if not _ATTRIBUTE_LIKE.search(item.text)), later[0])
    is_own_line = text.spans_lines(typed[-2].end, later[-1].start)
    last = later[-1]
    is_given_values = _VALUE.search(text.code, last.opener, last.end) is not None
    return None if last.kind == "call" and (is_own_line or is_given_values) else last


def declared_type(before: Sequence[Item]) -> Item | None:
    """Which of the items before a name is its type."""
    words = [item for item in before if item.kind in ("word", "call")]
    keywords = [item for item in before if item.kind == "type"]
    plain = [item for item in words if item.kind == "word" and not item.may_be_macro]
    likely = [item for item in words if not _ATTRIBUTE_LIKE.search(item.text)]
    choices = keywords or plain or likely or words
    return choices[-1] if choices else None
