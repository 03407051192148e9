"""Hides the macros inside functions that stand where the grammar has no place for them."""

import re

from kodine.index.languages.c.parsing.text import NAME, WORD, MacroUse, Span, Text

KEYWORDS = (
    rb"(?:if|else|while|for|switch|return|do|case|goto|sizeof|catch|try|throw|new|delete|decltype"
    rb"|typeof|__typeof|__typeof__|alignas|alignof|noexcept|constexpr|mutable|const|requires|and|or"
    rb"|not|operator|asm|__asm|__asm__|__attribute__|__extension__|__declspec|_Atomic|_Alignas"
    rb"|_Generic|co_return|co_await|co_yield|void|int|char|bool|long|unsigned|double|float)\b"
)
_NEXT_STATEMENT = re.compile(
    rb"\s*+(?:else\s+|static\s+)?+(?!%s)(?=(%s)(?:[ \t]*(\()|\s+[\w{}]))" % (KEYWORDS, WORD)
)
_STATEMENT = re.compile(rb"(?:[;{})]|(?<!:):(?!:))" + _NEXT_STATEMENT.pattern)
_NEXT = re.compile(rb"(\s*+)(?!(?:and|or|const|noexcept|override|mutable)\b)([{}]|%s)" % WORD)
_VARIABLE = re.compile(rb"[ \t]+(?!%s|break\b|continue\b)\w+\s*[;=\[]" % KEYWORDS)
_LOOP_LIKE = re.compile(rb"(?i)each|(?:^|_)for(?:_|$)|loop|iter")
_CALL = re.compile(rb"\b(?!%s)(%s)\s*\(" % (KEYWORDS, WORD))
_NO_EXPRESSION = re.compile(
    rb"\s*(?:(?:const|volatile|struct|union|enum|unsigned|signed|void|char|short|int|long|float"
    rb"|double|bool|return|goto|break|continue|static)\b(?!\s*[({])[^\"]*|[\w:<>\s]+[*&][\s*&]*"
    rb"|[-+*/%<>=!&|^~\s]*|\w+\s+\w+(?:\s*=.*)?)\s*"
)
_STRING = re.compile(rb'\s*"')


def hide_statement_macros(text: Text, start: int, end: int, *, is_value: bool = False) -> None:
    """Those that head a block, as `FOREACH(a, all) { }` does, or have no semicolon after them."""
    code = text.code
    waiting = list(_STATEMENT.finditer(code, start, end))[::-1]
    # For a statement after bare macros, the offset of the sign before those.
    signs: dict[int, int] = {}
    while waiting:
        found = waiting.pop()
        (first, after), word = found.span(1), bytes(code[slice(*found.span(1))])
        if found.start(2) >= 0:
            after = text.closers.get(found.start(2), end)
        if not word.strip() or (following := _NEXT.match(code, after, end)) is None:
            continue
        is_call, is_own_line = found.start(2) >= 0, b"\n" in following[1]
        is_loop = is_call and _LOOP_LIKE.search(word) is not None
        is_type = is_call and not is_loop and _VARIABLE.match(code, after) is not None
        sign = signs.get(first, found.start())
        if following[2] == b"}" and (is_value or _may_be_in_list(code, sign)):
            continue
        if is_type and not is_value:
            text.macro_uses.append(MacroUse(first, after, "block", NAME))
            text.hide(found.start(2), after)
        elif (is_call or is_own_line or following[2] == b"{") and (
            text.may_be_macro(word) or (is_call and _heads_block(text, first, following, is_loop))
        ):
            if following[2] == b"{" and not (is_call or is_own_line or text.is_c):
                continue
            text.macro_uses.append(MacroUse(first, after, "block"))
            is_whole = following[2] in (b"else", b"}")
            text.hide(first, after)
            text.shown[after - 1] = ord(";" if is_whole else " ")
            # No sign marks the start of the statement that follows a bare macro.
            if not is_call and (then := _NEXT_STATEMENT.match(code, after, end)):
                waiting.append(then)
                signs[then.start(1)] = sign


def _may_be_in_list(code: bytearray, sign: int) -> bool:
    """Whether what follows the sign at this offset may be a value between braces."""
    opens_block = code[max(0, sign - 100) : sign].rstrip().endswith((b")", b"else", b"do"))
    return code[sign] != ord(";") and not (code[sign] == ord("{") and opens_block)


def _heads_block(text: Text, start: int, following: re.Match[bytes], is_loop: bool) -> bool:
    """Whether a call is followed by a block or by a line that is indented further."""
    if following[2] == b"{":
        return text.is_c or is_loop
    column = start - text.code.rfind(b"\n", 0, start) - 1
    return is_loop and len(following[1].rpartition(b"\n")[2]) > column


def hide_arguments(text: Text, span: Span, *, is_thorough: bool) -> None:
    """Hides those that are no expressions, such as the type in `va_arg(list, char *)`.

    With `is_thorough`, it hides all that a macro is given.
    """
    code = text.code
    for call in list(_CALL.finditer(bytes(code[: span[1]]), span[0])):
        opener = call.end() - 1
        if code[opener] != ord("(") or opener not in text.closers:
            continue
        is_macro, after = text.may_be_macro(call[1]), text.closers[opener]
        if is_macro and (_STRING.match(code, after) or _follows_string(code, call.start())):
            text.hide(call.start(), after)
        elif is_macro and is_thorough:
            text.hide(opener + 1, after - 1)
        elif _NEXT.match(code, after) is None:
            arguments = list(text.arguments(opener))
            for start, end in arguments:
                is_empty = not code[start:end].strip()
                if is_empty and is_macro and len(arguments) > 1:
                    text.shown[end if end < after - 1 else start - 1] = ord(" ")
                elif not is_empty and _NO_EXPRESSION.fullmatch(code, start, end):
                    _show_as_number(text, start, end)


def _follows_string(code: bytearray, offset: int) -> bool:
    return code[max(0, offset - 300) : offset].rstrip().endswith(b'"')


def _show_as_number(text: Text, start: int, end: int) -> None:
    """The digit must not take the place of a word of one letter, which would then be no name."""
    sign = re.search(rb"[^\w\n]", text.code[start:end])
    at = start + (sign.start() if sign else 0)
    text.hide(start, end)
    if text.shown[at] == ord(" "):
        text.shown[at] = ord("0")
