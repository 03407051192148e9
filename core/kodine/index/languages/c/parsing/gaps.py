"""Rewrites valid code that the grammars have no rule for. It is tried only around an error."""

import re

from kodine.index.languages.c.parsing.text import MACRO_LIKE, Span, Text

_EXTENSION = re.compile(rb"\b(?:__attribute__|__attribute|__asm__|__asm|_Pragma|_Alignas)\s*\(")
_DECLTYPE = re.compile(rb"\bdecltype\s*\(")
_REWRITES = tuple(
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        # void f(T t = {})
        (rb"[(,][^(){};,]+=\s*(\{[^{};]*\})\s*[,)]", b"0"),
        # { {1}, MORE_ENTRIES {0} }, with the macro on a line of its own
        (rb"[,{]\s*((?:%s(?:\([^()]*\))?[ \t\r]*\n\s*)++)[{.\[\w\"]" % MACRO_LIKE, b""),
        # "a" MACRO "b"
        (rb'"\s+([A-Z_][A-Z0-9_a-z]*)\b(?!\s*\()', b""),
        # (object->*method)()
        (rb"(->\*)", b"+"),
        # case 1 ... 5:
        (rb"(?:\bcase\s|\[)[\w\s\"+-]+?(\.\.\.)\s*[\w\"]", b"+"),
        # offsetof(struct job, head.refs)
        (rb"\boffsetof\s*\([^(),]*,\s*\w+\s*([.\[][^()]*)\)", b""),
        # char *copy(text) char *text; {
        (rb"(\*+)\s*\w+\s*\([\w\s,]+\)\s*\w+[\s*]+\w[^;{}()]*;", b""),
        # char *RESTRICT const text
        (rb"\*\s*(%s)\s+const\b" % MACRO_LIKE, b""),
        # goto *label;
        (rb"\b(goto\s*)\*", b""),
        # unsigned : 4;
        (rb"\b(?:int|unsigned|char|short|long|\w+_t)(\s+:\s*\d+)\s*;", b" _"),
        (rb"\b(_Complex|_Thread_local|__extension__|__restrict|restrict|register)\b", b""),
    )
)
_CPP_REWRITES = tuple(
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        # void f(function<void()> done = {})
        (rb">\s*\w+\s*=\s*(\{\s*\})\s*[,)]", b"0"),
        # int Class::*member
        (rb"[\s(,<]((?:\w+::)*\w+(?:<[^<>;{}]*>)?::)\s*\*", b""),
        # template <class T, enable_if_t<...> * = nullptr>
        (rb"([*&]+)\s+=", b""),
        # new Node*[count]
        (rb"\bnew\s+[\w:<>\s]+(\*+)\s*\[", b""),
        # base.Base::operator=(other)
        (rb"(?:\.|->)\s*([\w:]*\boperator\s*(?:\(\)|[^\w\s(]+))\s*\(", b"_"),
        # Qt's `emit`
        (rb"\b(emit|Q_EMIT)\s+\w", b""),
        # enum : uint8_t {
        (rb"\benum\s*(:[\w\s:]+)\{", b""),
        # template class List<int>;
        (rb"((?:extern\s+)?\btemplate\s+)(?:class|struct)\b", b""),
        (rb"\b(typename)\s+[\w:]+(?:<[^;{}]*>)?[\w:]*\s*[({]", b""),
        (rb"\btypeid\s*\(([^()]*)\)", b""),
    )
)


def bridge_gaps(text: Text, span: Span) -> None:
    for extension in list(_EXTENSION.finditer(text.code, *span)):
        text.hide(extension.start(), text.closers.get(extension.end() - 1, extension.start()))
    for asked in list(_DECLTYPE.finditer(text.code, *span)):
        arguments = list(text.arguments(asked.end() - 1))
        text.hide(arguments[0][0], arguments[-1][0])
    for pattern, replacement in _REWRITES if text.is_c else (*_REWRITES, *_CPP_REWRITES):
        for start, end in [match.span(1) for match in pattern.finditer(text.code, *span)]:
            if not text.spans_lines(start, start + len(replacement)):
                text.hide(start, end)
                text.shown[start : start + len(replacement)] = replacement
